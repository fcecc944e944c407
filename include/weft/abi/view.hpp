// Views: the caller's memory, described to a kernel.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <weft/dsl/shape.hpp>
#include <weft/ir/range.hpp>
#include <weft/ir/type.hpp>
#include <weft/ir/view.hpp>

namespace weft {

/// Steps between neighbours along each dimension, in elements.
template <std::size_t Rank>
struct Strides {
  std::array<std::int64_t, Rank> steps;
};

template <std::integral... Steps>
constexpr Strides<sizeof...(Steps)> strides(Steps... steps) {
  return {{static_cast<std::int64_t>(steps)...}};
}

namespace detail {

template <class R>
concept ContiguousRange = requires(R& range) {
  requires std::is_pointer_v<decltype(std::data(range))>;
  { std::size(range) } -> std::integral;
};

template <class P>
concept Pointer = std::is_pointer_v<std::remove_reference_t<P>>;

template <class Source>
  requires ContiguousRange<Source> || Pointer<Source>
constexpr auto* data_of(Source& source) {
  if constexpr (Pointer<Source>) {
    return source;
  } else {
    return std::data(source);
  }
}

template <class Source>
using ElementOf = std::remove_pointer_t<decltype(data_of(std::declval<Source&>()))>;

/// A pointer to, or a contiguous range of, one of the element types.
template <class Source>
concept Memory =
    (ContiguousRange<Source> || Pointer<Source>) && Element<std::remove_const_t<ElementOf<Source>>>;

template <class Source, std::size_t Rank>
constexpr View<ElementOf<Source>, Rank> make_view(Source& source,
                                                  const std::array<std::int64_t, Rank>& extents,
                                                  const std::array<std::int64_t, Rank>& steps) {
  if constexpr (Pointer<Source>) {
    return {source, extents, steps};
  } else {
    return {std::data(source), extents, steps, static_cast<std::int64_t>(std::size(source))};
  }
}

template <std::size_t Rank>
constexpr std::array<std::int64_t, Rank> dense_strides(
    const std::array<std::int64_t, Rank>& extents) {
  std::array<std::int64_t, Rank> steps{};
  std::int64_t step = 1;
  for (std::size_t i = Rank; i > 0; --i) {
    steps[i - 1] = step;
    step = saturating_mul(step, extents[i - 1]);
  }
  return steps;
}

template <class Node>
concept KnownExtent = std::same_as<Node, ConstantNode<IndexType>>;

/// An extent beyond 64 bits comes out negative, and the call refuses it.
template <KnownExtent... Nodes>
constexpr std::array<std::int64_t, sizeof...(Nodes)> extents_of(const Shape<Nodes...>& shape) {
  return hana::unpack(shape.nodes, [](const Nodes&... nodes) {
    return std::array<std::int64_t, sizeof...(Nodes)>{(nodes.exact ? nodes.bits : -1)...};
  });
}

/// A range given with no extents: a vector of all its elements, or for rank 0, its first.
template <class T>
struct WholeRange : View<T, 1> {};

}  // namespace detail

// NOLINTBEGIN(cppcoreguidelines-missing-std-forward): temporaries such as spans are only looked at.

/// A view with any strides. The last must be 1, unless its buffer declares otherwise.
template <detail::Memory Source, detail::KnownExtent... Nodes>
constexpr auto view(Source&& source, const Shape<Nodes...>& extents,
                    const Strides<sizeof...(Nodes)>& steps) {
  return detail::make_view(source, detail::extents_of(extents), steps.steps);
}

/// A dense, row-major view.
template <detail::Memory Source, detail::KnownExtent... Nodes>
constexpr auto view(Source&& source, const Shape<Nodes...>& extents) {
  const auto sizes = detail::extents_of(extents);
  return detail::make_view(source, sizes, detail::dense_strides(sizes));
}

/// A dense, row-major view.
template <detail::Memory Source, std::integral... Extents>
constexpr auto view(Source&& source, Extents... extents) {
  if constexpr (sizeof...(Extents) == 0 && !detail::Pointer<Source>) {
    return detail::WholeRange<detail::ElementOf<Source>>{weft::view(source, std::size(source))};
  } else {
    return weft::view(source, weft::shape(extents...));
  }
}

// NOLINTEND(cppcoreguidelines-missing-std-forward)

}  // namespace weft
