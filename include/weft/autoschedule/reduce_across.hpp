// The rules for reductions that run across memory: vectors hold neighbouring elements of the
// result.
#pragma once

#include <cstdint>

#include <weft/autoschedule/pointwise.hpp>

namespace weft::detail::automatic {

constexpr void append_axes(List<Axis>& order, const Vector<Loop>& loops) {
  for (const Loop& loop : loops) {
    order.push_back(loop.axis);
  }
}

/// Whether a read takes several rows of its source, as a stencil does.
constexpr bool spans_rows(const Job& job, const Read& read, const Loop& rows) {
  const Program& program = job.pipeline.program;
  const ExprNode& load = program[read.load];
  for (int i = 0; i + 1 < load.operands.count; ++i) {
    if (step_of(program, load.index(i), rows.var) != 1) {
      continue;
    }
    for (const Loop& loop : job.reducing) {
      if (step_of(program, load.index(i), loop.var) != 0) {
        return true;
      }
    }
    for (const Read& other : job.reads) {
      if (other.source == read.source && program[other.load].buffer() == load.buffer() &&
          program[other.load].index(i) != load.index(i)) {
        return true;
      }
    }
  }
  return false;
}

/// Whether a tile should have several rows, since they read some of the same vectors.
constexpr bool shares_between_rows(const Job& job) {
  if (job.spatial.size() < 2 || job.spatial[job.spatial.size() - 2].size < 4 ||
      job.operations > 12) {
    return false;
  }
  const Loop& rows = job.spatial[job.spatial.size() - 2];
  for (const Read& read : job.reads) {
    if (job.access(read, job.spatial.back()) == Access::contiguous &&
        (spans_rows(job, read, rows) || (!job.reducing.empty() && !job.moves(read, rows)))) {
      return true;
    }
  }
  return false;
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

/// A stencil, or a reduction of a few terms, in a tile of registers.
constexpr void reduce_in_registers(Job& job) {
  const bool has_rows = shares_between_rows(job);
  share_out_alone(job, has_rows ? 2 : 1);
  List<Axis> order;
  Loop columns = job.spatial.back();
  Loop rows = job.spatial[job.spatial.size() - (has_rows ? 2 : 1)];
  if (has_rows) {
    order.push_back(cut(job, rows, 4).axis);
  }
  const bool is_wide =
      columns.size >= std::int64_t{2} * job.lanes && job.operation().outputs.size() == 1;
  const Axis tiles = cut(job, columns, std::int64_t{is_wide ? 2 : 1} * job.lanes).axis;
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
  std::int64_t copies = has_rows ? 4 : 1;
  for (int i = job.reducing.size() - 1; i >= 0 && job.reducing[i].is_static; --i) {
    copies *= lesser(job.reducing[i].size, 1024);
    if (copies > 16 || copies == 0) {
      break;
    }
    job.stage.unroll(job.reducing[i].axis);
  }
  if (has_rows && (job.has_guards || !rows.is_static)) {
    partition_down_to(job, tiles);
  } else if (!columns.is_static || job.has_guards) {
    job.stage.pragma(tiles, "partition");
  }
  stream_if_large(job);
}

/// Many terms. A block of totals stays in the first cache, while several rows of terms stream past.
constexpr void reduce_in_streams(Job& job, int vector_loop) {
  constexpr std::int64_t streams = 8;
  Loop columns = job.spatial[vector_loop];
  Vector<Loop> outer;
  Vector<Loop> rows;  // A few of these share the terms that stream past.
  for (int i = 0; i < job.spatial.size(); ++i) {
    if (i != vector_loop) {
      const bool is_few = job.spatial[i].size <= 4 && rows.empty() && i + 2 >= job.spatial.size();
      (is_few ? rows : outer).push_back(job.spatial[i]);
    }
  }
  const bool is_parallel = job.is_root && job.work() >= 2 * grain;
  const std::int64_t most = job.pipeline.target.l1_bytes / 4 / job.element_bytes;
  const std::int64_t half = blocks_in(columns.size, std::int64_t{2} * job.lanes) * job.lanes;
  const bool halves = is_parallel && outer.empty() && half >= 256;
  const std::int64_t width = halves ? lesser(most, columns.is_static ? half : most / 2) : most;
  outer.push_back(cut(job, columns, greater(width, 1)));
  const bool is_last = vector_loop + 1 == job.spatial.size();
  const bool is_wide = is_last && columns.size >= std::int64_t{16} * job.lanes &&
                       job.operation().outputs.size() == 1;
  const Axis vectors = cut(job, columns, std::int64_t{is_wide ? 4 : 1} * job.lanes).axis;
  Loop& last = job.reducing.back();
  Loop steps = last;
  last = cut(job, steps, streams);

  List<Axis> order;
  append_axes(order, outer);
  const List<Axis> blocks = order;
  append_axes(order, job.reducing);
  append_axes(order, rows);
  for (const Axis loop : {vectors, steps.axis, columns.axis}) {
    order.push_back(loop);
  }
  job.stage.reorder(order);
  const Axis block = is_parallel ? fuse_all(job, blocks) : blocks.back();
  job.stage.unroll(steps.axis).vectorize(columns.axis);
  if (is_parallel) {
    job.stage.parallel(block);
  }
  job.stage.cache_write(is_last ? vectors : block)
      .pragma(vectors, "partition")
      .pragma(last.axis, "partition");
}

/// The last loop that can fill half a vector; the very last, unless another is contiguous.
constexpr int find_vector_loop(const Job& job) {
  const int last = job.spatial.size() - 1;
  for (int i = last; i >= 0 && job.lanes > 1; --i) {
    if (2 * job.spatial[i].size >= job.lanes &&
        (i == last || job.count_reads(job.spatial[i], Access::contiguous) > 0)) {
      return i;
    }
  }
  return -1;
}

constexpr void reduce_across(Job& job) {
  const int vector_loop = find_vector_loop(job);
  if (vector_loop < 0 || job.reducing.empty()) {
    share_out_alone(job, 0);
  } else if (job.terms() > few_terms || vector_loop + 1 < job.spatial.size()) {
    reduce_in_streams(job, vector_loop);
  } else {
    reduce_in_registers(job);
  }
}

}  // namespace weft::detail::automatic
