// `TypedExpr`, the type of every expression in the front end, and its simplest nodes.
#pragma once

#include <concepts>
#include <cstdint>
#include <tuple>
#include <type_traits>

#if __has_include(<boost/hana/basic_tuple.hpp>)
#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#else
#error "Weft needs Boost.Hana 1.74 or later: install libboost-dev, or add its include path"
#endif

#include <weft/arith/apply.hpp>
#include <weft/dsl/reflection.hpp>
#include <weft/ir/literal.hpp>
#include <weft/ir/type.hpp>
#include <weft/support/precompiled.hpp>

namespace weft {
namespace detail {

namespace hana = boost::hana;

}  // namespace detail

/// A symbolic value. Use `auto` to hold one: the template argument is not part of the interface.
/// `N` is a node of the expression template: it has a `value_type`, `reflect` builds its IR, and
/// `hash` gives its structural hash.
template <class N>
struct TypedExpr {
  /// An element type, or `IndexType`
  using value_type = typename N::value_type;

  N node;

  /// Not an aggregate: that would seem default-constructible, and `std::tuple` would try it.
  // NOLINTNEXTLINE(google-explicit-constructor, modernize-pass-by-value): a move would be a copy.
  constexpr TypedExpr(const N& node) : node(node) {}

  constexpr TypedExpr(const TypedExpr&) = default;
  constexpr TypedExpr& operator=(const TypedExpr&) & = default;

  /// Catches `B(i) = x`, and an assignment of an expression of another type.
  template <class Source>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): it exists for its message.
  constexpr void operator=(const Source& /*source*/) const& {
    constexpr bool can_assign = detail::never<Source>;
    static_assert(can_assign,
                  "weft: = cannot store to an element or change an expression; return the element "
                  "from the function of a compute, name a new value, as in auto y = x + 1, or "
                  "write a reduction, as in sum(A(i, k), k)");
  }

  /// The name of a dim, a scalar or a reduce axis.
  constexpr const Name& name() const
    requires requires { node.name; }
  {
    return node.name;
  }

  /// The same dim, which `auto_schedule` takes to be about `estimate`. That changes only the speed.
  constexpr TypedExpr about(std::int64_t estimate) const
    requires std::same_as<value_type, IndexType> && requires { node.estimate; }
  {
    return N{node.name, estimate};
  }

  constexpr const Name& loop_name() const
    requires requires { N::is_reduce_axis; }
  {
    return node.name;
  }

  constexpr detail::VarId reflect_parameter(detail::Graph& graph) const
    requires requires { node.declare(graph); }
  {
    return node.declare(graph);
  }

  /// For the schedule primitives that take an expression in dims and scalars.
  constexpr detail::ExprId reflect_value(detail::Graph& graph) const {
    return reflect_alone(graph, "a schedule", node);
  }

  // An expression has no value until the kernel runs. The conversions are deleted, which keeps type
  // traits truthful. Compilers print the line of a deleted function, so its comment names the fix.
  // Only the one to `float` is implicit, so that a call to <cmath> picks it without ambiguity.

  explicit operator bool() const = delete;  // weft: write select(c, a, b); min, max without std::

  template <detail::Number T>
  explicit operator T() const = delete;  // weft: convert an expression with cast<T>(x)

  template <detail::Number T>
    requires std::same_as<T, float>
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator T() const = delete;  // weft: write sqrt(x) without std::, cast<float>(x), or auto y = x
};

namespace detail {

template <class T>
inline constexpr bool is_expr = false;
template <class N>
inline constexpr bool is_expr<TypedExpr<N>> = true;

}  // namespace detail

template <class T>
concept Expression = detail::is_expr<T>;

namespace detail {

template <class T>
concept Operable = Expression<T> || Number<T>;

template <class T>
concept IntegerType = ValueType<T> && is_integer(type_of<T>);

/// One C++ type for each element type, so that `long` and `long long` are interchangeable.
template <ValueType T>
using Canonical = std::conditional_t<std::same_as<T, IndexType>, T, Native<type_of<T>>>;

template <class T>
struct ValueOfImpl {
  using type = DefaultType<T>;
};
template <class N>
struct ValueOfImpl<TypedExpr<N>> {
  using type = typename N::value_type;
};
template <Operable T>
using ValueOf = typename ValueOfImpl<T>::type;

template <ValueType T>
struct ConstantNode {
  using value_type = T;

  std::int64_t bits;
  Type type;  ///< That of `bits`: `T`, or the number's own type if `T` cannot hold it

  constexpr bool is_exact() const { return type == type_of<T>; }

  constexpr Hash hash() const { return mix(static_cast<Hash>(type), static_cast<Hash>(bits)); }

  constexpr ExprId reflect(Reflection& into) const {
    if (!is_exact()) {
      into.fail({inexact_number(type, bits, type_of<T>)});
      return into.graph.program.constant(type_of<T>, 0);
    }
    return into.graph.program.constant(type_of<T>, bits);
  }
};

/// The node of an expression; or a number, as a constant of type `T`.
template <ValueType T, Operable V>
constexpr auto node_of(const V& value) {
  if constexpr (Expression<V>) {
    return value.node;
  } else {
    const Converted number = Literal(value).as(type_of<T>);
    if (!number.exact) {
      return ConstantNode<T>{to_bits(value), type_of<V>};
    }
    return ConstantNode<T>{number.bits, type_of<T>};
  }
}

template <class... Nodes>
using NodeList = hana::basic_tuple<Nodes...>;

template <class... Nodes>
constexpr NodeList<Nodes...> list_of(const Nodes&... nodes) {
  return NodeList<Nodes...>(nodes...);
}

template <class T>
concept TupleLike = requires { sizeof(std::tuple_size<T>); };

/// A `std::tuple`, `std::pair` or `std::array` as a tuple, and anything else as a tuple of one.
template <class T>
constexpr auto as_tuple(const T& value) {
  if constexpr (TupleLike<T>) {
    return std::apply(
        []<class... Each>(const Each&... each) { return std::tuple<Each...>(each...); }, value);
  } else {
    return std::tuple<T>(value);
  }
}

template <class T>
inline constexpr bool all_operable = false;
template <Operable... Each>
inline constexpr bool all_operable<std::tuple<Each...>> = sizeof...(Each) > 0;

template <class T>
concept OperableOrTuple = Operable<T> || all_operable<decltype(as_tuple(std::declval<T>()))>;

template <class... Nodes>
constexpr Hash hash_all(Hash seed, const NodeList<Nodes...>& list) {
  return hana::unpack(list, [&](const Nodes&... nodes) {
    ((seed = mix(seed, nodes.hash())), ...);
    return seed;
  });
}

template <class... Nodes>
constexpr Vector<ExprId> reflect_all(Reflection& into, const NodeList<Nodes...>& list) {
  Vector<ExprId> results;
  hana::unpack(list, [&](const Nodes&... nodes) { (results.push_back(nodes.reflect(into)), ...); });
  return results;
}

/// An operator, a `select` or a cast.
template <Op op, ValueType T, class... Operands>
struct ApplyNode {
  using value_type = T;

  NodeList<Operands...> operands;

  constexpr Hash hash() const {
    return hash_all(mix(static_cast<Hash>(op), static_cast<Hash>(type_of<T>)), operands);
  }

  constexpr ExprId reflect(Reflection& into) const {
    const Vector<ExprId> reflected = reflect_all(into, operands);
    if constexpr (op == Op::cast) {
      return convert(into.graph.program, type_of<T>, reflected[0]);
    } else {
      return precompiled<apply_operator>(into.graph.program, op, reflected);
    }
  }
};

template <Op op, ValueType T, class... Operands>
constexpr TypedExpr<ApplyNode<op, T, Operands...>> make_apply(const Operands&... operands) {
  return {{NodeList<Operands...>(operands...)}};
}

/// An index variable, which `compute` passes to its function for one dimension.
struct AxisNode {
  using value_type = IndexType;

  Hash owner;
  int position;

  constexpr Hash hash() const { return mix(owner, static_cast<Hash>(position)); }
  constexpr ExprId reflect(Reflection& into) const { return into.axis(owner, position); }
};

/// A dim or a scalar.
template <ValueType T>
struct ParameterNode {
  using value_type = T;

  Name name;
  std::int64_t estimate = 0;

  constexpr Hash hash() const { return mix(name.hash(), static_cast<Hash>(type_of<T>)); }
  constexpr VarId declare(Graph& graph) const {
    const VarId var = graph.parameter(name, type_of<T>);
    return estimate == 0 ? var : graph.estimated(var, estimate);
  }
  constexpr ExprId reflect(Reflection& into) const {
    return into.graph.program.use(declare(into.graph));
  }
};

}  // namespace detail

using Dim = TypedExpr<detail::ParameterNode<IndexType>>;

template <Element T>
using Scalar = TypedExpr<detail::ParameterNode<detail::Canonical<T>>>;

/// A symbolic extent, which each call infers from its arguments' shapes.
constexpr Dim dim(const Name& name) { return {{name}}; }

/// A parameter passed by value.
template <Element T>
constexpr Scalar<T> scalar(const Name& name) {
  return {{name}};
}

}  // namespace weft
