// The circular functions and `hypot` in plain operations, so that they vectorize:
//
//   sin(x)  →  n = rint(x / (π/2));  r = x - n π/2;  ±sin(r) or ±cos(r), by n % 4
//
// The reduction is accurate only up to a limit. Past that it needs a thousand bits of π, so those
// rare lanes call the C library.
#pragma once

#include <cstdint>
#include <numbers>

#include <weft/arith/simplify.hpp>
#include <weft/ir/lane_list.hpp>
#include <weft/lower/math/float_steps.hpp>

namespace weft::detail::expansions {

class Trigonometry : FloatSteps {
 public:
  using FloatSteps::FloatSteps;

  /// `sin`, `cos` or `tan`.
  constexpr Quantity circular(Math function, const Quantity& x) const {
    const QuarterTurn& turn = has_fma_ ? fit_.fused_turn : fit_.plain_turn;
    const Quantity size = fabs(x);
    const Quantity shifted = mul_add(size, 2 / std::numbers::pi, shifter());
    const Quantity n = shifted - shifter();
    Quantity r = size;
    for (int i = 0; i < turn.count; ++i) {
      r = mul_add(n, -turn.parts[i], r);
    }
    const Quantity z = r * r;
    const Quantity sine = mul_add(r * z, evaluate(fit_.sin, z), r);
    const Quantity cosine = mul_add(z, mul_add(z, evaluate(fit_.cos, z), -0.5), 1);

    const Quantity quadrant = function == Math::cos ? shifted.bits() + 1 : shifted.bits();
    const Quantity is_even = (quadrant & 1).equals(0);
    Quantity value = is_even.picks(sine, cosine);
    if (function == Math::tan) {
      value = value / is_even.picks(cosine, -sine);
    } else {
      value = flipped_by(value, quadrant << (8 * size_of(type_) - 2));
    }
    return within(turn.limit, function, x,
                  function == Math::cos ? value : flipped_by(value, x.bits()));
  }

  constexpr Quantity atan(const Quantity& x) const {
    const Quantity size = fabs(x);
    return with_sign_of(first_quadrant(1 < size, size.at_most(1) / size.at_least(1)), x);
  }

  constexpr Quantity atan2(const Quantity& y, const Quantity& x) const {
    const Quantity height = fabs(y);
    const Quantity width = fabs(x);
    const Quantity is_steep = width < height;
    // Two zeros or two infinities would give NaN.
    const Quantity diagonal = height.equals(0).picks(height, 1);
    const Quantity ratio = height.equals(width).picks(
        diagonal, is_steep.picks(width, height) / is_steep.picks(height, width));
    const Quantity angle = first_quadrant(is_steep, ratio);
    const Quantity is_left = x.as(integer_type(size_of(type_), false)) < 0;
    const Quantity opposite = std::numbers::pi - (angle - 2 * fit_.half_pi_low);
    return with_sign_of(is_left.picks(opposite, angle), y);
  }

  /// Scales by a power of two wherever a square could overflow or underflow.
  constexpr Quantity hypot(const Quantity& x, const Quantity& y) const {
    const double far = type_ == Type::float32 ? 0x1p45 : 0x1p400;
    const Quantity a = fabs(x);
    const Quantity b = fabs(y);
    const Quantity larger = (a < b).picks(b, a);
    const Quantity smaller = (a < b).picks(a, b);
    const auto scale = [&](double of_large, double of_small) {
      return (far < larger).picks(of_large, (larger < 1 / far).picks(of_small, x.like(1)));
    };
    const double factor = type_ == Type::float32 ? 0x1p90 : 0x1p600;
    const Quantity p = larger * scale(1 / factor, factor);
    const Quantity q = smaller * scale(1 / factor, factor);
    const Quantity length = mul_add(p, p, q * q).square_root() * scale(factor, 1 / factor);
    return a.equals(infinite_like(x)).picks(a, b.equals(infinite_like(x)).picks(b, length));
  }

 private:
  /// `value`, negated where `bits` has its highest one set.
  constexpr Quantity flipped_by(const Quantity& value, const Quantity& bits) const {
    return (value.bits() ^ (bits & sign_bit(type_))).as(type_);
  }

  /// The angle whose tangent is `ratio`, or if it is steep, whose cotangent is.
  constexpr Quantity first_quadrant(const Quantity& is_steep, const Quantity& ratio) const {
    const Quantity z = ratio * ratio;
    const Quantity angle = mul_add(ratio * z, evaluate_in_pairs(fit_.atan, z, z * z), ratio);
    return is_steep.picks(std::numbers::pi / 2 - (angle - fit_.half_pi_low), angle);
  }

  /// `value` where `x` is within the limit, and elsewhere the C library's `function(x)`.
  constexpr Quantity within(double limit, Math function, const Quantity& x,
                            const Quantity& value) const {
    Program& program = x.program();
    const Quantity is_far = limit < fabs(x);
    const auto call = [&](ExprId operand) {
      return program.make(Op::math, type_, 1, {operand}, static_cast<std::int64_t>(function));
    };
    const int lanes = x.node().lanes;
    if (lanes == 1) {
      return lazily(is_far, {program, call(x.id())}, value);
    }
    const VarId vector = program.add_var({.name = {"angle"}, .type = type_, .lanes = lanes});
    const VarId lane = add_counter(program, {"lane"}, program.index(lanes));
    const ExprId angle = program.make(Op::lane, type_, 1, {program.use(vector), program.use(lane)});
    const ExprId calls = program.let(vector, x.id(), program.per_lane(lane, lanes, call(angle)));
    return lazily(is_any_set(is_far.picks(x.bits().like(1), 0)),
                  is_far.picks({program, calls}, value), value);
  }
};

}  // namespace weft::detail::expansions
