// Reduction axes and reductions.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <weft/dsl/expr.hpp>
#include <weft/dsl/shape.hpp>
#include <weft/schedule/axis.hpp>
#include <weft/te/reducer.hpp>

namespace weft {
namespace detail {

template <class Begin, class End>
struct ReduceAxisNode {
  using value_type = IndexType;
  static constexpr bool is_reduce_axis = true;

  Name name;
  Begin begin;
  End end;

  constexpr Hash hash() const { return mix(mix(name.hash(), begin.hash()), end.hash()); }
  constexpr ExprId reflect(Reflection& into) const { return into.reduce_axis(name, hash()); }

  /// Each reduction gets a variable of its own, so one axis can serve several.
  constexpr void bind(Reflection& into) const {
    const ExprId first = begin.reflect(into);
    into.bind_reduce_axis(name, hash(), first, end.reflect(into));
  }
};

template <Reduction reduction, Element T, class Term, class... Axes>
struct ReduceNode {
  using value_type = T;

  Term term;
  NodeList<Axes...> axes;

  constexpr Hash hash() const {
    return hash_all(mix(term.hash(), static_cast<Hash>(reduction)), axes);
  }

  constexpr ExprId reflect(Reflection& into) const {
    return into.fail({"a reduction must be the whole of its expression; give the reduction a ",
                      "compute of its own, and read that"});
  }

  /// Makes the definition a reduction, and returns its term.
  constexpr ExprId reflect_as_root(Reflection& into) const {
    hana::unpack(axes, [&](const Axes&... axis) { (axis.bind(into), ...); });
    into.definition.reduce_with(make_reducer(into.graph.program, reduction, type_of<T>));
    return term.reflect(into);
  }
};

/// The type in which a value is stored.
template <ValueType T>
using Stored = Native<type_of<T>>;

template <Reduction reduction, Operable Term, class... Axes>
constexpr auto make_reduction(const Term& term, const Axes&... axes) {
  using T = ValueOf<Term>;
  static_assert(!std::same_as<T, bool>,
                "weft: a condition is not a number; to count, reduce over cast<int32_t>(c)");
  using Node = ReduceNode<reduction, Stored<T>, decltype(node_of<T>(term)), Axes...>;
  return TypedExpr<Node>{{node_of<T>(term), NodeList<Axes...>(axes...)}};
}

}  // namespace detail

template <class T>
concept ReduceAxis = Expression<T> && detail::NamesLoop<T>;

/// An axis to reduce over, from `begin` up to but not including `end`.
template <Extent Begin, Extent End>
constexpr auto reduce_axis(const Name& name, const Begin& begin, const End& end) {
  const auto first = detail::node_of<IndexType>(begin);
  const auto last = detail::node_of<IndexType>(end);
  using Node = detail::ReduceAxisNode<std::remove_const_t<decltype(first)>,
                                      std::remove_const_t<decltype(last)>>;
  return TypedExpr<Node>{{name, first, last}};
}

template <Extent End>
constexpr auto reduce_axis(const Name& name, const End& extent) {
  return weft::reduce_axis(name, 0, extent);
}

/// The sum of `term` over the axes; 0 if they are empty.
template <detail::Operable Term, ReduceAxis First, ReduceAxis... Others>
constexpr auto sum(const Term& term, const First& axis, const Others&... others) {
  return detail::make_reduction<detail::Reduction::sum>(term, axis.node, others.node...);
}

/// The greatest `term`, or NaN if any is; minus infinity or the lowest integer if there is none.
template <detail::Operable Term, ReduceAxis First, ReduceAxis... Others>
constexpr auto reduce_max(const Term& term, const First& axis, const Others&... others) {
  return detail::make_reduction<detail::Reduction::max>(term, axis.node, others.node...);
}

}  // namespace weft
