// Typed operators: their types, their sizes, and their values on every back end.
#include <concepts>
#include <cstdint>
#include <vector>

#include <weft/ops.hpp>

#include "harness/catch.hpp"
#include "harness/everywhere.hpp"
#include "harness/lowered.hpp"

using namespace weft;

namespace {

constexpr auto m = dim("m");
constexpr auto X = placeholder<float>("X", m, 4);
constexpr auto W = placeholder<float>("W", 4, 8);
constexpr auto bytes = placeholder<std::int8_t>("bytes", 2, m, 6);

template <class T, std::size_t Rank, class Tensor>
constexpr bool is(const Tensor& /*tensor*/) {
  return std::same_as<typename Tensor::value_type, T> && Tensor::rank == Rank;
}

template <int Layers>
constexpr auto layers(const auto& x) {
  if constexpr (Layers == 0) {
    return x;
  } else {
    return layers<Layers - 1>(ops::softmax(x) * 2);
  }
}

}  // namespace

TEST_CASE("an operator's type and rank are in its C++ type") {
  static_assert(is<float, 2>(ops::matmul(X, W)) && is<float, 1>(ops::sum(X, 0)));
  static_assert(is<std::int32_t, 3>(ops::sum(bytes, {0, 2}, ops::keep_dims)));
  static_assert(is<std::int32_t, 3>(ops::einsum<"bij,bkj->bik">(bytes, bytes)));
  static_assert(is<std::int64_t, 2>(ops::argmax(bytes)) && is<bool, 0>(ops::reduce_any(X)));
  static_assert(is<float, 4>(ops::gather(X, bytes)) && is<float, 3>(ops::pack(W, 8)));
  static_assert(sizeof(layers<8>(X)) < 9 * sizeof(layers<1>(X)));
  CHECK(ops::pad(ops::transpose(X, {1, 0}), {0, 1}, {2, 0}).name() ==
        Name("pad(transpose(X, [1 0]), [0 1], [2 0], 0, 0)"));
}

TEST_CASE("operators compose with each other and with a compute, and fuse") {
  static constexpr auto plan = [](Schedule& s) {
    const auto [low, high] = ops::split<2>(ops::relu(ops::matmul(X, W)), 1);
    const auto both = ops::reshape(ops::concatenate(0, high, low), shape(2, m, 4));
    s.args(X, W, compute("out", both.shape(), [=](auto h, auto i, auto j) {
             return both(h, i, j) + cast<float>(h);
           }));
    auto_schedule(s);
  };
  const std::vector<float> x{1, 0, 0, 0, 0, -1, 0, 2};
  std::vector<float> w(32);
  for (int i = 0; i < 32; ++i) {
    w[i] = static_cast<float>(i - 4);
  }
  std::vector<float> out(16);
  harness::everywhere(plan)(view(x, 2, 4), view(w, 4, 8), view(out, 2, 2, 4));
  CHECK(out == std::vector<float>{0, 1, 2, 3, 40, 41, 42, 43, 1, 1, 1, 1, 37, 38, 39, 40});
}

TEST_CASE("a typed operator with mismatched shapes names itself") {
  CHECK_THAT(harness::refusal([](Schedule& s) { s.args(X, W, ops::relu(ops::matmul(W, W))); }),
             says("matmul(W, W): the inner extents of W and W must be equal, but are 8 and 4"));
}

TEST_CASE("a backward kernel is compiled like any other") {
  constexpr auto backward = compile([](Schedule& s) {
    const auto x = placeholder<float>("x", dim("n"), 2);
    const auto w = placeholder<float>("w", 2, 2);
    const auto bias = compute("bias", shape(2), [](auto j) { return cast<float>(j) / 2; });
    s.args(x, w, ops::gradient(ops::relu(ops::matmul(x, w, bias)), w));
    auto_schedule(s);
  });
  const std::vector<float> x{1, 2, 3, -4};
  const std::vector<float> w{1, 1, 1, -1};
  std::vector<float> gradient(4);
  backward(view(x, 2, 2), view(w, 2, 2), view(gradient, 2, 2));
  CHECK(gradient == std::vector<float>{1, 3, 2, -4});
}
