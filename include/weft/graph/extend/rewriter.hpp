// Rewrites one function with a pattern and its replacement, until nothing matches.
//
//   pattern negative(negative(x)), replacement x:     exp(negative(negative(%a)))  →  exp(%a)
//
// Each sweep visits operands first, so a match sees the replacements below it. Whether a rule keeps
// values is up to its author. The rewriter checks that it keeps types, makes no cycle and leaves
// variables in scope, and it throws if the sweeps do not converge.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include <weft/graph/blocks.hpp>
#include <weft/graph/extend/replacer.hpp>

namespace weft::graph::detail {

/// It leaves kernels alone. Requires: types have been inferred.
class Rewriter {
 public:
  Rewriter(const pattern::Pattern& pattern, const Replacement& replacement,
           std::span<const pattern::Pattern> shared_parameters, const Definition& definition)
      : replacer(replacement, shared_parameters, definition),
        pattern_(pattern),
        function_(definition.function()),
        body_(function_.body()) {}

  Replacer replacer;

  /// The function itself, if nothing changes.
  Expr run(bool runs_once) {
    constexpr int most_rounds = 200;
    const std::size_t most_nodes = 64 * nodes().size() + 4096;
    const bool has_outputs = pattern_.node().kind == Kind::outputs;
    for (int round = 1;; ++round) {
      const bool has_changed = has_outputs ? sweep_outputs() : sweep();
      if (!has_changed || runs_once) {
        break;
      }
      if (round == most_rounds || nodes().size() > most_nodes) {
        throw_error(
            {"it has not settled after ", round,
             " rounds; see that its replacement does not match again, or set run_only_once"});
      }
    }
    if (body_.same_as(function_.body())) {
      return function_;
    }
    ExprNode node = function_.node();
    node.children = std::vector{body_};
    node.bound = replacer.parameters;
    node.type = function_type(checked_types(node.bound), node.type.result(), node.type_parameters);
    return Expr(std::move(node));
  }

 private:
  /// Operands first.
  std::vector<Expr> nodes() const {
    std::vector<Expr> all;
    traverse(
        body_, [](const Expr& expr) { return !expr.node().is_kernel; },
        [](const Expr&, std::size_t) {}, [&](const Expr& expr) { all.push_back(expr); });
    return all;
  }

  static bool can_be_replaced(const Expr& expr) {
    return expr.kind() == ExprKind::constant ||
           (!is_atom(expr) && expr.kind() != ExprKind::function);
  }

  std::vector<Expr> replacements_for(const Matcher& matcher, const std::vector<Expr>& olds) {
    return at_place(olds[0].span(), [&] {
      return replacer.run(matcher.match, olds, pattern_.node().kind == Kind::outputs);
    });
  }

  /// Each node is tried once, with its operands already replaced. Returns whether any has changed.
  bool sweep() {
    Replacements replaced;
    for (const Expr& old : nodes()) {
      const Expr expr = with_type(replaced.rebuilt(old), old.checked_type());
      Matcher matcher;
      std::vector<Expr> news;
      if (can_be_replaced(expr)) {
        matcher.run(pattern_, expr,
                    [&] { return !(news = replacements_for(matcher, {expr})).empty(); });
      }
      replaced.set(old, news.empty() ? expr : news[0]);
    }
    const Expr before = std::exchange(body_, replaced(body_));
    return !body_.same_as(before);
  }

  /// Matches of several outputs are applied one at a time, since each may need what another
  /// replaces.
  bool sweep_outputs() {
    const Expr before = body_;
    std::vector<Expr> candidates = nodes();
    std::erase_if(candidates, [](const Expr& each) { return !can_be_replaced(each); });
    for (std::size_t first = 0; first < candidates.size(); ++first) {
      Matcher matcher;
      std::vector<Expr> olds;
      match_outputs(matcher, std::span(candidates).subspan(first, 1), candidates, olds);
    }
    return !body_.same_as(before);
  }

  /// The next output is sought among `places`. A candidate that has been replaced is empty.
  bool match_outputs(Matcher& matcher, std::span<const Expr> places, std::vector<Expr>& candidates,
                     std::vector<Expr>& olds) {
    if (olds.size() == pattern_.node().parts.size()) {
      return apply(matcher, olds, candidates);
    }
    return std::ranges::any_of(places, [&](const Expr& place) {
      if (place.empty() ||
          std::ranges::any_of(olds, [&](const Expr& each) { return each.same_as(place); })) {
        return false;
      }
      olds.push_back(place);
      const bool is_done = matcher.run(pattern_.node().parts[olds.size() - 1], Expr(place), [&] {
        return match_outputs(matcher, candidates, candidates, olds);
      });
      olds.pop_back();
      return is_done;
    });
  }

  /// Replaces the outputs of one match, unless they are in different blocks, or a replacement
  /// depends on a user of an output, which would be a cycle.
  bool apply(const Matcher& matcher, const std::vector<Expr>& olds, std::vector<Expr>& candidates) {
    const Blocks blocks(body_);
    if (std::ranges::any_of(
            olds, [&](const Expr& each) { return &blocks.home(each) != &blocks.home(olds[0]); })) {
      return false;
    }
    const std::vector<Expr> parameters = replacer.parameters;
    const std::vector<Expr> news = replacements_for(matcher, olds);
    Replacements replaced;
    for (std::size_t i = 0; i < news.size(); ++i) {
      replaced.set(olds[i], news[i]);
    }
    NodeSet users;
    for (const Expr& expr : nodes()) {
      if (const Expr now = replaced.rebuilt(expr); !replaced.has(expr) && !now.same_as(expr)) {
        users.insert(id_of(expr));
        replaced.set(expr, with_type(now, expr.checked_type()));
      }
    }
    bool is_cyclic = false;
    graph::visit(tuple(news),
                 [&](const Expr& part) { is_cyclic = is_cyclic || users.contains(id_of(part)); });
    if (news.empty() || is_cyclic || !keeps_scopes(replaced(body_))) {
      replacer.parameters = parameters;
      return false;
    }
    body_ = replaced(body_);
    for (Expr& each : candidates) {
      const bool is_gone = each.empty() || (replaced.has(each) && !users.contains(id_of(each)));
      each = is_gone ? Expr() : replaced(each);
    }
    return true;
  }

  static bool keeps_scopes(const Expr& body) {
    try {
      const Blocks blocks(body);
      return true;
    } catch (const SourceError&) {
      return false;
    }
  }

  const pattern::Pattern& pattern_;
  Expr function_;
  Expr body_;
};

}  // namespace weft::graph::detail
