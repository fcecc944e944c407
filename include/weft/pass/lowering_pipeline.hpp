// What a context makes of lowering.
#pragma once

#include <weft/pass/context.hpp>
#include <weft/schedule/options.hpp>

namespace weft::detail {

inline constexpr const char* keep_steps_option = "lower.keep_schedule_steps";

/// Those that a plan starts from.
LoweringOptions lowering_options(const PassContext& context);

/// The entries of the table that are wanted, with the user's passes between them.
Pass lowering_pipeline(const LoweringOptions& options, const PassContext& context);

}  // namespace weft::detail
