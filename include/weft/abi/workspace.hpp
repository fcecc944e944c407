// Scratch memory: the caller's, or else a kernel's own for the length of one call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>

#include <weft/abi/view.hpp>
#include <weft/ir/function.hpp>
#include <weft/platform/memory.hpp>

namespace weft {

/// Owns nothing. Any alignment will do.
struct Workspace {
  void* data = nullptr;
  std::size_t bytes = 0;
};

constexpr Workspace workspace(void* data, std::size_t bytes) { return {data, bytes}; }

template <detail::ContiguousRange Range>
  requires std::is_trivially_copyable_v<detail::ElementOf<Range>> &&
           (!detail::TemporaryOwner<Range>)
// NOLINTNEXTLINE(cppcoreguidelines-missing-std-forward): a temporary span is only looked at.
constexpr Workspace workspace(Range&& memory) {
  return {std::data(memory), std::size(memory) * sizeof(detail::ElementOf<Range>)};
}

template <detail::ContiguousRange Range>
  requires detail::TemporaryOwner<Range>
void workspace(Range&& temporary) = delete;  // Give the memory a name.

namespace detail {

/// A workspace holds room to align its start, the shared part, and one part for each task.
struct ScratchNeeds {
  std::int64_t shared_bytes;
  std::int64_t task_bytes;

  /// `SIZE_MAX` if the sum is too large to count.
  constexpr std::size_t total(std::int64_t tasks) const {
    const std::int64_t parts = accumulate_end(shared_bytes, tasks, task_bytes, plus_infinity);
    if (parts == 0 || parts == plus_infinity) {
      return parts == 0 ? 0 : SIZE_MAX;
    }
    return static_cast<std::size_t>(parts) + scratch_alignment - 1;
  }
};

inline std::byte* align_scratch(void* data) {
  const std::uintptr_t padding = -reinterpret_cast<std::uintptr_t>(data) % scratch_alignment;
  return static_cast<std::byte*>(data) + padding;
}

/// Uninitialised memory from the heap, or nothing for zero bytes.
class OwnedScratch {
 public:
  explicit OwnedScratch(std::size_t bytes) : data_(bytes == 0 ? nullptr : ::operator new(bytes)) {
    if (bytes >= unpooled_bytes) {
      platform::prefer_huge_pages(data_, bytes);
    }
  }
  OwnedScratch(const OwnedScratch&) = delete;
  OwnedScratch& operator=(const OwnedScratch&) = delete;
  OwnedScratch(OwnedScratch&&) = delete;
  OwnedScratch& operator=(OwnedScratch&&) = delete;

  ~OwnedScratch() {
    if (data_ != nullptr) {
      ::operator delete(data_);
    }
  }

  void* data() const { return data_; }

 private:
  /// glibc gives a block of this size back to the system when it is freed, so each call would fault
  /// on all of its pages.
  static constexpr std::size_t unpooled_bytes = std::size_t{32} << 20U;

  void* data_;
};

/// The scratch of one call: in `given` if there is one, and otherwise on the heap.
class CallScratch {
 public:
  CallScratch(const ScratchNeeds& needs, std::int64_t tasks, const Workspace* given)
      : owned_(given != nullptr ? 0 : needs.total(tasks)) {
    if (needs.total(1) > 0) {
      start_ = align_scratch(given != nullptr ? given->data : owned_.data());
    }
  }

  /// Aligned; null if none is needed.
  std::byte* start() const { return start_; }

 private:
  OwnedScratch owned_;
  std::byte* start_ = nullptr;
};

}  // namespace detail
}  // namespace weft
