// The rule for a stage that reads across its own rows: square blocks, which lowering transposes in
// registers, inside tiles that suit the caches.
#pragma once

#include <cstdint>

#include <weft/autoschedule/share_out.hpp>
#include <weft/lower/vector/accesses/transpose_blocks.hpp>

namespace weft::detail::automatic {

/// A read that is strided along the last loop, and contiguous along another.
struct Crossing {
  int read = -1;
  int loop = -1;
};

constexpr Crossing find_crossing(const Job& job) {
  constexpr std::int64_t shortest_side = 8;  // Fewer rows are channels, which windows separate.
  for (int read = 0; job.spatial.size() > 1 && read < job.reads.size(); ++read) {
    for (int loop = 0; loop + 1 < job.spatial.size(); ++loop) {
      if (job.access(job.reads[read], job.spatial.back()) == Access::strided &&
          job.access(job.reads[read], job.spatial[loop]) == Access::contiguous &&
          job.spatial[loop].size >= shortest_side && job.spatial.back().size >= shortest_side) {
        return {read, loop};
      }
    }
  }
  return {};
}

constexpr std::int64_t block_side(const Job& job, const Read& read) {
  const int bytes = size_of(job.pipeline.program[read.load].type);
  return lesser(job.pipeline.lanes_of(bytes), BlockTransposer::most_lanes);
}

/// Whether the ragged squares at the edges are transposed in registers too.
constexpr bool masks_edges(const Job& job, const Read& read, std::int64_t side) {
  return can_transpose_edges(job.pipeline.target, job.pipeline.program[read.load].type,
                             static_cast<int>(side));
}

/// Makes `rows` and `columns`, the last loops of `stage`, go through squares. The squares follow
/// the rows of the source, which are the columns of the result.
constexpr void cut_into_blocks(const Stage<>& stage, Axis rows, Axis columns, std::int64_t side,
                               bool masks) {
  const auto [row_blocks, row] = stage.split(rows, side);
  const auto [column_blocks, column] =
      stage.split(columns, side, masks ? Tail::masked : Tail::guard);
  stage.reorder(column_blocks, row_blocks, row, column).unroll(row).vectorize(column);
  stage.pragma(column_blocks, "partition").pragma(row_blocks, "partition");
}

/// A copy of `read` with `dimension` last, and rows that are an odd number of cache lines apart.
constexpr Stage<> copy_transposed(const Job& job, const Read& read, int dimension) {
  const ExprNode& load = job.pipeline.program[read.load];
  List<LayoutPart> parts;
  for (int i = 0; i < load.operands.count; ++i) {
    if (i != dimension) {
      parts.push_back(i);
    }
  }
  parts.push_back(dimension);
  const Stage<> copy = job.stage.cache_read(job.pipeline.stage(read.source), parts);
  if (parts.size() > 1) {
    const Axis rows = copy.axis(parts.size() - 2);
    const std::int64_t line = line_bytes / size_of(load.type);
    copy.storage_align(rows, 2 * line, line);
    const int across =
        dimension + 1 == load.operands.count ? dimension - 1 : load.operands.count - 1;
    const std::int64_t side = block_side(job, read);
    if (job.pipeline.estimate(job.pipeline.program[load.buffer()].shape[across]) >= side) {
      cut_into_blocks(copy, rows, copy.axis(parts.size() - 1), side, masks_edges(job, read, side));
    }
  }
  return copy;
}

/// Memory is fast only in long runs. So a large tile is read a page at a time into a transposed
/// copy, from which its rows are then written whole.
constexpr void transpose_in_tiles(Job& job, const Crossing& crossing) {
  const Read& read = job.reads[crossing.read];
  Loop rows = job.spatial[crossing.loop];
  Loop columns = job.spatial.back();
  const int dimension = job.dimension_of(read, columns);
  const double plane_bytes = points_of({rows, columns}) * job.element_bytes;
  const bool copies =
      dimension >= 0 && job.can_copy(read) &&
      job.decide("copies", 2 * plane_bytes > static_cast<double>(job.pipeline.target.l2_bytes));
  List<Axis> order;
  for (int i = 0; i + 1 < job.spatial.size(); ++i) {
    if (i != crossing.loop) {
      order.push_back(job.spatial[i].axis);
    }
  }
  order.push_back(
      cut(job, columns, job.choose_size("columns", copies ? 128 : 64, {16, 32, 64, 128, 256, 512}))
          .axis);
  const List<Axis> tasks = order;
  const Axis tiles = cut(job, rows,
                         job.choose_size("rows", copies ? page_bytes / job.element_bytes : 64,
                                         {16, 32, 64, 128, 256, 512, 1024}))
                         .axis;
  for (const Axis loop : {tiles, rows.axis, columns.axis}) {
    order.push_back(loop);
  }
  job.stage.reorder(order);
  if (job.is_outermost && job.work() >= 2 * grain) {
    job.stage.parallel(fuse_all(job, tasks));
  }
  if (copies) {
    job.stage.vectorize(columns.axis);
    copy_transposed(job, read, dimension).compute_at(job.stage, tiles);
  } else {
    const std::int64_t side = lesser(job.lanes, block_side(job, read));
    cut_into_blocks(job.stage, rows.axis, columns.axis, side, masks_edges(job, read, side));
  }
}

}  // namespace weft::detail::automatic
