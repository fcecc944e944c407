// Element types, and their correspondence with C++ types.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <type_traits>

#include <weft/support/error.hpp>
#include <weft/support/half.hpp>

namespace weft {

/// The type of axes and extents, as in `cast<IndexType>(x)`: 64 bits wide, and never wrapping.
struct IndexType {};

/// What a tensor can hold. Integer types of one size and signedness, such as `long` and
/// `long long`, serve alike.
template <class T>
concept Element = std::same_as<T, std::remove_cv_t<T>> &&
                  (detail::AnyFloat<T> || (std::integral<T> && sizeof(T) <= 8));

/// An element type as a value, or `index` for `IndexType`.
enum class DataType : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  index,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
};

namespace detail {

using Type = DataType;

/// For a type that a user made from a number.
constexpr void check_data_type(Type type) {
  if (type > Type::float64) {
    throw_error({static_cast<int>(type), " is not the value of any DataType"});
  }
}

constexpr bool is_float(Type type) { return type >= Type::float16; }
constexpr bool is_half(Type type) { return type == Type::float16 || type == Type::bfloat16; }
constexpr bool is_integer(Type type) { return type >= Type::int8 && type <= Type::uint64; }
constexpr bool is_unsigned(Type type) { return type >= Type::uint8 && type <= Type::uint64; }

inline constexpr int type_sizes[] = {1, 1, 2, 4, 8, 8, 1, 2, 4, 8, 2, 2, 4, 8};

constexpr int size_of(Type type) { return type_sizes[static_cast<int>(type)]; }

constexpr const char* name_of(Type type) {
  constexpr const char* names[] = {"bool",    "int8",     "int16",  "int32",  "int64",
                                   "index",   "uint8",    "uint16", "uint32", "uint64",
                                   "float16", "bfloat16", "float",  "double"};
  return names[static_cast<int>(type)];
}

/// Requires: `bytes` is 1, 2, 4 or 8.
constexpr Type integer_type(int bytes, bool is_unsigned) {
  const Type narrowest = is_unsigned ? Type::uint8 : Type::int8;
  return static_cast<Type>(static_cast<int>(narrowest) + (bytes == 8 ? 3 : bytes / 2));
}

/// The type in which a tensor keeps a value.
constexpr Type stored_type(Type type) { return type == Type::index ? Type::int64 : type; }

template <class T>
concept ValueType = Element<T> || std::same_as<T, IndexType>;

template <ValueType T>
inline constexpr Type type_of = integer_type(sizeof(T), std::is_unsigned_v<T>);
template <>
inline constexpr Type type_of<IndexType> = Type::index;
template <>
inline constexpr Type type_of<bool> = Type::boolean;
template <>
inline constexpr Type type_of<float16> = Type::float16;
template <>
inline constexpr Type type_of<bfloat16> = Type::bfloat16;
template <>
inline constexpr Type type_of<float> = Type::float32;
template <>
inline constexpr Type type_of<double> = Type::float64;

template <int Position, class First, class... Rest>
struct TypeAt : TypeAt<Position - 1, Rest...> {};

template <class First, class... Rest>
struct TypeAt<0, First, Rest...> {
  using type = First;
};

/// The C++ type that holds a value of `type`.
template <Type type>
using Native =
    typename TypeAt<static_cast<int>(type), bool, std::int8_t, std::int16_t, std::int32_t,
                    std::int64_t, std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t,
                    std::uint64_t, float16, bfloat16, float, double>::type;

/// Returns `function(T{})`, where `T` is `Native<type>`.
template <std::invocable<bool> Function>
constexpr auto with_native_type(Type type, const Function& function) {
  switch (type) {
    case Type::boolean:
      return function(bool{});
    case Type::int8:
      return function(std::int8_t{});
    case Type::int16:
      return function(std::int16_t{});
    case Type::int32:
      return function(std::int32_t{});
    case Type::uint8:
      return function(std::uint8_t{});
    case Type::uint16:
      return function(std::uint16_t{});
    case Type::uint32:
      return function(std::uint32_t{});
    case Type::uint64:
      return function(std::uint64_t{});
    case Type::float16:
      return function(float16{});
    case Type::bfloat16:
      return function(bfloat16{});
    case Type::float32:
      return function(float{});
    case Type::float64:
      return function(double{});
    default:
      return function(std::int64_t{});
  }
}

/// A constant as the IR keeps it: an integer's value, or the bits of a float as a signed integer
/// of its width. A `uint64_t` wraps.
template <Element T>
constexpr std::int64_t to_bits(T value) {
  if constexpr (AnyFloat<T>) {
    return __builtin_bit_cast(Native<integer_type(sizeof(T), false)>, value);
  } else {
    return static_cast<std::int64_t>(value);
  }
}

template <Element T>
constexpr T from_bits(std::int64_t bits) {
  if constexpr (AnyFloat<T>) {
    return __builtin_bit_cast(T, static_cast<Native<integer_type(sizeof(T), false)>>(bits));
  } else {
    return static_cast<T>(bits);
  }
}

/// The constant of `type` that has the low bits of `bits`. Requires: `type` is not bool.
constexpr std::int64_t wrap(Type type, std::int64_t bits) {
  const int spare = 64 - 8 * size_of(type);
  const std::uint64_t raised = static_cast<std::uint64_t>(bits) << spare;
  return is_unsigned(type) ? static_cast<std::int64_t>(raised >> spare)
                           : static_cast<std::int64_t>(raised) >> spare;
}

/// The processor takes a subnormal float for 0 in a program that is linked with -Ofast.
constexpr double exact_double(float value) {
  const std::int64_t bits = to_bits(value);
  if ((bits & 0x7f800000) != 0 || (bits & 0x7fffff) == 0) {
    return value;
  }
  return static_cast<double>(bits & 0x7fffff) * ((bits & 0x80000000) != 0 ? -0x1p-149 : 0x1p-149);
}

/// The value of a constant of a float type.
constexpr double real_of(Type type, std::int64_t bits) {
  if (is_half(type)) {
    return exact_double(type == Type::float16 ? float{from_bits<float16>(bits)}
                                              : float{from_bits<bfloat16>(bits)});
  }
  return type == Type::float32 ? exact_double(from_bits<float>(bits)) : from_bits<double>(bits);
}

}  // namespace detail

/// `data_type<float>` is `DataType::float32`.
template <detail::ValueType T>
inline constexpr DataType data_type = detail::type_of<T>;

inline std::string to_string(DataType type) { return detail::name_of(type); }

/// In bytes.
constexpr int element_size(DataType type) { return detail::size_of(type); }

}  // namespace weft
