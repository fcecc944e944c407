// Three small passes that remove loops or make them serial. Each is always safe, since serial order
// is one of the orders that a parallel or vectorized loop allows.
#pragma once

#include <weft/ir/visit.hpp>

namespace weft::detail {

/// Removes loops of extent 1, but for those of a launch, which give it its shape.
///
///   for i < 1: body  →  let i = 0: body
constexpr StmtId remove_unit_loops(Program& program, StmtId id) {
  const StmtId result =
      map_children(program, id, [&](StmtId child) { return remove_unit_loops(program, child); });
  const StmtNode& node = program[result];
  if (node.kind == StmtKind::loop && program.is_constant(node.extent(), 1) &&
      !is_launched(node.loop_kind)) {
    // A variable that is known to be 0 has never been used.
    const bool is_used = program.use(node.var) != program.index(0);
    return is_used ? program.let(node.var, program.index(0), node.body()) : node.body();
  }
  return result;
}

/// Removes nested parallelism, since the outer loop has the threads already.
///
///   parallel for i: parallel for j: body  →  parallel for i: for j: body
constexpr StmtId serialize_inner_loops(Program& program, StmtId id, bool in_parallel = false) {
  const StmtNode& node = program[id];
  const bool parallel = node.kind == StmtKind::loop && node.loop_kind == LoopKind::parallel;
  if (parallel && in_parallel) {
    const StmtId body = serialize_inner_loops(program, node.body(), true);
    return program.loop(LoopKind::serial, node.var, node.extent(), body);
  }
  return map_children(program, id, [&](StmtId child) {
    return serialize_inner_loops(program, child, in_parallel || parallel);
  });
}

/// Stands in for the vectorizer when that is turned off, since back ends take no vectorized loops.
///
///   vectorized for i: body  →  for i: body
constexpr StmtId serialize_vector_loops(Program& program, StmtId id) {
  const StmtId result = map_children(
      program, id, [&](StmtId child) { return serialize_vector_loops(program, child); });
  const StmtNode& node = program[result];
  if (node.loop_kind == LoopKind::vectorized) {
    return program.loop(LoopKind::serial, node.var, node.extent(), node.body());
  }
  return result;
}

}  // namespace weft::detail
