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
#include <weft/arith/prove.hpp>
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
  bool is_strided = false;   ///< As in `2 * x + 1`, but not in the sum of axes that a reshape has
  bool needs_guard = false;  ///< An index may leave its tensor, as in `select(c < 3, rgb(x, c), 1)`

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
    if (program_[id].op == Op::load) {
      visit_load(program_[id]);
      return;
    }
    for (const Operand& operand : program_[id].operands) {
      visit_value(operand.expr);
    }
  }

  constexpr void visit_load(const ExprNode& load) {
    Divisions divisions;
    const Vector<ExprId>& shape = program_[load.buffer()].shape;
    for (int i = 0; i < shape.size(); ++i) {
      const ExprId index = load.index(i);
      visit_index(index, divisions);
      if (!program_[index].reads && analysis_.varies(index)) {
        needs_guard = needs_guard || !proves_nonnegative(program_, index) ||
                      !proves_less(program_, index, shape[i]);
      }
    }
    // A reshape has both, and the vectorizer puts them together again.
    is_divided = is_divided || divisions.quotient != divisions.remainder;
  }

  constexpr void visit_index(ExprId id, Divisions& divisions) {
    const ExprNode& node = program_[id];
    if (node.op == Op::load) {
      visit_value(id);
    }
    if (node.op == Op::load || divisions.seen.get(id) || !analysis_.varies(id)) {
      return;
    }
    divisions.seen.set(id, true);
    if (!node.reads) {  // An index from data makes a gather, whether the loop is fused or not.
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

  constexpr void undo_if_harmful(Inliner& expand) {
    if (!is_all_axes_ || state_.target.is_gpu() || !may_undo()) {
      return;
    }
    Vector<ExprId> values;
    for (const ExprId value : stage_.formula.values) {
      values.push_back(expand(value));
    }
    const int pixel_position = innermost_long_axis();
    for (int position = 0; position < axes_.size(); ++position) {
      if (breaks_run(position, pixel_position, values)) {
        restore_loops(axes_[pixel_position]);
        return;
      }
    }
  }

 private:
  /// A pragma or a prefetch needs its loop. A few vectors are all patterns, and so is a tile of
  /// accumulators, which stays in registers only in the shape that it was given.
  constexpr bool may_undo() const {
    const bool is_tile = points() <= short_vector_loop || state_.has_accumulators(id_);
    return !is_tile && !state_.axes[loop_].has_setting;
  }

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

  /// Whether the uses of the axis at `position` keep the loop from being one run. The axes before
  /// `pixel_position` are rows, and those after it are channels.
  constexpr bool breaks_run(int position, int pixel_position, const Vector<ExprId>& values) const {
    const VarId axis = state_[id_].axes[state_.axes[axes_[position]].position];
    const AxisUses uses(state_.program, axis, values);
    const bool is_pixel = position == pixel_position;
    if (position > pixel_position) {
      return uses.is_value && uses.needs_guard;  // Any other use of a channel is a pattern.
    }
    if (position == 0 && axes_.size() == 2) {
      // Partitioning removes the clamps and tests of a plain quotient, and reversed pixels are a
      // pattern.
      return uses.is_divided || (uses.is_reversed && !is_pixel);
    }
    // Every other element of whole rows is still one stride, but every other pixel is not.
    const bool skips_pixels = uses.is_strided && axes_.size() > 2;
    const bool needs_column = is_pixel && (uses.is_value || skips_pixels);
    return uses.is_divided || uses.is_reversed || uses.is_clamped || needs_column;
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

constexpr void undo_harmful_fusion(ScheduleState& state, OperationId id, Inliner& expand) {
  for (const AxisRelation& relation : state.stage(id).relations) {
    if (relation.kind == AxisRelation::Kind::fuse &&
        state.axes[relation.whole].kind == LoopKind::vectorized &&
        state.stage(id).loops.contains(relation.whole)) {
      FusedVectorLoop(state, id, relation.whole).undo_if_harmful(expand);
      return;
    }
  }
}

}  // namespace weft::detail
