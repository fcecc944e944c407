// The stages that are left to the scheduler, who reads each, and how large it expects them to be.
#pragma once

#include <cstdint>
#include <initializer_list>

#include <weft/arith/estimate.hpp>
#include <weft/autoschedule/accesses.hpp>
#include <weft/lower/checks/check_presence.hpp>
#include <weft/lower/nest/settle_stages.hpp>
#include <weft/schedule/advisor.hpp>
#include <weft/schedule/stage.hpp>

namespace weft::detail::automatic {

/// A read of a stage, in the variables of a stage that has loops.
struct Use {
  OperationId reader = OperationId::none;
  ExprId load = ExprId::none;  ///< None where all of the stage is taken
};

/// What one variant of the schedule takes to be true of the call.
struct Assumptions {
  ExprId short_extent = ExprId::none;  ///< It is 1 or little more.
  Advisor* advisor = nullptr;
  Vector<OperationId> packed_ahead{};  ///< Inputs that are packed whole, before all else
};

class Pipeline {
 public:
  /// What a dim is taken to be. A wrong guess costs nothing but speed.
  static constexpr std::int64_t typical_extent = 1024;

  constexpr Pipeline(ScheduleState& state, const Assumptions& assumptions)
      : state(state),
        program(state.program),
        target(state.target),
        assumptions(assumptions),
        order(state.order),
        estimate_(program, typical_extent) {
    if (assumptions.short_extent != ExprId::none) {
      estimate_.assume(assumptions.short_extent, 1);
    }
    for (int i = 0; assumptions.advisor != nullptr && i < state.parameters.size(); ++i) {
      if (const Var& dim = program[state.parameters[i]]; dim.type == Type::index) {
        estimate_.assume(program.use(state.parameters[i]),
                         assumptions.advisor->typical_value(dim.name));
      }
    }
    while (notes_.next_id() != state.next_id()) {
      notes_.add({});
    }
    for (const OperationId id : order) {
      notes_[id].is_free =
          state[id].has_formula() && !state.stage(id).scheduled && !has_attached_stages(state, id);
    }
    for (const Call& call : state.trace) {
      if (form_of(call.primitive).other == OtherStage::pinned_source) {
        notes_[call.other].is_pinned = true;
      } else if (call.primitive == Primitive::tensorize) {
        pin_inputs(call.stage);
      }
    }
  }

  ScheduleState& state;
  Program& program;
  const Target& target;
  Assumptions assumptions;
  Vector<OperationId> order;  ///< As it was before any rule added a stage

  constexpr Stage<> stage(OperationId id) const { return {state, id}; }
  constexpr te::Value value(ExprId id) const { return Untyped::value(state, id); }

  /// `usual`, unless a tuner would try one of the `others` that are at most `most`.
  constexpr std::int64_t choose(OperationId id, const char* what, KnobKind kind, std::int64_t usual,
                                std::initializer_list<std::int64_t> others,
                                std::int64_t most = INT64_MAX) const {
    if (assumptions.advisor == nullptr) {
      return usual;
    }
    Vector<std::int64_t> options{usual};
    for (const std::int64_t other : others) {
      if (other != usual && other <= most) {
        options.push_back(other);
      }
    }
    return assumptions.advisor->choose({state[id].name, ".", what}, kind, options);
  }

  constexpr bool decide(OperationId id, const char* what, bool usual,
                        KnobKind kind = KnobKind::location) const {
    return choose(id, what, kind, usual ? 1 : 0, {0, 1}) != 0;
  }

  /// Whether neither the user nor a rule has scheduled it yet.
  constexpr bool is_free(OperationId id) const {
    return id < notes_.next_id() && notes_[id].is_free;
  }
  constexpr void claim(OperationId id) { notes_[id].is_free = false; }

  constexpr const Vector<Use>& uses_of(OperationId id) const { return notes_[id].uses; }
  constexpr bool is_live(OperationId id) const {
    return !uses_of(id).empty() || state.is_argument(id);
  }

  constexpr void add_use(OperationId id, const Use& use) {
    const Hash key =
        mix(mix(static_cast<Hash>(id), static_cast<Hash>(use.reader)), static_cast<Hash>(use.load));
    if (id != OperationId::none && !known_uses_.get(key)) {
      known_uses_.set(key, true);
      notes_[id].uses.push_back(use);
    }
  }

  /// What the user prefetches, or gives to an intrinsic, must stay in memory.
  constexpr bool can_leave_root(OperationId id) const {
    return is_free(id) && !notes_[id].is_pinned;
  }

  /// Whether it can be inlined, or computed inside another stage.
  constexpr bool can_move(OperationId id) const {
    bool can = can_leave_root(id) && !state.is_argument(id) && !lives_in_scan(program, state[id]);
    for (const Use& use : uses_of(id)) {
      can = can && use.load != ExprId::none;
    }
    return can;
  }

  constexpr bool can_copy(OperationId id) const {
    return state[id].scan == OperationId::none && state[id].outputs.size() == 1 &&
           !has_store_predicate(state, id);
  }

  constexpr std::int64_t estimate(ExprId extent) { return greater(estimate_(extent), 0); }

  constexpr ExprId extent_of(VarId var) {
    return detail::extent_of(program, {program[var].min, program[var].max});
  }

  /// How many points these variables have between them.
  constexpr double points_of(const Vector<VarId>& vars) {
    double points = 1;
    for (const VarId var : vars) {
      points = times(points, estimate(extent_of(var)));
    }
    return points;
  }

  /// Stays finite, as constant evaluation needs.
  static constexpr double times(double amount, std::int64_t factor) {
    return amount > 1e30 ? amount : amount * static_cast<double>(factor);
  }

  constexpr int lanes_of(int element_bytes) const {
    return static_cast<int>(greater(target.vector_bytes / element_bytes, 1));
  }

 private:
  struct Notes {
    bool is_free = false;
    bool is_pinned = false;
    bool leads_to_pinned = false;
    Vector<Use> uses;
  };

  /// Those that the stage reads from memory, as the plan stands.
  constexpr void pin_inputs(OperationId id) {
    for (const OperationId input : state.stage(id).formula.inputs) {
      const bool is_inlined = state.stage(input).inlined ||
                              (state[input].prefers_inlining && !state.stage(input).scheduled &&
                               !state.is_argument(input));
      if (!is_inlined) {
        notes_[input].is_pinned = true;
      } else if (!notes_[input].leads_to_pinned) {
        notes_[input].leads_to_pinned = true;
        pin_inputs(input);
      }
    }
  }

  IndexEstimate estimate_;
  Arena<OperationId, Notes> notes_;
  IdMap<Hash, bool> known_uses_;
};

}  // namespace weft::detail::automatic
