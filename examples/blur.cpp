// Runs the blur with its schedule written both ways: as calls, and as steps joined with `|`.
#include <cstddef>
#include <cstdio>
#include <vector>

#include "blur_plan.hpp"

namespace {

using namespace blur;
using namespace weft::steps;

constexpr auto yo = label("yo");
constexpr auto yi = label("yi");
constexpr auto xo = label("xo");
constexpr auto xi = label("xi");

constexpr auto plan_in_steps =
    args(in, by) |
    on(by, split(axis<0>, 32, yo, yi) | split(axis<1>, 8, xo, xi) | reorder(yo, yi, xo, r, xi) |
               vectorize(xi) | parallel(yo)) |
    on(bx, compute_at(by, yo));

}  // namespace

int main() {
  constexpr std::size_t height = 100;
  constexpr std::size_t width = 75;
  std::vector<float> image((height + 2) * (width + 2));
  for (std::size_t i = 0; i < image.size(); ++i) {
    image[i] = static_cast<float>(i * i % 251);
  }

  std::vector<float> expected(height * width);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    for (std::size_t tap = 0; tap < 9; ++tap) {
      expected[i] += image[(i / width + tap / 3) * (width + 2) + i % width + tap % 3];
    }
  }

  std::vector<float> from_calls(expected.size());
  std::vector<float> from_steps(expected.size());
  compile(plan)(view(image, height + 2, width + 2), view(from_calls, height, width));
  compile<plan_in_steps>()(view(image, height + 2, width + 2), view(from_steps, height, width));

  const bool right = from_calls == expected && from_steps == expected;
  std::puts(right ? "both schedules match the plain loops" : "wrong result");
  return right ? 0 : 1;
}
