// Turns a load whose offset comes from data into a gather. A gather takes about as long for 8 bytes
// a lane as for one, so the channels of a pixel share one *run* of neighbouring elements:
//
//   rgba[4 * i + 1], of bytes  →  uint8(the words of a gather of rgba[4 * i : 4], >> 8)
//
// A run is 4 or 8 bytes, which may be more than the statement reads. Such a run is moved back where
// it would pass the end of the buffer, and its word is shifted to make up for that.
#pragma once

#include <cstdint>

#include <weft/arith/quantity.hpp>
#include <weft/arith/simplify.hpp>
#include <weft/lower/vector/shuffles.hpp>

namespace weft::detail {

/// The elements that one load shares with its neighbours.
struct GatherRun {
  std::int64_t first = 0;  ///< The distance from the load to the run's first element; at most 0
  int length = 1;
  bool is_shared = false;  ///< Whether the statement reads more than one of its elements
  bool has_gaps = false;   ///< Whether it has an element that the statement does not read

  static constexpr int word_bytes = 4;
  static constexpr int most_bytes = 8;

  constexpr GatherRun() = default;

  /// The statement also reads the elements at `distances` from the load.
  constexpr GatherRun(Type type, const LaneList& distances) {
    const int size = size_of(type);
    const int most = static_cast<int>(greater(most_bytes / size, 1));
    while (distances.contains(first - 1)) {
      --first;
    }
    first %= most;  // The neighbours are cut into runs from the lowest on, so that all agree.
    int used = static_cast<int>(1 - first);
    while (used < most && distances.contains(first + used)) {
      ++used;
    }
    length = used * size <= word_bytes ? word_bytes / size : most;
    has_gaps = used < length;
    is_shared = used > 1;
  }
};

class Gather {
 public:
  /// `count` lanes are active.
  constexpr Gather(Program& program, const Target& target, BufferId buffer, ExprId count)
      : program_(program),
        target_(target),
        buffer_(buffer),
        type_(program[buffer].type),
        count_(count) {}

  /// The element of each run that the load wants. The runs start at `base` plus `offsets`, and none
  /// may start after `last`, unless that is none.
  constexpr ExprId build(const GatherRun& run, ExprId base, Quantity offsets, ExprId last) const {
    if (run.length == 1) {
      return program_.load(buffer_, {base, count_, offsets.id()}, offsets.node().lanes);
    }
    ExprId excess_bits = ExprId::none;
    if (last != ExprId::none) {
      const Quantity starts = offsets.at_most({program_, last});
      excess_bits = ((offsets - starts) * (8 * size_of(type_))).id();
      offsets = starts;
    }
    const std::int64_t byte = -run.first * size_of(type_);
    Quantity word =
        word_of(words(run, base, offsets.id(), excess_bits), byte / GatherRun::word_bytes);
    if (byte % GatherRun::word_bytes != 0) {
      word = word >> 8 * (byte % GatherRun::word_bytes);
    }
    const Type bits = integer_type(size_of(type_), true);
    const Quantity element = bits == word.type() ? word : word.to(bits);
    return (bits == type_ ? element : element.as(type_)).id();
  }

 private:
  /// The runs as unsigned numbers, in as many registers as they fill.
  constexpr Vector<ExprId> words(const GatherRun& run, ExprId base, ExprId offsets,
                                 ExprId excess_bits) const {
    const Type word = integer_type(run.length * size_of(type_), true);
    const int lanes = program_[offsets].lanes;
    const auto each = static_cast<int>(lesser(lanes, target_.vector_bytes / size_of(word)));
    Vector<ExprId> parts;
    for (int first = 0; first < lanes; first += each) {
      const auto part_of = [&](ExprId all) {
        return shuffle(program_, all, all, consecutive(first, each));
      };
      const ExprId runs = program_.load(
          buffer_, {base, plus(program_, count_, -first), part_of(offsets)}, each * run.length);
      Quantity part(program_, regroup(program_, word, runs));
      if (excess_bits != ExprId::none) {
        const Quantity bits = Quantity(program_, part_of(excess_bits)).as(Type::uint32);
        part = part >> (word == Type::uint32 ? bits : bits.to(word));
      }
      parts.push_back(part.id());
    }
    return parts;
  }

  /// The low or the high 32 bits of each of the words.
  constexpr Quantity word_of(Vector<ExprId> parts, std::int64_t half) const {
    if (program_[parts[0]].type == Type::uint32) {
      return {program_, parts[0]};
    }
    const int each = program_[parts[0]].lanes;
    Vector<Pick> picks;
    for (int lane = 0; lane < each * parts.size(); ++lane) {
      picks.push_back({lane / each, 2 * (lane % each) + static_cast<int>(half)});
    }
    for (ExprId& part : parts) {
      part = regroup(program_, Type::uint32, part);
    }
    return {program_, Shuffler(program_).gather(parts, picks)};
  }

  Program& program_;
  const Target& target_;
  BufferId buffer_;
  Type type_;
  ExprId count_;
};

}  // namespace weft::detail
