// Runs one explicit time step of the 3D heat equation with fixed boundary temperatures, and times
// it against plain loops. Usage: heat [DEPTH [HEIGHT [WIDTH]]], which count the interior cells.
#include <cstddef>
#include <vector>

#include <weft/weft.hpp>

#include "compare.hpp"

namespace {

using namespace weft;

constexpr float rate = 0.125F;  // Diffusivity · time step / spacing², stable up to 1/6

constexpr auto D = dim("D");
constexpr auto H = dim("H");
constexpr auto W = dim("W");
constexpr auto box = placeholder<float>("box", D + 2, H + 2, W + 2);
constexpr auto interior = compute("interior", shape(D, H, W), [](auto z, auto y, auto x) {
  const auto at = [&](int dz, int dy, int dx) { return box(z + 1 + dz, y + 1 + dy, x + 1 + dx); };
  const auto around =
      at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1);
  return at(0, 0, 0) + rate * (around - 6 * at(0, 0, 0));
});

constexpr auto step = compile([](Schedule& s) {
  s.args(box, interior);

  // The stencil is memory-bound. Computing three planes together lets them share loaded rows.
  const auto [z, y, x] = s[interior].axes();
  const auto [slab, plane] = s[interior].split(z, 3);
  const auto [run, lane] = s[interior].split(x, s.target().lanes<float>(), Tail::shift_inwards);
  s[interior].reorder(slab, y, run, plane, lane).parallel(slab).unroll(plane).vectorize(lane);
});

void plain_step(const float* now, float* next, std::size_t d, std::size_t h, std::size_t w) {
  const std::size_t row = w + 2;
  const std::size_t plane = (h + 2) * row;
  for (std::size_t z = 1; z <= d; ++z) {
    for (std::size_t y = 1; y <= h; ++y) {
      for (std::size_t x = 1; x <= w; ++x) {
        const std::size_t i = z * plane + y * row + x;
        const float around =
            now[i - plane] + now[i + plane] + now[i - row] + now[i + row] + now[i - 1] + now[i + 1];
        next[i] = now[i] + rate * (around - 6 * now[i]);
      }
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::size_t d = size_argument(argc, argv, 1, 256);
  const std::size_t h = size_argument(argc, argv, 2, d);
  const std::size_t w = size_argument(argc, argv, 3, h);
  const std::size_t row = w + 2;
  const std::size_t plane = (h + 2) * row;
  const std::vector<float> now = random_values((d + 2) * plane);

  // Both outputs start as copies, so that they have the boundary cells. A step writes only the
  // interior.
  std::vector<float> expected = now;
  std::vector<float> result = now;
  auto inside = view(result, d + 2, h + 2, w + 2);
  for (std::size_t dimension = 0; dimension < 3; ++dimension) {
    inside = inside.slice(dimension, 1, inside.extents[dimension] - 1);
  }

  race([&] { plain_step(now.data(), expected.data(), d, h, w); },
       [&] { step(view(now, d + 2, h + 2, w + 2), inside); }, 15);
  return verdict(all_close(result, expected, 1e-5F));
}
