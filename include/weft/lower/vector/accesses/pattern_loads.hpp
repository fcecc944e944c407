// Turns a load whose lanes are at constant distances into dense loads, the *windows*, and shuffles.
//
//   in[3 * (x + lane) + 1], in 4 lanes  →  lanes 1, 4, 7 and 10 of in[3x : 4], in[3x + 4 : 4] and
//                                          in[3x + 8 : 4]
//
// The windows never reach past the first or the last element that the statement reads, so the last
// one is shifted back where it would. The channels of a pixel get the same windows, and so share
// their loads.
#pragma once

#include <bit>
#include <cstdint>

#include <weft/lower/vector/accesses/transpose_pixels.hpp>
#include <weft/lower/vector/lanes.hpp>
#include <weft/lower/vector/shuffles.hpp>

namespace weft::detail {

/// Beyond this stride, the windows and their shuffles cost more than a load for each lane.
inline constexpr int max_window_stride = 16;

class PatternLoad {
 public:
  constexpr PatternLoad(Program& program, BufferId buffer, const LanePattern& pattern)
      : program_(program), buffer_(buffer), pattern_(pattern) {}

  /// A shuffle of the vector from `start` on, if that holds all of the elements; otherwise none.
  constexpr ExprId from_vector_at(ExprId start) const {
    if (start == ExprId::none) {
      return start;
    }
    const Linear distance = difference(program_, pattern_.base, start);
    const Range span = span_of(0, lanes());
    if (!distance.terms.empty() || distance.offset < -span.min ||
        distance.offset >= lanes() - span.max) {
      return ExprId::none;
    }
    LaneList from;
    for (const std::int64_t offset : pattern_.offsets) {
      from.push_back(offset + distance.offset);
    }
    const ExprId vector = program_.load(buffer_, {start}, lanes());
    return shuffle(program_, vector, vector, from);
  }

  /// The statement also reads the elements at these distances from those of this load.
  constexpr void share_with(const LaneList& distances) {
    std::int64_t stride = 0;  // Between pixels, each of which several lanes may read
    for (const std::int64_t offset : pattern_.offsets) {
      stride = common_divisor(offset - pattern_.offsets[0], stride);
    }
    if (stride < 2) {
      return;
    }
    std::int64_t least = 0;
    for (const std::int64_t distance : distances) {
      least = lesser(least, distance);
    }
    const std::int64_t pixel = least + (-least / stride * stride);
    for (const std::int64_t distance : distances) {
      if (distance >= pixel && distance < pixel + stride && !channels_.contains(distance)) {
        channels_.push_back(distance);
        reach_ = hull(reach_, {distance, distance});
      }
    }
  }

  constexpr bool is_compact() const {
    const Range span = span_of(0, lanes());
    return span.max > span.min && span.max - span.min < std::int64_t{max_window_stride} * lanes();
  }

  /// Whether the windows would hold an element that the statement does not read.
  /// Requires: the load is compact.
  constexpr bool has_gaps() const {
    const Range span = span_of(0, lanes());
    Vector<bool> is_read;
    is_read.assign(static_cast<int>(span.max - span.min + 1), false);
    for (const std::int64_t channel : channels_) {
      for (const std::int64_t offset : pattern_.offsets) {
        is_read[static_cast<int>(offset + channel - span.min)] = true;
      }
    }
    return is_read.contains(false);
  }

  /// Each `block` of the result's lanes has windows of its own, so that no lane leaves its block.
  /// Requires: the load is compact.
  constexpr ExprId build(int block) const {
    if (reads_whole_pixels() && transposing_pays(channels_.size(), program_[buffer_].type)) {
      return PixelTransposition(program_, buffer_, pattern_, reach_, block).build();
    }
    const Range span = span_of(0, lanes());
    const auto length = static_cast<unsigned>(span.max - span.min + 1);
    const auto width = static_cast<int>(lesser(block, std::bit_floor(length)));
    const int group = width == block && block < lanes() ? block : lanes();

    Vector<Pick> picks;
    int count = 0;
    LaneList firsts;
    const std::int64_t last_start = span.max + 1 - width;
    for (int first = 0; first < lanes(); first += group) {
      firsts.push_back(span_of(first, group).min);
      for (int lane = first; lane < first + group; ++lane) {
        const std::int64_t offset = pattern_.offsets[lane];
        const auto window = static_cast<int>((offset - firsts.back()) / width);
        const std::int64_t start = lesser(firsts.back() + std::int64_t{window} * width, last_start);
        picks.push_back({window, first + static_cast<int>(offset - start)});
        count = static_cast<int>(greater(count, window + 1));
      }
    }
    const Shuffler shuffler(program_);
    Vector<ExprId> windows;
    for (int window = 0; window < count; ++window) {
      LaneList starts;
      for (const std::int64_t first : firsts) {
        starts.push_back(lesser(first + std::int64_t{window} * width, last_start));
      }
      windows.push_back(load_pieces(program_, buffer_, pattern_.base, starts, width));
    }
    return shuffler.gather(windows, picks);
  }

 private:
  constexpr int lanes() const { return pattern_.offsets.size(); }

  /// Whether the lanes are at one stride, and the statement reads all that lies between them.
  constexpr bool reads_whole_pixels() const {
    bool does = lanes() > 1;
    for (int lane = 1; lane < lanes(); ++lane) {
      does = does && pattern_.offsets[lane] - pattern_.offsets[lane - 1] == channels_.size();
    }
    return does;
  }

  /// The offsets that `count` lanes from `first` on cover, with the other channels of their pixels.
  constexpr Range span_of(int first, int count) const {
    Range span{pattern_.offsets[first], pattern_.offsets[first]};
    for (int lane = first + 1; lane < first + count; ++lane) {
      span = hull(span, {pattern_.offsets[lane], pattern_.offsets[lane]});
    }
    return {span.min + reach_.min, span.max + reach_.max};
  }

  Program& program_;
  BufferId buffer_;
  const LanePattern& pattern_;
  LaneList channels_{0};  ///< The distances of those that share the windows
  Range reach_{0, 0};     ///< Of those
};

}  // namespace weft::detail
