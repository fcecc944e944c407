// Gives the edges of a stencil's row constant lengths, on the condition that they do not meet. Once
// such an edge is unrolled, none of its clamps is left to compute:
//
//   for x in [max(n - 2, min(2, n)), n):             if 4 <= n:
//     B[x] = A[min(max(x + 1, 0), n - 1)]      →       unrolled for i < 2:
//                                                        B[n - 2 + i] = A[n - 1 + min(i, 0)]
//
// An edge has only a few elements, but each of its taps has its own clamp. On rows of a few hundred
// elements, those clamps take as long as all the vectors in between.
#pragma once

#include <cstdint>

#include <weft/lower/optimize/steady_range.hpp>

namespace weft::detail {

class FixedEdges {
 public:
  constexpr FixedEdges(Program& program, const StmtNode& loop, const SteadyRange& range)
      : program_(program), loop_(loop) {
    if (loop.loop_kind != LoopKind::vectorized || program[range.begin].op != Op::constant ||
        program[range.begin].bits() == 0 || !is_one_store(program[loop.body()])) {
      return;
    }
    const Linear tail = difference(program, loop.extent(), range.end);
    before_ = program[range.begin].bits();
    after_ = tail.offset;
    const std::int64_t length = greater(before_, after_);
    if (tail.terms.empty() && after_ >= 0 && length >= shortest && length <= longest) {
      find_condition();
    }
  }

  /// That the edges do not meet. None if the loop has no such edges.
  ExprId condition = ExprId::none;

  constexpr StmtId prologue() { return edge(program_.index(0), before_); }
  constexpr StmtId epilogue() { return edge(plus(program_, loop_.extent(), -after_), after_); }

 private:
  /// Edges of one element have too few clamps to repay a copy of the loop for short rows.
  static constexpr std::int64_t shortest = 2;

  /// That of a stencil of 9 taps on RGBA. Longer edges would cost too much code.
  static constexpr std::int64_t longest = 16;

  /// Of an extent from its dim, and of an index from its clamp. No sum of such offsets overflows.
  static constexpr std::int64_t largest_offset = 256;

  /// Or a choice between two kinds of store, as `non_temporal_if` makes.
  constexpr bool is_one_store(const StmtNode& node) const {
    if (node.kind != StmtKind::branch) {
      return node.kind == StmtKind::store;
    }
    return !program_[node.condition()].has_locals &&
           program_[node.body()].kind == StmtKind::store &&
           program_[node.otherwise()].kind == StmtKind::store;
  }

  /// The extent must be a constant, or go with one dim. That dim is then written as a new variable
  /// with a higher minimum, so that the simplifier can tell which clamps are out of reach.
  constexpr void find_condition() {
    const Linear extent = linear(program_, loop_.extent());
    const ExprId both_edges = program_.index(before_ + after_);
    if (extent.terms.empty()) {
      condition = extent.offset >= before_ + after_ ? program_.boolean(true) : ExprId::none;
      return;
    }
    const auto [dim, scale] = extent.terms[0];
    if (extent.terms.size() > 1 || program_[dim].op != Op::variable || program_[dim].has_locals ||
        scale <= 0 || magnitude({extent.offset, extent.offset}) > largest_offset) {
      return;
    }
    const std::int64_t least = -floor_div(extent.offset - before_ - after_, scale);
    Var longer = program_[program_[dim].var()];
    longer.min = program_.index(greater(least, program_[dim].range.min));
    dim_ = dim;
    long_dim_ = program_.use(program_.add_var(std::move(longer)));
    condition = at_most(program_, both_edges, loop_.extent());
  }

  constexpr StmtId edge(ExprId start, std::int64_t length) {
    if (length == 0) {
      return StmtId::none;
    }
    const VarId var = add_counter(program_, program_[loop_.var].name, program_.index(length));
    Substitution forth(program_);
    Substitution back(program_);
    if (dim_ != ExprId::none) {
      forth.replace(dim_, long_dim_);
      back.replace(long_dim_, dim_);
    }
    forth.bind(loop_.var, add(program_, forth(start), program_.use(var)));
    RelativeClamps relative{program_, var};
    StmtId body = map_expressions(program_, loop_.body(), forth);
    body = map_expressions(program_, map_expressions(program_, body, relative), back);
    return program_.loop(LoopKind::unrolled, var, program_.index(length), body);
  }

  /// min(n + i - 1, n - 1)  →  n - 1 + min(i, 0), which is a constant apart from `n` for each `i`.
  struct RelativeClamps {
    Program& program;
    VarId var;
    IdMap<ExprId, ExprId> results{};

    constexpr ExprId operator()(ExprId id) {
      if (program[id].last_var < var || program[id].op == Op::variable) {
        return id;
      }
      if (results.get(id) == ExprId::none) {
        results.set(id, relative(map_simplified(program, id, *this)));
      }
      return results.get(id);
    }

    constexpr ExprId relative(ExprId id) const {
      const ExprNode& node = program[id];
      if ((node.op != Op::min && node.op != Op::max) || node.type != Type::index || node.reads) {
        return id;
      }
      const ExprId gap = sub(program, node.lhs(), node.rhs());
      if (magnitude(program[gap].range) > largest_offset) {
        return id;
      }
      return add(program, node.rhs(), binary(program, node.op, gap, program.index(0)));
    }
  };

  Program& program_;
  const StmtNode& loop_;
  std::int64_t before_ = 0;
  std::int64_t after_ = 0;
  ExprId dim_ = ExprId::none;
  ExprId long_dim_ = ExprId::none;
};

}  // namespace weft::detail
