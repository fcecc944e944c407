// The mutator behind `rewrite_exprs`, `substitute` and `ir::loop`.
//
// A loop's variable carries its range, which the simplifier takes as a fact. So when a rewrite
// changes a loop's extent, the loop gets a new variable with the new range, and so does each loop
// inside it.
//
//   for i < n: A[i] = 0     with n := n + 1     →     for i' < n + 1: A[i'] = 0
#pragma once

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <utility>

#include <weft/arith/simplify.hpp>

namespace weft::detail {

/// As `rebuild`, but with no use of the ranges of variables. A user may be about to give a loop
/// more iterations, and a guard that is written for those must not be proved away first.
inline ExprId rebuild_without_ranges(Program& program, const ExprNode& node,
                                     const Vector<Operand>& operands) {
  const auto constants = std::ranges::count_if(
      operands, [&](const Operand& operand) { return program[operand.expr].op == Op::constant; });
  const bool is_sum =
      node.op == Op::affine || node.op == Op::negate || node.op == Op::add || node.op == Op::sub;
  const bool is_scaling = node.op == Op::mul && constants > 0;
  const bool is_linear = node.type == Type::index && (is_sum || is_scaling);
  if (is_linear || is_lazy(node.op) || constants == operands.size()) {
    return rebuild(program, node, operands);
  }
  return program.intern(node.op, node.type, node.lanes, node.payload, operands.begin(),
                        operands.size());
}

/// Unlike `use`, it stays a variable even if its range has one value.
inline ExprId variable_node(Program& program, VarId var) {
  return program.make(Op::variable, program[var].type, program[var].lanes, {},
                      static_cast<std::int64_t>(var));
}

class Mutator {
 public:
  /// Is called on each node after its operands, unless the node has simplified away. It may be
  /// empty.
  using Step = std::function<ExprId(ExprId)>;

  Mutator(Program& program, Step step) : program_(program), step_(std::move(step)) {}

  /// Replaces `var` by `value`, after the step.
  void bind(VarId var, ExprId value) { values_[var] = value; }

  ExprId expression(ExprId root) {
    return replace_vars(step_ ? apply(root, step_) : root, {&values_, &renewed_});
  }

  StmtId statement(StmtId id) {
    const StmtNode& old = program_[id];
    StmtNode node = old;
    if (node.operand != ExprId::none) {
      node.operand = expression(node.operand);
    }
    if (node.target != ExprId::none) {
      auto offset = [&](ExprId index) { return expression(index); };
      node.target = map_verbatim(program_, node.target, offset);
    }
    // A variable is newer than those of the loops around it, so inner loops are renewed as well.
    if (node.kind == StmtKind::loop && (node.operand != old.operand || !renewed_.empty())) {
      return loop(node.loop_kind, node.var, node.extent(), node.body(), node.flag());
    }
    bool changed = node.operand != old.operand || node.target != old.target;
    Vector<StmtId> children;
    for (const StmtId child : node.children) {
      children.push_back(statement(child));
      changed = changed || children.back() != child;
    }
    return changed ? remake(program_, node, children) : id;
  }

  /// A loop over a new variable, which stands for `var` in `body`.
  StmtId loop(LoopKind kind, VarId var, ExprId extent, StmtId body,
              StmtFlag flag = StmtFlag::plain) {
    const VarId fresh = add_counter(program_, program_[var].name, extent);
    renewed_[var] = variable_node(program_, fresh);
    const StmtId inside = statement(body);
    renewed_.erase(var);
    return program_.loop(kind, fresh, extent, inside, flag);
  }

 private:
  using Values = std::unordered_map<VarId, ExprId>;

  struct Walk {
    Program& program;
    const Step& step;
    IdMap<ExprId, ExprId> results{};

    ExprId operator()(ExprId id) {
      if (results.get(id) == ExprId::none) {
        Vector<Operand> operands;
        const bool changed = map_operands(program[id], *this, operands);
        results.set(id, changed ? finish(program[id], operands) : step(id));
      }
      return results.get(id);
    }

    /// A node that simplifies away leaves only parts that `step` has seen, so it is not called
    /// again.
    ExprId finish(const ExprNode& node, const Vector<Operand>& operands) const {
      const ExprId rebuilt = rebuild_without_ranges(program, node, operands);
      const bool is_simplified_away = program[rebuilt].op != node.op ||
                                      std::ranges::count(operands, rebuilt, &Operand::expr) > 0;
      return is_simplified_away ? rebuilt : step(rebuilt);
    }
  };

  ExprId apply(ExprId root, const Step& step) { return Walk{program_, step}(root); }

  /// Applies each of `tables` in turn.
  ExprId replace_vars(ExprId root, std::initializer_list<const Values*> tables) {
    for (const Values* table : tables) {
      if (!table->empty()) {
        root = apply(root, [&](ExprId id) {
          const ExprNode& node = program_[id];
          const bool is_replaced = node.op == Op::variable && table->contains(node.var());
          return is_replaced ? table->at(node.var()) : id;
        });
      }
    }
    return root;
  }

  Program& program_;
  Step step_;
  Values values_;
  Values renewed_;  ///< The loops around the current statement that have new variables
};

}  // namespace weft::detail
