// Drops the guard of a `select` on a channel, if the lanes of a vector run across the channels.
//
//   select(c == 3, in(x, 3), in(x, c) * 2)    →    the same, but both sides may be evaluated
//
// Such lanes never agree, so a guard would have every vector go lane by lane. It is needless where
// each read on both sides is in range at every point of the stage, since bound inference takes no
// notice of a `select` and has those elements computed.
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
        find_channels(state[id], nest, loop.var);
      }
    }
  }

  /// `id` is in terms of the stage's axes.
  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (channels_.empty() || !node.reads) {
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
  static constexpr int most_channels = 8;

  constexpr void find_channels(const Operation& operation, const LoopNest& nest, VarId lane) {
    for (int i = 0; i < operation.axes.size(); ++i) {
      if (program_[operation.shape[i]].range.max <= most_channels &&
          program_[nest.coordinates[i]].last_var == lane) {
        channels_.push_back(operation.axes[i]);
      }
    }
  }

  constexpr bool is_needless(const ExprNode& select) const {
    const ExprNode& condition = program_[select.condition()];
    if (condition.reads || !channels_.contains(condition.last_var)) {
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
  Vector<VarId> channels_;
  IdMap<ExprId, ExprId> results_;
};

}  // namespace weft::detail
