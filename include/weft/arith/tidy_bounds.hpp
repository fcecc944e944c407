// A normal form for the ends of regions, which keeps them short through any number of clamps.
//
//   min(n - 1, min(n - 1, y + 1) + 1)    →    min(n - 1, y + 2)
//   4 * y + min(3, n - 4 * y - 1)        →    min(n - 1, 4 * y + 3)
//
// Sums and quotients move inside each `min` and `max`, and then the operands that can never decide
// are dropped. The test of a sliding window's first iteration moves outside them all.
#pragma once

#include <cstdint>

#include <weft/arith/interval.hpp>
#include <weft/arith/rewrite.hpp>

namespace weft::detail {

class BoundTidier {
 public:
  /// Under each `limits`, which is `min` or `max`, the operands that depend on parameters alone are
  /// dropped if there are several. With `Op::constant`, none are, and the value stays the same.
  constexpr BoundTidier(Program& program, Op limits) : program_(program), limits_(limits) {}

  constexpr ExprId operator()(ExprId bound) {
    if (const ExprId test = find_first_iteration(bound, 0);
        test != ExprId::none && cases_left_-- > 0) {
      const ExprId first = (*this)(assuming(bound, test, true));
      return choose(program_, test, first, (*this)(assuming(bound, test, false)));
    }
    const ExprId pushed = push_down(bound);
    return fuel_ > 0 ? pruned(pushed) : bound;
  }

 private:
  static constexpr bool is_extremum(const ExprNode& node) {
    return class_of(node.op) == OpClass::extremum && node.has_locals && !node.reads;
  }

  /// The condition of a `select(var == 0, ..)`, or none.
  constexpr ExprId find_first_iteration(ExprId id, int level) const {
    const ExprNode& node = program_[id];
    if (!node.has_locals || node.reads || level > 2 * shallow) {
      return ExprId::none;
    }
    if (node.op == Op::select) {
      const ExprNode& test = program_[node.condition()];
      const bool is = test.op == Op::equal && program_[test.lhs()].op == Op::variable &&
                      program_.is_constant(test.rhs(), 0);
      return is ? node.condition() : ExprId::none;
    }
    ExprId found = ExprId::none;
    for (int i = 0; i < node.operands.count && found == ExprId::none; ++i) {
      found = find_first_iteration(node.operands[i].expr, level + 1);
    }
    return found;
  }

  constexpr ExprId assuming(ExprId bound, ExprId test, bool truth) const {
    Substitution substitute(program_);
    substitute.replace(test, program_.boolean(truth));
    return substitute(bound);
  }

  constexpr ExprId push_down(ExprId id) {
    const ExprNode& node = program_[id];
    if (!node.has_locals || node.reads || node.depth == 0 || --fuel_ <= 0) {
      return id;
    }
    if (is_extremum(node)) {
      const ExprId first = push_down(node.lhs());
      return extremum(node.op, first, push_down(node.rhs()));
    }
    if (node.op == Op::floor_div && rules::positive_divisor(program_, node.rhs()) != 0) {
      return divided(push_down(node.lhs()), node.rhs());
    }
    if (node.op != Op::affine) {
      return id;
    }
    ExprId sum = program_.index(node.offset());
    for (const Operand& term : node.operands) {
      sum = added(sum, push_down(term.expr), term.scale);
    }
    return sum;
  }

  /// As it stands, since the simplifier would take common terms out again.
  constexpr ExprId extremum(Op op, ExprId a, ExprId b) const {
    return a == b ? a : program_.make(op, Type::index, 1, {a, b});
  }

  constexpr ExprId divided(ExprId id, ExprId divisor) {
    const ExprNode& node = program_[id];
    if (!is_extremum(node) || --fuel_ <= 0) {
      return binary(program_, Op::floor_div, id, divisor);
    }
    const ExprId first = divided(node.lhs(), divisor);
    return extremum(node.op, first, divided(node.rhs(), divisor));
  }

  /// `sum + scale * term`, where both are in normal form.
  constexpr ExprId added(ExprId sum, ExprId term, std::int64_t scale) {
    if (const ExprNode& node = program_[sum]; is_extremum(node) && --fuel_ > 0) {
      const ExprId first = added(node.lhs(), term, scale);
      return extremum(node.op, first, added(node.rhs(), term, scale));
    }
    if (const ExprNode& node = program_[term]; is_extremum(node) && --fuel_ > 0) {
      const ExprId first = added(sum, node.lhs(), scale);
      return extremum((node.op == Op::min) == (scale > 0) ? Op::min : Op::max, first,
                      added(sum, node.rhs(), scale));
    }
    return add_scaled(program_, sum, term, scale);
  }

  constexpr void flatten(ExprId id, Op op, Vector<ExprId>& operands) const {
    if (const ExprNode& node = program_[id]; node.op == op && is_extremum(node)) {
      flatten(node.lhs(), op, operands);
      flatten(node.rhs(), op, operands);
    } else {
      operands.push_back(id);
    }
  }

  /// Whether `op` of the two is always `a`.
  constexpr bool decides(Op op, ExprId a, ExprId b) const {
    const IntervalAnalysis ranges(program_);
    return op == Op::min ? ranges.proves_at_most(a, b) : ranges.proves_at_most(b, a);
  }

  /// The operands that may decide. `alike` are limits of the same kind further out, and `opposite`
  /// of the other kind.
  constexpr Vector<ExprId> contenders(ExprId id, const Vector<ExprId>& alike,
                                      const Vector<ExprId>& opposite) {
    const Op op = program_[id].op;
    Vector<ExprId> given;
    flatten(id, op, given);
    Vector<ExprId> limits = alike;
    for (const ExprId operand : given) {
      if (!is_extremum(program_[operand])) {
        limits.push_back(operand);
      }
    }
    Vector<ExprId> all;
    for (const ExprId operand : given) {
      // NOLINTNEXTLINE(readability-suspicious-call-argument): one level down, the kinds swap.
      flatten(pruned(operand, opposite, limits), op, all);
    }
    for (int i = all.size() - 1; i >= 0 && all.size() > 1; --i) {
      bool is_needless = false;
      for (int other = 0; other < all.size() + alike.size() && !is_needless; ++other) {
        is_needless =
            other != i &&
            decides(op, other < all.size() ? all[other] : alike[other - all.size()], all[i]);
      }
      if (is_needless) {
        all.erase(i);
      }
    }
    return all;
  }

  constexpr ExprId pruned(ExprId id, const Vector<ExprId>& alike = {},
                          const Vector<ExprId>& opposite = {}) {
    const ExprNode& node = program_[id];
    if (!is_extremum(node)) {
      return id;
    }
    const Vector<ExprId> operands = contenders(id, alike, opposite);
    int fixed = 0;
    for (const ExprId operand : operands) {
      fixed += program_[operand].has_locals ? 0 : 1;
    }
    const bool drops_fixed = node.op == limits_ && fixed > 1 && fixed < operands.size();
    ExprId result = ExprId::none;
    for (const ExprId operand : operands) {
      if (!drops_fixed || program_[operand].has_locals) {
        result = result == ExprId::none ? operand : binary(program_, node.op, result, operand);
      }
    }
    return result;
  }

  Program& program_;
  Op limits_;
  // These bound the work. When they run out, the bound stays as it was.
  int fuel_ = 400;
  int cases_left_ = 2;
};

/// The same value.
constexpr ExprId tidy_index(Program& program, ExprId index) {
  return BoundTidier(program, Op::constant)(index);
}

/// A bound that may be looser, so the caller has to clip it to a limit of its own.
constexpr ExprId tidy_bound(Program& program, ExprId bound, Side side) {
  return BoundTidier(program, side == Side::upper ? Op::min : Op::max)(bound);
}

}  // namespace weft::detail
