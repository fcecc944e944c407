// The table of what each stage reads of the others, and the required regions that follow from it.
//
//   Q[y, x] reads P[y, x] and P[y + 2, x]    →    at one point:    [y, y + 2] × [x, x]
//                                                 with x relaxed:  [y, y + 2] × [0, n - 1]
//
// Where a bound is unknown or too complex, the end of the producer's domain is used. That only
// computes more than is needed.
#pragma once

#include <cstdint>

#include <weft/arith/tidy_bounds.hpp>
#include <weft/lower/nest/nest.hpp>
#include <weft/schedule/legality.hpp>

namespace weft::detail {

/// All that one consumer reads of a buffer, at one point of its loops. The loops' ranges show how a
/// stencil's clamped taps are ordered, so the box is formed before they are relaxed.
struct Reads {
  OperationId consumer = OperationId::none;
  BufferId buffer = BufferId::none;
  bool is_in_epilogue = false;  ///< After the consumer's reduction, and not inside it
  Region box;

  /// None stands for any output.
  constexpr bool are_of(BufferId wanted) const {
    return wanted == BufferId::none || buffer == wanted;
  }
};

class ReadTable {
 public:
  constexpr ReadTable(ScheduleState& state, const Nests& nests)
      : state_(state), program_(state.program), nests_(nests) {
    while (reads_.next_id() != state.next_id()) {
      reads_.add({});
    }
  }

  constexpr const Vector<Reads>& of(OperationId producer) const { return reads_[producer]; }

  /// Requires: the consumer's nest has its formula.
  constexpr void note_formula(OperationId consumer) {
    const Formula& formula = nests_[consumer].formula;
    LoadCollector in_update(program_);
    in_update.visit(formula.predicate);
    in_update.visit(formula.values);
    note(consumer, in_update.loads(), false);
    if (!formula.results.empty()) {
      LoadCollector in_epilogue(program_);
      in_epilogue.visit(formula.results);
      note(consumer, in_epilogue.loads(), true);
    }
    for (const OperationId input : formula.inputs) {
      if (reads_[input].empty() || reads_[input].back().consumer != consumer) {
        check_dead_read(input, consumer);
      }
    }
  }

  constexpr void note_whole(OperationId consumer, OperationId producer) {
    for (const BufferId buffer : state_[producer].outputs) {
      reads_[producer].push_back(
          {consumer, buffer, false, whole_region(program_, program_[buffer].shape)});
    }
  }

  /// What reads at a site: a stage that is attached there, or the update or the epilogue of the
  /// site's own stage.
  enum class Reader : std::uint8_t { attached_stage, update, epilogue };

  /// Relaxes the loops from `from` outwards that are inside `to`, and assumes their guards. Returns
  /// whether `from` is inside `to` at all.
  constexpr bool relax_between(Site from, const Site& to, IntervalAnalysis& intervals,
                               Reader reader = Reader::attached_stage) const {
    const bool skips_reduction = reader == Reader::epilogue;
    const bool is_own = reader != Reader::attached_stage;
    for (Site at = from; at.stage != OperationId::none; at = site_of(state_, at.stage)) {
      const LoopNest& nest = nests_[at.stage];
      const int outermost = at.stage == to.stage ? to.depth : 0;
      for (int i = outermost; i < at.depth; ++i) {
        intervals.relax(nest.loops[i].var);
      }
      for (const NestGuard& guard : nest.guards) {
        const bool is_skipped =
            guard.pads || (guard.reduces && skips_reduction && at.stage == from.stage);
        const bool is_between = guard.diverges ? at.stage == from.stage && is_own
                                               : guard.depth > outermost && guard.depth <= at.depth;
        if (!is_skipped && is_between) {
          intervals.assume(guard.condition);
        }
      }
      if (at.stage == to.stage) {
        return to.depth <= at.depth;
      }
      nest.grid.relax(intervals, MemoryScope::global);
    }
    return to.stage == OperationId::none;
  }

  /// Grows `hull` by what `reads` covers in one visit to `site`, within `limit`. Returns whether
  /// the reads are inside that site at all.
  constexpr bool add_to(Region& hull, const Reads& reads, const Site& site, const Region& limit) {
    const LoopNest& nest = nests_[reads.consumer];
    IntervalAnalysis intervals(program_);
    if (site.stage != OperationId::none && state_.target.is_gpu()) {
      const OperationId producer = state_.producer(reads.buffer);
      nests_[nests_[site.stage].launch].grid.relax(intervals, nests_[producer].scope);
    }
    const Reader reader = reads.is_in_epilogue ? Reader::epilogue : Reader::update;
    if (!relax_between({reads.consumer, nest.loops.size()}, site, intervals, reader)) {
      return false;
    }
    if (reads.is_in_epilogue && site.stage == reads.consumer && site.depth > nest.results_depth) {
      return false;  // The site is inside the reduction, and the epilogue runs after that.
    }
    extend_hull(program_, hull, relaxed(intervals, reads.box, limit), program_[reads.buffer].shape);
    return true;
  }

  /// The limit of a copy that is overrun is endless, which would make a poor bound.
  constexpr Region with_overruns(Region limit, OperationId copy) const {
    const Vector<Overrun>& overruns = nests_[copy].overruns;
    for (const Overrun& overrun : overruns) {
      std::int64_t distance = 0;
      for (const Overrun& other : overruns) {
        distance = greater(distance, other.dimension == overrun.dimension ? other.distance : 0);
      }
      limit[overrun.dimension].max =
          plus(program_, state_[copy].shape[overrun.dimension], lesser(distance, max_extent) - 1);
    }
    return limit;
  }

  /// An end that cannot be bounded simply is that of `limit`.
  constexpr Region relaxed(IntervalAnalysis& intervals, const Region& box,
                           const Region& limit) const {
    Region region;
    for (const Interval& at_point : box) {
      const Interval& all = limit[region.size()];
      const auto end = [&](ExprId index, Side side, ExprId fallback) {
        ExprId bound = intervals.bound(index, side);
        const bool is_one_point = bound == at_point.min && bound == at_point.max;
        if (bound != ExprId::none && !is_one_point && has_several_clamps(program_, bound) &&
            !state_.target.is_gpu()) {
          bound = tidy_bound(program_, bound, side);
        }
        return simple_or(program_, bound, fallback);
      };
      region.push_back(
          {end(at_point.min, Side::lower, all.min), end(at_point.max, Side::upper, all.max)});
    }
    return region;
  }

  /// Intersects `region` with `limit`. A read that would be outside it is guarded, and never runs.
  constexpr void clip(Region& region, const Region& limit, const Site& site) const {
    IntervalAnalysis at_site(program_);
    for (const NestGuard& guard : nests_[site.stage].guards) {
      if (guard.covers_attached_stages() && guard.depth <= site.depth) {
        at_site.assume(guard.condition);
      }
    }
    for (int i = 0; i < limit.size(); ++i) {
      region[i].min = maximum(program_, region[i].min, limit[i].min);
      const bool is_endless = program_.is_constant(limit[i].max, endless_extent - 1);
      if (!is_endless && !at_site.proves_at_most(region[i].max, limit[i].max)) {
        region[i].max = minimum(program_, region[i].max, limit[i].max);
      }
    }
  }

  /// The hull of all reads of the stage in one visit to its site: of `buffer`, or with none, of any
  /// output. Requires: there is one.
  constexpr Region region_read(OperationId id, BufferId buffer, const Region& limit) {
    const Site site = site_of(state_, id);
    Region finite;
    if (!nests_[id].overruns.empty()) {
      finite = with_overruns(limit, id);
    }
    const Region& fallback = finite.empty() ? limit : finite;
    Region hull;
    for (const Reads& reads : reads_[id]) {
      if (reads.are_of(buffer) && !add_to(hull, reads, site, fallback)) {
        refuse_placement(id, reads.consumer);
        return limit;
      }
      check_not_ahead(id, reads.consumer);
    }
    if (site.stage == OperationId::none) {
      simplify_bounds(program_, hull, limit);
      keep_constant_ends(id, buffer, hull);
    }
    clip(hull, limit, site);
    return hull;
  }

 private:
  /// Relaxing `block * size + i`, where the size is no constant, forgets that the last block is
  /// short. The prover does not, and an unrolled loop over the region may need its bound.
  constexpr void keep_constant_ends(OperationId id, BufferId buffer, Region& hull) const {
    for (int i = 0; i < hull.size(); ++i) {
      bool divides = false;
      for (const Reads& reads : reads_[id]) {
        divides = divides || (reads.are_of(buffer) && program_[reads.box[i].max].costly);
      }
      if (!divides || program_[hull[i].max].range.max != plus_infinity) {
        continue;
      }
      std::int64_t last = 0;
      for (const Reads& reads : reads_[id]) {
        last =
            reads.are_of(buffer) ? greater(last, greatest_value(program_, reads.box[i].max)) : last;
      }
      if (last != plus_infinity) {
        hull[i].max = minimum(program_, hull[i].max, program_.index(last));
      }
    }
  }

  constexpr void note(OperationId consumer, const Vector<ExprId>& loads, bool is_in_epilogue) {
    for (const ExprId load : loads) {
      const BufferId buffer = program_[load].buffer();
      Vector<Reads>& reads = reads_[state_.producer(buffer)];
      if (reads.empty() || reads.back().consumer != consumer || reads.back().buffer != buffer ||
          reads.back().is_in_epilogue != is_in_epilogue) {
        reads.push_back({consumer, buffer, is_in_epilogue, {}});
      }
      Region point;
      for (const Operand& index : program_[load].operands) {
        point.push_back({index.expr, index.expr});
      }
      extend_hull(program_, reads.back().box, point, program_[buffer].shape);
    }
  }

  /// The consumer's region has ruled out its reads of `id`. A stage that is attached out of its
  /// reach is refused all the same, or else splitting some other loop could make the plan illegal.
  constexpr void check_dead_read(OperationId id, OperationId consumer) {
    const StageState& stage = state_.stage(id);
    if (stage.host_loop == AxisId::none || stage.inlined || state_[id].scan != OperationId::none ||
        lives_in_scan(program_, state_[id])) {
      return;
    }
    LoadCollector loads(program_);
    loads.visit(state_.stage(consumer).formula.values);
    loads.visit(state_.stage(consumer).formula.results);
    IntervalAnalysis unused(program_);
    for (const ExprId load : loads.loads()) {
      if (state_[id].outputs.contains(program_[load].buffer()) &&
          !relax_between({consumer, nests_[consumer].loops.size()}, site_of(state_, id), unused)) {
        refuse_placement(id, consumer);
      }
    }
  }

  constexpr void refuse_placement(OperationId id, OperationId consumer) {
    const Call& call = state_.trace[state_.stage(id).host_call];
    if (consumer == call.other) {
      refuse(state_, call,
             {state_[consumer].name, " reads ", state_[id].name, " after its reduction, ",
              "outside that loop; choose a loop around the whole reduction"});
      return;
    }
    refuse(state_, call,
           {state_[consumer].name, " also reads ", state_[id].name, ", from outside that loop; ",
            "compute ", state_[consumer].name, " inside it too, or choose a loop around both"});
  }

  /// A stage with a double buffer runs an iteration before the others in its loop.
  constexpr void check_not_ahead(OperationId id, OperationId consumer) {
    for (OperationId at = consumer; at != OperationId::none;
         at = state_.axes[state_.stage(at).host_loop].stage) {
      if (nests_[at].next_iteration_runs != ExprId::none &&
          state_.stage(at).host_loop == state_.stage(id).host_loop) {
        refuse(
            state_, state_.trace[state_.setting(at, Primitive::double_buffer)],
            {"it needs ", state_[id].name, ", which is computed in the same loop but not ahead; ",
             "compute that inside ", state_[at].name, ", or further out"});
      }
    }
  }

  ScheduleState& state_;
  Program& program_;
  const Nests& nests_;
  Arena<OperationId, Vector<Reads>> reads_;
};

}  // namespace weft::detail
