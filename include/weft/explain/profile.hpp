// `profile`: builds a plan, runs it, and adds what it measures to the report of `explain`.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/explain/explain.hpp>
#include <weft/explain/machine_limits.hpp>
#include <weft/explain/sampler.hpp>

namespace weft {

struct ProfileOptions {
  Target target = cpu::host();
  JitOptions jit{};
  bool uses_threads = true;  ///< If not, parallel loops run on the calling thread.

  /// For timing the kernel, and again for sampling its stages. Each makes at least two calls.
  std::chrono::milliseconds duration{200};
};

namespace detail::explaining {

/// The arguments, but with a copy of each tensor that is written, so that calls can be repeated.
class RepeatableArguments {
 public:
  RepeatableArguments(const RuntimeKernel& kernel, const std::vector<AnyArgument>& arguments)
      : list(arguments) {
    for (std::size_t i = 0; const KernelParameter& parameter : kernel.parameters()) {
      if (is_written(parameter.kind)) {
        Argument view = arguments[i].passed().view;
        view.rank = parameter.rank;  // A range of one may have rank 0.
        list[i] = copy_of(view);
      }
      ++i;
    }
  }

  std::vector<AnyArgument> list;

 private:
  /// Aligned as the original is, as far as a kernel can ask for that.
  DynamicView copy_of(const Argument& view) {
    constexpr std::int64_t page = 4096;
    DynamicView copy{view.type, view.data, true, {}, {}};
    std::int64_t lowest = 0;
    std::int64_t highest = 0;
    bool is_empty = false;
    for (int i = 0; i < view.rank; ++i) {
      copy.extents.push_back(view.extents[i]);
      copy.strides.push_back(view.strides[i]);
      const std::int64_t reach = (view.extents[i] - 1) * view.strides[i] * size_of(view.type);
      (reach < 0 ? lowest : highest) += reach;
      is_empty = is_empty || view.extents[i] == 0;
    }
    if (is_empty) {
      return copy;
    }
    const std::byte* first = static_cast<const std::byte*>(view.data) + lowest;
    const std::int64_t bytes = highest - lowest + size_of(view.type);
    std::vector<std::byte>& memory = copies_.emplace_back(static_cast<std::size_t>(bytes + page));
    std::byte* start = memory.data() + ((reinterpret_cast<std::uintptr_t>(first) -
                                         reinterpret_cast<std::uintptr_t>(memory.data())) %
                                        page);
    std::copy_n(first, bytes, start);
    copy.data = start - lowest;
    return copy;
  }

  std::vector<std::vector<std::byte>> copies_;
};

}  // namespace detail::explaining

/// Print the result, or give it to `write_html`. The kernel runs many times, but the arguments end
/// up as after one call.
[[nodiscard]] inline KernelReport profile(const AnyPlan& plan,
                                          const std::vector<AnyArgument>& arguments,
                                          const ProfileOptions& options = {}) {
  using namespace detail::explaining;
  Subject subject("profile", plan, options.target);
  const Module module = lower(plan, options.target);
  const RuntimeKernel built = jit(module, options.jit);
  const RuntimeKernel kernel = options.uses_threads ? built : built.with(serial);
  kernel.call(arguments);
  subject.assume(arguments);
  KernelReport report = subject.report(module);

  const RepeatableArguments repeatable(kernel, arguments);
  const double seconds = fastest_call([&] { kernel.call(repeatable.list); }, options.duration);
  const std::vector<double> shares = Sampler(subject.function, subject.stages(), options.jit)
                                         .shares(repeatable.list, options.duration);
  for (std::size_t row = 0; row < shares.size(); ++row) {
    report.stages[row].share = shares[row];
  }
  const bool uses_threads = report.uses_threads && options.uses_threads;
  const MachineLimits limits(options.jit, uses_threads);
  report.measured = {
      .seconds = seconds,
      .threads = uses_threads ? detail::DefaultExecutor::threads_now() : 1,
      .gflops = 1e-9 * report.operations() / seconds,
      .peak_gflops = limits.gflops(),
      .gigabytes_per_second = 1e-9 * report.streamed_bytes / seconds,
      .peak_gigabytes_per_second = limits.gigabytes_per_second(report.footprint_bytes)};
  return report;
}

/// Takes the arguments as the kernel does.
template <detail::Passable... Arguments>
[[nodiscard]] KernelReport profile(const AnyPlan& plan, const Arguments&... arguments) {
  return profile(plan, std::vector<AnyArgument>{AnyArgument(arguments)...});
}

}  // namespace weft
