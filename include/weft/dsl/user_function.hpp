// The function of an extern stage or of an intrinsic, and what tells it from another.
#pragma once

#include <concepts>
#include <type_traits>

#include <weft/te/graph.hpp>

namespace weft::detail {

template <std::copy_constructible F>
class UserFunction {
 public:
  /// One that holds data is like no other, so it gets a number. Constant evaluation has none to
  /// give, and so a plan refuses such a function that was given to Weft there.
  constexpr UserFunction(const F& function, SourceLocation where)
      : function_(function),
        is_usable_(std::is_empty_v<F> || !std::is_constant_evaluated()),
        hash_(mix(static_cast<Hash>(where.line),
                  std::is_empty_v<F> || !is_usable_ ? 0 : next_graph_serial())) {}

  /// Two types can have one hash: g++ gives lambdas no names of their own. `Callable`s differ.
  constexpr Hash hash() const { return hash_; }

  template <class Adapter>
  constexpr Callable callable() const {
    if (!is_usable_) {
      return {};
    }
    return Callable::of<Adapter>(function_);
  }

 private:
  F function_;
  bool is_usable_;
  Hash hash_;
};

}  // namespace weft::detail
