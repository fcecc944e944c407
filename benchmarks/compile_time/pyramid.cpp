// Sharpens an image through a Laplacian pyramid of five levels. ./dev budget measures its compile
// time.
#include <cstddef>
#include <vector>

#include <weft/weft.hpp>

using namespace weft;

namespace {

constexpr int levels = 5;

// The dims are those of the coarsest level.
constexpr auto height = dim("height");
constexpr auto width = dim("width");
constexpr int scale = 1 << (levels - 1);
constexpr auto image = placeholder<float>("image", scale* height, scale* width);

/// Blurs `fine` with the kernel 1 3 3 1, and keeps every other pixel. The result is `size` times as
/// large as the coarsest level.
constexpr auto halved(const auto& fine, int size) {
  const auto blur = [](const auto& tap) { return (tap(-1) + 3 * (tap(0) + tap(1)) + tap(2)) / 8; };
  const auto rows = compute(
      Name("halved_rows") + size, shape(size * height, 2 * size * width), [=](auto y, auto x) {
        return blur([&](int tap) { return fine(clamp(2 * y + tap, 0, 2 * size * height - 1), x); });
      });
  return compute(Name("halved") + size, shape(size * height, size * width), [=](auto y, auto x) {
    return blur([&](int tap) { return rows(y, clamp(2 * x + tap, 0, 2 * size * width - 1)); });
  });
}

/// Interpolates `coarse`, which is `size` times as large as the coarsest level.
constexpr auto doubled(const Name& name, const auto& coarse, int size) {
  const auto second_nearest = [](const auto& i, const auto& extent) {
    return clamp(i / 2 - 1 + 2 * (i % 2), 0, extent - 1);
  };
  const auto rows =
      compute(name + "_rows", shape(2 * size * height, size * width), [=](auto y, auto x) {
        return 0.75F * coarse(y / 2, x) + 0.25F * coarse(second_nearest(y, size * height), x);
      });
  return compute(name, shape(2 * size * height, 2 * size * width), [=](auto y, auto x) {
    return 0.75F * rows(y, x / 2) + 0.25F * rows(y, second_nearest(x, size * width));
  });
}

/// `level`, with the detail of it and of all coarser levels raised by half.
template <class Level>
constexpr Level sharpened(Schedule& s, const Level& level, int size) {
  if (size == 1) {
    return level;
  }
  const Level coarser = s.tensor(halved(level, size / 2));
  const Level blurred = s.tensor(doubled(Name("blurred") + size, coarser, size / 2));
  const Level base =
      s.tensor(doubled(Name("base") + size, sharpened(s, coarser, size / 2), size / 2));
  return s.tensor(
      compute(Name("sharp") + size, shape(size * height, size * width),
              [=](auto y, auto x) { return base(y, x) + 1.5F * (level(y, x) - blurred(y, x)); }));
}

constexpr auto sharpen = compile([](Schedule& s) {
  s.args(image, sharpened(s, s.tensor(image), scale));
  auto_schedule(s);
});

}  // namespace

int main() {
  constexpr int rows = 2 * scale;
  constexpr int columns = 5 * scale;
  const std::vector<float> ones(std::size_t{rows} * columns, 1);
  std::vector<float> result(ones.size());
  sharpen(view(ones, rows, columns), view(result, rows, columns));
  return result == ones ? 0 : 1;
}
