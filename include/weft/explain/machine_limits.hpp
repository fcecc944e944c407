// Measures the two roofs of this machine, with small kernels of Weft's own.
#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/abi/executor.hpp>
#include <weft/abi/view.hpp>
#include <weft/dsl/operators.hpp>
#include <weft/dsl/reduce.hpp>
#include <weft/runtime/jit/jit.hpp>
#include <weft/schedule/automatic.hpp>
#include <weft/schedule/schedule.hpp>
#include <weft/target/host.hpp>

namespace weft::detail::explaining {

using Clock = std::chrono::steady_clock;

/// The seconds of the fastest of at least two calls, which together take about `budget`.
double fastest_call(const std::invocable auto& call, Clock::duration budget) {
  const Clock::time_point deadline = Clock::now() + budget;
  Clock::duration fastest = Clock::duration::max();
  // Short calls are timed in batches, since reading the clock takes as long as they do.
  constexpr std::chrono::microseconds shortest_batch{20};
  std::int64_t batch = 1;
  for (int round = 0; round < 2 || Clock::now() < deadline; ++round) {
    const Clock::time_point start = Clock::now();
    for (std::int64_t i = 0; i < batch; ++i) {
      call();
    }
    const Clock::duration taken = Clock::now() - start;
    fastest = std::min(fastest, taken / batch);
    batch *= taken < shortest_batch ? 2 : 1;
  }
  return std::chrono::duration<double>(std::max(fastest, Clock::duration(1))).count();
}

class MachineLimits {
 public:
  MachineLimits(const JitOptions& options, bool uses_threads)
      : options_(options), uses_threads_(uses_threads) {}

  /// Of multiply-adds into registers, with enough accumulators to hide their latency.
  double gflops() const {
    constexpr std::int64_t rows = 512;
    constexpr std::int64_t terms = 512;
    constexpr std::int64_t accumulators = 12;
    const std::int64_t width = accumulators * std::max(cpu::host().vector_bytes / 4, 1);
    const RuntimeKernel kernel = built([&](Schedule& s) {
      const te::Builder b = s.builder();
      const auto fixed = [&](std::int64_t extent) { return b.constant(DataType::index, extent); };
      const te::Tensor x = b.placeholder("x", DataType::float32, {fixed(terms)});
      const te::Tensor w = b.placeholder("w", DataType::float32, {fixed(width)});
      const auto k = b.reduce_axis("k", fixed(terms));
      const te::Tensor y =
          b.compute("y", {fixed(rows), fixed(width)},
                    [&](const List<te::Value>& at) { return sum(x(k) * w(at[1]), k); });
      s.args(x, w, y);
      const auto [vector, lane] = s[y].split(s[y].axis(1), width / accumulators);
      s[y].reorder(s[y].reduce_axis(0), vector, lane).unroll(vector).vectorize(lane);
      s[y].parallel(s[y].axis(0));
      s[y].cache_write(s[y].axis(0));
    });
    const std::vector<float> x(terms, 1);
    const std::vector<float> w(static_cast<std::size_t>(width), 1);
    std::vector<float> y(static_cast<std::size_t>(rows * width));
    const double seconds =
        fastest_call([&] { kernel(view(x), view(w), view(y, rows, width)); }, budget);
    return 2e-9 * static_cast<double>(rows * terms * width) / seconds;
  }

  /// The better of reading and of copying, over `footprint` bytes.
  double gigabytes_per_second(double footprint) const {
    // Less would measure the call, and more is memory on any machine.
    const double bytes = std::clamp(footprint, 0x1p14, 0x1p29);
    std::vector<std::int32_t> memory(static_cast<std::size_t>(bytes / 4), 1);
    const auto half = static_cast<std::int64_t>(memory.size() / 2);
    const RuntimeKernel read = streaming(true);
    const RuntimeKernel copy = streaming(false);
    std::int32_t total = 0;
    const double reading = fastest_call([&] { read(view(memory), view(&total)); }, budget);
    const double copying = fastest_call(
        [&] { copy(view(memory.data(), half), view(memory.data() + half, half)); }, budget);
    return 1e-9 * bytes / std::min(reading, copying);
  }

 private:
  static constexpr std::chrono::milliseconds budget{40};

  RuntimeKernel built(const AnyPlan& plan) const {
    const RuntimeKernel kernel = jit(plan, options_);
    return uses_threads_ ? kernel : kernel.with(serial);
  }

  RuntimeKernel streaming(bool only_reads) const {
    return built([&](Schedule& s) {
      const te::Builder b = s.builder();
      const te::Value n = b.dim("n");
      const te::Tensor x = b.placeholder("x", DataType::int32, {n});
      if (only_reads) {
        const auto k = b.reduce_axis("k", n);
        s.args(x, b.compute("y", {}, [&](const List<te::Value>&) { return sum(x(k), k); }));
      } else {
        s.args(x, b.compute("y", {n}, [&](const List<te::Value>& at) { return x(at[0]) + 1; }));
      }
      auto_schedule(s);
    });
  }

  const JitOptions& options_;
  bool uses_threads_;
};

}  // namespace weft::detail::explaining
