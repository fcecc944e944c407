// The walks over expressions, and their equality.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <weft/graph/walk.hpp>

namespace weft::graph {
namespace detail {

class Comparison {
 public:
  bool run(const Expr& a, const Expr& b) {
    for (pending_.emplace_back(&a, &b); !pending_.empty();) {
      const auto [left, right] = pending_.back();
      pending_.pop_back();
      if (!agree(*left, *right)) {
        return false;
      }
    }
    return true;
  }

 private:
  bool agree(const Expr& a, const Expr& b) {
    const ExprNode& left = a.node();
    const ExprNode& right = b.node();
    if (left.kind != right.kind) {
      return false;
    }
    if (const auto known = partners_.find(&left); known != partners_.end()) {
      return known->second == &right;
    }
    if (left.kind == ExprKind::variable) {
      return a.same_as(b) && !taken_.contains(&right);
    }
    if (is_atom(a)) {
      return left.name == right.name && left.tensor == right.tensor;
    }
    if (!have_same_settings(left, right) || !pair_up(a, b)) {
      return false;
    }
    // A node's binders are met before anything that is in their scope.
    std::ranges::copy(bindings_of(left.type_parameters, right.type_parameters),
                      std::back_inserter(renamed_));
    for (std::size_t i = left.children.size(); i-- > 0;) {
      pending_.emplace_back(&left.children[i], &right.children[i]);
    }
    return are_equal(left.annotation, right.annotation, renamed_) &&
           std::ranges::equal(left.bound, right.bound, [&](const Expr& x, const Expr& y) {
             return pair_up(x, y) && x.default_value() == y.default_value() &&
                    are_equal(x.annotation(), y.annotation(), renamed_);
           });
  }

  bool pair_up(const Expr& a, const Expr& b) {
    return partners_.emplace(id_of(a), id_of(b)).second && taken_.insert(id_of(b)).second;
  }

  static bool have_same_form(const Pattern& a, const Pattern& b) {
    return a.kind == b.kind && a.constructor == b.constructor &&
           std::ranges::equal(a.fields, b.fields, have_same_form);
  }

  static bool have_same_settings(const ExprNode& a, const ExprNode& b) {
    return a.name == b.name && a.attributes == b.attributes && a.index == b.index &&
           a.is_complete == b.is_complete && a.children.size() == b.children.size() &&
           a.type_parameters.size() == b.type_parameters.size() &&
           std::ranges::equal(a.patterns, b.patterns, have_same_form);
  }

  std::vector<std::pair<const Expr*, const Expr*>> pending_;
  NodeMap<NodeId> partners_;
  NodeSet taken_;
  TypeBindings renamed_;
};

}  // namespace detail

WEFT_API void visit(const Expr& root, const std::function<void(const Expr&)>& action) {
  detail::traverse(root, [](const Expr&) { return true; }, [](const Expr&, std::size_t) {}, action);
}

WEFT_API Expr rewrite(const Expr& root, const std::function<Expr(const Expr&)>& change) {
  detail::Replacements replaced;
  graph::visit(root, [&](const Expr& expr) { replaced.set(expr, change(replaced.rebuilt(expr))); });
  return replaced(root);
}

WEFT_API Expr substitute(const Expr& root, const std::vector<std::pair<Expr, Expr>>& values) {
  detail::Replacements given;
  for (const auto& [variable, value] : values) {
    given.set(variable, value);
  }
  return rewrite(root, std::cref(given));
}

WEFT_API std::vector<Expr> free_variables(const Expr& root) {
  std::vector<Expr> variables;
  detail::NodeSet bound;
  graph::visit(root, [&](const Expr& expr) {
    if (expr.kind() == ExprKind::variable) {
      variables.push_back(expr);
    }
    std::ranges::transform(expr.bound_variables(), std::inserter(bound, bound.end()),
                           detail::id_of);
  });
  std::erase_if(variables, [&](const Expr& each) { return bound.contains(detail::id_of(each)); });
  return variables;
}

WEFT_API bool structural_equal(const Expr& a, const Expr& b) {
  return detail::Comparison().run(a, b);
}

}  // namespace weft::graph
