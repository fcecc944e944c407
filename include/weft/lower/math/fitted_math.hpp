// Exponentials, logarithms and the functions that are made of them, in plain operations with no
// branches and no tables, so that they vectorize. Each reduces its argument to a short range, and
// evaluates a minimax polynomial there:
//
//   exp(x)  →  n = rint(x / ln 2);  r = x - n ln 2;  2ⁿ · (1 + r + r² P(r))
//
// docs/math.md gives their errors.
#pragma once

#include <concepts>
#include <cstdint>
#include <numbers>

#include <weft/isa/prices.hpp>
#include <weft/lower/math/float_steps.hpp>

namespace weft::detail::expansions {

class FittedMath : FloatSteps {
 public:
  using FloatSteps::FloatSteps;

  constexpr Quantity exp(const Quantity& x) const {
    const Reduced reduced = reduce(x.at_most(fit_.exp_greatest), 2 * fit_.bias);
    return (x < fit_.exp_least).picks(0, scaled(reduced));
  }

  constexpr Quantity exp2(const Quantity& x) const {
    const Quantity limited = x.at_most(fit_.bias + 2);
    const double offset = shifter() + 2 * fit_.bias;
    const Quantity shifted = limited + offset;
    const Quantity r = (limited - (shifted - offset)) * std::numbers::ln2;
    return (x < fit_.exp_least * std::numbers::log2e).picks(0, scaled({shifted, r}));
  }

  /// (2ᵃ (1 + excess) - 2⁻ᵇ) 2ᵇ, where a + b = n, so that neither power overflows.
  constexpr Quantity expm1(const Quantity& x) const {
    const Quantity limited = x.at_least(-2 * fit_.tanh_limit).at_most(fit_.exp_greatest);
    const Reduced reduced = reduce(limited, 2 * fit_.bias);
    const Quantity half = reduced.shifted.bits() >> 1;
    const Quantity rest = reduced.shifted.bits() - half;
    const Quantity scale = power_of_two(half);
    const Quantity inverse = power_of_two(2 * fit_.bias - rest);
    return x.equals(0).picks(
        x, mul_add(excess(reduced.r), scale, scale - inverse) * power_of_two(rest));
  }

  constexpr Quantity log(const Quantity& x) const {
    const auto [n, f] = normalize(x);
    const Quantity small = log_beyond(f, n * fit_.ln2_low);
    return in_log_domain(x, mul_add(n, fit_.ln2_high, f + small));
  }

  constexpr Quantity log2(const Quantity& x) const {
    const auto [n, f] = normalize(x);
    const Quantity small =
        mul_add(log_beyond(f, x.like(0)), std::numbers::log2e, f * fit_.log2e_low);
    return in_log_domain(x, n + mul_add(f, std::numbers::log2e, small));
  }

  /// The logarithm of `1 + x` as it is rounded, corrected for what that rounding has lost.
  constexpr Quantity log1p(const Quantity& x) const {
    const Quantity u = x + 1;
    const auto [n, f] = normalize(u);
    const Quantity small = log_beyond(f, mul_add(n, fit_.ln2_low, (x - (u - 1)) / u));
    return x.equals(0).picks(x, in_log_domain(u, mul_add(n, fit_.ln2_high, f + small)));
  }

  /// Most powers need neither the special cases nor a long logarithm, which are two thirds of the
  /// work. Each lane takes the same way whatever its neighbours are, so no result depends on them.
  constexpr Quantity pow(const Quantity& x, const Quantity& y) const {
    const Normalized base = normalize_normal(x, x.like(unit_spacing(type_) + fit_.bias));
    // Even a quarter of the result's last place must be a normal number, with a binade to spare.
    const double most_binades = fit_.bias - fraction_bits(type_) - 4;
    // The lower limit makes the same test fail for an exponent that is not moderate. So does a base
    // that is negative, 0, denormal or not finite, whose `n` is beyond the type's exponents.
    const Quantity log_bound = (fabs(base.n) + 1).at_least(most_binades / moderate_exponent);
    const Quantity is_moderate = mul_add(fabs(y), log_bound, fabs(base.n)) < most_binades;
    const Quantity moderate = moderate_power(base, y);
    return lazily(is_any_set(is_moderate.picks(0, x.bits().like(1))),
                  is_moderate.picks(moderate, any_power(x, y)), moderate);
  }

  /// (e^2x - 1) / (e^2x + 1)
  constexpr Quantity tanh(const Quantity& x) const {
    const Quantity magnitude = fabs(x).at_most(fit_.tanh_limit);
    const Quantity grown = moderate_expm1(magnitude + magnitude);
    return with_sign_of(grown / (grown + 2), x);
  }

  constexpr Quantity erf(const Quantity& x) const {
    const Quantity magnitude = fabs(x).at_most(fit_.erf_limit);
    const Quantity inner =
        mul_add(magnitude, evaluate(fit_.erf_near, magnitude * magnitude), magnitude);
    const Quantity outer = -moderate_expm1(evaluate(fit_.erf_far, magnitude - 1));
    return with_sign_of((magnitude < 1).picks(inner, outer), x);
  }

  /// e^-x² times a smooth function, after Shepherd and Laframboise. Near 0, it is `1 - erf(x)`.
  constexpr Quantity erfc(const Quantity& x) const {
    const Quantity a = fabs(x).at_most(fit_.erfc_limit);
    const Quantity q = (a - fit_.erfc_centre) / (a + fit_.erfc_centre);
    const Quantity smooth = (evaluate_in_pairs(fit_.erfc, q, q * q) + 1) / mul_add(a, 2, 1);
    const DoubleWord square = exact_product(a, -a);
    const Quantity tail = smooth * long_exp(square);
    const Quantity near = mul_add(-x, evaluate(fit_.erf_near, -square.high), 1 - x);
    return (a < 0.5).picks(near, (x < 0).picks(2 - tail, tail));
  }

 private:
  /// The exponent multiplies the logarithm's error. Up to this, that stays under half an ULP.
  static constexpr int moderate_exponent = 8;

  /// e^x = 2ⁿ eʳ. The low bits of `shifted` hold n plus a bias.
  struct Reduced {
    Quantity shifted;
    Quantity r;
  };

  /// x = 2ⁿ (1 + f), with 1 + f from √½ up to √2.
  struct Normalized {
    Quantity n;
    Quantity f;
  };

  /// log(1 + f) = 2 atanh(s), where s = f / (2 + f). What rounding s takes from that logarithm is
  /// `residue` / (1 + s).
  struct Quotient {
    Quantity s;
    Quantity residue;  ///< f - (2 + f) s
  };

  /// e^(y log |x|). The exponent can be in the hundreds, so it is computed in twice the precision.
  constexpr Quantity any_power(const Quantity& x, const Quantity& y) const {
    const Quantity size = fabs(x);
    const DoubleWord log = long_log(normalize(size));
    const Quantity unbounded_log = size.equals(0).picks(infinite_like(x, true), size);
    const Quantity is_ordinary =
        (size.bits() - 1) < size.bits().with_bits(infinity_bits(type_) - 1);
    const DoubleWord product = exact_product(y, is_ordinary.picks(log.high, unbounded_log));
    const Quantity is_in_range = fabs(product.high) < -fit_.exp_least;
    const Quantity low = is_in_range.picks(mul_add(y, log.low, product.low), 0);
    const Quantity power =
        size.equals(1).picks(y.equals(y).picks(x.like(1), y), long_exp({product.high, low}));

    const Quantity whole = round_to_even(fabs(y));
    const Quantity half = whole * 0.5;
    const Quantity signed_power =
        round_to_even(half).equals(half).picks(power, with_sign_of(power, x));
    const Quantity of_fraction =
        (x < 0).picks(is_ordinary.picks(x.with_bits(nan_bits(type_)), power), power);
    const Quantity result = whole.equals(fabs(y)).picks(signed_power, of_fraction);
    return y.equals(0).picks(1, x.equals(1).picks(x, result));
  }

  /// The logarithm's terms from s³ on are under 0.004, so they are summed in plain precision.
  /// Requires: the base is positive and normal, the exponent is moderate, and the power is far from
  /// the ends of the range.
  constexpr Quantity moderate_power(const Normalized& base, const Quantity& y) const {
    const auto [s, residue] = atanh_argument(base.f);
    const Quantity z = s * s;
    const Quantity cube = s * z;
    const DoubleWord head = log_head(base.n, s);
    const Quantity small = mul_add(residue, 1 - s, mul_add(base.n, fit_.ln2_low, head.low));
    const Quantity tail = mul_add(cube, evaluate(fit_.log, z), small);

    // A rough logarithm finds the power of two, which then need not wait for the polynomial.
    const Quantity rough = mul_add(cube, 2.0 / 3, head.high);
    const Quantity shifted = mul_add(rough, y * std::numbers::log2e, shifter() + fit_.bias);
    const Quantity k = shifted - (shifter() + fit_.bias);
    const DoubleWord product = exact_product(y, head.high);
    const Quantity r = mul_add(k, -fit_.ln2_high, product.high) +
                       mul_add(k, -fit_.ln2_low, mul_add(y, tail, product.low));
    const Quantity scale = power_of_two(shifted.bits());
    return mul_add(excess(r), scale, scale);
  }

  constexpr Reduced reduce(const Quantity& x, int bias) const {
    const Quantity shifted = mul_add(x, std::numbers::log2e, shifter() + bias);
    const Quantity n = shifted - (shifter() + bias);
    return {shifted, mul_add(n, -fit_.ln2_low, mul_add(n, -fit_.ln2_high, x))};
  }

  /// eʳ - 1
  constexpr Quantity excess(const Quantity& r) const {
    const Quantity square = r * r;
    return mul_add(square, evaluate_in_pairs(fit_.exp, r, square), r);
  }

  /// The power of two comes in two factors, since it may be denormal or infinite itself.
  /// Requires: the bias is twice that of the type.
  constexpr Quantity scaled(const Reduced& reduced) const {
    const Quantity half = reduced.shifted.bits() >> 1;
    const Quantity scale = power_of_two(half);
    return mul_add(excess(reduced.r), scale, scale) * power_of_two(reduced.shifted.bits() - half);
  }

  constexpr Quantity long_exp(const DoubleWord& x) const {
    const Reduced reduced = reduce(x.high.at_most(fit_.exp_greatest), 2 * fit_.bias);
    return (x.high < fit_.exp_least).picks(0, scaled({reduced.shifted, reduced.r + x.low}));
  }

  /// Requires: e^x is far from the ends of the type's range.
  constexpr Quantity moderate_expm1(const Quantity& x) const {
    const Reduced reduced = reduce(x, fit_.bias);
    const Quantity scale = power_of_two(reduced.shifted.bits());
    return mul_add(scale, excess(reduced.r), scale - 1);
  }

  constexpr Quantity power_of_two(const Quantity& biased) const {
    return (biased << fraction_bits(type_)).as(type_);
  }

  constexpr Normalized normalize(const Quantity& x) const {
    const Quantity is_denormal = x < (type_ == Type::float32 ? 0x1p-126 : 0x1p-1022);
    const auto whole = static_cast<double>(unit_spacing(type_));
    return normalize_normal(
        is_denormal.picks(x * whole, x),
        is_denormal.picks(whole + fit_.bias + fraction_bits(type_), x.like(whole + fit_.bias)));
  }

  /// `bias` is that of the exponent, plus the `unit_spacing`.
  constexpr Normalized normalize_normal(const Quantity& x, const Quantity& bias) const {
    const std::uint64_t unit = unit_spacing(type_);
    const std::int64_t root_half = bits_of(std::numbers::sqrt2 / 2);
    const Quantity shifted = x.bits() + (bits_of(1) - root_half);
    return {(shifted >> fraction_bits(type_) | bits_of(static_cast<double>(unit))).as(type_) - bias,
            ((shifted & (unit - 1)) + root_half).as(type_) - 1};
  }

  /// `log(1 + f) - f + addend`. With s = f / (2 + f), log(1 + f) is 2 atanh(s). That is summed as
  /// f - f²/2 + s (f²/2 + s² P(s²)), where the error of s touches only the smallest term.
  constexpr Quantity log_beyond(const Quantity& f, const Quantity& addend) const {
    const Quantity s = f / (f + 2);
    const Quantity z = s * s;
    const Quantity half_f = f * 0.5;
    const Quantity rest = mul_add(half_f, f, z * evaluate(fit_.log, z));
    return mul_add(-half_f, f, mul_add(s, rest, addend));
  }

  /// `result` if `x` is positive and finite, and otherwise what any logarithm gives.
  constexpr Quantity in_log_domain(const Quantity& x, const Quantity& result) const {
    const Quantity undefined =
        x.equals(0).picks(infinite_like(x, true), x.with_bits(nan_bits(type_)));
    return (0 < x).picks((x < infinite_like(x)).picks(result, x), undefined);
  }

  constexpr Quotient atanh_argument(const Quantity& f) const {
    const Quantity s = f / (f + 2);
    return {s, exact_residue(f - (s + s), s, f)};  // f - 2s is exact.
  }

  /// n `ln2_high` + 2s, in which the product is exact.
  constexpr DoubleWord log_head(const Quantity& n, const Quantity& s) const {
    const Quantity head = mul_add(n, fit_.ln2_high, s + s);
    return {head, mul_add(n, fit_.ln2_high, -head) + (s + s)};
  }

  /// n ln 2 + 2s + s³ (2/3 + s² P(s²)), with every step but the polynomial in twice the precision.
  constexpr DoubleWord long_log(const Normalized& x) const {
    const auto [n, f] = x;
    const auto [s, residue] = atanh_argument(f);
    const DoubleWord square = exact_product(s, s);
    const DoubleWord cube = exact_product(s, square.high);
    const Quantity cube_low = mul_add(s, square.low, cube.low);
    const DoubleWord factor =
        exact_sum(f.like(2.0 / 3), square.high * evaluate(fit_.log_tail, square.high));
    const DoubleWord tail = exact_product(cube.high, factor.high);
    const Quantity tail_low = mul_add(cube.high, factor.low + fit_.two_thirds_low,
                                      mul_add(cube_low, factor.high, tail.low));

    const auto [head, head_low] = log_head(n, s);
    const DoubleWord sum = exact_sum(head, tail.high);
    return {sum.high,
            mul_add(n, fit_.ln2_low, head_low + sum.low + (residue / (1 + s) + tail_low))};
  }
};

/// `x` to a small whole power, or to ±½. It is `otherwise()` for any other exponent.
template <std::invocable Otherwise>
constexpr Quantity constant_power(const Quantity& x, double exponent, const Otherwise& otherwise) {
  if (exponent == 0.5 || exponent == -0.5) {
    // The roots of -0 and of -∞ are not their powers.
    const Quantity infinity = x.with_bits(infinity_bits(x.type()));
    const Quantity root = x.equals(-infinity).picks(infinity, fabs(x.square_root()));
    return exponent > 0 ? root : 1 / root;
  }
  if (exponent == -1 || exponent == -2) {
    return constant_power(1 / x, -exponent, otherwise);
  }
  if (!is_small_power(exponent)) {
    return otherwise();
  }
  if (exponent == 1) {
    return x;
  }
  return exponent == 3 ? x * x * x : constant_power(x * x, exponent / 2, otherwise);
}

}  // namespace weft::detail::expansions
