// Visits and rewrites expressions. Each shared node is met once, and a chain may be of any length.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <weft/graph/expr.hpp>

namespace weft::graph {

/// A post-order walk: calls `action` on each node after its bound variables and its children.
void visit(const Expr& root, const std::function<void(const Expr&)>& action);

/// In the same order, gives `change` each node with its parts already replaced, and puts what it
/// returns in the node's place. A node that is rebuilt loses its checked type.
Expr rewrite(const Expr& root, const std::function<Expr(const Expr&)>& change);

/// With each variable of `values` replaced. One that `root` binds must be given another variable.
Expr substitute(const Expr& root, const std::vector<std::pair<Expr, Expr>>& values);

/// The variables that it uses and does not bind, in the order of their first uses.
std::vector<Expr> free_variables(const Expr& root);

/// Whether they are the same graph, but for the names of what they bind. What is shared in one must
/// be shared in the other. Annotations count; spans and checked types do not. Free variables are
/// the same only as themselves.
bool structural_equal(const Expr& a, const Expr& b);

namespace detail {

template <class T>
using NodeMap = std::unordered_map<NodeId, T>;
using NodeSet = std::unordered_set<NodeId>;

/// Calls `finish(node)` after a node's variables and children, and `reach(node, i)` before its
/// child `i`. It goes only into the nodes that `enters` admits.
template <std::predicate<const Expr&> Enters, std::invocable<const Expr&, std::size_t> Reach,
          std::invocable<const Expr&> Finish>
void traverse(const Expr& root, const Enters& enters, const Reach& reach, const Finish& finish) {
  NodeSet seen;
  std::vector<std::pair<const Expr*, std::size_t>> open;  // With the number of its next part
  const auto meet = [&](const Expr& expr) {
    if (seen.insert(id_of(expr)).second && enters(expr)) {
      open.emplace_back(&expr, 0);
    }
  };
  for (meet(root); !open.empty();) {
    const Expr& expr = *open.back().first;
    const std::size_t part = open.back().second++;
    const std::size_t variables = expr.bound_variables().size();
    if (part < variables) {
      meet(expr.bound_variables()[part]);
    } else if (part - variables < expr.children().size()) {
      reach(expr, part - variables);
      meet(expr.children()[part - variables]);
    } else {
      open.pop_back();
      finish(expr);
    }
  }
}

/// What a pass has put in the place of each node so far.
class Replacements {
 public:
  /// The replacement of `old`, or `old` itself if it has none.
  const Expr& operator()(const Expr& old) const {
    const auto found = known_.find(id_of(old));
    return found == known_.end() ? old : found->second;
  }
  bool has(const Expr& old) const { return known_.contains(id_of(old)); }
  void set(const Expr& old, Expr replacement) {
    known_.insert_or_assign(id_of(old), std::move(replacement));
  }

  /// With its parts replaced.
  Expr rebuilt(const Expr& old) const {
    return old.with_children(mapped(old.children(), std::cref(*this)),
                             mapped(old.bound_variables(), std::cref(*this)));
  }

 private:
  NodeMap<Expr> known_;
};

}  // namespace detail
}  // namespace weft::graph
