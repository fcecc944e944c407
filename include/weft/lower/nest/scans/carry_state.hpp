// Keeps a small state of a scan in registers from one step to the next. Read back from the scan's
// buffer, it would wait for its own store, which takes longer than the addition of a running sum.
//
//   for t: S[t] = f(S[t - 1])    →    last = S[first - 1]
//                                     for t: last = f(last); S[t] = last
//
// Only the update's reads of its own element are replaced, and each step computes each element
// once. So `last` always equals that element of the step before. A filter of a higher order, such
// as a biquad, keeps a few steps, and each step shifts them along.
#pragma once

#include <bit>
#include <cstdint>
#include <utility>

#include <weft/arith/rewrite.hpp>
#include <weft/lower/nest/reads.hpp>

namespace weft::detail {

/// With more elements, the other work of a step hides the wait.
inline constexpr std::int64_t most_carried_elements = 64;

/// A step that is further back has had time to reach the cache.
inline constexpr int most_carried_steps = 4;

/// Copies into `last` the `region` of the step that is `distance` before the first of `steps`, and
/// zeros after that.
constexpr StmtId fill_carried(Program& program, BufferId last, BufferId state, int distance,
                              const Interval& steps, const Region& region) {
  const Vector<ExprId> shape = program[last].shape;
  Vector<ExprId> source{plus(program, steps.min, -distance)};
  Vector<ExprId> own;
  Vector<VarId> vars;
  ExprId exists = program.boolean(true);
  for (int i = 0; i < shape.size(); ++i) {
    vars.push_back(add_counter(program, {"i", i}, shape[i]));
    own.push_back(program.use(vars[i]));
    source.push_back(add(program, region[i + 1].min, own[i]));
    exists = both(program, exists, at_most(program, source.back(), region[i + 1].max));
  }
  const ExprId zero = program.constant(program[last].type, 0);
  StmtId fill = program.store(program.load(last, own),
                              choose(program, exists, program.load(state, source), zero));
  for (int i = shape.size() - 1; i >= 0; --i) {
    fill = program.loop(LoopKind::unrolled, vars[i], shape[i], fill);
  }
  return program.branch(at_most(program, steps.min, steps.max), fill);
}

/// The read by the update of `nest` of its own element, `distance` steps before.
constexpr ExprId own_element(Program& program, const LoopNest& nest, BufferId state, int distance) {
  Vector<ExprId> before = nest.coordinates;
  before[0] = plus(program, before[0], -distance);
  return program.load(state, before);
}

/// The update's read of its own element in the step before, if it makes that read and computes each
/// element exactly once; otherwise none. Requires: the nest of the update is finished.
constexpr ExprId own_previous(ScheduleState& state, const Nests& nests, OperationId scan,
                              int position) {
  Program& program = state.program;
  const ScanState& parts = state[scan].states[position];
  const OperationId update = state.producer(parts.update);
  const LoopNest& nest = nests[update];
  if (state.target.is_gpu() || !nest.computed || nest.repeats || nest.pads() ||
      nest.intrinsic_depth >= 0 || nest.accumulator_depth >= 0 || state.has_accumulators(update) ||
      state[update].outputs.size() > 1 || program[state[scan].first_step].range.min < 1) {
    return ExprId::none;
  }
  const ExprId previous = own_element(program, nest, parts.state, 1);
  return loads_in(program, nest.formula).contains(previous) ? previous : ExprId::none;
}

/// Whether a step can overwrite the one before, since each element of that is read only by the
/// update which replaces it.
constexpr bool advances_in_place(ScheduleState& state, const Nests& nests, const ReadTable& reads,
                                 OperationId scan, int position) {
  const ScanState& parts = state[scan].states[position];
  const OperationId update = state.producer(parts.update);
  const ExprId previous = own_previous(state, nests, scan, position);
  bool can = previous != ExprId::none;
  for (const Reads& each : reads.of(state.producer(parts.state))) {
    can = can && each.consumer == update;
  }
  const Vector<ExprId> loads = loads_in(state.program, nests[update].formula);
  for (const ExprId load : loads) {
    can = can && (load == previous || state.program[load].buffer() != parts.state);
  }
  return can;
}

/// Requires: the nests of the scan and of its update are finished.
constexpr void carry_state(ScheduleState& state, Nests& nests, OperationId scan, int position) {
  Program& program = state.program;
  const ScanState& parts = state[scan].states[position];
  LoopNest& nest = nests[state.producer(parts.update)];
  const ExprId previous = own_previous(state, nests, scan, position);
  if (previous == ExprId::none) {
    return;
  }
  for (const NestLoop& loop : nest.loops) {
    if (loop.kind == LoopKind::parallel) {
      return;  // Threads cannot share a register.
    }
  }
  Buffer last{.name = {state[scan].name, ".last"},
              .type = program[parts.state].type,
              .scope = Scope::local,
              .stands_for = state[scan].outputs[position],
              .may_regroup = program[state[scan].outputs[position]].may_regroup};
  Vector<ExprId> own;
  std::int64_t elements = 1;
  for (int i = 1; i < nest.limit.size(); ++i) {
    const std::int64_t extent =
        greater(greatest_value(program, extent_of(program, nest.limit[i])), 1);
    elements = saturating_mul(elements, extent);
    last.shape.push_back(program.index(extent));
    own.push_back(sub(program, nest.coordinates[i], nest.limit[i].min));
  }
  if (elements > most_carried_elements) {
    return;
  }
  if (nest.masks && !last.shape.empty()) {  // A whole register needs no mask.
    last.shape.back() = program.index(static_cast<std::int64_t>(
        std::bit_ceil(static_cast<std::uint64_t>(program[last.shape.back()].bits()))));
  }
  last.extents = last.shape;
  const std::int64_t reach = lesser(program[state[scan].first_step].range.min,
                                    lesser(most_carried_steps, most_carried_elements / elements));
  for (int distance = 1; distance <= reach; ++distance) {
    const ExprId read = own_element(program, nest, parts.state, distance);
    if (!loads_in(program, nest.formula).contains(read)) {
      break;
    }
    const BufferId buffer = program.add_buffer(Buffer(last));
    nest.carried.push_back(program.load(buffer, own));
    LoadRewriter from_register(
        program, [&](ExprId load) { return load == read ? nest.carried.back() : load; });
    map_formula(nest.formula, from_register);
    nests[scan].carried_buffers.push_back(buffer);
    nests[scan].first_carries.push_back(
        fill_carried(program, buffer, parts.state, distance, nests[scan].steps, nest.limit));
  }
}

}  // namespace weft::detail
