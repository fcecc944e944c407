// Makes sure that index arithmetic never overflows, which the simplifier's algebra relies on.
//
// Most indices fit in 64 bits for any extents up to `max_extent`, and need nothing. For the rest,
// the call first checks a bound on their magnitude, in double precision, where it cannot wrap:
//
//   for f < n * m: ..    →    require double(n) * double(m) <= 1.5 * 2⁶²
//
// An index that could overflow whatever the extents are, as one from unclamped data can, is an
// error.
#pragma once

#include <cstdint>

#include <weft/arith/interval.hpp>
#include <weft/ir/describe.hpp>
#include <weft/ir/function.hpp>

namespace weft::detail {

class OverflowChecker {
 public:
  constexpr explicit OverflowChecker(Program& program) : program_(program) {}

  constexpr const Vector<Requirement>& requirements() const { return checks_.requirements; }

  /// Checks `id` and all inside it. For an index, returns a bound on its absolute value.
  constexpr double visit(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.op == Op::constant) {
      return absolute(node.bits());
    }
    if (const double known = sizes_.get(id); known != 0) {
      return known;
    }
    double size = lesser_size(unchecked_size(node), any_int64);
    if (node.type == Type::index && size > limit && (node.op == Op::affine || node.op == Op::mul)) {
      require_small(id);
      size = limit;
    }
    size = lesser_size(size, absolute(magnitude(node.range))) + 1;
    sizes_.set(id, size);
    return size;
  }

 private:
  /// A quarter of the range is kept spare for rounding in the check and for later passes.
  static constexpr double limit = 0x1.8p62;

  /// The magnitude of a value of which nothing is known.
  static constexpr double any_int64 = 0x1p63;

  /// A product that is nested deeper is of no use at any extents, and is slow to bound.
  static constexpr int max_product_depth = 64;

  static constexpr double absolute(std::int64_t value) {
    return value < 0 ? -static_cast<double>(value) : static_cast<double>(value);
  }

  static constexpr double lesser_size(double a, double b) { return a < b ? a : b; }

  constexpr double unchecked_size(const ExprNode& node) {
    if (node.op == Op::variable) {
      const Var& var = program_[node.var()];
      if (var.max == ExprId::none) {
        return var.min == ExprId::none ? any_int64 : absolute(max_extent);
      }
      return visit(var.min) + visit(var.max);
    }
    double sum = node.op == Op::affine ? absolute(node.offset()) : 0;
    for (const Operand& operand : node.operands) {
      const double size = visit(operand.expr);
      sum += program_[operand.expr].type == Type::index ? absolute(operand.scale) * size : 0;
    }
    if (node.op == Op::mul) {
      return visit(node.lhs()) * visit(node.rhs());
    }
    if (node.op == Op::floor_div || node.op == Op::floor_mod) {
      return lesser_size(sum, size_of_division(node));
    }
    return node.op == Op::cast ? size_of_bits(node.value()) : sum;
  }

  constexpr double size_of_division(const ExprNode& node) {
    if (const FusedExtent extent = fused_extent(program_, node); extent.scale != 0) {
      return absolute(extent.scale) * (extent.factor == ExprId::none ? 1 : visit(extent.factor));
    }
    const std::int64_t least_divisor = program_[node.rhs()].range.min;
    return node.op == Op::floor_div && least_divisor > 1
               ? visit(node.lhs()) / absolute(least_divisor)
               : any_int64;
  }

  /// Bit operations on indices are done in int64, and need no more bits than their operands.
  constexpr double size_of_bits(ExprId id, int level = 0) {
    const ExprNode& node = program_[id];
    if (node.type != Type::int64 || level > shallow) {
      return any_int64;
    }
    if (node.op == Op::constant) {
      return absolute(node.bits());
    }
    if (node.op == Op::cast && program_[node.value()].type == Type::index) {
      return visit(node.value());
    }
    if (!is_bit_logic(node.op)) {
      return any_int64;
    }
    return 2 * (size_of_bits(node.lhs(), level + 1) + size_of_bits(node.rhs(), level + 1) + 1);
  }

  constexpr ExprId real(double value) { return program_.constant(Type::float64, to_bits(value)); }

  /// The largest absolute value of `id`, in double precision; none if data can make it any size.
  constexpr ExprId size_at_call(ExprId id, int level = 0) {
    IntervalAnalysis all(program_);
    all.relax_all();
    const Interval interval = all.interval(id);
    if (interval.min == ExprId::none || interval.max == ExprId::none) {
      return size_from_parts(id, level);
    }
    if (program_[interval.min].op == Op::constant && program_[interval.max].op == Op::constant) {
      return real(
          absolute(magnitude({program_[interval.min].bits(), program_[interval.max].bits()})));
    }
    // The call works these out as indices, so they need checks of their own, and first.
    visit(interval.min);
    visit(interval.max);
    const ExprId highest = convert(program_, Type::float64, interval.max);
    if (program_[interval.min].range.min >= 0) {
      return highest;
    }
    const ExprId lowest = convert(program_, Type::float64, interval.min);
    return maximum(program_, highest, negate(program_, lowest));
  }

  /// For what has no interval, as a bit operation has not. It reasons as `unchecked_size` does.
  constexpr ExprId size_from_parts(ExprId id, int level) {
    const ExprNode& node = program_[id];
    const bool is_on_bits = is_bit_logic(node.op);
    const bool is_known = node.type == Type::index
                              ? node.op != Op::variable
                              : node.type == Type::int64 && (is_on_bits || node.op == Op::cast);
    if (!is_known || level > shallow) {
      return ExprId::none;
    }
    const bool is_product = node.op == Op::mul;
    ExprId total = real(is_product || is_on_bits ? 1 : 0);
    for (const Operand& operand : node.operands) {
      const ExprId size = size_of_part(operand.expr, level + 1);
      if (size == ExprId::none) {
        return size;
      }
      total = combine(is_product ? Op::mul : Op::add, total,
                      combine(Op::mul, size, real(absolute(operand.scale))));
    }
    if (is_on_bits) {
      return combine(Op::mul, total, real(2));
    }
    return node.op == Op::affine ? combine(Op::add, total, real(absolute(node.offset()))) : total;
  }

  constexpr ExprId size_of_part(ExprId id, int level) {
    const ExprNode& node = program_[id];
    if (node.type == Type::index) {
      return size_at_call(id, level);
    }
    if (node.type == Type::boolean) {
      return real(1);
    }
    if (node.type == Type::int64 && node.op == Op::constant) {
      return real(absolute(node.bits()));
    }
    return size_from_parts(id, level);
  }

  /// The simplifier leaves floats alone, so constant sizes are folded here.
  constexpr ExprId combine(Op op, ExprId a, ExprId b) {
    if (program_[a].op != Op::constant || program_[b].op != Op::constant) {
      return binary(program_, op, a, b);
    }
    const auto x = from_bits<double>(program_[a].bits());
    const auto y = from_bits<double>(program_[b].bits());
    return real(op == Op::mul ? x * y : x + y);
  }

  constexpr void refuse(ExprId id) {
    program_.fail({"the index ", describe(program_, id), " could overflow 64 bits",
                   program_[id].reads
                       ? " for some data; clamp the data before doing arithmetic on it"
                       : "; for wrapping arithmetic, cast<int64_t> first"});
  }

  /// `id` is a sum or a product.
  constexpr void require_small(ExprId id) {
    const ExprNode& node = program_[id];
    const bool is_product = node.op == Op::mul;
    if (is_product && node.depth > max_product_depth) {
      refuse(id);
      return;
    }
    const Op op = is_product ? Op::mul : Op::add;
    ExprId total = is_product || node.offset() == 0 ? ExprId::none : real(absolute(node.offset()));
    for (const Operand& operand : node.operands) {
      ExprId size = size_at_call(operand.expr);
      if (size == ExprId::none) {
        refuse(id);
        return;
      }
      if (operand.scale != 1) {
        size = combine(Op::mul, size, real(absolute(operand.scale)));
      }
      total = total == ExprId::none ? size : combine(op, total, size);
    }
    if (program_[total].op == Op::constant) {
      if (from_bits<double>(program_[total].bits()) > limit) {
        refuse(id);
      }
      return;
    }
    const ExprId small = at_most(program_, total, real(limit));
    if (!checks_.has_requirement(small)) {
      checks_.requirements.push_back(
          {small,
           {"the extents are too large: ", describe(program_, id, 40), " could overflow 64 bits"}});
    }
  }

  Program& program_;
  IdMap<ExprId, double> sizes_;
  Function checks_;
};

/// Runs before flattening: offsets into arguments are covered by the check of each view, and
/// offsets into scratch by its size.
constexpr void check_overflow(Program& program, Function& function) {
  OverflowChecker checker(program);
  for (const Requirement& requirement : function.requirements) {
    checker.visit(requirement.condition);
    checker.visit(requirement.need);
  }
  checker.visit(function.shared_bytes);
  checker.visit(function.task_bytes);
  for_each_stmt(program, function.body, [&](const StmtNode& node) {
    checker.visit(node.operand);
    checker.visit(node.target);
  });
  // The other requirements do index arithmetic themselves, so these go first.
  Vector<Requirement> all = checker.requirements();
  all.append(function.requirements);
  function.requirements = all;
}

}  // namespace weft::detail
