// The function of an extern stage or of an intrinsic, and the hash that identifies it.
#pragma once

#include <concepts>
#include <type_traits>

#include <weft/te/graph.hpp>

namespace weft::detail {

template <std::copy_constructible F>
class UserFunction {
 public:
  /// Captured data cannot be compared, so a function that has any gets a unique serial number.
  /// Constant evaluation has no counter, so a plan refuses such a function if it was wrapped there.
  constexpr UserFunction(const F& function, SourceLocation where)
      : function_(function),
        is_usable_(std::is_empty_v<F> || !std::is_constant_evaluated()),
        hash_(mix(static_cast<Hash>(where.line), serial_number())) {}

  /// Two lambdas on one line collide, since g++ gives their types no distinct names to hash. Their
  /// `Callable`s still differ.
  constexpr Hash hash() const { return hash_; }

  template <class Adapter>
  constexpr Callable callable() const {
    if (!is_usable_) {
      return {};
    }
    return Callable::of<Adapter>(function_);
  }

 private:
  static constexpr Hash serial_number() {
    if (std::is_empty_v<F> || std::is_constant_evaluated()) {
      return 0;
    }
    return next_graph_serial();
  }

  F function_;
  bool is_usable_;
  Hash hash_;
};

}  // namespace weft::detail
