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

#include <weft/arith/assume.hpp>
#include <weft/arith/instantiate.hpp>
#include <weft/ir/launch.hpp>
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

constexpr StmtId at_iteration(Program& program, const StmtNode& marker, StmtId body,
                              ExprId iteration) {
  Substitution substitute(program);
  substitute.bind(marker.var, iteration);
  return instantiate(program, body, substitute);
}

/// Runs the fill `body` one iteration ahead. Only the first iteration reads at once what it has
/// written, so there a block needs a barrier.
constexpr StmtId pipeline_fill(Program& program, const StmtNode& marker, StmtId body) {
  const bool is_shared = is_in_block(program[result_of(program, body)].storage);
  const ExprId is_first = equal(program, program.use(marker.var), program.index(0));
  const StmtId first_fill =
      is_shared ? program.block({body, program.statement(StmtKind::barrier, {}, {})}) : body;
  const StmtId next =
      at_iteration(program, marker, body, plus(program, program.use(marker.var), 1));
  return program.block(
      {program.branch(is_first, first_fill), program.branch(marker.value(), next)});
}

constexpr StmtId expand_markers(Program& program, StmtId id);

/// The statements of a loop's body, inside the allocation of the stages that are attached to it.
constexpr Span<StmtId> sequence_in(const Program& program, const StmtNode& loop) {
  const StmtNode& body = program[loop.body()];
  const StmtNode& inner = body.kind == StmtKind::allocate ? program[body.body()] : body;
  return inner.kind == StmtKind::block ? inner.children : Span<StmtId>{};
}

/// How many fills follow a barrier at the start of the loop's body.
constexpr int leading_fills(const Program& program, const StmtNode& loop) {
  const Span<StmtId> body = sequence_in(program, loop);
  if (body.count == 0 || program[body[0]].kind != StmtKind::barrier) {
    return 0;
  }
  int count = 0;
  while (count + 1 < body.size() && has_label(program, program[body[count + 1]], ahead_marker) &&
         program[body[count + 1]].var == loop.var) {
    ++count;
  }
  return count;
}

/// How many iterations ahead the leading fills can run. The barrier serves any other double buffer
/// of the loop too, and must then wait for all.
constexpr std::int64_t lookahead_of(const Program& program, const StmtNode& loop) {
  int fills = 0;
  for_each_stmt(program, loop.body(), [&](const StmtNode& node) {
    fills += has_label(program, node, ahead_marker) && node.var == loop.var ? 1 : 0;
  });
  const StmtId first = sequence_in(program, loop)[1];
  const Buffer& buffer = program[result_of(program, first)];
  if (fills != leading_fills(program, loop) || buffer.storage != Storage::shared) {
    return 1;
  }
  return program[buffer.extents.back()].bits() - 1;  // That dimension counts the buffers.
}

/// for v: { barrier; S(v); use(v) }  →  S(0); for v: { barrier; S(v + 1); use(v) }
///
/// With more than two buffers, the fills run further ahead. A barrier ends each of them, and the
/// loop's own then waits only for the oldest:
///
///   S(0); barrier 1; S(1); for v: { barrier 1; S(v + 2); use(v) }
constexpr StmtId pipeline_with_prologue(Program& program, const StmtNode& loop) {
  const Span<StmtId> body = sequence_in(program, loop);
  const StmtNode& marker = program[body[1]];
  const std::int64_t ahead = lookahead_of(program, loop);
  const int fill_count = leading_fills(program, loop);
  Vector<StmtId> fills;
  Vector<StmtId> rest;
  for (int i = 1; i < body.size(); ++i) {
    if (i <= fill_count) {
      fills.push_back(expand_markers(program, program[body[i]].body()));
    } else {
      rest.push_back(expand_markers(program, body[i]));
    }
  }
  const auto fill = [&](ExprId iteration) {
    return program.branch(less(program, iteration, loop.extent()),
                          at_iteration(program, marker, program.block(fills), iteration));
  };
  const ExprId pending = ahead > 1 ? program.index(ahead - 1) : ExprId::none;
  const StmtId barrier =
      program.statement(StmtKind::barrier, {}, pending, {}, program[body[0]].flag());
  Vector<StmtId> statements;
  for (std::int64_t iteration = 0; iteration < ahead; ++iteration) {
    statements.append({iteration > 0 ? barrier : StmtId::none, fill(program.index(iteration))});
  }
  const StmtId next = fill(plus(program, program.use(loop.var), ahead));
  StmtId iteration = program.block({barrier, next, program.block(rest)});
  if (const StmtNode& outer = program[loop.body()]; outer.kind == StmtKind::allocate) {
    iteration = remake(program, outer, {iteration});
  }
  statements.push_back(remake(program, loop, {iteration}));
  return program.block(statements);
}

constexpr StmtId expand_markers(Program& program, StmtId id) {
  const StmtNode& node = program[id];
  if (has_label(program, node, ahead_marker)) {
    return pipeline_fill(program, node, expand_markers(program, node.body()));
  }
  if (node.kind == StmtKind::loop && leading_fills(program, node) > 0) {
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
