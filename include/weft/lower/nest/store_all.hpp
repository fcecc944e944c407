// A simultaneous assignment, for stages with several outputs and reducers with several
// accumulators:
//
//   a, b = b, a + b    →    let x = b, y = a + b: { a = x; b = y }
#pragma once

#include <weft/ir/program.hpp>

namespace weft::detail {

/// Evaluates all values before it stores any, since each may read any of the elements.
constexpr StmtId store_all(Program& program, const Vector<ExprId>& elements,
                           const Vector<ExprId>& values, StmtFlag flag = StmtFlag::plain) {
  if (elements.size() == 1) {
    return program.store(elements[0], values[0], flag);
  }
  Vector<VarId> vars;
  Vector<StmtId> stores;
  for (const ExprId target : elements) {
    ExprId value = values[vars.size()];
    if (program[value].reads) {
      vars.push_back(program.add_var({.name = {"value"}, .type = program[target].type}));
      value = program.use(vars.back());
    } else {
      vars.push_back(VarId::none);
    }
    stores.push_back(program.store(target, value, flag));
  }
  StmtId body = program.block(stores);
  for (int i = vars.size() - 1; i >= 0; --i) {
    if (vars[i] != VarId::none) {
      body = program.let(vars[i], values[i], body);
    }
  }
  return body;
}

}  // namespace weft::detail
