// Arrays of doubles, on which the tests work out with plain loops what an operator should give.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <weft/jit.hpp>
#include <weft/ops/all.hpp>
#include <weft/plan.hpp>

#include "harness/array.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"

namespace dense {

using namespace weft;
using Index = std::vector<std::int64_t>;
using Tensors = List<te::Tensor>;
using Operator = std::function<te::Tensor(const Tensors&)>;

/// Calls `visit` with each index of `shape`, in row-major order.
inline void for_each_index(const Index& shape, const std::function<void(const Index&)>& visit) {
  Index at(shape.size());
  const std::function<void(std::size_t)> loop = [&](std::size_t dimension) {
    if (dimension == shape.size()) {
      visit(at);
      return;
    }
    for (at[dimension] = 0; at[dimension] < shape[dimension]; ++at[dimension]) {
      loop(dimension + 1);
    }
  };
  loop(0);
}

struct Dense {
  DataType type = DataType::float32;
  Index shape;
  std::vector<double> values;

  /// Matches the last indices, and repeats along any extent of 1.
  double operator()(const Index& at) const {
    std::int64_t position = 0;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      position = position * shape[i] + (shape[i] == 1 ? 0 : at[at.size() - shape.size() + i]);
    }
    return values.at(position);
  }
};

inline Dense tabulate(DataType type, const Index& shape,
                      const std::function<double(const Index&)>& element) {
  Dense made{type, shape, {}};
  for_each_index(shape, [&](const Index& at) { made.values.push_back(element(at)); });
  return made;
}

/// Small numbers that every type holds exactly: quarters from -2 to 2, or whole ones.
inline Dense sample(const Index& shape, DataType type = DataType::float32, int seed = 0) {
  std::uint32_t state = 77 * seed + 13 * static_cast<std::uint32_t>(shape.size());
  return tabulate(type, shape, [&](const Index&) {
    state = state * 1664525 + 1013904223;
    const auto step = static_cast<int>((state >> 16U) % 17);
    if (type == DataType::boolean) {
      return static_cast<double>(step % 3 != 0);
    }
    return detail::is_float(type) ? (step - 8) / 4.0 : step - (detail::is_unsigned(type) ? 0 : 8);
  });
}

/// With `uses_dims`, each extent is a dim named for its value, but for those of 1.
inline AnyPlan plan_of(const std::vector<Dense>& inputs, const Operator& op, bool uses_dims,
                       bool is_scheduled) {
  return [=](Schedule& s) {
    const te::Builder b = s.builder();
    Tensors tensors;
    for (const Dense& input : inputs) {
      List<te::Value> shape;
      for (const std::int64_t extent : input.shape) {
        shape.push_back(uses_dims && extent != 1 ? b.dim("n" + std::to_string(extent)) : extent);
      }
      tensors.push_back(b.placeholder(std::string(1, static_cast<char>('a' + tensors.size())),
                                      input.type, shape));
    }
    s.args(tensors, op(tensors));
    if (is_scheduled) {
      auto_schedule(s);
    }
  };
}

inline double tolerance_of(DataType type) {
  switch (type) {
    case DataType::float64:
      return 1e-12;
    case DataType::float32:
      return 1e-5;
    case DataType::float16:
      return 1e-3;
    default:
      return type == DataType::bfloat16 ? 8e-3 : 0;
  }
}

/// The inputs, and then poison in the shape of `result`.
inline std::vector<harness::Array> arrays_for(const std::vector<Dense>& inputs,
                                              const Dense& result) {
  std::vector<harness::Array> arrays;
  for (const Dense& input : inputs) {
    harness::Array& array = arrays.emplace_back(input.type, input.shape);
    for (std::int64_t i = 0; i < array.size(); ++i) {
      array.set_bits(i, array.number(input.values[i]));
    }
  }
  arrays.emplace_back(result.type, result.shape);
  return arrays;
}

inline std::vector<AnyArgument> views_of(std::vector<harness::Array>& arrays) {
  std::vector<AnyArgument> views;
  views.reserve(arrays.size());
  for (harness::Array& array : arrays) {
    views.emplace_back(array.view());
  }
  return views;
}

inline std::vector<double> values_in(const harness::Array& array) {
  std::vector<double> values(array.size());
  for (std::int64_t i = 0; i < array.size(); ++i) {
    values[i] = detail::from_bits<double>(
        detail::exact::convert(DataType::float64, array.type(), array.bits(i)));
  }
  return values;
}

/// Returns the first element in which `kernel` is wrong, in words; empty if there is none.
inline std::string difference(const RuntimeKernel& kernel, const std::vector<Dense>& inputs,
                              const Dense& expected) {
  std::vector<harness::Array> arrays = arrays_for(inputs, expected);
  kernel.call(views_of(arrays));
  const std::vector<double> result = values_in(arrays.back());
  for (std::size_t i = 0; i < result.size(); ++i) {
    const double got = result[i];
    const double wanted = expected.values[i];
    const bool is_same = got == wanted || (std::isnan(got) && std::isnan(wanted));
    const bool is_near =
        std::isfinite(wanted) &&
        std::abs(got - wanted) <= tolerance_of(expected.type) * (1 + std::abs(wanted));
    if (!is_same && !is_near) {
      return "element " + std::to_string(i) + " is " + std::to_string(got) + ", not " +
             std::to_string(wanted);
    }
  }
  return "";
}

/// With static extents and with dims: as it is defined, and as `auto_schedule` has it for two
/// targets.
inline void check(const std::vector<Dense>& inputs, const Operator& op, const Dense& expected) {
  for (const bool uses_dims : {false, true}) {
    for (const auto& [is_scheduled, target] :
         {std::pair{false, cpu::avx2()}, {true, cpu::avx2()}, {true, cpu::avx512_vnni()}}) {
      CAPTURE(uses_dims, is_scheduled, target.vector_bytes, inputs[0].shape,
              to_string(inputs[0].type));
      const auto kernel = interpret(plan_of(inputs, op, uses_dims, is_scheduled), target);
      CHECK_THAT(difference(kernel, inputs, expected), Catch::Equals(""));
    }
  }
}

inline std::string refusal(const std::vector<Dense>& inputs, const Operator& op) {
  return harness::refusal(plan_of(inputs, op, false, false));
}

}  // namespace dense
