// The operators whose positions or ranges come from data, against plain loops.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "ops/dense.hpp"

using namespace dense;

namespace {

constexpr DataType f32 = DataType::float32;
constexpr DataType i32 = DataType::int32;
constexpr DataType i64 = DataType::int64;

Dense list_of(DataType type, const std::vector<double>& values) {
  return {type, {std::ssize(values)}, values};
}

/// Row `i` sums `term(k, column)` over the part of its segment that lies in `[0, length)`.
Dense summed_in_segments(const Dense& offsets, std::int64_t length, const Index& shape,
                         const auto& term) {
  return tabulate(f32, shape, [&](const Index& at) {
    const auto end = std::min(static_cast<std::int64_t>(offsets.values[at[0] + 1]), length);
    double total = 0;
    for (auto k = static_cast<std::int64_t>(std::max(offsets.values[at[0]], 0.0)); k < end; ++k) {
      total += term(k, at.back());
    }
    return total;
  });
}

/// In order, with an empty row and a long one; and then damaged in every way.
std::vector<Dense> sample_offsets() {
  return {list_of(i32, {0, 3, 3, 4, 41, 45}), list_of(i32, {-7, 2, 1, 2e9, -2e9, 46}),
          list_of(i64, {-9e18, 9e18, 5, 9, -9e18, 3}), list_of(i32, {0})};
}

}  // namespace

TEST_CASE("a histogram counts only the values that have a bin") {
  for (const Dense& x : {sample({7, 33}, i32), sample({100}, DataType::uint8), sample({0}, i64),
                         list_of(i64, {4294967297., -4294967295., 1})}) {
    check(
        {x}, [](const auto& in) { return ops::histogram(in[0], 6); },
        tabulate(i64, {6}, [&](const Index& at) {
          return static_cast<double>(std::ranges::count(x.values, static_cast<double>(at[0])));
        }));
  }
  CHECK_THAT(refusal({sample({2})}, [](const auto& x) { return ops::histogram(x[0], 4); }),
             says("a holds float; convert it to integers"));
}

TEST_CASE("scatter_add sums the updates that share an index") {
  const Dense indices = sample({21}, i32);
  for (const int axis : {0, 1}) {
    const Dense updates = sample(axis == 0 ? Index{21, 19} : Index{19, 21});
    check(
        {updates, indices}, [&](const auto& x) { return ops::scatter_add(x[0], x[1], 7, axis); },
        tabulate(f32, axis == 0 ? Index{7, 19} : Index{19, 7}, [&](Index at) {
          const auto position = static_cast<double>(at[axis]);
          double total = 0;
          for (at[axis] = 0; at[axis] < 21; ++at[axis]) {
            total += indices.values[at[axis]] == position ? updates(at) : 0;
          }
          return total;
        }));
  }
  CHECK_THAT(refusal({sample({3}), sample({4}, i32)},
                     [](const auto& x) { return ops::scatter_add(x[0], x[1], 2); }),
             says("the extents of the updates in axis 0 and of the indices"));
}

TEST_CASE("segment sums read nothing outside their input") {
  for (const Dense& offsets : sample_offsets()) {
    for (Index shape : {Index{45}, Index{45, 19}}) {
      const Dense x = sample(shape);
      const std::int64_t width = shape.size() == 1 ? 1 : shape[1];
      shape[0] = offsets.shape[0] - 1;
      check(
          {x, offsets}, [](const auto& in) { return ops::segment_sum(in[0], in[1]); },
          summed_in_segments(offsets, 45, shape, [&](std::int64_t k, std::int64_t column) {
            return x.values[k * width + column % width];
          }));
    }
  }
}

TEST_CASE("a sparse matrix multiplies a vector and a dense matrix") {
  const Dense columns = sample({45}, i32, 1);
  const Dense values = sample({45}, f32, 2);
  for (const Dense& offsets : sample_offsets()) {
    for (Index shape : {Index{7}, Index{7, 37}}) {
      const Dense x = sample(shape);
      const std::int64_t width = shape.size() == 1 ? 1 : shape[1];
      shape[0] = offsets.shape[0] - 1;
      check(
          {offsets, columns, values, x},
          [](const auto& in) { return ops::csr_matmul(in[0], in[1], in[2], in[3]); },
          summed_in_segments(offsets, 45, shape, [&](std::int64_t k, std::int64_t column) {
            const auto row = static_cast<std::int64_t>(std::clamp(columns.values[k], 0.0, 6.0));
            return values.values[k] * x.values[row * width + column % width];
          }));
    }
  }
}

TEST_CASE("one_hot, flip and tile") {
  const Dense labels = sample({9}, i32);
  check(
      {labels}, [](const auto& x) { return ops::one_hot(x[0], 5); },
      tabulate(f32, {9, 5}, [&](const Index& at) {
        return labels.values[at[0]] == static_cast<double>(at[1]) ? 1 : 0;
      }));
  const Dense a = sample({3, 11});
  check(
      {a}, [](const auto& x) { return ops::flip(x[0], -1); },
      tabulate(f32, {3, 11}, [&](const Index& at) { return a({at[0], 10 - at[1]}); }));
  check(
      {a}, [](const auto& x) { return ops::tile(x[0], {2, 3}); },
      tabulate(f32, {6, 33}, [&](const Index& at) { return a({at[0] % 3, at[1] % 11}); }));
  CHECK_THAT(refusal({a}, [](const auto& x) { return ops::tile(x[0], {2, -1}); }),
             says("a number of repeats is negative"));
}
