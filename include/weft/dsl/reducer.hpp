// Reductions that users define: `comm_reducer` and `fold`.
#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/dsl/reduce.hpp>

namespace weft {
namespace detail {

/// An argument of the user's combiner: one accumulator, or one of the values being reduced.
template <Element T>
struct MergeOperandNode {
  using value_type = T;

  int position;  ///< The accumulators come first.

  constexpr Hash hash() const {
    return mix(static_cast<Hash>(type_of<T>) + 64, static_cast<Hash>(position));
  }
  constexpr ExprId reflect(Reflection& into) const { return into.merge_operand(hash()); }
};

template <class Accumulators, class Terms, class Starts, class Merged>
struct UserKind {
  bool is_ordered;
  Accumulators accumulators;
  Terms terms;
  Starts starts;
  Merged merged;

  constexpr Hash hash() const { return hash_all(hash_all(is_ordered ? 1 : 2, starts), merged); }

  constexpr Vector<ExprId> reflect(Reflection& into, const ReduceDomain& domain,
                                   Vector<ExprId> values) const {
    Program& program = into.graph.program;
    Vector<ExprId> identity = reflect_all(into, starts);
    const int outside = into.bound_count();
    Reducer reducer;
    reducer.is_ordered = is_ordered;
    hana::unpack(accumulators, [&]<class... T>(const MergeOperandNode<T>&... each) {
      (into.bind(each.hash(), reducer.add_accumulator(
                                  program, convert(program, type_of<T>, identity[each.position]))),
       ...);
    });
    hana::unpack(terms, [&]<class... T>(const MergeOperandNode<T>&... each) {
      (into.bind(each.hash(), reducer.add_term(program, type_of<T>)), ...);
    });
    reducer.merged = reflect_all(into, merged);
    into.unbind(outside);
    const Text mistake = reducer_mistake(into.graph, reducer);
    if (!mistake.empty()) {
      into.fail({mistake});
      return identity;
    }
    for (ExprId& value : values) {
      value = convert(program, stored_type(program[value].type), value);
    }
    return reduce(into.graph, std::move(reducer), values, domain);
  }
};

/// The type of the accumulator at `Position`: that of its initial value, or if that is a plain
/// number, that of the reduced value at the same position.
template <std::size_t Position, class Starts, class Terms>
constexpr auto accumulator_type() {
  using Start = std::tuple_element_t<Position, Starts>;
  if constexpr (Number<Start> && Position < std::tuple_size_v<Terms>) {
    return Stored<ValueOf<std::tuple_element_t<Position, Terms>>>{};
  } else {
    return Stored<ValueOf<Start>>{};
  }
}

/// `list` as the user's function takes it: a tuple if `Given` is one, and otherwise its one entry.
template <class Given, class... Nodes>
constexpr auto as_given(const NodeList<Nodes...>& list) {
  return hana::unpack(list, [](const Nodes&... nodes) {
    if constexpr (TupleLike<Given>) {
      return std::tuple(TypedExpr<Nodes>{nodes}...);
    } else {
      return (TypedExpr<Nodes>{nodes}, ...);
    }
  });
}

template <class Merge, class Start, class Term, std::size_t... Position, std::size_t... Each,
          class... Clauses>
constexpr auto make_user_reduction(bool is_ordered, const Merge& merge, const Start& start,
                                   const Term& term,
                                   std::index_sequence<Position...> /*accumulators*/,
                                   std::index_sequence<Each...> /*terms*/,
                                   const Clauses&... clauses) {
  const auto starts = as_tuple(start);
  const auto values = as_tuple(term);
  using Starts = std::remove_const_t<decltype(starts)>;
  using Values = std::remove_const_t<decltype(values)>;
  using Types = std::tuple<decltype(accumulator_type<Position, Starts, Values>())...>;
  const auto accumulators =
      list_of(MergeOperandNode<std::tuple_element_t<Position, Types>>{int{Position}}...);
  const auto terms = list_of(MergeOperandNode<Stored<ValueOf<std::tuple_element_t<Each, Values>>>>{
      int{sizeof...(Position) + Each}}...);
  const auto results = as_tuple(merge(as_given<Start>(accumulators), as_given<Term>(terms)));
  static_assert(
      std::tuple_size_v<decltype(results)> == sizeof...(Position),
      "weft: the function of a reducer must return one value for each that it starts from");
  const UserKind kind{
      is_ordered, accumulators, terms,
      list_of(node_of<std::tuple_element_t<Position, Types>>(std::get<Position>(starts))...),
      list_of(node_of<std::tuple_element_t<Position, Types>>(std::get<Position>(results))...)};
  const auto nodes =
      list_of(node_of<ValueOf<std::tuple_element_t<Each, Values>>>(std::get<Each>(values))...);
  using Kind = std::remove_const_t<decltype(kind)>;
  using Nodes = std::remove_const_t<decltype(nodes)>;
  return as_given<Start>(
      list_of(ReduceNode<std::tuple_element_t<Position, Types>, Kind, Nodes, Clauses...>{
          kind, nodes, list_of(clauses...), int{Position}}...));
}

template <class Accumulators, class Terms, class Starts, class Merged>
UserKind(bool, Accumulators, Terms, Starts, Merged)
    -> UserKind<Accumulators, Terms, Starts, Merged>;

template <class T>
using PositionsOf =
    std::make_index_sequence<std::tuple_size_v<decltype(as_tuple(std::declval<T>()))>>;

}  // namespace detail

/// A reduction, called as `sum` is. `merge(a, b)` must be commutative and associative, and must
/// give `a` where `b` is `identity`. With a tuple for `identity`, the terms, `a`, `b` and the
/// results are all tuples. A plain number in `identity` takes the type of its term.
template <std::copy_constructible Merge, detail::OperableOrTuple Identity>
constexpr auto comm_reducer(Merge merge, const Identity& identity) {
  return
      [=]<detail::OperableOrTuple Term, detail::ReduceAxis Axis, detail::ReduceClause... Clauses>(
          const Term& term, const Axis& axis, const Clauses&... clauses) {
        return detail::make_user_reduction(false, merge, identity, term,
                                           detail::PositionsOf<Identity>{},
                                           detail::PositionsOf<Term>{}, axis.node, clauses.node...);
      };
}

/// Starts from `initial`, and replaces it by `merge(accumulator, term)` for each term, in the order
/// of the axes. No schedule changes that order. Either of the two may be a tuple.
template <std::copy_constructible Merge, detail::OperableOrTuple Initial,
          detail::OperableOrTuple Term, detail::ReduceAxis Axis, detail::ReduceClause... Clauses>
constexpr auto fold(Merge merge, const Initial& initial, const Term& term, const Axis& axis,
                    const Clauses&... clauses) {
  return detail::make_user_reduction(true, merge, initial, term, detail::PositionsOf<Initial>{},
                                     detail::PositionsOf<Term>{}, axis.node, clauses.node...);
}

/// The last term in the order of the axes, or `otherwise` if there is none.
template <detail::Operable Term, detail::Operable Otherwise, detail::ReduceAxis Axis,
          detail::ReduceClause... Clauses>
constexpr auto reduce_last(const Term& term, const Otherwise& otherwise, const Axis& axis,
                           const Clauses&... clauses) {
  return weft::fold([](auto /*old*/, auto next) { return next; }, otherwise, term, axis,
                    clauses...);
}

}  // namespace weft
