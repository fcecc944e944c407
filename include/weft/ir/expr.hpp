// Expression nodes.
#pragma once

#include <cstdint>

#include <weft/ir/math.hpp>
#include <weft/ir/range.hpp>
#include <weft/ir/type.hpp>
#include <weft/support/hash.hpp>
#include <weft/support/vector.hpp>

namespace weft::detail {

enum class ExprId : std::int32_t { none };
enum class VarId : std::int32_t { none };
enum class BufferId : std::int32_t { none };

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
  fma,          ///< `a * b + c`, rounded once
  dot_pairs,    ///< Of int32: `c` plus the products of the halves of `a` and `b`, all signed
  dot_quads,    ///< Of int32: `c` plus the products of the unsigned bytes of `a` and signed of `b`
  let,          ///< `body` with `var` bound to `value`
  broadcast,    ///< A scalar in every lane
  per_lane,     ///< The vector whose lane `var` is the scalar `value`
  lane,         ///< One lane of a vector
  merge_even,   ///< The first, third and so on of the runs of lanes, from `lhs` and `rhs` in turn
  merge_odd,    ///< Likewise the second, fourth and so on
  reinterpret,  ///< The same bits as another type of their size
  math,         ///< A function of <cmath>
  checked,  ///< The index `lhs`. Unless it is from 0 up to `rhs`, the program stops with `label`.
  reduce,   ///< A reduction inside an expression, until its tensor is defined
};

/// Text that a node carries.
enum class LabelId : std::int32_t { none };

constexpr bool is_bitwise(Op op) { return op >= Op::bit_and && op <= Op::shift_right; }
constexpr bool is_division(Op op) { return op >= Op::div && op <= Op::floor_mod; }

constexpr bool is_comparison(Op op) { return op >= Op::less && op <= Op::not_equal; }

constexpr bool is_dot(Op op) { return op == Op::dot_pairs || op == Op::dot_quads; }

/// What `dot_pairs` or `dot_quads` gives.
constexpr std::int32_t add_dot(Op op, std::int32_t a, std::int32_t b, std::int32_t c) {
  std::int64_t total = c;
  if (op == Op::dot_pairs) {
    total += std::int64_t{static_cast<std::int16_t>(a)} * static_cast<std::int16_t>(b);
    total += std::int64_t{a >> 16} * (b >> 16);
  } else {
    for (int shift = 0; shift < 32; shift += 8) {
      total += std::int64_t{(a >> shift) & 0xff} * static_cast<std::int8_t>(b >> shift);
    }
  }
  return static_cast<std::int32_t>(total);
}

constexpr bool is_merge(Op op) { return op == Op::merge_even || op == Op::merge_odd; }

/// Where a merge of vectors of `lanes` takes `lane` from, counting through `lhs` and then `rhs`.
constexpr int merged_lane(Op op, int lanes, int run, int lane) {
  return (lane & ~run) + (op == Op::merge_odd ? run : 0) + ((lane & run) == 0 ? 0 : lanes);
}

/// Whether the last operand has a variable of its own.
constexpr bool is_binder(Op op) { return op == Op::let || op == Op::per_lane; }

/// Whether operands after the first are evaluated only if the first calls for them.
constexpr bool is_lazy(Op op) { return op >= Op::logical_and && op <= Op::select; }

/// Whether the reads in a lazy operand may be in range only thanks to the condition. If not, they
/// can be evaluated ahead of it, as vectors and shared subexpressions need.
enum class Guarding : std::uint8_t { no, yes };

struct Operand {
  ExprId expr;
  std::int64_t scale;  ///< 1, except in an affine sum
};

/// Nodes are immutable and shared: two handles are equal exactly when their expressions are.
struct ExprNode {
  Op op;
  Type type;
  int lanes;
  std::int64_t payload;  ///< Read it through the accessors below.
  Span<Operand> operands;

  // Derived from the fields above when the node is made.
  Range range;      ///< Holds every value of an integer, wherever its variables are in scope.
  VarId last_var;   ///< The newest variable inside; in a loop nest, the innermost.
  int depth;        ///< The longest path to a leaf
  bool reads;       ///< Contains a load.
  bool gathers;     ///< Contains a load whose index contains a load.
  bool has_locals;  ///< Contains a variable that is not a parameter.
  bool costly;      ///< Contains maths, a check, or a division by what is not a constant.
  Hash hash;
  std::uint64_t order;  ///< Sorts the terms of a sum, the same way however they were built.
  ExprId next_in_bucket;

  constexpr std::int64_t bits() const { return payload; }                       // constant
  constexpr std::int64_t offset() const { return payload; }                     // affine
  constexpr VarId var() const { return static_cast<VarId>(payload); }           // variable, binders
  constexpr BufferId buffer() const { return static_cast<BufferId>(payload); }  // load
  constexpr Math function() const { return static_cast<Math>(payload); }        // math
  constexpr LabelId label() const { return static_cast<LabelId>(payload); }     // checked
  constexpr bool is_masked() const { return lanes > 1 && operands.count == 2; }  // load
  constexpr bool guards() const { return is_lazy(op) && payload != 0; }

  constexpr ExprId value() const { return operands.first[0].expr; }  // unary nodes, binders
  constexpr ExprId body() const { return operands.first[1].expr; }   // let
  constexpr ExprId lhs() const { return operands.first[0].expr; }
  constexpr ExprId rhs() const { return operands.first[1].expr; }
  constexpr ExprId condition() const { return operands.first[0].expr; }
  constexpr ExprId if_true() const { return operands.first[1].expr; }
  constexpr ExprId if_false() const { return operands.first[2].expr; }
  constexpr ExprId addend() const { return operands.first[2].expr; }  // fma, dots
  constexpr ExprId run() const { return operands.first[2].expr; }     // merges: a constant
  constexpr ExprId index(int dimension) const { return operands.first[dimension].expr; }
};

}  // namespace weft::detail
