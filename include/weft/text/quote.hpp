// Escapes users' names, strings and numbers, so that they can go safely into printed IR and
// generated source.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <weft/support/subnormals.hpp>

namespace weft::detail {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

/// A string literal of C and C++, in plain ASCII.
inline std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\' || (c == '?' && literal.back() == '?')) {  // "??" starts a trigraph.
      literal += {'\\', c};
    } else if (c == '\n') {
      literal += "\\n";
    } else if (byte >= ' ' && byte <= '~') {
      literal += c;
    } else {
      const auto digit = [&](unsigned shift) {
        return static_cast<char>('0' + (byte >> shift & 7U));
      };
      literal += {'\\', digit(6), digit(3), digit(0)};
    }
  }
  return literal + '"';
}

inline std::string word_or_quoted(std::string_view name) {
  const bool plain = !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, [](char c) {
    return is_word_character(c) || c == '.' || static_cast<unsigned char>(c) > 127;
  });
  return plain ? std::string(name) : string_literal(name);
}

/// The fewest digits that read back as `value`, with a point or an exponent if it is finite.
template <std::floating_point T>
std::string shortest_decimal(T value) {
  const SubnormalsKept kept;
  std::array<char, 32> digits{};
  const std::string text(digits.data(),
                         std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
  return text.find_first_of(".ein") == std::string::npos ? text + ".0" : text;
}

/// Whether `word` is a keyword of C or C++, a predefined macro, or a name that emitted code uses.
inline bool is_reserved(std::string_view word) {
  static constexpr std::string_view words =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t"
      " char16_t char32_t class compl concept const consteval constexpr constinit const_cast"
      " continue co_await co_return co_yield decltype default delete do double dynamic_cast else"
      " enum explicit export extern false float for friend goto if inline int long mutable"
      " namespace new noexcept not not_eq nullptr operator or or_eq private protected public"
      " register reinterpret_cast requires restrict return short signed sizeof static static_assert"
      " static_cast struct switch template this thread_local throw true try typedef typeid typename"
      " typeof typeof_unqual union unsigned using virtual void volatile wchar_t while xor xor_eq"
      " errno i386 linux unix NULL int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t"
      " uint64_t uintptr_t size_t ";
  return words.find(' ' + std::string(word) + ' ') != std::string_view::npos ||
         word.starts_with("weft_") || word.starts_with("WEFT_");
}

/// An identifier that resembles `name`. Different names may give one identifier.
inline std::string identifier_like(std::string_view name) {
  constexpr std::size_t longest = 48;
  std::string word;
  for (const char c : name.substr(0, longest)) {
    if (is_letter(c) || is_digit(c)) {
      word += c;
    } else if (!word.empty() && word.back() != '_') {
      word += '_';
    }
  }
  if (word.ends_with('_')) {
    word.pop_back();
  }
  if (word.empty()) {
    return "v";
  }
  return is_digit(word[0]) || is_reserved(word) || is_reserved(word + '_') ? "v_" + word : word;
}

inline std::string comma_separated(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) {
    text.append(text.empty() ? "" : ", ").append(item);
  }
  return text;
}

/// Hands out names, each once.
class UniqueNames {
 public:
  /// `wanted`, with a number after it if it is taken.
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    while (!repeats_.try_emplace(name, 0).second) {
      name = wanted + '_' + std::to_string(++repeats_[wanted]);
    }
    return name;
  }

 private:
  std::unordered_map<std::string, int> repeats_;
};

}  // namespace weft::detail
