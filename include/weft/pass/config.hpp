// The registry of options that a `PassContext` can set, each with a type and a default.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <weft/pass/pass.hpp>

namespace weft {

/// A pass, and the place in a pipeline where it is to run.
struct PhasedPass {
  int phase;
  Pass pass;
};

using PhasedPasses = std::vector<PhasedPass>;
using ConfigValue = std::variant<bool, std::int64_t, double, std::string, PhasedPasses>;
using Config = std::map<std::string, ConfigValue, std::less<>>;

struct ConfigInfo {
  std::string name;
  std::string type;  ///< "bool", "int64", "double", "string" or "passes"
  ConfigValue default_value;
  std::string meaning;
};

/// The option has the type of its default.
void register_config(const std::string& name, const ConfigValue& default_value,
                     const std::string& meaning, IfTaken if_taken = IfTaken::refuse);

/// In the order of their names.
std::vector<ConfigInfo> list_configs();

std::string to_string(const ConfigValue& value);

namespace detail {

/// The options of lowering, which are always registered.
std::vector<ConfigInfo> built_in_configs();

ConfigInfo describe_config(const std::string& name, const ConfigValue& default_value,
                           const std::string& meaning);

ConfigValue default_of(std::string_view name);

/// `value` in the type of the option. Throws unless there is such an option, and it takes that.
ConfigValue checked_config(std::string_view name, const ConfigValue& value);

[[noreturn]] void refuse_config_type(std::string_view name);

}  // namespace detail
}  // namespace weft
