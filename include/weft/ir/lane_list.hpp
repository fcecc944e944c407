// The nodes that hold one number for each lane: a shuffle's sources, and a vector of constants.
//
//   shuffle(a, b, [0 2 4 6])    the even lanes of `a` and then of `b`, which have 4 lanes each
//
// The numbers are the text of a label, so hashing, comparing and saving a node need no new code,
// and a pass that visits operands does not visit 64 of them.
#pragma once

#include <cstdint>
#include <string_view>

#include <weft/ir/program.hpp>

namespace weft::detail {

using LaneList = Vector<std::int64_t>;

/// `count` numbers from `first` on.
constexpr LaneList consecutive(int first, int count) {
  LaneList list;
  for (int i = 0; i < count; ++i) {
    list.push_back(first + i);
  }
  return list;
}

/// The payload of a node that holds `list`.
constexpr std::int64_t add_lane_list(Program& program, const LaneList& list) {
  Text text;
  for (const std::int64_t number : list) {
    text.append({text.empty() ? "" : " ", number});
  }
  return static_cast<std::int64_t>(program.add_label(text));
}

/// Empty unless `text` is numbers of up to 18 digits with a space between each two.
constexpr LaneList parse_lane_list(std::string_view text) {
  constexpr int most_digits = 18;
  LaneList list;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    if (!list.empty()) {
      if (*next != ' ' || next + 1 == end) {
        return {};
      }
      ++next;
    }
    const bool is_negative = *next == '-';
    next += is_negative ? 1 : 0;
    const char* const first = next;
    std::int64_t number = 0;
    for (; next != end && *next >= '0' && *next <= '9' && next - first < most_digits; ++next) {
      number = 10 * number + (*next - '0');
    }
    if (next == first) {
      return {};
    }
    list.push_back(is_negative ? -number : number);
  }
  return list;
}

/// Whether each lane of the result is a lane of one of the first two operands.
constexpr bool is_shuffle(Op op) {
  return op == Op::shuffle || op == Op::merge_even || op == Op::merge_odd;
}

/// Whether a back end must shuffle such a vector as integers. g++ 12 takes some permutations of
/// eight doubles for `vpermilpd`, although they move a lane out of its pair.
constexpr bool shuffles_as_integers(Type type, std::int64_t lanes) {
  return type == Type::float64 && lanes == 8;
}

/// The constants of `lane_constants`. For a shuffle, where it takes each lane from, counting
/// through `lhs` and then `rhs`.
constexpr LaneList lane_list_of(const Program& program, const ExprNode& node) {
  if (node.op == Op::shuffle || node.op == Op::lane_constants) {
    return parse_lane_list(program[node.label()].view());
  }
  const std::int64_t run = program[node.run()].bits();
  const std::int64_t shift = node.op == Op::merge_odd ? run : 0;
  LaneList sources;
  for (std::int64_t lane = 0; lane < node.lanes; ++lane) {
    sources.push_back((lane & ~run) + shift + ((lane & run) == 0 ? 0 : node.lanes));
  }
  return sources;
}

/// Takes each lane from where `from` says, counting through `a` and then `b`.
constexpr ExprId shuffle(Program& program, ExprId a, ExprId b, const LaneList& from) {
  const ExprNode& first = program[a];
  if (from == consecutive(0, first.lanes)) {
    return a;
  }
  // g++ widens a vector more than twofold through the stack, and the load then stalls.
  if (from.size() > 2 * first.lanes) {
    const ExprId joined = shuffle(program, a, b, consecutive(0, 2 * first.lanes));
    return shuffle(program, joined, joined, from);
  }
  return program.make(Op::shuffle, first.type, from.size(), {a, b}, add_lane_list(program, from));
}

/// The bytes in the narrowest vector register of any target.
inline constexpr int narrowest_register = 16;

/// The scalar that `op` makes of all the lanes, by a tree of shuffles.
constexpr ExprId reduce_lanes(Program& program, Op op, ExprId vector) {
  const Type type = program[vector].type;
  for (int half = program[vector].lanes / 2; half > 0; half /= 2) {
    // Vectors shrink no further than a register. In that, the lanes from `half` on are unused.
    const int lanes = static_cast<int>(
        greater(half, lesser(program[vector].lanes, narrowest_register / size_of(type))));
    const ExprId low = shuffle(program, vector, vector, consecutive(0, lanes));
    vector = program.make(op, type, lanes,
                          {low, shuffle(program, vector, vector, consecutive(half, lanes))});
  }
  return program.make(Op::lane, type, 1, {vector, program.index(0)});
}

/// The bytes of `vector` as lanes of `type`, of which there may be more or fewer.
constexpr ExprId regroup(Program& program, Type type, ExprId vector) {
  const ExprNode& node = program[vector];
  const int lanes = node.lanes * size_of(node.type) / size_of(type);
  return node.type == type ? vector : program.make(Op::reinterpret, type, lanes, {vector});
}

/// Requires: `type` is of integer data, and holds each of the values.
constexpr ExprId lane_constants(Program& program, Type type, const LaneList& values) {
  return program.intern(Op::lane_constants, type, values.size(), add_lane_list(program, values),
                        nullptr, 0);
}

}  // namespace weft::detail
