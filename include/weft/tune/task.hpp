// `SearchTask`: what is to be tuned. It holds a definition, a target, and the sample calls to time.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <weft/abi/any_argument.hpp>
#include <weft/module/trace.hpp>
#include <weft/pass/lower.hpp>
#include <weft/tune/knobs.hpp>

namespace weft::tune {

/// One call. A candidate's time is the weighted sum of its times for all samples.
struct Sample {
  Dims dims{};
  double weight = 1;

  /// Views of the host's memory, and numbers, by the names of arguments. Each search copies them,
  /// and never writes them. Any other input gets small whole numbers.
  std::map<std::string, AnyArgument> inputs{};
};

/// What may be done with the inputs that are the same in every call.
enum class LayoutRewriting : std::uint8_t {
  none,            ///< They are treated as any input is.
  inserted_stage,  ///< Each call first copies them whole into the layout that suits its tiles.
  beforehand,      ///< The kernel takes them in that layout.
};

struct TaskOptions {
  Target target = cpu::host();
  int threads = 0;  ///< That a CPU's kernel is timed on; 0 for as many as OpenMP would use
  std::vector<Sample> samples{};  ///< Needed if the definition has dims
  std::vector<std::string> constants{};
  LayoutRewriting layout_rewriting = LayoutRewriting::inserted_stage;
  std::vector<SketchRule> rules{};  ///< They come before Weft's own.
  Template schedule{};  ///< If there is one, its knobs are searched, and no rules are used.
};

/// One schedule of a task.
struct Candidate {
  Trace trace;
  std::vector<std::string> precomputed{};  ///< The stages that `Schedule::precompute` is given
  Config config{};

  friend bool operator==(const Candidate&, const Candidate&) = default;
};

class SearchTask {
 public:
  /// `definition` calls `args`, and schedules nothing. The task keeps it.
  explicit SearchTask(AnyPlan definition, TaskOptions options = {});

  /// It has at least one sample, and a number of threads.
  const TaskOptions& options() const& { return options_; }
  TaskOptions options() const&& { return options_; }
  const AnyPlan& definition() const& { return definition_; }
  AnyPlan definition() const&& { return definition_; }

  /// A hash of the tensors, the declarations, the samples, the threads, and the constants that are
  /// rewritten beforehand.
  const std::string& key() const& { return key_; }
  std::string key() const&& { return key_; }

  /// The arithmetic of the definition, weighted over the samples. A multiply-add counts as two.
  double flops() const { return flops_; }

  /// The definition, scheduled as `candidate` says.
  AnyPlan plan(const Candidate& candidate) const;

  /// `auto_schedule`'s candidate. With `LayoutRewriting::beforehand`, it takes the constants
  /// packed.
  Candidate automatic() const;

 private:
  AnyPlan definition_;
  TaskOptions options_;
  std::string key_;
  double flops_ = 0;
};

/// A line for each stage.
std::string to_string(const SearchTask& task);

}  // namespace weft::tune
