// Turns a short reduction whose loops are unrolled and innermost into one expression:
//
//   for x: total = 0                      →    for x: out[x] = (a[x] + a[x + 1] + a[x + 2]) / 3
//          unrolled for k < 3: total += a[x + k]
//          out[x] = total / 3
//
// The stage then needs no accumulator, and the vectorizer can do all that it does for a stencil
// that was written out: narrow the integers, share the loads of a pixel, interleave the stores, and
// overlap the last vector.
#pragma once

#include <weft/schedule/state.hpp>
#include <weft/te/write_out.hpp>

namespace weft::detail {

/// The reduction axes in the order of their loops; none unless those are all unrolled and
/// innermost.
constexpr Vector<VarId> unrolled_reduce_axes(const ScheduleState& state, const StageState& stage) {
  const int first = stage.loops.size() - stage.reduce_axes.size();
  Vector<VarId> axes;
  for (int i = first; first >= 0 && i < stage.loops.size(); ++i) {
    const AxisState& axis = state.axes[stage.loops[i]];
    const int position = stage.reduce_axes.find(stage.loops[i]);
    if (axis.kind != LoopKind::unrolled || position < 0 || axis.attached_stages > 0 ||
        axis.has_setting || axis.is_factored) {
      return {};
    }
    axes.push_back(stage.formula.reduce_axes[position]);
  }
  return axes;
}

constexpr void write_out_if_unrolled(ScheduleState& state, OperationId id) {
  StageState& stage = state.stage(id);
  const Vector<VarId> axes = unrolled_reduce_axes(state, stage);
  if (axes.empty() || stage.accumulates || state.target.is_gpu() ||
      state.setting(id, Primitive::tensorize) >= 0 ||
      !can_write_out(state.program, state[id].reducer, stage.formula)) {
    return;
  }
  Formula& formula = stage.formula;
  formula.values = ReductionWriter(state.program, state[id], formula).run(axes);
  formula.results = {};
  formula.predicate = ExprId::none;
  formula.reduce_axes = {};
  stage.reduce_axes = {};
  stage.loops.truncate(stage.loops.size() - axes.size());
  stage.is_written_out = true;
}

}  // namespace weft::detail
