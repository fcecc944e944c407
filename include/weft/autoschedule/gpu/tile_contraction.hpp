// The GPU's rule for matrix products and convolutions: a tile of the result for each block, a part
// of that in each thread's registers, and slices of the operands that pass through shared memory.
//
// An elementwise reader of the result can be the launch's root. The tile then goes to it through
// shared memory, in the bytes that the slices have left.
#pragma once

#include <cstdint>

#include <weft/autoschedule/gpu/block_tile.hpp>
#include <weft/lower/gpu/plan_device_storage.hpp>

namespace weft::detail::automatic {

class BlockTileRule {
 public:
  /// `root` is the job itself, or its elementwise reader.
  constexpr BlockTileRule(Job& job, Job& root, const BlockTile& tile)
      : job_(job), root_(root), program_(job.pipeline.program), tile_(tile) {}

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
    return tile_.result_bytes() <= job_.pipeline.target.device.shared_bytes &&
           job_.operation().outputs.size() == 1 && tile_.chunks_of_depth().length == 0;
  }

  constexpr void run() {
    tile_.adjust_sizes();
    // The copies are planned from the loops as they are before the cuts.
    const Slice slices[] = {tile_.slice_of(tile_.by_row), tile_.slice_of(tile_.by_column)};
    const bool is_even = tile_.covers_evenly();
    // Reads of device memory need their own addresses and tests in each copy of the body.
    const Axis steps =
        cut_loops(slices[0].bytes > 0 && slices[1].bytes > 0 &&
                  job_.pipeline.state.stage(job_.id).formula.predicate == ExprId::none);
    std::int64_t room =
        job_.pipeline.target.device.shared_bytes - swizzle_bytes - fewest_lent_bytes;
    const std::int64_t stages = tile_.pipeline_stages(slices[0].bytes + slices[1].bytes, room);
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
            !tile_.uses_tensor_cores && is_even && job_.operations <= 2 && job_.element_bytes <= 4,
            KnobKind::unroll)) {
      job_.stage.pragma(steps, resident_blocks_pragma, 2);
    }
  }

 private:
  using Side = BlockTile::Side;
  using Slice = BlockTile::Slice;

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
        job_.stage.split(runs, tile_.uses_tensor_cores ? side.repeats : side.teams);
    return tile_.uses_tensor_cores ? SideLoops{outer, inner, run} : SideLoops{inner, outer, run};
  }

  /// Returns the loop over slices of the terms.
  constexpr Axis cut_loops(bool unrolls_terms) {
    const Stage<>& stage = job_.stage;
    const SideLoops rows = cut_side(tile_.rows);
    const SideLoops columns = cut_side(tile_.columns);
    Loop terms = job_.reducing[tile_.depth];
    job_.reducing[tile_.depth] = cut(job_, terms, tile_.terms);
    const auto [runs, run] = stage.split(terms.axis, tile_.uses_tensor_cores ? tile_side : 1);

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
    if (tile_.uses_tensor_cores) {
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
    const Loop& rows = whole_loops_[tile_.rows.loop];
    const std::int64_t group = job_.choose_size("row_group", 8, {1, 2, 4, 16});
    const std::int64_t count = blocks_in(rows.size, tile_.steps_of(tile_.rows.loop));
    if (!rows.is_static || group == 1 || count % group != 0 || count == group) {
      return bind_blocks(job, blocks);
    }
    const auto [groups, in_group] = job.stage.split(blocks[tile_.rows.loop], group);
    List<Axis> order = blocks;
    order[tile_.rows.loop] = groups;
    order.push_back(in_group);
    job.stage.reorder(order);
    return bind_blocks(job, order);
  }

  /// The root takes the loops over blocks, and its threads store the tile in whole vectors.
  constexpr void attach_to_root() const {
    List<Axis> blocks;
    List<Axis> inside;
    for (int i = 0; i < root_.spatial.size(); ++i) {
      const auto [outer, inner] = root_.stage.split(root_.spatial[i].axis, tile_.steps_of(i));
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
        lesser(access_lanes(root_, root_.spatial.back()), tile_.steps_of(tile_.columns.loop));
    deal_vectors(root_.stage, inside, lanes, tile_.block_shape());
    // A tensor core's lanes store eight rows at once, and 16 or 32 bytes of each.
    if (tile_.uses_tensor_cores &&
        job_.operation().axes.back() == whole_loops_[tile_.columns.loop].var) {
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
    const Axis own = deal_vectors(copy, axes_of(copy), slice.lanes, tile_.block_shape());
    if (slice.lanes > 1 &&
        slice.bytes <= 16 * tile_.block_shape().threads() * device_vector_bytes) {
      copy.unroll(own);
    }
  }

  Job& job_;
  Job& root_;
  const Vector<Loop> whole_loops_ = job_.spatial;  ///< As they are before the cuts
  Program& program_;
  BlockTile tile_;
};

}  // namespace weft::detail::automatic
