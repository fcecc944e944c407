// Inlines all calls and lets of a function, so that the Gradient pass sees only operators, tuples
// and branches.
//
//   def @square(%x) { %x * %x }
//   def @main(%a) { let %b = exp(%a); @square(%b) }     →     %0 = exp(%a); %0 * %0
//
// An argument is shared as one node, so it is still computed once. Recursion, `match` and functions
// that are used as values cannot be inlined, and are refused.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include <weft/graph/module.hpp>
#include <weft/graph/walk.hpp>

namespace weft::graph::detail {

class Inliner {
 public:
  explicit Inliner(const Module& module) : module_(module) {}

  /// Throws for what is not first-order.
  Expr body_of(const Expr& function, std::span<const Expr> arguments, Replacements values = {}) {
    if (std::ranges::count(open_, id_of(function)) > 0) {
      fail_at(function.span(), {"Gradient: this function calls itself, and so has none"});
    }
    check_nesting(static_cast<int>(open_.size()), "calls are");
    open_.push_back(id_of(function));
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      values.set(function.parameters()[i], arguments[i]);
    }
    traverse(
        function.body(),
        [&](const Expr& expr) { return expr.kind() != ExprKind::function && !values.has(expr); },
        [&](const Expr& expr, std::size_t child) {
          if (expr.kind() == ExprKind::let && child == 1) {
            values.set(expr.variable(), values(expr.value()));
          }
        },
        [&](const Expr& expr) { values.set(expr, inlined(expr, values)); });
    open_.pop_back();
    return values(function.body());
  }

 private:
  Expr inlined(const Expr& expr, const Replacements& values) {
    if (++nodes_ > 1 << 22) {
      fail_at(expr.span(),
              {"Gradient: with its calls inlined, the graph has more than 2^22 nodes"});
    }
    if (expr.kind() == ExprKind::match || expr.kind() == ExprKind::constructor) {
      fail_at(expr.span(), {"Gradient: ", expr.kind() == ExprKind::match ? "match" : expr.name(),
                            " has none; use only tensors and tuples"});
    }
    if (expr.kind() == ExprKind::let) {
      return values(expr.body());
    }
    Expr now = is_atom(expr) ? values(expr) : values.rebuilt(expr);
    for (std::size_t i = expr.kind() == ExprKind::call ? 1 : 0; i < expr.children().size(); ++i) {
      if (expr.children()[i].checked_type().node().has_functions) {
        fail_at(expr.span(),
                {"Gradient: a function is used as a value; only first-order graphs have one"});
      }
    }
    if (expr.kind() != ExprKind::call) {
      return now;
    }
    if (now.callee().kind() == ExprKind::global) {
      return body_of(module_.function(now.callee().name()), now.arguments());
    }
    if (now.callee().kind() != ExprKind::function) {
      fail_at(expr.span(), {"Gradient: what is called here is chosen as the program runs; only "
                            "first-order graphs have one"});
    }
    return body_of(now.callee(), now.arguments(), captured_by(now.callee(), values));
  }

  /// What the variables that it uses, and those of the functions among them, stand for.
  static Replacements captured_by(const Expr& function, const Replacements& values) {
    Replacements captured;
    for (std::vector<Expr> pending{function}; !pending.empty();) {
      const std::vector<Expr> variables = free_variables(pending.back());
      pending.pop_back();
      for (const Expr& each : variables) {
        if (!captured.has(each) && values(each).kind() == ExprKind::function) {
          pending.push_back(values(each));
        }
        captured.set(each, values(each));
      }
    }
    return captured;
  }

  const Module& module_;
  std::vector<NodeId> open_;
  int nodes_ = 0;
};

}  // namespace weft::graph::detail
