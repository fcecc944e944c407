// Programs that are drawn from the operator library, and left to auto_schedule.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "fuzz/check.hpp"

namespace fuzz {

inline constexpr std::int64_t library_period = 10;

/// A third of these are seeds of programs for a GPU. None is a multiple of 5.
constexpr bool is_library_seed(std::int64_t seed) {
  return seed % library_period == 2 || seed % (2 * library_period) == 3;
}

/// What drawing a program has made.
struct LibraryDraw {
  std::string description;
  Features features;
};

/// Defines the program of `seed`, and calls `args`. A dim is named n and then its extent.
LibraryDraw define_library(std::uint64_t seed, weft::Schedule& schedule);

/// All that a `LibraryDraw` can have.
Features library_features();

std::string describe_library(std::uint64_t seed);

/// As `check`.
Verdict check_library(std::uint64_t seed, const Checks& checks,
                      const std::function<void(const std::string&)>& entering);

}  // namespace fuzz
