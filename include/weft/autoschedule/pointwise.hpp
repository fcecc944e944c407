// The rules for stages that do not reduce: vectors along the last axis, in tiles if a read crosses
// it.
#pragma once

#include <cstdint>

#include <weft/autoschedule/share_out.hpp>

namespace weft::detail::automatic {

constexpr void vectorize_last(const Job& job) {
  if (!job.spatial.empty() && job.lanes > 1) {
    job.stage.vectorize(job.spatial.back().axis);
  }
}

/// A stage that does much with each element hides the wait for the next row of its inputs. `row` is
/// the axis along which its group goes. Returns whether it found an input to ask for.
constexpr bool vectorize_and_prefetch(Job& job, VarId row, std::int64_t rows) {
  constexpr std::int64_t line = 64;
  const Program& program = job.pipeline.program;
  for (const Read& read : job.reads) {
    const int dimension = job.dimension_of(read, {.axis = {}, .var = row});
    if (job.operations >= 8 && job.lanes > 1 && dimension >= 0 && !job.spatial.empty() &&
        job.spatial.back().var != row && job.spatial.back().size >= 256 &&
        job.pipeline.stage(read.source).is_placeholder() &&
        job.access(read, job.spatial.back()) == Access::contiguous) {
      const Loop lines =
          cut(job, job.spatial.back(), greater(line / size_of(program[read.load].type), job.lanes));
      job.stage.prefetch_along(job.pipeline.stage(read.source), lines.axis, dimension, rows);
      vectorize_last(job);
      return true;
    }
  }
  return false;
}

/// An output that would only push other data out of the caches goes past them.
constexpr void stream_if_large(const Job& job) {
  const ScheduleState& state = job.pipeline.state;
  if (!state.is_argument(job.id) || !job.pipeline.uses_of(job.id).empty()) {
    return;
  }
  for (const KernelArgument& argument : state.arguments) {
    if (argument.replaces != BufferId::none && state.producer(argument.tensor) == job.id) {
      return;  // Its lines are in the cache already.
    }
  }
  const Buffer& output = state.program[job.operation().outputs[0]];
  double bytes = size_of(output.type);
  bool is_static = true;
  for (const ExprId extent : output.shape) {
    bytes = Pipeline::times(bytes, job.pipeline.estimate(extent));
    is_static = is_static && state.program[extent].op == Op::constant;
  }
  if (is_static ? bytes >= static_cast<double>(state.target.l3_bytes)
                : job.pipeline.assumptions.outgrows_caches) {
    job.stage.non_temporal();
  }
}

/// A read that is strided along the last loop, and contiguous along another.
struct Crossing {
  int read = -1;
  int loop = -1;
};

constexpr Crossing find_crossing(const Job& job) {
  for (int read = 0; job.spatial.size() > 1 && read < job.reads.size(); ++read) {
    for (int loop = 0; loop + 1 < job.spatial.size(); ++loop) {
      if (job.access(job.reads[read], job.spatial.back()) == Access::strided &&
          job.access(job.reads[read], job.spatial[loop]) == Access::contiguous &&
          job.spatial[loop].size >= 8 && job.spatial.back().size >= 8) {
        return {read, loop};
      }
    }
  }
  return {};
}

/// Rows that are a power of two apart evict one another, so each tile is first copied as it lies.
constexpr void transpose_in_tiles(Job& job, const Crossing& crossing) {
  constexpr std::int64_t line = 64;
  const std::int64_t height = 4 * line / job.element_bytes;
  const std::int64_t width = greater(8 * line / job.element_bytes, job.lanes);
  const bool is_large = job.work() >= 2 * grain;
  Loop rows = job.spatial[crossing.loop];
  Loop columns = job.spatial.back();
  List<Axis> order;
  for (int i = 0; i + 1 < job.spatial.size(); ++i) {
    if (i != crossing.loop) {
      order.push_back(job.spatial[i].axis);
    }
  }
  const Loop column_tiles = cut(job, columns, width);
  const Loop row_tiles = cut(job, rows, height);
  order.push_back(column_tiles.axis);
  const List<Axis> outer = order;
  for (const Axis loop : {row_tiles.axis, rows.axis, columns.axis}) {
    order.push_back(loop);
  }
  job.stage.reorder(order);
  if (job.is_root && is_large) {
    job.stage.parallel(fuse_all(job, outer));
  }
  job.stage.vectorize(columns.axis);
  if (const Read& read = job.reads[crossing.read]; is_large && job.can_copy(read)) {
    const Stage<> tile = job.stage.cache_read(job.pipeline.stage(read.source));
    tile.compute_at(job.stage, row_tiles.axis).vectorize(tile.axis(tile.dimensions() - 1));
    if (tile.dimensions() > 1) {
      tile.storage_align(tile.axis(tile.dimensions() - 2), 2 * line / job.element_bytes,
                         line / job.element_bytes);
    }
  }
}

constexpr void schedule_pointwise(Job& job) {
  if (const Crossing crossing = find_crossing(job); crossing.read >= 0) {
    transpose_in_tiles(job, crossing);
  } else {
    share_out_alone(job, 1);
    vectorize_last(job);
  }
  stream_if_large(job);
}

}  // namespace weft::detail::automatic
