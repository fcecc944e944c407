// What makes two axes, tensors or functions the same, and what keeps them apart.
#include <cstdint>
#include <tuple>
#include <vector>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;

namespace {

constexpr auto M = placeholder<float>("M", 2, 2);
constexpr auto X = placeholder<float>("X", n);

constexpr auto total(const auto& term) {
  const auto each = reduce_axis("each", 2);
  return sum(term(each), each);
}

float value_of(const auto& function) {
  const auto out = compute("out", shape(), function);
  std::vector<float> result(1);
  interpret([&](Schedule& s) { s.args(M, out); })(view(std::vector<float>{1, 2, 3, 40}, 2, 2),
                                                  view(result));
  return result[0];
}

/// An extern stage with an ordinary one after it.
constexpr auto mapped(auto function) {
  const auto call = extern_stage(
      "call", output<float>(n),
      [](View<const float, 1> in, View<float, 1> out) {
        for (std::int64_t i = 0; i < in.extents[0]; ++i) {
          out(i) = decltype(function){}(in(i));
        }
      },
      X);
  return compute("after", shape(n), [=](auto i) { return call(i) + 1; });
}

std::string refusal_of_sum(const auto& a, const auto& b) {
  return harness::refusal([&](Schedule& s) {
    s.args(X, compute("out", shape(n), [=](auto i) { return a(i) + b(i); }));
  });
}

}  // namespace

TEST_CASE("the axes of a helper that is nested in itself stay apart") {
  const float value = value_of([] {
    const auto rows =
        total([](auto a) { return total([=](auto b) { return M(a, 0) * M(b, 1); }); });
    const auto inner = total([](auto) { return total([=](auto b) { return M(b, 0) * M(b, 1); }); });
    return rows + 1000 * inner;
  });
  CHECK(value == 4 * 42 + 1000 * 2 * 122);
}

TEST_CASE("one axis serves a reduction and another inside it") {
  CHECK(value_of([] {
          const auto j = reduce_axis("j", 2);
          const auto centred = M(1, j) - sum(M(0, j), j);
          return sum(centred * centred, j);
        }) == 37 * 37);
}

TEST_CASE("extern stages of one name are one stage only if they call one function") {
  const auto twice = [](float x) { return 2 * x; };
  const auto thrice = [](float x) { return 3 * x; };
  CHECK(refusal_of_sum(mapped(twice), mapped(twice)).empty());
  CHECK_THAT(refusal_of_sum(mapped(twice), mapped(thrice)),
             says("two different tensors are named call"));
}

TEST_CASE("a function that holds data cannot be part of a constant") {
  static constexpr auto filled = [](float value) {
    return extern_stage("filled", output<float>(n), [=](View<float, 1> out) { out(0) = value; });
  };
  constexpr auto constant = filled(1);
  CHECK_THAT(refusal_of_sum(constant, X), says("captures something"));
  CHECK_THAT(refusal_of_sum(filled(1), filled(2)), says("two different tensors are named filled"));
}

TEST_CASE("a definition that has changed through a reference is refused") {
  int factor = 1;
  const auto scaled = compute("scaled", shape(n), [&](auto i) { return X(i) * factor; });
  const auto written = imperative("written", output<float>(n), [&](te::Loops& loops, auto out) {
    loops.serial("i", out.shape()[0], [&](auto i) { loops.store(out(i), factor); });
  });
  CHECK(refusal_of_sum(scaled, written).empty());
  ++factor;
  CHECK_THAT(refusal_of_sum(scaled, X), says("compute(scaled)") && says("capture by value"));
  CHECK_THAT(refusal_of_sum(written, X), says("imperative(written)") && says("capture by value"));
}

TEST_CASE("a handle keeps its type and size through whole-tensor operators") {
  const harness::Lowered lowered([](Schedule& s) {
    auto t = s.tensor(A);
    for (int link = 0; link < 12; ++link) {
      t = s.tensor(compute(Name("t") + std::to_string(link), max(t, -t) - A));
    }
    const auto copy = [](te::Loops& loops, auto in, auto out) {
      loops.serial("i", in.shape()[1], [&](auto i) { loops.store(out(i), in(0, i)); });
    };
    s.args(A, imperative("row", output<float>(t.extent<1>()), copy, t));
  });
  CHECK(lowered.is_right({{"m", 2}, {"n", 5}}));
}

TEST_CASE("a stage is found by the name of any of its outputs") {
  const auto [low, high] =
      compute("pair", shape(n), [](auto i) { return std::tuple(X(i) - 1, X(i) + 1); });
  CHECK(harness::refusal([low = low, high = high](Schedule& s) {
          s.args(X, low, high);
          CHECK(s.stage(high.name()).name() == Name("pair"));
        }).empty());
}

TEST_CASE("the names that a variant took are free again after it") {
  const harness::Lowered lowered([](Schedule& s) {
    s.args(A, S);
    const auto factor = [&](int lanes) {
      s[S].rfactor(s[S].split(k, lanes)[1]);
      const Stage<> partial = s.stage("S.partial");
      partial.parallel(partial.axis(0));
    };
    s.specialize(m == 1, [&] { factor(4); });
    factor(2);
  });
  CHECK(lowered.is_right({{"m", 1}, {"n", 9}}));
  CHECK(lowered.is_right({{"m", 2}, {"n", 9}}));
}

TEST_CASE("calls that come before args are held to the same rules") {
  CHECK_THAT(harness::refusal([](Schedule& s) {
               s[P].transform_layout(layout(1, 0));
               s.args(A, P, Q);
             }),
             says("P is an argument"));
  static constexpr auto state = placeholder<float>("state", m, n);
  static constexpr auto first = compute("first", shape(1, n), [](auto, auto j) { return X(j); });
  static constexpr auto step =
      compute("step", shape(m, n), [](auto t, auto j) { return state(t - 1, j) * 2; });
  CHECK_THAT(harness::refusal([](Schedule& s) {
               s[step].parallel(s[step].axis(0));
               s.args(X, scan("powers", first, step, state));
             }),
             says("before the plan has met its scan, powers"));
}
