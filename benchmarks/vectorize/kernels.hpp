// The kernels on which `vectorize` is tried.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <weft/plan.hpp>

namespace contest {

struct ScalarKernel {
  std::string name;
  std::function<void(weft::Schedule&)> plan;       ///< It vectorizes nothing.
  std::vector<std::vector<std::int64_t>> extents;  ///< Of each argument. The output is last.
};

std::vector<ScalarKernel> scalar_kernels();

}  // namespace contest
