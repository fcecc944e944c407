// Plain loops, left to the compiler.
#include <algorithm>
#include <cstdint>

#include "contest.hpp"
#include "peers/threads.hpp"

namespace contest {
namespace {

using Size = std::int64_t;

template <int Side>
void multiply(const float* __restrict a, const float* __restrict b, float* __restrict c) {
  for (Size i = 0; i < Side; ++i) {
    float row[Side] = {};
    for (Size k = 0; k < Side; ++k) {
      for (Size j = 0; j < Side; ++j) {
        row[j] += a[i * Side + k] * b[k * Side + j];
      }
    }
    std::copy_n(&row[0], Side, c + i * Side);
  }
}

template <int Side>
Run small_product(Problem& p) {
  return [a = p.in(0), b = p.in(1), c = p.out()] { multiply<Side>(a, b, c); };
}

/// `part(problem, begin, end)` does a part of the first extent.
void enter_in_parts(const char* workload, void (*part)(Problem&, Size, Size)) {
  enter(workload, "loops", [=](Problem& p, int threads) -> Run {
    return [=, &p] {
      in_parts(p.size[0], threads, [&](Size begin, Size end) { part(p, begin, end); });
    };
  });
}

void elementwise(Problem& p, Size begin, Size end) {
  const float* const in[] = {p.in(0), p.in(1), p.in(2), p.in(3)};
  float* __restrict out = p.out();
  for (Size i = begin; i < end; ++i) {
    out[i] = 1.5F + in[0][i] - in[1][i] * in[2][i] / in[3][i];
  }
}

void argmax(Problem& p, Size begin, Size end) {
  for (Size i = begin; i < end; ++i) {
    const float* row = p.in(0) + i * p.size[1];
    p.result.data<Size>()[i] = std::max_element(row, row + p.size[1]) - row;
  }
}

void blur(Problem& p, Size begin, Size end) {
  const Size n = p.size[1];
  for (Size y = begin; y < end; ++y) {
    const float* in = p.in(0) + y * (n + 2);
    float* __restrict out = p.out() + y * n;
    const auto row = [&](Size at) { return in[at] + in[at + 1] + in[at + 2]; };
    for (Size x = 0; x < n; ++x) {
      out[x] = row(x) + row(x + n + 2) + row(x + 2 * (n + 2));
    }
  }
}

}  // namespace

void enter_loops() {
  note_version("loops", WEFT_BENCHMARK_CXX " " __VERSION__);
  enter("gemm_small", "loops", [](Problem& p, int /*threads*/) {
    if (p.size[0] <= 16) {
      return p.size[0] == 8 ? small_product<8>(p) : small_product<16>(p);
    }
    return p.size[0] == 32 ? small_product<32>(p) : small_product<64>(p);
  });
  enter_in_parts("elementwise", elementwise);
  enter_in_parts("argmax", argmax);
  enter_in_parts("blur", blur);
}

}  // namespace contest
