// Reducers: how a reduction combines values, and what it starts from.
#pragma once

#include <cstdint>
#include <limits>

#include <weft/arith/rewrite.hpp>
#include <weft/arith/simplify.hpp>

namespace weft::detail {

/// A commutative and associative way to merge two tuples of values, written on symbolic ones.
struct Reducer {
  Vector<VarId> left;
  Vector<VarId> right;
  Vector<ExprId> merged;  ///< In terms of `left` and `right`
  Vector<ExprId> identity;

  constexpr Vector<ExprId> merge(Program& program, const Vector<ExprId>& a,
                                 const Vector<ExprId>& b) const {
    Substitution substitute(program);
    for (int i = 0; i < merged.size(); ++i) {
      substitute.bind(left[i], a[i]);
      substitute.bind(right[i], b[i]);
    }
    Vector<ExprId> results;
    for (const ExprId value : merged) {
      results.push_back(substitute(value));
    }
    return results;
  }
};

/// The reducer of single values that applies `op`.
constexpr Reducer binary_reducer(Program& program, Op op, ExprId identity) {
  const Type type = program[identity].type;
  const VarId left = program.add_var({.name = {"left"}, .type = type});
  const VarId right = program.add_var({.name = {"right"}, .type = type});
  return {
      {left}, {right}, {binary(program, op, program.use(left), program.use(right))}, {identity}};
}

constexpr Reducer sum_reducer(Program& program, Type type) {
  return binary_reducer(program, Op::add, program.constant(type, 0));
}

constexpr Reducer max_reducer(Program& program, Type type) {
  std::int64_t lowest = type == Type::int32 ? INT32_MIN : INT64_MIN;
  if (type == Type::float32) {
    lowest = to_bits(-std::numeric_limits<float>::infinity());
  } else if (type == Type::float64) {
    lowest = to_bits(-std::numeric_limits<double>::infinity());
  }
  return binary_reducer(program, Op::max, program.constant(type, lowest));
}

enum class Reduction : std::uint8_t { sum, max };

constexpr Reducer make_reducer(Program& program, Reduction reduction, Type type) {
  if (reduction == Reduction::sum) {
    return sum_reducer(program, type);
  }
  return max_reducer(program, type);
}

}  // namespace weft::detail
