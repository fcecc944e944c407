// Products of many shapes, written with `compute` and left to `auto_schedule`, beside OpenBLAS.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include <cblas.h>

#include <weft/jit.hpp>

namespace {

using namespace weft;

struct Shape {
  int m, n, k;
};

/// Which operands are stored transposed.
struct Order {
  bool a, b;
};

constexpr Shape shapes[] = {{700, 700, 700}, {257, 129, 1023}, {67, 61, 71},    {2000, 2000, 16},
                            {32, 32, 20000}, {8, 2048, 2048},  {2048, 8, 2048}, {20000, 24, 40},
                            {3, 1500, 1500}, {1500, 3, 1500},  {1, 2000, 2000}, {2000, 1, 2000}};

/// With no `shape`, the extents are dims.
AnyPlan plan_for(DataType type, Order order, const Shape* shape) {
  return [=](Schedule& s) {
    const te::Builder b = s.builder();
    const te::Value m = shape != nullptr ? shape->m : b.dim("m");
    const te::Value n = shape != nullptr ? shape->n : b.dim("n");
    const te::Value depth = shape != nullptr ? shape->k : b.dim("k");
    const auto stored = [](bool is_transposed, const te::Value& row, const te::Value& column) {
      return is_transposed ? List<te::Value>{column, row} : List<te::Value>{row, column};
    };
    const te::Tensor left = b.placeholder("A", type, stored(order.a, m, depth));
    const te::Tensor right = b.placeholder("B", type, stored(order.b, depth, n));
    const auto k = b.reduce_axis("k", depth);
    s.args(left, right, b.compute("C", {m, n}, [&](const List<te::Value>& at) {
      return sum(left(stored(order.a, at[0], k)) * right(stored(order.b, k, at[1])), k);
    }));
    auto_schedule(s);
  };
}

template <std::floating_point T>
struct Blas {
  static constexpr auto gemm = cblas_sgemm;
  static constexpr auto gemv = cblas_sgemv;
};

template <>
struct Blas<double> {
  static constexpr auto gemm = cblas_dgemm;
  static constexpr auto gemv = cblas_dgemv;
};

template <std::floating_point T>
void multiply(const Shape& shape, Order order, const T* a, const T* b, T* c) {
  const auto [m, n, k] = shape;
  const auto flag = [](bool is_transposed) { return is_transposed ? CblasTrans : CblasNoTrans; };
  const int a_row = order.a ? m : k;
  const int b_row = order.b ? k : n;
  if (n == 1) {
    Blas<T>::gemv(CblasRowMajor, flag(order.a), order.a ? k : m, a_row, 1, a, a_row, b, 1, 0, c, 1);
  } else if (m == 1) {
    Blas<T>::gemv(CblasRowMajor, flag(!order.b), order.b ? n : k, b_row, 1, b, b_row, a, 1, 0, c,
                  1);
  } else {
    Blas<T>::gemm(CblasRowMajor, flag(order.a), flag(order.b), m, n, k, 1, a, a_row, b, b_row, 0, c,
                  n);
  }
}

double seconds_of(const std::function<void()>& run) {
  run();
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// OpenBLAS's best time over ours, or NaN if the results differ.
template <std::floating_point T>
double ratio(const RuntimeKernel& kernel, const Shape& shape, Order order) {
  const std::int64_t m = shape.m;
  const std::int64_t n = shape.n;
  const std::int64_t k = shape.k;
  std::minstd_rand random;
  const auto numbers = [&](std::int64_t count) {
    std::vector<T> values(count);
    std::ranges::generate(values, [&] { return static_cast<T>(random() % 9) - 4; });
    return values;
  };
  const std::vector<T> a = numbers(m * k);
  const std::vector<T> b = numbers(k * n);
  std::vector<T> ours = numbers(m * n);
  std::vector<T> theirs = numbers(m * n);
  const auto run_ours = [&] {
    kernel(order.a ? view(a, k, m) : view(a, m, k), order.b ? view(b, n, k) : view(b, k, n),
           view(ours, m, n));
  };
  const auto run_theirs = [&] { multiply(shape, order, a.data(), b.data(), theirs.data()); };
  std::array<double, 2> best{INFINITY, INFINITY};
  for (int round = 0; round < 8; ++round) {
    best = {std::min(best[0], seconds_of(run_ours)), std::min(best[1], seconds_of(run_theirs))};
  }
  return ours == theirs ? best[1] / best[0] : NAN;
}

/// Prints a row for each shape, and returns whether all were right.
template <std::floating_point T>
bool compare(DataType type, bool is_static) {
  constexpr Order orders[] = {{false, false}, {false, true}, {true, false}, {true, true}};
  std::printf("%-8s %-9s    AB   AB'   A'B  A'B'\n", to_string(type).c_str(),
              is_static ? "static" : "with dims");
  bool is_right = true;
  for (const Shape& shape : shapes) {
    std::printf("%5d x%5d x%5d", shape.m, shape.n, shape.k);
    for (const Order order : orders) {
      const double speed =
          ratio<T>(jit(plan_for(type, order, is_static ? &shape : nullptr)), shape, order);
      is_right = is_right && !std::isnan(speed);
      std::printf(" %5.2f", speed);
    }
    std::printf("\n");
  }
  return is_right;
}

}  // namespace

int main(int argc, char** argv) {
  const bool is_static = argc > 1 && std::string(argv[1]) == "static";
  const bool floats_are_right = compare<float>(DataType::float32, is_static);
  return compare<double>(DataType::float64, is_static) && floats_are_right ? 0 : 1;
}
