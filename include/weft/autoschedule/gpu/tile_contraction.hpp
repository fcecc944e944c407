// The GPU's rule for matrix products and convolutions: a tile of the result for each block, a part
// of that in each thread's registers, and slices of the operands that pass through shared memory.
//
// An elementwise reader of the result can be the launch's root. The tile then goes to it through
// shared memory, in the bytes that the slices have left.
#pragma once

#include <cstdint>

#include <weft/autoschedule/gpu/staging.hpp>
#include <weft/autoschedule/proposals.hpp>
#include <weft/lower/gpu/plan_device_storage.hpp>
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

class BlockTileRule {
 public:
  /// `root` is the job itself, or its elementwise reader.
  constexpr BlockTileRule(Job& job, Job& root, const Contraction& contraction,
                          double wanted_blocks = enough_blocks)
      : job_(job),
        root_(root),
        wanted_blocks_(wanted_blocks),
        program_(job.pipeline.program),
        by_row_(job.reads[contraction.by_row]),
        by_column_(job.reads[contraction.by_column]),
        rows_{contraction.row, contraction.row},
        columns_{contraction.column, contraction.column} {
    for (int i = 1; i < job.reducing.size(); ++i) {
      depth_ = job.reducing[i].size >= job.reducing[depth_].size ? i : depth_;
    }
    choose_sizes();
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

  /// Whether the tile fits in shared memory, and has no need of split-K.
  constexpr bool suits_epilogue() const {
    return result_bytes() <= job_.pipeline.target.device.shared_bytes &&
           job_.operation().outputs.size() == 1 && chunks_of_depth().length == 0;
  }

  /// Chunks of K that make enough blocks. They must divide it, or each term would need a test.
  constexpr Chunks chunks_of_depth() const {
    constexpr std::int64_t shortest = 512;  // A shorter one is mostly prologue and epilogue.
    const Loop& depth = job_.reducing[depth_];
    if (!depth.is_static || !job_.has_static_loops_from(0) || 2 * count_blocks() > enough_blocks ||
        job_.operation().scan != OperationId::none || job_.operation().axes.size() + 2 > max_rank) {
      return {};
    }
    Chunks chunks{depth.axis};
    for (std::int64_t parts = 2; parts * shortest <= depth.size; ++parts) {
      if (depth.size % (parts * quarter_side) == 0) {
        chunks.length = depth.size / parts;
      }
      if (times(count_blocks(), parts) >= enough_split_blocks) {
        break;
      }
    }
    return chunks;
  }

  constexpr void run() {
    if (uses_tensor_cores_ && !job_.decide("tensor_cores", true)) {
      may_use_tensor_cores_ = false;
      choose_sizes();
    }
    adjust_sizes();
    // The copies are planned from the loops as they are before the cuts.
    const Slice slices[] = {slice_of(by_row_), slice_of(by_column_)};
    const bool is_even = covers_evenly();
    // Reads of device memory need their own addresses and tests in each copy of the body.
    const Axis steps =
        cut_loops(slices[0].bytes > 0 && slices[1].bytes > 0 &&
                  job_.pipeline.state.stage(job_.id).formula.predicate == ExprId::none);
    std::int64_t room =
        job_.pipeline.target.device.shared_bytes - swizzle_bytes - fewest_lent_bytes;
    const std::int64_t stages = pipeline_stages(slices[0].bytes + slices[1].bytes, room);
    for (const Slice& slice : slices) {
      if (slice.bytes > 0 && stages * slice.bytes <= room &&
          job_.decide(&slice == slices ? "copies_rows" : "copies_columns", true)) {
        room -= stages * slice.bytes;
        stage_in_shared_memory(slice, steps);
      }
    }
    if (stages > 2) {
      job_.stage.pragma(steps, pipeline_pragma, stages);
    }
    // One block works while the other waits at a barrier. The code for edges needs more registers.
    if (job_.decide(
            "shares_multiprocessor",
            !uses_tensor_cores_ && is_even && job_.operations <= 2 && job_.element_bytes <= 4,
            KnobKind::unroll)) {
      job_.stage.pragma(steps, resident_blocks_pragma, 2);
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
    bool is_swizzled = false;
  };

  constexpr void choose_sizes() {
    rows_ = {rows_.loop, rows_.loop};
    columns_ = {columns_.loop, columns_.loop};
    uses_tensor_cores_ = may_use_tensor_cores_ && suits_tensor_cores();
    uses_warpgroups_ = uses_tensor_cores_ && suits_warpgroups();
    if (uses_warpgroups_) {
      size_for_warpgroups();
      return;
    }
    if (uses_tensor_cores_) {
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

  /// Lowering selects `wgmma` for whole lines of swizzled shared memory.
  constexpr bool suits_warpgroups() const {
    const auto has_lines = [&](const Read& read, const Side& side) {
      const int last = program_[read.load].operands.count - 1;
      return job_.can_copy(read) && job_.spatial[side.loop].size >= line_elements &&
             (dimension_along(read, job_.spatial[side.loop]) == last ||
              dimension_along(read, job_.reducing[depth_]) == last);
    };
    return has_wgmma(job_.pipeline.target.device.compute_capability) &&
           job_.reducing[depth_].size >= line_elements && has_lines(by_row_, rows_) &&
           has_lines(by_column_, columns_);
  }

  /// Two warpgroups with 64 by 256 sums each, or as many as leave no multiprocessor idle.
  constexpr void size_for_warpgroups() {
    rows_.run = tile_side;
    columns_.run = tile_side;
    rows_.teams = fit(job_.spatial[rows_.loop], tile_side, 2 * warps_in_group);
    columns_.repeats = fit(job_.spatial[columns_.loop], tile_side, most_wgmma_columns / tile_side);
    terms_ = line_elements;
    while (count_blocks() < wanted_blocks_ && rows_.teams + columns_.repeats > 2 * warps_in_group) {
      (columns_.repeats > rows_.teams ? columns_.repeats : rows_.teams) /= 2;
    }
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
    while (rows_.repeats * columns_.repeats > 4 && count_blocks() < wanted_blocks_) {
      (rows_.repeats >= columns_.repeats ? rows_ : columns_).repeats /= 2;
    }
  }

  constexpr bool covers_evenly() const {
    bool does = job_.reducing[depth_].is_static;
    for (int i = 0; i < job_.spatial.size(); ++i) {
      does = does && job_.spatial[i].is_static && job_.spatial[i].size % steps_of(i) == 0;
    }
    return does;
  }

  constexpr std::int64_t result_element_bytes() const {
    return size_of(program_[job_.operation().outputs[0]].type);
  }

  /// Of a tile of results in shared memory, with padded rows.
  constexpr std::int64_t result_bytes() const {
    const std::int64_t row =
        (steps_of(columns_.loop) * result_element_bytes()) + (4 * device_vector_bytes);
    return row * rows_.run * rows_.teams * rows_.repeats;
  }

  /// Tensor cores finish a slice in less time than the next takes to arrive.
  constexpr std::int64_t pipeline_stages(std::int64_t slice_bytes, std::int64_t room) const {
    const std::int64_t usual = 2 + (uses_tensor_cores_ ? 1 : 0) + (uses_warpgroups_ ? 1 : 0);
    const std::int64_t fitting = greater(room / greater(slice_bytes, 1), 2);
    return job_.choose_size("stages", lesser(usual, fitting), {2, 3, 4, 5, 6}, fitting);
  }

  constexpr BlockShape block_shape() const {
    return uses_tensor_cores_ ? BlockShape{warp_size, columns_.teams, rows_.teams}
                              : BlockShape{columns_.teams, rows_.teams};
  }

  constexpr void adjust_sizes() {
    if (uses_warpgroups_) {
      rows_.teams = job_.choose_size("row_teams", rows_.teams, {4, 8});
      columns_.repeats = job_.choose_size("columns", columns_.repeats, {4, 8, 12, 16});
      return;
    }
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
        slice.is_swizzled = uses_tensor_cores_ && can_be_swizzled(extent * size_of(load.type));
        extent += slice.is_swizzled ? 0 : vector;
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
    if (&root_ == &job_) {
      bind_tiles(job_, blocks);
    } else {
      attach_to_root();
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

  /// Blocks that run at one time take a few rows of tiles together, so that they share both
  /// operands in L2. `blocks` has a loop for each of the job's spatial ones.
  constexpr Axis bind_tiles(const Job& job, const List<Axis>& blocks) const {
    const Loop& rows = whole_loops_[rows_.loop];
    const std::int64_t group = job_.choose_size("row_group", 8, {1, 2, 4, 16});
    const std::int64_t count = blocks_in(rows.size, steps_of(rows_.loop));
    if (!rows.is_static || group == 1 || count % group != 0 || count == group) {
      return bind_blocks(job, blocks);
    }
    const auto [groups, in_group] = job.stage.split(blocks[rows_.loop], group);
    List<Axis> order = blocks;
    order[rows_.loop] = groups;
    order.push_back(in_group);
    job.stage.reorder(order);
    return bind_blocks(job, order);
  }

  /// The root takes the loops over blocks, and its threads store the tile in whole vectors.
  constexpr void attach_to_root() const {
    List<Axis> blocks;
    List<Axis> inside;
    for (int i = 0; i < root_.spatial.size(); ++i) {
      const auto [outer, inner] = root_.stage.split(root_.spatial[i].axis, steps_of(i));
      blocks.push_back(outer);
      inside.push_back(inner);
    }
    List<Axis> order = blocks;
    for (const Axis loop : inside) {
      order.push_back(loop);
    }
    root_.stage.reorder(order);
    job_.stage.compute_at(root_.stage, bind_tiles(root_, blocks));
    const std::int64_t lanes =
        lesser(access_lanes(root_, root_.spatial.back()), steps_of(columns_.loop));
    deal_vectors(root_.stage, inside, lanes, block_shape());
    // A tensor core's lanes store eight rows at once, and 16 or 32 bytes of each.
    if (uses_tensor_cores_ && job_.operation().axes.back() == whole_loops_[columns_.loop].var) {
      pad_rows(job_.stage, quarter_side);
    }
  }

  /// All threads of the block copy a later slice while they work on this one.
  constexpr void stage_in_shared_memory(const Slice& slice, Axis steps) const {
    const Stage<> copy = job_.stage.cache_read(job_.pipeline.stage(slice.source));
    copy.compute_at(job_.stage, steps).double_buffer();
    if (!slice.is_swizzled) {
      pad_rows(copy, slice.lanes);
    }
    const Axis own = deal_vectors(copy, axes_of(copy), slice.lanes, block_shape());
    if (slice.lanes > 1 && slice.bytes <= 16 * block_shape().threads() * device_vector_bytes) {
      copy.unroll(own);
    }
  }

  Job& job_;
  Job& root_;
  double wanted_blocks_;
  const Vector<Loop> whole_loops_ = job_.spatial;  ///< As they are before the cuts
  Program& program_;
  const Read& by_row_;
  const Read& by_column_;
  Side rows_;
  Side columns_;
  int depth_ = 0;           ///< The reduction loop that is cut into slices
  std::int64_t terms_ = 1;  ///< In a slice
  bool may_use_tensor_cores_ = true;
  bool uses_tensor_cores_ = false;
  bool uses_warpgroups_ = false;
};

}  // namespace weft::detail::automatic
