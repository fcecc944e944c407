// The rules for reductions that run across memory: vectors hold neighbouring elements of the
// result.
#pragma once

#include <cstdint>

#include <weft/autoschedule/tile_stencil.hpp>

namespace weft::detail::automatic {

/// Whether all steps of `loop` take the same vectors of some read.
constexpr bool shares_vectors(const Job& job, const Loop& loop, const Loop& columns) {
  for (const Read& read : job.reads) {
    if (job.moves(read, columns) && !job.moves(read, loop)) {
      return true;
    }
  }
  return false;
}

/// Many terms. A block of totals stays in the first cache, while several rows of terms stream past.
constexpr void reduce_in_streams(Job& job, int vector_loop) {
  Loop columns = job.spatial[vector_loop];
  Vector<Loop> outer;
  Vector<Loop> rows;  // A few of these share the terms that stream past.
  for (int i = 0; i < job.spatial.size(); ++i) {
    if (const Loop& loop = job.spatial[i]; i != vector_loop) {
      const bool is_few = loop.size <= fewest_rows && rows.empty() && i + 2 >= job.spatial.size() &&
                          shares_vectors(job, loop, columns);
      (is_few ? rows : outer).push_back(loop);
    }
  }
  const bool is_parallel = job.is_outermost && job.work() >= 2 * grain;
  const std::int64_t in_cache = greater(job.pipeline.target.l1_bytes / 2 / job.element_bytes, 1);
  outer.push_back(
      cut(job, columns,
          job.choose_size("columns", in_cache, {64, 256, 1024, 2048, 8192}, columns.size)));
  const bool is_last = vector_loop + 1 == job.spatial.size();
  const bool is_wide = is_last && columns.size >= vectors_in_run * job.lanes &&
                       job.operation().outputs.size() == 1 && columns.is_static;
  const std::int64_t lanes = columns.is_static ? job.lanes_for(columns.size) : job.lanes;
  const Axis vectors = cut(job, columns, (is_wide ? widest_tile : 1) * lanes,
                           is_last ? vector_tail(job, columns) : Tail::guard)
                           .axis;
  // A stream that runs on from one row into the next need not be found again by the hardware.
  Loop& last = job.reducing.back();
  // Long rows that are a power of two apart crowd one set of L1: on Zen 3, eight take a tenth
  // longer than four.
  const bool may_be_long = is_wide || !columns.is_static;
  const std::int64_t count =
      job.choose_size("streams", may_be_long ? streams / 2 : streams, {1, 2, 4, 6, 8, 12, 16});
  const bool keeps_order =
      job.operation().reducer.is_ordered || job.decide("takes_neighbours", false);
  const auto [first, second] =
      keeps_order ? job.stage.split(last.axis, count) : job.stage.split(last.axis, nparts(count));
  const Axis steps = keeps_order ? second : first;
  last.axis = keeps_order ? first : second;

  List<Axis> order;
  append_axes(order, outer);
  const List<Axis> blocks = order;
  append_axes(order, job.reducing);
  append_axes(order, rows);
  for (const Axis loop : {vectors, steps, columns.axis}) {
    order.push_back(loop);
  }
  job.stage.reorder(order);
  const Axis block = is_parallel ? fuse_all(job, blocks) : blocks.back();
  job.stage.unroll(steps).vectorize(columns.axis);
  if (is_parallel) {
    job.stage.parallel(block);
  }
  job.stage.cache_write(is_last ? vectors : block).pragma(vectors, "partition");
}

/// Threads that shared the columns of a short result would each read too short a run of each row,
/// so they share the rows instead. Returns the stage of their totals, or none.
constexpr OperationId factor_rows(Job& job) {
  constexpr std::int64_t most_chunks = 8;
  constexpr std::int64_t shortest_chunk = 256;  // Merging its totals then adds under 1%.
  const double elements = points_of(job.spatial);
  const Loop& rows = job.reducing[0];
  const std::int64_t chunk = greater(shortest_chunk, to_count(grain / (elements + 1)));
  if (!job.is_outermost || job.operation().reducer.is_ordered || job.reducing.size() > 1 ||
      job.operation().scan != OperationId::none || job.operation().axes.size() == max_rank ||
      elements * job.element_bytes > static_cast<double>(job.pipeline.target.l1_bytes) ||
      rows.size < 2 * chunk || !has_plain_extent(job, rows)) {
    return OperationId::none;
  }
  Program& program = job.pipeline.program;
  const ExprId count = maximum(
      program,
      minimum(program, divide_down(program, rows.extent, chunk), program.index(most_chunks)),
      program.index(1));
  // Even chunks of a dim would put a tower of divisions into every index.
  const ExprId size = rows.is_static
                          ? AxisAlgebra::blocks_in(program, rows.extent, count)
                          : maximum(program, divide_up(program, rows.extent, most_chunks),
                                    chunk_of(job, rows, chunk));
  const Axis chunks = job.stage.split(rows.axis, job.pipeline.value(size))[0];
  return job.stage.rfactor(chunks, 0).reflect(job.pipeline.state);
}

/// Totals that fit in one tile stay in its registers throughout.
constexpr void reduce_columns(Job& job, int vector_loop) {
  if (vector_loop + 1 == job.spatial.size() &&
      job.spatial.back().size <= std::int64_t{2} * job.lanes) {
    reduce_in_registers(job);
  } else {
    reduce_in_streams(job, vector_loop);
  }
}

constexpr void reduce_many(Job& job, int vector_loop) {
  const OperationId partial = factor_rows(job);
  if (partial == OperationId::none) {
    reduce_columns(job, vector_loop);
    return;
  }
  Job chunks(job.pipeline, partial);
  reduce_columns(chunks, vector_loop + chunks.spatial.size() - job.spatial.size());
  // The totals are few, and all in the first cache.
  const Job totals(job.pipeline, job.id);
  if (const int count = totals.spatial.size() - vector_loop;
      count > 1 && totals.can_fuse_from(vector_loop)) {
    const Axis run = fuse_spatial(totals, vector_loop, count);
    totals.stage.reorder(totals.reducing[0].axis, run).vectorize(run);
    return;
  }
  totals.stage.reorder(totals.reducing[0].axis, totals.spatial.back().axis);
  vectorize_last(totals);
}

/// Whether the loop around the vectorized one is a bank of a few filters, which read the same data.
constexpr bool is_filter_bank(const Job& job, int vector_loop) {
  constexpr std::int64_t most_filters = 4;  // Their accumulators must fit in the registers.
  constexpr double fewest_taps = 8;         // Fewer are better written out.
  if (vector_loop == 0 || job.terms() < fewest_taps) {
    return false;
  }
  const Loop& filters = job.spatial[vector_loop - 1];
  return filters.is_static && filters.size <= most_filters &&
         shares_vectors(job, filters, job.spatial[vector_loop]);
}

/// Many terms for each channel of a pixel. The tile has a vector of accumulators for each channel,
/// and for each filter of a bank.
constexpr void reduce_in_fused_tiles(Job& job, int inner) {
  Vector<Loop> filters;
  if (const int first = job.spatial.size() - inner; is_filter_bank(job, first)) {
    filters.push_back(job.spatial[first - 1]);
    job.spatial.erase(first - 1);
    List<Axis> order;
    append_axes(order, job.spatial);
    order.push_back(filters[0].axis);
    job.stage.reorder(order).unroll(filters[0].axis);
  }
  share_out_alone(job, inner, line_bytes);
  // The sums of a bank have so few loads that only more of them hide the latency of an addition.
  const double sums = points_of(filters) * points_of(job.spatial, job.spatial.size() - inner + 1);
  const bool is_wide = !filters.empty() && 2 * sums <= prices::float_latency;
  // A ragged tile would go lane by lane.
  const Axis tiles = cut(job, job.spatial[job.spatial.size() - inner],
                         std::int64_t{is_wide ? 2 : 1} * job.lanes, Tail::shift_inwards)
                         .axis;
  const Axis lanes = fuse_spatial(job, job.spatial.size() - inner, inner);
  List<Axis> order;
  append_axes(order, job.reducing);
  append_axes(order, filters);
  order.push_back(lanes);
  job.stage.reorder(order).vectorize(lanes).cache_write(tiles).pragma(tiles, "partition");
}

/// So many terms for each channel that tiles would go down columns which have left the cache. A
/// block of totals stays in L1 instead, while whole rows stream past.
constexpr void reduce_in_fused_rows(Job& job, int inner) {
  const std::int64_t pixel_bytes =
      greater(to_count(points_of(job.spatial, job.spatial.size() - inner + 1)), 1) *
      job.element_bytes;
  share_out_alone(job, inner, greater(job.pipeline.target.l1_bytes / 2 / pixel_bytes, job.lanes));
  const Axis lanes = fuse_spatial(job, job.spatial.size() - inner, inner);
  Loop steps = job.reducing.back();
  job.reducing.back() = cut(job, steps, streams / 2);
  List<Axis> order;
  append_axes(order, job.reducing);
  order.push_back(lanes);
  order.push_back(steps.axis);
  job.stage.reorder(order)
      .vectorize(lanes)
      .unroll(steps.axis)
      .pragma(job.reducing.back().axis, "partition");
}

constexpr bool suits_tile_of_filters(const Job& job, const Proposal& proposal) {
  const int loop = proposal.vectors.loop;
  return proposal.vectors.channels == Channels::fused && proposal.estimate.is_dense &&
         !proposal.estimate.has_border && job.terms() <= few_terms &&
         job.has_static_loops_from(loop + 1) && is_filter_bank(job, loop) &&
         times(2 * points_of(job.spatial, loop + 1), job.lanes) <= max_rigid_lanes;
}

constexpr void vectorize_across(Job& job, const Proposal& proposal) {
  const int loop = proposal.vectors.loop;
  const Channels channels = proposal.vectors.channels;
  if (suits_tile_of_filters(job, proposal)) {
    reduce_in_fused_tiles(job, job.spatial.size() - loop);
    return;
  }
  if (loop < 0 || can_write_out(job)) {
    if (can_tile_rows(job, proposal) &&
        job.decide("tiles_rows", suits_tile_of_rows(job, proposal))) {
      reduce_in_registers(job);
    } else {
      schedule_pointwise(job, proposal);
    }
  } else if (job.reducing.empty()) {
    share_out_alone(job, 0);
  } else if (channels == Channels::fused && job.terms() > few_terms &&
             job.spatial[loop].size >= vectors_in_short_row * job.lanes) {
    reduce_in_fused_rows(job, job.spatial.size() - loop);
  } else if (channels == Channels::fused) {
    reduce_in_fused_tiles(job, job.spatial.size() - loop);
  } else if (job.terms() > few_terms || loop + 1 < job.spatial.size()) {
    reduce_many(job, loop);
  } else {
    reduce_in_registers(job);
  }
}

}  // namespace weft::detail::automatic
