// Puts each outermost loop nest between two calls that time it.
#pragma once

#include <weft/ir/visit.hpp>

namespace weft::detail {

/// The tensor that `nest` writes last, which is that of the stage whose loops it is.
constexpr BufferId result_of(const Program& program, StmtId nest) {
  BufferId result = BufferId::none;
  for_each_stmt(program, nest, [&](const StmtNode& node) {
    const bool is_view = node.kind == StmtKind::argument && node.target != ExprId::none;
    if (is_view ? node.manner() != Manner::plain : node.kind == StmtKind::store) {
      result = program[node.target].buffer();
    }
  });
  return result;
}

constexpr StmtId time_nests(Program& program, StmtId id, ExternalId clock) {
  const StmtKind kind = program[id].kind;
  if (kind != StmtKind::loop && kind != StmtKind::call && kind != StmtKind::store) {
    return map_children(program, id,
                        [&](StmtId child) { return time_nests(program, child, clock); });
  }
  const BufferId result = result_of(program, id);
  const StmtId name =
      program.text(result == BufferId::none ? "(no tensor)" : program[result].name.view());
  const auto mark = [&](bool is_end) {
    const StmtId which = program.statement(StmtKind::argument, {}, program.boolean(is_end));
    return program.statement(StmtKind::call, {}, {}, {name, which}, clock);
  };
  return program.block({mark(false), id, mark(true)});
}

/// nest  →  call profile("C", false); nest; call profile("C", true)
constexpr StmtId profile_loops(Program& program, StmtId body) {
  return time_nests(program, body, program.add_external({{profile_external}, {}}));
}

}  // namespace weft::detail
