// Takes a fused loop apart again, for the views in which its rows do not follow one another:
//
//   vectorized for f < m * n:              for row < m:
//     in[stride * (f / n) + f % n]    →      vectorized for column < n:
//                                              in[stride * row + column]
//
// The iterations keep their order. The loop may start and end anywhere in a row.
#pragma once

#include <weft/arith/instantiate.hpp>
#include <weft/lower/vector/lanes.hpp>

namespace weft::detail {

/// `remainder` is `(start + var) % length`, of the variable of `loop`. Requires: `length` is
/// positive.
constexpr StmtId unfuse(Program& program, const StmtNode& loop, ExprId remainder) {
  const ExprId position = program[remainder].lhs();
  const ExprId length = program[remainder].rhs();
  const ExprId start = sub(program, position, program.use(loop.var));
  const ExprId end = add(program, start, loop.extent());
  const ExprId first_row = binary(program, Op::floor_div, start, length);
  const ExprId last_row = binary(program, Op::floor_div, plus(program, end, -1), length);
  const ExprId rows = extent_of(program, {first_row, last_row});
  const VarId row_var = add_counter(program, {program[loop.var].name, ".row"}, rows);
  const ExprId row = add(program, first_row, program.use(row_var));
  const ExprId origin = mul(program, row, length);
  const ExprId first = at_least_zero(program, sub(program, start, origin));
  const ExprId columns = sub(program, minimum(program, length, sub(program, end, origin)), first);
  const VarId column_var = add_counter(program, {program[loop.var].name, ".column"}, columns);
  const ExprId column = add(program, first, program.use(column_var));

  Substitution substitute(program);
  substitute.replace(remainder, column);
  substitute.replace(binary(program, Op::floor_div, position, length), row);
  substitute.bind(loop.var, sub(program, add(program, origin, column), start));
  const StmtId body = instantiate(program, loop.body(), substitute);
  return program.loop(LoopKind::serial, row_var, rows,
                      program.loop(LoopKind::vectorized, column_var, columns, body, loop.flag()));
}

}  // namespace weft::detail
