// FMA contraction: fuses a multiplication into the addition that takes it.
//
//   c + a * b                →  fma(a, b, c)
//   c + dot_pairs(a, b, 0)   →  dot_pairs(a, b, c)
//
// An FMA rounds once and not twice, so it can change the last bit. C++ compilers differ on when
// they contract, and doing it here gives all back ends the same choice. Integer sums wrap, so the
// second form is exact.
#pragma once

#include <weft/ir/visit.hpp>
#include <weft/isa/recipes.hpp>

namespace weft::detail {

class FmaContraction {
 public:
  constexpr explicit FmaContraction(Program& program) : program_(program) {}

  constexpr ExprId operator()(ExprId id) {
    // The sums in an index have been pinned, and its dot products are rare.
    const ExprNode& node = program_[id];
    if (node.depth < 2 || node.op == Op::load || node.type == Type::index ||
        (is_comparison(node.op) && program_[node.lhs()].type == Type::index)) {
      return id;
    }
    ExprId result = results_.get(id);
    if (result == ExprId::none) {
      result = fuse(map_verbatim(program_, id, *this));
      results_.set(id, result);
    }
    return result;
  }

 private:
  constexpr ExprId fuse(ExprId id) {
    const ExprNode& sum = program_[id];
    if (sum.op == Op::add && sum.type == Type::int32) {
      return fuse_dot(id);
    }
    if (sum.op != Op::add || !is_float(sum.type) || is_half(sum.type)) {
      return id;
    }
    const bool on_right = program_[sum.rhs()].op == Op::mul;
    const ExprNode& product = program_[on_right ? sum.rhs() : sum.lhs()];
    if (product.op != Op::mul) {
      return id;
    }
    return program_.make(Op::fma, sum.type, sum.lanes,
                         {product.lhs(), product.rhs(), on_right ? sum.lhs() : sum.rhs()});
  }

  constexpr ExprId fuse_dot(ExprId id) {
    const ExprNode& sum = program_[id];
    const bool on_right = is_plain_dot(program_[sum.rhs()]);
    const ExprNode& dot = program_[on_right ? sum.rhs() : sum.lhs()];
    if (!is_plain_dot(dot)) {
      return id;
    }
    return program_.make(dot.op, sum.type, sum.lanes,
                         {dot.lhs(), dot.rhs(), on_right ? sum.lhs() : sum.rhs()}, dot.payload);
  }

  constexpr bool is_plain_dot(const ExprNode& node) const {
    return is_dot_product(program_, node) &&
           program_.is_constant(program_.without_broadcast(node.addend()), 0);
  }

  Program& program_;
  IdMap<ExprId, ExprId> results_;
};

constexpr StmtId contract_multiply_adds(Program& program, StmtId body) {
  FmaContraction contract(program);
  return map_expressions(program, body, contract);
}

}  // namespace weft::detail
