// Computes the operators whose arguments are constants, and chooses branches and fields.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <weft/graph/passes/normal_forms.hpp>
#include <weft/graph/run/reference.hpp>

namespace weft::graph::detail {

/// Requires: types have been inferred.
class ConstantFolder {
 public:
  Expr run(const Expr& function) {
    return inline_lets(
        function, [&](const Expr& /*let*/, const Expr& value) { return is_constant(value); },
        [&](const Expr& old, const Expr& now) { return fold(old, now); });
  }

 private:
  bool is_constant(const Expr& expr) const {
    return expr.kind() == ExprKind::constant || tuples_.contains(id_of(expr));
  }

  Expr fold(const Expr& old, const Expr& expr) {
    const std::vector<Expr>& children = expr.children();
    const bool has_only_constants =
        std::ranges::all_of(children, [&](const Expr& each) { return is_constant(each); });
    if (expr.kind() == ExprKind::tuple && has_only_constants) {
      tuples_.emplace(id_of(expr), expr);
    }
    if (expr.kind() == ExprKind::projection && expr.subject().kind() == ExprKind::tuple) {
      return expr.subject().fields()[static_cast<std::size_t>(expr.index())];
    }
    if (expr.kind() == ExprKind::if_else && is_constant(expr.condition())) {
      return expr.condition().tensor().scalar<bool>() ? expr.if_true() : expr.if_false();
    }
    const bool folds = expr.kind() == ExprKind::operator_call && expr.node().op->define &&
                       has_only_constants && old.checked_type().is_static();
    return folds ? computed(old, expr) : expr;
  }

  Expr computed(const Expr& old, const Expr& call) {
    const Operation operation = operation_for(old);
    std::vector<Tensor> inputs;
    for (const Expr& argument : call.arguments()) {
      for (const Expr& each :
           argument.kind() == ExprKind::tuple ? argument.fields() : std::vector{argument}) {
        inputs.push_back(each.tensor());
      }
    }
    // A large result that comes of little is cheaper to compute than to load.
    std::size_t allowance = std::size_t{16} << 10U;
    std::size_t size = 0;
    std::ranges::for_each(inputs,
                          [&](const Tensor& each) { allowance += 8 * bytes_of(each.type()); });
    std::ranges::for_each(operation.outputs, [&](const Type& each) { size += bytes_of(each); });
    if (size > allowance) {
      return call;
    }
    const std::vector<Expr> results =
        mapped(reference_.compute(operation, inputs),
               [&](const Tensor& each) { return with_span(each, old.span()); });
    if (!call.node().op->gives_tuple) {
      return results[0];
    }
    const Expr whole = tuple(results);
    return tuples_.emplace(id_of(whole), whole).first->second;
  }

  NodeMap<Expr> tuples_;  ///< Those of constants
  ReferenceKernels reference_;
};

}  // namespace weft::graph::detail
