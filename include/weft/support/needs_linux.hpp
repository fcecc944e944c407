// The error of the features that start processes, load libraries or lock files, on other systems.
#pragma once

#include <weft/platform/system.hpp>
#include <weft/support/error.hpp>

namespace weft::detail {

/// Always inlined, so that other systems drop the code after it even in a debugging build.
[[gnu::always_inline]] inline void require_linux([[maybe_unused]] const char* feature) {
  if constexpr (!platform::is_linux) {
    throw_error({feature, " needs Linux; on this system, run a plan with compile or interpret, ",
                 "and a graph with graph::evaluate"});
  }
}

}  // namespace weft::detail
