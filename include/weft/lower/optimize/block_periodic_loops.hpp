// Takes a branch that is due once in a long period, as the carry of a sum is, out of its hot loop.
// With the branch inside, g++ spills the accumulators of a register tile in every iteration.
//
//   for k < n:                          for block < ceil(n / 1024):
//     acc += a[k]                  →      for step < min(1024, n - 1024 * block):
//     if (k + 1) % 1024 == 0:               let k = 1024 * block + step: acc += a[k]
//       carry                             if (the last k + 1) % 1024 == 0: carry
//
// The iterations keep their order, and each block ends with the only one in which the branch can be
// taken. The old variable is bound inside the new ones, which spares a copy of the body. So no pass
// that relies on the order of variables may run after this one.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/ir/hints.hpp>

namespace weft::detail {

/// `loop` in blocks, or none if its body does not end with such a branch.
constexpr StmtId in_blocks(Program& program, const StmtNode& loop) {
  const StmtNode& body = program[loop.body()];
  if (loop.loop_kind != LoopKind::serial || body.kind != StmtKind::block ||
      body.children.count < 2) {
    return StmtId::none;
  }
  if (program[body.children[0]].kind == StmtKind::allocate) {
    return StmtId::none;  // The accumulators live within an iteration, away from the branch.
  }
  const StmtId last = body.children[body.children.count - 1];
  if (!is_seldom_taken(program, program[last]) || program[last].otherwise() != StmtId::none) {
    return StmtId::none;
  }
  const ExprNode& test = program[program[last].condition()];
  const ExprNode& phase = program[test.lhs()];
  const std::int64_t period = program[phase.rhs()].bits();
  const ExprId count = sub(program, phase.lhs(), program.use(loop.var));
  if (!program.is_constant(test.rhs(), 0) || program[count].last_var >= loop.var ||
      program[count].reads || program[loop.extent()].reads) {
    return StmtId::none;
  }
  // The first block is short by what the loops around have already counted.
  const ExprId done = binary(program, Op::floor_mod, plus(program, count, -1), phase.rhs());
  const ExprId blocks = divide_up(program, add(program, loop.extent(), done), period);
  const VarId block = add_counter(program, {program[loop.var].name, ".block"}, blocks);
  const ExprId origin = sub(program, affine(program, program.use(block), period, 0), done);
  const ExprId start = at_least_zero(program, origin);
  const ExprId end = minimum(program, plus(program, origin, period), loop.extent());
  const ExprId steps = sub(program, end, start);
  const VarId step = add_counter(program, {program[loop.var].name, ".step"}, steps);

  Vector<StmtId> hot;
  hot.append(body.children.first, body.children.count - 1);
  const StmtId iteration =
      program.let(loop.var, add(program, start, program.use(step)), program.block(hot));
  Substitution at_end(program);
  at_end.bind(loop.var, plus(program, end, -1));
  const StmtId inner = program.loop(LoopKind::serial, step, steps, iteration);
  return program.loop(LoopKind::serial, block, blocks,
                      program.block({inner, map_expressions(program, last, at_end)}));
}

constexpr StmtId block_periodic_loops(Program& program, StmtId id) {
  const StmtNode& node = program[id];
  if (node.kind == StmtKind::loop) {
    if (const StmtId blocks = in_blocks(program, node); blocks != StmtId::none) {
      return blocks;
    }
  }
  return map_children(program, id,
                      [&](StmtId child) { return block_periodic_loops(program, child); });
}

}  // namespace weft::detail
