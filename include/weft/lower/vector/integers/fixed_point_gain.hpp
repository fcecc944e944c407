// Multiplies 16-bit numbers by a constant in fixed point, without widening them:
//
//   (int32(x) * 300 + 128) >> 8   →   x * 1 + multiply_q15(x, 44 << 7)
//   (int32(x) * 300) >> 8         →   x * 1 + multiply_high(x, 44 << 8)
//
// The weight is a whole number and a fraction from -1/2 to 1/2. The product with the whole number
// loses no bits to the shift, so only the fraction's is rounded, and exactly as before.
#pragma once

#include <cstdint>

#include <weft/arith/data_ranges.hpp>
#include <weft/isa/recipes.hpp>

namespace weft::detail {

class FixedPointGain {
 public:
  /// Requires: `node` is binary.
  constexpr FixedPointGain(const Program& program, DataRanges& ranges, const ExprNode& node) {
    const ExprNode& count = program[node.rhs()];
    if (node.op != Op::shift_right || count.op != Op::constant || count.bits() < 1 ||
        count.bits() > 15) {
      return;
    }
    shift_ = static_cast<int>(count.bits());
    const ExprNode& sum = program[node.lhs()];
    rounds_ = sum.op == Op::add && program.is_constant(sum.rhs(), half());
    const ExprNode& product = rounds_ ? program[sum.lhs()] : sum;
    if (product.op != Op::mul || !DataRanges::holds(node.type, ranges.without_wrapping(product)) ||
        !DataRanges::holds(node.type, ranges.without_wrapping(sum))) {
      return;
    }
    for (int side = 0; side < 2; ++side) {
      const ExprNode& weight = program[product.operands[side].expr];
      const ExprId other = product.operands[1 - side].expr;
      if (weight.op == Op::constant && DataRanges::holds(Type::int32, weight.range) &&
          DataRanges::holds(Type::int16, ranges(other))) {
        weight_ = weight.bits();
        operand_ = other;
      }
    }
  }

  /// What is multiplied, or none if the node is not of that form.
  constexpr ExprId operand() const { return operand_; }

  /// The low 16 bits of the result, where `narrow` is the operand as int16.
  constexpr ExprId apply(Program& program, ExprId narrow) const {
    const std::int64_t whole = (weight_ + half()) >> shift_;
    const std::int64_t fraction = weight_ - (whole << shift_);
    const Quantity value(program, narrow);
    const Quantity factor = value.like(fraction << ((rounds_ ? 15 : 16) - shift_));
    const MachineOp multiply = rounds_ ? MachineOp::multiply_q15_i16 : MachineOp::multiply_high_i16;
    const Quantity part(program, call_machine_op(program, multiply, {narrow, factor.id()}));
    return (value * wrap(Type::int16, whole) + part).id();
  }

 private:
  constexpr std::int64_t half() const { return std::int64_t{1} << (shift_ - 1); }

  ExprId operand_ = ExprId::none;
  int shift_ = 1;
  bool rounds_ = false;
  std::int64_t weight_ = 0;
};

}  // namespace weft::detail
