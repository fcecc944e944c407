// The rule for reductions that run along memory: each lane of a few vectors gets a total of its
// own.
#pragma once

#include <cstdint>

#include <weft/autoschedule/proposals.hpp>

namespace weft::detail::automatic {

/// A small operand that lies across the reduction is transposed once, for all who read it.
constexpr void straighten_shared_reads(const Job& job, const Loop& along) {
  for (const Read& read : job.reads) {
    if (is_straightened(job, read, along)) {
      copy_transposed(job, read, job.dimension_of(read, along));
    }
  }
}

/// Puts the spatial loop `inner` inside all the loops that reduce.
constexpr Stage<> move_inside_reduction(const Stage<>& stage, Axis inner) {
  List<Axis> order;
  const List<Axis> loops = stage.loops();
  for (const Axis each : loops) {
    if (stage.reduces(each)) {
      order.push_back(each);
    }
  }
  order.push_back(inner);
  return stage.reorder(order);
}

/// Splits the last reduction loop of `stage`, and gives a new stage with the inner loop in vectors.
/// The spatial loops of that are those of the tensor, and then the lanes.
constexpr Stage<> factor_into_lanes(const Stage<>& stage, Axis loop, std::int64_t width,
                                    Tail tail = Tail::guard) {
  const Stage<> partial = stage.rfactor(stage.split(loop, width, tail)[1], stage.dimensions());
  const Axis lanes = partial.axis(stage.dimensions());
  return move_inside_reduction(partial, lanes).vectorize(lanes);
}

/// Of those outside the last `channels`.
constexpr Place last_spatial_loop(const Job& job, int channels = 0) {
  Place place;
  const List<Axis> loops = job.stage.loops();
  for (int i = job.operation().scan == OperationId::none ? 0 : 1; i < loops.size(); ++i) {
    if (channels > 0 && loops[i] == job.spatial[job.spatial.size() - channels].axis) {
      break;
    }
    place = job.stage.reduces(loops[i]) ? place : Place{job.id, loops[i]};
  }
  return place;
}

class AlongRule {
 public:
  constexpr AlongRule(Job& job, int along) : job_(job), along_(job.reducing[along]) {}

  constexpr void run() {
    straighten_shared_reads(job_, along_);
    // Memory gives more to several streams than to one.
    constexpr int rows_together = 4;
    const bool has_rows = job_.is_outermost && !job_.spatial.empty() &&
                          job_.spatial.back().size >= std::int64_t{4} * rows_together &&
                          has_simple_extents() && job_.operation().scan == OperationId::none;
    const bool is_long = along_.size * job_.element_bytes >= page_bytes && accumulators() == 1;
    const auto rows = static_cast<int>(job_.choose_size(
        "rows", has_rows && is_long ? rows_together : 1, {1, 2, 4, 6, 8}, has_rows ? 8 : 1));
    Place place;
    if (job_.is_outermost && !job_.spatial.empty()) {
      place = share_out(job_, {job_.spatial.size(), rows, 0, job_.work()});
    } else {
      place = last_spatial_loop(job_);
    }
    factor(place, rows);
  }

 private:
  /// A hardware prefetcher follows one stream in each page.
  static constexpr std::int64_t page_bytes = 4096;

  constexpr int accumulators() const { return job_.operation().reducer.left.size(); }

  constexpr bool is_plain_merge() const {
    const ExprNode& merged = job_.pipeline.program[job_.operation().reducer.merged[0]];
    return accumulators() == 1 && is_commutative(merged.op) && merged.depth == 1;
  }

  /// The tasks of many loops that dims decide are too intricate to show how many rows one has.
  constexpr bool has_simple_extents() const {
    int size = 0;
    for (const Vector<Loop>* loops : {&job_.spatial, &job_.reducing}) {
      for (const Loop& loop : *loops) {
        size += loop.is_static ? 0 : 1 + job_.pipeline.program[loop.extent].depth;
      }
    }
    return size <= 4;
  }

  /// Several vectors hide the latency of each merge.
  constexpr void factor(const Place& place, int rows) {
    int vectors = rows > 1 || accumulators() > 1 ? 2 : 4;
    if (!along_.is_static) {
      // The row may be short. Two cache lines at a time keep up with L2.
      vectors =
          static_cast<int>(lesser(vectors, 2 * line_bytes / job_.pipeline.target.vector_bytes));
    }
    if (!is_float(job_.pipeline.program[job_.operation().reducer.merged[0]].type) &&
        !along_.is_static && accumulators() == 1) {
      vectors = 1;  // A merge of integers takes one cycle, so there is no latency to hide.
    }
    while (vectors > 1 && along_.size < std::int64_t{2} * vectors * job_.lanes) {
      vectors /= 2;
    }
    vectors = static_cast<int>(
        job_.choose_size("vectors", vectors, {1, 2, 4, 8}, along_.size / job_.lanes));
    const Stage<> partial = factor_into_lanes(
        job_.stage, along_.axis, std::int64_t{vectors} * job_.lanes, vector_tail(job_, along_));
    place.receive(job_.pipeline, partial);
    job_.next_rows.prefetch(job_.pipeline, partial, partial.reduce_axis(0));
    if (rows > 1) {
      interleave_rows(partial);
    }
    if (vectors > 1) {
      fold_to(job_.lanes, place);
    }
    // Lowering merges the lanes of a plain sum or extremum in a tree.
    if (job_.lanes > 8 && !is_plain_merge()) {
      fold_to(job_.lanes / 4, place);
    }
    job_.stage.unroll(job_.stage.reduce_axis(0));
  }

  /// The last merges wait for one another, so all but a few are done in vectors.
  constexpr void fold_to(int lanes, const Place& place) {
    const Stage<> folded = factor_into_lanes(job_.stage, job_.stage.reduce_axis(0), lanes);
    place.receive(job_.pipeline, folded.unroll(folded.reduce_axis(0)));
  }

  constexpr void interleave_rows(const Stage<>& partial) const {
    const Axis row = partial.axis(job_.operation().axes.find(job_.spatial.back().var));
    move_inside_reduction(partial, row).unroll(row).cache_write();
  }

  Job& job_;
  Loop along_;
};

/// With too few elements to share among threads, the terms are shared instead. Returns the stage of
/// the partial results, or none.
constexpr OperationId factor_for_threads(Job& job) {
  constexpr std::int64_t chunk = 1 << 14;
  bool is_few = job.is_outermost && points_of(job.spatial) < 4;
  for (const Loop& loop : job.spatial) {
    is_few = is_few && loop.is_static;
  }
  const Loop& first = job.reducing[0];
  const bool is_flat = job.reducing.size() == 1;
  if (!is_few || (job.work() < 2 * grain && first.is_static) || (!is_flat && first.size < 4) ||
      (!is_flat && points_of(job.reducing, 1) < 256)) {
    return OperationId::none;
  }
  Axis shared = first.axis;
  if (is_flat) {
    shared = job.stage.split(first.axis, job.pipeline.value(chunk_of(job, first, chunk)))[0];
  }
  return job.stage.rfactor(shared, job.stage.dimensions()).reflect(job.pipeline.state);
}

constexpr void reduce_along(Job& job, int along) {
  const OperationId partial = factor_for_threads(job);
  if (partial == OperationId::none) {
    AlongRule(job, along).run();
    return;
  }
  Job chunks(job.pipeline, partial);
  if (!chunks.spatial.empty() && !chunks.spatial.back().is_static) {
    // Chunks that went together would all run to their ends, however few terms there were.
    chunks.spatial.back().size = fewest_tasks;
  }
  AlongRule(chunks,
            static_cast<int>(greater(along - (job.reducing.size() - chunks.reducing.size()), 0)))
      .run();
}

/// Terms of a few channels that lie interleaved, as in the mean colour of an image, are one run:
///
///   total[c] += in[k, c]    →    partial[k % 16, c] += in[k, c], vectorized over fuse(k % 16, c)
constexpr void reduce_along_channels(Job& job, int channels) {
  if (job.is_outermost && job.spatial.size() > channels) {
    share_out(job, {.depth = job.spatial.size() - channels, .work = job.work()});
  }
  const Place place = last_spatial_loop(job, channels);
  const int first = job.spatial.size() - channels;
  const std::int64_t count = to_count(points_of(job.spatial, first));
  const std::int64_t pixels = job.lanes / common_divisor(count, job.lanes) * (count <= 2 ? 2 : 1);
  const int position = job.operation().axes.find(job.spatial[first].var);
  const Stage<> partial =
      job.stage.rfactor(job.stage.split(job.reducing.back().axis, pixels)[1], position);
  Axis lanes = partial.axis(position);
  for (int i = position + 1; i < partial.dimensions(); ++i) {
    lanes = partial.fuse(lanes, partial.axis(i));
  }
  place.receive(job.pipeline, move_inside_reduction(partial, lanes).vectorize(lanes));
}

}  // namespace weft::detail::automatic
