// A GPU's warp-level instructions, and the lane layouts of its tensor cores.
//
// Each instruction is a call that all 32 threads of a warp make together. A tile is 16 by 16, and a
// fragment is the 8 elements of it that one lane holds: a pair in each of four 8 by 8 quarters.
//
//                column 0 1   2 3   4 5   6 7
//        row 0     lane  0     1     2     3        one quarter
//        row 1     lane  4     5     6     7
//        ...
#pragma once

#include <cstdint>
#include <string_view>

#include <weft/ir/launch.hpp>

namespace weft::detail {

inline constexpr int quarter_side = tile_side / 2;
inline constexpr int quad_lanes = 4;  ///< That hold one row of a quarter
inline constexpr int fragment_words = 4;
inline constexpr int fragment_elements = 8;

/// The arguments of each are given in parentheses.
enum class WarpOp : std::uint8_t {
  none,
  /// (out element, value, lane): the element gets the value that that lane has given.
  shuffle,
  /// (tile, out fragment), for the A operand. The tile's second dimension is K.
  load_rows,
  /// The same, for the B operand.
  load_columns,
  /// (8 elements, out fragment): lanes 8q to 8q + 7 give the rows of the quarter for word q.
  load_matrices,
  /// The same, but they give its columns.
  load_transposed_matrices,
  /// (fragment, fragment, inout 8 floats): adds the first tile times the transpose of the second.
  mma,
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are the columns of a table.
struct WarpInstruction {
  const char* name;  ///< It is saved in files, so it never changes.
  WarpOp op;
  int arguments;
  const char* ptx = "";
  Type factor = Type::float32;  ///< Of a product; float32 for all else
};

inline constexpr WarpInstruction warp_instructions[] = {
    {"", WarpOp::none, 0},
    {"weft.shuffle", WarpOp::shuffle, 3},
    {"weft.load_rows", WarpOp::load_rows, 2},
    {"weft.load_columns", WarpOp::load_columns, 2},
    {"weft.load_matrices", WarpOp::load_matrices, 2, "ldmatrix.sync.aligned.m8n8.x4.shared.b16"},
    {"weft.load_transposed_matrices", WarpOp::load_transposed_matrices, 2,
     "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16"},
    {"weft.mma_float16", WarpOp::mma, 3, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
     Type::float16},
    {"weft.mma_bfloat16", WarpOp::mma, 3, "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32",
     Type::bfloat16},
};

/// Its `op` is `none` if the table has no such row.
constexpr const WarpInstruction& find_instruction(WarpOp op, Type factor = Type::float32) {
  for (const WarpInstruction& row : warp_instructions) {
    if (row.op == op && row.factor == factor) {
      return row;
    }
  }
  return warp_instructions[0];
}

/// Its `op` is `none` unless the statement calls one of the table.
constexpr const WarpInstruction& instruction_of(const Program& program, const StmtNode& node) {
  for (const WarpInstruction& row : warp_instructions) {
    if (node.kind == StmtKind::call && program[node.external()].name.view() == row.name) {
      return row;
    }
  }
  return warp_instructions[0];
}

constexpr StmtId warp_call(Program& program, const WarpInstruction& instruction,
                           const Vector<StmtId>& arguments) {
  return program.statement(StmtKind::call, {}, {}, arguments,
                           program.add_external({{instruction.name}, {}}));
}

constexpr bool suits_tensor_cores(Type factor) {
  return find_instruction(WarpOp::mma, factor).op != WarpOp::none;
}

constexpr WarpOp fragment_load(int factor) {
  return factor == 0 ? WarpOp::load_rows : WarpOp::load_columns;
}

/// Which operand of a product the statement loads from a tile: 0 for A, 1 for B, or -1 for neither.
constexpr int loaded_factor(const Program& program, const StmtNode& node) {
  const WarpOp op = instruction_of(program, node).op;
  if (op == WarpOp::load_rows) {
    return 0;
  }
  return op == WarpOp::load_columns ? 1 : -1;
}

constexpr bool uses_tensor_cores(const Program& program, StmtId id) {
  return any_stmt(program, id,
                  [&](const StmtNode& node) { return loaded_factor(program, node) >= 0; });
}

/// A position in a tile, or among its quarters. `along` is along K, or the columns of a result.
struct TilePosition {
  int across;
  int along;
};

/// The quarter that holds a 32-bit word of a fragment.
constexpr TilePosition quarter_of(int factor, int word) {
  return factor == 0 ? TilePosition{word % 2, word / 2} : TilePosition{word / 2, word % 2};
}

/// Where element `i` of a lane's fragment lies. Accumulators are laid out as factor 1 is.
constexpr TilePosition position_of(int factor, int lane, int i) {
  const TilePosition quarter = quarter_of(factor, i / 2);
  return {(lane / quad_lanes) + (quarter.across * quarter_side),
          (lane % quad_lanes * 2) + (i % 2) + (quarter.along * quarter_side)};
}

/// A view after flattening. `fields` are its extents, and then its strides.
constexpr StmtId flat_view(Program& program, ExprId first, const Vector<std::int64_t>& fields,
                           StmtFlag flag = StmtFlag::plain) {
  Vector<StmtId> children;
  for (const std::int64_t field : fields) {
    children.push_back(program.statement(StmtKind::argument, {}, program.index(field)));
  }
  return program.statement(StmtKind::argument, first, {}, children, flag);
}

/// A view of a tile after flattening. Its children are its two extents, and then its two strides.
struct TileView {
  constexpr TileView(const Program& program, StmtId view)
      : first(program[view].target),
        across(program[program[view].children[2]].value()),
        along(program[program[view].children[3]].value()),
        is_transposed(program.is_constant(across, 1)) {
    const ExprNode& stride = program[is_transposed ? along : across];
    const bool has_dense_rows = is_transposed || program.is_constant(along, 1);
    row = has_dense_rows && stride.op == Op::constant ? stride.bits() : 0;
  }

  ExprId first;
  ExprId across;  ///< These two are strides.
  ExprId along;
  bool is_transposed;    ///< K counts its rows in memory.
  std::int64_t row = 0;  ///< The stride between those, if it is a constant and they are dense
};

/// Whether the second word of a fragment is eight rows of memory after the first. If not, it is
/// eight columns after.
constexpr bool rows_come_first(int factor, const TileView& tile) {
  return (quarter_of(factor, 1).across == 1) != tile.is_transposed;
}

// Shared memory has 32 banks, which between them span one line of 128 bytes.
inline constexpr std::int64_t bank_line_bytes = 128;
inline constexpr std::int64_t swizzle_bytes = quarter_side * bank_line_bytes;

// These two count 16-bit elements.
inline constexpr std::int64_t chunk_elements = 8;
inline constexpr std::int64_t line_elements = bank_line_bytes / 2;

}  // namespace weft::detail
