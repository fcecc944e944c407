// Memory that touches an inaccessible page, so that a stray access crashes even where no sanitizer
// is watching: in code that the C++ compiler has made up, or in a kernel from `jit`.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <system_error>

#include <sys/mman.h>
#include <unistd.h>

namespace harness {

/// The side of some bytes on which the page is.
enum class Fence : std::uint8_t { none, before, after };

class FencedBytes {
 public:
  /// An `alignment` may leave fewer bytes than itself between the end and the page after.
  FencedBytes(std::size_t size, Fence fence, std::size_t alignment) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t usable = (size / page + 1) * page;
    const std::size_t whole = usable + (2 * page);
    void* pages = mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
      throw std::system_error(errno, std::generic_category(), "mmap");
    }
    pages_ = {pages, [=](void* mapped) { munmap(mapped, whole); }};
    data_ = static_cast<std::byte*>(pages) + page;
    if (mprotect(data_, usable, PROT_READ | PROT_WRITE) != 0) {
      throw std::system_error(errno, std::generic_category(), "mprotect");
    }
    if (fence == Fence::after) {
      alignment = std::max<std::size_t>(alignment, 1);
      data_ += (usable - size) / alignment * alignment;
    }
  }

  std::byte* data() const { return data_; }

 private:
  std::shared_ptr<void> pages_;
  std::byte* data_;
};

template <class T>
class FencedCopy {
 public:
  FencedCopy(std::span<T> original, Fence fence, std::size_t alignment = 0)
      : original_(original), bytes_(original.size_bytes(), fence, alignment) {
    std::ranges::copy(original, data());
  }

  T* data() const { return reinterpret_cast<T*>(bytes_.data()); }
  void write_back() const { std::copy_n(data(), original_.size(), original_.begin()); }

 private:
  std::span<T> original_;
  FencedBytes bytes_;
};

}  // namespace harness
