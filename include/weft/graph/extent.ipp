// Arithmetic on extents, in their normal form.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <weft/graph/extent.hpp>
#include <weft/graph/spelling.hpp>
#include <weft/support/integer.hpp>

namespace weft::graph {
namespace detail {

/// The part of an extent that is no constant.
struct Polynomial {
  /// A symbol, or a function of two extents.
  struct Factor {
    std::string text;
    std::string symbol{};
    Extent (*function)(const Extent&, const Extent&) = nullptr;
    Shape operands{};

    friend bool operator<(const Factor& a, const Factor& b) { return a.text < b.text; }
  };
  using Terms = std::map<std::vector<Factor>, std::int64_t>;

  Terms terms;
  std::string text;

  static std::int64_t multiply_add(std::int64_t a, std::int64_t b, std::int64_t c) {
    std::int64_t result = 0;
    if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result) ||
        result == INT64_MIN) {
      throw_error({"an extent does not fit in 64 bits"});
    }
    return result;
  }

  /// The constant is the term with no factors.
  static Terms terms_of(const Extent& extent) {
    Terms all = extent.terms_ ? extent.terms_->terms : Terms{};
    all[{}] = extent.constant_;
    return all;
  }

  static void append(std::string& text, const std::vector<Factor>& factors, std::int64_t scale) {
    const char* sign = scale < 0 ? " - " : " + ";
    text += text.empty() ? std::string(scale < 0 ? "-" : "") : sign;
    std::string product = std::abs(scale) != 1 || factors.empty() ? join({std::abs(scale)}) : "";
    for (const Factor& factor : factors) {
      product += (product.empty() ? "" : " * ") + factor.text;
    }
    text += product;
  }

  static Extent sum_of(Terms terms) {
    constexpr std::size_t longest = 240;
    Extent extent = terms[{}];
    std::erase_if(terms, [](const auto& term) { return term.first.empty() || term.second == 0; });
    if (terms.empty()) {
      return extent;
    }
    std::string text;
    for (const auto& [factors, scale] : terms) {
      append(text, factors, scale);
    }
    if (extent.constant_ != 0) {
      append(text, {}, extent.constant_);
    }
    const bool is_long = text.size() > longest;
    extent.terms_ = std::make_shared<const Polynomial>(Polynomial{std::move(terms), text});
    return is_long && !extent.symbol_name() ? Extent::any() : extent;
  }

  static Extent call(const char* name, Extent (*function)(const Extent&, const Extent&),
                     Shape operands, bool commutes) {
    if (operands[0].is_any() || operands[1].is_any()) {
      return Extent::any();
    }
    if (commutes && to_string(operands[0]) < to_string(operands[1])) {
      std::swap(operands[0], operands[1]);
    }
    const std::string text = name + parenthesized({to_string(operands[0]), to_string(operands[1])});
    return sum_of({{{Factor{text, "", function, operands}}, 1}});
  }

  static std::string text_of(const Extent& extent) {
    return extent.terms_ ? extent.terms_->text : std::to_string(extent.constant_);
  }
};

inline Extent any_symbol(const std::string& name) {
  return Polynomial::sum_of({{{{is_unknown_symbol(name) ? name : bare_name_text(name), name}}, 1}});
}

WEFT_API Extent unknown_extent(std::size_t number) { return any_symbol(join({"?", number})); }

WEFT_API Extent substitute(const Extent& extent, const std::map<std::string, Extent>& values) {
  return extent.substitute([&](const std::string& name) {
    const auto value = values.find(name);
    return value != values.end() ? value->second : any_symbol(name);
  });
}

}  // namespace detail

WEFT_API Extent Extent::symbol(const std::string& name) {
  if (name.empty() || detail::is_unknown_symbol(name)) {
    detail::throw_error({"the name of a symbol cannot be empty, or begin with ?"});
  }
  return detail::any_symbol(name);
}

WEFT_API Extent Extent::any() {
  Extent extent;
  extent.is_any_ = true;
  return extent;
}

WEFT_API std::optional<std::string> Extent::symbol_name() const {
  if (!terms_ || constant_ != 0 || terms_->terms.size() != 1) {
    return std::nullopt;
  }
  const auto& [factors, scale] = *terms_->terms.begin();
  const bool is_symbol = scale == 1 && factors.size() == 1 && factors[0].function == nullptr;
  return is_symbol ? std::optional(factors[0].symbol) : std::nullopt;
}

WEFT_API std::vector<std::string> Extent::symbols() const {
  std::vector<std::string> names;
  substitute([&](const std::string& name) { return detail::any_symbol(names.emplace_back(name)); });
  return names;
}

WEFT_API Extent Extent::substitute(const std::function<Extent(const std::string&)>& value) const {
  if (!terms_) {
    return *this;
  }
  Extent total = constant_;
  for (const auto& [factors, scale] : terms_->terms) {
    Extent product = scale;
    for (const auto& factor : factors) {
      product = product * (factor.function == nullptr
                               ? value(factor.symbol)
                               : factor.function(factor.operands[0].substitute(value),
                                                 factor.operands[1].substitute(value)));
    }
    total = total + product;
  }
  return total;
}

WEFT_API bool operator==(const Extent& a, const Extent& b) {
  return a.is_any_ == b.is_any_ && a.constant_ == b.constant_ &&
         (a.terms_ == b.terms_ || (a.terms_ && b.terms_ && a.terms_->text == b.terms_->text));
}

WEFT_API Extent operator+(const Extent& a, const Extent& b) {
  using detail::Polynomial;
  if (a.is_any() || b.is_any()) {
    return Extent::any();
  }
  Polynomial::Terms terms = Polynomial::terms_of(a);
  for (const auto& [factors, scale] : Polynomial::terms_of(b)) {
    terms[factors] = Polynomial::multiply_add(scale, 1, terms[factors]);
  }
  return Polynomial::sum_of(std::move(terms));
}

WEFT_API Extent operator-(const Extent& a, const Extent& b) { return a + b * -1; }

WEFT_API Extent operator*(const Extent& a, const Extent& b) {
  using detail::Polynomial;
  if (a.is_any() || b.is_any()) {
    return Extent::any();
  }
  Polynomial::Terms terms;
  for (const auto& [left, left_scale] : Polynomial::terms_of(a)) {
    for (const auto& [right, right_scale] : Polynomial::terms_of(b)) {
      std::vector<Polynomial::Factor> factors;
      std::ranges::merge(left, right, std::back_inserter(factors), std::less{});
      terms[factors] = Polynomial::multiply_add(left_scale, right_scale, terms[factors]);
    }
  }
  return Polynomial::sum_of(std::move(terms));
}

WEFT_API Extent floordiv(const Extent& a, const Extent& b) {
  using detail::Polynomial;
  if (const std::optional<std::int64_t> divisor = b.constant(); divisor && !a.is_any()) {
    Polynomial::Terms terms = Polynomial::terms_of(a);
    bool is_exact = true;
    for (auto& [factors, scale] : terms) {
      is_exact = is_exact && (factors.empty() || weft::detail::floor_mod(scale, *divisor) == 0);
      scale = weft::detail::floor_div(scale, *divisor);
    }
    if (is_exact) {
      return Polynomial::sum_of(std::move(terms));
    }
  }
  return Polynomial::call("floordiv", floordiv, {a, b}, false);
}

WEFT_API Extent max(const Extent& a, const Extent& b) {
  if (const std::optional<std::int64_t> difference = (a - b).constant()) {
    return *difference > 0 ? a : b;
  }
  return detail::Polynomial::call("max", max, {a, b}, true);
}

WEFT_API Extent min(const Extent& a, const Extent& b) {
  if (const std::optional<std::int64_t> difference = (a - b).constant()) {
    return *difference < 0 ? a : b;
  }
  return detail::Polynomial::call("min", min, {a, b}, true);
}

WEFT_API Extent broadcast(const Extent& a, const Extent& b) {
  if (a == b || a == 1 || b == 1) {
    return a == 1 ? b : a;
  }
  if (a.constant() && b.constant()) {
    detail::throw_error({"the extents ", to_string(a), " and ", to_string(b),
                         " cannot be broadcast; they must be equal, or one must be 1"});
  }
  if (a.constant() || b.constant()) {
    return a.constant() ? a : b;
  }
  return detail::Polynomial::call("broadcast", broadcast, {a, b}, true);
}

WEFT_API bool may_be_equal(const Extent& a, const Extent& b) {
  return a == b || (!(a.constant() && b.constant()) && (a - b).constant().value_or(0) == 0);
}

WEFT_API std::string to_string(const Extent& extent) {
  return extent.is_any() ? "?" : detail::Polynomial::text_of(extent);
}

}  // namespace weft::graph
