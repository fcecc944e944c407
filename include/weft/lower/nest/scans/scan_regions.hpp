// Bound inference for scans: how much of each step must be computed, if only a part of the result
// is read.
//
//   S[t, i] = S[t - 1, i] + ..      reading columns [0, 3] needs only those columns of each step
//   S[t, i] = S[t - 1, n - 1 - i]   each step is computed whole
#pragma once

#include <weft/lower/nest/nest.hpp>

namespace weft::detail {

/// A step reads the one before, so its region could grow with each step. It cannot along a
/// dimension that every stage reads at its own axis alone. A union-find groups the dimensions that
/// are read at one another's axes, and each such class gets one interval; all others are computed
/// whole.
class ScanRegions {
 public:
  constexpr ScanRegions(ScheduleState& state, OperationId scan)
      : state_(state), program_(state.program), scan_(state[scan]) {
    for (const OperationId id : state.order) {
      if (state[id].scan == scan) {
        members.push_back(id);
        first_.set(id, classes_.size());
        for (int i = 0; i < state[id].shape.size(); ++i) {
          classes_.push_back({classes_.size(), false, {}});
        }
      }
    }
    for (const ScanState& each : scan_.states) {
      for (int i = 1; i < program_[each.state].shape.size(); ++i) {
        join(number(each.state, i), number(each.update, i));
      }
    }
    for (const OperationId id : members) {
      const Vector<ExprId> loads = loads_in(program_, state.stage(id).formula);
      for (const ExprId load : loads) {
        if (state[state.producer(program_[load].buffer())].scan == scan) {
          follow(id, program_[load]);
        }
      }
    }
  }

  Vector<OperationId> members;  ///< The states, and the stages of a step

  /// Notes that `region` of the scan's output number `position` is read.
  constexpr void want(int position, const Region& region) {
    for (int i = 1; i < region.size(); ++i) {
      const BufferId state = scan_.states[position].state;
      Class& own = classes_[root(number(state, i))];
      Interval& wanted = own.wanted;
      if (wanted.min == ExprId::none) {
        wanted = region[i];
        own.within = program_[state].shape[i];
      } else {
        own.within = own.within == program_[state].shape[i] ? own.within : ExprId::none;
        wanted.min = minimum(program_, wanted.min, region[i].min);
        wanted.max = maximum(program_, wanted.max, region[i].max);
      }
    }
  }

  /// What a member may compute or be read at, over the steps in `time`.
  constexpr Region limit(OperationId id, const Interval& time) const {
    Region region = whole_region(program_, state_[id].shape);
    region[0] = time;
    for (int i = 1; i < region.size(); ++i) {
      if (const Class& own = classes_[root(first_.get(id) + i)];
          !own.spreads && own.wanted.min != ExprId::none) {
        const bool is_within = own.within == state_[id].shape[i];
        region[i] = {own.wanted.min,
                     is_within ? own.wanted.max : minimum(program_, own.wanted.max, region[i].max)};
      }
    }
    return region;
  }

 private:
  struct Class {
    int parent = 0;
    bool spreads = false;
    Interval wanted;
    ExprId within = ExprId::none;  ///< An extent that `wanted` has been clipped to
  };

  constexpr int number(BufferId buffer, int dimension) const {
    return first_.get(state_.producer(buffer)) + dimension;
  }

  constexpr int root(int number) const {
    while (classes_[number].parent != number) {
      number = classes_[number].parent;
    }
    return number;
  }

  constexpr void join(int a, int b) {
    Class& kept = classes_[root(a)];
    Class& merged = classes_[root(b)];
    kept.spreads = kept.spreads || merged.spreads;
    merged.parent = kept.parent;
  }

  constexpr void follow(OperationId reader, const ExprNode& load) {
    for (int i = 1; i < load.operands.count; ++i) {
      const ExprNode& index = program_[load.index(i)];
      if (const int axis = index.op == Op::variable ? state_[reader].axes.find(index.var()) : -1;
          axis > 0) {
        join(number(load.buffer(), i), first_.get(reader) + axis);
      } else {
        classes_[root(number(load.buffer(), i))].spreads = true;
      }
    }
  }

  ScheduleState& state_;
  Program& program_;
  const Operation& scan_;
  IdMap<OperationId, int> first_;  ///< The number of each member's first dimension
  Vector<Class> classes_;
};

}  // namespace weft::detail
