// Makes `x / 2` and `x % 3` constant patterns in a vector that may start at any `x`, by giving each
// remainder of that start, or *phase*, a copy of the statement:
//
//   in[(x + lane) / 2]    →    if x % 2 == 0: in[x / 2 + lane / 2]
//                              else:          in[x / 2 + (lane + 1) / 2]
#pragma once

#include <cstdint>

#include <weft/lower/vector/lanes.hpp>

namespace weft::detail {

/// More copies would cost more in compile time than they gain.
inline constexpr std::int64_t longest_period = 4;

class Phases {
 public:
  constexpr Phases(Program& program, Lanes& lanes) : program_(program), lanes_(lanes) {}

  /// Looks for a division that has phases, and returns whether this or an earlier search found one.
  constexpr bool find_in(ExprId id) {
    const ExprNode& node = program_[id];
    if (period_ != 0 || !lanes_.varies(id) || seen_.get(id)) {
      return period_ != 0;
    }
    seen_.set(id, true);
    if (const ExprId start = start_of(node); start != ExprId::none) {
      start_ = start;
      period_ = program_[node.rhs()].bits();
    }
    for (const Operand& operand : node.operands) {
      find_in(operand.expr);
    }
    return period_ != 0;
  }

  /// A branch to `vectorize(copy)` for each phase of `body`. Requires: a division has been found.
  template <Mapping<StmtId> Vectorize>
  constexpr StmtId branch(StmtId body, const Vectorize& vectorize) {
    const ExprId phase = binary(program_, Op::floor_mod, start_, program_.index(period_));
    StmtId result = StmtId::none;
    for (std::int64_t value = period_ - 1; value >= 0; --value) {
      AtPhase rewrite{*this, value};
      const StmtId copy = vectorize(map_expressions(program_, body, rewrite));
      result = value == period_ - 1
                   ? copy
                   : program_.branch(equal(program_, phase, program_.index(value)), copy, result);
    }
    return result;
  }

 private:
  struct AtPhase {
    Phases& phases;
    std::int64_t value;
    IdMap<ExprId, ExprId> results{};

    constexpr ExprId operator()(ExprId id) {
      if (!phases.lanes_.varies(id)) {
        return id;
      }
      if (results.get(id) == ExprId::none) {
        results.set(id, phases.at_phase(map_simplified(phases.program_, id, *this), value));
      }
      return results.get(id);
    }
  };

  /// For a division of `start + lanes + constant` by a small constant, `start`; otherwise none.
  constexpr ExprId start_of(const ExprNode& node) const {
    if ((node.op != Op::floor_div && node.op != Op::floor_mod) || node.type != Type::index ||
        node.reads) {
      return ExprId::none;
    }
    const std::int64_t period = rules::positive_divisor(program_, node.rhs());
    if (period <= 1 || period > longest_period) {
      return ExprId::none;
    }
    const LanePattern numerator = lanes_.pattern_of(node.lhs());
    if (numerator.empty() || program_[numerator.base].op == Op::constant) {
      return ExprId::none;
    }
    return plus(program_, numerator.base, -linear(program_, numerator.base).offset);
  }

  constexpr ExprId at_phase(ExprId id, std::int64_t value) const {
    const ExprNode& node = program_[id];
    if (start_of(node) != start_ || !program_.is_constant(node.rhs(), period_)) {
      return id;
    }
    Linear numerator = difference(program_, node.lhs(), start_);
    numerator.add(program_, divide_down(program_, start_, period_), period_);
    numerator.add_constant(value);
    return binary(program_, node.op, numerator.to_expr(program_), node.rhs());
  }

  Program& program_;
  Lanes& lanes_;
  ExprId start_ = ExprId::none;
  std::int64_t period_ = 0;
  IdMap<ExprId, bool> seen_;
};

}  // namespace weft::detail
