// The tuning loop. Each round trains the cost model, has the search policy propose a batch,
// measures that, and logs it. The best of many noisy timings is partly luck, so at the end the
// fastest candidates and `auto_schedule`'s are timed again, side by side, to choose the winner.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <set>

#include <weft/ir/literal.hpp>
#include <weft/support/needs_linux.hpp>
#include <weft/tune/exchange.hpp>
#include <weft/tune/log_file.hpp>
#include <weft/tune/measure/local_runner.hpp>
#include <weft/tune/progress.hpp>
#include <weft/tune/search.hpp>
#include <weft/tune/search_policy.hpp>

namespace weft::detail::tuning {

inline void check_options(const tune::SearchOptions& options) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) {
      throw_error({"SearchOptions: ", rule});
    }
  };
  require(options.trials >= 0 && options.early_stopping >= 0,
          "trials and early_stopping cannot be negative");
  require(options.candidates_per_round >= 1 && options.finalists >= 1,
          "candidates_per_round and finalists must be at least 1");
  require(
      options.seconds >= 0 && options.min_repeat_seconds >= 0 && options.min_repeat_seconds < 1e6,
      "seconds and min_repeat_seconds must be numbers from 0 up");
  require(options.run_time_limit > 0 && options.build_time_limit > 0,
          "the time limits must be above 0");
  require(options.shard.index >= 0 && options.shard.index < options.shard.count,
          "the index of a shard must be from 0 up to its count");
  require(options.team.rank >= 0 && options.team.rank < options.team.size &&
              (options.team.size == 1 || options.team.all_gather),
          "a team needs a rank below its size, and all_gather");
  const tune::MutationWeights weights = options.mutations.value_or(tune::cpu_mutations);
  require(
      weights.tile >= 0 && weights.location >= 0 && weights.unroll >= 0 && weights.parallel >= 0,
      "the weights of mutations cannot be negative");
}

inline bool is_valid(const tune::Record& record) {
  return record.measurement.status == tune::Status::valid;
}

/// Turns records into training data. Each speed is relative to the best for its workload and
/// machine.
inline std::vector<tune::Observation> observations_of(const std::vector<tune::Record>& records) {
  const auto group_of = [](const tune::Record& record) { return record.workload + record.machine; };
  std::map<std::string, double> best;
  for (const tune::Record& record : records) {
    if (is_valid(record)) {
      double& seconds =
          best.try_emplace(group_of(record), record.measurement.seconds).first->second;
      seconds = std::min(seconds, record.measurement.seconds);
    }
  }
  std::vector<tune::Observation> observations;
  observations.reserve(records.size());
  for (const tune::Record& record : records) {
    observations.push_back(
        {record.features,
         is_valid(record) ? best.at(group_of(record)) / record.measurement.seconds : 0,
         group_of(record)});
  }
  return observations;
}

/// In a team, every rank has the same records, and so proposes the same candidates. Only the first
/// has a log.
class Search {
 public:
  Search(const tune::SearchTask& task, const tune::SearchOptions& options,
         Communicator& communicator)
      : task_(task),
        options_(options),
        team_(options.team),
        communicator_(communicator),
        progress_(options, task.flops()),
        model_(choose_model()),
        policy_(task, options, *model_) {
    if (!options.runner) {
      local_.emplace(task, options);
    }
    machine_ = from_first_rank(local_ ? local_->machine() : "runner");
  }

  tune::SearchResult run() {
    read_logs();
    if (local_ && local_->expects_nan()) {
      progress_.say(0,
                    "Warning: the result has NaNs, behind which a mistake could hide; give the "
                    "samples real inputs.");
    }
    while (from_first_rank(wants_more() ? "go on" : "").starts_with("go") && run_round()) {
    }
    return run_final();
  }

 private:
  std::shared_ptr<tune::CostModel> choose_model() {
    if (options_.model || options_.strategy != tune::Strategy::model) {
      return options_.model ? options_.model : tune::analytic_model();
    }
    std::shared_ptr<tune::CostModel> learned;
    try {
      learned = tune::xgboost_model();
    } catch (const Error& error) {
      progress_.say(1, join({"Using the analytic cost model: ", error.what()}));
    }
    const std::vector<std::string> missing = gather(learned ? "" : "missing");
    return std::ranges::count(missing, "missing") == 0 ? learned : tune::analytic_model();
  }

  std::vector<std::string> gather(const std::string& own) const {
    return communicator_.gather(own);
  }
  std::string from_first_rank(const std::string& own) const {
    return gather(team_.rank == 0 ? own : "").at(0);
  }

  std::vector<tune::Record> read(const std::filesystem::path& path) {
    tune::Log log =
        parse_log(from_first_rank(team_.rank == 0 ? read_log(path) : ""), path.string());
    for (const std::string& warning : log.warnings) {
      progress_.say(0, "Warning: " + warning);
    }
    std::erase_if(log.records, [](const tune::Record& record) { return record.final_round != 0; });
    return log.records;
  }

  void read_logs() {
    for (const std::filesystem::path& path : options_.warm_start) {
      std::ranges::copy(read(path), std::back_inserter(others_));
    }
    if (options_.log.empty()) {
      return;
    }
    if (team_.rank == 0) {
      LogFile(options_.log).append("");
    }
    std::map<std::string, int> foreign;
    for (const tune::Record& record : read(options_.log)) {
      if (record.workload == task_.key() &&
          weft::detail::shares_schedules(record.target, task_.options().target) &&
          record.machine == machine_) {
        learn(record);
      } else {
        others_.push_back(record);
        foreign[record.machine] += record.workload == task_.key() ? 1 : 0;
      }
    }
    for (const auto& [machine, count] : foreign) {
      if (count > 0) {
        progress_.say(0,
                      join({"Warning: ", options_.log.string(), " has ", count,
                            " trials of this workload from another machine or target, ",
                            string_literal(machine), ". They only train the cost model; this is ",
                            string_literal(machine_), "."}));
      }
    }
    resumed_ = std::ssize(trials_);
    if (resumed_ > 0) {
      progress_.say(1, join({"Resuming after ", resumed_, " trials."}));
    }
  }

  void learn(const tune::Record& record) {
    trials_.push_back(record);
    policy_.note(record);
    if (is_valid(record) && (best_ == 0 || record.measurement.seconds < best_)) {
      best_ = record.measurement.seconds;
      best_trial_ = std::ssize(trials_);
    }
  }

  /// The time left for trials, after reserving some for timing the finalists.
  double seconds_left() const {
    const double final =
        8.0 * (options_.finalists + 1) * (options_.min_repeat_seconds + (3 * best_)) + 1;
    return options_.seconds - std::min(final, options_.seconds / 4) - progress_.elapsed();
  }

  bool wants_more() const {
    const bool has_stalled =
        options_.early_stopping > 0 && std::ssize(trials_) - best_trial_ >= options_.early_stopping;
    return std::ssize(trials_) < options_.trials && !has_stalled &&
           (options_.seconds > 1e300 || seconds_left() > last_round_);
  }

  /// Returns whether there was anything new to measure.
  bool run_round() {
    const double start = progress_.elapsed();
    std::vector<tune::Record> known = others_;
    known.insert(known.end(), trials_.begin(), trials_.end());
    model_->train(observations_of(known));
    const std::int64_t wanted = lesser(std::int64_t{options_.candidates_per_round} * team_.size,
                                       options_.trials - std::ssize(trials_));
    const std::vector<SearchPoint> batch = policy_.propose(static_cast<std::size_t>(wanted));
    std::vector<SearchPoint> own;
    std::vector<tune::Candidate> candidates;
    for (auto i = static_cast<std::size_t>(team_.rank); i < batch.size();
         i += static_cast<std::size_t>(team_.size)) {
      own.push_back(batch[i]);
      candidates.push_back(batch[i].candidate);
    }
    if (local_) {
      local_->forget_builds();
      local_->build(candidates);
    }
    std::vector<tune::Record> made;
    for (const SearchPoint& point : own) {
      made.push_back(record_of(point.candidate, measure({point.candidate})[0], point.features));
      if (team_.size == 1) {
        publish(made.back());
      }
    }
    if (team_.size > 1) {
      std::ranges::for_each(from_all_ranks(made),
                            [&](const tune::Record& record) { publish(record); });
    }
    progress_.show(std::ssize(trials_), std::ssize(trials_) - resumed_, best_, !batch.empty());
    last_round_ = progress_.elapsed() - start;
    return !batch.empty();
  }

  std::vector<tune::Measurement> measure(const std::vector<tune::Candidate>& candidates) {
    const std::vector<tune::Measurement> all =
        local_ ? local_->measure(candidates) : options_.runner(task_, candidates);
    const auto is_sound = [](const tune::Measurement& each) {
      return each.status != tune::Status::valid ||
             (each.seconds > 0 && detail::is_finite(each.seconds));
    };
    if (all.size() != candidates.size() || !std::ranges::all_of(all, is_sound)) {
      throw_error(
          {"the runner must give a measurement for each candidate, with a time above 0 for each "
           "that is valid"});
    }
    return all;
  }

  tune::Record record_of(const tune::Candidate& candidate, const tune::Measurement& measurement,
                         const tune::Features& features) const {
    return {task_.key(), task_.options().target, machine_, candidate, measurement, features};
  }

  std::vector<tune::Record> from_all_ranks(const std::vector<tune::Record>& own) const {
    std::string lines;
    for (const tune::Record& record : own) {
      lines += line_of(record) + '\n';
    }
    const std::vector<std::string> parts = gather(lines);
    return parse_log(std::accumulate(parts.begin(), parts.end(), std::string()),
                     "the team's records")
        .records;
  }

  void publish(const tune::Record& record) {
    if (!options_.log.empty() && team_.rank == 0) {
      tune::append_to_log(options_.log, record);
    }
    if (record.final_round == 0) {
      learn(record);
      progress_.show(std::ssize(trials_), std::ssize(trials_) - resumed_, best_, false);
    }
    const std::string who = record.final_round == 0 ? join({"trial ", trials_.size()}) : "finalist";
    const std::string& message = record.measurement.message;
    progress_.say(2, join({who, ": ",
                           is_valid(record) ? progress_.speed(record.measurement.seconds)
                                            : message.substr(0, message.find('\n'))}));
    for (const auto& callback : options_.callbacks) {
      callback(record);
    }
  }

  /// The fastest trials, and `auto_schedule`'s candidate however slow it is.
  std::vector<tune::Record> choose_finalists(const Trace& automatic) const {
    std::multimap<double, tune::Record> valid;
    for (const tune::Record& record : trials_) {
      if (is_valid(record)) {
        valid.emplace(record.measurement.seconds, record);
      }
    }
    std::vector<tune::Record> finalists;
    std::set<Hash> seen;
    for (const auto& [seconds, record] : valid) {
      const bool is_wanted =
          std::ssize(finalists) < options_.finalists || is_automatic(record, automatic);
      if (is_wanted && seen.insert(identity_of(record.candidate)).second) {
        finalists.push_back(record);
      }
    }
    return finalists;
  }

  static bool is_automatic(const tune::Record& record, const Trace& automatic) {
    return record.candidate.trace == automatic && record.candidate.precomputed.empty();
  }

  std::vector<tune::Record> measure_again(std::vector<tune::Record> finalists) {
    std::vector<tune::Candidate> candidates;
    candidates.reserve(finalists.size());
    for (const tune::Record& record : finalists) {
      candidates.push_back(record.candidate);
    }
    const std::vector<tune::Measurement> measurements = measure(candidates);
    // They run in one process, so one that crashes there takes the others with it.
    const bool has_result =
        std::ranges::count(measurements, tune::Status::valid, &tune::Measurement::status) > 0;
    if (!has_result) {
      progress_.say(0, "Warning: the final has failed, so the times of the trials decide: " +
                           measurements[0].message);
    }
    const auto now = std::chrono::duration_cast<std::chrono::microseconds>(
        std::chrono::system_clock::now().time_since_epoch());
    for (std::size_t i = 0; i < finalists.size(); ++i) {
      if (has_result) {
        finalists[i].measurement = measurements[i];
      }
      finalists[i].final_round = now.count();
    }
    return finalists;
  }

  tune::SearchResult run_final() {
    tune::SearchResult result{task_.automatic()};
    const Trace automatic = result.best.trace;
    result.trials = trials_;
    const std::vector<tune::Record> chosen = choose_finalists(automatic);
    const std::vector<tune::Record> finalists = from_all_ranks(
        team_.rank == 0 && !chosen.empty() ? measure_again(chosen) : std::vector<tune::Record>{});
    std::ranges::for_each(finalists, [&](const tune::Record& record) { publish(record); });
    for (const tune::Record& record : finalists) {
      if (is_valid(record) &&
          (!result.is_measured() || record.measurement.seconds < result.seconds)) {
        result.best = record.candidate;
        result.seconds = record.measurement.seconds;
      }
      if (is_valid(record) && is_automatic(record, automatic)) {
        result.automatic_seconds = record.measurement.seconds;
      }
    }
    report(result);
    return result;
  }

  void report(const tune::SearchResult& result) {
    if (!trials_.empty() && trials_[0].measurement.status == tune::Status::wrong_answer) {
      progress_.say(
          0, "Warning: even the first trial fails the check: " + trials_[0].measurement.message +
                 ". If rounding can cause that, give the samples real inputs, or the search "
                 "`agrees`.");
    }
    const tune::TaskOptions& wanted = task_.options();
    if (wanted.layout_rewriting == tune::LayoutRewriting::beforehand &&
        result.best.precomputed.size() < wanted.constants.size()) {
      progress_.say(
          1,
          "The best schedule takes a constant as the definition does, and not in another layout.");
    }
    if (!result.is_measured()) {
      const std::string cause =
          trials_.empty() ? policy_.refusal : trials_.back().measurement.message;
      progress_.say(0, join({"Warning: none of ", trials_.size(),
                             " trials is valid, so the result is auto_schedule's.",
                             cause.empty() ? "" : " The last failure: ", cause}));
      return;
    }
    if (trials_.size() == 1 && options_.trials > 1 && !policy_.refusal.empty()) {
      progress_.say(0, "Warning: every schedule but auto_schedule's was refused. The last: " +
                           policy_.refusal);
    }
    const std::string gain = ", " + three_digits(result.automatic_seconds / result.seconds) +
                             " times the speed of auto_schedule";
    const char* noun = trials_.size() == 1 ? " trial: " : " trials: ";
    progress_.say(1, join({"Best of ", trials_.size(), noun, progress_.speed(result.seconds),
                           result.automatic_seconds > 0 ? gain : "", "."}));
  }

  const tune::SearchTask& task_;
  const tune::SearchOptions& options_;
  const tune::Team& team_;
  Communicator& communicator_;
  Progress progress_;
  std::shared_ptr<tune::CostModel> model_;
  SearchPolicy policy_;
  std::optional<LocalRunner> local_;
  std::string machine_;
  std::vector<tune::Record> trials_;
  std::vector<tune::Record> others_;  ///< Of other workloads and machines
  std::int64_t resumed_ = 0;
  std::int64_t best_trial_ = 0;  ///< Counting from 1
  double best_ = 0;
  double last_round_ = 0;  ///< How long it took
};

}  // namespace weft::detail::tuning

namespace weft::tune {

WEFT_API SearchResult search(const SearchTask& task, const SearchOptions& options) {
  detail::require_linux("tune::search");
  detail::tuning::check_options(options);
  detail::tuning::Communicator communicator(options.team);
  try {
    SearchResult result = detail::tuning::Search(task, options, communicator).run();
    communicator.gather("");
    return result;
  } catch (const std::exception& error) {
    communicator.report_failure(error.what());
    throw;
  }
}

}  // namespace weft::tune
