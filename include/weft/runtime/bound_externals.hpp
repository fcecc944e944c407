// What runs for each external function of a kernel.
#pragma once

#include <weft/module/externals.hpp>
#include <weft/module/module.hpp>
#include <weft/runtime/loop_times.hpp>
#include <weft/runtime/packed_call.hpp>

namespace weft::detail {

/// Weft's own need only their names, so they work in a module that has been loaded.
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
  for (const ExternalId id : called_externals(*function.program, function.code.body)) {
    if (const External& external = (*function.program)[id]; !callable_of(external).is_bound()) {
      throw_error({"function ", function.name, " calls ", external.name, ", which is only a name ",
                   "here; give it a function with with_external(name, callable)"});
    }
  }
}

}  // namespace weft::detail
