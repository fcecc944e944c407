// More kernels that users bring, beyond those of the suite of pixels. These have no schedules.
#pragma once

#include <cstdint>

#include <weft/plan.hpp>

#include "pixels/plans/images.hpp"

namespace contest::definitions {

using namespace weft;
using plans::height;
using plans::image;
using plans::width;

inline constexpr auto count = dim("count");
inline constexpr auto grid = placeholder<float>("grid", height, width);

/// The width is 3 at the call, which the plan cannot know.
inline void row_sums(Schedule& s) {
  const auto k = reduce_axis("k", width);
  s.args(grid, compute("totals", shape(height), [=](auto y) { return sum(grid(y, k), k); }));
}

inline void nearest_neighbour(Schedule& s) {
  const auto points = placeholder<float>("points", height, 3);
  const auto centres = placeholder<float>("centres", count, 3);
  const auto k = reduce_axis("k", count);
  const auto nearest = compute("nearest", shape(height), [=](auto i) {
    const auto gap = [&](int axis) { return points(i, axis) - centres(k, axis); };
    return argmin(gap(0) * gap(0) + gap(1) * gap(1) + gap(2) * gap(2), k);
  });
  s.args(points, centres, nearest);
}

inline te::Value middle_of(const te::Value& a, const te::Value& b, const te::Value& c) {
  return max(min(a, b), min(max(a, b), c));
}

/// With each row sorted, the median is the middle one of the largest minimum, the middle median and
/// the least maximum. The untyped builder spares the compiler an expression of 100 operations.
inline void median(Schedule& s) {
  const te::Builder builder = s.builder();
  const te::Tensor pixels = builder.tensor(image);
  const te::Value rows = builder.value(height);
  const te::Value columns = builder.value(width);
  const auto element = [&](const List<te::Value>& i) {
    List<te::Value> low;
    List<te::Value> middle;
    List<te::Value> high;
    for (const int down : {-1, 0, 1}) {
      const auto at = [&](int across) {
        return pixels(clamp(i[0] + down, 0, rows - 1), clamp(i[1] + across, 0, columns - 1));
      };
      low.push_back(min(min(at(-1), at(0)), at(1)));
      middle.push_back(middle_of(at(-1), at(0), at(1)));
      high.push_back(max(max(at(-1), at(0)), at(1)));
    }
    return middle_of(max(max(low[0], low[1]), low[2]), middle_of(middle[0], middle[1], middle[2]),
                     min(min(high[0], high[1]), high[2]));
  };
  s.args(pixels, builder.compute("median", {rows, columns}, element));
}

inline void jacobi(Schedule& s) {
  const auto at = with_border(grid, Border::clamp);
  s.args(grid, compute("relaxed", shape(height, width), [=](auto y, auto x) {
           return (at(y - 1, x) + at(y + 1, x) + at(y, x - 1) + at(y, x + 1)) * 0.25F;
         }));
}

/// A scan's time is its first dimension, so the result has to be transposed back.
inline void iir_along_rows(Schedule& s) {
  const auto state = placeholder<float>("state", width, height);
  const auto first = compute("first", shape(1, height), [](auto, auto y) { return grid(y, 0); });
  const auto step = compute("step", shape(width, height), [=](auto x, auto y) {
    return 0.75F * state(x - 1, y) + 0.25F * grid(y, x);
  });
  const auto columns = s.tensor(scan("columns", first, step, state));
  s.args(grid,
         compute("smoothed", shape(height, width), [=](auto y, auto x) { return columns(x, y); }));
}

// These two are each one `compute`. Scheduling an operator's own stage would also stop it from
// being inlined, and that cost is not `vectorize`'s.

inline void square_by_power(Schedule& s) {
  s.args(grid, compute("squares", shape(height, width),
                       [](auto y, auto x) { return pow(grid(y, x), 2.0F); }));
}

inline void around_reshape(Schedule& s) {
  s.args(grid, compute("flat", shape(height * width),
                       [](auto i) { return grid(i / width, i % width) * 2.0F + 1.0F; }));
}

/// Planar, with a stride of 2 and no padding.
inline void strided_depthwise(Schedule& s) {
  const auto planes = placeholder<float>("planes", count, 2 * height + 1, 2 * width + 1);
  const auto weights = placeholder<float>("weights", count, 3, 3);
  const auto down = reduce_axis("down", 3);
  const auto across = reduce_axis("across", 3);
  const auto result = compute("result", shape(count, height, width), [=](auto c, auto y, auto x) {
    return sum(planes(c, 2 * y + down, 2 * x + across) * weights(c, down, across), down, across);
  });
  s.args(planes, weights, result);
}

inline void gather_rows(Schedule& s) {
  const auto indices = placeholder<std::int32_t>("indices", count);
  s.args(grid, indices, compute("rows", shape(count, width), [=](auto i, auto x) {
           return grid(clamp(cast<IndexType>(indices(i)), 0, height - 1), x);
         }));
}

inline void small_products(Schedule& s) {
  const auto a = placeholder<float>("a", count, 6, 6);
  const auto b = placeholder<float>("b", count, 6, 6);
  const auto k = reduce_axis("k", 6);
  s.args(a, b, compute("products", shape(count, 6, 6), [=](auto batch, auto i, auto j) {
           return sum(a(batch, i, k) * b(batch, k, j), k);
         }));
}

}  // namespace contest::definitions
