// Shapes: lists of extents, each an integer or an expression in dims.
#pragma once

#include <concepts>
#include <cstddef>

#include <weft/dsl/expr.hpp>

namespace weft {
namespace detail {

/// An integer, or an expression in dims.
template <class T>
concept Extent = (std::integral<T> && !std::same_as<T, bool>) ||
                 (Expression<T> && std::same_as<typename T::value_type, IndexType>);

}  // namespace detail

template <class... Nodes>
struct Shape {
  static constexpr std::size_t rank = sizeof...(Nodes);

  detail::NodeList<Nodes...> nodes;
};

template <detail::Extent... Extents>
constexpr auto shape(const Extents&... extents) {
  using Result = Shape<decltype(detail::node_of<IndexType>(extents))...>;
  return Result{decltype(Result::nodes)(detail::node_of<IndexType>(extents)...)};
}

namespace detail {

/// The extents of the tensor called `name`.
template <class... Nodes>
constexpr Vector<ExprId> reflect_shape(Graph& graph, const Name& name, const Shape<Nodes...>& shape,
                                       SourceLocation where) {
  Definition no_axes(graph, name, {}, where);
  Reflection into(graph, no_axes, 0);
  return reflect_all(into, shape.nodes);
}

}  // namespace detail
}  // namespace weft
