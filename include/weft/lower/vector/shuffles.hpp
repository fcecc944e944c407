// Builds a rearrangement of lanes out of shuffles that are one or two instructions each.
//
// A C++ compiler turns any shuffle into code, but the code is short only for some. x86 moves lanes
// freely only within a *block* of 16 bytes, until AVX-512, and with two sources it needs three
// instructions where one source needs one. So lanes stay in their blocks, and sources are blended
// first wherever the wanted lanes are in different places:
//
//   r0 g0 b0 r1 | g1 b1 r2 g2 | b2 r3 g3 b3    blend →    r0 r3 r2 r1    permute →    r0 r1 r2 r3
#pragma once

#include <cstdint>

#include <weft/ir/lane_list.hpp>
#include <weft/target/target.hpp>

namespace weft::detail {

/// How many elements of `type` the target permutes freely; 1 if it would move them one by one.
constexpr int block_lanes(const Target& target, Type type) {
  const int size = size_of(type);
  const bool is_plain_sse2 = target.vector_bytes == 16 && !target.has_sse4 && !target.has_fma;
  if (type == Type::boolean || (is_plain_sse2 && size < 4)) {
    return 1;
  }
  const bool spans_register = target.vector_bytes == 64 && (size > 1 || target.has_vbmi);
  return (spans_register ? 64 : 16) / size;
}

/// One lane of one of several vectors.
struct Pick {
  int source;
  int lane;
};

class Shuffler {
 public:
  constexpr explicit Shuffler(Program& program) : program_(program) {}

  /// Requires: the parts are alike, and their number is a power of two.
  constexpr ExprId concatenate(Vector<ExprId> parts) const {
    while (parts.size() > 1) {
      parts = in_pairs(parts);
    }
    return parts[0];
  }

  /// The vector of `picks`. Requires: the sources are alike.
  constexpr ExprId gather(const Vector<ExprId>& sources, Vector<Pick> picks) const {
    const Vector<int> used = sources_of(picks);
    const int width = program_[sources[0]].lanes;
    if (used.size() <= 2) {
      LaneList from;
      for (const Pick& pick : picks) {
        from.push_back(pick.source == used[0] ? pick.lane : width + pick.lane);
      }
      return shuffle(program_, sources[used[0]], sources[used.back()], from);
    }
    if (picks.size() > width) {
      for (Pick& pick : picks) {
        pick = {pick.source / 2, pick.source % 2 * width + pick.lane};
      }
      return gather(in_pairs(sources), picks);
    }
    const ExprId blended = blend_and_permute(sources, picks);
    return blended != ExprId::none ? blended : gather_in_halves(sources, picks, used);
  }

  /// The vectors that hold `values[0][0], values[1][0], .., values[0][1], ..`, in that order.
  constexpr Vector<ExprId> interleave(const Vector<ExprId>& values, int block) const {
    const int count = values.size();
    const int lanes = program_[values[0]].lanes;
    Vector<ExprId> results;
    if (lanes < block && count * lanes <= 2 * block) {
      // So few fit in two blocks, and so each result is one shuffle.
      for (int first = 0, size = block; first < count * lanes; first += size) {
        while (first + size > count * lanes) {
          size /= 2;
        }
        Vector<Pick> picks;
        for (int i = first; i < first + size; ++i) {
          picks.push_back({i % count, i / count});
        }
        results.push_back(gather(values, picks));
      }
      return results;
    }
    block = static_cast<int>(lesser(block, lanes));
    const Vector<ExprId> parts = interleave_blocks(values, block);
    for (int first = 0; first < count * lanes; first += lanes) {
      Vector<Pick> picks;
      for (int i = first; i < first + lanes; ++i) {
        picks.push_back({i / block % count, i / block / count * block + i % block});
      }
      results.push_back(gather(parts, picks));
    }
    return results;
  }

 private:
  static constexpr Vector<int> sources_of(const Vector<Pick>& picks) {
    Vector<int> used;
    for (const Pick& pick : picks) {
      if (!used.contains(pick.source)) {
        used.push_back(pick.source);
      }
    }
    return used;
  }

  /// An odd one out is paired with itself.
  constexpr Vector<ExprId> in_pairs(const Vector<ExprId>& parts) const {
    Vector<ExprId> pairs;
    for (int i = 0; i < parts.size(); i += 2) {
      pairs.push_back(join(parts[i], parts[i + 1 < parts.size() ? i + 1 : i]));
    }
    return pairs;
  }

  /// g++ 12 joins two halves of 32 bytes with a permutation of each of their narrow lanes.
  constexpr ExprId join(ExprId low, ExprId high) const {
    const ExprNode& half = program_[low];
    const bool as_words = half.type != Type::boolean && size_of(half.type) < 4 &&
                          half.lanes * size_of(half.type) == 32;
    const Type type = as_words ? Type::uint64 : half.type;
    low = regroup(program_, type, low);
    high = regroup(program_, type, high);
    return regroup(program_, half.type,
                   shuffle(program_, low, high, consecutive(0, 2 * program_[low].lanes)));
  }

  /// Leaves each lane where it is, and takes it from its owner; from any source if that is -1.
  constexpr ExprId blend(const Vector<ExprId>& sources, const Vector<int>& owners) const {
    ExprId result = ExprId::none;
    for (int source = 0; source < sources.size(); ++source) {
      if (!owners.contains(source)) {
        continue;
      }
      LaneList from;
      for (int lane = 0; lane < owners.size(); ++lane) {
        from.push_back(owners[lane] == source ? owners.size() + lane : lane);
      }
      result = result == ExprId::none ? sources[source]
                                      : shuffle(program_, result, sources[source], from);
    }
    return result;
  }

  /// None if two sources are wanted in the same lane.
  constexpr ExprId blend_and_permute(const Vector<ExprId>& sources,
                                     const Vector<Pick>& picks) const {
    Vector<int> owners;
    owners.assign(program_[sources[0]].lanes, -1);
    LaneList from;
    for (const Pick& pick : picks) {
      if (owners[pick.lane] >= 0 && owners[pick.lane] != pick.source) {
        return ExprId::none;
      }
      owners[pick.lane] = pick.source;
      from.push_back(pick.lane);
    }
    const ExprId blended = blend(sources, owners);
    return shuffle(program_, blended, blended, from);
  }

  /// Gathers from each half of the `used` sources, and blends the two.
  constexpr ExprId gather_in_halves(const Vector<ExprId>& sources, const Vector<Pick>& picks,
                                    const Vector<int>& used) const {
    Vector<Pick> halves[2];
    Vector<int> owners;
    for (const Pick& pick : picks) {
      const int half = 2 * used.find(pick.source) < used.size() ? 0 : 1;
      halves[half].push_back(pick);
      halves[1 - half].push_back({half == 0 ? used.back() : used[0], owners.size()});
      owners.push_back(half);
    }
    return blend({gather(sources, halves[0]), gather(sources, halves[1])}, owners);
  }

  /// Interleaves each block on its own: block `j` of the results, in order, holds the lanes of
  /// block `j` of the values.
  constexpr Vector<ExprId> interleave_blocks(const Vector<ExprId>& values, int block) const {
    if (values.size() == 1) {
      return values;
    }
    if (values.size() % 2 != 0) {
      return permute_and_blend(values, block);
    }
    Vector<ExprId> sides[2];
    for (int i = 0; i < values.size(); ++i) {
      sides[i % 2].push_back(values[i]);
    }
    const Vector<ExprId> evens = interleave_blocks(sides[0], block);
    const Vector<ExprId> odds = interleave_blocks(sides[1], block);
    const int lanes = program_[values[0]].lanes;
    Vector<ExprId> results;
    for (int i = 0; i < values.size(); ++i) {
      LaneList from;
      for (int lane = 0; lane < lanes; ++lane) {
        from.push_back(lane / block * block + (i % 2 * block + lane % block) / 2 +
                       lane % 2 * lanes);
      }
      results.push_back(shuffle(program_, evens[i / 2], odds[i / 2], from));
    }
    return results;
  }

  /// An odd number has no factor in common with a block, so no two lanes of a value end up in the
  /// same place of their results. One permutation of each value puts all of them there.
  constexpr Vector<ExprId> permute_and_blend(const Vector<ExprId>& values, int block) const {
    const int count = values.size();
    const int lanes = program_[values[0]].lanes;
    Vector<ExprId> permuted;
    Vector<Vector<int>> owners;
    owners.assign(count, {});
    for (int source = 0; source < count; ++source) {
      LaneList from = consecutive(0, lanes);
      for (int lane = 0; lane < lanes; ++lane) {
        from[lane / block * block + (lane % block * count + source) % block] = lane;
        owners[source].push_back((source * block + lane % block) % count);
      }
      permuted.push_back(shuffle(program_, values[source], values[source], from));
    }
    Vector<ExprId> results;
    for (const Vector<int>& each : owners) {
      results.push_back(blend(permuted, each));
    }
    return results;
  }

  Program& program_;
};

}  // namespace weft::detail
