// Operations: the definitions of tensors.
#pragma once

#include <cstdint>

#include <weft/ir/program.hpp>
#include <weft/te/reducer.hpp>

namespace weft::detail {

enum class OperationId : std::int32_t { none };

enum class OperationKind : std::uint8_t {
  placeholder,  ///< Supplied by the caller.
  compute,      ///< One value for each output, at each point of its axes.
  copy,         ///< A compute made by a schedule. Its reads are in range by construction.
  opaque,       ///< A statement that reads its inputs whole and fills its outputs.
};

/// The part of a definition that a schedule may rewrite.
struct Formula {
  Vector<ExprId> values;            ///< One for each output; in a reduction, the terms to merge
  ExprId predicate = ExprId::none;  ///< A reduction skips the points where this is false.
  Vector<OperationId> inputs;       ///< As the user wrote them, even if simplified away
};

struct Operation {
  Text name;
  Hash fingerprint = 0;  ///< Tells apart two definitions that have one name.
  OperationKind kind = OperationKind::placeholder;
  SourceLocation where;
  Vector<ExprId> shape;
  Vector<BufferId> outputs;
  Vector<VarId> axes;
  Vector<VarId> reduce_axes;  ///< Their ranges depend on parameters alone.
  Reducer reducer;
  Formula formula;
  StmtId statement = StmtId::none;  ///< The body of an opaque operation

  constexpr bool reduces() const { return !reducer.merged.empty(); }
};

}  // namespace weft::detail
