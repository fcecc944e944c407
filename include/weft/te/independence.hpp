// Dependence analysis for imperative code: shows that a loop carries no dependence, so that it can
// be parallel or vectorized.
//
//   for i: for j < 4: out[4 * i + j] = ..    independent: iteration i touches [4 * i, 4 * i + 3]
//   for i: out[i + 1] = out[i]               refused: it touches [i, i + 1], and moves by only 1
//
// The test is conservative: what it cannot prove independent is refused.
#pragma once

#include <weft/arith/interval.hpp>

namespace weft::detail {

/// The iterations are independent if each buffer that they write has a dimension in which their
/// footprints, reads included, are disjoint.
class Independence {
 public:
  constexpr Independence(Program& program, VarId var, StmtId body)
      : program_(program), var_(var), inside_(program) {
    LoadCollector reads(program);
    for_each_stmt(program, body, [&](const StmtNode& node) {
      if (node.var != VarId::none) {
        inside_.relax(node.var);
      }
      private_.append(node.buffers.first, node.buffers.count);
      reads.visit(node.target);
      reads.visit(node.operand);
      const BufferId buffer = program[node.target].buffer();
      const bool is_view = node.kind == StmtKind::argument && node.target != ExprId::none;
      if (is_view) {
        viewed_.push_back(buffer);
      }
      const bool writes = is_view ? node.flag() != StmtFlag::plain : node.kind == StmtKind::store;
      if (writes && !written_.contains(buffer)) {
        written_.push_back(buffer);
      }
    });
    accesses_ = reads.loads();
  }

  /// A buffer that may carry a dependence between iterations, or none.
  constexpr BufferId first_conflict() {
    for (const BufferId buffer : written_) {
      bool is_disjoint = private_.contains(buffer);
      for (int i = 0; !is_disjoint && i < program_[buffer].shape.size(); ++i) {
        is_disjoint = !viewed_.contains(buffer) && has_disjoint_footprints(buffer, i);
      }
      if (!is_disjoint) {
        return buffer;
      }
    }
    return BufferId::none;
  }

 private:
  /// Whether the footprint in `dimension` moves further with each iteration than it is wide.
  constexpr bool has_disjoint_footprints(BufferId buffer, int dimension) {
    Interval hull;
    for (const ExprId access : accesses_) {
      if (program_[access].buffer() != buffer) {
        continue;
      }
      const Interval own = inside_.interval(program_[access].index(dimension));
      if (own.min == ExprId::none || own.max == ExprId::none) {
        return false;
      }
      hull.min = hull.min == ExprId::none ? own.min : minimum(program_, hull.min, own.min);
      hull.max = hull.max == ExprId::none ? own.max : maximum(program_, hull.max, own.max);
    }
    const ExprId step = step_of(hull.min);
    const ExprId width = sub(program_, hull.max, hull.min);
    return step != ExprId::none && (proves_less(program_, width, step) ||
                                    proves_less(program_, width, negate(program_, step)));
  }

  /// What `index` grows by with each iteration; none unless that is always the same.
  constexpr ExprId step_of(ExprId index) {
    IntervalAnalysis iteration(program_);
    iteration.relax(var_);
    const ExprId own = program_.use(var_);
    const Linear sum = linear(program_, index);
    Linear step;
    for (const Operand& term : sum.terms) {
      const ExprNode& node = program_[term.expr];
      if (term.expr == own) {
        step.add_constant(term.scale);
      } else if (node.op == Op::mul && node.rhs() == own && !iteration.varies(node.lhs())) {
        step.add(program_, node.lhs(), term.scale);
      } else if (node.op == Op::mul && node.lhs() == own && !iteration.varies(node.rhs())) {
        step.add(program_, node.rhs(), term.scale);
      } else if (iteration.varies(term.expr)) {
        return ExprId::none;
      }
    }
    return step.to_expr(program_);
  }

  Program& program_;
  VarId var_;
  IntervalAnalysis inside_;
  Vector<ExprId> accesses_;
  Vector<BufferId> written_;
  Vector<BufferId> viewed_;   ///< Given whole to a function
  Vector<BufferId> private_;  ///< Allocated in each iteration
};

}  // namespace weft::detail
