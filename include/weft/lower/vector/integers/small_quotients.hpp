// Divides wide integers by a constant in their own width, where their range allows it. The C++
// compiler does not know that range, so it would take the high halves of products of twice the
// width, and then correct for a sign.
//
//   x / 2304, for x in [0, 585225]    →    ((x >> 8) * 1821) >> 14
#pragma once

#include <bit>
#include <cstdint>

#include <weft/arith/data_ranges.hpp>
#include <weft/arith/rewrite.hpp>

namespace weft::detail {

class SmallQuotients {
 public:
  constexpr SmallQuotients(Program& program, VarId lane)
      : program_(program), lane_(lane), ranges_(program) {}

  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.last_var < lane_ || node.type == Type::index || node.op == Op::load) {
      return id;
    }
    if (results_.get(id) == ExprId::none) {
      const ExprId mapped = map_verbatim(program_, id, *this);
      results_.set(id,
                   is_candidate(node) ? divide(program_[mapped], ranges_(node.lhs()).max) : mapped);
    }
    return results_.get(id);
  }

 private:
  static constexpr int bits = 31;  ///< That a product may have, whether or not its type is signed

  constexpr bool is_candidate(const ExprNode& node) {
    if ((node.op != Op::div && node.op != Op::floor_div) || !is_integer(node.type) ||
        size_of(node.type) != 4) {
      return false;
    }
    const ExprNode& divisor = program_[node.rhs()];
    return divisor.op == Op::constant && divisor.bits() > 1 && ranges_(node.lhs()).min >= 0;
  }

  constexpr ExprId shifted(ExprId value, int count) const {
    return count == 0 ? value
                      : binary(program_, Op::shift_right, value,
                               program_.constant(program_[value].type, count));
  }

  /// The dividend is at most `greatest`.
  constexpr ExprId divide(const ExprNode& node, std::int64_t greatest) const {
    const std::int64_t divisor = program_[node.rhs()].bits();
    const int twos = std::countr_zero(static_cast<std::uint64_t>(divisor));
    const std::int64_t odd = divisor >> twos;
    const ExprId halved = shifted(node.lhs(), twos);
    if (odd == 1) {
      return halved;
    }
    for (int shift = 1; shift < bits; ++shift) {
      const std::int64_t power = std::int64_t{1} << shift;
      const std::int64_t multiplier = (power / odd) + 1;
      // The multiplier's excess must never add up to a whole unit.
      const bool is_exact = saturating_mul((multiplier * odd) - power, greatest >> twos) < power;
      if (is_exact && (multiplier * (greatest >> twos)) >> bits == 0) {
        return shifted(mul(program_, halved, program_.constant(node.type, multiplier)), shift);
      }
    }
    const ExprId quotient = binary(program_, Op::div, convert(program_, Type::uint32, node.lhs()),
                                   program_.constant(Type::uint32, divisor));
    return convert(program_, node.type, quotient);
  }

  Program& program_;
  VarId lane_;
  DataRanges ranges_;
  IdMap<ExprId, ExprId> results_;
};

}  // namespace weft::detail
