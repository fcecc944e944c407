// The saved name of each enumerator, which files and reflection use in place of its number. The
// names never change, so that enumerations can be reordered.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>

#include <weft/ir/function.hpp>
#include <weft/ir/kinds.hpp>
#include <weft/ir/symbols.hpp>

namespace weft::detail {

/// In the order of the enumeration.
template <class Enum, std::size_t Count>
struct SavedNames {
  std::array<const char*, Count> names;

  const char* operator()(Enum value) const { return names.at(static_cast<std::size_t>(value)); }
};

template <class Enum, std::same_as<const char*>... Names>
constexpr SavedNames<Enum, sizeof...(Names)> saved_names(Names... names) {
  return {{names...}};
}

template <class Enum, class Description, std::size_t Count>
constexpr SavedNames<Enum, Count> keys_of(const Description (&descriptions)[Count]) {
  SavedNames<Enum, Count> keys{};
  std::ranges::transform(descriptions, keys.names.begin(), &Description::key);
  return keys;
}

namespace saved {

inline constexpr auto types = keys_of<Type>(type_descriptions);
inline constexpr auto ops = keys_of<Op>(op_table::rows);
inline constexpr auto statements = keys_of<StmtKind>(stmt_descriptions);
inline constexpr auto manners = saved_names<StmtFlag>("plain", "non_temporal", "masked", "writes",
                                                      "updates", "asynchronous", "warp");
inline constexpr SavedNames<Math, math_count> functions{std::to_array(math_names)};
inline constexpr auto loops = keys_of<LoopKind>(loop_descriptions);
inline constexpr auto scopes = saved_names<Scope>("global", "local");
inline constexpr auto storages = saved_names<Storage>("undecided", "argument", "stack", "workspace",
                                                      "task_workspace", "shared", "warp");
inline constexpr auto parameters =
    saved_names<ParameterKind>("input", "output", "scalar", "extent", "inout");

}  // namespace saved

constexpr const auto& saved_names_for(Type /*value*/) { return saved::types; }
constexpr const auto& saved_names_for(Op /*value*/) { return saved::ops; }
constexpr const auto& saved_names_for(StmtKind /*value*/) { return saved::statements; }
constexpr const auto& saved_names_for(StmtFlag /*value*/) { return saved::manners; }
constexpr const auto& saved_names_for(Math /*value*/) { return saved::functions; }
constexpr const auto& saved_names_for(LoopKind /*value*/) { return saved::loops; }
constexpr const auto& saved_names_for(Scope /*value*/) { return saved::scopes; }
constexpr const auto& saved_names_for(Storage /*value*/) { return saved::storages; }
constexpr const auto& saved_names_for(ParameterKind /*value*/) { return saved::parameters; }

template <class T>
concept NamedEnum = requires(T value) { detail::saved_names_for(value); };

template <NamedEnum Enum>
const char* saved_name_of(Enum value) {
  return saved_names_for(value)(value);
}

}  // namespace weft::detail
