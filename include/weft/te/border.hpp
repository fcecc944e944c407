// Boundary conditions, which say what a read gives outside its tensor, and broadcasting.
//
//   clamp:     A[i]  →  A[min(max(i, 0), n - 1)]
//   constant:  A[i]  →  select(0 <= i && i < n, A[i], fill)
//
// Each ends in a clamp or a guard, so the read check can prove it in range.
#pragma once

#include <cstdint>

#include <weft/te/graph.hpp>

namespace weft {

/// How `a b c d` goes on to the left.
enum class Border : std::uint8_t {
  constant,  ///< `x x x | a b c d`
  clamp,     ///< `a a a | a b c d`
  mirror,    ///< `d c b | a b c d`
  reflect,   ///< `c b a | a b c d`
  wrap,      ///< `b c d | a b c d`
};

namespace detail {

constexpr ExprId is_within(Program& program, ExprId index, ExprId extent) {
  const ExprId from_start = at_most(program, program.index(0), index);
  return both(program, from_start, less(program, index, extent));
}

/// Maps `index` into `[0, extent)`. An index that is inside already has its own arm of a `select`,
/// so that loop partitioning can remove the modulo from the interior.
constexpr ExprId bring_inside(Program& program, Border border, ExprId index, ExprId extent) {
  ExprId moved = index;
  if (border == Border::wrap) {
    moved = binary(program, Op::floor_mod, index, extent);
  } else if (border != Border::clamp) {
    const ExprId period = affine(program, extent, 2, border == Border::mirror ? -2 : 0);
    const ExprId phase = binary(program, Op::floor_mod, index, period);
    const ExprId back =
        sub(program, affine(program, extent, 2, border == Border::mirror ? -2 : -1), phase);
    moved = minimum(program, phase, back);
  }
  moved = at_least_zero(program, moved);
  moved = minimum(program, moved, plus(program, extent, -1));
  return border == Border::clamp ? moved
                                 : choose(program, is_within(program, index, extent), index, moved);
}

/// `load`, at any indices. Requires: `fill` has its type.
constexpr ExprId with_border(Program& program, ExprId load, Border border, ExprId fill) {
  const ExprNode& node = program[load];
  if (node.op != Op::load) {
    return load;  // After an error
  }
  ExprId inside = program.boolean(true);
  Vector<ExprId> indices;
  for (const ExprId extent : program[node.buffer()].shape) {
    const ExprId index = node.index(indices.size());
    if (border == Border::constant) {
      inside = both(program, inside, is_within(program, index, extent));
    }
    indices.push_back(border == Border::constant ? index
                                                 : bring_inside(program, border, index, extent));
  }
  return choose(program, inside, program.load(node.buffer(), indices), fill);
}

/// Broadcasts two extents by NumPy's rule: they are equal, or one of them is 1. Where that depends
/// on dims, the call checks it.
constexpr ExprId broadcast_extents(Graph& graph, ExprId a, ExprId b, const Text& context) {
  Program& program = graph.program;
  if (a == b) {
    return a;
  }
  const ExprId a_is_one = equal(program, a, program.index(1));
  const ExprId b_is_one = equal(program, b, program.index(1));
  const ExprId meet = either(program, either(program, a_is_one, b_is_one), equal(program, a, b));
  if (!program.is_true(meet)) {
    const Text message{
        context, "the extents ",       describe(program, a),
        " and ", describe(program, b), " do not broadcast; they must be equal, or one of them 1"};
    if (program.is_false(meet)) {
      program.fail({message});
    }
    graph.require({meet, message});
  }
  if (program[b].op == Op::constant) {
    return program.is_true(b_is_one) ? a : b;
  }
  return choose(program, a_is_one, b, a);
}

/// Broadcasts `shape` with `other`, in place. An error begins with `context`.
constexpr void broadcast_into(Graph& graph, Vector<ExprId>& shape, const Vector<ExprId>& other,
                              const Text& context = {}) {
  while (shape.size() < other.size()) {
    shape.insert(0, graph.program.index(1));
  }
  for (int i = 0, at = shape.size() - other.size(); i < other.size(); ++i, ++at) {
    shape[at] = broadcast_extents(graph, shape[at], other[i], context);
  }
}

}  // namespace detail
}  // namespace weft
