// Solves constraints on extents by substitution.
//
// An equation that is linear in one of its symbols is solved for that symbol: `2 * n + 1 == 7`
// gives `n = 3`. Other equations are kept, and tried again as more is learned. The solver is
// incomplete, so "false" in answer to a question means only that it could not be proved.
#pragma once

#include <algorithm>
#include <atomic>
#include <map>
#include <string>
#include <vector>

#include <weft/graph/extend/constraints.hpp>
#include <weft/graph/spelling.hpp>

namespace weft::graph {
namespace detail {

/// The `x` for which `formula`, with `x` for `symbol`, is `wanted`; if the formula is `a * symbol +
/// b` with a number `a` that divides what is left.
inline std::optional<Extent> solve_for(const std::string& symbol, const Extent& formula,
                                       const Extent& wanted) {
  const Extent offset = substitute(formula, {{symbol, 0}});
  const Extent scale = substitute(formula, {{symbol, 1}}) - offset;
  if (scale.constant().value_or(0) == 0 || scale * Extent::symbol(symbol) + offset != formula) {
    return std::nullopt;
  }
  const Extent value = floordiv(wanted - offset, scale);
  return value * scale + offset == wanted ? std::optional(value) : std::nullopt;
}

WEFT_API std::optional<Shape> contents_of(const Tensor& tensor) {
  if (!weft::detail::is_integer(tensor.element_type()) || tensor.type().shape().size() > 1 ||
      tensor.size() > 32) {
    return std::nullopt;
  }
  Shape contents;
  while (std::ssize(contents) < tensor.size()) {
    contents.emplace_back(bits_at(tensor, std::ssize(contents)));
  }
  return contents;
}

inline Symbolic symbolic_of(const Type& type) {
  if (type.kind() == TypeKind::tensor) {
    return Symbolic::tensor(type.shape());
  }
  if (type.kind() == TypeKind::tuple) {
    return Symbolic::list(
        mapped(type.fields(), [](const Type& each) { return symbolic_of(each); }));
  }
  const bool is_array = type.kind() == TypeKind::data && type.name() == "List" &&
                        type.arguments().size() == 1 &&
                        type.arguments()[0].kind() == TypeKind::tensor;
  return is_array ? Symbolic::tensor_array(type.arguments()[0].shape()) : Symbolic{};
}

}  // namespace detail

WEFT_API bool match_extent(const Extent& pattern, const Extent& extent,
                           std::map<std::string, Extent>& values) {
  // The pattern's symbols are not those of the extent, whatever they are called.
  std::string open;
  bool has_several = false;
  const std::string stand_in = "#open";
  const Extent formula = pattern.substitute([&](const std::string& name) {
    if (values.contains(name)) {
      return values.at(name);
    }
    has_several = has_several || (!open.empty() && open != name);
    open = name;
    return Extent::symbol(stand_in);
  });
  if (open.empty()) {
    return pattern.is_any() || (formula == extent && !extent.is_any());
  }
  const auto value = has_several ? std::nullopt : detail::solve_for(stand_in, formula, extent);
  if (!value || value->constant().value_or(0) < 0) {
    return false;
  }
  values.emplace(open, *value);
  return true;
}

WEFT_API Extent Constraints::fresh_symbol() {
  static std::atomic<std::int64_t> count = 0;
  return Extent::symbol(detail::join({"#", count++}));
}

WEFT_API Extent Constraints::simplified(const Extent& extent) const {
  return detail::substitute(extent, values_);
}

WEFT_API bool Constraints::has_pair(const std::vector<Pair>& pairs, const Extent& a,
                                    const Extent& b) const {
  const Pair wanted{simplified(a), simplified(b)};
  return std::ranges::any_of(pairs, [&](const Pair& each) {
    return Pair{simplified(each.first), simplified(each.second)} == wanted ||
           Pair{simplified(each.second), simplified(each.first)} == wanted;
  });
}

WEFT_API bool Constraints::is_equal(const Extent& a, const Extent& b) const {
  return !a.is_any() && !b.is_any() &&
         (detail::proves_equal(simplified(a), simplified(b)) || has_pair(equal_, a, b));
}

WEFT_API bool Constraints::is_greater_than_one(const Extent& extent) const {
  const Extent known = simplified(extent);
  return known.constant().value_or(0) > 1 ||
         std::ranges::any_of(greater_than_one_, [&](const Extent& each) {
           return (known - simplified(each)).constant().value_or(-1) >= 0;
         });
}

WEFT_API bool Constraints::is_broadcastable(const Extent& a, const Extent& b) const {
  return is_equal(a, 1) || is_equal(b, 1) || is_equal(a, b) ||
         (!a.is_any() && !b.is_any() && has_pair(broadcastable_, a, b));
}

WEFT_API void Constraints::assume_equal(const Extent& a, const Extent& b) {
  const Extent difference = simplified(a) - simplified(b);
  if (difference.is_any() || difference == 0) {
    return;
  }
  std::vector<std::string> symbols = difference.symbols();
  // A symbol that the caller knows is better kept than a fresh one.
  std::ranges::sort(symbols, std::greater{}, [](const std::string& name) {
    return std::pair(detail::is_fresh_symbol(name), name);
  });
  for (const std::string& symbol : symbols) {
    if (const auto value = detail::solve_for(symbol, difference, 0)) {
      for (auto& [other, known] : values_) {
        known = detail::substitute(known, {{symbol, *value}});
      }
      values_.emplace(symbol, *value);
      return;
    }
  }
  equal_.emplace_back(a, b);
}

WEFT_API void Constraints::accept(Constraints changed) {
  const auto refuse = [&](const Extent& a, const char* relation, const Extent& b) {
    const auto spell = [&](const Extent& each) {
      const Extent value = changed.simplified(each);
      return to_string(each) + (value == each ? "" : ", which is " + to_string(value) + ',');
    };
    detail::throw_error({"the extent ", spell(a), relation, to_string(changed.simplified(b))});
  };
  for (std::size_t solved = SIZE_MAX;
       std::exchange(solved, changed.values_.size()) != changed.values_.size();) {
    for (const auto& [a, b] : std::exchange(changed.equal_, {})) {
      changed.assume_equal(a, b);
    }
    for (const auto& [a, b] : changed.broadcastable_) {
      const auto is_not_one = [&](const Extent& each) {
        return changed.is_greater_than_one(each) || changed.is_equal(each, 0);
      };
      if (is_not_one(a) && is_not_one(b)) {
        changed.assume_equal(a, b);
      }
    }
  }
  for (const auto& [a, b] : changed.equal_) {
    // What is linear in one symbol, and was not solved, has no whole solution.
    const Extent difference = changed.simplified(a - b);
    const std::vector<std::string> symbols = difference.symbols();
    if (symbols.empty() || (symbols.size() == 1 &&
                            detail::solve_for(symbols[0], difference,
                                              detail::substitute(difference, {{symbols[0], 0}})))) {
      refuse(a, " cannot equal ", b);
    }
  }
  for (const auto& [symbol, value] : changed.values_) {
    if (value.constant().value_or(0) < 0) {
      refuse(Extent::symbol(symbol), " cannot be below ", 0);
    }
  }
  for (const Extent& each : changed.greater_than_one_) {
    if (changed.simplified(each).constant().value_or(2) <= 1) {
      refuse(each, " must be greater than ", 1);
    }
  }
  *this = std::move(changed);
}

WEFT_API void Constraints::add_equal(const Extent& a, const Extent& b) {
  Constraints changed = *this;
  changed.equal_.emplace_back(a, b);
  accept(std::move(changed));
}

WEFT_API void Constraints::add_greater_than_one(const Extent& extent) {
  Constraints changed = *this;
  changed.greater_than_one_.push_back(extent);
  accept(std::move(changed));
}

WEFT_API void Constraints::add_broadcastable(const Extent& a, const Extent& b) {
  Constraints changed = *this;
  changed.broadcastable_.emplace_back(a, b);
  accept(std::move(changed));
}

WEFT_API Symbolic symbolic_of(const Expr& expr) {
  if (expr.kind() == ExprKind::tuple && expr.checked_type().kind() == TypeKind::tuple) {
    return Symbolic::list(
        detail::mapped(expr.fields(), [](const Expr& each) { return symbolic_of(each); }));
  }
  Symbolic symbolic = detail::symbolic_of(expr.checked_type());
  if (expr.kind() == ExprKind::constant) {
    symbolic.contents = detail::contents_of(expr.tensor());
  } else if (expr.kind() == ExprKind::operator_call && expr.name() == "shape_of" &&
             symbolic.kind == SymbolicKind::tensor) {
    symbolic.contents = expr.arguments()[0].checked_type().shape();
  }
  return symbolic;
}

WEFT_API std::string to_string(const Symbolic& symbolic) {
  const auto listed = [](const Shape& shape) {
    return detail::parenthesized(
        detail::mapped(shape, [](const Extent& each) { return to_string(each); }));
  };
  switch (symbolic.kind) {
    case SymbolicKind::tensor:
      return "shape " + listed(symbolic.shape) +
             (symbolic.contents ? " holding " + listed(*symbolic.contents) : "");
    case SymbolicKind::tensor_array:
      return "array of shape " + listed(symbolic.shape);
    case SymbolicKind::list:
      return '[' +
             detail::comma_separated(detail::mapped(
                 symbolic.items, [](const Symbolic& each) { return to_string(each); })) +
             ']';
    default:
      return "nothing";
  }
}

}  // namespace weft::graph
