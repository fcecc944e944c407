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
    const Vector<LaneList> groups = lanes_by_register(run, offsets.node().lanes);
    Vector<ExprId> parts;
    for (const LaneList& group : groups) {
      parts.push_back(
          words(run, base, offsets.id(), excess_bits, group, parts.size() * group.size()));
    }
    Quantity word = word_of(parts, groups, byte / GatherRun::word_bytes);
    if (byte % GatherRun::word_bytes != 0) {
      word = word >> 8 * (byte % GatherRun::word_bytes);
    }
    const Type bits = integer_type(size_of(type_), true);
    const Quantity element = bits == word.type() ? word : word.to(bits);
    return (bits == type_ ? element : element.as(type_)).id();
  }

 private:
  /// Whether two registers of 8-byte runs take the lanes two at a time, as `0 1 4 5` and `2 3 6 7`.
  /// The halves of their words then come together within blocks, which takes one cheap shuffle.
  /// Lanes that may be inactive must stay in order.
  constexpr bool interleaves_pairs(const GatherRun& run, int lanes) const {
    return run.length * size_of(type_) == GatherRun::most_bytes &&
           lanes * GatherRun::word_bytes == target_.vector_bytes &&
           block_lanes(target_, Type::uint32) < lanes && program_.is_constant(count_, lanes);
  }

  /// For each register of runs, the lanes whose runs it holds.
  constexpr Vector<LaneList> lanes_by_register(const GatherRun& run, int lanes) const {
    const auto each =
        static_cast<int>(lesser(lanes, target_.vector_bytes / (run.length * size_of(type_))));
    const int consecutive_lanes = interleaves_pairs(run, lanes) ? 2 : each;
    Vector<LaneList> groups;
    groups.assign(lanes / each, {});
    for (int lane = 0; lane < lanes; ++lane) {
      groups[lane / consecutive_lanes % groups.size()].push_back(lane);
    }
    return groups;
  }

  /// The runs of the lanes in `group`, as unsigned numbers. `earlier` lanes come before them.
  constexpr ExprId words(const GatherRun& run, ExprId base, ExprId offsets, ExprId excess_bits,
                         const LaneList& group, int earlier) const {
    const Type word = integer_type(run.length * size_of(type_), true);
    const ExprId runs = program_.load(
        buffer_,
        {base, plus(program_, count_, -earlier), shuffle(program_, offsets, offsets, group)},
        group.size() * run.length);
    const Quantity part(program_, regroup(program_, word, runs));
    if (excess_bits == ExprId::none) {
      return part.id();
    }
    if (interleaves_pairs(run, program_[offsets].lanes)) {
      return (part >> with_zeros_between(excess_bits, group)).id();
    }
    const Quantity bits =
        Quantity(program_, shuffle(program_, excess_bits, excess_bits, group)).as(Type::uint32);
    return (part >> (word == Type::uint32 ? bits : bits.to(word))).id();
  }

  /// Widens those lanes of `vector` to 64 bits, where a conversion would move them between blocks.
  constexpr Quantity with_zeros_between(ExprId vector, const LaneList& group) const {
    LaneList from;
    for (const auto lane : group) {
      from.push_back(lane);
      from.push_back(program_[vector].lanes + lane);
    }
    const ExprId zeros = Quantity(program_, vector).like(0).id();
    return {program_, regroup(program_, Type::uint64, shuffle(program_, vector, zeros, from))};
  }

  /// The low or the high 32 bits of each of the words, in the order of their lanes.
  constexpr Quantity word_of(Vector<ExprId> parts, const Vector<LaneList>& groups,
                             std::int64_t half) const {
    if (program_[parts[0]].type == Type::uint32) {
      return {program_, parts[0]};
    }
    Vector<Pick> picks;
    picks.assign(groups.size() * groups[0].size(), {});
    for (int part = 0; part < groups.size(); ++part) {
      for (int i = 0; i < groups[part].size(); ++i) {
        picks[static_cast<int>(groups[part][i])] = {part, 2 * i + static_cast<int>(half)};
      }
      parts[part] = regroup(program_, Type::float32, parts[part]);
    }
    // x86 takes lanes from two registers in one instruction only if they are floats.
    return Quantity(program_, Shuffler(program_).gather(parts, picks)).as(Type::uint32);
  }

  Program& program_;
  const Target& target_;
  BufferId buffer_;
  Type type_;
  ExprId count_;
};

}  // namespace weft::detail
