// Runs a plan on a new schedule, with the options of the current `PassContext`. The schedule is
// shared, so handles to its nodes can keep it alive.
#pragma once

#include <memory>

#include <weft/autoschedule/auto_schedule.hpp>
#include <weft/module/handles.hpp>
#include <weft/pass/lower.hpp>
#include <weft/pass/lowering_pipeline.hpp>

namespace weft::detail {

class AppliedPlan {
 public:
  AppliedPlan(const AnyPlan& plan, const Target& target)
      : schedule_(std::make_shared<Schedule>(target)) {
    if (!plan) {
      throw_error({"the plan is an empty AnyPlan; assign it a callable that takes a Schedule&"});
    }
    schedule_->options() = lowering_options(PassContext::current());
    plan(*schedule_);
    schedule_if_asked(*schedule_);
    state().adopt_new_operations();
  }

  Schedule& schedule() const { return *schedule_; }
  ScheduleState& state() const { return state_of(*schedule_); }

  /// Keeps the whole schedule alive, so that nothing is copied.
  std::shared_ptr<Program> program() const { return {schedule_, &state().program}; }

 private:
  std::shared_ptr<Schedule> schedule_;
};

}  // namespace weft::detail
