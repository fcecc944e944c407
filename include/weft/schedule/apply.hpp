// The one way in to every primitive: check, rewrite, and record the call in the trace.
//
// All checks come before any change, so a refused call leaves the schedule as it was.
#pragma once

#include <utility>

#include <weft/schedule/annotate_loops.hpp>
#include <weft/schedule/attention/online_softmax.hpp>
#include <weft/schedule/cache.hpp>
#include <weft/schedule/place_stages.hpp>
#include <weft/schedule/reshape_loops.hpp>
#include <weft/schedule/rfactor.hpp>
#include <weft/schedule/settings.hpp>

namespace weft::detail {

namespace primitives {

using Implementation = Outcome (*)(ScheduleState&, const Call&);

#define WEFT_IMPLEMENTATION(primitive, function, ...) function,
inline constexpr Implementation implementations[] = {WEFT_PRIMITIVES(WEFT_IMPLEMENTATION)};
#undef WEFT_IMPLEMENTATION

}  // namespace primitives

/// What every call on a stage must satisfy.
constexpr bool check_call(ScheduleState& state, const Call& call) {
  const PrimitiveForm& form = form_of(call.primitive);
  const bool needs_no_loops = form.suits_inlined && state.stage(call.stage).inlined;
  return check_is_present(state, call) &&
         (needs_no_loops || check_has_loops(state, call, call.stage)) &&
         (form.names_dimension || check_loops(state, call, call.owner())) &&
         check_keeps_time(state, call);
}

/// A refused call changes nothing.
constexpr Outcome apply_call(ScheduleState& state, Call call) {
  if (state.program.failed() || (has_stage(call.primitive) && !check_call(state, call))) {
    return {};
  }
  const Outcome outcome =
      primitives::implementations[static_cast<int>(call.primitive)](state, call);
  call.made = outcome;
  state.stage(call.stage).scheduled = has_stage(call.primitive);
  state.trace.push_back(std::move(call));
  return outcome;
}

}  // namespace weft::detail
