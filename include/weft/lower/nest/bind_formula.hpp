// Restates a stage's formula in terms of its loops, and pads the ragged tiles of an accumulator.
//
// A guard in the innermost loop would keep a tile out of registers. So past the end of the region,
// the tile recomputes the last point, and only the write-back is guarded:
//
//   for ji < 8: if j < n: tile[ji] += B[k, j]    →    for ji < 8: tile[ji] += B[k, min(j, n - 1)]
//
// Every read stays in range, and the extra results are never written back. On a GPU, a copy in the
// launch is read past its end instead, and holds zeros there.
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/lower/checks/check_presence.hpp>
#include <weft/lower/nest/channel_selects.hpp>
#include <weft/lower/nest/inline.hpp>
#include <weft/lower/nest/nest.hpp>

namespace weft::detail {

/// Whether `source` is a copy inside a launch. That can pad itself, once for all of its readers.
constexpr bool can_pad_itself(const ScheduleState& state, OperationId source) {
  return state.target.is_gpu() && state[source].kind == OperationKind::derived &&
         !state[source].reduces() && state.stage(source).host_loop != AxisId::none &&
         state.setting(source, Primitive::store_at) < 0 &&
         state.setting(source, Primitive::store_root) < 0;
}

/// Whether the index is a sum of variables.
constexpr bool is_plain_sum(const Program& program, ExprId index) {
  const ExprNode& node = program[index];
  bool is = node.op == Op::variable || node.op == Op::affine;
  for (const Operand& term : node.operands) {
    is = is && program[term.expr].op == Op::variable;
  }
  return is;
}

/// Clamps the indices of reads to the stage's region. One that is in range regardless, as in a
/// padded panel, is left unclamped.
class TilePadder {
 public:
  /// `raw` puts the stage's axes where its loops have them.
  constexpr TilePadder(ScheduleState& state, Nests& nests, OperationId id, const Region& region,
                       Substitution& raw)
      : state_(state),
        nests_(nests),
        program_(state.program),
        raw_(raw),
        has_tiles_(nests[id].tensor_core_depth >= 0) {
    for (const VarId axis : nests[id].formula.reduce_axes) {
      clamped_.bind(axis, raw(program_.use(axis)));
      first_.bind(axis, program_[axis].min);
    }
    for (int i = 0; i < region.size(); ++i) {
      clamped_.bind(state[id].axes[i], minimum(program_, nests[id].coordinates[i], region[i].max));
      first_.bind(state[id].axes[i], region[i].min);
    }
  }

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
  /// A tensor core cannot clamp its reads, and is padded only if all of them can be left as they
  /// are.
  constexpr bool can_overrun(OperationId source, ExprId index, ExprId raw) {
    return can_pad_itself(state_, source) && is_plain_sum(program_, index) &&
           (has_tiles_ || (raw != clamped_(index) && proves_nonnegative(program_, raw)));
  }

  constexpr std::int64_t distance_past_end(ExprId index, ExprId extent) {
    const ExprId raw = raw_(index);
    const std::int64_t past_end =
        greatest_value(program_, plus(program_, sub(program_, raw, extent), 1));
    return lesser(past_end, greatest_value(program_, sub(program_, raw, first_(index))));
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
        nests_[source].overruns.push_back({indices.size(), distance_past_end(index, extent)});
      }
      indices.push_back(in_range || overruns ? raw : (*this)(index));
    }
    return program_.load(load.buffer(), indices);
  }

  const ScheduleState& state_;
  Nests& nests_;
  Program& program_;
  Substitution& raw_;
  Substitution clamped_{program_};  ///< To no further than the end of the region
  Substitution first_{program_};    ///< To its start
  bool has_tiles_;
  IdMap<ExprId, ExprId> results_;
};

/// Whether a copy that is overrun is at one of its own elements.
constexpr ExprId is_before_end(Program& program, const Operation& copy, const LoopNest& nest) {
  ExprId is = program.boolean(true);
  for (const Overrun& overrun : nest.overruns) {
    const int i = overrun.dimension;
    is = both(program, is, less(program, nest.coordinates[i], copy.shape[i]));
  }
  return is;
}

/// An empty region has no last point to repeat.
constexpr void guard_against_no_points(Program& program, const Grid& grid, const Region& region,
                                       LoopNest& nest) {
  for (const Interval& interval : region) {
    const ExprId has_points = at_most(program, interval.min, interval.max);
    const bool diverges = grid.diverges(program, has_points);
    nest.guards.push_back({has_points, diverges ? nest.loops.size() : 0, false, false, diverges});
  }
}

constexpr void bind_formula(ScheduleState& state, OperationId id, const Region& region,
                            const Vector<ExprId>& reduce_values, Inliner& expand, Nests& nests) {
  LoopNest& nest = nests[id];
  Program& program = state.program;
  Formula& formula = nest.formula = state.stage(id).formula;
  Substitution raw(program);
  for (int i = 0; i < reduce_values.size(); ++i) {
    raw.bind(formula.reduce_axes[i], reduce_values[i]);
  }
  for (int i = 0; i < region.size(); ++i) {
    raw.bind(state[id].axes[i], nest.coordinates[i]);
  }
  ChannelSelects unguard(state, id, nest);
  if (!nest.pads()) {
    auto bind = [&](ExprId value) { return raw(unguard(expand(value))); };
    map_formula(formula, bind);
  } else {
    guard_against_no_points(program, nests[nest.launch].grid, region, nest);
    TilePadder pad(state, nests, id, region, raw);
    for (ExprId& value : formula.values) {
      value = pad(unguard(expand(value)));
    }
    formula.predicate = pad(unguard(expand(formula.predicate)));
    // The write-back obeys the guards, but a tail that is rounded up has none.
    for (ExprId& result : formula.results) {
      result = unguard(expand(result));
      result = nest.multiples.empty() ? raw(result) : pad(result);
    }
  }
  for (int i = 0; !nest.overruns.empty() && i < formula.values.size(); ++i) {
    const ExprId zero = program.constant(program[formula.values[i]].type, 0);
    formula.values[i] =
        choose(program, is_before_end(program, state[id], nest), formula.values[i], zero);
  }
}

}  // namespace weft::detail
