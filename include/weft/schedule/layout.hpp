// How `cache_read` arranges its copy of a tensor.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace weft {
namespace detail {

/// One dimension of a copy, in terms of a dimension of its source.
struct LayoutPart {
  enum class Kind : std::uint8_t { whole, blocks, in_block };

  Kind kind;
  std::int64_t dimension;
  std::int64_t block_size;
};

constexpr LayoutPart as_layout_part(LayoutPart part) { return part; }

constexpr LayoutPart as_layout_part(std::int64_t dimension) {
  return {LayoutPart::Kind::whole, dimension, 0};
}

}  // namespace detail

template <std::size_t Rank>
struct Layout {
  detail::LayoutPart parts[Rank];
};

/// In a layout, counts the blocks of `size` elements along `dimension`.
constexpr detail::LayoutPart blocks_of(int dimension, std::int64_t size) {
  return {detail::LayoutPart::Kind::blocks, dimension, size};
}

/// In a layout, the position within a block of `dimension`.
constexpr detail::LayoutPart in_block(int dimension) {
  return {detail::LayoutPart::Kind::in_block, dimension, 0};
}

/// The dimensions of a copy, outermost first. A number stands for that dimension of the source:
/// `layout(1, 0)` transposes, and `layout(blocks_of(1, 16), 0, in_block(1))` packs a matrix into
/// panels of 16 columns.
template <class... Parts>
  requires(sizeof...(Parts) > 0 &&
           ((std::integral<Parts> || std::same_as<Parts, detail::LayoutPart>) && ...))
constexpr Layout<sizeof...(Parts)> layout(Parts... parts) {
  return {{detail::as_layout_part(parts)...}};
}

}  // namespace weft
