// Which loops an intrinsic replaces, and how a mismatch is reported.
#include <string>
#include <tuple>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using harness::Lowered;
using harness::refusal;

namespace {

using In = View<const float, 1>;

int calls = 0;

/// z = x + y, `width` wide.
auto vector_add(int width) {
  const auto x = placeholder<float>("x", width);
  const auto y = placeholder<float>("y", width);
  const auto z = compute("z", shape(width), [=](auto i) { return x(i) + y(i); });
  return tensor_intrinsic("vector_add", z, std::tuple(x, y), [](In a, In b, View<float, 1> c) {
    ++calls;
    for (int i = 0; i < c.extents[0]; ++i) {
      c(i) = a(i) + b(i);
    }
  });
}

/// Uses the names that the intrinsic does.
AnyPlan add_plan(int extent, int factor, int width, const auto& operation) {
  return [=](Schedule& s) {
    const auto x = placeholder<float>("x", extent);
    const auto y = placeholder<float>("y", 2 * extent);
    const auto z = compute("z", shape(extent), [&](auto i) { return operation(x, y, i); });
    s.args(x, y, z);
    s[z].tensorize(s[z].split(s[z].axis(0), factor)[1], vector_add(width));
  };
}

constexpr auto plain_add = [](auto x, auto y, auto i) { return x(i) + y(i); };

constexpr auto terms = placeholder<float>("terms", 4);
constexpr auto r = reduce_axis("r", 4);
constexpr auto total = compute("total", shape(), [] { return sum(terms(r), r); });
constexpr auto add_four = [](In a, View<float, 0> to) {
  ++calls;
  to() += a(0) + a(1) + a(2) + a(3);
};
constexpr auto clear = [](View<float, 0> to) { to() = 0; };
constexpr auto sum_four = [](In a, View<float, 0> to) {
  clear(to);
  add_four(a, to);
};

}  // namespace

TEST_CASE("a 16-wide intrinsic is called twice for 32 elements") {
  const Lowered lowered(add_plan(32, 16, 16, plain_add));
  CHECK(lowered.text() ==
        "for i.o < 2:\n  call vector_add(x[i.o * 16 : 16], y[i.o * 16 : 16], out z[i.o * 16 : "
        "16])\n");
  calls = 0;
  CHECK(lowered.is_right());
  CHECK(calls == 2);
}

TEST_CASE("a ragged tile keeps its plain loops") {
  calls = 0;
  CHECK(Lowered(add_plan(131, 128, 128, plain_add)).is_right());
  CHECK(calls == 1);
  CHECK(Lowered(add_plan(3, 16, 16, plain_add)).is_right());
  CHECK(calls == 1);
}

TEST_CASE("a factor past the extent matches an intrinsic of that extent") {
  calls = 0;
  CHECK(Lowered(add_plan(16, 128, 16, plain_add)).is_right());
  CHECK(calls == 1);
}

TEST_CASE("a factor that shrinks to match the intrinsic may equal another of its extents") {
  const auto plan = [](Schedule& s) {
    const auto block = placeholder<float>("block", 4, 16);
    const auto copy = tensor_intrinsic(
        "copy", compute("copied", shape(4, 16), [&](auto i, auto j) { return block(i, j); }),
        std::tuple(block), [](View<const float, 2> from, View<float, 2> to) {
          ++calls;
          for (int i = 0; i < 64; ++i) {
            to(i / 16, i % 16) = from(i / 16, i % 16);
          }
        });
    const auto in = placeholder<float>("in", 4, 32);
    const auto out = compute("out", in.shape(), [&](auto i, auto j) { return in(i, j); });
    s.args(in, out);
    s[out].tensorize(s[out].tile(s[out].axis(0), s[out].axis(1), 16, 16)[2], copy);
  };
  calls = 0;
  CHECK(Lowered(plan).is_right());
  CHECK(calls == 2);
}

TEST_CASE("a blocked reduction is reset once and updated for each block") {
  for (const bool accumulates : {false, true}) {
    const Lowered lowered([&](Schedule& s) {
      s.args(A, S);
      const auto [ko, ki] = s[S].split(k, 4);
      s[S].tensorize(ki,
                     tensor_intrinsic("four", total, std::tuple(terms), sum_four, clear, add_four));
      if (accumulates) {
        s[S].reorder(ko, s[S].axis(0)).cache_write(ko);
      }
    });
    calls = 0;
    CHECK(lowered.is_right({{"m", 3}, {"n", 14}}));
    CHECK(calls == 9);
    CHECK(lowered.is_right({{"m", 3}, {"n", 0}}));
  }
}

TEST_CASE("loops that do not match are refused, with the difference") {
  CHECK_THAT(refusal(add_plan(32, 8, 16, plain_add)),
             says("the spatial loops have the extents [8], and the intrinsic's are [16]"));
  CHECK_THAT(refusal(add_plan(32, 16, 16, [](auto x, auto y, auto i) { return x(i) * y(i); })),
             says("the stage has x[i.o * 16 + i.i] * y[i.o * 16 + i.i] where the intrinsic has "
                  "x[i.i] + y[i.i]"));
  CHECK_THAT(refusal(add_plan(32, 16, 16, [](auto x, auto y, auto i) { return x(i) + y(2 * i); })),
             says("the stage has y[i.o * 32 + i.i * 2] where the intrinsic has y[i.i]"));
  const auto reduction = [](const auto& tensor, const auto& intrinsic) {
    return refusal([&](Schedule& s) {
      s.args(A, tensor);
      s[tensor].tensorize(s[tensor].split(k, 4)[1], intrinsic);
    });
  };
  const auto body_only = tensor_intrinsic("four", total, std::tuple(terms), sum_four);
  CHECK_THAT(reduction(S, body_only), says("give it a reset and an update"));
  CHECK_THAT(reduction(compute("most", shape(m), [](auto i) { return reduce_max(A(i, k), k); }),
                       body_only),
             says("do not reduce in the same way"));
  CHECK_THAT(reduction(S, tensor_intrinsic("four", total, std::tuple(), clear)),
             says("reads terms, which is not among its buffers"));
}
