// Passes that settle which loops remain, and which of them are serial.
#pragma once

#include <weft/ir/visit.hpp>

namespace weft::detail {

/// for i < 1: body  →  let i = 0: body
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

/// A parallel loop inside another becomes serial: the outer one has the threads already.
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

/// For a function that is to have no vectors.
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
