// What a registered function takes and returns: a value whose type is known only at run time.
#pragma once

#include <algorithm>
#include <any>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <weft/abi/any_argument.hpp>

namespace weft {

enum class PackedKind : std::uint8_t { nothing, boolean, integer, real, text, view, object };

namespace detail {

template <class T>
concept BorrowedText = std::same_as<T, std::string_view> || std::same_as<T, const char*>;

template <class T>
concept TextParameter = std::same_as<T, std::string> || BorrowedText<T>;

template <class T>
concept ViewParameter = AnyView<T> && std::same_as<T, View<typename T::element_type, T::rank>>;

inline std::string describe_view(DataType type, std::size_t rank, const char* access) {
  return join({"a ", access, "view of ", name_of(type), " with rank ", rank});
}

/// What a parameter of type `T` takes, in words.
template <class T>
std::string describe_parameter() {
  if constexpr (Number<T>) {
    return join({"a value of ", name_of(type_of<T>)});
  } else if constexpr (TextParameter<T>) {
    return "text";
  } else if constexpr (ViewParameter<T>) {
    using Held = typename T::element_type;
    return describe_view(type_of<std::remove_const_t<Held>>, T::rank,
                         std::is_const_v<Held> ? "" : "writable ");
  } else {
    return std::same_as<T, DynamicView> ? "a view" : "an object of another type";
  }
}

}  // namespace detail

/// It owns a text or an object, but not the data of a view.
class PackedValue {
 public:
  PackedValue() = default;

  // NOLINTBEGIN(google-explicit-constructor): arguments are written as their values.
  template <detail::Number N>
  PackedValue(N number) : held_(std::in_place_type<detail::Literal>, number) {}

  template <std::convertible_to<std::string_view> String>
  PackedValue(const String& text) : held_(std::in_place_type<std::string>, checked(text)) {}

  PackedValue(DynamicView view) : held_(std::in_place_type<DynamicView>, std::move(view)) {}

  template <detail::AnyView V>
  PackedValue(const V& view)
      : held_(std::in_place_type<DynamicView>, detail::dynamic_view(view)),
        owner_(detail::owner_of(view)) {}
  // NOLINTEND(google-explicit-constructor)

  /// Anything else, which comes out only as its own type.
  template <std::copy_constructible T>
  static PackedValue object(T value) {
    PackedValue packed;
    packed.held_.emplace<std::any>(std::move(value));
    return packed;
  }

  PackedKind kind() const {
    if (const auto* number = std::get_if<detail::Literal>(&held_)) {
      const bool is_whole = detail::is_integer(number->type());
      const PackedKind other = is_whole ? PackedKind::integer : PackedKind::boolean;
      return detail::is_float(number->type()) ? PackedKind::real : other;
    }
    constexpr PackedKind kinds[] = {PackedKind::nothing, PackedKind::nothing, PackedKind::text,
                                    PackedKind::view, PackedKind::object};
    return kinds[held_.index()];
  }

  /// An integer comes out as any integer type that holds it, or as a float; a real as any float.
  /// A `string_view` or a `const char*` points into this value.
  template <std::copy_constructible T>
  std::optional<T> try_as() const& {
    if constexpr (std::same_as<T, PackedValue>) {
      return *this;
    } else if constexpr (detail::Number<T>) {
      return number<T>();
    } else if constexpr (detail::TextParameter<T>) {
      return text<T>();
    } else if constexpr (detail::ViewParameter<T>) {
      return typed_view<T>();
    } else if constexpr (std::same_as<T, DynamicView>) {
      return copy_of(std::get_if<DynamicView>(&held_));
    } else {
      return copy_of(std::any_cast<T>(std::get_if<std::any>(&held_)));
    }
  }

  /// As above, but throws if it is no `T`.
  template <std::copy_constructible T>
  T as() const& {
    if (std::optional<T> value = try_as<T>()) {
      return *std::move(value);
    }
    detail::throw_error(
        {"the value must be ", detail::describe_parameter<T>(), ", but is ", to_string(*this)});
  }

  template <detail::BorrowedText T>
  void try_as() const&& = delete;  // It would point into a temporary: ask for a std::string.

  template <detail::BorrowedText T>
  void as() const&& = delete;  // It would point into a temporary: ask for a std::string.

  /// In words, as in `the integer 10`.
  friend std::string to_string(const PackedValue& value) { return value.describe(); }

 private:
  template <class String>
  static std::string_view checked(const String& text) {
    if constexpr (std::is_pointer_v<String> || std::is_null_pointer_v<String>) {
      if (text == nullptr) {
        detail::throw_error({"a text is a null pointer; for nothing, pass PackedValue()"});
      }
    }
    return text;
  }

  template <class T>
  static std::optional<T> copy_of(const T* value) {
    return value != nullptr ? std::optional<T>(*value) : std::nullopt;
  }

  template <detail::Number T>
  std::optional<T> number() const {
    const PackedKind own = std::same_as<T, bool> ? PackedKind::boolean : PackedKind::integer;
    const bool takes_real = detail::AnyFloat<T> && kind() == PackedKind::real;
    if (kind() != own && !takes_real) {
      return std::nullopt;
    }
    const auto [bits, is_exact] = std::get<detail::Literal>(held_).as(detail::type_of<T>);
    return is_exact ? std::optional<T>(detail::from_bits<T>(bits)) : std::nullopt;
  }

  template <detail::TextParameter T>
  std::optional<T> text() const {
    const auto* held = std::get_if<std::string>(&held_);
    if (held == nullptr) {
      return std::nullopt;
    }
    if constexpr (std::is_pointer_v<T>) {
      return held->c_str();
    } else {
      return T(*held);
    }
  }

  template <detail::ViewParameter V>
  std::optional<V> typed_view() const {
    using T = typename V::element_type;
    constexpr auto rank = static_cast<int>(V::rank);
    const auto* held = std::get_if<DynamicView>(&held_);
    if (held == nullptr || held->type != data_type<std::remove_const_t<T>> ||
        held->extents.size() != rank || held->strides.size() != rank ||
        !(held->writable || std::is_const_v<T>)) {
      return std::nullopt;
    }
    V view{.data = static_cast<T*>(const_cast<void*>(held->data)), .available = held->available};
    std::ranges::copy(held->extents, view.extents.begin());
    std::ranges::copy(held->strides, view.strides.begin());
    return view;
  }

  std::string describe() const;

  std::variant<std::monostate, detail::Literal, std::string, DynamicView, std::any> held_;
  std::shared_ptr<const void> owner_;  ///< Of the elements of a view of a temporary
};

using PackedArgs = std::vector<PackedValue>;

}  // namespace weft
