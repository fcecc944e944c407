// Compound assignments and increments. Typed expressions and tensors have none, so these exist only
// to give one error that says what to write instead.
#pragma once

#include <type_traits>

#include <weft/dsl/tensor.hpp>

namespace weft {
namespace detail {

template <class T>
concept Immutable = Expression<std::remove_cvref_t<T>> || AnyTensor<std::remove_cvref_t<T>>;

/// An update of an expression or a tensor, or of a C++ number by one, as in `total += A(i)`.
template <class Target, class Source>
concept TypedUpdate =
    Immutable<Target> || (Number<std::remove_cvref_t<Target>> && Immutable<Source>);

}  // namespace detail

#define WEFT_REFUSE(op, parameters)                                                         \
  template <class Target, class Source = int>                                               \
    requires detail::TypedUpdate<Target, Source>                                            \
  constexpr void operator op parameters {                                                   \
    constexpr bool can_update = detail::never<Target>;                                      \
    static_assert(can_update,                                                               \
                  "weft: an expression or a tensor cannot be updated or added up with " #op \
                  "; name a new value, as in auto y = x + 1, or write a reduction, as in "  \
                  "sum(A(i, k), k)");                                                       \
  }

WEFT_REFUSE(+=, (Target&&, const Source&))
WEFT_REFUSE(-=, (Target&&, const Source&))
WEFT_REFUSE(*=, (Target&&, const Source&))
WEFT_REFUSE(/=, (Target&&, const Source&))
WEFT_REFUSE(%=, (Target&&, const Source&))
WEFT_REFUSE(&=, (Target&&, const Source&))
WEFT_REFUSE(|=, (Target&&, const Source&))
WEFT_REFUSE(^=, (Target&&, const Source&))
WEFT_REFUSE(<<=, (Target&&, const Source&))
WEFT_REFUSE(>>=, (Target&&, const Source&))
WEFT_REFUSE(++, (Target&&))
WEFT_REFUSE(++, (Target&&, int))
WEFT_REFUSE(--, (Target&&))
WEFT_REFUSE(--, (Target&&, int))

#undef WEFT_REFUSE

}  // namespace weft
