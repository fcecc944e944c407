// Static memory planning: gives each intermediate tensor of constant size an offset in one arena,
// so that a call need not allocate it. Tensors whose live ranges do not overlap share memory.
//
//   %0 = kernel_a(%x);     offset 0
//   %1 = kernel_b(%0);     after %0, which it reads
//   %2 = kernel_c(%1);     offset 0 again, if it fits, since %0 is dead
//   kernel_d(%2)           allocated as it runs, since it is returned
//
// A tensor is planned only if operations alone read it, with no call or branch in its live range.
// So nothing in the arena is live when other code runs, and all branches and recursive calls can
// reuse the whole arena.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <unordered_map>
#include <vector>

#include <weft/graph/run/program.hpp>

namespace weft::graph::detail {

class ArenaAllocator {
 public:
  std::size_t size = 0;

  /// Allocates by best fit: from the smallest gap that is large enough, or else from the end.
  std::size_t take(std::size_t bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      const bool is_tighter = best == gaps_.end() || gap->second < best->second;
      if (gap->second >= bytes && is_tighter) {
        best = gap;
      }
    }
    if (best == gaps_.end()) {
      const bool ends_with_gap =
          !gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size;
      const std::size_t offset = ends_with_gap ? gaps_.rbegin()->first : size;
      gaps_.erase(offset);
      size = offset + bytes;
      return offset;
    }
    const auto [offset, room] = *best;
    gaps_.erase(best);
    if (room > bytes) {
      gaps_.emplace(offset + bytes, room - bytes);
    }
    return offset;
  }

  void give_back(std::size_t offset, std::size_t bytes) {
    const auto gap = gaps_.emplace(offset, bytes).first;
    absorb_next(gap);
    if (gap != gaps_.begin()) {
      absorb_next(std::prev(gap));
    }
  }

 private:
  void absorb_next(std::map<std::size_t, std::size_t>::iterator gap) {
    if (const auto next = std::next(gap);
        next != gaps_.end() && gap->first + gap->second == next->first) {
      gap->second += next->second;
      gaps_.erase(next);
    }
  }

  std::map<std::size_t, std::size_t> gaps_;  ///< Sizes, by offset
};

/// Plans one sequence of instructions, and each of its branches separately.
class MemoryPlanner {
 public:
  MemoryPlanner(Program& program, const Routine& routine, Sequence& sequence)
      : program_(program), routine_(routine), sequence_(sequence) {}

  void run() {
    for (std::size_t at = 0; Instruction & each : sequence_.instructions) {
      track_liveness(each, at++);
      for (Sequence& branch : each.branches) {
        MemoryPlanner(program_, routine_, branch).run();
      }
    }
    ArenaAllocator arena;
    std::multimap<std::size_t, const Buffer*> alive;  // By their last reads
    for (Buffer& buffer : buffers_) {
      for (; !alive.empty() && alive.begin()->first < buffer.first; alive.erase(alive.begin())) {
        arena.give_back(alive.begin()->second->offset, alive.begin()->second->bytes);
      }
      if (buffer.is_plannable) {
        sequence_.instructions[buffer.first].offset = buffer.offset = arena.take(buffer.bytes);
        alive.emplace(buffer.last, &buffer);
      }
    }
    program_.tensor_bytes = std::max(program_.tensor_bytes, arena.size);
  }

 private:
  struct Buffer {
    std::size_t bytes;
    std::size_t first;
    std::size_t last;
    bool is_plannable = true;  ///< It neither escapes nor lives across a call or a branch.
    std::size_t offset = 0;
  };

  /// Updates the live ranges for one instruction. A view extends the life of the buffer that it
  /// aliases, which escapes if the view does.
  void track_liveness(const Instruction& instruction, std::size_t at) {
    if (instruction.opcode == Opcode::call || !instruction.branches.empty()) {
      run_start_ = at;
    }
    if (instruction.opcode != Opcode::operation) {
      return;
    }
    for (const Slot slot : instruction.operands) {
      if (const auto known = owners_.find(slot); known != owners_.end()) {
        Buffer& buffer = buffers_[known->second];
        buffer.last = at;
        buffer.is_plannable = buffer.is_plannable && buffer.first >= run_start_;
      }
    }
    const Operation& operation = program_.operations[instruction.index];
    const Type& result = operation.function.checked_type().result();
    if (operation.is_view) {
      if (operation.constants[0] || !owners_.contains(instruction.operands[0])) {
        return;
      }
      owners_.emplace(instruction.result, owners_.at(instruction.operands[0]));
    } else if (result.kind() == TypeKind::tensor && operation.is_static() &&
               operation.needs_kernel()) {
      owners_.emplace(instruction.result, buffers_.size());
      buffers_.push_back({(bytes_of(result) / storage_alignment + 1) * storage_alignment, at, at});
    } else {
      return;
    }
    Buffer& buffer = buffers_[owners_.at(instruction.result)];
    buffer.is_plannable =
        buffer.is_plannable && !routine_.escapes[static_cast<std::size_t>(instruction.result)];
  }

  Program& program_;
  const Routine& routine_;
  Sequence& sequence_;
  std::vector<Buffer> buffers_;
  std::unordered_map<Slot, std::size_t> owners_;
  std::size_t run_start_ = 0;
};

inline void plan_memory(Program& program) {
  for (Routine& routine : program.routines) {
    MemoryPlanner(program, routine, routine.body).run();
  }
}

}  // namespace weft::graph::detail
