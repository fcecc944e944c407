// Linear combinations of terms: the working form of index arithmetic.
//
//   (i + 1) * 4 - (i + j)  →  3 * i - j + 4
//
// Like terms are collected and kept in one order, so sums of the same terms become the same node. A
// coefficient that overflows sets `overflowed`, and such a sum never becomes an expression.
#pragma once

#include <cstdint>

#include <weft/ir/program.hpp>
#include <weft/support/integer.hpp>

namespace weft::detail {

/// `offset + Σ scale·term`. Terms are sorted by `ExprNode::order`; none is a sum or a constant.
struct Linear {
  Vector<Operand> terms;
  std::int64_t offset = 0;
  bool overflowed = false;

  /// `*this += scale * id`.
  constexpr void add(const Program& program, ExprId id, std::int64_t scale = 1) {
    const ExprNode& node = program[id];
    if (node.op != Op::affine && node.op != Op::constant) {
      add_term(program, id, scale);
      return;
    }
    if (node.payload != 0) {
      add_product(offset, node.payload, scale);
    }
    if (node.op == Op::affine && scale == 1 && terms.empty()) {
      terms.append(node.operands.first, node.operands.count);  // They are in order already.
      return;
    }
    for (int i = 0; i < node.operands.count; ++i) {
      const Operand& term = node.operands.first[i];
      std::int64_t product = 0;
      overflowed = WEFT_OVERFLOWS(mul, term.scale, scale, product) || overflowed;
      add_term(program, term.expr, product);
    }
  }

  constexpr void add_constant(std::int64_t value) { add_product(offset, value, 1); }

  /// `*this += scale * (extent - 1)`.
  constexpr void add_greatest_below(const Program& program, const FusedExtent& extent,
                                    std::int64_t scale) {
    std::int64_t product = 0;
    add_product(product, scale, extent.scale);
    add_product(offset, scale, -1);
    if (extent.factor == ExprId::none) {
      add_constant(product);
    } else {
      add(program, extent.factor, product);
    }
  }

  /// Requires: `factor` > 0.
  constexpr void multiply(std::int64_t factor) {
    add_product(offset, offset, factor - 1);
    for (Operand& term : terms) {
      add_product(term.scale, term.scale, factor - 1);
    }
  }

  /// Removes the term at `position` and returns it.
  constexpr Operand take(int position) {
    const Operand term = terms[position];
    terms.erase(position);
    return term;
  }

  constexpr Range range(const Program& program) const {
    Range sum{offset, offset};
    for (const Operand& term : terms) {
      accumulate(sum, term.scale, program[term.expr].range);
    }
    return overflowed ? unbounded : sum;
  }

  constexpr ExprId to_expr(Program& program) const {
    if (overflowed) {
      program.fail(
          {"a constant in index arithmetic does not fit in 64 bits; for wrapping "
           "arithmetic, cast<int64_t> first"});
      return program.index(0);
    }
    const int count = terms.size();
    if (count == 0) {
      return program.index(offset);
    }
    if (count == 1 && offset == 0 && terms[0].scale == 1) {
      return terms[0].expr;
    }
    return program.intern(Op::affine, Type::index, 1, offset, terms.begin(), count);
  }

 private:
  // The most negative value counts as overflow, so that every scale can be negated.
  constexpr void add_product(std::int64_t& sum, std::int64_t a, std::int64_t b) {
    overflowed = WEFT_OVERFLOWS(mul, a, b, a) || WEFT_OVERFLOWS(add, sum, a, sum) ||
                 sum == INT64_MIN || overflowed;
  }

  constexpr void add_term(const Program& program, ExprId id, std::int64_t scale) {
    int position = terms.size();
    const std::uint64_t order = position == 0 ? 0 : program[id].order;
    Operand* const list = terms.begin();
    for (; position > 0; --position) {
      Operand& term = list[position - 1];
      if (term.expr == id) {
        add_product(term.scale, scale, 1);
        if (term.scale == 0) {
          terms.erase(position - 1);
        }
        return;
      }
      if (program[term.expr].order < order) {
        break;
      }
    }
    overflowed = overflowed || scale == INT64_MIN;
    if (scale != 0) {
      terms.insert(position, {id, scale});
    }
  }
};

constexpr Linear linear(const Program& program, ExprId id) {
  Linear sum;
  sum.add(program, id);
  return sum;
}

/// `a - b`.
constexpr Linear difference(const Program& program, ExprId a, ExprId b) {
  Linear sum;
  sum.add(program, a);
  sum.add(program, b, -1);
  return sum;
}

/// The index `a + scale * b`.
constexpr ExprId add_scaled(Program& program, ExprId a, ExprId b, std::int64_t scale) {
  if (program.is_constant(b, 0)) {
    return a;
  }
  Linear sum;
  sum.add(program, a);
  sum.add(program, b, scale);
  return sum.to_expr(program);
}

/// The index `scale * id + offset`.
constexpr ExprId affine(Program& program, ExprId id, std::int64_t scale, std::int64_t offset) {
  if (scale == 1 && offset == 0) {
    return id;
  }
  Linear sum;
  sum.offset = offset;
  sum.add(program, id, scale);
  return sum.to_expr(program);
}

constexpr ExprId plus(Program& program, ExprId id, std::int64_t offset) {
  return affine(program, id, 1, offset);
}

}  // namespace weft::detail
