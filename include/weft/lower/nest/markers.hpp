// Specialization and double buffering, which both copy statements. A statement can be copied only
// after flattening, so until then an annotation marks it, and `expand_markers` makes the copies.
//
// A specialized copy is simplified under its condition, and runs only where that holds:
//
//   specialize(n == 8): for i < n: S    →    if n == 8: (for i < 8: S) else: (for i < n: S)
//
// A double buffer is software pipelining. Each iteration fills the half that the next will read, so
// it never overwrites what is being read:
//
//   for v: { fill(v); use(v) }    →    for v:
//                                        if v == 0: fill(v)
//                                        if v + 1 < extent: fill(v + 1)
//                                        use(v)
#pragma once

#include <string_view>

#include <weft/ir/launch.hpp>
#include <weft/lower/nest/instantiate.hpp>
#include <weft/schedule/options.hpp>

namespace weft::detail {

/// The body runs only where the value, a condition, holds.
inline constexpr const char* assume_marker = "weft.assume";
/// The body is to have a second copy, for where the value holds.
inline constexpr const char* specialize_marker = "weft.specialize";
/// The body is to run one iteration of `var` early. The value says whether there is a next one.
inline constexpr const char* ahead_marker = "weft.ahead";

/// The body is a cooperative fetch: the threads of a block fill a buffer, each its own elements.
/// `place_barriers` removes this marker.
inline constexpr const char* together_marker = "weft.together";

constexpr StmtId mark(Program& program, const char* marker, ExprId value, StmtId body,
                      VarId var = VarId::none) {
  if (body == StmtId::none) {
    return body;
  }
  const int label = static_cast<int>(program.add_label({marker}));
  return program.add_stmt({StmtKind::annotation, {}, var, {}, value, {}, {}, 0, label}, {body});
}

/// Keeps loop partitioning out of `body`, as `pragma(loop, "partition", 0)` does.
constexpr StmtId never_partitioned(Program& program, StmtId body) {
  return mark(program, partition_pragma, program.index(0), body);
}

constexpr bool has_label(const Program& program, const StmtNode& node, std::string_view label) {
  return node.kind == StmtKind::annotation && program[node.label()].view() == label;
}

/// Adds to `substitute` what follows from `condition` having the value `truth`. From `n == 8`, `n`
/// becomes 8. From `n % 4 == 0`, it becomes `n / 4 * 4`, which shows the simplifier its alignment.
constexpr void learn(Program& program, Substitution& substitute, ExprId condition, bool truth) {
  const ExprNode& node = program[condition];
  if (node.op == Op::logical_not) {
    learn(program, substitute, node.value(), !truth);
    return;
  }
  if (node.op == (truth ? Op::logical_and : Op::logical_or)) {
    learn(program, substitute, node.lhs(), truth);
    learn(program, substitute, node.rhs(), truth);
    return;
  }
  substitute.replace(condition, program.boolean(truth));
  if (node.op != (truth ? Op::equal : Op::not_equal)) {
    return;
  }
  const bool is_reversed = program[node.lhs()].op == Op::constant;
  const ExprId known = is_reversed ? node.lhs() : node.rhs();
  const ExprId unknown = is_reversed ? node.rhs() : node.lhs();
  const ExprNode& value = program[known];
  // Either zero of a float equals the other.
  if (value.op != Op::constant ||
      (is_float(value.type) && real_of(value.type, value.bits()) == 0)) {
    return;
  }
  substitute.replace(unknown, known);
  if (const ExprNode& rest = program[unknown];
      rest.op == Op::floor_mod && rest.type == Type::index &&
      program[rest.lhs()].op == Op::variable && rules::positive_divisor(program, rest.rhs()) != 0) {
    const ExprId multiple =
        mul(program, binary(program, Op::floor_div, rest.lhs(), rest.rhs()), rest.rhs());
    substitute.replace(rest.lhs(), add(program, multiple, known));
  }
}

constexpr StmtId assuming(Program& program, ExprId condition, StmtId body) {
  Substitution substitute(program);
  learn(program, substitute, condition, true);
  return instantiate(program, body, substitute);
}

constexpr StmtId at_iteration(Program& program, const StmtNode& marker, StmtId body,
                              ExprId iteration) {
  Substitution substitute(program);
  substitute.bind(marker.var, iteration);
  return instantiate(program, body, substitute);
}

constexpr StmtId for_next_iteration(Program& program, const StmtNode& marker, StmtId body) {
  return program.branch(marker.value(), at_iteration(program, marker, body,
                                                     plus(program, program.use(marker.var), 1)));
}

/// Runs the fill `body` one iteration ahead. Only the first iteration reads at once what it has
/// written, so there a block needs a barrier.
constexpr StmtId pipeline_fill(Program& program, const StmtNode& marker, StmtId body) {
  const bool is_shared = is_in_block(program[result_of(program, body)].storage);
  const ExprId is_first = equal(program, program.use(marker.var), program.index(0));
  const StmtId first_fill =
      is_shared ? program.block({body, program.statement(StmtKind::barrier, {}, {})}) : body;
  const StmtId first = program.branch(is_first, first_fill);
  return program.block({first, for_next_iteration(program, marker, body)});
}

constexpr StmtId expand_markers(Program& program, StmtId id);

constexpr bool starts_with_fills(const Program& program, const StmtNode& loop) {
  const StmtNode& body = program[loop.body()];
  return body.kind == StmtKind::block && program[body.children[0]].kind == StmtKind::barrier &&
         has_label(program, program[body.children[1]], ahead_marker) &&
         program[body.children[1]].var == loop.var;
}

/// for v: { barrier; S(v); use(v) }  →  S(0); for v: { barrier; S(v + 1); use(v) }
/// The loop's own barrier then waits for the first fills, which are all under way together.
constexpr StmtId pipeline_with_prologue(Program& program, const StmtNode& loop) {
  const StmtNode& body = program[loop.body()];
  Vector<StmtId> before;
  Vector<StmtId> inside{body.children[0]};
  for (int i = 1; i < body.children.count; ++i) {
    const StmtNode& child = program[body.children[i]];
    if (before.size() + 1 == i && has_label(program, child, ahead_marker) &&
        child.var == loop.var) {
      const StmtId fill = expand_markers(program, child.body());
      before.push_back(at_iteration(program, child, fill, program.index(0)));
      inside.push_back(for_next_iteration(program, child, fill));
    } else {
      inside.push_back(expand_markers(program, body.children[i]));
    }
  }
  return program.block(
      {program.branch(less(program, program.index(0), loop.extent()), program.block(before)),
       remake(program, loop, {program.block(inside)})});
}

constexpr StmtId expand_markers(Program& program, StmtId id) {
  const StmtNode& node = program[id];
  if (has_label(program, node, ahead_marker)) {
    return pipeline_fill(program, node, expand_markers(program, node.body()));
  }
  if (node.kind == StmtKind::loop && starts_with_fills(program, node)) {
    return pipeline_with_prologue(program, node);
  }
  if (has_label(program, node, assume_marker)) {
    return assuming(program, node.value(), expand_markers(program, node.body()));
  }
  if (!has_label(program, node, specialize_marker)) {
    return map_children(program, id, [&](StmtId child) { return expand_markers(program, child); });
  }
  StmtId general = node.body();
  while (has_label(program, program[general], specialize_marker)) {
    general = program[general].body();
  }
  const StmtId special = assuming(program, node.value(), expand_markers(program, general));
  return program.branch(node.value(), special, expand_markers(program, node.body()));
}

}  // namespace weft::detail
