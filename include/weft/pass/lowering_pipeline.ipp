// Wraps each row of the table in lower/passes.hpp as a `Pass`, and each of its switches as an
// option. Users can then instrument, disable and extend lowering, while `compile` walks the same
// table directly.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weft/lower/gpu/lowering.hpp>
#include <weft/lower/passes.hpp>
#include <weft/module/structure.hpp>
#include <weft/pass/lowering_pipeline.hpp>
#include <weft/pass/renumber.hpp>
#include <weft/support/compiler.hpp>
#include <weft/text/print.hpp>

namespace weft::detail {

inline constexpr const char* added_passes_option = "lower.add_passes";
inline constexpr int last_phase = 3;

static_assert(std::size(lowering_passes) < 64, "A function has a bit for each.");

inline std::string option_name(const LoweringSwitch& each) { return join({"lower.", each.name}); }

/// Whether the pass at `position` has yet to run. Throws if it would run out of order, since each
/// pass relies on the form that those before it leave.
inline bool is_due(std::size_t position, const LoweredFunction& function) {
  const char* name = lowering_passes[position].name;
  if (const std::uint64_t from_here = function.passes_run >> position; from_here != 0) {
    if ((from_here & 1U) == 0) {
      throw_error({"the pass ", name, " is too late for function ", function.name, ", since one ",
                   "that follows it has run; list it in required_passes, and run none of ",
                   "lowering's passes from a phase before its place"});
    }
    return false;
  }
  for (std::size_t i = 0; i < position; ++i) {
    if (lowering_passes[i].level == essential && (function.passes_run >> i & 1U) == 0) {
      throw_error({"the pass ", name, " is too early for function ", function.name, ", since ",
                   lowering_passes[i].name, " has not run; use it at a later phase"});
    }
  }
  return true;
}

inline ir::Function run_entry(std::size_t position, const ir::Function& function) {
  const LoweringPass& entry = lowering_passes[position];
  LoweredFunction lowered = *HandleAccess::of(function);
  if (std::exchange(lowered.is_edited, false)) {
    ir::verify(function);
    if (lowered.code.form == Form::scalars) {
      lowered.code.body = Renumbering(*lowered.program.lock()).visit(lowered.code.body);
    }
  }
  if (entry.changes_buffers) {
    // An instrument may have kept the function, which must not change.
    lowered.program = SharedProgram(lowered.program.copy());
  }
  if (!entry.is_for_gpu || lowered.target.is_gpu()) {
    entry.run({*lowered.program.lock(), lowered.code, lowered.target, &gpu_lowering});
  }
  lowered.passes_run |= std::uint64_t{1} << position;
  return HandleAccess::make<ir::Function>(std::move(lowered));
}

inline bool is_finished(const ir::Function& function) {
  return HandleAccess::of(function)->code.form == Form::finished;
}

/// In a pipeline, it skips any finished function that a user's pass has added to the module.
inline Pass entry_as_pass(std::size_t position, bool is_in_pipeline) {
  const LoweringPass& entry = lowering_passes[position];
  const auto run = [=](const ir::Function& function) {
    const bool is_done = is_in_pipeline && is_finished(function);
    if (is_done || !is_due(position, *HandleAccess::of(function))) {
      return function;
    }
    return run_entry(position, function);
  };
  return function_pass({entry.name, std::max(entry.level, 0), {}, entry.level == essential}, run);
}

/// Verifies the IR after a user's pass, so that an error names that pass and not the next. It has
/// no name, so instruments do not see it.
inline Pass check_after(const std::string& name, int phase) {
  const auto check = [=](const AnyModule& module, const PassContext& /*context*/) {
    verify_or_blame(
        module, {name.empty() ? "a pass" : "the pass ", name, " broke the IR at phase ", phase});
    return module;
  };
  return {{}, check};
}

inline std::vector<Pass> wanted_passes(const LoweringOptions& options, const PassContext& context) {
  const auto added = context.config<PhasedPasses>(added_passes_option);
  std::vector<Pass> passes;
  for (std::size_t position = 0; const LoweringPass& entry : lowering_passes) {
    if (entry.is_wanted(options) || context.is_required(entry.name)) {
      passes.push_back(entry_as_pass(position, true));
    }
    for (const auto& [phase, pass] : added) {
      if (std::min(phase, last_phase) == entry.next_phase) {
        passes.insert(passes.end(), {pass, check_after(pass.info().name, entry.next_phase)});
      }
    }
    ++position;
  }
  return passes;
}

inline PassInfo pipeline_info() { return {.name = "lower", .is_essential = true}; }

WEFT_API Pass lowering_pipeline(const LoweringOptions& options, const PassContext& context) {
  return Sequential(pipeline_info(), wanted_passes(options, context));
}

WEFT_API LoweringOptions lowering_options(const PassContext& context) {
  LoweringOptions options;
  for (const LoweringSwitch& each : lowering_switches) {
    options.*each.field = context.config<bool>(option_name(each));
  }
  return options;
}

WEFT_API std::vector<Pass> built_in_passes() {
  const auto finish = [](const Module& module, const PassContext& context) {
    return std::ranges::all_of(module, is_finished)
               ? module
               : Sequential(wanted_passes(lowering_options(context), context))(module);
  };
  std::vector<Pass> passes{module_pass(pipeline_info(), finish)};
  for (std::size_t position = 0; position < std::size(lowering_passes); ++position) {
    passes.push_back(entry_as_pass(position, false));
  }
  return passes;
}

WEFT_API std::vector<ConfigInfo> built_in_configs() {
  std::vector<ConfigInfo> all{
      describe_config(added_passes_option, PhasedPasses{}, "Passes to run at phases 0 to 3."),
      describe_config(keep_steps_option, false,
                      "Keeps the loops after each primitive, for schedule_steps.")};
  for (const LoweringSwitch& each : lowering_switches) {
    all.push_back(describe_config(option_name(each), LoweringOptions{}.*each.field, each.meaning));
  }
  return all;
}

}  // namespace weft::detail
