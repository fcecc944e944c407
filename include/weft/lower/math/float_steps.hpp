// The steps that the maths functions are built from: polynomials, and arithmetic in twice the
// precision.
#pragma once

#include <cstdint>

#include <weft/ir/lane_list.hpp>
#include <weft/lower/math/exact_math.hpp>
#include <weft/lower/math/fits.hpp>

namespace weft::detail::expansions {

/// The number `high + low`, where `low` is far the smaller.
struct DoubleWord {
  Quantity high;
  Quantity low;
};

/// Wherever a product feeds a sum it goes through `mul_add`, which leaves the C++ compiler nothing
/// to contract in a vector and not in a tail. Bits are unsigned, as AVX2 cannot shift an int64.
class FloatSteps {
 public:
  /// Requires: `type` is float or double.
  constexpr FloatSteps(Type type, bool has_fma)
      : type_(type), has_fma_(has_fma), fit_(type == Type::float32 ? float_fit : double_fit) {}

 protected:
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

  constexpr Quantity infinite_like(const Quantity& like, bool is_negative = false) const {
    return like.with_bits(infinity_bits(type_, is_negative));
  }

  /// Floats near this are 1 apart, so adding it rounds to a whole number, which is in the low bits.
  constexpr double shifter() const { return 1.5 * static_cast<double>(unit_spacing(type_)); }

  /// Requires: `a` is 0, or at least as large as `b`.
  static constexpr DoubleWord exact_sum(const Quantity& a, const Quantity& b) {
    const Quantity sum = a + b;
    return {sum, (a - sum) + b};
  }

  /// Without FMA, each factor is split in two halves, whose products are exact or negligible.
  constexpr DoubleWord exact_product(const Quantity& a, const Quantity& b) const {
    const Quantity product = a * b;
    if (has_fma_) {
      return {product, a.fused(b, -product)};
    }
    const std::int64_t upper_half = -(std::int64_t{2} << fraction_bits(type_) / 2);
    const auto halves = [&](const Quantity& x) {
      const Quantity high = (x.bits() & x.bits().with_bits(upper_half)).as(type_);
      return DoubleWord{high, x - high};
    };
    const DoubleWord x = halves(a);
    const DoubleWord y = halves(b);
    return {product, x.high * y.high - product + x.high * y.low + x.low * y.high + x.low * y.low};
  }

  /// `c - a * b`, where the two nearly cancel.
  constexpr Quantity exact_residue(const Quantity& c, const Quantity& a, const Quantity& b) const {
    if (has_fma_) {
      return (-a).fused(b, c);
    }
    const DoubleWord product = exact_product(a, b);
    return (c - product.high) - product.low;
  }

  /// Evaluates only the side that the scalar `condition` picks.
  static constexpr Quantity lazily(const Quantity& condition, const Quantity& seldom,
                                   const Quantity& usual) {
    Program& program = condition.program();
    return {program, program.make(Op::select, usual.type(), usual.node().lanes,
                                  {condition.id(), seldom.id(), usual.id()},
                                  static_cast<std::int64_t>(Guarding::yes))};
  }

  /// Whether any lane of the unsigned `flags` is not 0.
  static constexpr Quantity is_any_set(const Quantity& flags) {
    const int lanes = flags.node().lanes;
    if (lanes == 1) {
      return 0 < flags;
    }
    // Wider lanes spare a shuffle, but two floats would make no vector of them.
    Program& program = flags.program();
    const ExprId words = lanes > 2 ? regroup(program, Type::uint64, flags.id()) : flags.id();
    return 0 < Quantity(program, reduce_lanes(program, Op::bit_or, words));
  }

  Type type_;
  bool has_fma_;
  const Fit& fit_;
};

}  // namespace weft::detail::expansions
