// How indices and conditions behave across the lanes of one vector.
#pragma once

#include <cstdint>

#include <weft/arith/interval.hpp>
#include <weft/arith/rewrite.hpp>
#include <weft/ir/lane_list.hpp>

namespace weft::detail {

/// An offset in a simpler form, which it has wherever `condition` holds.
struct Straightened {
  ExprId offset;
  ExprId condition;
};

/// The offset `min(first + lane, last)`
struct Clamped {
  ExprId first = ExprId::none;
  ExprId last = ExprId::none;
};

/// An index that is `base + offsets[lane]`.
struct LanePattern {
  ExprId base = ExprId::none;
  LaneList offsets{};

  constexpr bool empty() const { return base == ExprId::none; }
};

/// The terms of `offset` that vary by lane.
constexpr ExprId varying_part(Program& program, ExprId offset, VarId lane) {
  const Linear sum = linear(program, offset);
  Linear part;
  for (const Operand& term : sum.terms) {
    if (program[term.expr].last_var >= lane) {
      part.add(program, term.expr, term.scale);
    }
  }
  return part.to_expr(program);
}

class Lanes {
 public:
  /// `var` counts the lanes. Requires: it is the newest variable in what is asked about.
  constexpr Lanes(Program& program, VarId var, int count)
      : var(var), count(count), program_(program), relaxation_(program) {
    relaxation_.relax(var);
  }

  VarId var;
  int count;

  constexpr bool varies(ExprId id) const { return program_[id].last_var >= var; }

  /// If `offset` is `base + lane`, its base; otherwise none.
  constexpr ExprId contiguous_base(ExprId offset) const {
    const ExprId base = sub(program_, offset, program_.use(var));
    return varies(base) ? ExprId::none : base;
  }

  /// Empty unless each term of `index` is the same in all lanes or depends on the lane alone.
  constexpr LanePattern pattern_of(ExprId index) const {
    const ExprId moving = varying_part(program_, index, var);
    if (!is_lane_alone(moving) || magnitude(program_[moving].range) > largest_offset) {
      return {};
    }
    return {sub(program_, index, moving), values_of(moving)};
  }

  /// Whether an index, or a comparison of indices, is arithmetic on the lane and constants.
  constexpr bool is_lane_alone(ExprId id) const {
    const ExprNode& node = program_[id];
    if (is_leaf(node.op)) {
      return node.type == Type::index && (node.op == Op::constant || node.var() == var);
    }
    bool is_alone = node.depth < shallow &&
                    (node.op == Op::affine || node.op == Op::select || is_binary(node.op));
    for (int i = 0; is_alone && i < node.operands.count; ++i) {
      is_alone = is_lane_alone(node.operands[i].expr);
    }
    return is_alone;
  }

  /// Whether `id` has a clamp or a test of indices that the lane alone decides.
  constexpr bool has_known_edge(ExprId id, IdMap<ExprId, bool>& seen) const {
    const ExprNode& node = program_[id];
    if (node.depth == 0 || !varies(id) || seen.get(id)) {
      return false;
    }
    seen.set(id, true);
    bool has = (class_of(node.op) == OpClass::extremum || is_comparison(node.op)) && !node.reads &&
               is_lane_alone(id);
    for (int i = 0; !has && i < node.operands.count; ++i) {
      has = has_known_edge(node.operands[i].expr, seen);
    }
    return has;
  }

  /// Requires: `is_lane_alone(id)`.
  constexpr LaneList values_of(ExprId id) const {
    LaneList values;
    for (int lane = 0; lane < count; ++lane) {
      values.push_back(value_in(program_[id], lane));
    }
    return values;
  }

  /// Empty unless `offset` has that form, with the clamp as one of its terms.
  constexpr Clamped clamped(ExprId offset) const {
    const ExprNode& sum = program_[offset];
    ExprId clamp = offset;
    for (int i = 0; sum.op == Op::affine && i < sum.operands.count; ++i) {
      clamp = varies(sum.operands[i].expr) ? sum.operands[i].expr : clamp;
    }
    const ExprNode& node = program_[clamp];
    const ExprId rest = sub(program_, offset, clamp);
    if (node.op != Op::min || sum.reads || varies(rest) ||
        varies(node.lhs()) == varies(node.rhs())) {
      return {};
    }
    const ExprId base = contiguous_base(varies(node.lhs()) ? node.lhs() : node.rhs());
    const ExprId limit = varies(node.lhs()) ? node.rhs() : node.lhs();
    return base == ExprId::none ? Clamped{}
                                : Clamped{add(program_, rest, base), add(program_, rest, limit)};
  }

  /// A scalar condition that is true only if `condition` has the value `truth` in every lane.
  constexpr ExprId in_all_lanes(ExprId condition, bool truth) {
    IdMap<ExprId, ExprId>& known = truth ? true_in_all_ : false_in_all_;
    if (known.get(condition) == ExprId::none) {
      known.set(condition, agreement(condition, truth));
    }
    return known.get(condition);
  }

  /// If `condition` has the value `truth` in the first lanes and no others, how many those are;
  /// otherwise none. The count may be negative, or more than there are lanes.
  constexpr ExprId leading(ExprId condition, bool truth, int level = 0) const {
    const ExprNode& node = program_[condition];
    if (node.op == Op::logical_and && truth && level < shallow) {
      const ExprId first = leading(node.lhs(), truth, level + 1);
      const ExprId second = leading(node.rhs(), truth, level + 1);
      return first == ExprId::none || second == ExprId::none ? ExprId::none
                                                             : minimum(program_, first, second);
    }
    if ((node.op != Op::less && node.op != Op::less_equal) || node.reads ||
        program_[node.lhs()].type != Type::index) {
      return ExprId::none;
    }
    const ExprId excess =
        truth ? sub(program_, node.lhs(), node.rhs()) : sub(program_, node.rhs(), node.lhs());
    const int margin = (node.op == Op::less) == truth ? 0 : 1;
    if (const ExprId base = contiguous_base(excess); base != ExprId::none) {
      return affine(program_, base, -1, margin);
    }
    return leading_pixels(plus(program_, excess, -margin));
  }

  /// Assumes that no lane reaches a clamp, that all lanes are in one row of a fused loop, and that
  /// a stride which may be 0, for broadcasting, is 1.
  constexpr Straightened straighten(ExprId offset) {
    Straightener straightener{*this, program_.boolean(true)};
    if (!program_[offset].reads) {
      const ExprId result = straightener(offset);
      return {result, straightener.condition};
    }
    // The condition may be tested where the load is not made, so it must read nothing.
    const ExprId moving = varying_part(program_, offset, var);
    const ExprId straight = program_[moving].reads ? moving : straightener(moving);
    return {add(program_, sub(program_, offset, moving), straight), straightener.condition};
  }

 private:
  /// The offsets of a pattern are this small, so that a float holds them exactly.
  static constexpr std::int64_t largest_offset = std::int64_t{1} << 20;

  /// The number of lanes in which `excess` is negative, if it counts the pixels of a fused loop:
  /// `floordiv(lane, 3) - 5` is so in 15. Otherwise none.
  constexpr ExprId leading_pixels(ExprId excess) const {
    const ExprId pixel = varying_part(program_, excess, var);
    const ExprNode& node = program_[pixel];
    if (node.op != Op::floor_div || rules::positive_divisor(program_, node.rhs()) == 0 ||
        program_[node.rhs()].bits() > largest_offset) {
      return ExprId::none;
    }
    const ExprId first_lane = contiguous_base(node.lhs());
    if (first_lane == ExprId::none || magnitude(program_[first_lane].range) > largest_offset) {
      return ExprId::none;
    }
    const ExprId most = program_.index(2 * largest_offset);  // So the product cannot overflow.
    const ExprId pixels = maximum(program_, minimum(program_, sub(program_, pixel, excess), most),
                                  negate(program_, most));
    return sub(program_, mul(program_, pixels, node.rhs()), first_lane);
  }

  constexpr std::int64_t value_in(const ExprNode& node, int lane) const {
    if (is_leaf(node.op)) {
      return node.op == Op::constant ? node.bits() : lane;
    }
    if (node.op == Op::select) {
      const bool holds = value_in(program_[node.condition()], lane) != 0;
      return value_in(program_[holds ? node.if_true() : node.if_false()], lane);
    }
    if (node.op != Op::affine) {
      const std::int64_t first = value_in(program_[node.lhs()], lane);
      return evaluate_integers(node.op, first, value_in(program_[node.rhs()], lane));
    }
    std::int64_t sum = node.offset();
    for (const Operand& term : node.operands) {
      sum = wrapping_add(sum, wrapping_mul(term.scale, value_in(program_[term.expr], lane)));
    }
    return sum;
  }

  struct Straightener {
    Lanes& lanes;
    ExprId condition;
    IdMap<ExprId, ExprId> results{};  ///< Of deep nodes

    constexpr ExprId operator()(ExprId id) {
      if (!lanes.varies(id)) {
        return id;
      }
      if (lanes.program_[id].depth < shallow) {
        return straighten(id);
      }
      if (results.get(id) == ExprId::none) {
        results.set(id, straighten(id));
      }
      return results.get(id);
    }

    constexpr ExprId straighten(ExprId id) {
      const ExprId mapped = map_simplified(lanes.program_, id, *this);
      const Straightened step = lanes.straighten_node(mapped);
      if (step.offset != mapped) {
        condition = both(lanes.program_, condition, step.condition);
      }
      return step.offset;
    }
  };

  constexpr ExprId agreement(ExprId condition, bool truth) {
    const ExprNode& node = program_[condition];
    if (node.reads) {
      return program_.boolean(false);
    }
    if (!varies(condition)) {
      return truth ? condition : logical_not(program_, condition);
    }
    if (node.op == Op::logical_not) {
      return in_all_lanes(node.value(), !truth);
    }
    if (node.op == Op::logical_and || node.op == Op::logical_or) {
      const ExprId first = in_all_lanes(node.lhs(), truth);
      const ExprId second = in_all_lanes(node.rhs(), truth);
      return (node.op == Op::logical_and) == truth ? both(program_, first, second)
                                                   : either(program_, first, second);
    }
    if (!is_comparison(node.op) || program_[node.lhs()].type != Type::index) {
      return program_.boolean(false);
    }
    if (node.op == Op::less || node.op == Op::less_equal) {
      const Op converse = node.op == Op::less ? Op::less_equal : Op::less;
      return truth ? ordered(node.op, node.lhs(), node.rhs())
                   : ordered(converse, node.rhs(), node.lhs());
    }
    if ((node.op == Op::equal) == truth) {
      return program_.boolean(false);
    }
    const ExprId below = ordered(Op::less, node.lhs(), node.rhs());
    return either(program_, below, ordered(Op::less, node.rhs(), node.lhs()));
  }

  constexpr Straightened straighten_node(ExprId id) {
    const ExprNode& node = program_[id];
    if ((node.op == Op::min || node.op == Op::max) && varies(node.lhs()) != varies(node.rhs())) {
      const ExprId moving = varies(node.lhs()) ? node.lhs() : node.rhs();
      const ExprId fixed = varies(node.lhs()) ? node.rhs() : node.lhs();
      return {moving, node.op == Op::min ? ordered(Op::less_equal, moving, fixed)
                                         : ordered(Op::less_equal, fixed, moving)};
    }
    if ((node.op == Op::floor_div || node.op == Op::floor_mod) && !varies(node.rhs()) &&
        !is_lane_alone(id)) {
      if (const ExprId base = contiguous_base(node.lhs()); base != ExprId::none) {
        const ExprId column = binary(program_, Op::floor_mod, base, node.rhs());
        const ExprId one_row = at_most(program_, plus(program_, column, count), node.rhs());
        return {node.op == Op::floor_mod ? add(program_, column, program_.use(var))
                                         : binary(program_, Op::floor_div, base, node.rhs()),
                both(program_, less(program_, program_.index(0), node.rhs()), one_row)};
      }
    }
    return node.op == Op::mul ? without_stride(id, node) : Straightened{id, ExprId::none};
  }

  constexpr Straightened without_stride(ExprId id, const ExprNode& product) const {
    const ExprId moving = varies(product.lhs()) ? product.lhs() : product.rhs();
    const ExprId stride = varies(product.lhs()) ? product.rhs() : product.lhs();
    if (product.type != Type::index || varies(stride) || program_[stride].op != Op::select) {
      return {id, ExprId::none};
    }
    return {moving, equal(program_, stride, program_.index(1))};
  }

  constexpr ExprId ordered(Op op, ExprId a, ExprId b) {
    const ExprId highest = relaxation_.bound(a, Side::upper);
    const ExprId lowest = relaxation_.bound(b, Side::lower);
    if (highest == ExprId::none || lowest == ExprId::none) {
      return program_.boolean(false);
    }
    return binary(program_, op, highest, lowest);
  }

  Program& program_;
  IntervalAnalysis relaxation_;
  IdMap<ExprId, ExprId> true_in_all_;
  IdMap<ExprId, ExprId> false_in_all_;
};

/// Takes the lanes of a vector as several shorter vectors, which share one new lane variable.
class LaneParts {
 public:
  constexpr LaneParts(Program& program, VarId whole, int length, const char* suffix)
      : program_(program),
        whole_(whole),
        var_(add_counter(program, {program[whole].name, suffix}, program.index(length))),
        length_(length) {}

  constexpr Lanes lanes() const { return {program_, var_, length_}; }

  /// Moves an expression to the part that starts at lane `first`, and has lanes `step` apart.
  constexpr Substitution from(int first, int step = 1) const {
    Substitution move(program_);
    move.bind(whole_, affine(program_, program_.use(var_), step, first));
    return move;
  }

 private:
  Program& program_;
  VarId whole_;
  VarId var_;
  int length_;
};

}  // namespace weft::detail
