// Draws realistic kernels.
#pragma once

#include <cstdint>
#include <vector>

#include "speed/pipeline.hpp"

namespace speed {

/// The seeds of a kernel's input and of its steps. It is shrunk by leaving steps out.
struct Recipe {
  std::uint64_t input;
  std::vector<std::uint64_t> steps;
  bool has_ending;
};

Recipe recipe_for(std::uint64_t seed);
Pipeline draw(const Recipe& recipe);

}  // namespace speed
