// Decides which rule shapes a stage's loops. Each rule that could do so proposes its ways, the cost
// model prices them, and the plain loop nest is always among them.
#pragma once

#include <cstdint>

#include <weft/autoschedule/contraction.hpp>
#include <weft/autoschedule/transpose.hpp>
#include <weft/cost/stage.hpp>
#include <weft/te/write_out.hpp>

namespace weft::detail::automatic {

using cost::Channels;
using cost::Vectorization;

enum class Rule : std::uint8_t {
  across,          ///< Vectors of neighbouring results, or none
  along,           ///< Vectors of neighbouring terms
  along_channels,  ///< The same, where the terms of a few results are interleaved
  contraction,
  transposition,
  scatter,
  ragged,  ///< A range from data
};

/// With a vector for each, the partial results still take only a tenth of L1.
inline constexpr std::int64_t most_interleaved_totals = 64;

struct Proposal {
  Rule rule = Rule::across;
  cost::Estimate estimate{};  ///< For each element
  Vectorization vectors{};
  int along = -1;    ///< Among the reduction loops
  int channels = 0;  ///< How many of the last spatial loops are interleaved with that
  Contraction contraction{};
  Crossing crossing{};
};

/// Whether lowering makes its reduction one expression, if that is unrolled.
constexpr bool can_write_out(const Job& job) {
  constexpr double largest_body = 1024;  // In slots. A larger one would outgrow the decoded cache.
  const auto most = static_cast<double>(
      most_terms_written_out(job.pipeline.program, job.operation().reducer, job.formula.predicate));
  return cost::are_static(job.reducing) && job.terms() > 0 && job.terms() <= most &&
         (job.terms() == 1 || job.terms() * job.operations <= largest_body);
}

/// Whether enough elements of the result take the same terms from `read` to repay a copy of it.
constexpr bool is_shared(const Job& job, const Read& read) {
  constexpr std::int64_t fewest_users = std::int64_t{2} * prices::inserted_lane;
  for (const Loop& loop : job.spatial) {
    if (loop.size >= fewest_users && !job.moves(read, loop)) {
      return true;
    }
  }
  return false;
}

/// Whether `read` lies across the reduction loop, and is transposed once for all who read it.
constexpr bool is_straightened(const Job& job, const Read& read, const Loop& along) {
  return job.is_outermost && job.access(read, along) == Access::strided && is_shared(job, read) &&
         job.dimension_of(read, along) >= 0 && job.can_copy(read);
}

constexpr cost::StageCost model_of(const Job& job) {
  return {job.pipeline.program, job.pipeline.target, job.operation().reducer,
          job.formula,          job.element,         job.lanes};
}

class Proposals {
 public:
  constexpr explicit Proposals(const Job& job) : job_(job), cost_(model_of(job)) {
    best.estimate = price(best);
    if (job.scatters || job.is_ragged) {
      best.rule = job.scatters ? Rule::scatter : Rule::ragged;
      return;
    }
    if (job.lanes > 1) {
      propose_vectors_across();
      propose_vectors_along();
    }
    if (!job.operation().reduces()) {
      if (const Crossing crossing = find_crossing(job);
          crossing.read >= 0 && is_plain_transposition(crossing)) {
        consider({.rule = Rule::transposition, .crossing = crossing});
      }
    } else if (const Contraction contraction = match_contraction(job); contraction.exists()) {
      consider({.rule = Rule::contraction, .contraction = contraction});
    }
  }

  Proposal best;

  /// The proposal may be one for the same stage with other extents.
  constexpr cost::Estimate price(const Proposal& proposal) const {
    switch (proposal.rule) {
      case Rule::along:
        return {cost_.along(job_.reducing, proposal.along,
                            straightened_for(job_.reducing[proposal.along]))};
      case Rule::along_channels: {
        Vector<Loop> channels;
        channels.append(job_.spatial.end() - proposal.channels, proposal.channels);
        return {cost_.along_channels(job_.reducing, channels)};
      }
      case Rule::contraction: {
        const Effort own(job_.pipeline.program, job_.pipeline.state.stage(job_.id).formula);
        return {cost_.tiled(job_.spatial[proposal.contraction.row], job_.spatial.back(),
                            job_.reducing, own.operations,
                            job_.narrowest_bytes < job_.element_bytes)};
      }
      case Rule::transposition: {
        const Read& read = job_.reads[proposal.crossing.read];
        const std::int64_t side = lesser(job_.lanes, block_side(job_, read));
        return {cost_.transposed(job_.spatial[proposal.crossing.loop], job_.spatial.back(), side,
                                 masks_edges(job_, read, side))};
      }
      default:
        return cost_.across(job_.spatial, job_.reducing, proposal.vectors);
    }
  }

 private:
  constexpr void consider(Proposal proposal) {
    proposal.estimate = price(proposal);
    // The windows of a run that is shorter than a vector would be narrow, and slow to shuffle.
    const auto [loop, channels, joined] = proposal.vectors;
    const bool has_narrow_windows =
        channels != Channels::none && !proposal.estimate.is_dense &&
        !cost::is_block(job_.spatial, proposal.vectors, job_.lanes) &&
        cost::run_of(job_.spatial, {loop, Channels::unrolled, joined}).size < job_.lanes;
    // Partitioning finds the border of a quotient, but not of the quotient of one.
    const bool hides_border = channels == Channels::fused && loop + 2 < job_.spatial.size() &&
                              proposal.estimate.has_border;
    if (proposal.estimate.slots < best.estimate.slots && !has_narrow_windows && !hides_border) {
      best = proposal;
    }
  }

  /// Lowering transposes a few loads in registers, if their rows and columns are whole.
  constexpr bool is_plain_transposition(const Crossing& crossing) const {
    constexpr int most_loads = 4;  // The rows of more would not fit in the registers.
    const Program& program = job_.pipeline.program;
    int count = 0;
    for (const Read& read : job_.reads) {
      for (int i = 0;
           i < read.loads.size() && job_.access(read, job_.spatial.back()) == Access::strided;
           ++i) {
        ++count;
        for (const Operand& index : program[read.loads[i]].operands) {
          const cost::Slope across = cost::slope_of(program, index.expr, job_.spatial.back().var);
          const cost::Slope down =
              cost::slope_of(program, index.expr, job_.spatial[crossing.loop].var);
          count += across.period > 1 || down.period > 1 || across.has_border || down.has_border
                       ? most_loads
                       : 0;
        }
      }
    }
    return count <= most_loads;
  }

  constexpr void propose(const Vectorization& way) { consider({.vectors = way}); }

  constexpr Vector<ExprId> straightened_for(const Loop& along) const {
    Vector<ExprId> loads;
    for (const Read& read : job_.reads) {
      if (is_straightened(job_, read, along)) {
        loads.append(read.loads);
      }
    }
    return loads;
  }

  constexpr void propose_vectors_across() {
    const int last = job_.spatial.size() - 1;
    if (last < 0) {
      return;
    }
    propose({last});
    // A longer run saves only the ends of rows, and a view with gaps between those would lose all.
    for (int loop = last - 1; loop >= 0 && is_short(loop + 1); --loop) {
      const double channels = cost::points_of(job_.spatial, loop + 1);
      const bool are_static = job_.has_static_loops_from(loop + 1);
      if (job_.can_fuse_from(loop) &&
          (can_write_out(job_) || (are_static && times(channels, job_.lanes) <= max_rigid_lanes))) {
        propose({loop, Channels::fused});
      }
      if (are_static && channels <= most_channels && can_write_out(job_)) {
        propose({loop, Channels::unrolled});
        for (int first = loop;
             first > 0 && is_few_vectors(first, loop) && job_.continues_row(first); --first) {
          propose({first - 1, Channels::unrolled, loop + 1 - first});
        }
      }
    }
    for (int loop = 0; loop < last && job_.terms() > 1; ++loop) {
      if (job_.count_reads(job_.spatial[loop], Access::contiguous) > 0 && !can_write_out(job_)) {
        propose({loop});
      }
    }
  }

  /// Whether the loops from `first` on are so few vectors that their ends matter.
  constexpr bool is_short(int first) const {
    return cost::points_of(job_.spatial, first) * job_.element_bytes < long_row_bytes;
  }

  constexpr bool is_few_vectors(int first, int last) const {
    const Loop run = cost::run_of(job_.spatial, {first, Channels::unrolled, last - first});
    return run.size < vectors_in_short_row * job_.lanes;
  }

  constexpr void propose_vectors_along() {
    constexpr int added_axes = 3;  // By the `rfactor`s for threads, for lanes and for their fold
    if (job_.operation().reducer.is_ordered ||
        job_.operation().axes.size() + added_axes > max_rank) {
      return;
    }
    for (int i = job_.reducing.size() - 1; i >= 0; --i) {
      if (job_.count_reads(job_.reducing[i], Access::contiguous) > 0) {
        consider({.rule = Rule::along, .along = i});
      }
    }
    if (const int channels = job_.count_static_loops(most_interleaved_totals);
        channels > 0 && !job_.reducing.empty() &&
        job_.can_fuse_from(job_.spatial.size() - channels)) {
      consider(
          {.rule = Rule::along_channels, .along = job_.reducing.size() - 1, .channels = channels});
    }
  }

  const Job& job_;
  cost::StageCost cost_;
};

constexpr Proposal best_proposal(const Job& job) { return Proposals(job).best; }

/// The contraction that `job` is, if it is best tiled as one.
constexpr Contraction find_contraction(const Job& job) {
  const Contraction found = match_contraction(job);
  return !found.exists() || job.pipeline.target.is_gpu() ? found : best_proposal(job).contraction;
}

}  // namespace weft::detail::automatic
