// The table of operations: what each one is, what its node holds, and how it is written.
#pragma once

#include <cstdint>

#include <weft/support/enum_table.hpp>

namespace weft::detail {

enum class Op : std::uint8_t {
  constant,
  variable,
  affine,  ///< `offset + Σ scale·operand`: the one form that index sums take
  /// One index a dimension until flattening, then one offset. Vectors are contiguous. One with a
  /// second operand is masked: only that many lanes touch memory, and the others read as 0.
  load,
  cast,
  negate,
  logical_not,
  add,
  sub,
  mul,
  div,
  mod,
  floor_div,
  floor_mod,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,  ///< A count that is negative or not below the width shifts everything out.
  shift_right,
  less,
  less_equal,
  equal,
  not_equal,
  logical_and,
  logical_or,
  select,
  fma,         ///< `a * b + c`, rounded once
  dot_pairs,   ///< Of int32: `c` plus the products of the halves of `a` and `b`, all signed
  dot_quads,   ///< Of int32: `c` plus the products of the unsigned bytes of `a` and signed of `b`
  let,         ///< `body` with `var` bound to `value`
  broadcast,   ///< A scalar in every lane
  per_lane,    ///< The vector whose lane `var` is the scalar `value`
  lane,        ///< One lane of a vector
  merge_even,  ///< The first, third and so on of the runs of lanes, from `lhs` and `rhs` in turn
  merge_odd,   ///< Likewise the second, fourth and so on
  shuffle,     ///< The lanes of `lhs` and `rhs` that its label lists (lane_list.hpp)
  lane_constants,  ///< A vector of the integers that its label lists
  machine_op,      ///< What its label names in isa/recipes.hpp
  reinterpret,     ///< The same bits as another type. A vector's lanes change with their size.
  math,            ///< A function of <cmath>
  checked,  ///< The index `lhs`. Unless it is from 0 up to `rhs`, the program stops with `label`.
  reduce,   ///< A reduction inside an expression, until its tensor is defined
};

/// What an expression has beside its type and its operands.
enum class Payload : std::uint8_t {
  none,
  bits,
  offset,  ///< And a scale for each operand
  variable,
  binder,  ///< A variable of its last operand
  buffer,
  guards,
  function,
  label,
};

/// In the place of a number of operands or of children.
inline constexpr int varying = -1;

struct OpSyntax {
  const char* spelling;
  int precedence = 0;  ///< Of an infix operator, higher binding tighter; 0 for a function
};

enum class OpClass : std::uint8_t {
  leaf,
  index_sum,
  memory,
  conversion,
  ring,  ///< Negation, addition, subtraction and multiplication, which do not depend on signedness
  division,
  extremum,
  bit_logic,
  shift,
  comparison,
  logical,  ///< Its first operand is a condition.
  multiply_add,
  vector_lanes,
  other,
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are the columns of a table.
struct OpDescription {
  Op value;
  const char* key;  ///< It is saved in files, so it never changes.
  int arity;
  Payload payload;
  OpClass kind;
  unsigned traits = 0;
  OpSyntax syntax{key};                  ///< In printed IR
  const char* symbol = syntax.spelling;  ///< In the C++ of the front ends
};

namespace op_table {

using enum Payload;
using enum OpClass;

// The traits.
inline constexpr unsigned commutative = 1U << 0U;
inline constexpr unsigned on_bools = 1U << 1U;  ///< The front ends let it take conditions.
inline constexpr unsigned costly = 1U << 2U;    ///< A division is so only by what is no constant.

inline constexpr OpDescription rows[] = {
    {Op::constant, "constant", 0, bits, leaf},
    {Op::variable, "variable", 0, variable, leaf},
    {Op::affine, "affine", varying, offset, index_sum, 0, {"+", 4}},
    {Op::load, "load", varying, buffer, memory},
    {Op::cast, "cast", 1, none, conversion},
    {Op::negate, "negate", 1, none, ring, 0, {"-"}},
    {Op::logical_not, "logical_not", 1, none, logical, on_bools, {"!"}},
    {Op::add, "add", 2, none, ring, commutative, {"+", 4}},
    {Op::sub, "sub", 2, none, ring, 0, {"-", 4}},
    {Op::mul, "mul", 2, none, ring, commutative, {"*", 5}},
    {Op::div, "div", 2, none, division, costly, {"/", 5}},
    {Op::mod, "mod", 2, none, division, costly, {"%", 5}},
    {Op::floor_div, "floor_div", 2, none, division, costly, {"floordiv"}},
    {Op::floor_mod, "floor_mod", 2, none, division, costly, {"floormod"}},
    {Op::min, "min", 2, none, extremum, commutative},
    {Op::max, "max", 2, none, extremum, commutative},
    {Op::bit_and, "bit_and", 2, none, bit_logic, commutative | on_bools, {"bit_and"}, "&"},
    {Op::bit_or, "bit_or", 2, none, bit_logic, commutative | on_bools, {"bit_or"}, "|"},
    {Op::bit_xor, "bit_xor", 2, none, bit_logic, commutative | on_bools, {"bit_xor"}, "^"},
    {Op::shift_left, "shift_left", 2, none, shift, 0, {"shift_left"}, "<<"},
    {Op::shift_right, "shift_right", 2, none, shift, 0, {"shift_right"}, ">>"},
    {Op::less, "less", 2, none, comparison, 0, {"<", 3}},
    {Op::less_equal, "less_equal", 2, none, comparison, 0, {"<=", 3}},
    {Op::equal, "equal", 2, none, comparison, commutative | on_bools, {"==", 3}},
    {Op::not_equal, "not_equal", 2, none, comparison, commutative | on_bools, {"!=", 3}},
    {Op::logical_and, "logical_and", 2, guards, logical, on_bools, {"&&", 2}},
    {Op::logical_or, "logical_or", 2, guards, logical, on_bools, {"||", 1}},
    {Op::select, "select", 3, guards, logical, on_bools},
    {Op::fma, "fma", 3, none, multiply_add},
    {Op::dot_pairs, "dot_pairs", 3, none, multiply_add},
    {Op::dot_quads, "dot_quads", 3, none, multiply_add},
    {Op::let, "let", 2, binder, other},
    {Op::broadcast, "broadcast", 1, none, vector_lanes},
    {Op::per_lane, "per_lane", 1, binder, vector_lanes},
    {Op::lane, "lane", 2, none, vector_lanes},
    {Op::merge_even, "merge_even", 3, none, vector_lanes},
    {Op::merge_odd, "merge_odd", 3, none, vector_lanes},
    {Op::shuffle, "shuffle", 2, label, vector_lanes},
    {Op::lane_constants, "lane_constants", 0, label, vector_lanes},
    {Op::machine_op, "machine_op", varying, label, other},
    {Op::reinterpret, "reinterpret", 1, none, conversion},
    {Op::math, "math", varying, function, other, costly},
    {Op::checked, "checked", 2, label, other, costly},
    {Op::reduce, "reduce", varying, none, other, costly},
};

static_assert(has_rows_in_order(rows, Op::reduce));

}  // namespace op_table

constexpr const OpDescription& description_of(Op op) {
  return op_table::rows[static_cast<int>(op)];
}

// These index the table themselves, since constant evaluation pays for each call.

constexpr OpSyntax syntax_of(Op op) { return op_table::rows[static_cast<int>(op)].syntax; }
constexpr int arity_of(Op op) { return op_table::rows[static_cast<int>(op)].arity; }
constexpr OpClass class_of(Op op) { return op_table::rows[static_cast<int>(op)].kind; }

constexpr bool is_division(Op op) {
  return op_table::rows[static_cast<int>(op)].kind == OpClass::division;
}

constexpr bool is_comparison(Op op) {
  return op_table::rows[static_cast<int>(op)].kind == OpClass::comparison;
}

/// Whether operands after the first are evaluated only if the first calls for them.
constexpr bool is_lazy(Op op) {
  return op_table::rows[static_cast<int>(op)].payload == Payload::guards;
}

/// Whether the last operand has a variable of its own.
constexpr bool is_binder(Op op) {
  return op_table::rows[static_cast<int>(op)].payload == Payload::binder;
}

constexpr bool is_commutative(Op op) {
  return (description_of(op).traits & op_table::commutative) != 0;
}

constexpr bool works_on_conditions(Op op) {
  return (description_of(op).traits & op_table::on_bools) != 0;
}

constexpr bool is_leaf(Op op) { return class_of(op) == OpClass::leaf; }
constexpr bool is_ring_operation(Op op) { return class_of(op) == OpClass::ring; }
constexpr bool is_bit_logic(Op op) { return class_of(op) == OpClass::bit_logic; }
constexpr bool is_shift(Op op) { return class_of(op) == OpClass::shift; }
constexpr bool is_bitwise(Op op) { return is_bit_logic(op) || is_shift(op); }

/// `+`, `-`, `*`, a division, `min` or `max`, of two operands.
constexpr bool is_binary_arithmetic(Op op) {
  const OpClass kind = class_of(op);
  return arity_of(op) == 2 &&
         (kind == OpClass::ring || kind == OpClass::division || kind == OpClass::extremum);
}

/// Those that `binary` makes, of two operands of one type that are both evaluated.
inline constexpr EnumSet<Op> binary_ops = set_where(op_table::rows, [](Op op) {
  return is_binary_arithmetic(op) || is_bitwise(op) || is_comparison(op);
});

constexpr bool is_binary(Op op) { return (binary_ops.bits >> static_cast<int>(op) & 1U) != 0; }

/// Whether the front ends have it as an operator, or as a function like one, such as `select`.
constexpr bool is_operator(Op op) {
  return is_binary(op) || op == Op::negate || class_of(op) == OpClass::logical;
}

}  // namespace weft::detail
