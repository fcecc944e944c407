// Expression nodes.
#pragma once

#include <cstdint>

#include <weft/ir/math.hpp>
#include <weft/ir/op_table.hpp>
#include <weft/ir/range.hpp>
#include <weft/ir/type.hpp>
#include <weft/support/hash.hpp>
#include <weft/support/vector.hpp>

namespace weft::detail {

enum class ExprId : std::int32_t { none };
enum class VarId : std::int32_t { none };
enum class BufferId : std::int32_t { none };

/// Text that a node carries.
enum class LabelId : std::int32_t { none };

constexpr bool is_dot(Op op) { return op == Op::dot_pairs || op == Op::dot_quads; }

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
  constexpr LabelId label() const { return static_cast<LabelId>(payload); }     // checked, lists
  constexpr bool guards() const { return is_lazy(op) && payload != 0; }

  /// A vector load has an offset. If it is masked, it then has the number of lanes that touch
  /// memory. A gather is masked, and last has a vector of int32, whose lanes are added to the
  /// offset. If that has fewer lanes, each starts a run of neighbouring elements, and the mask
  /// counts runs.
  constexpr bool is_masked() const { return lanes > 1 && operands.count >= 2; }
  constexpr bool is_gather() const { return lanes > 1 && operands.count == 3; }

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
