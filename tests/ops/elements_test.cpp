// Elementwise operators, reductions and rearrangements, against plain loops.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "ops/dense.hpp"

using namespace dense;

namespace {

constexpr DataType f32 = DataType::float32;
constexpr DataType i32 = DataType::int32;

void check_activation(const Operator& op, const std::function<double(double)>& function) {
  for (const Dense& x : {sample({3, 11}), sample({5}, DataType::float64),
                         sample({9}, DataType::float16), sample({0, 3})}) {
    check({x}, op, tabulate(x.type, x.shape, [&](const Index& at) { return function(x(at)); }));
  }
}

/// `summary` of the elements that agree in all but `axes`, which are kept with extents of 1.
Dense summarised(const Dense& x, const std::vector<int>& axes, DataType type,
                 const std::function<double(const std::vector<double>&)>& summary) {
  Index kept = x.shape;
  Index reduced(x.shape.size(), 1);
  for (const int axis : axes) {
    std::swap(kept[axis], reduced[axis]);
  }
  return tabulate(type, kept, [&](const Index& at) {
    std::vector<double> terms;
    for_each_index(reduced, [&](Index term) {
      std::ranges::transform(term, at, term.begin(), std::plus{});
      terms.push_back(x(term));
    });
    return summary(terms);
  });
}

double total_of(const std::vector<double>& terms) {
  double total = 0;
  for (const double term : terms) {
    total += term;
  }
  return total;
}

double mean_of(const std::vector<double>& terms) {
  return total_of(terms) / static_cast<double>(terms.size());
}

int first_extreme(const std::vector<double>& terms, int sign) {
  int best = terms.empty() ? -1 : 0;
  for (int i = 1; i < std::ssize(terms) && !std::isnan(terms[best]); ++i) {
    best = std::isnan(terms[i]) || sign * terms[i] > sign * terms[best] ? i : best;
  }
  return best;
}

}  // namespace

TEST_CASE("activations") {
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  const auto hard = [](double x) { return std::clamp(x / 6 + 0.5, 0.0, 1.0); };
  check_activation([](const auto& x) { return ops::relu(x[0]); },
                   [](double x) { return x > 0 ? x : 0; });
  check_activation(
      [](const auto& x) { return ops::relu6(ops::multiply(x[0], ops::add(x[0], x[0]))); },
      [](double x) { return std::min(2 * x * x, 6.0); });
  check_activation([](const auto& x) { return ops::sigmoid(x[0]); }, sigmoid);
  check_activation([](const auto& x) { return ops::silu(x[0]); },
                   [&](double x) { return x * sigmoid(x); });
  check_activation([](const auto& x) { return ops::hard_sigmoid(x[0]); }, hard);
  check_activation([](const auto& x) { return ops::hard_swish(x[0]); },
                   [&](double x) { return x * hard(x); });
  check_activation([](const auto& x) { return ops::softplus(x[0]); },
                   [](double x) { return std::log(1 + std::exp(x)); });
  check_activation([](const auto& x) { return ops::gelu(x[0]); },
                   [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; });
  check_activation(
      [](const auto& x) { return ops::gelu_tanh(x[0]); },
      [&](double x) {
        return x * sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
      });
  check_activation([](const auto& x) { return ops::leaky_relu(x[0], 0.25); },
                   [](double x) { return x > 0 ? x : x / 4; });
  check_activation([](const auto& x) { return ops::elu(x[0]); },
                   [](double x) { return x > 0 ? x : std::exp(x) - 1; });
  CHECK_THAT(refusal({sample({2}, i32)}, [](const auto& x) { return ops::gelu(x[0]); }),
             says("gelu(a): a holds int32"));
}

TEST_CASE("arithmetic broadcasts") {
  const Dense a = sample({2, 1, 5});
  const Dense b = sample({3, 1}, f32, 1);
  check(
      {a, b},
      [](const auto& x) {
        return ops::maximum(ops::subtract(x[0], x[1]), ops::minimum(x[0], x[1]));
      },
      tabulate(f32, {2, 3, 5},
               [&](const Index& at) { return std::max(a(at) - b(at), std::min(a(at), b(at))); }));
  const Dense whole = sample({7}, i32);
  check(
      {whole}, [](const auto& x) { return ops::divide(x[0], x[0]); },
      tabulate(i32, {7}, [&](const Index& at) { return whole(at) == 0 ? 0 : 1; }));
  CHECK_THAT(
      refusal({sample({2}), sample({3})}, [](const auto& x) { return ops::add(x[0], x[1]); }),
      says("add(a, b): the extents 2 and 3 do not broadcast"));
}

TEST_CASE("reductions over any axes") {
  for (const Index& shape : {Index{3, 5, 37}, Index{2, 0, 9}}) {
    for (const std::vector<int>& axes : {std::vector{2}, {1}, {0, 2}, {0, 1, 2}}) {
      const Dense x = sample(shape);
      const Dense bytes = sample(shape, DataType::int8);
      check(
          {x}, [&](const auto& in) { return ops::sum(in[0], axes, ops::keep_dims); },
          summarised(x, axes, f32, total_of));
      check(
          {bytes}, [&](const auto& in) { return ops::sum(in[0], axes, ops::keep_dims); },
          summarised(bytes, axes, i32, total_of));
      check(
          {x}, [&](const auto& in) { return ops::mean(in[0], axes, ops::keep_dims); },
          summarised(x, axes, f32, mean_of));
      check(
          {x}, [&](const auto& in) { return ops::variance(in[0], axes, ops::keep_dims); },
          summarised(x, axes, f32, [](std::vector<double> terms) {
            const double mean = mean_of(terms);
            std::ranges::transform(terms, terms.begin(),
                                   [&](double term) { return (term - mean) * (term - mean); });
            return mean_of(terms);
          }));
      check(
          {x}, [&](const auto& in) { return ops::reduce_min(in[0], axes, ops::keep_dims); },
          summarised(x, axes, f32, [](const auto& terms) {
            return terms.empty() ? INFINITY : std::ranges::min(terms);
          }));
    }
  }
}

TEST_CASE("reductions drop their axes unless told") {
  const Dense x{i32, {2, 3}, {1, 2, 3, 0, -5, 6}};
  check({x}, [](const auto& in) { return ops::sum(in[0]); }, {i32, {}, {7}});
  check({x}, [](const auto& in) { return ops::prod(in[0], -1); }, {i32, {2}, {6, 0}});
  check({x}, [](const auto& in) { return ops::reduce_max(in[0], {0}); }, {i32, {3}, {1, 2, 6}});
  check({x}, [](const auto& in) { return ops::reduce_all(in[0], 1); },
        {DataType::boolean, {2}, {1, 0}});
  check({x}, [](const auto& in) { return ops::reduce_any(in[0], {1, 0}); },
        {DataType::boolean, {}, {1}});
  CHECK_THAT(refusal({x}, [](const auto& in) { return ops::sum(in[0], 2); }),
             says("sum(a, [2]): a has rank 2, and so no axis 2"));
  CHECK_THAT(refusal({x}, [](const auto& in) { return ops::sum(in[0], {1, -1}); }),
             says("axis 1 is given twice"));
}

TEST_CASE("argmax and argmin give the first NaN or else the first extreme, and -1 of nothing") {
  Dense x = sample({3, 75});
  x.values[75 + 40] = x.values[75 + 60] = NAN;
  for (const Dense& each : {x, sample({4, 0}), sample({5, 70}, DataType::uint8)}) {
    for (const int axis : {0, 1}) {
      for (const int sign : {1, -1}) {
        check(
            {each},
            [&](const auto& in) {
              return sign > 0 ? ops::argmax(in[0], axis, ops::keep_dims)
                              : ops::argmin(in[0], axis, ops::keep_dims);
            },
            summarised(each, {axis}, DataType::int64, [&](const std::vector<double>& terms) {
              return first_extreme(terms, sign);
            }));
      }
    }
  }
}

TEST_CASE("cumulative sums and products") {
  for (const Dense& x :
       {sample({3, 9, 2}), sample({2, 0, 3}), sample({4, 1, 11}, DataType::int8)}) {
    for (const int axis : {0, 1, 2}) {
      const auto running = [&](double total, const auto& merge) {
        return tabulate(x.type == f32 ? f32 : i32, x.shape, [&](Index at) {
          double value = total;
          for (; at[axis] >= 0; --at[axis]) {
            value = merge(value, x(at));
          }
          return value;
        });
      };
      check({x}, [&](const auto& in) { return ops::cumsum(in[0], axis); }, running(0, std::plus{}));
      if (x.shape[axis] < 10) {
        check(
            {x}, [&](const auto& in) { return ops::cumprod(in[0], axis); },
            running(1, std::multiplies{}));
      }
    }
  }
}

TEST_CASE("reshape keeps the order of the elements") {
  for (const auto& [from, to] : {std::pair<Index, Index>{{2, 3, 10}, {6, 10}},
                                 {{60}, {3, 4, 5}},
                                 {{4, 15}, {5, 1, 12}},
                                 {{0, 3}, {5, 0}},
                                 {{1}, {}}}) {
    const Dense x = sample(from);
    check({x}, [&, to = to](const auto& in) { return ops::reshape(in[0], List<te::Value>(to)); },
          {f32, to, x.values});
  }
  const Dense x = sample({3, 5, 9});
  check({x},
        [](const auto& in) {
          return ops::reshape(in[0], {in[0].shape()[0], in[0].shape()[1] * in[0].shape()[2]});
        },
        {f32, {3, 45}, x.values});
  CHECK_THAT(refusal({x}, [](const auto& in) { return ops::reshape(in[0], {7}); }),
             says("reshape(a, [7]): the numbers of elements before and after must be equal, but "
                  "are 135 and 7"));
}

TEST_CASE("transpose") {
  for (const Index& shape : {Index{2, 70, 19}, Index{3, 0, 2}}) {
    const Dense x = sample(shape, DataType::int16);
    check(
        {x}, [](const auto& in) { return ops::transpose(in[0]); },
        tabulate(x.type, {shape[0], shape[2], shape[1]},
                 [&](const Index& at) { return x({at[0], at[2], at[1]}); }));
    check(
        {x}, [](const auto& in) { return ops::transpose(in[0], {-1, 0, 1}); },
        tabulate(x.type, {shape[2], shape[0], shape[1]},
                 [&](const Index& at) { return x({at[1], at[2], at[0]}); }));
  }
  CHECK_THAT(
      refusal({sample({2, 2})}, [](const auto& in) { return ops::transpose(in[0], {0, 0}); }),
      says("transpose(a, [0 0]): axis 0 is given twice"));
}

TEST_CASE("concatenate, split and slice") {
  const Dense a = sample({3, 11});
  const Dense b = sample({3, 0});
  const Dense c = sample({3, 7}, f32, 1);
  check(
      {a, b, c}, [](const auto& in) { return ops::concatenate(1, in); },
      tabulate(f32, {3, 18},
               [&](const Index& at) { return at[1] < 11 ? a(at) : c({at[0], at[1] - 11}); }));
  check(
      {a}, [](const auto& in) { return ops::split(in[0], 0, 3)[2]; },
      tabulate(f32, {1, 11}, [&](const Index& at) { return a({2, at[1]}); }));
  check(
      {a}, [](const auto& in) { return ops::slice(in[0], -1, 2, in[0].shape()[1] - 1, 3); },
      tabulate(f32, {3, 3}, [&](const Index& at) { return a({at[0], 2 + 3 * at[1]}); }));
  check({a}, [](const auto& in) { return ops::slice(in[0], 0, 3, 3); }, sample({0, 11}));
  CHECK_THAT(refusal({a, c}, [](const auto& in) { return ops::concatenate(0, in); }),
             says("concatenate(0, [a b]): the extents of a and b in axis 1"));
  CHECK_THAT(refusal({a}, [](const auto& in) { return ops::split(in[0], 1, 2)[0]; }),
             says("split(a, 1, 2, 0): the extent 11 must be a multiple of 2"));
  CHECK_THAT(refusal({a}, [](const auto& in) { return ops::slice(in[0], 1, 5, 12); }),
             says("slice(a, 1, 5, 12): the range from 5 up to 12"));
}

TEST_CASE("pad, broadcast_to and gather") {
  const Dense x{f32, {2, 3}, {1, 2, 3, 4, 5, 6}};
  check({x}, [](const auto& in) { return ops::pad(in[0], {1, 0}, {0, 1}, Border::constant, 9); },
        {f32, {3, 4}, {9, 9, 9, 9, 1, 2, 3, 9, 4, 5, 6, 9}});
  check({x}, [](const auto& in) { return ops::pad(in[0], {0, 2}, {0, 0}, Border::mirror); },
        {f32, {2, 5}, {3, 2, 1, 2, 3, 6, 5, 4, 5, 6}});
  check({sample({0})}, [](const auto& in) { return ops::pad(in[0], {1}, {1}); },
        {f32, {2}, {0, 0}});
  const Dense column = sample({3, 1});
  check(
      {column}, [](const auto& in) { return ops::broadcast_to(in[0], {2, 3, 9}); },
      tabulate(f32, {2, 3, 9}, column));
  const Dense indices{i32, {4}, {2, -7, 1, 99}};
  check({x, indices}, [](const auto& in) { return ops::gather(in[0], in[1], 1); },
        {f32, {2, 4}, {3, 1, 2, 3, 6, 4, 5, 6}});
  check(
      {x, sample({0, 5}, i32)}, [](const auto& in) { return ops::gather(in[0], in[1]); },
      sample({0, 5, 3}));
  CHECK_THAT(refusal({x}, [](const auto& in) { return ops::broadcast_to(in[0], {4, 3}); }),
             says("broadcast_to(a, [4 3]): the extent 2 of a must be 4 or 1"));
  CHECK_THAT(refusal({x}, [](const auto& in) { return ops::gather(in[0], in[0]); }),
             says("gather(a, a): a holds float"));
  CHECK_THAT(refusal({x}, [](const auto& in) { return ops::pad(in[0], {1}, {1}); }),
             says("pad(") && says("a has rank 2"));
}
