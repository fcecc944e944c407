// Implements the constructors of patterns, and the lookups in a `Match`.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/extend/constraints.hpp>
#include <weft/graph/extend/matcher.hpp>
#include <weft/support/registry.hpp>

namespace weft::graph::pattern {

WEFT_API Pattern::Pattern(detail::PatternNode node) {
  for (const Pattern& part : node.parts) {
    node.depth = std::max(node.depth, part.node().depth + 1);
    if (part.node().kind == detail::Kind::outputs) {
      detail::throw_error({"outputs(...) must be a whole pattern, and is inside another"});
    }
  }
  detail::check_nesting(node.depth, "a pattern is");
  node_ = std::make_shared<const detail::PatternNode>(std::move(node));
}

WEFT_API Pattern Pattern::where(std::function<bool(const Expr&)> condition) const {
  if (!condition) {
    detail::throw_error({"where: the condition is empty"});
  }
  return Pattern({.kind = detail::Kind::condition,
                  .parts = {*this},
                  .condition = [holds = std::move(condition)](const Expr& expr, Match& /*match*/) {
                    return holds(expr);
                  }});
}

WEFT_API Pattern Pattern::with_attribute(const std::string& name, const Attribute& value) const {
  return where([=](const Expr& expr) { return detail::has_attribute(expr, name, value); });
}

WEFT_API Pattern Pattern::with_type(const Type& type) const {
  return where([=](const Expr& expr) { return structural_equal(expr.checked_type(), type); });
}

WEFT_API Pattern Pattern::with_element_type(DataType type) const {
  return where([=](const Expr& expr) {
    return expr.checked_type().kind() == TypeKind::tensor &&
           expr.checked_type().element_type() == type;
  });
}

WEFT_API Pattern Pattern::with_shape(Shape shape) const {
  const auto fits = [wanted = std::move(shape)](const Expr& expr, Match& match) {
    const auto agree = [&](const Extent& a, const Extent& b) {
      return match_extent(a, b, match.symbols_);
    };
    return expr.checked_type().kind() == TypeKind::tensor &&
           std::ranges::equal(wanted, expr.checked_type().shape(), agree);
  };
  return Pattern({.kind = detail::Kind::condition, .parts = {*this}, .condition = fits});
}

WEFT_API Pattern Pattern::called_with(std::vector<Pattern> arguments) const {
  return call(*this, std::move(arguments));
}

WEFT_API Pattern Pattern::operator[](int index) const {
  return Pattern({.kind = detail::Kind::field, .parts = {*this}, .index = index});
}

WEFT_API Pattern any() { return Pattern({detail::Kind::any}); }

WEFT_API Pattern op(const std::string& name) {
  const auto known = detail::operator_registry().find(name);
  // A custom operator may be declared later, so only what is nearly one of Weft's own is refused.
  if (!known && !detail::is_declared(name) && name.size() > 4) {
    const std::string nearest =
        weft::detail::nearest_name(name, detail::operator_registry().names());
    if (weft::detail::edit_distance(name, nearest) <= 2) {
      detail::throw_error({"there is no operator named ", name, "; the nearest is ", nearest});
    }
  }
  return Pattern({.kind = detail::Kind::op, .name = known ? (*known)->name : name});
}

WEFT_API Pattern call(const Pattern& callee, std::vector<Pattern> arguments,
                      Attributes attributes) {
  if (const auto known = detail::operator_registry().find(callee.node().name);
      known && !(*known)->specialize) {
    (*known)->settle(attributes);  // It checks them.
  }
  arguments.insert(arguments.begin(), callee);
  return Pattern({.kind = detail::Kind::call,
                  .parts = std::move(arguments),
                  .attributes = std::move(attributes)});
}

WEFT_API Pattern tuple(std::vector<Pattern> fields) {
  return Pattern({detail::Kind::tuple, std::move(fields)});
}
WEFT_API Pattern one_of(std::vector<Pattern> choices) {
  return Pattern({detail::Kind::one_of, std::move(choices)});
}
WEFT_API Pattern none_of(std::vector<Pattern> choices) {
  return Pattern({detail::Kind::none_of, std::move(choices)});
}
WEFT_API Pattern constant() { return Pattern({detail::Kind::constant}); }
WEFT_API Pattern constant(const Tensor& value) {
  return Pattern({.kind = detail::Kind::constant, .tensor = value});
}
WEFT_API Pattern new_tensor(const Tensor& value) {
  return Pattern({.kind = detail::Kind::new_tensor, .tensor = value});
}

WEFT_API Pattern new_parameter(std::string name, const Tensor& initial) {
  return Pattern({.kind = detail::Kind::new_parameter, .name = std::move(name), .tensor = initial});
}

WEFT_API Pattern outputs(std::vector<Pattern> each) {
  if (each.empty()) {
    detail::throw_error({"outputs(...) needs at least one pattern"});
  }
  return Pattern({detail::Kind::outputs, std::move(each)});
}

WEFT_API const Expr* Match::find(const Pattern& pattern) const {
  const auto found =
      std::ranges::find(values_, &pattern.node(), [](const auto& entry) { return entry.first; });
  return found == values_.end() ? nullptr : &found->second;
}

WEFT_API const Expr& Match::operator[](const Pattern& pattern) const& {
  const Expr* found = find(pattern);
  if (found == nullptr) {
    detail::throw_error({"the replacement uses a pattern that this match has not bound"});
  }
  return *found;
}

WEFT_API const Extent& Match::extent(const std::string& symbol) const& {
  const auto found = symbols_.find(symbol);
  if (found == symbols_.end()) {
    detail::throw_error({"no shape of the pattern has the symbol ", symbol});
  }
  return found->second;
}

}  // namespace weft::graph::pattern
