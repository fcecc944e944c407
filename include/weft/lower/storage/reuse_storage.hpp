// Storage reuse: lets tensors whose live ranges do not overlap share one buffer.
//
//   allocate A, B, C                   allocate A, B
//   A = ..; B = f(A); C = g(B)    →    A = ..; B = f(A); A = g(B)
//
// A tensor is live from the first statement that names it to the last. Only tensors of one type
// share, so the C++ compiler's type-based alias analysis stays valid.
#pragma once

#include <weft/lower/nest/arrange_storage.hpp>

namespace weft::detail {

/// Handles one allocation, whose body is a sequence of statements. It is a linear scan: each buffer
/// takes a slot that is free by then, or else a new one.
class StorageReuse {
 public:
  constexpr StorageReuse(Program& program, const StmtNode& allocation)
      : program_(program), allocation_(allocation) {}

  /// The buffers that are left to allocate.
  constexpr Vector<BufferId> run() {
    const Span<StmtId> sequence = program_[allocation_.body()].children;
    for (int i = 0; i < sequence.size(); ++i) {
      note_uses(sequence[i], i + 1);
    }
    Vector<BufferId> kept;
    for (const BufferId id : allocation_.buffers) {
      const Storage storage = program_[id].storage;
      if ((storage != Storage::undecided && storage != Storage::shared) ||
          program_[id].scope != Scope::global || program_[id].is_carry) {
        kept.push_back(id);
      } else {
        place(id);
      }
    }
    for (const Slot& slot : slots_) {
      kept.push_back(backing_buffer(slot));
    }
    return kept;
  }

 private:
  struct LiveRange {
    int first;
    int last;
  };

  struct Slot {
    Vector<BufferId> tensors;
    Vector<ExprId> sizes;  ///< Those that none of the others is known to exceed
    int busy_until = 0;
  };

  /// A slot's size is the `max` of the sizes in it that cannot be compared. This limits the length
  /// of that expression.
  static constexpr int max_sizes = 8;

  /// How many of the latest slots a buffer tries, which keeps the pass linear.
  static constexpr int max_slots_searched = 32;

  constexpr void note_uses(StmtId statement, int time) {
    const Vector<ExprId> accesses = accesses_of(program_, statement);
    for (const ExprId load : accesses) {
      const LiveRange live = live_ranges_.get(program_[load].buffer());
      live_ranges_.set(program_[load].buffer(), {live.first == 0 ? time : live.first, time});
    }
  }

  constexpr void place(BufferId id) {
    Buffer& buffer = program_[id];
    const bool is_dense = buffer.size == ExprId::none;
    if (is_dense) {
      lay_out_densely(program_, buffer);
    }
    const LiveRange live = live_ranges_.get(id);
    for (int i = slots_.size() - 1; i >= 0 && i >= slots_.size() - max_slots_searched; --i) {
      Slot& slot = slots_[i];
      if (slot.busy_until < live.first && is_compatible(slot, buffer)) {
        if (!holds(program_[slot.tensors[0]], buffer, is_dense) &&
            !slot.sizes.contains(buffer.size)) {
          slot.sizes.push_back(buffer.size);
        }
        slot.tensors.push_back(id);
        slot.busy_until = live.last;
        return;
      }
    }
    slots_.push_back({{id}, {buffer.size}, live.last});
  }

  /// A buffer of constant size may go on the stack, so it does not join one that cannot.
  constexpr bool is_compatible(const Slot& slot, const Buffer& buffer) const {
    const Buffer& first = program_[slot.tensors[0]];
    return first.type == buffer.type && first.storage == buffer.storage &&
           slot.sizes.size() < max_sizes &&
           (program_[first.size].op == Op::constant) == (program_[buffer.size].op == Op::constant);
  }

  /// Whether `outer` is known to be no smaller.
  constexpr bool holds(const Buffer& outer, const Buffer& inner, bool is_dense) const {
    bool fits = outer.extents.size() == inner.extents.size() && !inner.extents.empty() && is_dense;
    for (int i = 0; fits && i < inner.extents.size(); ++i) {
      fits = IntervalAnalysis(program_).proves_at_most(inner.extents[i], outer.extents[i]);
    }
    return fits || proves_at_most(program_, inner.size, outer.size);
  }

  /// The buffer that holds the slot's tensors. That of the first serves if it is large enough.
  constexpr BufferId backing_buffer(const Slot& slot) {
    BufferId home = slot.tensors[0];
    if (slot.sizes.size() > 1) {
      ExprId size = slot.sizes[0];
      for (const ExprId other : slot.sizes) {
        size = maximum(program_, size, other);
      }
      home = program_.add_buffer({.name = {program_[home].name, ".shared"},
                                  .type = program_[home].type,
                                  .storage = program_[home].storage,
                                  .shape = {size},
                                  .extents = {size}});
    }
    for (const BufferId tensor : slot.tensors) {
      program_[tensor].home = tensor == home ? BufferId::none : home;
    }
    return home;
  }

  Program& program_;
  const StmtNode& allocation_;
  IdMap<BufferId, LiveRange> live_ranges_;
  Vector<Slot> slots_;
};

constexpr StmtId reuse_storage(Program& program, StmtId id) {
  const StmtNode& node = program[id];
  if (node.buffers.count <= 1 || program[node.body()].kind != StmtKind::block) {
    return map_children(program, id, [&](StmtId child) { return reuse_storage(program, child); });
  }
  const Vector<BufferId> buffers = StorageReuse(program, node).run();
  return program.allocate(buffers, reuse_storage(program, node.body()));
}

}  // namespace weft::detail
