// The derivative of a product by one of its terms: the product of all the others. Dividing the
// whole by the term fails where that is 0 or infinite, and where the whole overflows or underflows.
// So exponents are added apart from mantissas, and zeros and infinities are counted.
#pragma once

#include <cstdint>

#include <weft/autodiff/derivatives.hpp>
#include <weft/autodiff/stages.hpp>

namespace weft::detail::autodiff {

/// The bits of a float or a double. No gradient goes through what is made from them.
class FloatBits {
 public:
  constexpr explicit FloatBits(Type type)
      : type_(type),
        bits_(integer_type(size_of(type), false)),
        fraction_(fraction_bits(type)),
        bias_(infinity_bits(type) >> (fraction_ + 1)) {}

  /// The same value, with the derivative 0: a stop-gradient.
  constexpr Value stop_gradient(const Value& x) const {
    return reinterpret(type_, reinterpret(bits_, x));
  }

  /// It has the sign of `x`, and a size from 1 up to 2.
  constexpr Value mantissa(const Value& x) const {
    return reinterpret(type_, (normalized(x) & ~exponent_mask()) | (bias_ << fraction_));
  }

  /// As int64. Requires: `x` is finite, and not 0.
  constexpr Value exponent(const Value& x) const {
    const Value stored = cast(Type::int64, (normalized(x) & exponent_mask()) >> fraction_);
    return select(is_denormal(x), stored - fraction_, stored) - bias_;
  }

  /// `mantissa` · 2^`exponent`, in two steps, since the power may be out of range by itself.
  constexpr Value scaled(const Value& mantissa, const Value& exponent) const {
    const Value whole = cast(bits_, clamp(exponent, 2 - (2 * bias_), (2 * bias_) - 2));
    const Value half = whole >> 1;
    const Value partly = mantissa * power_of_two(half);
    return partly * power_of_two(whole - half);
  }

 private:
  constexpr std::int64_t exponent_mask() const { return infinity_bits(type_); }

  constexpr Value is_denormal(const Value& x) const {
    return (reinterpret(bits_, x) & exponent_mask()) == 0;
  }

  constexpr Value normalized(const Value& x) const {
    return reinterpret(bits_, select(is_denormal(x), x * (std::int64_t{1} << fraction_), x));
  }

  constexpr Value power_of_two(const Value& exponent) const {
    return reinterpret(type_, (exponent + bias_) << fraction_);
  }

  Type type_;
  Type bits_;
  std::int64_t fraction_;
  std::int64_t bias_;
};

/// Multiplies mantissas, carrying into their exponents, and adds the counts that follow those.
constexpr Reducer scaled_product(Graph& graph, Type type, int counts) {
  Program& program = graph.program;
  Reducer reducer;
  reducer.name = "prod";
  const auto pair_of = [&](Type own, int identity) {
    const ExprId start = program.constant(own, Literal(identity).as(own).bits);
    const ExprId accumulator = reducer.add_accumulator(program, start);
    return Untyped::values(graph, {accumulator, reducer.add_term(program, own)});
  };
  const List<Value> mantissas = pair_of(type, 1);
  const Value product = mantissas[0] * mantissas[1];
  const Value carries = abs(product) >= 2;
  reducer.merged.push_back(Untyped::expr(graph, select(carries, product * 0.5, product)));
  for (int i = 0; i <= counts; ++i) {
    const List<Value> numbers = pair_of(Type::int64, 0);
    const Value sum = numbers[0] + numbers[1];
    reducer.merged.push_back(Untyped::expr(graph, i == 0 ? sum + cast(Type::int64, carries) : sum));
  }
  return reducer;
}

/// Requires: `term` is a float or a double, in the variables of the stage that `siblings` was made
/// for.
constexpr Value product_of_others(const SiblingReductions& siblings, const Value& term) {
  const FloatBits bits(term.type());
  const Value is_regular = isfinite(term) && term != 0;
  // A NaN counts both as a zero and as an infinity, whose product it is.
  const List<Value> own{bits.mantissa(term), select(is_regular, bits.exponent(term), 0),
                        cast(Type::int64, !(abs(term) > 0)), cast(Type::int64, !isfinite(term))};
  const List<Value> all =
      siblings.results(".parts", scaled_product(Untyped::graph_of({term}), term.type(), 2), own);
  const Value mantissa = bits.stop_gradient(all[0]) / own[0];
  const Value regular = bits.scaled(mantissa, all[1] - own[1]);
  const Value zeros = all[2] - own[2];
  const Value infinities = all[3] - own[3];

  // These are 1 and 0, and bring back the derivatives that the bits have lost, for gradients of
  // this gradient.
  const Value one =
      select(is_regular, 1 + (term - bits.stop_gradient(term)) / bits.stop_gradient(term), 1);
  const Value zero = select(term == 0, term, 0);
  const Value rest = regular * (siblings.result(".one", Reduction::prod, one) / one);
  const Value with_zero = rest * (siblings.result(".zero", Reduction::sum, zero) - zero);

  const Value finite = select(zeros <= 0, rest, select(zeros == 1 && isfinite(rest), with_zero, 0));
  const Value unbounded = select(zeros <= 0, mantissa, 0) / 0;  // An infinity, or NaN
  return select(infinities <= 0, finite, unbounded);
}

}  // namespace weft::detail::autodiff
