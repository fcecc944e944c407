// The global registry of packed functions by name, as in TVM.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/runtime/registry/packed_function.hpp>
#include <weft/support/registry.hpp>

namespace weft {
namespace detail {

inline Registry<PackedFunction>& function_registry() {
  static Registry<PackedFunction> registry("function");
  return registry;
}

}  // namespace detail

inline void register_function(const std::string& name, PackedFunction function, IfTaken if_taken) {
  function.name_ = name;
  detail::function_registry().add(name, std::move(function), if_taken);
}

inline void register_function(const std::string& name, PackedFunction function) {
  register_function(name, std::move(function), IfTaken::refuse);
}

/// Throws if there is none, and names the nearest. The result outlives its removal.
inline PackedFunction get_function(std::string_view name) {
  return detail::function_registry().get(name);
}

inline std::optional<PackedFunction> find_function(std::string_view name) {
  return detail::function_registry().find(name);
}

inline std::vector<std::string> list_functions() { return detail::function_registry().names(); }

/// Returns whether there was one.
inline bool unregister_function(std::string_view name) {
  return detail::function_registry().remove(name);
}

/// Calls a registered function now: from anywhere, an extern stage or an intrinsic included.
template <detail::Packable... Arguments>
PackedValue call_packed(std::string_view name, const Arguments&... arguments) {
  return get_function(name)(arguments...);
}

}  // namespace weft
