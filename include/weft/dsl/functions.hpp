// The named functions on expressions: <cmath>'s, and those for quantized arithmetic.
#pragma once

#include <concepts>
#include <type_traits>

#include <weft/arith/builtins.hpp>
#include <weft/dsl/operators.hpp>

namespace weft {
namespace detail {

template <Builtin builtin, ValueType T, class... Operands>
struct BuiltinNode {
  static constexpr Type result = result_type(builtin, type_of<T>);
  using value_type = std::conditional_t<result == Type::index, IndexType, Native<result>>;

  NodeList<Operands...> operands;

  constexpr Hash hash() const { return hash_all(static_cast<Hash>(builtin) + 256, operands); }

  constexpr ExprId reflect(Reflection& into) const {
    const Vector<ExprId> reflected = reflect_all(into, operands);
    const Text mistake = type_mistake(builtin, type_of<T>);
    if (!mistake.empty()) {
      return into.fail({mistake});
    }
    return into.graph.program.failed() ? reflected[0]
                                       : apply_builtin(into.graph.program, builtin, reflected);
  }
};

/// A saturating cast, or with `keeps_bits` a reinterpretation.
template <ValueType T, bool keeps_bits, class Operand>
struct ConversionNode {
  using value_type = T;

  Operand operand;

  constexpr Hash hash() const {
    return mix(operand.hash(), 2 * static_cast<Hash>(type_of<T>) + (keeps_bits ? 1 : 0));
  }

  constexpr ExprId reflect(Reflection& into) const {
    const ExprId value = operand.reflect(into);
    if constexpr (keeps_bits) {
      const Text mistake = reinterpret_mistake(type_of<T>, type_of<typename Operand::value_type>);
      return mistake.empty() ? reinterpret_as(into.graph.program, type_of<T>, value)
                             : into.fail({mistake});
    } else {
      return saturate(into.graph.program, type_of<T>, value);
    }
  }
};

/// Operands, at least one of them an expression.
template <class... X>
concept Operands = (Operable<X> && ...) && (Expression<X> || ...);

template <class First, class... Rest>
constexpr auto first_expression_type() {
  if constexpr (Expression<First>) {
    return ValueOf<First>{};
  } else {
    return first_expression_type<Rest...>();
  }
}

template <Builtin builtin, class... X>
constexpr auto make_call(const X&... x) {
  using T = decltype(first_expression_type<X...>());
  constexpr bool types_agree = ((!Expression<X> || std::same_as<ValueOf<X>, T>) && ...);
  static_assert(types_agree,
                "weft: a function is given two element types, and Weft converts nothing "
                "implicitly; convert one with cast<T>(x)");
  return TypedExpr<BuiltinNode<builtin, T, decltype(node_of<T>(x))...>>{
      {list_of(node_of<T>(x)...)}};
}

}  // namespace detail

// docs/math.md and docs/language.md say what each gives.
#define WEFT_FUNCTION(name)                                                             \
  template <class... X>                                                                 \
    requires(detail::Operands<X...> && sizeof...(X) == arity_of(detail::Builtin::name)) \
  constexpr auto name(const X&... x) {                                                  \
    return detail::make_call<detail::Builtin::name>(x...);                              \
  }

WEFT_BUILTINS(WEFT_FUNCTION)

#undef WEFT_FUNCTION

/// The value of `T` that is nearest to `x`, after any fraction is cut off for an integer.
template <detail::ValueType T, class N>
constexpr auto saturating_cast(const TypedExpr<N>& x) {
  return TypedExpr<detail::ConversionNode<detail::Canonical<T>, false, N>>{{x.node}};
}

/// The bits of `x` as a `T` of the same size.
template <Element T, class N>
constexpr auto reinterpret(const TypedExpr<N>& x) {
  return TypedExpr<detail::ConversionNode<detail::Canonical<T>, true, N>>{{x.node}};
}

}  // namespace weft
