// The correspondence between element types and C++ types, and constants as bits.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <type_traits>

#include <weft/ir/type_table.hpp>
#include <weft/support/error.hpp>
#include <weft/support/half.hpp>

namespace weft {

/// What a tensor can hold. Integer types of one size and signedness, such as `long` and
/// `long long`, serve alike.
template <class T>
concept Element = std::same_as<T, std::remove_cv_t<T>> &&
                  (detail::AnyFloat<T> || (std::integral<T> && sizeof(T) <= 8));

namespace detail {

/// For a type that a user made from a number.
constexpr void check_data_type(Type type) {
  if (!has_row(type_descriptions, type)) {
    throw_error({static_cast<int>(type), " is not the value of any DataType"});
  }
}

inline constexpr EnumSet<Type> integer_data =
    set_where(type_descriptions, [](Type type) { return is_integer(type) && type != Type::index; });

/// The type in which a tensor keeps a value.
constexpr Type stored_type(Type type) { return type == Type::index ? Type::int64 : type; }

/// The type in which a back end holds a value: for a float below 32 bits, that of its bits.
constexpr Type carried_type(Type type) {
  return is_half(type) ? integer_type(size_of(type), true) : type;
}

template <class T>
concept ValueType = Element<T> || std::same_as<T, IndexType>;

/// The integer types that have no row, such as `long long` and `char`, go by size and signedness.
template <ValueType T>
inline constexpr Type type_of = integer_type(sizeof(T), std::is_unsigned_v<T>);

template <Type type>
struct NativeOf;

#define WEFT_CORRESPONDENCE(name, T, ...)        \
  template <>                                    \
  inline constexpr Type type_of<T> = Type::name; \
  template <>                                    \
  struct NativeOf<Type::name> {                  \
    using type = HeldAs<T>;                      \
  };
WEFT_ELEMENT_TYPES(WEFT_CORRESPONDENCE)
#undef WEFT_CORRESPONDENCE

/// The C++ type that holds a value of `type`.
template <Type type>
using Native = typename NativeOf<type>::type;

/// Returns `function(T{})`, where `T` is `Native<type>`.
template <std::invocable<bool> Function>
constexpr auto with_native_type(Type type, const Function& function) {
#define WEFT_CASE(name, ...) \
  case Type::name:           \
    return function(Native<Type::name>{});
  // NOLINTBEGIN(bugprone-branch-clone): an index is held as an int64.
  switch (type) { WEFT_ELEMENT_TYPES(WEFT_CASE) }
  // NOLINTEND(bugprone-branch-clone)
#undef WEFT_CASE
  __builtin_unreachable();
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
  const TypeDescription& row = type_descriptions[static_cast<int>(type)];
  const int spare = 64 - 8 * row.size;
  const std::uint64_t raised = static_cast<std::uint64_t>(bits) << spare;
  return row.kind == TypeClass::uint ? static_cast<std::int64_t>(raised >> spare)
                                     : static_cast<std::int64_t>(raised) >> spare;
}

/// The value of a constant. Requires: `is_half(type)`.
constexpr float half_as_float(Type type, std::int64_t bits) {
  return with_native_type(type, [&]<class T>(T /*tag*/) {
    if constexpr (HalfFloat<T>) {
      return float{from_bits<T>(bits)};
    } else {
      return 0.0F;
    }
  });
}

/// The constant that is nearest to `value`. Requires: `is_half(type)`.
constexpr std::int64_t nearest_half(Type type, float value) {
  return with_native_type(type, [&]<class T>(T /*tag*/) {
    if constexpr (HalfFloat<T>) {
      return to_bits(T(value));
    } else {
      return std::int64_t{0};
    }
  });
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
    return exact_double(half_as_float(type, bits));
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
