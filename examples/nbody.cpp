// One step of all-pairs gravity, timed against plain loops: nbody [BODIES].
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include <weft/weft.hpp>

#include "compare.hpp"

namespace {

using namespace weft;

constexpr float time_step = 0.01F;
constexpr float softening = 0.01F;  // Added to each squared distance to keep forces finite

constexpr auto N = dim("N");
constexpr auto mass = placeholder<float>("mass", N);
constexpr auto position = placeholder<float>("position", 3, N);
constexpr auto velocity = placeholder<float>("velocity", 3, N);

constexpr auto offset = compute("offset", shape(3, N, N), [](auto c, auto i, auto j) {
  return position(c, j) - position(c, i);
});
constexpr auto pull = compute("pull", shape(N, N), [](auto i, auto j) {
  const auto square = [&](int c) { return offset(c, i, j) * offset(c, i, j); };
  const auto squared_distance = square(0) + square(1) + square(2) + softening;
  return mass(j) / (squared_distance * sqrt(squared_distance));
});
constexpr auto other = reduce_axis("other", N);
constexpr auto acceleration = compute("acceleration", shape(3, N), [](auto c, auto i) {
  return sum(offset(c, i, other) * pull(i, other), other);
});
constexpr auto new_velocity = compute("new_velocity", velocity + time_step * acceleration);
constexpr auto new_position = compute("new_position", position + time_step * new_velocity);

constexpr auto step = compile([](Schedule& s) {
  s.args(mass, position, velocity, new_position, new_velocity);

  // Vectorize across bodies. The three components of the acceleration accumulate in registers, and
  // share one evaluation of `pull`.
  s[offset].compute_inline();
  s[pull].compute_inline();
  const auto [component, body] = s[acceleration].axes();
  const auto [group, lane] = s[acceleration].split(body, s.target().lanes<float>());
  s[acceleration]
      .reorder(group, other, component, lane)
      .parallel(group)
      .unroll(component)
      .vectorize(lane)
      .cache_write(group);
});

/// Each vector holds all the x components, then all the y components, then all the z components.
struct Bodies {
  std::vector<float> positions;
  std::vector<float> velocities;
};

void plain_step(const std::vector<float>& masses, const Bodies& now, Bodies& next) {
  const std::size_t n = masses.size();
  const float* x = now.positions.data();
  const float* y = x + n;
  const float* z = y + n;
  for (std::size_t i = 0; i < n; ++i) {
    std::array<float, 3> total{};
    for (std::size_t j = 0; j < n; ++j) {
      const float dx = x[j] - x[i];
      const float dy = y[j] - y[i];
      const float dz = z[j] - z[i];
      const float squared_distance = dx * dx + dy * dy + dz * dz + softening;
      const float strength = masses[j] / (squared_distance * std::sqrt(squared_distance));
      total[0] += dx * strength;
      total[1] += dy * strength;
      total[2] += dz * strength;
    }
    for (std::size_t c = 0; c < 3; ++c) {
      const std::size_t at = c * n + i;
      next.velocities[at] = now.velocities[at] + time_step * total[c];
      next.positions[at] = now.positions[at] + time_step * next.velocities[at];
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::size_t n = size_argument(argc, argv, 1, 4096);
  std::vector<float> masses = random_values(n);
  for (float& value : masses) {
    value /= static_cast<float>(n);
  }
  const Bodies now{random_values(3 * n), random_values(3 * n)};
  Bodies expected = now;
  Bodies result = now;

  race([&] { plain_step(masses, now, expected); },
       [&] {
         step(view(masses), view(now.positions, 3, n), view(now.velocities, 3, n),
              view(result.positions, 3, n), view(result.velocities, 3, n));
       });
  return verdict(all_close(result.positions, expected.positions, 1e-6F) &&
                 all_close(result.velocities, expected.velocities, 1e-6F));
}
