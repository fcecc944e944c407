// The GPU's rule for attention on 16-bit floats: one launch, with an online softmax.
//
// A block takes a tile of queries through all keys, which it fetches ahead into shared memory. Each
// warp has 16 of those queries. Its scores, weights and sums are laid out as the tensor cores'
// tiles are, so lowering keeps them in registers. Only the maximum and the sum of each row are
// exchanged between lanes.
#pragma once

#include <cstdint>

#include <weft/autoschedule/gpu/staging.hpp>
#include <weft/schedule/attention/softmax_product.hpp>

namespace weft::detail::automatic {

class AttentionRule {
 public:
  constexpr AttentionRule(Pipeline& pipeline, OperationId id)
      : pipeline_(pipeline), id_(id), out_(pipeline.stage(id)), rank_(out_.dimensions()) {
    const SoftmaxProduct match = SoftmaxMatcher(pipeline.state, id).run();
    if (match.exists()) {
      depth_ = static_extent(match.depth);
      width_ = static_extent(pipeline.state[id].axes.back());
      queries_ = pipeline.estimate(pipeline.state[id].shape[rank_ - 2]);
    }
  }

  constexpr bool applies() const {
    const auto suits = [](std::int64_t size) {
      return size > 0 && size <= widest && size % tile_side == 0;
    };
    return queries_ > 1 && suits(depth_) && suits(width_) && is_ampere_or_later(pipeline_.target) &&
           pipeline_.target.device.shared_bytes >= gpu::cuda().device.shared_bytes;
  }

  constexpr void run() {
    choose_sizes();
    const Stage<> merged = out_.online_softmax(warps_ * tile_side, keys_);
    const Stage<> maxima = merged.inputs()[0];
    const Stage<> sums = merged.inputs()[1];
    const Stage<> products = merged.inputs()[2];
    const Stage<> scores = maxima.inputs()[0];
    const Stage<> powers = sums.inputs()[0];
    const Stage<> weights = products.inputs()[0];

    const auto [block, warp] = schedule_output();
    const Axis key_blocks = schedule_merge(merged, warp);
    fetch(scores.inputs()[0].compute_at(out_, block), depth_);
    fetch(scores.inputs()[1].compute_at(merged, key_blocks).double_buffer(), depth_);
    fetch(products.inputs()[1].compute_at(merged, key_blocks).double_buffer(), width_);
    const auto in_warp = [&](const Stage<>& stage) {
      return stage.compute_at(merged, key_blocks).set_scope(MemoryScope::warp);
    };
    multiply_on_tensor_cores(in_warp(scores));
    multiply_on_tensor_cores(in_warp(products));
    spread_as_fragments(in_warp(powers));
    spread_as_fragments(in_warp(weights));
    for (const Stage<>& totals : {maxima, sums}) {
      in_warp(reduce_rows(totals));
      in_warp(totals);
    }
    claim_unread_stages();
  }

 private:
  /// The accumulators of a wider head do not fit in a thread's registers.
  static constexpr std::int64_t widest = 128;

  constexpr std::int64_t static_extent(VarId var) const {
    const ExprNode& extent = pipeline_.program[pipeline_.extent_of(var)];
    return extent.op == Op::constant ? extent.bits() : 0;
  }

  constexpr std::int64_t shared_bytes() const {
    const auto row_bytes = [](std::int64_t elements) {
      return can_be_swizzled(2 * elements) ? 2 * elements : (2 * elements) + device_vector_bytes;
    };
    constexpr std::int64_t exchanged_bytes = 4096;
    return (warps_ * tile_side * row_bytes(depth_)) +
           (2 * keys_ * (row_bytes(depth_) + row_bytes(width_))) + exchanged_bytes;
  }

  constexpr void choose_sizes() {
    warps_ = pipeline_.choose(id_, "warps", KnobKind::tile,
                              power_for(blocks_in(queries_, tile_side), 8), {4, 8});
    // With 128 keys, the scores of two resident blocks spill.
    keys_ = pipeline_.choose(id_, "keys", KnobKind::tile, 64, {32, 128});
    while (shared_bytes() > pipeline_.target.device.shared_bytes) {
      keys_ /= 2;
    }
  }

  /// The rewrite has taken the place of some stages, which the other rules must now leave alone.
  constexpr void claim_unread_stages() const {
    const ScheduleState& state = pipeline_.state;
    IdMap<OperationId, bool> is_read;
    for (int i = state.order.size() - 1; i >= 0; --i) {
      const OperationId id = state.order[i];
      if (id == id_) {
        is_read.set(state.stage(id).formula.inputs[0], true);
      } else if (is_read.get(id) || state.is_argument(id)) {
        for (const OperationId input : state.stage(id).formula.inputs) {
          is_read.set(input, true);
        }
      } else if (pipeline_.is_free(id)) {
        pipeline_.claim(id);
      }
    }
  }

  struct OutputLoops {
    Axis block;
    Axis warp;
  };

  /// Each warp stores its rows in whole vectors. Its tile is padded, and so are those that it
  /// reads.
  constexpr OutputLoops schedule_output() const {
    List<Axis> axes = axes_of(out_);
    const auto [tiles, rows] = out_.split(axes[rank_ - 2], warps_ * tile_side);
    const auto [warp, row] = out_.split(rows, tile_side);
    out_.reorder(out_.reduce_axis(0), row, axes.back());
    axes[rank_ - 2] = tiles;
    Axis block = axes[0];
    for (int i = 1; i <= rank_ - 2; ++i) {
      block = out_.fuse(block, axes[i]);
    }
    out_.bind(block, gpu::block_x).bind(warp, gpu::thread_y).cache_write(warp);
    out_.unroll(deal_vectors(out_, {row, axes.back()}, lanes, {warp_size}));
    const std::int64_t resident =
        pipeline_.choose(id_, "resident_blocks", KnobKind::unroll,
                         width_ <= 64 ? 16 / greater(warps_, 4) : 1, {1, 2, 3, 4});
    out_.pragma(block, resident_blocks_pragma, resident);
    return {block, warp};
  }

  /// Returns the loop over the blocks of keys. Only the last of them needs its keys masked.
  constexpr Axis schedule_merge(const Stage<>& merged, Axis warp) const {
    merged.compute_at(out_, warp).set_scope(MemoryScope::warp);
    pad_rows(merged, lanes);
    const Axis key_blocks = merged.reduce_axis(0);
    merged.cache_write(spread_as_fragments(merged, {key_blocks}));
    merged.pragma(key_blocks, partition_pragma, 1);
    return key_blocks;
  }

  constexpr void fetch(const Stage<>& copy, std::int64_t row) const {
    if (!can_be_swizzled(2 * row)) {
      pad_rows(copy, lanes);
    }
    copy.unroll(deal_vectors(copy, axes_of(copy), lanes, {warp_size, warps_}));
  }

  static constexpr void multiply_on_tensor_cores(const Stage<>& stage) {
    const int rank = stage.dimensions();
    const auto [row_tiles, row] = stage.split(stage.axis(rank - 2), tile_side);
    const auto [column_tiles, column] = stage.split(stage.axis(rank - 1), tile_side);
    const auto [steps, term] = stage.split(stage.reduce_axis(0), tile_side);
    stage.reorder(row_tiles, steps, column_tiles, term, row, column)
        .unroll(steps)
        .unroll(column_tiles)
        .cache_write(row_tiles)
        .tensorize(term, gpu::tensor_cores);
  }

  /// Gives each lane the elements that it holds of a tensor core's tiles. The loops of `reduction`
  /// go outside those elements. Returns the loop over lanes.
  static constexpr Axis spread_as_fragments(const Stage<>& stage,
                                            const List<Axis>& reduction = {}) {
    const int rank = stage.dimensions();
    const auto [half, row] = stage.split(stage.axis(rank - 2), quarter_side);
    const auto [quarter, columns] = stage.split(stage.axis(rank - 1), quarter_side);
    const auto [pair, in_pair] = stage.split(columns, 2);
    List<Axis> order{row, pair};
    for (const Axis loop : reduction) {
      order.push_back(loop);
    }
    for (const Axis loop : {half, quarter, in_pair}) {
      order.push_back(loop);
    }
    stage.reorder(order).unroll(half).unroll(quarter).unroll(in_pair);
    const Axis lane = stage.fuse(row, pair);
    stage.bind(lane, gpu::thread_x);
    return lane;
  }

  /// Each lane reduces its own part of two rows, and then one lane merges the four parts of a row.
  /// Returns the stage of the parts.
  static constexpr Stage<> reduce_rows(const Stage<>& totals) {
    const int rank = totals.dimensions();
    const Axis columns = totals.split(totals.reduce_axis(0), quarter_side)[1];
    const Stage<> parts = totals.rfactor(totals.split(columns, 2)[0], rank);
    totals.bind(totals.axis(rank - 1), gpu::thread_x)
        .cache_write(totals.axis(rank - 1))
        .unroll(totals.reduce_axis(0));

    const auto [half, row] = parts.split(parts.axis(rank - 1), quarter_side);
    parts.reorder(row, parts.axis(rank), half);
    const Axis lane = parts.fuse(row, parts.axis(rank));
    parts.bind(lane, gpu::thread_x).cache_write(lane).unroll(half);
    return parts.unroll(parts.reduce_axis(0)).unroll(parts.reduce_axis(1));
  }

  static constexpr std::int64_t lanes = device_vector_bytes / 2;

  Pipeline& pipeline_;
  OperationId id_;
  Stage<> out_;
  int rank_;
  std::int64_t depth_ = 0;  ///< Of a query; 0 unless the stage is attention and that is a constant
  std::int64_t width_ = 0;  ///< Likewise, of a value
  std::int64_t queries_ = 0;
  std::int64_t warps_ = 1;
  std::int64_t keys_ = 1;  ///< In a block
};

}  // namespace weft::detail::automatic
