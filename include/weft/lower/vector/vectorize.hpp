// Vectorization: finds the loops of a function that become vectors, and decides what their
// surroundings allow. A loop whose vectors assume something of the arguments gets a second copy:
//
//   vectorized for x: out[x] = in[stride * x]    →    if stride == 3: vectors
//                                                     else: for x: out[x] = in[stride * x]
#pragma once

#include <weft/lower/optimize/settle_loops.hpp>
#include <weft/lower/vector/accesses/dense_views.hpp>
#include <weft/lower/vector/accesses/merge_channels.hpp>
#include <weft/lower/vector/accesses/unfuse.hpp>
#include <weft/lower/vector/lane_reductions.hpp>
#include <weft/lower/vector/prefix_sums.hpp>
#include <weft/lower/vector/vectorize_loop.hpp>

namespace weft::detail {

class Vectorizer {
 public:
  constexpr Vectorizer(Program& program, const Function& function, const Target& target,
                       const DeviceLowering* device)
      : program_(program), function_(function), target_(target), device_(device) {}

  constexpr StmtId visit(StmtId id, bool is_under_unrolled = false) {
    const StmtNode& node = program_[id];
    if (node.kind != StmtKind::loop) {
      const bool is_guard = is_under_unrolled && node.kind == StmtKind::branch;
      return map_children(program_, id, [&](StmtId child) { return visit(child, is_guard); });
    }
    if (node.loop_kind == LoopKind::vectorized) {
      return vectorize(id, id, is_under_unrolled);
    }
    if (program_[node.var].may_regroup && !target_.is_gpu()) {
      if (const StmtId tree = combine_in_tree(program_, target_, node); tree != StmtId::none) {
        return tree;
      }
    }
    if (const StmtId sums = running_sum(id); sums != StmtId::none) {
      return sums;
    }
    if (const StmtId inner = loop_over_pixels(node); inner != StmtId::none) {
      return vectorize(id, inner, node.loop_kind == LoopKind::unrolled);
    }
    const StmtId outer = parallel_loop_;
    parallel_loop_ = node.loop_kind == LoopKind::parallel ? id : outer;
    const bool is_unrolled = node.loop_kind == LoopKind::unrolled;
    const StmtId result =
        map_children(program_, id, [&](StmtId child) { return visit(child, is_unrolled); });
    parallel_loop_ = outer;
    return result;
  }

 private:
  constexpr StmtId running_sum(StmtId id) const {
    const StmtNode& loop = program_[id];
    if (!may_be_running_sum(program_, target_, loop)) {
      return StmtId::none;
    }
    VectorContext context{target_, function_, parallel_loop_, false};
    DenseAccesses dense(program_, context, loop.var);
    const StmtId body = map_expressions(program_, loop.body(), dense);
    context.may_assume = false;
    const StmtId usual = program_.loop(loop.loop_kind, loop.var, loop.extent(), body);
    const StmtId sums = PrefixSum(program_, context, program_[usual]).run();
    if (sums == StmtId::none) {
      return sums;
    }
    return program_.branch(context.assumptions.condition(program_), sums, id);
  }

  /// What is left in the body of a fused loop after its dense accesses have been put together.
  struct Divisions {
    bool by_constant = false;
    bool by_row_length = false;  ///< Some access skips part of each row, as a crop does.
  };

  constexpr Divisions divisions_in(StmtId body, VarId lane, ExprId column) const {
    VectorContext unused{target_, function_, parallel_loop_, false};
    DenseAccesses again(program_, unused, lane);
    map_expressions(program_, body, again);
    return {again.has_small_divisions, again.has_seen(column)};
  }

  /// If `node` is short loops over channels, directly around a vectorized loop that is one strided
  /// store, that loop; otherwise none.
  constexpr StmtId loop_over_pixels(const StmtNode& node) const {
    if (node.kind != StmtKind::loop || target_.is_gpu() || !is_short_loop(program_, node)) {
      return StmtId::none;
    }
    const StmtNode& inner = program_[node.body()];
    const StmtId id =
        inner.loop_kind == LoopKind::vectorized ? node.body() : loop_over_pixels(inner);
    if (id == StmtId::none || program_[program_[id].extent()].last_var >= node.var) {
      return StmtId::none;
    }
    const StmtId store = first_store(program_, program_[id].body());
    const bool is_strided =
        store != StmtId::none && program_[program_[id].body()].kind != StmtKind::block &&
        stride_along(program_, program_[program_[store].target].index(0), program_[id].var) != 1;
    return is_strided ? id : StmtId::none;
  }

  /// The nest `id` without its loop `inner`. Unless its stores are a group, `sink_into` puts that
  /// back where it was.
  constexpr StmtId without(StmtId id, StmtId inner) {
    if (id == inner) {
      return program_[id].body();
    }
    return map_children(program_, id, [&](StmtId child) { return without(child, inner); });
  }

  /// `nest` is the vectorized loop `id`, or has it inside loops over channels.
  constexpr StmtId vectorize(StmtId nest, StmtId id, bool may_transpose) {
    const StmtNode& loop = program_[id];
    const StmtId body = without(nest, id);
    VectorContext context{target_, function_, parallel_loop_, may_transpose};
    if (program_[loop.var].may_regroup) {
      context.partial_results = changed_buffers(program_, body);
    }
    LoopVectorizer vectorizer(program_, context, device_, loop);
    if (target_.is_gpu() || target_.vector_bytes == 0) {
      return vectorizer.sink_into(body);
    }
    DenseAccesses dense(program_, context, loop.var);
    const StmtId rewritten = map_expressions(program_, body, dense);
    context.may_have_phases = dense.has_small_divisions;
    if (dense.fused_column != ExprId::none) {
      const Divisions left = divisions_in(rewritten, loop.var, dense.fused_column);
      if (left.by_row_length && nest == id && has_long_rows(loop, dense.fused_column)) {
        return by_rows(loop, dense.fused_column);
      }
      context.may_have_phases = dense.has_small_divisions && left.by_constant;
    }
    const int dense_facts = context.assumptions.facts.size();
    StmtId usual = vectors_for(vectorizer, context, loop, rewritten);
    if (usual == StmtId::none) {
      // Sunk, the loop would only lose locality. Dense views still spare it products and
      // divisions.
      if (nest != id || (!dense.lanes_cross_stride && dense.fused_column == ExprId::none)) {
        return serialize_vector_loops(program_, nest);
      }
      context.assumptions.facts.truncate(dense_facts);
      usual = program_.loop(LoopKind::serial, loop.var, loop.extent(), rewritten);
    }
    if (context.assumptions.facts.empty()) {
      return usual;
    }
    const ExprId condition = context.assumptions.condition(program_);
    if (nest == id && has_long_rows(loop, dense.fused_column)) {
      return program_.branch(condition, usual, by_rows(loop, dense.fused_column));
    }
    // With other strides the lanes are moved one by one, which pays only for maths functions,
    // and for accumulators, which a scalar loop would keep in memory for the dense path too.
    context.may_have_phases = false;
    context.may_assume = false;
    const bool keeps_vectors = dense.has_math || vectorizer.traits().touches_accumulator(body);
    const StmtId other =
        keeps_vectors ? vectorizer.sink_into(body) : serialize_vector_loops(program_, nest);
    return program_.branch(condition, usual, other);
  }

  /// None if no statement of `body`, which stands for that of `loop`, gains by vectors.
  constexpr StmtId vectors_for(LoopVectorizer& vectorizer, VectorContext& context,
                               const StmtNode& loop, StmtId body) const {
    // An accumulator stays in registers only if all its accesses have the same lanes.
    if (is_short_loop(program_, program_[body]) && !vectorizer.traits().touches_accumulator(body)) {
      if (const StmtId id = merge_channels(program_, loop, body); id != StmtId::none) {
        const StmtNode& merged = program_[id];
        LoopVectorizer of_merged(program_, context, device_, merged);
        return vectors_for(of_merged, context, merged, merged.body());
      }
    }
    const StmtId vectors = vectorizer.sink_into(body);
    return vectorizer.has_vectors() ? vectors : StmtId::none;
  }

  /// Whether `column` is the inner index of `loop`, and that may be long enough for vectors of its
  /// own.
  constexpr bool has_long_rows(const StmtNode& loop, ExprId column) const {
    const ExprNode& remainder = program_[column];
    return column != ExprId::none && !is_unfusing_ &&
           program_[loop.extent()].range.max > max_rigid_lanes &&
           program_[remainder.rhs()].range.max > most_channels &&
           program_[sub(program_, remainder.lhs(), program_.use(loop.var))].last_var < loop.var;
  }

  constexpr StmtId by_rows(const StmtNode& loop, ExprId column) {
    const ExprId length = program_[column].rhs();
    is_unfusing_ = true;
    const StmtId rows = visit(unfuse(program_, loop, column));
    is_unfusing_ = false;
    const FusedExtent extent = extent_after(program_[plus(program_, loop.extent(), -1)]);
    if (exact_quotient(program_, extent, length).scale != 0) {
      return rows;  // If the length is 0, there are no rows or no columns.
    }
    return program_.branch(less(program_, program_.index(0), length), rows,
                           program_.loop(LoopKind::serial, loop.var, loop.extent(), loop.body()));
  }

  Program& program_;
  const Function& function_;
  const Target& target_;
  const DeviceLowering* device_;
  StmtId parallel_loop_ = StmtId::none;  ///< Around the present statement
  bool is_unfusing_ = false;
};

}  // namespace weft::detail
