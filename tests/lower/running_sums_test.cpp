// Running sums in vectors.
#include <cstdint>
#include <string>
#include <vector>

#include <weft/ops.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using harness::Lowered;

namespace {

/// `f(total, term)` along a row, which is scanned in the loop that copies it out.
template <class T, class F>
AnyPlan scan_of_row(F f) {
  return [f](Schedule& s) {
    const auto row = placeholder<T>("row", n + 1);
    const auto state = placeholder<T>("state", n + 1);
    const auto first = compute("first", shape(1), [&](auto) { return row(0); });
    const auto step =
        compute("step", shape(n + 1), [&](auto t) { return f(state(t - 1), row(t)); });
    const auto totals = scan("totals", first, step, state);
    const auto out = compute("out", shape(n), [&](auto t) { return totals(t + 1) * 3; });
    s.args(row, out);
    s[first].compute_inline();
    s[totals].compute_at(s[out], s[out].axis(0)).store_root();
  };
}

constexpr auto plus = [](auto total, auto term) { return total + term; };

}  // namespace

TEST_CASE("a running sum of integers is a prefix sum in vectors, which wraps as the scan does") {
  const Lowered lowered(scan_of_row<std::int32_t>(plus));
  CHECK_THAT(lowered.text(), says("prefixes"));
  for (const std::int64_t length : {0, 1, 8, 9, 10, 77}) {
    CHECK(lowered.is_right({{"n", length}}, harness::any_bits));
  }
}

TEST_CASE("a scan stays scalar if it adds floats, or does more than add") {
  const auto horner = [](auto total, auto term) { return total * 3 + term; };
  const auto feedback = [](auto total, auto term) { return total + (total & term); };
  for (const AnyPlan& plan : {scan_of_row<float>(plus), scan_of_row<std::int32_t>(horner),
                              scan_of_row<std::int32_t>(feedback)}) {
    const Lowered lowered(plan);
    CHECK_THAT(lowered.text(), !says("prefixes"));
    CHECK(lowered.is_right({{"n", 37}}));
  }
}

TEST_CASE("a cumsum of floats is regrouped only in double") {
  const auto cumsum_of = [](const auto& rows) {
    const Lowered lowered(
        [&](Schedule& s) {
          s.args(rows, ops::cumsum(rows, 1));
          auto_schedule(s);
        },
        cpu::avx512());
    CHECK(lowered.is_right({{"m", 3}}));
    return lowered.text();
  };
  CHECK_THAT(cumsum_of(placeholder<float>("rows", m, 101)), says("prefixes") && says("double"));
  CHECK_THAT(cumsum_of(placeholder<float>("rows", m, 64)), !says("prefixes") && !says("double"));
  CHECK_THAT(cumsum_of(placeholder<double>("rows", m, 101)), !says("prefixes"));
}

TEST_CASE("the terms of a prefix sum may be a channel of dense pixels") {
  const auto pixels = placeholder<std::int32_t>("pixels", n, 3);
  const auto state = placeholder<std::int32_t>("state", n + 1);
  const auto first = compute("first", shape(1), [](auto) { return 0; });
  const auto step =
      compute("step", shape(n + 1), [&](auto t) { return state(t - 1) + pixels(t - 1, 1); });
  const auto totals = scan("totals", first, step, state);
  const auto out = compute("out", shape(n), [&](auto t) { return totals(t + 1); });
  const Lowered lowered([&](Schedule& s) {
    s.args(pixels, out);
    s[totals].compute_at(s[out], s[out].axis(0)).store_root();
  });
  CHECK_THAT(lowered.text(), says("prefixes"));
  for (const std::int64_t length : {0, 8, 21}) {
    CHECK(lowered.is_right({{"n", length}}, harness::dense));
    CHECK(lowered.is_right({{"n", length}}));
  }
}

TEST_CASE("a filter of the second order keeps both of its steps in registers") {
  const auto signal = placeholder<std::int32_t>("signal", n + 2);
  const auto state = placeholder<std::int32_t>("state", n + 2);
  const auto first = compute("first", shape(2), [&](auto t) { return signal(t); });
  const auto step = compute("step", shape(n + 2),
                            [&](auto t) { return signal(t) + state(t - 1) * 3 - state(t - 2); });
  const auto filtered = scan("filtered", first, step, state);
  const auto out = compute("out", shape(n), [&](auto t) { return filtered(t + 2); });
  const bool slides = GENERATE(false, true);
  const Lowered lowered([&](Schedule& s) {
    s.args(signal, out);
    if (slides) {
      s[filtered].compute_at(s[out], s[out].split(s[out].axis(0), 3)[0]).store_root();
    }
  });
  CHECK_THAT(lowered.text(), says("filtered.last[0] * 3 - filtered.last_1[0]"));
  for (const std::int64_t length : {0, 1, 2, 10}) {
    CHECK(lowered.is_right({{"n", length}}));
  }
}
