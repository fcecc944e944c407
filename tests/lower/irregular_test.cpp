// Scatters and ranges from data: their loops, and what those give.
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include <weft/jit.hpp>
#include <weft/ops/all.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;

namespace {

constexpr auto n = dim("n");
constexpr auto rows = dim("rows");
constexpr auto x = placeholder<float>("x", n);
constexpr auto label = placeholder<std::int32_t>("label", n);
constexpr auto offsets = placeholder<std::int32_t>("offsets", rows + 1);
constexpr auto p = reduce_axis("p", n);

using Floats = std::vector<float>;
using Ints = std::vector<std::int32_t>;

Floats scattered(const auto& element) {
  const Floats values{1, 2, 3, 4, 5, 6};
  const Ints labels{2, 0, 2, -1, 3, 0};
  const auto out = compute("out", shape(3), element);
  Floats got(3);
  interpret([&](Schedule& s) { s.args(x, label, out); })(view(values), view(labels), view(got));
  return got;
}

}  // namespace

TEST_CASE("a scatter takes any reducer, and drops the positions that are outside") {
  CHECK(scattered([](auto i) { return sum(x(p), p, scatter_to(i, label(p))); }) == Floats{8, 0, 4});
  CHECK(scattered([](auto i) { return prod(x(p), p, scatter_to(i, label(p))); }) ==
        Floats{12, 1, 3});
  CHECK(scattered([](auto i) { return reduce_last(x(p), -1, p, scatter_to(i, label(p))); }) ==
        Floats{6, -1, 3});
  CHECK(scattered([](auto i) { return sum(x(p), p, where(x(p) > 1), scatter_to(i, label(p))); }) ==
        Floats{8, 0, 3});
}

TEST_CASE("a scatter takes a step for each term, not for each term and element") {
  // The interpreter would need hours for the 2^36 pairs.
  constexpr int count = 1 << 18;
  Ints labels(count);
  std::iota(labels.rbegin(), labels.rend(), 0);
  const Floats values(labels.begin(), labels.end());
  Floats expected(count);
  std::iota(expected.begin(), expected.end(), 0.0F);
  for (const bool is_scheduled : {false, true}) {
    Floats got(count);
    interpret([&](Schedule& s) {
      s.args(x, label, ops::scatter_add(x, label, n));
      if (is_scheduled) {
        auto_schedule(s);
      }
    })(view(values), view(labels), view(got));
    CHECK(got == expected);
  }
}

TEST_CASE("a range from data is cut only by the reads that every term makes") {
  constexpr auto head = placeholder<float>("head", 2);
  const auto out = compute("out", shape(rows), [=](auto i) {
    const auto k = reduce_axis("k", offsets(i), offsets(i + 1));
    return sum(x(k) + select(k < 2, head(k), 0.0F), k);
  });
  const Floats values{1, 2, 3, 4};
  const Floats extra{10, 20};
  const Ints ends{-5, 1, 100, 2};
  Floats got(3);
  interpret([&](Schedule& s) { s.args(x, head, offsets, out); })(view(values), view(extra),
                                                                 view(ends), view(got));
  CHECK(got == Floats{11, 29, 0});
}

TEST_CASE("the extent of scratch or of a grid may be computed in 16-bit floats") {
  constexpr auto half = scalar<float16>("half");
  const auto k = reduce_axis("k", cast<std::int32_t>(half * half));
  const auto out = compute("out", shape(1), [=](auto /*i*/) { return sum(cast<float>(k), k); });
  const AnyPlan plan = [&](Schedule& s) {
    s.args(half, out);
    const auto terms = s[out].rfactor(k, 0);
    if (s.target().is_gpu()) {
      terms.bind(terms.axis(0), gpu::block_x);
      s[out].bind(s[out].axis(0), gpu::block_x);
    }
  };
  for (const Target& target : {cpu::sse2(), Target(gpu::cuda(90))}) {
    Floats got(1);
    interpret(plan, target)(float16(2), view(got));
    CHECK(got == Floats{6});
  }
}

TEST_CASE("auto_schedule takes a reduction whose length is any function of a scalar") {
  constexpr auto power = scalar<float>("power");
  const auto k = reduce_axis("k", cast<std::int32_t>(floor(exp(power))));
  const auto counts = compute("counts", shape(40), [=](auto i) {
    return sum<std::int64_t>(k, k, scatter_to(i, floormod(k, 2)));
  });
  const auto total =
      compute("total", shape(1), [=](auto /*i*/) { return sum<std::int64_t>(k, k); });
  std::vector<std::int64_t> got(40);
  std::int64_t all = 0;
  interpret([&](Schedule& s) {
    s.args(power, counts, total);
    auto_schedule(s);
  })(2.0F, view(got), view(&all, 1));
  CHECK(got[0] == 12);
  CHECK(got[1] == 9);
  CHECK(all == 21);
}

TEST_CASE("a remainder by a negative number bounds a range") {
  const auto out = compute("out", shape(n), [](auto i) {
    const auto k = reduce_axis("k", cast<std::int32_t>(i) % -3);
    return sum<float>(k + 1, k);
  });
  const AnyPlan plan = [&](Schedule& s) { s.args(out); };
  REQUIRE(to_string(lower(plan)).find("2147483647") == std::string::npos);
  Floats got(4);
  interpret(plan)(view(got));
  CHECK(got == Floats{0, 1, 3, 0});
}
