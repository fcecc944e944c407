// Rewrites the integer arithmetic of vectorized stores into what vectors do well: narrow types, few
// multiplications and no division. It runs while each value is still whole, before lets take it
// apart.
#pragma once

#include <weft/lower/vector/integers/factor_weights.hpp>
#include <weft/lower/vector/integers/invariant_divisors.hpp>
#include <weft/lower/vector/integers/narrow_integers.hpp>
#include <weft/lower/vector/integers/round_trips.hpp>

namespace weft::detail {

/// `lane` is the variable of the vectorized loop around `id`, if there is one.
constexpr StmtId prepare_integers(Program& program, StmtId id, VarId lane = VarId::none) {
  const StmtNode& node = program[id];
  if (node.kind != StmtKind::store || lane == VarId::none) {
    lane = node.loop_kind == LoopKind::vectorized ? node.var : lane;
    return map_children(program, id,
                        [&](StmtId child) { return prepare_integers(program, child, lane); });
  }
  const ExprId factored = WeightFactorer(program)(node.value());
  const ExprId value = narrow_indices(program, InvariantDivisors(program, lane)(factored), lane);
  const StmtId narrow = narrow_store(
      program, value == node.value() ? id : program.store(node.target, value, node.flag()), lane);
  const ExprId direct = RoundTripRemover(program, lane)(program[narrow].value());
  return direct == program[narrow].value() ? narrow
                                           : program.store(node.target, direct, node.flag());
}

}  // namespace weft::detail
