// The part of XGBoost's C interface that Weft uses. It is opened on first use, and never linked.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weft/runtime/optional_library.hpp>

namespace weft::detail::tuning {

class XgBoost {
 public:
  using Handle = std::shared_ptr<void>;

  explicit XgBoost(const std::string& wanted)
      : library_("XGBoost",
                 wanted.empty() ? std::vector<std::string>{"libxgboost.so", "libxgboost.so.3",
                                                           "libxgboost.so.0"}
                                : std::vector{wanted},
                 "install libxgboost-dev, or name its library in WEFT_XGBOOST") {}

  /// `cells` are row-major, with NaN for those that are missing.
  Handle matrix(const std::vector<float>& cells, std::size_t rows) const {
    void* made = nullptr;
    check(make_matrix_(cells.data(), rows, cells.size() / rows,
                       std::numeric_limits<float>::quiet_NaN(), &made, 1));
    return {made, free_matrix_};
  }

  void annotate(const Handle& matrix, const char* field, const std::vector<float>& values) const {
    check(set_floats_(matrix.get(), field, values.data(), values.size()));
  }

  /// Rows are ranked within each run of these sizes.
  void group(const Handle& matrix, const std::vector<unsigned>& sizes) const {
    check(set_integers_(matrix.get(), "group", sizes.data(), sizes.size()));
  }

  Handle train(const Handle& matrix,
               const std::vector<std::pair<const char*, const char*>>& parameters,
               int rounds) const {
    void* const data = matrix.get();
    void* made = nullptr;
    check(make_booster_(&data, 1, &made));
    const Handle booster(made, free_booster_);
    for (const auto& [name, value] : parameters) {
      check(set_parameter_(made, name, value));
    }
    for (int round = 0; round < rounds; ++round) {
      check(boost_(made, round, data));
    }
    return booster;
  }

  std::vector<double> predict(const Handle& booster, const Handle& matrix) const {
    std::uint64_t count = 0;
    const float* scores = nullptr;
    check(predict_(booster.get(), matrix.get(), 0, 0, 0, &count, &scores));
    return {scores, scores + count};
  }

 private:
  void check(int status) const {
    if (status != 0) {
      throw_error({"XGBoost failed: ", last_error_()});
    }
  }

  OptionalLibrary library_;
  const char* (*last_error_)() = library_["XGBGetLastError"];
  int (*make_matrix_)(const float* cells, std::uint64_t rows, std::uint64_t columns, float missing,
                      void** matrix, int threads) = library_["XGDMatrixCreateFromMat_omp"];
  int (*free_matrix_)(void* matrix) = library_["XGDMatrixFree"];
  int (*set_floats_)(void* matrix, const char* field, const float* values,
                     std::uint64_t count) = library_["XGDMatrixSetFloatInfo"];
  int (*set_integers_)(void* matrix, const char* field, const unsigned* values,
                       std::uint64_t count) = library_["XGDMatrixSetUIntInfo"];
  int (*make_booster_)(void* const* matrices, std::uint64_t count,
                       void** booster) = library_["XGBoosterCreate"];
  int (*free_booster_)(void* booster) = library_["XGBoosterFree"];
  int (*set_parameter_)(void* booster, const char* name,
                        const char* value) = library_["XGBoosterSetParam"];
  int (*boost_)(void* booster, int round, void* matrix) = library_["XGBoosterUpdateOneIter"];
  int (*predict_)(void* booster, void* matrix, int options, unsigned trees, int is_training,
                  std::uint64_t* count, const float** scores) = library_["XGBoosterPredict"];
};

}  // namespace weft::detail::tuning
