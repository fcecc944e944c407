// Copies a statement, and simplifies the copy under a condition on the kernel's parameters:
//
//   n == 8:        for i < n: S           →    for i < 8: S
//   n % 4 == 0:    for i < (n + 3) / 4: S →    for i < n / 4: S
//   16 <= n:       max(n - 16, 0)         →    n - 16
//
// The copy is right only where the condition holds, so the caller must put it behind a test.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/arith/instantiate.hpp>

namespace weft::detail {

class Assumption {
 public:
  constexpr Assumption(Program& program, ExprId condition) : program_(program), known_(program) {
    learn(condition, true);
  }

  constexpr StmtId apply(StmtId body) && {
    body = instantiate(program_, body, known_);
    for (const Bounded& bounded : bounded_) {
      body = with_range(body, bounded);
    }
    return body;
  }

 private:
  struct Bounded {
    VarId var;
    std::int64_t min;
    std::int64_t max;
  };

  constexpr void learn(ExprId condition, bool truth) {
    const ExprNode& node = program_[condition];
    if (node.op == Op::logical_not) {
      learn(node.value(), !truth);
      return;
    }
    if (node.op == (truth ? Op::logical_and : Op::logical_or)) {
      learn(node.lhs(), truth);
      learn(node.rhs(), truth);
      return;
    }
    known_.replace(condition, program_.boolean(truth));
    if (node.op == (truth ? Op::equal : Op::not_equal)) {
      const bool is_reversed = program_[node.lhs()].op == Op::constant;
      learn_value(is_reversed ? node.rhs() : node.lhs(), is_reversed ? node.lhs() : node.rhs());
    } else if (node.op == Op::less || node.op == Op::less_equal) {
      const bool is_strict = (node.op == Op::less) == truth;
      learn_order(truth ? node.lhs() : node.rhs(), truth ? node.rhs() : node.lhs(), is_strict);
    }
  }

  /// From `n % 4 == 0`, `n` becomes `n / 4 * 4`, which shows the simplifier its alignment.
  constexpr void learn_value(ExprId unknown, ExprId known) {
    const ExprNode& value = program_[known];
    // Either zero of a float equals the other.
    if (value.op != Op::constant ||
        (is_float(value.type) && real_of(value.type, value.bits()) == 0)) {
      return;
    }
    known_.replace(unknown, known);
    if (const ExprNode& rest = program_[unknown];
        rest.op == Op::floor_mod && rest.type == Type::index &&
        program_[rest.lhs()].op == Op::variable &&
        rules::positive_divisor(program_, rest.rhs()) != 0) {
      const ExprId quotient = binary(program_, Op::floor_div, rest.lhs(), rest.rhs());
      known_.replace(rest.lhs(), add(program_, mul(program_, quotient, rest.rhs()), known));
    }
  }

  /// Only a comparison of a dim with a constant narrows its range. The simplifier has already
  /// decided it if the constant lies outside that range.
  constexpr void learn_order(ExprId smaller, ExprId larger, bool is_strict) {
    const ExprNode& low = program_[smaller];
    const ExprNode& high = program_[larger];
    if (low.type != Type::index || low.range.min < 0 || high.range.min < 0) {
      return;
    }
    const std::int64_t gap = is_strict ? 1 : 0;
    if (low.op == Op::variable && high.op == Op::constant) {
      narrow({low.var(), low.range.min, high.bits() - gap});
    } else if (low.op == Op::constant && high.op == Op::variable) {
      narrow({high.var(), low.bits() + gap, high.range.max});
    }
  }

  constexpr void narrow(const Bounded& added) {
    for (Bounded& bounded : bounded_) {
      if (bounded.var == added.var) {
        bounded = {added.var, greater(bounded.min, added.min), lesser(bounded.max, added.max)};
        return;
      }
    }
    bounded_.push_back(added);
  }

  /// A variable has one range everywhere. So a twin with the narrower range stands in for it while
  /// the simplifier works, and then gives its place back.
  constexpr StmtId with_range(StmtId body, const Bounded& bounded) {
    if (bounded.min > bounded.max) {
      return body;  // It never runs.
    }
    Var narrower = program_[bounded.var];
    narrower.min = program_.index(bounded.min);
    narrower.max = program_.index(bounded.max);
    const ExprId twin = program_.use(program_.add_var(std::move(narrower)));
    Substitution there(program_);
    there.bind(bounded.var, twin);
    Substitution back(program_);
    back.replace(twin, program_.use(bounded.var));
    return instantiate(program_, instantiate(program_, body, there), back);
  }

  Program& program_;
  Substitution known_;
  Vector<Bounded> bounded_;
};

constexpr StmtId assuming(Program& program, ExprId condition, StmtId body) {
  return Assumption(program, condition).apply(body);
}

}  // namespace weft::detail
