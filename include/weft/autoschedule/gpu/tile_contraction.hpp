// The GPU's rule for matrix products and convolutions: a tile of the result for each block, a part
// of that in each thread's registers, and slices of the operands that pass through shared memory.
#pragma once

#include <cstdint>

#include <weft/autoschedule/gpu/elements.hpp>
#include <weft/autoschedule/proposals.hpp>
#include <weft/lower/gpu/tensor_cores.hpp>

namespace weft::detail::automatic {

class BlockTileRule {
 public:
  constexpr BlockTileRule(Job& job, const Contraction& contraction)
      : job_(job),
        program_(job.pipeline.program),
        by_row_(job.reads[contraction.by_row]),
        by_column_(job.reads[contraction.by_column]),
        rows_{contraction.row, contraction.row},
        columns_{contraction.column, contraction.column} {
    for (int i = 1; i < job.reducing.size(); ++i) {
      depth_ = job.reducing[i].size >= job.reducing[depth_].size ? i : depth_;
    }
  }

  /// The loops must be free to change places.
  constexpr bool applies() const {
    bool does = !job_.operation().reducer.is_ordered;
    for (const Loop& loop : job_.reducing) {
      does =
          does && !program_[loop.extent].has_locals && !program_[program_[loop.var].min].has_locals;
    }
    return does;
  }

  constexpr void run() {
    uses_tensor_cores_ = suits_tensor_cores() && job_.decide("tensor_cores", true);
    uses_tensor_cores_ ? size_for_warps() : size_for_threads();
    borrow_rows();
    shrink_to_fill_gpu();
    adjust_sizes();
    // The copies are planned from the loops as they are before the cuts.
    const Slice slices[] = {slice_of(by_row_), slice_of(by_column_)};
    // Reads of device memory need their own addresses and tests in each copy of the body.
    const Axis steps =
        cut_loops(slices[0].bytes > 0 && slices[1].bytes > 0 &&
                  job_.pipeline.state.stage(job_.id).formula.predicate == ExprId::none);
    std::int64_t room = job_.pipeline.target.device.shared_bytes;
    for (const Slice& slice : slices) {
      if (slice.bytes > 0 && 2 * slice.bytes <= room &&
          job_.pipeline.decide(job_.id, &slice == slices ? "copies_rows" : "copies_columns",
                               true)) {
        room -= 2 * slice.bytes;
        stage_in_shared_memory(slice, steps);
      }
    }
  }

 private:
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
  };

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
      const int along = dimension_along(read, job_.reducing[depth_]);
      return across >= 0 && along >= 0 && across != along &&
             job_.spatial[side.loop].size >= tile_side && is_box(read) &&
             (job_.can_copy(read) || job_.pipeline.stage(read.source).is_placeholder());
    };
    const HalfFactors factors = half_factors_of(program_, formula.values[0]);
    return is_ampere_or_later(job_.pipeline.target) &&
           is_float_sum(program_, job_.operation().reducer) && formula.predicate == ExprId::none &&
           factors.first != ExprId::none && job_.reducing[depth_].size >= tile_side &&
           has_tiles(by_row_, rows_) && has_tiles(by_column_, columns_) &&
           job_.pipeline.target.device.shared_bytes >= gpu::cuda().device.shared_bytes;
  }

  /// The least power of two that covers `loop` in steps of `unit`, up to `most`.
  static constexpr std::int64_t fit(const Loop& loop, std::int64_t unit, std::int64_t most) {
    return power_for(blocks_in(loop.size, unit), most);
  }

  /// Four warps with 64 by 64 sums each, which use each fragment four times.
  constexpr void size_for_warps() {
    for (Side* side : {&rows_, &columns_}) {
      const Loop& loop = job_.spatial[side->loop];
      side->run = tile_side;
      side->teams = fit(loop, tile_side, 2);
      side->repeats = fit(loop, tile_side * side->teams, 4);
    }
    terms_ = tile_side * fit(job_.reducing[depth_], tile_side, 4);
  }

  /// 16 by 16 threads with 8 by 8 sums each. Neighbouring threads take neighbouring vectors, so
  /// that a warp meets no bank twice.
  constexpr void size_for_threads() {
    const Loop& rows = job_.spatial[rows_.loop];
    const Loop& columns = job_.spatial[columns_.loop];
    const int bytes = job_.element_bytes * job_.operation().reducer.left.size();
    const std::int64_t side = bytes <= 4 ? 8 : 4;
    if (job_.access(by_column_, columns) == Access::contiguous && columns.size >= 32) {
      columns_.run = lesser(job_.lanes, 4);
    }
    columns_.teams = fit(columns, columns_.run, 16);
    columns_.repeats = fit(columns, columns_.run * columns_.teams, side / columns_.run);
    rows_.teams = fit(rows, 1, 16);
    rows_.repeats = fit(rows, rows_.teams, side);
    terms_ = fit(job_.reducing[depth_], 1, job_.operations > 8 ? 4 : 16);
  }

  /// The rows of a small image are short, so a tile takes several.
  constexpr void borrow_rows() {
    for (int i = 0; i < columns_.loop && rows_.repeats <= 2; ++i) {
      const Loop& loop = job_.spatial[i];
      const std::int64_t repeats =
          fit(loop, 1, uses_tensor_cores_ || job_.element_bytes > 4 ? 4 : 8);
      if (i + 1 == rows_.loop && repeats > rows_.repeats && !job_.moves(by_column_, loop)) {
        rows_.repeated_loop = i;
        rows_.repeats = repeats;
      }
    }
  }

  constexpr std::int64_t steps_of(int position) const {
    return rows_.steps_of(position) * columns_.steps_of(position);
  }

  /// Smaller tiles reuse less, but that is better than leaving multiprocessors idle.
  constexpr void shrink_to_fill_gpu() {
    constexpr double enough_blocks = 128;
    while (rows_.repeats * columns_.repeats > 4) {
      double blocks = 1;
      for (int i = 0; i < job_.spatial.size(); ++i) {
        const Loop& loop = job_.spatial[i];
        blocks = times(blocks, loop.is_static ? blocks_in(loop.size, steps_of(i)) : loop.size);
      }
      if (blocks >= enough_blocks) {
        return;
      }
      (rows_.repeats >= columns_.repeats ? rows_ : columns_).repeats /= 2;
    }
  }

  constexpr void adjust_sizes() {
    const std::int64_t most_teams = uses_tensor_cores_ ? 4 : 32;
    rows_.teams = job_.choose_size("row_teams", rows_.teams, {1, 2, 4, 8, 16, 32}, most_teams);
    columns_.teams =
        job_.choose_size("column_teams", columns_.teams, {1, 2, 4, 8, 16, 32}, most_teams);
    rows_.repeats = job_.choose_size("rows", rows_.repeats, {1, 2, 3, 4, 6, 8, 16},
                                     uses_tensor_cores_ ? 4 : 16);
    columns_.repeats = job_.choose_size("columns", columns_.repeats, {1, 2, 3, 4});
    const std::int64_t unit = uses_tensor_cores_ ? tile_side : 1;
    terms_ = unit * job_.pipeline.choose(job_.id, "terms", KnobKind::unroll, terms_ / unit,
                                         {1, 2, 4, 8, 16, 32}, 128 / unit);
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

  constexpr Slice slice_of(const Read& read) const {
    if (!job_.can_copy(read) || !is_box(read)) {
      return {read.source};
    }
    const ExprNode& load = program_[read.load];
    const std::int64_t vector = job_.pipeline.lanes_of(size_of(load.type));
    Slice slice{read.source, size_of(load.type)};
    for (int i = load.operands.count - 1; i >= 0; --i) {
      std::int64_t extent =
          1 + (step_of(program_, load.index(i), job_.reducing[depth_].var) * (terms_ - 1));
      for (int loop = 0; loop < job_.spatial.size(); ++loop) {
        extent += step_of(program_, load.index(i), job_.spatial[loop].var) * (steps_of(loop) - 1);
      }
      if (i + 1 == load.operands.count && extent % vector == 0) {
        slice.lanes = vector;
        extent += vector;
      }
      if (extent > largest_tile || slice.bytes > INT32_MAX) {
        return {read.source};
      }
      slice.bytes *= extent;
    }
    return slice;
  }

  struct SideLoops {
    Axis teams;
    Axis repeats;
    Axis run;
  };

  /// Leaves the loops over blocks in the job. A warp's tiles are next to one another, while the
  /// runs of threads are interleaved.
  constexpr SideLoops cut_side(const Side& side) {
    const auto take_tile = [&](int position) {
      Loop tile = job_.spatial[position];
      job_.spatial[position] = cut(job_, tile, side.steps_of(position));
      return tile.axis;
    };
    const auto [runs, run] = job_.stage.split(take_tile(side.loop), side.run);
    if (side.repeated_loop != side.loop) {
      return {runs, take_tile(side.repeated_loop), run};
    }
    const auto [outer, inner] =
        job_.stage.split(runs, uses_tensor_cores_ ? side.repeats : side.teams);
    return uses_tensor_cores_ ? SideLoops{outer, inner, run} : SideLoops{inner, outer, run};
  }

  /// Returns the loop over slices of the terms.
  constexpr Axis cut_loops(bool unrolls_terms) {
    const Stage<>& stage = job_.stage;
    bool is_even = job_.reducing[depth_].is_static;
    for (int i = 0; i < job_.spatial.size(); ++i) {
      is_even = is_even && job_.spatial[i].is_static && job_.spatial[i].size % steps_of(i) == 0;
    }
    const SideLoops rows = cut_side(rows_);
    const SideLoops columns = cut_side(columns_);
    Loop terms = job_.reducing[depth_];
    job_.reducing[depth_] = cut(job_, terms, terms_);
    const auto [runs, run] = stage.split(terms.axis, uses_tensor_cores_ ? tile_side : 1);

    List<Axis> blocks;
    append_axes(blocks, job_.spatial);
    List<Axis> order = blocks;
    order.push_back(rows.teams);
    order.push_back(columns.teams);
    List<Axis> slices;
    append_axes(slices, job_.reducing);
    append_axes(order, job_.reducing);
    for (const Axis loop : {runs, rows.repeats, columns.repeats, run, rows.run, columns.run}) {
      order.push_back(loop);
    }
    if (unrolls_terms) {
      stage.unroll(runs);
    }
    stage.reorder(order).unroll(rows.repeats).unroll(columns.repeats).cache_write(columns.teams);
    const Axis block = bind_blocks(job_, blocks);
    // The code for edges needs more registers.
    if (job_.decide(
            "shares_multiprocessor",
            !uses_tensor_cores_ && is_even && job_.operations <= 2 && job_.element_bytes <= 4,
            KnobKind::unroll)) {
      stage.pragma(block, resident_blocks_pragma,
                   2);  // One works while the other waits at a barrier.
    }
    if (uses_tensor_cores_) {
      stage.bind(rows.teams, gpu::thread_z)
          .bind(columns.teams, gpu::thread_y)
          .tensorize(run, gpu::tensor_cores);
    } else {
      stage.bind(rows.teams, gpu::thread_y)
          .bind(columns.teams, gpu::thread_x)
          .vectorize(columns.run);
    }
    return fuse_all(job_, slices);
  }

  /// All threads of the block copy the next slice while they work on this one. Its rows are an odd
  /// number of vectors apart, so that those of a column are in different banks.
  constexpr void stage_in_shared_memory(const Slice& slice, Axis steps) const {
    const Stage<> copy = job_.stage.cache_read(job_.pipeline.stage(slice.source));
    copy.compute_at(job_.stage, steps).double_buffer();
    const int rank = copy.dimensions();
    if (slice.lanes > 1 && rank > 1) {
      copy.storage_align(copy.axis(rank - 2), 2 * slice.lanes, slice.lanes);
    }
    const auto [vectors, lanes] = copy.split(copy.axis(rank - 1), slice.lanes);
    copy.vectorize(lanes);
    Axis rest = vectors;
    for (int i = rank - 2; i >= 0; --i) {
      rest = copy.fuse(copy.axis(i), rest);
    }
    const auto share = [&](std::int64_t threads, gpu::Index index) {
      const auto [outer, inner] = copy.split(rest, threads);
      copy.bind(inner, index);
      rest = outer;
    };
    if (uses_tensor_cores_) {
      share(warp_size, gpu::thread_x);
    }
    share(columns_.teams, uses_tensor_cores_ ? gpu::thread_y : gpu::thread_x);
    share(rows_.teams, uses_tensor_cores_ ? gpu::thread_z : gpu::thread_y);
    const std::int64_t threads =
        rows_.teams * columns_.teams * (uses_tensor_cores_ ? warp_size : 1);
    if (slice.lanes > 1 && slice.bytes <= 16 * threads * device_vector_bytes) {
      copy.unroll(rest);
    }
  }

  Job& job_;
  Program& program_;
  const Read& by_row_;
  const Read& by_column_;
  Side rows_;
  Side columns_;
  int depth_ = 0;           ///< The reduction loop that is cut into slices
  std::int64_t terms_ = 1;  ///< In a slice
  bool uses_tensor_cores_ = false;
};

}  // namespace weft::detail::automatic
