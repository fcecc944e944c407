// The rule that gives a large output non-temporal stores.
#pragma once

#include <cstdint>

#include <weft/autoschedule/job.hpp>

namespace weft::detail::automatic {

/// A line that gets both streaming and plain stores is slow, and a row's ragged ends are such
/// lines. So rows must be whole lines, or long.
constexpr ExprId has_rows_to_stream(Program& program, const Buffer& output) {
  constexpr std::int64_t long_row = 4096;
  if (output.shape.empty()) {
    return program.boolean(false);
  }
  const ExprId length = output.shape.back();
  const std::int64_t size = size_of(output.type);
  const ExprId rest = binary(program, Op::floor_mod, length, program.index(line_bytes / size));
  return either(program, at_most(program, rest, program.index(0)),
                at_most(program, program.index(long_row / size), length));
}

/// The size from which an output streams. One core gains little from a larger L3, which many share:
/// with 48 MiB on Ice Lake, a softmax of 16 MiB takes 1.7 times as long if it does not stream. But
/// with 32 MiB on Zen 5, a map of 9 MiB takes 1.5 times as long if it does.
constexpr std::int64_t streaming_bytes(const Target& target) {
  return lesser(target.l3_bytes, std::int64_t{16} << 20);
}

/// Whether a call's `output` is that large and has rows to stream; none if that is too
/// intricate to test. It divides, since the product of the extents might overflow. The answer is in
/// one quotient, because every tile tests it, and a second test costs a blur 5% on Zen 3.
constexpr ExprId outgrows_caches(Program& program, const Target& target, const Buffer& output) {
  ExprId room = program.index((streaming_bytes(target) - 1) / size_of(output.type));
  if (output.shape.size() != 1) {
    const ExprId has_rows = has_rows_to_stream(program, output);
    if (program.is_false(has_rows)) {
      return has_rows;
    }
    room = choose(program, has_rows, room, program.index(max_extent));  // No output fills that.
  }
  for (const ExprId extent : output.shape) {
    if (program[extent].depth > 2 || output.shape.size() > 8) {
      return ExprId::none;
    }
    room = binary(program, Op::floor_div, room, maximum(program, extent, program.index(1)));
  }
  return at_most(program, room, program.index(0));
}

/// An output that would only push other data out of the caches goes past them.
constexpr void stream_if_large(const Job& job) {
  ScheduleState& state = job.pipeline.state;
  const bool has_short_rows = job.pipeline.assumptions.longest != plus_infinity;
  if (!state.is_argument(job.id) || !job.pipeline.uses_of(job.id).empty() || has_short_rows) {
    return;
  }
  for (const KernelArgument& argument : state.arguments) {
    if (argument.replaces != BufferId::none && state.producer(argument.tensor) == job.id) {
      return;  // Its lines are in the cache already.
    }
  }
  const Buffer& output = state.program[job.operation().outputs[0]];
  double bytes = size_of(output.type);
  bool is_static = true;
  for (const ExprId extent : output.shape) {
    bytes = times(bytes, job.pipeline.estimate(extent));
    is_static = is_static && state.program[extent].op == Op::constant;
  }
  Program& program = state.program;
  if (is_static || job.pipeline.assumptions.advisor != nullptr) {
    const bool is_large = bytes >= static_cast<double>(streaming_bytes(state.target)) &&
                          !program.is_false(has_rows_to_stream(program, output));
    if (job.decide("streams", is_large)) {
      job.stage.non_temporal();
    }
  } else if (const ExprId is_large = outgrows_caches(program, state.target, output);
             is_large != ExprId::none && !program.is_false(is_large)) {
    job.stage.non_temporal_if(Untyped::value(state, is_large));
  }
}

}  // namespace weft::detail::automatic
