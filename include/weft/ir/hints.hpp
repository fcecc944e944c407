// The hints that both back ends give the C++ compiler: which branches are unlikely, which loops
// are worth unrolling, and which accesses it should not see through.
#pragma once

#include <cstdint>

#include <weft/ir/lane_list.hpp>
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
  return phase.op == Op::floor_mod && phase.type == Type::index && phase.has_locals &&
         program[phase.rhs()].op == Op::constant && program[phase.rhs()].bits() >= long_period;
}

/// How many copies of the body of `node` there are, if unrolling has made `copies` of `node`.
constexpr std::int64_t copies_inside(const Program& program, const StmtNode& node,
                                     std::int64_t copies) {
  const bool is_unrolled = node.kind == StmtKind::loop && node.loop_kind == LoopKind::unrolled;
  return is_unrolled ? saturating_mul(copies, program[node.extent()].bits()) : copies;
}

/// Whether `node` is a loop of guarded iterations that has many copies already, as the loop over
/// the lanes at the edge of a register tile has. At -O3, g++ would unroll each copy in full: for a
/// tile of 24 vectors, that doubles the code and triples the time to optimise it.
constexpr bool is_better_rolled(const Program& program, const StmtNode& node, std::int64_t copies) {
  constexpr std::int64_t most_guards = 64;
  if (copies == 1 || node.kind != StmtKind::loop || node.loop_kind != LoopKind::serial) {
    return false;
  }
  const ExprNode& extent = program[node.extent()];
  return program[node.body()].kind == StmtKind::branch && extent.op == Op::constant &&
         saturating_mul(copies, extent.bits()) > most_guards;
}

/// Whether `var` takes part in `index` only through a few sums and products.
constexpr bool is_polynomial_in(const Program& program, ExprId index, VarId var, int levels = 4) {
  const ExprNode& node = program[index];
  if (node.last_var < var || node.op == Op::variable) {
    return true;
  }
  bool is = (node.op == Op::affine || node.op == Op::mul) && levels > 0;
  for (const Operand& operand : node.operands) {
    is = is && is_polynomial_in(program, operand.expr, var, levels - 1);
  }
  return is;
}

/// Whether a `per_lane` only loads a few numbers at some stride. A loop would fill the vector in
/// memory, and its load would wait for those stores: three times as long as unrolled inserts take.
/// Borders and tails have clamps or guards, and keep the loop for its size.
constexpr bool is_better_unrolled(const Program& program, const ExprNode& per_lane) {
  constexpr int most_lanes = 16;
  const ExprNode& value = program[per_lane.value()];
  return value.op == Op::load && per_lane.lanes <= most_lanes && value.type != Type::boolean &&
         !is_half(value.type) && is_polynomial_in(program, value.index(0), per_lane.var());
}

/// Whether a vector in a row of scratch may span two that were stored, as a stencil's taps do. If
/// g++ sees both stores, it puts the vector together in scalar registers, which takes four times as
/// long as the load.
constexpr bool is_better_hidden(const Program& program, const ExprNode& access) {
  const Buffer& buffer = program[access.buffer()];
  if (buffer.storage != Storage::stack || buffer.scope == Scope::local || access.is_gather()) {
    return false;
  }
  const ExprNode& offset = program[access.index(0)];
  bool is_aligned =
      (offset.op == Op::constant || offset.op == Op::affine) && offset.bits() % access.lanes == 0;
  for (const Operand& term : offset.operands) {
    is_aligned = is_aligned && term.scale % access.lanes == 0;
  }
  return !is_aligned && access.lanes * size_of(access.type) >= narrowest_register;
}

}  // namespace weft::detail
