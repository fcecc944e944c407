// The variables and buffers in scope at a point of a kernel, as an immutable typed record.
#pragma once

#include <cstdint>

#include <weft/ir/expr.hpp>
#include <weft/support/compiler.hpp>
#include <weft/target/target.hpp>

namespace weft::detail::inline WEFT_ISA {

/// Keys for what a kernel needs beyond its own variables and buffers.
enum class Resource : int { workspace = -1, task_workspace = -2, scheduler = -3 };

// One numbering for all three kinds of key.
constexpr int key_of(VarId var) { return 2 * static_cast<int>(var); }
constexpr int key_of(BufferId buffer) { return (2 * static_cast<int>(buffer)) + 1; }
constexpr int key_of(Resource resource) { return static_cast<int>(resource); }

template <int Key, class T>
struct Slot {
  T value;
};

/// Each slot is a base, so finding one takes no recursion.
template <class... Slots>
struct Frame : Slots... {};

template <auto Id, class T>
WEFT_INLINE T lookup(const Slot<key_of(Id), T>& slot) {
  return slot.value;
}

template <auto Id, class T>
WEFT_INLINE Slot<key_of(Id), T> slot(T value) {
  return {value};
}

template <class... Slots, class... More>
WEFT_INLINE Frame<Slots..., More...> extend(const Frame<Slots...>& frame, const More&... more) {
  return {static_cast<const Slots&>(frame)..., more...};
}

template <class... Slots, class... More>
WEFT_INLINE Frame<Slots..., More...> merge(const Frame<Slots...>& frame,
                                           const Frame<More...>& more) {
  return {static_cast<const Slots&>(frame)..., static_cast<const More&>(more)...};
}

/// A slot's value as a function parameter. Nothing that a kernel writes is reached by two pointers,
/// and a parameter is the only place where g++ can be told so.
template <class T>
struct Unaliased {
  using type = T;
};

template <class T>
struct Unaliased<T*> {
  using type = T* __restrict;
};

}  // namespace weft::detail::inline WEFT_ISA
