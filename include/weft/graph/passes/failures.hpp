// Finds the nodes that may fail at run time, which is the language's only side effect.
//
//   add(%x, %y)     cannot fail if both are Tensor[(3), float32]
//                   may fail if both are Tensor[(?), float32], since they may not broadcast
//
// So may a call of a function, a `match?`, an opaque operator, and an annotation that inference
// could not prove. No pass drops such a node, so a built program fails wherever an evaluated one
// does. The analysis is conservative: in doubt, a node may fail.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <weft/graph/blocks.hpp>
#include <weft/graph/operators/expand.hpp>
#include <weft/graph/promises.hpp>

namespace weft::graph::detail {

/// Analyses nodes on demand, and remembers the answers. Requires: types have been inferred.
class Failures {
 public:
  explicit Failures(const Blocks& blocks) : blocks_(blocks) {}

  /// Whether it, or anything that is computed for it, may fail.
  bool may_fail(const Expr& root) {
    traverse(
        root, [&](const Expr& expr) { return !known_.contains(id_of(expr)); },
        [](const Expr&, std::size_t) {},
        [&](const Expr& expr) { known_[id_of(expr)] = decide(expr); });
    return known_.at(id_of(root));
  }

  /// Whether the body of a function, or a branch, uses a node that may fail and that is computed
  /// outside it. Dropping the body could then drop the failure.
  bool shares_failure(const Expr& body, const Block& block) {
    bool shares = false;
    const auto is_inside = [&](const Expr& expr) {
      if (is_atom(expr) || blocks_.home(expr).depth >= block.depth) {
        return !is_atom(expr);
      }
      shares = shares || may_fail(expr);
      return false;
    };
    traverse(body, is_inside, [](const Expr&, std::size_t) {}, [](const Expr&) {});
    return shares;
  }

 private:
  /// Requires: its children are known.
  bool decide(const Expr& expr) {
    if (expr.kind() == ExprKind::function) {
      return shares_failure(expr.body(), *blocks_.inside(expr)[0]);
    }
    const auto is_failing = [&](const Expr& child) { return known_.at(id_of(child)); };
    if (std::ranges::any_of(expr.children(), is_failing) || !open_promises(expr).empty()) {
      return true;
    }
    switch (expr.kind()) {
      case ExprKind::operator_call:
        return operator_may_fail(expr);
      case ExprKind::call:
        if (!is_kernel_call(expr)) {
          return expr.callee().kind() != ExprKind::constructor;
        }
        return is_failing(expr.callee().body()) || !open_promises(expr.callee()).empty();
      case ExprKind::match:
        return !expr.is_complete() ||
               std::ranges::any_of(expr.bound_variables(), [](const Expr& each) {
                 return states_extents(each.checked_type());
               });
      default:
        return false;
    }
  }

  static bool operator_may_fail(const Expr& call) {
    if (!call.node().op->define) {
      return true;
    }
    std::vector<Type> inputs;
    for (const Expr& argument : call.arguments()) {
      flatten(argument.checked_type(), inputs);
    }
    if (std::ranges::all_of(inputs, &Type::is_static)) {
      return false;
    }
    return call.node().op->infer || has_requirements(call, inputs);
  }

  const Blocks& blocks_;
  NodeMap<bool> known_;
};

}  // namespace weft::graph::detail
