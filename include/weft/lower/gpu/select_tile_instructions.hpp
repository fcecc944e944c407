// Selects the instructions that bring tiles from shared memory to the tensor cores, and gives their
// buffers the layout that those need (swizzle.hpp):
//
//   load_rows(A[first : 16 by 64, 16])
//     →  load_matrices(A[swizzled(first + lane % 16 * 64 + lane / 16 * 8) : 8])
//
// A tile that `ldmatrix` cannot read keeps its general load.
#pragma once

#include <weft/lower/gpu/swizzle.hpp>

namespace weft::detail {

class TileInstructionSelector {
 public:
  constexpr TileInstructionSelector(Program& program, const Launch& launch)
      : program_(program),
        launch_(launch),
        swizzles_(program, launch.body),
        relocate_(program, Relocate{swizzles_}) {}

  constexpr StmtId run() { return with_body(program_, launch_, visit(launch_.body)); }

 private:
  struct Relocate {
    const Swizzles& swizzles;

    constexpr ExprId operator()(ExprId access) const { return swizzles.relocated(access); }
  };

  constexpr StmtId visit(StmtId id) {
    StmtNode node = program_[id];
    if (const int factor = loaded_factor(program_, node); factor >= 0) {
      const TileView tile(program_, node.children[0]);
      if (has_aligned_rows(program_, tile)) {
        return load_matrices(tile, factor, node.children[1]);
      }
    }
    if (node.children.count == 0 || node.kind == StmtKind::call) {
      return map_expressions(program_, id, relocate_);
    }
    node.operand = relocate_(node.operand);
    Vector<StmtId> children;
    for (const StmtId child : node.children) {
      children.push_back(visit(child));
    }
    return remake(program_, node, children);
  }

  /// Each eight lanes give the rows in memory of the quarter for one word.
  constexpr StmtId load_matrices(const TileView& tile, int factor, StmtId fragment) {
    const ExprId lane = program_.use(launch_.var(LoopKind::thread_x));
    const ExprId low_bit = digit_of(program_, lane, quarter_side, 2);
    const ExprId high_bit = digit_of(program_, lane, tile_side, 2);
    const bool is_row_first = rows_come_first(factor, tile);
    Linear offset = linear(program_, program_[tile.first].index(0));
    offset.add(program_, digit_of(program_, lane, 1, quarter_side), tile.row);
    offset.add(program_, is_row_first ? low_bit : high_bit, quarter_side * tile.row);
    offset.add(program_, is_row_first ? high_bit : low_bit, quarter_side);
    const ExprId row =
        relocate_(program_.load(program_[tile.first].buffer(), {offset.to_expr(program_)}));
    const WarpOp op = tile.is_transposed ? WarpOp::load_transposed_matrices : WarpOp::load_matrices;
    return warp_call(program_, find_instruction(op),
                     {flat_view(program_, row, {quarter_side, 1}), fragment});
  }

  Program& program_;
  const Launch& launch_;
  Swizzles swizzles_;
  LoadRewriter<Relocate> relocate_;
};

constexpr StmtId select_tile_instructions(Program& program, StmtId body) {
  return map_launches(program, body, [&](StmtId id) {
    const Launch launch(program, id);
    return uses_tensor_cores(program, id) ? TileInstructionSelector(program, launch).run() : id;
  });
}

}  // namespace weft::detail
