// A 3×3 box filter, against two plain passes with their buffer allocated beforehand.
#include <cmath>
#include <cstddef>
#include <memory>
#include <vector>

#include "blur_plan.hpp"
#include "contest.hpp"

namespace contest {
namespace {

constexpr std::size_t side = 4096;
constexpr std::size_t padded = side + 2;

struct Images {
  std::vector<float> in = random_values(padded * padded);
  std::vector<float> between = std::vector<float>(padded * side);
  std::vector<float> out = std::vector<float>(side * side, NAN);

  bool is_right() const {
    for (std::size_t i = 0; i < out.size(); ++i) {
      const float* corner = &in[i / side * padded + i % side];
      float expected = 0;
      for (std::size_t row = 0; row < 3 * padded; row += padded) {
        expected += corner[row] + corner[row + 1] + corner[row + 2];
      }
      if (!(std::abs(out[i] - expected) <= 1e-5F)) {
        return false;
      }
    }
    return true;
  }
};

void with_weft(Images& images) {
  weft::compile(blur::plan)(weft::view(images.in, padded, padded),
                            weft::view(images.out, side, side));
}

void sum_of_three(const float* __restrict from, std::size_t from_width, std::size_t step,
                  float* __restrict to, std::size_t rows) {
#ifdef _OPENMP
#pragma omp parallel for
#endif
  for (std::size_t y = 0; y < rows; ++y) {
    const float* row = from + y * from_width;
    for (std::size_t x = 0; x < side; ++x) {
      to[y * side + x] = row[x] + row[x + step] + row[x + 2 * step];
    }
  }
}

void with_plain_loops(Images& images) {
  sum_of_three(images.in.data(), padded, 1, images.between.data(), padded);
  sum_of_three(images.between.data(), side, side, images.out.data(), side);
}

}  // namespace

void add_blur() {
  const auto entry = [](void (*filter)(Images&)) {
    return [=] {
      const auto images = std::make_shared<Images>();
      return Entry{[=] { filter(*images); }, [=] { return images->is_right(); }};
    };
  };
  for (const int threads : {1, 2}) {
    add("blur", "4096x4096", "weft", threads, entry(with_weft));
    add("blur", "4096x4096", "plain", threads, entry(with_plain_loops));
  }
}

}  // namespace contest
