// Scans, opaque stages, declared buffers and the storage primitives, on every back end.
#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <functional>
#include <numeric>
#include <tuple>
#include <vector>

#include <sys/wait.h>
#include <unistd.h>

#include <weft/runtime/jit/process.hpp>

#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "harness/everywhere.hpp"
#include "harness/lowered.hpp"

using namespace harness;
using namespace weft;

namespace {

using Floats = std::vector<float>;

constexpr auto m = dim("m");
constexpr auto n = dim("n");
constexpr auto X = placeholder<float>("X", n);
constexpr auto A = placeholder<float>("A", m, n);

constexpr auto declared_plan = [](Schedule& s) {
  const auto bias = placeholder<float>("bias", m, n);
  const auto out = compute("out", A + bias);
  s.args(A, bias, out);
  s.declare(A).strides(1, m).offset(2).alignment(16);
  s.declare(bias).broadcast();
  s[out].vectorize(s[out].axis(1));
};

}  // namespace

TEST_CASE("a scan gives running sums") {
  Floats result = poison<float>(3L * 9);
  everywhere([](Schedule& s) {
    const auto state = placeholder<float>("state", m, n);
    const auto first = compute("first", shape(1, n), [](auto, auto j) { return A(0, j); });
    const auto step =
        compute("step", shape(m, n), [=](auto t, auto j) { return state(t - 1, j) + A(t, j); });
    s.args(A, scan("sums", first, step, state));
    s[step].vectorize(s[step].axis(1));
  })(view(Floats(3L * 9, 2), 3, 9), view(result, 3, 9));
  CHECK(result == tabulate<float>(3L * 9, [](std::int64_t i) { return 2 * (i / 9 + 1); }));
}

TEST_CASE("an extern stage runs inside a pipeline") {
  Floats result = poison<float>(4);
  everywhere([](Schedule& s) {
    const auto start = scalar<float>("start");
    const auto both = extern_stage(
        "prefix", std::tuple(output<float>(n), output<std::int32_t>()),
        [](View<const float, 1> values, float first, View<float, 1> sums,
           View<std::int32_t, 0> count) {
          std::exclusive_scan(values.data, values.data + values.extents[0], sums.data, first);
          count() = static_cast<std::int32_t>(values.extents[0]);
        },
        X * 2, start);
    s.args(X, start, compute("out", std::get<0>(both) + cast<float>(std::get<1>(both))));
  })(view(Floats{1, 2, 3, 4}), 10, view(result));
  CHECK(result == Floats{14, 16, 20, 26});
}

TEST_CASE("the loop builder's loops of each kind give the right values") {
  const Floats input = numbers<float>(3L * 11);
  Floats result = poison<float>(3L * 11);
  everywhere([](Schedule& s) {
    s.args(A, imperative(
                  "out", output<float>(m, n),
                  [](te::Loops& loops, auto a, auto out) {
                    loops.parallel("y", a.shape()[0], [&](auto y) {
                      const te::Buffer gain = loops.local("gain", DataType::float32, {}, 1);
                      loops.unrolled("r", 3, [&](auto) { loops.store(gain(), gain() * 2); });
                      loops.vectorized("x", a.shape()[1], [&](auto x) {
                        loops.when(
                            x < 9, [&] { loops.store(out(y, x), a(y, x) * gain()); },
                            [&] { loops.store(out(y, x), -1); });
                      });
                    });
                  },
                  A));
  })(view(input, 3, 11), view(result, 3, 11));
  CHECK(result ==
        tabulate<float>(3L * 11, [&](std::int64_t i) { return i % 11 < 9 ? input[i] * 8 : -1; }));
}

TEST_CASE("131 elements take one call of a 128-wide intrinsic") {
  static int calls = 0;
  Floats result = poison<float>(131);
  everywhere([](Schedule& s) {
    const auto x = placeholder<float>("x", 128);
    const auto negate = tensor_intrinsic(
        "negate", -x, std::tuple(x), [](View<const float, 1> from, View<float, 1> to) {
          ++calls;
          std::transform(from.data, from.data + 128, to.data, std::negate());
        });
    const auto out = compute("out", -X);
    s.args(X, out);
    s[out].tensorize(s[out].split(s[out].axis(0), 128)[1], negate);
  })(view(Floats(131, 5)), view(result));
  CHECK(result == Floats(131, -5));
  CHECK(calls == 4);  // The interpreter, the JIT, and twice the compiled kernel
}

TEST_CASE("a declared buffer is read as declared, and the call checks the promise") {
  alignas(16) const std::array<float, 12> columns{0, 0, 1, 2, 3, 4, 5, 6};
  const auto by_columns = [&](int start, int step) {
    return view(&columns.at(start), shape(2, 3), strides(1, step));
  };
  const auto kernel = everywhere(declared_plan);
  Floats result(6);
  kernel(by_columns(0, 2), view(Floats{10, 20, 30}, 1, 3), view(result, 2, 3));
  CHECK(result == Floats{11, 23, 35, 12, 24, 36});
  kernel(by_columns(0, 2), view(Floats{10, 20}, 2, 1), view(result, 2, 3));
  CHECK(result == Floats{11, 13, 15, 22, 24, 26});
  CHECK_THROWS_WITH(kernel(by_columns(0, 3), view(Floats{10}, 1, 1), view(result, 2, 3)),
                    says("argument A: stride 1 must equal m, as declared: got 3, need 2"));
  CHECK_THROWS_WITH(kernel(by_columns(1, 2), view(Floats{10}, 1, 1), view(result, 2, 3)),
                    says("argument A") && says("16"));
  CHECK_THROWS_WITH(kernel(by_columns(0, 2), view(Floats{1, 2}, 1, 2), view(result, 2, 3)),
                    says("argument bias: extent 1 must equal n, as in A, or 1"));
}

TEST_CASE("windows, double buffers, masks, prefetches and variants work together") {
  const auto kernel = everywhere([](Schedule& s) {
    const auto twice = compute("twice", A * 2);
    const auto rows = compute("rows", shape(m, n), [=](auto i, auto j) {
      return with_border(twice, Border::clamp)(i - 1, j) + twice(i, j);
    });
    s.args(A, rows);
    const Axis row = s[rows].axis(0);
    s[rows].vectorize(s[rows].split(s[rows].axis(1), 8, Tail::masked)[1]).prefetch(A, row);
    s[twice].compute_at(s[rows], row).storage_align(s[twice].axis(0), 16, 0);
    s.specialize(m < 3, [&] { s[twice].double_buffer(); });
    s[twice].store_root();
  });
  for (const std::int64_t height : {2, 7}) {
    const Floats input = numbers<float>(height * 11);
    Floats result = poison<float>(height * 11);
    kernel(view(input, height, 11), view(result, height, 11));
    CHECK(result == tabulate<float>(height * 11, [&](std::int64_t i) {
            return 2 * (input[i] + input[i < 11 ? i : i - 11]);
          }));
  }
}

TEST_CASE("bounds checks stop an unchecked call before it reads outside a view") {
  constexpr auto kernel = compile([](Schedule& s) {
    s.options().check_bounds = true;
    const auto Y = placeholder<float>("Y", n);
    s.args(X, Y, X + Y);
  });
  const Floats input(4, 1);
  Floats result(4);
  kernel(view(input), view(input), view(result));
  CHECK(result == Floats(4, 2));

  std::array<int, 2> errors{};
  REQUIRE(pipe(errors.data()) == 0);
  if (fork() == 0) {
    static_cast<void>(std::signal(SIGABRT, SIG_DFL));
    dup2(errors[1], STDERR_FILENO);
    kernel.unchecked(view(input), view(input.data(), 3), view(result));
    _exit(0);
  }
  close(errors[1]);
  CHECK_THAT(detail::platform::drain(errors[0]), says("weft: Y: index 3 is outside [0, 3)"));
  close(errors[0]);
  int status = 0;
  wait(&status);
  CHECK(WIFSIGNALED(status));
}
