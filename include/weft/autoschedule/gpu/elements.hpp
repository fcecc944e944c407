// The GPU's rules for stages in which each thread computes elements of its own.
#pragma once

#include <cstdint>

#include <weft/autoschedule/pointwise.hpp>
#include <weft/autoschedule/reduce_across.hpp>
#include <weft/target/gpu.hpp>

namespace weft::detail::automatic {

inline constexpr std::int64_t block_threads = 256;

/// The least power of two that reaches `size`, up to `most`.
constexpr std::int64_t power_for(std::int64_t size, std::int64_t most) {
  std::int64_t power = 1;
  while (power < size && power < most) {
    power *= 2;
  }
  return power;
}

/// Vectors that are filled lane by lane pay only if much is then done with them.
constexpr bool only_gathers(const Job& job, const Loop& loop) {
  const int gathers = job.count_reads(loop, Access::strided);
  return gathers > 0 && job.count_reads(loop, Access::contiguous) == 0 &&
         job.operations <= prices::inserted_lane * gathers;
}

/// How many steps of `loop` a thread should take as one vector; 1 if none of its reads would gain.
constexpr std::int64_t access_lanes(const Job& job, const Loop& loop) {
  const Program& program = job.pipeline.program;
  std::int64_t widest = 2;
  for (const Read& read : job.reads) {
    for (const ExprId load : read.loads) {
      if (access_along(program, load, loop.var) == Access::contiguous) {
        widest = greater(widest, size_of(program[load].type));
      }
    }
  }
  if (job.operation().axes.contains(loop.var)) {
    widest = greater(widest, size_of(program[job.operation().outputs[0]].type));
  }
  const std::int64_t lanes = job.pipeline.target.vector_bytes / widest;
  return lanes > 1 && loop.size >= 2 * lanes && !only_gathers(job, loop) ? lanes : 1;
}

/// Makes `loops`, which are next to one another, the stage's blocks. Returns their loop.
constexpr Axis bind_blocks(const Job& job, const List<Axis>& loops) {
  const Axis blocks = fuse_all(job, loops);
  job.stage.bind(blocks, gpu::block_x);
  return blocks;
}

/// Numbers the vectors of the result, and gives a thread one each. It does any reduction alone.
constexpr void give_threads_elements(Job& job, std::int64_t lanes) {
  if (job.spatial.empty()) {
    job.stage.bind(gpu::thread_x);
    if (job.operation().reduces()) {
      job.stage.cache_write();
    }
    return;
  }
  if (lanes > 1) {
    Loop vector = job.spatial.back();
    job.spatial.back() = cut(job, vector, lanes);
    List<Axis> order;
    append_axes(order, job.reducing);
    order.push_back(vector.axis);
    job.stage.reorder(order).vectorize(vector.axis);
  }
  List<Axis> loops;
  append_axes(loops, job.spatial);
  const auto [blocks, threads] = job.stage.split(
      fuse_all(job, loops), job.choose_size("threads", block_threads, {64, 128, 512, 1024}));
  job.stage.bind(blocks, gpu::block_x).bind(threads, gpu::thread_x);
  if (job.operation().reduces()) {
    job.stage.cache_write(threads);
  }
}

constexpr void give_threads_elements(Job& job) {
  const std::int64_t lanes = job.spatial.empty() ? 1 : access_lanes(job, job.spatial.back());
  give_threads_elements(job, job.choose_size("lanes", lanes, {1, 2, 4}, lanes));
}

/// A block reads a square along the rows of its source, and writes it along those of the result.
/// Between the two it waits in shared memory, whose rows are padded to start in different banks.
/// Returns whether the stage has such a read.
constexpr bool transpose_in_shared_memory(Job& job) {
  const Crossing crossing = find_crossing(job);
  if (crossing.read < 0) {
    return false;
  }
  const Read& read = job.reads[crossing.read];
  const ExprNode& load = job.pipeline.program[read.load];
  Loop rows = job.spatial[crossing.loop];
  Loop columns = job.spatial.back();
  const int across = job.dimension_of(read, columns);
  const int along = job.dimension_of(read, rows);
  if (across < 0 || along + 1 != load.operands.count || !job.can_copy(read)) {
    return false;
  }
  const std::int64_t side =
      job.choose_size("side", size_of(load.type) > 4 ? warp_size : 2 * warp_size, {32, 64, 128});
  job.spatial[crossing.loop] = cut(job, rows, side);
  job.spatial.back() = cut(job, columns, side);
  List<Axis> outer;
  append_axes(outer, job.spatial);
  List<Axis> order = outer;
  const Axis row_turns = cut(job, rows, block_threads / warp_size).axis;
  const Axis column_turns = cut(job, columns, warp_size).axis;
  for (const Axis loop : {rows.axis, columns.axis, row_turns, column_turns}) {
    order.push_back(loop);
  }
  job.stage.reorder(order).bind(rows.axis, gpu::thread_y).bind(columns.axis, gpu::thread_x);
  const Axis blocks = bind_blocks(job, outer);

  const Stage<> square = job.stage.cache_read(job.pipeline.stage(read.source));
  const std::int64_t bank = greater(4 / size_of(load.type), 1);
  square.compute_at(job.stage, blocks)
      .storage_align(square.axis(across), 2 * bank, bank)
      .bind(square.axis(across), gpu::thread_y)
      .bind(square.axis(along), gpu::thread_x);
  return true;
}

}  // namespace weft::detail::automatic
