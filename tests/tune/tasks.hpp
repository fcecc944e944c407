// Small tasks, and a runner that makes its times up, so that searches are quick and repeat exactly.
#pragma once

#include <cmath>
#include <sstream>
#include <vector>

#include <weft/ops/all.hpp>
#include <weft/plan.hpp>
#include <weft/support/files.hpp>
#include <weft/tune.hpp>

#include "harness/lowered.hpp"

namespace tune_tasks {

using namespace weft;

inline void product(Schedule& s) {
  const auto A = placeholder<float>("A", 24, 20);
  const auto B = placeholder<float>("B", 20, 40);
  const auto k = reduce_axis("k", 20);
  s.args(A, B,
         compute("C", shape(24, 40), [&](auto i, auto j) { return sum(A(i, k) * B(k, j), k); }));
}

inline void doubling(Schedule& s) {
  const auto A = placeholder<float>("A", 96);
  s.args(A, compute("B", shape(96), [&](auto i) { return A(i) * 2; }));
}

/// It has 3 * 2 = 6 settings.
inline void six_ways(Schedule& s, tune::Knobs& knobs) {
  const Stage<> stage = s.stage("B");
  const auto [outer, inner] = stage.split(stage.axis(0), knobs.choice("width", {4, 8, 12}));
  if (knobs.flag("vectorize")) {
    stage.vectorize(inner);
  }
}

inline void tiles_of_product(Schedule& s, tune::Knobs& knobs) {
  const Stage<> c = s.stage("C");
  const std::vector<Axis> rows = knobs.split("rows", c, c.axis(0), 3);
  const std::vector<Axis> columns = knobs.split("columns", c, c.axis(1));
  knobs.order("order", c, {rows[1], columns[0], c.reduce_axis(0)});
}

/// The further the numbers of its knobs are from 5, the slower a candidate is.
inline std::vector<tune::Measurement> made_up(const tune::SearchTask& /*task*/,
                                              const std::vector<tune::Candidate>& candidates) {
  std::vector<tune::Measurement> measurements;
  for (const tune::Candidate& candidate : candidates) {
    double seconds = candidate.config.empty() ? 1000 : 1;
    for (const auto& [name, setting] : candidate.config) {
      for (const std::int64_t number : setting) {
        seconds += std::abs(std::log2(static_cast<double>(std::abs(number) + 1) / 6));
      }
    }
    measurements.push_back({tune::Status::valid, seconds});
  }
  return measurements;
}

/// A search's surroundings: a directory, and what it has said.
struct Workshop {
  detail::TemporaryDirectory directory{detail::system_temporary_directory()};
  std::filesystem::path log = directory.path() / "log.jsonl";
  std::ostringstream said;

  tune::SearchOptions pretending(int trials, tune::Strategy strategy = tune::Strategy::random) {
    return {.trials = trials, .strategy = strategy, .output = &said, .runner = made_up};
  }

  /// Candidates run, but in the interpreter.
  tune::SearchOptions interpreting(int trials) {
    const auto build = [](const Module& module) {
      return std::bind_front(&RuntimeKernel::call, interpret(module));
    };
    return {.trials = trials,
            .min_repeat_seconds = 0,
            .strategy = tune::Strategy::grid,
            .output = &said,
            .builder = build};
  }
};

inline std::vector<tune::Candidate> candidates_of(const tune::SearchResult& result) {
  std::vector<tune::Candidate> all;
  all.reserve(result.trials.size());
  for (const tune::Record& record : result.trials) {
    all.push_back(record.candidate);
  }
  return all;
}

inline bool are_distinct(const std::vector<tune::Candidate>& candidates) {
  return std::ranges::all_of(candidates, [&](const tune::Candidate& each) {
    return std::ranges::count(candidates, each.trace, &tune::Candidate::trace) == 1;
  });
}

}  // namespace tune_tasks
