// Numbers in decimal, for constant evaluation, where `std::to_string` is not available.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <weft/support/text.hpp>

namespace weft::detail {

template <std::integral Integer>
  requires(sizeof(Integer) <= sizeof(std::int64_t))
constexpr Text decimal(Integer number) {
  if (number >= 10) {
    return {number / 10, number % 10};  // `Text` takes nothing above INT64_MAX in one piece.
  }
  return {number};
}

/// The number whose first digit stands for 10 to the `exponent`, laid out as by printf's `%g`.
constexpr Text place_point(std::string_view digits, int exponent) {
  if (exponent < 0 && exponent >= -4) {
    return {std::string_view("0.000", static_cast<std::size_t>(1 - exponent)), digits};
  }
  if (const int zeros = exponent + 1 - static_cast<int>(digits.size()); zeros > 0 && exponent < 6) {
    return {digits, std::string_view("00000", static_cast<std::size_t>(zeros))};
  }
  const bool is_positional = exponent >= 0 && exponent < static_cast<int>(digits.size());
  const std::size_t whole = is_positional ? static_cast<std::size_t>(exponent) + 1 : 1;
  Text text{digits.substr(0, whole)};
  if (whole < digits.size()) {
    text.append({".", digits.substr(whole)});
  }
  if (!is_positional) {
    text.append({"e", exponent});
  }
  return text;
}

/// The fewest digits that come within `relative_error` of `number`, which is finite. It is for
/// messages: the last of 17 digits can be wrong.
constexpr Text decimal(double number, double relative_error) {
  if (number == 0) {
    return {"0"};
  }
  long double scaled = number < 0 ? -number : number;
  int exponent = 0;  // The magnitude is `scaled` times 10 to this.
  for (; scaled >= 10; ++exponent) {
    scaled /= 10;
  }
  std::int64_t digits = 0;
  for (;; --exponent) {
    digits = static_cast<std::int64_t>(((2 * scaled) + 1) / 2);
    const long double error = static_cast<long double>(digits) - scaled;
    if ((error < 0 ? -error : error) < scaled * relative_error || scaled >= 1e16L) {
      break;
    }
    scaled *= 10;
  }
  for (; digits % 10 == 0; ++exponent) {
    digits /= 10;
  }
  const Text spelled{digits};
  return {number < 0 ? "-" : "", place_point(spelled.view(), exponent + spelled.size() - 1)};
}

}  // namespace weft::detail
