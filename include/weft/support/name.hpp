// The name of a tensor, an extent or a loop: a value that can live in a `constexpr` variable.
#pragma once

#include <concepts>
#include <cstddef>
#include <iosfwd>
#include <string_view>

#include <weft/support/decimal.hpp>
#include <weft/support/hash.hpp>

namespace weft {
namespace detail {

/// A `string_view` of a copy that it holds itself.
template <std::size_t Capacity>
class OwnedView : public std::string_view {
 public:
  constexpr explicit OwnedView(std::string_view text) { hold(text); }
  constexpr OwnedView(const OwnedView& other) : OwnedView(std::string_view(other)) {}
  constexpr ~OwnedView() = default;

  constexpr OwnedView& operator=(const OwnedView& other) {
    if (this != &other) {
      hold(other);
    }
    return *this;
  }

 private:
  constexpr void hold(std::string_view text) {
    // In constant evaluation, `text.copy` makes several calls for each character.
    const std::size_t count = text.size() < Capacity ? text.size() : Capacity;
    const char* first = text.data();
    for (std::size_t i = 0; i < count; ++i) {
      characters_[i] = first[i];
    }
    std::string_view::operator=({&characters_[0], count});
  }

  char characters_[Capacity]{};
};

template <class T, class... Candidates>
concept OneOf = (std::same_as<T, Candidates> || ...);

/// An integer that stands for a number, and not for a character or a condition.
template <class T>
concept Numeral = std::integral<T> && !OneOf<T, bool, char, wchar_t, char8_t, char16_t, char32_t>;

}  // namespace detail

/// Any text. `+` appends text, or an integer in decimal: `Name("stage") + 2` is `stage2`. A name
/// longer than `capacity` bytes keeps its identity, but is shown as its beginning and a digest of
/// the whole.
class Name {
 public:
  static constexpr std::size_t capacity = 120;

  constexpr Name() = default;

  template <std::convertible_to<std::string_view> String>
  constexpr Name(const String& text) {  // NOLINT(google-explicit-constructor): "A" is a name.
    append(text);
  }

  constexpr std::string_view view() const& { return {&characters_[0], size_}; }
  constexpr detail::OwnedView<capacity> view() const&& {
    return detail::OwnedView<capacity>(view());
  }

  /// An abbreviated name is the same name as the text that shows it.
  constexpr detail::Hash hash() const {
    return size_ == capacity ? detail::hash_text(view()) : hash_;
  }

  friend constexpr bool operator==(const Name& a, const Name& b) { return a.hash() == b.hash(); }

  template <class Traits>
  friend auto& operator<<(std::basic_ostream<char, Traits>& stream, const Name& name) {
    return stream << name.view();
  }

  friend constexpr Name operator+(Name head, const Name& tail) {
    head.append(tail.view());
    return head;
  }

  template <detail::Numeral Integer>
  friend constexpr Name operator+(Name head, Integer number) {
    head.append(detail::decimal(number).view());
    return head;
  }

 private:
  static constexpr std::size_t digest_size = 16;

  constexpr void append(std::string_view text) {
    hash_ = detail::hash_text(text, hash_);
    const bool fits = size_ + text.size() <= capacity;
    for (const char character : text.substr(0, capacity - size_)) {
      characters_[size_++] = character;
    }
    if (!fits) {
      characters_[capacity - digest_size - 1] = '~';
      for (std::size_t i = 0; i < digest_size; ++i) {
        characters_[capacity - 1 - i] = "0123456789abcdef"[hash_ >> (4 * i) & 15U];
      }
    }
  }

  char characters_[capacity]{};
  std::size_t size_ = 0;
  detail::Hash hash_ = detail::hash_text("");
};

}  // namespace weft
