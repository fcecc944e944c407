// Finds the one rotation in a loop, which makes it two contiguous runs:
//
//   for x < n:                            let s = floormod(d, n)
//     out[x] = in[floormod(x + d, n)]  →  for x in [0, n - s): out[x] = in[x + s]
//                                         for x in [n - s, n): out[x] = in[x + s - n]
//
// That holds for any `d` that the loop does not change, even one from data, if the loop has at most
// `n` iterations. A shift by a few elements is a border instead, for steady_range.hpp.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/ir/limits.hpp>
#include <weft/lower/optimize/hoist_invariants.hpp>

namespace weft::detail {

class Rotation {
 public:
  constexpr Rotation(Program& program, const StmtNode& loop) : program_(program), loop_(loop) {
    const StmtNode& store = program[loop.body()];
    if (store.kind != StmtKind::store ||
        (loop.loop_kind != LoopKind::serial && loop.loop_kind != LoopKind::vectorized)) {
      return;
    }
    find(store.value(), false);
    if (remainders_.size() == 1 && is_rotation(program[remainders_[0]])) {
      remainder = remainders_[0];
      length = program[remainder].rhs();
      shift = shift_of(program[remainder]);
    }
  }

  ExprId remainder = ExprId::none;  ///< None if the loop has no rotation
  ExprId shift = ExprId::none;
  ExprId length = ExprId::none;

 private:
  /// So few single elements take no longer than the ends of a second run.
  static constexpr std::int64_t widest_border = 4;

  /// Looks only at what every iteration evaluates, so the shift may be computed before the first.
  constexpr void find(ExprId id, bool is_address) {
    const ExprNode& node = program_[id];
    if (node.last_var < loop_.var || seen_.get(id)) {
      return;
    }
    seen_.set(id, true);
    if (node.op == Op::floor_mod && node.type == Type::index && is_address) {
      remainders_.push_back(id);
    }
    for (int i = 0; i < (node.guards() ? 1 : node.operands.count); ++i) {
      find(node.operands[i].expr, is_address || node.op == Op::load);
    }
  }

  constexpr ExprId shift_of(const ExprNode& node) const {
    return sub(program_, node.lhs(), program_.use(loop_.var));
  }

  constexpr bool is_rotation(const ExprNode& node) const {
    const ExprNode& length = program_[node.rhs()];
    const ExprId distance = shift_of(node);
    return program_[distance].last_var < loop_.var && !length.has_locals && !length.reads &&
           !is_border(distance, node.rhs()) && !is_pattern(distance) &&
           !reads_any(program_, distance, changed_buffers(program_, loop_.body())) &&
           proves_at_most(program_, loop_.extent(), node.rhs());
  }

  constexpr bool is_border(ExprId distance, ExprId period) const {
    const auto is_small = [&](ExprId id) { return magnitude(program_[id].range) <= widest_border; };
    return is_small(distance) || is_small(sub(program_, distance, period));
  }

  /// Whether the loop is a few vectors, and those are shuffles or hardly worth two runs.
  constexpr bool is_pattern(ExprId distance) const {
    const std::int64_t longest = program_[loop_.extent()].range.max;
    return longest <=
           (program_[distance].op == Op::constant ? short_vector_loop : 4 * widest_border);
  }

  Program& program_;
  const StmtNode& loop_;
  IdMap<ExprId, bool> seen_;
  Vector<ExprId> remainders_;
};

}  // namespace weft::detail
