// Products, convolutions, pooling, norms and attention, against plain loops.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <sstream>
#include <vector>

#include "ops/dense.hpp"

using namespace dense;

namespace {

constexpr DataType f32 = DataType::float32;
constexpr DataType i32 = DataType::int32;

double sum_to(std::int64_t end, const std::function<double(std::int64_t)>& term) {
  double total = 0;
  for (std::int64_t i = 0; i < end; ++i) {
    total += term(i);
  }
  return total;
}

Dense product(const Dense& a, const Dense& b, DataType type) {
  return tabulate(type, {a.shape[0], b.shape[1]}, [&](const Index& at) {
    return sum_to(a.shape[1], [&](std::int64_t k) { return a({at[0], k}) * b({k, at[1]}); });
  });
}

/// Dimension `i` of the result is `order[i]` of `x`.
Dense permuted(const Dense& x, const Index& order) {
  Index shape;
  for (const std::int64_t axis : order) {
    shape.push_back(x.shape[axis]);
  }
  return tabulate(x.type, shape, [&](const Index& at) {
    Index from(at.size());
    for (std::size_t i = 0; i < at.size(); ++i) {
      from[order[i]] = at[i];
    }
    return x(from);
  });
}

/// With channels last.
struct Windows {
  Dense x;
  Index size;
  ops::ConvOptions options;

  Index shape(std::int64_t channels) const {
    Index made{x.shape[0]};
    for (int i = 0; i < std::ssize(size); ++i) {
      const std::int64_t after =
          (options.padding_after.size() > 0 ? options.padding_after : options.padding)[i];
      made.push_back(0);
      while (made.back() * options.stride[i] + (size[i] - 1) * options.dilation[i] <
             x.shape[i + 1] + options.padding[i] + after) {
        ++made.back();
      }
    }
    made.push_back(channels);
    return made;
  }

  /// Calls `visit(tap, element)` for what the window at `at` holds of the image.
  void scan(const Index& at, std::int64_t channel,
            const std::function<void(const Index&, double)>& visit) const {
    for_each_index(size, [&](const Index& tap) {
      Index from = at;
      from.back() = channel;
      for (int i = 0; i < std::ssize(size); ++i) {
        from[i + 1] =
            at[i + 1] * options.stride[i] + tap[i] * options.dilation[i] - options.padding[i];
        if (from[i + 1] < 0 || from[i + 1] >= x.shape[i + 1]) {
          return;
        }
      }
      visit(tap, x(from));
    });
  }
};

Dense convolved(const Dense& x, const Dense& w, const ops::ConvOptions& options) {
  const Windows windows{x, {w.shape.begin(), w.shape.end() - 2}, options};
  const std::int64_t inputs = w.shape[w.shape.size() - 2];
  return tabulate(detail::is_float(x.type) ? x.type : i32, windows.shape(w.shape.back()),
                  [&](const Index& at) {
                    double total = 0;
                    for (std::int64_t c = 0; c < inputs; ++c) {
                      windows.scan(at, at.back() / (w.shape.back() / options.groups) * inputs + c,
                                   [&](Index tap, double element) {
                                     tap.insert(tap.end(), {c, at.back()});
                                     total += element * w(tap);
                                   });
                    }
                    return total;
                  });
}

/// Applies `map` to each run along the last axis.
Dense by_rows(Dense x, const std::function<void(std::span<double>)>& map) {
  for (std::size_t start = 0; start < x.values.size(); start += x.shape.back()) {
    map(std::span(x.values).subspan(start, x.shape.back()));
  }
  return x;
}

void softmax(std::span<double> row) {
  const double total = sum_to(std::ssize(row), [&](std::int64_t i) { return std::exp(row[i]); });
  std::ranges::transform(row, row.begin(),
                         [&](double x) { return total == 0 ? 0 : std::exp(x) / total; });
}

void normalise(std::span<double> row, bool centres) {
  const auto count = static_cast<double>(row.size());
  const double mean =
      centres ? sum_to(std::ssize(row), [&](std::int64_t i) { return row[i]; }) / count : 0;
  const double spread =
      sum_to(std::ssize(row), [&](std::int64_t i) { return std::pow(row[i] - mean, 2); });
  std::ranges::transform(row, row.begin(),
                         [&](double x) { return (x - mean) / std::sqrt(spread / count + 1e-5); });
}

}  // namespace

TEST_CASE("matmul, with either operand transposed") {
  for (const Index& size :
       {Index{13, 19, 7}, {1, 21, 150}, {17, 1, 35}, {4, 4, 0}, {0, 5, 3}, {7, 9, 530}}) {
    const Dense a = sample({size[0], size[2]});
    const Dense b = sample({size[2], size[1]}, f32, 1);
    const Dense c = product(a, b, f32);
    check({a, b}, [](const auto& x) { return ops::matmul(x[0], x[1]); }, c);
    check(
        {permuted(a, {1, 0}), b},
        [](const auto& x) { return ops::matmul(x[0], x[1], {.transpose_a = true}); }, c);
    check(
        {a, permuted(b, {1, 0})},
        [](const auto& x) { return ops::matmul(x[0], x[1], {.transpose_b = true}); }, c);
  }
  CHECK_THAT(refusal({sample({2, 3}), sample({4, 5})},
                     [](const auto& x) { return ops::matmul(x[0], x[1]); }),
             says("matmul(a, b): the inner extents of a and b must be equal, but are 3 and 4"));
  CHECK_THROWS_WITH(
      difference(interpret(plan_of(
                     {sample({2, 3}), sample({4, 5})},
                     [](const auto& x) { return ops::matmul(x[0], x[1]); }, true, true)),
                 {sample({2, 3}), sample({4, 5})}, sample({2, 5})),
      says("matmul(a, b): the inner extents"));
}

TEST_CASE("matmul of each element type, with a bias") {
  using Types = std::array<DataType, 3>;
  for (const auto& [left, right, result] :
       {Types{DataType::uint8, DataType::int8, i32}, Types{DataType::int8, DataType::uint8, i32},
        Types{DataType::int16, DataType::int8, i32}, Types{i32, i32, i32},
        Types{DataType::float64, DataType::float64, DataType::float64},
        Types{DataType::bfloat16, DataType::bfloat16, DataType::bfloat16}}) {
    const Dense a = sample({7, 11}, left);
    const Dense b = sample({11, 18}, right, 1);
    const Dense bias = sample({18}, result);
    const Dense c = product(a, b, result);
    check(
        {a, b, bias}, [](const auto& x) { return ops::relu(ops::matmul(x[0], x[1], x[2])); },
        tabulate(result, c.shape,
                 [&](const Index& at) { return std::max(c(at) + bias(at), 0.0); }));
  }
}

TEST_CASE("matmul of bytes takes four at a time where the target has an instruction for them") {
  const auto lowered = [](DataType left, DataType right, const Target& target) {
    const Operator op = [](const auto& x) { return ops::matmul(x[0], x[1]); };
    const std::vector<Dense> inputs{sample({7, 11}, left), sample({11, 18}, right, 1)};
    const AnyPlan plan = plan_of(inputs, op, false, true);
    const harness::Lowered result(plan, target);
    CHECK(result.is_right({}, harness::any_bits));
    CHECK(difference(interpret(plan, target), inputs, product(inputs[0], inputs[1], i32)).empty());
    return result.text();
  };
  constexpr DataType u8 = DataType::uint8;
  constexpr DataType i8 = DataType::int8;
  for (const Target& target : {cpu::avx_vnni(), cpu::neon_dotprod(), cpu::neon_i8mm()}) {
    CHECK_THAT(lowered(u8, i8, target), says("= dot_quads("));
    CHECK_THAT(lowered(i8, u8, target), says("= dot_quads("));
  }
  CHECK_THAT(lowered(i8, i8, cpu::neon_dotprod()), says("= dot_quads_i8("));
  CHECK_THAT(lowered(u8, u8, cpu::neon_dotprod()), says("= dot_quads_u8("));
  CHECK_THAT(lowered(i8, i8, cpu::avx_vnni()), says("= dot_pairs("));
  CHECK_THAT(lowered(i8, i8, cpu::avx2()), says("multiply_pairs("));
  CHECK_THAT(lowered(u8, i8, cpu::neon()), says("= dot_pairs("));
}

TEST_CASE("matmul broadcasts batches, and takes vectors") {
  const Dense a = sample({2, 1, 5, 6});
  const Dense b = sample({3, 6, 9}, f32, 1);
  const Dense v = sample({6}, f32, 2);
  check(
      {a, b}, [](const auto& x) { return ops::matmul(x[0], x[1]); },
      tabulate(f32, {2, 3, 5, 9}, [&](const Index& at) {
        return sum_to(
            6, [&](std::int64_t k) { return a({at[0], 0, at[2], k}) * b({at[1], k, at[3]}); });
      }));
  check(
      {v, b}, [](const auto& x) { return ops::matmul(x[0], x[1]); },
      tabulate(f32, {3, 9}, [&](const Index& at) {
        return sum_to(6, [&](std::int64_t k) { return v({k}) * b({at[0], k, at[1]}); });
      }));
  check({v}, [](const auto& x) { return ops::matmul(x[0], x[0]); },
        {f32, {}, {sum_to(6, [&](std::int64_t k) { return v({k}) * v({k}); })}});
}

TEST_CASE("gemm, and weights that are packed beforehand") {
  const Dense a = sample({9, 5});
  const Dense b = sample({5, 21}, f32, 1);
  const Dense c = sample({9, 21}, f32, 2);
  const Dense ab = product(a, b, f32);
  check(
      {a, b, c}, [](const auto& x) { return ops::gemm(0.5, x[0], x[1], -2, x[2]); },
      tabulate(f32, c.shape, [&](const Index& at) { return 0.5 * ab(at) - 2 * c(at); }));
  const Dense unset = tabulate(f32, c.shape, [](const Index& /*at*/) { return std::nan(""); });
  check({a, b, unset}, [](const auto& x) { return ops::gemm(1, x[0], x[1], 0, x[2]); }, ab);
  const Dense panels = tabulate(f32, {2, 5, 16}, [&](const Index& at) {
    return at[0] * 16 + at[2] < 21 ? b({at[1], at[0] * 16 + at[2]}) : 0;
  });
  check({b}, [](const auto& x) { return ops::pack(x[0], 16); }, panels);
  const Operator unpacked = [](const auto& x) { return ops::matmul(x[0], ops::unpack(x[1], 21)); };
  const AnyPlan plan = plan_of({a, panels}, unpacked, false, true);
  CHECK(difference(interpret(plan, cpu::avx2()), {a, panels}, ab).empty());
  CHECK_THAT(harness::Lowered(plan).text(), !says(".cache"));
  CHECK_THAT(refusal({panels}, [](const auto& x) { return ops::unpack(x[0], 40); }),
             says("unpack(a, 40): the panels of a"));
}

TEST_CASE("einsum") {
  const Dense a = sample({5, 7});
  const Dense b = sample({7, 9}, f32, 1);
  const Dense c = sample({9, 5}, f32, 2);
  const Dense ab = product(a, b, f32);
  const Dense abc = product(ab, c, f32);
  check({a, b}, [](const auto& x) { return ops::einsum("ij,jk", x); }, ab);
  check({a, b}, [](const auto& x) { return ops::einsum("ij, jk -> ki", x); }, permuted(ab, {1, 0}));
  check({a, b, c}, [](const auto& x) { return ops::einsum("ij,jk,ki->", x); },
        {f32, {}, {sum_to(5, [&](std::int64_t i) { return abc({i, i}); })}});
  check(
      {abc}, [](const auto& x) { return ops::einsum("ii->i", x); },
      tabulate(f32, {5}, [&](const Index& at) { return abc({at[0], at[0]}); }));
  check({sample({3, 0}), sample({0})}, [](const auto& x) { return ops::einsum("ij,j", x); },
        {f32, {3}, {0, 0, 0}});
  CHECK_THAT(refusal({a, c}, [](const auto& x) { return ops::einsum("ij,jk", x); }),
             says("einsum(ij,jk, [a b]): the extents of j must be equal"));
  CHECK_THAT(refusal({a}, [](const auto& x) { return ops::einsum("...i", x); }),
             says("write letters"));
  CHECK_THAT(refusal({a}, [](const auto& x) { return ops::einsum("ij->k", x); }),
             says("k must be in some operand"));
}

TEST_CASE("convolutions in one to three dimensions, in both layouts") {
  struct Case {
    Index image;
    Index weights;
    ops::ConvOptions options;
    DataType type = f32;
  };
  for (const Case& each :
       {Case{{2, 13, 3}, {4, 3, 9}, {.stride = 2, .padding = 3, .dilation = 2}},
        Case{{1, 7, 7, 2}, {3, 3, 2, 16}, {.padding = 1}},
        Case{{1, 6, 9, 4}, {2, 3, 2, 10}, {.stride = {1, 2}, .padding_after = {1, 0}, .groups = 2}},
        Case{{1, 5, 6, 9}, {3, 3, 1, 9}, {.padding = 1, .groups = 9}},
        Case{{1, 3, 4, 5, 2}, {2, 2, 3, 2, 4}, {.padding = {0, 1, 1}}, DataType::int8},
        Case{{0, 4, 2}, {3, 2, 5}, {}}, Case{{1, 2, 3}, {5, 3, 4}, {}}}) {
    const Dense x = sample(each.image, each.type);
    const Dense w = sample(each.weights, each.type, 1);
    const Dense expected = convolved(x, w, each.options);
    check({x, w}, [&](const auto& in) { return ops::conv(in[0], in[1], each.options); }, expected);

    const std::int64_t last = std::ssize(each.image) - 1;
    Index image_order{0, last};
    Index weights_order{last, last - 1};
    for (std::int64_t i = 1; i < last; ++i) {
      image_order.push_back(i);
      weights_order.push_back(i - 1);
    }
    ops::ConvOptions first = each.options;
    first.layout = ops::ImageLayout::channels_first;
    check(
        {permuted(x, image_order), permuted(w, weights_order)},
        [&](const auto& in) { return ops::conv(in[0], in[1], first); },
        permuted(expected, image_order));
  }
  CHECK_THAT(refusal({sample({1, 4, 3}), sample({2, 2, 5})},
                     [](const auto& x) { return ops::conv(x[0], x[1]); }),
             says("conv(a, b): the channels of a"));
  CHECK_THAT(refusal({sample({1, 4, 3}), sample({2, 3, 5})},
                     [](const auto& x) { return ops::conv(x[0], x[1], {.stride = 0}); }),
             says("conv(a, b, stride=0): stride is 0"));
}

TEST_CASE("depthwise convolution, whose padding takes no memory") {
  const Dense x = sample({2, 7, 9, 19});
  const Dense w = sample({3, 3, 19}, f32, 1);
  const Dense expected = convolved(x, {f32, {3, 3, 1, 19}, w.values}, {.padding = 1, .groups = 19});
  const Operator op = [](const auto& in) {
    return ops::depthwise_conv(in[0], in[1], {.padding = 1});
  };
  check({x, w}, op, expected);
  check(
      {permuted(x, {0, 3, 1, 2}), permuted(w, {2, 0, 1})},
      [](const auto& in) {
        return ops::depthwise_conv(in[0], in[1],
                                   {.padding = 1, .layout = ops::ImageLayout::channels_first});
      },
      permuted(expected, {0, 3, 1, 2}));
  // A window whose extents are dims could be long, so its sum has one float for a carry.
  for (const bool has_dims : {false, true}) {
    std::istringstream lines(harness::Lowered(plan_of({x, w}, op, has_dims, false)).text());
    for (std::string line; std::getline(lines, line);) {
      const bool is_carry = has_dims && line.ends_with(".carry\": float[]");
      CHECK((is_carry || line.find("allocate") == std::string::npos));
    }
  }
}

TEST_CASE("pooling") {
  for (const Dense& x : {sample({2, 7, 9, 11}), sample({1, 0, 3, 2})}) {
    const Windows windows{x, {3, 2}, {.stride = 2, .padding = {1, 0}}};
    const auto pooled = [&](const std::function<double(double, double, double)>& choose) {
      return tabulate(f32, windows.shape(x.shape.back()), [&](const Index& at) {
        double most = -HUGE_VAL;
        double total = 0;
        double count = 0;
        windows.scan(at, at.back(), [&](const Index&, double element) {
          most = std::max(most, element);
          total += element;
          ++count;
        });
        return choose(most, total, count);
      });
    };
    ops::PoolOptions options{.size = {3, 2}, .stride = 2, .padding = {1, 0}};
    check(
        {x}, [&](const auto& in) { return ops::max_pool(in[0], options); },
        pooled([](double most, double, double) { return most; }));
    check(
        {x}, [&](const auto& in) { return ops::average_pool(in[0], options); },
        pooled([](double, double total, double count) { return total / count; }));
    options.counts_padding = true;
    check(
        {x}, [&](const auto& in) { return ops::average_pool(in[0], options); },
        pooled([](double, double total, double) { return total / 6; }));
  }
  check({{i32, {1, 1, 5}, {3, -1, -4, -2, 9}}},
        [](const auto& in) {
          return ops::max_pool(in[0], {.layout = ops::ImageLayout::channels_first});
        },
        {i32, {1, 1, 2}, {3, -2}});
  CHECK_THAT(refusal({sample({4, 4})}, [](const auto& in) { return ops::max_pool(in[0]); }),
             says("max_pool(a): a has rank 2; give a tensor of rank 3 to 5"));
}

TEST_CASE("softmax and the norms") {
  for (const Dense& x : {sample({3, 75}), sample({2, 3, 5}, DataType::float64),
                         sample({2, 9}, DataType::float16), sample({4, 0}), sample({0, 4})}) {
    const Dense soft = by_rows(x, softmax);
    check({x}, [](const auto& in) { return ops::softmax(in[0]); }, soft);
    check(
        {x}, [](const auto& in) { return ops::log_softmax(in[0]); },
        tabulate(x.type, x.shape, [&](const Index& at) { return std::log(soft(at)); }));
    const Dense scale = sample({x.shape.back()}, x.type, 1);
    const Dense shift = sample({x.shape.back()}, x.type, 2);
    const Dense centred = by_rows(x, [](std::span<double> row) { normalise(row, true); });
    const Dense scaled = by_rows(x, [](std::span<double> row) { normalise(row, false); });
    check({x}, [](const auto& in) { return ops::layer_norm(in[0]); }, centred);
    check(
        {x, scale, shift}, [](const auto& in) { return ops::layer_norm(in[0], in[1], in[2]); },
        tabulate(x.type, x.shape,
                 [&](const Index& at) { return centred(at) * scale(at) + shift(at); }));
    check(
        {x, scale}, [](const auto& in) { return ops::rms_norm(in[0], in[1]); },
        tabulate(x.type, x.shape, [&](const Index& at) { return scaled(at) * scale(at); }));
    check(
        {x, scale, shift},
        [](const auto& in) {
          return ops::batch_norm(in[0], in[1], in[2], in[2], ops::multiply(in[1], in[1]), -1, 0.5);
        },
        tabulate(x.type, x.shape, [&](const Index& at) {
          return (x(at) - shift(at)) / std::sqrt(scale(at) * scale(at) + 0.5) * scale(at) +
                 shift(at);
        }));
  }
  const Dense x = sample({11, 19});
  check(
      {x}, [](const auto& in) { return ops::softmax(in[0], 0); },
      permuted(by_rows(permuted(x, {1, 0}), softmax), {1, 0}));
  check({{f32, {2}, {1000, 1000}}}, [](const auto& in) { return ops::softmax(in[0]); },
        {f32, {2}, {0.5, 0.5}});
  CHECK_THAT(refusal({x, sample({5})}, [](const auto& in) { return ops::rms_norm(in[0], in[1]); }),
             says("rms_norm(a, b): the extents of a and b"));
}

TEST_CASE("attention, masked and causal") {
  for (const Index& size : {Index{2, 27, 30}, Index{1, 7, 5}, Index{2, 3, 0}}) {
    const Dense q = sample({size[0], size[1], 4});
    const Dense k = sample({size[0], size[2], 4}, f32, 1);
    const Dense v = sample({size[2], 9}, f32, 2);
    const Dense mask = sample({size[1], size[2]}, DataType::boolean);
    const Dense bias = sample({size[2]});
    const auto attended = [&](const std::function<double(const Index&, double)>& adjust) {
      const Dense weights =
          by_rows(tabulate(f32, size,
                           [&](const Index& at) {
                             return adjust(at, sum_to(4, [&](std::int64_t d) {
                                             return q({at[0], at[1], d}) * k({at[0], at[2], d});
                                           }));
                           }),
                  softmax);
      return tabulate(f32, {size[0], size[1], 9}, [&](const Index& at) {
        return sum_to(size[2],
                      [&](std::int64_t j) { return weights({at[0], at[1], j}) * v({j, at[2]}); });
      });
    };
    check(
        {q, k, v}, [](const auto& x) { return ops::attention(x[0], x[1], x[2]); },
        attended([](const Index&, double dot) { return dot / 2; }));
    check(
        {q, k, v, bias},
        [](const auto& x) { return ops::attention(x[0], x[1], x[2], x[3], {.scale = 0.25}); },
        attended([&](const Index& at, double dot) { return dot / 4 + bias(at); }));
    check(
        {q, k, v, mask},
        [](const auto& x) { return ops::attention(x[0], x[1], x[2], x[3], {.causal = true}); },
        attended([&](const Index& at, double dot) {
          return mask(at) != 0 && at[2] <= at[1] + size[2] - size[1] ? dot / 2 : -HUGE_VAL;
        }));
  }
  CHECK_THAT(refusal({sample({2, 3}), sample({2, 4})},
                     [](const auto& x) { return ops::attention(x[0], x[1], x[1]); }),
             says("attention(a, b, b): the widths of the queries and the keys"));
}
