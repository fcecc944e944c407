// The functions of <cmath> that the IR has, listed once for the front ends and the back ends.
#pragma once

#include <cstdint>

#include <weft/support/enum_table.hpp>

// Each list calls X(name) for its functions. All but `rsqrt` have that name in the C library.

/// Lowering spells these out in plain operations, which work on vectors.
// clang-format off
#define WEFT_EXPANDED_UNARY_MATH(X)                                                    \
  X(fabs) X(floor) X(ceil) X(trunc) X(round) X(rint) X(exp) X(exp2) X(expm1) X(log)    \
  X(log2) X(log1p) X(tanh) X(erf) X(erfc) X(sin) X(cos) X(tan) X(atan)
#define WEFT_EXPANDED_BINARY_MATH(X) X(copysign) X(fmin) X(fmax) X(pow) X(atan2) X(hypot)

/// Back ends call the C library for these, lane by lane.
#define WEFT_LIBRARY_UNARY_MATH(X) \
  X(cbrt) X(log10) X(asin) X(acos) X(sinh) X(cosh) X(asinh) X(acosh) X(atanh) X(tgamma)
#define WEFT_LIBRARY_BINARY_MATH(X) X(fmod) X(remainder) X(fdim)
// clang-format on

#define WEFT_UNARY_MATH(X) X(rsqrt) WEFT_EXPANDED_UNARY_MATH(X) X(sqrt) WEFT_LIBRARY_UNARY_MATH(X)
#define WEFT_BINARY_MATH(X) WEFT_EXPANDED_BINARY_MATH(X) WEFT_LIBRARY_BINARY_MATH(X)

namespace weft::detail {

#define WEFT_ENUMERATOR(name) name,
enum class Math : std::uint8_t {
  WEFT_UNARY_MATH(WEFT_ENUMERATOR) WEFT_BINARY_MATH(WEFT_ENUMERATOR)
};
#undef WEFT_ENUMERATOR

#define WEFT_SPELLING(name) #name,
inline constexpr const char* math_names[] = {WEFT_UNARY_MATH(WEFT_SPELLING)
                                                 WEFT_BINARY_MATH(WEFT_SPELLING)};
#undef WEFT_SPELLING

inline constexpr int math_count = sizeof(math_names) / sizeof(math_names[0]);

constexpr const char* name_of(Math function) { return math_names[static_cast<int>(function)]; }

#define WEFT_MEMBER(name) Math::name,
inline constexpr EnumSet<Math> binary_math{WEFT_BINARY_MATH(WEFT_MEMBER)};
inline constexpr EnumSet<Math> expanded_math{
    Math::rsqrt, WEFT_EXPANDED_UNARY_MATH(WEFT_MEMBER) WEFT_EXPANDED_BINARY_MATH(WEFT_MEMBER)};
#undef WEFT_MEMBER

constexpr int arity_of(Math function) { return binary_math.contains(function) ? 2 : 1; }

/// Whether lowering leaves no vector of it for the back ends.
constexpr bool is_expanded(Math function) { return expanded_math.contains(function); }

}  // namespace weft::detail
