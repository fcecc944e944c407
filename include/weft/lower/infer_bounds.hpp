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

  /// Requires: every consumer of the stage has been through here.
  constexpr void infer(OperationId id) {
    const Operation& operation = state_[id];
    const bool is_output = state_.is_argument(id);
    if (operation.kind == OperationKind::placeholder || (!is_output && reads_[id].empty())) {
      return;
    }
    Region region = domain(operation);
    if (!is_output && operation.kind != OperationKind::opaque) {
      region = region_read(id, region);
    }
    if (program_.failed()) {
      return;
    }
    if (!is_output) {
      size_buffers(operation, region);
    }
    LoopNest& nest = nests_[id];
    nest.computed = true;
    if (operation.kind == OperationKind::opaque) {
      for (const OperationId input : operation.formula.inputs) {
        reads_[input].push_back({id, ExprId::none});
      }
      return;
    }
    const Vector<ExprId> reduce_values = LoopMaker(state_, id, nest).run(region);
    bind_formula(state_, id, region, reduce_values, expand_, nest);
    note_reads(id, nest);
  }

 private:
  struct Read {
    OperationId consumer;
    ExprId load;  ///< None if the consumer reads anywhere it likes
  };

  /// A place in a stage's nest; the root if the stage is none.
  struct Site {
    OperationId stage;
    int depth;
  };

  constexpr Region domain(const Operation& operation) {
    Region region;
    for (const ExprId extent : operation.shape) {
      region.push_back({program_.index(0), plus(program_, extent, -1)});
    }
    return region;
  }

  constexpr void note_reads(OperationId consumer, const LoopNest& nest) {
    LoadCollector collector(program_);
    collector.visit(nest.predicate);
    for (const ExprId value : nest.values) {
      collector.visit(value);
    }
    for (const ExprId load : collector.loads()) {
      reads_[state_.producer(program_[load].buffer())].push_back({consumer, load});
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
    for (const Read& read : reads_[id]) {
      Relaxation relaxation(program_);
      if (!relax_inside(host_loop, read.consumer, relaxation)) {
        refuse_placement(id, read.consumer);
        return whole;
      }
      for (int i = 0; i < whole.size(); ++i) {
        Interval interval = read.load == ExprId::none
                                ? whole[i]
                                : relaxation.interval(program_[read.load].index(i));
        interval.min = interval.min == ExprId::none ? whole[i].min : interval.min;
        interval.max = interval.max == ExprId::none ? whole[i].max : interval.max;
        if (i == hull.size()) {
          hull.push_back(interval);
        } else {
          hull[i].min = minimum(program_, hull[i].min, interval.min);
          hull[i].max = maximum(program_, hull[i].max, interval.max);
        }
      }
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
      const ExprId whole = at_least_zero(program_, operation.shape[origin.size()]);
      const ExprId capacity = capacity_for(program_, extent_of(program_, interval));
      origin.push_back(interval.min);
      if (capacity == ExprId::none || program_[capacity].op == Op::constant) {
        extents.push_back(capacity == ExprId::none ? whole : capacity);
      } else {
        extents.push_back(minimum(program_, capacity, whole));
      }
    }
    for (const BufferId output : operation.outputs) {
      program_[output].origin = origin;
      program_[output].extents = extents;
    }
  }

  constexpr Site site_of(AxisId loop) const {
    const OperationId stage = state_.axes[loop].stage;
    return {stage, state_.stage(stage).loops.find(loop) + 1};
  }

  ScheduleState& state_;
  Program& program_;
  Nests& nests_;
  Inliner expand_;
  Arena<OperationId, Vector<Read>> reads_;
};

/// `operations` has producers first.
constexpr void infer_bounds(ScheduleState& state, const Vector<OperationId>& operations,
                            Nests& nests) {
  BoundInference inference(state, nests);
  for (int i = operations.size() - 1; i >= 0 && !state.program.failed(); --i) {
    inference.infer(operations[i]);
  }
}

}  // namespace weft::detail
