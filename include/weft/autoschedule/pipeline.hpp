// The stages that are left to the scheduler, who reads each, and how large it expects them to be.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

#include <weft/arith/estimate.hpp>
#include <weft/cost/effort.hpp>
#include <weft/cost/lanes.hpp>
#include <weft/cost/memory.hpp>
#include <weft/lower/checks/check_presence.hpp>
#include <weft/lower/nest/settle_stages.hpp>
#include <weft/schedule/advisor.hpp>
#include <weft/schedule/stage.hpp>

namespace weft::detail::automatic {

using cost::Access;
using cost::access_along;
using cost::blocks_in;
using cost::Effort;
using cost::Loop;
using cost::points_of;
using cost::step_of;
using cost::times;
using cost::to_count;

/// A read of a stage, in the variables of a stage that has loops.
struct Use {
  OperationId reader = OperationId::none;
  ExprId load = ExprId::none;  ///< None where all of the stage is taken
};

/// What one variant of the schedule takes to be true of the call.
struct Assumptions {
  ExprId short_extent = ExprId::none;  ///< A dim that is about `short_size`
  std::int64_t short_size = 1;
  std::int64_t longest = plus_infinity;  ///< That it can be
  Advisor* advisor = nullptr;
  Vector<OperationId> packed_ahead{};  ///< Inputs that are packed whole, before all else
};

class Pipeline {
 public:
  constexpr Pipeline(ScheduleState& state, const Assumptions& assumptions)
      : state(state),
        program(state.program),
        target(state.target),
        assumptions(assumptions),
        order(state.order),
        estimate_(program, cost::typical_extent) {
    for (const VarId var : state.parameters) {
      if (const Var& dim = program[var];
          dim.type == Type::index && assumptions.advisor != nullptr) {
        estimate_.assume(program.use(var), assumptions.advisor->typical_value(dim.name));
      } else if (dim.estimate > 0) {
        estimate_.assume(program.use(var), dim.estimate);
      }
    }
    if (assumptions.short_extent != ExprId::none) {
      estimate_.assume(assumptions.short_extent, assumptions.short_size);
    }
    while (notes_.next_id() != state.next_id()) {
      notes_.add({});
    }
    for (const OperationId id : order) {
      notes_[id].is_free = state[id].has_formula() && !state.stage(id).scheduled &&
                           !is_inlined(state, id) && !has_attached_stages(state, id);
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

  /// Each rule starts from the plain order of the loops, which a scatter does not have.
  constexpr void claim(OperationId id) {
    const StageState& own = state.stage(id);
    if (notes_[id].is_free && state[id].reducer.scatters && !own.inlined) {
      List<Axis> plain;
      for (int i = state[id].scan == OperationId::none ? 0 : 1; i < own.axes.size(); ++i) {
        plain.push_back(stage(id).axis(i));
      }
      for (int i = 0; i < own.reduce_axes.size(); ++i) {
        plain.push_back(stage(id).reduce_axis(i));
      }
      stage(id).reorder(plain);
    }
    notes_[id].is_free = false;
  }

  constexpr const Vector<Use>& uses_of(OperationId id) const { return notes_[id].uses; }
  constexpr Vector<OperationId> readers_of(OperationId id) const {
    Vector<OperationId> readers;
    for (const Use& use : uses_of(id)) {
      if (!readers.contains(use.reader)) {
        readers.push_back(use.reader);
      }
    }
    return readers;
  }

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

  /// Whether the scan is one state and its update, which the user has left alone.
  constexpr bool can_move_scan(OperationId id) const {
    const Operation& scan = state[id];
    bool can = scan.states.size() == 1 && !state.stage(id).scheduled &&
               !has_attached_stages(state, id) && !state.is_argument(id) && !notes_[id].is_pinned &&
               !target.is_gpu() && is_free(state.producer(scan.states[0].update)) &&
               is_free(state.producer(scan.states[0].initial));
    for (const OperationId part : order) {
      can = can && (state[part].scan != id || lives_in_scan(program, state[part]) ||
                    state.stage(part).inlined);
    }
    return can;
  }

  /// Notes that a scan's buffer has these extents, where they are not 0.
  constexpr void note_storage(OperationId scan, const Vector<std::int64_t>& extents) {
    Buffer buffer = program[state[scan].outputs[0]];
    for (int i = extents.size() - 1; i >= 0; --i) {
      if (extents[i] == 1) {
        buffer.shape.erase(i);
      } else if (extents[i] > 1) {
        buffer.shape[i] = program.index(extents[i]);
      }
    }
    storages_.push_back({state[scan].outputs[0], program.add_buffer(std::move(buffer)), extents});
  }

  constexpr bool has_storage_notes() const { return !storages_.empty(); }

  /// An access with the strides that `load` will really have. It serves only to be priced.
  constexpr ExprId as_stored(ExprId load) const {
    const ExprNode& node = program[load];
    for (const Storage& storage : storages_) {
      if (storage.tensor == node.buffer() || storage.tensor == program[node.buffer()].home) {
        Vector<ExprId> indices;
        for (int i = 0; i < storage.extents.size(); ++i) {
          if (storage.extents[i] != 1) {
            indices.push_back(node.index(i));
          }
        }
        return program.load(storage.stand_in, indices);
      }
    }
    return load;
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

  struct Storage {
    BufferId tensor;
    BufferId stand_in;
    Vector<std::int64_t> extents;
  };

  /// Those that the stage reads from memory, as the plan stands.
  constexpr void pin_inputs(OperationId id) {
    for (const OperationId input : state.stage(id).formula.inputs) {
      const bool will_be_inlined =
          is_inlined(state, input) || (state[input].prefers_inlining &&
                                       !state.stage(input).scheduled && !state.is_argument(input));
      if (!will_be_inlined) {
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
  Vector<Storage> storages_;
};

}  // namespace weft::detail::automatic
