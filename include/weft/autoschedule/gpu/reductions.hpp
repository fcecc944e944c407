// The GPU's rules for reductions whose terms are shared among threads, and for the stages that wait
// for the totals of their rows, as those of softmax and the norms do.
#pragma once

#include <cstdint>

#include <weft/autoschedule/fuse_producers.hpp>
#include <weft/autoschedule/gpu/elements.hpp>
#include <weft/autoschedule/reduce_along.hpp>

namespace weft::detail::automatic {

/// With this many elements, a thread for each vector of them keeps a GPU busy.
inline constexpr double many_elements = 1 << 20;

/// Whether the terms can be regrouped, and are enough to be worth it.
constexpr bool can_share_terms(const Job& job) {
  return !job.reducing.empty() && !job.operation().reducer.is_ordered && job.terms() >= 16 &&
         job.operation().axes.size() + 2 <= max_rank && job.operation().reducer.left.size() <= 8;
}

/// Whether a read that is not worth transposing lies across `along`, and along the result.
constexpr bool is_crossed(const Job& job, const Loop& along) {
  for (const Read& read : job.reads) {
    for (const Loop& loop : job.spatial) {
      if (job.access(read, along) == Access::strided && !is_shared(job, read) &&
          job.access(read, loop) == Access::contiguous && loop.size >= job.lanes) {
        return true;
      }
    }
  }
  return false;
}

/// Whether neighbouring terms are neighbours in memory.
constexpr bool reduces_rows(const Job& job) {
  return can_share_terms(job) && job.reducing.back().size >= 16 &&
         (job.spatial.empty() || job.count_reads(job.reducing.back(), Access::contiguous) > 0) &&
         !is_crossed(job, job.reducing.back());
}

/// The threads that go along one row together: enough that each takes a few vectors.
constexpr std::int64_t threads_for_row(const Job& job, const Loop& along, std::int64_t most) {
  return power_for(greater(along.size / (4 * access_lanes(job, along)), 8), most);
}

/// Whether each of `threads` has so few vectors of a row that all their loads can be in flight.
constexpr bool loads_row_at_once(const Job& job, const Loop& along, std::int64_t threads) {
  constexpr std::int64_t most_vectors = 8;
  return along.is_static && along.size <= most_vectors * threads * access_lanes(job, along);
}

/// Each of `threads` keeps a vector of totals, and shuffles merge those.
constexpr void reduce_row_together(const Job& job, std::int64_t threads) {
  const Loop& along = job.reducing.back();
  const std::int64_t lanes = access_lanes(job, along);
  if (lanes == 1) {
    job.stage.bind(job.stage.split(along.axis, threads)[1], gpu::thread_x);
    return;
  }
  const Stage<> partial = factor_into_lanes(job.stage, along.axis, threads * lanes);
  const auto [thread, lane] = job.stage.split(job.stage.reduce_axis(0), lanes);
  job.stage.bind(thread, gpu::thread_x).unroll(lane);
  partial.compute_at(job.stage, thread);
  if (job.reducing.size() == 1 && loads_row_at_once(job, along, threads)) {
    partial.unroll(partial.reduce_axis(0));
  }
}

/// A stage that goes along rows, with the reductions of those rows that it reads. A block takes a
/// few rows through all of them, so that the rows come from memory once.
class RowRule {
 public:
  /// Requires: the root reduces rows, or has two spatial loops and does not reduce.
  constexpr explicit RowRule(Job& root)
      : root_(root),
        pipeline_(root.pipeline),
        depth_(root.spatial.size() - (root.operation().reduces() ? 0 : 1)) {
    if (depth_ > 0 && root.operation().scan == OperationId::none &&
        !lives_in_scan(pipeline_.program, root.operation())) {
      choose_members();
    }
  }

  constexpr bool has_totals() const { return !totals_.empty(); }

  constexpr void run() {
    for (const OperationId id : inlined_) {
      pipeline_.stage(id).compute_inline();
      pipeline_.claim(id);
    }
    Job root(pipeline_, root_.id);
    const bool reduces = root.operation().reduces();
    // If a row is read several times, more threads on each mean fewer rows that must stay in L1.
    const std::int64_t most = has_totals() ? pipeline_.target.device.threads : block_threads;
    const std::int64_t threads = root.choose_size(
        "row_threads",
        threads_for_row(root, reduces ? root.reducing.back() : root.spatial.back(), most),
        {8, 16, 32, 64, 128, 256, 512, 1024});
    const Place block = depth_ == 0 ? Place{} : share_rows(root, block_threads / threads);
    reduces ? reduce_row_together(root, threads) : write_row_together(root, threads);
    for (const Member& member : totals_) {
      pipeline_.claim(member.id);
      const Job job(pipeline_, member.id);
      block.receive(pipeline_, job.stage);
      job.stage.bind(job.stage.axis(job.operation().axes.find(member.follows.back())),
                     gpu::thread_y);
      if (job.operation().reduces()) {
        reduce_row_together(job, threads);
      }
    }
  }

 private:
  /// Each costs its work again in every reader.
  static constexpr int most_inlined = 3;

  constexpr void choose_members() {
    const Fusion fusion(root_, {depth_});
    Vector<OperationId> inside{root_.id};
    bool any_reduces = false;
    for (int i = 1; i < fusion.members.size(); ++i) {
      const Member& member = fusion.members[i];
      const Job job(pipeline_, member.id);
      bool suits = member.is_exact;
      for (const Use& use : pipeline_.uses_of(member.id)) {
        suits = suits && inside.contains(use.reader);
      }
      const bool reduces = job.operation().reduces();
      if (suits && job.spatial.size() == depth_ && (!reduces || reduces_rows(job))) {
        totals_.push_back(member);
        inside.push_back(member.id);
        any_reduces = any_reduces || reduces;
      } else if (suits && !reduces && is_cheap_to_repeat(job)) {
        inlined_.push_back(member.id);
        inside.push_back(member.id);
      }
    }
    if (!any_reduces) {
      totals_.truncate(0);
      inlined_.truncate(0);
    }
  }

  constexpr bool is_cheap_to_repeat(const Job& job) const {
    return inlined_.size() < most_inlined && pipeline_.uses_of(job.id).size() <= 3 &&
           job.spatial.size() == depth_ + 1 && job.operations <= 32;
  }

  constexpr Place share_rows(Job& root, std::int64_t most) const {
    Loop rows = root.spatial[depth_ - 1];
    root.spatial[depth_ - 1] = cut(root, rows, power_for(rows.size, most));
    root.stage.bind(rows.axis, gpu::thread_y);
    List<Axis> outer;
    for (int i = 0; i < depth_; ++i) {
      outer.push_back(root.spatial[i].axis);
    }
    return {root.id, bind_blocks(root, outer)};
  }

  static constexpr void write_row_together(const Job& root, std::int64_t threads) {
    Loop columns = root.spatial.back();
    const std::int64_t lanes = access_lanes(root, columns);
    const bool is_short = loads_row_at_once(root, columns, threads);
    if (const Axis vectors = cut(root, columns, threads * lanes).axis; is_short) {
      root.stage.unroll(vectors);
    }
    root.stage.bind(cut(root, columns, lanes).axis, gpu::thread_x).vectorize(columns.axis);
  }

  Job& root_;
  Pipeline& pipeline_;
  int depth_;  ///< How many spatial loops count rows
  Vector<Member> totals_;
  Vector<OperationId> inlined_;
};

/// A warp takes neighbouring elements of the result, and the warps of a block share the terms.
constexpr void reduce_columns_together(Job& job) {
  Loop columns = job.spatial.back();
  const std::int64_t lanes = job.operation().outputs.size() == 1 ? access_lanes(job, columns) : 1;
  const std::int64_t width = power_for(blocks_in(columns.size, lanes), warp_size);
  job.spatial.back() = cut(job, columns, width * lanes);
  const Axis threads = cut(job, columns, lanes).axis;

  int longest = 0;
  for (int i = 1; i < job.reducing.size(); ++i) {
    longest = job.reducing[i].size > job.reducing[longest].size ? i : longest;
  }
  Loop shared = job.reducing[longest];
  job.reducing[longest] = cut(job, shared, power_for(shared.size / 2, block_threads / width));

  List<Axis> order{threads};
  append_axes(order, job.reducing);
  order.push_back(shared.axis);
  order.push_back(columns.axis);
  job.stage.reorder(order)
      .bind(threads, gpu::thread_x)
      .bind(shared.axis, gpu::thread_y)
      .vectorize(columns.axis);
  List<Axis> outer;
  append_axes(outer, job.spatial);
  bind_blocks(job, outer);
}

/// With too few elements for all of the GPU's blocks, a launch of its own first reduces chunks of
/// the terms. Returns its stage, or none.
constexpr OperationId factor_for_blocks(const Job& job) {
  const bool is_along = reduces_rows(job);
  bool is_few = points_of(job.spatial) < (is_along ? 128 : many_elements / 8);
  for (const Loop& loop : job.spatial) {
    is_few = is_few && (loop.is_static || !is_along);
  }
  const Loop& first = job.reducing[0];
  const auto terms = static_cast<double>(
      job.choose_size("chunk", is_along ? 1 << 14 : 256, {64, 256, 1024, 4096, 16'384, 65'536}));
  const auto chunk = greater(to_count((terms + 1) / (points_of(job.reducing, 1) + 1e-6)), 1);
  if (!is_few || (first.is_static && first.size < 4 * chunk) ||
      job.operation().scan != OperationId::none || job.pipeline.program[first.extent].has_locals) {
    return OperationId::none;
  }
  return job.stage.rfactor(job.stage.split(first.axis, chunk)[0], 0).reflect(job.pipeline.state);
}

constexpr void reduce_in_one_launch(Job& job) {
  if (reduces_rows(job)) {
    RowRule(job).run();
  } else if (can_share_terms(job) && !job.spatial.empty() &&
             points_of(job.spatial) < many_elements) {
    reduce_columns_together(job);
  } else {
    give_threads_elements(job);
  }
}

constexpr void reduce_on_gpu(Job& job) {
  if (can_share_terms(job) && !job.decide("shares_terms", true)) {
    give_threads_elements(job);
    return;
  }
  const OperationId partial = can_share_terms(job) ? factor_for_blocks(job) : OperationId::none;
  if (partial == OperationId::none) {
    reduce_in_one_launch(job);
    return;
  }
  Job chunks(job.pipeline, partial);
  reduce_in_one_launch(chunks);
  // An unknown number of chunks is taken for many, as an unknown extent is.
  Job totals(job.pipeline, job.id);
  if (Loop& count = totals.reducing[0]; !count.is_static) {
    count.size = cost::typical_extent;
  }
  reduce_in_one_launch(totals);
}

}  // namespace weft::detail::automatic
