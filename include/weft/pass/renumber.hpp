// Gives a function new variables after a user's pass has edited it.
//
// Lowering takes an expression's newest variable to be its innermost, and a loop variable's range
// to be that of its loop. A user who swaps two loops or makes a new one need not keep either true.
// So each loop and let gets a new variable, in the order of nesting:
//
//   for v2 < m:                     for v3 < m:
//     for v1 < n: A[v1] += v2   →     for v4 < n: A[v4] += v3
//
// An extent that reads memory is first bound to a let. Nothing else changes but names, so no result
// does.
#pragma once

#include <utility>
#include <vector>

#include <weft/arith/instantiate.hpp>
#include <weft/module/rebinding.hpp>

namespace weft::detail {

class Renumbering {
 public:
  explicit Renumbering(Program& program) : program_(program) {}

  StmtId visit(StmtId id) {
    if (id == StmtId::none) {
      return id;
    }
    StmtNode node = with_new_variables(program_[id]);
    if (node.kind == StmtKind::loop && program_[node.extent()].reads) {
      // The body may overwrite what the extent reads, so the extent is evaluated once, ahead of it.
      const VarId count = program_.add_var({.name = {"count"}});
      const ExprId extent = std::exchange(node.operand, program_.use(count));
      return program_.let(count, extent, finish(node));
    }
    return finish(node);
  }

 private:
  WEFT_NOINLINE StmtNode with_new_variables(StmtNode node) {
    Substitution substitute(program_);
    for (const auto& [old, fresh] : scope_) {
      substitute.replace(variable_node(program_, old), program_.use(fresh));
    }
    node.operand = substitute(node.operand);
    node.target = substitute(node.target);
    return node;
  }

  StmtId finish(StmtNode node) {
    if (binds_variable(node)) {
      const VarId fresh = variable_for(node);
      scope_.emplace_back(std::exchange(node.var, fresh), fresh);
    }
    Vector<StmtId> children;
    for (const StmtId child : node.children) {
      children.push_back(visit(child));
    }
    if (binds_variable(node)) {
      scope_.pop_back();
    }
    return remake(program_, node, children);
  }

  WEFT_NOINLINE VarId variable_for(const StmtNode& binder) {
    Var var{.name = program_[binder.var].name, .type = program_[binder.var].type};
    if (binder.kind == StmtKind::loop) {
      var.min = program_.index(0);
      var.max = plus(program_, binder.extent(), -1);
    }
    return program_.add_var(std::move(var));
  }

  Program& program_;
  std::vector<std::pair<VarId, VarId>> scope_;
};

}  // namespace weft::detail
