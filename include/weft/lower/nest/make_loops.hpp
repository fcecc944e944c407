// Turns a stage's splits and fusions into loops over its region.
//
// Where a split does not divide the extent, a serial or parallel loop is shortened. An unrolled or
// vectorized loop must keep a constant extent, so it gets a guard:
//
//   split(i, 4)                  →    for io < (n + 3) / 4: for ii < min(4, n - 4 * io): ..
//   split(i, 4), unroll(ii)      →    for io < (n + 3) / 4: for ii < 4: if 4 * io + ii < n: ..
//
// Loop partitioning later removes both from the steady state.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/lower/nest/device.hpp>
#include <weft/lower/nest/tails.hpp>
#include <weft/schedule/axis_algebra.hpp>
#include <weft/schedule/settings.hpp>

namespace weft::detail {

/// Where a split is ragged, a plain loop is shortened and a rigid one gets a guard.
class LoopMaker {
 public:
  constexpr LoopMaker(ScheduleState& state, Nests& nests, OperationId id)
      : state_(state),
        program_(state.program),
        id_(id),
        stage_(state.stage(id)),
        nests_(nests),
        nest_(nests[id]),
        grid_(nests[nest_.launch].grid) {
    // They set the shape of the blocks.
    algebra_.keeps_factors = nest_.launch == id;
  }

  /// Fills in all of the nest but its formula, and returns the values of the reduce axes.
  /// The unrolled loops of other stages around this one make `copies` of it.
  constexpr Vector<ExprId> run(const Region& region, std::int64_t copies) {
    copies_ = copies;
    nest_.masks = stage_.inherits_masks;
    seed_extents(region);
    for (const AxisRelation& relation : stage_.relations) {
      algebra_.pass_extents_down(relation);
    }
    read_settings();
    for (const AxisId axis : stage_.loops) {
      add_loop(axis);
    }
    for (const int position : pipelines_) {
      const Call& call = state_.trace[position];
      nest_.loops[stage_.loops.find(call.loops[0])].pipeline_stages = call.factors[0];
    }
    place_accumulators();
    for (int i = stage_.relations.size() - 1; i >= 0; --i) {
      pass_values_up(stage_.relations[i]);
    }
    for (int i = 0; is_in_launch() && i < region.size(); ++i) {
      if (const ExprId extent = extent_of(program_, region[i]);
          extent != algebra_.extents.get(stage_.axes[i])) {
        limits_.push_back({{algebra_.values.get(stage_.axes[i]), extent}});
      }
    }
    for (int position = 0; position < nest_.loops.size(); ++position) {
      shorten_loop(position);
    }
    for (const Limit& limit : limits_) {
      if (!limit.enforced) {
        add_guard(less(program_, limit.value, limit.extent), limit.reduces, limit.is_zero_beyond);
      }
    }
    for (int i = 0; i < region.size(); ++i) {
      nest_.coordinates.push_back(
          add(program_, region[i].min, algebra_.values.get(stage_.axes[i])));
    }
    guard_stores();
    Vector<ExprId> reduce_values;
    for (int i = 0; i < stage_.reduce_axes.size(); ++i) {
      const ExprId first = program_[stage_.formula.reduce_axes[i]].min;
      reduce_values.push_back(add(program_, first, algebra_.values.get(stage_.reduce_axes[i])));
    }
    return reduce_values;
  }

 private:
  struct Limit : AxisLimit {
    bool reduces = false;
    bool enforced = false;
    bool is_zero_beyond = false;  ///< The terms past it are products of zeros.
  };

  constexpr bool is_in_launch() const { return nest_.launch != OperationId::none; }

  /// On a GPU, a tile's loops cover all of its storage and are guarded, so that their extents are
  /// the same for all threads, and fusing them divides by constants.
  constexpr ExprId extent_to_cover(const Interval& interval) {
    const ExprId extent = extent_of(program_, interval);
    if (!is_in_launch() || !program_[extent].has_locals) {
      return extent;
    }
    const std::int64_t greatest = greatest_value(program_, extent);
    return greatest <= largest_tile ? program_.index(greater(greatest, 0)) : extent;
  }

  /// A region lies within the tensor, but its formula may hide that. An axis of a static tensor
  /// must still have a constant bound, so that it can be unrolled.
  constexpr ExprId with_known_bound(ExprId extent, int dimension) {
    const ExprId declared = state_[id_].shape[dimension];
    if (program_[declared].op != Op::constant || program_[extent].range.max != plus_infinity ||
        !nest_.overruns.empty() || greatest_value(program_, extent) != plus_infinity) {
      return extent;
    }
    return program_.make(Op::min, Type::index, 1, {extent, declared});
  }

  constexpr void seed_extents(const Region& region) {
    for (int i = 0; i < region.size(); ++i) {
      algebra_.extents.set(stage_.axes[i], with_known_bound(extent_to_cover(region[i]), i));
    }
    nest_.no_terms = program_.boolean(false);
    for (int i = 0; i < stage_.reduce_axes.size(); ++i) {
      const Var& var = program_[stage_.formula.reduce_axes[i]];
      const ExprId extent = extent_of(program_, {var.min, var.max});
      algebra_.extents.set(stage_.reduce_axes[i], extent);
      nest_.no_terms =
          either(program_, nest_.no_terms, at_most(program_, extent, program_.index(0)));
    }
  }

  constexpr void read_settings() {
    first_unrolled_ = stage_.loops.size();
    for (const int position : stage_.settings) {
      const Call& call = state_.trace[position];
      if (call.primitive == Primitive::tensorize && is_in_launch()) {
        nest_.tensor_core_depth = stage_.loops.find(call.loops[0]);
        nests_.device->check_tile(state_, call, algebra_.extents);
        pads_operands_ = nests_.device->can_pad_operands(state_, id_);
      } else if (call.primitive == Primitive::tensorize && call.text.view() != gpu::tensor_cores) {
        nest_.intrinsic_depth = stage_.loops.find(call.loops[0]);
        restore_factors(call);
      } else if (call.primitive == Primitive::pragma && call.text.view() == unroll_pragma) {
        unroll_innermost(stage_.loops.find(call.loops[0]),
                         lesser(call.factors[0], max_unrolled_copies / greater(copies_, 1)));
      } else if (call.primitive == Primitive::pragma && call.text.view() == carry_pragma) {
        nest_.carry_period = call.factors[0];
      } else if (call.primitive == Primitive::pragma && call.text.view() == pipeline_pragma) {
        pipelines_.push_back(position);
      }
    }
  }

  /// A split's factor shrinks to the extent that it splits. If that leaves the loops of `call` with
  /// fewer points than its intrinsic has, they get their factors back, and are one ragged tile.
  constexpr void restore_factors(const Call& call) {
    const Intrinsic& intrinsic = state_.intrinsics[primitives::find_intrinsic(state_, call.text)];
    std::int64_t points = 1;
    for (int i = nest_.intrinsic_depth; i < stage_.loops.size(); ++i) {
      points =
          saturating_mul(points, greatest_value(program_, algebra_.extents.get(stage_.loops[i])));
    }
    if (points >= points_of(state_[intrinsic.computation])) {
      return;
    }
    for (const AxisRelation& relation : stage_.relations) {
      algebra_.keeps_factors = stage_.loops.find(relation.inner) >= nest_.intrinsic_depth;
      algebra_.pass_extents_down(relation);
    }
  }

  constexpr std::int64_t points_of(const Operation& operation) const {
    Vector<VarId> axes = operation.axes;
    axes.append(operation.formula.reduce_axes);
    std::int64_t points = 1;
    for (const VarId axis : axes) {
      const ExprId extent = extent_of(program_, {program_[axis].min, program_[axis].max});
      points = saturating_mul(points, program_[extent].range.max);
    }
    return points;
  }

  /// As many loops from `outermost` inwards as have constant extents and at most `steps` iterations
  /// between them.
  constexpr void unroll_innermost(int outermost, std::int64_t steps) {
    for (int position = stage_.loops.size() - 1; position >= outermost; --position) {
      const AxisId axis = stage_.loops[position];
      const ExprNode& extent = program_[algebra_.extents.get(axis)];
      if (state_.axes[axis].kind != LoopKind::vectorized) {
        if (extent.op != Op::constant || extent.bits() > steps) {
          return;
        }
        steps /= greater(extent.bits(), 1);
      }
      first_unrolled_ = static_cast<int>(lesser(first_unrolled_, position));
    }
  }

  constexpr void add_loop(AxisId id) {
    const AxisState& axis = state_.axes[id];
    const int position = nest_.loops.size();
    const bool is_tensorized =
        (nest_.intrinsic_depth >= 0 && position >= nest_.intrinsic_depth) || is_in_tile(position);
    ExprId extent = algebra_.extents.get(id);
    LoopKind kind = axis.kind;
    if (is_in_launch() && add_bound_loop(id, position)) {
      return;
    }
    if (is_bound(kind)) {
      kind = LoopKind::serial;
    } else if (kind == LoopKind::serial && position >= first_unrolled_ && !is_tensorized &&
               saturating_mul(copies_, program_[extent].bits()) <= max_unrolled_copies) {
      kind = LoopKind::unrolled;
    }
    bool rigid = false;
    if (kind == LoopKind::unrolled || kind == LoopKind::vectorized || is_tensorized) {
      const std::int64_t greatest = greatest_value(program_, extent);
      const std::int64_t limit = is_tensorized ? max_extent : most_rigid_lanes();
      rigid = kind == LoopKind::unrolled ? check_unroll(id, greatest) : greatest <= limit;
      extent = rigid ? program_.index(greatest) : extent;
    }
    const VarId var = program_.add_var({.name = axis.symbol,
                                        .min = program_.index(0),
                                        .max = plus(program_, extent, -1),
                                        .may_regroup = axis.is_factored && may_regroup(position)});
    algebra_.values.set(id, program_.use(var));
    if (extent != algebra_.extents.get(id)) {
      limits_.push_back({{program_.use(var), algebra_.extents.get(id)}, axis.reduces});
    }
    nest_.loops.push_back({id, var, extent, kind, axis.reduces, rigid});
  }

  /// Whether the loop over a factored axis has no other stage inside it, and either combines the
  /// partial results or computes all of them, for no other reader. Their number must be constant:
  /// otherwise a guard or a tail leaves some lanes of a vector unwritten.
  constexpr bool may_regroup(int position) const {
    for (int inner = position; inner < stage_.loops.size(); ++inner) {
      if (state_.axes[stage_.loops[inner]].attached_stages > 0) {
        return false;
      }
    }
    const AxisState& axis = state_.axes[stage_.loops[position]];
    const ExprId extent = algebra_.extents.get(stage_.loops[position]);
    return stage_.formula.values.size() == 1 &&
           (axis.reduces ||
            (program_[extent].op == Op::constant && extent == state_[id_].shape[axis.position] &&
             !state_.is_argument(id_)));
  }

  /// Accumulators stay in registers, and threads in step, only under loops of constant extents.
  constexpr std::int64_t most_rigid_lanes() const {
    return state_.has_accumulators(id_) || is_in_launch() ? max_rigid_lanes : short_vector_loop;
  }

  constexpr bool is_in_tile(int position) const {
    return nest_.tensor_core_depth >= 0 && position >= nest_.tensor_core_depth;
  }

  /// Returns whether threads share the loop. Only the outermost stage has virtual threads.
  constexpr bool add_bound_loop(AxisId id, int position) {
    const AxisState& axis = state_.axes[id];
    const ExprId extent = algebra_.extents.get(id);
    const bool is_side =
        is_in_tile(position) && !axis.reduces && program_.is_constant(extent, tile_side);
    if (!is_side && !(nest_.launch == id_ ? is_bound(axis.kind) : is_thread(axis.kind))) {
      return false;
    }
    const ThreadIterations share =
        is_side ? nests_.device->bind_tile_side(state_, nests_, id_, sides_++ == 0)
                : nests_.device->bind_loop(state_, nests_, id_, id, extent);
    const VarId var = add_counter(program_, axis.symbol, share.iterations);
    algebra_.values.set(id, share.iteration(program_, program_.use(var)));
    if (share.covered != extent) {
      limits_.push_back({{algebra_.values.get(id), extent}, axis.reduces});
    }
    const bool is_constant = program_[share.iterations].op == Op::constant;
    nest_.loops.push_back({id, var, share.iterations,
                           is_side ? LoopKind::unrolled : LoopKind::serial, axis.reduces,
                           is_constant});
    return true;
  }

  constexpr bool check_unroll(AxisId axis, std::int64_t extent) {
    copies_ = saturating_mul(copies_, greater(extent, 1));
    if (copies_ <= max_unrolled_copies) {
      return true;
    }
    Text cause{"it makes ", copies_, " copies of the body, and the limit is ", max_unrolled_copies};
    if (extent == plus_infinity) {
      cause = {"its extent ", describe(program_, algebra_.extents.get(axis)),
               " has no constant bound"};
    }
    for (const Call& call : state_.trace) {
      if (call.primitive == Primitive::unroll && call.loops[0] == axis) {
        refuse(state_, call, {cause, "; split it, and unroll the inner loop"});
      }
    }
    return false;
  }

  /// A reduction with an epilogue needs accumulators apart from its outputs, and so do cross-thread
  /// reductions and tensor cores. Unless `cache_write` has placed them further out, they go just
  /// outside the reduction.
  constexpr void place_accumulators() {
    if (stage_.accumulates) {
      nest_.accumulator_depth = stage_.loops.find(stage_.accumulator_loop) + 1;
    }
    const bool has_results = !stage_.formula.results.empty();
    if (!has_results && nest_.crossed.empty() && nest_.tensor_core_depth < 0) {
      return;
    }
    int depth = 0;
    while (depth < nest_.first_reduction(0) && depth != nest_.accumulator_depth &&
           depth != nest_.intrinsic_depth && depth != nest_.tensor_core_depth &&
           nest_.loops[depth].kind != LoopKind::vectorized) {
      ++depth;
    }
    nest_.results_depth = has_results ? depth : -1;
    nest_.accumulator_depth = stage_.accumulates ? nest_.accumulator_depth : depth;
    for (int i = 0; is_in_launch() && i < nest_.accumulator_depth; ++i) {
      const NestLoop& loop = nest_.loops[i];
      if (is_in_tile(i) || (loop.reduces && is_thread(state_.axes[loop.axis].kind))) {
        program_.fail({"cache_write on ", state_[id_].name, ": threads sum over ",
                       state_.axes[loop.axis].name, " together; choose a loop outside it"},
                      state_[id_].where);
      }
    }
  }

  constexpr void pass_values_up(const AxisRelation& relation) {
    AxisLimit limit = algebra_.pass_values_up(relation);
    nest_.masks = nest_.masks || relation.tail == Tail::masked;
    if (limit.value == ExprId::none) {
      return;
    }
    if (relation.tail == Tail::round_up && !proves_less(program_, limit.value, limit.extent)) {
      round_tail_up(state_, id_, relation, algebra_, nest_);
      return;
    }
    if (relation.tail == Tail::shift_inwards) {
      shift_tail(state_, relation, algebra_, grid_, nest_);
      // The same guard, in the form that partitioning can take out of the steady state.
      if (state_.axes[relation.inner].kind == LoopKind::vectorized &&
          !proves_less(program_, limit.value, limit.extent)) {
        limit.value = algebra_.values.get(relation.whole);
      }
    }
    const AxisState& whole = state_.axes[relation.whole];
    const bool is_zero_beyond = pads_operands_ && whole.reduces && whole.position >= 0 &&
                                nests_.device->ends_both_operands(state_, id_, whole.position);
    limits_.push_back({limit, whole.reduces, false, is_zero_beyond});
  }

  /// Ends a plain loop at the first iteration in which some limit is passed throughout.
  constexpr void shorten_loop(int position) {
    NestLoop& loop = nest_.loops[position];
    if (loop.rigid) {
      return;
    }
    for (Limit& limit : limits_) {
      if (const auto [count, row] = rows_within(limit, loop); count != ExprId::none) {
        loop.extent = with_at_most(loop, count, row);
      }
    }
    // Proofs that were made with the wider range still hold.
    program_[loop.var].max = plus(program_, loop.extent, -1);
  }

  /// So many rows of a fused loop, each of `row` iterations. A plain loop has rows of 1.
  struct Rows {
    ExprId count = ExprId::none;
    ExprId row = ExprId::none;
  };

  /// A product of the same factors as the loop's extent keeps the bounds of its quotient exact.
  constexpr ExprId with_at_most(const NestLoop& loop, ExprId count, ExprId row) const {
    if (program_.is_constant(row, 1)) {
      return minimum(program_, loop.extent, count);
    }
    for (const AxisRelation& relation : stage_.relations) {
      if (relation.kind == AxisRelation::Kind::fuse && relation.whole == loop.axis &&
          algebra_.extents.get(relation.inner) == row &&
          algebra_.extents.get(loop.axis) == loop.extent) {
        const ExprId rows = minimum(program_, algebra_.extents.get(relation.outer), count);
        return mul(program_, at_least_zero(program_, rows), row);
      }
    }
    return minimum(program_, loop.extent, mul(program_, at_least_zero(program_, count), row));
  }

  /// With `value = scale * floordiv(var, row) + outer terms + inner terms`, and the inner terms at
  /// least 0.
  constexpr Rows rows_within(Limit& limit, const NestLoop& loop) {
    if (program_[limit.value].last_var < loop.var || limit.reduces != loop.reduces ||
        diverges(limit.extent)) {
      return {};
    }
    Linear room = linear(program_, limit.extent);
    const Linear terms = linear(program_, limit.value);
    room.add_constant(-terms.offset);
    std::int64_t scale = 0;
    ExprId row = ExprId::none;
    bool innermost = true;
    for (const Operand& term : terms.terms) {
      const ExprNode& node = program_[term.expr];
      if (const ExprId length = iterations_for_each(node, loop.var);
          length != ExprId::none && scale == 0) {
        scale = term.scale;
        row = length;
      } else if (node.last_var < loop.var && !varies_by_lane(term.expr) && !diverges(term.expr)) {
        room.add(program_, term.expr, -term.scale);
      } else if (term.scale > 0 && node.range.min >= 0) {
        innermost = false;
      } else {
        return {};
      }
    }
    if (scale <= 0) {
      return {};
    }
    limit.enforced = limit.enforced || innermost;
    return {divide_up(program_, room.to_expr(program_), scale), row};
  }

  /// If `term` is `var`, 1. If it is the outer loop of those that were fused into `var`, the
  /// iterations of the others. Otherwise none.
  constexpr ExprId iterations_for_each(const ExprNode& term, VarId var) const {
    if (term.op == Op::variable && term.var() == var) {
      return program_.index(1);
    }
    if (term.op != Op::floor_div || is_in_launch() || program_[term.rhs()].has_locals ||
        program_[term.rhs()].range.min < 0) {
      return ExprId::none;
    }
    const ExprId inner = iterations_for_each(program_[term.lhs()], var);
    return inner == ExprId::none ? inner : mul(program_, inner, term.rhs());
  }

  constexpr bool diverges(ExprId id) const {
    return is_in_launch() && grid_.diverges(program_, id);
  }

  constexpr bool varies_by_lane(ExprId id) const {
    IntervalAnalysis lanes(program_);
    for (const NestLoop& loop : nest_.loops) {
      if (loop.kind == LoopKind::vectorized) {
        lanes.relax(loop.var);
      }
    }
    return lanes.varies(id);
  }

  constexpr void add_guard(ExprId condition, bool reduces, bool is_zero_beyond = false) {
    if (program_.is_true(condition)) {
      return;
    }
    // A reduction's guard must not keep its initialisation from running.
    int depth = reduces ? nest_.first_reduction(0) + 1 : 0;
    while (depth < nest_.loops.size() && nest_.loops[depth].var <= program_[condition].last_var) {
      ++depth;
    }
    const bool is_divergent = diverges(condition);
    depth = is_divergent ? nest_.loops.size() : depth;
    const bool pads = (!reduces || is_zero_beyond) && nest_.accumulator_depth >= 0 &&
                      depth > nest_.accumulator_depth && nest_.intrinsic_depth < 0 &&
                      (nest_.tensor_core_depth < 0 || pads_operands_);
    nest_.guards.push_back({condition, depth, reduces, pads, is_divergent});
  }

  constexpr void guard_stores() {
    for (const int position : stage_.settings) {
      if (const Call& call = state_.trace[position];
          call.primitive == Primitive::set_store_predicate) {
        Substitution substitute(program_);
        for (int i = 0; i < nest_.coordinates.size(); ++i) {
          substitute.bind(state_[id_].axes[i], nest_.coordinates[i]);
        }
        add_guard(substitute(call.expression), false);
      }
    }
  }

  ScheduleState& state_;
  Program& program_;
  OperationId id_;
  const StageState& stage_;
  Nests& nests_;
  LoopNest& nest_;
  const Grid& grid_;  ///< Empty on a CPU
  AxisAlgebra algebra_{program_};
  Vector<Limit> limits_;
  std::int64_t copies_ = 1;
  int first_unrolled_ = 0;      ///< By a pragma
  int sides_ = 0;               ///< Of a tile for tensor cores, so far
  Vector<int> pipelines_;       ///< The positions in the trace of its `pipeline_stages` pragmas
  bool pads_operands_ = false;  ///< Tensor cores read copies, which can be padded to whole tiles.
};

}  // namespace weft::detail
