// The rule that prefetches the next strip of a group's input, in a stage that leaves memory idle.
//
//   for i:                           for i:
//     mean = sum_j X[i, j]             mean = sum_j X[i, j]
//     var = sum_j (X[i, j] ..)   →     var = sum_j { prefetch X[i + 1, j]; (X[i, j] ..) }
//
// Such a stage either does much with each element, or goes through a row that is already in L1.
#pragma once

#include <cstdint>

#include <weft/autoschedule/fuse_producers.hpp>
#include <weft/autoschedule/pointwise.hpp>

namespace weft::detail::automatic {

/// Whether all that `job` reads of that source is within a cache line of `read`. A prefetch covers
/// the hull of the reads in every iteration.
constexpr bool reads_one_place(const Job& job, const Read& read) {
  Program& program = job.pipeline.program;
  const ExprNode& own = program[read.load];
  const auto is_near = [&](const ExprNode& load, int dimension) {
    const bool is_last = dimension + 1 == own.operands.count;
    const std::int64_t reach = is_last ? line_bytes / size_of(own.type) : 0;
    const ExprNode& gap = program[sub(program, load.index(dimension), own.index(dimension))];
    return gap.range.min >= -reach && gap.range.max <= reach;
  };
  bool does = true;
  for (const Read& other : job.reads) {
    for (const ExprId load : other.loads) {
      for (int i = 0; program[load].buffer() == own.buffer() && i < own.operands.count; ++i) {
        does = does && is_near(program[load], i);
      }
    }
  }
  return does;
}

/// Whether `read` is the only place at which `job` goes through an input, in order along `loop`.
constexpr bool streams_input(const Job& job, const Read& read, const Loop& loop) {
  const Program& program = job.pipeline.program;
  if (!job.pipeline.stage(read.source).is_placeholder() ||
      job.access(read, loop) != Access::contiguous) {
    return false;
  }
  const ExprId column = program[read.load].index(program[read.load].operands.count - 1);
  return !cost::slope_of(program, column, loop.var).wraps && reads_one_place(job, read);
}

/// Whether a member of the group that is computed before `job` reduces the rows of `source`.
constexpr bool is_reduced_before(const Job& job, const Fusion& fusion, OperationId source) {
  const Vector<OperationId> readers = job.pipeline.readers_of(source);
  for (int i = fusion.members.size() - 1; fusion.members[i].id != job.id; --i) {
    if (const OperationId id = fusion.members[i].id;
        readers.contains(id) && job.pipeline.state[id].reduces()) {
      return true;
    }
  }
  return false;
}

constexpr bool leaves_memory_idle(const Job& job, const Fusion& fusion, OperationId source) {
  constexpr int fewest_operations = 8;  // With fewer, the row is done before the next has arrived.
  if (!job.operation().reduces()) {
    return job.operations >= fewest_operations;
  }
  return job.reducing.size() == 1 && is_reduced_before(job, fusion, source) &&
         best_proposal(job).rule == Rule::along;
}

/// What `job`, which is `member` of a group with strips of that many `rows`, should prefetch.
constexpr NextRows rows_to_prefetch(const Job& job, const Fusion& fusion, const Member& member,
                                    std::int64_t rows) {
  // A shorter row is done before the next has arrived.
  constexpr std::int64_t fewest_columns = 256;
  const Vector<Loop>& loops = job.operation().reduces() ? job.reducing : job.spatial;
  if (!member.is_exact || job.lanes == 1 || loops.empty()) {
    return {};
  }
  const Loop& columns = loops.back();
  const VarId row = member.follows.back();
  if (columns.var == row || columns.size < fewest_columns) {
    return {};
  }
  for (const Read& read : job.reads) {
    const int dimension = job.dimension_of(read, {.axis = {}, .var = row});
    if (dimension >= 0 && streams_input(job, read, columns) &&
        leaves_memory_idle(job, fusion, read.source)) {
      return job.decide("prefetches", true) ? NextRows{read.source, dimension, rows} : NextRows{};
    }
  }
  return {};
}

/// For a stage that does not reduce. Each iteration takes one cache line, and asks for another.
constexpr void vectorize_and_prefetch(Job& job) {
  const Pipeline& pipeline = job.pipeline;
  const Type type = pipeline.program[pipeline.state[job.next_rows.source].outputs[0]].type;
  const Loop lines = cut(job, job.spatial.back(), greater(line_bytes / size_of(type), job.lanes));
  job.next_rows.prefetch(job.pipeline, job.stage, lines.axis);
  vectorize_last(job);
}

}  // namespace weft::detail::automatic
