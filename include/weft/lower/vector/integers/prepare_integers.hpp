// Rewrites the integer arithmetic of vectorized stores into what vectors do well: narrow types, few
// multiplications and no division. It runs while each value is still whole, before lets take it
// apart.
#pragma once

#include <weft/lower/vector/integers/factor_weights.hpp>
#include <weft/lower/vector/integers/invariant_divisors.hpp>
#include <weft/lower/vector/integers/narrow_integers.hpp>
#include <weft/lower/vector/integers/packs.hpp>
#include <weft/lower/vector/integers/round_trips.hpp>
#include <weft/lower/vector/integers/small_quotients.hpp>
#include <weft/lower/vector/integers/thresholds.hpp>

namespace weft::detail {

/// A condition on wide values, as a test of bytes. Packs then narrow it, as they do any integer.
constexpr ExprId through_bytes(Program& program, ExprId condition, Type widest) {
  const ExprNode& node = program[condition];
  const Type compared = is_comparison(node.op) ? program[node.lhs()].type : widest;
  const int bytes = static_cast<int>(lesser(size_of(compared), size_of(widest)));
  const Type number = integer_type(bytes, false);
  if (!has_packs(Type::uint8, number) || !node.reads || node.op == Op::load) {
    return condition;
  }
  const ExprId wide = choose(program, condition, program.constant(number, 1),
                             program.constant(number, 0), Guarding::no);
  const ExprId byte = program.make(Op::cast, Type::uint8, 1, {wide});
  return program.make(Op::not_equal, Type::boolean, 1, {byte, program.constant(Type::uint8, 0)});
}

/// `lane` is the variable of the vectorized loop around `id`, if there is one.
constexpr StmtId prepare_integers(Program& program, StmtId id, VarId lane = VarId::none) {
  const StmtNode& node = program[id];
  if (node.kind != StmtKind::store || lane == VarId::none) {
    lane = node.loop_kind == LoopKind::vectorized ? node.var : lane;
    return map_children(program, id,
                        [&](StmtId child) { return prepare_integers(program, child, lane); });
  }
  const ExprId factored = WeightFactorer(program)(ThresholdMover(program)(node.value()));
  const ExprId value = narrow_indices(program, InvariantDivisors(program, lane)(factored), lane);
  const StmtId narrow = narrow_store(
      program, value == node.value() ? id : program.store(node.target, value, node.flag()), lane);
  ExprId direct = RoundTripRemover(program, lane)(program[narrow].value());
  if (program.has_any_on_data({Op::div, Op::floor_div})) {
    direct = SmallQuotients(program, lane)(direct);
  }
  if (program[direct].type == Type::boolean) {
    direct = through_bytes(program, direct, WidestType(program, lane).of(narrow));
  }
  return direct == program[narrow].value() ? narrow
                                           : program.store(node.target, direct, node.flag());
}

}  // namespace weft::detail
