// Bound inference: works from the outputs back, giving each stage the region that its consumers
// read in one iteration of the loop that hosts it.
#pragma once

#include <weft/arith/interval.hpp>
#include <weft/lower/bind_formula.hpp>
#include <weft/lower/make_loops.hpp>
#include <weft/lower/nest.hpp>

namespace weft::detail {

class BoundInference {
 public:
  constexpr BoundInference(ScheduleState& state, Nests& nests)
      : state_(state), program_(state.program), nests_(nests), expand_(state) {
    while (nests_.next_id() != state.next_id()) {
      nests_.add({});
      reads_.add({});
    }
  }

  /// Goes through all of `operations`, which has producers first.
  constexpr void run(const Vector<OperationId>& operations) {
    for (int i = operations.size() - 1; i >= 0 && !program_.failed(); --i) {
      infer(operations[i]);
    }
  }

  /// Whether the stage is an output, or has been found to be read.
  constexpr bool is_used(OperationId id) const {
    return !reads_[id].empty() ||
           (state_[id].kind != OperationKind::placeholder && state_.is_argument(id));
  }

  /// What the stage computes in one iteration of its host; of a placeholder, what is read.
  /// Requires: the stage is used, and its consumers have been inferred.
  constexpr Region region_of(OperationId id) {
    const Operation& operation = state_[id];
    Region region = whole_region(program_, operation.shape);
    const bool is_output = operation.kind != OperationKind::placeholder && state_.is_argument(id);
    if (!is_output && operation.kind != OperationKind::opaque) {
      region = region_read(id, region);
    }
    return region;
  }

 private:
  constexpr void infer(OperationId id) {
    const Operation& operation = state_[id];
    if (operation.kind == OperationKind::placeholder || !is_used(id)) {
      return;
    }
    const Region region = region_of(id);
    if (program_.failed()) {
      return;
    }
    if (!state_.is_argument(id)) {
      size_buffers(operation, region);
    }
    LoopNest& nest = nests_[id];
    nest.computed = true;
    if (operation.kind == OperationKind::opaque) {
      for (const OperationId input : operation.formula.inputs) {
        reads_[input].push_back({id, whole_region(program_, state_[input].shape)});
      }
      return;
    }
    const Surroundings around = surroundings(id);
    if (around.loops + state_.stage(id).loops.size() > max_loop_depth) {
      program_.fail({operation.name, " is inside more than ", max_loop_depth, " loops, counting ",
                     "those of its hosts; split less, or compute it further out"},
                    operation.where);
      return;
    }
    const Vector<ExprId> reduce_values = LoopMaker(state_, id, nest).run(region, around.copies);
    bind_formula(state_, id, region, reduce_values, expand_, nest);
    note_reads(id, nest);
  }

  /// All that one consumer reads of a stage, at one point of its loops. The loops' ranges show how
  /// a stencil's clamped taps are ordered, so the box is formed before they are relaxed.
  struct Reads {
    OperationId consumer = OperationId::none;
    Region box;
  };

  /// A place in a stage's nest; the root if the stage is none.
  struct Site {
    OperationId stage;
    int depth;
  };

  /// What its hosts put around a stage.
  struct Surroundings {
    int loops;
    std::int64_t copies;  ///< That unrolling makes
  };

  constexpr void note_reads(OperationId consumer, const LoopNest& nest) {
    LoadCollector collector(program_);
    collector.visit(nest.predicate);
    for (const ExprId value : nest.values) {
      collector.visit(value);
    }
    for (const ExprId load : collector.loads()) {
      Vector<Reads>& reads = reads_[state_.producer(program_[load].buffer())];
      if (reads.empty() || reads.back().consumer != consumer) {
        reads.push_back({consumer, {}});
      }
      Region point;
      for (const Operand& index : program_[load].operands) {
        point.push_back({index.expr, index.expr});
      }
      widen(program_, reads.back().box, point, program_[program_[load].buffer()].shape);
    }
  }

  /// Relaxes the loops around `consumer`'s body that are inside `host_loop`, and assumes their
  /// guards. Returns whether the body is inside that loop at all.
  constexpr bool relax_inside(AxisId host_loop, OperationId consumer,
                              Relaxation& relaxation) const {
    const Site site = site_of(host_loop);
    for (Site at{consumer, nests_[consumer].loops.size()}; at.stage != OperationId::none;
         at = site_of(state_.stage(at.stage).host_loop)) {
      const LoopNest& nest = nests_[at.stage];
      const int outermost = at.stage == site.stage ? site.depth : 0;
      for (int i = outermost; i < at.depth; ++i) {
        relaxation.relax(nest.loops[i].var);
      }
      for (const NestGuard& guard : nest.guards) {
        if (!guard.pads && guard.depth > outermost && guard.depth <= at.depth) {
          relaxation.assume(guard.condition);
        }
      }
      if (at.stage == site.stage) {
        return site.depth <= at.depth;
      }
    }
    return host_loop == AxisId::none;
  }

  /// The hull of all reads, within the domain. Guarded reads may stray outside; they never happen.
  constexpr Region region_read(OperationId id, const Region& whole) {
    const AxisId host_loop = state_.stage(id).host_loop;
    Region hull;
    for (const Reads& reads : reads_[id]) {
      Relaxation relaxation(program_);
      if (!relax_inside(host_loop, reads.consumer, relaxation)) {
        refuse_placement(id, reads.consumer);
        return whole;
      }
      Region region;
      for (const Interval& at_point : reads.box) {
        const Interval& all = whole[region.size()];
        region.push_back(
            {simple_or(program_, relaxation.bound(at_point.min, Side::lower), all.min),
             simple_or(program_, relaxation.bound(at_point.max, Side::upper), all.max)});
      }
      widen(program_, hull, region, state_[id].shape);
    }
    clip(hull, whole, site_of(host_loop));
    return hull;
  }

  constexpr void clip(Region& region, const Region& whole, const Site& site) {
    Relaxation at_site(program_);
    for (const NestGuard& guard : nests_[site.stage].guards) {
      if (!guard.pads && guard.depth <= site.depth) {
        at_site.assume(guard.condition);
      }
    }
    for (int i = 0; i < whole.size(); ++i) {
      region[i].min = maximum(program_, region[i].min, whole[i].min);
      if (!at_site.proves_at_most(region[i].max, whole[i].max)) {
        region[i].max = minimum(program_, region[i].max, whole[i].max);
      }
    }
  }

  constexpr void refuse_placement(OperationId id, OperationId consumer) {
    refuse(state_, state_.trace[state_.stage(id).host_call],
           {state_[consumer].name, " also reads ", state_[id].name, ", from outside that loop; ",
            "compute ", state_[consumer].name, " inside it too, or choose a loop around both"});
  }

  constexpr void size_buffers(const Operation& operation, const Region& region) {
    Vector<ExprId> origin;
    Vector<ExprId> extents;
    for (const Interval& interval : region) {
      extents.push_back(allocation_for(program_, interval, operation.shape[origin.size()]));
      origin.push_back(interval.min);
    }
    for (const BufferId output : operation.outputs) {
      program_[output].origin = origin;
      program_[output].extents = extents;
    }
  }

  constexpr Surroundings surroundings(OperationId id) const {
    Surroundings around{0, 1};
    for (Site at = site_of(state_.stage(id).host_loop); at.stage != OperationId::none;
         at = site_of(state_.stage(at.stage).host_loop)) {
      around.loops += at.depth;
      for (int i = 0; i < at.depth; ++i) {
        const NestLoop& loop = nests_[at.stage].loops[i];
        around.copies *= loop.kind == LoopKind::unrolled ? program_[loop.extent].bits() : 1;
      }
    }
    return around;
  }

  constexpr Site site_of(AxisId loop) const {
    const OperationId stage = state_.axes[loop].stage;
    return {stage, state_.stage(stage).loops.find(loop) + 1};
  }

  ScheduleState& state_;
  Program& program_;
  Nests& nests_;
  Inliner expand_;
  Arena<OperationId, Vector<Reads>> reads_;
};

}  // namespace weft::detail
