// Builds the pipeline of lowering passes, and their options, from a `PassContext`.
#pragma once

#include <weft/pass/context.hpp>
#include <weft/schedule/options.hpp>

namespace weft::detail {

inline constexpr const char* keep_steps_option = "lower.keep_schedule_steps";

/// The context's `lower.*` switches, which a plan may then change.
LoweringOptions lowering_options(const PassContext& context);

/// The enabled rows of `lowering_passes`, with the user's passes inserted at their phases.
Pass lowering_pipeline(const LoweringOptions& options, const PassContext& context);

}  // namespace weft::detail
