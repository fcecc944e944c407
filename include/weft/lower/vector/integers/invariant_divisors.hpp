// Replaces an integer division by a value that the lanes share with a multiplication and shifts,
// since no processor divides vectors of integers. For N-bit numbers, after Granlund and Montgomery:
//
//   n / d  →  (t + ((n - t) >> min(l, 1))) >> max(l - 1, 0),    t = (n * m) >> N
//             with l = ⌈log₂ d⌉ and m = ⌊2ᴺ (2ˡ - d) / d⌋ + 1
//
// Loop-invariant code motion then takes `l` and `m` out of the loop. Signed numbers are divided by
// their magnitudes. A constant divisor is left to small_quotients.hpp, or else to the C++ compiler,
// which does the same.
#pragma once

#include <cstdint>

#include <weft/arith/builtins.hpp>
#include <weft/arith/quantity.hpp>

namespace weft::detail {

/// Rounds a quotient that was truncated down instead, or gives the remainder, as `op` asks.
constexpr Quantity from_truncated_quotient(Op op, const Quantity& n, const Quantity& d,
                                           const Quantity& quotient) {
  const bool is_quotient = op == Op::div || op == Op::floor_div;
  const Quantity remainder = n - quotient * d;
  if (op == Op::div || op == Op::mod || is_unsigned(n.type())) {
    return is_quotient ? quotient : remainder;
  }
  // All ones where the remainder is not 0, and its sign is not the divisor's.
  const int sign = 8 * size_of(n.type()) - 1;
  const Quantity excess = ((remainder | -remainder) & (remainder ^ d)) >> sign;
  return is_quotient ? quotient + excess : remainder + (excess & d);
}

class InvariantDivisors {
 public:
  constexpr InvariantDivisors(Program& program, VarId lane) : program_(program), lane_(lane) {}

  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (!node.costly || node.last_var < lane_ || node.type == Type::index) {
      return id;
    }
    if (results_.get(id) == ExprId::none) {
      const ExprId mapped = map_verbatim(program_, id, *this);
      results_.set(id, is_candidate(node) ? divide(program_[mapped]).id() : mapped);
    }
    return results_.get(id);
  }

 private:
  constexpr bool is_candidate(const ExprNode& node) const {
    return is_division(node.op) && is_integer(node.type) && size_of(node.type) < 8 &&
           program_[node.rhs()].op != Op::constant && program_[node.rhs()].last_var < lane_;
  }

  constexpr Quantity divide(const ExprNode& node) const {
    const Quantity n(program_, node.lhs());
    const Quantity d(program_, node.rhs());
    const Quantity quotient = is_unsigned(node.type) ? divide_unsigned(n, d) : divide_signed(n, d);
    return from_truncated_quotient(node.op, n, d, quotient) & d.equals(0).picks(0, d.with_bits(-1));
  }

  constexpr Quantity divide_signed(const Quantity& n, const Quantity& d) const {
    const int sign = 8 * size_of(n.type()) - 1;
    const Type type = integer_type(size_of(n.type()), true);
    const auto negated_if = [](const Quantity& x, const Quantity& mask) {
      return (x ^ mask) - mask;
    };
    const Quantity quotient =
        divide_unsigned(negated_if(n, n >> sign).to(type), negated_if(d, d >> sign).to(type));
    return negated_if(quotient.to(n.type()), (n ^ d) >> sign);
  }

  constexpr Quantity divide_unsigned(const Quantity& n, const Quantity& d) const {
    const int bits = 8 * size_of(n.type());
    const Type wide = integer_type(2 * size_of(n.type()), true);
    const Quantity zeros(program_, apply_builtin(program_, Builtin::countl_zero, {(d - 1).id()}));
    const Quantity log = bits - zeros;
    const Quantity excess = (d.to(wide).like(1) << log.to(wide)) - d.to(wide);
    const Quantity multiplier = ((excess << bits) / d.to(wide) + 1).to(n.type());
    const Quantity high = ((n.to(wide) * multiplier.to(wide)) >> bits).to(n.type());
    const Quantity first_shift = log.at_most(1);
    return (high + ((n - high) >> first_shift)) >> (log - first_shift);
  }

  Program& program_;
  VarId lane_;
  IdMap<ExprId, ExprId> results_;
};

}  // namespace weft::detail
