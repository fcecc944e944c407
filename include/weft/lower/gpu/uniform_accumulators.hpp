// Finds the accumulators of a tuple reduction that are the same in all iterations of a tile's inner
// loops, and gives them one element for all of those. In an online softmax, the maximum is the same
// in all columns:
//
//   for k:                                        for k:
//     unrolled for c < 8:                           unrolled for c < 8:
//       m[c], o[c] = merge(m[c], o[c], ..)    →       o[c] = merge(m, o[c], ..)
//                                                   m = merge(m, ..)
//
// What depends on `m` alone can then be hoisted out of the loop over columns.
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/lower/nest/device.hpp>

namespace weft::detail {

/// For each accumulator, whether it may differ between the iterations of `var`.
constexpr Vector<bool> accumulators_varying(Program& program, const Reducer& reducer,
                                            const Formula& formula, VarId var) {
  Vector<bool> varies;
  for (const ExprId merged : reducer.merged) {
    bool does = false;
    for (int i = 0; i < formula.values.size(); ++i) {
      does = does || (depends_on(program, merged, reducer.right[i]) &&
                      depends_on(program, formula.values[i], var));
    }
    varies.push_back(does);
  }
  for (int round = 1; round < varies.size(); ++round) {
    for (int i = 0; i < varies.size(); ++i) {
      for (int other = 0; other < varies.size(); ++other) {
        varies[i] = varies[i] ||
                    (varies[other] && depends_on(program, reducer.merged[i], reducer.left[other]));
      }
    }
  }
  return varies;
}

/// Whether the tile takes every term in all of its elements, and nothing else touches them.
constexpr bool updates_whole_tile(const Program& program, const Reducer& reducer,
                                  const LoopNest& nest) {
  bool does = nest.accumulator_depth >= 0 && nest.accumulator_depth <= nest.first_reduction(0) &&
              nest.formula.predicate == ExprId::none && nest.crossed.empty() &&
              reducer.merged_in_order.empty();
  for (const NestGuard& guard : nest.guards) {
    does = does && (guard.pads || (guard.depth <= nest.accumulator_depth && !guard.diverges));
  }
  for (int i = 0; i < reducer.merged.size(); ++i) {
    does = does && !reducer.sums_floats(program, i);  // A carry would.
  }
  return does;
}

constexpr UniformAccumulators find_uniform_accumulators(ScheduleState& state, const LoopNest& nest,
                                                        const Reducer& reducer,
                                                        const Vector<ExprId>& accumulators) {
  Program& program = state.program;
  UniformAccumulators found{.elements = accumulators};
  if (accumulators.size() < 2 || !updates_whole_tile(program, reducer, nest)) {
    return found;
  }
  for (int depth = nest.loops.size() - 1; depth > nest.first_reduction(0); --depth) {
    const NestLoop& loop = nest.loops[depth];
    const Vector<bool> varies = accumulators_varying(program, reducer, nest.formula, loop.var);
    if (loop.reduces || loop.kind != LoopKind::unrolled || !varies.contains(false) ||
        state.axes[loop.axis].attached_stages > 0 || (found.depth >= 0 && varies != found.varies)) {
      break;
    }
    Substitution to_first(program);
    to_first.bind(loop.var, program.index(0));
    for (int i = 0; i < accumulators.size(); ++i) {
      found.elements[i] = varies[i] ? found.elements[i] : to_first(found.elements[i]);
    }
    found.depth = depth;
    found.varies = varies;
  }
  return found;
}

}  // namespace weft::detail
