// Images, and what `auto_schedule` makes of a pipeline over them.
#pragma once

#include <cstdint>
#include <string>

#include <weft/explain.hpp>
#include <weft/ops.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

namespace choices {

using namespace weft;
using harness::Lowered;

inline constexpr auto h = dim("h");
inline constexpr auto w = dim("w");
inline constexpr auto rgb = placeholder<std::uint8_t>("rgb", h, w, 3);
inline constexpr auto grey = placeholder<float>("grey", h, w.about(1000));

/// Checks the result on a small image, and returns the schedule.
template <class... Arguments>
std::string schedule_of(const Arguments&... arguments) {
  const AnyPlan plan = [&](Schedule& s) {
    s.args(arguments...);
    auto_schedule(s);
  };
  const Lowered lowered(plan);
  CHECK(lowered.is_right({{"h", 9}, {"w", 37}}, harness::dense));
  CHECK(lowered.is_right({{"h", 4}, {"w", 3}}));
  return to_cpp(trace_of(plan, cpu::avx2()));
}

}  // namespace choices
