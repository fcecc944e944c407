// Separates the channels of wide pixels by transposing them, where the statement reads all of
// those channels. Each level of shuffles doubles the pixels in a vector, and halves its channels:
//
//   a0 a1 a2 a3 | b0 b1 b2 b3    →    a0 b0 a1 b1    →    a0 b0 c0 d0
//   c0 c1 c2 c3 | d0 d1 d2 d3         c0 d0 c1 d1
//
// The channels of a pixel build the same levels, and so share them. Each of n channels then costs
// log2(n) shuffles, where picking its lanes out of dense windows costs n - 1.
#pragma once

#include <bit>
#include <cstdint>

#include <weft/lower/vector/lanes.hpp>
#include <weft/lower/vector/shuffles.hpp>

namespace weft::detail {

/// The vector of `width` elements from each of the offsets `starts`. Those that follow each other
/// in memory are one load.
constexpr ExprId load_pieces(Program& program, BufferId buffer, ExprId base, const LaneList& starts,
                             int width) {
  bool is_one = true;
  Vector<ExprId> pieces;
  for (int i = 0; i < starts.size(); ++i) {
    is_one = is_one && starts[i] == starts[0] + std::int64_t{i} * width;
    pieces.push_back(program.load(buffer, {plus(program, base, starts[i])}, width));
  }
  return is_one ? program.load(buffer, {program[pieces[0]].index(0)}, width * starts.size())
                : Shuffler(program).concatenate(pieces);
}

/// Whether that takes fewer instructions than windows do. The first level of narrow lanes is a
/// general shuffle of two registers, which is three instructions without AVX-512.
constexpr bool transposing_pays(std::int64_t channels, Type type) {
  return channels >= 8 || (channels == 4 && size_of(type) >= 4);
}

class PixelTransposition {
 public:
  /// The lanes of `pattern` ascend, and the statement reads all `channels` around each. No lane
  /// leaves its `block`.
  constexpr PixelTransposition(Program& program, BufferId buffer, const LanePattern& pattern,
                               Range channels, int block)
      : program_(program),
        buffer_(buffer),
        pattern_(pattern),
        block_(static_cast<int>(lesser(block, pattern.offsets.size()))),
        end_(pattern.offsets.back() + channels.max + 1) {
    const std::int64_t count = channels.max - channels.min + 1;
    width_ = static_cast<int>(lesser(block_, std::bit_ceil(static_cast<unsigned>(count))));
    const std::int64_t last_segment = greater(count - width_, 0);
    first_channel_ = channels.min + lesser(-channels.min / width_ * width_, last_segment);
  }

  constexpr ExprId build() const { return tile(0, 1).vector; }

 private:
  struct Tile {
    ExprId vector = ExprId::none;
    LaneList offsets;  ///< Of the element in each lane
  };

  /// In each block, the `channels` that include the load's own, of the pixels from `first` on.
  constexpr Tile tile(int first, int channels) const {
    if (channels == width_) {
      return load(first);
    }
    const int pixels = block_ / channels;
    const Tile halves[] = {tile(first, 2 * channels), tile(first + (pixels / 2), 2 * channels)};
    const std::int64_t lowest = first_channel_ + (-first_channel_ / channels * channels);
    Tile result;
    LaneList from;
    for (int lane = 0; lane < pattern_.offsets.size(); ++lane) {
      const int start = lane / block_ * block_;
      const int pixel = lane % pixels;
      const int half = 2 * pixel / pixels;
      const std::int64_t offset =
          pattern_.offsets[start + first + pixel] + lowest + (lane % block_ / pixels);
      // A channel past the last pixel's end is never wanted, so any lane will do for it.
      int source = start;
      while (source + 1 < start + block_ && halves[half].offsets[source] != offset) {
        ++source;
      }
      result.offsets.push_back(halves[half].offsets[source]);
      from.push_back((half * pattern_.offsets.size()) + source);
    }
    result.vector = shuffle(program_, halves[0].vector, halves[1].vector, from);
    return result;
  }

  /// A piece that would pass the last element is shifted back.
  constexpr Tile load(int first) const {
    Tile result;
    LaneList starts;
    for (int lane = 0; lane < pattern_.offsets.size(); lane += width_) {
      const int pixel = (lane / block_ * block_) + first + (lane % block_ / width_);
      starts.push_back(lesser(pattern_.offsets[pixel] + first_channel_, end_ - width_));
      for (int i = 0; i < width_; ++i) {
        result.offsets.push_back(starts.back() + i);
      }
    }
    result.vector = load_pieces(program_, buffer_, pattern_.base, starts, width_);
    return result;
  }

  Program& program_;
  BufferId buffer_;
  const LanePattern& pattern_;
  int block_;
  std::int64_t end_;                ///< The offset after the last that the statement reads
  int width_ = 1;                   ///< Of the piece that is loaded from each pixel
  std::int64_t first_channel_ = 0;  ///< Of that piece, as a distance from the load's own channel
};

}  // namespace weft::detail
