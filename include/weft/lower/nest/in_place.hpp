// Lowers `inout`: one buffer holds an input before the call and a result after it.
//
// The kernel works in place if no old value is read after it is overwritten. Otherwise it reads the
// old values from a copy:
//
//   new[i] = 2 * old[i]       →    X[i] = 2 * X[i]
//   new[i] = old[n - 1 - i]   →    copy = X; for i: X[i] = copy[n - 1 - i]
#pragma once

#include <weft/lower/nest/arrange_storage.hpp>
#include <weft/lower/nest/device.hpp>
#include <weft/lower/nest/reads.hpp>

namespace weft::detail {

/// Whether each of `exprs` reads `buffer` only at `element`.
constexpr bool reads_only_at(const Program& program, const Vector<ExprId>& exprs, ExprId element) {
  LoadCollector collector(program);
  collector.visit(exprs);
  for (const ExprId load : collector.loads()) {
    if (load != element && program[load].buffer() == program[element].buffer()) {
      return false;
    }
  }
  return true;
}

/// Whether no old value is read after it is overwritten. All other readers must finish before the
/// result's stage starts, and that stage must read each element only just before its one write.
constexpr bool can_work_in_place(ScheduleState& state, const Nests& nests, const ReadTable& table,
                                 const KernelArgument& argument) {
  const OperationId writer = state.producer(argument.tensor);
  const LoopNest& nest = nests[writer];
  if (!state[writer].has_formula()) {
    return false;
  }
  for (const Reads& reads : table.of(state.producer(argument.replaces))) {
    OperationId outermost = reads.consumer;
    while (site_of(state, outermost).stage != OperationId::none) {
      outermost = site_of(state, outermost).stage;
    }
    if (reads.consumer != writer) {
      if (state.order.find(outermost) >= state.order.find(writer)) {
        return false;
      }
      continue;
    }
    const bool is_elementwise =
        !state.has_accumulators(writer) && !nest.pads() && nest.intrinsic_depth < 0;
    const bool is_written_once = reads.is_in_epilogue || is_elementwise;
    const Vector<ExprId>& values =
        reads.is_in_epilogue ? nest.formula.results : nest.formula.values;
    if (nest.repeats || !is_written_once ||
        !reads_only_at(state.program, values,
                       state.program.load(argument.replaces, nest.coordinates))) {
      return false;
    }
  }
  return true;
}

/// Copies all of `from` to `to`.
constexpr StmtId copy_buffer(Program& program, BufferId from, BufferId to) {
  const Vector<ExprId> shape = program[to].shape;
  Vector<VarId> vars;
  Vector<ExprId> indices;
  for (const ExprId extent : shape) {
    vars.push_back(add_counter(program, {"i", vars.size()}, extent));
    indices.push_back(program.use(vars.back()));
  }
  const ExprId target = program.load(to, indices);
  StmtId body = program.store(target, program.load(from, indices));
  for (int i = vars.size() - 1; i >= 0; --i) {
    const LoopKind kind = i + 1 == vars.size() ? LoopKind::vectorized : LoopKind::serial;
    body = program.loop(kind, vars[i], shape[i], body);
  }
  return body;
}

/// Has the old values read from the argument itself where that is safe, and otherwise from a copy
/// that is made before `body`.
constexpr StmtId keep_old_values(ScheduleState& state, const Nests& nests, const ReadTable& reads,
                                 StorageArrangement& storage, StmtId body) {
  Program& program = state.program;
  for (const KernelArgument& argument : state.arguments) {
    if (argument.replaces == BufferId::none ||
        reads.of(state.producer(argument.replaces)).empty()) {
      continue;
    }
    if (can_work_in_place(state, nests, reads, argument)) {
      storage.redirect(argument.replaces, argument.tensor);
      continue;
    }
    Buffer old = program[argument.replaces];
    for (const ExprId extent : old.shape) {
      old.extents.push_back(at_least_zero(program, extent));
    }
    const BufferId copy = program.add_buffer(std::move(old));
    storage.redirect(argument.replaces, copy);
    const StmtId keep = state.target.is_gpu() ? nests.device->copy(program, argument.tensor, copy)
                                              : copy_buffer(program, argument.tensor, copy);
    body = program.allocate({copy}, program.block({keep, body}));
  }
  return body;
}

}  // namespace weft::detail
