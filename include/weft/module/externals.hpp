// The functions of the user's that a lowered function calls.
#pragma once

#include <weft/ir/visit.hpp>
#include <weft/module/module.hpp>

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

inline void check_externals_bound(const LoweredFunction& function) {
  for (const ExternalId id : called_externals(*function.program, function.code.body)) {
    if (const External& external = (*function.program)[id]; !external.callable.is_bound()) {
      throw_error({"function ", function.name, " calls ", external.name, ", which is only a name ",
                   "here; give it a function with with_external(name, callable)"});
    }
  }
}

}  // namespace weft::detail
