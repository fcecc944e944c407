// Resolves each external function that a kernel calls to the callable that runs it.
#pragma once

#include <vector>

#include <weft/module/externals.hpp>
#include <weft/module/module.hpp>
#include <weft/runtime/registry/loop_times.hpp>
#include <weft/runtime/registry/packed_call.hpp>

namespace weft::detail {

/// Weft's own external functions are found by name, so they work in a module loaded from a file
/// too.
inline const Callable& callable_of(const External& external) {
  static const Callable packed = Callable::of<DynamicAdapter>(CallRegistered{});
  static const Callable clock = Callable::of<DynamicAdapter>(LoopClock{});
  if (external.callable.is_bound()) {
    return external.callable;
  }
  if (external.name.view() == packed_external) {
    return packed;
  }
  return external.name.view() == profile_external ? clock : external.callable;
}

inline void check_externals_bound(const LoweredFunction& function) {
  const LockedProgram program = function.program.lock();
  for (const ExternalId id : called_externals(*program, function.code.body)) {
    if (const External& external = (*program)[id]; !callable_of(external).is_bound()) {
      throw_error({"function ", function.name, " calls ", external.name, ", which is only a name ",
                   "here; give it a function with with_external(name, callable)"});
    }
  }
}

/// In the order of the table of the JIT's code.
inline std::vector<Callable> callables_of(const LoweredFunction& function) {
  const LockedProgram program = function.program.lock();
  std::vector<Callable> callables;
  for (const ExternalId id : called_externals(*program, function.code.body)) {
    callables.push_back(callable_of((*program)[id]));
  }
  return callables;
}

}  // namespace weft::detail
