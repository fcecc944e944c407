// The typed front end: its types, its names, and the mistakes that it finds by value.
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;

namespace {

template <class T, class E>
constexpr bool holds(const E& /*expression*/) {
  return std::same_as<typename E::value_type, T>;
}

constexpr auto I = placeholder<std::int32_t>("I", n);

std::string refusal_of(const auto& function) {
  const auto out = compute("out", shape(n), function);
  return harness::refusal([&](Schedule& s) { s.args(A, I, out); });
}

}  // namespace

TEST_CASE("a number takes the type of the expression beside it") {
  using namespace std;  // The same-type overloads must win over those of <algorithm>.
  static_assert(holds<float>(A(0, 0) * 0.5) && holds<float>(2 - A(0, 0)));
  static_assert(holds<int32_t>(I(0) * 2.0) && holds<IndexType>(n / 2));
  static_assert(holds<bool>(n < 3 && A(0, 0) != 0) && holds<double>(cast<double>(n)));
  static_assert(holds<float>(select(n < 3, 0, A(0, 0))) && holds<double>(select(n < 3, 1, 0.5)));
  static_assert(holds<float>(min(A(0, 0), A(1, 1))) && holds<IndexType>(max(m, n)));
  static_assert(holds<int32_t>(clamp(I(0), I(1), I(2))) && holds<int64_t>(sum(k, k)));
  static_assert(!constructible_from<bool, decltype(n < 3)>);
  CHECK(holds<int64_t>(compute("ramp", shape(n), [](auto i) { return i; })));
}

TEST_CASE("a number must be exact against an integer") {
  CHECK(refusal_of([](auto i) { return I(i) * 2.0 + INT32_MIN; }).empty());
  CHECK_THAT(refusal_of([](auto i) { return I(i) * 0.5; }),
             says("the number 0.5 is not exactly a value of the type int32"));
  CHECK_THAT(refusal_of([](auto i) { return I(i) + 3'000'000'000; }),
             says("compute(out): the number 3000000000 is"));
  CHECK_THAT(refusal_of([](auto i) { return i + UINT64_MAX; }),
             says("the number 18446744073709551615 is not exactly a value of the type index"));
  CHECK_THAT(refusal_of([](auto i) { return I(i * 0.1F); }), says("the number 0.1 is"));
  CHECK_THAT(refusal_of([](auto i) { return i * -HUGE_VAL; }), says("the number -infinity is"));
  CHECK_THAT(refusal_of([](auto i) { return i * NAN; }), says("the number NaN is"));
}

TEST_CASE("an expression or a tensor converts to no C++ number") {
  static_assert(!std::constructible_from<float, Dim> && !std::constructible_from<int, Dim>);
  static_assert(!std::convertible_to<Dim, float> && !std::convertible_to<Dim, double>);
  static_assert(!std::convertible_to<decltype(A), float>);
  static_assert(!std::constructible_from<float, te::Value>);
}

TEST_CASE("a plan can number its stages, at compile time too") {
  constexpr auto finds_stages = [] {
    Schedule s(cpu::avx2());
    const te::Builder b = s.builder();
    bool found = true;
    for (int i = 9; i <= 10; ++i) {
      const auto typed = compute(Name("typed") + i, shape(4), [](auto j) { return j; });
      const te::Tensor read = b.tensor(typed);
      b.compute(Name("untyped") + i, {4}, [&](const List<te::Value>& j) { return read(j); });
      found = found && s.stage(Name("typed") + i).name() == typed.name();
    }
    return found && s.stage("untyped10").inputs()[0].name() == "typed10" &&
           s.stage(Name("untyped") + 9).inputs()[0].name() == "typed9";
  };
  static_assert(finds_stages());
  CHECK(finds_stages());
}

TEST_CASE("a name is a tensor's identity") {
  const auto scaled = [](float factor) {
    return compute("scaled", shape(n), [=](auto i) { return A(0, i) * factor; });
  };
  CHECK(refusal_of([&](auto i) { return scaled(2)(i) + scaled(2)(i); }).empty());
  CHECK_THAT(refusal_of([&](auto i) { return scaled(2)(i) + scaled(3)(i); }),
             says("two different tensors are named scaled"));
  CHECK_THAT(refusal_of([](auto i) { return placeholder<float>("A", n)(i); }),
             says("two different tensors are named A"));
  CHECK_THAT(refusal_of([](auto /*i*/) { return scalar<float>("n"); }),
             says("two different parameters are named n"));
}

TEST_CASE("an axis belongs to its tensor or its reduction") {
  CHECK_THAT(refusal_of([](auto /*i*/) { return I(k); }), says("uses k without reducing over it"));
  CHECK_THAT(refusal_of([](auto /*i*/) { return sum(I(k), k, k); }), says("reduces twice"));
  CHECK_THAT(refusal_of([](auto /*i*/) { return sum(I(k), k) + I(k); }),
             says("uses k without reducing over it"));
  CHECK_THAT(refusal_of([](auto i) {
               return compute("inner", shape(n), [=](auto /*j*/) { return I(i); })(0);
             }),
             says("compute(inner): it uses an axis of another tensor"));
  CHECK_THAT(refusal_of([](auto i) {
               const auto r = reduce_axis("r", cast<IndexType>(I(i)));
               return sum(r, r);
             }),
             says("the length of r is not bounded by extents"));
}

TEST_CASE("arguments are complete and distinct") {
  using harness::refusal;
  CHECK_THAT(refusal([](Schedule&) {}), says("names no output"));
  CHECK_THAT(refusal([](Schedule& s) { s.args(P); }), says("placeholder A is read but is missing"));
  CHECK_THAT(refusal([](Schedule& s) { s.args(A, P, A); }), says("A is listed twice"));
  CHECK_THAT(refusal([](Schedule& s) { s.args(placeholder<float>("X", -1)); }), says("negative"));
  CHECK_THAT(refusal_of([](auto) { return scalar<float>("x"); }), says("the scalar x is used but"));
  CHECK_THAT(refusal_of([](auto) { return dim("q"); }), says("the dim q cannot be solved"));
  CHECK_THAT(refusal([](Schedule& s) {
               s.args(A, P);
               s[Q].parallel(s[Q].axis(0));
             }),
             says("Q is scheduled, but no output depends on it"));
  CHECK_THAT(refusal([](Schedule& s) {
               s.args(A, P);
               s.args(Q);
             }),
             says("called twice"));
}

TEST_CASE("a handle stands for its tensor in its own plan only") {
  Schedule first(cpu::avx2());
  const auto handle = first.tensor(R);
  CHECK(first[handle].axis(1) == first[R].axis(1));
  CHECK_THAT(harness::refusal([&](Schedule& s) { s.args(A, handle); }), says("from another plan"));
}
