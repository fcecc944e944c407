// Strings for constant evaluation, where `std::string` is not portable.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include <weft/support/vector.hpp>

namespace weft::detail {

class Text;

/// A string or an integer on its way into a `Text`.
class TextPiece {
 public:
  // NOLINTBEGIN(google-explicit-constructor): messages are written as lists of mixed pieces.
  constexpr TextPiece(const char* text) : text_(text), size_(length(text)) {}
  constexpr TextPiece(std::string_view text)
      : text_(text.data()), size_(static_cast<int>(text.size())) {}
  TextPiece(const std::string& text) : TextPiece(std::string_view(text)) {}
  constexpr TextPiece(const Text& text);
  template <std::integral T>
  constexpr TextPiece(T number) : number_(static_cast<std::int64_t>(number)) {}
  // NOLINTEND(google-explicit-constructor)

 private:
  friend class Text;

  static constexpr int length(const char* text) { return static_cast<int>(__builtin_strlen(text)); }

  const char* text_ = nullptr;
  int size_ = -1;  ///< Negative for a number
  std::int64_t number_ = 0;
};

using TextPieces = std::initializer_list<TextPiece>;

class Text {
 public:
  constexpr Text() = default;
  constexpr Text(TextPieces pieces) { append(pieces); }

  WEFT_COLD constexpr void append(TextPieces pieces) {
    for (const TextPiece& piece : pieces) {
      if (piece.size_ >= 0) {
        characters_.append(piece.text_, piece.size_);
      } else {
        append_number(piece.number_);
      }
    }
  }

  constexpr bool empty() const { return characters_.empty(); }
  constexpr int size() const { return characters_.size(); }
  constexpr const char* data() const { return empty() ? "" : characters_.begin(); }
  constexpr std::string_view view() const { return {data(), static_cast<std::size_t>(size())}; }

 private:
  constexpr void append_number(std::int64_t number) {
    if (number < 0) {
      characters_.push_back('-');
    }
    const int first_digit = characters_.size();
    do {
      const std::int64_t digit = number < 0 ? -(number % 10) : number % 10;
      characters_.insert(first_digit, static_cast<char>('0' + digit));
      number /= 10;
    } while (number != 0);
  }

  Vector<char> characters_;
};

constexpr TextPiece::TextPiece(const Text& text) : text_(text.data()), size_(text.size()) {}

/// The pieces, joined.
inline std::string join(TextPieces pieces) { return std::string(Text(pieces).view()); }

}  // namespace weft::detail
