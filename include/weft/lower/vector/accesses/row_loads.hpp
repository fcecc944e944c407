// Loads a vector whose lanes lie in a few contiguous rows, however far apart those are:
//
//   in[stride * (lane / 8) + lane % 8]    →    in[0 : 8] and in[stride : 8], side by side
//   in[stride * (lane % 2) + lane / 2]    →    the same two, interleaved
//
// The first comes from a fused loop, and the second from a pixel shuffle (depth to space).
#pragma once

#include <cstdint>

#include <weft/lower/vector/phases.hpp>
#include <weft/lower/vector/shuffles.hpp>

namespace weft::detail {

class RowLoads {
 public:
  constexpr RowLoads(Program& program, const Lanes& lanes, const ExprNode& load)
      : program_(program), lanes_(lanes), load_(load) {}

  /// None unless the lanes have one of those forms.
  constexpr ExprId build() const {
    if (const int length = divisor_of_term(Op::floor_mod); length > 1) {
      return from_rows(length, 1);
    }
    const int rows = divisor_of_term(Op::floor_div);
    return rows > 1 && rows <= longest_period ? from_rows(lanes_.count / rows, rows) : ExprId::none;
  }

 private:
  /// Shorter rows take no less time than single lanes.
  static constexpr int shortest_bytes = 8;

  /// If a term of the offset is `op` of the lane and a divisor of the count of lanes, that divisor;
  /// otherwise 0.
  constexpr int divisor_of_term(Op op) const {
    const Linear sum = linear(program_, load_.index(0));
    std::int64_t divisor = 0;
    for (const Operand& term : sum.terms) {
      const ExprNode& node = program_[term.expr];
      if (node.op == op && term.scale == 1 && lanes_.is_lane_alone(term.expr)) {
        divisor = rules::positive_divisor(program_, node.rhs());
      }
    }
    return divisor > 0 && lanes_.count % divisor == 0 ? static_cast<int>(divisor) : 0;
  }

  /// The lanes of a row are `step` apart.
  constexpr ExprId from_rows(int length, int step) const {
    if (length < 2 || length * size_of(load_.type) < shortest_bytes) {
      return ExprId::none;
    }
    const LaneParts parts(program_, lanes_.var, length, ".column");
    const Lanes row = parts.lanes();
    const int row_start = step == 1 ? length : 1;
    Vector<ExprId> rows;
    while (rows.size() * length < lanes_.count) {
      Substitution to_row = parts.from(rows.size() * row_start, step);
      const ExprId base = row.contiguous_base(to_row(load_.index(0)));
      if (base == ExprId::none) {
        return base;
      }
      rows.push_back(program_.load(load_.buffer(), {base}, length));
    }
    const ExprId side_by_side = Shuffler(program_).concatenate(rows);
    if (step == 1) {
      return side_by_side;
    }
    LaneList interleaved;
    for (int lane = 0; lane < lanes_.count; ++lane) {
      interleaved.push_back((lane % step * length) + (lane / step));
    }
    return shuffle(program_, side_by_side, side_by_side, interleaved);
  }

  Program& program_;
  const Lanes& lanes_;
  const ExprNode& load_;
};

}  // namespace weft::detail
