// Rewrites the expressions of statements, and keeps the range of each loop's variable true.
#pragma once

#include <functional>
#include <unordered_map>
#include <utility>

#include <weft/arith/simplify.hpp>

namespace weft::detail {

class Rebinding {
 public:
  /// Sees each node once its operands are done. It may be empty.
  using Step = std::function<ExprId(ExprId)>;

  Rebinding(Program& program, Step step) : program_(program), step_(std::move(step)) {}

  /// Replaces `var` by `value`, after the step.
  void bind(VarId var, ExprId value) { values_[var] = value; }

  ExprId expression(ExprId root) {
    return replace_vars(
        step_ ? apply(root, [&](ExprId /*old*/, ExprId id) { return step_(id); }) : root,
        {&values_, &renewed_});
  }

  StmtId statement(StmtId id) {
    const StmtNode& old = program_[id];
    StmtNode node = old;
    if (node.operand != ExprId::none) {
      node.operand = expression(node.operand);
    }
    if (node.kind == StmtKind::store) {
      auto offset = [&](ExprId index) { return expression(index); };
      node.target = map_verbatim(program_, node.target, offset);
    }
    // A variable is newer than those of the loops around it, so inner loops are renewed as well.
    if (node.kind == StmtKind::loop && (node.operand != old.operand || !renewed_.empty())) {
      return loop(node.loop_kind, node.var, node.extent(), node.body());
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
  StmtId loop(LoopKind kind, VarId var, ExprId extent, StmtId body) {
    const VarId fresh = program_.add_var(
        {.name = program_[var].name, .min = program_.index(0), .max = plus(program_, extent, -1)});
    renewed_[var] = program_.use(fresh);
    const StmtId inside = statement(body);
    renewed_.erase(var);
    return program_.loop(kind, fresh, extent, inside);
  }

 private:
  using Values = std::unordered_map<VarId, ExprId>;

  /// Gets a node as it was, and as it is with its new operands.
  using Finish = std::function<ExprId(ExprId, ExprId)>;

  struct Walk {
    Program& program;
    const Finish& finish;
    IdMap<ExprId, ExprId> results{};

    ExprId operator()(ExprId id) {
      ExprId result = results.get(id);
      if (result == ExprId::none) {
        result = finish(id, map_simplified(program, id, *this));
        results.set(id, result);
      }
      return result;
    }
  };

  ExprId apply(ExprId root, const Finish& finish) { return Walk{program_, finish}(root); }

  /// Applies each of `tables` in turn.
  ExprId replace_vars(ExprId root, std::initializer_list<const Values*> tables) {
    for (const Values* table : tables) {
      if (!table->empty()) {
        root = apply(root, [&](ExprId old, ExprId id) {
          const ExprNode& node = program_[old];
          return node.op == Op::variable && table->contains(node.var()) ? table->at(node.var())
                                                                        : id;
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
