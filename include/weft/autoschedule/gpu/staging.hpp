// How the threads of a block move a tile between device memory and shared memory.
#pragma once

#include <cstdint>
#include <initializer_list>

#include <weft/autoschedule/gpu/elements.hpp>
#include <weft/isa/mma.hpp>

namespace weft::detail::automatic {

/// The threads of a block, along `thread_x`, `thread_y` and `thread_z`.
struct BlockShape {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;

  constexpr std::int64_t threads() const { return x * y * z; }
};

/// Deals the vectors of `loops`, which are innermost, to the threads in turn. Returns the loop over
/// the vectors of one thread.
constexpr Axis deal_vectors(const Stage<>& stage, const List<Axis>& loops, std::int64_t lanes,
                            const BlockShape& block) {
  const auto [vectors, lane] = stage.split(loops.back(), lanes);
  stage.vectorize(lane);
  Axis rest = vectors;
  for (int i = loops.size() - 2; i >= 0; --i) {
    rest = stage.fuse(loops[i], rest);
  }
  const std::int64_t counts[] = {block.x, block.y, block.z};
  const gpu::Index indices[] = {gpu::thread_x, gpu::thread_y, gpu::thread_z};
  for (int i = 0; i < 3; ++i) {
    if (counts[i] > 1 || i == 0) {
      const auto [outer, inner] = stage.split(rest, counts[i]);
      stage.bind(inner, indices[i]);
      rest = outer;
    }
  }
  return rest;
}

constexpr List<Axis> axes_of(const Stage<>& stage) {
  List<Axis> axes;
  for (int i = 0; i < stage.dimensions(); ++i) {
    axes.push_back(stage.axis(i));
  }
  return axes;
}

/// Puts the rows an odd number of vectors apart, so that those of a column are in different banks.
constexpr void pad_rows(const Stage<>& stage, std::int64_t lanes) {
  if (lanes > 1 && stage.dimensions() > 1) {
    stage.storage_align(stage.axis(stage.dimensions() - 2), 2 * lanes, lanes);
  }
}

/// Lowering swizzles such rows of a tensor core's operand, so they need no padding.
constexpr bool can_be_swizzled(std::int64_t row_bytes) { return row_bytes % bank_line_bytes == 0; }

}  // namespace weft::detail::automatic
