// Copies a whole buffer in a launch that has one thread for each element.
#pragma once

#include <weft/lower/nest/grid.hpp>

namespace weft::detail {

constexpr StmtId copy_on_device(Program& program, BufferId from, BufferId to) {
  constexpr int threads = 256;
  const Vector<ExprId> extents = program[to].extents;
  ExprId count = program.index(1);
  for (const ExprId extent : extents) {
    count = mul(program, count, extent);
  }
  Grid grid;
  grid.open(program);
  Grid::set_extent(program, grid[LoopKind::block_x], divide_up(program, count, threads));
  Grid::set_extent(program, grid[LoopKind::thread_x], program.index(threads));
  const ExprId position = add_scaled(program, program.use(grid[LoopKind::thread_x].var),
                                     program.use(grid[LoopKind::block_x].var), threads);
  Vector<ExprId> indices;
  ExprId rest = position;
  for (int i = extents.size() - 1; i >= 0; --i) {
    indices.insert(0, i == 0 ? rest : binary(program, Op::floor_mod, rest, extents[i]));
    rest = binary(program, Op::floor_div, rest, extents[i]);
  }
  const StmtId copy = program.store(program.load(to, indices), program.load(from, indices));
  return grid.around(program, program.branch(less(program, position, count), copy));
}

}  // namespace weft::detail
