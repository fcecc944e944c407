// The one way in to every primitive: check, rewrite, and record the call in the trace.
//
// All checks come before any change, so a refused call leaves the schedule as it was.
#pragma once

#include <utility>

#include <weft/schedule/annotate_loops.hpp>
#include <weft/schedule/cache.hpp>
#include <weft/schedule/place_stages.hpp>
#include <weft/schedule/reshape_loops.hpp>
#include <weft/schedule/rfactor.hpp>
#include <weft/schedule/settings.hpp>

namespace weft::detail {

constexpr Outcome dispatch(ScheduleState& state, const Call& call) {
  switch (call.primitive) {
    case Primitive::split:
    case Primitive::split_into_parts:
    case Primitive::split_by_value:
      return primitives::split(state, call);
    case Primitive::tile:
      return primitives::tile(state, call);
    case Primitive::fuse:
      return primitives::fuse(state, call);
    case Primitive::reorder:
      return primitives::reorder(state, call);
    case Primitive::rename:
      return primitives::rename(state, call);
    case Primitive::vectorize:
      return primitives::annotate(state, call, LoopKind::vectorized);
    case Primitive::unroll:
      return primitives::annotate(state, call, LoopKind::unrolled);
    case Primitive::parallel:
      return primitives::annotate(state, call, LoopKind::parallel);
    case Primitive::bind:
      return primitives::bind(state, call);
    case Primitive::compute_at:
      return primitives::compute_at(state, call);
    case Primitive::compute_inline:
      return primitives::compute_inline(state, call);
    case Primitive::compute_root:
      return primitives::compute_root(state, call);
    case Primitive::cache_read:
      return primitives::cache_read(state, call);
    case Primitive::cache_write:
      return primitives::cache_write(state, call);
    case Primitive::rfactor:
      return primitives::rfactor(state, call);
    case Primitive::begin_variant:
      return primitives::begin_variant(state, call);
    case Primitive::end_variant:
      return primitives::end_variant(state, call);
    default:
      return primitives::add_setting(state, call);
  }
}

/// What every call on a stage must satisfy.
constexpr bool check_call(ScheduleState& state, const Call& call) {
  const bool places =
      call.primitive >= Primitive::compute_at && call.primitive <= Primitive::compute_root;
  const bool needs_no_loops =
      state.stage(call.stage).inlined && (places || call.primitive == Primitive::cache_read);
  return check_is_present(state, call) &&
         (needs_no_loops || check_has_loops(state, call, call.stage)) &&
         (call.primitive == Primitive::storage_align || check_loops(state, call, call.owner())) &&
         check_keeps_time(state, call);
}

/// A refused call changes nothing.
constexpr Outcome apply_call(ScheduleState& state, Call call) {
  if (state.program.failed() || (has_stage(call.primitive) && !check_call(state, call))) {
    return {};
  }
  const Outcome outcome = dispatch(state, call);
  call.made = outcome;
  state.stage(call.stage).scheduled = has_stage(call.primitive);
  state.trace.push_back(std::move(call));
  return outcome;
}

}  // namespace weft::detail
