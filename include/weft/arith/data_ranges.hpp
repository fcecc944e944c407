// Bounds integer data, which unlike an index can wrap.
//
//   int32(a) * 77 + 128, for a of uint8  →  [128, 19763]
#pragma once

#include <cstdint>

#include <weft/arith/rules.hpp>
#include <weft/support/id_map.hpp>

namespace weft::detail {

/// The values that integer data can have, from the types and the constants that it is made of.
class DataRanges {
 public:
  constexpr explicit DataRanges(const Program& program) : program_(program) {}

  constexpr Range operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.depth == 0 || !is_integer(node.type) || node.type == Type::index) {
      return node.type == Type::uint64 && node.range.min < 0 ? unbounded : node.range;
    }
    if (!known_.get(id).is_known) {
      const Range exact = without_wrapping(node);
      known_.set(id, {true, holds(node.type, exact) ? exact : range_of(node.type)});
    }
    return known_.get(id).range;
  }

  static constexpr bool holds(Type type, const Range& range) {
    const Range all = type == Type::uint64 ? Range{0, plus_infinity} : range_of(type);
    return magnitude(range) != plus_infinity && range.min >= all.min && range.max <= all.max;
  }

  /// What `node` would give if its type were wide enough.
  constexpr Range without_wrapping(const ExprNode& node) {
    if (node.op == Op::cast) {
      return is_float(program_[node.value()].type) ? unbounded : (*this)(node.value());
    }
    if (node.op == Op::select) {
      return hull((*this)(node.if_true()), (*this)(node.if_false()));
    }
    if (node.op == Op::negate) {
      return product_range((*this)(node.value()), {-1, -1});
    }
    return is_binary(node.op) ? of_binary(node) : unbounded;
  }

 private:
  struct Known {
    bool is_known;
    Range range;
  };

  /// Whether `node` is max(a, b) - min(a, b).
  constexpr bool is_distance(const ExprNode& node) const {
    const ExprNode& high = program_[node.lhs()];
    const ExprNode& low = program_[node.rhs()];
    return node.op == Op::sub && high.op == Op::max && low.op == Op::min &&
           high.lhs() == low.lhs() && high.rhs() == low.rhs();
  }

  constexpr Range of_binary(const ExprNode& node) {
    Range a = (*this)(node.lhs());
    const Range b = (*this)(node.rhs());
    if (node.op == Op::bit_and && (a.min >= 0 || b.min >= 0)) {
      return {0, lesser(a.min >= 0 ? a.max : b.max, b.min >= 0 ? b.max : a.max)};
    }
    if (!holds(node.type, a) || !holds(node.type, b)) {
      return unbounded;
    }
    if (node.op == Op::add || node.op == Op::sub) {
      accumulate(a, node.op == Op::add ? 1 : -1, b);
      return is_distance(node) ? Range{0, a.max} : a;
    }
    if (is_bit_logic(node.op) && a.min >= 0 && b.min >= 0) {
      accumulate(a, 1, b);
      return {0, a.max};
    }
    if (is_shift(node.op) && b.min == b.max && b.min >= 0 && b.min < max_shift_count) {
      const Range power{std::int64_t{1} << b.min, std::int64_t{1} << b.min};
      return node.op == Op::shift_left ? product_range(a, power) : quotient_range(a, power, true);
    }
    return binary_range(node.op, a, b);
  }

  const Program& program_;
  IdMap<ExprId, Known> known_;
};

}  // namespace weft::detail
