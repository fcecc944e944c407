// Reads a decimal number as a float, in any locale.
#pragma once

#include <array>
#include <cerrno>
#include <concepts>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include <weft/ir/literal.hpp>

namespace weft::detail {

/// The nearest `T` to `text`, which is a decimal number, `inf` or `nan`. There is none if only its
/// start is a number, or if the number rounds to infinity, or to 0 from another value.
///
/// `std::from_chars` would do, but libc++ has it for floats only from version 20.
template <class T>
  requires std::same_as<T, float> || std::same_as<T, double>
std::optional<T> parse_float(std::string text) {
  if (const std::size_t point = text.find('.'); point != std::string::npos) {
    // strtod wants the locale's decimal point. Unlike localeconv, printing is safe on any thread.
    std::array<char, 16> zero{};
    static_cast<void>(std::snprintf(zero.data(), zero.size(), "%#.0f", 0.0));
    text.replace(point, 1, std::string_view(zero.data()).substr(1));
  }
  errno = 0;
  char* end = nullptr;
  T value = 0;
  if constexpr (std::same_as<T, float>) {
    value = std::strtof(text.c_str(), &end);
  } else {
    value = std::strtod(text.c_str(), &end);
  }
  // A subnormal result sets ERANGE too.
  constexpr Type type = std::same_as<T, float> ? Type::float32 : Type::float64;
  const bool is_lost = errno == ERANGE && (magnitude_bits(type, to_bits(value)) == 0 ||
                                           !is_finite(type, to_bits(value)));
  if (is_lost || end == text.c_str() || *end != '\0') {
    return std::nullopt;
  }
  return value;
}

}  // namespace weft::detail
