// Helpers for the examples that time Weft against plain loops: sizes, data, timing and comparison.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <limits>
#include <random>
#include <string>
#include <vector>

/// Returns the command-line argument at `position` as a size, or `otherwise` if it is missing.
inline std::size_t size_argument(int argc, char** argv, int position, std::size_t otherwise) {
  return position < argc ? std::stoul(argv[position]) : otherwise;
}

/// Returns values from 0 to 1, which are the same in every run of the program.
inline std::vector<float> random_values(std::size_t size) {
  static std::mt19937 generator;
  std::uniform_real_distribution<float> distribution;
  std::vector<float> values(size);
  std::ranges::generate(values, [&] { return distribution(generator); });
  return values;
}

/// Returns whether every result is within `tolerance` of the expected value. A NaN always fails.
inline bool all_close(const std::vector<float>& result, const std::vector<float>& expected,
                      float tolerance) {
  return std::ranges::equal(result, expected,
                            [=](float a, float b) { return std::abs(a - b) <= tolerance; });
}

inline double milliseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const auto end = std::chrono::steady_clock::now();
  return std::chrono::duration<double, std::milli>(end - start).count();
}

/// Alternates the two functions, so that both see the same noise, and prints the best time of each.
inline void race(const auto& plain, const auto& weft, int runs = 7) {
  double plain_time = std::numeric_limits<double>::infinity();
  double weft_time = plain_time;
  for (int run = 0; run < runs; ++run) {
    plain_time = std::min(plain_time, milliseconds(plain));
    weft_time = std::min(weft_time, milliseconds(weft));
  }
  std::printf("plain loops %.3f ms, Weft %.3f ms: %.2f times as fast\n", plain_time, weft_time,
              plain_time / weft_time);
}

/// Prints the outcome, and returns the program's exit status.
inline int verdict(bool right) {
  std::puts(right ? "the results match" : "wrong result");
  return right ? 0 : 1;
}
