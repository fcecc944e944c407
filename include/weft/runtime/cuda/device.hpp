// The GPU, its streams and its memory. All of it is in the context that the calling thread has,
// which is the one that the CUDA runtime uses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <weft/abi/any_argument.hpp>
#include <weft/abi/view.hpp>
#include <weft/abi/workspace.hpp>
#include <weft/target/gpu.hpp>

namespace weft {
namespace gpu {

/// Whether there is a driver, and a GPU.
bool is_available();

/// The current GPU, with all of its shared memory. Throws `Error` if there is none.
CudaTarget current_device();

/// Owns nothing.
struct Stream {
  void* handle = nullptr;  ///< A `cudaStream_t` or a `CUstream`; null for the default one
};

constexpr Stream stream(void* handle) { return {handle}; }

/// Waits for all that is queued. Throws `Error` if any of it has failed.
void synchronize(Stream stream = {});

}  // namespace gpu

namespace detail {

/// Null for no bytes.
std::shared_ptr<void> allocate_on_device(std::int64_t count, std::size_t element_bytes);

/// From a pool, in the order of `stream`. When it is released, it returns to the pool after the
/// work that is queued by then. Null for no bytes.
std::shared_ptr<void> allocate_in_stream(std::size_t bytes, gpu::Stream stream);

/// Copies to or from the device, after the work that is queued on `stream`, and waits for the copy.
void copy_with_device(void* to, const void* from, std::size_t bytes, gpu::Stream stream);

}  // namespace detail

namespace gpu {

/// Elements in device memory. It can be moved but not copied.
template <Element T>
class Array {
 public:
  Array() = default;

  /// The elements are not initialised.
  explicit Array(std::int64_t size)
      : memory_(detail::allocate_on_device(size, sizeof(T))), size_(size) {}

  /// A copy of a range in the host's memory.
  template <detail::ContiguousRange Range>
    requires std::same_as<std::remove_const_t<detail::ElementOf<const Range>>, T>
  explicit Array(const Range& host) : Array(static_cast<std::int64_t>(std::size(host))) {
    copy_from(host);
  }

  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  Array(Array&& other) noexcept { *this = std::move(other); }
  Array& operator=(Array&& other) noexcept {
    memory_ = std::exchange(other.memory_, nullptr);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~Array() = default;

  std::int64_t size() const { return size_; }

  /// It is not called `data`, so that the array cannot be mistaken for a contiguous range on the
  /// host.
  T* device_data() & { return static_cast<T*>(memory_.get()); }
  const T* device_data() const& { return static_cast<const T*>(memory_.get()); }
  void device_data() const&& = delete;

  // Each copy is of the whole array. It follows what is queued on `stream`, and waits.

  template <detail::ContiguousRange Range>
    requires std::same_as<std::remove_const_t<detail::ElementOf<const Range>>, T>
  void copy_from(const Range& host, Stream stream = {}) {
    detail::copy_with_device(device_data(), std::data(host), bytes_for(std::size(host)), stream);
  }

  template <detail::ContiguousRange Range>
    requires std::same_as<detail::ElementOf<Range>, T>
  // NOLINTNEXTLINE(cppcoreguidelines-missing-std-forward): a temporary span is only looked at.
  void copy_to(Range&& host, Stream stream = {}) const {
    detail::copy_with_device(std::data(host), device_data(), bytes_for(std::size(host)), stream);
  }

  std::vector<T> to_vector(Stream stream = {}) const
    requires(!std::same_as<T, bool>)
  {
    std::vector<T> host(static_cast<std::size_t>(size_));
    copy_to(host, stream);
    return host;
  }

 private:
  std::size_t bytes_for(std::size_t count) const {
    if (static_cast<std::int64_t>(count) != size_) {
      detail::throw_error(
          {"gpu::Array: it has ", size_, " elements, but the host's range has ", count});
    }
    return count * sizeof(T);
  }

  std::shared_ptr<void> memory_;
  std::int64_t size_ = 0;
};

template <detail::ContiguousRange Range>
Array(const Range&) -> Array<std::remove_const_t<detail::ElementOf<const Range>>>;

/// Takes a device pointer, and then what `weft::view` does.
template <class T, class... Shape>
  requires Element<std::remove_const_t<T>>
constexpr auto view(T* device_data, const Shape&... shape) {
  return View<decltype(weft::view(device_data, shape...))>{weft::view(device_data, shape...)};
}

/// For an element type and a rank that are chosen at run time.
template <class T>
View<DynamicView> view(DataType type, T* device_data, const List<std::int64_t>& extents,
                       const List<std::int64_t>& strides = {}) {
  return {weft::view(type, device_data, extents, strides)};
}

/// Of an array, whose size the call checks. With no extents, it is a vector of all the elements.
template <Element T, class... Shape>
auto view(Array<T>& array, const Shape&... shape) {
  const std::span elements(array.device_data(), static_cast<std::size_t>(array.size()));
  return View<decltype(weft::view(elements, shape...))>{weft::view(elements, shape...)};
}

template <Element T, class... Shape>
auto view(const Array<T>& array, const Shape&... shape) {
  const std::span elements(array.device_data(), static_cast<std::size_t>(array.size()));
  return View<decltype(weft::view(elements, shape...))>{weft::view(elements, shape...)};
}

/// It would be freed before the kernel had run.
template <Element T, class... Shape>
void view(const Array<T>&& array, const Shape&... shape) = delete;

template <Element T>
Workspace workspace(Array<T>& array) {
  return {array.device_data(), static_cast<std::size_t>(array.size()) * sizeof(T)};
}

}  // namespace gpu
}  // namespace weft
