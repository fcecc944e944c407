// Masked accesses, gathers and streaming stores, from the table of those instructions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <weft/isa/accesses.hpp>
#include <weft/native/instructions.hpp>
#include <weft/native/vector_ops.hpp>

WEFT_IEEE_BEGIN

namespace weft::detail::inline WEFT_ISA {

/// g++ takes an operand of assembly to touch all of its type, and clang all that it can reach.
#ifdef __clang__
using UnsizedMemory = char;
#else
using UnsizedMemory = char[];
#endif

/// Runs one row. The operands that its kind lacks are ignored.
template <AccessKind wanted, InstructionSet wanted_set, int wanted_unit, int scale, class V,
          class AnyMask, class Offsets>
// NOLINTNEXTLINE(readability-non-const-parameter): assembly writes through it.
WEFT_INLINE V run_access([[maybe_unused]] UnsizedMemory* memory, V value,
                         [[maybe_unused]] AnyMask mask, [[maybe_unused]] Offsets offsets) {
#define WEFT_CASE(kind, set, unit, text)                                           \
  if constexpr (wanted == AccessKind::kind && wanted_set == InstructionSet::set && \
                wanted_unit == (unit)) {                                           \
    __asm__(text WEFT_OPERANDS_##kind(WEFT_REGISTERS_##set, WEFT_MASKS_##set));    \
  }
#ifdef __x86_64__
  WEFT_X86_ACCESSES(WEFT_CASE)
#endif
#undef WEFT_CASE
  return value;
}

WEFT_INLINE void fence_streams() {
#ifdef __SSE2__
  __builtin_ia32_sfence();
#endif
}

/// Works on a vector in the form that it has in memory. Lanes from `count` on touch no memory, and
/// read as 0.
template <class T, int Count>
struct VectorMemory {
  using V = Pack<T, Count>;

  WEFT_INLINE static V load(const void* address, std::int64_t count) {
    if constexpr (row_for<AccessKind::masked_load> >= 0) {
      return run<AccessKind::masked_load>(address, count, V{});
    } else {
      if (count >= Count) {
        return Simd<T, Count>::load(address);
      }
      const auto words = load_pieces<sizeof(V)>(static_cast<const char*>(address), bytes_in(count));
      V value;
      __builtin_memcpy(&value, &words, sizeof(V));
      return value;
    }
  }

  /// The offsets count in units of `scale` bytes.
  template <int scale, int... Lane>
  WEFT_INLINE static V gather(const void* address, std::int64_t count,
                              Pack<std::int32_t, Count> offsets,
                              std::integer_sequence<int, Lane...> /*lanes*/) {
    if constexpr (row_for<AccessKind::gather> >= 0) {
      return run<AccessKind::gather, scale>(address, count, V{}, offsets);
    } else {
      // To load each offset is cheaper than to extract it from a register.
      __asm__("" : "+m"(offsets));
      using Offset [[gnu::may_alias]] = std::int32_t;
      const auto* each = reinterpret_cast<const Offset*>(&offsets);
      return V{(Lane < count ? element<scale>(address, each[Lane]) : T{})...};
    }
  }

  WEFT_INLINE static void store(void* address, std::int64_t count, V value) {
    if constexpr (row_for<AccessKind::masked_store> >= 0) {
      run<AccessKind::masked_store>(address, count, value);
    } else {
      store_pieces<sizeof(V)>(static_cast<char*>(address), reinterpret_cast<const char*>(&value),
                              bytes_in(count));
    }
  }

  /// Only a whole register at an aligned address can bypass the caches.
  WEFT_INLINE static void stream(void* address, V value) {
    if constexpr (row_for<AccessKind::stream> >= 0) {
      if (reinterpret_cast<std::uintptr_t>(address) % sizeof(V) == 0) {
        run<AccessKind::stream>(address, Count, value);
        return;
      }
    }
    Simd<T, Count>::store(address, value);
  }

 private:
  template <AccessKind kind>
  static constexpr int row_for = find_access(kind, sizeof(T), Count, native_instruction_sets());

  template <AccessKind kind, int scale = 1, class Offsets = int>
  WEFT_INLINE static V run(const void* address, std::int64_t count, V value, Offsets offsets = {}) {
    constexpr AccessInstruction row = access_instructions[row_for<kind>];
    constexpr int units = sizeof(V) / row.unit;
    const auto used = static_cast<int>(lesser(greater(count, 0), Count)) * (units / Count);
    auto* memory = static_cast<UnsizedMemory*>(const_cast<void*>(address));
    if constexpr (kind == AccessKind::stream || row.has_bit_mask) {
      const std::uint64_t bits = used == 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << used) - 1;
      return run_access<kind, row.set, row.unit, scale>(memory, value, bits, offsets);
    } else {
      using Unit = Native<integer_type(row.unit, false)>;
      const auto mask = first_lanes<Unit>(used, std::make_integer_sequence<int, units>{});
      return run_access<kind, row.set, row.unit, scale>(memory, value, mask, offsets);
    }
  }

  /// The offset is hidden, or clang would put the narrow gathers back that the table leaves out.
  template <int scale>
  WEFT_INLINE static T element(const void* address, std::int64_t offset) {
    __asm__("" : "+r"(offset));
    T value;
    __builtin_memcpy(&value, static_cast<const char*>(address) + offset * scale, sizeof(T));
    return value;
  }

  template <class Unit, int... Lane>
  WEFT_INLINE static auto first_lanes(int count, std::integer_sequence<int, Lane...> /*lanes*/) {
    return Pack<Unit, sizeof...(Lane)>{Lane...} < Unit{count};
  }

  WEFT_INLINE static std::size_t bytes_in(std::int64_t count) {
    return static_cast<std::size_t>(lesser(greater(count, 0), Count)) * sizeof(T);
  }

  /// The piece of `size` bytes is there if that bit of `bytes` is set, and follows the larger ones.
  WEFT_INLINE static std::size_t start_of_piece(std::size_t size, std::size_t bytes) {
    return bytes & ~((2 * size) - 1);
  }

  template <std::size_t size>
  WEFT_INLINE static void store_pieces(char* to, const char* from, std::size_t bytes) {
    if ((bytes & size) != 0) {
      __builtin_memcpy(to + start_of_piece(size, bytes), from + start_of_piece(size, bytes), size);
    }
    if constexpr (size > sizeof(T)) {
      store_pieces<size / 2>(to, from, bytes);
    }
  }

  /// The pieces that are shorter than `limit`, as words of 64 bits. They come together in
  /// registers, since a vector in memory could not be loaded until its stores had retired.
  template <std::size_t limit>
  WEFT_INLINE static auto load_pieces(const char* from, std::size_t bytes) {
    if constexpr (limit == sizeof(T)) {
      return std::uint64_t{0};
    } else {
      constexpr std::size_t size = limit / 2;
      using Words = decltype(load_pieces<size>(from, bytes));
      const Words rest = load_pieces<size>(from, bytes);
      if ((bytes & size) == 0) {
        return concatenate<size>(rest, Words{});
      }
      Words piece{};
      __builtin_memcpy(&piece, from + start_of_piece(size, bytes), size);
      return concatenate<size>(piece, rest);
    }
  }

  /// The first `size` bytes of each.
  template <std::size_t size, class Words>
  WEFT_INLINE static auto concatenate(Words low, Words high) {
    if constexpr (size < 8) {
      return low | high << (8 * size);
    } else if constexpr (size == 8) {
      return Pack<std::uint64_t, 2>{low, high};
    } else if constexpr (size == 16) {
      return __builtin_shufflevector(low, high, 0, 1, 2, 3);
    } else {
      return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
    }
  }
};

}  // namespace weft::detail::inline WEFT_ISA

WEFT_IEEE_END
