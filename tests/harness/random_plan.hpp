// A random pipeline under a random schedule, from a seed. Many of the calls it tries are refused.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/schedule/schedule.hpp>

#include "harness/random_pipeline.hpp"

namespace harness {

class RandomSchedule {
  using AxisId = weft::detail::AxisId;
  using Call = weft::detail::Call;
  using OperationId = weft::detail::OperationId;
  using Primitive = weft::detail::Primitive;

 public:
  constexpr RandomSchedule(weft::detail::ScheduleState& state, Random& random)
      : state_(state), random_(random) {}

  /// Consumers go first, so that their loops are final when producers are placed in them.
  constexpr void build() {
    const weft::detail::Vector<OperationId> order = state_.order;
    for (int i = order.size() - 1; i >= 0; --i) {
      if (state_[order[i]].kind == weft::detail::OperationKind::compute) {
        schedule(order[i]);
      }
    }
  }

 private:
  constexpr void schedule(OperationId stage) {
    place(stage);
    for (int count = random_.below(6); count > 0; --count) {
      reshape(stage);
    }
    for (const Primitive primitive :
         {Primitive::vectorize, Primitive::cache_write, Primitive::unroll, Primitive::parallel}) {
      if (random_.one_in(primitive == Primitive::unroll ? 4 : 2)) {
        const bool innermost = primitive == Primitive::vectorize && !random_.one_in(3);
        attempt({.primitive = primitive,
                 .loops = {innermost ? last_spatial_loop(stage) : any_loop(stage)},
                 .stage = stage});
      }
    }
    if (random_.one_in(8)) {
      attempt({.primitive = Primitive::cache_write, .stage = stage});
    }
    hosts_.push_back(stage);
    if (random_.one_in(3)) {
      cache_an_input(stage);
    }
  }

  constexpr void place(OperationId stage) {
    if (random_.one_in(5)) {
      attempt({.primitive = Primitive::compute_inline, .stage = stage});
    } else if (!hosts_.empty() && !random_.one_in(4)) {
      const OperationId host = random_.one_in(2) ? hosts_.back() : random_.pick(hosts_);
      attempt({.primitive = Primitive::compute_at,
               .loops = {any_loop(host)},
               .other = host,
               .stage = stage});
    }
  }

  constexpr void reshape(OperationId stage) {
    const Primitive primitive = random_.pick(
        {Primitive::split, Primitive::split, Primitive::split_into_parts, Primitive::tile,
         Primitive::fuse, Primitive::fuse, Primitive::reorder, Primitive::reorder});
    Call call{.primitive = primitive, .loops = {any_loop(stage)}, .stage = stage};
    if (primitive != Primitive::split && primitive != Primitive::split_into_parts) {
      call.loops.push_back(any_loop(stage));
    }
    if (primitive != Primitive::fuse && primitive != Primitive::reorder) {
      for (int i = 0; i < call.loops.size(); ++i) {
        call.factors.push_back(random_.pick({1, 2, 3, 4, 4, 5, 8, 8, 12, 16}));
      }
    }
    attempt(call);
  }

  constexpr void cache_an_input(OperationId stage) {
    const OperationId source = random_.pick(state_.stage(stage).formula.inputs);
    Call call{.primitive = Primitive::cache_read, .other = source, .stage = stage};
    for (int i = 0; i < state_[source].shape.size(); ++i) {
      if (random_.one_in(2)) {
        call.layout.push_back(weft::detail::as_layout_part(i));
      } else {
        call.layout.insert(0, weft::blocks_of(i, random_.pick({2, 3, 4, 8})));
        call.layout.push_back(weft::in_block(i));
      }
    }
    if (const OperationId copy = attempt(call); copy != OperationId::none) {
      schedule(copy);
    }
  }

  constexpr AxisId any_loop(OperationId stage) {
    const auto& loops = state_.stage(stage).loops;
    return loops.empty() ? AxisId::none : random_.pick(loops);
  }

  constexpr AxisId last_spatial_loop(OperationId stage) {
    AxisId last = AxisId::none;
    for (const AxisId loop : state_.stage(stage).loops) {
      last = state_.axes[loop].reduces ? last : loop;
    }
    return last;
  }

  constexpr OperationId attempt(const Call& call) {
    if (!std::is_constant_evaluated()) {
      return attempt_at_run_time(call);
    }
    const OperationId made = apply_call(state_, call).stage;
    state_.program.dismiss_error();
    return made;
  }

  OperationId attempt_at_run_time(const Call& call) {
    try {
      return apply_call(state_, call).stage;
    } catch (const weft::Error&) {
      return OperationId::none;
    }
  }

  weft::detail::ScheduleState& state_;
  Random& random_;
  weft::detail::Vector<OperationId> hosts_;
};

constexpr void random_plan(weft::Schedule& schedule, std::uint64_t seed) {
  Random random(seed);
  RandomPipeline(weft::detail::state_of(schedule), random).build();
  RandomSchedule(weft::detail::state_of(schedule), random).build();
}

}  // namespace harness
