// Operators and functions on expressions, with their typing rules.
#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/dsl/expr.hpp>

namespace weft {
namespace detail {

/// Two operands, at least one of them an expression.
template <class A, class B>
concept OperandPair = Operable<A> && Operable<B> && (Expression<A> || Expression<B>);

template <class A, class B>
struct Sharing : std::common_type<ValueOf<A>, ValueOf<B>> {};

template <class A, class B>
  requires OperandPair<A, B>
struct Sharing<A, B> {
  using type = ValueOf<std::conditional_t<Expression<A>, A, B>>;
};

/// A number takes the type of the expression beside it; two numbers have their C++ common type.
template <Operable A, Operable B>
using SharedType = typename Sharing<A, B>::type;

template <Operable A, Operable B>
inline constexpr bool agree =
    !Expression<A> || !Expression<B> || std::same_as<ValueOf<A>, ValueOf<B>>;

template <Op op, class A, class B>
constexpr auto make_binary(const A& a, const B& b) {
  using T = SharedType<A, B>;
  constexpr bool on_truth_values = op == Op::logical_and || op == Op::logical_or;
  constexpr bool on_anything = works_on_conditions(op);
  constexpr bool on_integers = needs_integers(op);
  constexpr bool types_agree = agree<A, B>;
  static_assert(types_agree,
                "weft: an operation mixes two element types, and Weft converts nothing "
                "implicitly, not even an axis or a dim; convert one side with cast<T>(x)");
  static_assert(!on_truth_values || std::same_as<T, bool>,
                "weft: && and || take conditions; compare the value, as in x != 0");
  static_assert(on_anything || !std::same_as<T, bool>,
                "weft: a condition is not a number; write 0 < i && i < 7 rather than 0 < i < 7, "
                "or convert it with cast<T>(c)");
  static_assert(!on_integers || !AnyFloat<T>,
                "weft: %, floordiv, floormod and the bit operations take integers; convert with "
                "cast<T>(x), or reinterpret<T>(x)");
  using Result = std::conditional_t<is_comparison(op), bool, T>;
  return make_apply<op, Result>(node_of<T>(a), node_of<T>(b));
}

}  // namespace detail

#define WEFT_BINARY(function, op)                     \
  template <class A, class B>                         \
    requires detail::OperandPair<A, B>                \
  constexpr auto function(const A& a, const B& b) {   \
    return detail::make_binary<detail::Op::op>(a, b); \
  }

WEFT_BINARY(operator+, add)
WEFT_BINARY(operator-, sub)
WEFT_BINARY(operator*, mul)
WEFT_BINARY(operator/, div)
WEFT_BINARY(operator%, mod)
WEFT_BINARY(operator&, bit_and)
WEFT_BINARY(operator|, bit_or)
WEFT_BINARY(operator^, bit_xor)
WEFT_BINARY(operator<<, shift_left)
WEFT_BINARY(operator>>, shift_right)
WEFT_BINARY(operator<, less)
WEFT_BINARY(operator<=, less_equal)
WEFT_BINARY(operator==, equal)
WEFT_BINARY(operator!=, not_equal)
WEFT_BINARY(operator&&, logical_and)
WEFT_BINARY(operator||, logical_or)
WEFT_BINARY(floordiv, floor_div)
WEFT_BINARY(floormod, floor_mod)
WEFT_BINARY(min, min)
WEFT_BINARY(max, max)

#undef WEFT_BINARY

template <class A, class B>
  requires detail::OperandPair<A, B>
constexpr auto operator>(const A& a, const B& b) {
  return detail::make_binary<detail::Op::less>(b, a);
}

template <class A, class B>
  requires detail::OperandPair<A, B>
constexpr auto operator>=(const A& a, const B& b) {
  return detail::make_binary<detail::Op::less_equal>(b, a);
}

/// `x` clamped to `[low, high]`.
template <detail::Operable X, detail::Operable Low, detail::Operable High>
  requires(Expression<X> || Expression<Low> || Expression<High>)
constexpr auto clamp(const X& x, const Low& low, const High& high) {
  using Bound = std::conditional_t<Expression<Low>, Low, High>;
  using T = detail::ValueOf<std::conditional_t<Expression<X>, X, Bound>>;
  const TypedExpr value(detail::node_of<T>(x));
  return detail::make_binary<detail::Op::min>(detail::make_binary<detail::Op::max>(value, low),
                                              high);
}

// More specialized than std::min, std::max and std::clamp, so `using namespace std` is no
// ambiguity.
template <class N>
constexpr auto min(const TypedExpr<N>& a, const TypedExpr<N>& b) {
  return detail::make_binary<detail::Op::min>(a, b);
}

template <class N>
constexpr auto max(const TypedExpr<N>& a, const TypedExpr<N>& b) {
  return detail::make_binary<detail::Op::max>(a, b);
}

template <class N>
constexpr auto clamp(const TypedExpr<N>& x, const TypedExpr<N>& low, const TypedExpr<N>& high) {
  return weft::min(weft::max(x, low), high);
}

template <class N>
constexpr TypedExpr<N> operator+(const TypedExpr<N>& x) {
  return x;
}

template <class N>
constexpr auto operator-(const TypedExpr<N>& x) {
  using T = typename N::value_type;
  static_assert(!std::same_as<T, bool>, "weft: a condition is not a number; negate it with !");
  return detail::make_apply<detail::Op::negate, T>(x.node);
}

template <class N>
constexpr auto operator~(const TypedExpr<N>& x) {
  static_assert(detail::IntegerType<typename N::value_type>,
                "weft: ~ takes an integer; for a condition, use !");
  return -x - 1;
}

template <class N>
constexpr auto operator!(const TypedExpr<N>& x) {
  static_assert(std::same_as<typename N::value_type, bool>,
                "weft: ! takes a condition; compare the value, as in x == 0");
  return detail::make_apply<detail::Op::logical_not, bool>(x.node);
}

/// Floats become integers by truncating and saturating, with NaN as 0. Integers narrow by wrapping.
template <detail::ValueType T, detail::Operable X>
constexpr auto cast(const X& x) {
  return detail::make_apply<detail::Op::cast, detail::Canonical<T>>(
      detail::node_of<detail::ValueOf<X>>(x));
}

/// `if_true` where `condition` holds, and `if_false` elsewhere. The side not taken reads nothing
/// out of bounds.
template <detail::Operable C, detail::Operable A, detail::Operable B>
constexpr auto select(const C& condition, const A& if_true, const B& if_false) {
  using namespace detail;
  static_assert(std::same_as<ValueOf<C>, bool>,
                "weft: select takes a condition first; compare the value, as in x != 0");
  constexpr bool types_agree = agree<A, B>;
  static_assert(types_agree,
                "weft: the two sides of a select have different element types; convert one side "
                "with cast<T>(x)");
  using T = SharedType<A, B>;
  return make_apply<Op::select, T>(node_of<bool>(condition), node_of<T>(if_true),
                                   node_of<T>(if_false));
}

/// Selects between two tuples, element by element.
template <Expression C, detail::Operable... A, detail::Operable... B>
  requires(sizeof...(A) == sizeof...(B))
constexpr auto select(const C& condition, const std::tuple<A...>& if_true,
                      const std::tuple<B...>& if_false) {
  return [&]<std::size_t... Each>(std::index_sequence<Each...>) {
    return std::tuple(
        weft::select(condition, std::get<Each>(if_true), std::get<Each>(if_false))...);
  }(std::index_sequence_for<A...>{});
}

}  // namespace weft
