// A chain of diamonds: each tensor is read by two stages, which a third joins again.
#pragma once

#include <weft/plan.hpp>

namespace harness {

/// The result is `input + 1`, by way of two stages.
constexpr auto diamond(const weft::Name& name, const auto& input) {
  const auto left = compute(name + ".left", input.shape(), [=](auto i) { return input(i) * 2; });
  const auto right = compute(name + ".right", input.shape(), [=](auto i) { return 1 - input(i); });
  return compute(name, input.shape(), [=](auto i) { return left(i) + right(i); });
}

/// Adds `count` to a vector of floats.
template <int count>
inline constexpr auto diamonds_plan = [](weft::Schedule& s) {
  const auto input = weft::placeholder<float>("input", weft::dim("n"));
  auto last = s.tensor(input);
  for (int i = 0; i < count; ++i) {
    const char name[] = {static_cast<char>('a' + i / 26), static_cast<char>('a' + i % 26), '\0'};
    last = s.tensor(diamond(&name[0], last));
  }
  s.args(input, last);
};

}  // namespace harness
