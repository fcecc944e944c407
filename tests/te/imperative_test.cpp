// The loop builder: the statements that it makes, and the code that it refuses.
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using te::Value;

namespace {

using Code = std::function<void(te::Loops&, const te::Tensor& a, const te::Buffer& out)>;

AnyPlan plan_of(const Code& code) {
  return [=](Schedule& s) { s.args(A, imperative("out", output<float>(m, n), code, P)); };
}

std::string refusal_of(const Code& code) { return harness::refusal(plan_of(code)); }

}  // namespace

TEST_CASE("each loop keeps its kind") {
  const AnyPlan plan = plan_of([](te::Loops& loops, const te::Tensor& a, const te::Buffer& out) {
    loops.parallel("y", a.shape()[0], [&](const Value& y) {
      loops.vectorized("x", a.shape()[1], [&](const Value& x) { loops.store(out(y, x), 0); });
      loops.unrolled("r", 1, 4, [&](const Value& r) {
        loops.vectorized("z", a.shape()[1], [&](const Value& z) {
          loops.store(out(y, z), out(y, z) + a(y, z) * cast<float>(r));
        });
      });
    });
  });
  CHECK_THAT(harness::plain_loops(plan), says(R"(parallel for y < m:
  vectorized for x < n:
    out[y, x] = 0.0
  unrolled for r < 3:
    vectorized for z < n:
      out[y, z] = out[y, z] + P[y, z] * float(r + 1)
)"));
  const harness::Lowered lowered(plan);
  CHECK_THAT(lowered.text(), says("parallel for y") && says("unrolled for r") && says(" : 8]"));
  CHECK(lowered.is_right({{"m", 3}, {"n", 19}}));
}

TEST_CASE("conditions, lets and local buffers sort the rows") {
  const AnyPlan plan = plan_of([](te::Loops& loops, const te::Tensor& a, const te::Buffer& out) {
    const Value width = a.shape()[1];
    loops.parallel("y", a.shape()[0], [&](const Value& y) {
      const te::Buffer row = loops.local("row", DataType::float32, {width});
      loops.serial("x", width, [&](const Value& x) { loops.store(row(x), a(y, x)); });
      loops.serial("i", width, [&](const Value& i) {
        loops.serial("j", i + 1, width, [&](const Value& j) {
          loops.when(row(j) < row(i), [&] {
            const Value kept = loops.let(row(i));
            loops.store(row(i), row(j));
            loops.store(row(j), kept);
          });
        });
        loops.store(out(y, i), row(i));
      });
    });
  });
  std::vector<float> sorted(6);
  interpret(plan)(view(std::vector<float>{3, 1, 2, 0, 9, -4}, 2, 3), view(sorted, 2, 3));
  CHECK(sorted == std::vector<float>{1, 2, 3, -4, 0, 9});
  CHECK(harness::Lowered(plan).is_right({{"m", 4}, {"n", 6}}));
}

TEST_CASE("a loop's ends can come from data") {
  const auto ends = placeholder<std::int32_t>("ends", m + 1);
  const auto values = placeholder<float>("values", n);
  const auto sums = imperative(
      "sums", output<float>(m),
      [](te::Loops& loops, const te::Tensor& end, const te::Tensor& value, const te::Buffer& out) {
        const auto at = [&](const Value& i) {
          return clamp(cast<IndexType>(end(i)), 0, value.shape()[0]);
        };
        loops.parallel("i", out.shape()[0], [&](const Value& i) {
          loops.store(out(i), 0);
          loops.serial("k", at(i), at(i + 1),
                       [&](const Value& j) { loops.store(out(i), out(i) + value(j)); });
        });
      },
      ends, values);
  std::vector<float> result(3);
  interpret([&](Schedule& s) { s.args(ends, values, sums); })(
      view(std::vector{0, 2, 2, 99}), view(std::vector<float>{1, 2, 3, 4}), view(result));
  CHECK(result == std::vector<float>{3, 0, 7});
}

TEST_CASE("code that could race, or reach outside a buffer, is refused") {
  CHECK_THAT(refusal_of([](te::Loops& loops, const te::Tensor& a, const te::Buffer& out) {
               loops.vectorized("x", 1, a.shape()[1],
                                [&](const Value& x) { loops.store(out(0, x), out(0, x - 1)); });
             }),
             says("iterations of the vectorized loop x may meet in out"));
  CHECK_THAT(refusal_of([](te::Loops& loops, const te::Tensor& a, const te::Buffer& out) {
               loops.parallel("y", a.shape()[0],
                              [&](const Value& y) { loops.store(out(y / 2, 0), a(y, 0)); });
             }),
             says("iterations of the parallel loop y may meet in out"));
  CHECK_THAT(refusal_of([](te::Loops& loops, const te::Tensor& a, const te::Buffer& out) {
               loops.store(out(cast<IndexType>(a(0, 0)), 0), 1);
             }),
             says("imperative(out): the access of out") && says("may be out of range"));
  // What the test saw is gone by the time of the second store.
  CHECK_THAT(refusal_of([](te::Loops& loops, const te::Tensor& a, const te::Buffer& out) {
               const te::Buffer place = loops.local("place", DataType::int32);
               const Value index = cast<IndexType>(place());
               loops.when(0 <= index && index < a.shape()[0], [&] {
                 loops.store(place(), 1000);
                 loops.store(out(index, 0), 1);
               });
             }),
             says("may be out of range"));
}

TEST_CASE("code that misuses a value or a buffer is refused") {
  CHECK_THAT(refusal_of([](te::Loops& loops, const te::Tensor& a, const te::Buffer&) {
               loops.store(a(0, 0), 1);
             }),
             says("store to an element of an output"));
  CHECK_THAT(refusal_of([](te::Loops& loops, const te::Tensor&, const te::Buffer& out) {
               Value escaped;
               loops.serial("x", 3, [&](const Value& x) { escaped = x; });
               loops.store(out(0, escaped), 1);
             }),
             says("it uses x outside the block that has it"));
  CHECK_THAT(refusal_of([](te::Loops& loops, const te::Tensor& a, const te::Buffer& out) {
               loops.unrolled("x", a.shape()[1],
                              [&](const Value& x) { loops.store(out(0, x), 1); });
             }),
             says("needs a constant extent"));
  CHECK_THAT(refusal_of([](te::Loops& loops, const te::Tensor& a, const te::Buffer& out) {
               loops.store(out(0, 0), a.shape()[0]);
             }),
             says("a stored value must be float"));
}

TEST_CASE("two different pieces of code cannot share a name") {
  const auto filled = [](float value) {
    return imperative("filled", output<float>(),
                      [=](te::Loops& loops, const te::Buffer& out) { loops.store(out(), value); });
  };
  const auto total = [&](float other) { return compute("total", filled(1) + filled(other)); };
  CHECK(harness::refusal([&](Schedule& s) { s.args(total(1)); }).empty());
  CHECK_THAT(harness::refusal([&](Schedule& s) { s.args(total(2)); }),
             says("two different tensors are named filled"));
}
