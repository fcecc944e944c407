// What splits and fusions mean. Extents flow down from the axes to the loops, and values flow back
// up, as in TVM's `PassDownDomain` and `PassUpIndex`:
//
//   split(i, 4), with i < 10:  down, io < 3 and ii < 4;  up, i = 4 * io + ii, if that is below 10
//   fuse(i, j), with i < 3, j < 4:  down, f < 12;  up, i = f / 4 and j = f % 4
#pragma once

#include <cstdint>

#include <weft/arith/simplify.hpp>
#include <weft/schedule/state.hpp>

namespace weft::detail {

/// The guard of a split that does not divide its extent: an iteration runs only if
/// `value < extent`.
struct AxisLimit {
  ExprId value = ExprId::none;
  ExprId extent = ExprId::none;
};

class AxisAlgebra {
 public:
  constexpr explicit AxisAlgebra(Program& program) : program_(program) {}

  IdMap<AxisId, ExprId> extents;
  IdMap<AxisId, ExprId> values;
  bool keeps_factors = false;  ///< Even those that exceed what they split

  constexpr void pass_extents_down(const AxisRelation& relation) {
    if (relation.kind == AxisRelation::Kind::fuse) {
      const ExprId outer = at_least_zero(program_, extents.get(relation.outer));
      const ExprId inner = at_least_zero(program_, extents.get(relation.inner));
      extents.set(relation.inner, inner);
      extents.set(relation.whole, mul(program_, outer, inner));
      return;
    }
    ExprId whole = extents.get(relation.whole);
    ExprId factor = relation.factor;
    const bool counts_parts = relation.kind == AxisRelation::Kind::split_into_parts;
    if (counts_parts) {
      whole = at_least_zero(program_, whole);
    } else if (const ExprNode& node = program_[factor]; node.op == Op::constant && !keeps_factors) {
      std::int64_t most = greater(greatest_value(program_, whole), 1);
      if (relation.tail == Tail::masked) {  // A mask needs whole registers.
        constexpr std::int64_t most_lanes = 64;
        most = saturating_mul(((most - 1) / most_lanes) + 1, most_lanes);
      }
      factor = program_.index(lesser(node.bits(), most));
    }
    extents.set(counts_parts ? relation.outer : relation.inner, factor);
    extents.set(counts_parts ? relation.inner : relation.outer, blocks_in(program_, whole, factor));
  }

  /// Returns the limit that a ragged split needs, or none.
  constexpr AxisLimit pass_values_up(const AxisRelation& relation) {
    const ExprId stride = extents.get(relation.inner);
    if (relation.kind == AxisRelation::Kind::fuse) {
      const ExprId whole = values.get(relation.whole);
      values.set(relation.outer, binary(program_, Op::floor_div, whole, stride));
      values.set(relation.inner, binary(program_, Op::floor_mod, whole, stride));
      return {};
    }
    const ExprId extent = extents.get(relation.whole);
    const ExprId inner = values.get(relation.inner);
    const bool is_exact = mul(program_, extents.get(relation.outer), stride) == extent;
    const bool shifts = relation.tail == Tail::shift_inwards && !is_exact;
    ExprId start = mul(program_, values.get(relation.outer), stride);
    if (shifts) {
      start = minimum(program_, start, at_least_zero(program_, sub(program_, extent, stride)));
    }
    const ExprId value = add(program_, start, inner);
    values.set(relation.whole, value);
    if (is_exact) {
      return {};
    }
    // A shifted block passes the end only if it is longer than the whole.
    return {shifts ? inner : value, extent};
  }

  /// How many blocks of `size` it takes to hold `extent`.
  static constexpr ExprId blocks_in(Program& program, ExprId extent, ExprId size) {
    if (program[size].op == Op::constant) {
      return divide_up(program, extent, program[size].bits());
    }
    return binary(program, Op::floor_div, plus(program, add(program, extent, size), -1), size);
  }

 private:
  Program& program_;
};

}  // namespace weft::detail
