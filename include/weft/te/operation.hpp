// Operations: the definitions of tensors.
#pragma once

#include <cstdint>

#include <weft/te/reducer.hpp>

namespace weft::detail {

enum class OperationId : std::int32_t { none };

enum class OperationKind : std::uint8_t {
  placeholder,  ///< Supplied by the caller.
  compute,      ///< One value for each output, at each point of its axes.
  derived,      ///< A compute made by a schedule. Its reads are in range by construction.
  opaque,       ///< A statement that reads its inputs whole and fills its outputs.
  scan,         ///< A loop over time, its one axis, around the stages of a step.
  state,        ///< A placeholder that stands for the earlier steps of a scan.
};

/// The part of a definition that a schedule may rewrite.
struct Formula {
  Vector<ExprId> values;            ///< One for each output; in a reduction, the terms to merge
  ExprId predicate = ExprId::none;  ///< A reduction skips the points where this is false.
  Vector<VarId> reduce_axes;        ///< Their ranges depend on parameters alone.
  /// The epilogue: a reduction's outputs, in terms of its final accumulators. Empty if the outputs
  /// are the accumulators themselves.
  Vector<ExprId> results;
  Vector<OperationId> inputs;  ///< As the user wrote them, even if simplified away
};

/// The three tensors that become one output of a scan, and share its memory.
struct ScanState {
  BufferId initial;
  BufferId update;
  BufferId state;
};

struct Operation {
  Text name;
  Hash fingerprint = 0;  ///< Tells apart two definitions that have one name.
  OperationKind kind = OperationKind::placeholder;
  bool prefers_inlining = false;  ///< Unless it is scheduled, or an argument
  bool cancels_out = false;       ///< No gradient goes through it: see `Expansion::cancelling`.
  Hash operator_call = 0;         ///< Of the arguments, if it is the result of a library operator
  SourceLocation where;
  Vector<ExprId> shape;  ///< Of its axes. The outputs of a scan or an opaque stage have their own.
  Vector<BufferId> outputs;
  Vector<VarId> axes;
  Reducer reducer;
  Vector<BufferId> accumulators;  ///< Of rank 0: they stand for the results in the epilogue.
  Formula formula;
  /// Identifies the C++ type of each typed tensor that has been found to be this one.
  Vector<const void*> sources;
  StmtId statement = StmtId::none;       ///< The body of an opaque operation
  OperationId scan = OperationId::none;  ///< Of a state, or of a stage of a step
  Vector<ScanState> states;              ///< Of a scan, one for each output
  ExprId first_step = ExprId::none;      ///< Of a scan: how many steps the initial values cover

  constexpr bool reduces() const { return !reducer.merged.empty(); }
  constexpr bool has_formula() const {
    return kind == OperationKind::compute || kind == OperationKind::derived;
  }
};

/// Applies `map` to each expression of `formula`.
template <Mapping<ExprId> Map>
constexpr void map_formula(Formula& formula, Map& map) {
  for (ExprId& value : formula.values) {
    value = map(value);
  }
  formula.predicate = map(formula.predicate);
  for (ExprId& result : formula.results) {
    result = map(result);
  }
}

constexpr Vector<ExprId> loads_in(const Program& program, const Formula& formula) {
  LoadCollector collector(program);
  collector.visit(formula.predicate);
  collector.visit(formula.values);
  collector.visit(formula.results);
  return collector.loads();
}

}  // namespace weft::detail
