// Drops the guard of a `select` on a channel, if the lanes of a vector run across the channels; and
// likewise of one on a phase, such as `x % 2 == 0`, or on a length from data, if they run along x.
//
//   select(c == 3, in(x, 3), in(x, c) * 2)    →    the same, but both sides may be evaluated
//
// Such lanes cannot be shown to agree, so a guard would have every vector go lane by lane. It is
// needless where each read on both sides is in range at every point of the stage, since bound
// inference takes no notice of a `select` and has those elements computed.
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/lower/checks/check_presence.hpp>
#include <weft/lower/nest/nest.hpp>

namespace weft::detail {

class ChannelSelects {
 public:
  /// Requires: the nest has its coordinates.
  constexpr ChannelSelects(ScheduleState& state, OperationId id, const LoopNest& nest)
      : state_(state), program_(state.program) {
    for (const NestLoop& loop : nest.loops) {
      if (loop.kind == LoopKind::vectorized && !state.target.is_gpu()) {
        find_axes(state[id], nest, loop.var);
      }
    }
  }

  /// `id` is in terms of the stage's axes.
  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (along_.empty() || !node.reads || node.op == Op::load) {
      return id;
    }
    if (results_.get(id) == ExprId::none) {
      ExprId result = map_verbatim(program_, id, *this);
      if (const ExprNode& select = program_[result];
          select.op == Op::select && select.guards() && is_needless(select)) {
        result =
            choose(program_, select.condition(), select.if_true(), select.if_false(), Guarding::no);
      }
      results_.set(id, result);
    }
    return results_.get(id);
  }

 private:
  constexpr void find_axes(const Operation& operation, const LoopNest& nest, VarId lane) {
    for (int i = 0; i < operation.axes.size(); ++i) {
      if (program_[nest.coordinates[i]].last_var == lane) {
        along_.push_back(operation.axes[i]);
      }
    }
  }

  constexpr bool divides_lanes(const ExprNode& condition) const {
    if (!along_.contains(condition.last_var)) {
      return false;
    }
    if (condition.reads) {
      return is_comparison(condition.op) && program_[condition.lhs()].type == Type::index;
    }
    bool is_on_phase = false;
    for (int i = 0; is_comparison(condition.op) && i < condition.operands.count; ++i) {
      const ExprNode& side = program_[condition.operands[i].expr];
      is_on_phase = is_on_phase || (side.op == Op::floor_mod && side.range.max < most_channels);
    }
    return is_on_phase || program_[program_[condition.last_var].max].range.max < most_channels;
  }

  constexpr bool is_needless(const ExprNode& select) const {
    if (!divides_lanes(program_[select.condition()])) {
      return false;
    }
    LoadCollector collector(program_);
    collector.visit({select.if_true(), select.if_false()});
    for (const ExprId load : collector.loads()) {
      if (!is_always_there(program_[load])) {
        return false;
      }
    }
    return true;
  }

  /// A scan's step, a predicated stage or imperative code may have only some of its elements.
  constexpr bool is_always_there(const ExprNode& load) const {
    const OperationId source = state_.producer(load.buffer());
    bool is_there = state_[source].scan == OperationId::none &&
                    state_[source].statement == StmtId::none &&
                    !has_store_predicate(state_, source);
    const Vector<ExprId>& shape = program_[load.buffer()].shape;
    for (int i = 0; is_there && i < shape.size(); ++i) {
      is_there = proves_nonnegative(program_, load.index(i)) &&
                 proves_less(program_, load.index(i), shape[i]);
    }
    return is_there;
  }

  const ScheduleState& state_;
  Program& program_;
  Vector<VarId> along_;  ///< The axes that the lanes run along
  IdMap<ExprId, ExprId> results_;
};

}  // namespace weft::detail
