// The memory of a tensor, which is on the host, on a GPU, or on both.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

namespace weft::graph::detail {

inline constexpr std::size_t storage_alignment = 64;

/// Not initialised.
inline std::shared_ptr<void> allocate_on_host(std::size_t bytes) {
  constexpr std::align_val_t alignment{storage_alignment};
  return {::operator new(bytes, alignment),
          [=](void* data) { ::operator delete(data, alignment); }};
}

/// How to get memory on a GPU, and to copy to and from it.
struct Device {
  std::shared_ptr<void> (*allocate)(std::size_t bytes);
  void (*copy)(void* to, const void* from, std::size_t bytes);
};

/// It is written once, on the host or the device. It is copied to the other on first use there.
class Storage {
 public:
  /// With no `device`, the memory is the host's.
  Storage(std::shared_ptr<void> memory, std::size_t bytes, const Device* device = nullptr)
      : own_(std::move(memory)), bytes_(bytes), device_(device) {}

  void* data_on(const Device* device) const {
    if ((device == nullptr) == (device_ == nullptr)) {
      return own_.get();
    }
    const std::scoped_lock lock(mutex_);
    if (!copy_) {
      const bool is_to_host = device == nullptr;
      const Device* gpu = is_to_host ? device_ : device;
      auto copy = is_to_host ? allocate_on_host(bytes_) : gpu->allocate(bytes_);
      gpu->copy(copy.get(), own_.get(), bytes_);
      copy_ = std::move(copy);
    }
    return copy_.get();
  }

 private:
  std::shared_ptr<void> own_;
  std::size_t bytes_;
  const Device* device_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<void> copy_;
};

/// A scalar and its storage are one allocation, since each step of a recursion makes some.
class ScalarStorage : public Storage {
 public:
  explicit ScalarStorage(std::size_t bytes)
      : Storage(std::shared_ptr<void>(std::shared_ptr<void>(), &element_), bytes) {}

  static constexpr std::size_t capacity = 8;

 private:
  alignas(capacity) std::byte element_[capacity]{};
};

/// Not initialised.
inline std::shared_ptr<const Storage> allocate_storage(std::size_t bytes, const Device* device) {
  if (device != nullptr) {
    return std::make_shared<const Storage>(device->allocate(bytes), bytes, device);
  }
  if (bytes <= ScalarStorage::capacity) {
    return std::make_shared<ScalarStorage>(bytes);
  }
  return std::make_shared<const Storage>(allocate_on_host(bytes), bytes);
}

}  // namespace weft::graph::detail
