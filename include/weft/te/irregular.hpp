// Recognizes the two kinds of irregular reduction in its predicate. Both are ordinary reductions
// over a rectangle, so every primitive applies to them, and only their speed needs more:
//
//   a range from data    Σ k < n where k < count[i]: ..     The loop over k can end early.
//   a scatter            Σ p < n where bin == label[p]: ..  Inside p, one bin is all there is to
//   do.
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/te/operation.hpp>

namespace weft::detail {

constexpr void add_conjuncts(const Program& program, ExprId id, Vector<ExprId>& conjuncts) {
  constexpr int most = 64;  // The parts of a shared condition could be exponentially many.
  if (const ExprNode& node = program[id]; node.op == Op::logical_and && conjuncts.size() < most) {
    add_conjuncts(program, node.lhs(), conjuncts);
    add_conjuncts(program, node.rhs(), conjuncts);
  } else {
    conjuncts.push_back(id);
  }
}

/// In the order in which they are evaluated.
constexpr Vector<ExprId> conjuncts_of(const Program& program, ExprId predicate) {
  Vector<ExprId> conjuncts;
  if (predicate != ExprId::none) {
    add_conjuncts(program, predicate, conjuncts);
  }
  return conjuncts;
}

constexpr bool depends_on_any(const Program& program, ExprId id, const Vector<VarId>& vars) {
  bool does = false;
  for (const VarId var : vars) {
    does = does || depends_on(program, id, var);
  }
  return does;
}

/// The one value of `var` at which `condition` holds, if that is an equation in it; otherwise none.
constexpr ExprId solve_for(Program& program, ExprId condition, VarId var) {
  const ExprNode& node = program[condition];
  if (node.op != Op::equal || program[node.lhs()].type != Type::index) {
    return ExprId::none;
  }
  Linear rest = difference(program, node.lhs(), node.rhs());
  for (int i = 0; i < rest.terms.size() && !rest.overflowed; ++i) {
    if (const Operand term = rest.terms[i];
        term.expr == program.use(var) && (term.scale == 1 || term.scale == -1)) {
      rest.take(i);
      const ExprId value = affine(program, rest.to_expr(program), -term.scale, 0);
      return depends_on(program, value, var) ? ExprId::none : value;
    }
  }
  return ExprId::none;
}

/// Whether `condition` is `x < limit`, where only the limit is data.
constexpr bool is_limit_from_data(const Program& program, ExprId condition) {
  const ExprNode& node = program[condition];
  return node.op == Op::less && program[node.lhs()].type == Type::index &&
         !program[node.lhs()].reads && program[node.rhs()].reads;
}

constexpr bool has_range_from_data(const Program& program, const Formula& formula) {
  bool has = false;
  const Vector<ExprId> conjuncts = conjuncts_of(program, formula.predicate);
  for (const ExprId condition : conjuncts) {
    has = has || (is_limit_from_data(program, condition) &&
                  depends_on_any(program, program[condition].lhs(), formula.reduce_axes) &&
                  !depends_on(program, program[condition].rhs(), formula.reduce_axes.back()));
  }
  return has;
}

/// The axes of a reduction, by their positions, in the order that suits a scatter. Its reduction
/// loops go between `outer` and `inner`.
struct ScatterOrder {
  Vector<int> outer;
  Vector<int> inner;
  Vector<int> targets;  ///< Those of `inner` that each term decides; none if it is no scatter

  constexpr ScatterOrder(Program& program, const Vector<VarId>& axes, const Formula& formula) {
    const Vector<ExprId> conjuncts = conjuncts_of(program, formula.predicate);
    Vector<VarId> needed;
    for (int i = 0; i < axes.size(); ++i) {
      for (const ExprId condition : conjuncts) {
        const ExprId value = solve_for(program, condition, axes[i]);
        if (value != ExprId::none && !targets.contains(i) && !needed.contains(axes[i]) &&
            depends_on_any(program, value, formula.reduce_axes)) {
          targets.push_back(i);
          note_axes_in(program, value, axes, needed);
        }
      }
    }
    Vector<int> last;
    for (int i = 0; i < axes.size() && !targets.empty(); ++i) {
      if (i < targets[0]) {
        outer.push_back(i);
      } else if (!targets.contains(i)) {
        (needed.contains(axes[i]) ? inner : last).push_back(i);
      }
    }
    inner.append(targets);
    inner.append(last);
  }

 private:
  static constexpr void note_axes_in(const Program& program, ExprId value,
                                     const Vector<VarId>& axes, Vector<VarId>& found) {
    for (const VarId axis : axes) {
      if (depends_on(program, value, axis)) {
        found.push_back(axis);
      }
    }
  }
};

}  // namespace weft::detail
