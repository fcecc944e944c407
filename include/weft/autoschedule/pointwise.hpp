// The rule for stages that need no accumulators: vectors of neighbouring results, as the cost model
// has chosen them. For RGB pixels, each of these is the best for some stages:
//
//   for x: vectorized for c       Many channels, or nothing else is contiguous
//   vectorized for fuse(x, c)     Each channel does the same, as in a blur
//   vectorized for x: unroll c    The channels mix, or some tensor is planar
//   for x: unroll c               No vector pays
//
// An upsampling treats the phases of `x` as such channels.
#pragma once

#include <cstdint>

#include <weft/autoschedule/proposals.hpp>
#include <weft/autoschedule/stream_outputs.hpp>
#include <weft/lower/nest/reductions/long_sums.hpp>

namespace weft::detail::automatic {

/// Unrolling more would gain less than 10% on a body of a few instructions.
inline constexpr std::int64_t most_unrolled_copies = 16;

/// Unrolls the short static loops that are innermost, from the one before `end` outwards. A long
/// body gains nothing by that, and so counts as several copies.
constexpr void unroll_short_loops(const Job& job, int end) {
  const Vector<Loop>& loops = job.spatial;
  std::int64_t copies = 1 + to_count(job.terms() * job.operations / (prices::loop * prices::loop));
  for (int i = end - 1; i >= 0 && loops[i].is_static && loops[i].size > 0; --i) {
    copies = saturating_mul(copies, loops[i].size);
    if (copies > most_unrolled_copies) {
      return;
    }
    job.stage.unroll(loops[i].axis);
  }
}

/// The number of iterations of `loop` after which all indices repeat their steps.
constexpr std::int64_t period_along(const Job& job, const Loop& loop) {
  cost::Slope all;
  for (const Read& read : job.reads) {
    for (const ExprId load : read.loads) {
      for (const Operand& index : job.pipeline.program[load].operands) {
        all.add(cost::slope_of(job.pipeline.program, index.expr, loop.var), 0);
      }
    }
  }
  return all.period;
}

/// Unrolls the long scalar loop that is outside the last `channels`. A resampling by a fraction
/// then has constant offsets and weights, and a lookup spends less of its time on the loop itself.
constexpr void unroll_scalar_row(Job& job, int channels) {
  constexpr std::int64_t usual_copies = 4;
  constexpr double largest_body = 512;  // In slots. More would only add to the compile time.
  const int position = job.spatial.size() - channels - 1;
  if (position < 0 || job.lanes == 1) {
    return;
  }
  Loop& row = job.spatial[position];
  const double slots =
      model_of(job).across({}, job.reducing, {}).slots * points_of(job.spatial, position + 1);
  std::int64_t copies = period_along(job, row);
  if (copies == 1 && slots < prices::loop + prices::loop) {
    copies = usual_copies;
  }
  if (copies > 1 && copies <= most_unrolled_copies && times(slots, copies) <= largest_body &&
      row.size > 2 * most_unrolled_copies) {
    const Axis groups = cut(job, row, copies).axis;
    job.stage.unroll(row.axis).pragma(groups, "partition");
  }
}

/// With `can_mask`, a ragged row may end with a masked vector.
constexpr void vectorize_last(const Job& job, bool can_mask = true) {
  if (job.spatial.empty() || job.lanes == 1) {
    return;
  }
  Loop lanes = job.spatial.back();
  const std::int64_t vectors =
      job.pipeline.choose(job.id, "vectors", KnobKind::unroll, 1, {2, 4}, lanes.size / job.lanes);
  if (vectors > 1) {
    cut(job, lanes, vectors * job.lanes, can_mask ? vector_tail(job, lanes) : Tail::guard);
  } else if (can_mask && lanes.is_static && lanes.size < job.lanes &&
             lanes.size != job.lanes_for(lanes.size)) {
    cut(job, lanes, job.lanes_for(lanes.size), Tail::masked);
  }
  job.stage.vectorize(lanes.axis);
}

/// Shapes the `inner` last spatial loops, of which the first is the vectorized one.
constexpr void vectorize_as(Job& job, const Proposal& proposal, int inner) {
  const int first = job.spatial.size() - inner;
  if (proposal.estimate.needs_alignment) {
    cut(job, job.spatial[first], job.lanes);
  }
  if (proposal.vectors.channels == Channels::none) {
    vectorize_last(job, proposal.estimate.can_mask);
    if (job.spatial.back().is_static && job.spatial.back().size <= job.lanes) {
      unroll_short_loops(job, first);
    }
    return;
  }
  const bool are_fused = proposal.vectors.channels == Channels::fused;
  const int count = are_fused ? inner : 1 + proposal.vectors.joined;
  job.stage.vectorize(fuse_spatial(job, first, count));
  for (int i = first + count; i < job.spatial.size(); ++i) {
    job.stage.unroll(job.spatial[i].axis);
  }
}

/// Lowering does not know that the variant's dim is short, and would prepare its sums to be long.
constexpr void waive_carries(const Job& job) {
  const Assumptions& assumptions = job.pipeline.assumptions;
  if (job.reducing.size() == 1 && job.reducing[0].extent == assumptions.short_extent &&
      assumptions.longest <= terms_between_carries) {
    job.stage.pragma(job.reducing[0].axis, carry_pragma, 0);
  }
}

/// Unroll and jam: a few results share the loop over their few terms, which would cost each of them
/// more than its terms do.
constexpr void jam_short_reductions(Job& job) {
  constexpr std::int64_t results = 4;
  if (job.spatial.empty() || job.spatial.back().size < results * results ||
      cost::are_static(job.reducing) || job.terms() > few_terms) {
    return;
  }
  Loop& last = job.spatial.back();
  const Axis groups = cut(job, last, results).axis;
  List<Axis> order;
  append_axes(order, job.reducing);
  order.push_back(last.axis);
  job.stage.reorder(order).unroll(last.axis).cache_write(groups).pragma(groups, "partition");
}

/// Whether the rows that `proposal` vectorizes had better be one run with their neighbours. Rows
/// that are not whole vectors each have a tail, and leave the next row unaligned.
constexpr bool joins_rows(const Job& job, const Proposal& proposal) {
  const int first = proposal.vectors.loop;
  if (!job.is_outermost || first <= 0 || !proposal.estimate.is_dense || !can_write_out(job) ||
      proposal.vectors.channels == Channels::unrolled || !job.can_fuse_from(first - 1)) {
    return false;
  }
  const Loop row = cost::run_of(job.spatial, proposal.vectors);
  bool joins =
      (!row.is_static || row.size % job.lanes != 0) && !job.runs_once(job.spatial[first - 1]);
  for (int loop = first; loop < job.spatial.size(); ++loop) {
    joins = joins && job.continues_row(loop);
  }
  return joins;
}

/// The run is cut into tasks wherever that falls, so they are even, and all start aligned.
constexpr void vectorize_as_one_run(Job& job, int first) {
  const double work = job.work();
  // A few short rows, as of a small matrix, are still a short run.
  while (first > 1 && job.spatial[first - 1].is_static &&
         job.spatial[first - 1].size < vectors_in_run && job.can_fuse_from(first - 2) &&
         job.continues_row(first - 1)) {
    --first;
  }
  const int columns = first;
  // So may any dim be. A view with gaps is still taken row by row, since rows are fused last.
  while (first > 1 && !job.spatial[first - 1].is_static && job.can_fuse_from(first - 2) &&
         job.continues_row(first - 1)) {
    --first;
  }
  Loop run = cost::run_of(job.spatial, {first - 1, Channels::fused});
  const Axis row = fuse_spatial(job, columns, job.spatial.size() - columns);
  run.axis = fuse_all(job, {fuse_spatial(job, first - 1, columns + 1 - first), row});
  run.extent = ExprId::none;
  job.spatial.truncate(first - 1);
  job.spatial.push_back(run);
  if (!job.has_static_loops_from(0) || work >= 2 * grain) {
    const std::int64_t lines = to_count(task_work(run.is_static) / job.work(first)) / line_bytes;
    share_out(job, {.depth = first, .strip = greater(lines, 1) * line_bytes, .work = work});
  }
  vectorize_last(job);
}

/// The factor by which `job` upsamples all that it reads along its last loop, if that divides the
/// loop's extent; otherwise 1.
constexpr std::int64_t upsampling_of(const Job& job) {
  Program& program = job.pipeline.program;
  const Loop& last = job.spatial.back();
  std::int64_t factor = 0;
  for (const Read& read : job.reads) {
    for (const ExprId load : read.loads) {
      const cost::Slope stride = cost::stride_of(program, load, last.var);
      if (!stride.moves()) {
        continue;
      }
      const std::int64_t own = stride.step > 0 ? to_count(1 / stride.step) : 0;
      if (!stride.is_regular || own != stride.period || (factor != 0 && own != factor)) {
        return 1;
      }
      factor = own;
    }
  }
  if (factor < 2 || factor > longest_period || last.extent == ExprId::none ||
      last.size < factor * job.lanes) {
    return 1;
  }
  const ExprId rest = binary(program, Op::floor_mod, last.extent, program.index(factor));
  return program.is_constant(rest, 0) ? factor : 1;
}

/// Each phase is computed from contiguous loads, and the phases are interleaved as they are stored.
constexpr void vectorize_phases(const Job& job, std::int64_t factor) {
  const auto [coarse, phase] = job.stage.split(job.spatial.back().axis, factor);
  job.stage.vectorize(coarse).unroll(phase);
}

/// Requires: the proposal has no vectors, or the stage's reduction can be written out.
constexpr void schedule_pointwise(Job& job, const Proposal& proposal) {
  const bool is_written_out = can_write_out(job);
  for (int i = 0; is_written_out && i < job.reducing.size(); ++i) {
    job.stage.unroll(job.reducing[i].axis);
  }
  if (proposal.vectors.loop < 0) {
    const bool may_jam = !cost::are_static(job.reducing);
    share_out_alone(job, job.short_static_loops() + (is_written_out || may_jam ? 1 : 0));
    if (is_written_out) {
      unroll_short_loops(job, job.spatial.size());
      unroll_scalar_row(job, job.short_static_loops());
    } else {
      jam_short_reductions(job);
    }
    waive_carries(job);
    return;
  }
  if (joins_rows(job, proposal)) {
    vectorize_as_one_run(job, proposal.vectors.loop);
    stream_if_large(job);
    return;
  }
  const int inner = job.spatial.size() - proposal.vectors.loop;
  const bool is_one_vector = inner == 1 && job.spatial.back().size <= job.lanes;
  share_out_alone(job, is_one_vector ? job.short_static_loops() + 1 : inner, line_bytes);
  if (const std::int64_t factor = inner == 1 ? upsampling_of(job) : 1; factor > 1) {
    vectorize_phases(job, factor);
    return;
  }
  vectorize_as(job, proposal, inner);
  if (proposal.vectors.channels != Channels::unrolled) {
    stream_if_large(job);
  }
}

}  // namespace weft::detail::automatic
