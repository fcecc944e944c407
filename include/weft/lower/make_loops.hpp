// Turns a stage's splits and fusions into loops over its region.
#pragma once

#include <cstdint>

#include <weft/arith/simplify.hpp>
#include <weft/lower/nest.hpp>
#include <weft/schedule/legality.hpp>

namespace weft::detail {

/// Extents flow from the axes to the loops, and values flow back. Where a split is ragged, a plain
/// loop is cut short and a rigid one gets a guard.
class LoopMaker {
 public:
  constexpr LoopMaker(ScheduleState& state, OperationId id, LoopNest& nest)
      : state_(state),
        program_(state.program),
        operation_(state[id]),
        stage_(state.stage(id)),
        nest_(nest) {}

  /// Fills in all of the nest but its formula, and returns the values of the reduce axes.
  /// The stage's hosts make `copies` of it.
  constexpr Vector<ExprId> run(const Region& region, std::int64_t copies) {
    copies_ = copies;
    seed_extents(region);
    for (const AxisRelation& relation : stage_.relations) {
      pass_extents_down(relation);
    }
    nest_.accumulator_depth =
        stage_.accumulates ? stage_.loops.find(stage_.accumulator_loop) + 1 : -1;
    for (const AxisId axis : stage_.loops) {
      add_loop(axis);
    }
    for (int i = stage_.relations.size() - 1; i >= 0; --i) {
      pass_values_up(stage_.relations[i]);
    }
    for (int position = 0; position < nest_.loops.size(); ++position) {
      shorten_loop(position);
    }
    for (const Limit& limit : limits_) {
      add_guard(limit);
    }
    for (int i = 0; i < region.size(); ++i) {
      nest_.coordinates.push_back(add(program_, region[i].min, values_.get(stage_.axes[i])));
    }
    Vector<ExprId> reduce_values;
    for (int i = 0; i < stage_.reduce_axes.size(); ++i) {
      const ExprId first = program_[operation_.reduce_axes[i]].min;
      reduce_values.push_back(add(program_, first, values_.get(stage_.reduce_axes[i])));
    }
    return reduce_values;
  }

 private:
  /// An axis whose value must stay below its extent.
  struct Limit {
    AxisId axis;
    bool enforced;
  };

  constexpr void seed_extents(const Region& region) {
    for (int i = 0; i < region.size(); ++i) {
      extents_.set(stage_.axes[i], extent_of(program_, region[i]));
    }
    nest_.no_terms = program_.boolean(false);
    for (int i = 0; i < stage_.reduce_axes.size(); ++i) {
      const Var& var = program_[operation_.reduce_axes[i]];
      const ExprId extent = extent_of(program_, {var.min, var.max});
      extents_.set(stage_.reduce_axes[i], extent);
      nest_.no_terms =
          either(program_, nest_.no_terms, at_most(program_, extent, program_.index(0)));
    }
  }

  constexpr void pass_extents_down(const AxisRelation& relation) {
    if (relation.kind == AxisRelation::Kind::fuse) {
      const ExprId outer = at_least_zero(program_, extents_.get(relation.outer));
      const ExprId inner = at_least_zero(program_, extents_.get(relation.inner));
      extents_.set(relation.inner, inner);
      extents_.set(relation.whole, mul(program_, outer, inner));
      return;
    }
    const ExprId whole = extents_.get(relation.whole);
    if (relation.kind == AxisRelation::Kind::split_by_factor) {
      const std::int64_t factor =
          lesser(relation.factor, greater(greatest_value(program_, whole), 1));
      extents_.set(relation.outer, divide_up(program_, whole, factor));
      extents_.set(relation.inner, program_.index(factor));
    } else {
      extents_.set(relation.outer, program_.index(relation.factor));
      extents_.set(relation.inner,
                   divide_up(program_, at_least_zero(program_, whole), relation.factor));
    }
  }

  constexpr void add_loop(AxisId id) {
    const AxisState& axis = state_.axes[id];
    ExprId extent = extents_.get(id);
    bool rigid = false;
    if (axis.kind == LoopKind::unrolled || axis.kind == LoopKind::vectorized) {
      const std::int64_t greatest = greatest_value(program_, extent);
      rigid = axis.kind == LoopKind::unrolled ? check_unroll(id, greatest)
                                              : greatest <= max_rigid_lanes;
      if (rigid && program_[extent].op != Op::constant) {
        limits_.push_back({id, false});
        extent = program_.index(greatest);
      }
    }
    const VarId var = program_.add_var(
        {.name = axis.symbol, .min = program_.index(0), .max = plus(program_, extent, -1)});
    values_.set(id, program_.use(var));
    nest_.loops.push_back({id, var, extent, axis.kind, axis.reduces, rigid});
  }

  constexpr bool check_unroll(AxisId axis, std::int64_t extent) {
    copies_ = saturating_mul(copies_, greater(extent, 1));
    if (copies_ <= max_unrolled_copies) {
      return true;
    }
    Text cause{"it makes ", copies_, " copies of the body, and the limit is ", max_unrolled_copies};
    if (extent == plus_infinity) {
      cause = {"its extent ", describe(program_, extents_.get(axis)), " has no constant bound"};
    }
    for (const Call& call : state_.trace) {
      if (call.primitive == Primitive::unroll && call.loops[0] == axis) {
        refuse(state_, call, {cause, "; split it, and unroll the inner loop"});
      }
    }
    return false;
  }

  constexpr void pass_values_up(const AxisRelation& relation) {
    const ExprId stride = extents_.get(relation.inner);
    if (relation.kind == AxisRelation::Kind::fuse) {
      const ExprId whole = values_.get(relation.whole);
      values_.set(relation.outer, binary(program_, Op::floor_div, whole, stride));
      values_.set(relation.inner, binary(program_, Op::floor_mod, whole, stride));
      return;
    }
    const ExprId start = mul(program_, values_.get(relation.outer), stride);
    values_.set(relation.whole, add(program_, start, values_.get(relation.inner)));
    const ExprId covered = mul(program_, extents_.get(relation.outer), stride);
    if (covered != extents_.get(relation.whole)) {
      limits_.push_back({relation.whole, false});
    }
  }

  /// Ends a plain loop at the first iteration in which some limit is passed throughout.
  constexpr void shorten_loop(int position) {
    NestLoop& loop = nest_.loops[position];
    if (loop.rigid) {
      return;
    }
    for (Limit& limit : limits_) {
      if (const ExprId extent = extent_within(limit, loop); extent != ExprId::none) {
        loop.extent = minimum(program_, loop.extent, extent);
      }
    }
    // Proofs that were made with the wider range still hold.
    program_[loop.var].max = plus(program_, loop.extent, -1);
  }

  /// With `value = scale * var + outer terms + inner terms`, and the inner terms at least 0.
  constexpr ExprId extent_within(Limit& limit, const NestLoop& loop) {
    const ExprId value = values_.get(limit.axis);
    if (program_[value].last_var < loop.var || state_.axes[limit.axis].reduces != loop.reduces) {
      return ExprId::none;
    }
    Linear room = linear(program_, extents_.get(limit.axis));
    const Linear terms = linear(program_, value);
    room.add_constant(-terms.offset);
    std::int64_t scale = 0;
    bool innermost = true;
    for (const Operand& term : terms.terms) {
      const ExprNode& node = program_[term.expr];
      if (node.op == Op::variable && node.var() == loop.var) {
        scale = term.scale;
      } else if (node.last_var < loop.var && !varies_by_lane(term.expr)) {
        room.add(program_, term.expr, -term.scale);
      } else if (term.scale > 0 && node.range.min >= 0) {
        innermost = false;
      } else {
        return ExprId::none;
      }
    }
    if (scale <= 0) {
      return ExprId::none;
    }
    limit.enforced = limit.enforced || innermost;
    return divide_up(program_, room.to_expr(program_), scale);
  }

  constexpr bool varies_by_lane(ExprId id) const {
    Relaxation lanes(program_);
    for (const NestLoop& loop : nest_.loops) {
      if (loop.kind == LoopKind::vectorized) {
        lanes.relax(loop.var);
      }
    }
    return lanes.varies(id);
  }

  constexpr void add_guard(const Limit& limit) {
    if (limit.enforced) {
      return;
    }
    const ExprId condition = less(program_, values_.get(limit.axis), extents_.get(limit.axis));
    if (program_.is_true(condition)) {
      return;
    }
    const bool reduces = state_.axes[limit.axis].reduces;
    // A reduction's guard must not keep its initialisation from running.
    int depth = reduces ? nest_.first_reduction(0) + 1 : 0;
    while (depth < nest_.loops.size() && nest_.loops[depth].var <= program_[condition].last_var) {
      ++depth;
    }
    const bool pads = !reduces && nest_.accumulator_depth >= 0 && depth > nest_.accumulator_depth;
    nest_.guards.push_back({condition, depth, reduces, pads});
  }

  ScheduleState& state_;
  Program& program_;
  const Operation& operation_;
  const StageState& stage_;
  LoopNest& nest_;
  IdMap<AxisId, ExprId> extents_;
  IdMap<AxisId, ExprId> values_;
  Vector<Limit> limits_;
  std::int64_t copies_ = 1;
};

}  // namespace weft::detail
