// Describes NVIDIA GPUs as targets, and names the block and thread indices that a schedule binds
// loops to.
#pragma once

#include <cstdint>

#include <weft/target/target.hpp>

namespace weft {

namespace detail {

inline constexpr int warp_size = 32;

/// The most that one access of a GPU's thread moves.
inline constexpr int device_vector_bytes = 16;

/// Whether it has tensor cores of the shape that Weft uses, `cp.async`, and casts to bfloat16.
constexpr bool is_ampere_or_later(const Target& target) {
  return target.device.compute_capability >= 80;
}

/// The most shared memory that a block can opt in to, in KiB. A GPU that is not listed gets the
/// least of its generation.
constexpr std::int64_t most_shared_memory(int compute_capability) {
  switch (compute_capability) {
    case 75:
      return 64;
    case 80:
    case 87:
      return 163;
    case 90:
    case 100:
      return 227;
    default:
      return compute_capability > 80 ? 99 : 48;
  }
}

/// Whether the target's limits are within what CUDA can express. Those of a CPU always are.
constexpr bool has_sound_limits(const Target& target) {
  if (!target.is_gpu()) {
    return true;
  }
  const DeviceLimits& limits = target.device;
  const auto is_within = [](std::int64_t value, std::int64_t most) {
    return value >= 1 && value <= most;
  };
  return limits.compute_capability >= 75 && target.vector_bytes <= device_vector_bytes &&
         is_within(limits.threads, 1024) && is_within(limits.threads_z, 1024) &&
         is_within(limits.blocks_x, INT32_MAX) && is_within(limits.blocks_yz, INT32_MAX) &&
         is_within(limits.shared_bytes, INT32_MAX) && is_within(limits.argument_bytes, INT32_MAX);
}

}  // namespace detail

namespace gpu {

/// A target whose type tells `jit` to build for the GPU.
struct CudaTarget : Target {};

/// The GPUs of one compute capability, such as 90 for an H100. The least is 75.
constexpr CudaTarget cuda(int compute_capability) {
  return {{.vector_bytes = detail::device_vector_bytes,
           .vector_registers = 64,
           .has_fma = true,
           .l1_bytes = std::int64_t{128} << 10,
           .l2_bytes = std::int64_t{32} << 20,
           .l3_bytes = std::int64_t{32} << 20,
           .device = {.compute_capability = compute_capability == 0 ? -1 : compute_capability,
                      .threads = 1024,
                      .threads_z = 64,
                      .blocks_x = INT32_MAX,
                      .blocks_yz = 65'535,
                      .shared_bytes = detail::most_shared_memory(compute_capability) << 10,
                      .argument_bytes = 4096}}};
}

/// What every GPU from compute capability 8.0 on offers.
constexpr CudaTarget cuda() {
  CudaTarget target = cuda(80);
  target.device.shared_bytes = cuda(86).device.shared_bytes;
  return target;
}

/// What `bind` can bind a loop to.
enum class Index : std::uint8_t {
  block_x,
  block_y,
  block_z,
  thread_x,
  thread_y,
  thread_z,
  virtual_thread,  ///< Each thread does all of the iterations, interleaved statement by statement.
};

using enum Index;

/// For `tensorize`: the product of two 16 by 16 tiles of 16-bit floats, summed in float by a warp.
inline constexpr const char* tensor_cores = "weft.tensor_cores";

}  // namespace gpu
}  // namespace weft
