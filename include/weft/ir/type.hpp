// Element types, and their correspondence with C++ types.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <type_traits>

#include <weft/support/error.hpp>

namespace weft {

/// The type of axes and extents, as in `cast<IndexType>(x)`: 64 bits wide, and never wrapping.
struct IndexType {};

/// What a tensor can hold. Both `long` and `long long` serve as 64-bit integers.
template <class T>
concept Element = std::same_as<T, std::remove_cv_t<T>> &&
                  (std::same_as<T, bool> || std::same_as<T, float> || std::same_as<T, double> ||
                   (std::signed_integral<T> && (sizeof(T) == 4 || sizeof(T) == 8)));

/// An element type as a value, or `index` for `IndexType`.
enum class DataType : std::uint8_t { boolean, int32, int64, index, float32, float64 };

namespace detail {

using Type = DataType;

/// For a type that a user made from a number.
constexpr void check_data_type(Type type) {
  if (type > Type::float64) {
    throw_error({static_cast<int>(type), " is not the value of any DataType"});
  }
}

constexpr bool is_float(Type type) { return type == Type::float32 || type == Type::float64; }

constexpr bool is_integer(Type type) {
  return type == Type::index || type == Type::int32 || type == Type::int64;
}

constexpr int size_of(Type type) {
  if (type == Type::boolean) {
    return 1;
  }
  return type == Type::int32 || type == Type::float32 ? 4 : 8;
}

constexpr const char* name_of(Type type) {
  constexpr const char* names[] = {"bool", "int32", "int64", "index", "float", "double"};
  return names[static_cast<int>(type)];
}

template <class T>
concept ValueType = Element<T> || std::same_as<T, IndexType>;

template <ValueType T>
inline constexpr Type type_of = sizeof(T) == 4 ? Type::int32 : Type::int64;
template <>
inline constexpr Type type_of<IndexType> = Type::index;
template <>
inline constexpr Type type_of<bool> = Type::boolean;
template <>
inline constexpr Type type_of<float> = Type::float32;
template <>
inline constexpr Type type_of<double> = Type::float64;

/// The C++ type that holds a value of `type` while a kernel runs.
template <Type type>
using Native = std::conditional_t<
    is_float(type), std::conditional_t<type == Type::float32, float, double>,
    std::conditional_t<type == Type::boolean, bool,
                       std::conditional_t<type == Type::int32, std::int32_t, std::int64_t>>>;

/// Returns `function(T{})`, where `T` is `Native<type>`.
template <std::invocable<bool> Function>
constexpr auto with_native_type(Type type, const Function& function) {
  switch (type) {
    case Type::boolean:
      return function(bool{});
    case Type::int32:
      return function(std::int32_t{});
    case Type::float32:
      return function(float{});
    case Type::float64:
      return function(double{});
    default:
      return function(std::int64_t{});
  }
}

/// A constant as the IR keeps it: an integer's value, or the bits of a float.
template <Element T>
constexpr std::int64_t to_bits(T value) {
  if constexpr (std::same_as<T, float>) {
    return __builtin_bit_cast(std::int32_t, value);
  } else if constexpr (std::same_as<T, double>) {
    return __builtin_bit_cast(std::int64_t, value);
  } else {
    return value;
  }
}

template <Element T>
constexpr T from_bits(std::int64_t bits) {
  if constexpr (std::same_as<T, float>) {
    return __builtin_bit_cast(float, static_cast<std::int32_t>(bits));
  } else if constexpr (std::same_as<T, double>) {
    return __builtin_bit_cast(double, bits);
  } else {
    return static_cast<T>(bits);
  }
}

}  // namespace detail

/// `data_type<float>` is `DataType::float32`.
template <detail::ValueType T>
inline constexpr DataType data_type = detail::type_of<T>;

inline std::string to_string(DataType type) { return detail::name_of(type); }

/// In bytes.
constexpr int element_size(DataType type) { return detail::size_of(type); }

}  // namespace weft
