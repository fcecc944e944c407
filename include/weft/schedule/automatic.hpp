// `auto_schedule` and `schedule_injective`. The rules are in autoschedule/, and whatever runs a
// plan gives them to its `Schedule`. So a file that only writes plans does not parse them.
#pragma once

#include <weft/schedule/schedule.hpp>

namespace weft {
namespace detail {

constexpr bool check_has_arguments(ScheduleState& state, const char* call, SourceLocation where) {
  return !state.program.failed() &&
         (!state.arguments.empty() ||
          state.program.fail({call, "(s): the plan has no outputs yet; call s.args first"}, where));
}

}  // namespace detail

/// Schedules each stage that the plan has not, from how it reads and from the target. Call it last.
constexpr void auto_schedule(Schedule& s,
                             detail::SourceLocation where = detail::SourceLocation::here()) {
  detail::state_of(s).adopt_new_operations();
  if (detail::check_has_arguments(detail::state_of(s), "auto_schedule", where)) {
    detail::autoscheduler_of(s).schedule(s, where);
  }
}

/// The simple default for elementwise pipelines: inlines what repeats no work, and gives each other
/// stage that the plan has not scheduled threads for its rows and vectors for its last axis. On a
/// GPU, each thread takes one vector.
constexpr void schedule_injective(Schedule& s,
                                  detail::SourceLocation where = detail::SourceLocation::here()) {
  detail::state_of(s).adopt_new_operations();
  if (detail::check_has_arguments(detail::state_of(s), "schedule_injective", where)) {
    detail::autoscheduler_of(s).schedule_injective(s);
  }
}

namespace detail {

/// Follows each plan.
constexpr void schedule_if_asked(Schedule& s) {
  if (s.options().auto_schedule && !state_of(s).arguments.empty()) {
    auto_schedule(s, {});
  }
}

}  // namespace detail
}  // namespace weft
