// Layout rewriting for constant inputs, such as weights. A schedule's packed copy of one can be
// made once, ahead of all calls, and the kernel then takes that copy in place of the input.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <weft/autoschedule/gpu/launches.hpp>
#include <weft/module/handles.hpp>
#include <weft/schedule/cache.hpp>
#include <weft/schedule/precompute.hpp>
#include <weft/tune/task.hpp>

namespace weft::detail::tuning {

inline bool is_constant(const Operation& input, const tune::TaskOptions& options) {
  return std::ranges::count(options.constants, input.name.view()) > 0;
}

/// The constants that the rules are to pack whole.
inline Vector<OperationId> rewritten_inputs(const ScheduleState& state,
                                            const tune::TaskOptions& options) {
  Vector<OperationId> inputs;
  for (const OperationId id : state.order) {
    if (options.layout_rewriting != tune::LayoutRewriting::none &&
        is_constant(state[id], options)) {
      inputs.push_back(id);
    }
  }
  return inputs;
}

inline void precompute_constants(ScheduleState& state, const tune::TaskOptions& options) {
  for (const Call& call : state.trace) {
    if (call.primitive == Primitive::cache_read && is_constant(state[call.other], options) &&
        obstacle_to_precomputing(state, call.made.stage).empty()) {
      precompute(state, call.made.stage, {});
    }
  }
}

/// As `auto_schedule`, except that with `LayoutRewriting::beforehand` the constants come packed.
inline void schedule_by_estimate(Schedule& s, const tune::TaskOptions& options) {
  if (options.layout_rewriting != tune::LayoutRewriting::beforehand || options.constants.empty()) {
    auto_schedule(s);
    return;
  }
  ScheduleState& state = state_of(s);
  automatic::schedule_all(state, {.packed_ahead = rewritten_inputs(state, options)},
                          automatic::root_rule_for(state.target));
  precompute_constants(state, options);
}

/// The names of the copies that are precomputed, whether by the tuner, a template or a user's rule.
inline std::vector<std::string> precomputed_in(const ScheduleState& state,
                                               const tune::TaskOptions& options) {
  std::vector<std::string> names;
  for (const Call& call : state.trace) {
    if (call.primitive == Primitive::cache_read &&
        state[call.made.stage].kind == OperationKind::placeholder) {
      if (!is_constant(state[call.other], options)) {
        throw_error({"a copy of ", state[call.other].name,
                     " is precomputed; list that among the task's constants"});
      }
      names.push_back(join({state[call.made.stage].name}));
    }
  }
  return names;
}

struct PrecomputedInput {
  std::string source;
  std::vector<LayoutPart> layout;  ///< With the block size on both parts of a dimension
};

inline std::int64_t extent_in_layout(const LayoutPart& part,
                                     const std::vector<std::int64_t>& extents) {
  const std::int64_t whole = extents[static_cast<std::size_t>(part.dimension)];
  if (part.kind == LayoutPart::Kind::whole) {
    return whole;
  }
  return part.kind == LayoutPart::Kind::blocks ? (whole + part.block_size - 1) / part.block_size
                                               : part.block_size;
}

inline std::vector<PrecomputedInput> precomputed_inputs(const tune::Candidate& candidate) {
  std::vector<PrecomputedInput> inputs;
  for (const std::string& copy : candidate.precomputed) {
    // `precompute` allows the input no other copy.
    for (const TraceStep& step : HandleAccess::of(candidate.trace)) {
      if (step.primitive == Primitive::cache_read && copy == step.other.name + ".cache") {
        Vector<LayoutPart> parts;
        parts.append(step.layout.data(), static_cast<int>(step.layout.size()));
        parts = primitives::with_block_sizes(parts);
        inputs.push_back({step.other.name, {parts.begin(), parts.end()}});
        break;
      }
    }
  }
  return inputs;
}

}  // namespace weft::detail::tuning
