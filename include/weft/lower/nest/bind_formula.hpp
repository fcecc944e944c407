// Restates a stage's formula in terms of its loops, and pads the ragged tiles of an accumulator.
//
// A guard in the innermost loop would keep a tile out of registers. So past the end of the region,
// the tile recomputes the last point, and only the write-back is guarded:
//
//   for ji < 8: if j < n: tile[ji] += B[k, j]    →    for ji < 8: tile[ji] += B[k, min(j, n - 1)]
//
// Every read stays in range, and the extra results are never written back.
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/lower/checks/check_presence.hpp>
#include <weft/lower/nest/channel_selects.hpp>
#include <weft/lower/nest/inline.hpp>
#include <weft/lower/nest/nest.hpp>

namespace weft::detail {

/// Clamps the indices of reads to the stage's region. One that is in range regardless, as in a
/// padded panel, is left unclamped.
class TilePadder {
 public:
  constexpr TilePadder(ScheduleState& state, Nests& nests, Substitution& raw, Substitution& clamped)
      : state_(state), nests_(nests), program_(state.program), raw_(raw), clamped_(clamped) {}

  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (!node.reads) {
      return clamped_(id);
    }
    ExprId result = results_.get(id);
    if (result == ExprId::none) {
      result = node.op == Op::load ? pad_load(node) : map_simplified(program_, id, *this);
      results_.set(id, result);
    }
    return result;
  }

 private:
  /// A copy inside a launch can do the clamping itself, once for all the threads that read it.
  constexpr bool can_overrun(OperationId source, ExprId index, ExprId raw) {
    const StageState& stage = state_.stage(source);
    if (!state_.target.is_gpu() || state_[source].kind != OperationKind::derived ||
        state_[source].reduces() || stage.host_loop == AxisId::none ||
        state_.setting(source, Primitive::store_at) >= 0 ||
        state_.setting(source, Primitive::store_root) >= 0) {
      return false;
    }
    const ExprNode& node = program_[index];
    bool is_sum = node.op == Op::variable || node.op == Op::affine;
    for (const Operand& term : node.operands) {
      is_sum = is_sum && program_[term.expr].op == Op::variable;
    }
    return is_sum && raw != clamped_(index) && proves_nonnegative(program_, raw);
  }

  constexpr ExprId pad_load(const ExprNode& load) {
    // A scan's step or a predicated stage has only the elements that unpadded points read.
    const OperationId source = state_.producer(load.buffer());
    const bool is_partial =
        state_[source].scan != OperationId::none || has_store_predicate(state_, source);
    Vector<ExprId> indices;
    for (const ExprId extent : program_[load.buffer()].shape) {
      const ExprId index = load.index(indices.size());
      const ExprId raw = program_[index].reads || is_partial ? ExprId::none : raw_(index);
      const bool in_range = raw != ExprId::none && proves_less(program_, raw, extent) &&
                            proves_nonnegative(program_, raw);
      const bool overruns = !in_range && raw != ExprId::none && can_overrun(source, index, raw);
      if (overruns) {
        nests_[source].overrun.push_back(indices.size());
      }
      indices.push_back(in_range || overruns ? raw : (*this)(index));
    }
    return program_.load(load.buffer(), indices);
  }

  const ScheduleState& state_;
  Nests& nests_;
  Program& program_;
  Substitution& raw_;
  Substitution& clamped_;
  IdMap<ExprId, ExprId> results_;
};

constexpr void bind_formula(ScheduleState& state, OperationId id, const Region& region,
                            const Vector<ExprId>& reduce_values, Inliner& expand, Nests& nests) {
  LoopNest& nest = nests[id];
  Program& program = state.program;
  const Operation& operation = state[id];
  const bool pads = nest.pads();
  nest.formula = state.stage(id).formula;
  Substitution raw(program);
  Substitution clamped(program);
  for (int i = 0; i < reduce_values.size(); ++i) {
    raw.bind(nest.formula.reduce_axes[i], reduce_values[i]);
    clamped.bind(nest.formula.reduce_axes[i], reduce_values[i]);
  }
  for (int i = 0; i < region.size(); ++i) {
    ExprId coordinate = nest.coordinates[i];
    if (nest.overrun.contains(i)) {
      coordinate = minimum(program, coordinate, plus(program, operation.shape[i], -1));
      nest.guards.push_back({less(program, program.index(0), operation.shape[i]), 0, false, false});
    }
    raw.bind(operation.axes[i], coordinate);
    if (pads) {
      clamped.bind(operation.axes[i], minimum(program, coordinate, region[i].max));
      // An empty region has no last point.
      const ExprId has_points = at_most(program, region[i].min, region[i].max);
      const bool diverges = nests[nest.launch].grid.diverges(program, has_points);
      nest.guards.push_back({has_points, diverges ? nest.loops.size() : 0, false, false, diverges});
    }
  }

  TilePadder pad(state, nests, raw, clamped);
  ChannelSelects unguard(state, id, nest);
  const auto bind = [&](ExprId value, bool padded) {
    value = unguard(expand(value));
    return padded ? pad(value) : raw(value);
  };
  for (ExprId& value : nest.formula.values) {
    value = bind(value, pads);
  }
  nest.formula.predicate = bind(nest.formula.predicate, pads);
  // The write-back obeys the guards, but a tail that is rounded up has none.
  for (ExprId& result : nest.formula.results) {
    result = bind(result, !nest.multiples.empty());
  }
}

}  // namespace weft::detail
