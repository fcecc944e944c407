// Builds one stage's loops, around the stages that are attached to them. A reduction gets an
// initialization and an update, and with `cache_write` a tile of accumulators and a write-back:
//
//   for jo:                            for jo:
//     for k, ji:                 →       for ji: tile[ji] = 0
//       C[jo, ji] += f(jo, ji, k)        for k, ji: tile[ji] += f(jo, ji, k)
//                                        for ji: C[jo, ji] = tile[ji]
//
// If a reduction loop is outside the tile, its first iteration stores the tile and later ones merge
// it. An epilogue is applied once, when the whole reduction is done.
#pragma once

#include <weft/lower/nest/device.hpp>
#include <weft/lower/nest/markers.hpp>
#include <weft/lower/nest/nest.hpp>
#include <weft/lower/nest/reductions/ascending_positions.hpp>
#include <weft/lower/nest/reductions/long_sums.hpp>
#include <weft/lower/nest/reductions/narrow_loops.hpp>
#include <weft/lower/nest/store_all.hpp>
#include <weft/lower/nest/tensorize.hpp>
#include <weft/lower/nest/tiles.hpp>

namespace weft::detail {

/// The stages that are attached to one loop, and the buffers that they fill.
struct AttachedStages {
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
  /// `attached` has the attached stages of each loop.
  constexpr StageAssembler(ScheduleState& state, OperationId id, const Nests& nests,
                           const Arena<AxisId, AttachedStages>& attached)
      : state_(state),
        program_(state.program),
        id_(id),
        operation_(state[id]),
        nests_(nests),
        nest_(nests[id]),
        attached_(attached) {
    for (int i = 0; operation_.has_formula() && i < operation_.outputs.size(); ++i) {
      outputs_.elements.push_back(program_.load(operation_.outputs[i], nest_.coordinates));
    }
    outputs_.flag = is_asynchronous() ? StmtFlag::asynchronous : StmtFlag::plain;
    outputs_.streams = streams_;
    partials_ = outputs_;
    targets_ = outputs_;
    if (has_partials()) {
      partials_ = tiles_.make(nest_.results_depth, ".partials", Scope::global);
    }
    if (nest_.accumulator_depth >= 0) {
      targets_ = tiles_.make(nest_.accumulator_depth, ".tile", Scope::local);
    }
    if (nest_.tensor_core_depth >= 0) {
      fragment_depth_ = nests.device->fragment_depth(state, nest_);
    }
    if (state_.has_accumulators(id_)) {
      if (nest_.launch != OperationId::none) {
        uniform_ = nests.device->find_uniform_accumulators(state, nests, id, targets_.elements);
        targets_.elements = uniform_.elements;
      }
      const auto depth = static_cast<int>(greater(nest_.accumulator_depth, 0));
      term_carries_.plan(operation_.reducer, nest_, targets_,
                         {depth, nest_.loops.size(), terms_between_carries, narrower_.scatters(),
                          narrower_.last_from_data()});
      block_carries_.plan(operation_.reducer, nest_, partials_, {0, depth, blocks_between_carries});
    }
  }

  constexpr StmtId run() { return tiles_.fenced(build(0)); }

 private:
  /// What a block computes an iteration ahead is not read before the next barrier.
  constexpr bool is_asynchronous() const {
    const bool is_in_block = nest_.scope == MemoryScope::shared || nest_.scope == MemoryScope::warp;
    return state_.target.is_gpu() && is_in_block && nest_.next_iteration_runs != ExprId::none &&
           !state_.has_accumulators(id_);
  }

  /// The condition under which the outputs get non-temporal stores; none if they never do.
  constexpr ExprId streaming_condition() const {
    if (state_.target.is_gpu() || state_.stage(id_).settings.empty()) {
      return ExprId::none;
    }
    if (state_.setting(id_, Primitive::non_temporal) >= 0) {
      return program_.boolean(true);
    }
    const int position = state_.setting(id_, Primitive::non_temporal_if);
    return position < 0 ? ExprId::none : state_.trace[position].expression;
  }

  /// Whether partial results need a buffer between tiles. The outputs cannot hold them when there
  /// is an epilogue.
  constexpr bool has_partials() const {
    return nest_.results_depth >= 0 && nest_.results_depth < nest_.accumulator_depth;
  }

  constexpr StmtId inside(int depth) {
    if (depth == nest_.tensor_core_depth) {
      return nests_.device->multiply_fragments(tensor_core_tile());
    }
    return depth == nest_.loops.size() ? update() : main_loop(depth);
  }

  constexpr StmtId build(int depth) {
    StmtId body = inside(depth);
    const int accumulator = nest_.accumulator_depth;
    const bool starts = state_.has_accumulators(id_) && depth == start_depth();

    if (depth == uniform_.depth) {
      body = program_.block({body, update_some(false)});
    }
    if (depth == fragment_depth_) {
      body = nests_.device->load_fragments(tensor_core_tile(), body);
    }
    if (depth == nest_.intrinsic_depth) {
      body = starts ? program_.block({start(depth), body}) : body;
      body = tensorizer().compute(body);
    } else if (starts) {
      body = program_.block({start(depth), body});
    }
    body = term_carries_.around(depth, body);
    if (depth == accumulator) {
      const StmtId write = tiles_.sweep(depth, real_points, write_back());
      body = program_.allocate(targets_.buffers, program_.block({body, exchange(depth), write}));
    }
    if (depth < accumulator && depth == nest_.first_reduction(0)) {
      // With no terms there may be no first block, and so nothing to store the identity.
      const StmtId fill = tiles_.sweep(depth, real_points_serially,
                                       store_all(partials_, operation_.reducer.identity));
      body = program_.block(
          {program_.branch(nest_.no_terms, never_partitioned(program_, fill)), body});
    }
    body = block_carries_.around(depth, body);
    if (depth == nest_.results_depth && has_partials()) {
      const StmtId write = tiles_.sweep(depth, real_points, store_results(partials_));
      body = program_.allocate(partials_.buffers, program_.block({body, write}));
    }
    if (depth == nest_.loops.size()) {
      body = guarded(depth, true, body);
    }
    if (depth > 0) {
      body = attached_[nest_.loops[depth - 1].axis].before(program_, body);
    }
    return with_carries(depth, guarded(depth, false, body));
  }

  /// A carry that is due is made even if a guard has skipped the term.
  constexpr StmtId with_carries(int depth, StmtId body) {
    const Carries& level = depth > nest_.accumulator_depth ? term_carries_ : block_carries_;
    StmtId carries = level.after(depth);
    if (carries == StmtId::none) {
      return body;
    }
    for (const NestGuard& guard : nest_.guards) {
      if (guard.depth == depth && !guard.pads && !guard.reduces) {
        carries = program_.branch(guard.condition, carries);
      }
    }
    return program_.block({body, carries});
  }

  constexpr StmtId guarded(int depth, bool divergent, StmtId body) {
    for (const NestGuard& guard : nest_.guards) {
      if (guard.depth == depth && !guard.pads && guard.diverges == divergent) {
        body = program_.branch(guard.condition, body);
      }
    }
    return body;
  }

  /// Where a reduction takes its identity.
  constexpr int start_depth() const {
    const int depth =
        nest_.first_reduction(nest_.accumulator_depth < 0 ? 0 : nest_.accumulator_depth);
    return fragment_depth_ >= 0 && fragment_depth_ < depth ? fragment_depth_ : depth;
  }

  constexpr TensorCoreTile tensor_core_tile() {
    return {state_, nests_, id_, targets_.elements[0], fragments_};
  }

  /// The cross-thread reduction, which leaves its result in the first thread of each group.
  constexpr StmtId exchange(int depth) {
    if (nest_.crossed.empty()) {
      return StmtId::none;
    }
    const StmtId reduction =
        nests_.device->reduce_across_threads(state_, nests_, id_, targets_.elements);
    return tiles_.sweep(depth, {.covers_padding = true, .keeps_vectors = false}, reduction);
  }

  constexpr Tensorizer tensorizer() { return {state_, id_, nest_, targets_.elements[0]}; }

  constexpr StmtId main_loop(int position) {
    const NestLoop& loop = nest_.loops[position];
    StmtId body = narrowed(position, build(position + 1));
    for (const int setting : state_.stage(id_).settings) {
      const Call& call = state_.trace[setting];
      if (call.primitive == Primitive::pragma && call.loops[0] == loop.axis &&
          body != StmtId::none) {
        body =
            program_.statement(StmtKind::annotation, ExprId::none, program_.index(call.factors[0]),
                               {body}, program_.add_label(call.text));
      }
    }
    return program_.allocate(attached_[loop.axis].lasting, body);
  }

  constexpr StmtId narrowed(int position, StmtId body) const {
    const NestLoop& loop = nest_.loops[position];
    for (const NarrowLoop& narrow : narrower_.loops) {
      if (narrow.position == position) {
        body = loop.reduces ? program_.loop(loop.kind, loop.var, narrow.extent, body)
                            : program_.let(loop.var, narrow.value, body);
        return program_.branch(narrow.condition, body);
      }
    }
    return tiles_.in_loop(position, loop.kind, body);
  }

  constexpr StmtId reset_targets(int depth) {
    StmtId body = store_all(targets_, operation_.reducer.identity);
    int end = nest_.loops.size();
    if (depth < nest_.intrinsic_depth) {
      end = nest_.intrinsic_depth;
      body = tensorizer().reset(tiles_.sweep(end, whole_tile, body));
    }
    return tiles_.sweep(depth, end, whole_tile, body);
  }

  /// A fold resumes from the result of the blocks before, and any other reduction starts afresh.
  constexpr StmtId start(int depth) {
    const StmtId reset = reset_targets(depth);
    if (!operation_.reducer.is_ordered || program_.is_true(is_first_block())) {
      return reset;
    }
    if (nest_.intrinsic_depth >= 0) {
      refuse(state_, state_.trace[state_.setting(id_, Primitive::tensorize)],
             {"a fold cannot go on from an accumulator in an intrinsic; call cache_write outside "
              "the whole fold"});
    }
    StmtId reload = tiles_.sweep(depth, real_points, store_all(targets_, partials_.elements));
    // The loops around it run over the padding too, which has no partial results.
    for (const NestGuard& guard : nest_.guards) {
      if (guard.pads && guard.depth <= depth) {
        reload = program_.branch(guard.condition, reload);
      }
    }
    return program_.block(
        {reset, program_.branch(logical_not(program_, is_first_block()), reload)});
  }

  constexpr StmtId store_all(const TileElements& places, const Vector<ExprId>& values) {
    const StmtId usual = detail::store_all(program_, places.elements, values, places.flag);
    if (places.streams == ExprId::none) {
      return usual;
    }
    return program_.branch(
        places.streams,
        detail::store_all(program_, places.elements, values, StmtFlag::non_temporal), usual);
  }

  constexpr StmtId update() {
    const Formula& formula = nest_.formula;
    if (!nest_.carried.empty()) {
      Vector<ExprId> shifted{formula.values[0]};
      shifted.append(nest_.carried.begin(), nest_.carried.size() - 1);
      const StmtId keep = detail::store_all(program_, nest_.carried, shifted);
      return program_.block({keep, store_all(targets_, {nest_.carried[0]})});
    }
    if (!state_.has_accumulators(id_)) {
      return store_all(targets_, formula.values);
    }
    if (uniform_.depth >= 0) {
      return update_some(true);
    }
    const StmtId merge = term_carries_.with_update(store_all(targets_, merged_terms()));
    return formula.predicate == ExprId::none ? merge : program_.branch(narrower_.predicate, merge);
  }

  constexpr Vector<ExprId> merged_terms() {
    if (operation_.reducer.merged_in_order.empty()) {
      return operation_.reducer.merge(program_, targets_.elements, nest_.formula.values);
    }
    return AscendingPositions(program_, operation_.reducer, nest_).merge(targets_.elements);
  }

  /// Of the accumulators that vary within the tile's inner loops, or of the others.
  constexpr StmtId update_some(bool varying) {
    const Vector<ExprId> merged =
        operation_.reducer.merge(program_, targets_.elements, nest_.formula.values);
    Vector<ExprId> elements;
    Vector<ExprId> values;
    for (int i = 0; i < merged.size(); ++i) {
      if (uniform_.varies[i] == varying) {
        elements.push_back(targets_.elements[i]);
        values.push_back(merged[i]);
      }
    }
    return elements.empty() ? StmtId::none : detail::store_all(program_, elements, values);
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
      return store_all(partials_, targets_.elements);
    }
    Vector<ExprId> values =
        operation_.reducer.merge(program_, partials_.elements, targets_.elements);
    for (int i = 0; i < values.size(); ++i) {
      values[i] = choose(program_, first_block, targets_.elements[i], values[i]);
    }
    return store_all(partials_, values);
  }

  constexpr StmtId store_results(const TileElements& sums) {
    LoadRewriter fill_in(program_, [&](ExprId load) {
      const int position = operation_.accumulators.find(program_[load].buffer());
      return position < 0 ? load : sums.elements[position];
    });
    Vector<ExprId> values;
    for (const ExprId result : nest_.formula.results) {
      values.push_back(fill_in(result));
    }
    return store_all(outputs_, values);
  }

  ScheduleState& state_;
  Program& program_;
  OperationId id_;
  const Operation& operation_;
  const Nests& nests_;
  const LoopNest& nest_;
  const Arena<AxisId, AttachedStages>& attached_;
  int fragment_depth_ = -1;  ///< Where the operands of tensor cores are loaded
  Vector<BufferId> fragments_;
  UniformAccumulators uniform_;
  TileElements outputs_;
  TileElements partials_;  ///< Where the partial results of a reduction's blocks are merged
  TileElements targets_;   ///< What the innermost loop writes
  ExprId streams_ = streaming_condition();
  Tiles tiles_{program_, operation_, nest_, streams_};
  LoopNarrower narrower_{state_, nest_,
                         nest_.formula.predicate == ExprId::none ? 0 : start_depth()};
  Carries term_carries_{program_, tiles_, whole_tile};
  Carries block_carries_{program_, tiles_, real_points_serially};
};

}  // namespace weft::detail
