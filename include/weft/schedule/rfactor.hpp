// `rfactor` turns a reduction loop into a spatial axis of a new stage, so that it can be parallel
// or vectorized. The original stage then reduces the partial results:
//
//   S = Σ ko, ki: A[ko * 4 + ki]    →    S.partial[ki] = Σ ko: A[ko * 4 + ki]
//                                        S = Σ ki: S.partial[ki]
//
// This regroups the terms, so the reducer must be commutative and associative; a float sum may
// round differently. The guard of a ragged split becomes the partial stage's predicate, and an
// epilogue stays with the original stage.
#pragma once

#include <utility>

#include <weft/schedule/axis_algebra.hpp>
#include <weft/schedule/legality.hpp>
#include <weft/te/definition.hpp>

namespace weft::detail::primitives {

constexpr bool check_rfactor(ScheduleState& state, const Call& call) {
  const Operation& operation = state[call.stage];
  const StageState& stage = state.stage(call.stage);
  const int rank = operation.shape.size();
  const int first = operation.scan == OperationId::none ? 0 : 1;
  if (!state.axes[call.loops[0]].reduces) {
    return refuse(state, call, {"the loop does not reduce; choose a loop of the reduction"});
  }
  if (operation.reducer.is_ordered) {
    return refuse_regrouping(state, call);
  }
  if (call.factors[0] < first || call.factors[0] > rank || rank == max_rank) {
    return refuse(state, call,
                  {"the new axis cannot go there; give a position from ", first, " to ", rank,
                   first == 0 ? "" : ", since time stays first"});
  }
  for (const AxisId loop : stage.loops) {
    if (state.axes[loop].reduces && !check_replaceable(state, call, loop)) {
      return false;
    }
  }
  return true;
}

/// The stage that reduces over all of the stage's reduction loops but the call's. `algebra` has the
/// extents of those loops.
constexpr OperationId define_partial(ScheduleState& state, const Call& call, AxisAlgebra& algebra) {
  Program& program = state.program;
  const Operation& operation = state[call.stage];
  const StageState& stage = state.stage(call.stage);
  const auto position = static_cast<int>(call.factors[0]);
  Vector<ExprId> shape = operation.shape;
  shape.insert(position, at_least_zero(program, algebra.extents.get(call.loops[0])));
  Definition partial(state, state.unused_name(Name(operation.name.view()) + ".partial"), shape,
                     call.where);

  for (const AxisId loop : stage.loops) {
    if (const AxisState& axis = state.axes[loop]; loop == call.loops[0]) {
      algebra.values.set(loop, partial.axis(position));
    } else if (axis.reduces) {
      algebra.values.set(
          loop, partial.reduce_axis(axis.name.view(), program.index(0), algebra.extents.get(loop)));
    }
  }
  for (int i = stage.relations.size() - 1; i >= 0; --i) {
    if (state.axes[stage.relations[i].whole].reduces) {
      if (const AxisLimit limit = algebra.pass_values_up(stage.relations[i]);
          limit.value != ExprId::none) {
        partial.where(less(program, limit.value, limit.extent));
      }
    }
  }

  Substitution substitute(program);
  for (int i = 0; i < operation.axes.size(); ++i) {
    substitute.bind(operation.axes[i], partial.axis(i < position ? i : i + 1));
  }
  for (int i = 0; i < stage.reduce_axes.size(); ++i) {
    const VarId var = stage.formula.reduce_axes[i];
    substitute.bind(var, add(program, program[var].min, algebra.values.get(stage.reduce_axes[i])));
  }
  Formula terms = stage.formula;
  terms.results = {};
  map_formula(terms, substitute);
  if (terms.predicate != ExprId::none) {
    partial.where(terms.predicate);
  }
  Reducer reducer = operation.reducer;
  reducer.scatters = reducer.scatters && !state.axes[stage.loops.back()].reduces;
  partial.reduce_with(std::move(reducer));
  partial.note_reads(terms.values);
  return partial.finish(terms.values);
}

/// Makes the stage's formula a reduction of `partial`, over one axis.
constexpr void reduce_partial(ScheduleState& state, const Call& call, OperationId partial) {
  Program& program = state.program;
  Formula& formula = state.stage(call.stage).formula;
  const auto position = static_cast<int>(call.factors[0]);
  const VarId var =
      add_counter(program, state.axes[call.loops[0]].name, state[partial].shape[position]);
  Vector<ExprId> indices;
  for (const VarId axis : state[call.stage].axes) {
    indices.push_back(program.use(axis));
  }
  indices.insert(position, program.use(var));

  Formula rest{.values = {}, .reduce_axes = {var}, .results = formula.results, .inputs = {partial}};
  Vector<OperationId> still_read;
  const Vector<ExprId> loads = loads_in(program, rest);
  for (const ExprId load : loads) {
    still_read.push_back(state.producer(program[load].buffer()));
  }
  for (const OperationId input : formula.inputs) {
    if (still_read.contains(input) || !state[partial].formula.inputs.contains(input)) {
      rest.inputs.push_back(input);
    }
  }
  for (const BufferId output : state[partial].outputs) {
    rest.values.push_back(program.load(output, indices));
  }
  formula = rest;
}

/// Requires: the loop reduces; the reduction is no fold; its loops are serial, and nothing is
/// attached to them.
constexpr Outcome rfactor(ScheduleState& state, const Call& call) {
  if (!check_rfactor(state, call)) {
    return {};
  }
  Program& program = state.program;
  StageState& stage = state.stage(call.stage);
  AxisAlgebra algebra(program);
  for (int i = 0; i < stage.reduce_axes.size(); ++i) {
    const Var& var = program[stage.formula.reduce_axes[i]];
    algebra.extents.set(stage.reduce_axes[i], extent_of(program, {var.min, var.max}));
  }
  Vector<AxisRelation> spatial;
  bool masks = stage.inherits_masks;
  for (const AxisRelation& relation : stage.relations) {
    if (state.axes[relation.whole].reduces) {
      algebra.pass_extents_down(relation);
      masks = masks || relation.tail == Tail::masked;
    } else {
      spatial.push_back(relation);
    }
  }
  const OperationId partial = define_partial(state, call, algebra);
  if (program.failed()) {
    return {};
  }
  state[partial].scan = state[call.stage].scan;
  state.adopt_before(call.stage);
  state.stage(partial).inherits_masks = masks;
  reduce_partial(state, call, partial);

  const AxisState& factored = state.axes[call.loops[0]];
  const AxisId remaining = state.axes.add({factored.name, factored.symbol, call.stage, true, 0});
  state.axes[remaining].is_factored = true;
  state.axes[state.stage(partial).axes[static_cast<int>(call.factors[0])]].is_factored = true;
  Vector<AxisId> loops;
  for (const AxisId loop : stage.loops) {
    if (loop == call.loops[0]) {
      loops.push_back(remaining);
    } else if (!state.axes[loop].reduces) {
      loops.push_back(loop);
    }
  }
  stage.loops = loops;
  stage.reduce_axes = {remaining};
  stage.relations = spatial;
  return {.stage = partial};
}

}  // namespace weft::detail::primitives
