// Lists the external functions that a lowered function calls.
#pragma once

#include <weft/ir/visit.hpp>

namespace weft::detail {

/// Each once, in the order of their first calls.
inline Vector<ExternalId> called_externals(const Program& program, StmtId body) {
  Vector<ExternalId> called;
  for_each_stmt(program, body, [&](const StmtNode& node) {
    if (node.kind == StmtKind::call && !called.contains(node.external())) {
      called.push_back(node.external());
    }
  });
  return called;
}

}  // namespace weft::detail
