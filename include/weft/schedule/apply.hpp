// The one way in to every primitive: check, rewrite, record.
#pragma once

#include <utility>

#include <weft/schedule/annotate_loops.hpp>
#include <weft/schedule/cache.hpp>
#include <weft/schedule/place_stages.hpp>
#include <weft/schedule/reshape_loops.hpp>

namespace weft::detail {

constexpr Outcome dispatch(ScheduleState& state, const Call& call) {
  switch (call.primitive) {
    case Primitive::split:
    case Primitive::split_into_parts:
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
  }
  return {};
}

/// A refused call changes nothing.
constexpr Outcome apply_call(ScheduleState& state, Call call) {
  if (state.program.failed()) {
    return {};
  }
  const bool places = call.primitive == Primitive::compute_at ||
                      call.primitive == Primitive::compute_inline ||
                      call.primitive == Primitive::compute_root;
  const bool needs_no_loops =
      state.stage(call.stage).inlined && (places || call.primitive == Primitive::cache_read);
  if (!(needs_no_loops || check_has_loops(state, call, call.stage)) ||
      !check_loops(state, call, call.owner())) {
    return {};
  }
  const Outcome outcome = dispatch(state, call);
  call.made = outcome;
  state.stage(call.stage).scheduled = true;
  state.trace.push_back(std::move(call));
  return outcome;
}

}  // namespace weft::detail
