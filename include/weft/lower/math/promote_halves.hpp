// Promotes all arithmetic on float16 and bfloat16 to float, so that back ends need only load, store
// and cast those types.
//
//   a + b     →  float16(float(a) + float(b))
//   int32(a)  →  int32(float(a))
//
// Each operation is rounded back at once, which is how the language defines 16-bit arithmetic.
#pragma once

#include <weft/arith/simplify.hpp>

namespace weft::detail {

constexpr bool has_halves(const Program& program) { return program.has_any_type(half_types); }

class HalfPromoter {
 public:
  constexpr explicit HalfPromoter(Program& program) : program_(program) {}

  constexpr ExprId operator()(ExprId id) {
    ExprId result = results_.get(id);
    if (result == ExprId::none) {
      result = in_float(map_simplified(program_, id, *this));
      results_.set(id, result);
    }
    return result;
  }

 private:
  static constexpr bool computes(Op op) {
    return is_binary(op) || op == Op::negate || op == Op::fma || op == Op::math;
  }

  constexpr ExprId as_float(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.op != Op::constant || !is_half(node.type)) {
      return convert(program_, Type::float32, id);
    }
    return program_.constant(Type::float32, to_bits(half_as_float(node.type, node.bits())));
  }

  constexpr ExprId in_float(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.op == Op::cast && (is_half(node.type) || is_half(program_[node.value()].type))) {
      return convert(program_, node.type, as_float(node.value()));
    }
    if (!computes(node.op) || !is_half(program_[node.lhs()].type)) {
      return id;
    }
    Vector<Operand> operands;
    for (const Operand& operand : node.operands) {
      operands.push_back({as_float(operand.expr), 1});
    }
    const Type type = is_comparison(node.op) ? Type::boolean : Type::float32;
    return convert(program_, node.type,
                   program_.intern(node.op, type, node.lanes, node.payload, operands.begin(),
                                   operands.size()));
  }

  Program& program_;
  IdMap<ExprId, ExprId> results_;
};

constexpr StmtId promote_halves(Program& program, StmtId body) {
  if (!has_halves(program)) {
    return body;
  }
  HalfPromoter promoter(program);
  return map_expressions(program, body, promoter);
}

}  // namespace weft::detail
