// FoldConstant: evaluates operators whose arguments are all constants, and resolves an `if` on a
// constant and a projection of a tuple that is written out.
//
//   let %k = add(1f, 2f);
//   if (True) { multiply(%x, %k) } else { %x }     →     multiply(%x, 3f)
//
// Operators are computed by the reference evaluator, as `evaluate` computes them. A branch or a
// field is dropped only if that loses no failure at run time. A result that is much larger than its
// inputs, such as a big tensor of zeros, is left to be computed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <weft/graph/passes/failures.hpp>
#include <weft/graph/passes/normal_forms.hpp>
#include <weft/graph/run/reference.hpp>

namespace weft::graph::detail {

/// Requires: types have been inferred.
class ConstantFolder {
 public:
  explicit ConstantFolder(const Expr& function) : function_(function), blocks_(function) {}

  Expr run() {
    return inline_lets(
        function_, [&](const Expr& /*let*/, const Expr& value) { return is_constant(value); },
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
      return chosen_field(old, expr);
    }
    if (expr.kind() == ExprKind::if_else && is_constant(expr.condition())) {
      return chosen_branch(old, expr);
    }
    const bool folds = expr.kind() == ExprKind::operator_call && expr.node().op->define &&
                       has_only_constants && old.checked_type().is_static();
    return folds ? computed(old, expr) : expr;
  }

  Expr chosen_field(const Expr& old, const Expr& projection) {
    const auto index = static_cast<std::size_t>(projection.index());
    const Expr& whole = old.subject();
    for (std::size_t i = 0; i < projection.subject().fields().size(); ++i) {
      const Expr& dropped = whole.kind() == ExprKind::tuple ? whole.fields()[i] : whole;
      if (i != index && !is_constant(projection.subject().fields()[i]) &&
          failures_.may_fail(dropped)) {
        return projection;
      }
    }
    return projection.subject().fields()[index];
  }

  Expr chosen_branch(const Expr& old, const Expr& choice) {
    const std::size_t taken = choice.condition().tensor().scalar<bool>() ? 0 : 1;
    if (failures_.shares_failure(old.children()[2 - taken], *blocks_.inside(old)[1 - taken])) {
      return choice;
    }
    const Expr& branch = choice.children()[1 + taken];
    if (structural_equal(use_type(old, 1 + taken), old.checked_type())) {
      return branch;
    }
    // The branch has more exact extents than the `if` had. It keeps the old type, or else a use
    // that may never run could become a type error.
    const Expr variable = with_span(var("chosen", old.checked_type()), old.span());
    return with_span(let(variable, branch, /*body=*/variable), old.span());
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
    // A result of over 16 KiB plus 8 times its inputs is cheaper to compute than to load.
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

  Expr function_;
  Blocks blocks_;
  Failures failures_{blocks_};
  NodeMap<Expr> tuples_;  ///< Those of constants
  ReferenceKernels reference_;
};

}  // namespace weft::graph::detail
