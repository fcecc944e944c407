// A target for tests whose kernels run here, and whose outcome depends on the automatic schedule.
#pragma once

#include <weft/target/host.hpp>

namespace harness {

/// This processor's instructions, with caches that are the same on every machine.
inline weft::Target typical_host() {
  constexpr weft::Target typical;
  return weft::detail::with_caches(weft::cpu::host(),
                                   {typical.l1_bytes, typical.l2_bytes, typical.l3_bytes});
}

}  // namespace harness
