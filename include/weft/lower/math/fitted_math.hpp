// exp, log, tanh and erf in plain operations, with no branches and no tables, so that they
// vectorize. Each reduces its argument to a short range, and evaluates a minimax polynomial there:
//
//   exp(x)  →  n = rint(x / ln 2);  r = x - n ln 2;  2ⁿ · (1 + r + r² P(r))
//
// docs/math.md gives their errors.
#pragma once

#include <cstdint>
#include <limits>
#include <numbers>

#include <weft/lower/math/exact_math.hpp>

namespace weft::detail::expansions {

/// The lowest power comes first.
struct Polynomial {
  int count;
  double coefficients[18];
};

/// Each polynomial is a minimax fit, made by the Remez exchange on 400 Chebyshev points in 60-digit
/// arithmetic and then rounded. Its weight makes the error that of the result in brackets.
struct Fit {
  int bias;
  double ln2_high;  ///< Has so few bits that its product with any exponent is exact.
  double ln2_low;
  double exp_least;  ///< Beyond these two, exp is 0 or infinite.
  double exp_greatest;
  double tanh_limit;  ///< From these two on, tanh and erf round to 1.
  double erf_limit;
  Polynomial exp;       ///< (e^r - 1 - r) / r², for |r| <= ln(2) / 2  [e^r - 1]
  Polynomial log;       ///< (2 atanh(s) / s - 2) / s² in s², for |s| <= 3 - 2√2  [2 atanh(s)]
  Polynomial erf_near;  ///< erf(x) / x - 1 in x², for |x| <= 1  [erf(x)]
  Polynomial erf_far;   ///< log(erfc(x)) in x - 1, up to `erf_limit`  [erf(x)]
};

inline constexpr Fit float_fit = {
    .bias = 127,
    .ln2_high = 0x1.62e4p-1,  // NOLINT(modernize-use-std-numbers)
    .ln2_low = 1.4286068203094173e-06,
    .exp_least = -104,
    .exp_greatest = 89,
    .tanh_limit = 10,
    .erf_limit = 4,
    .exp = {5, {0.49999997, 0.166665435, 0.0416672006, 0.00836658012, 0.00138825201}},
    .log = {3, {0.666667759, 0.399774969, 0.298730671}},
    .erf_near = {7,
                 {0.128379166, -0.37612626, 0.112835854, -0.026853811, 0.00518832728,
                  -0.00080101908, 7.85385346e-05}},
    .erf_far = {7,
                {-1.84960556, -2.6389668, -0.84311986, -0.0414936207, 0.00987704471, -0.00181449915,
                 0.000182111995}}};

inline constexpr Fit double_fit = {
    .bias = 1023,
    .ln2_high = 0x1.62e42fefa2p-1,  // NOLINT(modernize-use-std-numbers)
    .ln2_low = 7.371002565167799e-13,
    .exp_least = -746,
    .exp_greatest = 710,
    .tanh_limit = 20,
    .erf_limit = 6,
    .exp = {10,
            {0.5000000000000006, 0.16666666666666588, 0.04166666666657611, 0.0083333333333899,
             0.0013888888931793842, 0.0001984126971848372, 2.4801504980763753e-05,
             2.755740773246076e-06, 2.7626160583914677e-07, 2.505381872667103e-08}},
    .log = {7,
            {0.6666666666666735, 0.39999999999411123, 0.2857142874325655, 0.22222198476535607,
             0.18183569713907372, 0.15313903868413864, 0.14797501706600352}},
    .erf_near = {12,
                 {0.12837916709551256, -0.3761263890318352, 0.11283791670944185,
                  -0.026866170643111496, 0.005223977606118874, -0.0008548325929339276,
                  0.00012055293577769708, -1.492471232074251e-05, 1.6447131824192975e-06,
                  -1.620631584345325e-07, 1.3710989991719915e-08, -7.779487366817371e-10}},
    .erf_far = {17,
                {-1.8496055099332485, -2.6389675142347255, -0.8431072563621692,
                 -0.04156109796702184, 0.010033824553677715, -0.0019778972383808894,
                 0.00023730018746113897, 2.634131674119837e-05, -2.7286465248400304e-05,
                 9.793632481328554e-06, -2.2563166716395513e-06, 2.973787567302225e-07,
                 7.806030770197824e-09, -1.382683869860351e-08, 3.197624825904673e-09,
                 -3.624986792882682e-10, 1.739684210840062e-11}}};

/// Wherever a product feeds a sum it goes through `mul_add`, which leaves the C++ compiler nothing
/// to contract in a vector and not in a tail. Bits are unsigned, as AVX2 cannot shift an int64.
class FittedMath {
 public:
  /// Requires: `type` is float or double.
  constexpr FittedMath(Type type, bool has_fma)
      : type_(type), has_fma_(has_fma), fit_(type == Type::float32 ? float_fit : double_fit) {}

  /// The power of two comes in two factors, since it may be denormal or infinite itself.
  constexpr Quantity exp(const Quantity& x) const {
    const Reduced reduced = reduce(x.at_most(fit_.exp_greatest), 2 * fit_.bias);
    const Quantity half = reduced.exponent >> 1;
    const Quantity scale = power_of_two(half);
    const Quantity result =
        mul_add(reduced.excess, scale, scale) * power_of_two(reduced.exponent - half);
    return (x < fit_.exp_least).picks(0, result);
  }

  /// With x = 2^n (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh(s). That is summed as
  /// f - f²/2 + s (f²/2 + s² P(s²)), where the error of s touches only the smallest term.
  constexpr Quantity log(const Quantity& x) const {
    const std::uint64_t unit = unit_spacing(type_);
    const double least_normal = type_ == Type::float32 ? 0x1p-126 : 0x1p-1022;
    const Quantity is_denormal = x < least_normal;
    const std::int64_t root_half = bits_of(std::numbers::sqrt2 / 2);
    const Quantity shifted = is_denormal.picks(x * unit, x).bits() + (bits_of(1) - root_half);
    const Quantity f = ((shifted & (unit - 1)) + root_half).as(type_) - 1;
    const auto whole = static_cast<double>(unit);
    const Quantity excess = x.like(whole + fit_.bias);
    const Quantity n = (shifted >> fraction_bits(type_) | bits_of(whole)).as(type_) -
                       is_denormal.picks(whole + fit_.bias + fraction_bits(type_), excess);
    const Quantity s = f / (f + 2);
    const Quantity z = s * s;
    const Quantity half_f = f * 0.5;
    const Quantity rest = mul_add(half_f, f, z * evaluate(fit_.log, z));
    const Quantity small = mul_add(-half_f, f, mul_add(s, rest, n * fit_.ln2_low));
    const Quantity result = mul_add(n, fit_.ln2_high, f + small);
    const Quantity undefined =
        x.equals(0).picks(x.with_bits(infinity_bits(type_, true)), x.with_bits(nan_bits(type_)));
    return (0 < x).picks((x < x.with_bits(infinity_bits(type_))).picks(result, x), undefined);
  }

  /// (e^2x - 1) / (e^2x + 1)
  constexpr Quantity tanh(const Quantity& x) const {
    const Quantity magnitude = fabs(x).at_most(fit_.tanh_limit);
    const Quantity grown = expm1(magnitude + magnitude);
    return with_sign_of(grown / (grown + 2), x);
  }

  constexpr Quantity erf(const Quantity& x) const {
    const Quantity magnitude = fabs(x).at_most(fit_.erf_limit);
    const Quantity inner =
        mul_add(magnitude, evaluate(fit_.erf_near, magnitude * magnitude), magnitude);
    const Quantity outer = -expm1(evaluate(fit_.erf_far, magnitude - 1));
    return with_sign_of((magnitude < 1).picks(inner, outer), x);
  }

 private:
  /// e^x = 2^n (1 + `excess`). The low bits of `exponent` hold n plus a bias.
  struct Reduced {
    Quantity exponent;
    Quantity excess;
  };

  constexpr Reduced reduce(const Quantity& x, int bias) const {
    // Floats near this are 1 apart, so adding it rounds to a whole number.
    const double shifter = 1.5 * static_cast<double>(unit_spacing(type_)) + bias;
    const Quantity shifted = mul_add(x, std::numbers::log2e, shifter);
    const Quantity n = shifted - shifter;
    const Quantity r = mul_add(n, -fit_.ln2_low, mul_add(n, -fit_.ln2_high, x));
    const Quantity square = r * r;
    return {shifted.bits(), mul_add(square, evaluate_in_pairs(fit_.exp, r, square), r)};
  }

  /// Requires: e^x is far from the ends of the type's range.
  constexpr Quantity expm1(const Quantity& x) const {
    const Reduced reduced = reduce(x, fit_.bias);
    const Quantity scale = power_of_two(reduced.exponent);
    return mul_add(scale, reduced.excess, scale - 1);
  }

  constexpr Quantity power_of_two(const Quantity& biased) const {
    return (biased << fraction_bits(type_)).as(type_);
  }

  constexpr Quantity evaluate(const Polynomial& polynomial, const Quantity& x) const {
    Quantity sum = x.like(polynomial.coefficients[polynomial.count - 1]);
    for (int i = polynomial.count - 2; i >= 0; --i) {
      sum = mul_add(sum, x, polynomial.coefficients[i]);
    }
    return sum;
  }

  /// As above, by one level of Estrin's scheme, which halves the chain of dependent operations.
  constexpr Quantity evaluate_in_pairs(const Polynomial& polynomial, const Quantity& x,
                                       const Quantity& square) const {
    const auto pair = [&](int i) {
      const Quantity low = x.like(polynomial.coefficients[i]);
      return i + 1 < polynomial.count ? mul_add(x, polynomial.coefficients[i + 1], low) : low;
    };
    const int last = (polynomial.count - 1) / 2 * 2;
    Quantity sum = pair(last);
    for (int i = last - 2; i >= 0; i -= 2) {
      sum = mul_add(square, sum, pair(i));
    }
    return sum;
  }

  constexpr Quantity mul_add(const Quantity& a, const Quantity& b, const Quantity& c) const {
    return has_fma_ ? a.fused(b, c) : a * b + c;
  }

  constexpr std::int64_t bits_of(double number) const { return Literal(number).as(type_).bits; }

  Type type_;
  bool has_fma_;
  const Fit& fit_;
};

}  // namespace weft::detail::expansions
