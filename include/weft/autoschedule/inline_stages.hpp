// The rule that inlines a stage where that repeats little work. It also finds each stage's readers.
#pragma once

#include <cstdint>

#include <weft/autoschedule/stage_time.hpp>

namespace weft::detail::automatic {

enum class Inlining : std::uint8_t {
  where_cheap,
  where_read_once,  ///< Or where it only moves data, whatever the order of its reads
};

class InliningRule {
 public:
  constexpr InliningRule(Pipeline& pipeline, Inlining policy)
      : pipeline_(pipeline), state_(pipeline.state), program_(pipeline.program), policy_(policy) {}

  /// Readers come first, so each stage is judged by the reads that it will really have. A stage
  /// with several inputs waits as long as it can: `a * b` adds no loads to a reader into which
  /// `a * a` and `b * b` have been inlined.
  constexpr void run() {
    find_bound_stages();
    for (int i = pipeline_.order.size() - 1; i >= 0; --i) {
      const OperationId id = pipeline_.order[i];
      settle_readers_of(id);
      if (!pipeline_.is_live(id)) {
        continue;
      }
      if (combines_inputs(id)) {
        waiting_.push_back(id);
      } else {
        settle(id);
      }
    }
    for (const OperationId id : waiting_) {
      settle(id);
    }
  }

 private:
  static constexpr int most_uses = 32;
  static constexpr int deepest = 256;

  /// Between the 1 of a stencil's readers and the 2 of a pyramid's
  static constexpr double resampling_ratio = 1.5;

  /// What the user's own calls have settled about a stage that they did not name.
  enum class Bound : std::uint8_t {
    no,
    to_stay,    ///< One of them made it, as a copy.
    to_inline,  ///< It is inlined by default, and a producer is placed in a reader that way.
  };

  constexpr void find_bound_stages() {
    for (const Call& call : state_.trace) {
      if (call.made.stage != OperationId::none) {
        bounds_.set(call.made.stage, Bound::to_stay);
      }
    }
    for (const OperationId id : pipeline_.order) {
      const StageState& stage = state_.stage(id);
      if (stage.inlined || (state_[id].prefers_inlining && pipeline_.can_leave_root(id))) {
        for (const OperationId input : stage.formula.inputs) {
          if (state_.stage(input).host_loop != AxisId::none ||
              bounds_.get(input) == Bound::to_inline) {
            bounds_.set(id, Bound::to_inline);
          }
        }
      }
    }
  }

  constexpr bool combines_inputs(OperationId id) const {
    return state_.stage(id).formula.inputs.size() > 1 && !state_[id].reduces() &&
           pipeline_.can_move(id);
  }

  constexpr void settle_readers_of(OperationId source) {
    for (int i = 0; i < waiting_.size();) {
      if (const OperationId id = waiting_[i]; state_.stage(id).formula.inputs.contains(source)) {
        waiting_.erase(i);
        settle(id);
      } else {
        ++i;
      }
    }
  }

  constexpr void settle(OperationId id) {
    decide(id);
    note_reads_of(id);
  }

  constexpr void decide(OperationId id) {
    if (state_[id].kind == OperationKind::scan && policy_ == Inlining::where_cheap &&
        runs_along_channels(id) && pipeline_.decide(id, "inline", true)) {
      inline_scan(id);
    }
    if (bounds_.get(id) == Bound::to_inline && pipeline_.can_leave_root(id) &&
        !state_.is_argument(id) && !lives_in_scan(program_, state_[id])) {
      pipeline_.stage(id).compute_inline();
      pipeline_.claim(id);
    }
    if (!pipeline_.can_move(id) || bounds_.get(id) == Bound::to_stay ||
        (state_[id].reduces() && !may_inline_reduction(id))) {
      return;
    }
    const Effort effort(program_, inlined_formula(state_, id));
    const Vector<Use>& uses = pipeline_.uses_of(id);
    if (uses.size() <= most_uses && depths_.get(id) + effort.depth <= deepest &&
        pipeline_.decide(id, "inline", is_better_inlined(id, effort))) {
      pipeline_.stage(id).compute_inline();
      pipeline_.claim(id);
      for (const OperationId input : state_.stage(id).formula.inputs) {
        depths_.set(input, static_cast<int>(
                               greater(depths_.get(input), depths_.get(id) + effort.depth + 2)));
      }
    } else if (state_[id].prefers_inlining) {
      pipeline_.stage(id).compute_root();
    }
  }

  /// Only a short one along one axis, each of whose elements is read once. A window of several
  /// rows, or a contraction, would give up the loads that its tiles share.
  constexpr bool may_inline_reduction(OperationId id) {
    const Vector<Use>& uses = pipeline_.uses_of(id);
    if (policy_ != Inlining::where_cheap || pipeline_.target.is_gpu() || uses.size() != 1 ||
        !pipeline_.is_free(uses[0].reader) ||
        !can_write_out(program_, state_[id].reducer, state_.stage(id).formula) ||
        count_reads(id) > pipeline_.points_of(state_[id].axes)) {
      return false;
    }
    const Job job(pipeline_, id);
    return job.reducing.size() == 1 && can_write_out(job) && !match_contraction(job).exists() &&
           !suits_tile_of_rows(job, best_proposal(job));
  }

  constexpr OperationId update_of(OperationId scan) const {
    return state_.producer(state_[scan].states[0].update);
  }

  /// Of the expression that all its steps make, within those that read it.
  constexpr int depth_of_steps(OperationId scan) const {
    const auto steps = static_cast<int>(program_[state_[update_of(scan)].shape[0]].bits());
    return depths_.get(scan) +
           (steps * Effort(program_, state_.stage(update_of(scan)).formula).depth);
  }

  constexpr void inline_scan(OperationId scan) {
    pipeline_.stage(scan).compute_inline();
    for (const OperationId input : state_.stage(update_of(scan)).formula.inputs) {
      depths_.set(input, static_cast<int>(greater(depths_.get(input), depth_of_steps(scan))));
    }
  }

  /// Whether `scan` takes a few steps along its reader's last axis, and nothing else reads it. Its
  /// buffer would have to be transposed twice, and inlined it is work on unrolled channels.
  constexpr bool runs_along_channels(OperationId scan) {
    const Vector<Use>& uses = pipeline_.uses_of(scan);
    if (uses.size() != 1 || uses[0].load == ExprId::none || !pipeline_.can_move_scan(scan) ||
        !primitives::why_scan_cannot_be_inlined(state_, scan).empty() ||
        !pipeline_.is_free(uses[0].reader) ||
        scan_of(state_, uses[0].reader) != OperationId::none) {
      return false;
    }
    const Job reader(pipeline_, uses[0].reader);
    const Job step(pipeline_, update_of(scan));
    // Each guard in a step would get its own copy of all the steps before.
    if (step.has_guards || depth_of_steps(scan) > deepest) {
      return false;
    }
    for (int i = 1; i < step.operation().axes.size(); ++i) {
      if (!step.is_independent_along(i)) {
        return false;
      }
    }
    const Vector<Loop>& loops =
        can_write_out(reader) && !reader.reducing.empty() ? reader.reducing : reader.spatial;
    return !loops.empty() && loops.back().is_static && loops.back().size <= most_channels &&
           cost::slope_of(program_, program_[uses[0].load].index(0), loops.back().var).is_unit();
  }

  constexpr bool is_better_inlined(OperationId id, const Effort& effort) {
    if (policy_ == Inlining::where_read_once) {
      return repeats_little(id, effort);
    }
    if (!state_[id].reduces() && is_read_in_place(id) &&
        (!needs_tiles(id) || Job(pipeline_, id).reads_scan())) {
      return true;
    }
    if (will_be_packed(id) || is_too_large_to_keep(id)) {
      return !needs_tiles(id);
    }
    const Vector<OperationId> readers = pipeline_.readers_of(id);
    bool can_compare = !pipeline_.target.is_gpu();
    for (const OperationId reader : readers) {
      can_compare =
          can_compare && pipeline_.is_free(reader) &&
          !(state_[reader].reduces() && match_contraction(Job(pipeline_, reader)).exists());
    }
    return can_compare ? costs_less_inlined(id, readers)
                       : repeats_little(id, effort) && !needs_tiles(id);
  }

  /// Whether its one read is at the reader's own axes, so that inlining changes no access.
  constexpr bool is_read_in_place(OperationId id) const {
    const Vector<Use>& uses = pipeline_.uses_of(id);
    if (uses.size() != 1 || state_[uses[0].reader].reduces()) {
      return false;
    }
    const ExprNode& load = program_[uses[0].load];
    const Vector<VarId>& axes = state_[uses[0].reader].axes;
    bool is = load.operands.count == axes.size() && !gathers(uses[0].reader);
    for (int i = 0; is && i < axes.size(); ++i) {
      is = load.index(i) == program_.use(axes[i]) &&
           state_[id].shape[i] == state_[uses[0].reader].shape[i];
    }
    return is;
  }

  /// A stage that gathers has few lanes or none, and so would its inlined producers.
  constexpr bool gathers(OperationId id) const {
    bool does = false;
    for (const ExprId value : state_.stage(id).formula.values) {
      does = does || program_[value].gathers;
    }
    return does;
  }

  /// Prices the readers both ways.
  constexpr bool costs_less_inlined(OperationId id, const Vector<OperationId>& readers) {
    const Job job(pipeline_, id);
    if (job.reads_scan()) {
      return false;  // The scan can then be computed in this stage's loops.
    }
    if (readers.size() > 1 && !job.reads.empty() && is_hoisted_by_readers(id)) {
      return false;  // Each would compute it again, and none would gain a pass over memory.
    }
    double apart = time_of(job) + (can_be_fused(id) ? 0 : round_trip(job));
    double inlined = 0;
    for (const OperationId reader : readers) {
      apart += time_of(Job(pipeline_, reader));
      state_.stage(id).inlined = true;
      inlined += time_of(Job(pipeline_, reader));
      state_.stage(id).inlined = false;
    }
    return inlined <= apart;
  }

  /// Whether no read of it moves with its reader's innermost loop.
  constexpr bool is_hoisted_by_readers(OperationId id) const {
    for (const Use& use : pipeline_.uses_of(id)) {
      Vector<VarId> loops = state_[use.reader].axes;
      loops.append(state_.stage(use.reader).formula.reduce_axes);
      if (use.load == ExprId::none || loops.empty() ||
          access_along(program_, use.load, loops.back()) != Access::fixed) {
        return false;
      }
    }
    return true;
  }

  /// Not into a scan's steps, and not into readers that go through its rows at different rates.
  constexpr bool can_be_fused(OperationId id) const {
    const Vector<Use>& uses = pipeline_.uses_of(id);
    for (const Use& use : uses) {
      const double ratio = (elements_along_rows(use) + 1) / (elements_along_rows(uses[0]) + 1);
      const bool is_resampled = ratio > resampling_ratio || ratio < 1 / resampling_ratio;
      if (is_resampled ||
          (state_[use.reader].scan != OperationId::none && state_[id].scan == OperationId::none)) {
        return false;
      }
    }
    return true;
  }

  /// The reader's own elements. One that reduces a whole row, as the sum of a softmax does, stands
  /// for all of that row. Strips cut the first dimension, so a reduction of that is no row's.
  constexpr double elements_along_rows(const Use& use) const {
    Vector<VarId> loops = state_[use.reader].axes;
    const int rank = use.load == ExprId::none ? 0 : program_[use.load].operands.count;
    for (const VarId var : state_.stage(use.reader).formula.reduce_axes) {
      for (int i = 1; i < rank; ++i) {
        if (program_[use.load].index(i) == program_.use(var) && !loops.contains(var)) {
          loops.push_back(var);
        }
      }
    }
    return pipeline_.points_of(loops);
  }

  constexpr double count_reads(OperationId id) {
    double reads = 0;
    for (const Use& use : pipeline_.uses_of(id)) {
      const bool is_for_results = state_[use.reader].reduces() && !is_read_by_terms(use);
      reads +=
          pipeline_.points_of(state_[use.reader].axes) *
          (is_for_results ? 1 : pipeline_.points_of(state_.stage(use.reader).formula.reduce_axes));
    }
    return reads;
  }

  constexpr bool repeats_little(OperationId id, const Effort& effort) {
    const double reads = count_reads(id);
    const double elements = pipeline_.points_of(state_[id].axes);
    // A stage of its own costs a store, a load and a pass, which is worth a few operations. A
    // product costs none, once it is fused into a sum, and so may be read by a 3 × 3 window.
    constexpr double worth_of_stage = 4.5;
    constexpr double worth_of_product = 8.5;
    constexpr double once_with_padding = 1.25;
    const bool is_product =
        effort.operations == 1 && program_[state_.stage(id).formula.values[0]].op == Op::mul;
    return reads <= once_with_padding * elements ||
           effort.operations * (reads - elements) <=
               (is_product ? worth_of_product : worth_of_stage) * elements;
  }

  /// A tensor over all pairs of its inputs dwarfs them. Computing it a few times costs less than
  /// sending it through memory.
  constexpr bool is_too_large_to_keep(OperationId id) {
    const Vector<Use>& uses = pipeline_.uses_of(id);
    if (policy_ != Inlining::where_cheap || uses.size() != 1 || !state_[uses[0].reader].reduces()) {
      return false;
    }
    const double elements = pipeline_.points_of(state_[id].axes);
    constexpr double most_reads = 4;
    constexpr double times_largest_argument = 64;
    bool is = count_reads(id) <= most_reads * elements;
    for (const KernelArgument& argument : state_.arguments) {
      double size = times_largest_argument;
      for (const ExprId extent : program_[argument.tensor].shape) {
        size = times(size, pipeline_.estimate(extent));
      }
      is = is && size <= elements;
    }
    return is;
  }

  /// A contraction copies the operand that its rows share, so it can compute that as it does.
  constexpr bool will_be_packed(OperationId id) {
    const Vector<Use>& uses = pipeline_.uses_of(id);
    if (policy_ != Inlining::where_cheap || pipeline_.target.is_gpu() || uses.size() != 1 ||
        !pipeline_.is_free(uses[0].reader) || !state_[uses[0].reader].reduces()) {
      return false;
    }
    const Job reader(pipeline_, uses[0].reader);
    const Contraction contraction = find_contraction(reader);
    return contraction.exists() && reader.reads[contraction.by_column].source == id &&
           reader.can_copy(reader.reads[contraction.by_column]);
  }

  constexpr bool is_read_by_terms(const Use& use) const {
    for (const VarId var : state_.stage(use.reader).formula.reduce_axes) {
      if (access_along(program_, use.load, var) != Access::fixed) {
        return true;
      }
    }
    return false;
  }

  /// A transposition is better done in tiles of its own, unless a reduction will pack it.
  constexpr bool needs_tiles(OperationId id) {
    constexpr double fewest_to_tile = 64 * 64;  // A smaller plane stays in L1 in any order.
    const Vector<VarId>& axes = state_[id].axes;
    bool only_reductions_read = true;
    for (const Use& use : pipeline_.uses_of(id)) {
      only_reductions_read = only_reductions_read && state_[use.reader].reduces();
    }
    if (policy_ != Inlining::where_cheap || only_reductions_read || axes.size() < 2) {
      return false;
    }
    const Vector<ExprId> loads = loads_in(program_, state_.stage(id).formula);
    for (const ExprId load : loads) {
      for (int i = 0; i + 1 < axes.size(); ++i) {
        if (access_along(program_, load, axes[i]) == Access::contiguous &&
            access_along(program_, load, axes.back()) == Access::strided &&
            pipeline_.points_of({axes[i], axes.back()}) >= fewest_to_tile) {
          return true;
        }
      }
    }
    return false;
  }

  constexpr void note_reads_of(OperationId id) {
    const Formula& formula = state_.stage(id).formula;
    if (state_[id].kind == OperationKind::scan && state_.stage(id).inlined) {
      note_reads_of_steps(id);
      if (!is_read_by_opaque_stage(id)) {
        return;
      }
    }
    if (!state_[id].has_formula()) {
      for (const OperationId input : formula.inputs) {
        pipeline_.add_use(input, {id, ExprId::none});
      }
      return;
    }
    if (!state_.stage(id).inlined) {
      const Vector<ExprId> loads = loads_in(program_, formula);
      for (const ExprId load : loads) {
        pipeline_.add_use(state_.producer(program_[load].buffer()), {id, load});
      }
      return;
    }
    const Vector<ExprId> loads = loads_in(program_, inlined_formula(state_, id));
    for (const Use& use : pipeline_.uses_of(id)) {
      // What the user has inlined can have more reads than are worth following.
      const bool follows =
          use.load != ExprId::none && pipeline_.uses_of(id).size() <= 4 * most_uses;
      Substitution substitute(program_);
      for (int i = 0; follows && i < state_[id].axes.size(); ++i) {
        substitute.bind(state_[id].axes[i], program_[use.load].index(i));
      }
      for (const ExprId load : loads) {
        pipeline_.add_use(state_.producer(program_[load].buffer()),
                          {use.reader, follows ? substitute(load) : ExprId::none});
      }
    }
  }

  /// Such a stage reads memory, so the tensor is computed for it even if it is inlined.
  constexpr bool is_read_by_opaque_stage(OperationId id) const {
    bool is = false;
    for (const Use& use : pipeline_.uses_of(id)) {
      is = is || use.load == ExprId::none;
    }
    return is;
  }

  /// The parts of an inlined scan get no uses, so no rule schedules them.
  constexpr void note_reads_of_steps(OperationId scan) {
    Inliner inline_steps(state_);
    for (const Use& use : pipeline_.uses_of(scan)) {
      LoadCollector collector(program_);
      collector.visit(use.load == ExprId::none ? use.load : inline_steps(use.load));
      for (const ExprId load : collector.loads()) {
        pipeline_.add_use(state_.producer(program_[load].buffer()), {use.reader, load});
      }
    }
  }

  Pipeline& pipeline_;
  ScheduleState& state_;
  Program& program_;
  Inlining policy_;
  Vector<OperationId> waiting_;
  IdMap<OperationId, Bound> bounds_;
  IdMap<OperationId, int> depths_;  ///< Of the expressions that a stage is read from
};

}  // namespace weft::detail::automatic
