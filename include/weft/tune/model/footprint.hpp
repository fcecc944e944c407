// Estimates the working set of an access: the bytes that it touches while some of the innermost
// loops around it run.
//
//   for i < 100: for j < 8: ... A[i, j] ...     # floats, in rows of 1,024
//
// While `j` runs, that is one cache line, and while both run, 100. The estimate goes by the form of
// each index, and only feeds the cost model.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <weft/arith/estimate.hpp>
#include <weft/ir/program.hpp>

namespace weft::detail::tuning {

/// A loop around a statement, with the extent that it usually has.
struct EnclosingLoop {
  VarId var;
  LoopKind kind;
  double extent;
};

class Footprint {
 public:
  /// The loops from `first` inwards vary, and those outside them are held fixed.
  Footprint(const Program& program, IndexEstimate& estimate,
            const std::vector<EnclosingLoop>& loops, std::size_t first)
      : program_(program), estimate_(estimate) {
    for (std::size_t i = first; i < loops.size(); ++i) {
      running_.set(loops[i].var, loops[i].extent);
      if (oldest_ == VarId::none || loops[i].var < oldest_) {
        oldest_ = loops[i].var;
      }
    }
  }

  /// How many values `index` takes, by its form alone.
  double values_of(ExprId index) const { return 1 + span(index, 0); }

  /// In whole cache lines.
  double bytes_of(ExprId access) const {
    const ExprNode& node = program_[access];
    const Buffer& buffer = program_[node.buffer()];
    double bytes = size_of(node.type);
    bool is_contiguous = true;
    for (int i = node.operands.count - 1; i >= 0; --i) {
      const Vector<ExprId>& extents =
          buffer.extents.size() == node.operands.count ? buffer.extents : buffer.shape;
      const double whole =
          i < extents.size() ? std::max(static_cast<double>(estimate_(extents[i])), 1.0) : 1;
      const double values = std::min(values_of(node.index(i)), whole);
      bytes *= values;
      if (is_contiguous && (values < whole || i == 0)) {
        bytes = std::ceil(bytes / 64) * 64;
        is_contiguous = false;
      }
    }
    return bytes;
  }

 private:
  /// The distance from the least value of `id` to the greatest, as the loops vary.
  double span(ExprId id, int level) const {
    const ExprNode& node = program_[id];
    if (oldest_ == VarId::none || (node.last_var < oldest_ && !node.reads) || level > 8) {
      return 0;
    }
    const auto of = [&](ExprId part) { return span(part, level + 1); };
    const auto size = [&](ExprId part) {
      return std::max(std::abs(static_cast<double>(estimate_(part))), 1.0);
    };
    switch (node.op) {
      case Op::variable:
        return std::max(running_.get(node.var()) - 1, 0.0);
      case Op::affine: {
        double sum = 0;
        for (const Operand& term : node.operands) {
          sum += std::abs(static_cast<double>(term.scale)) * of(term.expr);
        }
        return sum;
      }
      case Op::mul:
        return (of(node.lhs()) * size(node.rhs())) + (of(node.rhs()) * size(node.lhs()));
      case Op::floor_div:
        return std::floor(of(node.lhs()) / size(node.rhs()));
      case Op::floor_mod:
        return std::min(of(node.lhs()), size(node.rhs()) - 1);
      default: {
        double most = 0;
        for (const Operand& operand : node.operands) {
          most = std::max(most, of(operand.expr));
        }
        return most;
      }
    }
  }

  const Program& program_;
  IndexEstimate& estimate_;
  IdMap<VarId, double> running_;
  VarId oldest_ = VarId::none;
};

}  // namespace weft::detail::tuning
