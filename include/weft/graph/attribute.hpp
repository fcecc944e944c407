// The settings of operator calls and of functions.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <weft/graph/spelling.hpp>
#include <weft/graph/support.hpp>

namespace weft::graph {

enum class AttributeKind : std::uint8_t { none, boolean, integer, real, text, list };

/// An accessor throws `Error` for a value of another kind.
class Attribute {
 public:
  /// `None`.
  Attribute() = default;

  // NOLINTBEGIN(google-explicit-constructor): attributes are written as their values.
  template <std::integral N>
  Attribute(N number)
      : value_(std::conditional_t<std::same_as<N, bool>, bool, std::int64_t>(number)) {}
  template <std::floating_point N>
  Attribute(N number) : value_(static_cast<double>(number)) {}
  Attribute(std::string text) : value_(std::move(text)) {}
  Attribute(const char* text) : value_(std::string(text)) {}
  Attribute(std::initializer_list<Attribute> items) : value_(std::vector(items)) {}
  template <std::convertible_to<Attribute> Item>
  Attribute(const std::vector<Item>& items)
      : value_(std::vector<Attribute>(items.begin(), items.end())) {}
  // NOLINTEND(google-explicit-constructor)

  AttributeKind kind() const {
    // One for each alternative of `value_`.
    constexpr AttributeKind kinds[] = {AttributeKind::none,    AttributeKind::boolean,
                                       AttributeKind::integer, AttributeKind::real,
                                       AttributeKind::text,    AttributeKind::list};
    return kinds[value_.index()];
  }

  /// Also accepts the integers 0 and 1.
  bool boolean() const {
    const auto* number = std::get_if<std::int64_t>(&value_);
    if (number != nullptr && (*number == 0 || *number == 1)) {
      return *number == 1;
    }
    return get<bool>("True or False");
  }
  std::int64_t integer() const { return get<std::int64_t>("an integer"); }
  /// Also accepts an integer.
  double real() const {
    return kind() == AttributeKind::integer ? static_cast<double>(integer())
                                            : get<double>("a number");
  }
  const std::string& text() const& { return get<std::string>("a string"); }
  const std::vector<Attribute>& items() const& { return get<std::vector<Attribute>>("a list"); }
  /// Also accepts one integer, as a list of one.
  std::vector<std::int64_t> integers() const {
    return kind() == AttributeKind::integer
               ? std::vector{integer()}
               : detail::mapped(items(), std::mem_fn(&Attribute::integer));
  }

  /// As the text format has it.
  friend std::string to_string(const Attribute& attribute) {
    switch (attribute.kind()) {
      case AttributeKind::boolean:
        return attribute.boolean() ? "True" : "False";
      case AttributeKind::integer:
        return std::to_string(attribute.integer());
      case AttributeKind::real:
        return weft::detail::shortest_decimal(attribute.real()) + 'f';
      case AttributeKind::text:
        return weft::detail::string_literal(attribute.text());
      case AttributeKind::list: {
        const auto spell = [](const Attribute& item) { return to_string(item); };
        return '[' + detail::comma_separated(detail::mapped(attribute.items(), spell)) + ']';
      }
      default:
        return "None";
    }
  }

  /// By their text, so that a NaN equals itself and the two zeros differ.
  friend bool operator==(const Attribute& a, const Attribute& b) {
    return to_string(a) == to_string(b);
  }

  // A temporary gives copies, since a reference would outlive it.
  std::string text() const&& { return text(); }
  std::vector<Attribute> items() const&& { return items(); }

 private:
  template <class T>
  const T& get(const char* wanted) const {
    const T* value = std::get_if<T>(&value_);
    if (value == nullptr) {
      detail::throw_error({to_string(*this), " is not ", wanted});
    }
    return *value;
  }

  std::variant<std::monostate, bool, std::int64_t, double, std::string, std::vector<Attribute>>
      value_;
};

using Attributes = std::map<std::string, Attribute, std::less<>>;

namespace detail {

/// Each as `name=value`.
inline std::vector<std::string> attribute_texts(const Attributes& attributes) {
  return mapped(attributes, [](const auto& entry) {
    return bare_name_text(entry.first) + '=' + to_string(entry.second);
  });
}

}  // namespace detail
}  // namespace weft::graph
