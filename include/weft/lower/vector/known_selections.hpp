// Vectorizes the selections whose conditions the lane alone decides. It is then known which side
// each lane takes, so a guard needs no branch and no lane is loaded by itself.
#pragma once

#include <weft/arith/quantity.hpp>
#include <weft/lower/vector/accesses/vectorize_loads.hpp>
#include <weft/lower/vector/lanes.hpp>

namespace weft::detail {

template <VectorizesValues Values>
class KnownSelections {
 public:
  constexpr KnownSelections(Program& program, const Lanes& lanes, Values& values)
      : program_(program), lanes_(lanes), values_(values) {}

  /// select(lane % 2 == 0, -x, x), as in a product of complex numbers  →  x, with a constant
  /// pattern of its sign bits flipped. None for any other selection.
  WEFT_NOINLINE constexpr ExprId with_known_signs(const ExprNode& select) {
    const bool flips_if_true = program_[select.if_true()].op == Op::negate;
    const ExprNode& negated = program_[flips_if_true ? select.if_true() : select.if_false()];
    const ExprId x = flips_if_true ? select.if_false() : select.if_true();
    if (!is_float(select.type) || negated.op != Op::negate || negated.value() != x ||
        !lanes_.is_lane_alone(select.condition())) {
      return ExprId::none;
    }
    const Quantity bits = widened(x).bits();
    const Quantity holds(
        program_, lane_constants(program_, bits.type(), lanes_.values_of(select.condition())));
    const Quantity signs = (flips_if_true ? holds : holds ^ 1) << (8 * size_of(select.type) - 1);
    return (bits ^ signs).as(select.type).id();
  }

  /// select(lane >= 1, in[lane - 1], 0)  →  a blend of in[max(lane, 1) - 1] with zeros.
  /// A lane that would not take a side repeats the nearest one that does, so it reads nothing new.
  /// None unless the lane alone decides, and the lanes of each side that reads are neighbours.
  /// Requires: the vector is not masked.
  WEFT_NOINLINE constexpr ExprId at_known_edge(const ExprNode& select) {
    const ExprId condition = select.condition();
    if (!lanes_.is_lane_alone(condition)) {
      return at_known_corner(select);
    }
    const LaneList is_true = lanes_.values_of(condition);
    Vector<ExprId> sides{select.if_false(), select.if_true()};
    for (int side = 0; side < 2; ++side) {
      const int first = is_true.find(side);
      int last = first;
      for (int lane = first + 1; first >= 0 && lane < lanes_.count; ++lane) {
        if (is_true[lane] == side && lane != ++last && program_[sides[side]].reads) {
          return ExprId::none;
        }
      }
      if (first < 0) {
        return values_(sides[1 - side]);
      }
      if (program_[sides[side]].reads) {
        const ExprId raised = maximum(program_, program_.use(lanes_.var), program_.index(first));
        Substitution nearest(program_);
        nearest.bind(lanes_.var, minimum(program_, raised, program_.index(last)));
        sides[side] = nearest(sides[side]);
      }
    }
    const Quantity mask = widened(condition);
    const Quantity if_true = widened(sides[1]);
    return mask.picks(if_true, widened(sides[0])).id();
  }

 private:
  constexpr Quantity widened(ExprId id) { return {program_, values_(id)}; }

  /// select(y >= 1 && lane >= 1, a, b)  →  select(y >= 1, select(lane >= 1, a, b), b), as for the
  /// padding of an image. None unless each test is the same in all lanes or of the lane alone.
  constexpr ExprId at_known_corner(const ExprNode& select) {
    ExprId of_row = program_.boolean(true);
    ExprId of_lane = of_row;
    Vector<ExprId> tests{select.condition()};
    for (int i = 0; i < tests.size(); ++i) {
      const ExprId test = tests[i];
      if (program_[test].reads) {
        return ExprId::none;
      }
      if (!lanes_.varies(test)) {
        of_row = both(program_, of_row, test);
      } else if (lanes_.is_lane_alone(test)) {
        of_lane = both(program_, of_lane, test);
      } else if (program_[test].op == Op::logical_and && tests.size() < shallow) {
        tests.append({program_[test].lhs(), program_[test].rhs()});
      } else {
        return ExprId::none;
      }
    }
    if (!lanes_.is_lane_alone(of_lane)) {
      return ExprId::none;
    }
    const ExprId in_row = values_(choose(program_, of_lane, select.if_true(), select.if_false()));
    return choose(program_, of_row, in_row, values_(select.if_false()));
  }

  Program& program_;
  const Lanes& lanes_;
  Values& values_;
};

}  // namespace weft::detail
