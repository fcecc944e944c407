// Finds the branches that the back ends mark as unlikely for the C++ compiler.
#pragma once

#include <cstdint>

#include <weft/ir/program.hpp>

namespace weft::detail {

/// Whether `node` is a branch on `i % period == 0` for a long period, as the carry of a sum is. A
/// C++ compiler takes such a test to hold a third of the time, and so would spill a hot loop's
/// accumulators to make room for the branch's values.
constexpr bool is_seldom_taken(const Program& program, const StmtNode& node) {
  constexpr std::int64_t long_period = 32;
  if (node.kind != StmtKind::branch || program[node.condition()].op != Op::equal) {
    return false;
  }
  const ExprNode& phase = program[program[node.condition()].lhs()];
  return phase.op == Op::floor_mod && phase.type == Type::index &&
         program[phase.rhs()].op == Op::constant && program[phase.rhs()].bits() >= long_period;
}

}  // namespace weft::detail
