// Estimates the time of a statement in simple instructions, to tell whether its vectors pay.
//
// Vectors that are filled and emptied lane by lane do all that the scalar loop does, and more. Of
// each test that is the same in all lanes, only the first side counts, since the vectorizer puts
// the likely one there.
#pragma once

#include <cstdint>

#include <weft/ir/visit.hpp>
#include <weft/isa/prices.hpp>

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

  /// A node is paid for once. Addresses are free, but for the clamps and products of data.
  constexpr std::int64_t of(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.depth == 0 || seen_.get(id)) {
      return 0;
    }
    seen_.set(id, true);
    if (node.op == Op::per_lane) {
      return node.lanes * (CostEstimate(program_).of(node.value()) + prices::inserted_lane) +
             prices::stalled_load;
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

  constexpr std::int64_t own_cost(const ExprNode& node) const {
    if (node.op == Op::load && node.is_gather()) {
      return std::int64_t{prices::gathered_lane} * program_[node.index(2)].lanes;
    }
    const bool is_address =
        node.type == Type::index && (!node.reads || node.op == Op::affine || node.op == Op::cast);
    if (node.op == Op::let || is_address || (node.op == Op::broadcast && !node.reads)) {
      return 0;
    }
    return price_of(program_, node);
  }

  const Program& program_;
  IdMap<ExprId, bool> seen_;
};

}  // namespace weft::detail
