// Storage flattening: turns the indices of each access into one offset.
//
//   A[i, j]  →  A[(i - origin0) * stride0 + (j - origin1) * stride1]
//
// The origin is the first element of the region that is allocated. A tensor that lives in another's
// buffer is redirected to it. No buffer depends on a loop variable after this pass, so later passes
// may copy statements.
#pragma once

#include <weft/arith/rewrite.hpp>

namespace weft::detail {

/// Gives each view of a call the strides of the dimensions that it names.
constexpr StmtId fill_in_strides(Program& program, StmtId id, BufferId viewed = BufferId::none) {
  const StmtNode& node = program[id];
  if (node.kind == StmtKind::argument && node.target == ExprId::none &&
      node.operand == ExprId::none) {
    return program.statement(StmtKind::argument, ExprId::none,
                             program[viewed].strides[node.payload]);
  }
  return map_children(program, id, [&](StmtId child) {
    return fill_in_strides(program, child, program[node.target].buffer());
  });
}

constexpr StmtId flatten(Program& program, StmtId body) {
  LoadRewriter to_offsets(program, [&](ExprId id) {
    const ExprNode& access = program[id];
    const Buffer& buffer = program[access.buffer()];
    Linear offset;
    for (int i = 0; i < access.operands.size(); ++i) {
      const ExprId index =
          buffer.origin.empty() ? access.index(i) : sub(program, access.index(i), buffer.origin[i]);
      const ExprNode& stride = program[buffer.strides[i]];
      if (stride.op == Op::constant) {
        offset.add(program, index, stride.bits());
      } else {
        offset.add(program, mul(program, index, buffer.strides[i]));
      }
    }
    return program.load(buffer.home == BufferId::none ? access.buffer() : buffer.home,
                        {offset.to_expr(program)});
  });
  return map_expressions(program, program.has_externals() ? fill_in_strides(program, body) : body,
                         to_offsets);
}

}  // namespace weft::detail
