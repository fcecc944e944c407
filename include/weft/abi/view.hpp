// Views: the caller's memory, described to a kernel.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include <weft/abi/sources.hpp>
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

/// A pointer to, or a contiguous range of, one of the element types; or an array of some shape.
template <class Source>
concept HoldsElements = Shaped<Source> || ((ContiguousRange<Source> || Pointer<Source>) &&
                                           ElementPointer<ElementOf<Source>*>);

template <class Source>
concept Memory = HoldsElements<Source> && !TemporaryOwner<Source>;

/// How many elements of a view can be read with other extents.
template <class T, std::size_t Rank>
constexpr std::int64_t count_in_order(const View<T, Rank>& whole) {
  std::int64_t count = 1;
  bool is_in_order = true;
  for (std::size_t i = Rank; i > 0; --i) {
    is_in_order = is_in_order && (whole.extents[i - 1] == 1 || whole.strides[i - 1] == count);
    count = saturating_mul(count, whole.extents[i - 1]);
  }
  if (!is_in_order && count != 0) {
    throw_error({"view: these elements are not dense and row-major, so other extents would ",
                 "misread them; give no extents, and the view takes their own"});
  }
  return whole.available < 0 ? count : lesser(count, whole.available);
}

template <class Source, std::size_t Rank>
  requires Memory<Source&>
constexpr auto make_view(Source& source, const std::array<std::int64_t, Rank>& extents,
                         const std::array<std::int64_t, Rank>& steps) {
  if constexpr (Shaped<Source>) {
    const auto whole = view_of(source);
    return View<typename decltype(whole)::element_type, Rank>{whole.data, extents, steps,
                                                              count_in_order(whole)};
  } else if constexpr (Pointer<Source>) {
    return View<ElementOf<Source>, Rank>{source, extents, steps};
  } else {
    return View<ElementOf<Source>, Rank>{std::data(source), extents, steps,
                                         static_cast<std::int64_t>(std::size(source))};
  }
}

template <class Node>
concept KnownExtent = std::same_as<Node, ConstantNode<IndexType>>;

/// An extent beyond 64 bits comes out negative, and the call refuses it.
template <KnownExtent... Nodes>
constexpr std::array<std::int64_t, sizeof...(Nodes)> extents_of(const Shape<Nodes...>& shape) {
  return hana::unpack(shape.nodes, [](const Nodes&... nodes) {
    return std::array<std::int64_t, sizeof...(Nodes)>{(nodes.is_exact() ? nodes.bits : -1)...};
  });
}

/// A range given with no extents: a vector of all its elements, or for rank 0, its first.
template <class T>
struct WholeRange : View<T, 1> {};

/// A view of a temporary, which it has taken over.
template <AnyView V>
struct OwningView : V {
  std::shared_ptr<const void> owner;

  [[nodiscard]] auto slice(std::size_t dimension, std::int64_t begin, std::int64_t end) const {
    const auto part = V::slice(dimension, begin, end);
    return OwningView<std::remove_const_t<decltype(part)>>{part, owner};
  }
};

/// For whatever stores a view. Null if the elements are the caller's to keep alive.
template <class V>
std::shared_ptr<const void> owner_of(const V& view) {
  if constexpr (requires { view.owner; }) {
    return view.owner;
  } else {
    return nullptr;
  }
}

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

/// A dense, row-major view. With no extents, a view of all that `source` holds, in its own shape.
template <detail::Memory Source, std::integral... Extents>
constexpr auto view(Source&& source, Extents... extents) {
  if constexpr (sizeof...(Extents) == 0 && detail::Shaped<Source>) {
    return detail::view_of(source);
  } else if constexpr (sizeof...(Extents) == 0 && !detail::Pointer<Source>) {
    return detail::WholeRange<detail::ElementOf<Source>>{weft::view(source, std::size(source))};
  } else {
    const std::array<std::int64_t, sizeof...(Extents)> sizes{static_cast<std::int64_t>(extents)...};
    return detail::make_view(source, sizes, detail::dense_strides(sizes));
  }
}

/// A view that keeps a temporary container alive.
template <detail::HoldsElements Source, class... Rest>
  requires detail::TemporaryOwner<Source> && std::move_constructible<Source> &&
           (!detail::GivesView<Source>) &&
           requires(Source& named, const Rest&... rest) { weft::view(named, rest...); }
auto view(Source&& temporary, const Rest&... rest) {
  auto owner = std::make_shared<Source>(std::forward<Source>(temporary));
  auto borrowed = weft::view(*owner, rest...);
  return detail::OwningView<decltype(borrowed)>{borrowed, std::move(owner)};
}

template <detail::GivesView Source>
  requires(!std::is_lvalue_reference_v<Source>)
void view(Source&& temporary, const auto&... extents) = delete;  // Give the array a name.

// NOLINTEND(cppcoreguidelines-missing-std-forward)

namespace gpu {

/// Device memory, described to a kernel. No kernel for a CPU takes one.
template <class Described>
struct View {
  Described layout;  ///< A `weft::View` or a `DynamicView`, whose data the host must not touch
};

}  // namespace gpu

}  // namespace weft
