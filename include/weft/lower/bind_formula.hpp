// Restates a stage's formula in terms of its loops, padding the tiles of an accumulator.
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/lower/inline.hpp>
#include <weft/lower/nest.hpp>

namespace weft::detail {

/// Past the end of its region, a tile repeats the last real point, so that the hot loop needs no
/// guard. An index that is in range regardless, as in a padded panel, is left unclamped.
class TilePadder {
 public:
  constexpr TilePadder(Program& program, Substitution& raw, Substitution& clamped)
      : program_(program), raw_(raw), clamped_(clamped) {}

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
  constexpr ExprId pad_load(const ExprNode& load) {
    Vector<ExprId> indices;
    for (const ExprId extent : program_[load.buffer()].shape) {
      const ExprId index = load.index(indices.size());
      const ExprId raw = program_[index].reads ? ExprId::none : raw_(index);
      const bool in_range = raw != ExprId::none && proves_less(program_, raw, extent) &&
                            proves_nonnegative(program_, raw);
      indices.push_back(in_range ? raw : (*this)(index));
    }
    return program_.load(load.buffer(), indices);
  }

  Program& program_;
  Substitution& raw_;
  Substitution& clamped_;
  IdMap<ExprId, ExprId> results_;
};

constexpr void bind_formula(ScheduleState& state, OperationId id, const Region& region,
                            const Vector<ExprId>& reduce_values, Inliner& expand, LoopNest& nest) {
  Program& program = state.program;
  const Operation& operation = state[id];
  bool pads = false;
  for (const NestGuard& guard : nest.guards) {
    pads = pads || guard.pads;
  }

  Substitution raw(program);
  Substitution clamped(program);
  for (int i = 0; i < reduce_values.size(); ++i) {
    raw.bind(operation.reduce_axes[i], reduce_values[i]);
    clamped.bind(operation.reduce_axes[i], reduce_values[i]);
  }
  for (int i = 0; i < region.size(); ++i) {
    raw.bind(operation.axes[i], nest.coordinates[i]);
    if (pads) {
      clamped.bind(operation.axes[i], minimum(program, nest.coordinates[i], region[i].max));
      // An empty region has no last point.
      nest.guards.push_back({at_most(program, region[i].min, region[i].max), 0, false, false});
    }
  }

  TilePadder pad(program, raw, clamped);
  const auto bind = [&](ExprId value) { return pads ? pad(expand(value)) : raw(expand(value)); };
  for (const ExprId value : state.stage(id).formula.values) {
    nest.values.push_back(bind(value));
  }
  nest.predicate = bind(state.stage(id).formula.predicate);
}

}  // namespace weft::detail
