// The autoscheduler for GPUs: which rule each stage that starts a launch gets.
#pragma once

#include <weft/autoschedule/cpu_rules.hpp>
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

constexpr void schedule_launch(Pipeline& pipeline, OperationId id) {
  pipeline.claim(id);
  Job job(pipeline, id);
  if (is_run_by_one_thread(job)) {
    return;
  }
  if (job.operation().reduces()) {
    const Contraction contraction = find_contraction(job);
    if (contraction.exists() && BlockTileRule(job, contraction).applies()) {
      BlockTileRule(job, contraction).run();
    } else {
      reduce_on_gpu(job);
    }
  } else if (job.spatial.size() > 1 && RowRule(job).has_totals() &&
             job.decide("takes_totals", true)) {
    RowRule(job).run();
  } else if (!transpose_in_shared_memory(job)) {
    give_threads_elements(job);
  }
}

constexpr void schedule_for_gpu(Schedule& s, SourceLocation /*where*/) {
  schedule_all(state_of(s), {}, schedule_launch);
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
