// Turns the indices of each access into one offset.
#pragma once

#include <weft/arith/rewrite.hpp>

namespace weft::detail {

/// A[i, j]  →  A[(i - origin0) * stride0 + (j - origin1)]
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
    return program.load(access.buffer(), {offset.to_expr(program)});
  });
  return map_expressions(program, body, to_offsets);
}

}  // namespace weft::detail
