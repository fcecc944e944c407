// Finds the calls that want another schedule than the usual one, because some dim is short at them.
// Each such case is another copy of all the code.
#pragma once

#include <cstdint>

#include <weft/autoschedule/pointwise.hpp>

namespace weft::detail::automatic {

struct Case {
  ExprId condition = ExprId::none;
  Assumptions assumptions;
};

class CaseFinder {
 public:
  constexpr explicit CaseFinder(ScheduleState& state)
      : state_(state), program_(state.program), usual_(state, {}) {
    for (const OperationId id : usual_.order) {
      if (usual_.is_free(id) && (!state[id].prefers_inlining || state.is_argument(id))) {
        stages_.push_back(id);
      }
    }
  }

  constexpr Vector<Case> run() {
    if (stages_.size() <= most_stages) {
      find_skinny_contraction();
      if (cases_.empty()) {
        find_short_rows();
      }
    }
    return cases_;
  }

 private:
  /// A longer pipeline takes too long to compile as it is.
  static constexpr int most_stages = 12;

  // The range of a short row, which grows if that pays, and the size that its schedule is chosen
  // for.
  static constexpr std::int64_t longest_short_row = 16;
  static constexpr std::int64_t longest_variant_row = 64;
  static constexpr std::int64_t typical_short_row = 4;

  /// The commonest short row, and one that is no whole vector.
  static constexpr std::int64_t pixel_channels = 3;

  // To earn a copy, the usual schedule must take so many times as long as the copy's, or as plain
  // loops.
  static constexpr double least_gain = 2;
  static constexpr double most_loss = 1.1;

  constexpr bool is_unknown_dim(ExprId extent) const {
    return program_[extent].op == Op::variable && program_[program_[extent].var()].estimate == 0;
  }

  /// The least extent of the loop at `position` that suits the usual tiles.
  static constexpr std::int64_t enough_for_tiles(const Job& job, const Contraction& contraction,
                                                 int position) {
    if (position == contraction.row) {
      // A tile that is one vector wide is so tall that a few rows would leave most of it empty.
      const Loop& columns = job.spatial[contraction.column];
      return columns.is_static && columns.size <= job.lanes ? 2 * fewest_rows : fewest_rows;
    }
    // Columns that fill only half of a vector lose to vectors of rows, if those lie together.
    const bool has_dense_rows = job.access(job.reads[contraction.by_row],
                                           job.spatial[contraction.row]) == Access::contiguous;
    return has_dense_rows ? greater(fewest_rows, (job.lanes / 2) + 1) : fewest_rows;
  }

  /// Only if it is the pipeline's one contraction. One of a few terms is more like a stencil.
  constexpr void find_skinny_contraction() {
    int contractions = 0;
    for (const OperationId id : stages_) {
      if (!state_[id].reduces()) {
        continue;
      }
      const Job job(usual_, id);
      if (const Contraction contraction = find_contraction(job);
          contraction.exists() && (!can_write_out(job) || job.terms() > longest_short_row)) {
        ++contractions;
        for (const int position : {contraction.row, contraction.column}) {
          if (const ExprId extent = job.spatial[position].extent;
              is_unknown_dim(extent) && job.reducing.size() == 1) {
            const std::int64_t enough = enough_for_tiles(job, contraction, position);
            cases_.push_back({less(program_, extent, program_.index(enough)), {extent}});
          }
        }
      }
    }
    cases_.truncate(contractions == 1 ? cases_.size() : 0);
  }

  /// The dims with no estimate that are the last extent of some tensor; those of arguments first.
  constexpr Vector<ExprId> row_lengths() const {
    Vector<ExprId> lengths;
    const auto add = [&](const Vector<ExprId>& shape) {
      if (shape.size() > 1 && is_unknown_dim(shape.back()) && !lengths.contains(shape.back())) {
        lengths.push_back(shape.back());
      }
    };
    for (const KernelArgument& argument : state_.arguments) {
      add(program_[argument.tensor].shape);
    }
    for (const OperationId id : stages_) {
      if (scan_of(state_, id) == OperationId::none) {
        add(state_[id].shape);
      }
    }
    return lengths;
  }

  /// The first length that has much to gain, or at which the usual schedule loses to plain loops.
  constexpr void find_short_rows() {
    const Vector<ExprId> lengths = row_lengths();
    for (const ExprId length : lengths) {
      const Assumptions is_short{length, typical_short_row};
      if (const Times times = times_at(pixel_channels, is_short);
          times.usual > least_gain * times.own || times.usual > most_loss * times.plain) {
        std::int64_t longest = longest_short_row;
        while (longest < longest_variant_row && times_at((3 * longest / 2) + 1, is_short).gains()) {
          longest *= 2;
        }
        cases_.push_back({at_most(program_, length, program_.index(longest)),
                          {length, typical_short_row, longest}});
        return;
      }
    }
  }

  /// In slots, with the usual schedule, with a case's own, and with plain loops.
  struct Times {
    double usual = 0;
    double own = 1;
    double plain = 1;

    constexpr bool gains() const { return usual > most_loss * own; }
  };

  /// Whether it is scratch that is unlikely to be inlined: a reduction, a step of a scan, or what
  /// one of those reads.
  constexpr bool is_kept_for_reduction(OperationId id) const {
    const auto accumulates = [&](OperationId stage) {
      return state_[stage].reduces() || state_[stage].scan != OperationId::none;
    };
    bool is = accumulates(id);
    for (const OperationId reader : stages_) {
      is = is || (accumulates(reader) && state_.stage(reader).formula.inputs.contains(id));
    }
    return is && !state_.is_argument(id);
  }

  /// For the case of `assumptions`, if its dim is `size`.
  constexpr Times times_at(std::int64_t size, const Assumptions& assumptions) {
    Pipeline special(state_, assumptions);
    Pipeline actual(state_, {assumptions.short_extent, size});
    Times times;
    bool is_one_run = true;
    for (const OperationId id : stages_) {
      const Job job(actual, id);
      const Proposals proposals(job);
      const Job as_usual(usual_, id);
      const Proposal usual = best_proposal(as_usual);
      const Proposal own = best_proposal(Job(special, id));
      if (state_[id].scan != OperationId::none && job.spatial.size() == 1 &&
          job.spatial[0].extent == assumptions.short_extent) {
        times.usual += prices::parallel_loop * job.elements() / static_cast<double>(size);
      }
      if (is_kept_for_reduction(id) && !job.spatial.empty() &&
          (state_[id].scan == OperationId::none ||
           job.spatial.back().extent == assumptions.short_extent)) {
        // It is usually fused by rows, and the partial vector of each is read just after its store.
        times.usual += prices::stalled_mask * job.elements() /
                       static_cast<double>(greater(job.spatial.back().size, 1));
      }
      if (usual.rule == Rule::across && usual.vectors.loop >= 0 && as_usual.terms() > few_terms) {
        // Its totals wait in memory between a few rows of terms, and a short row's have a mask.
        const std::int64_t between = streams / 2 * greater(job.spatial.back().size, 1);
        times.usual +=
            prices::stalled_mask * job.elements() * job.terms() / static_cast<double>(between);
      }
      is_one_run = is_one_run && joins_rows(as_usual, usual) && !is_kept_for_reduction(id);
      times.usual += proposals.price(usual).slots * job.elements();
      times.own += proposals.price(own).slots * job.elements();
      // The C++ compiler vectorizes a plain loop over contiguous elements.
      const bool is_simple = job.reducing.empty() && proposals.best.estimate.is_dense &&
                             proposals.best.vectors.channels == Channels::none &&
                             proposals.best.rule == Rule::across;
      times.plain +=
          (is_simple ? proposals.best.estimate : proposals.price({})).slots * job.elements();
    }
    return is_one_run ? Times{} : times;  // One run has no rows to be short.
  }

  ScheduleState& state_;
  Program& program_;
  Pipeline usual_;
  Vector<OperationId> stages_;
  Vector<Case> cases_;
};

}  // namespace weft::detail::automatic
