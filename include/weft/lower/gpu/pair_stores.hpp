// Stores a tensor core's accumulators in pairs. A lane holds two pairs of neighbouring columns, but
// its loop over them is plain:
//
//   unrolled for j < 4:                            unrolled for pair < 2:
//     C[first + j / 2 * 8 + j % 2] = tile[j]  →      vectorized for l < 2:
//                                                      C[first + pair * 8 + l] = tile[pair * 2 + l]
#pragma once

#include <weft/arith/instantiate.hpp>
#include <weft/isa/mma.hpp>
#include <weft/lower/nest/tails.hpp>
#include <weft/lower/optimize/hoist_invariants.hpp>

namespace weft::detail {

/// Whether the loop is one store to memory that it does not read, at a multiple of 2 plus its
/// parity.
constexpr bool stores_pairs(Program& program, const StmtNode& loop) {
  StmtId inner = loop.body();
  while (program[inner].kind == StmtKind::branch && program[inner].otherwise() == StmtId::none) {
    inner = program[inner].body();
  }
  const StmtNode& store = program[inner];
  if (loop.loop_kind != LoopKind::unrolled || store.kind != StmtKind::store ||
      !program.is_constant(loop.extent(), fragment_elements / 2)) {
    return false;
  }
  const ExprNode& target = program[store.target];
  const ExprId iteration = program.use(loop.var);
  const ExprId parity = binary(program, Op::floor_mod, iteration, program.index(2));
  const ExprId column =
      add_scaled(program, parity, divide_down(program, iteration, 2), quarter_side);
  bool are_independent = true;
  for_each_stmt(program, loop.body(), [&](const StmtNode& node) {
    are_independent = are_independent && !reads_any(program, node.operand, {target.buffer()});
  });
  return are_independent && program[target.buffer()].storage != Storage::stack &&
         !program[target.index(0)].reads &&
         !mentions(program, sub(program, target.index(0), column), loop.var);
}

constexpr StmtId pair_columns(Program& program, StmtId id) {
  const StmtNode& node = program[id];
  if (node.kind != StmtKind::loop || !stores_pairs(program, node)) {
    return map_children(program, id, [&](StmtId child) { return pair_columns(program, child); });
  }
  const ExprId two = program.index(2);
  const VarId pair = add_counter(program, {program[node.var].name, ".pair"}, two);
  const VarId lane = add_counter(program, {program[node.var].name, ".lane"}, two);
  Substitution split(program);
  split.bind(node.var, add_scaled(program, program.use(lane), program.use(pair), 2));
  const StmtId body = instantiate(program, node.body(), split);
  return program.loop(LoopKind::unrolled, pair, two,
                      program.loop(LoopKind::vectorized, lane, two, body));
}

constexpr StmtId pair_stores(Program& program, StmtId body) {
  return map_launches(program, body, [&](StmtId id) {
    return uses_tensor_cores(program, id) ? pair_columns(program, id) : id;
  });
}

}  // namespace weft::detail
