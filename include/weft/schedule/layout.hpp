// How `cache_read` and `transform_layout` arrange a tensor in memory.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace weft {

/// One dimension of a copy, in terms of a dimension of its source. Make one from the number of a
/// dimension, or with `blocks_of` and `in_block`.
struct LayoutPart {
  enum class Kind : std::uint8_t { whole, blocks, in_block };

  // NOLINTNEXTLINE(google-explicit-constructor): a number stands for a whole dimension.
  constexpr LayoutPart(std::int64_t dimension = 0) : dimension(dimension) {}
  constexpr LayoutPart(Kind kind, std::int64_t dimension, std::int64_t block_size)
      : kind(kind), dimension(dimension), block_size(block_size) {}

  friend constexpr bool operator==(const LayoutPart&, const LayoutPart&) = default;

  Kind kind = Kind::whole;
  std::int64_t dimension;
  std::int64_t block_size = 0;
};

template <std::size_t Rank>
struct Layout {
  LayoutPart parts[Rank];

  constexpr const LayoutPart* begin() const& { return &parts[0]; }
  constexpr const LayoutPart* end() const& { return begin() + Rank; }
  void begin() const&& = delete;
  void end() const&& = delete;
};

/// In a layout, counts the blocks of `size` elements along `dimension`.
constexpr LayoutPart blocks_of(int dimension, std::int64_t size) {
  return {LayoutPart::Kind::blocks, dimension, size};
}

/// In a layout, the position within a block of `dimension`.
constexpr LayoutPart in_block(int dimension) { return {LayoutPart::Kind::in_block, dimension, 0}; }

/// The dimensions of a copy, outermost first. A number stands for that dimension of the source:
/// `layout(1, 0)` transposes, and `layout(blocks_of(1, 16), 0, in_block(1))` packs a matrix into
/// panels of 16 columns.
template <class... Parts>
  requires(sizeof...(Parts) > 0 &&
           ((std::integral<Parts> || std::same_as<Parts, LayoutPart>) && ...))
constexpr Layout<sizeof...(Parts)> layout(Parts... parts) {
  return {{LayoutPart(parts)...}};
}

}  // namespace weft
