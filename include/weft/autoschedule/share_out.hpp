// The rule that cuts a stage's outer loops into tasks, where there is enough work for threads.
#pragma once

#include <cstdint>

#include <weft/autoschedule/job.hpp>

namespace weft::detail::automatic {

/// The least work that pays for waking a thread, in simple operations on one element. On Zen 5,
/// half of it takes 2 µs in vectors, and so does waking the thread.
inline constexpr std::int64_t grain = 1 << 17;

/// The work in one task of a long run. A dim may leave next to nothing for the second task, and the
/// first must then be long enough to hide the time of waking its thread.
constexpr double task_work(bool is_static) { return is_static ? grain : 2 * grain; }

/// With fewer tasks than this, threads would wait for the last of them.
inline constexpr std::int64_t fewest_tasks = 8;

/// A loop with fewer iterations leaves even a small processor idle, so another is shared too.
inline constexpr std::int64_t few_tasks = 4;

/// Splits `loop`, which becomes the inner one, and returns the outer.
constexpr Loop cut(const Job& job, Loop& loop, std::int64_t size, Tail tail = Tail::guard) {
  const auto [outer, inner] = job.stage.split(loop.axis, size, tail);
  const Loop blocks{outer, loop.var, ExprId::none, blocks_in(loop.size, size), loop.is_static};
  loop = {inner, loop.var, ExprId::none, lesser(loop.size, size),
          loop.is_static && (loop.size % size == 0 || loop.size < size)};
  return blocks;
}

/// Whether a split's factor may use the extent of `loop`, even a few times.
constexpr bool has_plain_extent(const Job& job, const Loop& loop) {
  int budget = max_traced_expression_nodes / 8;
  return loop.extent != ExprId::none && !job.pipeline.program[loop.extent].has_locals &&
         fits_in_trace(job.pipeline.program, loop.extent, budget);
}

constexpr bool has_extent_in_dims(const Job& job, const Loop& loop) {
  return !loop.is_static && has_plain_extent(job, loop);
}

/// A factor of `most` for `loop`, or all of a dim that is shorter. A split runs to the end of its
/// last block, however little of that is real.
constexpr ExprId chunk_of(const Job& job, const Loop& loop, std::int64_t most) {
  Program& program = job.pipeline.program;
  if (!has_extent_in_dims(job, loop)) {
    return program.index(most);
  }
  return minimum(program, maximum(program, loop.extent, program.index(1)), program.index(most));
}

/// How to end `loop` when it is cut into vectors.
constexpr Tail vector_tail(const Job& job, const Loop& loop) {
  const bool is_ragged = !loop.is_static || loop.size % job.lanes != 0;
  const bool has_masks = find_access(AccessKind::masked_load, job.narrowest_bytes, job.lanes,
                                     instruction_sets_of(job.pipeline.target)) >= 0;
  int accesses = 1;  // The store
  for (const Read& read : job.reads) {
    accesses += job.moves(read, loop) ? read.loads.size() : 0;
  }
  return is_ragged && (has_masks || accesses <= most_pieced_accesses) ? Tail::masked : Tail::guard;
}

constexpr void append_axes(List<Axis>& order, const Vector<Loop>& loops) {
  for (const Loop& loop : loops) {
    order.push_back(loop.axis);
  }
}

/// One loop for `loops`, which are next to one another but for loops of extent 1.
constexpr Axis fuse_all(const Job& job, const List<Axis>& loops) {
  Axis fused = loops[0];
  for (int i = 1; i < loops.size(); ++i) {
    const List<Axis> now = job.stage.loops();
    int position = 0;
    while (position + 1 < now.size() && now[position] != fused) {
      ++position;
    }
    while (++position < now.size()) {
      fused = job.stage.fuse(fused, now[position]);
      if (now[position] == loops[i]) {
        break;
      }
    }
  }
  return fused;
}

/// One loop for `count` spatial loops of `job`, from `first` on.
constexpr Axis fuse_spatial(const Job& job, int first, int count) {
  List<Axis> loops;
  for (int i = first; i < first + count; ++i) {
    loops.push_back(job.spatial[i].axis);
  }
  return fuse_all(job, loops);
}

/// How to cut the outer loops of a root stage.
struct Sharing {
  int depth = 1;                    ///< How many spatial loops they are
  std::int64_t strip = 1;           ///< How much of the last of those the inner loops get at a time
  std::int64_t strips_in_task = 0;  ///< 0 leaves that to the amount of work.
  double work = 0;                  ///< In all
  bool is_sequential = false;       ///< Each strip needs the one before.
};

/// How many strips make a grain, at the call. Dividing by each extent in turn cannot overflow.
constexpr ExprId strips_in_grain(const Job& job, const Sharing& sharing) {
  Program& program = job.pipeline.program;
  const double scale = sharing.work / (points_of(job.spatial) * job.terms() + 1);
  ExprId count = program.index(greater(to_count(grain / (scale + 1e-3)) / sharing.strip, 1));
  Vector<Loop> inner = job.reducing;
  inner.append(job.spatial.begin() + sharing.depth, job.spatial.size() - sharing.depth);
  for (const bool is_static : {true, false}) {
    for (const Loop& loop : inner) {
      const ExprId extent = loop.extent == ExprId::none ? program.index(loop.size) : loop.extent;
      if (loop.is_static == is_static && program[extent].depth <= 2) {
        count = binary(program, Op::floor_div, count, maximum(program, extent, program.index(1)));
      }
    }
  }
  return count;
}

/// Only the `outer` loops around that of the `strips` can be tasks.
constexpr Place share_around(Job& job, const Vector<Loop>& outer, double work, Axis strips) {
  job.is_outermost = false;
  if (!outer.empty()) {
    List<Axis> loops;
    append_axes(loops, outer);
    job.task = {job.id, fuse_all(job, loops)};
    if (job.decide("parallel", work >= 2 * grain, KnobKind::parallel)) {
      job.stage.parallel(job.task.loop);
    }
  }
  return {job.id, strips};
}

/// Leaves `job` with its inner loops, and returns the loop over strips.
constexpr Place share_out(Job& job, const Sharing& sharing) {
  const Program& program = job.pipeline.program;
  const ExprId in_grain = strips_in_grain(job, sharing);
  Vector<Loop> outer;
  for (int i = 0; i < sharing.depth; ++i) {
    const bool stays = i + 1 == sharing.depth && sharing.strip > 1;
    outer.push_back(stays ? cut(job, job.spatial[0], sharing.strip) : job.spatial[0]);
    if (!stays) {
      job.spatial.erase(0);
    }
  }
  Loop strips = outer.back();
  if (sharing.is_sequential) {
    outer.truncate(outer.size() - 1);
    return share_around(job, outer, sharing.work, strips.axis);
  }
  const double batch = points_of(outer) / static_cast<double>(greater(strips.size, 1));
  bool is_static = strips.is_static;
  for (const Loop& loop : outer) {
    is_static = is_static && loop.is_static;
  }
  const bool has_unknown_work = program[in_grain].op != Op::constant;
  const bool is_worth_threads = job.decide(
      "parallel", !is_static || has_unknown_work || sharing.work >= 2 * grain, KnobKind::parallel);
  if (sharing.strips_in_task > 0) {
    outer.back() = cut(job, strips, sharing.strips_in_task);
  } else if (has_unknown_work && strips.size > 1) {
    const auto [blocks, rest] = job.stage.split(strips.axis, job.pipeline.value(in_grain));
    outer.back().axis = blocks;
    strips.axis = rest;
  } else if (is_worth_threads && !has_unknown_work && program[in_grain].bits() > 1 &&
             (!is_static || points_of(outer) > times(fewest_tasks, program[in_grain].bits()))) {
    outer.back() = cut(job, strips, program[in_grain].bits());
  }

  // A loop that is not fused can still be partitioned.
  constexpr std::int64_t ample_tasks = 32;  // They divide evenly enough among any few threads.
  constexpr std::int64_t grains_for_each_fork = 8;
  const bool suffices = outer.back().is_static && outer.back().size >= ample_tasks &&
                        !has_unknown_work &&
                        sharing.work >= times(batch, grains_for_each_fork * grain);
  Axis task = outer.back().axis;
  if (is_worth_threads) {
    List<Axis> loops;
    for (int i = suffices ? outer.size() - 1 : 0; i < outer.size(); ++i) {
      loops.push_back(outer[i].axis);
    }
    const bool is_one_loop = strips.axis == task;
    task = fuse_all(job, loops);
    strips.axis = is_one_loop ? task : strips.axis;
    job.stage.parallel(task);
  }
  job.is_outermost = false;
  job.task = {job.id, task};
  return {job.id, strips.axis};
}

/// Whether `job` is part of a scan's step, and its estimates say that it is no work for threads. It
/// would enter their loop at every step.
constexpr bool is_small_step(const Job& job) {
  const Program& program = job.pipeline.program;
  bool is = job.operation().scan != OperationId::none && job.work() < 2 * grain;
  for (const Vector<Loop>* loops : {&job.spatial, &job.reducing}) {
    for (const Loop& loop : *loops) {
      const ExprNode& extent = program[loop.extent];
      is = is &&
           (loop.is_static || (extent.op == Op::variable && program[extent.var()].estimate > 0));
    }
  }
  return is;
}

/// For a root stage with nothing inside it, whose last `inner` spatial loops its rule will shape.
/// That takes the first of them `height` steps at a time.
constexpr void share_out_alone(Job& job, int inner, std::int64_t height = 8) {
  const int depth = job.spatial.size() - inner;
  const bool is_one_short_row = job.spatial.size() == 1 && job.reducing.empty() &&
                                job.spatial[0].extent == job.pipeline.assumptions.short_extent;
  if (!job.is_outermost || job.spatial.empty() || is_one_short_row || is_small_step(job)) {
    return;
  }
  if (depth > 0 && (points_of(job.spatial) > times(points_of(job.spatial, depth), few_tasks - 1) ||
                    job.work() < 2 * grain)) {
    share_out(job, {.depth = depth, .work = job.work()});
    return;
  }
  // There are few rows or none, so the next loop is cut too.
  const int first = depth > 0 ? depth : 0;
  if (first < job.spatial.size() && (!job.spatial[first].is_static || job.work() >= 2 * grain)) {
    const std::int64_t steps =
        to_count(task_work(job.spatial[first].is_static) / (job.work(first + 1) + 1e-3));
    const std::int64_t unit = first + 1 == job.spatial.size() ? line_bytes : height;
    share_out(job, {first + 1, greater(steps / unit, 1) * unit, 0, job.work()});
  }
}

}  // namespace weft::detail::automatic
