// Regions of tensors: boxes with symbolic ends, and the storage that they need.
#pragma once

#include <cstdint>

#include <weft/arith/interval.hpp>
#include <weft/ir/function.hpp>

namespace weft::detail {

/// For each dimension, the indices that a stage computes. It may be empty at run time.
using Region = Vector<Interval>;

/// No tensor has this extent.
inline constexpr std::int64_t endless_extent = 2 * max_extent;

constexpr Region whole_region(Program& program, const Vector<ExprId>& shape) {
  Region region;
  for (const ExprId extent : shape) {
    region.push_back({program.index(0), plus(program, extent, -1)});
  }
  return region;
}

/// Grows `hull` to hold `region`. Both are of a tensor that is read, so `shape` is not empty.
constexpr void extend_hull(Program& program, Region& hull, const Region& region,
                           const Vector<ExprId>& shape) {
  if (hull.empty()) {
    hull = region;
    return;
  }
  for (int i = 0; i < region.size(); ++i) {
    if (hull[i].min != region[i].min || hull[i].max != region[i].max) {
      IntervalAnalysis in_use(program);
      in_use.assume(less(program, program.index(0), shape[i]));
      hull[i] = {in_use.outermost(hull[i].min, region[i].min, Side::lower),
                 in_use.outermost(hull[i].max, region[i].max, Side::upper)};
    }
  }
}

/// What a `min` or a `max` counts for in the size of a bound, where any other node counts for 1.
inline constexpr int min_max_cost = 64;

/// The largest bound that is kept. It allows about 24 `min`s and `max`es.
inline constexpr int max_bound_cost = 1700;

/// Subtracts the size of `id`, as a tree, from `budget`, and returns whether the budget sufficed.
constexpr bool is_simple(const Program& program, ExprId id, int& budget) {
  const ExprNode& node = program[id];
  budget -= node.op == Op::min || node.op == Op::max ? min_max_cost : 1;
  for (int i = 0; i < node.operands.count && budget >= 0; ++i) {
    is_simple(program, node.operands[i].expr, budget);
  }
  return budget >= 0;
}

/// Each producer's bounds are built from its consumer's, and the work doubles with every `min` or
/// `max` in them. So an end that has grown past `max_bound_cost` is replaced by `fallback`.
constexpr ExprId simple_or(const Program& program, ExprId end, ExprId fallback) {
  int budget = max_bound_cost;
  return end != ExprId::none && is_simple(program, end, budget) ? end : fallback;
}

/// Loosens `end`, the tightest of several limits, by replacing with `fallback` each limit that has
/// a `min` or a `max` of its own.
constexpr ExprId simple_limits(Program& program, ExprId end, Op tightest, ExprId fallback) {
  const ExprNode& node = program[end];
  if (node.op == tightest) {
    const ExprId first = simple_limits(program, node.lhs(), tightest, fallback);
    return binary(program, tightest, first, simple_limits(program, node.rhs(), tightest, fallback));
  }
  int budget = min_max_cost - 1;
  return is_simple(program, end, budget) ? end : fallback;
}

/// The guard of a fused loop's ragged split bounds its rows by `floordiv(m * n - 1, n)`. That is
/// `m - 1`, or 0 if `n` is. So for a positive `m`, `m - 1` is a bound too, and keeps a split exact.
/// Requires: `end` is a `floordiv`.
constexpr ExprId last_row(Program& program, ExprId end) {
  const ExprNode& node = program[end];
  const FusedExtent rows = exact_quotient(program, extent_after(program[node.lhs()]), node.rhs());
  if (rows.scale == 0 || (rows.factor != ExprId::none && program[rows.factor].range.min <= 0)) {
    return end;
  }
  Linear last;
  last.add_greatest_below(program, rows, 1);
  return last.to_expr(program);
}

constexpr bool has_several_clamps(const Program& program, ExprId end) {
  int budget = 2 * min_max_cost - 1;
  return !is_simple(program, end, budget);
}

/// Loosens each end that has several `min`s and `max`es. A consumer's split and fused loops leave
/// those, and they say little more than that the loops may be empty. Every attached stage would
/// inherit them, until its own bounds passed `max_bound_cost`.
constexpr void simplify_bounds(Program& program, Region& region, const Region& limit) {
  for (int i = 0; i < region.size(); ++i) {
    auto& [first, last] = region[i];
    if (program[last].op == Op::floor_div) {
      last = last_row(program, last);
    }
    if (has_several_clamps(program, first) || has_several_clamps(program, last)) {
      first = simple_limits(program, first, Op::max, limit[i].min);
      last = simple_limits(program, last, Op::min, limit[i].max);
    }
  }
}

/// A larger constant is more likely a loose bound than a tile size, so the extents may cut it.
inline constexpr std::int64_t largest_tile = 4096;

/// A bound on `extent` in terms of parameters alone, and never negative; none if there is none.
constexpr ExprId capacity_for(Program& program, ExprId extent) {
  const std::int64_t greatest = greatest_value(program, extent);
  if (greatest <= largest_tile) {
    return program.index(greater(greatest, 0));
  }
  IntervalAnalysis all(program);
  all.relax_all();
  ExprId bound = all.bound(extent, Side::upper);
  if (greatest != plus_infinity) {
    const ExprId constant = program.index(greatest);
    bound = bound == ExprId::none ? constant : minimum(program, bound, constant);
  }
  return bound == ExprId::none ? bound : at_least_zero(program, bound);
}

/// The extent to allocate for `interval`, in a dimension of `extent` elements.
constexpr ExprId allocation_for(Program& program, const Interval& interval, ExprId extent) {
  const ExprId capacity = capacity_for(program, extent_of(program, interval));
  if (capacity != ExprId::none && program[capacity].op == Op::constant) {
    return capacity;
  }
  const ExprId whole = at_least_zero(program, extent);
  return capacity == ExprId::none ? whole : minimum(program, capacity, whole);
}

}  // namespace weft::detail
