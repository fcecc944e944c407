// What the examples that race plain loops share: sizes, data, timing and comparing.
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

/// The size at `position` on the command line, or `otherwise` if there is none.
inline std::size_t size_argument(int argc, char** argv, int position, std::size_t otherwise) {
  return position < argc ? std::stoul(argv[position]) : otherwise;
}

/// Values from 0 to 1, the same ones in every run of the program.
inline std::vector<float> random_values(std::size_t size) {
  static std::mt19937 generator;
  std::uniform_real_distribution<float> distribution;
  std::vector<float> values(size);
  std::ranges::generate(values, [&] { return distribution(generator); });
  return values;
}

/// Whether each result is within `tolerance` of what is expected. A NaN never is.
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

/// Runs the two in turns, so that both meet the same noise, and prints the best time of each.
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
