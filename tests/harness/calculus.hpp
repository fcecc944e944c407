// The elementwise functions and their derivatives in long double, and a grid of awkward values on
// which to hold an operator to them. Where a formula has no value but a limit, the limit counts.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <map>
#include <numbers>
#include <sstream>
#include <string>
#include <vector>

#include <weft/runtime/arithmetic.hpp>

namespace calculus {

using weft::DataType;
using Real = long double;
using Formula = Real (*)(Real a, Real b);
using Column = std::vector<double>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr DataType float_types[] = {DataType::float16, DataType::bfloat16, DataType::float32,
                                           DataType::float64};

struct Function {
  Formula value;
  std::vector<Formula> slopes;  ///< One for each operand. NaN stands for none.
  double noise =
      0;  ///< The absolute error that cancellation may add, in epsilons of the arithmetic
  double error =
      64;  ///< The relative one, likewise. An exponential multiplies that of its operand.
};

inline Real sign(Real x) { return x == 0 || std::isnan(x) ? std::abs(x) : std::copysign(1.0L, x); }
inline Real sigmoid(Real x) { return 1 / (1 + std::exp(-x)); }
inline Real bell(Real x) { return 2 * std::numbers::inv_sqrtpi_v<Real> * std::exp(-x * x); }
inline Real normal(Real x) { return std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2; }
inline Real hard(Real x) { return std::clamp((x + 3) / 6, 0.0L, 1.0L); }
inline Real cubic(Real x) { return std::sqrt(8 / std::numbers::pi_v<Real>) * x; }
inline Real gelu_argument(Real x) { return cubic(x + (0.044715L * x * x * x)); }

/// For a factor that vanishes faster than the other grows.
inline Real times(Real x, Real vanishing) { return vanishing == 0 ? 0 : x * vanishing; }

/// `x / hypot(x, y)`
inline Real cosine(Real x, Real y) {
  if (std::isnan(y) || (std::isinf(x) && std::isinf(y))) {
    return not_a_number;
  }
  return std::isinf(x) || x == 0 ? sign(x) : x / std::hypot(x, y);
}

/// A pole has no slope.
inline Real power_rule(Real a, Real b) {
  if (b == 0 || (a == 0 && b < 0)) {
    return b == 0 ? 0 : not_a_number;
  }
  return times(b, a == 0 || std::isinf(a) ? std::pow(a, b - 1) : std::pow(a, b) / a);
}

inline Real floor_mod(Real a, Real b) {
  const Real rest = std::fmod(a, b);
  if (rest == 0) {
    return std::copysign(0.0L, b);
  }
  return (rest < 0) == (b < 0) ? rest : rest + b;
}

inline Real floor_divide(Real a, Real b) {
  if (b == 0) {
    return a / b;
  }
  const Real rest = std::fmod(a, b);
  return std::rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
}

inline Real holds(bool condition) { return condition ? 1 : 0; }

#define OF(...) \
  (+[]([[maybe_unused]] Real a, [[maybe_unused]] Real b) -> Real { return __VA_ARGS__; })
#define UNARY(name, slope)            \
  {                                   \
    #name, {                          \
      OF(std::name(a)), { OF(slope) } \
    }                                 \
  }
#define BINARY(name, first, second)                  \
  {                                                  \
    #name, {                                         \
      OF(std::name(a, b)), { OF(first), OF(second) } \
    }                                                \
  }
#define CONDITION(name, ...)                   \
  {                                            \
    name, {                                    \
      OF(holds(__VA_ARGS__)), { OF(0), OF(0) } \
    }                                          \
  }

inline std::map<std::string, Function> library_functions() {
  using std::cosh, std::exp, std::hypot, std::isnan, std::log, std::pow, std::sqrt;
  return {UNARY(abs, sign(a)),
          UNARY(floor, 0),
          UNARY(ceil, 0),
          UNARY(trunc, 0),
          UNARY(round, 0),
          UNARY(rint, 0),
          UNARY(exp, exp(a)),
          UNARY(exp2, std::exp2(a) * std::numbers::ln2_v<Real>),
          UNARY(expm1, exp(a)),
          UNARY(log, 1 / a),
          UNARY(log2, 1 / (a * std::numbers::ln2_v<Real>)),
          UNARY(log10, 1 / (a * std::numbers::ln10_v<Real>)),
          UNARY(log1p, 1 / (1 + a)),
          UNARY(sqrt, 0.5L / sqrt(a)),
          UNARY(cbrt, pow(std::cbrt(a), -2) / 3),
          UNARY(sin, std::cos(a)),
          UNARY(cos, -std::sin(a)),
          UNARY(tan, pow(std::cos(a), -2)),
          UNARY(asin, 1 / sqrt(1 - a) / sqrt(1 + a)),
          UNARY(acos, -1 / sqrt(1 - a) / sqrt(1 + a)),
          UNARY(atan, 1 / (1 + (a * a))),
          UNARY(sinh, cosh(a)),
          UNARY(cosh, std::sinh(a)),
          UNARY(tanh, pow(cosh(a), -2)),
          UNARY(asinh, 1 / hypot(a, 1.0L)),
          UNARY(acosh, 1 / sqrt((a - 1) * (a + 1))),
          UNARY(atanh, 1 / (1 - a) / (1 + a)),
          UNARY(erf, bell(a)),
          UNARY(erfc, -bell(a)),
          UNARY(isnan, 0),
          UNARY(isinf, 0),
          UNARY(isfinite, 0),
          UNARY(signbit, 0),
          BINARY(copysign, isnan(b) ? b : sign(a) * std::copysign(1.0L, b), 0),
          BINARY(fmax, holds(a > b || isnan(b)), holds(!(a > b) && !isnan(b))),
          BINARY(fmin, holds(a < b || isnan(b)), holds(!(a < b) && !isnan(b))),
          BINARY(fdim, holds(a > b), -holds(a > b)),
          BINARY(fmod, 1, std::rint((std::fmod(a, b) - a) / b)),
          BINARY(remainder, 1, std::rint((std::remainder(a, b) - a) / b)),
          BINARY(hypot, cosine(a, b), cosine(b, a)),
          BINARY(atan2, cosine(b, a) / hypot(a, b), -cosine(a, b) / hypot(a, b)),
          BINARY(pow, power_rule(a, b),
                 a < 0 || (a == 0 && b <= 0) ? not_a_number : times(log(a), pow(a, b))),
          {"rsqrt", {OF(1 / sqrt(a)), {OF(-0.5L * pow(sqrt(a), -3))}}}};
}

inline std::map<std::string, Function> arithmetic() {
  using std::isnan;
  return {{"copy", {OF(a), {OF(1)}}},
          {"negative", {OF(-a), {OF(-1)}}},
          {"sign", {OF(sign(a)), {OF(0)}}},
          {"add", {OF(a + b), {OF(1), OF(1)}}},
          {"subtract", {OF(a - b), {OF(1), OF(-1)}}},
          {"multiply", {OF(a * b), {OF(b), OF(a)}}},
          {"divide", {OF(a / b), {OF(1 / b), OF(-a / b / b)}}},
          {"maximum",
           {OF(a > b || isnan(a) ? a : b),
            {OF(holds(a > b || isnan(a))), OF(holds(!(a > b) && !isnan(a)))}}},
          {"minimum",
           {OF(a < b || isnan(a) ? a : b),
            {OF(holds(a < b || isnan(a))), OF(holds(!(a < b) && !isnan(a)))}}},
          {"clip", {OF(std::clamp(a, -1.0L, 2.0L)), {OF(holds(!(a <= -1) && !(a >= 2)))}}},
          {"where", {OF(a != 0 ? a : b), {OF(holds(a != 0)), OF(holds(a == 0))}}},
          {"floor_mod", {floor_mod, {OF(1), OF(-floor_divide(a, b))}}},
          {"floor_divide", {floor_divide, {OF(0), OF(0)}}},
          CONDITION("less", a < b),
          CONDITION("less_equal", a <= b),
          CONDITION("greater", a > b),
          CONDITION("greater_equal", a >= b),
          CONDITION("equal", a == b),
          CONDITION("not_equal", a != b)};
}

inline std::map<std::string, Function> activations() {
  using std::exp;
  return {
      {"relu", {OF(a <= 0 ? 0 : a), {OF(holds(!(a <= 0)))}}},
      {"relu6", {OF(std::clamp(a, 0.0L, 6.0L)), {OF(holds(!(a <= 0) && !(a >= 6)))}}},
      {"leaky_relu", {OF(a < 0 ? a / 4 : a), {OF(a < 0 ? 0.25L : 1)}}},
      {"elu", {OF(a < 0 ? std::expm1(a) : a), {OF(a < 0 ? exp(a) : 1)}}},
      {"sigmoid", {OF(sigmoid(a)), {OF(sigmoid(a) * sigmoid(-a))}}},
      {"softplus", {OF(a > 1000 ? a : std::log1p(exp(a))), {OF(sigmoid(a))}}},
      {"silu", {OF(times(a, sigmoid(a))), {OF(sigmoid(a) + times(a, sigmoid(a) * sigmoid(-a)))}}},
      {"hard_sigmoid", {OF(hard(a)), {OF(holds(!(std::abs(a) >= 3)) / 6)}}},
      {"hard_swish",
       {OF(times(a, hard(a))), {OF(hard(a) + times(a, holds(!(std::abs(a) >= 3)) / 6))}}},
      {"gelu",
       {OF(times(a, normal(a))),
        {OF(normal(a) + times(a, bell(a / std::numbers::sqrt2_v<Real>) / std::sqrt(8.0L)))},
        4}},
      {"gelu_tanh",
       {OF(times(a, sigmoid(gelu_argument(a)))),
        {OF(sigmoid(gelu_argument(a)) +
            times(cubic(a + (3 * 0.044715L * a * a * a)),
                  sigmoid(gelu_argument(a)) * sigmoid(-gelu_argument(a))))},
        0,
        1024}}};
}

#undef OF
#undef UNARY
#undef BINARY
#undef CONDITION

inline const Function& function_named(const std::string& name) {
  static const std::map<std::string, Function> all = [] {
    std::map<std::string, Function> merged = library_functions();
    merged.merge(arithmetic());
    merged.merge(activations());
    return merged;
  }();
  return all.at(name);
}

inline double rounded(DataType type, Real x) {
  using namespace weft::detail;
  const auto bits = exact::convert(type, DataType::float64, to_bits(static_cast<double>(x)));
  return from_bits<double>(exact::convert(DataType::float64, type, bits));
}

struct Format {
  double epsilon;
  double least_normal;
  double greatest;
};

inline Format format_of(DataType type) {
  switch (type) {
    case DataType::float16:
      return {0x1p-10, 0x1p-14, 65504};
    case DataType::bfloat16:
      return {0x1p-7, 0x1p-126, 0x1.fep127};
    case DataType::float32:
      return {0x1p-23, 0x1p-126, std::numeric_limits<float>::max()};
    default:
      return {0x1p-52, 0x1p-1022, std::numeric_limits<double>::max()};
  }
}

/// Fewer for two operands, since all of their pairs are taken.
inline Column awkward_values(DataType type, std::size_t arity) {
  const auto [epsilon, least, greatest] = format_of(type);
  Column sizes{
      0,        least * epsilon, std::pow(least, 0.75), 0.1, 1, 2, 3, std::pow(greatest, 0.75),
      greatest, infinity};
  if (arity == 1) {
    sizes.insert(sizes.end(),
                 {least, 1e-4, 0.5, 1 - epsilon, 1 + epsilon, 2.5, 5, 6, 9, 12, 20, 60, 100, 800});
  }
  Column values{not_a_number};
  for (const double size : sizes) {
    values.insert(values.end(), {rounded(type, size), -rounded(type, size)});
  }
  return values;
}

/// Each row of these columns is one case.
struct Grid {
  Grid(DataType type, const std::string& name) : type(type), function(function_named(name)) {
    const Column values = awkward_values(type, function.slopes.size());
    for (const double first : values) {
      for (const double second : function.slopes.size() == 2 ? values : Column{0}) {
        for (const double weight : {1.0, rounded(type, 1e-3), 0.0}) {
          a.push_back(first);
          b.push_back(second);
          head.push_back(weight);
        }
      }
    }
  }

  /// `results` has the values, and then the gradient of each operand. Returns the first few that
  /// are wrong, in words.
  std::string mistakes(const std::vector<Column>& results) const {
    std::ostringstream text;
    for (std::size_t part = 0; part <= function.slopes.size(); ++part) {
      for (std::size_t i = 0; i < a.size() && text.tellp() < 600; ++i) {
        const Real wanted = part == 0 ? function.value(a[i], b[i])
                                      : times(function.slopes[part - 1](a[i], b[i]), head[i]);
        if ((part == 0 || has_gradient(i, wanted)) && !is_near(results.at(part).at(i), wanted)) {
          text << "result " << part << " at " << a[i] << ", " << b[i] << " with the head "
               << head[i] << " is " << results[part][i] << ", not " << wanted << '\n';
        }
      }
    }
    return text.str();
  }

  DataType type;
  const Function& function;
  Column a;
  Column b;
  Column head;

 private:
  DataType working_type() const { return type == DataType::float64 ? type : DataType::float32; }

  /// Not outside the function's domain, nor where a part of it overflows the arithmetic itself.
  bool has_gradient(std::size_t i, Real wanted) const {
    if (head[i] == 0 || (function.slopes.size() == 1 && std::isnan(a[i]))) {
      return true;
    }
    const Real value = function.value(a[i], b[i]);
    const bool overflows = std::isinf(rounded(working_type(), value)) ||
                           std::isinf(rounded(working_type(), wanted / head[i]));
    return !std::isnan(value) && !std::isnan(wanted) && (head[i] == 1 || !overflows);
  }

  /// Denormals of the arithmetic have too few digits to be held to anything but their size.
  bool is_near(double got, Real wanted) const {
    const double nearest = rounded(type, wanted);
    if (got == nearest || std::isnan(got) || std::isnan(nearest) || std::isinf(nearest)) {
      return got == nearest || (std::isnan(got) && std::isnan(nearest));
    }
    const Format own = format_of(type);
    const Format working = format_of(working_type());
    const Real relative = std::max(own.epsilon, function.error * working.epsilon);
    const Real absolute = (own.least_normal * own.epsilon) + working.least_normal +
                          (function.noise * working.epsilon);
    return std::abs(got - wanted) <= (relative * std::abs(wanted)) + absolute;
  }
};

}  // namespace calculus
