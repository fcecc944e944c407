// Recognises the plain spellings of the named functions on narrow integers. Each widens its
// operands only so that a step cannot overflow, and the named function needs no wider type. For
// uint8:
//
//   min(a + b, 255)   →  saturating_add(a, b)      (a + b) >> 1      →  halving_add(a, b)
//   max(a - b, 0)     →  saturating_sub(a, b)      (a + b + 1) >> 1  →  rounding_halving_add(a, b)
//   abs(a - b)        →  absdiff(a, b)             (a * b) >> 16     →  the high half, for 16 bits
#pragma once

#include <cstdint>

#include <weft/arith/data_ranges.hpp>
#include <weft/isa/recipes.hpp>

namespace weft::detail {

/// A function of `a` and `b`, which both have values that `type` holds.
struct Idiom {
  /// `widening_mul` stands for the high half of that, and `rounding_mul_shift_right` for a product
  /// in Q15, which wraps.
  Builtin builtin{};
  Type type{};
  ExprId a = ExprId::none;
  ExprId b = ExprId::none;
  Range limits = unbounded;  ///< That its result is clamped to, where `type` has values beyond them

  constexpr bool empty() const { return a == ExprId::none; }

  /// The operands are `a` and `b`, as `type`.
  constexpr ExprId apply(Program& program, const Vector<ExprId>& operands) const {
    if (builtin == Builtin::rounding_mul_shift_right) {
      return call_machine_op(program, MachineOp::multiply_q15_i16, operands);
    }
    if (builtin != Builtin::widening_mul) {
      Quantity result(program, apply_builtin(program, builtin, operands));
      result = limits.min > range_of(type).min ? result.at_least(limits.min) : result;
      return (limits.max < range_of(type).max ? result.at_most(limits.max) : result).id();
    }
    return call_machine_op(
        program, is_unsigned(type) ? MachineOp::multiply_high_u16 : MachineOp::multiply_high_i16,
        operands);
  }
};

class IdiomFinder {
 public:
  constexpr IdiomFinder(const Program& program, DataRanges& ranges, int bytes)
      : program_(program), ranges_(ranges), bytes_(bytes) {}

  /// Requires: `node` is binary, and its type is wider than `bytes`.
  constexpr Idiom find(const ExprNode& node) {
    if (node.op == Op::max && program_[node.rhs()].op == Op::negate &&
        program_[node.rhs()].value() == node.lhs() && program_[node.lhs()].op == Op::sub &&
        !is_unsigned(node.type)) {
      return of(Builtin::absdiff, program_[node.lhs()]);
    }
    if (node.op == Op::min || node.op == Op::max) {
      return saturation(node);
    }
    const bool halves = node.op == Op::shift_right
                            ? program_.is_constant(node.rhs(), 1)
                            : (node.op == Op::div || node.op == Op::floor_div) &&
                                  program_.is_constant(node.rhs(), 2) &&
                                  ranges_(node.lhs()).min >= 0;
    const ExprNode& inner = program_[node.lhs()];
    if (halves && inner.op == Op::add) {
      const bool rounds =
          program_.is_constant(inner.rhs(), 1) && program_[inner.lhs()].op == Op::add;
      return rounds ? of(Builtin::rounding_halving_add, program_[inner.lhs()])
                    : of(Builtin::halving_add, inner);
    }
    if (node.op == Op::shift_right && program_.is_constant(node.rhs(), 15) && bytes_ == 2) {
      return product_in_q15(inner);
    }
    const bool is_high_half = node.op == Op::shift_right && program_.is_constant(node.rhs(), 16);
    return is_high_half && bytes_ == 2 && inner.op == Op::mul ? of(Builtin::widening_mul, inner)
                                                              : Idiom{};
  }

 private:
  /// Empty unless a narrow type holds the operands of `step`, and `step` itself cannot wrap.
  constexpr Idiom of(Builtin builtin, const ExprNode& step) {
    const Range a = ranges_(step.lhs());
    const Range b = ranges_(step.rhs());
    const Type type = integer_type(bytes_, a.min >= 0 && b.min >= 0);
    if (!DataRanges::holds(type, hull(a, b)) ||
        !DataRanges::holds(step.type, ranges_.without_wrapping(step))) {
      return {};
    }
    return {builtin, type, step.lhs(), step.rhs()};
  }

  /// `sum` is what is shifted.
  constexpr Idiom product_in_q15(const ExprNode& sum) {
    if (sum.op != Op::add || !program_.is_constant(sum.rhs(), 1 << 14) ||
        program_[sum.lhs()].op != Op::mul) {
      return {};
    }
    const ExprNode& product = program_[sum.lhs()];
    const bool fits =
        DataRanges::holds(Type::int16, hull(ranges_(product.lhs()), ranges_(product.rhs()))) &&
        DataRanges::holds(sum.type, ranges_.without_wrapping(product));
    return fits
               ? Idiom{Builtin::rounding_mul_shift_right, Type::int16, product.lhs(), product.rhs()}
               : Idiom{};
  }

  /// A sum or a difference inside constant limits, which must keep it within the narrow type.
  constexpr Idiom saturation(const ExprNode& outermost) {
    Range limits = unbounded;
    const ExprNode* node = &outermost;
    while (node->op == Op::min || node->op == Op::max) {
      const bool is_first = program_[node->lhs()].op == Op::constant;
      const ExprNode& limit = program_[is_first ? node->lhs() : node->rhs()];
      if (limit.op != Op::constant || limit.bits() < limits.min || limit.bits() > limits.max) {
        return {};
      }
      (node->op == Op::min ? limits.max : limits.min) = limit.bits();
      node = &program_[is_first ? node->rhs() : node->lhs()];
    }
    if ((node->op != Op::add && node->op != Op::sub) || node->type == Type::uint64) {
      return {};
    }
    Idiom idiom =
        of(node->op == Op::add ? Builtin::saturating_add : Builtin::saturating_sub, *node);
    if (idiom.empty()) {
      return {};
    }
    const Range values = ranges_.without_wrapping(*node);
    const Range results{greater(values.min, limits.min), lesser(values.max, limits.max)};
    if (results.min > results.max || !DataRanges::holds(idiom.type, results)) {
      return {};
    }
    idiom.limits = {limits.min > values.min ? limits.min : unbounded.min,
                    limits.max < values.max ? limits.max : unbounded.max};
    return idiom;
  }

  const Program& program_;
  DataRanges& ranges_;
  int bytes_;
};

}  // namespace weft::detail
