// Matches a dataflow pattern against a node, with backtracking.
//
//   op("add")(x, x)     matches add(%a, %a), with x bound to %a, but not add(%a, %b)
//
// Each step takes a continuation, `rest`, for all that must still match. So if that fails, a
// `one_of` undoes its bindings and tries its next choice.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <weft/graph/extend/custom.hpp>
#include <weft/graph/extend/pattern.hpp>
#include <weft/graph/operators/operator.hpp>
#include <weft/graph/walk.hpp>

namespace weft::graph::detail {

using Kind = PatternNode::Kind;

inline const std::string& users_name(const Expr& call) { return call.node().op->users_name(); }

inline bool has_attribute(const Expr& expr, const std::string& name, const Attribute& value) {
  const Operator* op = expr.node().op.get();
  if (op == nullptr || std::ranges::count(op->settings, name, &Setting::name) == 0) {
    return false;
  }
  return op->setting(name).settle(value) == expr.attribute(name);
}

class Matcher {
 public:
  /// What else must match.
  using Rest = std::function<bool()>;

  pattern::Match match;

  /// If it fails, the match is as it was.
  bool run(const pattern::Pattern& pattern, const Expr& expr, const Rest& rest) {
    if (const Expr* known = match.find(pattern)) {
      return is_same(*known, expr) && rest();
    }
    return bind(pattern, expr, [&] { return fits(pattern.node(), expr, rest); });
  }

 private:
  static bool is_same(const Expr& a, const Expr& b) {
    return a.same_as(b) || (is_atom(a) && structural_equal(a, b));
  }

  bool bind(const pattern::Pattern& pattern, const Expr& expr, const Rest& rest) {
    const std::size_t known = match.values_.size();
    const std::map<std::string, Extent> symbols = match.symbols_;
    match.values_.emplace_back(&pattern.node(), expr);
    if (rest()) {
      return true;
    }
    match.values_.resize(known);
    match.symbols_ = symbols;
    return false;
  }

  /// An operator that is used twice is the same operator, and need not be the same call.
  bool run_on_operator(const pattern::Pattern& pattern, const Expr& call, const Rest& rest) {
    const PatternNode& node = pattern.node();
    if (const Expr* known = match.find(pattern);
        known != nullptr &&
        (known->kind() != ExprKind::operator_call || users_name(*known) != users_name(call))) {
      return false;
    }
    return bind(pattern, call, [&] { return fits(node, call, rest, &Matcher::run_on_operator); });
  }

  bool run_on_all(std::span<const pattern::Pattern> patterns, std::span<const Expr> exprs,
                  const Rest& rest) {
    if (patterns.size() != exprs.size() || patterns.empty()) {
      return patterns.size() == exprs.size() && rest();
    }
    return run(patterns[0], exprs[0],
               [&] { return run_on_all(patterns.subspan(1), exprs.subspan(1), rest); });
  }

  using Run = bool (Matcher::*)(const pattern::Pattern&, const Expr&, const Rest&);

  /// `again` matches another pattern against the same node.
  bool fits(const PatternNode& node, const Expr& expr, const Rest& rest,
            Run again = &Matcher::run) {
    const bool is_call = expr.kind() == ExprKind::operator_call;
    switch (node.kind) {
      case Kind::op:
        return is_call && users_name(expr) == node.name && rest();
      case Kind::call:
        return is_call && run_on_operator(node.parts[0], expr, [&] {
                 return std::ranges::all_of(node.attributes,
                                            [&](const auto& each) {
                                              return has_attribute(expr, each.first, each.second);
                                            }) &&
                        run_on_all(std::span(node.parts).subspan(1), expr.arguments(), rest);
               });
      case Kind::tuple:
        return expr.kind() == ExprKind::tuple && run_on_all(node.parts, expr.fields(), rest);
      case Kind::field:
        return expr.kind() == ExprKind::projection && expr.index() == node.index &&
               run(node.parts[0], expr.subject(), rest);
      case Kind::constant:
        return expr.kind() == ExprKind::constant &&
               (!node.tensor || *node.tensor == expr.tensor()) && rest();
      case Kind::condition:
        return (this->*again)(node.parts[0], expr,
                              [&] { return node.condition(expr, match) && rest(); });
      case Kind::one_of:
        return std::ranges::any_of(
            node.parts, [&](const auto& each) { return (this->*again)(each, expr, rest); });
      case Kind::none_of:
        return std::ranges::none_of(node.parts,
                                    [&](const auto& each) {
                                      return (Matcher(*this).*again)(each, expr,
                                                                     [] { return true; });
                                    }) &&
               rest();
      default:
        return rest();
    }
  }
};

}  // namespace weft::graph::detail
