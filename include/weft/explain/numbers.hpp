// Writes the numbers of a report, to three digits.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <string>

namespace weft::detail::explaining {

inline std::string rounded(double value) {
  std::array<char, 32> text{};
  const int digits = value < 999.5 ? 3 : 15;
  const double shown = value < 999.5 ? value : std::round(value);
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), shown,
                                     std::chars_format::general, digits)
                           .ptr};
}

/// In the first of the `units` that brings it under 1,000. Each is `step` times the one before.
template <std::size_t count>
std::string in_units(double value, double step, const std::array<const char*, count>& units) {
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < count; ++unit) {
    value /= step;
  }
  return rounded(value) + units[unit];
}

inline std::string in_count(double count) {
  return in_units(std::round(count), 1000, std::array{"", " k", " M", " G", " T"});
}

inline std::string in_bytes(double bytes) {
  return in_units(std::round(bytes), 1024, std::array{" B", " KiB", " MiB", " GiB", " TiB"});
}

inline std::string in_seconds(double seconds) {
  return in_units(seconds * 1e9, 1000, std::array{" ns", " us", " ms", " s"});
}

inline std::string in_percent(double share) { return rounded(std::round(100 * share)) + '%'; }

}  // namespace weft::detail::explaining
