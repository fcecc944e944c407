// A sliding window over the steps of a scan. If the scan is stored outside the loop that computes
// it, each iteration resumes where the one before stopped, and runs only as far as its readers
// need:
//
//   for y:                              for y:
//     for t < T: S[t] = f(S[t - 1])  →    S[y] = y == 0 ? initial : f(S[y - 1])
//     out[y] = g(S[y])                    out[y] = g(S[y])
//
// It needs the last step that is read to be monotonic in the loop. Otherwise the first iteration
// runs the whole scan, and the others none of it.
#pragma once

#include <weft/lower/nest/windows.hpp>

namespace weft::detail {

/// The steps that one iteration of the host's loop runs.
struct ScanWindow {
  ExprId is_first;  ///< Whether it starts from the initial values
  Interval steps;
  ExprId newest;  ///< The last step that has run when it ends
};

/// `wanted` is what one iteration reads of each of the `outputs`. If the scan slides, that grows to
/// what all iterations read, in each dimension but time.
constexpr ScanWindow find_scan_window(ScheduleState& state, Nests& nests, const ReadTable& reads,
                                      OperationId id, const Vector<BufferId>& outputs,
                                      Vector<Region>& wanted) {
  Program& program = state.program;
  const ExprId first = at_least_zero(program, state[id].first_step);
  const ExprId end = plus(program, state[id].shape[0], -1);
  const ScanWindow whole{program.boolean(true), {first, end}, end};
  if (state.stage(id).settings.empty() || wanted.empty() ||
      !Window(state, nests, reads, id).is_stored_outside() || state.target.is_gpu()) {
    return whole;
  }
  const Site site = site_of(state, id);
  const Iterations iterations(program, nests, site);
  ExprId last = wanted[0][0].max;
  for (const Region& region : wanted) {
    last = maximum(program, last, region[0].max);
  }
  last = tidy_index(program, last);
  if (!iterations.run_from_start()) {
    return whole;
  }
  for (int i = 0; i < wanted.size(); ++i) {
    IntervalAnalysis throughout(program);
    throughout.relax(iterations.loop.var);
    const Region all = whole_region(program, program[outputs[i]].shape);
    wanted[i] = reads.relaxed(throughout, wanted[i], all);
    reads.clip(wanted[i], all, {});
  }
  // The first iteration starts afresh, so memory further out would keep nothing more.
  const StageState& host = state.stage(site.stage);
  nests[id].storage_loop = site.depth > 1 ? host.loops[site.depth - 2] : host.host_loop;
  if (!iterations.is_monotonic(last)) {
    return {iterations.is_first(),
            {first, choose(program, iterations.is_first(), end, program.index(-1))},
            end};
  }
  const ExprId resumed = maximum(program, first, plus(program, iterations.after(last, -1), 1));
  const bool starts_alike = iterations.at(resumed, program.index(0)) == first;
  return {iterations.is_first(),
          {starts_alike ? resumed : choose(program, iterations.is_first(), first, resumed), last},
          last};
}

}  // namespace weft::detail
