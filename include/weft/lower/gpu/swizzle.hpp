// Swizzles the shared buffers that tensor cores read, so that they need no padding.
//
// `ldmatrix` reads the same 16-byte chunk of eight rows. If rows are a multiple of 128 bytes apart,
// those are all in the same banks. So each eight rows are stored as squares of 8 × 8 chunks, in
// which a chunk changes places according to its row:
//
//   chunk c of row r    →    square c / 8, row r % 8, chunk (c % 8) xor (r % 8)
//
// This only permutes the chunks of each eight rows, so it suits any access that stays in a chunk.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/isa/mma.hpp>
#include <weft/target/gpu.hpp>

namespace weft::detail {

/// Whether the form of `index` shows that `factor` divides it.
constexpr bool is_multiple_of(Program& program, ExprId index, std::int64_t factor) {
  return program.is_constant(binary(program, Op::floor_mod, index, program.index(factor)), 0);
}

/// `id / unit % count`
constexpr ExprId digit_of(Program& program, ExprId id, std::int64_t unit, std::int64_t count) {
  return binary(program, Op::floor_mod, divide_down(program, id, unit), program.index(count));
}

/// The terms of `offset` that are multiples of `period`.
constexpr ExprId whole_periods_in(Program& program, ExprId offset, std::int64_t period) {
  const Linear sum = linear(program, offset);
  Linear whole;
  whole.add_constant(sum.offset / period * period);
  for (const Operand& term : sum.terms) {
    if (term.scale % period == 0) {
      whole.add(program, term.expr, term.scale);
    }
  }
  return whole.to_expr(program);
}

/// Where `offset` goes, if rows have `row` elements. The terms that move by whole squares stay out
/// of the xor, which is then the same in all iterations of a loop that only has such terms.
constexpr ExprId swizzled(Program& program, ExprId offset, std::int64_t row) {
  const std::int64_t period = quarter_side * row;
  const ExprId whole = whole_periods_in(program, offset, period);
  const ExprId rest = sub(program, offset, whole);
  const ExprId line = digit_of(program, rest, row, quarter_side);
  const ExprId chunk =
      binary(program, Op::bit_xor, convert(program, Type::int32, line),
             convert(program, Type::int32, digit_of(program, rest, chunk_elements, quarter_side)));
  Linear place;
  place.add(program, whole);
  place.add(program, divide_down(program, rest, period), period);
  place.add(program, digit_of(program, rest, line_elements, row / line_elements),
            quarter_side * line_elements);
  place.add(program, line, line_elements);
  place.add(program, convert(program, Type::index, chunk), chunk_elements);
  place.add(program, digit_of(program, rest, 1, chunk_elements));
  return place.to_expr(program);
}

/// Whether `ldmatrix` can read the tile: its rows are aligned chunks of shared memory.
constexpr bool has_aligned_rows(Program& program, const TileView& tile) {
  const ExprNode& first = program[tile.first];
  return is_in_block(program[first.buffer()].storage) && tile.row > 0 &&
         tile.row % chunk_elements == 0 && is_multiple_of(program, first.index(0), chunk_elements);
}

/// The buffers of one launch that are to be swizzled, and the length of the rows of each.
class Swizzles {
 public:
  constexpr Swizzles(Program& program, StmtId body) : program_(program) {
    for_each_stmt(program, body, [&](const StmtNode& node) {
      if (loaded_factor(program, node) >= 0) {
        note_tile(TileView(program, node.children[0]));
      }
    });
    const Vector<ExprId> accesses = accesses_of(program, body);
    for (const ExprId id : accesses) {
      const ExprNode& access = program[id];
      if (row_of(access.buffer()) > 0 && !stays_in_chunk(access)) {
        rows_.set(access.buffer(), ruled_out);
      }
    }
  }

  /// 0 if the buffer stays as it is.
  constexpr std::int64_t row_of(BufferId buffer) const { return greater(rows_.get(buffer), 0); }

  constexpr ExprId relocated(ExprId id) const {
    const ExprNode& access = program_[id];
    const std::int64_t row = row_of(access.buffer());
    if (row == 0) {
      return id;
    }
    return program_.load(access.buffer(), {swizzled(program_, access.index(0), row)}, access.lanes);
  }

 private:
  static constexpr std::int64_t ruled_out = -1;

  constexpr void note_tile(const TileView& tile) {
    const BufferId id = program_[tile.first].buffer();
    const Buffer& buffer = program_[id];
    const bool suits = has_aligned_rows(program_, tile) && tile.row % line_elements == 0 &&
                       is_multiple_of(program_, buffer.size, quarter_side * tile.row) &&
                       (rows_.get(id) == 0 || rows_.get(id) == tile.row);
    rows_.set(id, suits ? tile.row : ruled_out);
  }

  constexpr bool stays_in_chunk(const ExprNode& access) const {
    return !access.is_masked() && chunk_elements % access.lanes == 0 &&
           is_multiple_of(program_, access.index(0), access.lanes);
  }

  Program& program_;
  IdMap<BufferId, std::int64_t> rows_;
};

}  // namespace weft::detail
