#include "harness/on_gpu.hpp"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <stdexcept>

#include <weft/support/files.hpp>

namespace harness {
namespace {

using namespace weft;

/// The memory that a view spans, on the device, between two guard zones.
class DeviceCopy {
 public:
  DeviceCopy(const detail::Argument& view, std::int64_t offset)
      : view_{view.type, view.data, view.writable, {}, {}} {
    std::int64_t first = offset;
    std::int64_t last = offset;
    for (int i = 0; i < view.rank; ++i) {
      view_.extents.push_back(view.extents[i]);
      view_.strides.push_back(view.strides[i]);
      (view.strides[i] < 0 ? first : last) += (view.extents[i] - 1) * view.strides[i];
    }
    const std::int64_t size = element_size(view.type);
    if (std::ranges::count(view_.extents, 0) == 0) {
      host_ = {static_cast<std::uint8_t*>(const_cast<void*>(view.data)) + first * size,
               static_cast<std::size_t>((last - first + 1) * size)};
    }
    start_ =
        guard +
        static_cast<std::int64_t>(
            reinterpret_cast<std::uintptr_t>(host_.empty() ? view.data : host_.data()) % guard);
    std::vector<std::uint8_t> bytes(start_ + host_.size() + guard, filler);
    std::ranges::copy(host_, bytes.begin() + start_);
    device_ = gpu::Array(bytes);
    view_.data = device_.device_data() + start_ - (host_.empty() ? 0 : first * size);
  }

  gpu::View<DynamicView> view() const { return {view_}; }

  void copy_back() const {
    std::vector<std::uint8_t> bytes = device_.to_vector();
    const auto inside = std::span(bytes).subspan(start_, host_.size());
    if (!std::ranges::equal(inside, host_)) {
      std::ranges::copy(inside, host_.begin());
    }
    std::ranges::fill(inside, filler);
    if (std::ranges::count(bytes, filler) != std::ssize(bytes)) {
      throw std::logic_error("the kernel has written outside a view");
    }
  }

 private:
  static constexpr std::int64_t guard = 256;
  static constexpr std::uint8_t filler = 0xff;

  DynamicView view_;
  std::span<std::uint8_t> host_;
  std::int64_t start_ = 0;
  gpu::Array<std::uint8_t> device_;
};

std::string choose_emulator() {
#ifdef WEFT_EMULATOR
  setenv("WEFT_CUDA_DRIVER", WEFT_EMULATOR, 1);
  unsetenv("CUDA_VISIBLE_DEVICES");
  return WEFT_EMULATOR;
#else
  return "";
#endif
}

const std::string emulator_path = choose_emulator();

}  // namespace

const std::string& emulator() { return emulator_path; }

void OnGpu::operator()(const std::vector<AnyArgument>& arguments) const {
  const std::vector<ir::Parameter> parameters = function_.parameters();
  std::list<DeviceCopy> copies;
  std::vector<gpu::AnyArgument> on_device;
  for (const AnyArgument& argument : arguments) {
    if (const detail::Argument view = argument.passed().view; view.is_view) {
      on_device.emplace_back(
          copies.emplace_back(view, parameters.at(on_device.size()).offset).view());
    } else {
      on_device.emplace_back(argument);
    }
  }
  kernel_.call(on_device);
  std::ranges::for_each(copies, &DeviceCopy::copy_back);
}

gpu::Kernel jit_for_gpu(const Module& module) {
  return gpu::jit(module, {.compiler = emulator(), .cache_bytes = 0});
}

}  // namespace harness
