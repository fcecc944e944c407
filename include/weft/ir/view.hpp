// Strided views of memory, in which a kernel takes its arguments and passes them to external
// functions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <weft/ir/range.hpp>
#include <weft/ir/type.hpp>
#include <weft/support/error.hpp>
#include <weft/support/list.hpp>

namespace weft {
namespace detail {

/// The product of `extents`, which saturates.
constexpr std::int64_t element_count(const std::int64_t* extents, int rank) {
  std::int64_t count = 1;
  for (int i = 0; i < rank; ++i) {
    count = saturating_mul(count, extents[i]);
  }
  return count;
}

}  // namespace detail

/// Owns nothing. `T` may be const.
template <class T, std::size_t Rank>
  requires Element<std::remove_const_t<T>>
struct View {
  using element_type = T;
  static constexpr std::size_t rank = Rank;

  T* data = nullptr;
  std::array<std::int64_t, Rank> extents{};
  std::array<std::int64_t, Rank> strides{};
  std::int64_t available = -1;  ///< How many elements there are from `data` on; -1 if unknown

  constexpr std::int64_t extent(std::size_t dimension) const {
    if (dimension >= Rank) {
      detail::throw_error(
          {"there is no dimension ", dimension, " in rank ", Rank, "; count from 0"});
    }
    return extents[dimension];
  }

  /// The number of elements.
  constexpr std::int64_t size() const { return detail::element_count(extents.data(), Rank); }

  /// One element, unchecked.
  template <std::integral... Indices>
    requires(sizeof...(Indices) == Rank)
  constexpr T& operator()(Indices... indices) const {
    [[maybe_unused]] const std::int64_t* stride = strides.data();
    std::int64_t offset = 0;  // NOLINT(misc-const-correctness): it changes unless the rank is 0.
    ((offset += static_cast<std::int64_t>(indices) * *stride++), ...);
    return data[offset];
  }

  /// The part from `begin` up to `end` along one dimension.
  [[nodiscard]] constexpr View slice(std::size_t dimension, std::int64_t begin,
                                     std::int64_t end) const {
    if (begin < 0 || begin > end || end > extent(dimension)) {
      detail::throw_error({"slice: ", begin, " to ", end, " is not within the extent, which is ",
                           extent(dimension)});
    }
    View part = *this;
    part.extents[dimension] = end - begin;
    if (begin < end && data != nullptr) {
      const std::int64_t skipped = begin * strides[dimension];
      if (available >= 0 && (skipped < 0 || skipped > available)) {
        detail::throw_error({"slice: the view leads outside its range; correct its strides"});
      }
      part.data += skipped;
      part.available = available < 0 ? -1 : available - skipped;
    }
    return part;
  }
};

/// A `View` with its element type and rank as values. It owns its extents, but not its data.
struct DynamicView {
  DataType type = DataType::float32;
  const void* data = nullptr;
  bool writable = false;
  List<std::int64_t> extents;
  List<std::int64_t> strides;
  std::int64_t available = -1;  ///< How many elements there are from `data` on; -1 if unknown
};

namespace detail::c {

/// `weft_tensor` of the C interface. A value is a tensor of rank 0.
struct Tensor {
  void* data;
  std::int32_t type;
  std::int32_t rank;
  const std::int64_t* extents;
  const std::int64_t* strides;
};

/// Each type at its code less one.
inline constexpr const auto& types = type_lookup.by_c_code;

constexpr std::int32_t code_of(Type type) { return description_of(type).c_code; }

}  // namespace detail::c
}  // namespace weft
