// The interface of cost models, which predict which candidates are fast, so that few must be
// measured.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace weft::tune {

/// Numbers that describe a candidate. Each name begins with its group: `knob.`, `loop.`, `curve.`
/// or `total.`. The rest of the names may change from one release to the next.
using Features = std::map<std::string, double>;

struct Observation {
  Features features;
  double speed = 0;  ///< As a share of the best for its workload; 0 for a failure
  std::string workload{};
};

class CostModel {
 public:
  CostModel() = default;
  CostModel(const CostModel&) = delete;
  CostModel& operator=(const CostModel&) = delete;
  virtual ~CostModel() = default;

  /// Is given all that is known, before each round.
  virtual void train(const std::vector<Observation>& observations) = 0;

  /// A score for each, which is higher for the faster.
  virtual std::vector<double> predict(const std::vector<Features>& candidates) = 0;
};

enum class Loss : std::uint8_t {
  regression,   ///< Of the speed, with more weight on the fast
  rank,         ///< Of each pair's order
  binary_rank,  ///< Of the fastest quarter against the rest
};

enum class FeatureSet : std::uint8_t {
  all,
  knobs,
  loop_variables,  ///< Each loop around the busiest statement
  curve,           ///< That statement's memory traffic, for caches of each size
};

struct ModelOptions {
  Loss loss = Loss::regression;
  FeatureSet features = FeatureSet::all;
  std::string library{};  ///< By default `$WEFT_XGBOOST`, or else libxgboost.so
};

/// Gradient-boosted trees. Throws `Error` if XGBoost's library is not there.
std::shared_ptr<CostModel> xgboost_model(const ModelOptions& options = {});

/// Estimates the cycles from the instructions and the memory traffic, and learns nothing.
std::shared_ptr<CostModel> analytic_model();

/// A baseline.
std::shared_ptr<CostModel> random_model(std::uint64_t seed = 0);

}  // namespace weft::tune
