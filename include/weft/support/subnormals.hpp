// Turns off the processor's flushing of subnormal floats, which linking a program with -Ofast turns
// on for all of its threads.
#pragma once

#include <cstdint>

namespace weft::detail {

/// For as long as it lives, on the present thread.
class SubnormalsKept {
 public:
  SubnormalsKept() {
    if (flushed_ != 0) {
      set_control(control() & ~flushed_);
    }
  }
  SubnormalsKept(const SubnormalsKept&) = delete;
  SubnormalsKept& operator=(const SubnormalsKept&) = delete;
  ~SubnormalsKept() {
    if (flushed_ != 0) {
      set_control(control() | flushed_);
    }
  }

 private:
  // <cfenv> cannot name these bits, and would cost more than a small kernel does.
#if defined(__SSE2__)
  static constexpr std::uint32_t flush_bits = 0x8040;  // FTZ and DAZ, in MXCSR
  static std::uint32_t control() { return __builtin_ia32_stmxcsr(); }
  static void set_control(std::uint32_t bits) { __builtin_ia32_ldmxcsr(bits); }
#elif defined(__aarch64__)
  static constexpr std::uint32_t flush_bits = 1U << 24U;  // FZ, in FPCR
  static std::uint32_t control() {
    std::uint64_t bits = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(bits));
    return static_cast<std::uint32_t>(bits);
  }
  static void set_control(std::uint64_t bits) { __asm__ volatile("msr fpcr, %0" : : "r"(bits)); }
#else
  static constexpr std::uint32_t flush_bits = 0;
  static std::uint32_t control() { return 0; }
  static void set_control(std::uint32_t /*bits*/) {}
#endif

  std::uint32_t flushed_ = control() & flush_bits;
};

}  // namespace weft::detail
