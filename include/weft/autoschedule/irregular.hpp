// The rules for scatters and for ranges from data. Lowering makes either cheap only in one order of
// its loops, so that order is fixed, and the rules choose the threads and the vectors.
#pragma once

#include <cstdint>

#include <weft/autoschedule/reduce_along.hpp>
#include <weft/autoschedule/tile_stencil.hpp>
#include <weft/te/irregular.hpp>

namespace weft::detail::automatic {

/// Whether the job's last spatial loop goes along rows that each term adds to as a whole.
constexpr bool adds_whole_rows(const Job& job) {
  return !job.spatial.empty() && job.lanes > 1 &&
         !depends_on(job.pipeline.program, job.formula.predicate, job.spatial.back().var) &&
         job.count_reads(job.spatial.back(), Access::strided) == 0;
}

/// Each row has a range of its own. The sums of a row of results stay in registers, as those of a
/// sparse matrix times a dense one do. Terms that lie together are taken in vectors.
constexpr void reduce_ragged(Job& job) {
  const bool has_columns = adds_whole_rows(job);
  if (job.is_outermost && job.spatial.size() > (has_columns ? 1 : 0)) {
    // A task's work is known only from the data, so tasks are small, and their number evens it out.
    constexpr std::int64_t terms_in_task = 1 << 15;
    const int depth = job.spatial.size() - (has_columns ? 1 : 0);
    const std::int64_t rows = terms_in_task / typical_ragged_terms / (has_columns ? job.lanes : 1);
    share_out(job, {.depth = depth, .strips_in_task = rows, .work = job.work()});
  }
  if (has_columns) {
    Loop columns = job.spatial.back();
    const std::int64_t vectors = columns.is_static ? widest_tile : 2;
    const std::int64_t width =
        lesser(vectors * job.lanes, columns.is_static ? columns.size : plus_infinity);
    const Axis tiles = cut(job, columns, greater(width, 1), vector_tail(job, columns)).axis;
    move_inside_reduction(job.stage, columns.axis).vectorize(columns.axis).cache_write(tiles);
    job.stage.pragma(tiles, "partition");
    return;
  }
  const Loop& terms = job.reducing.back();
  const bool can_gather = find_access(AccessKind::gather, job.element_bytes, job.lanes,
                                      instruction_sets_of(job.pipeline.target)) >= 0;
  const bool has_run = job.count_reads(terms, Access::strided) <= (can_gather ? 1 : 0) &&
                       job.lanes > 1 && job.count_reads(terms, Access::contiguous) > 0 &&
                       !job.operation().reducer.is_ordered && job.reducing.size() == 1 &&
                       job.operation().reducer.left.size() == 1 &&
                       job.operation().axes.size() < max_rank;
  const Place place = last_spatial_loop(job);
  if (has_run) {
    place.receive(job.pipeline,
                  factor_into_lanes(job.stage, terms.axis, job.lanes, vector_tail(job, terms)));
    job.stage.unroll(job.stage.reduce_axis(0));
  } else if (place.host != OperationId::none) {
    job.stage.cache_write(place.loop);
  }
}

class ScatterRule {
 public:
  constexpr explicit ScatterRule(Job& job)
      : job_(job), order_(job.pipeline.program, job.operation().axes, job.formula) {}

  constexpr void run() {
    const Vector<Loop> outer = loops_at(order_.outer);
    if (outer.empty() && gains_by_private_copies()) {
      scatter_in_chunks();
      return;
    }
    const bool has_rows = adds_whole_rows(job_);
    Vector<Loop> inner = loops_at(order_.inner);
    List<Axis> order;
    append_axes(order, outer);
    const List<Axis> tasks = order;
    append_axes(order, job_.reducing);
    append_axes(order, inner);
    job_.stage.reorder(order);
    if (job_.is_outermost && !outer.empty() &&
        (job_.work() >= 2 * grain || !cost::are_static(outer))) {
      job_.stage.parallel(fuse_all(job_, tasks));
    }
    if (has_rows && !inner.empty() && inner.back().var == job_.spatial.back().var) {
      job_.stage.vectorize(inner.back().axis);
    } else if (inner.size() == 1 && job_.operations <= prices::loop) {
      Loop terms = job_.reducing.back();
      job_.stage.pragma(cut(job_, terms, unrolled_terms).axis, "partition").unroll(terms.axis);
    }
  }

 private:
  /// Their number must not depend on the threads, or a float sum would.
  static constexpr std::int64_t most_copies = 8;

  /// An update of one element takes about as long as the loop around it.
  static constexpr std::int64_t unrolled_terms = 4;

  /// A copy costs a fill and a merge, which its terms must far outweigh.
  static constexpr std::int64_t terms_for_each_element = 16;

  constexpr Vector<Loop> loops_at(const Vector<int>& positions) const {
    Vector<Loop> loops;
    for (const int position : positions) {
      for (const Loop& loop : job_.spatial) {
        if (loop.var == job_.operation().axes[position]) {
          loops.push_back(loop);
        }
      }
    }
    return loops;
  }

  constexpr std::int64_t shortest_chunk() const {
    const double terms = points_of(job_.spatial) * terms_for_each_element;
    return to_count((terms > grain ? terms : grain) / (points_of(job_.reducing, 1) + 1e-3)) + 1;
  }

  constexpr bool gains_by_private_copies() const {
    const Operation& operation = job_.operation();
    const Loop& terms = job_.reducing[0];
    return job_.is_outermost && !operation.reducer.is_ordered &&
           operation.kind == OperationKind::compute && operation.scan == OperationId::none &&
           operation.axes.size() < max_rank && cost::are_static(job_.spatial) &&
           cost::fits(points_of(job_.spatial) * job_.element_bytes,
                      job_.pipeline.target.l2_bytes) &&
           has_plain_extent(job_, terms) &&
           (!terms.is_static || terms.size >= 2 * shortest_chunk());
  }

  /// Each task scatters a chunk of the terms into a copy of its own, so threads need no atomics.
  constexpr void scatter_in_chunks() {
    Program& program = job_.pipeline.program;
    const Loop& terms = job_.reducing[0];
    const ExprId size = maximum(program, divide_up(program, terms.extent, most_copies),
                                chunk_of(job_, terms, shortest_chunk()));
    const Stage<> copies =
        job_.stage.rfactor(job_.stage.split(terms.axis, job_.pipeline.value(size))[0], 0);
    Job chunks(job_.pipeline, copies.reflect(job_.pipeline.state));
    ScatterRule(chunks).run();
    const Job totals(job_.pipeline, job_.id);
    List<Axis> order{totals.reducing[0].axis};
    append_axes(order, totals.spatial);
    totals.stage.reorder(order);
    vectorize_last(totals);
  }

  Job& job_;
  ScatterOrder order_;
};

}  // namespace weft::detail::automatic
