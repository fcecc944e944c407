// External functions: the user's C++ callables that a kernel calls, for extern stages and
// intrinsics.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <weft/ir/view.hpp>
#include <weft/support/text.hpp>

namespace weft::detail {

/// A type-erased copy of a callable, like a `std::function` that works in constant evaluation.
/// There, only a stateless callable can be bound, since it needs no object on the heap.
class Callable {
 public:
  using Invoke = void (*)(const void* object, const c::Tensor* arguments);

  constexpr Callable() = default;

  /// `Adapter::call(function, arguments)` gives the arguments the types that `function` takes.
  template <class Adapter, std::copy_constructible F>
  static constexpr Callable of(const F& function) {
    Callable made;
    made.is_bound_ = true;
    if constexpr (std::is_empty_v<F> && std::default_initializable<F>) {
      made.invoke_ = &invoke_empty<Adapter, F>;
    } else if (!std::is_constant_evaluated()) {
      made.invoke_ = &invoke_object<Adapter, F>;
      made.copy_or_delete_ = &copy_or_delete<F>;
      made.object_ = copy_or_delete<F>(static_cast<const void*>(&function), true);
    } else {
      made.is_bound_ = false;
    }
    return made;
  }

  constexpr Callable(const Callable& other) { *this = other; }

  constexpr Callable& operator=(const Callable& other) {
    if (this != &other) {
      const void* copy =
          other.object_ == nullptr ? nullptr : other.copy_or_delete_(other.object_, true);
      release();
      invoke_ = other.invoke_;
      copy_or_delete_ = other.copy_or_delete_;
      object_ = copy;
      is_bound_ = other.is_bound_;
    }
    return *this;
  }

  constexpr ~Callable() { release(); }

  constexpr bool is_bound() const { return is_bound_; }

  constexpr bool has_type_of(const Callable& other) const { return invoke_ == other.invoke_; }

  /// The call is `invoke()(object(), arguments)`. After the last argument comes one of type 0.
  constexpr Invoke invoke() const { return invoke_; }
  constexpr const void* object() const { return object_; }

 private:
  template <class Adapter, class F>
  static void invoke_empty(const void* /*object*/, const c::Tensor* arguments) {
    Adapter::call(F{}, arguments);
  }

  template <class Adapter, class F>
  static void invoke_object(const void* object, const c::Tensor* arguments) {
    Adapter::call(*static_cast<const F*>(object), arguments);
  }

  template <class F>
  static const void* copy_or_delete(const void* object, bool copies) {
    if (copies) {
      return static_cast<const void*>(new F(*static_cast<const F*>(object)));
    }
    delete static_cast<const F*>(object);
    return nullptr;
  }

  constexpr void release() {
    if (object_ != nullptr) {
      copy_or_delete_(object_, false);
    }
  }

  Invoke invoke_ = nullptr;
  const void* (*copy_or_delete_)(const void* object, bool copies) = nullptr;
  const void* object_ = nullptr;
  bool is_bound_ = false;
};

// The external functions that are Weft's own.
inline constexpr const char* packed_external = "weft.call_packed";
inline constexpr const char* profile_external = "weft.profile";

/// A slot that call statements name. An export calls the C function that has its name.
struct External {
  Text name;
  Callable callable;
};

}  // namespace weft::detail
