// Instruments a function for profiling: puts each outermost loop nest between two calls of a clock.
//
//   (the loops of C)  →  profile("C", false); (the loops of C); profile("C", true)
//
// The calls touch no tensor, so results stay the same.
#pragma once

#include <weft/ir/launch.hpp>
#include <weft/ir/visit.hpp>

namespace weft::detail {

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

constexpr StmtId profile_loops(Program& program, StmtId body) {
  if (any_stmt(program, body, [](const StmtNode& node) { return is_launched(node.loop_kind); })) {
    return body;  // The host only queues launches, so its clock says nothing about them.
  }
  return time_nests(program, body, program.add_external({{profile_external}, {}}));
}

}  // namespace weft::detail
