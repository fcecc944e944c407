// The rules for reductions that run across memory: vectors hold neighbouring elements of the
// result.
#pragma once

#include <cstdint>

#include <weft/autoschedule/pointwise.hpp>

namespace weft::detail::automatic {

/// Whether some index of a read moves with both loops.
constexpr bool moves_with(const Job& job, const Loop& first, const Loop& second) {
  const Program& program = job.pipeline.program;
  for (const Read& read : job.reads) {
    for (const Operand& index : program[read.load].operands) {
      if (step_of(program, index.expr, first.var) != 0 &&
          step_of(program, index.expr, second.var) != 0) {
        return true;
      }
    }
  }
  return false;
}

/// Whether `load`, with the stage's other reads, takes several rows of its source as a stencil
/// does.
constexpr bool spans_rows(const Job& job, ExprId id, const Loop& rows) {
  const Program& program = job.pipeline.program;
  const ExprNode& load = program[id];
  for (int i = 0; i + 1 < load.operands.count; ++i) {
    if (step_of(program, load.index(i), rows.var) != 1) {
      continue;
    }
    bool spans = false;
    for (const Loop& loop : job.reducing) {
      spans = spans || step_of(program, load.index(i), loop.var) != 0;
    }
    for (const Read& read : job.reads) {
      for (const ExprId other : read.loads) {
        spans = spans || (program[other].buffer() == load.buffer() &&
                          program[other].index(i) != load.index(i));
      }
    }
    if (spans) {
      return true;
    }
  }
  return false;
}

/// Whether a tile should have several rows, since they read some of the same vectors.
constexpr bool shares_between_rows(const Job& job) {
  if (job.spatial.size() < 2 || job.spatial[job.spatial.size() - 2].size < 3 ||
      job.operations > 96 || job.lanes == 1) {
    return false;
  }
  const Loop& rows = job.spatial[job.spatial.size() - 2];
  for (const Read& read : job.reads) {
    for (const ExprId load : read.loads) {
      if (access_along(job.pipeline.program, load, job.spatial.back().var) == Access::contiguous &&
          ((!job.reducing.empty() && !job.moves(read, rows)) || spans_rows(job, load, rows))) {
        return true;
      }
    }
  }
  return false;
}

/// Whether at least half of a stencil's loads repeat another in a different row. With fewer, as in
/// a star, a tile saves few loads, and has more rows to follow than there are registers.
constexpr bool is_dense_stencil(const Job& job) {
  const Program& program = job.pipeline.program;
  const VarId row = job.spatial[job.spatial.size() - 2].var;
  const auto in_one_column = [&](const ExprNode& a, const ExprNode& b) {
    bool are = a.buffer() == b.buffer();
    for (int i = 0; are && i < a.operands.count; ++i) {
      are = a.index(i) == b.index(i) ||
            (step_of(program, a.index(i), row) == 1 && step_of(program, b.index(i), row) == 1);
    }
    return are;
  };
  Vector<ExprId> loads;
  int repeats = 0;
  for (const Read& read : job.reads) {
    for (const ExprId load : read.loads) {
      if (!loads.contains(load)) {
        bool is_repeat = false;
        for (const ExprId earlier : loads) {
          is_repeat = is_repeat || in_one_column(program[load], program[earlier]);
        }
        repeats += is_repeat ? 1 : 0;
        loads.push_back(load);
      }
    }
  }
  return 2 * repeats >= loads.size();
}

/// A stage that does much with each element has few registers left for a tile.
constexpr bool is_heavy(const Job& job) { return job.operations > 12; }

constexpr std::int64_t tile_height(const Job& job) {
  const Loop& rows = job.spatial[job.spatial.size() - 2];
  if (is_heavy(job)) {
    return lesser(3, rows.size);
  }
  const bool fits_five = !rows.is_static || rows.size % 5 == 0;
  return lesser(fits_five ? 5 : 4, rows.size);
}

/// Lowering leaves loops around a large accumulator whole unless it is asked.
constexpr void partition_down_to(const Job& job, Axis innermost) {
  const List<Axis> loops = job.stage.loops();
  int last = 0;
  while (last + 1 < loops.size() && loops[last] != innermost) {
    ++last;
  }
  for (int i = static_cast<int>(greater(last - 2, 0)); i <= last; ++i) {
    job.stage.pragma(loops[i], "partition");
  }
}

constexpr bool has_border_columns(const Job& job) {
  return model_of(job).across(job.spatial, job.reducing, {job.spatial.size() - 1}).has_border;
}

/// A stencil, or a reduction of a few terms, in a tile of registers.
constexpr void reduce_in_registers(Job& job) {
  const bool has_rows = shares_between_rows(job);
  const std::int64_t height =
      has_rows ? job.choose_size("rows", tile_height(job), {1, 2, 3, 4, 5, 6, 7, 8}) : 1;
  share_out_alone(job, has_rows ? 2 : 1, height);
  List<Axis> order;
  Loop columns = job.spatial.back();
  Loop rows = job.spatial[job.spatial.size() - (has_rows ? 2 : 1)];
  if (has_rows) {
    order.push_back(cut(job, rows, height).axis);
  }
  const bool has_border = has_border_columns(job);  // Tiles that touch it go lane by lane.
  const bool is_wide = !has_border && columns.size > (has_rows ? 2 * job.lanes - 1 : job.lanes) &&
                       job.operation().outputs.size() == 1 && (!has_rows || !is_heavy(job));
  const std::int64_t vectors =
      job.choose_size("vectors", is_wide ? 2 : 1, {1, 2, 4}, columns.size / job.lanes);
  const std::int64_t lanes = columns.is_static ? job.lanes_for(columns.size) : job.lanes;
  // The lanes that are past the end of a masked tile would make all of it a border.
  const bool shifts = has_border && columns.size >= vectors * lanes;
  const Axis tiles =
      cut(job, columns, vectors * lanes, shifts ? Tail::shift_inwards : vector_tail(job, columns))
          .axis;
  order.push_back(tiles);
  append_axes(order, job.reducing);
  if (has_rows) {
    order.push_back(rows.axis);
  }
  order.push_back(columns.axis);
  job.stage.reorder(order).vectorize(columns.axis).cache_write(tiles);
  if (has_rows) {
    job.stage.unroll(rows.axis);
  }
  const std::int64_t most_copies =
      job.pipeline.choose(job.id, "unroll", KnobKind::unroll, most_unrolled_copies, {1, 32, 64});
  std::int64_t copies = height;
  for (int i = job.reducing.size() - 1; i >= 0 && job.reducing[i].is_static; --i) {
    copies *= lesser(job.reducing[i].size, 1024);
    if (copies > most_copies || copies == 0) {
      break;
    }
    job.stage.unroll(job.reducing[i].axis);
  }
  if (has_rows && (job.has_guards || !rows.is_static)) {
    partition_down_to(job, tiles);
  } else if (!columns.is_static || job.has_guards) {
    job.stage.pragma(tiles, "partition");
  }
  // Streaming to several rows at once is fast only in whole lines.
  const std::int64_t vector_bytes = job.pipeline.target.vector_bytes;
  if (!has_rows || vectors * vector_bytes >= line_bytes) {
    stream_if_large(job);
  }
}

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
      const bool is_few = loop.size <= 4 && rows.empty() && i + 2 >= job.spatial.size() &&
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
  const bool is_wide = is_last && columns.size >= std::int64_t{16} * job.lanes &&
                       job.operation().outputs.size() == 1 && columns.is_static;
  const std::int64_t lanes = columns.is_static ? job.lanes_for(columns.size) : job.lanes;
  const Axis vectors = cut(job, columns, (is_wide ? 4 : 1) * lanes,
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
  const double elements = points_of(job.spatial);
  const Loop& rows = job.reducing[0];
  const std::int64_t chunk = greater(256, to_count(grain / (elements + 1)));
  if (!job.is_outermost || job.operation().reducer.is_ordered || job.reducing.size() > 1 ||
      job.operation().scan != OperationId::none || job.operation().axes.size() == max_rank ||
      elements * job.element_bytes > static_cast<double>(job.pipeline.target.l1_bytes) ||
      rows.size < 2 * chunk || job.pipeline.program[rows.extent].has_locals) {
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

/// Many terms for each channel of a pixel. The tile has a vector of accumulators for each channel.
constexpr void reduce_in_fused_tiles(Job& job, int inner) {
  share_out_alone(job, inner, line_bytes);
  // A ragged tile would go lane by lane.
  const Axis tiles =
      cut(job, job.spatial[job.spatial.size() - inner], job.lanes, Tail::shift_inwards).axis;
  const Axis lanes = fuse_spatial(job, job.spatial.size() - inner, inner);
  List<Axis> order;
  append_axes(order, job.reducing);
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

/// Whether a tile of several rows would share loads. Narrow integers gain more from being written
/// out.
constexpr bool can_tile_rows(const Job& job, const Proposal& proposal) {
  const Type type = job.pipeline.program[job.element].type;
  return proposal.vectors.loop >= 0 && proposal.vectors.loop + 1 == job.spatial.size() &&
         proposal.estimate.is_dense && job.spatial.back().size >= job.lanes && is_float(type) &&
         !is_half(type) && shares_between_rows(job);
}

/// Whether a small window has too many taps to unroll in a tile, and nothing else to share. Rows
/// share no load across the iterations of a loop.
constexpr bool outgrows_tile(const Job& job) {
  const Loop& rows = job.spatial[job.spatial.size() - 2];
  bool shares_operand = false;
  for (const Read& read : job.reads) {
    shares_operand =
        shares_operand || (job.moves(read, job.spatial.back()) && !job.moves(read, rows));
  }
  return job.reducing.size() > 1 && job.terms() <= most_unrolled_copies && !shares_operand &&
         times(job.terms(), tile_height(job)) > most_unrolled_copies;
}

/// Whether some read is a stencil over the rows, and no read meets a border above or below.
constexpr bool is_unpadded_stencil(const Job& job) {
  const Program& program = job.pipeline.program;
  const Loop& rows = job.spatial[job.spatial.size() - 2];
  bool is_stencil = false;
  for (const Read& read : job.reads) {
    for (const ExprId load : read.loads) {
      const cost::Slope stride = cost::stride_of(program, load, rows.var);
      if (stride.has_border || stride.wraps) {
        return false;
      }
      is_stencil = is_stencil || spans_rows(job, load, rows);
    }
  }
  return is_stencil && !job.has_guards;
}

/// At a border, a whole tile would go lane by lane, where a row has only a few single elements. A
/// dim also leaves masked tiles at the end of each row. Those are repaid only by shared loads, and
/// the tiles near a border above or below share none.
constexpr bool suits_tile_of_rows(const Job& job, const Proposal& proposal) {
  return can_tile_rows(job, proposal) && !proposal.estimate.has_border && !outgrows_tile(job) &&
         (job.spatial.back().is_static || is_unpadded_stencil(job)) &&
         (job.operation().reduces() || is_dense_stencil(job));
}

constexpr void vectorize_across(Job& job, const Proposal& proposal) {
  const int loop = proposal.vectors.loop;
  const Channels channels = proposal.vectors.channels;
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
             job.spatial[loop].size >= vectors_in_run * job.lanes / 4) {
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
