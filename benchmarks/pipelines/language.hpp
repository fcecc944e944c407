// What a pipeline's definition needs of Weft or of Halide, so that both get the same definitions.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "contest.hpp"

namespace contest::pipelines {

/// Outermost first, as are the indices of a tensor.
using Extents = std::vector<int>;

template <class L>
concept Language =
    requires(L& language, const typename L::Expr& value, const std::string& name,
             const std::function<typename L::Expr(const std::vector<typename L::Expr>&)>& element) {
      { language.template input<float>(name, Extents{}) } -> std::same_as<typename L::Tensor>;
      { language.stage(name, Extents{}, element) } -> std::same_as<typename L::Tensor>;
      { L::template as<float>(value) } -> std::same_as<typename L::Expr>;
      { L::as_index(value) } -> std::same_as<typename L::Expr>;
    };

/// Gives an input its data: the next block of the problem, which is filled when it is first wanted.
template <class T>
T* input_data(Problem& problem, std::size_t position, const Extents& extents) {
  std::size_t count = 1;
  for (const int extent : extents) {
    count *= static_cast<std::size_t>(extent);
  }
  if (position == problem.inputs.size()) {
    T* data = problem.inputs.emplace_back(count * sizeof(T)).template data<T>();
    std::uint32_t state = 1;
    for (std::size_t i = 0; i < count; ++i) {
      state = (state * 69069U) + 1U;
      const std::uint32_t level = state >> 22U;  // Of a 10-bit sensor
      data[i] = static_cast<T>(std::floating_point<T> ? (level + 1) / 1025.0 : level);
    }
  }
  return problem.inputs[position].template data<T>();
}

void enter_weft();
void enter_halide();

}  // namespace contest::pipelines
