// Recognises a reduction in which each read serves a whole row or column of the result, and chooses
// its tile of registers.
#pragma once

#include <cstdint>

#include <weft/autoschedule/share_out.hpp>
#include <weft/isa/instructions.hpp>

namespace weft::detail::automatic {

struct Contraction {
  int row = -1;  ///< These two are among the job's spatial loops; the column is the last.
  int column = -1;
  int by_row = -1;     ///< The read that is the same in all columns
  int by_column = -1;  ///< The read that is the same in all rows

  constexpr bool exists() const { return row >= 0; }
};

/// With fewer rows than this, there is too little reuse to pay for a tile.
inline constexpr std::int64_t fewest_rows = 4;

constexpr Contraction match_contraction(const Job& job) {
  const int column = job.spatial.size() - 1;
  if (job.scatters || job.is_ragged || column < 1 || job.terms() < 2 ||
      job.spatial[column].size < 2 || job.operation().reducer.left.size() > 2) {
    return {};
  }
  for (int row = column - 1; row >= 0; --row) {
    Contraction found{row, column};
    for (int i = 0; i < job.reads.size(); ++i) {
      const bool by_row = job.moves(job.reads[i], job.spatial[row]);
      if (by_row != job.moves(job.reads[i], job.spatial[column])) {
        bool has_terms = false;
        for (const Loop& loop : job.reducing) {
          has_terms = has_terms || job.moves(job.reads[i], loop);
        }
        int& slot = by_row ? found.by_row : found.by_column;
        slot = has_terms ? i : slot;
      }
    }
    if (found.by_row >= 0 && found.by_column >= 0 && job.spatial[row].size >= fewest_rows) {
      return found;
    }
  }
  return {};
}

struct RegisterTile {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  double speed = 0;  ///< As a share of the peak, less what ragged edges waste
};

/// How much of the tiles that cover `loop` is real.
constexpr double coverage(const Loop& loop, std::int64_t size) {
  return loop.is_static && loop.size > 0
             ? static_cast<double>(loop.size) /
                   static_cast<double>(blocks_in(loop.size, size) * size)
             : 1;
}

/// In half cycles. A core starts two multiply-adds and two loads in a cycle, and a sum takes four
/// to come back.
constexpr double cost_of_step(std::int64_t height, std::int64_t vectors) {
  // These two only break ties, in favour of larger tiles and of fewer loads.
  constexpr double for_each_step = 1.0 / 8;
  constexpr double for_each_load = 1.0 / 64;
  if (height == 0) {
    return 0;
  }
  const std::int64_t loads = height + vectors;
  const std::int64_t slots = greater(greater(height * vectors, loads), prices::float_latency);
  return static_cast<double>(slots) + for_each_step + times(for_each_load, loads);
}

/// Rows that are a power of two apart all fall in one set of the first cache.
inline constexpr std::int64_t cache_ways = 8;

/// In vectors. With fewer registers, such a tile would have too few rows to repay its loads.
inline constexpr int widest_tile = 4;
inline constexpr int registers_of_wide_tile = 32;

/// Those of one step's operands, and of the next, whose loads the C++ compiler starts early.
inline constexpr int fewest_operand_registers = 4;

/// Whether a product of integers waits in a register of its own until it is added. A tile that
/// leaves the C++ compiler no register to spare has an accumulator spilled, which on Zen 3 makes an
/// int8 GEMM take 1.5 times as long.
constexpr bool holds_products(const Job& job) {
  return is_integer(job.pipeline.program[job.operation().reducer.merged[0]].type) &&
         !has_instruction(MachineOp::dot_pairs, job.lanes,
                          instruction_sets_of(job.pipeline.target));
}

/// With `cuts_rows`, the last rows get a tile of just their height.
constexpr RegisterTile choose_tile(const Job& job, const Loop& rows, const Loop& columns,
                                   std::int64_t given_width, bool cuts_rows) {
  const int registers = job.pipeline.target.vector_registers;
  const int product_registers = holds_products(job) ? 1 : 0;
  const int totals = job.operation().reducer.left.size();
  const std::int64_t count = rows.is_static ? greater(rows.size, 1) : 0;
  // Of an unknown number of columns, a wide tile could waste much.
  const bool has_room = registers >= registers_of_wide_tile && columns.is_static;
  const int widest = given_width > 0 || has_room ? widest_tile : widest_tile / 2;
  RegisterTile best;
  for (std::int64_t vectors = 1; vectors <= widest; ++vectors) {
    const std::int64_t width = vectors * (columns.is_static && given_width == 0 && vectors == 1
                                              ? job.lanes_for(columns.size)
                                              : job.lanes);
    const std::int64_t spare =
        registers - greater(vectors + 1, fewest_operand_registers) - product_registers;
    const std::int64_t most = greater(lesser(spare / vectors / totals, cache_ways), 1);
    for (std::int64_t height = 1; height <= most && (given_width == 0 || given_width == width);
         ++height) {
      const std::int64_t whole = count > 0 ? count / height : 1;
      const std::int64_t rest = count % height;
      const double cost = (static_cast<double>(whole) * cost_of_step(height, vectors)) +
                          cost_of_step(cuts_rows || rest == 0 ? rest : height, vectors);
      const double speed = static_cast<double>(((whole * height) + rest) * vectors) / cost *
                           coverage(columns, width);
      best = speed > best.speed ? RegisterTile{height, width, speed} : best;
    }
  }
  return best;
}

/// The bytes of the operand that all rows share, for `columns` of the result.
constexpr double panel_bytes(const Job& job, std::int64_t columns) {
  return times(job.terms() * job.element_bytes, columns);
}

/// Whether all of that operand fits in half of the second cache.
constexpr bool is_resident(const Job& job, const Contraction& contraction) {
  return panel_bytes(job, job.spatial[contraction.column].size) <=
         static_cast<double>(job.pipeline.target.l2_bytes) / 2;
}

}  // namespace weft::detail::automatic
