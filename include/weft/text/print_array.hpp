// Prints views and arrays in nested brackets, as NumPy does.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>

#include <weft/abi/nd_array.hpp>

namespace weft {
namespace detail {

/// The shortest text that reads back as `value`, or for a 16-bit float, as its `float`.
template <Element T>
std::string element_text(T value) {
  if constexpr (std::same_as<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (HalfFloat<T>) {
    return element_text(static_cast<float>(value));
  } else {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), +value).ptr};
  }
}

template <class T, std::size_t Rank>
class ArrayPrinter {
 public:
  explicit ArrayPrinter(const View<T, Rank>& view) : view_(view) {}

  /// The first pass finds the width of a column.
  std::string print() {
    if (view_.size() == 0) {
      return "[]";
    }
    print_from<0>(0);
    text_.clear();
    print_from<0>(0);
    return text_;
  }

 private:
  /// An array with more elements shows only those at the ends of each dimension.
  static constexpr std::int64_t most_in_full = 1000;
  static constexpr std::int64_t at_each_end = 3;

  template <std::size_t Dimension>
  void print_from(std::int64_t offset) {
    if constexpr (Dimension == Rank) {
      const std::string element = element_text(view_.data[offset]);
      width_ = std::max(width_, element.size());
      text_.append(width_ - element.size(), ' ').append(element);
    } else {
      const std::string gap =
          Dimension + 1 == Rank
              ? ", "
              : std::string(",").append(Rank - Dimension - 1, '\n').append(Dimension + 1, ' ');
      const std::int64_t extent = view_.extents[Dimension];
      const bool skips = view_.size() > most_in_full && extent > 2 * at_each_end;
      text_ += '[';
      for (std::int64_t i = 0; i < extent; ++i) {
        if (skips && i == at_each_end) {
          text_.append("...").append(gap);
          i = extent - at_each_end;
        }
        print_from<Dimension + 1>(offset + i * view_.strides[Dimension]);
        text_ += i + 1 < extent ? gap : "]";
      }
    }
  }

  View<T, Rank> view_;
  std::string text_;
  std::size_t width_ = 0;
};

}  // namespace detail

template <class T, std::size_t Rank>
std::string to_string(const View<T, Rank>& view) {
  detail::check_within_range(view);
  return detail::ArrayPrinter<T, Rank>(view).print();
}

template <Element T, std::size_t Rank>
std::string to_string(const NdArray<T, Rank>& array) {
  return to_string(array.view());
}

template <class T, std::size_t Rank>
std::ostream& operator<<(std::ostream& stream, const View<T, Rank>& view) {
  return stream << to_string(view);
}

template <Element T, std::size_t Rank>
std::ostream& operator<<(std::ostream& stream, const NdArray<T, Rank>& array) {
  return stream << to_string(array);
}

}  // namespace weft
