// Cuts a loop into its edges, and a main part that has no guards and no clamps.
#pragma once

#include <cstdint>

#include <weft/lower/nest/markers.hpp>
#include <weft/lower/optimize/steady_range.hpp>
#include <weft/schedule/options.hpp>

namespace weft::detail {

class Partitioner {
 public:
  constexpr explicit Partitioner(Program& program) : program_(program) {}

  /// The loops around `id` have been cut into `copies` that are cut further.
  constexpr StmtId visit(StmtId id, int copies = 1, bool is_asked = false) {
    const StmtNode& node = program_[id];
    if (has_label(program_, node, partition_pragma)) {
      return program_.is_constant(node.value(), 0) ? node.body() : visit(node.body(), copies, true);
    }
    if (is_launched(node.loop_kind)) {
      return launch(Launch(program_, id), copies);
    }
    if (node.kind == StmtKind::loop && is_worth_cutting(node, is_asked)) {
      const SteadyRange range(program_, estimate_, node, threads_);
      if (!range.outcomes.empty()) {
        return node.loop_kind == LoopKind::parallel ? branch_inside(node, range, copies)
                                                    : cut(node, range, copies);
      }
    }
    const bool asks = is_asked && node.kind == StmtKind::annotation;
    return map_children(program_, id, [&](StmtId child) { return visit(child, copies, asks); });
  }

 private:
  static constexpr int most_copies = 4;
  static constexpr std::int64_t few_lanes = 16;

  /// A loop that holds more of a stage or an accumulator than a vector or two is long, and spends
  /// its time further in.
  constexpr bool is_worth_cutting(const StmtNode& loop, bool is_asked) const {
    const std::int64_t longest = program_[loop.extent()].range.max;
    return loop.loop_kind != LoopKind::unrolled &&
           longest > (loop.loop_kind == LoopKind::vectorized ? 4 * few_lanes : 1) &&
           (is_asked || !allocates(loop.body()));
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

  /// An outcome may be made of others.
  struct Decider {
    Program& program;
    IdMap<ExprId, ExprId> usual{};
    IdMap<ExprId, ExprId> results{};

    constexpr ExprId operator()(ExprId id) {
      if (!program[id].has_locals) {
        return id;
      }
      if (results.get(id) == ExprId::none) {
        results.set(id, usual.get(id) == ExprId::none ? map_simplified(program, id, *this)
                                                      : (*this)(usual.get(id)));
      }
      return results.get(id);
    }
  };

  constexpr StmtId steady_body(StmtId body, const SteadyRange& range) {
    Decider decide{program_};
    for (const SteadyRange::Outcome& outcome : range.outcomes) {
      decide.usual.set(outcome.choice, outcome.usual);
    }
    return map_expressions(program_, body, decide);
  }

  /// The blocks that meet no edge get a copy of their own, if they have loops to spend time in.
  constexpr StmtId launch(const Launch& launch, int copies) {
    for (const StmtId loop : launch.loops) {
      if (is_thread(program_[loop].loop_kind)) {
        threads_.push_back(program_[loop].var);
      }
    }
    IndexEstimate estimate = IndexEstimate::of_blocks(program_);
    const SteadyRange range(program_, estimate, launch, threads_);
    const bool has_loops = any_stmt(program_, launch.body, [](const StmtNode& node) {
      return node.kind == StmtKind::loop && node.loop_kind != LoopKind::vectorized;
    });
    StmtId body = visit(launch.body, copies);
    if (has_loops && !range.outcomes.empty()) {
      Substitution none(program_);
      const StmtId interior = instantiate(program_, steady_body(launch.body, range), none);
      body = program_.branch(range.condition, visit(interior, 2 * copies), body);
    }
    threads_ = {};
    return with_body(program_, launch, body);
  }

  /// Three parallel loops would wait for their threads three times.
  constexpr StmtId branch_inside(const StmtNode& loop, const SteadyRange& range, int copies) {
    const ExprId iteration = program_.use(loop.var);
    const ExprId has_begun = at_most(program_, range.begin, iteration);
    const ExprId is_steady = both(program_, has_begun, less(program_, iteration, range.end));
    const bool cuts_edge = program_.is_true(has_begun) && copies < most_copies;
    Substitution none(program_);
    const StmtId steady = visit(instantiate(program_, steady_body(loop.body(), range), none),
                                cuts_edge ? 2 * copies : copies);
    const StmtId edge = cuts_edge ? visit(loop.body(), 2 * copies) : loop.body();
    return program_.loop(loop.loop_kind, loop.var, loop.extent(),
                         program_.branch(is_steady, steady, edge));
  }

  /// An edge at the end alone is the tail of a split, and may be much of the work. So that is cut
  /// further, and the two edges of a stencil are not.
  constexpr StmtId cut(const StmtNode& loop, const SteadyRange& range, int copies) {
    const ExprId begin = minimum(program_, range.begin, at_least_zero(program_, loop.extent()));
    const ExprId end = maximum(program_, range.end, begin);
    const bool cuts_edge = program_.is_constant(begin, 0) && copies < most_copies;
    copies *= cuts_edge ? 2 : 1;
    const StmtId before = piece(loop, loop.body(), {program_.index(0), begin}, Part::edge, copies);
    const StmtId steady = piece(loop, steady_body(loop.body(), range), {range.begin, range.end},
                                Part::steady, copies);
    const StmtId after =
        piece(loop, loop.body(), {end, loop.extent()}, cuts_edge ? Part::tail : Part::edge, copies);
    return program_.block({before, steady, after});
  }

  enum class Part : std::uint8_t { edge, steady, tail };

  /// The iterations of `range`, whose `max` is excluded. A long start gets a name, which the prover
  /// sees through.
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
    const bool keeps_kind = part == Part::steady || longest > few_lanes;
    return program_.loop(keeps_kind ? loop.loop_kind : LoopKind::serial, var, extent, body,
                         keeps_kind ? loop.flag() : StmtFlag::plain);
  }

  Program& program_;
  IndexEstimate estimate_{program_};
  Vector<VarId> threads_;  ///< Of the launch around the present statement
};

constexpr StmtId partition_loops(Program& program, StmtId body) {
  return Partitioner(program).visit(body);
}

}  // namespace weft::detail
