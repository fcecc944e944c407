// A piece of a C++ expression with its precedence, so that parentheses go only where they are
// needed; and the C++ for types and constants.
#pragma once

#include <cstdint>
#include <string>

#include <weft/ir/type.hpp>
#include <weft/support/text.hpp>
#include <weft/text/quote.hpp>

namespace weft::detail {

/// A 16-bit float is only moved, and is its bits.
inline const char* c_type(Type type) { return description_of(type).c_type; }

/// Source text, and how tightly it binds.
struct Fragment {
  /// The levels between are those of `syntax_of`.
  static constexpr int loosest = 0;
  static constexpr int tightest = 9;

  std::string text;
  int precedence = tightest;

  std::string within(int context) const { return precedence < context ? '(' + text + ')' : text; }
};

/// Requires: a float or a double is finite.
inline Fragment cpp_constant(Type type, std::int64_t bits) {
  if (type == Type::boolean) {
    return {bits != 0 ? "true" : "false"};
  }
  if (is_half(type)) {
    return {join({wrap(carried_type(type), bits)})};
  }
  if (type == Type::uint32 || type == Type::uint64) {
    return {std::to_string(from_bits<std::uint64_t>(bits)) + (type == Type::uint32 ? "u" : "ull")};
  }
  const int precedence = bits < 0 ? Fragment::tightest - 1 : Fragment::tightest;
  if (is_integer(type)) {
    return {bits == INT64_MIN ? "(-9223372036854775807 - 1)" : join({bits}), precedence};
  }
  const bool single = type == Type::float32;
  return {single ? shortest_decimal(from_bits<float>(bits)) + 'f'
                 : shortest_decimal(from_bits<double>(bits)),
          precedence};
}

}  // namespace weft::detail
