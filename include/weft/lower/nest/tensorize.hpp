// Tensorization: matches the inner loops of a stage against an intrinsic's computation, and
// replaces them by a call that takes a view of each tile.
//
//   for ii < 4, k < 8:                          if the tile is full:
//     C[i0 + ii] += A[i0 + ii, k] * x[k]    →     gemv(A[i0.., 0..], x[0..], C[i0..])
//                                               else: (the loops)
//
// The extents, the reducer and the expression must all match, up to the names of tensors, an offset
// in each index, and the order of the operands of `+` and `*`. That the function does what its
// computation says is taken on trust.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/lower/nest/nest.hpp>
#include <weft/lower/nest/tails.hpp>
#include <weft/schedule/intrinsic.hpp>

namespace weft::detail {

class Tensorizer {
 public:
  /// `target` is the element that the stage's innermost loop writes.
  constexpr Tensorizer(ScheduleState& state, OperationId id, const LoopNest& nest, ExprId target)
      : state_(state),
        program_(state.program),
        id_(id),
        nest_(nest),
        call_(state.trace[state.setting(id, Primitive::tensorize)]),
        intrinsic_(state.intrinsics[primitives::find_intrinsic(state, call_.text)]),
        pattern_(state[intrinsic_.computation]) {
    blocks_.assign(intrinsic_.inputs.size() + 1, {});
    Vector<ExprId> own;
    for (const VarId axis : pattern_.axes) {
      own.push_back(program_.use(axis));
    }
    const bool matches = check_stage() && match_loops(pattern_.axes, false) &&
                         match_loops(pattern_.formula.reduce_axes, true) && match_reducer() &&
                         match_whole(rename_(pattern_.formula.values[0]), nest.formula.values[0]) &&
                         match_whole(rename_(program_.load(pattern_.outputs[0], own)), target);
    if (matches && splits_reduction() && intrinsic_.update == ExternalId::none) {
      fail(
          {"part of the reduction is outside those loops, and the intrinsic has only a body; give "
           "it a reset and an update"});
    }
  }

  /// Whether a reduction loop lies between the accumulator, or the output, and the intrinsic.
  constexpr bool splits_reduction() const {
    return nest_.first_reduction(static_cast<int>(greater(nest_.accumulator_depth, 0))) <
           nest_.intrinsic_depth;
  }

  // Each calls the intrinsic on a whole tile, and leaves a ragged one to `loops`.

  constexpr StmtId reset(StmtId loops) {
    return program_.branch(is_full_tile(false), call(intrinsic_.reset, StmtFlag::writes), loops);
  }

  constexpr StmtId compute(StmtId loops) {
    Vector<StmtId> calls;
    if (!splits_reduction()) {
      const ExternalId first =
          intrinsic_.body != ExternalId::none ? intrinsic_.body : intrinsic_.reset;
      calls.push_back(call(first, StmtFlag::writes));
    }
    if (splits_reduction() || intrinsic_.body == ExternalId::none) {
      calls.push_back(call(intrinsic_.update, StmtFlag::updates));
    }
    return program_.branch(is_full_tile(true), program_.block(calls), loops);
  }

 private:
  /// The part of one of the stage's buffers that one of the intrinsic's stands for.
  struct Block {
    ExprId first = ExprId::none;
    Vector<int> dimensions;
  };

  constexpr bool fail(TextPieces reason) { return refuse(state_, call_, reason); }

  constexpr bool check_stage() {
    const int depth = nest_.intrinsic_depth;
    for (int i = 0; i < nest_.loops.size(); ++i) {
      const NestLoop& loop = nest_.loops[i];
      if (loop.kind == LoopKind::vectorized ||
          (i >= depth &&
           (loop.kind != LoopKind::serial || state_.axes[loop.axis].attached_stages > 0))) {
        return fail({"the loop ", state_.axes[loop.axis].name,
                     " is annotated or holds a stage; leave ",
                     "the intrinsic's loops plain, and vectorize none"});
      }
      if (i >= depth) {
        inner_.relax(loop.var);
      }
    }
    if (nest_.accumulator_depth > depth) {
      return fail({"the accumulator is inside those loops; call cache_write further out"});
    }
    if (nest_.formula.values.size() != 1 || nest_.formula.predicate != ExprId::none ||
        state_.setting(id_, Primitive::set_store_predicate) >= 0) {
      return fail({"the stage has several values or a predicate, and an intrinsic has neither"});
    }
    return true;
  }

  /// Loops of one iteration do not count, on either side.
  constexpr bool match_loops(const Vector<VarId>& axes, bool reduces) {
    Vector<VarId> own;
    Text wanted;
    for (const VarId axis : axes) {
      if (program_[axis].min != program_[axis].max) {
        own.push_back(axis);
        const ExprId extent = extent_of(program_, {program_[axis].min, program_[axis].max});
        wanted.append({wanted.empty() ? "" : ", ", describe(program_, extent)});
      }
    }
    Vector<VarId> loops;
    Text found;
    for (int i = nest_.intrinsic_depth; i < nest_.loops.size(); ++i) {
      if (const NestLoop& loop = nest_.loops[i];
          loop.reduces == reduces && !program_.is_constant(loop.extent, 1)) {
        loops.push_back(loop.var);
        const char* separator = found.empty() ? "" : ", ";
        found.append(
            {separator, loop.rigid ? "" : "the unbounded ", describe(program_, loop.extent)});
      }
    }
    if (found.view() != wanted.view()) {
      return fail({"the ", reduces ? "reduction" : "spatial", " loops have the extents [", found,
                   "], and the intrinsic's are [", wanted, "]; split and reorder them to match"});
    }
    for (int i = 0; i < own.size(); ++i) {
      rename_.bind(own[i], add(program_, program_[own[i]].min, program_.use(loops[i])));
    }
    return true;
  }

  constexpr bool match_reducer() {
    const Reducer& own = state_[id_].reducer;
    const Reducer& wanted = pattern_.reducer;
    bool same = own.identity == wanted.identity && own.is_ordered == wanted.is_ordered;
    if (same && !own.merged.empty()) {
      same = program_[own.right[0]].type == program_[wanted.right[0]].type &&
             wanted.merge(program_, {program_.use(own.left[0])}, {program_.use(own.right[0])}) ==
                 own.merged;
    }
    return same ||
           fail({"the stage and the intrinsic do not reduce in the same way, or in the same type"});
  }

  constexpr bool match_whole(ExprId wanted, ExprId found) {
    return match(wanted, found) ||
           fail({"the stage has ", describe(program_, found_), " where the intrinsic has ",
                 describe(program_, wanted_),
                 "; they must agree but for their tensors, and each tensor's block must be ",
                 "contiguous in its last dimension"});
  }

  /// On failure, notes the innermost difference.
  constexpr bool match(ExprId wanted, ExprId found) {
    const ExprNode& a = program_[wanted];
    const ExprNode& b = program_[found];
    wanted_ = wanted;
    found_ = found;
    if (!a.reads || a.op != b.op || a.type != b.type || --fuel_ < 0) {
      // The function takes no scalar arguments, so all but reads must be the same constant.
      return a.last_var == VarId::none && !a.reads && wanted == found;
    }
    if (a.op == Op::load) {
      return match_load(a, b);
    }
    if (a.operands.count != b.operands.count || (a.payload != b.payload && !is_lazy(a.op))) {
      return false;
    }
    const Vector<Block> before = blocks_;
    if (match_operands(a, b)) {
      return true;
    }
    const ExprId difference[] = {wanted_, found_};
    blocks_ = before;
    const bool swapped =
        (a.op == Op::add || a.op == Op::mul) && match(a.lhs(), b.rhs()) && match(a.rhs(), b.lhs());
    wanted_ = difference[0];
    found_ = difference[1];
    return swapped;
  }

  constexpr bool match_operands(const ExprNode& a, const ExprNode& b) {
    bool same = true;
    for (int i = 0; same && i < a.operands.count; ++i) {
      same = a.operands[i].scale == b.operands[i].scale &&
             match(a.operands[i].expr, b.operands[i].expr);
    }
    return same;
  }

  /// In each dimension, the stage's index is a fixed one, or that plus one of the intrinsic's.
  constexpr bool match_load(const ExprNode& wanted, const ExprNode& found) {
    Vector<ExprId> first;
    for (const Operand& index : found.operands) {
      first.push_back(index.expr);
    }
    Block block;
    const int rank = wanted.operands.count;
    for (int i = rank - 1; i >= 0; --i) {
      const int dimension = find_dimension(wanted.index(i), first, block.dimensions, i + 1 == rank);
      if (dimension < 0) {
        return false;
      }
      first[dimension] = sub(program_, first[dimension], wanted.index(i));
      block.dimensions.insert(0, dimension);
    }
    for (const ExprId index : first) {
      if (inner_.varies(index)) {
        return false;
      }
    }
    block.first = program_.load(found.buffer(), first);
    const int input = intrinsic_.inputs.find(wanted.buffer());
    Block& known = input < 0 ? blocks_.back() : blocks_[input];
    if (known.first == ExprId::none) {
      known = block;
    }
    return known.first == block.first && known.dimensions == block.dimensions;
  }

  constexpr int find_dimension(ExprId index, const Vector<ExprId>& indices,
                               const Vector<int>& taken, bool is_last) {
    // The last dimension of a tile must be the tensor's last, so that it is contiguous.
    const int outermost = is_last ? indices.size() - 1 : 0;
    for (int i = indices.size() - 1; i >= outermost && i >= 0; --i) {
      if (!taken.contains(i) && !inner_.varies(sub(program_, indices[i], index))) {
        return i;
      }
    }
    return -1;
  }

  /// Whether every point of the tile passes the guards inside it.
  constexpr ExprId is_full_tile(bool with_reduction) {
    ExprId whole = program_.boolean(true);
    for (const NestGuard& guard : nest_.guards) {
      if (guard.depth > nest_.intrinsic_depth && (with_reduction || !guard.reduces)) {
        whole = both(program_, whole, holds_throughout(program_, inner_, guard.condition));
      }
    }
    return whole;
  }

  constexpr StmtId call(ExternalId function, StmtFlag flag) {
    Vector<StmtId> arguments;
    // A reset takes only the result.
    const int first = function == intrinsic_.reset ? intrinsic_.inputs.size() : 0;
    for (int i = first; i < blocks_.size() && !program_.failed(); ++i) {
      const bool is_result = i == intrinsic_.inputs.size();
      const Vector<ExprId>& shape =
          program_[is_result ? pattern_.outputs[0] : intrinsic_.inputs[i]].shape;
      arguments.push_back(view_argument(program_, blocks_[i].first, blocks_[i].dimensions, shape,
                                        is_result ? flag : StmtFlag::plain));
    }
    return program_.statement(StmtKind::call, ExprId::none, ExprId::none, arguments, function);
  }

  ScheduleState& state_;
  Program& program_;
  OperationId id_;
  const LoopNest& nest_;
  const Call& call_;
  const Intrinsic& intrinsic_;
  const Operation& pattern_;
  Substitution rename_{program_};  ///< The intrinsic's axes, as the stage's loops
  IntervalAnalysis inner_{program_};
  Vector<Block> blocks_;  ///< For each input, and then the result
  ExprId wanted_ = ExprId::none;
  ExprId found_ = ExprId::none;
  int fuel_ = 1 << 14;  ///< Each sum or product can double the work.
};

}  // namespace weft::detail
