// The values of a kernel's variables and the addresses of its buffers, as one mutable record.
//
// Every node of a kernel takes the same frame, so each is instantiated once, and binding a variable
// is one assignment. Once the nodes are inlined, the C++ compiler turns the slots into registers.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/lower/frozen.hpp>
#include <weft/native/vector_types.hpp>
#include <weft/support/compiler.hpp>
#include <weft/target/target.hpp>

namespace weft::detail::inline WEFT_ISA {

/// A type with a `Frozen` as its static member `function`. As a template argument in its
/// own right, the function would be spelled out in every symbol.
template <class C>
concept Code = requires {
  { C::function.sizes() } -> std::same_as<Capacities>;
};

template <int Count>
using Positions = std::make_integer_sequence<int, Count>;

template <Type type, int Lanes>
struct SlotType {
  using Value = Pack<Carried<type>, Lanes>;
  using Parameter = Value;
};

template <Type type>
struct SlotType<type, 1> {
  using Value = Carried<type>;
  using Parameter = Value;
};

/// An address. Nothing that a kernel writes is reached by two pointers, and a function's parameter
/// is the only place where g++ can be told so.
template <Type type>
struct SlotType<type, 0> {
  using Value = void*;
  using Parameter = void* __restrict;
};

template <Code C, int Index>
struct Bank : SlotType<C::function.banks[Index].type, C::function.banks[Index].lanes> {
  typename Bank::Value slots[C::function.banks[Index].size];
};

template <Code C, class = Positions<C::function.banks.size>>
struct Frame;

template <Code C, int... Index>
struct Frame<C, std::integer_sequence<int, Index...>> : Bank<C, Index>... {
  template <Slot slot>
  WEFT_INLINE typename Bank<C, slot.bank>::Value& at() {
    return static_cast<Bank<C, slot.bank>&>(*this).slots[slot.position];
  }
};

/// The value of a slot, on its way to the frame of another C++ function.
template <Code C, int Position>
struct Capture {
  static constexpr Slot slot = C::function.slots[Position];
  using Parameter = typename Bank<C, slot.bank>::Parameter;

  typename Bank<C, slot.bank>::Value value;
};

}  // namespace weft::detail::inline WEFT_ISA
