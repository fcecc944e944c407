// Eigen. Only its products have threads, so the rest is called on a part for each.
#include <array>
#include <cmath>
#include <cstdint>
#include <string>

#include <Eigen/Core>

#include "contest.hpp"
#include "peers/threads.hpp"

namespace contest {
namespace {

template <int Side = Eigen::Dynamic>
using Matrix = Eigen::Map<Eigen::Matrix<float, Side, Side, Eigen::RowMajor>, Eigen::Aligned32>;
using Row = Eigen::Map<Eigen::ArrayXf, Eigen::Aligned32>;

template <int Side = Eigen::Dynamic>
void multiply(Problem& p) {
  const Matrix<Side> a(p.in(0), p.size[0], p.size[2]);
  const Matrix<Side> b(p.in(1), p.size[2], p.size[1]);
  Matrix<Side> c(p.out(), p.size[0], p.size[1]);
  if constexpr (Side == Eigen::Dynamic) {
    c.noalias() = a * b;
  } else {
    c = a.lazyProduct(b);
  }
}

/// `each(problem, input row, position)` is called for each row.
template <class Each>
void enter_by_rows(const char* workload, const Each& each) {
  enter(workload, "eigen", [=](Problem& p, int threads) -> Run {
    return [=, &p] {
      in_parts(p.size[0], threads, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t i = begin; i < end; ++i) {
          each(p, Row(p.in(0) + i * p.size[1], p.size[1]), i);
        }
      });
    };
  });
}

Row out_row(Problem& p, std::int64_t i) { return {p.out() + i * p.size[1], p.size[1]}; }

}  // namespace

void enter_eigen() {
  note_version("eigen", std::string(EIGEN_VERSION_STRING "; ") + Eigen::SimdInstructionSetsInUse());
  enter_plain("gemm", "eigen", multiply<>);
  enter("gemm_small", "eigen", [](Problem& p, int) -> Run {
    if (p.size[0] == 8) {
      return [&p] { multiply<8>(p); };
    }
    return [&p] { p.size[0] == 16 ? multiply<16>(p) : multiply<>(p); };
  });
  enter_plain("gemm_bias_relu", "eigen", [](Problem& p) {
    multiply<>(p);
    for (std::int64_t i = 0; i < p.size[0]; ++i) {
      out_row(p, i) = (out_row(p, i) + Row(p.in(2), p.size[1])).max(0);
    }
  });
  enter_by_rows("softmax", [](Problem& p, const Row& x, std::int64_t i) {
    Row y = out_row(p, i);
    y = (x - x.maxCoeff()).exp();
    y *= 1 / y.sum();
  });
  enter_by_rows("layernorm", [](Problem& p, const Row& x, std::int64_t i) {
    const float mean = x.mean();
    const float scale = 1 / std::sqrt((x - mean).square().mean() + 1e-5F);
    out_row(p, i) = (x - mean) * scale * Row(p.in(1), x.size()) + Row(p.in(1) + x.size(), x.size());
  });
  enter_by_rows("argmax", [](Problem& p, const Row& x, std::int64_t i) {
    x.maxCoeff(p.result.data<std::int64_t>() + i);
  });
  enter("sum", "eigen", [](Problem& p, int threads) -> Run {
    return [=, &p] {
      std::array<float, 2> parts{};
      in_parts(p.size[0], threads, [&](std::int64_t begin, std::int64_t end) {
        parts[begin == 0 ? 0 : 1] = Row(p.in(0) + begin, end - begin).sum();
      });
      *p.out() = parts[0] + parts[1];
    };
  });
  enter("elementwise", "eigen", [](Problem& p, int threads) -> Run {
    return [=, &p] {
      in_parts(p.size[0], threads, [&](std::int64_t begin, std::int64_t end) {
        const auto part = [&](float* data) { return Row(data + begin, end - begin); };
        part(p.out()) = 1.5F + part(p.in(0)) - part(p.in(1)) * part(p.in(2)) / part(p.in(3));
      });
    };
  });
}

}  // namespace contest
