// Stages that are placed as one.
#pragma once

#include <utility>

#include <weft/schedule/stage.hpp>
#include <weft/support/precompiled.hpp>

namespace weft {

/// From `s.create_group`. Placing it moves the members that are neither inlined nor inside another.
class Group {
  using OperationId = detail::OperationId;
  using Where = detail::SourceLocation;

 public:
  /// Serves `Schedule`.
  constexpr Group(detail::ScheduleState& state, const List<Stage<>>& outputs,
                  const List<Stage<>>& inputs, bool include_inputs)
      : state_(&state) {
    detail::IdMap<OperationId, bool> is_input;
    detail::IdMap<OperationId, bool> is_reached;
    for (const Stage<>& input : inputs) {
      is_input.set(input.reflect(state), true);
    }
    for (const Stage<>& output : outputs) {
      is_reached.set(output.reflect(state), true);
    }
    for (int i = state.order.size() - 1; i >= 0; --i) {
      const OperationId id = state.order[i];
      const detail::Operation& operation = state[id];
      if (!is_reached.get(id) || operation.kind == detail::OperationKind::placeholder) {
        continue;
      }
      if ((include_inputs || !is_input.get(id)) && !moves_with_scan(id)) {
        members_.insert(0, id);
      }
      for (const OperationId input : state.stage(id).formula.inputs) {
        is_reached.set(input, is_reached.get(input) || !is_input.get(id));
      }
    }
  }

  /// Each after those that it reads.
  constexpr List<Stage<>> stages() const {
    List<Stage<>> all;
    for (const OperationId id : members_) {
      all.push_back({*state_, id});
    }
    return all;
  }

  /// If one member cannot go there, none moves.
  template <detail::Reflects Host>
  constexpr Group compute_at(const Host& host, detail::LoopRef loop) const {
    detail::Call call{.primitive = detail::Primitive::compute_at,
                      .other = host.reflect(*state_),
                      .where = loop.where()};
    state_->adopt_new_operations();
    call.loops.push_back(loop.resolve(*state_, call.other, call.primitive, call.where));
    return place(std::move(call));
  }

  constexpr Group compute_root(Where where = Where::here()) const {
    return place({.primitive = detail::Primitive::compute_root, .where = where});
  }

 private:
  constexpr bool moves_with_scan(OperationId id) const {
    const detail::Operation& operation = (*state_)[id];
    return operation.scan != OperationId::none ||
           state_->program[operation.outputs[0]].home != detail::BufferId::none;
  }

  constexpr const Group& place(detail::Call call) const {
    detail::Vector<OperationId> moving;
    for (const OperationId id : members_) {
      const detail::StageState& stage = state_->stage(id);
      const OperationId host = state_->axes[stage.host_loop].stage;
      const bool is_implicit = (*state_)[id].prefers_inlining && !stage.scheduled;
      if (stage.inlined || is_implicit || members_.contains(host)) {
        continue;
      }
      call.stage = id;
      if (!check_call(*state_, call) ||
          (!call.loops.empty() && !detail::primitives::check_compute_at(*state_, call))) {
        return *this;
      }
      moving.push_back(id);
    }
    for (const OperationId id : moving) {
      call.stage = id;
      detail::precompiled<detail::apply_call>(*state_, call);
    }
    return *this;
  }

  detail::ScheduleState* state_;
  detail::Vector<OperationId> members_;
};

}  // namespace weft
