// Decides which launch a stage is part of and its memory scope, and refuses what no GPU can run.
//
//   outside any launch, with bound loops       →  a launch of its own, in global memory
//   inside a launch, with loops on threads     →  shared memory, filled cooperatively
//   inside a launch, with none                 →  local to each thread
//
// `set_scope` overrides the last two. Blocks cannot wait for one another, so nothing that is
// attached inside a launch may be global.
#pragma once

#include <weft/lower/nest/nest.hpp>
#include <weft/lower/nest/settle_stages.hpp>
#include <weft/schedule/legality.hpp>

namespace weft::detail {

class DevicePlacement {
 public:
  constexpr DevicePlacement(ScheduleState& state, Nests& nests, OperationId id)
      : state_(state), nests_(nests), id_(id), operation_(state[id]), nest_(nests[id]) {}

  /// Requires: the stages that it is attached to have been placed.
  constexpr void run() {
    nest_.launch = nests_[site_of(state_, id_).stage].launch;
    const int setting = state_.setting(id_, Primitive::set_scope);
    if (setting >= 0) {
      nest_.scope = static_cast<MemoryScope>(state_.trace[setting].factors[0]);
    } else if (nest_.launch != OperationId::none) {
      nest_.scope = uses_threads() ? MemoryScope::shared : MemoryScope::local;
    }
    if (nest_.launch == OperationId::none) {
      place_outside(setting);
    } else {
      check_inside(setting);
    }
  }

  /// Of the threads that share a copy of the stage, and that it gives no work of their own, only
  /// the first may write. Requires: all stages have been inferred, so that the grid is complete.
  constexpr void choose_writers() {
    for (const Grid::Index& index : nests_[nest_.launch].grid.indices) {
      const bool is_idle = has_one_writer(index.kind);
      const ExprId is_first =
          equal(state_.program, Grid::value(state_.program, index), state_.program.index(0));
      if (is_idle && spans(nest_.scope, index.kind) && !state_.program.is_true(is_first)) {
        const int depth = nest_.loops.size();
        const bool pads = nest_.accumulator_depth >= 0 && nest_.accumulator_depth < depth;
        nest_.guards.push_back({is_first, depth, false, pads, true});
      }
    }
    if (!nest_.crossed.empty() && nests_[nest_.launch].grid.has_virtual_threads()) {
      fail({" reduces across threads, in a launch that has virtual threads; unroll those loops"});
    }
  }

 private:
  constexpr void fail(TextPieces reason) {
    state_.program.fail({operation_.name, Text(reason)}, operation_.where);
  }

  constexpr bool uses_threads() const {
    bool found = state_.setting(id_, Primitive::tensorize) >= 0;
    for (const AxisId loop : state_.stage(id_).loops) {
      found = found || is_thread(state_.axes[loop].kind);
    }
    return found;
  }

  /// Whether all values of the index would write the same elements, so that only the first may.
  constexpr bool has_one_writer(LoopKind kind) const {
    if (kind == LoopKind::virtual_thread) {
      return nest_.launch != id_ && reads_local_stage();
    }
    return !nest_.bound.contains(kind) || nest_.crossed.contains(kind);
  }

  /// Only local stages differ from one virtual thread to the next.
  constexpr bool reads_local_stage() const {
    bool found = false;
    const Vector<ExprId> loads = loads_in(state_.program, nest_.formula);
    for (const ExprId load : loads) {
      const OperationId source = state_.producer(state_.program[load].buffer());
      found = found || nests_[source].scope == MemoryScope::local;
    }
    return found;
  }

  /// The host runs the loop of a scan. Any other stage starts a launch.
  constexpr void place_outside(int setting) {
    if (nest_.scope != MemoryScope::global) {
      refuse(state_, state_.trace[setting],
             {"that memory lasts only as long as a launch; compute the stage at a loop of one that "
              "is bound"});
    } else if (operation_.kind == OperationKind::opaque) {
      fail(
          {" touches device memory outside any thread binding, and is opaque; define it as a "
           "compute"});
    } else if (operation_.kind != OperationKind::scan) {
      if (!state_.stage(id_).is_bound && !uses_threads()) {
        fail({" touches device memory outside any thread binding; bind its loops to blocks and ",
              "threads, inline it, or compute it inside a stage that is bound"});
      }
      nest_.launch = id_;
      nest_.grid.open(state_.program);
    }
  }

  constexpr void check_inside(int setting) {
    const Text& host = state_[nest_.launch].name;
    if (nest_.scope == MemoryScope::global) {
      refuse(state_, state_.trace[setting],
             {"the blocks of ", host,
              " cannot wait for each other; choose shared or local, or compute it at the root"});
    }
    for (const AxisId loop : state_.stage(id_).loops) {
      if (const AxisState& axis = state_.axes[loop];
          is_launched(axis.kind) && !spans(nest_.scope, axis.kind)) {
        fail({" binds ", axis.name, " to ", name_of(axis.kind), ", but inside ", host, " each ",
              name_of(axis.kind), " has its own ", scope_names[static_cast<int>(nest_.scope)],
              " copy; drop that bind, or ",
              is_block(axis.kind) ? "compute it at the root" : "use set_scope(shared)"});
      }
    }
    if (nest_.scope == MemoryScope::local && uses_threads()) {
      fail({" is local, so a warp cannot work on it together; use set_scope(shared)"});
    }
    if (nest_.scope != MemoryScope::local &&
        nests_[scan_of(state_, id_)].launch != OperationId::none) {
      fail({" is part of a scan that each thread of ", host,
            " runs alone; leave it local and unbound, or compute the scan at the root"});
    }
    check_storage_site();
  }

  constexpr void check_storage_site() {
    const auto setting = static_cast<int>(greater(state_.setting(id_, Primitive::store_at),
                                                  state_.setting(id_, Primitive::store_root)));
    if (setting >= 0 && nests_[state_.trace[setting].other].launch != nest_.launch) {
      refuse(state_, state_.trace[setting],
             {"its memory would outlast the launch; store it at a loop of ",
              state_[nest_.launch].name});
    }
  }

  ScheduleState& state_;
  Nests& nests_;
  OperationId id_;
  const Operation& operation_;
  LoopNest& nest_;
};

}  // namespace weft::detail
