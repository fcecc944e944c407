// The list that public functions take and return where its length is chosen at run time.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>

#include <weft/support/error.hpp>
#include <weft/support/vector.hpp>

namespace weft {
namespace detail {

template <class R, class T>
concept RangeOf = requires(const R& range) {
  { *range.begin() } -> std::convertible_to<T>;
  range.end();
};

}  // namespace detail

/// Made from a braced list or from any range, such as a `std::vector`. Unlike that, it is cheap in
/// constant evaluation.
template <class T>
class List : detail::Vector<T> {
  using Items = detail::Vector<T>;

 public:
  using value_type = T;

  constexpr List() = default;
  constexpr List(std::initializer_list<T> items) : Items(items) {}

  template <detail::RangeOf<T> Range>
  constexpr List(const Range& range) {  // NOLINT(google-explicit-constructor)
    for (const auto& item : range) {
      push_back(item);
    }
  }

  using Items::empty;
  using Items::push_back;
  using Items::size;

  constexpr T* begin() & { return Items::begin(); }
  constexpr T* end() & { return Items::end(); }
  constexpr const T* begin() const& { return Items::begin(); }
  constexpr const T* end() const& { return Items::end(); }
  void begin() const&& = delete;
  void end() const&& = delete;

  constexpr T& operator[](std::int64_t position) & { return Items::operator[](checked(position)); }

  constexpr const T& operator[](std::int64_t position) const& {
    return Items::operator[](checked(position));
  }

  constexpr T operator[](std::int64_t position) const&& { return (*this)[position]; }

  constexpr const T& back() const& { return (*this)[size() - 1]; }
  constexpr T back() const&& { return back(); }

 private:
  constexpr int checked(std::int64_t position) const {
    if (position < 0 || position >= size()) {
      detail::throw_error({"a list of ", size(), " has no element ", position, "; count from 0"});
    }
    return static_cast<int>(position);
  }
};

}  // namespace weft
