// Copies a statement under a substitution, with fresh variables for its loops and lets.
//
//   for j < n - i: S(i, j),  with i = 0    →    for j' < n: S(0, j')
//
// A variable has one range, which the simplifier trusts. The copy's ranges may differ from the
// original's, so the two cannot share variables.
#pragma once

#include <weft/arith/rewrite.hpp>

namespace weft::detail {

constexpr bool binds_variable(const StmtNode& node) {
  return node.kind == StmtKind::loop || node.kind == StmtKind::let;
}

constexpr StmtId copy_with(Program& program, StmtId id, Substitution& substitute,
                           const IdMap<VarId, VarId>& renewed) {
  if (id == StmtId::none) {
    return id;
  }
  StmtNode node = program[id];
  if (node.var != VarId::none && renewed.get(node.var) != VarId::none) {
    node.var = renewed.get(node.var);
  }
  node.operand = substitute(node.operand);
  node.target = substitute(node.target);
  if (node.kind == StmtKind::branch && program[node.condition()].op == Op::constant) {
    return copy_with(program, program.is_true(node.condition()) ? node.body() : node.otherwise(),
                     substitute, renewed);
  }
  Vector<StmtId> children;
  for (const StmtId child : node.children) {
    children.push_back(copy_with(program, child, substitute, renewed));
  }
  return remake(program, node, children);
}

/// Each variable that `body` binds gets a new one, in the same order, whose limits are substituted
/// too. Requires: `body` has been flattened, so that no buffer depends on its variables.
constexpr StmtId instantiate(Program& program, StmtId body, Substitution& substitute) {
  Vector<VarId> bound;
  for_each_stmt(program, body, [&](const StmtNode& node) {
    if (binds_variable(node) && !bound.contains(node.var)) {
      int position = bound.size();
      while (position > 0 && bound[position - 1] > node.var) {
        --position;
      }
      bound.insert(position, node.var);
    }
  });
  IdMap<VarId, VarId> renewed;
  for (const VarId var : bound) {
    Var copy = program[var];
    copy.min = substitute(copy.min);
    copy.max = substitute(copy.max);
    renewed.set(var, program.add_var(std::move(copy)));
    substitute.bind(var, program.use(renewed.get(var)));
  }
  return copy_with(program, body, substitute, renewed);
}

}  // namespace weft::detail
