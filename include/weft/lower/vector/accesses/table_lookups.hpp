// Looks up a small table in registers. Each register holds a *page* of the table, an instruction
// looks up the low bits of the indices in each page, and the high bits select among the results:
//
//   table[i], of 16 floats, in 8 lanes  →  select(i & 8 != 0, lookup(table[8 : 8], i),
//                                                             lookup(table[0 : 8], i))
//
// This reads all of the table, whatever the data. That is safe where the bounds check and bound
// inference have allowed for the whole range of the index, as they must if it is one piece of data.
#pragma once

#include <bit>
#include <cstdint>

#include <weft/isa/instructions.hpp>
#include <weft/lower/vector/accesses/data_indices.hpp>
#include <weft/lower/vector/accesses/pattern_loads.hpp>

namespace weft::detail {

/// Whether `index` is one piece of data, clamped, divided or shifted by constants, so that no proof
/// can have narrowed its range. With `may_skip`, it may also be scaled.
constexpr bool fills_its_range(const Program& program, ExprId index, bool may_skip) {
  const ExprNode& node = program[index];
  if (node.op == Op::cast) {
    return true;
  }
  if (node.op == Op::affine) {
    return node.operands.count == 1 &&
           (may_skip || node.operands[0].scale == 1 || node.operands[0].scale == -1) &&
           fills_its_range(program, node.value(), may_skip);
  }
  if (class_of(node.op) != OpClass::extremum && node.op != Op::floor_div &&
      node.op != Op::floor_mod) {
    return false;
  }
  const bool is_swapped = is_commutative(node.op) && program[node.lhs()].op == Op::constant;
  const ExprId inner = is_swapped ? node.rhs() : node.lhs();
  const ExprNode& constant = program[is_swapped ? node.lhs() : node.rhs()];
  const ExprNode& source = program[inner];
  const bool reaches_all_remainders =
      source.op == Op::cast && source.range.min <= 0 && source.range.max >= constant.bits();
  return constant.op == Op::constant && (node.op != Op::floor_mod || reaches_all_remainders) &&
         fills_its_range(program, inner, may_skip);
}

class TableLookup {
 public:
  /// The table's entries are at the distances in `range`.
  constexpr TableLookup(Program& program, const Target& target, BufferId buffer, const Range& range)
      : program_(program),
        target_(target),
        buffer_(buffer),
        range_(range),
        word_(integer_type(size_of(program[buffer].type), true)),
        width_(target.vector_bytes / size_of(word_)) {
    for (const MachineOpDescription& row : machine_ops) {
      if (page_ == 0 && row.root == Op::per_lane && row.result == word_ &&
          has_instruction(row.value, width_, instruction_sets_of(target))) {
        operation_ = row.value;
        page_ = ignores_high_bits() ? width_ : recipes::bytes_in_block;
      }
    }
  }

  /// A page costs a lookup and a selection, which is about what a gather costs for two lanes.
  constexpr bool pays_for(int lanes) const {
    return page_ > 0 && program_[buffer_].type != Type::boolean && range_.min < range_.max &&
           magnitude(range_) < std::int64_t{1} << 31 && entries() <= page_ * lanes / 2 &&
           entries() <= most_table_entries;
  }

  /// The entries at `base` plus each lane of `distances`. Requires: it pays.
  constexpr ExprId build(ExprId base, ExprId distances) const {
    const int lanes = program_[distances].lanes;
    Quantity from_first(program_, distances);
    from_first = range_.min == 0 ? from_first : from_first - from_first.with_bits(range_.min);
    from_first = from_first.as(integer_type(size_of(from_first.type()), true));
    const auto in_words = [&](const Quantity& number) {
      return Quantity(program_, resized(convert(program_, word_, number.id()), width_));
    };
    const Quantity positions = in_words(from_first);
    const Quantity low_bits = ignores_high_bits() ? positions : positions & (page_ - 1);
    Vector<ExprId> results;
    for (std::int64_t first = range_.min; first <= range_.max; first += page_) {
      const ExprId table = regroup(program_, word_, load_page(base, first));
      results.push_back(call_machine_op(program_, operation_, {table, low_bits.id()}));
    }
    for (std::int64_t bit = page_; results.size() > 1; bit *= 2) {
      const int shift = word_ == Type::uint8 && bit > UINT8_MAX ? 8 : 0;
      const Quantity bits = shift == 0 ? positions : in_words(from_first >> shift);
      results = select_in_pairs(results, (bits & (bit >> shift)).equals(bit >> shift));
    }
    return regroup(program_, program_[buffer_].type, resized(results[0], lanes));
  }

 private:
  constexpr bool ignores_high_bits() const {
    return description_of(operation_).recipe == recipes::look_up;
  }

  constexpr std::int64_t entries() const { return range_.max - range_.min + 1; }

  /// The first lanes of `vector`, over and over.
  constexpr ExprId resized(ExprId vector, int lanes) const {
    LaneList from;
    for (int lane = 0; lane < lanes; ++lane) {
      from.push_back(lane % program_[vector].lanes);
    }
    return shuffle(program_, vector, vector, from);
  }

  /// A register with the page in each of its blocks. The table's last entry fills its last page.
  constexpr ExprId load_page(ExprId base, std::int64_t first) const {
    const ExprId start = plus(program_, base, first);
    const Type type = program_[buffer_].type;
    if (first == range_.max) {
      return program_.make(Op::broadcast, type, width_, {program_.load(buffer_, {start})});
    }
    LanePattern pattern{start};
    for (int lane = 0; lane < page_; ++lane) {
      pattern.offsets.push_back(lesser(lane, range_.max - first));
    }
    const ExprId page =
        range_.max - first >= page_ - 1
            ? program_.load(buffer_, {start}, page_)
            : PatternLoad(program_, buffer_, pattern).build(block_lanes(target_, type));
    return resized(page, width_);
  }

  constexpr Vector<ExprId> select_in_pairs(const Vector<ExprId>& values,
                                           const Quantity& takes_second) const {
    Vector<ExprId> selected;
    for (int i = 0; i < values.size(); i += 2) {
      selected.push_back(
          i + 1 == values.size()
              ? values[i]
              : takes_second.picks({program_, values[i + 1]}, {program_, values[i]}).id());
    }
    return selected;
  }

  Program& program_;
  const Target& target_;
  BufferId buffer_;
  Range range_;
  Type word_;  ///< The instructions take the entries' bits.
  int width_;  ///< The lanes of a register
  MachineOp operation_{};
  int page_ = 0;  ///< The entries in one; 0 if the target has no lookup
};

}  // namespace weft::detail
