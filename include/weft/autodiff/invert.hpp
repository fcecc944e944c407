// Turns the scatter in a gradient into a gather. It sets a read's indices equal to those of an
// element, and solves for the stage's variables:
//
//   Y[o] = Σ r: X[o + r] * W[r]    →    dX[j] = Σ r where 0 <= j - r < n: dY[j - r] * W[r]
//
// The variables that are left are summed over. The range of each solved one becomes a condition, so
// the sum covers exactly the points at which the stage read that element.
#pragma once

#include <weft/arith/interval.hpp>
#include <weft/arith/rewrite.hpp>
#include <weft/te/reduce.hpp>

namespace weft::detail::autodiff {

/// A sum for each value of `at`: of `value`, over the variables `over`, where `ranges` and `guard`
/// hold.
struct Terms {
  Vector<VarId> at;
  Vector<VarId> over;
  Vector<ExprId> ranges;  ///< Conditions on indices, which come first
  ExprId guard;
  ExprId value;
};

/// What cannot be solved, as an index that comes from data, stays as a condition on a longer sum.
class Inversion {
 public:
  /// `vars` are those of the stage.
  constexpr Inversion(Graph& graph, const Vector<VarId>& vars)
      : graph_(graph), program_(graph.program), vars_(vars), unknowns_(vars) {
    for (const VarId var : vars) {
      solutions_.push_back(program_.use(var));
    }
  }

  /// After `run`, an expression of the stage in the variables of the terms.
  constexpr ExprId restated(ExprId id) const {
    Substitution substitute(program_);
    for (int i = 0; i < vars_.size(); ++i) {
      substitute.bind(vars_[i], solutions_[i]);
    }
    return substitute(id);
  }

  constexpr Terms run(ExprId load, ExprId guard, ExprId value) {
    for (const ExprId extent : program_[program_[load].buffer()].shape) {
      const ExprId index = program_[load].index(terms_.at.size());
      terms_.at.push_back(variable("j", program_.index(0), plus(program_, extent, -1)));
      if (!program_[index].reads) {
        equations_.push_back(sub(program_, index, program_.use(terms_.at.back())));
      }
    }
    for (int round = 0;
         round < max_rounds && !program_.failed() && (linearize_a_division() || solve_one());
         ++round) {
    }
    kept_.append(unknowns_);
    for (const VarId var : kept_) {
      if (program_[var].min == program_[var].max) {
        replace(program_.use(var), program_[var].min);
      } else {
        terms_.over.push_back(var);
      }
    }
    terms_.guard = restated(guard);
    terms_.value = restated(value);
    for (const ExprId left : equations_) {
      terms_.ranges.push_back(equal(program_, left, program_.index(0)));
    }
    for (int i = 0; i < terms_.at.size(); ++i) {
      if (const ExprId index = program_[load].index(i); program_[index].reads) {
        terms_.guard = both(program_, terms_.guard,
                            equal(program_, restated(index), program_.use(terms_.at[i])));
      }
    }
    return terms_;
  }

 private:
  /// Stopping early is safe, since an equation that is left becomes a condition.
  static constexpr int max_rounds = 4 * max_rank;

  /// Lets a coefficient of 1 win over another that spans a little more, since it needs no division.
  static constexpr double unit_coefficient_weight = 1.5;

  constexpr VarId variable(const char* name, ExprId min, ExprId max) {
    return program_.add_var({.name = {name}, .min = min, .max = max});
  }

  constexpr ExprId bound(ExprId id, Side side) const {
    IntervalAnalysis all(program_);
    all.relax_all();
    return all.bound(id, side);
  }

  constexpr bool is_bounded(ExprId id) const {
    return bound(id, Side::lower) != ExprId::none && bound(id, Side::upper) != ExprId::none;
  }

  constexpr VarId unknown_like(const char* name, ExprId id) {
    unknowns_.push_back(variable(name, bound(id, Side::lower), bound(id, Side::upper)));
    return unknowns_.back();
  }

  constexpr bool has_unknowns(ExprId id) const {
    FreeVariables used(graph_);
    used.visit(id);
    for (const VarId var : used.vars) {
      if (unknowns_.contains(var)) {
        return true;
      }
    }
    return false;
  }

  constexpr void replace(ExprId old, ExprId value) {
    Substitution substitute(program_);
    substitute.replace(old, value);
    for (Vector<ExprId>* list : {&equations_, &terms_.ranges, &solutions_}) {
      for (ExprId& each : *list) {
        each = substitute(each);
      }
    }
  }

  /// Makes one division by a constant linear, with new unknowns. Returns whether it found one.
  ///
  ///   e / c  →  q,  e % c  →  m,  and the new equation e = c·q + m
  constexpr bool linearize_a_division() {
    for (const ExprId equation : equations_) {
      for (const Linear sum = linear(program_, equation); const Operand& term : sum.terms) {
        const ExprNode& node = program_[term.expr];
        const bool divides_by_constant = (node.op == Op::floor_div || node.op == Op::floor_mod) &&
                                         rules::positive_divisor(program_, node.rhs()) != 0;
        if (divides_by_constant && has_unknowns(term.expr) &&
            linearize_division(node.lhs(), node.rhs())) {
          return true;
        }
      }
    }
    return false;
  }

  constexpr bool linearize_division(ExprId numerator, ExprId divisor) {
    const ExprId quotient = binary(program_, Op::floor_div, numerator, divisor);
    if (!is_bounded(numerator) || !is_bounded(quotient)) {
      return false;
    }
    // With one name for e, all that is known of it is put together before it is taken apart.
    if (!numerators_.contains(numerator)) {
      numerators_.push_back(numerator);
      names_.push_back(program_.use(unknown_like("e", numerator)));
      equations_.push_back(sub(program_, numerator, names_.back()));
    }
    const VarId q = unknown_like("q", quotient);
    const VarId m = variable("m", program_.index(0), plus(program_, divisor, -1));
    unknowns_.push_back(m);
    for (ExprId& equation : equations_) {
      Linear sum = linear(program_, equation);
      for (int i = sum.terms.size() - 1; i >= 0; --i) {
        const ExprNode& node = program_[sum.terms[i].expr];
        if ((node.op == Op::floor_div || node.op == Op::floor_mod) && node.lhs() == numerator &&
            node.rhs() == divisor) {
          const std::int64_t scale = sum.take(i).scale;
          sum.add(program_, program_.use(node.op == Op::floor_div ? q : m), scale);
          i = sum.terms.size();
        }
      }
      equation = sum.to_expr(program_);
    }
    const ExprId parts =
        add_scaled(program_, program_.use(m), program_.use(q), program_[divisor].bits());
    equations_.push_back(sub(program_, names_[numerators_.find(numerator)], parts));
    return true;
  }

  /// The terms that are unknowns themselves. None if an unknown is inside another term.
  constexpr Vector<Operand> unknowns_in(ExprId equation) const {
    Vector<Operand> found;
    for (const Linear sum = linear(program_, equation); const Operand& term : sum.terms) {
      const bool is_unknown = has_unknowns(term.expr);
      if (is_unknown && program_[term.expr].op != Op::variable) {
        return {};
      }
      if (is_unknown) {
        found.push_back(term);
      }
    }
    return found;
  }

  /// In the equation with fewest unknowns, solves for the one with the widest span. That leaves the
  /// shortest sum.
  constexpr bool solve_one() {
    int best = -1;
    Vector<Operand> unknowns;
    for (int i = 0; i < equations_.size(); ++i) {
      const Vector<Operand> own = unknowns_in(equations_[i]);
      if (!own.empty() && (best < 0 || own.size() < unknowns.size())) {
        best = i;
        unknowns = own;
      }
    }
    if (best < 0) {
      return false;
    }
    Operand chosen = unknowns[0];
    for (const Operand& each : unknowns) {
      if (span_of(each) > span_of(chosen)) {
        chosen = each;
      }
    }
    eliminate(equations_[best], unknowns, chosen);
    return true;
  }

  /// How far the term moves its equation as its variable runs over its range.
  constexpr double span_of(const Operand& term) const {
    const Range range = program_[term.expr].range;
    const auto scale = static_cast<double>(term.scale);
    const double size = scale < 0 ? -scale : scale;
    return (size == 1 ? unit_coefficient_weight : size) *
           (static_cast<double>(range.max) - static_cast<double>(range.min) + 1);
  }

  /// In c·v + rest = known, only every c-th value of the rest can serve. A new variable counts
  /// those: for 2·o + r = j with r < 3, o becomes j / 2 - t, and r becomes j % 2 + 2·t, with t < 2.
  constexpr void eliminate(ExprId equation, const Vector<Operand>& unknowns,
                           const Operand& chosen) {
    const std::int64_t sign = chosen.scale < 0 ? -1 : 1;
    const std::int64_t step = sign * chosen.scale;
    ExprId value = add_scaled(program_, affine(program_, chosen.expr, step, 0), equation, -sign);
    if (step > 1) {
      ExprId rest = program_.index(0);
      for (const Operand& each : unknowns) {
        if (each.expr != chosen.expr) {
          rest = add_scaled(program_, rest, each.expr, sign * each.scale);
        }
      }
      const ExprId least = bound(rest, Side::lower);
      const ExprId last =
          divide_down(program_, sub(program_, bound(rest, Side::upper), least), step);
      value = divide_down(program_, sub(program_, add(program_, value, rest), least), step);
      if (!program_.is_constant(last, 0)) {
        kept_.push_back(variable("t", program_.index(0), last));
        value = sub(program_, value, program_.use(kept_.back()));
      }
    }
    numerators_.truncate(0);
    names_.truncate(0);
    const VarId var = program_[chosen.expr].var();
    unknowns_.erase(unknowns_.find(var));
    replace(chosen.expr, value);
    terms_.ranges.push_back(at_most(program_, program_[var].min, value));
    terms_.ranges.push_back(at_most(program_, value, program_[var].max));
  }

  Graph& graph_;
  Program& program_;
  Vector<VarId> vars_;
  Vector<ExprId> solutions_;  ///< One for each of those
  Vector<VarId> unknowns_;
  Vector<VarId> kept_;         ///< Summed over, and never solved for
  Vector<ExprId> equations_;   ///< Each is 0.
  Vector<ExprId> numerators_;  ///< Of the divisions that have been made linear
  Vector<ExprId> names_;       ///< A variable for each of those
  Terms terms_{};
};

}  // namespace weft::detail::autodiff
