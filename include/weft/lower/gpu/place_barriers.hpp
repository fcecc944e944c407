// Inserts barriers wherever two threads could race in shared memory: between a write and a later
// access, or a read and a later write.
//
//   for ko:                          for ko:
//     fill A.cache together    →       barrier      (the iteration before may still be reading)
//     read A.cache                     fill A.cache together
//                                      barrier
//                                      read A.cache
//
// Different tensors can have the same bytes, so this compares addresses, and comes after storage is
// planned. Every thread must reach a barrier, so a loop around one must have the same extent in
// all.
#pragma once

#include <cstdint>

#include <weft/lower/gpu/plan_device_storage.hpp>
#include <weft/lower/nest/markers.hpp>

namespace weft::detail {

/// Goes through one launch in order, and keeps the accesses made since the last barrier.
class BarrierPlacer {
 public:
  constexpr BarrierPlacer(Program& program, const Launch& launch)
      : program_(program),
        launch_(launch),
        rows_are_in_warps_(warp_size % launch.threads(LoopKind::thread_x) == 0) {
    for_each_stmt(program, launch.id, [&](const StmtNode& node) {
      if (is_bound(node.loop_kind) && !is_block(node.loop_kind)) {
        threads_.relax(node.var);
      }
    });
  }

  constexpr StmtId run() {
    const StmtId body = visit(launch_.body);
    check_convergence(body);
    return with_body(program_, launch_, body);
  }

 private:
  struct Access {
    BufferId tensor = BufferId::none;
    bool writes = false;
    /// Later accesses of this tensor are ordered after it. One that reuses its bytes must wait.
    bool is_synchronized = false;
    bool is_own = false;  ///< It is part of the tensor's fill, in which threads keep apart.

    friend constexpr bool operator==(const Access&, const Access&) = default;
  };

  using Accesses = Vector<Access>;
  enum class BarrierScope : std::uint8_t { none, warp, block };

  static constexpr void add(Accesses& all, const Accesses& more) {
    for (const Access& access : more) {
      if (!all.contains(access)) {
        all.push_back(access);
      }
    }
  }

  /// Whether it is a cooperative fetch, in which the threads of a block write a buffer together.
  constexpr bool is_fill(const StmtNode& node) const {
    return has_label(program_, node, together_marker);
  }

  constexpr bool has_fill(StmtId id) const {
    return any_stmt(program_, id, [&](const StmtNode& node) { return is_fill(node); });
  }

  constexpr void note(Accesses& all, BufferId tensor, bool writes) const {
    if (is_in_block(program_[tensor].storage)) {
      add(all,
          {{.tensor = tensor, .writes = writes, .is_own = being_filled_.contains({tensor, true})}});
    }
  }

  constexpr Accesses accesses_in(StmtId id) const {
    Accesses all;
    for_each_stmt(program_, id, [&](const StmtNode& node) {
      if (writes_target(node)) {
        note(all, program_[node.target].buffer(), true);
      }
    });
    const Vector<ExprId> loads = accesses_of(program_, id);
    for (const ExprId load : loads) {
      note(all, program_[load].buffer(), false);
    }
    return all;
  }

  /// The stores of `id`, less those of the fills inside it.
  constexpr void add_own_stores(Accesses& all, StmtId id) const {
    const StmtNode& node = program_[id];
    if (writes_target(node)) {
      note(all, program_[node.target].buffer(), true);
    }
    for (int i = 0; !is_fill(node) && i < node.children.count; ++i) {
      add_own_stores(all, node.children[i]);
    }
  }

  constexpr const Buffer& home_of(BufferId tensor) const {
    return program_[program_[tensor].home == BufferId::none ? tensor : program_[tensor].home];
  }

  constexpr BarrierScope needed_between(const Access& earlier, const Access& later) {
    if (!earlier.writes && !later.writes) {
      return BarrierScope::none;
    }
    if (earlier.tensor == later.tensor) {
      if (earlier.is_synchronized || earlier.is_own || later.is_own) {
        return BarrierScope::none;
      }
      const bool is_in_warp = rows_are_in_warps_ && program_[later.tensor].storage == Storage::warp;
      return is_in_warp ? BarrierScope::warp : BarrierScope::block;
    }
    const Buffer& a = home_of(earlier.tensor);
    const Buffer& b = home_of(later.tensor);
    const bool are_apart = proves_at_most(program_, end_of(program_, a), b.offset) ||
                           proves_at_most(program_, end_of(program_, b), a.offset);
    return are_apart ? BarrierScope::none : BarrierScope::block;
  }

  /// The barrier that must come before `next`, if any.
  constexpr StmtId barrier_before(const Accesses& next) {
    BarrierScope scope = BarrierScope::none;
    for (const Access& earlier : pending_) {
      for (const Access& later : next) {
        const BarrierScope needed = needed_between(earlier, later);
        if (needed == BarrierScope::block || scope == BarrierScope::none) {
          scope = needed;
        }
      }
    }
    if (scope == BarrierScope::none) {
      return StmtId::none;
    }
    if (scope == BarrierScope::block) {
      pending_.truncate(0);
    }
    for (Access& access : pending_) {
      access.is_synchronized =
          access.is_synchronized || program_[access.tensor].storage == Storage::warp;
    }
    return program_.statement(StmtKind::barrier, {}, {}, {},
                              scope == BarrierScope::warp ? StmtFlag::warp : StmtFlag::plain);
  }

  constexpr StmtId visit(StmtId id) {
    const StmtNode& node = program_[id];
    if (is_fill(node)) {
      return fill(node.body());
    }
    if (!has_fill(id)) {
      const Accesses reads = accesses_in(id);
      const StmtId barrier = barrier_before(reads);
      add(pending_, reads);
      return barrier == StmtId::none ? id : program_.block({barrier, id});
    }
    if (has_label(program_, node, ahead_marker)) {
      return visit_double_buffer(id);
    }
    if (node.kind == StmtKind::loop) {
      return loop(id);
    }
    return node.kind == StmtKind::branch ? visit_conditional(id) : visit_children(id);
  }

  constexpr StmtId loop(StmtId id) {
    const StmtNode& node = program_[id];
    const StmtId barrier = barrier_before(first_fills_of(node));
    const Accesses before = pending_;
    if (!program_.is_constant(node.extent(), 1)) {
      add(pending_, accesses_in(id));  // Those of the iteration before
    }
    const StmtId result = visit_children(id);
    if (program_[node.extent()].range.min <= 0) {
      add(pending_, before);
    }
    return program_.block({barrier, result});
  }

  /// Double buffers may get their first fills before their loop.
  constexpr Accesses first_fills_of(const StmtNode& loop) const {
    Accesses all;
    for_each_stmt(program_, loop.body(), [&](const StmtNode& node) {
      if (has_label(program_, node, ahead_marker) && node.var == loop.var) {
        add(all, accesses_in(node.body()));
      }
    });
    return all;
  }

  constexpr StmtId visit_children(StmtId id) {
    return map_children(program_, id, [&](StmtId child) { return visit(child); });
  }

  /// For a statement any child of which may be skipped.
  constexpr StmtId visit_conditional(StmtId id) {
    const Accesses before = pending_;
    Accesses after = pending_;
    const StmtId result = map_children(program_, id, [&](StmtId child) {
      pending_ = before;
      child = visit(child);
      add(after, pending_);
      return child;
    });
    pending_ = after;
    return result;
  }

  /// What must be ordered before a fill starts. The fills inside it get their own barriers.
  constexpr Accesses leading_accesses(StmtId body) const {
    if (!has_fill(body)) {
      return accesses_in(body);
    }
    Accesses stores;
    add_own_stores(stores, body);
    return stores;
  }

  constexpr StmtId fill(StmtId body) {
    const StmtId barrier = barrier_before(leading_accesses(body));
    Accesses stores;
    add_own_stores(stores, body);
    const int outer = being_filled_.size();
    being_filled_.append(stores);
    body = visit(body);
    being_filled_.truncate(outer);
    add(pending_, stores);
    return program_.block({barrier, body});
  }

  /// A double buffer is filled for the next iteration. One barrier, at the start of each, then
  /// serves both the readers of this half and the writers of the other.
  constexpr StmtId visit_double_buffer(StmtId id) {
    StmtId inner = id;
    while (program_[inner].kind == StmtKind::annotation && !is_fill(program_[inner])) {
      inner = program_[inner].body();
    }
    if (!is_fill(program_[inner])) {
      add(pending_, accesses_in(id));  // A local stage, which the first iteration runs twice
      return visit_conditional(id);
    }
    const StmtId barrier = barrier_before(leading_accesses(program_[inner].body()));
    const StmtId result = visit_conditional(id);
    Accesses stores;
    add_own_stores(stores, program_[inner].body());
    for (Access& access : pending_) {
      access.is_synchronized = access.is_synchronized || stores.contains(access);
    }
    return program_.block({barrier, result});
  }

  /// Guards are kept off what threads do together, but a loop whose extent has no bound cannot be.
  constexpr void check_convergence(StmtId body) {
    for_each_stmt(program_, body, [&](const StmtNode& loop) {
      const auto waits = [](const StmtNode& node) {
        return node.kind == StmtKind::barrier || node.kind == StmtKind::call;
      };
      if (loop.kind == StmtKind::loop && threads_.varies(loop.extent()) &&
          any_stmt(program_, loop.body(), waits)) {
        program_.fail({"the threads of ", launch_.name(), " work together inside the loop ",
                       program_[loop.var].name,
                       ", but disagree about its extent; split it by a constant further out"});
      }
    });
  }

  Program& program_;
  const Launch& launch_;
  bool rows_are_in_warps_;
  IntervalAnalysis threads_{program_};
  Accesses pending_;
  Accesses being_filled_;
};

constexpr StmtId place_barriers(Program& program, StmtId body) {
  return map_launches(program, body, [&](StmtId id) {
    const Launch launch(program, id);
    return BarrierPlacer(program, launch).run();
  });
}

}  // namespace weft::detail
