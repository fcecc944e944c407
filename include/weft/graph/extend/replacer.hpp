// Builds the replacement for one match of a pattern, and gives its new nodes their types. A
// replacement must have the type of what it replaces, except for `?`, so that the rest of the graph
// stays well typed.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/extend/matcher.hpp>
#include <weft/graph/extend/pattern_pass.hpp>
#include <weft/graph/operators/expand.hpp>

namespace weft::graph::detail {

inline Expr with_type(const Expr& expr, const Type& type) {
  if (expr.checked_type().same_as(type)) {
    return expr;
  }
  ExprNode node = expr.node();
  node.type = type;
  return Expr(std::move(node));
}

class Replacer {
 public:
  /// Only `@main` can be given parameters.
  Replacer(const Replacement& replacement, std::span<const pattern::Pattern> shared_parameters,
           const Definition& definition)
      : parameters(definition.function().parameters()),
        replacement_(replacement),
        shared_(shared_parameters),
        is_main_(definition.name() == "main") {}

  /// The function's own, and then the new ones.
  std::vector<Expr> parameters;
  /// Whether a replacement has had a part whose type only inference can find.
  bool needs_inference = false;

  /// One for each of `olds`; or none, if the match is to be left alone.
  std::vector<Expr> run(const pattern::Match& match, const std::vector<Expr>& olds,
                        bool has_outputs) {
    made_.clear();
    const auto* pattern = std::get_if<pattern::Pattern>(&replacement_);
    const Expr whole =
        pattern != nullptr ? instance(*pattern, match) : std::get<1>(replacement_)(match);
    if (whole.empty()) {
      return {};
    }
    if (has_outputs && (whole.kind() != ExprKind::tuple || whole.fields().size() != olds.size())) {
      throw_error({"the replacement must be a tuple, with a field for each of the ", olds.size(),
                   " outputs"});
    }
    std::vector<Expr> news =
        typed(tuple(has_outputs ? whole.fields() : std::vector{whole}), olds[0].span()).fields();
    for (std::size_t i = 0; i < news.size(); ++i) {
      const Type& old = olds[i].checked_type();
      if (const Type& type = news[i].checked_type(); type.node().has_unknowns) {
        // Inference will hold it to the annotation.
        const Expr variable = with_type(var("replacement", old), old);
        news[i] = with_type(with_span(let(variable, news[i], variable), olds[i].span()), old);
      } else if (!can_replace(old, type)) {
        throw_error({"the replacement has the type ", to_string(type), ", and what it replaces ",
                     to_string(old)});
      }
    }
    return news;
  }

 private:
  /// An extent may differ only by being `?`.
  static bool can_replace(const Type& old, const Type& type) {
    const auto agree = [](const Extent& a, const Extent& b) {
      return a == b || a.is_any() || b.is_any();
    };
    const TypeNode& left = old.node();
    const TypeNode& right = type.node();
    return left.kind == right.kind && left.name == right.name &&
           left.element_type == right.element_type &&
           std::ranges::equal(left.shape, right.shape, agree) &&
           std::ranges::equal(left.children, right.children, can_replace);
  }

  Expr instance(const pattern::Pattern& pattern, const pattern::Match& match) {
    if (match.contains(pattern)) {
      return match[pattern];
    }
    const PatternNode& node = pattern.node();
    if (!made_.contains(&node)) {
      const Expr made = make(pattern, match);
      made_.emplace(&node, made);
    }
    return made_.at(&node);
  }

  Expr make(const pattern::Pattern& pattern, const pattern::Match& match) {
    const PatternNode& node = pattern.node();
    const auto parts_from = [&](std::size_t first) {
      return mapped(std::span(node.parts).subspan(first),
                    [&](const auto& each) { return instance(each, match); });
    };
    if (node.tensor) {
      return node.kind == Kind::new_parameter ? parameter_for(node, *node.tensor)
                                              : Expr(*node.tensor);
    }
    switch (node.kind) {
      case Kind::call:
        return call_of(node, parts_from(1), match);
      case Kind::field:
        return instance(node.parts[0], match)[node.index];
      case Kind::tuple:
      case Kind::outputs:
        return tuple(parts_from(0));
      default:
        return match[pattern];
    }
  }

  static Expr call_of(const PatternNode& node, std::vector<Expr> arguments,
                      const pattern::Match& match) {
    std::string name = node.parts[0].node().name;
    Attributes attributes = node.attributes;
    if (node.parts[0].node().kind != Kind::op || match.contains(node.parts[0])) {
      const Expr& matched = match[node.parts[0]];
      if (attributes.empty() && arguments.size() == matched.children().size()) {
        return matched.with_children(std::move(arguments));
      }
      name = users_name(matched);
      attributes.insert(matched.attributes().begin(), matched.attributes().end());
    }
    return operator_registry().find(name) ? op(name, std::move(arguments), attributes)
                                          : flat_custom(name, std::move(arguments), attributes);
  }

  Expr parameter_for(const PatternNode& node, const Tensor& initial) {
    if (!is_main_) {
      throw_error({"the new parameter ", node.name, " is wanted in a function that is not @main"});
    }
    const bool is_shared =
        std::ranges::any_of(shared_, [&](const auto& each) { return &each.node() == &node; });
    for (int number = 0;; ++number) {
      const std::string name = number == 0 ? node.name : join({node.name, "_", number});
      const auto taken =
          std::ranges::find(parameters, name, [](const Expr& each) { return each.name(); });
      if (taken == parameters.end()) {
        return parameters.emplace_back(Expr({.kind = ExprKind::variable,
                                             .name = name,
                                             .annotation = initial.type(),
                                             .tensor = initial,
                                             .type = initial.type()}));
      }
      if (is_shared && taken->node().tensor == initial) {
        return *taken;
      }
    }
  }

  /// With types on the new nodes, whose operands have theirs.
  Expr typed(const Expr& root, const Span& span) {
    Replacements replaced;
    const auto is_new = [](const Expr& expr) {
      return expr.checked_type().kind() == TypeKind::unknown && expr.kind() != ExprKind::variable;
    };
    traverse(
        root, is_new, [](const Expr&, std::size_t) {},
        [&](const Expr& expr) {
          const Expr now = flattened(with_span(replaced.rebuilt(expr), span));
          replaced.set(expr, is_new(now) ? with_type(now, type_of(now)) : now);
        });
    return replaced(root);
  }

  Type type_of(const Expr& expr) {
    const std::vector<Type> types = checked_types(expr.children());
    Type all = tuple_type(types);
    if (expr.kind() == ExprKind::tuple) {
      return all;
    }
    if (expr.kind() == ExprKind::operator_call && !all.node().has_unknowns) {
      return result_type(expr, types);
    }
    if (expr.kind() == ExprKind::projection && types[0].kind() == TypeKind::tuple &&
        expr.index() < std::ssize(types[0].fields())) {
      return types[0].fields()[static_cast<std::size_t>(expr.index())];
    }
    needs_inference = true;
    return {};
  }

  const Replacement& replacement_;
  std::span<const pattern::Pattern> shared_;
  bool is_main_;
  std::map<const PatternNode*, Expr> made_;
};

}  // namespace weft::graph::detail
