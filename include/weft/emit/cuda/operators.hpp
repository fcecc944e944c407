// Emits the expression nodes that CUDA writes differently from C++: accesses, maths functions, and
// casts of 16-bit floats.
//
//   A[i]     →     __ldg(&A[i])
//
// A load goes through the read-only cache like this only if the launch never writes its buffer.
#pragma once

#include <cmath>
#include <set>
#include <string>
#include <vector>

#include <weft/emit/cpp_operators.hpp>
#include <weft/emit/cuda/alignment.hpp>
#include <weft/emit/cuda/prelude.hpp>
#include <weft/ir/function.hpp>

namespace weft::detail {

class CudaOperators : public CppOperators {
 public:
  CudaOperators(const Program& program, const Function& function, CudaPrelude& prelude,
                Identifiers& names)
      : CppOperators(program, prelude, names), alignment(program, function), prelude_(prelude) {}

  AlignmentAnalysis alignment;
  std::set<BufferId> read_only;  ///< The device memory that the present launch does not write

  void begin_lanes(Lines& lines, const ExprNode& /*per_lane*/) const override {
    lines.add({"#pragma unroll"});
  }

  bool joins_lanes(const ExprNode& /*per_lane*/) const override { return false; }

  Fragment held(ExprId /*id*/, const Fragment& value) override { return value; }

  Fragment operator()(const ExprNode& node, const std::vector<Fragment>& operands) override {
    if (node.op == Op::load) {
      return load(node, operands);
    }
    if ((node.op == Op::min || node.op == Op::max) && node.type == Type::float32) {
      return call(prelude_.extremum(node.op), operands);
    }
    if (is_flushed_exp2(node)) {
      const std::string& power = operands[2].text;
      if (const std::string start = prelude_.library_call("exp2", node.type, 1) + '(';
          power.starts_with(start)) {
        return {prelude_.flushed_exp2() + power.substr(start.size() - 1)};
      }
    }
    if (node.op == Op::fma) {
      return call(prelude_.library_call("fma", node.type, 3), operands);
    }
    if (node.op == Op::math) {
      return call(prelude_.library_call(name_of(node.function()), node.type, node.operands.count),
                  operands);
    }
    if (node.op == Op::checked) {
      return call(prelude_.checked_on_device(),
                  {operands[0], operands[1], {string_literal(program()[node.label()].view())}});
    }
    if (node.op == Op::cast && (is_half(node.type) || is_half(program()[node.value()].type))) {
      return call(is_half(node.type) ? prelude_.from_float(node.type)
                                     : prelude_.to_float(program()[node.value()].type),
                  operands);
    }
    return CppOperators::operator()(node, operands);
  }

  std::string store(const ExprNode& target, std::vector<Fragment> operands, const Fragment& value,
                    StmtFlag flag) override {
    if (target.lanes == 1) {
      return CppOperators::store(target, operands, value, flag);
    }
    return call(prelude_.vector_store() + shape_of(target),
                {{'&' + element(target, operands[0])}, value})
        .text;
  }

 private:
  std::string shape_of(const ExprNode& access) const {
    return join({"<", access.lanes, alignment.is_known(access) ? ", op::aligned>" : ">"});
  }

  /// Whether it is `select(x < -126, 0, exp2(x))`, which is one instruction.
  bool is_flushed_exp2(const ExprNode& node) const {
    if (node.op != Op::select || node.type != Type::float32) {
      return false;
    }
    const ExprNode& test = program()[node.condition()];
    const ExprNode& power = program()[node.if_false()];
    return power.op == Op::math && power.function() == Math::exp2 && test.op == Op::less &&
           test.lhs() == power.value() && program().is_constant(test.rhs(), to_bits(-126.0F)) &&
           program().is_constant(node.if_true(), 0);
  }

  Fragment load(const ExprNode& node, const std::vector<Fragment>& operands) {
    const bool is_read_only = read_only.contains(node.buffer()) && node.type != Type::boolean;
    const std::string place = element(node, operands[0]);
    if (node.lanes == 1) {
      return {is_read_only ? "__ldg(&" + place + ')' : place};
    }
    if (node.is_masked()) {
      return call(prelude_.masked_load() + shape_of(node), {{'&' + place}, operands[1]});
    }
    return call(prelude_.vector_load(is_read_only) + shape_of(node), {{'&' + place}});
  }

  CudaPrelude& prelude_;
};

}  // namespace weft::detail
