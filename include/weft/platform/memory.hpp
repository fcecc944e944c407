// Advice to the system about memory that a kernel is about to fill.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace weft::detail::platform {

/// Asks for pages of 2 MiB within the block, so that its first use takes few faults.
inline void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(data) % huge_page;
  if (bytes >= head + huge_page) {
    madvise(static_cast<std::byte*>(data) + head, (bytes - head) / huge_page * huge_page,
            MADV_HUGEPAGE);
  }
#endif
}

}  // namespace weft::detail::platform
