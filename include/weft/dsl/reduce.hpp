// Reduction axes and reductions.
#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/dsl/shape.hpp>
#include <weft/schedule/axis.hpp>
#include <weft/support/precompiled.hpp>

namespace weft {
namespace detail {

template <class Begin, class End>
struct ReduceAxisNode {
  using value_type = IndexType;
  static constexpr bool is_reduce_axis = true;

  Name name;
  Begin begin;
  End end;
  AxisOrigin origin;

  constexpr Hash hash() const { return mix(mix(name.hash(), begin.hash()), end.hash()); }
  constexpr ExprId reflect(Reflection& into) const {
    return into.reduce_axis(name, hash(), origin);
  }

  /// Each reduction gets a variable of its own, so one axis can serve several.
  constexpr void bind(Reflection& into, ReduceDomain& domain) const {
    const ExprId first = begin.reflect(into);
    into.bind_axis(name, hash(),
                   domain.add_axis(into.graph.program, name, first, end.reflect(into)), origin);
  }

  constexpr void restrict(Reflection& /*into*/, ReduceDomain& /*domain*/) const {}
};

template <class Condition>
struct WhereNode {
  Condition condition;

  constexpr Hash hash() const { return mix(condition.hash(), 1); }
  constexpr void bind(Reflection& /*into*/, ReduceDomain& /*domain*/) const {}

  constexpr void restrict(Reflection& into, ReduceDomain& domain) const {
    domain.require(into.graph.program, condition.reflect(into));
  }
};

template <class Axis, class Position>
struct ScatterNode {
  Axis axis;
  Position position;

  constexpr Hash hash() const { return mix(mix(axis.hash(), position.hash()), 2); }
  constexpr void bind(Reflection& /*into*/, ReduceDomain& /*domain*/) const {}

  constexpr void restrict(Reflection& into, ReduceDomain& domain) const {
    const ExprId own = axis.reflect(into);
    domain.scatter_to(into.graph.program, own, position.reflect(into));
  }
};

/// The result of one accumulator of a reduction. `Kind` builds the reducer that combines `terms`.
template <Element T, class Kind, class Terms, class... Clauses>
struct ReduceNode {
  using value_type = T;

  Kind kind;
  Terms terms;
  NodeList<Clauses...> clauses;
  int position;

  constexpr Hash hash() const { return mix(shared_hash(), static_cast<Hash>(position)); }
  constexpr Hash shared_hash() const { return hash_all(hash_all(kind.hash(), terms), clauses); }

  constexpr ExprId reflect(Reflection& into) const {
    const int outside = into.bound_count();
    const int first_use = into.use_count();
    ReduceDomain domain;
    hana::unpack(clauses, [&](const Clauses&... each) {
      (each.bind(into, domain), ...);
      (each.restrict(into, domain), ...);
    });
    const Vector<ExprId> reflected = reflect_all(into, terms);
    into.unbind(outside);
    const Hash key = into.in_present_scope(shared_hash(), first_use);
    if (into.result(key, position) == ExprId::none) {
      into.keep_results(key, kind.reflect(into, domain, reflected));
    }
    return into.result(key, position);
  }
};

template <Reduction reduction, Type type, bool names_accumulator>
struct NamedKind {
  static constexpr NamedReduction named{reduction, type, names_accumulator};

  static constexpr Hash hash() {
    return mix(static_cast<Hash>(reduction) + 1, static_cast<Hash>(type));
  }

  static constexpr Vector<ExprId> reflect(Reflection& into, const ReduceDomain& domain,
                                          const Vector<ExprId>& terms) {
    const Text mistake = named.mistake(into.graph, domain, terms[0]);
    if (!mistake.empty()) {
      return {into.fail({mistake})};
    }
    return {precompiled<&NamedReduction::over>(named, into.graph, domain, terms[0])};
  }
};

/// The type in which a value is stored.
template <ValueType T>
using Stored = Native<type_of<T>>;

template <class T>
concept ReduceClause = requires(const T& clause, Reflection& into, ReduceDomain& domain) {
  clause.node.restrict(into, domain);
};

/// `Accumulator` is void if the user names none.
template <Reduction reduction, class Accumulator, Operable Term, class... Clauses>
constexpr auto make_reduction(const Term& term, const Clauses&... clauses) {
  constexpr bool is_named = !std::is_void_v<Accumulator>;
  using Kind =
      NamedKind<reduction, type_of<std::conditional_t<is_named, Accumulator, ValueOf<Term>>>,
                is_named>;
  using Terms = NodeList<decltype(node_of<ValueOf<Term>>(term))>;
  using Node = ReduceNode<Native<Kind::named.result_type()>, Kind, Terms, Clauses...>;
  return TypedExpr<Node>{
      {{}, Terms(node_of<ValueOf<Term>>(term)), NodeList<Clauses...>(clauses...), 0}};
}

template <class T>
concept ReduceAxis = Expression<T> && NamesLoop<T>;

template <class Condition>
struct Where {
  WhereNode<Condition> node;
};

template <class Axis, class Position>
struct ScatterTo {
  ScatterNode<Axis, Position> node;
};

/// An extent, or integer data.
template <class T>
concept Position = Extent<T> || (Expression<T> && IntegerType<typename T::value_type>);

}  // namespace detail

/// An axis to reduce over, from `begin` up to but not including `end`.
template <detail::Position Begin, detail::Position End>
constexpr auto reduce_axis(const Name& name, const Begin& begin, const End& end,
                           detail::AxisOrigin origin = detail::AxisOrigin::here()) {
  const auto first = detail::node_of<IndexType>(begin);
  const auto last = detail::node_of<IndexType>(end);
  using Node = detail::ReduceAxisNode<std::remove_const_t<decltype(first)>,
                                      std::remove_const_t<decltype(last)>>;
  return TypedExpr<Node>{{name, first, last, origin}};
}

template <detail::Position End>
constexpr auto reduce_axis(const Name& name, const End& extent,
                           detail::AxisOrigin origin = detail::AxisOrigin::here()) {
  return weft::reduce_axis(name, 0, extent, origin);
}

/// After the axes of a reduction, leaves out the terms at which `condition` is false. Those read
/// nothing.
template <class N>
constexpr detail::Where<N> where(const TypedExpr<N>& condition) {
  static_assert(std::same_as<typename N::value_type, bool>,
                "weft: where takes a condition; compare the value, as in x != 0");
  return {{condition.node}};
}

/// After the axes of a reduction, gives each term only to the element whose `axis` is `position`.
template <class N, detail::Position Position>
constexpr auto scatter_to(const TypedExpr<N>& axis, const Position& position) {
  static_assert(std::same_as<typename N::value_type, IndexType>,
                "weft: scatter_to takes an axis of the tensor, and then the position of a term");
  using Node = decltype(detail::node_of<IndexType>(position));
  return detail::ScatterTo<N, Node>{{axis.node, detail::node_of<IndexType>(position)}};
}

// Each takes its term, then its axes, and then any `where`. docs/language.md says what they give.
#define WEFT_REDUCTION(name, kind)                                                           \
  template <detail::Operable Term, detail::ReduceAxis Axis, detail::ReduceClause... Clauses> \
  constexpr auto name(const Term& term, const Axis& axis, const Clauses&... clauses) {       \
    return detail::make_reduction<detail::Reduction::kind, void>(term, axis.node,            \
                                                                 clauses.node...);           \
  }

WEFT_REDUCTION(reduce_max, max)
WEFT_REDUCTION(reduce_min, min)
WEFT_REDUCTION(reduce_any, any)
WEFT_REDUCTION(reduce_all, all)
WEFT_REDUCTION(argmax, argmax)
WEFT_REDUCTION(argmin, argmin)

#undef WEFT_REDUCTION

/// The terms are converted to `Accumulator`, which integers of under 32 bits must name.
template <class Accumulator = void, detail::Operable Term, detail::ReduceAxis Axis,
          detail::ReduceClause... Clauses>
  requires std::is_void_v<Accumulator> || Element<Accumulator>
constexpr auto sum(const Term& term, const Axis& axis, const Clauses&... clauses) {
  return detail::make_reduction<detail::Reduction::sum, Accumulator>(term, axis.node,
                                                                     clauses.node...);
}

template <class Accumulator = void, detail::Operable Term, detail::ReduceAxis Axis,
          detail::ReduceClause... Clauses>
  requires std::is_void_v<Accumulator> || Element<Accumulator>
constexpr auto prod(const Term& term, const Axis& axis, const Clauses&... clauses) {
  return detail::make_reduction<detail::Reduction::prod, Accumulator>(term, axis.node,
                                                                      clauses.node...);
}

}  // namespace weft
