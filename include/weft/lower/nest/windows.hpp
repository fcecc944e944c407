// Sliding windows, storage folding and double buffers: storage that outlives one iteration of the
// loop that a stage is attached to.
//
// If a stage is stored further out than it is computed, each iteration computes only what the one
// before has not. The buffer then shrinks to a circular one, of a power of two:
//
//   for y:                            for y:
//     compute P[y .. y + 2]      →      compute P[(y == 0 ? y : y + 2) .. y + 2], at rows % 4
//     use P[y .. y + 2]                 use P[y .. y + 2], at rows % 4
//
// A window slides only if it moves in one dimension, both its ends are monotonic, and the loop
// skips no iteration before its last. Otherwise each iteration computes its whole region. Storage
// outside a parallel loop is refused, since its iterations would race.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/lower/nest/reads.hpp>
#include <weft/lower/nest/tails.hpp>

namespace weft::detail {

/// The fold factor for a window of `extent`: a power of two, so that the modulo is a mask. It is 0
/// if the window has no small bound, or if folding `stored` elements would save nothing.
constexpr std::int64_t fold_size(Program& program, std::int64_t extent, ExprId stored) {
  if (constexpr std::int64_t largest = 4096; extent > largest) {
    return 0;
  }
  std::int64_t size = 1;
  while (size < extent) {
    size *= 2;
  }
  return proves_at_most(program, stored, program.index(size)) ? 0 : size;
}

/// How things change from one iteration of a loop to the next.
class Iterations {
 public:
  /// Of the loop just outside `site`.
  constexpr Iterations(Program& program, const Nests& nests, const Site& site)
      : program_(program),
        nest_(nests[site.stage]),
        depth_(site.depth),
        loop(nest_.loops[depth_ - 1]) {}

  constexpr bool affects(ExprId id) const { return mentions(program_, id, loop.var); }

  constexpr ExprId at(ExprId id, ExprId iteration) const {
    Substitution substitute(program_);
    substitute.bind(loop.var, iteration);
    return substitute(id);
  }

  constexpr ExprId after(ExprId id, std::int64_t steps) const {
    return at(id, plus(program_, program_.use(loop.var), steps));
  }

  constexpr ExprId is_first() const {
    return equal(program_, program_.use(loop.var), program_.index(0));
  }

  /// Whether the index is known never to decrease from one iteration to the next.
  constexpr bool is_monotonic(ExprId id, int level = 0) const {
    const ExprNode& node = program_[id];
    if (node.op == Op::variable || !affects(id)) {
      return true;
    }
    if (level == 2 * shallow) {
      return false;
    }
    switch (node.op) {
      case Op::affine:
      case Op::min:
      case Op::max:
        for (const Operand& term : node.operands) {
          const bool may_decrease =
              term.scale > 0 ? !is_monotonic(term.expr, level + 1) : affects(term.expr);
          if (may_decrease) {
            return false;
          }
        }
        return true;
      case Op::floor_div:
        return is_scaled_monotonic(node.lhs(), node.rhs(), level);
      case Op::mul:
        return is_scaled_monotonic(node.lhs(), node.rhs(), level) ||
               is_scaled_monotonic(node.rhs(), node.lhs(), level);
      case Op::select:  // The start of a consumer's own sliding window has this form.
        return node.condition() == is_first() && is_monotonic(node.if_false(), level + 1) &&
               IntervalAnalysis(program_).proves_at_most(at(node.if_true(), program_.index(0)),
                                                         at(node.if_false(), program_.index(1)));
      default:
        return false;
    }
  }

  /// Whether the guards let an iteration run only if all before it have.
  constexpr bool run_from_start() const {
    for (const NestGuard& guard : nest_.guards) {
      const ExprNode& test = program_[guard.condition];
      if (guard.depth == depth_ && guard.covers_attached_stages() && affects(guard.condition) &&
          (test.op != Op::less || affects(test.rhs()) || !is_monotonic(test.lhs()))) {
        return false;
      }
    }
    return true;
  }

  constexpr ExprId next_runs() const {
    ExprId runs = less(program_, plus(program_, program_.use(loop.var), 1), loop.extent);
    for (const NestGuard& guard : nest_.guards) {
      if (guard.depth == depth_ && guard.covers_attached_stages()) {
        runs = both(program_, runs, after(guard.condition, 1));
      }
    }
    return runs;
  }

 private:
  constexpr bool is_scaled_monotonic(ExprId moving, ExprId factor, int level) const {
    return !affects(factor) && proves_nonnegative(program_, factor) &&
           is_monotonic(moving, level + 1);
  }

  Program& program_;
  const LoopNest& nest_;
  int depth_;

 public:
  const NestLoop& loop;
};

/// Acts on a stage's `store_at`, `store_root` and `double_buffer`.
class Window {
 public:
  constexpr Window(ScheduleState& state, Nests& nests, const ReadTable& reads, OperationId id)
      : state_(state),
        program_(state.program),
        nests_(nests),
        reads_(reads),
        id_(id),
        site_(site_of(state, id)) {}

  /// `region` is what one iteration needs, and becomes what it computes. Returns what is stored.
  constexpr Region apply(Region& region, const Region& limit) {
    if (const int doubles = state_.setting(id_, Primitive::double_buffer); doubles >= 0) {
      double_buffer(state_.trace[doubles], placement() >= 0);
    }
    IntervalAnalysis between(program_);
    if (!check_placement(between)) {
      return region;
    }
    LoopNest& nest = nests_[id_];
    nest.storage_loop = storage_loop();
    const Site outside = site_of(state_, nest.storage_loop);
    Region stored = reads_.relaxed(between, region, limit);
    reads_.clip(stored, limit, outside);
    if (nest.storage_loop != state_.stage(id_).host_loop) {
      slide(region, stored);
    }
    return stored;
  }

  constexpr bool is_stored_outside() {
    IntervalAnalysis between(program_);
    return check_placement(between) && storage_loop() != state_.stage(id_).host_loop;
  }

 private:
  /// The place in the trace of the last `store_at` or `store_root`, or -1.
  constexpr int placement() const {
    return static_cast<int>(greater(state_.setting(id_, Primitive::store_at),
                                    state_.setting(id_, Primitive::store_root)));
  }

  constexpr AxisId storage_loop() const {
    const Call& call = state_.trace[placement()];
    return call.loops.empty() ? AxisId::none : call.loops[0];
  }

  /// Whether there is such a call, and it is legal. Relaxes the loops between storage and stage.
  constexpr bool check_placement(IntervalAnalysis& between) {
    if (placement() < 0 || program_.failed()) {
      return false;
    }
    const Call& call = state_.trace[placement()];
    const Site outside = site_of(state_, storage_loop());
    if (!reads_.relax_between(site_, outside, between)) {
      return refuse(
          state_, call,
          {state_[id_].name,
           " is not computed inside that loop; store it at the loop of its compute_at, or "
           "further out"});
    }
    check_serial(call, outside);
    return !program_.failed();
  }

  constexpr void check_serial(const Call& call, const Site& outside) {
    for (Site at = site_; at.stage != OperationId::none; at = site_of(state_, at.stage)) {
      for (int i = at.stage == outside.stage ? outside.depth : 0; i < at.depth; ++i) {
        if (const NestLoop& loop = nests_[at.stage].loops[i]; loop.kind == LoopKind::parallel) {
          refuse(state_, call,
                 {"the iterations of the parallel loop ", state_.axes[loop.axis].name,
                  " would share its memory; store it at that loop, or inside it"});
        }
      }
      if (at.stage == outside.stage) {
        return;
      }
    }
  }

  /// If the region moves forwards in just one dimension, an iteration starts where the last ended.
  constexpr void slide(Region& region, const Region& stored) {
    const Iterations iterations(program_, nests_, site_);
    int moving = -1;
    for (int i = 0; i < region.size(); ++i) {
      if (iterations.affects(region[i].min) || iterations.affects(region[i].max)) {
        if (moving >= 0) {
          return;
        }
        moving = i;
      }
    }
    if (moving < 0 || !iterations.run_from_start()) {
      return;
    }
    Interval window = region[moving];
    if (!iterations.is_monotonic(window.min) || !iterations.is_monotonic(window.max)) {
      // In their normal form, the ends of a ragged block show which way they move.
      window = {tidy_index(program_, window.min), tidy_index(program_, window.max)};
      if (!iterations.is_monotonic(window.min) || !iterations.is_monotonic(window.max)) {
        return;
      }
    }
    const std::int64_t size =
        fold_size(program_, greatest_value(program_, extent_of(program_, window)),
                  extent_of(program_, stored[moving]));
    for (int i = 0; size > 0 && i < state_[id_].outputs.size(); ++i) {
      nests_[id_].folds.push_back({state_[id_].outputs[i], moving, size});
    }
    const ExprId fresh =
        maximum(program_, window.min, plus(program_, iterations.after(window.max, -1), 1));
    window.min = choose(program_, iterations.is_first(), window.min, fresh);
    region[moving] = window;
  }

  constexpr void double_buffer(const Call& call, bool is_stored_apart) {
    if (site_.stage == OperationId::none || is_stored_apart) {
      refuse(state_, call, {"it needs a compute_at, and no store_at or store_root"});
      return;
    }
    const Iterations iterations(program_, nests_, site_);
    if (iterations.loop.kind == LoopKind::parallel || !iterations.run_from_start()) {
      refuse(state_, call,
             {"the iterations of ", state_.axes[iterations.loop.axis].name, " do not follow one ",
              "another, since it is parallel or skips some; choose another loop"});
      return;
    }
    nests_[id_].next_iteration_runs = iterations.next_runs();
  }

  ScheduleState& state_;
  Program& program_;
  Nests& nests_;
  const ReadTable& reads_;
  OperationId id_;
  Site site_;
};

}  // namespace weft::detail
