// Checks and times each entry, and ends with ours as ratios to the best peer in the same run.
#include "runner.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include "contest.hpp"

namespace contest {
namespace {

struct Entry {
  std::vector<double> times;  ///< The seconds of every sample
  std::string kernel;
};

/// By implementation.
using Entries = std::map<std::string, Entry>;

struct Session {
  std::map<std::string, Entries> contests;
  std::map<std::string, std::string> versions;
  std::function<void(int)> use_threads;
  bool any_wrong = false;
};

Session& session() {
  static Session instance;
  return instance;
}

/// The data is made only if it is selected, and then once.
Problem& problem_for(const std::string& name, const Workload& workload,
                     const std::vector<std::int64_t>& size) {
  static std::map<std::string, Problem> problems;
  const auto [place, is_new] = problems.try_emplace(name, Problem{size});
  if (is_new) {
    workload.fill(place->second);
  }
  return place->second;
}

double seconds_each(const Run& run, int calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) {
    run();
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

/// A sample has enough calls to outlast the reading of the clock.
void measure(benchmark::State& state, const Run& run, std::vector<double>& times) {
  seconds_each(run, 1);
  const int calls = seconds_each(run, 1) < 2e-5 ? 200 : 1;
  for ([[maybe_unused]] const auto iteration : state) {
    times.push_back(seconds_each(run, calls));
    state.SetIterationTime(times.back() * calls);
  }
  state.counters["calls"] = calls;
}

/// Other work on a machine only ever adds time, so a fast quantile is steadier than the mean.
double typical(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 10];
}

bool is_ours(const std::string& implementation) { return implementation.starts_with("weft"); }

/// The names of the peers by their times, so the fastest is first.
std::map<double, std::string> ranked_peers(const Entries& entries) {
  std::map<double, std::string> peers;
  for (const auto& [implementation, entry] : entries) {
    if (!is_ours(implementation)) {
      peers[typical(entry.times)] = implementation;
    }
  }
  return peers;
}

/// benchmarks/report.py reads the lines with ratios.
void print_contest(const std::string& name, const Entries& entries) {
  const std::map<double, std::string> peers = ranked_peers(entries);
  for (const auto& [implementation, entry] : entries) {
    if (is_ours(implementation) && !peers.empty()) {
      const auto& [peer_time, peer] = *peers.begin();
      const double time = typical(entry.times);
      static_cast<void>(std::fprintf(stderr, "%-38s %-9s %10.3f us, %-11s %10.3f us: %.3fx\n",
                                     name.c_str(), implementation.c_str(), 1e6 * time, peer.c_str(),
                                     1e6 * peer_time, peer_time / time));
    }
  }
  for (const auto& [time, peer] : peers) {
    static_cast<void>(std::fprintf(stderr, "    %-13s %10.3f us  %s\n", peer.c_str(), 1e6 * time,
                                   entries.at(peer).kernel.c_str()));
  }
}

void print_results() {
  for (const auto& [name, version] : session().versions) {
    static_cast<void>(std::fprintf(stderr, "%s: %s\n", name.c_str(), version.c_str()));
  }
  for (const auto& [name, entries] : session().contests) {
    print_contest(name, entries);
  }
}

/// Returns an empty `Run` if the implementation's result is wrong.
Run checked(const Prepare& prepare, Problem& problem, int threads) {
  problem.kernel.clear();
  const Run run = prepare(problem, threads);
  problem.reset(problem);
  run();
  return problem.is_right(problem) ? run : Run();
}

void enter_shape(const Workload& workload, const std::vector<std::int64_t>& size,
                 const std::string& implementation, int threads, const Prepare& prepare) {
  std::string subject = workload.name;
  for (const std::int64_t extent : size) {
    subject += subject == workload.name ? '/' : 'x';
    subject += std::to_string(extent);
  }
  const std::string suffix = "/threads:" + std::to_string(threads);
  const auto run = std::make_shared<Run>();
  const auto body = [=, &workload](benchmark::State& state) {
    session().use_threads(threads);
    if (!*run) {
      Problem& problem = problem_for(subject, workload, size);
      *run = checked(prepare, problem, threads);
      if (!*run) {
        session().any_wrong = true;
        state.SkipWithError("wrong result");
        return;
      }
      session().contests[subject + suffix][implementation].kernel = problem.kernel;
    }
    measure(state, *run, session().contests[subject + suffix][implementation].times);
  };
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns what it registers.
  benchmark::RegisterBenchmark((subject + "/" + implementation + suffix).c_str(), body)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

}  // namespace

void enter(const std::string& workload, const std::string& implementation, const Prepare& prepare) {
  const Workload& found = *std::ranges::find(workloads(), workload, &Workload::name);
  for (const std::vector<std::int64_t>& size : found.shapes) {
    for (const int threads : found.thread_counts) {
      enter_shape(found, size, implementation, threads, prepare);
    }
  }
}

void note_version(const std::string& name, const std::string& version) {
  session().versions[name] = version;
}

int run_contests(int argc, char** argv, const std::function<void(int)>& use_threads) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
    return 2;
  }
  session().use_threads = use_threads;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  print_results();
  return session().any_wrong ? 1 : 0;
}

}  // namespace contest
