// Builds one stage's statement around those of the stages that it hosts.
#pragma once

#include <cstdint>

#include <weft/lower/markers.hpp>
#include <weft/lower/nest.hpp>
#include <weft/lower/tensorize.hpp>

namespace weft::detail {

/// What runs first in a loop, and the buffers that it fills.
struct Guests {
  Vector<StmtId> statements;
  Vector<BufferId> buffers;
  Vector<BufferId> lasting;  ///< Those that are allocated around the loop

  constexpr StmtId before(Program& program, StmtId body) const {
    if (statements.empty() && buffers.empty()) {
      return body;
    }
    Vector<StmtId> all = statements;
    all.push_back(body);
    return program.allocate(buffers, program.block(all));
  }
};

class StageAssembler {
 public:
  /// `guests` is indexed by the loop that hosts them.
  constexpr StageAssembler(ScheduleState& state, OperationId id, const LoopNest& nest,
                           const Arena<AxisId, Guests>& guests)
      : state_(state),
        program_(state.program),
        id_(id),
        operation_(state[id]),
        nest_(nest),
        guests_(guests) {
    for (int i = 0; operation_.has_formula() && i < operation_.outputs.size(); ++i) {
      outputs_.elements.push_back(program_.load(operation_.outputs[i], nest.coordinates));
    }
    outputs_.manner =
        state.setting(id, Primitive::non_temporal) < 0 ? Manner::plain : Manner::non_temporal;
    totals_ = outputs_;
    targets_ = outputs_;
    if (has_totals()) {
      totals_ = make_tiles(nest.results_depth, ".totals", Scope::global);
    }
    if (nest.accumulator_depth >= 0) {
      targets_ = make_tiles(nest.accumulator_depth, ".tile", Scope::local);
    }
  }

  constexpr StmtId run() { return fenced(build(0)); }

 private:
  enum class Sweep : std::uint8_t { reset, write_back, fill_empty };

  /// An element of each of some buffers, at the present point of the loops.
  struct Places {
    Vector<ExprId> elements;
    Vector<BufferId> buffers;  ///< If they are the stage's to allocate
    Manner manner = Manner::plain;
  };

  /// Whether the totals outlast the accumulator, and are not the outputs.
  constexpr bool has_totals() const {
    return nest_.results_depth >= 0 && nest_.results_depth < nest_.accumulator_depth;
  }

  constexpr StmtId build(int depth) {
    StmtId body = depth == nest_.loops.size() ? update() : main_loop(depth);
    const int accumulator = nest_.accumulator_depth;
    const bool starts =
        operation_.reduces() && depth == nest_.first_reduction(accumulator < 0 ? 0 : accumulator);
    if (depth == nest_.intrinsic_depth) {
      body = starts ? program_.block({start(depth), body}) : body;
      body = tensorizer().compute(body);
    } else if (starts) {
      body = program_.block({start(depth), body});
    }
    if (depth == accumulator) {
      const StmtId write = over_spatial_loops(depth, Sweep::write_back, write_back());
      body = program_.allocate(targets_.buffers, program_.block({body, write}));
    }
    if (depth < accumulator && depth == nest_.first_reduction(0)) {
      // With no terms there may be no first block, and so nothing to store the identity.
      const StmtId fill = over_spatial_loops(depth, Sweep::fill_empty,
                                             store_all(totals_, operation_.reducer.identity));
      body = program_.block(
          {program_.branch(nest_.no_terms, never_partitioned(program_, fill)), body});
    }
    if (depth == nest_.results_depth && has_totals()) {
      const StmtId write = over_spatial_loops(depth, Sweep::write_back, store_results(totals_));
      body = program_.allocate(totals_.buffers, program_.block({body, write}));
    }
    if (depth > 0) {
      body = guests_[nest_.loops[depth - 1].axis].before(program_, body);
    }
    for (const NestGuard& guard : nest_.guards) {
      body = guard.depth == depth && !guard.pads ? program_.branch(guard.condition, body) : body;
    }
    return body;
  }

  constexpr Tensorizer tensorizer() { return {state_, id_, nest_, targets_.elements[0]}; }

  constexpr StmtId main_loop(int position) {
    const NestLoop& loop = nest_.loops[position];
    StmtId body = in_loop(position, loop.kind, build(position + 1));
    for (const int setting : state_.stage(id_).settings) {
      const Call& call = state_.trace[setting];
      if (call.primitive == Primitive::pragma && call.loops[0] == loop.axis &&
          body != StmtId::none) {
        body =
            program_.statement(StmtKind::annotation, ExprId::none, program_.index(call.factors[0]),
                               {body}, program_.add_label(call.text));
      }
    }
    return program_.allocate(guests_[loop.axis].lasting, body);
  }

  constexpr StmtId in_loop(int position, LoopKind kind, StmtId body) {
    const bool masks = nest_.masks && kind == LoopKind::vectorized;
    return program_.loop(kind, nest_.loops[position].var, nest_.loops[position].extent,
                         kind == LoopKind::parallel ? fenced(body) : body,
                         masks ? Manner::masked : Manner::plain);
  }

  /// Each thread must order its own non-temporal stores before another reads them.
  constexpr StmtId fenced(StmtId body) {
    if (outputs_.manner != Manner::non_temporal || body == StmtId::none) {
      return body;
    }
    return program_.block({body, program_.statement(StmtKind::fence, ExprId::none, ExprId::none)});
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
      if (sweep == Sweep::reset && position == nest_.intrinsic_depth && depth < position) {
        body = tensorizer().reset(body);
      }
    }
    return body;
  }

  /// A fold goes on from the totals of the blocks before, and any other reduction starts afresh.
  constexpr StmtId start(int depth) {
    const StmtId reset =
        over_spatial_loops(depth, Sweep::reset, store_all(targets_, operation_.reducer.identity));
    if (!operation_.reducer.is_ordered || program_.is_true(is_first_block())) {
      return reset;
    }
    if (nest_.intrinsic_depth >= 0) {
      refuse(state_, state_.trace[state_.setting(id_, Primitive::tensorize)],
             {"a fold cannot go on from an accumulator in an intrinsic; call cache_write outside "
              "the whole fold"});
    }
    StmtId reload =
        over_spatial_loops(depth, Sweep::write_back, store_all(targets_, totals_.elements));
    // The loops around it run over the padding too, which has no totals.
    for (const NestGuard& guard : nest_.guards) {
      if (guard.pads && guard.depth <= depth) {
        reload = program_.branch(guard.condition, reload);
      }
    }
    return program_.block(
        {reset, program_.branch(logical_not(program_, is_first_block()), reload)});
  }

  /// Evaluates all values before it stores any, since each may read any of the places.
  constexpr StmtId store_all(const Places& places, const Vector<ExprId>& values) {
    if (places.elements.size() == 1) {
      return program_.store(places.elements[0], values[0], places.manner);
    }
    Vector<VarId> vars;
    Vector<StmtId> stores;
    for (const ExprId target : places.elements) {
      ExprId value = values[vars.size()];
      vars.push_back(program_[value].reads
                         ? program_.add_var({.name = {"value"}, .type = program_[target].type})
                         : VarId::none);
      value = vars.back() == VarId::none ? value : program_.use(vars.back());
      stores.push_back(program_.store(target, value, places.manner));
    }
    StmtId body = program_.block(stores);
    for (int i = vars.size() - 1; i >= 0; --i) {
      body = vars[i] == VarId::none ? body : program_.let(vars[i], values[i], body);
    }
    return body;
  }

  constexpr StmtId update() {
    const Formula& formula = nest_.formula;
    if (!operation_.reduces()) {
      return store_all(targets_, formula.values);
    }
    const StmtId merge =
        store_all(targets_, operation_.reducer.merge(program_, targets_.elements, formula.values));
    return formula.predicate == ExprId::none ? merge : program_.branch(formula.predicate, merge);
  }

  constexpr ExprId is_first_block() {
    ExprId first = program_.boolean(true);
    for (int i = 0; i < nest_.accumulator_depth; ++i) {
      if (nest_.loops[i].reduces) {
        first = both(program_, first,
                     equal(program_, program_.use(nest_.loops[i].var), program_.index(0)));
      }
    }
    return first;
  }

  /// The first block of a reduction stores, and later blocks merge.
  constexpr StmtId write_back() {
    if (nest_.results_depth == nest_.accumulator_depth) {
      return store_results(targets_);
    }
    const ExprId first_block = is_first_block();
    if (program_.is_true(first_block) || operation_.reducer.is_ordered) {
      return store_all(totals_, targets_.elements);
    }
    Vector<ExprId> values = operation_.reducer.merge(program_, totals_.elements, targets_.elements);
    for (int i = 0; i < values.size(); ++i) {
      values[i] = choose(program_, first_block, targets_.elements[i], values[i]);
    }
    return store_all(totals_, values);
  }

  constexpr StmtId store_results(const Places& totals) {
    LoadRewriter fill_in(program_, [&](ExprId load) {
      const int position = operation_.totals.find(program_[load].buffer());
      return position < 0 ? load : totals.elements[position];
    });
    Vector<ExprId> values;
    for (const ExprId result : nest_.formula.results) {
      values.push_back(fill_in(result));
    }
    return store_all(outputs_, values);
  }

  /// One dimension for each spatial loop inside `depth`, with the vectorized one last.
  constexpr Places make_tiles(int depth, const char* suffix, Scope scope) {
    Vector<ExprId> indices;
    Vector<ExprId> extents;
    for (const bool vectorized : {false, true}) {
      for (int i = depth; i < nest_.loops.size(); ++i) {
        const NestLoop& loop = nest_.loops[i];
        if (!loop.reduces && (loop.kind == LoopKind::vectorized) == vectorized) {
          indices.push_back(program_.use(loop.var));
          extents.push_back(capacity_for(program_, loop.extent));
        }
      }
    }
    if (extents.contains(ExprId::none)) {
      program_.fail_internally("a loop has no bound");
      extents.assign(extents.size(), program_.index(0));
    }
    Places tiles;
    for (const BufferId model :
         operation_.totals.empty() ? operation_.outputs : operation_.totals) {
      const Text& name = operation_.totals.empty() ? program_[model].name : operation_.name;
      tiles.buffers.push_back(program_.add_buffer({.name = {name, suffix},
                                                   .type = program_[model].type,
                                                   .scope = scope,
                                                   .shape = extents,
                                                   .extents = extents}));
      tiles.elements.push_back(program_.load(tiles.buffers.back(), indices));
    }
    return tiles;
  }

  ScheduleState& state_;
  Program& program_;
  OperationId id_;
  const Operation& operation_;
  const LoopNest& nest_;
  const Arena<AxisId, Guests>& guests_;
  Places outputs_;
  Places totals_;   ///< Where the blocks of a reduction meet
  Places targets_;  ///< What the innermost loop writes
};

}  // namespace weft::detail
