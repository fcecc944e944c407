// Whether the iterations of a loop that a user wrote can run in any order.
#pragma once

#include <weft/arith/interval.hpp>

namespace weft::detail {

/// They can if each buffer that they write has a dimension in which every iteration keeps to a
/// block of its own.
class Independence {
 public:
  constexpr Independence(Program& program, VarId var, StmtId body)
      : program_(program), var_(var), inside_(program) {
    LoadCollector reads(program);
    for_each_stmt(program, body, [&](const StmtNode& node) {
      if (node.var != VarId::none) {
        inside_.relax(node.var);
      }
      own_.append(node.buffers.first, node.buffers.count);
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

  /// A buffer through which two iterations may meet, or none.
  constexpr BufferId first_conflict() {
    for (const BufferId buffer : written_) {
      bool apart = own_.contains(buffer);
      for (int i = 0; !apart && i < program_[buffer].shape.size(); ++i) {
        apart = !viewed_.contains(buffer) && keeps_apart(buffer, i);
      }
      if (!apart) {
        return buffer;
      }
    }
    return BufferId::none;
  }

 private:
  constexpr bool keeps_apart(BufferId buffer, int dimension) {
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
  Vector<BufferId> viewed_;  ///< Given whole to a function
  Vector<BufferId> own_;     ///< Allocated in each iteration
};

}  // namespace weft::detail
