// The untyped builder: it says what the typed front end says, and refuses what that refuses.
#include <functional>
#include <optional>
#include <vector>

#include "blur_plan.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "reduce_plan.hpp"

using namespace weft;
using Axes = List<te::Value>;

namespace {

using Body = std::function<te::Value(const te::Builder&, const te::Tensor&, const te::Value&)>;

/// Why B[i] = body(builder, A, i) is refused.
std::string refusal_of(const Body& body) {
  return harness::refusal([&](Schedule& s) {
    const te::Builder b = s.builder();
    const te::Tensor A = b.placeholder("A", DataType::float32, {4});
    s.args(A, b.compute("B", {4}, [&](const Axes& i) { return body(b, A, i[0]); }));
  });
}

}  // namespace

TEST_CASE("an untyped definition lowers as its typed twin does") {
  const auto untyped = [](Schedule& s) {
    const te::Builder b = s.builder();
    const te::Value h = b.dim("H");
    const te::Value w = b.dim("W");
    const te::Tensor in = b.placeholder("in", DataType::float32, {h + 2, w + 2});
    const te::Tensor bx = b.compute("bx", {h + 2, w}, [&](const Axes& i) {
      return in(i) + in(i[0], i[1] + 1) + in(i[0], i[1] + 2);
    });
    const te::ReduceAxis r = b.reduce_axis("r", 3);
    s.args(in, b.compute("by", {h, w}, [&](const Axes& i) { return sum(bx(i[0] + r, i[1]), r); }));
    trace_of(blur::plan).replay(s);
  };
  CHECK(structural_equal(lower(untyped), lower(blur::plan)));
}

TEST_CASE("ranks and element types can be chosen at run time") {
  for (const DataType type : {DataType::int32, DataType::float64}) {
    for (int rank = 1; rank <= 3; ++rank) {
      for (int dimension = 0; dimension < rank; ++dimension) {
        const harness::Lowered lowered([&](Schedule& s) { reduce_plan(s, type, rank, dimension); });
        CHECK(lowered.function().parameters()[1].type == type);
        CHECK(lowered.is_right({{"n", 3}, {"n'", 9}, {"n''", 10}}));
      }
    }
  }
}

TEST_CASE("typed tensors and parameters reflect into the builder") {
  const auto plan = [](Schedule& s) {
    const te::Builder b = s.builder();
    const te::Tensor by = b.tensor(blur::by);
    const te::Value gain = b.value(scalar<float>("gain"));
    CHECK(by.name() == "by");
    CHECK(by.type() == data_type<float>);
    const te::Tensor out = b.compute("out", by.shape(), [&](const Axes& i) {
      return select(i[1] < b.value(blur::W) - 1, by(i) * gain, cast<float>(i[0]));
    });
    s.args(blur::in, gain, std::vector{out});
  };
  std::vector<float> out(2);
  interpret(plan)(view(std::vector<float>(12, 1), 3, 4), 2, view(out, 1, 2));
  CHECK(out == std::vector<float>{18, 0});
}

TEST_CASE("compound assignments and increments rebind a value") {
  const auto update = [](auto x) {
    x <<= 4;
    x |= 3;
    x ^= 21;
    x &= 62;
    x >>= 1;
    x %= 13;
    const auto first = x++;
    const auto second = ++x;
    const auto third = x--;
    --x;
    return x + (first * 16) + (second * 256) + (third * 4096);
  };
  std::vector<int> out(4);
  interpret([&](Schedule& s) {
    s.args(s.builder().compute("B", {4}, [&](const Axes& i) { return update(cast<int>(i[0])); }));
  })(view(out, 4));
  CHECK(out == std::vector{update(0), update(1), update(2), update(3)});
}

TEST_CASE("the builder checks types, ranks and scopes") {
  using B = const te::Builder&;
  using T = const te::Tensor&;
  using V = const te::Value&;
  CHECK_THAT(refusal_of([](B, T A, V i) { return A(i) + i; }),
             says("compute(B): + mixes float and index"));
  CHECK_THAT(refusal_of([](B, T A, V) { return A(); }),
             says("A has rank 1 but is read with 0 indices"));
  CHECK_THAT(refusal_of([](B, T A, V i) { return A(A(i)); }), says("is not an integer"));
  CHECK_THAT(refusal_of([](B, T, V i) { return i * 0.5; }),
             says("the number 0.5 is not exactly a value of the type index") && says("i / 2"));
  CHECK_THAT(refusal_of([](B, T A, V i) { return A(i) % 2; }), says("% takes integers"));
  CHECK_THAT(refusal_of([](B, T, V i) { return (0 < i) < 7; }),
             says("not exactly a value of the type bool"));
  CHECK_THAT(refusal_of([](B, T, V i) { return (i < 1) + (i < 2); }),
             says("a condition is not a number"));
  CHECK_THAT(refusal_of([](B, T, V i) { return select(i, 1, 2); }),
             says("takes a condition first"));
  CHECK_THAT(refusal_of([](B, T, V) { return te::Value(1) + 2; }), says("only plain numbers"));
  CHECK_THAT(refusal_of([](B b, T A, V) { return A(b.reduce_axis("k", 4)); }),
             says("it uses k, which is neither one of its axes nor reduced over"));
  CHECK_THAT(refusal_of([](B b, T A, V i) {
               return b.compute("inner", {4}, [&](const Axes&) { return A(i); })(i);
             }),
             says("compute(inner): it uses axis0"));
  CHECK_THAT(refusal_of([](B b, T, V i) { return b.placeholder("C", DataType::int32, {i})(0); }),
             says("it uses axis0"));
  CHECK_THAT(refusal_of([](B b, T, V i) { return b.placeholder("A", DataType::int32, {4})(i); }),
             says("two different tensors are named A"));
  CHECK_THAT(refusal_of([](B b, T, V) { return b.scalar("x", DataType::index); }),
             says("not an element type"));
  CHECK_THAT(refusal_of([](B, T, V i) { return te::Tensor()(i); }), says("is empty"));
}

TEST_CASE("a value of one plan is refused in another") {
  Schedule other(cpu::avx2());
  const te::Value n = other.builder().dim("n");
  CHECK_THAT(
      refusal_of([&](const te::Builder&, const te::Tensor&, const te::Value& i) { return i + n; }),
      says("from another plan"));
}

TEST_CASE("a tensor of an earlier plan is refused in one at the same address") {
  std::optional<Schedule> s(std::in_place, cpu::avx2());
  const te::Tensor stale = s->builder().placeholder("A", DataType::int32, {4});
  s.emplace(cpu::avx2());
  s->builder().placeholder("Z", DataType::int32, {4});
  CHECK_THROWS_WITH(stale(0), says("from another plan"));
}

TEST_CASE("a wrong position or type is an error") {
  Schedule s(cpu::avx2());
  const te::Builder b = s.builder();
  CHECK_THROWS_WITH(b.compute("B", {4}, [](const Axes& i) { return i[1]; }),
                    says("a list of 1 has no element 1"));
  CHECK_THROWS_WITH(cast(static_cast<DataType>(99), b.dim("n")),
                    says("not the value of any DataType"));
  float x = 0;
  CHECK_THROWS_WITH(view(DataType::float64, &x, {1}), says("the pointer is to float"));
}

TEST_CASE("stages are listed after those that they read") {
  Schedule s(cpu::avx2());
  blur::plan(s);
  s[blur::by].cache_read(blur::bx);
  const auto names = [](const List<Stage<>>& stages) {
    std::string text;
    for (const Stage<>& stage : stages) {
      text += std::string(stage.name().view()) + (stage.is_placeholder() ? "? " : " ");
    }
    return text;
  };
  CHECK(names(s.stages()) == "in? bx bx.cache by ");
  CHECK(names(s.stage("by").inputs()) == "bx.cache ");
  CHECK(s.stage("by").loops().size() == 5);
  CHECK_THROWS_WITH(s.stage("bz"), says("no tensor named bz"));
}
