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

  Fragment operator()(const ExprNode& node, const std::vector<Fragment>& operands) override {
    if (node.op == Op::load) {
      return load(node, operands[0]);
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

  Fragment load(const ExprNode& node, const Fragment& offset) {
    const bool is_read_only = read_only.contains(node.buffer()) && node.type != Type::boolean;
    const std::string place = element(node, offset);
    if (node.lanes == 1) {
      return {is_read_only ? "__ldg(&" + place + ')' : place};
    }
    return call(prelude_.vector_load(is_read_only) + shape_of(node), {{'&' + place}});
  }

  CudaPrelude& prelude_;
};

}  // namespace weft::detail
