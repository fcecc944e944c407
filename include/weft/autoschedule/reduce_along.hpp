// The rule for reductions that run along memory: each lane of a few vectors gets a total of its
// own.
#pragma once

#include <cstdint>

#include <weft/autoschedule/pointwise.hpp>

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

/// Memory gives more to several streams than to one: on Zen 3, four get 1.5 times as much.
inline constexpr int rows_together = 4;

/// Partial results are folded to a quarter, which for AVX-512 is the narrowest register.
inline constexpr int vectors_in_fold = 4;

class AlongRule {
 public:
  constexpr AlongRule(Job& job, int along) : job_(job), along_(job.reducing[along]) {}

  constexpr void run() {
    straighten_shared_reads(job_, along_);
    // A dim of a few columns, as in a GEMM that is nearly a GEMV, stays inside the group of rows.
    const int count = job_.spatial.size();
    const bool has_columns =
        count > 1 && !job_.spatial.back().is_static && job_.spatial.back().size < fewest_rows;
    const int last_row = count - (has_columns ? 2 : 1);
    const bool has_rows = job_.is_outermost && count > 0 &&
                          job_.spatial[last_row].size >= std::int64_t{4} * rows_together &&
                          has_simple_extents() && job_.operation().scan == OperationId::none;
    // A hardware prefetcher follows one stream in each page.
    const bool is_long = along_.size * job_.element_bytes >= page_bytes && accumulators() == 1;
    const auto rows = static_cast<int>(job_.choose_size(
        "rows", has_rows && is_long ? rows_together : 1, {1, 2, 4, 6, 8}, has_rows ? 8 : 1));
    Place place;
    if (job_.is_outermost && !job_.spatial.empty()) {
      place = share_out(job_, {rows > 1 ? last_row + 1 : count, rows, 0, job_.work()});
    } else {
      place = last_spatial_loop(job_);
    }
    factor(place, rows);
  }

  /// Requires: the last spatial loop counts the chunks of `even_chunk`. Each group is a task.
  constexpr void run_on_even_chunks() {
    const auto rows = static_cast<int>(job_.choose_size("rows", rows_together, {1, 2, 4}));
    factor(share_out(job_, {job_.spatial.size(), rows, 1, job_.work()}), rows);
  }

 private:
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
    constexpr int two_plain_dims = 4;
    return size <= two_plain_dims;
  }

  /// Several vectors hide the latency of each merge.
  constexpr void factor(const Place& place, int rows) {
    constexpr int latency = prices::float_latency / prices::slots_in_cycle;
    int vectors = rows > 1 || accumulators() > 1 ? latency / 2 : latency;
    if (!along_.is_static) {
      // The row may be short. Two cache lines at a time keep up with L2.
      vectors =
          static_cast<int>(lesser(vectors, 2 * line_bytes / job_.pipeline.target.vector_bytes));
    }
    if (!is_float(job_.pipeline.program[job_.operation().reducer.merged[0]].type) &&
        !along_.is_static && accumulators() == 1) {
      // A merge of integers takes one cycle, so there is no latency to hide. But the instructions
      // that sum narrow terms take more of those than a vector has sums.
      vectors = job_.narrowest_bytes < job_.element_bytes ? 2 : 1;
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
    const bool is_wide =
        job_.lanes > 2 * vectors_in_fold || job_.pipeline.target.vector_bytes == line_bytes;
    if (is_wide && !is_plain_merge()) {
      fold_to(job_.lanes / vectors_in_fold, place);
    }
    job_.stage.unroll(job_.stage.reduce_axis(0));
  }

  /// The last merges wait for one another, so all but a few are done in vectors.
  constexpr void fold_to(int lanes, const Place& place) {
    const Stage<> folded = factor_into_lanes(job_.stage, job_.stage.reduce_axis(0), lanes);
    place.receive(job_.pipeline, folded.unroll(folded.reduce_axis(0)));
  }

  /// Requires: the job's first spatial loop is over the rows of one group.
  constexpr void interleave_rows(const Stage<>& partial) const {
    const auto axis_of = [&](const Loop& loop) {
      return partial.axis(job_.operation().axes.find(loop.var));
    };
    const Axis row = axis_of(job_.spatial[0]);
    if (job_.spatial.size() == 1) {
      move_inside_reduction(partial, row).unroll(row).cache_write();
      return;
    }
    const Axis column = axis_of(job_.spatial[1]);
    move_inside_reduction(partial.reorder(column, row), row).unroll(row).cache_write(column);
  }

  Job& job_;
  Loop along_;
};

inline constexpr std::int64_t longest_chunk = 1 << 14;

/// The length of a chunk of a dim, in pairs of vectors, at which the chunks make whole groups of
/// `rows_together`. A group runs to the end of its chunks, so a half-empty one would waste its
/// time.
constexpr ExprId even_chunk(const Job& job, ExprId extent) {
  Program& program = job.pipeline.program;
  const std::int64_t pair = std::int64_t{2} * job.lanes;
  const ExprId terms = maximum(program, extent, program.index(1));
  const ExprId groups = divide_up(program, terms, rows_together * longest_chunk);
  const ExprId steps = divide_up(program, terms, rows_together * pair);
  const ExprId pairs = AxisAlgebra::blocks_in(program, steps, groups);
  return affine(program, maximum(program, pairs, program.index(1)), pair, 0);
}

/// Whether `job` has too few elements to share among threads, so that its terms are shared instead.
constexpr bool shares_terms(const Job& job) {
  constexpr double shortest_chunk = 256;  // A shorter one is mostly the tree at its end.
  const Loop& first = job.reducing[0];
  const bool is_few =
      job.is_outermost && points_of(job.spatial) < few_tasks && cost::are_static(job.spatial);
  const bool is_small = first.is_static && job.work() < 2 * grain;
  const bool has_chunks = job.reducing.size() == 1 ||
                          (first.size >= few_tasks && points_of(job.reducing, 1) >= shortest_chunk);
  return is_few && !is_small && has_chunks;
}

/// Whether `job` goes through one dim with one accumulator, which leaves registers for more
/// streams.
constexpr bool takes_even_chunks(const Job& job) {
  return job.reducing.size() == 1 && has_extent_in_dims(job, job.reducing[0]) &&
         job.spatial.empty() && job.operation().reducer.left.size() == 1 &&
         job.operation().scan == OperationId::none;
}

constexpr void reduce_along(Job& job, int along) {
  if (!shares_terms(job)) {
    AlongRule(job, along).run();
    return;
  }
  const Loop& first = job.reducing[0];
  const bool is_even = takes_even_chunks(job);
  Axis shared = first.axis;
  if (job.reducing.size() == 1) {
    const ExprId chunk =
        is_even ? even_chunk(job, first.extent) : chunk_of(job, first, longest_chunk);
    shared = job.stage.split(first.axis, job.pipeline.value(chunk))[0];
  }
  const Stage<> partial = job.stage.rfactor(shared, job.stage.dimensions());
  Job chunks(job.pipeline, partial.reflect(job.pipeline.state));
  if (is_even) {
    AlongRule(chunks, 0).run_on_even_chunks();
    return;
  }
  if (job.reducing.size() == 1 && !first.is_static) {
    // Uneven chunks that went together would all run to their ends, however few terms there were.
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
  std::int64_t pixels = job.lanes / common_divisor(count, job.lanes) * (count <= 2 ? 2 : 1);
  const int position = job.operation().axes.find(job.spatial[first].var);
  const auto factor = [&](Axis terms, std::int64_t width, Tail tail) {
    const Stage<> partial = job.stage.rfactor(job.stage.split(terms, width, tail)[1], position);
    Axis lanes = partial.axis(position);
    for (int i = position + 1; i < partial.dimensions(); ++i) {
      lanes = partial.fuse(lanes, partial.axis(i));
    }
    place.receive(job.pipeline, move_inside_reduction(partial, lanes).vectorize(lanes));
    return partial;
  };
  factor(job.reducing.back().axis, pixels, vector_tail(job, job.reducing.back()));
  if (pixels / vectors_in_fold >= vectors_in_fold) {
    const Stage<> folded = factor(job.stage.reduce_axis(0), pixels / vectors_in_fold, Tail::guard);
    folded.unroll(folded.reduce_axis(0));
    pixels /= vectors_in_fold;
  }
  if (pixels * count <= most_unrolled_copies) {
    job.stage.unroll(job.stage.reduce_axis(0));
  }
}

}  // namespace weft::detail::automatic
