// A lowered kernel: its parameters, what a call must satisfy, and its loops.
#pragma once

#include <concepts>
#include <cstdint>

#include <weft/ir/expr.hpp>
#include <weft/ir/program.hpp>
#include <weft/ir/stmt.hpp>
#include <weft/support/text.hpp>
#include <weft/support/vector.hpp>

namespace weft {

/// An `extent` is a dim that is passed by value. An `inout` tensor is read and then replaced.
enum class ParameterKind : std::uint8_t { input, output, scalar, extent, inout };

}  // namespace weft

namespace weft::detail {

/// No extent of an argument may exceed this, which lets lowering rule out most overflow statically.
inline constexpr std::int64_t max_extent = std::int64_t{1} << 48;

/// Scratch buffers start on a cache line, in the workspace and on the stack.
inline constexpr int scratch_alignment = 64;

constexpr bool is_written(ParameterKind kind) {
  return kind == ParameterKind::output || kind == ParameterKind::inout;
}

constexpr bool is_tensor(ParameterKind kind) {
  return kind == ParameterKind::input || is_written(kind);
}

struct Parameter {
  Text name;
  ParameterKind kind = ParameterKind::input;
  Type type = Type::float32;
  BufferId buffer = BufferId::none;  ///< For tensors
  VarId var = VarId::none;           ///< For values
  Vector<VarId> extents{};           ///< The view's extents
  Vector<VarId> strides{};           ///< The view's strides. If the last is left out, it is 1.
  std::int64_t alignment = 1;        ///< Of the view's pointer, in bytes
  std::int64_t offset = 0;           ///< From that pointer to the first element, in elements
};

/// A dim, solved from the arguments. The checked call verifies that it is from 0 to `max_extent`.
struct Binding {
  VarId var = VarId::none;
  ExprId value = ExprId::none;
  Text message;  ///< The error if it is out of range; empty if it cannot be
};

/// What the checked call verifies before it writes anything.
struct Requirement {
  ExprId condition = ExprId::none;
  Text message;
  ExprId got = ExprId::none;  ///< With `need`, the values that the message reports, if any
  ExprId need = ExprId::none;
};

/// How far lowering has come.
enum class Form : std::uint8_t {
  tensors,   ///< Accesses may have an index for each dimension, and scratch may have no place.
  scalars,   ///< Accesses have offsets. There are vectorized loops, and no vectors.
  vectors,   ///< There are vectors. The hot maths functions and casts of 16-bit floats remain.
  finished,  ///< What back ends take
};

constexpr bool has_vectors(Form form) { return form == Form::vectors || form == Form::finished; }

struct Function {
  Form form = Form::finished;
  bool assumes_no_aliasing = false;  ///< The call does not check whether arguments overlap.
  Vector<Parameter> parameters;
  Vector<Binding> bindings;            ///< In order: each may use those before it.
  Vector<Requirement> requirements;    ///< In order: each may rely on those before it.
  ExprId shared_bytes = ExprId::none;  ///< Workspace used outside parallel loops
  ExprId task_bytes = ExprId::none;    ///< Workspace for each task of a parallel loop
  StmtId body = StmtId::none;

  constexpr bool has_requirement(ExprId condition) const {
    for (const Requirement& requirement : requirements) {
      if (requirement.condition == condition) {
        return true;
      }
    }
    return false;
  }
};

/// Applies `map` to what a call evaluates outside the statements: its checks, and the extents and
/// places of its buffers. Those can have any function of the parameters.
template <std::invocable<ExprId> Map>
constexpr void map_invariants(Program& program, Function& function, Map& map) {
  const auto rewrite = [&](ExprId& id) { id = id == ExprId::none ? id : map(id); };
  for (Requirement& requirement : function.requirements) {
    rewrite(requirement.condition);
    rewrite(requirement.got);
    rewrite(requirement.need);
  }
  rewrite(function.shared_bytes);
  rewrite(function.task_bytes);
  // Only a cast brings anything but arithmetic on indices into an extent.
  for (int i = 1; program.has_casts() && i < program.count<BufferId>(); ++i) {
    Buffer& buffer = program[static_cast<BufferId>(i)];
    for (Vector<ExprId>* list : {&buffer.shape, &buffer.extents, &buffer.strides}) {
      for (ExprId& id : *list) {
        rewrite(id);
      }
    }
    rewrite(buffer.size);
    rewrite(buffer.offset);
  }
}

}  // namespace weft::detail
