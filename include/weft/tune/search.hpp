// Declares `search`, the tuner's entry point, with its options and its result.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weft/ir/literal.hpp>
#include <weft/runtime/jit/jit.hpp>
#include <weft/tune/log.hpp>
#include <weft/tune/model/cost_model.hpp>
#include <weft/tune/task.hpp>

namespace weft::tune {

enum class Strategy : std::uint8_t {
  model,    ///< Evolves candidates under the cost model, and measures the most promising.
  genetic,  ///< Breeds the fastest so far, and measures all of their offspring.
  random,
  grid,  ///< All settings of the knobs, in order
};

/// How often a mutation changes a knob of each kind.
struct MutationWeights {
  double tile = 0;
  double location = 0;
  double unroll = 0;
  double parallel = 0;
};

inline constexpr MutationWeights cpu_mutations{0.90, 0.05, 0.04, 0.01};
inline constexpr MutationWeights gpu_mutations{0.90, 0, 0.10, 0};

/// A built candidate. On a GPU, the views that it gets are of device memory.
using BuiltKernel = std::function<void(const std::vector<AnyArgument>&)>;

/// Runs in child processes: first in a batch, to fill a cache, and again where the kernel is timed.
using Builder = std::function<BuiltKernel(const Module&)>;

/// Builds, checks and times candidates, and gives a measurement for each. Where there are several,
/// they are finalists, whose timings should be interleaved.
using Runner =
    std::function<std::vector<Measurement>(const SearchTask&, const std::vector<Candidate>&)>;

/// Whether an element of the output of this name is near enough to what is expected.
using Agreement = std::function<bool(const std::string& output, double got, double expected)>;

/// Processes that make one search together. Each calls `search` with the same task and options.
struct Team {
  int rank = 0;
  int size = 1;
  std::function<std::vector<std::string>(const std::string&)>
      all_gather{};  ///< Returns each rank's text
};

/// One of several searches that know nothing of each other, and share no candidate.
struct Shard {
  int index = 0;
  int count = 1;
};

struct SearchOptions {
  int trials = 128;  ///< In all, with those that the log has already
  double seconds = detail::from_bits<double>(detail::infinity_bits(DataType::float64));
  int early_stopping = 0;  ///< Stops after so many trials with no new best; 0 for never.
  int candidates_per_round = 8;
  int finalists = 8;
  double min_repeat_seconds = 0.05;  ///< A candidate runs again until this has passed.
  double run_time_limit = 10;
  double build_time_limit = 60;
  std::uint64_t seed = 0;

  Strategy strategy = Strategy::model;
  std::shared_ptr<CostModel>
      model{};  ///< By default XGBoost's, or the analytic one where that is missing
  std::optional<MutationWeights> mutations{};

  std::filesystem::path log{};                      ///< Is resumed from, and appended to
  std::vector<std::filesystem::path> warm_start{};  ///< Logs that the model also learns from

  int verbosity = 1;               ///< 0 for warnings alone, 1 for progress, 2 for each trial too
  std::ostream* output = nullptr;  ///< By default `std::cerr`
  std::vector<std::function<void(const Record&)>>
      callbacks{};  ///< Each is told of each new record.

  Agreement
      agrees{};  ///< Is asked about each element that differs, in the place of the usual tolerance
  JitOptions jit{};
  Builder builder{};
  Runner runner{};  ///< If there is one, it does the builder's work too.
  Team team{};
  Shard shard{};
};

struct SearchResult {
  Candidate best;      ///< `auto_schedule`'s, if no trial was valid
  double seconds = 0;  ///< Of that; 0 if no trial was valid
  double automatic_seconds =
      0;  ///< Of `auto_schedule`'s, in the same final round; 0 if that failed
  std::vector<Record> trials{};  ///< With those that the log had

  bool is_measured() const { return seconds > 0; }
};

SearchResult search(const SearchTask& task, const SearchOptions& options = {});

}  // namespace weft::tune
