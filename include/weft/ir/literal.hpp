// C++ numbers, and the constants that they become beside an expression.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <weft/ir/type.hpp>

namespace weft::detail {

template <class T>
concept Number = std::integral<T> || std::same_as<T, float> || std::same_as<T, double>;

/// The type that a number takes when no expression gives it one.
template <Number N>
using DefaultType = std::conditional_t<
    std::floating_point<N> || std::same_as<N, bool>, N,
    std::conditional_t<(std::numeric_limits<N>::digits <= 31), std::int32_t, std::int64_t>>;

template <std::signed_integral T, Number N>
constexpr bool holds_exactly(N number) {
  constexpr T min = std::numeric_limits<T>::min();
  constexpr T max = std::numeric_limits<T>::max();
  if constexpr (std::floating_point<N>) {
    return number == number && number >= static_cast<N>(min) && number < -static_cast<N>(min) &&
           static_cast<N>(static_cast<T>(number)) == number;
  } else if constexpr (std::is_signed_v<N>) {
    return static_cast<std::int64_t>(number) >= min && static_cast<std::int64_t>(number) <= max;
  } else {
    return static_cast<std::uint64_t>(number) <= static_cast<std::uint64_t>(max);
  }
}

/// Constant evaluation rejects a conversion that overflows, so that case is spelled out.
template <std::floating_point T, Number N>
constexpr T round_to(N number) {
  if constexpr (std::same_as<T, float> && std::same_as<N, double>) {
    constexpr double rounds_to_infinity = 0x1.ffffffp127;
    constexpr T infinity = std::numeric_limits<T>::infinity();
    if (number == number && (number >= rounds_to_infinity || number <= -rounds_to_infinity)) {
      return number > 0 ? infinity : -infinity;
    }
  }
  return static_cast<T>(number);
}

struct Converted {
  std::int64_t bits;
  bool exact;  ///< A float may be rounded, and counts as exact.
};

template <ValueType T, Number N>
constexpr Converted convert_number(N number) {
  if constexpr (std::floating_point<T>) {
    return {to_bits(round_to<T>(number)), true};
  } else if constexpr (std::same_as<T, bool>) {
    return {number != N{} ? 1 : 0, std::same_as<N, bool>};
  } else {
    const bool exact = holds_exactly<Native<type_of<T>>>(number);
    return {exact ? static_cast<std::int64_t>(number) : 0, exact};
  }
}

/// A number whose C++ type is known only at run time.
class Literal {
 public:
  constexpr Literal() = default;

  template <Number N>
  constexpr explicit Literal(N number) {
    const Converted own = convert_number<DefaultType<N>>(number);
    type_ = own.exact ? type_of<DefaultType<N>> : Type::float64;
    bits_ = own.exact ? own.bits : to_bits(static_cast<double>(number));
  }

  /// The type that it has on its own.
  constexpr Type type() const { return type_; }

  /// Returns `function(number)`.
  template <std::invocable<bool> Function>
  constexpr auto visit(const Function& function) const {
    return with_native_type(type_, [&]<class T>(T) { return function(from_bits<T>(bits_)); });
  }

  constexpr Converted as(Type wanted) const {
    return visit([&](auto number) {
      return with_native_type(wanted, [&]<class To>(To) { return convert_number<To>(number); });
    });
  }

 private:
  Type type_ = Type::int32;
  std::int64_t bits_ = 0;
};

}  // namespace weft::detail
