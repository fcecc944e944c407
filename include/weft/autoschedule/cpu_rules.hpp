// The autoscheduler for CPUs: which rule each stage gets, and for which calls.
#pragma once

#include <cstdint>

#include <weft/autoschedule/fuse_producers.hpp>
#include <weft/autoschedule/inline_stages.hpp>
#include <weft/autoschedule/reduce_along.hpp>
#include <weft/autoschedule/tile_contraction.hpp>
#include <weft/schedule/automatic.hpp>

namespace weft::detail::automatic {

/// Shapes the loops that `job` has left.
constexpr void shape_loops(Job& job) {
  if (!job.operation().reduces()) {
    if (shares_between_rows(job) && job.decide("tiles_rows", is_dense_stencil(job))) {
      reduce_in_registers(job);
    } else {
      schedule_pointwise(job);
    }
  } else if (const Contraction contraction = find_contraction(job); contraction.exists()) {
    ContractionRule(job, job, contraction).run();
  } else if (const int along = find_vector_reduction(job); along >= 0) {
    reduce_along(job, along);
  } else {
    reduce_across(job);
  }
}

/// How many of its spatial loops a root can give up as outer ones, and still suit its own rule.
constexpr int deepest_fusion(const Job& root) {
  const int rank = root.spatial.size();
  if (root.operation().scan != OperationId::none ||
      lives_in_scan(root.pipeline.program, root.operation())) {
    return 0;
  }
  if (!root.operation().reduces()) {
    return find_crossing(root).read >= 0 ? 0 : rank - (rank > 1 ? 1 : 0);
  }
  if (const Contraction contraction = find_contraction(root); contraction.exists()) {
    return contraction.row + 2 == rank && is_resident(root, contraction) ? rank - 1 : 0;
  }
  return find_vector_reduction(root) >= 0 ? rank : rank - (rank > 1 ? 1 : 0);
}

constexpr void schedule_group(Job& root, const Fusion& fusion) {
  Pipeline& pipeline = root.pipeline;
  Sharing sharing = sharing_for(root, fusion);
  sharing.strip =
      root.choose_size("strip", sharing.strip, {1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 128},
                       root.spatial[fusion.depth - 1].size);
  const Place strips = share_out(root, sharing);
  shape_loops(root);
  for (int i = 1; i < fusion.members.size(); ++i) {
    const Member& member = fusion.members[i];
    pipeline.claim(member.id);
    Job job(pipeline, member.id);
    narrow_to_strip(job, member, sharing.strip);
    job.task = root.task;
    strips.receive(pipeline, job.stage);
    if (member.overlaps && sharing.strips_in_task > 0) {
      job.stage.store_at(root.stage, root.task.loop);
    }
    if (const int rank = job.stage.dimensions(); member.overlaps && rank > 1) {
      job.stage.storage_align(job.stage.axis(rank - 2), std::int64_t{2} * job.lanes, 0);
    }
    if (job.operation().reduces() ||
        !vectorize_and_prefetch(job, member.follows.back(), sharing.strip)) {
      shape_loops(job);
    }
  }
}

constexpr void schedule_root(Pipeline& pipeline, OperationId id) {
  pipeline.claim(id);
  Job root(pipeline, id);
  if (const OperationId under = find_contraction_under(root);
      under != OperationId::none && root.decide("takes_tiles", true)) {
    pipeline.claim(under);
    Job job(pipeline, under);
    ContractionRule(job, root, find_contraction(job)).run();
  } else if (const int depth = choose_depth(root, deepest_fusion(root));
             depth > 0 && root.decide("fuses_producers", true)) {
    schedule_group(root, Fusion(root, depth));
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

/// Calls that want another schedule than the usual one.
struct Case {
  ExprId condition = ExprId::none;
  Assumptions assumptions;
};

/// The skinny shapes of a pipeline's only contraction. Each case is another copy of all the code,
/// so only short pipelines get any.
constexpr Vector<Case> find_cases(ScheduleState& state) {
  constexpr int most_stages = 8;
  Pipeline pipeline(state, {});
  Program& program = state.program;
  Vector<Case> skinny;
  int stages = 0;
  int contractions = 0;
  for (const OperationId id : pipeline.order) {
    if (!pipeline.is_free(id) || (state[id].prefers_inlining && !state.is_argument(id))) {
      continue;
    }
    if (++stages > most_stages) {
      return {};
    }
    const Job job(pipeline, id);
    if (const Contraction contraction = find_contraction(job); contraction.exists()) {
      ++contractions;
      for (const int position : {contraction.row, contraction.column}) {
        if (const Loop& loop = job.spatial[position]; !loop.is_static &&
                                                      program[loop.extent].op == Op::variable &&
                                                      job.reducing.size() == 1) {
          skinny.push_back({less(program, loop.extent, program.index(fewest_rows)), {loop.extent}});
        }
      }
    }
  }
  skinny.truncate(contractions == 1 ? skinny.size() : 0);
  return skinny;
}

constexpr void schedule_for_cpu(Schedule& s, SourceLocation where) {
  ScheduleState& state = state_of(s);
  if (state.open_variant.empty()) {
    const Vector<Case> cases = find_cases(state);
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
      Job job(pipeline, id);
      rule(job);
    }
  }
}

constexpr void parallelize_and_vectorize(Job& job) {
  share_out_alone(job, 1);
  vectorize_last(job);
}

inline constexpr Autoscheduler cpu_autoscheduler{schedule_for_cpu,
                                                 schedule_each_alone<parallelize_and_vectorize>};

}  // namespace weft::detail::automatic
