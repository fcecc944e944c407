// The cost models, which score candidates from their features.
//
// - The analytic model scores by the cycles that features.hpp estimates, and learns nothing.
// - The boosted model trains XGBoost's trees on all measurements before each round, as AutoTVM
//   does. Its label is a candidate's speed relative to the best for its workload, so that the logs
//   of other workloads can train it too.
// - The random model is the baseline that the others must beat.
//
// A score only decides what is measured next. The winner is chosen by measured time, so a poor
// model costs trials and cannot give a wrong result.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include <weft/support/files.hpp>
#include <weft/tune/model/cost_model.hpp>
#include <weft/tune/model/features.hpp>
#include <weft/tune/model/xgboost.hpp>
#include <weft/tune/random.hpp>

namespace weft::detail::tuning {

class AnalyticModel : public tune::CostModel {
 public:
  void train(const std::vector<tune::Observation>& /*observations*/) override {}

  std::vector<double> predict(const std::vector<tune::Features>& candidates) override {
    std::vector<double> scores;
    scores.reserve(candidates.size());
    for (const tune::Features& features : candidates) {
      scores.push_back(
          features.contains(estimate_feature) ? std::exp2(-features.at(estimate_feature)) : 0);
    }
    return scores;
  }
};

class RandomModel : public tune::CostModel {
 public:
  explicit RandomModel(std::uint64_t seed) : random_(seed) {}

  void train(const std::vector<tune::Observation>& /*observations*/) override {}

  std::vector<double> predict(const std::vector<tune::Features>& candidates) override {
    std::vector<double> scores(candidates.size());
    std::ranges::generate(scores, [&] { return random_.uniform(); });
    return scores;
  }

 private:
  Random random_;
};

/// Until it has a few observations, it is the analytic model.
class BoostedModel : public AnalyticModel {
 public:
  explicit BoostedModel(const tune::ModelOptions& options)
      : options_(options),
        xgboost_(options.library.empty() ? environment("WEFT_XGBOOST") : options.library) {}

  void train(const std::vector<tune::Observation>& observations) override {
    std::map<std::string, std::vector<const tune::Observation*>> workloads;
    for (const tune::Observation& observation : observations) {
      workloads[observation.workload].push_back(&observation);
    }
    std::vector<tune::Features> rows;
    std::vector<float> speeds;
    std::vector<unsigned> groups;
    columns_.clear();
    for (const auto& [workload, members] : workloads) {
      groups.push_back(static_cast<unsigned>(members.size()));
      for (const tune::Observation* member : members) {
        add_columns(rows.emplace_back(member->features));
        speeds.push_back(static_cast<float>(member->speed));
      }
    }
    constexpr std::size_t least_observations = 6;
    const bool can_learn = rows.size() >= least_observations && !columns_.empty();
    booster_ = can_learn ? fit(matrix_of(rows), speeds, groups) : nullptr;
  }

  std::vector<double> predict(const std::vector<tune::Features>& candidates) override {
    if (!booster_ || candidates.empty()) {
      return AnalyticModel::predict(candidates);
    }
    return xgboost_.predict(booster_, matrix_of(candidates));
  }

 private:
  void add_columns(const tune::Features& features) {
    constexpr const char* prefixes[] = {"", "knob.", "loop.", "curve."};
    for (const auto& [name, value] : features) {
      if (name.starts_with(prefixes[static_cast<int>(options_.features)])) {
        columns_.try_emplace(name, columns_.size());
      }
    }
  }

  XgBoost::Handle matrix_of(const std::vector<tune::Features>& rows) const {
    std::vector<float> cells(rows.size() * columns_.size(),
                             std::numeric_limits<float>::quiet_NaN());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (const auto& [name, value] : rows[row]) {
        if (const auto column = columns_.find(name); column != columns_.end()) {
          cells[(row * columns_.size()) + column->second] =
              static_cast<float>(std::clamp(value, -1e30, 1e30));
        }
      }
    }
    return xgboost_.matrix(cells, rows.size());
  }

  XgBoost::Handle fit(const XgBoost::Handle& matrix, std::vector<float> speeds,
                      const std::vector<unsigned>& groups) const {
    if (options_.loss == tune::Loss::regression) {
      std::vector<float> weights = speeds;
      std::ranges::for_each(weights, [](float& weight) { weight += 0.1F; });
      xgboost_.annotate(matrix, "weight", weights);
    } else {
      xgboost_.group(matrix, groups);
    }
    if (options_.loss == tune::Loss::binary_rank) {
      std::vector<float> sorted = speeds;
      std::ranges::sort(sorted);
      std::ranges::for_each(
          speeds, [&](float& speed) { speed = speed >= sorted[sorted.size() * 3 / 4] ? 1 : 0; });
    }
    xgboost_.annotate(matrix, "label", speeds);
    // With no threads of its own, it leaves the process safe to fork, and the cores to the timings.
    return xgboost_.train(
        matrix,
        {{"objective",
          options_.loss == tune::Loss::regression ? "reg:squarederror" : "rank:pairwise"},
         {"nthread", "1"},
         {"verbosity", "0"},
         {"seed", "0"},
         {"tree_method", "exact"},
         {"max_depth", "5"},
         {"eta", "0.12"},
         {"min_child_weight", "0"},
         {"colsample_bylevel", "0.4"},
         {"subsample", "0.85"}},
        80);
  }

  tune::ModelOptions options_;
  XgBoost xgboost_;
  std::map<std::string, std::size_t> columns_;
  XgBoost::Handle booster_;
};

}  // namespace weft::detail::tuning

namespace weft::tune {

WEFT_API std::shared_ptr<CostModel> xgboost_model(const ModelOptions& options) {
  return std::make_shared<detail::tuning::BoostedModel>(options);
}

WEFT_API std::shared_ptr<CostModel> analytic_model() {
  return std::make_shared<detail::tuning::AnalyticModel>();
}

WEFT_API std::shared_ptr<CostModel> random_model(std::uint64_t seed) {
  return std::make_shared<detail::tuning::RandomModel>(seed);
}

}  // namespace weft::tune
