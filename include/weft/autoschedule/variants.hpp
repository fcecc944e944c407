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
  static constexpr std::int64_t typical_short_row = 4;

  /// How many times slower the usual schedule must be to earn a copy.
  static constexpr double least_gain = 2;

  constexpr bool is_unknown_dim(ExprId extent) const {
    return program_[extent].op == Op::variable && program_[program_[extent].var()].estimate == 0;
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
            cases_.push_back({less(program_, extent, program_.index(fewest_rows)), {extent}});
          }
        }
      }
    }
    cases_.truncate(contractions == 1 ? cases_.size() : 0);
  }

  /// Of the last extents of the arguments, the first that has much to gain.
  constexpr void find_short_rows() {
    Vector<ExprId> tried;
    for (const KernelArgument& argument : state_.arguments) {
      const Vector<ExprId>& shape = program_[argument.tensor].shape;
      if (shape.size() < 2 || !is_unknown_dim(shape.back()) || tried.contains(shape.back())) {
        continue;
      }
      tried.push_back(shape.back());
      const Assumptions is_short{shape.back(), typical_short_row};
      if (gain_at(typical_short_row, is_short) > least_gain) {
        std::int64_t longest = longest_short_row;
        while (longest < 4 * longest_short_row && gain_at((3 * longest / 2) + 1, is_short) > 1) {
          longest *= 2;
        }
        cases_.push_back({at_most(program_, shape.back(), program_.index(longest)),
                          {shape.back(), typical_short_row, longest}});
        return;
      }
    }
  }

  /// How many times faster the schedule for `assumptions` is than the usual one, if its dim is
  /// `size`.
  constexpr double gain_at(std::int64_t size, const Assumptions& assumptions) {
    Pipeline special(state_, assumptions);
    Pipeline actual(state_, {assumptions.short_extent, size});
    double with_usual = 0;
    double with_own = 0;
    for (const OperationId id : stages_) {
      const Job job(actual, id);
      const Proposals proposals(job);
      const Job as_usual(usual_, id);
      const Proposal usual = best_proposal(as_usual);
      const Proposal own = best_proposal(Job(special, id));
      if (state_[id].scan != OperationId::none && job.spatial.size() == 1 &&
          job.spatial[0].extent == assumptions.short_extent) {
        with_usual += prices::parallel_loop * job.elements() / static_cast<double>(size);
      }
      // One run has no rows to be short.
      const bool is_one_run = stages_.size() == 1 && joins_rows(as_usual, usual);
      with_usual += proposals.price(is_one_run ? own : usual).slots * job.elements();
      with_own += proposals.price(own).slots * job.elements();
    }
    return with_usual / (with_own + 1);
  }

  ScheduleState& state_;
  Program& program_;
  Pipeline usual_;
  Vector<OperationId> stages_;
  Vector<Case> cases_;
};

}  // namespace weft::detail::automatic
