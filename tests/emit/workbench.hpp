// Lowered functions that are built node by node, so that back ends are tested apart from lowering.
#pragma once

#include <cstdint>
#include <memory>

#include <weft/jit.hpp>
#include <weft/weft.hpp>

namespace workbench {

using namespace weft;
using namespace weft::detail;

class Bench {
 public:
  constexpr explicit Bench(Program& program) : p(program) {
    code.shared_bytes = p.index(0);
    code.task_bytes = p.index(0);
  }

  /// Its shape and its strides are those of the view.
  constexpr BufferId tensor(const char* name, Type type, ParameterKind kind, int rank = 1,
                            bool has_free_last_stride = false) {
    Buffer buffer{.name = {name}, .type = type, .storage = Storage::argument};
    Parameter parameter{.name = {name}, .kind = kind, .type = type};
    for (int i = 0; i < rank; ++i) {
      parameter.extents.push_back(p.add_var({.name = {name, ".extent", i}, .is_parameter = true}));
      buffer.shape.push_back(p.use(parameter.extents[i]));
      if (i + 1 < rank || has_free_last_stride) {
        parameter.strides.push_back(
            p.add_var({.name = {name, ".stride", i}, .is_parameter = true}));
      }
      buffer.strides.push_back(i < parameter.strides.size() ? p.use(parameter.strides[i])
                                                            : p.index(1));
    }
    parameter.buffer = p.add_buffer(buffer);
    code.parameters.push_back(parameter);
    return parameter.buffer;
  }

  constexpr ExprId scalar(const char* name, Type type) {
    const VarId var = p.add_var({.name = {name}, .type = type, .is_parameter = true});
    code.parameters.push_back(
        {.name = {name}, .kind = ParameterKind::scalar, .type = type, .var = var});
    return p.use(var);
  }

  constexpr VarId counter(const char* name) { return p.add_var({.name = {name}}); }

  /// With no simplification.
  constexpr ExprId op(Op kind, std::initializer_list<ExprId> operands, std::int64_t payload = 0) {
    const ExprNode& last = p[*(operands.end() - 1)];
    return p.make(kind, is_comparison(kind) ? Type::boolean : last.type, last.lanes, operands,
                  payload);
  }

  /// A cast or a reinterpretation.
  constexpr ExprId as(Op kind, Type type, ExprId value) {
    return p[value].type == type ? value : p.make(kind, type, p[value].lanes, {value});
  }

  constexpr ExprId spread(ExprId value, int lanes) {
    return lanes == 1 ? value : p.make(Op::broadcast, p[value].type, lanes, {value});
  }

  constexpr ExprId number(Type type, int value, int lanes = 1) {
    return spread(p.constant(type, Literal(value).as(type).bits), lanes);
  }

  constexpr StmtId value_argument(ExprId value) {
    return p.statement(StmtKind::argument, ExprId::none, value);
  }

  /// `figures` are its extents, and then its strides.
  constexpr StmtId view_argument(ExprId first, std::initializer_list<ExprId> figures,
                                 StmtFlag flag) {
    Vector<StmtId> children;
    for (const ExprId figure : figures) {
      children.push_back(value_argument(figure));
    }
    return p.statement(StmtKind::argument, first, ExprId::none, children, flag);
  }

  Program& p;
  Function code;
};

template <std::invocable<Bench&> Build>
ir::Function function_of(const Build& build) {
  const auto program = std::make_shared<Program>();
  Bench bench(*program);
  build(bench);
  return HandleAccess::make<ir::Function>(
      LoweredFunction{SharedProgram(program), bench.code, "kernel", cpu::host()});
}

template <class Build>
struct Built {
  static constexpr FrozenFunction function = [] {
    FrozenFunction frozen{};
    Program program;
    Bench bench(program);
    Build{}(bench);
    Freezer(program, frozen).run(bench.code);
    return frozen;
  }();
};

/// The walker's kernel. `Build` holds no data.
template <std::invocable<Bench&> Build>
constexpr auto walked(const Build& /*build*/) {
  return weft::Kernel<Built<Build>>{};
}

}  // namespace workbench
