// The autoscheduler for CPUs: which rule each stage gets, and for which calls.
#pragma once

#include <cstdint>

#include <weft/autoschedule/inline_stages.hpp>
#include <weft/autoschedule/irregular.hpp>
#include <weft/autoschedule/reduce_along.hpp>
#include <weft/autoschedule/strips.hpp>
#include <weft/autoschedule/tile_contraction.hpp>
#include <weft/autoschedule/variants.hpp>
#include <weft/schedule/automatic.hpp>

namespace weft::detail::automatic {

/// Shapes the loops that `job` has left.
constexpr void shape_loops(Job& job) {
  if (scan_of(job.pipeline.state, job.id) != OperationId::none) {
    keep_short_steps_scalar(job);
  }
  const Proposal proposal = best_proposal(job);
  switch (proposal.rule) {
    case Rule::across:
      vectorize_across(job, proposal);
      break;
    case Rule::along:
      reduce_along(job, proposal.along);
      break;
    case Rule::along_channels:
      reduce_along_channels(job, proposal.channels);
      break;
    case Rule::contraction:
      ContractionRule(job, job, proposal.contraction).run();
      break;
    case Rule::scatter:
      ScatterRule(job).run();
      break;
    case Rule::ragged:
      reduce_ragged(job);
      break;
    case Rule::transposition:
      transpose_in_tiles(job, proposal.crossing);
      stream_if_large(job);
      break;
  }
}

/// A few planes that come from interleaved pixels, or that share work, may be cheaper together,
/// with their loop innermost.
constexpr void move_planes_inside(Job& job) {
  for (int i = 0; i + 1 < job.spatial.size() && can_write_out(job) && !job.scatters; ++i) {
    const Loop planes = job.spatial[i];
    if (!planes.is_static || planes.size > most_channels) {
      continue;
    }
    Job moved = job;
    moved.spatial.erase(i);
    moved.spatial.push_back(planes);
    // Planes that are written together are more streams for memory, so a small gain is none.
    constexpr double least_gain = 1.25;
    const double gain = job.count_reads(planes, Access::contiguous) > 0 ? 1 : least_gain;
    if (gain * best_proposal(moved).estimate.slots < best_proposal(job).estimate.slots) {
      List<Axis> order;
      append_axes(order, moved.spatial);
      job.stage.reorder(order);
      job.spatial = moved.spatial;
    }
    return;
  }
}

/// How many of its spatial loops a root can give up as outer ones, and still suit its own rule.
constexpr int deepest_fusion(const Job& root) {
  const int rank = root.spatial.size();
  if (root.operation().scan != OperationId::none ||
      lives_in_scan(root.pipeline.program, root.operation())) {
    return 0;
  }
  const Proposal proposal = best_proposal(root);
  if (root.reads_scan()) {
    return static_cast<int>(
        greater(rank - 1, lesser(rank, 1)));  // Its strip decides the scan's strides.
  }
  if (proposal.rule == Rule::transposition || proposal.rule == Rule::scatter ||
      proposal.rule == Rule::ragged) {
    return 0;
  }
  if (const Contraction& contraction = proposal.contraction; contraction.exists()) {
    return contraction.row + 2 == rank && is_resident(root, contraction) ? rank - 1 : 0;
  }
  if (proposal.rule == Rule::along_channels) {
    return rank - proposal.channels;
  }
  if (proposal.rule == Rule::along || proposal.vectors.loop < 0) {
    return static_cast<int>(greater(rank - root.short_static_loops(), lesser(rank, 1)));
  }
  // Strips of the loop that has the vectors would each go through all terms for a few columns.
  return static_cast<int>(greater(proposal.vectors.loop, root.terms() > few_terms ? 0 : 1));
}

/// Planes that share a producer, as colours do a mask, can be fused with it only if the loop over
/// rows is outside theirs.
constexpr Group find_group(Job& root) {
  const Group as_written = choose_group(root, deepest_fusion(root));
  if (root.spatial.size() < 3 || !root.spatial[0].is_static ||
      root.spatial[0].size > most_channels || root.reads_scan() || deepest_fusion(root) < 2 ||
      find_contraction(root).exists()) {
    return as_written;
  }
  Job by_rows = root;
  by_rows.spatial[0] = root.spatial[1];
  by_rows.spatial[1] = root.spatial[0];
  const Group group = choose_group(by_rows, 1);
  if (group.stages <= as_written.stages) {
    return as_written;
  }
  root.stage.reorder(root.spatial[1].axis, root.spatial[0].axis);
  root.spatial = by_rows.spatial;
  return group;
}

constexpr void schedule_root(Pipeline& pipeline, OperationId id) {
  pipeline.claim(id);
  Job root(pipeline, id);
  move_planes_inside(root);
  if (const OperationId under = find_contraction_under(root);
      under != OperationId::none && root.decide("takes_tiles", true)) {
    pipeline.claim(under);
    Job job(pipeline, under);
    ContractionRule(job, root, find_contraction(job)).run();
  } else if (const Group group = find_group(root);
             group.stages > 1 && root.decide("fuses_producers", true)) {
    const Fusion fusion(root, group.grouping);
    StripRule(root, fusion).run(shape_loops);
  } else {
    shape_loops(root);
  }
}

/// Schedules a stage that nothing has claimed, and may take in its producers.
using RootRule = void (*)(Pipeline&, OperationId);

constexpr void schedule_all(ScheduleState& state, const Assumptions& assumptions, RootRule rule) {
  Pipeline pipeline(state, assumptions);
  InliningRule(pipeline, Inlining::where_cheap).run();
  for (int i = pipeline.order.size() - 1; i >= 0 && !state.program.failed(); --i) {
    if (const OperationId id = pipeline.order[i]; pipeline.is_free(id) && pipeline.is_live(id)) {
      rule(pipeline, id);
    }
  }
}

constexpr void schedule_for_cpu(Schedule& s, SourceLocation where) {
  ScheduleState& state = state_of(s);
  if (state.open_variant.empty()) {
    const Vector<Case> cases = CaseFinder(state).run();
    for (const Case& each : cases) {
      s.specialize(
          Untyped::value(state, each.condition),
          [&] { schedule_all(state, each.assumptions, schedule_root); }, where);
    }
  }
  schedule_all(state, {}, schedule_root);
}

/// Inlines what repeats no work, and gives each other free stage to `rule`.
template <void (*rule)(Job&)>
constexpr void schedule_each_alone(Schedule& s) {
  Pipeline pipeline(state_of(s), {});
  InliningRule(pipeline, Inlining::where_read_once).run();
  for (const OperationId id : pipeline.order) {
    if (pipeline.is_free(id) && pipeline.is_live(id)) {
      pipeline.claim(id);
      Job job(pipeline, id);
      rule(job);
    }
  }
}

constexpr void parallelize_and_vectorize(Job& job) {
  if (job.scatters || job.is_ragged) {
    shape_loops(job);
    return;
  }
  share_out_alone(job, 1);
  vectorize_last(job, false);
}

inline constexpr Autoscheduler cpu_autoscheduler{schedule_for_cpu,
                                                 schedule_each_alone<parallelize_and_vectorize>};

}  // namespace weft::detail::automatic
