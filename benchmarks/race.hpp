// Times several things against each other, on a machine whose pace drifts.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace contest {

inline double seconds_of(const std::function<void()>& run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The time at the fastest tenth of each one's samples, which are taken in bursts and in turns.
inline std::map<std::string, double> race(const std::map<std::string, std::function<void()>>& runs,
                                          int rounds = 20, int burst = 8) {
  std::map<std::string, std::vector<double>> samples;
  for (int round = 0; round < rounds; ++round) {
    for (const auto& [name, run] : runs) {
      for (int i = 0; i < burst; ++i) {
        samples[name].push_back(seconds_of(run));
      }
    }
  }
  std::map<std::string, double> times;
  for (auto& [name, own] : samples) {
    std::ranges::sort(own);
    times[name] = own[own.size() / 10];
  }
  return times;
}

/// The same, in about `seconds`, but with at least two bursts of three.
inline std::map<std::string, double> race_for(
    double seconds, const std::map<std::string, std::function<void()>>& runs) {
  double each_once = 0;
  for (const auto& [name, run] : runs) {
    each_once += seconds_of(run);
  }
  const double samples = std::clamp(seconds / each_once, 6.0, 400.0);
  const int burst = samples < 32 ? 3 : 8;
  return race(runs, static_cast<int>(samples) / burst, burst);
}

}  // namespace contest
