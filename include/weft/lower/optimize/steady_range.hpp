// Finds the steady state of a loop: the iterations in which its guards, clamps and shortened
// extents all take their likely values.
//
//   for x < n: max(x - 1, 0), min(x + 1, n - 1)    →    in [1, n - 1), they are x - 1 and x + 1
//   for x < n: (x + n - 1) % n                 →    in [1, n), it is x - 1
//
// Halide has the user mark the likely side. Here it is the side that an estimate takes in the
// middle of the loop. A wrong guess costs only speed, since the range is then solved so that the
// guess holds for all values of the inner variables.
#pragma once

#include <cstdint>

#include <weft/arith/estimate.hpp>
#include <weft/arith/instantiate.hpp>
#include <weft/arith/rewrite.hpp>
#include <weft/ir/launch.hpp>
#include <weft/lower/nest/region.hpp>

namespace weft::detail {

class SteadyRange {
 public:
  /// A simplification must hold for all of `threads` too, so that those agree on the range.
  constexpr SteadyRange(Program& program, IndexEstimate& estimate, const StmtNode& loop,
                        const Vector<VarId>& threads)
      : begin(program.index(0)),
        end(loop.extent()),
        program_(program),
        estimate_(estimate),
        var_(loop.var),
        extent_(loop.extent()) {
    own_.relax(var_);
    find_simplifications(loop.body(), threads);
  }

  /// For the blocks of a launch, which get a `condition` and no range.
  constexpr SteadyRange(Program& program, IndexEstimate& estimate, const Launch& launch,
                        const Vector<VarId>& threads)
      : condition(program.boolean(true)),
        program_(program),
        estimate_(estimate),
        var_(program[launch.id].var) {
    for (const StmtId loop : launch.loops) {
      if (is_block(program[loop].loop_kind)) {
        own_.relax(program[loop].var);
      }
    }
    find_simplifications(launch.body, threads);
  }

  /// A test, or a `min` or a `max`, and what it is throughout the range.
  struct Simplification {
    ExprId original;
    ExprId likely;
  };

  Vector<Simplification> simplifications;
  ExprId begin = ExprId::none;  ///< At least 0
  ExprId end = ExprId::none;    ///< At most the loop's extent, but perhaps below `begin`
  ExprId condition = ExprId::none;

  bool stores_only_rows = true;  ///< Each store is in a long loop further in.
  bool simplifies_rows = false;  ///< Some simplification is inside such a loop.

 private:
  // Past these limits, a guard or a clamp just stays in the steady state.
  static constexpr int max_simplifications = 64;
  static constexpr int max_nested_case_splits = 4;
  static constexpr int most_rounds = 2;

  constexpr void find_simplifications(StmtId body, const Vector<VarId>& threads) {
    for (const VarId var : threads) {
      inner_.relax(var);
    }
    for_each_stmt(program_, body, [&](const StmtNode& node) {
      if (binds_variable(node)) {
        inner_.relax(node.var);
      }
    });
    visit(body, VarId::none);
    for (const ExprId wrap : wraps_) {
      consider_wrap(wrap, program_[wrap]);
    }
  }

  /// `row` is the variable of the innermost long loop around the statement, or none.
  constexpr void visit(StmtId id, VarId row) {
    const StmtNode& node = program_[id];
    if (node.kind != StmtKind::prefetch) {
      // The target is first, so that the start of a shifted block is known when a clamp has it.
      visit(node.target, row, false);
      visit(node.operand, row, false);
      stores_only_rows = stores_only_rows && (row != VarId::none || node.kind != StmtKind::store);
    }
    const bool is_long = node.kind == StmtKind::loop && condition == ExprId::none &&
                         program_[node.extent()].range.max > short_vector_loop;
    for (const StmtId child : node.children) {
      visit(child, is_long ? node.var : row);
    }
  }

  /// Restricts the steady state to where `margin` is at least 0. Returns whether it could.
  constexpr bool restrict_to(ExprId margin) {
    if (condition != ExprId::none) {
      if (!margins_.contains(margin)) {
        margins_.push_back(margin);
        condition = both(program_, condition, at_most(program_, program_.index(0), margin));
      }
      return true;
    }
    Interval range{begin, end};
    if (!narrow(range, linear(program_, margin), 0)) {
      return false;
    }
    begin = range.min;
    end = range.max;
    return true;
  }

  constexpr void visit(ExprId id, VarId row, bool is_address) {
    const ExprNode& node = program_[id];
    if (node.last_var < var_ || node.op == Op::variable || seen_.get(id)) {
      return;
    }
    // The clamp of a row is computed once for the whole row, so it is worth no copies of that.
    if (is_address && node.last_var < row) {
      return;
    }
    seen_.set(id, true);
    if (!node.reads && node.op != Op::affine) {
      const int known = simplifications.size() + wraps_.size();
      note(id, node, is_address);
      simplifies_rows |= row != VarId::none && simplifications.size() + wraps_.size() > known;
    }
    const bool picks_index = node.op == Op::select && node.type == Type::index;
    const int wraps = picks_index ? wraps_.size() : 0;
    for (const Operand& operand : node.operands) {
      visit(operand.expr, row, is_address || node.op == Op::load);
    }
    if (picks_index) {
      wraps_.truncate(wraps);  // Its condition already keeps them out of the steady state.
    }
  }

  /// Requires: the node reads nothing.
  constexpr void note(ExprId id, const ExprNode& node, bool is_address) {
    const bool chooses = node.op == Op::min || node.op == Op::max || is_comparison(node.op);
    if (chooses && program_[node.lhs()].type == Type::index &&
        simplifications.size() < max_simplifications) {
      consider(id, node);
    }
    if ((node.op == Op::mod || node.op == Op::floor_mod) && is_address &&
        node.type == Type::index && node.last_var == var_ && condition == ExprId::none) {
      wraps_.push_back(id);
    }
  }

  constexpr void consider(ExprId id, const ExprNode& node) {
    if (simple_or(program_, id, ExprId::none) == ExprId::none) {
      return;
    }
    const std::int64_t a = estimate_(node.lhs());
    const std::int64_t b = estimate_(node.rhs());
    const bool equates = node.op == Op::equal || node.op == Op::not_equal;
    const bool ascends = node.op == Op::less || equates ? a < b : a <= b;
    // The gap from the lower side to the higher must be at least this.
    const bool is_strict =
        equates || (node.op == Op::less && ascends) || (node.op == Op::less_equal && !ascends);
    const ExprId low = ascends ? node.lhs() : node.rhs();
    const ExprId high = ascends ? node.rhs() : node.lhs();
    Linear gap = difference(program_, high, low);
    gap.add_constant(is_strict ? -1 : 0);
    const ExprId least =
        gap.overflowed ? ExprId::none : inner_.bound(gap.to_expr(program_), Side::lower);
    if (least == ExprId::none || !own_.varies(least) || estimate_(least) < 0 ||
        !restrict_to(least)) {
      return;
    }
    if (node.op == Op::min || node.op == Op::max) {
      simplifications.push_back({id, node.op == Op::min ? low : high});
    } else {
      simplifications.push_back(
          {id, program_.boolean(equates ? node.op == Op::not_equal : ascends)});
    }
  }

  /// A periodic border: a remainder that the loop takes round at most once. One that has its
  /// quotient beside it is an index of a fused loop instead.
  constexpr void consider_wrap(ExprId id, const ExprNode& node) {
    const ExprId length = node.rhs();
    const std::int64_t size = estimate_(length);
    const Op division = node.op == Op::mod ? Op::div : Op::floor_div;
    if (program_[length].has_locals || size <= short_vector_loop || size < estimate_(extent_) ||
        simplifications.size() >= max_simplifications ||
        seen_.get(binary(program_, division, node.lhs(), length))) {
      return;
    }
    const std::int64_t rounds = floor_div(estimate_(node.lhs()), size);
    if (rounds < (node.op == Op::mod ? 0 : -1) || rounds > most_rounds) {
      return;
    }
    const ExprId rest = add_scaled(program_, node.lhs(), length, -rounds);
    const ExprId below = inner_.bound(rest, Side::lower);
    const ExprId above = inner_.bound(plus(program_, sub(program_, length, rest), -1), Side::lower);
    if (below != ExprId::none && above != ExprId::none && restrict_to(below) &&
        restrict_to(above)) {
      simplifications.push_back({id, rest});
    }
  }

  /// Narrows `range`, whose `max` is excluded, to where `sum` is at least 0, or to a part of that.
  constexpr bool narrow(Interval& range, Linear sum, int level) {
    int moving = -1;
    for (int i = 0; i < sum.terms.size(); ++i) {
      const bool varies = own_.varies(sum.terms[i].expr);
      const Op op = program_[sum.terms[i].expr].op;
      if (varies && (op == Op::min || op == Op::max)) {
        return level < max_nested_case_splits && narrow_min_max(range, sum, i, level);
      }
      if (varies && op == Op::floor_mod && sum.terms.size() > 1) {
        return narrow_at_worst(range, sum, i, level);
      }
      if (varies && moving >= 0) {
        return false;
      }
      moving = varies ? i : moving;
    }
    if (sum.overflowed || moving < 0) {
      return !sum.overflowed && proves_nonnegative(program_, sum.to_expr(program_));
    }
    const Operand term = sum.take(moving);
    if (const ExprNode& node = program_[term.expr];
        node.op == Op::floor_div &&
        (rules::positive_divisor(program_, node.rhs()) != 0 || counts_rows(node))) {
      return level < max_nested_case_splits && narrow(range, on_numerator(term, sum), level + 1);
    }
    const ExprId factor = factor_of(term.expr);
    if (factor == ExprId::none) {
      return false;
    }
    const ExprId step = affine(program_, factor, term.scale > 0 ? term.scale : -term.scale, 0);
    const ExprId steps = binary(program_, Op::floor_div, sum.to_expr(program_), step);
    if (term.scale > 0) {
      range.min = maximum(program_, range.min, negate(program_, steps));
    } else {
      range.max = minimum(program_, range.max, plus(program_, steps, 1));
    }
    return true;
  }

  /// A remainder goes round and round, so the sum must allow for any value of it.
  constexpr bool narrow_at_worst(Interval& range, Linear& sum, int position, int level) {
    const Operand term = sum.take(position);
    const Range& values = program_[term.expr].range;
    if (magnitude(values) == plus_infinity) {
      return false;
    }
    sum.add(program_, program_.index(term.scale > 0 ? values.min : values.max), term.scale);
    return narrow(range, sum, level);
  }

  /// Whether it is the outer index of the loop, which was fused over a dim. That dim is then not 0.
  constexpr bool counts_rows(const ExprNode& quotient) const {
    return quotient.lhs() == program_.use(var_) && !program_[quotient.rhs()].has_locals &&
           exact_quotient(program_, extent_after(program_[plus(program_, extent_, -1)]),
                          quotient.rhs())
                   .scale != 0;
  }

  /// A sum that is at least 0 exactly where `term + rest` is, for a `term` that is a quotient.
  constexpr Linear on_numerator(const Operand& term, const Linear& rest) const {
    constexpr std::int64_t few_rows = 1 << 14;  // Times any dim, they fit in an index.
    const ExprNode& quotient = program_[term.expr];
    const ExprId divisor = quotient.rhs();
    const std::int64_t sign = term.scale > 0 ? 1 : -1;
    ExprId rows = divide_down(program_, rest.to_expr(program_), sign * term.scale);
    const bool are_few =
        program_[rows].op == Op::constant && magnitude(program_[rows].range) <= few_rows;
    if (program_[divisor].op != Op::constant && !are_few) {
      // More rows than the loop has would change nothing, and their product might overflow.
      const ExprId most = plus(program_, binary(program_, Op::floor_div, extent_, divisor), 1);
      rows = maximum(program_, minimum(program_, rows, most), negate(program_, most));
    }
    Linear sum;
    sum.add(program_, quotient.lhs(), sign);
    sum.add(program_, mul(program_, plus(program_, rows, sign > 0 ? 0 : 1), divisor));
    sum.add_constant(sign > 0 ? 0 : -1);
    return sum;
  }

  /// The sum is the lesser of two, and both must hold; or the greater, and the likely one will do.
  /// If the steady state has already settled which side the term takes, only that side counts.
  constexpr bool narrow_min_max(Interval& range, Linear& sum, int position, int level) {
    const Operand term = sum.take(position);
    for (const Simplification& known : simplifications) {
      if (known.original == term.expr) {
        sum.add(program_, known.likely, term.scale);
        return narrow(range, sum, level + 1);
      }
    }
    const ExprNode& node = program_[term.expr];
    const bool needs_both = (node.op == Op::min) == (term.scale > 0);
    const bool is_first_likely = estimate_(term.expr) == estimate_(node.lhs());
    for (const bool first : {true, false}) {
      Linear side = sum;
      side.add(program_, first ? node.lhs() : node.rhs(), term.scale);
      if ((needs_both || first == is_first_likely) && !narrow(range, side, level + 1)) {
        return false;
      }
    }
    return true;
  }

  /// If `term` is the variable times something fixed and positive, that; otherwise none.
  constexpr ExprId factor_of(ExprId term) {
    const ExprNode& node = program_[term];
    if (node.op == Op::variable) {
      return program_.index(1);
    }
    const ExprId var = program_.use(var_);
    if (node.op != Op::mul || (node.lhs() != var && node.rhs() != var)) {
      return ExprId::none;
    }
    const ExprId factor = node.lhs() == var ? node.rhs() : node.lhs();
    return !own_.varies(factor) && program_[factor].range.min > 0 ? factor : ExprId::none;
  }

  Program& program_;
  IndexEstimate& estimate_;
  VarId var_;
  ExprId extent_ = ExprId::none;
  IntervalAnalysis own_{program_};
  IntervalAnalysis inner_{program_};
  IdMap<ExprId, bool> seen_;
  Vector<ExprId> margins_;
  Vector<ExprId> wraps_;
};

}  // namespace weft::detail
