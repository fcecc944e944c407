// The workloads on pixels: their shapes, their data, and what each element must be.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <functional>
#include <random>
#include <vector>

#include "pixels/pixels.hpp"

namespace contest::pixels {
namespace {

const Byte* add_bytes(Problem& p, Size count) {
  std::minstd_rand random(count + std::ssize(p.inputs));
  Byte* data = p.inputs.emplace_back(count).data<Byte>();
  std::generate_n(data, count, [&] { return static_cast<Byte>(random() >> 16U); });
  return data;
}

const float* add_floats(Problem& p, Size count, float low = -1, float high = 1) {
  std::minstd_rand random(count + std::ssize(p.inputs));
  std::uniform_real_distribution<float> values(low, high);
  float* data = p.inputs.emplace_back(count * sizeof(float)).data();
  std::generate_n(data, count, [&] { return values(random); });
  return data;
}

struct Extents {
  Size rows;
  Size columns;
  Size channels = 1;
};

/// Every element is compared with `element(y, x, c)`. The tolerance is relative for values above 1.
template <class T>
void expect(Problem& p, Extents extents, double tolerance,
            const std::function<double(Size, Size, Size)>& element) {
  const auto [rows, columns, channels] = extents;
  std::vector<T> expected(rows * columns * channels);
  for (Size i = 0; i < std::ssize(expected); ++i) {
    expected[i] =
        static_cast<T>(element(i / channels / columns, i / channels % columns, i % channels));
  }
  p.result = Block(expected.size() * sizeof(T));
  p.reset = [](Problem& own) { std::memset(own.out(), 0x7f, own.result.bytes()); };
  p.is_right = [=](Problem& own) {
    return std::equal(
        expected.begin(), expected.end(), own.result.data<T>(), [&](double wanted, double got) {
          return std::abs(got - wanted) <= own.slack + tolerance * std::max(1.0, std::abs(wanted));
        });
  };
}

/// Reads `at(y, x, c)`, with clamped borders.
template <class T>
auto image_of(const T* data, Extents extents) {
  return [=](Size y, Size x, Size c = 0) {
    const Size row = std::clamp<Size>(y, 0, extents.rows - 1);
    const Size column = std::clamp<Size>(x, 0, extents.columns - 1);
    return data[(row * extents.columns + column) * extents.channels + c];
  };
}

auto add_image(Problem& p, Extents extents) {
  return image_of(add_bytes(p, extents.rows * extents.columns * extents.channels), extents);
}

/// The first two numbers of a shape are the height and the width of the input.
Extents same_size(const Problem& p, Size channels = 1) { return {p.size[0], p.size[1], channels}; }

void grey(Problem& p) {
  const auto rgb = add_image(p, same_size(p, 3));
  expect<Byte>(p, same_size(p), 0, [&](Size y, Size x, Size) {
    return (77 * rgb(y, x, 0) + 150 * rgb(y, x, 1) + 29 * rgb(y, x, 2) + 128) >> 8;
  });
}

void planar(Problem& p) {
  const auto rgb = add_image(p, same_size(p, 3));
  expect<float>(p, {3, p.size[0], p.size[1]}, 1e-6,
                [&](Size c, Size y, Size x) { return rgb(y, x, c) / 255.0; });
}

void nv12(Problem& p) {
  const auto luma = add_image(p, same_size(p));
  const auto chroma = add_image(p, {p.size[0] / 2, p.size[1] / 2, 2});
  expect<Byte>(p, same_size(p, 3), 0, [&](Size y, Size x, Size c) {
    const int u = chroma(y / 2, x / 2, 0) - 128;
    const int v = chroma(y / 2, x / 2, 1) - 128;
    const int colours[] = {409 * v, -100 * u - 208 * v, 516 * u};
    return std::clamp((298 * (luma(y, x) - 16) + colours[c] + 128) >> 8, 0, 255);
  });
}

void blend(Problem& p) {
  const auto front = add_image(p, same_size(p, 4));
  const auto back = add_image(p, same_size(p, 4));
  expect<Byte>(p, same_size(p, 4), 0, [&](Size y, Size x, Size c) {
    return std::round(std::lerp(back(y, x, c), front(y, x, c), front(y, x, 3) / 255.0));
  });
}

void lookup(Problem& p) {
  const auto image = add_image(p, same_size(p));
  const Byte* table = add_bytes(p, 256);
  expect<Byte>(p, same_size(p), 0, [&](Size y, Size x, Size) { return table[image(y, x)]; });
}

/// The sum of `down[i] * across[j] * at(i, j)`.
double weighted(const std::vector<double>& down, const std::vector<double>& across,
                const auto& at) {
  double total = 0;
  for (Size i = 0; i < std::ssize(down); ++i) {
    for (Size j = 0; j < std::ssize(across); ++j) {
      total += down[i] * across[j] * at(i, j);
    }
  }
  return total;
}

void gaussian(Problem& p) {
  const auto rgb = add_image(p, same_size(p, 3));
  const std::vector<double> taps{1, 4, 6, 4, 1};
  expect<Byte>(p, same_size(p, 3), 0, [&](Size y, Size x, Size c) {
    const auto at = [&](Size i, Size j) { return rgb(y + i - 2, x + j - 2, c); };
    return std::round(weighted(taps, taps, at) / 256);
  });
}

void sobel(Problem& p) {
  const auto image = add_image(p, same_size(p));
  const std::vector<double> smooth{1, 2, 1};
  const std::vector<double> slope{-1, 0, 1};
  expect<std::int16_t>(p, same_size(p), 0, [&](Size y, Size x, Size) {
    const auto at = [&](Size i, Size j) { return image(y + i - 1, x + j - 1); };
    return std::abs(weighted(smooth, slope, at)) + std::abs(weighted(slope, smooth, at));
  });
}

double bilinear(double y, double x, const auto& at) {
  const auto top = static_cast<Size>(std::floor(y));
  const auto left = static_cast<Size>(std::floor(x));
  const auto in_row = [&](Size row) {
    return std::lerp(at(row, left), at(row, left + 1), x - std::floor(x));
  };
  return std::lerp(in_row(top), in_row(top + 1), y - std::floor(y));
}

/// The last two numbers of the shape are the new height and width.
/// Each contender has weights of its own precision, and may be one level off.
void resize(Problem& p) {
  const auto rgb = add_image(p, same_size(p, 3));
  const auto position = [&](Size i, int axis) {
    const double scale = static_cast<double>(p.size[axis]) / static_cast<double>(p.size[axis + 2]);
    return std::max((static_cast<double>(i) + 0.5) * scale - 0.5, 0.0);
  };
  p.slack = 1;
  expect<Byte>(p, {p.size[2], p.size[3], 3}, 0, [&](Size y, Size x, Size c) {
    return std::round(bilinear(position(y, 0), position(x, 1),
                               [&](Size row, Size column) { return rgb(row, column, c); }));
  });
}

void pyramid_down(Problem& p) {
  const auto fine = image_of(add_floats(p, p.size[0] * p.size[1]), same_size(p));
  const std::vector<double> taps{1, 3, 3, 1};
  expect<float>(p, {p.size[0] / 2, p.size[1] / 2}, 1e-6, [&](Size y, Size x, Size) {
    const auto at = [&](Size i, Size j) { return fine(2 * y + i - 1, 2 * x + j - 1); };
    return weighted(taps, taps, at) / 64;
  });
}

void pyramid_up(Problem& p) {
  const auto coarse = image_of(add_floats(p, p.size[0] * p.size[1]), same_size(p));
  const auto centre = [](Size i) { return static_cast<double>(i) / 2 - 0.25; };
  expect<float>(p, {2 * p.size[0], 2 * p.size[1]}, 1e-6,
                [&](Size y, Size x, Size) { return bilinear(centre(y), centre(x), coarse); });
}

auto add_complex(Problem& p, Size count) {
  return [data = add_floats(p, 2 * count)](Size i) {
    return std::complex<double>(data[2 * i], data[2 * i + 1]);
  };
}

void expect_complex(Problem& p, const std::function<std::complex<double>(Size)>& element) {
  expect<float>(p, {p.size[0], 2}, 1e-5, [&](Size i, Size part, Size) {
    return part == 0 ? element(i).real() : element(i).imag();
  });
}

void complex_multiply(Problem& p) {
  const auto a = add_complex(p, p.size[0]);
  const auto b = add_complex(p, p.size[0]);
  expect_complex(p, [&](Size i) { return a(i) * b(i); });
}

void complex_fir(Problem& p) {
  const auto samples = add_complex(p, p.size[0] + fir_taps - 1);
  const auto taps = add_complex(p, fir_taps);
  expect_complex(p, [&](Size i) {
    std::complex<double> total;
    for (Size tap = 0; tap < fir_taps; ++tap) {
      total += samples(i + tap) * taps(tap);
    }
    return total;
  });
}

/// The first operand is from `low` to 10, and the second from -4 to 4.
std::function<void(Problem&)> maths(float low, double (*function)(double, double)) {
  return [=](Problem& p) {
    const float* a = add_floats(p, p.size[0], low, 10);
    const float* b = add_floats(p, p.size[0], -4, 4);
    expect<float>(p, {p.size[0], 1}, 1e-6,
                  [&](Size i, Size, Size) { return function(a[i], b[i]); });
  };
}

std::vector<Workload> serial_workloads() {
  const std::vector<Size> frame{1080, 1920};
  const std::vector<Size> signal{16384};
  std::vector<Workload> all{
      {"grey", {frame}, grey},
      {"planar", {frame}, planar},
      {"nv12", {frame}, nv12},
      {"blend", {frame}, blend},
      {"lookup", {frame}, lookup},
      {"gaussian", {frame}, gaussian},
      {"sobel", {frame}, sobel},
      {"resize", {{1080, 1920, 720, 1280}, {720, 1280, 1080, 1920}}, resize},
      {"pyramid_down", {frame}, pyramid_down},
      {"pyramid_up", {{540, 960}}, pyramid_up},
      {"complex_multiply", {signal}, complex_multiply},
      {"complex_fir", {signal}, complex_fir},
      {"sin", {signal}, maths(-10, [](double x, double) { return std::sin(x); })},
      {"pow", {signal}, maths(0.1F, [](double x, double y) { return std::pow(x, y); })},
      {"atan2", {signal}, maths(-10, [](double y, double x) { return std::atan2(y, x); })}};
  for (Workload& workload : all) {
    workload.thread_counts = {1};
  }
  return all;
}

}  // namespace
}  // namespace contest::pixels

const std::vector<contest::Workload>& contest::workloads() {
  static const std::vector<Workload> all = pixels::serial_workloads();
  return all;
}
