// Lowering from end to end, and the one table of passes.
#pragma once

#include <weft/ir/function.hpp>
#include <weft/lower/assemble.hpp>
#include <weft/lower/bind_shared.hpp>
#include <weft/lower/check_bounds.hpp>
#include <weft/lower/check_overflow.hpp>
#include <weft/lower/common_subexpressions.hpp>
#include <weft/lower/contract.hpp>
#include <weft/lower/expand.hpp>
#include <weft/lower/flatten.hpp>
#include <weft/lower/hoist_branches.hpp>
#include <weft/lower/hoist_divisions.hpp>
#include <weft/lower/infer_bounds.hpp>
#include <weft/lower/partition.hpp>
#include <weft/lower/plan_storage.hpp>
#include <weft/lower/reuse_storage.hpp>
#include <weft/lower/settle_loops.hpp>
#include <weft/lower/signature.hpp>
#include <weft/lower/transpose_blocks.hpp>
#include <weft/lower/vectorize.hpp>
#include <weft/lower/widen_halves.hpp>

namespace weft::detail {

/// The schedule as plain loops over tensors, before any pass.
constexpr Function make_function(ScheduleState& state) {
  Function function;
  if (state.program.failed()) {
    return function;
  }
  make_signature(state, function);
  if (!state.program.failed()) {
    function.body = assemble_variants(state);
  }
  return function;
}

struct PassInput {
  Program& program;
  Function& function;
  const Target& target;
  const LoweringOptions& options;
};

struct LoweringPass {
  const char* name;
  void (*run)(const PassInput&);
};

inline constexpr LoweringPass lowering_passes[] = {
    {"remove_unit_loops",
     [](const PassInput& in) {
       in.function.body = remove_unit_loops(in.program, in.function.body);
     }},
    {"serialize_inner_loops",
     [](const PassInput& in) {
       in.function.body = serialize_inner_loops(in.program, in.function.body);
     }},
    {"reuse_storage",
     [](const PassInput& in) {
       if (in.options.reuse_storage) {
         in.function.body = reuse_storage(in.program, in.function.body);
       }
     }},
    {"plan_storage", [](const PassInput& in) { plan_storage(in.program, in.function); }},
    {"check_overflow", [](const PassInput& in) { check_overflow(in.program, in.function); }},
    {"check_bounds",
     [](const PassInput& in) {
       if (in.options.check_bounds) {
         in.function.body = check_bounds(in.program, in.function);
       }
     }},
    {"flatten",
     [](const PassInput& in) { in.function.body = flatten(in.program, in.function.body); }},
    {"expand_markers",
     [](const PassInput& in) {
       if (in.program.has_label_starting(marker_prefix)) {
         in.function.body = expand_markers(in.program, in.function.body);
       }
     }},
    {"partition_loops",
     [](const PassInput& in) {
       if (in.options.partition_loops) {
         in.function.body = partition_loops(in.program, in.function.body);
       }
     }},
    {"hoist_invariants",
     [](const PassInput& in) {
       if (in.options.hoist_invariants) {
         in.function.body = hoist_invariants(in.program, in.function.body);
       }
     }},
    {"eliminate_common_subexpressions",
     [](const PassInput& in) {
       if (in.options.eliminate_common_subexpressions) {
         in.function.body = eliminate_common_subexpressions(in.program, in.function.body);
       }
     }},
    {"widen_halves",
     [](const PassInput& in) { in.function.body = widen_halves(in.program, in.function.body); }},
    {"vectorize",
     [](const PassInput& in) {
       in.function.body = vectorize(in.program, in.target, in.function.body);
     }},
    {"hoist_branches",
     [](const PassInput& in) { in.function.body = hoist_branches(in.program, in.function.body); }},
    {"transpose_blocks",
     [](const PassInput& in) {
       in.function.body = transpose_blocks(in.program, in.function.body);
     }},
    {"hoist_divisions",
     [](const PassInput& in) {
       if (in.options.hoist_invariants) {
         in.function.body = hoist_divisions(in.program, in.function.body);
       }
     }},
    {"contract_multiply_adds",
     [](const PassInput& in) {
       if (in.target.has_fma) {
         in.function.body = contract_multiply_adds(in.program, in.function.body);
       }
     }},
    {"expand",
     [](const PassInput& in) {
       in.function.body = expand(in.program, in.target, in.function.body);
       expand_checks(in.program, in.target, in.function);
     }},
    {"bind_shared",
     [](const PassInput& in) { in.function.body = bind_shared(in.program, in.function.body); }},
};

/// Requires: the state has not been lowered before.
constexpr Function lower_schedule(ScheduleState& state) {
  Function function = make_function(state);
  for (const LoweringPass& pass : lowering_passes) {
    if (!state.program.failed()) {
      pass.run({state.program, function, state.target, state.options});
    }
  }
  return function;
}

}  // namespace weft::detail
