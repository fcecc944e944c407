// Gives a vectorized loop a second copy for dense arguments, where that makes its lanes neighbours.
//
//   in[x * stride + c], of H × W × 3        →    if stride == 3: in[3 * x + c]
//   in[floordiv(f, n) * stride + f % n]     →    if stride == n && 0 < n: in[f]
//
// A view may have any strides, but nearly every view is dense. The test is of parameters alone, so
// unswitching moves it out of the loops around.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/ir/function.hpp>
#include <weft/lower/vector/accesses/pattern_loads.hpp>
#include <weft/lower/vector/vector_shape.hpp>

namespace weft::detail {

/// The stride that `dimension` has if the buffer is dense.
constexpr ExprId dense_stride(Program& program, const Buffer& buffer, int dimension) {
  ExprId stride = program.index(1);
  for (int i = buffer.shape.size() - 1; i > dimension; --i) {
    stride = mul(program, stride, buffer.shape[i]);
  }
  return stride;
}

/// Whether the strides of an argument are known to leave memory between its elements, or may. A
/// stride that the call decides does not count, since no window spans one.
constexpr bool may_be_padded(Program& program, const Parameter& parameter) {
  const Buffer& buffer = program[parameter.buffer];
  for (int i = 0; i < buffer.strides.size(); ++i) {
    const bool is_free =
        i < parameter.strides.size() && buffer.strides[i] == program.use(parameter.strides[i]);
    if (!is_free && buffer.strides[i] != dense_stride(program, buffer, i)) {
      return true;
    }
  }
  return false;
}

/// Rewrites the accesses of one vectorized loop, and adds what it assumes to the context.
class DenseAccesses {
 public:
  constexpr DenseAccesses(Program& program, VectorContext& context, VarId lane)
      : program_(program), context_(context), lane_(lane) {}

  bool has_small_divisions = false;  ///< Of an index that varies by lane, as in `x / 2`
  bool has_math = false;
  bool lanes_cross_stride = false;  ///< Whether an offset that was made dense depends on the lane
  ExprId fused_column = ExprId::none;  ///< The last remainder that has been put back together

  /// Whether `id`, which varies by lane and is no variable, is part of what has been rewritten.
  constexpr bool has_seen(ExprId id) const { return results_.get(id) != ExprId::none; }

  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.last_var < lane_ || node.op == Op::variable || is_plain_load(node)) {
      return id;
    }
    ExprId result = results_.get(id);
    if (result == ExprId::none) {
      result = map_simplified(program_, id, *this);
      if (node.op == Op::load) {
        result = with_dense_offset(result);
      } else if (node.op == Op::floor_div || node.op == Op::floor_mod) {
        has_small_divisions = has_small_divisions || program_[node.rhs()].op == Op::constant;
      } else if (node.op == Op::math) {
        has_math = true;
      }
      results_.set(id, result);
    }
    return result;
  }

 private:
  /// The usual load, in which no term but a variable varies.
  constexpr bool is_plain_load(const ExprNode& node) const {
    if (node.op != Op::load || node.gathers) {
      return false;
    }
    const ExprNode& offset = program_[node.operands.first[0].expr];
    if (offset.op != Op::affine) {
      return offset.op == Op::variable;
    }
    const ExprNode& last = program_[offset.operands.first[offset.operands.count - 1].expr];
    const int others = offset.operands.count - 1;
    return last.op == Op::variable &&
           (others == 0 || program_[offset.operands.first[others - 1].expr].last_var < lane_);
  }

  constexpr void assume(ExprId fact) { context_.assumptions.add(program_, fact); }

  constexpr ExprId with_dense_offset(ExprId load) {
    const ExprNode& node = program_[load];
    ExprId offset = node.index(0);
    for (const Parameter& parameter : context_.function.parameters) {
      if (parameter.buffer == node.buffer()) {
        offset = with_dense_strides(parameter, offset);
      }
    }
    // Each loop that is put back together may show the lanes to cross another stride.
    const ExprId joined = without_fusion(offset);
    const ExprId result = program_.load(node.buffer(), {joined});
    return joined == offset ? result : with_dense_offset(result);
  }

  /// Takes the argument to be dense from the outermost stride that lanes cross in small steps.
  constexpr ExprId with_dense_strides(const Parameter& parameter, ExprId offset) {
    const Buffer& buffer = program_[parameter.buffer];
    Substitution substitute(program_);
    bool is_dense = false;
    for (int i = 0; i < parameter.strides.size(); ++i) {
      const ExprId stride = program_.use(parameter.strides[i]);
      if (buffer.strides[i] != stride) {
        continue;
      }
      const ExprId dense = dense_stride(program_, buffer, i);
      is_dense = is_dense || gains_by(offset, stride, dense);
      if (is_dense) {
        assume(equal(program_, stride, dense));
        substitute.replace(stride, dense);
      }
    }
    lanes_cross_stride = lanes_cross_stride || (is_dense && depends_on(program_, offset, lane_));
    return substitute(offset);
  }

  /// Whether lanes cross `stride`, and it is small if dense, or they cross it in a fused loop.
  constexpr bool gains_by(ExprId offset, ExprId stride, ExprId dense) const {
    const Linear sum = linear(program_, offset);
    for (const Operand& term : sum.terms) {
      const ExprId index = cofactor(term.expr, stride);
      if (index == ExprId::none || program_[index].last_var < lane_) {
        continue;
      }
      const ExprNode& size = program_[dense];
      if (size.op == Op::constant && size.bits() > 0 && size.bits() <= max_window_stride) {
        return true;
      }
      for (const Operand& other : sum.terms) {
        if (const Remainder own = remainder_in(other.expr);
            own.id != ExprId::none && has_quotient_for(index, own.id)) {
          return true;
        }
      }
    }
    return false;
  }

  /// The term `stride * id`, where `id` is the remainder of something that varies by lane.
  struct Remainder {
    ExprId id = ExprId::none;
    ExprId stride = ExprId::none;
  };

  constexpr Remainder remainder_in(ExprId term) const {
    const ExprNode& node = program_[term];
    if (node.op == Op::floor_mod && node.last_var >= lane_ && !node.reads &&
        !program_[node.rhs()].has_locals) {
      return {term, program_.index(1)};
    }
    for (int side = 0; node.op == Op::mul && side < 2; ++side) {
      const ExprId stride = node.operands[1 - side].expr;
      if (const Remainder own = remainder_in(node.operands[side].expr);
          program_.is_constant(own.stride, 1) && !program_[stride].has_locals) {
        return {own.id, stride};
      }
    }
    return {};
  }

  /// If `product` is `factor * x`, then `x`; otherwise none.
  constexpr ExprId cofactor(ExprId product, ExprId factor) const {
    const ExprNode& node = program_[product];
    if (node.op != Op::mul || (node.lhs() != factor && node.rhs() != factor)) {
      return ExprId::none;
    }
    return node.lhs() == factor ? node.rhs() : node.lhs();
  }

  constexpr bool has_quotient_for(ExprId sum, ExprId remainder) const {
    const ExprId dividend = dividend_in(linear(program_, sum), remainder);
    return has_term(sum, binary(program_, Op::floor_div, dividend, program_[remainder].rhs()));
  }

  constexpr bool has_term(ExprId sum, ExprId wanted) const {
    const Linear rest = difference(program_, sum, wanted);
    return rest.terms.size() < linear(program_, sum).terms.size();
  }

  /// What was divided to give `remainder`. The simplifier makes `f % 15 % 3` into `f % 3`, so a
  /// quotient in `sum` may know better.
  constexpr ExprId dividend_in(const Linear& sum, ExprId remainder) const {
    const ExprId divisor = program_[remainder].rhs();
    for (const Operand& term : sum.terms) {
      const ExprNode& node = program_[term.expr];
      if (node.op == Op::floor_div && node.rhs() == divisor &&
          binary(program_, Op::floor_mod, node.lhs(), divisor) == remainder) {
        return node.lhs();
      }
    }
    return program_[remainder].lhs();
  }

  /// Puts back together the indices that a fused loop or a reshape has taken apart.
  constexpr ExprId without_fusion(ExprId offset) {
    const Linear sum = linear(program_, offset);
    for (const Operand& term : sum.terms) {
      const auto [id, stride] = remainder_in(term.expr);
      if (id == ExprId::none) {
        continue;
      }
      const ExprNode& remainder = program_[id];
      const ExprId row = affine(program_, mul(program_, stride, remainder.rhs()), term.scale, 0);
      Linear rest = sum;
      rest.add(program_, term.expr, -term.scale);
      const ExprId dividend = dividend_in(sum, id);
      if (take_rows(rest, binary(program_, Op::floor_div, dividend, remainder.rhs()), row)) {
        assume(less(program_, program_.index(0), remainder.rhs()));
        rest.add(program_, mul(program_, stride, dividend), term.scale);
        fused_column = id;
        return without_fusion(rest.to_expr(program_));
      }
    }
    return offset;
  }

  /// Subtracts `quotient * row` from `sum`, if that removes the quotient from one of its terms.
  constexpr bool take_rows(Linear& sum, ExprId quotient, ExprId row) const {
    for (int i = 0; i < sum.terms.size(); ++i) {
      const Operand term = sum.terms[i];
      const ExprNode& node = program_[term.expr];
      if (term.expr == quotient && program_.is_constant(row, term.scale)) {
        sum.take(i);
        return true;
      }
      for (int side = 0; node.op == Op::mul && side < 2; ++side) {
        const ExprId rows = node.operands[side].expr;
        const ExprId stride = affine(program_, node.operands[1 - side].expr, term.scale, 0);
        if (stride == row && has_term(rows, quotient)) {
          sum.take(i);
          sum.add(program_, mul(program_, sub(program_, rows, quotient), row));
          return true;
        }
      }
    }
    return false;
  }

  Program& program_;
  VectorContext& context_;
  VarId lane_;
  IdMap<ExprId, ExprId> results_;
};

}  // namespace weft::detail
