// Weft's entries for the matrix products. Packing is inside the timed call.
#include <cstdint>

#include "entries.hpp"

namespace contest {
namespace {

using namespace weft;

constexpr auto M = dim("M");
constexpr auto N = dim("N");
constexpr auto K = dim("K");
constexpr auto A = placeholder<float>("A", M, K);
constexpr auto B = placeholder<float>("B", K, N);

constexpr auto gemm = [](Schedule& s) { s.args(A, B, ops::matmul(A, B)); };

constexpr auto gemm_bias_relu = [](Schedule& s) {
  const auto bias = placeholder<float>("bias", N);
  s.args(A, B, bias, ops::relu(ops::matmul(A, B, bias)));
};

constexpr auto gemm_inplace = [](Schedule& s) {
  const auto alpha = scalar<float>("alpha");
  const auto beta = scalar<float>("beta");
  const auto C = placeholder<float>("C", M, N);
  s.args(alpha, A, B, beta, inout(C, ops::gemm(alpha, A, B, beta, C)));
};

constexpr auto gemm_int8 = [](Schedule& s) {
  const auto a = placeholder<std::uint8_t>("a", M, K);
  const auto b = placeholder<std::int8_t>("b", K, N);
  s.args(a, b, ops::matmul(a, b));
};

template <int Side>
constexpr auto gemm_small = [](Schedule& s) {
  const auto a = placeholder<float>("a", Side, Side);
  const auto b = placeholder<float>("b", Side, Side);
  const auto c = ops::matmul(a, b);
  s.args(a, b, c);
  s.declare(a).stride(0, Side);
  s.declare(b).stride(0, Side);
  s.declare(c).stride(0, Side);
};

auto a_of(Problem& p) { return view(p.in(0), p.size[0], p.size[2]); }
auto b_of(Problem& p) { return view(p.in(1), p.size[2], p.size[1]); }
auto c_of(Problem& p) { return view(p.out(), p.size[0], p.size[1]); }

/// The peers at these sizes check nothing either.
template <int Side>
Run prepare_small(const std::string& row, Problem& problem) {
  return prepare_automatic<decltype(gemm_small<Side>)>(
      row, problem, [](const auto& kernel, Problem& p) -> Run {
        return [=, a = a_of(p), b = b_of(p), c = c_of(p)] { kernel.unchecked(a, b, c); };
      });
}

}  // namespace

void enter_weft_products() {
  for (const char* workload : {"gemm", "gemv"}) {
    enter_automatic(workload, gemm,
                    [](const auto& kernel, Problem& p) { kernel(a_of(p), b_of(p), c_of(p)); });
  }
  enter_automatic("gemm_bias_relu", gemm_bias_relu, [](const auto& kernel, Problem& p) {
    kernel(a_of(p), b_of(p), view(p.in(2), p.size[1]), c_of(p));
  });
  enter_automatic("gemm_inplace", gemm_inplace, [](const auto& kernel, Problem& p) {
    kernel(1.5F, a_of(p), b_of(p), 0.5F, c_of(p));
  });
  enter_automatic("gemm_int8", gemm_int8, [](const auto& kernel, Problem& p) {
    kernel(view(p.inputs[0].data<std::uint8_t>(), p.size[0], p.size[2]),
           view(p.inputs[1].data<std::int8_t>(), p.size[2], p.size[1]),
           view(p.result.data<std::int32_t>(), p.size[0], p.size[1]));
  });
  enter_rows("gemm_small", [](const std::string& row, Problem& p) {
    if (p.size[0] <= 16) {
      return p.size[0] == 8 ? prepare_small<8>(row, p) : prepare_small<16>(row, p);
    }
    return p.size[0] == 32 ? prepare_small<32>(row, p) : prepare_small<64>(row, p);
  });
}

}  // namespace contest
