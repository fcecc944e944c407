// What the rules ask about expressions: how a read moves with a loop, and what a value costs.
#pragma once

#include <cstdint>

#include <weft/arith/simplify.hpp>
#include <weft/te/operation.hpp>

namespace weft::detail::automatic {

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

/// The work in some expressions, less that on indices, which loops absorb.
class Effort {
 public:
  constexpr Effort(const Program& program, const Formula& formula) : program_(program) {
    visit(formula.predicate);
    for (const ExprId value : formula.values) {
      visit(value);
    }
  }

  int operations = 0;  ///< In simple vector instructions
  int widest = 1;      ///< The bytes of the widest element that is computed on
  int depth = 0;
  bool has_guards = false;  ///< Tests of indices

 private:
  constexpr void visit(ExprId id) {
    const ExprNode& node = program_[id];
    if (id == ExprId::none || seen_.get(id) || (node.type == Type::index && !node.reads)) {
      return;
    }
    seen_.set(id, true);
    depth = static_cast<int>(greater(depth, node.depth));
    operations += price_of(node);
    if (node.type != Type::index) {
      widest = static_cast<int>(greater(widest, size_of(node.type)));
    }
    for (const Operand& operand : node.operands) {
      visit(operand.expr);
    }
  }

  constexpr bool tests_indices(const ExprNode& node) const {
    return node.op == Op::select ? !program_[node.condition()].reads
                                 : node.type == Type::boolean && !node.reads;
  }

  constexpr int price_of(const ExprNode& node) {
    if (tests_indices(node)) {
      has_guards = has_guards || node.has_locals;
      return 0;
    }
    if (node.op == Op::load) {
      return node.gathers ? 4 : 0;
    }
    if (node.op == Op::math) {
      return 12;
    }
    if (is_division(node.op)) {
      return 4;
    }
    const OpClass kind = class_of(node.op);
    return kind == OpClass::leaf || kind == OpClass::index_sum || kind == OpClass::conversion ? 0
                                                                                              : 1;
  }

  const Program& program_;
  IdMap<ExprId, bool> seen_;
};

}  // namespace weft::detail::automatic
