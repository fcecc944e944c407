// Undoes the fusions that made a vectorized loop, where its axes are not only plain indices:
//
//   vectorized for f < h * w:                     for y < h:
//     out[f] = in[f / w, max(f % w - 1, 0)]   →     vectorized for x < w:
//                                                     out[y, x] = in[y, max(x - 1, 0)]
//
// A fused loop pays where its quotient and remainder cancel into one contiguous run. Under a clamp
// or a division they do not, so partitioning finds no steady state, and the lanes are loaded one by
// one. The loops that come back visit the same points in the same order.
#pragma once

#include <cstdint>

#include <weft/arith/interval.hpp>
#include <weft/lower/nest/inline.hpp>

namespace weft::detail {

/// The ways in which a formula uses one axis, other than to read consecutive elements.
class AxisUses {
 public:
  constexpr AxisUses(Program& program, VarId axis, const Vector<ExprId>& values)
      : program_(program), axis_(program.use(axis)), analysis_(program) {
    analysis_.relax(axis);
    for (const ExprId value : values) {
      visit_value(value);
    }
  }

  bool is_value = false;  ///< Outside the indices of loads, as in a test for the border
  bool is_clamped = false;
  bool is_divided = false;
  bool is_reversed = false;
  bool is_strided = false;

 private:
  /// In the indices of one load.
  struct Divisions {
    bool quotient = false;
    bool remainder = false;
    IdMap<ExprId, bool> seen;
  };

  constexpr void visit_value(ExprId id) {
    if (seen_.get(id) || !analysis_.varies(id)) {
      return;
    }
    seen_.set(id, true);
    is_value = is_value || id == axis_;
    Divisions divisions;
    for (const Operand& operand : program_[id].operands) {
      if (program_[id].op == Op::load) {
        visit_index(operand.expr, divisions);
      } else {
        visit_value(operand.expr);
      }
    }
    // A reshape has both, and the vectorizer puts them together again.
    is_divided = is_divided || divisions.quotient != divisions.remainder;
  }

  /// An index from data makes a gather, whether the loop is fused or not.
  constexpr void visit_index(ExprId id, Divisions& divisions) {
    const ExprNode& node = program_[id];
    if (node.op == Op::load) {
      visit_value(id);
    }
    if (node.op == Op::load || divisions.seen.get(id) || !analysis_.varies(id)) {
      return;
    }
    divisions.seen.set(id, true);
    if (!node.reads) {
      note_index(node, divisions);
    }
    for (const Operand& operand : node.operands) {
      visit_index(operand.expr, divisions);
    }
  }

  constexpr void note_index(const ExprNode& node, Divisions& divisions) {
    if (node.op == Op::floor_div || node.op == Op::div) {
      divisions.quotient = true;
    } else if (node.op == Op::floor_mod || node.op == Op::mod) {
      divisions.remainder = true;
    } else if (class_of(node.op) == OpClass::extremum || node.op == Op::select) {
      is_clamped = true;
    } else if (node.op == Op::affine) {
      for (const Operand& term : node.operands) {
        is_reversed = is_reversed || (term.expr == axis_ && term.scale < 0);
        is_strided =
            is_strided || (term.expr == axis_ && term.scale > 1 && node.operands.count == 1);
      }
    }
  }

  Program& program_;
  ExprId axis_;
  IntervalAnalysis analysis_;
  IdMap<ExprId, bool> seen_;
};

class FusedVectorLoop {
 public:
  /// Requires: `loop` is a vectorized loop of the stage.
  constexpr FusedVectorLoop(ScheduleState& state, OperationId id, AxisId loop)
      : state_(state), id_(id), stage_(state.stage(id)), loop_(loop) {
    take_apart(loop);
  }

  constexpr void undo_if_needless(Inliner& expand) {
    // Accumulators stay in registers only if their tile keeps the shape that it was given.
    if (!is_all_axes_ || state_.axes[loop_].has_setting || state_.has_accumulators(id_) ||
        state_.target.is_gpu() || points() <= short_vector_loop) {
      return;
    }
    Vector<ExprId> values;
    for (const ExprId value : stage_.formula.values) {
      values.push_back(expand(value));
    }
    const int columns = innermost_long_axis();
    for (int position = 0; position <= columns; ++position) {
      if (breaks_run(position, columns, values)) {
        restore_loops(axes_[columns]);
        return;
      }
    }
  }

 private:
  constexpr void take_apart(AxisId axis) {
    for (const AxisRelation& relation : stage_.relations) {
      if (relation.kind == AxisRelation::Kind::fuse && relation.whole == axis) {
        fusions_.push_back(axis);
        take_apart(relation.outer);
        take_apart(relation.inner);
        return;
      }
    }
    axes_.push_back(axis);
    is_all_axes_ = is_all_axes_ && stage_.axes.contains(axis);
  }

  constexpr std::int64_t longest(AxisId axis) const {
    return state_.program[state_[id_].shape[state_.axes[axis].position]].range.max;
  }

  constexpr std::int64_t points() const {
    std::int64_t product = 1;
    for (const AxisId axis : axes_) {
      product = saturating_mul(product, longest(axis));
    }
    return product;
  }

  /// Of the axis at `position`; the vectors would run along that at `columns`.
  constexpr bool breaks_run(int position, int columns, const Vector<ExprId>& values) const {
    const VarId axis = state_[id_].axes[state_.axes[axes_[position]].position];
    const AxisUses uses(state_.program, axis, values);
    const bool is_pair = axes_.size() == 2;
    if (uses.is_divided || uses.is_reversed) {
      return true;
    }
    if (is_pair && position == 0) {
      return false;  // It is a quotient alone, from which partitioning removes clamps and tests.
    }
    const bool strides_pixels = uses.is_strided && !is_pair;
    return uses.is_clamped || (position == columns && (uses.is_value || strides_pixels));
  }

  /// Its position, or 0 if all are as short as channels.
  constexpr int innermost_long_axis() const {
    int position = axes_.size() - 1;
    while (position > 0 && longest(axes_[position]) <= most_channels) {
      --position;
    }
    return position;
  }

  constexpr void restore_loops(AxisId vectorized) {
    for (int i = stage_.relations.size() - 1; i >= 0; --i) {
      if (fusions_.contains(stage_.relations[i].whole)) {
        stage_.relations.erase(i);
      }
    }
    int position = stage_.loops.find(loop_);
    stage_.loops.erase(position);
    for (const AxisId axis : axes_) {
      stage_.loops.insert(position++, axis);
    }
    state_.axes[vectorized].kind = LoopKind::vectorized;
  }

  ScheduleState& state_;
  OperationId id_;
  StageState& stage_;
  AxisId loop_;
  Vector<AxisId> axes_;      ///< That were fused, outermost first
  Vector<AxisId> fusions_;   ///< The loops that fusing them made
  bool is_all_axes_ = true;  ///< Whether they are all the stage's own, and none comes of a split
};

constexpr void undo_needless_fusion(ScheduleState& state, OperationId id, Inliner& expand) {
  for (const AxisRelation& relation : state.stage(id).relations) {
    if (relation.kind == AxisRelation::Kind::fuse &&
        state.axes[relation.whole].kind == LoopKind::vectorized &&
        state.stage(id).loops.contains(relation.whole)) {
      FusedVectorLoop(state, id, relation.whole).undo_if_needless(expand);
      return;
    }
  }
}

}  // namespace weft::detail
