// Tells a file that calls `compile` what it lacks, when it has only the run-time declarations.
#pragma once

#include <weft/schedule/schedule.hpp>

namespace weft {
namespace detail {

/// The conversion makes this overload worse than any of the real ones.
struct PlanWithoutCompiler {
  template <Plan P>
  constexpr PlanWithoutCompiler(const P& /*plan*/) {}  // NOLINT(google-explicit-constructor)
};

}  // namespace detail

template <auto... settings>
constexpr auto compile(detail::PlanWithoutCompiler /*plan*/) {
  static_assert(sizeof...(settings) < 0,
                "weft: with WEFT_SEPARATE_COMPILATION, a file that calls compile must include "
                "<weft/weft.hpp> or <weft/ops.hpp>");
  return [](const auto&... /*arguments*/) {};
}

}  // namespace weft
