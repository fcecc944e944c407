// Evaluates symbolic extents at the dims of one of a task's samples.
#pragma once

#include <string>

#include <weft/arith/estimate.hpp>
#include <weft/schedule/state.hpp>
#include <weft/tune/knobs.hpp>

namespace weft::detail::tuning {

/// A dim that `dims` lacks is taken to be 1,024.
inline IndexEstimate at_sample(ScheduleState& state, const tune::Dims& dims) {
  IndexEstimate values(state.program, 1024);
  for (const VarId var : state.parameters) {
    if (const auto found = dims.find(join({state.program[var].name}));
        found != dims.end() && state.program[var].type == Type::index) {
      values.assume(state.program.use(var), found->second);
    }
  }
  return values;
}

}  // namespace weft::detail::tuning
