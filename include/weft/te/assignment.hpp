// Compound assignments and increments of a `te::Value`. They rebind a variable to a new expression,
// and never store, so an update of an element is one error that names `Loops::store`.
#pragma once

#include <concepts>
#include <type_traits>

#include <weft/te/value.hpp>

namespace weft {
namespace detail {

/// An update of a temporary, as in `out(i) += x`, or of a C++ number by a value.
template <class Target, class Source>
concept UntypedUpdate = std::same_as<Target, te::Value> || (Number<std::remove_cvref_t<Target>> &&
                                                            std::derived_from<Source, te::Value>);

}  // namespace detail

namespace te {

#define WEFT_REFUSE(op, parameters)                                                          \
  template <class Target, class Source = int>                                                \
    requires detail::UntypedUpdate<Target, Source>                                           \
  constexpr void operator op parameters {                                                    \
    constexpr bool can_update = detail::never<Target>;                                       \
    static_assert(can_update, "weft: an element or a C++ number cannot be updated with " #op \
                              "; keep a total in a te::Value, or in imperative code write "  \
                              "loops.store(out(i), out(i) + x)");                            \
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

}  // namespace te
}  // namespace weft
