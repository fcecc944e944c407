// Moves a threshold through the integer arithmetic before it, which a stored mask then need not do:
//
//   min((int32(x) * 300 + 128) >> 8, 127) < 64    →    x < 55
//
// Each step must be monotonic, so the ranges must show that it does not wrap.
#pragma once

#include <cstdint>

#include <weft/arith/data_ranges.hpp>
#include <weft/arith/simplify.hpp>

namespace weft::detail {

class ThresholdMover {
 public:
  constexpr explicit ThresholdMover(Program& program) : program_(program), ranges_(program) {}

  constexpr ExprId operator()(ExprId condition) {
    const ExprNode& node = program_[condition];
    if (node.op != Op::less && node.op != Op::less_equal) {
      return condition;
    }
    const bool is_below = is_small_constant(node.rhs());
    const ExprId bound = is_below ? node.rhs() : node.lhs();
    if (!is_small_constant(bound)) {
      return condition;
    }
    const bool is_exclusive = (node.op == Op::less) == is_below;
    Threshold moved{is_below ? node.lhs() : node.rhs(),
                    program_[bound].bits() + (is_exclusive ? 0 : 1)};
    if (!divides_range(moved)) {
      return condition;
    }
    for (Threshold next = before(moved); divides_range(next); next = before(moved)) {
      moved = next;
    }
    const ExprId limit = program_.constant(program_[moved.value].type, moved.limit);
    return is_below ? binary(program_, Op::less, moved.value, limit)
                    : binary(program_, Op::less_equal, limit, moved.value);
  }

 private:
  /// The test `value < limit`.
  struct Threshold {
    ExprId value = ExprId::none;
    std::int64_t limit = 0;
  };

  /// So small that the product of two cannot overflow.
  static constexpr std::int64_t largest = INT32_MAX;

  constexpr bool is_small_constant(ExprId id) const {
    const ExprNode& node = program_[id];
    return node.op == Op::constant && is_integer(node.type) && node.type != Type::index &&
           node.bits() >= greater(range_of(node.type).min, -largest) && node.bits() <= largest &&
           (node.bits() >= 0 || !is_unsigned(node.type));
  }

  /// Whether the test can go either way.
  constexpr bool divides_range(const Threshold& test) {
    const Type type = program_[test.value].type;
    if (test.value == ExprId::none || !is_integer(type) || type == Type::index ||
        test.limit < -largest || test.limit > largest) {
      return false;
    }
    const Range range = ranges_(test.value);
    return DataRanges::holds(type, range) && range.min < test.limit && test.limit <= range.max;
  }

  /// The same test, on the operand of its value; or none. Requires: `divides_range`.
  constexpr Threshold before(const Threshold& test) {
    const ExprNode& node = program_[test.value];
    if (!DataRanges::holds(node.type, ranges_.without_wrapping(node))) {
      return {};
    }
    if (node.op == Op::cast) {
      return {node.value(), test.limit};
    }
    if (!is_binary(node.op) || !is_small_constant(node.rhs())) {
      return {};
    }
    const std::int64_t amount = program_[node.rhs()].bits();
    const auto moved_to = [&](bool is_monotonic, std::int64_t limit) {
      return is_monotonic ? Threshold{node.lhs(), limit} : Threshold{};
    };
    constexpr std::int64_t longest_shift = 31;
    switch (node.op) {
      case Op::min:
      case Op::max:
        return {node.lhs(), test.limit};  // The clamp is on the far side of the limit.
      case Op::add:
        return {node.lhs(), test.limit - amount};
      case Op::sub:
        return {node.lhs(), test.limit + amount};
      case Op::mul:
        return moved_to(amount > 0, -floor_div(-test.limit, greater(amount, 1)));
      case Op::div:
        return moved_to(amount > 0 && test.limit > 0, test.limit * amount);
      case Op::floor_div:
        return moved_to(amount > 0, test.limit * amount);
      case Op::shift_right:
        if (amount < 0 || amount >= lesser(longest_shift, std::int64_t{8} * size_of(node.type))) {
          return {};
        }
        return moved_to(true, test.limit * (std::int64_t{1} << amount));
      default:
        return {};
    }
  }

  Program& program_;
  DataRanges ranges_;
};

}  // namespace weft::detail
