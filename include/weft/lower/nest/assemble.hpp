// Assembles the stages' loop nests into one statement. Each stage goes at the start of the loop
// that it is attached to, inside the allocation of its buffer:
//
//   P.compute_at(Q, i)    →    for i:
//                                allocate P
//                                (the loops of P)
//                                (the rest of Q)
//
// Stages at one loop keep their topological order, so a producer runs before its consumers.
#pragma once

#include <weft/lower/checks/signature.hpp>
#include <weft/lower/nest/assemble_stage.hpp>
#include <weft/lower/nest/in_place.hpp>
#include <weft/lower/nest/infer_bounds.hpp>
#include <weft/lower/nest/markers.hpp>

namespace weft::detail {

constexpr StmtId stage_statement(ScheduleState& state, OperationId id, const Nests& nests,
                                 Arena<AxisId, AttachedStages>& attached) {
  Program& program = state.program;
  const LoopNest& nest = nests[id];
  if (state[id].kind == OperationKind::opaque) {
    return state[id].statement;
  }
  for (const LoopHint& hint : nest.prefetches) {
    attached[hint.loop].statements.insert(0, hint.statement);
  }
  StmtId body = StageAssembler(state, id, nests, attached).run();
  if (!nest.carried_buffers.empty()) {
    body = program.allocate(nest.carried_buffers,
                            program.block({program.block(nest.first_carries), body}));
  }
  if (nest.launch == id) {
    body = nest.grid.around(program, body);
  } else if (nest.scope == MemoryScope::shared || nest.scope == MemoryScope::warp) {
    body = mark(program, together_marker, program.index(0), body);
  }
  const Vector<int>& settings = state.stage(id).settings;
  // A copy is bound by memory, and the vectorizer tests its clamps once for a whole row.
  const bool is_copy = state[id].kind == OperationKind::derived && !state[id].reduces();
  if (is_copy && state.setting(id, Primitive::pragma) < 0) {
    body = never_partitioned(program, body);
  }
  for (int i = settings.size() - 1; i >= 0; --i) {
    if (const Call& call = state.trace[settings[i]]; call.primitive == Primitive::specialize) {
      body = mark(program, specialize_marker, call.expression, body);
    }
  }
  if (nest.next_iteration_runs != ExprId::none) {
    const Site site = site_of(state, id);
    body = mark(program, ahead_marker, nest.next_iteration_runs, body,
                nests[site.stage].loops[site.depth - 1].var);
  }
  return body;
}

/// The present schedule as plain loops over tensors.
constexpr StmtId assemble(ScheduleState& state, const DeviceLowering* device, bool is_variant) {
  Program& program = state.program;
  const Vector<OperationId> operations = needed_operations(state);
  Nests nests(device);
  BoundInference inference(state, nests);
  inference.run(operations);
  if (program.failed()) {
    return StmtId::none;
  }
  StorageArrangement storage(state, operations, nests, is_variant);
  Arena<AxisId, AttachedStages> attached;
  while (attached.next_id() != state.axes.next_id()) {
    attached.add({});
  }
  // Producers come first, so the stages attached to a stage are built before it is.
  for (const OperationId id : operations) {
    if (!nests[id].computed) {
      continue;
    }
    const StmtId statement = stage_statement(state, id, nests, attached);
    attached[state.stage(id).host_loop].statements.push_back(statement);
    AttachedStages& site = attached[nests[id].storage_loop];
    for (const BufferId output : state[id].outputs) {
      if (storage.is_scratch(output)) {
        (nests[id].next_iteration_runs == ExprId::none ? site.buffers : site.lasting)
            .push_back(storage.buffer_for(output));
      }
    }
  }
  const StmtId body = attached[AxisId::none].before(program, StmtId::none);
  return storage.apply(keep_old_values(state, nests, inference.reads(), storage, body));
}

/// The first variant whose condition holds, or else the present schedule.
constexpr StmtId assemble_variants(ScheduleState& state, const DeviceLowering* device) {
  if (state.variants.empty()) {
    return assemble(state, device, false);
  }
  Program& program = state.program;
  const Decisions usual = state.decisions();
  Vector<StmtId> bodies;
  for (const Variant& variant : state.variants) {
    state.restore(variant.decisions);
    bodies.push_back(
        mark(program, assume_marker, variant.condition, assemble(state, device, true)));
  }
  state.restore(usual);
  StmtId body = assemble(state, device, false);
  for (int i = bodies.size() - 1; i >= 0; --i) {
    body = program.branch(state.variants[i].condition, bodies[i], body);
  }
  return body;
}

}  // namespace weft::detail
