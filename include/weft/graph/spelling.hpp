// How the text format writes names and lists.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <weft/graph/support.hpp>
#include <weft/ir/view.hpp>
#include <weft/text/quote.hpp>

namespace weft::graph::detail {

inline std::string parenthesized(const std::vector<std::string>& items) {
  return '(' + comma_separated(items) + ')';
}

/// A tuple of one has a comma.
inline std::string tuple_text(const std::vector<std::string>& items) {
  return items.size() == 1 ? '(' + items[0] + ",)" : parenthesized(items);
}

/// Nothing for no items.
inline std::string bracketed(const std::vector<std::string>& items) {
  return items.empty() ? "" : '[' + comma_separated(items) + ']';
}

/// Whether `word` is reserved in the text format.
inline bool is_keyword(std::string_view word) {
  static constexpr std::string_view words =
      " _ def else extern fn free_var if let match meta type True False Tensor inf inff nan nanf ";
  return words.find(' ' + std::string(word) + ' ') != std::string_view::npos ||
         std::ranges::any_of(weft::detail::c::types, [&](DataType type) {
           return word == weft::detail::description_of(type).key;
         });
}

/// A name as it is written after `%` or `@`, quoted if need be.
inline std::string name_text(std::string_view name) {
  const bool is_plain = !name.empty() && std::ranges::all_of(name, weft::detail::is_word_character);
  return is_plain ? std::string(name) : weft::detail::string_literal(name);
}

/// The name of a type, a constructor or a symbol. It has no sigil, so a keyword is quoted too.
inline std::string bare_name_text(std::string_view name) {
  return name.empty() || weft::detail::is_digit(name[0]) || is_keyword(name)
             ? weft::detail::string_literal(name)
             : name_text(name);
}

}  // namespace weft::graph::detail
