// Software prefetching. Each iteration of a loop starts by requesting the cache lines that a later
// one will read. For floats, at distance 2:
//
//   for y:                         for y:
//     for x < 64: .. A[y, x]   →     for line < 4: prefetch A[y + 2, 16 * line]
//                                    for x < 64: .. A[y, x]
//
// A prefetch never faults, so it needs no guard near the end of a buffer.
#pragma once

#include <weft/lower/nest/windows.hpp>

namespace weft::detail {

/// How many indices of `dimension` share a cache line if the buffer is dense, as pixels do.
constexpr std::int64_t indices_in_line(const Program& program, const Buffer& buffer,
                                       int dimension) {
  std::int64_t bytes = size_of(buffer.type);
  for (int i = dimension + 1; i < buffer.shape.size(); ++i) {
    bytes = saturating_mul(bytes, greater(program[buffer.shape[i]].range.max, 1));
  }
  return greater(scratch_alignment / bytes, 1);
}

/// One request for each cache line of `region`, moved as `call` says.
constexpr StmtId prefetch_region(Program& program, BufferId buffer, const Region& region,
                                 const Iterations& iterations, const Call& call) {
  Vector<VarId> vars;
  Vector<ExprId> counts;
  Vector<ExprId> indices;
  for (const Interval& interval : region) {
    const std::int64_t step = indices_in_line(program, program[buffer], vars.size());
    counts.push_back(divide_up(program, extent_of(program, interval), step));
    vars.push_back(add_counter(program, {"ahead", vars.size()}, counts.back()));
    const std::int64_t distance = call.factors.back();
    ExprId first = interval.min;
    if (call.primitive == Primitive::prefetch) {
      first = iterations.after(first, distance);
    } else if (indices.size() == call.factors[0]) {  // The dimension of a `prefetch_along`
      first = plus(program, first, distance);
    }
    indices.push_back(add_scaled(program, first, program.use(vars.back()), step));
  }
  StmtId body = program.statement(StmtKind::prefetch, program.load(buffer, indices), ExprId::none);
  for (int i = vars.size() - 1; i >= 0; --i) {
    if (!program.is_constant(counts[i], 1)) {
      body = program.loop(LoopKind::serial, vars[i], counts[i], body);
    }
  }
  return body;
}

/// Whether `reader` loads `source` itself, once the inlined stages are put in their places.
constexpr bool has_in_formula(const ScheduleState& state, OperationId reader, OperationId source) {
  Vector<OperationId> parts{reader};
  for (int i = 0; i < parts.size(); ++i) {
    for (const OperationId input : state.stage(parts[i]).formula.inputs) {
      if (!is_inlined(state, input) && input == source) {
        return true;
      }
      if (is_inlined(state, input) && !parts.contains(input)) {
        parts.push_back(input);
      }
    }
  }
  return false;
}

/// Requires: every stage has been inferred.
constexpr StmtId make_prefetch(ScheduleState& state, const Nests& nests, ReadTable& reads,
                               const Call& call) {
  Program& program = state.program;
  const Site site = site_of(state, call.loops[0]);
  Vector<StmtId> statements;
  for (const BufferId buffer : state[call.other].outputs) {
    const Region whole = whole_region(program, program[buffer].shape);
    Region hull;
    bool is_read = false;
    for (const Reads& each : reads.of(call.other)) {
      is_read = (each.buffer == buffer && reads.add_to(hull, each, site, whole)) || is_read;
    }
    if (is_read) {
      reads.clip(hull, whole, site);  // An index from data may span all of its type.
      statements.push_back(
          prefetch_region(program, buffer, hull, Iterations(program, nests, site), call));
    }
  }
  // A read that the stage has in its formula may have been simplified away, and that is no mistake.
  const bool is_misplaced = statements.empty() && !has_in_formula(state, call.stage, call.other);
  if (is_misplaced || state.stage(call.other).host_loop != AxisId::none) {
    refuse(state, call,
           {state[call.other].name,
            " must be read from memory inside that loop, and be an input or computed at the root"});
  }
  return program.block(statements);
}

}  // namespace weft::detail
