// Parses number literals, such as `3`, `-1.5f` and `7u8`, and the values of attributes.
#pragma once

#include <charconv>
#include <cmath>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weft/graph/text/tokens.hpp>
#include <weft/ir/literal.hpp>
#include <weft/ir/view.hpp>
#include <weft/runtime/arithmetic.hpp>
#include <weft/text/parse_float.hpp>

namespace weft::graph::detail {

/// A number as it is written, with the signs before it.
class Literal {
 public:
  static bool is_next(const Tokens& tokens) {
    std::size_t signs = 0;
    while (tokens.sees("-", signs)) {
      ++signs;
    }
    const Token& token = tokens.peek(signs);
    const bool is_non_finite = token.text.starts_with("inf") || token.text.starts_with("nan");
    if (token.kind == TokenKind::word && is_non_finite) {
      const std::string_view suffix = std::string_view(token.text).substr(3);
      return suffix.empty() || is_float_suffix(suffix);
    }
    return token.kind == TokenKind::number;
  }

  explicit Literal(Tokens& tokens) : span_(tokens.span()) {
    bool is_negative = false;
    while (tokens.accept("-")) {
      is_negative = !is_negative;
    }
    const Token& token = tokens.next();
    const std::size_t end =
        token.kind == TokenKind::word ? 3 : token.text.find_first_not_of("0123456789.eE+-");
    digits_ = join({is_negative ? "-" : "", std::string_view(token.text).substr(0, end)});
    suffix_ = end == std::string::npos ? "" : token.text.substr(end);
    is_whole_ = digits_.find_first_of(".eEn") == std::string::npos && !is_float_suffix(suffix_);
    if (!suffix_.empty() && (!type_for(suffix_) || (!is_whole_ && !is_float_suffix(suffix_)))) {
      fail_at(span_,
              {token.text, " is no number; its ending can be one such as f, f64, i64 or u8"});
    }
  }

  bool is_whole() const { return is_whole_; }

  template <class T>
  T as() const {
    if constexpr (std::floating_point<T>) {
      if (const std::optional<T> value = weft::detail::parse_float<T>(digits_)) {
        return *value;
      }
    } else {
      T value{};
      const char* end = digits_.data() + digits_.size();
      if (const auto [stop, error] = std::from_chars(digits_.data(), end, value);
          error == std::errc{} && stop == end) {
        return value;
      }
    }
    refuse(element_type_text(data_type<T>));
  }

  Tensor tensor() const {
    using namespace weft::detail;
    const DataType type =
        type_for(suffix_).value_or(is_whole_ ? DataType::int64 : DataType::float32);
    if (type == DataType::float64 || type == DataType::uint64) {
      return type == DataType::float64 ? Tensor(as<double>()) : Tensor(as<std::uint64_t>());
    }
    if (is_float(type)) {
      const auto value = as<float>();
      const std::int64_t bits = with_native_type(
          type, [&]<class T>(T /*tag*/) { return to_bits(static_cast<T>(value)); });
      if (is_finite(DataType::float32, to_bits(value)) && !is_finite(type, bits)) {
        refuse(element_type_text(type));
      }
      return scalar_from_bits(type, bits);
    }
    const auto value = as<std::int64_t>();
    if (wrap(type, value) != value) {
      refuse(element_type_text(type));
    }
    return scalar_from_bits(
        suffix_.empty() && std::in_range<std::int32_t>(value) ? DataType::int32 : type, value);
  }

 private:
  static std::optional<DataType> type_for(std::string_view suffix) {
    if (suffix == "f" || suffix == "i") {
      return suffix == "f" ? DataType::float32 : DataType::int32;
    }
    for (const DataType type : weft::detail::c::types) {
      if (!suffix.empty() && suffix == weft::detail::description_of(type).suffix) {
        return type;
      }
    }
    return std::nullopt;
  }
  static bool is_float_suffix(std::string_view suffix) {
    return weft::detail::is_float(type_for(suffix).value_or(DataType::int32));
  }

  [[noreturn]] void refuse(const std::string& type) const {
    fail_at(span_, {digits_.substr(0, 60), suffix_, " is no value of ", type});
  }

  Span span_;
  std::string digits_;
  std::string suffix_;
  bool is_whole_ = false;
};

inline Attribute parse_attribute(Tokens& tokens) {
  if (Literal::is_next(tokens)) {
    const Literal number(tokens);
    return number.is_whole() ? Attribute(number.as<std::int64_t>())
                             : Attribute(number.as<double>());
  }
  if (tokens.sees("True") || tokens.sees("False")) {
    return tokens.next().text == "True";
  }
  if (tokens.accept("None") || tokens.accept("nullptr")) {
    return {};
  }
  if (tokens.sees("[") || tokens.sees("(")) {
    std::vector<Attribute> items;
    const bool is_round = tokens.next().text == "(";
    const bool has_comma = tokens.list(is_round ? ")" : "]", [&] {
      items.push_back(tokens.nested([&] { return parse_attribute(tokens); }));
    });
    if (is_round && !has_comma && items.size() == 1 && tokens.dialect == Dialect::relay) {
      return items[0];
    }
    return items;
  }
  return tokens.expect(TokenKind::string, "the value of an attribute").text;
}

/// Takes `name=value`, if that is next.
inline bool accept_attribute(Tokens& tokens, Attributes& attributes) {
  if (!tokens.sees_name() || !tokens.sees("=", 1)) {
    return false;
  }
  const Token& name = tokens.next();
  tokens.next();
  if (!attributes.emplace(name.text, parse_attribute(tokens)).second) {
    fail_at(tokens.span_of(name), {"the attribute ", name.text, " is given twice"});
  }
  return true;
}

}  // namespace weft::graph::detail
