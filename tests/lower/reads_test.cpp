// Reads are proved in range, checked at the call, or refused; and indices cannot overflow.
#include <cstdint>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;

namespace {

constexpr auto X = placeholder<float>("X", n);
constexpr auto I = placeholder<std::int32_t>("I", m);
constexpr auto L = placeholder<std::int64_t>("L", m);

AnyPlan plan_of(const auto& extent, const auto& function) {
  return [=](Schedule& s) { s.args(X, I, L, compute("out", shape(extent), function)); };
}

/// Whether the plan is right, with no check at the call but that the extents match.
bool is_proved(const AnyPlan& plan) {
  const harness::Lowered lowered(plan);
  for (const detail::Requirement& requirement :
       detail::HandleAccess::of(lowered.function())->code.requirements) {
    if (!requirement.message.view().starts_with("argument ")) {
      return false;
    }
  }
  return lowered.is_right({{"n", 6}, {"m", 9}}) && lowered.is_right({{"n", 0}, {"m", 2}});
}

}  // namespace

TEST_CASE("reads are proved from ranges and guards") {
  CHECK(is_proved(plan_of(n, [](auto i) { return X(n - 1 - i) + X(i / 2) + X(max(i - 1, 0)); })));
  CHECK(is_proved(plan_of(n + 2, [](auto i) { return select(i >= 1 && i <= n, X(i - 1), 0); })));
  CHECK(is_proved(plan_of(n + 2, [](auto i) { return select(i < 1 || i > n, 0, X(i - 1)); })));
  CHECK(
      is_proved(plan_of(n, [](auto i) { return select(i == 0, 0, select(i == 1, 1, X(i - 2))); })));
  CHECK(is_proved(plan_of(m, [](auto i) { return i < n && X(i) > 0; })));
  CHECK(is_proved(plan_of(m, [](auto i) { return select(i < 2 * n, X(i / 2), 0); })));
  CHECK(is_proved(plan_of(n, [](auto i) { return X(select(i > 0, i - 1, 0)); })));
  CHECK(is_proved(plan_of(n, [](auto i) {
    const auto r = reduce_axis("r", i + 1);
    return sum(X(i - r), r);
  })));
}

TEST_CASE("a guard on a remainder narrows the quotient") {
  const harness::Lowered lowered([](Schedule& s) {
    const auto even = placeholder<float>("even", (n + 1) / 2);
    const auto odd = placeholder<float>("odd", n / 2);
    s.args(even, odd, compute("out", shape(n), [=](auto i) {
             return select(i % 2 == 0, even(i / 2), odd(i / 2));
           }));
  });
  for (const int size : {0, 1, 4, 5}) {
    CHECK(lowered.is_right({{"n", size}}));
  }
}

TEST_CASE("a tensor with no elements can be read by a stage that turns out to have none") {
  const auto none = placeholder<float>("none", 0);
  const harness::Lowered lowered([=](Schedule& s) {
    s.args(none, compute("out", shape(m), [=](auto /*i*/) { return none(0); }));
  });
  CHECK(lowered.is_right({{"m", 0}}));
  CHECK_THROWS_WITH(lowered.is_right({{"m", 1}}), says("since that tensor has no elements"));
}

TEST_CASE("a read that depends on the extents is checked at the call") {
  const harness::Lowered lowered(plan_of(m, [](auto i) { return X(i + 1); }));
  CHECK(lowered.is_right({{"m", 4}, {"n", 5}}));
  CHECK(lowered.is_right({{"m", 0}, {"n", 0}}));
  CHECK_THROWS_WITH(lowered.is_right({{"m", 4}, {"n", 4}}), says("the read of X at axis0 + 1"));

  const harness::Lowered from_end(plan_of(m, [](auto i) { return X(n - 1 - i); }));
  CHECK(from_end.is_right({{"m", 4}, {"n", 4}}));
  CHECK_THROWS_WITH(from_end.is_right({{"m", 5}, {"n", 4}}), says("below 0"));
}

TEST_CASE("a read that is always out of range is refused") {
  using harness::refusal;
  CHECK_THAT(refusal(plan_of(n, [](auto i) { return X(i + 1); })), says("out of range of [0, n)"));
  CHECK_THAT(refusal(plan_of(n, [](auto i) { return X(i - 1); })), says("X at axis0 - 1"));
  CHECK_THAT(refusal(plan_of(n, [](auto i) { return select(i >= 1, 0, X(i - 1)); })), says("X at"));
  CHECK_THAT(refusal(plan_of(n, [](auto i) { return select(i >= 1, X(i - 1), 0) + X(i - 1); })),
             says("X at axis0 - 1"));
}

TEST_CASE("an index from data needs a clamp or a guard") {
  using harness::refusal;
  const auto at = [](auto i) { return cast<IndexType>(I(i)); };
  CHECK_THAT(refusal(plan_of(m, [](auto i) { return X(I(i)); })), says("for some data; clamp"));
  CHECK_THAT(refusal(plan_of(m, [](auto i) { return X(max(I(i), 0)); })), says("for some data"));
  CHECK_THAT(refusal(plan_of(m, [](auto i) { return X(I(i) % 4); })), says("for some data"));
  CHECK(is_proved(plan_of(m, [=](auto i) { return select(at(i) >= 0 && at(i) < n, X(I(i)), 0); })));

  const auto check = [](const auto& function) {
    const harness::Lowered lowered(plan_of(m, function));
    CHECK(lowered.is_right({{"m", 20}, {"n", 4}}));
    CHECK_THROWS_AS(lowered.is_right({{"m", 20}, {"n", 0}}), Error);
  };
  check([=](auto i) { return X(clamp(at(i), 0, n - 1)); });
  check([](auto i) { return X(clamp(L(i), 0, cast<std::int64_t>(n - 1))); });
  check([](auto i) { return X(floormod(I(i), 4)); });
  check([](auto i) { return X(clamp(I(i), 0, 2) + 1); });
  check([](auto i) { return X(floormod(I(i), 2) * 2 + floormod(I(i) / 2, 2)); });
  check([=](auto i) { return X(clamp(at(i) * at(i), 0, n - 1)); });
  CHECK_THAT(refusal(plan_of(m, [](auto i) { return X(max(I(i), -1) + 1); })), says("some data"));
  check([](auto i) { return select(I(i) >= 0 && I(i) < 4, X(I(i)), 0); });
}

TEST_CASE("indices cannot overflow") {
  CHECK_THAT(harness::refusal(plan_of(m, [](auto i) { return cast<IndexType>(L(i)) * 2; })),
             says("could overflow 64 bits for some data"));

  CHECK_THAT(
      harness::refusal(plan_of(m, [](auto i) { return cast<IndexType>(I(i)) * (1LL << 40); })),
      says("could overflow 64 bits for some data"));

  // Each factor is 0 or 1, which the range of its terms alone does not show.
  const auto step = [](auto i) { return min(i + 1, n) - min(i, n); };
  CHECK(harness::refusal(plan_of(m, [=](auto i) { return step(i) * step(i + 1); })).empty());

  const auto big = dim("big");
  const auto cube = compute("cube", shape(2), [=](auto i) { return big * big * big + i; });
  const harness::Lowered lowered([&](Schedule& s) { s.args(big, cube); });
  CHECK(lowered.is_right({{"big", 1 << 20}}));
  CHECK_THROWS_WITH(lowered.is_right({{"big", 1 << 21}}), says("the extents are too large"));
}

TEST_CASE("a bit operation on a large index is checked at the call, and not refused") {
  const auto out = compute(
      "out", shape(m, n), [](auto i, auto j) { return cast<std::int64_t>(n - ((i * n + j) ^ 3)); });
  const harness::Lowered lowered([&](Schedule& s) { s.args(A, out); });
  CHECK_THAT(to_string(lowered.function()), says("require") && says("double("));
  CHECK(lowered.is_right({{"m", 3}, {"n", 5}}));
}
