// Declares the part of the CUDA driver API that Weft uses, so that Weft builds without the toolkit.
// A test checks it against <cuda.h>.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include <weft/runtime/optional_library.hpp>
#include <weft/support/files.hpp>

namespace weft::detail::nvidia {

using Status = int;
using Handle = void*;  ///< Of a context, a stream, a pool, a library or a kernel
using Address = std::uint64_t;

inline constexpr Status invalid_value = 1;
inline constexpr Status out_of_memory = 2;
inline constexpr Status no_device = 100;

inline constexpr int major_version_attribute = 75;
inline constexpr int minor_version_attribute = 76;
inline constexpr int pageable_memory_attribute = 88;
inline constexpr int most_shared_bytes_attribute = 97;
inline constexpr int dynamic_shared_bytes_attribute = 8;  ///< Of a kernel
inline constexpr int memory_type_attribute = 2;           ///< Of a pointer
inline constexpr int device_pointer_attribute = 3;        ///< Of a pointer
inline constexpr int release_threshold_attribute = 4;     ///< Of a pool

/// `CUmemPoolProps`
struct PoolProperties {
  int allocation_type = 1;  ///< Pinned
  int handle_types = 0;
  int location_type = 1;  ///< A device
  int device = 0;
  std::uint64_t unused[9]{};
};

/// A kernel gets more shared memory than this only by asking.
inline constexpr std::int64_t default_shared_bytes = std::int64_t{48} << 10;

inline Address address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

inline void* pointer_to(Address address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

class Driver {
  OptionalLibrary library_;

 public:
  /// Throws unless the driver is there, and has a device.
  explicit Driver(const std::string& name)
      : library_("the CUDA driver", {name},
                 "install NVIDIA's driver, or name its library in WEFT_CUDA_DRIVER") {
    int count = 0;
    if (const Status status = init(0); status != no_device) {
      check(status, "start");
      check(count_devices(&count), "count its devices");
    }
    if (count == 0) {
      throw_error({"the CUDA driver has found no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES"});
    }
  }

  /// The driver, with a context current on this thread: the one that it has, or else the primary
  /// one of device 0, as the CUDA runtime would choose.
  static const Driver& current() {
    static const Driver driver(
        environment("WEFT_CUDA_DRIVER").empty() ? "libcuda.so.1" : environment("WEFT_CUDA_DRIVER"));
    Handle context = nullptr;
    driver.check(driver.get_context(&context), "find the current context");
    if (context == nullptr) {
      static auto* const primary = driver.retain_first();
      driver.check(driver.set_context(primary), "enter a context");
    }
    return driver;
  }

  void check(Status status, TextPieces action) const {
    if (status != 0) {
      const char* cause = nullptr;
      describe(status, &cause);
      throw_error({"CUDA cannot ", Text(action), ": ",
                   status == out_of_memory ? "the GPU is out of memory" : cause_or_unknown(cause),
                   " (error ", status, ")"});
    }
  }

  void check(Status status, const char* action) const { check(status, TextPieces{action}); }

  /// Of the current context.
  int device() const {
    int number = 0;
    check(get_context_device(&number), "find the current device");
    return number;
  }

  int attribute(int which) const {
    int value = 0;
    check(get_attribute(&value, which, device()), "describe the device");
    return value;
  }

  std::string device_name() const {
    std::string name(256, '\0');
    check(get_name(name.data(), static_cast<int>(name.size()), device()), "name the device");
    return name.substr(0, name.find('\0'));
  }

  int compute_capability() const {
    return (10 * attribute(major_version_attribute)) + attribute(minor_version_attribute);
  }

  /// The latest major version of CUDA whose code it can load.
  int major_version() const {
    int version = 0;
    check(get_version(&version), "tell its version");
    return version / 1000;
  }

  /// Whether kernels can use any memory of the process, as they can with HMM or on Grace.
  bool addresses_host_memory() const { return attribute(pageable_memory_attribute) != 0; }

  /// Whether kernels can use the pointer as it is.
  bool can_access(const void* pointer) const {
    Address on_device = 0;
    const Status status =
        get_pointer_attribute(&on_device, device_pointer_attribute, address_of(pointer));
    check(status == invalid_value ? 0 : status, "look up a pointer");
    if (status == 0 && on_device == address_of(pointer)) {
      return true;
    }
    // The driver knows the type of another GPU's memory, which is still out of reach.
    unsigned type = 0;
    return addresses_host_memory() &&
           get_pointer_attribute(&type, memory_type_attribute, address_of(pointer)) != 0;
  }

  /// Weft's own pool on the current device. It keeps what is released, whereas the default pool
  /// unmaps that at every synchronisation.
  Handle pool() const {
    const PoolProperties properties{.device = device()};
    const std::scoped_lock lock(mutex_);
    Handle& pool = pools_[properties.device];
    if (pool == nullptr) {
      std::uint64_t threshold = UINT64_MAX;
      check(create_pool(&pool, &properties), "make a memory pool");
      check(set_pool_attribute(pool, release_threshold_attribute, &threshold), "set up its pool");
    }
    return pool;
  }

  Status (*init)(unsigned flags) = library_["cuInit"];
  Status (*describe)(Status status, const char** text) = library_["cuGetErrorString"];
  Status (*get_version)(int* version) = library_["cuDriverGetVersion"];
  Status (*count_devices)(int* count) = library_["cuDeviceGetCount"];
  Status (*get_device)(int* device, int number) = library_["cuDeviceGet"];
  Status (*get_name)(char* name, int size, int device) = library_["cuDeviceGetName"];
  Status (*get_attribute)(int* value, int which, int device) = library_["cuDeviceGetAttribute"];
  Status (*retain_primary_context)(Handle* context,
                                   int device) = library_["cuDevicePrimaryCtxRetain"];
  Status (*get_context)(Handle* context) = library_["cuCtxGetCurrent"];
  Status (*set_context)(Handle context) = library_["cuCtxSetCurrent"];
  Status (*get_context_device)(int* device) = library_["cuCtxGetDevice"];
  Status (*wait_for_context)() = library_["cuCtxSynchronize"];
  Status (*wait_for_stream)(Handle stream) = library_["cuStreamSynchronize"];
  Status (*allocate)(Address* memory, std::size_t bytes) = library_["cuMemAlloc_v2"];
  Status (*release)(Address memory) = library_["cuMemFree_v2"];
  Status (*create_pool)(Handle* pool, const PoolProperties*) = library_["cuMemPoolCreate"];
  Status (*set_pool_attribute)(Handle pool, int which,
                               void* value) = library_["cuMemPoolSetAttribute"];
  Status (*allocate_in_stream)(Address* memory, std::size_t bytes, Handle pool,
                               Handle stream) = library_["cuMemAllocFromPoolAsync"];
  Status (*release_in_stream)(Address memory, Handle stream) = library_["cuMemFreeAsync"];
  Status (*copy_in_stream)(Address to, Address from, std::size_t bytes,
                           Handle stream) = library_["cuMemcpyAsync"];
  Status (*get_pointer_attribute)(void* value, int which,
                                  Address pointer) = library_["cuPointerGetAttribute"];
  // A library, unlike a module, serves every context.
  Status (*load_library)(Handle* library, const void* code, int* jit_options, void** jit_values,
                         unsigned jit_count, int* options, void** values,
                         unsigned count) = library_["cuLibraryLoadData"];
  Status (*unload_library)(Handle library) = library_["cuLibraryUnload"];
  Status (*get_kernel)(Handle* kernel, Handle library,
                       const char* name) = library_["cuLibraryGetKernel"];
  Status (*set_kernel_attribute)(int which, int value, Handle kernel,
                                 int device) = library_["cuKernelSetAttribute"];
  Status (*launch)(Handle kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads_x, unsigned threads_y, unsigned threads_z,
                   unsigned shared_bytes, Handle stream, void** arguments,
                   void** extra) = library_["cuLaunchKernel"];

 private:
  static const char* cause_or_unknown(const char* cause) {
    return cause == nullptr ? "unknown cause" : cause;
  }

  Handle retain_first() const {
    int first = 0;
    Handle context = nullptr;
    check(get_device(&first, 0), "find device 0");
    check(retain_primary_context(&context, first), "make a context");
    return context;
  }

  mutable std::mutex mutex_;
  mutable std::map<int, Handle> pools_;
};

/// The context in which a resource was made. The thread that releases it may have another, or none.
class OwningContext {
 public:
  explicit OwningContext(const Driver& driver) : driver_(&driver) { driver.get_context(&context_); }

  template <std::invocable<const Driver&> Action>
  void run(const Action& action) const {
    Handle own = nullptr;
    driver_->get_context(&own);
    if (driver_->set_context(context_) == 0) {
      action(*driver_);
      driver_->set_context(own);
    }
  }

 private:
  const Driver* driver_;
  Handle context_ = nullptr;
};

}  // namespace weft::detail::nvidia
