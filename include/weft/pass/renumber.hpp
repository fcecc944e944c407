// Gives loops that a user's pass has made the variables that the passes of lowering rely on.
#pragma once

#include <utility>
#include <vector>

#include <weft/lower/nest/instantiate.hpp>
#include <weft/module/rebinding.hpp>

namespace weft::detail {

/// Afterwards each variable is newer than those around it, and that of a loop has the loop's range.
class Renumbering {
 public:
  explicit Renumbering(Program& program) : program_(program) {}

  StmtId visit(StmtId id) {
    if (id == StmtId::none) {
      return id;
    }
    StmtNode node = with_new_variables(program_[id]);
    if (node.kind == StmtKind::loop && program_[node.extent()].reads) {
      // The body may change what the extent has read.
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
