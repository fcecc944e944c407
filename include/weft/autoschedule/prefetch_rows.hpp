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

/// Whether all reads of the source of `read` have its index in that dimension. Other rows are
/// either in the cache already, or anywhere at all.
constexpr bool reads_one_row(const Job& job, const Read& read, int dimension) {
  const Program& program = job.pipeline.program;
  for (const Read& other : job.reads) {
    for (const ExprId load : other.loads) {
      if (program[load].buffer() == program[read.load].buffer() &&
          program[load].index(dimension) != program[read.load].index(dimension)) {
        return false;
      }
    }
  }
  return true;
}

/// Whether all that `job` reads of that source moves along `loop`. A prefetch covers the hull of
/// the reads, which would otherwise be most of the row in every iteration.
constexpr bool reads_in_step(const Job& job, OperationId source, const Loop& loop) {
  for (const Read& read : job.reads) {
    for (const ExprId load : read.loads) {
      if (job.pipeline.state.producer(job.pipeline.program[load].buffer()) == source &&
          access_along(job.pipeline.program, load, loop.var) != Access::contiguous) {
        return false;
      }
    }
  }
  return true;
}

/// Whether a member of the group that is computed before `job` reduces the rows of `source`.
constexpr bool is_read_before(const Job& job, const Fusion& fusion, OperationId source) {
  const Vector<OperationId> readers = job.pipeline.readers_of(source);
  for (int i = fusion.members.size() - 1; fusion.members[i].id != job.id; --i) {
    if (const OperationId id = fusion.members[i].id;
        readers.contains(id) && job.pipeline.state[id].reduces()) {
      return true;
    }
  }
  return false;
}

/// What `job`, which is `member` of a group with strips of that many `rows`, should prefetch.
constexpr NextRows rows_to_prefetch(const Job& job, const Fusion& fusion, const Member& member,
                                    std::int64_t rows) {
  // With less of either, the row is done before the next one has arrived.
  constexpr int fewest_operations = 8;
  constexpr std::int64_t fewest_columns = 256;
  const bool reduces = job.operation().reduces();
  const Vector<Loop>& loops = reduces ? job.reducing : job.spatial;
  const VarId row = member.follows.back();
  if (!member.is_exact || job.lanes == 1 || loops.empty() || loops.back().var == row ||
      loops.back().size < fewest_columns || job.reducing.size() > 1) {
    return {};
  }
  for (const Read& read : job.reads) {
    const int dimension = job.dimension_of(read, {.axis = {}, .var = row});
    if (dimension >= 0 && job.pipeline.stage(read.source).is_placeholder() &&
        reads_one_row(job, read, dimension) && reads_in_step(job, read.source, loops.back()) &&
        (reduces ? is_read_before(job, fusion, read.source)
                 : job.operations >= fewest_operations)) {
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
