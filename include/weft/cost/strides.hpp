// How an index or a read moves with a loop.
#pragma once

#include <cstdint>

#include <weft/arith/simplify.hpp>

namespace weft::detail::cost {

inline constexpr std::int64_t irregular = INT64_MAX;

/// How far `index` moves when `var` moves by one, away from clamps and wraps; or `irregular`.
constexpr std::int64_t step_of(const Program& program, ExprId index, VarId var, int level = 0) {
  const ExprNode& node = program[index];
  if (node.last_var < var || node.op == Op::variable) {
    return node.last_var == var ? 1 : 0;
  }
  if (level > shallow) {
    return irregular;
  }
  const bool chooses = node.op == Op::min || node.op == Op::max || node.op == Op::select;
  std::int64_t total = 0;
  for (int i = node.op == Op::select ? 1 : 0; i < node.operands.count; ++i) {
    const std::int64_t step = step_of(program, node.operands[i].expr, var, level + 1);
    if (step == 0) {
      continue;
    }
    if (chooses || (node.op == Op::floor_mod && i == 0)) {
      return step;
    }
    if (node.op != Op::affine || step == irregular) {
      return irregular;
    }
    total = wrapping_add(total, wrapping_mul(step, node.operands[i].scale));
  }
  return total;
}

enum class Access : std::uint8_t { fixed, contiguous, strided };

/// How `load` goes through memory as `var` counts.
constexpr Access access_along(const Program& program, ExprId load, VarId var) {
  const ExprNode& node = program[load];
  const int last = node.operands.count - 1;
  const std::int64_t step = last < 0 ? 0 : step_of(program, node.index(last), var);
  // An index in blocks moves the other dimensions only between runs.
  if (step == 1 && program[node.index(last)].op == Op::floor_mod) {
    return Access::contiguous;
  }
  for (int i = 0; i < last; ++i) {
    if (step_of(program, node.index(i), var) != 0) {
      return Access::strided;
    }
  }
  if (step == 0) {
    return Access::fixed;
  }
  return step == 1 ? Access::contiguous : Access::strided;
}

/// How an index moves with a loop, on average and away from its borders.
struct Slope {
  double step = 0;
  std::int64_t period = 1;  ///< Its steps repeat after so many iterations, as those of `x / 2` do.
  bool is_regular = true;
  bool wraps = false;       ///< At some point it may jump far.
  bool has_border = false;  ///< A clamp or a test takes part.

  constexpr bool moves() const { return step != 0 || period > 1 || !is_regular; }
  constexpr bool is_unit() const { return step == 1 && period == 1 && is_regular; }

  constexpr void add(const Slope& other, double scale) {
    step = is_regular && other.is_regular ? step + (other.step * scale) : 0;
    period = saturating_mul(period / common_divisor(period, other.period), other.period);
    is_regular = is_regular && other.is_regular;
    wraps = wraps || other.wraps;
    has_border = has_border || other.has_border;
  }
};

constexpr Slope slope_of(const Program& program, ExprId index, VarId var, int level = 0) {
  const ExprNode& node = program[index];
  if (node.last_var < var || node.op == Op::variable) {
    return {.step = node.last_var == var ? 1.0 : 0.0};
  }
  if (level > shallow) {
    return {.is_regular = false};
  }
  const bool chooses = node.op == Op::min || node.op == Op::max || node.op == Op::select;
  Slope sum;
  for (int i = node.op == Op::select ? 1 : 0; i < node.operands.count; ++i) {
    Slope own = slope_of(program, node.operands[i].expr, var, level + 1);
    if (chooses && own.moves()) {
      own.has_border = true;
      own.wraps = own.wraps || node.op == Op::select;
      return own;
    }
    sum.add(own, static_cast<double>(node.operands[i].scale));
    if (own.moves() && node.op != Op::affine && (i > 0 || !is_division(node.op))) {
      return {.is_regular = false};
    }
  }
  if (node.op == Op::affine || !sum.moves()) {
    return sum;
  }
  if (node.type != Type::index) {
    return {.is_regular = false};
  }
  const bool is_quotient = node.op == Op::floor_div || node.op == Op::div;
  const std::int64_t divisor = rules::positive_divisor(program, node.rhs());
  if (divisor == 0) {
    sum.wraps = true;
    sum.is_regular = sum.is_regular && !is_quotient;
    return sum;
  }
  sum.step = is_quotient ? sum.step / static_cast<double>(divisor) : 0;
  sum.period = saturating_mul(sum.period, divisor);
  return sum;
}

/// The same of a load's offset in elements, if its tensor is dense. A stride that is not a constant
/// is irregular.
constexpr Slope stride_of(const Program& program, ExprId load, VarId var) {
  const ExprNode& node = program[load];
  const Vector<ExprId>& shape = program[node.buffer()].shape;
  Slope sum;
  std::int64_t unit = 1;  // 0 once it is unknown
  for (int i = node.operands.count - 1; i >= 0; --i) {
    if (Slope own = slope_of(program, node.index(i), var); own.moves()) {
      own.is_regular = own.is_regular && unit > 0;
      sum.add(own, static_cast<double>(unit));
    }
    const ExprNode& extent = program[i < shape.size() ? shape[i] : ExprId::none];
    unit = extent.op == Op::constant ? saturating_mul(unit, greater(extent.bits(), 0)) : 0;
  }
  return sum;
}

/// Tells whether expressions use two variables only as neighbouring indices of loads, with all of
/// the inner dimension. In dense tensors, their two loops are then one run.
class RowJoint {
 public:
  /// `length` is the extent of `column`.
  constexpr RowJoint(const Program& program, VarId row, VarId column, ExprId length)
      : program_(program), row_(program[row].use), column_(program[column].use), length_(length) {}

  constexpr bool holds_in(ExprId id) {
    const ExprNode& node = program_[id];
    if (!node.has_locals || seen_.get(id)) {
      return true;
    }
    bool holds = id != row_ && id != column_;
    for (int i = 0; holds && i < node.operands.count; ++i) {
      if (starts_pair(node, i)) {
        ++i;
      } else {
        holds = holds_in(node.operands[i].expr);
      }
    }
    seen_.set(id, holds);
    return holds;
  }

 private:
  constexpr bool starts_pair(const ExprNode& node, int i) const {
    return node.op == Op::load && i + 1 < node.operands.count && node.index(i) == row_ &&
           node.index(i + 1) == column_ && program_[node.buffer()].shape[i + 1] == length_;
  }

  const Program& program_;
  ExprId row_;
  ExprId column_;
  ExprId length_;
  IdMap<ExprId, bool> seen_;
};

}  // namespace weft::detail::cost
