// Estimates the typical value of an index: each loop variable is at the middle of its range, and
// each dim is large.
//
//   for i < 100: min(i + 1, 99)  →  50
//
// It is a guess and no bound, so it may only guide choices that change nothing but speed.
#pragma once

#include <cstdint>

#include <weft/arith/simplify.hpp>
#include <weft/support/id_map.hpp>

namespace weft::detail {

class IndexEstimate {
 public:
  /// Each dim is taken to be `large`.
  constexpr explicit IndexEstimate(const Program& program,
                                   std::int64_t large = std::int64_t{3} << 20)
      : program_(program), large_(large) {}

  /// Fixes the value of `id`. Requires: nothing has been estimated yet.
  constexpr void assume(ExprId id, std::int64_t value) { values_.set(id, {true, value}); }

  constexpr std::int64_t operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.op == Op::constant) {
      return node.bits();
    }
    if (!values_.get(id).is_known) {
      values_.set(id, {true, evaluate(node)});
    }
    return values_.get(id).value;
  }

 private:
  struct Known {
    bool is_known;
    std::int64_t value;
  };

  constexpr std::int64_t evaluate(const ExprNode& node) {
    if (node.op == Op::variable) {
      const Var& var = program_[node.var()];
      if (var.max == ExprId::none) {
        return large_;
      }
      return wrapping_add((*this)(var.min), (*this)(var.max)) / 2;
    }
    if (node.op == Op::select) {
      return (*this)((*this)(node.condition()) != 0 ? node.if_true() : node.if_false());
    }
    if (node.op == Op::floor_mod && node.has_locals) {  // The middle of a fused loop may end a row.
      return (greater((*this)(node.rhs()), 1) - 1) / 2;
    }
    if (is_binary(node.op)) {
      const std::int64_t first = (*this)(node.lhs());
      return evaluate_integers(node.op, first, (*this)(node.rhs()));
    }
    std::int64_t sum = node.op == Op::affine ? node.offset() : 0;
    for (int i = 0; node.op == Op::affine && i < node.operands.count; ++i) {
      sum = wrapping_add(sum, wrapping_mul(node.operands[i].scale, (*this)(node.operands[i].expr)));
    }
    return sum;
  }

  const Program& program_;
  std::int64_t large_;
  IdMap<ExprId, Known> values_;
};

}  // namespace weft::detail
