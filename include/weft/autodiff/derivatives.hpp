// The derivative of each operation on floats. Each is spelled so that no step cancels, overflows or
// underflows where the result is an ordinary number.
#pragma once

#include <numbers>

#include <weft/te/functions.hpp>

namespace weft::detail::autodiff {

using te::Value;

/// One node with its operands, and the gradient that has reached it.
struct Point {
  Value a;
  Value b;
  Value result;
  Value gradient;
};

constexpr bool is_stepwise(Math function) {
  return function == Math::floor || function == Math::ceil || function == Math::trunc ||
         function == Math::round || function == Math::rint;
}

/// -1, 0 or 1; or NaN, of a NaN.
constexpr Value sign_of(const Value& x) {
  const Value sign = cast(x.type(), x > 0) - cast(x.type(), x < 0);
  return is_float(x.type()) ? select(isnan(x), x * 0, sign) : sign;
}

/// -|x|, with the slope -1 at 0. A smooth function that is written in two halves, for `x < 0` and
/// for the rest, then has all of its derivatives there.
constexpr Value negative_size(const Value& x) { return select(x < 0, x, -x); }

/// The vector (a, b) as `scale` times (u, v), whose squares can neither overflow nor both vanish.
/// At the origin, u and v are 0.
struct ScaledVector {
  constexpr ScaledVector(const Value& a, const Value& b) {
    const Value longest = max(abs(a), abs(b));
    scale = select(longest == 0, 1, longest);
    u = select(isinf(a), sign_of(a), a / scale);
    v = select(isinf(b), sign_of(b), b / scale);
    squares = select(longest == 0, 1, u * u + v * v);
  }

  Value scale;
  Value u;
  Value v;
  Value squares;
};

constexpr Value through_tanh(const Value& x, const Value& gradient) {
  const Value decay = exp(2 * negative_size(x));  // 1 - tanh² would cancel.
  return gradient * (4 * decay / ((1 + decay) * (1 + decay)));
}

/// `gradient` / √(1 + x²)
constexpr Value through_asinh(const Value& x, const Value& gradient) {
  const Value is_large = abs(x) > 1;
  const Value scale = select(is_large, abs(x), 1);
  const Value small = select(is_large, 1 / x, x);
  return gradient * rsqrt(1 + small * small) / scale;
}

/// Requires: the function is neither stepwise nor `tgamma`.
constexpr Value through_unary(Math function, const Point& at) {
  using namespace std::numbers;
  const auto& [x, unused, y, g] = at;
  switch (function) {
    case Math::rsqrt:
      return -0.5 * g * y * y * y;
    case Math::fabs:
      return g * sign_of(x);
    case Math::exp:
      return g * y;
    case Math::log:
      return g / x;
    case Math::tanh:
      return through_tanh(x, g);
    case Math::erf:
      return g * (2 * inv_sqrtpi * exp(-(x * x)));
    case Math::erfc:
      return g * (-2 * inv_sqrtpi * exp(-(x * x)));
    case Math::sqrt:
      return g / (2 * y);
    case Math::cbrt:
      return g / (3 * y * y);
    case Math::exp2:
      return g * (ln2 * y);
    case Math::expm1:
      return g * exp(x);
    case Math::log2:
      return g / x * log2e;
    case Math::log10:
      return g * log10e / x;
    case Math::log1p:
      return g / (1 + x);
    case Math::sin:
      return g * cos(x);
    case Math::cos:
      return -(g * sin(x));
    case Math::tan:
      return g * (1 + y * y);
    case Math::asin:
      return g * rsqrt((1 - x) * (1 + x));
    case Math::acos:
      return -(g * rsqrt((1 - x) * (1 + x)));
    case Math::atan:
      return through_asinh(x, through_asinh(x, g));
    case Math::sinh:
      return g * cosh(x);
    case Math::cosh:
      return g * sinh(x);
    case Math::asinh:
      return through_asinh(x, g);
    case Math::acosh:
      return g / (sqrt(x - 1) * sqrt(x + 1));
    default:
      return g / ((1 - x) * (1 + x));  // atanh
  }
}

/// b · aᵇ⁻¹
constexpr Value power_derivative(const Value& a, const Value& b) {
  // Subtracting 1 would lose most of a small exponent, and the parity of a huge one.
  const Value divides = (abs(b) < 1 || abs(b) > 0x1p23) && a != 0 && isfinite(a);
  const Value power = pow(a, select(divides, b, b - 1));
  return select(b == 0 || (isinf(b) && power == 0), 0, b * power / select(divides, a, 1));
}

/// What the first operand gets, or the second. Requires: the function is not `fmin` or `fmax`,
/// and the operand is not the one that gives `copysign` its sign.
constexpr Value through_binary(Math function, const Point& at, bool is_first) {
  const auto& [a, b, y, g] = at;
  switch (function) {
    case Math::copysign:
      return g * sign_of(a) * sign_of(y);
    case Math::pow:
      return g * (is_first ? power_derivative(a, b) : select(a == 0 || y == 0, 0, y * log(a)));
    case Math::atan2: {
      const ScaledVector vector(a, b);
      return g * ((is_first ? vector.v : -vector.u) / vector.squares) / vector.scale;
    }
    case Math::hypot: {
      const ScaledVector vector(a, b);
      return g * ((is_first ? vector.u : vector.v) * rsqrt(vector.squares));
    }
    case Math::fdim:
      return select(a > b, is_first ? g : -g, 0);
    default:
      return is_first ? g : g * rint(y / b - a / b);  // fmod and remainder
  }
}

/// What `u` gets from y = a / (c + eᵘ), given `power` = eᵘ. Step by step, the chain rule would go
/// through y², which underflows long before the slope does.
constexpr Value through_logistic(const Point& at, const Value& c, const Value& power) {
  return -(at.gradient * at.result * select(power > abs(c) * 0x1p60, 1, power / at.b));
}

/// Of `negate`, `add`, `sub`, `mul`, `div` and `fma`.
constexpr Value through_arithmetic(Op op, const Point& at, int operand) {
  const auto& [a, b, y, g] = at;
  if (op == Op::add || operand == 2) {
    return g;
  }
  if (op == Op::negate || op == Op::sub) {
    return op == Op::sub && operand == 0 ? g : -g;
  }
  if (op == Op::div) {
    return operand == 0 ? g / b : -(g * y / b);
  }
  return g * (operand == 0 ? b : a);
}

/// 0 · ∞ and 0 · NaN are 0 in a gradient: what the output does not depend on has no say in it. Only
/// a NaN is replaced, so that the contribution keeps its own derivatives where it happens to be 0.
constexpr Value without_stray_nan(const Value& contribution, const Value& had_zero_factor) {
  return select(had_zero_factor && isnan(contribution), 0, contribution);
}

}  // namespace weft::detail::autodiff
