// An array of any element type and rank, with guard zones around it and between its rows.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <weft/abi/any_argument.hpp>
#include <weft/runtime/arithmetic.hpp>

namespace harness {

/// Whether two elements, as bits, are the same number. NaNs are all alike, and so are the zeros:
/// which one a `max` or a sum gives depends on the order.
inline bool same_number(weft::DataType type, std::int64_t a, std::int64_t b) {
  using weft::detail::Op;
  const auto equal = [&](std::int64_t x, std::int64_t y) {
    return weft::detail::exact::binary(Op::equal, type, x, y) != 0;
  };
  return equal(a, b) || (!equal(a, a) && !equal(b, b));
}

class Array {
 public:
  /// Everything starts as poison. `gap` elements follow each row, and precede the first.
  Array(weft::DataType type, std::vector<std::int64_t> extents, std::int64_t gap = 1)
      : type_(type), extents_(std::move(extents)), strides_(extents_.size()), start_(guard + gap) {
    std::int64_t stride = 1;
    for (std::size_t i = extents_.size(); i > 0; --i) {
      strides_[i - 1] = stride;
      stride = stride * extents_[i - 1] + gap;
      size_ *= extents_[i - 1];
    }
    cells_ = start_ + stride + guard;
    bytes_.resize(cells_ * weft::element_size(type));
    for (std::int64_t cell = 0; cell < cells_; ++cell) {
      weft::detail::store_bits(type_, address(cell), number(-987'654));
    }
  }

  weft::DataType type() const { return type_; }
  const std::vector<std::int64_t>& extents() const { return extents_; }
  std::int64_t size() const { return size_; }

  /// `value` as the bits of an element.
  std::int64_t number(double value) const {
    return weft::detail::exact::convert(type_, weft::DataType::float64,
                                        weft::detail::to_bits(value));
  }

  /// Positions count elements in row-major order.
  std::int64_t bits(std::int64_t position) const { return cell(cell_of(position)); }

  void set_bits(std::int64_t position, std::int64_t bits) {
    weft::detail::store_bits(type_, address(cell_of(position)), bits);
  }

  weft::DynamicView view() { return weft::view(type_, address(start_), extents_, strides_); }

  /// Compares the guard zones too.
  friend bool operator==(const Array& a, const Array& b) {
    bool same = a.type_ == b.type_ && a.extents_ == b.extents_ && a.cells_ == b.cells_;
    for (std::int64_t cell = 0; same && cell < a.cells_; ++cell) {
      same = same_number(a.type_, a.cell(cell), b.cell(cell));
    }
    return same;
  }

 private:
  static constexpr std::int64_t guard = 16;

  std::byte* address(std::int64_t cell) { return &bytes_[cell * weft::element_size(type_)]; }

  std::int64_t cell(std::int64_t cell) const {
    return weft::detail::load_bits(type_, &bytes_[cell * weft::element_size(type_)]);
  }

  std::int64_t cell_of(std::int64_t position) const {
    std::int64_t cell = start_;
    for (std::size_t i = extents_.size(); i > 0; --i) {
      cell += position % extents_[i - 1] * strides_[i - 1];
      position /= extents_[i - 1];
    }
    return cell;
  }

  weft::DataType type_;
  std::vector<std::int64_t> extents_;
  std::vector<std::int64_t> strides_;
  std::int64_t start_;
  std::int64_t size_ = 1;
  std::int64_t cells_ = 0;
  std::vector<std::byte> bytes_;
};

}  // namespace harness
