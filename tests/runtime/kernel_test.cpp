// Calling a run-time kernel.
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "harness/catch.hpp"
#include "harness/everywhere.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;

TEST_CASE("every back end takes the same views and numbers") {
  const auto kernel = harness::everywhere([](Schedule& s) {
    const auto on = scalar<bool>("on");
    const auto offset = scalar<std::int64_t>("offset");
    const auto gain = scalar<double>("gain");
    const auto skip = dim("skip");
    const auto B = compute("B", shape(m, n), [=](auto i, auto j) {
      return select(on && j >= skip, cast<double>(A(i, j)) * gain, cast<double>(offset));
    });
    s.args(A, on, offset, gain, skip, B);
  });
  const std::vector<float> a{1, 2, 3, 4, 5, 6};
  std::vector<double> b(5, -1);
  const auto upside_down = view(&a[3], shape(2, 2), strides(-3, 1));
  const auto padded = view(b, shape(2, 2), strides(3, 1));
  kernel(upside_down, true, 7, 0.5F, 1, padded);
  CHECK(b == std::vector<double>{7, 2.5, -1, 7, 1});
  kernel(view(a, shape(2, 2), strides(0, 1)), 1, 7.0, 2, 0U, padded);
  CHECK(b == std::vector<double>{2, 4, -1, 2, 4});
  CHECK_THROWS_WITH(kernel(upside_down, 2, 7, 1, 1, padded),
                    says("argument on: the number is not exactly"));
  CHECK_THROWS_WITH(kernel(upside_down, true, 0.5, 1, 1, padded), says("argument offset"));
  CHECK_THROWS_WITH(kernel(upside_down, true, 7, 1, -1, padded), says("a dim is a whole number"));
  CHECK_THROWS_WITH(kernel(view(a, 1, 2), true, 7, 1, 1, padded), says("got 2, need 1"));
  CHECK_THROWS_WITH(kernel(view(a, 2, 2), true, 7, 1, 1, view(b, shape(2, 2), strides(1, 1))),
                    says("share memory"));
  CHECK_THROWS_WITH(kernel(padded, true, 7, 1, 1, padded), says("its elements must be float"));
}

TEST_CASE("a call with typed arguments converts each number as its parameter holds it") {
  const RuntimeKernel kernel = interpret([](Schedule& s) {
    const auto on = scalar<bool>("on");
    const auto small = scalar<std::int8_t>("small");
    const auto gain = scalar<float>("gain");
    s.args(on, small, gain, n, compute("B", shape(2), [=](auto i) {
             return select(on && i < n, cast<float>(small), gain);
           }));
  });
  std::vector<float> b(2);
  kernel(true, std::int8_t{-3}, 0.5F, std::int64_t{1}, view(b));
  CHECK(b == std::vector<float>{-3, 0.5});
  kernel.unchecked(1, -4.0, 2, 1U, view(b));
  CHECK(b == std::vector<float>{-4, 2});
  CHECK_THROWS_WITH(kernel(true, 128, 1, 1, view(b)), says("argument small: the number is not"));
  CHECK_THROWS_WITH(kernel(true, 1, 1, std::int64_t{-1}, view(b)), says("a dim is a whole number"));
  CHECK_THROWS_WITH(kernel(true, 1, view(b.data()), 1, view(b)),
                    says("gain: it is passed by value"));
  CHECK_THROWS_WITH(kernel(true, 1, 1, 1, 0.5F), says("argument B: it is a tensor"));
  CHECK_THROWS_WITH(kernel(), says("the call has 0 arguments"));
}

TEST_CASE("arguments can be listed at run time") {
  const RuntimeKernel kernel = jit([](Schedule& s) { s.args(A, S); }, harness::jit_options());
  REQUIRE(kernel.parameters().size() == 2);
  CHECK((kernel.parameters()[0].name == "A" && kernel.parameters()[0].rank == 2));
  const std::vector<float> a{1, 2, 3, 4};
  std::vector<float> sums(2);
  std::vector<AnyArgument> arguments{view(DataType::float32, a.data(), {2, 2})};
  CHECK_THROWS_WITH(kernel.call(arguments),
                    says("the call has 1 arguments, but the kernel takes 2"));
  arguments.emplace_back(view(sums));
  kernel.call(arguments);
  CHECK(sums == std::vector<float>{3, 7});
  CHECK(kernel.workspace_bytes(arguments) >= 4 * sizeof(float));
  CHECK_THROWS_WITH(kernel(arguments[0], view(DataType::float32, a.data(), {2})),
                    says("const elements"));
  CHECK_THROWS_WITH(kernel(view(DataType::float32, a.data(), {2, 2}, {1}), view(sums)),
                    says("1 strides"));
  CHECK(jit([](Schedule& s) { s.args(A, P); }, harness::jit_options()).parameters()[1].name == "P");
  CHECK_THROWS_WITH(RuntimeKernel()(1), says("is empty"));
}
