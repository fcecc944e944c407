// Chooses the shape of a GPU block's tile of a contraction: what multiplies it, how many threads or
// warps share each side, and how deep a slice of the operands is.
#pragma once

#include <cstdint>

#include <weft/autoschedule/gpu/staging.hpp>
#include <weft/autoschedule/proposals.hpp>
#include <weft/lower/gpu/tensor_cores.hpp>

namespace weft::detail::automatic {

/// About as many as a large GPU has multiprocessors.
inline constexpr double enough_blocks = 128;

/// Split-K is bound by memory, so it wants more copies in flight.
inline constexpr double enough_split_blocks = 2 * enough_blocks;

/// A split of a reduction loop. The length is 0 for none.
struct Chunks {
  Axis loop;
  std::int64_t length = 0;
};

class BlockTile {
 public:
  /// One side of a block's tile: `teams` threads or warps each take `repeats` runs of `run` steps.
  struct Side {
    int loop;
    int repeated_loop;  ///< Another than `loop`, where that is too short
    std::int64_t run = 1;
    std::int64_t teams = 1;
    std::int64_t repeats = 1;

    constexpr std::int64_t steps_of(int position) const {
      return (position == loop ? run * teams : 1) * (position == repeated_loop ? repeats : 1);
    }
  };

  /// What a block needs of an operand for one step through the terms.
  struct Slice {
    OperationId source;
    std::int64_t bytes = 0;  ///< 0 if it cannot be copied
    std::int64_t lanes = 1;
    bool is_swizzled = false;
  };

  constexpr BlockTile(const Job& job, const Contraction& contraction,
                      double wanted_blocks = enough_blocks)
      : by_row(job.reads[contraction.by_row]),
        by_column(job.reads[contraction.by_column]),
        rows{contraction.row, contraction.row},
        columns{contraction.column, contraction.column},
        job_(job),
        program_(job.pipeline.program),
        wanted_blocks_(wanted_blocks) {
    for (int i = 1; i < job.reducing.size(); ++i) {
      depth = job.reducing[i].size >= job.reducing[depth].size ? i : depth;
    }
    choose_sizes(suits_tensor_cores());
  }

  const Read& by_row;
  const Read& by_column;
  Side rows;
  Side columns;
  int depth = 0;           ///< The reduction loop that is cut into slices
  std::int64_t terms = 1;  ///< In a slice
  bool uses_tensor_cores = false;

  constexpr std::int64_t steps_of(int position) const {
    return rows.steps_of(position) * columns.steps_of(position);
  }

  /// Chunks of K that make enough blocks. They must divide it, or each term would need a test.
  constexpr Chunks chunks_of_depth() const {
    constexpr std::int64_t shortest = 512;  // A shorter one is mostly prologue and epilogue.
    const Loop& loop = job_.reducing[depth];
    if (!loop.is_static || !job_.has_static_loops_from(0) || 2 * count_blocks() > enough_blocks ||
        job_.operation().scan != OperationId::none || job_.operation().axes.size() + 2 > max_rank) {
      return {};
    }
    Chunks chunks{loop.axis};
    for (std::int64_t parts = 2; parts * shortest <= loop.size; ++parts) {
      if (loop.size % (parts * quarter_side) == 0) {
        chunks.length = loop.size / parts;
      }
      if (times(count_blocks(), parts) >= enough_split_blocks) {
        break;
      }
    }
    return chunks;
  }

  constexpr bool covers_evenly() const {
    bool does = job_.reducing[depth].is_static;
    for (int i = 0; i < job_.spatial.size(); ++i) {
      does = does && job_.spatial[i].is_static && job_.spatial[i].size % steps_of(i) == 0;
    }
    return does;
  }

  /// Of a tile of results in shared memory, with padded rows.
  constexpr std::int64_t result_bytes() const {
    const std::int64_t row =
        (steps_of(columns.loop) * size_of(program_[job_.operation().outputs[0]].type)) +
        (std::int64_t{4} * device_vector_bytes);
    return row * rows.run * rows.teams * rows.repeats;
  }

  /// Tensor cores finish a slice in less time than the next takes to arrive.
  constexpr std::int64_t pipeline_stages(std::int64_t slice_bytes, std::int64_t room) const {
    const std::int64_t usual = uses_tensor_cores ? 3 : 2;
    const std::int64_t fitting = greater(room / greater(slice_bytes, 1), 2);
    return job_.choose_size("stages", lesser(usual, fitting), {2, 3, 4, 5, 6}, fitting);
  }

  constexpr BlockShape block_shape() const {
    return uses_tensor_cores ? BlockShape{warp_size, columns.teams, rows.teams}
                             : BlockShape{columns.teams, rows.teams};
  }

  /// Lets a tuner change the sizes.
  constexpr void adjust_sizes() {
    if (uses_tensor_cores && !job_.decide("tensor_cores", true)) {
      choose_sizes(false);
    }
    const std::int64_t most_teams = uses_tensor_cores ? 4 : 32;
    rows.teams = job_.choose_size("row_teams", rows.teams, {1, 2, 4, 8, 16, 32}, most_teams);
    columns.teams =
        job_.choose_size("column_teams", columns.teams, {1, 2, 4, 8, 16, 32}, most_teams);
    rows.repeats =
        job_.choose_size("rows", rows.repeats, {1, 2, 3, 4, 6, 8, 16}, uses_tensor_cores ? 4 : 16);
    columns.repeats = job_.choose_size("columns", columns.repeats, {1, 2, 3, 4});
    const std::int64_t unit = uses_tensor_cores ? tile_side : 1;
    terms = unit * job_.pipeline.choose(job_.id, "terms", KnobKind::unroll, terms / unit,
                                        {1, 2, 4, 8, 16, 32}, 128 / unit);
  }

  constexpr Slice slice_of(const Read& read) const {
    if (!job_.can_copy(read) || !is_box(read)) {
      return {read.source};
    }
    const ExprNode& load = program_[read.load];
    const std::int64_t vector = job_.pipeline.lanes_of(size_of(load.type));
    Slice slice{read.source, size_of(load.type)};
    for (int i = load.operands.count - 1; i >= 0; --i) {
      std::int64_t extent =
          1 + (step_of(program_, load.index(i), job_.reducing[depth].var) * (terms - 1));
      for (int loop = 0; loop < job_.spatial.size(); ++loop) {
        extent += step_of(program_, load.index(i), job_.spatial[loop].var) * (steps_of(loop) - 1);
      }
      if (i + 1 == load.operands.count && extent % vector == 0) {
        slice.lanes = vector;
        slice.is_swizzled = uses_tensor_cores && can_be_swizzled(extent * size_of(load.type));
        extent += slice.is_swizzled ? 0 : vector;
      }
      if (extent > largest_tile || slice.bytes > INT32_MAX) {
        return {read.source};
      }
      slice.bytes *= extent;
    }
    return slice;
  }

 private:
  constexpr void choose_sizes(bool on_tensor_cores) {
    rows = {rows.loop, rows.loop};
    columns = {columns.loop, columns.loop};
    uses_tensor_cores = on_tensor_cores;
    if (on_tensor_cores) {
      size_for_warps();
    } else {
      size_for_threads();
    }
    borrow_rows();
    shrink_to_fill_gpu();
  }

  /// The one dimension of `read` that moves with `loop`, if it goes in steps of 1; or -1.
  constexpr int dimension_along(const Read& read, const Loop& loop) const {
    const ExprNode& load = program_[read.load];
    int found = -1;
    for (int i = 0; i < load.operands.count; ++i) {
      const std::int64_t step = step_of(program_, load.index(i), loop.var);
      if (step != 0 && (step != 1 || found >= 0)) {
        return -1;
      }
      found = step == 1 ? i : found;
    }
    return found;
  }

  constexpr bool suits_tensor_cores() const {
    const Formula& formula = job_.pipeline.state.stage(job_.id).formula;
    const auto has_tiles = [&](const Read& read, const Side& side) {
      const int across = dimension_along(read, job_.spatial[side.loop]);
      const int along = dimension_along(read, job_.reducing[depth]);
      return across >= 0 && along >= 0 && across != along &&
             job_.spatial[side.loop].size >= tile_side && is_box(read) &&
             (job_.can_copy(read) || job_.pipeline.stage(read.source).is_placeholder());
    };
    const HalfFactors factors = half_factors_of(program_, formula.values[0]);
    return is_ampere_or_later(job_.pipeline.target) &&
           is_float_sum(program_, job_.operation().reducer) && formula.predicate == ExprId::none &&
           factors.first != ExprId::none && job_.reducing[depth].size >= tile_side &&
           has_tiles(by_row, rows) && has_tiles(by_column, columns) &&
           job_.pipeline.target.device.shared_bytes >= gpu::cuda().device.shared_bytes;
  }

  /// The least power of two that covers `loop` in steps of `unit`, up to `most`.
  static constexpr std::int64_t fit(const Loop& loop, std::int64_t unit, std::int64_t most) {
    return power_for(blocks_in(loop.size, unit), most);
  }

  /// Four warps with 64 by 64 sums each, which use each fragment four times.
  constexpr void size_for_warps() {
    for (Side* side : {&rows, &columns}) {
      const Loop& loop = job_.spatial[side->loop];
      side->run = tile_side;
      side->teams = fit(loop, tile_side, 2);
      side->repeats = fit(loop, tile_side * side->teams, 4);
    }
    terms = tile_side * fit(job_.reducing[depth], tile_side, 4);
  }

  /// 16 by 16 threads with 8 by 8 sums each. Neighbouring threads take neighbouring vectors, so
  /// that a warp meets no bank twice.
  constexpr void size_for_threads() {
    const Loop& row_loop = job_.spatial[rows.loop];
    const Loop& column_loop = job_.spatial[columns.loop];
    const int bytes = job_.element_bytes * job_.operation().reducer.left.size();
    const std::int64_t side = bytes <= 4 ? 8 : 4;
    if (job_.access(by_column, column_loop) == Access::contiguous && column_loop.size >= 32) {
      columns.run = lesser(job_.lanes, 4);
    }
    columns.teams = fit(column_loop, columns.run, 16);
    columns.repeats = fit(column_loop, columns.run * columns.teams, side / columns.run);
    rows.teams = fit(row_loop, 1, 16);
    rows.repeats = fit(row_loop, rows.teams, side);
    terms = fit(job_.reducing[depth], 1, job_.operations > 8 ? 4 : 16);
  }

  /// The rows of a small image are short, so a tile takes several.
  constexpr void borrow_rows() {
    for (int i = 0; i < columns.loop && rows.repeats <= 2; ++i) {
      const Loop& loop = job_.spatial[i];
      const std::int64_t repeats =
          fit(loop, 1, uses_tensor_cores || job_.element_bytes > 4 ? 4 : 8);
      if (i + 1 == rows.loop && repeats > rows.repeats && !job_.moves(by_column, loop)) {
        rows.repeated_loop = i;
        rows.repeats = repeats;
      }
    }
  }

  constexpr double count_blocks() const {
    double blocks = 1;
    for (int i = 0; i < job_.spatial.size(); ++i) {
      const Loop& loop = job_.spatial[i];
      blocks = times(blocks, loop.is_static ? blocks_in(loop.size, steps_of(i)) : loop.size);
    }
    return blocks;
  }

  /// Smaller tiles reuse less, but that is better than leaving multiprocessors idle.
  constexpr void shrink_to_fill_gpu() {
    while (rows.repeats * columns.repeats > 4 && count_blocks() < wanted_blocks_) {
      (rows.repeats >= columns.repeats ? rows : columns).repeats /= 2;
    }
  }

  /// Whether each index is a sum, in which the stage's loops stand alone.
  constexpr bool is_box(const Read& read) const {
    const auto is_plain = [&](ExprId term) {
      return program_[term].op == Op::variable || !program_[term].has_locals;
    };
    bool is = true;
    for (const Operand& index : program_[read.load].operands) {
      const ExprNode& node = program_[index.expr];
      for (int i = 0; node.op == Op::affine && i < node.operands.count; ++i) {
        is = is && is_plain(node.operands[i].expr) && node.operands[i].scale > 0 &&
             node.operands[i].scale <= 4096;
      }
      is = is && (node.op == Op::affine || is_plain(index.expr));
    }
    return is;
  }

  const Job& job_;
  Program& program_;
  double wanted_blocks_;
};

}  // namespace weft::detail::automatic
