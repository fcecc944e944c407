// Implements the registry of options, and checks the values that a `PassContext` gives them.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include <weft/pass/config.hpp>
#include <weft/support/compiler.hpp>
#include <weft/support/registry.hpp>
#include <weft/text/quote.hpp>

namespace weft::detail {

inline const char* type_name_of(const ConfigValue& value) {
  constexpr const char* names[] = {"bool", "int64", "double", "string", "passes"};
  static_assert(std::size(names) == std::variant_size_v<ConfigValue>);
  return names[value.index()];
}

WEFT_API ConfigInfo describe_config(const std::string& name, const ConfigValue& default_value,
                                    const std::string& meaning) {
  return {name, type_name_of(default_value), default_value, meaning};
}

WEFT_API Registry<ConfigInfo>& config_registry() {
  static Registry<ConfigInfo> registry("option", [] {
    Registry<ConfigInfo>::Entries entries;
    for (const ConfigInfo& info : built_in_configs()) {
      entries.emplace(info.name, info);
    }
    return entries;
  }());
  return registry;
}

WEFT_API ConfigValue default_of(std::string_view name) {
  return config_registry().get(name).default_value;
}

/// Suggests the value that `given` was probably meant to be, in the type of `default_value`.
inline std::string nearest_value(const ConfigValue& given, const ConfigValue& default_value) {
  const auto* text = std::get_if<std::string>(&given);
  const std::string spelled = text != nullptr ? *text : to_string(given);
  if (std::holds_alternative<bool>(default_value)) {
    const bool is_zero = spelled.find_first_not_of("0.") == std::string::npos;
    const bool says_no = spelled.find_first_of("fFnN") == 0 || spelled == "off" || spelled == "OFF";
    return is_zero || says_no ? "false" : "true";
  }
  if (std::holds_alternative<std::string>(default_value)) {
    return string_literal(spelled);
  }
  if (std::holds_alternative<PhasedPasses>(default_value)) {
    return "PhasedPasses{{phase, pass}}";
  }
  const bool is_whole = std::holds_alternative<std::int64_t>(default_value);
  const std::string digits =
      spelled.substr(0, spelled.find_first_not_of(is_whole ? "-0123456789" : "-.0123456789"));
  return digits.empty() ? to_string(default_value) : digits;
}

WEFT_API ConfigValue checked_config(std::string_view name, const ConfigValue& value) {
  const ConfigValue default_value = default_of(name);
  if (const auto* whole = std::get_if<std::int64_t>(&value);
      whole != nullptr && std::holds_alternative<double>(default_value)) {
    return static_cast<double>(*whole);
  }
  if (value.index() != default_value.index()) {
    throw_error({"the option ", name, " has the type ", type_name_of(default_value),
                 ", but is given the ", type_name_of(value), " ", to_string(value),
                 "; the nearest is ", nearest_value(value, default_value)});
  }
  if (const auto* passes = std::get_if<PhasedPasses>(&value)) {
    for (const auto& [phase, pass] : *passes) {
      if (phase < 0) {
        throw_error({"the option ", name, " has the pass ", pass.info().name, " at phase ", phase,
                     "; phases count from 0"});
      }
    }
  }
  return value;
}

WEFT_API void refuse_config_type(std::string_view name) {
  throw_error({"the option ", name, " has the type ", type_name_of(default_of(name)),
               ", and is read as another"});
}

}  // namespace weft::detail

namespace weft {

WEFT_API void register_config(const std::string& name, const ConfigValue& default_value,
                              const std::string& meaning, IfTaken if_taken) {
  for (const ConfigInfo& info : detail::built_in_configs()) {
    if (info.name == name) {
      detail::throw_error({"the option ", name, " is one of lowering's; choose another name"});
    }
  }
  detail::config_registry().add(name, detail::describe_config(name, default_value, meaning),
                                if_taken);
}

WEFT_API std::vector<ConfigInfo> list_configs() {
  std::vector<ConfigInfo> all;
  for (const std::string& name : detail::config_registry().names()) {
    all.push_back(detail::config_registry().get(name));
  }
  return all;
}

WEFT_API std::string to_string(const ConfigValue& value) {
  return std::visit(
      []<class T>(const T& held) -> std::string {
        if constexpr (std::same_as<T, bool>) {
          return held ? "true" : "false";
        } else if constexpr (std::same_as<T, std::int64_t>) {
          return std::to_string(held);
        } else if constexpr (std::same_as<T, double>) {
          return detail::shortest_decimal(held);
        } else if constexpr (std::same_as<T, std::string>) {
          return detail::string_literal(held);
        } else {
          std::vector<std::string> items;
          items.reserve(held.size());
          for (const auto& [phase, pass] : held) {
            items.push_back(detail::join({phase, ": ", detail::word_or_quoted(pass.info().name)}));
          }
          return '[' + detail::comma_separated(items) + ']';
        }
      },
      value);
}

}  // namespace weft
