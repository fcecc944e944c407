// The memory of a call's tensors, laid out so that a stray access shows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/abi/any_argument.hpp>

#include "fuzz/oracle.hpp"
#include "harness/array.hpp"
#include "harness/fenced.hpp"

namespace fuzz {

/// Each tensor has poison on both sides, which shows a stray write. On the side of a fence it has
/// an inaccessible page instead, which shows a stray read too.
class Memories {
 public:
  Memories(const std::vector<Argument>& arguments, harness::Fence fence) {
    memories_.reserve(arguments.size());
    for (const Argument& argument : arguments) {
      memories_.emplace_back(argument, fence);
    }
  }

  std::vector<weft::AnyArgument> views() const {
    std::vector<weft::AnyArgument> views;
    views.reserve(memories_.size());
    for (const Memory& memory : memories_) {
      const Argument& argument = memory.argument;
      views.emplace_back(weft::DynamicView{argument.type, memory.address(argument.start), true,
                                           argument.extents, argument.strides});
    }
    return views;
  }

  /// Whether the tensor at `position` has `cells`, and its poison is whole.
  bool holds(std::size_t position, const Numbers& cells) const {
    const Memory& memory = memories_[position];
    bool same = true;
    for (std::int64_t cell = memory.first; same && cell < memory.end; ++cell) {
      same = harness::same_number(memory.argument.type, memory.at(cell),
                                  memory.or_poison(cells, cell));
    }
    return same;
  }

  /// Requires: the tensor's view starts at its first cell.
  Numbers cells(std::size_t position) const {
    const Memory& memory = memories_[position];
    Numbers cells(memory.argument.before.size());
    for (std::int64_t cell = 0; cell < std::ssize(cells); ++cell) {
      cells[cell] = memory.at(cell);
    }
    return cells;
  }

 private:
  struct Memory {
    /// In cells. It is a multiple of any alignment that a plan is promised.
    static constexpr std::int64_t poisoned = 64;

    Memory(const Argument& tensor, harness::Fence fence)
        : argument(tensor),
          first(fence == harness::Fence::before ? tensor.start : -poisoned),
          end(std::ssize(tensor.before) + (fence == harness::Fence::after ? 0 : poisoned)),
          bytes((end - first) * element_size(tensor.type), fence, tensor.alignment) {
      for (std::int64_t cell = first; cell < end; ++cell) {
        weft::detail::store_bits(tensor.type, address(cell), or_poison(tensor.before, cell));
      }
    }

    std::byte* address(std::int64_t cell) const {
      return bytes.data() + ((cell - first) * element_size(argument.type));
    }

    std::int64_t at(std::int64_t cell) const {
      return weft::detail::load_bits(argument.type, address(cell));
    }

    std::int64_t or_poison(const Numbers& cells, std::int64_t cell) const {
      return cell >= 0 && cell < std::ssize(cells) ? cells[cell] : poison(argument.type);
    }

    const Argument& argument;
    std::int64_t first;
    std::int64_t end;
    harness::FencedBytes bytes;
  };

  std::vector<Memory> memories_;
};

}  // namespace fuzz
