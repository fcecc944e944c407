// Activations, and arithmetic that broadcasts.
#pragma once

#include <concepts>
#include <numbers>

#include <weft/autodiff/derivatives.hpp>
#include <weft/ops/apply.hpp>

namespace weft {
namespace detail::operators {

/// All but `relu` and `relu6` take floats of 32 bits or more. Where `x` is multiplied by a gate, a
/// select avoids `inf * 0`, which would put a NaN in the value or in its derivative.
namespace formulas {

constexpr Value relu(const Value& x) { return max(x, 0); }
constexpr Value relu6(const Value& x) { return clamp(x, 0, 6); }
constexpr Value sigmoid(const Value& x) { return 1 / (1 + exp(-x)); }
constexpr Value silu(const Value& x) { return select(x < -1000, 0, x / (1 + exp(-x))); }
constexpr Value hard_sigmoid(const Value& x) { return relu6(x + 3) / 6; }
constexpr Value hard_swish(const Value& x) { return select(x <= -3, 0, x * (min(x + 3, 6) / 6)); }

/// `max(x, 0) + log1p(exp(-|x|))`. The derivative of each term jumps at 0. The jumps cancel only if
/// both terms put 0 on the same side, which `max` and `abs` would not.
constexpr Value softplus(const Value& x) {
  return select(x < 0, 0, x) + log1p(exp(autodiff::negative_size(x)));
}

constexpr Value gelu(const Value& x) {
  const Value gate = 0.5 + (0.5 * erf(x * (std::numbers::sqrt2 / 2)));
  return select(x > 40, x, select(x < -40, 0, x * gate));
}

/// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
constexpr Value gelu_tanh(const Value& x) {
  constexpr double scale = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return select(x < -40, 0, x / (1 + exp(x * (scale + (scale * 0.044715 * x * x)))));
}

constexpr Value leaky_relu(const Value& x, double slope) { return select(x < 0, x * slope, x); }
constexpr Value elu(const Value& x, double alpha) { return select(x < 0, alpha * expm1(x), x); }

}  // namespace formulas

template <auto formula, bool needs_floats, class... Settings>
constexpr Tensor define_activation(const Expansion& op, const Tensor& x, Settings... settings) {
  if (!(needs_floats ? op.check_floats(x) : op.check_numbers(x))) {
    return x;
  }
  return op.inlined("", x.shape(), [&](const Values& at) {
    const Value element = x(at);
    return cast(x.type(), formula(needs_floats ? widened(element) : element, settings...));
  });
}

template <Op operation>
constexpr Tensor define_arithmetic(const Expansion& op, const Tensor& a, const Tensor& b) {
  if (!op.check_numbers(a) || !op.check_same_type(a, b)) {
    return a;
  }
  return op.inlined("", op.broadcast(a.shape(), b.shape()), [&](const Values& at) {
    const Value first = broadcast_read(a, at);
    return Untyped::combine(operation, {first, broadcast_read(b, at)});
  });
}

}  // namespace detail::operators

// docs/operators.md says what each gives.
namespace ops {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define WEFT_ACTIVATION(name, needs_floats)                         \
  template <Input X>                                                \
  constexpr auto name(const X& x) {                                 \
    using namespace detail::operators;                              \
    return make_operator<ElementOf<X>, rank_v<X>>(                  \
        #name, define_activation<formulas::name, needs_floats>, x); \
  }
#define WEFT_ACTIVATION_WITH(name, setting, default_value)                                         \
  template <Input X>                                                                               \
  constexpr auto name(const X& x, double setting = (default_value)) {                              \
    using namespace detail::operators;                                                             \
    return make_operator<ElementOf<X>, rank_v<X>>(#name,                                           \
                                                  define_activation<formulas::name, true, double>, \
                                                  x, Defaulted<double>{setting, default_value});   \
  }
#define WEFT_ARITHMETIC(name, operation)                                            \
  template <Input A, Input B>                                                       \
  constexpr auto name(const A& a, const B& b) {                                     \
    using namespace detail::operators;                                              \
    return make_operator<ElementOf<A>, int{detail::greater(rank_v<A>, rank_v<B>)}>( \
        #name, define_arithmetic<detail::Op::operation>, a, b);                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

WEFT_ACTIVATION(relu, false)
WEFT_ACTIVATION(relu6, false)
WEFT_ACTIVATION(sigmoid, true)
WEFT_ACTIVATION(silu, true)
WEFT_ACTIVATION(hard_sigmoid, true)
WEFT_ACTIVATION(hard_swish, true)
WEFT_ACTIVATION(softplus, true)
WEFT_ACTIVATION(gelu, true)
WEFT_ACTIVATION(gelu_tanh, true)
WEFT_ACTIVATION_WITH(leaky_relu, slope, 0.01)
WEFT_ACTIVATION_WITH(elu, alpha, 1.0)
WEFT_ARITHMETIC(add, add)
WEFT_ARITHMETIC(subtract, sub)
WEFT_ARITHMETIC(multiply, mul)
WEFT_ARITHMETIC(divide, div)
WEFT_ARITHMETIC(maximum, max)
WEFT_ARITHMETIC(minimum, min)

#undef WEFT_ACTIVATION
#undef WEFT_ACTIVATION_WITH
#undef WEFT_ARITHMETIC

}  // namespace ops
}  // namespace weft
