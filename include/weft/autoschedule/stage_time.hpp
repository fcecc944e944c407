// Estimates the time of a whole stage, as its rule would schedule it, by a roofline.
#pragma once

#include <weft/autoschedule/reduce_across.hpp>
#include <weft/cost/memory.hpp>

namespace weft::detail::automatic {

/// In slots.
constexpr double arithmetic_time(const Job& job) {
  const Proposal proposal = best_proposal(job);
  double slots = proposal.estimate.slots * job.elements();
  if (proposal.rule == Rule::across && can_write_out(job) && suits_tile_of_rows(job, proposal)) {
    const Loop& rows = job.spatial[job.spatial.size() - 2];
    Loop taps;
    for (const Loop& loop : job.reducing) {
      taps = moves_with(job, loop, rows) ? loop : taps;
    }
    // Rows share nothing across the iterations of a loop that stays.
    if (taps.var == VarId::none || times(job.terms(), tile_height(job)) <= most_unrolled_copies) {
      slots *= model_of(job).share_in_tile(rows, job.spatial.back(), taps, tile_height(job));
    }
  }
  return slots;
}

/// Each tensor is gone through once. One that is no argument is taken to be fused, and so in L2.
constexpr double memory_time(const Job& job) {
  Pipeline& pipeline = job.pipeline;
  Vector<ExprId> accesses = loads_in(pipeline.program, job.formula);
  accesses.push_back(job.element);
  Vector<BufferId> seen;
  double slots = 0;
  for (const ExprId access : accesses) {
    const BufferId tensor = pipeline.program[access].buffer();
    if (seen.contains(tensor)) {
      continue;
    }
    seen.push_back(tensor);
    double bytes = size_of(pipeline.program[access].type);
    for (const ExprId extent : pipeline.program[tensor].shape) {
      bytes = times(bytes, pipeline.estimate(extent));
    }
    const double in_l2 = cost::usable_cache_share * static_cast<double>(pipeline.target.l2_bytes);
    const bool is_argument = pipeline.state.is_argument(pipeline.state.producer(tensor));
    slots +=
        bytes * cost::slots_per_byte(pipeline.target, is_argument || bytes < in_l2 ? bytes : in_l2);
  }
  return slots;
}

/// What it adds to write the whole of a stage and read it back, instead of keeping it in L2.
constexpr double round_trip(const Job& job) {
  const double bytes = job.elements() * size_of(job.pipeline.program[job.element].type);
  return cost::fits(bytes, job.pipeline.target.l2_bytes)
             ? 0
             : 2 * bytes * cost::slots_per_byte(job.pipeline.target, bytes);
}

constexpr double time_of(const Job& job) {
  return cost::overlapped(arithmetic_time(job), memory_time(job));
}

}  // namespace weft::detail::automatic
