// Estimates the time of a statement in simple instructions, to tell whether its vectors pay.
//
// Vectors that are filled and emptied lane by lane do all that the scalar loop does, and more. Of
// each test that is the same in all lanes, only the first side counts, since the vectorizer puts
// the likely one there.
#pragma once

#include <cstdint>

#include <weft/ir/literal.hpp>
#include <weft/ir/visit.hpp>
#include <weft/lower/math/fitted_math.hpp>

namespace weft::detail {

class CostEstimate {
 public:
  constexpr explicit CostEstimate(const Program& program) : program_(program) {}

  constexpr std::int64_t of(StmtId id) {
    const StmtNode& node = program_[id];
    if (node.kind == StmtKind::loop) {
      const std::int64_t iterations = lesser(program_[node.extent()].range.max, long_loop);
      return saturating_mul(iterations, CostEstimate(program_).of(node.body()));
    }
    std::int64_t cost = of(node.operand) + of(node.target);
    const int sides = node.kind == StmtKind::branch ? 1 : node.children.count;
    for (int i = 0; i < sides; ++i) {
      cost += of(node.children[i]);
    }
    return lesser(cost, ceiling);
  }

 private:
  static constexpr std::int64_t long_loop = 64;
  static constexpr std::int64_t ceiling = std::int64_t{1} << 40;

  static constexpr std::int64_t division = 6;
  /// As measured on Ice Lake, with an instruction and without. A loop that only gathers stays
  /// scalar.
  static constexpr std::int64_t gathered_lane = 5;
  static constexpr std::int64_t inserted_lane = gathered_lane - 1;  ///< Less the load
  static constexpr std::int64_t expanded_math = 16;
  static constexpr std::int64_t library_math = 40;
  /// A vector that was written lane by lane cannot be read until all those stores have retired.
  static constexpr std::int64_t stalled_load = 12;

  /// A node is paid for once. Addresses are free, but for the clamps and products of data.
  constexpr std::int64_t of(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.depth == 0 || seen_.get(id)) {
      return 0;
    }
    seen_.set(id, true);
    if (node.op == Op::per_lane) {
      return node.lanes * (CostEstimate(program_).of(node.value()) + inserted_lane) + stalled_load;
    }
    if (node.op == Op::select && node.lanes > 1 && program_[node.condition()].lanes == 1) {
      return of(node.if_true());
    }
    std::int64_t cost = own_cost(node);
    for (const Operand& operand : node.operands) {
      cost += of(operand.expr);
    }
    return lesser(cost, ceiling);
  }

  constexpr bool is_product(const ExprNode& power) const {
    const ExprNode& exponent = program_[program_.without_broadcast(power.rhs())];
    return exponent.op == Op::constant &&
           expansions::is_small_power(real_of(exponent.type, exponent.bits()));
  }

  constexpr std::int64_t own_cost(const ExprNode& node) const {
    if (node.op == Op::math && node.function() == Math::pow && is_product(node)) {
      return 1;
    }
    if (node.op == Op::math) {
      return is_expanded(node.function()) ? expanded_math : library_math;
    }
    if (node.op == Op::load && node.is_gather()) {
      return gathered_lane * program_[node.index(2)].lanes;
    }
    const bool is_address =
        node.type == Type::index && (!node.reads || node.op == Op::affine || node.op == Op::cast);
    if (node.op == Op::let || is_address || (node.op == Op::broadcast && !node.reads)) {
      return 0;
    }
    return is_division(node.op) ? division : 1;
  }

  const Program& program_;
  IdMap<ExprId, bool> seen_;
};

}  // namespace weft::detail
