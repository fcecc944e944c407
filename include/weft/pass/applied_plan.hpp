// Runs a plan on a new schedule, with the options of the current `PassContext`. The schedule is
// shared, so handles to its nodes can keep it alive.
#pragma once

#include <memory>

#include <weft/module/handles.hpp>
#include <weft/pass/lower.hpp>

namespace weft::detail {

class AppliedPlan {
 public:
  AppliedPlan(const AnyPlan& plan, const Target& target);

  Schedule& schedule() const { return *schedule_; }
  ScheduleState& state() const { return state_of(*schedule_); }

  /// The loops before any pass.
  Function plain_loops() const;

  /// Keeps the whole schedule alive, so that nothing is copied.
  std::shared_ptr<Program> program() const { return {schedule_, &state().program}; }

 private:
  std::shared_ptr<Schedule> schedule_;
};

}  // namespace weft::detail
