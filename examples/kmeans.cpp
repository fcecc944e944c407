// One step of Lloyd's k-means, timed against plain loops: kmeans [POINTS [DIMENSIONS [CENTRES]]].
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <vector>

#include <weft/weft.hpp>

#include "compare.hpp"

namespace {

using namespace weft;

constexpr auto N = dim("N");
constexpr auto D = dim("D");
constexpr auto K = dim("K");
constexpr auto points = placeholder<float>("points", N, D);
constexpr auto centres = placeholder<float>("centres", K, D);

constexpr auto coordinate = reduce_axis("coordinate", D);
constexpr auto distance = compute("distance", shape(K, N), [](auto c, auto i) {
  const auto gap = points(i, coordinate) - centres(c, coordinate);
  return sum(gap * gap, coordinate);
});
constexpr auto centre = reduce_axis("centre", K);
constexpr auto nearest =
    compute("nearest", shape(N), [](auto i) { return argmin(distance(centre, i), centre); });

constexpr auto point = reduce_axis("point", N);
constexpr auto belongs(auto c) { return nearest(point) == cast<std::int64_t>(c); }
constexpr auto total = compute("total", shape(K, D), [](auto c, auto d) {
  return sum(points(point, d), point, where(belongs(c)));
});
constexpr auto members =
    compute("members", shape(K), [](auto c) { return sum<std::int64_t>(belongs(c), point); });
constexpr auto new_centres = compute("new_centres", shape(K, D), [](auto c, auto d) {
  return select(members(c) > 0, total(c, d) / cast<float>(members(c)), centres(c, d));
});

constexpr auto step = compile([](Schedule& s) {
  s.args(points, centres, nearest, new_centres);

  // Vectorize across points. Each block of points is transposed, and a register tile then computes
  // its distances to four centres at once.
  const int width = 2 * s.target().lanes<float>();
  const auto [block, in_block] = s[nearest].split(s[nearest].axis(0), width);
  s[nearest].reorder(block, centre, in_block).parallel(block).vectorize(in_block);
  const auto [c, i] = s[distance].axes();
  const auto [c_tile, i_tile, row, lane] = s[distance].tile(c, i, 4, width);
  s[distance].reorder(c_tile, i_tile, coordinate, row, lane).unroll(row).vectorize(lane);
  s[distance].cache_write(i_tile).compute_at(s[nearest], block);
  s[distance].cache_read(points, layout(1, 0)).compute_at(s[nearest], block);

  // With the loop over points outermost, one pass over the points updates all the clusters.
  s[total].reorder(point, s[total].axis(0), s[total].axis(1)).vectorize(s[total].axis(1));
  s[members].reorder(point, s[members].axis(0)).vectorize(s[members].axis(0));
});

struct Clusters {
  std::vector<std::int64_t> labels;
  std::vector<float> means;
};

void plain_step(const std::vector<float>& data, const std::vector<float>& means, std::size_t width,
                Clusters& next) {
  std::vector<float> sums(means.size());
  std::vector<int> counts(means.size() / width);
  for (std::size_t i = 0; i < next.labels.size(); ++i) {
    std::size_t best = 0;
    float least = std::numeric_limits<float>::infinity();
    for (std::size_t c = 0; c < counts.size(); ++c) {
      float squared = 0;
      for (std::size_t d = 0; d < width; ++d) {
        const float gap = data[i * width + d] - means[c * width + d];
        squared += gap * gap;
      }
      if (squared < least) {
        least = squared;
        best = c;
      }
    }
    next.labels[i] = static_cast<std::int64_t>(best);
    ++counts[best];
    for (std::size_t d = 0; d < width; ++d) {
      sums[best * width + d] += data[i * width + d];
    }
  }
  for (std::size_t at = 0; at < means.size(); ++at) {
    const int count = counts[at / width];
    next.means[at] = count > 0 ? sums[at] / static_cast<float>(count) : means[at];
  }
}

/// Small integers give exact distances, so rounding cannot change which centre is nearest.
std::vector<float> whole_values(std::size_t size) {
  std::vector<float> values = random_values(size);
  for (float& value : values) {
    value = std::floor(value * 16);
  }
  return values;
}

}  // namespace

int main(int argc, char** argv) {
  const std::size_t n = size_argument(argc, argv, 1, 65536);
  const std::size_t d = size_argument(argc, argv, 2, 32);
  const std::size_t k = size_argument(argc, argv, 3, 64);
  if (d == 0 || k == 0) {
    std::fputs("there must be at least one dimension and one centre\n", stderr);
    return 2;
  }
  const std::vector<float> data = whole_values(n * d);
  const std::vector<float> means = whole_values(k * d);
  Clusters expected{std::vector<std::int64_t>(n), std::vector<float>(k * d)};
  Clusters result = expected;

  race([&] { plain_step(data, means, d, expected); },
       [&] {
         step(view(data, n, d), view(means, k, d), view(result.labels), view(result.means, k, d));
       });
  return verdict(result.labels == expected.labels &&
                 all_close(result.means, expected.means, 1e-4F));
}
