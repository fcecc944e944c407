// Maps a flat offset back to the element of an argument, so that the interpreter can check bounds
// after flattening.
//
// With dense strides, `A[i, n]` has the offset of `A[i + 1, 0]`, and the overrun would go unseen.
// So where it can, the interpreter gives the program made-up strides with gaps between the rows.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include <weft/ir/range.hpp>
#include <weft/ir/view.hpp>
#include <weft/support/error.hpp>

namespace weft::detail {

class ArgumentLayout {
 public:
  ArgumentLayout() = default;

  /// Offsets follow the real strides.
  explicit ArgumentLayout(const c::Tensor& real) : real_(real) {}

  const c::Tensor& real() const { return real_; }

  /// Puts wide gaps between the rows, so that an index that strays in any dimension lands on no
  /// element at all. Returns the strides that the program must then use.
  const std::int64_t* spread() {
    for (const std::int64_t gap : {1024, 16, 1, 0}) {
      if (spread_by(gap)) {
        return strides_.data();
      }
    }
    throw_error({"interpret: an argument has more elements than can be counted"});
  }

  /// The element's number in row-major order, or -1 if there is none at `offset`.
  std::int64_t position(std::int64_t offset) {
    if (!strides_.empty()) {
      return spread_position(offset);
    }
    if (positions_.empty()) {
      list_elements(0, 0, 0);
    }
    const auto found = positions_.find(offset);
    return found == positions_.end() ? -1 : found->second;
  }

 private:
  bool spread_by(std::int64_t gap) {
    strides_.clear();
    std::int64_t stride = 1;
    for (int i = real_.rank - 1; i >= 0; --i) {
      strides_.insert(strides_.begin(), stride);
      const std::int64_t extent = greater(real_.extents[i], 1);
      const std::int64_t padding = gap > 1 ? extent + gap : gap;
      stride = saturating_mul(stride, extent + padding);
    }
    return stride <= std::int64_t{1} << 60;
  }

  std::int64_t spread_position(std::int64_t offset) const {
    std::int64_t position = 0;
    for (int i = 0; const std::int64_t stride : strides_) {
      const std::int64_t extent = real_.extents[i++];
      if (offset < 0 || offset / stride >= extent) {
        return -1;
      }
      position = (position * extent) + (offset / stride);
      offset %= stride;
    }
    return offset == 0 ? position : -1;
  }

  /// Strides in any order, and of any sign, have no inverse that is simpler than a table.
  void list_elements(int dimension, std::int64_t offset, std::int64_t position) {
    if (dimension == real_.rank) {
      positions_.try_emplace(offset, position);
      return;
    }
    const std::int64_t extent = real_.extents[dimension];
    const std::int64_t stride = real_.strides[dimension];
    for (std::int64_t i = 0; i < (stride == 0 ? lesser(extent, 1) : extent); ++i) {
      list_elements(dimension + 1, offset + (i * stride), saturating_mul(position, extent) + i);
    }
  }

  c::Tensor real_{};
  std::vector<std::int64_t> strides_;  ///< Empty unless it is spread
  std::unordered_map<std::int64_t, std::int64_t> positions_;
};

}  // namespace weft::detail
