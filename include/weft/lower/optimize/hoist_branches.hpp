// Loop unswitching: moves a branch out of the loops that do not affect its condition.
//
//   for i: (if c: a else: b)    →    if c: (for i: a) else: (for i: b)
//
// The condition must read no memory, so the body cannot change it, and it is safe to evaluate even
// if the loop is empty. Parallel loops and launches stay whole.
#pragma once

#include <weft/ir/visit.hpp>

namespace weft::detail {

/// `loop` around `body`, under the invariant branches that `body` starts with.
/// Requires: `body` has no branch left to hoist out of its own loops.
constexpr StmtId unswitch(Program& program, const StmtNode& loop, StmtId body) {
  const StmtNode& node = program[body];
  if (node.kind != StmtKind::branch || program[node.condition()].reads ||
      program[node.condition()].last_var >= loop.var) {
    return program.loop(loop.loop_kind, loop.var, loop.extent(), body);
  }
  const StmtId taken = unswitch(program, loop, node.body());
  return program.branch(node.condition(), taken, unswitch(program, loop, node.otherwise()));
}

constexpr StmtId hoist_branches(Program& program, StmtId id) {
  const StmtNode& node = program[id];
  if (node.kind == StmtKind::loop && node.loop_kind != LoopKind::parallel &&
      !is_launched(node.loop_kind)) {
    return unswitch(program, node, hoist_branches(program, node.body()));
  }
  return map_children(program, id, [&](StmtId child) { return hoist_branches(program, child); });
}

}  // namespace weft::detail
