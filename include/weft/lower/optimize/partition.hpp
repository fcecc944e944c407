// Loop partitioning: splits a loop into a prologue, a steady state that has no guards and no
// clamps, and an epilogue.
//
//   for x < n:                               prologue:  x = 0, as it was
//     B[x] = A[max(x - 1, 0)] +        →     for x in [1, n - 1): B[x] = A[x - 1] + A[x + 1]
//            A[min(x + 1, n - 1)]            epilogue:  x = n - 1, as it was
//
// The three ranges cover the loop once and in order, and only the steady state is simplified, by
// what steady_range.hpp has proved for it. A parallel loop, or one over long rows with a prologue,
// gets a branch inside it instead, and a launch a branch on its block.
#pragma once

#include <cstdint>

#include <weft/lower/nest/markers.hpp>
#include <weft/lower/optimize/fixed_edges.hpp>
#include <weft/lower/optimize/rotation.hpp>
#include <weft/lower/optimize/steady_range.hpp>
#include <weft/schedule/options.hpp>

namespace weft::detail {

class Partitioner {
 public:
  constexpr explicit Partitioner(Program& program) : program_(program) {}

  /// Partitioning the loops around `id` has already made `copies` of it. `is_asked` says that a
  /// pragma asks for this loop to be partitioned.
  constexpr StmtId visit(StmtId id, int copies = 1, bool is_asked = false) {
    const StmtNode& node = program_[id];
    if (has_label(program_, node, partition_pragma)) {
      return program_.is_constant(node.value(), 0) ? node.body() : visit(node.body(), copies, true);
    }
    if (is_launched(node.loop_kind)) {
      return launch(Launch(program_, id), copies);
    }
    if (node.kind == StmtKind::loop && program_.has_remainders() && threads_.empty() &&
        copies < max_copies) {
      if (const Rotation rotation(program_, node); rotation.remainder != ExprId::none) {
        return in_two_runs(node, rotation, 2 * copies);
      }
    }
    if (node.kind == StmtKind::loop && is_worth_partitioning(node, is_asked)) {
      const SteadyRange range(program_, estimate_, node, threads_);
      // A few operations for each long row are worth no copy of its code.
      const bool gains = is_asked || range.simplifies_rows || !range.stores_only_rows;
      if (!range.simplifications.empty() && gains && !only_evens_out_runs(node, range)) {
        const bool branches = node.loop_kind == LoopKind::parallel || has_two_edges_of_rows(range);
        return branches ? branch_inside(node, range, copies) : partition(node, range, copies);
      }
    }
    // A pipelined loop is in a block, after its first fills.
    const bool asks =
        is_asked && (node.kind == StmtKind::annotation || node.kind == StmtKind::block);
    return map_children(program_, id, [&](StmtId child) { return visit(child, copies, asks); });
  }

 private:
  /// Bounds the growth of code: past this many copies, epilogues are not partitioned further.
  static constexpr int max_copies = 4;

  /// About one vector of floats. A buffer or an edge of at most this many elements is small.
  static constexpr std::int64_t few_lanes = 16;

  /// A loop that allocates a stage or a tile of more than `few_lanes` has a long body, and spends
  /// its time in the loops further in. Copying that would cost much code for little gain.
  constexpr bool is_worth_partitioning(const StmtNode& loop, bool is_asked) const {
    const std::int64_t longest = program_[loop.extent()].range.max;
    // The edges of one long run are better found by the run itself, which keeps them short.
    if (loop.loop_kind == LoopKind::parallel && is_one_long_run(loop.body())) {
      return false;
    }
    return loop.loop_kind != LoopKind::unrolled &&
           longest > (loop.loop_kind == LoopKind::vectorized ? short_vector_loop : 1) &&
           (is_asked || !allocates(loop.body()) || steps_through_narrow_tiles(loop));
  }

  /// Whether each iteration stores the next few vectors of a row, and accumulates nothing. Such a
  /// tile has no loop further in that is long enough to be partitioned.
  constexpr bool steps_through_narrow_tiles(const StmtNode& loop) const {
    if (loop.loop_kind != LoopKind::serial || !threads_.empty()) {
      return false;
    }
    const bool accumulates = any_stmt(program_, loop.body(), [&](const StmtNode& node) {
      return node.kind == StmtKind::allocate && program_[node.buffers[0]].scope == Scope::local;
    });
    return !accumulates && any_stmt(program_, loop.body(), [&](const StmtNode& inner) {
      return inner.loop_kind == LoopKind::vectorized && is_split_from(loop.var, inner);
    });
  }

  /// Whether a step of `outer` moves a store of the short loop `inner` past all of that loop.
  constexpr bool is_split_from(VarId outer, const StmtNode& inner) const {
    const ExprNode& extent = program_[inner.extent()];
    if (extent.op != Op::constant || extent.bits() > short_vector_loop) {
      return false;
    }
    Substitution next_tile(program_);
    next_tile.bind(outer, plus(program_, program_.use(outer), 1));
    Substitution past_tile(program_);
    past_tile.bind(inner.var, plus(program_, program_.use(inner.var), extent.bits()));
    return any_stmt(program_, inner.body(), [&](const StmtNode& node) {
      return node.kind == StmtKind::store && next_tile(node.target) == past_tile(node.target);
    });
  }

  /// Whether the steady state would only give the serial loop inside another extent that is not a
  /// constant, as in the tasks of a split by a dim. A copy of the body would be no faster for that.
  constexpr bool only_evens_out_runs(const StmtNode& loop, const SteadyRange& range) const {
    const StmtNode& inner = program_[loop.body()];
    const auto [original, likely] = range.simplifications[0];
    return range.simplifications.size() == 1 && inner.kind == StmtKind::loop &&
           inner.loop_kind == LoopKind::serial && original == inner.extent() &&
           program_[likely].op != Op::constant;
  }

  /// Such edges are whole rows, which have borders of their own. With one copy of the code for
  /// both, that copy can be partitioned too.
  constexpr bool has_two_edges_of_rows(const SteadyRange& range) const {
    return range.stores_only_rows && !program_.is_constant(range.begin, 0) && threads_.empty();
  }

  constexpr bool is_one_long_run(StmtId id) const {
    const StmtNode& node = program_[id];
    if (node.kind == StmtKind::loop) {
      return node.loop_kind == LoopKind::vectorized &&
             program_[node.extent()].range.max > max_rigid_lanes;
    }
    // With non-temporal stores, a fence follows the run.
    return node.children.count > 0 && is_one_long_run(node.children[0]) &&
           (node.kind != StmtKind::block || !any_stmt(program_, node.children[1], writes_target));
  }

  constexpr bool allocates(StmtId id) const {
    const StmtNode& node = program_[id];
    bool found = false;
    if (node.kind == StmtKind::allocate) {
      for (const BufferId buffer : node.buffers) {
        found = found || (!program_[buffer].is_carry &&
                          program_[program_[buffer].size].range.max > few_lanes);
      }
    }
    for (int i = node.children.count - 1; i >= 0 && !found; --i) {
      found = allocates(node.children.first[i]);
    }
    return found;
  }

  /// Applies the steady state's simplifications. The result of one may contain others.
  struct SteadyStateRewriter {
    Program& program;
    IdMap<ExprId, ExprId> likely{};
    IdMap<ExprId, ExprId> results{};

    constexpr ExprId operator()(ExprId id) {
      if (!program[id].has_locals) {
        return id;
      }
      if (results.get(id) == ExprId::none) {
        results.set(id, likely.get(id) == ExprId::none ? map_simplified(program, id, *this)
                                                       : (*this)(likely.get(id)));
      }
      return results.get(id);
    }
  };

  constexpr StmtId steady_body(StmtId body, const SteadyRange& range) {
    SteadyStateRewriter rewrite{program_};
    for (const SteadyRange::Simplification& simplification : range.simplifications) {
      rewrite.likely.set(simplification.original, simplification.likely);
    }
    return map_expressions(program_, body, rewrite);
  }

  /// The blocks that meet no edge get a copy of their own, if they have loops to spend time in.
  constexpr StmtId launch(const Launch& launch, int copies) {
    for (const StmtId loop : launch.loops) {
      if (is_thread(program_[loop].loop_kind)) {
        threads_.push_back(program_[loop].var);
      }
    }
    const SteadyRange range(program_, estimate_, launch, threads_);
    const bool has_loops = any_stmt(program_, launch.body, [](const StmtNode& node) {
      return node.kind == StmtKind::loop && node.loop_kind != LoopKind::vectorized;
    });
    StmtId body = visit(launch.body, copies);
    if (has_loops && !range.simplifications.empty()) {
      Substitution none(program_);
      const StmtId interior = instantiate(program_, steady_body(launch.body, range), none);
      body = program_.branch(range.condition, visit(interior, 2 * copies), body);
    }
    threads_ = {};
    return with_body(program_, launch, body);
  }

  /// Partitions a loop by a branch in its body. Three parallel loops would each fork and join.
  constexpr StmtId branch_inside(const StmtNode& loop, const SteadyRange& range, int copies) {
    const ExprId iteration = program_.use(loop.var);
    const ExprId has_begun = at_most(program_, range.begin, iteration);
    const ExprId is_steady = both(program_, has_begun, less(program_, iteration, range.end));
    const bool partitions_tail =
        (program_.is_true(has_begun) || has_two_edges_of_rows(range)) && copies < max_copies;
    Substitution none(program_);
    const StmtId steady = visit(instantiate(program_, steady_body(loop.body(), range), none),
                                partitions_tail ? 2 * copies : copies);
    const StmtId edge = partitions_tail ? visit(loop.body(), 2 * copies) : loop.body();
    return program_.loop(loop.loop_kind, loop.var, loop.extent(),
                         program_.branch(is_steady, steady, edge));
  }

  /// An epilogue with no prologue is the tail of a split, and may be much of the work. So its inner
  /// loops are partitioned too, and those in the two edges of a stencil are not.
  constexpr StmtId partition(const StmtNode& loop, const SteadyRange& range, int copies) {
    if (FixedEdges edges(program_, loop, range); edges.condition != ExprId::none) {
      const StmtId prologue = edges.prologue();
      const StmtId steady = piece(loop, steady_body(loop.body(), range), {range.begin, range.end},
                                  Part::steady, copies);
      const StmtId apart = program_.block({prologue, steady, edges.epilogue()});
      const StmtId short_row =
          program_.loop(LoopKind::serial, loop.var, loop.extent(), loop.body());
      return program_.branch(edges.condition, apart, short_row);
    }
    const ExprId begin = minimum(program_, range.begin, at_least_zero(program_, loop.extent()));
    const ExprId end = maximum(program_, range.end, begin);
    const bool partitions_tail = program_.is_constant(begin, 0) && copies < max_copies;
    copies *= partitions_tail ? 2 : 1;
    const StmtId prologue =
        piece(loop, loop.body(), {program_.index(0), begin}, Part::edge, copies);
    const StmtId steady = piece(loop, steady_body(loop.body(), range), {range.begin, range.end},
                                Part::steady, copies);
    const Part last = partitions_tail ? Part::tail : Part::edge;
    const StmtId epilogue = piece(loop, loop.body(), {end, loop.extent()}, last, copies);
    return program_.block({prologue, steady, epilogue});
  }

  enum class Part : std::uint8_t { edge, steady, tail };

  constexpr StmtId in_two_runs(const StmtNode& loop, const Rotation& rotation, int copies) {
    const ExprId zero = program_.index(0);
    const VarId first = program_.add_var({.name = {program_[loop.var].name, ".shift"},
                                          .min = zero,
                                          .max = plus(program_, rotation.length, -1)});
    const ExprId wrap = sub(program_, rotation.length, program_.use(first));
    const auto run = [&](const Interval& range, ExprId offset) {
      SteadyStateRewriter rewrite{program_};
      rewrite.likely.set(rotation.remainder, add(program_, program_.use(loop.var), offset));
      return from_zero(loop, map_expressions(program_, loop.body(), rewrite), range, Part::tail,
                       copies);
    };
    const StmtId before = run({zero, minimum(program_, wrap, loop.extent())}, program_.use(first));
    const StmtId after = run({wrap, loop.extent()}, affine(program_, wrap, -1, 0));
    const ExprId shift = binary(program_, Op::floor_mod, rotation.shift, rotation.length);
    return program_.branch(less(program_, zero, loop.extent()),
                           program_.let(first, shift, program_.block({before, after})));
  }

  /// The iterations of `range`, whose `max` is excluded. A complex start is bound to a let, whose
  /// range is that one value, so the prover still knows it.
  constexpr StmtId piece(const StmtNode& loop, StmtId body, const Interval& range, Part part,
                         int copies) {
    if (program_[range.min].depth < 2 || proves_at_most(program_, range.max, range.min)) {
      return from_zero(loop, body, range, part, copies);
    }
    const VarId start = program_.add_var(
        {.name = {program_[loop.var].name, ".start"}, .min = range.min, .max = range.min});
    return program_.let(start, range.min,
                        from_zero(loop, body, {program_.use(start), range.max}, part, copies));
  }

  constexpr StmtId from_zero(const StmtNode& loop, StmtId body, const Interval& range, Part part,
                             int copies) {
    const ExprId extent = sub(program_, range.max, range.min);
    const std::int64_t longest = greatest_value(program_, extent);
    if (longest <= 0) {
      return StmtId::none;
    }
    if (part == Part::steady && longest > 1 && program_.is_constant(range.min, 0)) {
      return program_.loop(loop.loop_kind, loop.var, extent, visit(body, copies), loop.flag());
    }
    const ExprId last = longest == 1 ? program_.index(0) : plus(program_, extent, -1);
    const VarId var =
        program_.add_var({.name = program_[loop.var].name, .min = program_.index(0), .max = last});
    Substitution shift(program_);
    shift.bind(loop.var, add(program_, range.min, program_.use(var)));
    body = instantiate(program_, body, shift);
    body = part == Part::edge ? body : visit(body, copies);
    if (longest == 1) {
      return program_.branch(less(program_, range.min, range.max), body);
    }
    if (part == Part::steady || longest > few_lanes) {
      return program_.loop(loop.loop_kind, var, extent, body, loop.flag());
    }
    return program_.loop(LoopKind::serial, var, extent, body, StmtFlag::plain);
  }

  Program& program_;
  IndexEstimate estimate_{program_};
  Vector<VarId> threads_;  ///< Of the launch around the present statement
};

constexpr StmtId partition_loops(Program& program, StmtId body) {
  return Partitioner(program).visit(body);
}

}  // namespace weft::detail
