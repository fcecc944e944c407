// Races `auto_schedule` against its peers on a GPU, and prints the table of docs/gpu.md. Each
// result is first compared with that of `schedule_injective`, which shares no tile or tensor core
// with it.
#include <cstdio>
#include <exception>
#include <future>
#include <stdexcept>
#include <string>
#include <vector>

#include "gpu/peers.hpp"

using namespace weft;
using namespace gpu_benchmarks;

namespace {

/// With constants, with dims, and with the plain schedule.
std::vector<std::future<gpu::Kernel>> start_building(const Workload& workload) {
  const gpu::CudaTarget target = gpu::current_device();
  const AnyPlan plain = [=](Schedule& s) {
    workload.with_constants(s);
    schedule_injective(s);
  };
  std::vector<std::future<gpu::Kernel>> kernels;
  for (const AnyPlan& plan :
       {automatic(workload.with_constants), automatic(workload.with_dims), plain}) {
    kernels.push_back(std::async(std::launch::async, [=] { return jit(plan, target); }));
  }
  return kernels;
}

class Contest {
 public:
  explicit Contest(const Workload& workload) : workload_(workload) {
    for (const Extents& shape : workload.shapes) {
      tensors_.emplace_back(workload.type, shape, static_cast<unsigned>(tensors_.size()));
    }
  }

  /// Throws if `kernel` is further from `plain` than rounding explains.
  Work checked(const gpu::Kernel& kernel, const gpu::Kernel& plain) {
    DeviceTensor expected(workload_.type, workload_.shapes.back(), 0);
    DeviceTensor got(workload_.type, workload_.shapes.back(), 1);
    plain.call(views_with(expected));
    kernel.call(views_with(got));
    const double epsilon = workload_.type == DataType::bfloat16 ? 0x1p-8 : 0x1p-11;
    const double allowed = workload_.type == DataType::float32 ? 1e-5 : 2 * epsilon;
    if (const double distance = got.distance_from(expected); !(distance <= allowed)) {
      throw std::runtime_error("the result is wrong, by " + std::to_string(distance));
    }
    return [kernel, views = views_with(tensors_.back())] { kernel.call(views); };
  }

  /// The times of `ours`, and then the peer's. A copy's time is scaled to the workload's bytes.
  std::vector<double> against_peer(std::vector<Work> ours) {
    if (workload_.peer == Peer::pytorch) {
      std::vector<double> times = race(ours);
      times.push_back(pytorch_seconds(workload_));
      return times;
    }
    if (workload_.peer == Peer::cublas) {
      static const Cublas cublas;
      ours.emplace_back([&] {
        cublas.multiply(workload_, tensors_[0].data(), tensors_[1].data(), tensors_[2].data());
      });
      return race(ours);
    }
    DeviceTensor spare(workload_.type, workload_.shapes[0], 0);
    ours.push_back(device_copy(tensors_[0], spare));
    std::vector<double> times = race(ours);
    times.back() *= bytes() / static_cast<double>(2 * spare.bytes());
    return times;
  }

  /// The bytes that must be moved, or the floating-point operations that must be done.
  double work() const {
    const Extents& first = workload_.shapes[0];
    const auto elements = static_cast<double>(elements_in(first));
    if (workload_.peer == Peer::cublas) {
      return 2 * elements * static_cast<double>(workload_.shapes[2][1]);
    }
    if (workload_.peer == Peer::pytorch) {
      return (workload_.is_causal ? 2 : 4) * elements * static_cast<double>(first[2]);
    }
    return bytes();
  }

 private:
  double bytes() const {
    double total = 0;
    for (const DeviceTensor& tensor : tensors_) {
      total += static_cast<double>(tensor.bytes());
    }
    return total;
  }

  std::vector<gpu::AnyArgument> views_with(DeviceTensor& result) {
    std::vector<gpu::AnyArgument> views;
    for (std::size_t i = 0; i + 1 < tensors_.size(); ++i) {
      views.push_back(tensors_[i].view());
    }
    views.push_back(result.view());
    return views;
  }

  const Workload& workload_;
  std::vector<DeviceTensor> tensors_;
};

void print_row(const Workload& workload) {
  constexpr const char* peers[] = {"device copy", "cuBLAS", "PyTorch"};
  std::vector<std::future<gpu::Kernel>> kernels = start_building(workload);
  Contest contest(workload);
  const gpu::Kernel plain = kernels[2].get();
  const std::vector<double> times = contest.against_peer(
      {contest.checked(kernels[0].get(), plain), contest.checked(kernels[1].get(), plain)});
  const char* unit = workload.peer == Peer::device_copy ? "TB/s" : "TFLOP/s";
  std::printf("| `%s` | %.3f ms | %.3g %s | %s | %.2f | %.2f |\n", workload.name.c_str(),
              times[0] * 1e3, 1e-12 * contest.work() / times[0], unit,
              peers[static_cast<int>(workload.peer)], times[2] / times[0], times[2] / times[1]);
}

}  // namespace

/// Takes a part of the names of the workloads to run. It goes on after a failure.
int main(int argc, char** argv) {
  const std::string wanted = argc > 1 ? argv[1] : "";
  int status = 0;
  std::printf(
      "| kernel | time | rate | peer | ratio | ratio with dims |\n|---|---|---|---|---|---|\n");
  for (const Workload& workload : workloads()) {
    try {
      if (workload.name.find(wanted) != std::string::npos) {
        print_row(workload);
      }
    } catch (const std::exception& error) {
      std::printf("| `%s` | failed: %s |\n", workload.name.c_str(), error.what());
      status = 1;
    }
    std::fflush(stdout);
  }
  return status;
}
