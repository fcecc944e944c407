// Puts the nests together into statements: each stage inside the loop that hosts it.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/lower/nest.hpp>

namespace weft::detail {

/// Builds one stage's statement around those of the stages that it hosts.
class StageAssembler {
 public:
  /// What runs first in a loop, and the buffers that it fills.
  struct Guests {
    Vector<StmtId> statements;
    Vector<BufferId> buffers;

    constexpr StmtId before(Program& program, StmtId body) const {
      if (statements.empty()) {
        return body;
      }
      Vector<StmtId> all = statements;
      all.push_back(body);
      return program.allocate(buffers, program.block(all));
    }
  };

  /// `guests` is indexed by the loop that hosts them.
  constexpr StageAssembler(Program& program, const Operation& operation, const LoopNest& nest,
                           const Arena<AxisId, Guests>& guests)
      : program_(program), operation_(operation), nest_(nest), guests_(guests) {
    for (const BufferId output : operation.outputs) {
      outputs_.push_back(program.load(output, nest.coordinates));
    }
    targets_ = outputs_;
    if (nest.accumulator_depth >= 0) {
      make_accumulators();
    }
  }

  constexpr StmtId build(int depth = 0) {
    const bool innermost = depth == nest_.loops.size();
    StmtId body = innermost ? update() : in_loop(depth, nest_.loops[depth].kind, build(depth + 1));
    const int accumulator = nest_.accumulator_depth;
    if (operation_.reduces() && depth == nest_.first_reduction(accumulator < 0 ? 0 : accumulator)) {
      const StmtId reset = store_all(targets_, operation_.reducer.identity);
      body = program_.block({over_spatial_loops(depth, Sweep::reset, reset), body});
    }
    if (depth == accumulator) {
      const StmtId write = over_spatial_loops(depth, Sweep::write_back, write_back());
      body = program_.allocate(accumulators_, program_.block({body, write}));
    }
    if (depth < accumulator && depth == nest_.first_reduction(0)) {
      // With no terms there may be no first block, and so nothing to store the identity.
      const StmtId reset = store_all(outputs_, operation_.reducer.identity);
      const StmtId fill = over_spatial_loops(depth, Sweep::fill_empty, reset);
      body = program_.block({program_.branch(nest_.no_terms, fill), body});
    }
    if (depth > 0) {
      body = guests_[nest_.loops[depth - 1].axis].before(program_, body);
    }
    for (const NestGuard& guard : nest_.guards) {
      body = guard.depth == depth && !guard.pads ? program_.branch(guard.condition, body) : body;
    }
    return body;
  }

 private:
  enum class Sweep : std::uint8_t { reset, write_back, fill_empty };

  constexpr StmtId in_loop(int position, LoopKind kind, StmtId body) {
    return program_.loop(kind, nest_.loops[position].var, nest_.loops[position].extent, body);
  }

  /// `body` inside a copy of the spatial loops from `depth` inwards.
  constexpr StmtId over_spatial_loops(int depth, Sweep sweep, StmtId body) {
    for (int position = nest_.loops.size() - 1; position >= depth; --position) {
      for (const NestGuard& guard : nest_.guards) {
        if (guard.depth == position + 1 && !guard.reduces &&
            (!guard.pads || sweep != Sweep::reset)) {
          body = program_.branch(guard.condition, body);
        }
      }
      if (const NestLoop& loop = nest_.loops[position]; !loop.reduces) {
        body = in_loop(position, sweep == Sweep::fill_empty ? LoopKind::serial : loop.kind, body);
      }
    }
    return body;
  }

  /// Evaluates all values before it stores any, since each may read any of the targets.
  constexpr StmtId store_all(const Vector<ExprId>& targets, const Vector<ExprId>& values) {
    if (targets.size() == 1) {
      return program_.store(targets[0], values[0]);
    }
    Vector<VarId> vars;
    Vector<StmtId> stores;
    for (const ExprId target : targets) {
      vars.push_back(program_.add_var({.name = {"value"}, .type = program_[target].type}));
      stores.push_back(program_.store(target, program_.use(vars.back())));
    }
    StmtId body = program_.block(stores);
    for (int i = vars.size() - 1; i >= 0; --i) {
      body = program_.let(vars[i], values[i], body);
    }
    return body;
  }

  constexpr StmtId update() {
    if (!operation_.reduces()) {
      return store_all(targets_, nest_.values);
    }
    const StmtId merge =
        store_all(targets_, operation_.reducer.merge(program_, targets_, nest_.values));
    return nest_.predicate == ExprId::none ? merge : program_.branch(nest_.predicate, merge);
  }

  /// The first block of a reduction stores, and later blocks merge.
  constexpr StmtId write_back() {
    ExprId first_block = program_.boolean(true);
    for (int i = 0; i < nest_.accumulator_depth; ++i) {
      if (nest_.loops[i].reduces) {
        const ExprId at_start =
            equal(program_, program_.use(nest_.loops[i].var), program_.index(0));
        first_block = both(program_, first_block, at_start);
      }
    }
    if (program_.is_true(first_block)) {
      return store_all(outputs_, targets_);
    }
    Vector<ExprId> values = operation_.reducer.merge(program_, outputs_, targets_);
    for (int i = 0; i < values.size(); ++i) {
      values[i] = choose(program_, first_block, targets_[i], values[i]);
    }
    return store_all(outputs_, values);
  }

  /// One dimension for each spatial loop inside, with the vectorized one last.
  constexpr void make_accumulators() {
    Vector<ExprId> indices;
    Vector<ExprId> extents;
    for (const bool vectorized : {false, true}) {
      for (int i = nest_.accumulator_depth; i < nest_.loops.size(); ++i) {
        const NestLoop& loop = nest_.loops[i];
        if (!loop.reduces && (loop.kind == LoopKind::vectorized) == vectorized) {
          indices.push_back(program_.use(loop.var));
          extents.push_back(capacity_for(program_, loop.extent));
        }
      }
    }
    if (extents.contains(ExprId::none)) {
      program_.fail_internally("a loop has no bound");
      return;
    }
    for (int i = 0; i < targets_.size(); ++i) {
      const Buffer& output = program_[operation_.outputs[i]];
      accumulators_.push_back(program_.add_buffer({.name = {output.name, ".tile"},
                                                   .type = output.type,
                                                   .scope = Scope::local,
                                                   .shape = extents,
                                                   .extents = extents}));
      targets_[i] = program_.load(accumulators_.back(), indices);
    }
  }

  Program& program_;
  const Operation& operation_;
  const LoopNest& nest_;
  const Arena<AxisId, Guests>& guests_;
  Vector<ExprId> outputs_;  ///< The elements being computed
  Vector<ExprId> targets_;  ///< Where they are built up: the same, or in the accumulators
  Vector<BufferId> accumulators_;
};

/// `operations` has producers first, so a stage's guests are built before it is.
constexpr StmtId assemble(ScheduleState& state, const Vector<OperationId>& operations,
                          const Nests& nests) {
  Program& program = state.program;
  Arena<AxisId, StageAssembler::Guests> guests;
  while (guests.next_id() != state.axes.next_id()) {
    guests.add({});
  }
  for (const OperationId id : operations) {
    if (!nests[id].computed) {
      continue;
    }
    const Operation& operation = state[id];
    StageAssembler::Guests& site = guests[state.stage(id).host_loop];
    site.statements.push_back(operation.kind == OperationKind::opaque
                                  ? operation.statement
                                  : StageAssembler(program, operation, nests[id], guests).build());
    if (!state.is_argument(id)) {
      site.buffers.append(operation.outputs);
    }
  }
  return guests[AxisId::none].before(program, StmtId::none);
}

}  // namespace weft::detail
