// The global registry of packed functions by name, as in TVM.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weft/runtime/registry/packed_function.hpp>
#include <weft/support/if_taken.hpp>

namespace weft {

void register_function(const std::string& name, PackedFunction function, IfTaken if_taken);
void register_function(const std::string& name, PackedFunction function);

/// Throws if there is none, and names the nearest. The result outlives its removal.
PackedFunction get_function(std::string_view name);

std::optional<PackedFunction> find_function(std::string_view name);
std::vector<std::string> list_functions();

/// Returns whether there was one.
bool unregister_function(std::string_view name);

/// Calls a registered function now: from anywhere, an extern stage or an intrinsic included.
template <detail::Packable... Arguments>
PackedValue call_packed(std::string_view name, const Arguments&... arguments) {
  return get_function(name)(arguments...);
}

}  // namespace weft
