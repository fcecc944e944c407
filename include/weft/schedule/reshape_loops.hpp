// The primitives that change which loops a stage has, and their order: `split`, `tile`, `fuse` and
// `reorder`; and `rename`.
//
//   for i < 10:         split(i, 4)       for io < 3:
//     C[i] = f(i)            →              for ii < min(4, 10 - 4 * io):
//                                             C[4 * io + ii] = f(4 * io + ii)
//
// They edit the stage's list of loops and record how the new ones relate to the old, which
// axis_algebra.hpp evaluates in lowering. The points of the domain stay the same, and only their
// order changes. That can regroup a reduction, so it is refused where it would reorder a fold.
#pragma once

#include <cstdint>

#include <weft/schedule/legality.hpp>
#include <weft/schedule/state.hpp>

namespace weft::detail::primitives {

inline constexpr std::int64_t max_factor = std::int64_t{1} << 31;

constexpr bool check_tail(ScheduleState& state, const Call& call, const AxisState& axis) {
  if (!has_row(tail_names, call.tail)) {
    return refuse(state, call, {"the tail is not a value of Tail"});
  }
  const bool repeats = call.tail == Tail::shift_inwards || call.tail == Tail::round_up;
  if (repeats && axis.reduces) {
    return refuse(state, call, {"a reduction would take some terms twice; use Tail::guard"});
  }
  if (call.tail == Tail::round_up && axis.position < 0) {
    return refuse(state, call,
                  {"only a whole dimension can be rounded up; use Tail::guard for ", axis.name});
  }
  return true;
}

constexpr bool check_split(ScheduleState& state, const Call& call) {
  for (const std::int64_t factor : call.factors) {
    if (factor < 1 || factor > max_factor) {
      return refuse(state, call, {"the factor is out of range; give one from 1 to ", max_factor});
    }
  }
  for (const AxisId loop : call.loops) {
    if (!check_tail(state, call, state.axes[loop])) {
      return false;
    }
  }
  return (call.primitive != Primitive::split_by_value ||
          check_expression(state, call, Type::index)) &&
         check_replaceable(state, call);
}

/// Splits the call's loop number `which`.
constexpr Outcome split_loop(ScheduleState& state, const Call& call, int which) {
  Program& program = state.program;
  const AxisId whole = call.loops[which];
  const AxisState& axis = state.axes[whole];
  const AxisId outer =
      state.axes.add({{axis.name, ".outer"}, {axis.symbol, ".o"}, axis.stage, axis.reduces});
  const AxisId inner =
      state.axes.add({{axis.name, ".inner"}, {axis.symbol, ".i"}, axis.stage, axis.reduces});
  const auto kind = call.primitive == Primitive::split_into_parts
                        ? AxisRelation::Kind::split_into_parts
                        : AxisRelation::Kind::split_by_factor;
  const ExprId factor = call.factors.empty() ? maximum(program, call.expression, program.index(1))
                                             : program.index(call.factors[which]);
  StageState& stage = state.stage(axis.stage);
  stage.relations.push_back({kind, whole, outer, inner, factor, call.tail, state.trace.size()});
  const int position = stage.loops.find(whole);
  stage.loops[position] = inner;
  stage.loops.insert(position, outer);
  return {{outer, inner}};
}

constexpr Vector<AxisId> reduction_loops(const ScheduleState& state, const Vector<AxisId>& loops) {
  Vector<AxisId> found;
  for (const AxisId loop : loops) {
    if (state.axes[loop].reduces) {
      found.push_back(loop);
    }
  }
  return found;
}

/// `loops` with `chosen` put, in their order, into the places that they hold between them.
constexpr Vector<AxisId> reordered(Vector<AxisId> loops, const Vector<AxisId>& chosen) {
  int next = 0;
  for (AxisId& loop : loops) {
    if (chosen.contains(loop)) {
      loop = chosen[next++];
    }
  }
  return loops;
}

/// i < 12  →  io < 3, ii < 4, by the factor 4 or into 3 parts. A factor that is known
/// only at the call counts as 1 if it is less.
/// Requires: factor > 0; nothing is placed at i, and i is serial.
constexpr Outcome split(ScheduleState& state, const Call& call) {
  if (!check_split(state, call)) {
    return {};
  }
  return split_loop(state, call, 0);
}

/// i, j  →  io, jo, ii, ji.  Requires: what splitting each of them does.
constexpr Outcome tile(ScheduleState& state, const Call& call) {
  if (!check_split(state, call)) {
    return {};
  }
  if (state[call.stage].reducer.is_ordered && !reduction_loops(state, call.loops).empty() &&
      reduction_loops(state, state.stage(call.stage).loops).size() > 1) {
    refuse_regrouping(state, call);
    return {};
  }
  const Outcome rows = split_loop(state, call, 0);
  const Outcome columns = split_loop(state, call, 1);
  Vector<AxisId>& loops = state.stage(call.stage).loops;
  loops = reordered(loops, {rows.loops[0], columns.loops[0], rows.loops[1], columns.loops[1]});
  return {{rows.loops[0], columns.loops[0], rows.loops[1], columns.loops[1]}};
}

/// Bounds the length of a name, which alternating splits and fusions would double each time.
constexpr Text abridged(const Text& name) { return {Name(name.view()).view()}; }

/// i < 3, j < 4  →  f < 12, with i = f / 4 and j = f % 4.
/// Requires: j is directly inside i; both or neither reduce; both are serial and hold nothing.
constexpr Outcome fuse(ScheduleState& state, const Call& call) {
  StageState& stage = state.stage(call.stage);
  const AxisState& outer = state.axes[call.loops[0]];
  const AxisState& inner = state.axes[call.loops[1]];
  const int position = stage.loops.find(call.loops[0]);
  if (stage.loops.find(call.loops[1]) != position + 1) {
    const bool is_swapped = stage.loops.find(call.loops[1]) == position - 1;
    refuse(state, call,
           {inner.name, " is not directly inside ", outer.name,
            is_swapped ? "; name the outer loop first" : "; reorder first"});
    return {};
  }
  if (outer.reduces != inner.reduces) {
    refuse(state, call, {"one loop reduces and the other does not; fuse loops of one kind"});
    return {};
  }
  if (!check_replaceable(state, call)) {
    return {};
  }
  const AxisId whole =
      state.axes.add({abridged({outer.name, ".", inner.name, ".fused"}),
                      abridged({outer.symbol, ".", inner.symbol}), call.stage, outer.reduces});
  stage.relations.push_back({AxisRelation::Kind::fuse, whole, call.loops[0], call.loops[1],
                             ExprId::none, Tail::guard, state.trace.size()});
  stage.loops[position] = whole;
  stage.loops.erase(position + 1);
  return {{whole}};
}

/// i, j, k with reorder(k, i)  →  k, j, i.
/// Requires: nothing moves into a vectorized loop that cannot be there; a fold keeps its order.
constexpr Outcome reorder(ScheduleState& state, const Call& call) {
  StageState& stage = state.stage(call.stage);
  const Vector<AxisId> loops = reordered(stage.loops, call.loops);
  if (state[call.stage].reducer.is_ordered &&
      reduction_loops(state, loops) != reduction_loops(state, stage.loops)) {
    refuse_regrouping(state, call);
  } else if (check_vector_nesting(state, call, loops)) {
    stage.loops = loops;
  }
  return {};
}

/// Changes a loop's name.  Requires: no other loop of the stage has the new name.
constexpr Outcome rename(ScheduleState& state, const Call& call) {
  for (const AxisId loop : state.stage(call.stage).loops) {
    if (loop != call.loops[0] && state.axes[loop].name.view() == call.text.view()) {
      refuse(state, call, {"another loop is named ", call.text, "; give each its own label"});
      return {};
    }
  }
  state.axes[call.loops[0]].name = call.text;
  state.axes[call.loops[0]].symbol = call.text;
  return {};
}

}  // namespace weft::detail::primitives
