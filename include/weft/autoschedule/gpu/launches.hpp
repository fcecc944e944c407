// The autoscheduler for GPUs: which rule each stage that starts a launch gets.
#pragma once

#include <weft/autoschedule/cpu_rules.hpp>
#include <weft/autoschedule/gpu/attention.hpp>
#include <weft/autoschedule/gpu/elements.hpp>
#include <weft/autoschedule/gpu/reductions.hpp>
#include <weft/autoschedule/gpu/tile_contraction.hpp>

namespace weft::detail::automatic {

/// The plan has put its scan inside a launch, where each thread runs it alone.
constexpr bool is_run_by_one_thread(const Job& job) {
  const ScheduleState& state = job.pipeline.state;
  const OperationId scan = scan_of(state, job.id);
  return scan != OperationId::none && state.stage(scan).host_loop != AxisId::none;
}

/// Split-K: with too few tiles, each takes only a part of K, and a second launch adds the parts.
constexpr void split_contraction(Job& job, const Chunks& chunks) {
  const Stage<> partial = job.stage.rfactor(job.stage.split(chunks.loop, chunks.length)[0], 0);
  Job parts(job.pipeline, partial.reflect(job.pipeline.state));
  if (const Contraction of_parts = find_contraction(parts); of_parts.exists()) {
    BlockTileRule(parts, parts, {parts, of_parts, enough_split_blocks}).run();
  } else {
    reduce_in_one_launch(parts);
  }
  Job totals(job.pipeline, job.id);
  reduce_in_one_launch(totals);
}

/// Returns whether the stage is a contraction that can be tiled.
constexpr bool tile_contraction(Job& job) {
  const Contraction contraction = find_contraction(job);
  if (!contraction.exists()) {
    return false;
  }
  const BlockTile tile(job, contraction);
  BlockTileRule rule(job, job, tile);
  if (!rule.applies()) {
    return false;
  }
  if (const Chunks chunks = tile.chunks_of_depth(); chunks.length > 0) {
    split_contraction(job, chunks);
  } else {
    rule.run();
  }
  return true;
}

/// Makes `host` the epilogue of a contraction that only it reads. Returns whether there is one.
constexpr bool take_contraction(Job& host) {
  const OperationId under = find_contraction_under(host);
  if (under == OperationId::none || AttentionRule(host.pipeline, under).applies()) {
    return false;
  }
  Job job(host.pipeline, under);
  const Contraction contraction = find_contraction(job);
  BlockTileRule rule(job, host, {job, contraction});
  if (!rule.applies() || !rule.suits_epilogue() || !host.decide("takes_tiles", true)) {
    return false;
  }
  host.pipeline.claim(under);
  rule.run();
  return true;
}

constexpr void schedule_launch(Pipeline& pipeline, OperationId id) {
  pipeline.claim(id);
  Job job(pipeline, id);
  if (is_run_by_one_thread(job)) {
    return;
  }
  if (AttentionRule attention(pipeline, id); attention.applies() && job.decide("is_online", true)) {
    attention.run();
  } else if (job.operation().reduces()) {
    if (!tile_contraction(job)) {
      reduce_on_gpu(job);
    }
  } else if (job.spatial.size() > 1 && RowRule(job).has_totals() &&
             job.decide("takes_totals", true)) {
    RowRule(job).run();
  } else if (!take_contraction(job) && !transpose_in_shared_memory(job)) {
    give_threads_elements(job);
  }
}

/// An unknown dim along which a small pipeline reduces rows for a later stage; or none.
constexpr ExprId unknown_row_length(ScheduleState& state) {
  constexpr int most_stages = 12;  // A longer pipeline takes too long to compile as it is.
  Pipeline pipeline(state, {});
  ExprId found = ExprId::none;
  for (const OperationId id : pipeline.order) {
    if (!pipeline.is_free(id) || !state[id].reduces() || pipeline.order.size() > most_stages) {
      continue;
    }
    const Job job(pipeline, id);
    if (find_contraction(job).exists() || AttentionRule(pipeline, id).applies()) {
      return ExprId::none;
    }
    if (reduces_rows(job) && !job.spatial.empty() && !state.is_argument(id)) {
      const ExprNode& length = state.program[job.reducing.back().extent];
      const bool is_unknown =
          length.op == Op::variable && state.program[length.var()].estimate == 0;
      found = is_unknown ? job.reducing.back().extent : found;
    }
  }
  return found;
}

/// With the threads of a typical row, long rows would leave L1 between their passes. A plan with
/// calls of its own gets no variant, since any that it made later would miss that.
constexpr void schedule_for_gpu(Schedule& s, SourceLocation where) {
  constexpr std::int64_t shortest_long_row = 3072;
  constexpr std::int64_t typical_long_row = 8192;
  ScheduleState& state = state_of(s);
  if (const ExprId length = state.trace.empty() ? unknown_row_length(state) : ExprId::none;
      length != ExprId::none) {
    const ExprId is_long = at_most(state.program, state.program.index(shortest_long_row), length);
    s.specialize(
        Untyped::value(state, is_long),
        [&] { schedule_all(state, {length, typical_long_row}, schedule_launch); }, where);
  }
  schedule_all(state, {}, schedule_launch);
}

constexpr void bind_elements(Job& job) {
  if (!is_run_by_one_thread(job)) {
    give_threads_elements(job);
  }
}

constexpr Autoscheduler autoscheduler_for(const Target& target) {
  constexpr Autoscheduler for_gpu{schedule_for_gpu, schedule_each_alone<bind_elements>};
  return target.is_gpu() ? for_gpu : cpu_autoscheduler;
}

constexpr RootRule root_rule_for(const Target& target) {
  return target.is_gpu() ? schedule_launch : schedule_root;
}

}  // namespace weft::detail::automatic
