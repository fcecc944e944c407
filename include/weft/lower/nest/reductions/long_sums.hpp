// Keeps the rounding error of a float sum from growing with its length.
//
// An accumulator that has taken n terms may be off by n · 2⁻²⁴ of Σ|terms|, and at 2²⁴ ones it
// stops growing. So every so often it is emptied into a carry, and keeps only what that addition
// rounded away. This is Kahan's summation of whole blocks, so the hot loop stays as it was.
//
//   for k: acc += a[k]    →    carry = 0
//                              for k:
//                                acc += a[k]
//                                if (k + 1) % 1024 == 0:
//                                  carry, acc = carry + acc, acc - (carry + acc - carry)
//                              acc += carry
//
// The carry is a float too: a double would halve the lanes of the statements that touch a tile, and
// compilers keep a tile in registers only if all its accesses have one width.
#pragma once

#include <bit>
#include <cstdint>

#include <weft/arith/builtins.hpp>
#include <weft/lower/nest/markers.hpp>
#include <weft/lower/nest/nest.hpp>
#include <weft/lower/nest/store_all.hpp>
#include <weft/lower/nest/tiles.hpp>

namespace weft::detail {

/// The most terms that an accumulator takes between carries, and the most tiles that are merged
/// into a partial result between carries. Together they bound the error by 1,536 · 2⁻²⁴ of
/// Σ|terms|, which is under 1e-4.
inline constexpr std::int64_t terms_between_carries = 1024;
inline constexpr std::int64_t blocks_between_carries = 512;

/// The loops of a nest, from `first` up to `end`, that add to one set of accumulators.
struct ReductionLevel {
  int first;
  int end;
  std::int64_t limit;       ///< On the additions between two carries
  bool scatters = false;    ///< Each term goes to one accumulator among many.
  int last_from_data = -1;  ///< The innermost loop whose end comes from data
};

/// When some of a nest's loops carry their sum.
struct CarryPoints {
  int start_depth = -1;          ///< Of the first of those loops that reduces; -1 if none carries
  int depth = -1;                ///< Inside the loop whose iterations end with a carry
  ExprId is_due = ExprId::none;  ///< Whether the present iteration does
  ExprId is_reached = ExprId::none;  ///< Whether any does, in terms of parameters
  bool restarts = false;             ///< Whether `is_due` can hold although `is_reached` does not

  constexpr bool exist() const { return start_depth >= 0; }
};

/// A tensor core adds 16 terms at once, but truncates, which costs twice what rounding does.
inline constexpr std::int64_t mma_terms_per_rounding = 8;

/// How many roundings the loop at `position` adds to an accumulator, for each of the loops inside.
constexpr std::int64_t roundings_in(Program& program, const LoopNest& nest, int position) {
  if (!nest.loops[position].reduces) {
    return 1;
  }
  const std::int64_t terms = greater(greatest_value(program, nest.loops[position].extent), 1);
  const bool is_in_tile = nest.tensor_core_depth >= 0 && position >= nest.tensor_core_depth;
  return is_in_tile ? (terms + mma_terms_per_rounding - 1) / mma_terms_per_rounding : terms;
}

/// The outermost loop, from `first` on, since which the iterations up to the loop at `last` can be
/// counted from the loops' variables. A ragged loop or a guard would leave gaps in that count, and
/// every carry might fall into one.
constexpr int first_counted_loop(Program& program, const LoopNest& nest, int first, int last) {
  int counted = first;
  for (int i = first; i <= last; ++i) {
    if (const NestLoop& loop = nest.loops[i];
        loop.reduces && capacity_for(program, loop.extent) != loop.extent) {
      counted = i;
    }
  }
  for (const NestGuard& guard : nest.guards) {
    if (guard.reduces && guard.depth <= last) {
      counted = static_cast<int>(greater(counted, guard.depth));
    }
  }
  return counted;
}

/// The carry goes in the innermost loop that could pass the limit.
constexpr CarryPoints find_carry_points(Program& program, const LoopNest& nest,
                                        ReductionLevel level) {
  const auto [first, end, limit, scatters, last_from_data] = level;
  const auto is_opaque = [&](int position) {
    return (nest.intrinsic_depth >= 0 && position >= nest.intrinsic_depth) ||
           (nest.tensor_core_depth >= 0 && position >= nest.tensor_core_depth);
  };
  int position = end - 1;
  std::int64_t terms_inside = 1;
  for (; position >= first; --position) {
    const std::int64_t terms = saturating_mul(terms_inside, roundings_in(program, nest, position));
    if (terms > limit && nest.loops[position].reduces && !is_opaque(position)) {
      break;
    }
    terms_inside = terms;
  }
  if (position < first) {
    return {};
  }
  // The iterations of the outer reduction loops count too, or a short inner one would never carry.
  const auto first_counted = static_cast<int>(greater(
      first_counted_loop(program, nest, first, position), lesser(last_from_data, position)));
  ExprId iteration = program.index(0);
  ExprId iterations = program.index(1);
  for (int i = first; i <= position; ++i) {
    if (const NestLoop& loop = nest.loops[i]; loop.reduces) {
      const ExprId extent = capacity_for(program, loop.extent);
      if (i >= first_counted) {
        iteration = add(program, mul(program, iteration, extent), program.use(loop.var));
      }
      iterations = mul(program, iterations, extent);
    }
  }
  const auto fitting = static_cast<std::uint64_t>(greater(limit / terms_inside, 1));
  const ExprId period = program.index(static_cast<std::int64_t>(std::bit_floor(fitting)));
  const ExprId is_reached = at_most(program, period, iterations);
  if (program.is_false(is_reached)) {
    return {};
  }
  const int start_depth = nest.first_reduction(first);
  // A count that starts again may never come to the period, so it carries at its start.
  const bool restarts = first_counted > start_depth;
  const ExprId phase =
      binary(program, Op::floor_mod, plus(program, iteration, restarts ? 0 : 1), period);
  return {.start_depth = start_depth,
          .depth = position + 1,
          .is_due = equal(program, phase, program.index(0)),
          .is_reached = is_reached,
          .restarts = restarts};
}

/// Adds the carries of one level of a sum to its loops: of the accumulators that take its terms, or
/// of the partial results that tiles are merged into.
class Carries {
 public:
  constexpr Carries(Program& program, const Tiles& tiles, Sweep sweep)
      : program_(program), tiles_(tiles), sweep_(sweep) {}

  /// The loops of `level` add to `accumulators`.
  constexpr void plan(const Reducer& reducer, const LoopNest& nest,
                      const TileElements& accumulators, ReductionLevel level) {
    Vector<int> sums;
    for (int i = 0; i < reducer.merged.size(); ++i) {
      if (reducer.sums_floats(program_, i)) {
        sums.push_back(i);
      }
    }
    level.limit = nest.carry_period < 0 ? level.limit : nest.carry_period;
    if (sums.empty() || level.limit == 0) {
      return;
    }
    points_ = find_carry_points(program_, nest, level);
    carries_each_term_ = level.scatters;
    if (!points_.exist()) {
      return;
    }
    // Nothing is allocated inside a vectorized loop.
    storage_depth_ = level.first;
    while (storage_depth_ < points_.start_depth &&
           nest.loops[storage_depth_].kind != LoopKind::vectorized) {
      ++storage_depth_;
    }
    const TileElements carries = tiles_.make(storage_depth_, ".carry", Scope::global);
    for (const int i : sums) {
      sums_.push_back({accumulators.elements[i], carries.elements[i]});
      buffers_.push_back(carries.buffers[i]);
      program_[carries.buffers[i]].is_carry = true;
    }
    place_large_buffers(nest);
  }

  /// Adds what belongs around `body`, which is all that runs inside `depth` loops.
  constexpr StmtId around(int depth, StmtId body) const {
    if (!points_.exist()) {
      return body;
    }
    if (depth == points_.start_depth) {
      body = program_.block({where(points_.is_reached, depth, &Carries::reset), body,
                             where(points_.is_reached, depth, &Carries::add_back)});
    }
    return depth == storage_depth_ ? program_.allocate(buffers_, body) : body;
  }

  /// What ends each iteration of the loop around `depth`, outside the guards on its terms.
  constexpr StmtId after(int depth) const {
    if (!points_.exist() || depth != points_.depth || carries_each_term_) {
      return StmtId::none;
    }
    const StmtId carries = where(points_.is_due, depth, &Carries::carry);
    return points_.restarts ? program_.branch(points_.is_reached, carries) : carries;
  }

  /// A sweep over all the accumulators of a scatter would take longer than its terms do, so each
  /// update carries its own.
  constexpr StmtId with_update(StmtId update) const {
    if (!points_.exist() || !carries_each_term_) {
      return update;
    }
    Vector<StmtId> steps;
    for (const Sum sum : sums_) {
      steps.push_back(carry(sum));
    }
    return program_.block({update, program_.branch(points_.is_reached, program_.block(steps))});
  }

 private:
  struct Sum {
    ExprId accumulator;
    ExprId carry;
  };

  /// The floats in 32 registers of 64 bytes, which no tile of accumulators is meant to exceed.
  static constexpr std::int64_t max_floats_on_stack = 512;

  /// A large carry is in the workspace, where it takes room only in the calls that reach it. A
  /// GPU's thread has no workspace, but has so many accumulators only under a manual schedule.
  constexpr void place_large_buffers(const LoopNest& nest) {
    std::int64_t size = 1;
    for (const ExprId extent : program_[buffers_[0]].extents) {
      const ExprNode& node = program_[extent];
      size = saturating_mul(size, node.op == Op::constant ? node.bits() : plus_infinity);
    }
    if (size <= max_floats_on_stack) {
      return;
    }
    if (nest.launch != OperationId::none) {
      points_ = {};
      return;
    }
    for (const BufferId id : buffers_) {
      Buffer& buffer = program_[id];
      buffer.storage = Storage::workspace;
      buffer.extents[0] =
          choose(program_, points_.is_reached, buffer.extents[0], program_.index(0), Guarding::no);
    }
  }

  constexpr StmtId where(ExprId condition, int depth, StmtId (Carries::*step)(Sum) const) const {
    Vector<StmtId> steps;
    for (const Sum sum : sums_) {
      steps.push_back((this->*step)(sum));
    }
    const StmtId loops = tiles_.sweep(depth, sweep_, program_.block(steps));
    const bool has_loops = program_[loops].kind == StmtKind::loop;
    return program_.branch(condition, has_loops ? never_partitioned(program_, loops) : loops);
  }

  constexpr ExprId zero() const { return program_.constant(Type::float32, 0); }

  constexpr StmtId reset(Sum sum) const { return program_.store(sum.carry, zero()); }

  constexpr StmtId carry(Sum sum) const {
    const ExprId both = add(program_, sum.carry, sum.accumulator);
    const ExprId lost = sub(program_, sum.accumulator, sub(program_, both, sum.carry));
    // An infinite sum has lost nothing, and must not become NaN.
    const ExprId kept =
        choose(program_, classify(program_, Builtin::isfinite, lost), lost, zero(), Guarding::no);
    return store_all(program_, {sum.carry, sum.accumulator}, {both, kept});
  }

  constexpr StmtId add_back(Sum sum) const {
    return program_.store(sum.accumulator, add(program_, sum.accumulator, sum.carry));
  }

  Program& program_;
  const Tiles& tiles_;
  Sweep sweep_;
  CarryPoints points_;
  bool carries_each_term_ = false;
  int storage_depth_ = -1;
  Vector<Sum> sums_;
  Vector<BufferId> buffers_;
};

}  // namespace weft::detail
