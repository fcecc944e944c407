// The word for each enumerator, in fields and in files. It outlives any change to the enumeration.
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

constexpr const auto& words_for(Type /*value*/) { return saved::types; }
constexpr const auto& words_for(Op /*value*/) { return saved::ops; }
constexpr const auto& words_for(StmtKind /*value*/) { return saved::statements; }
constexpr const auto& words_for(StmtFlag /*value*/) { return saved::manners; }
constexpr const auto& words_for(Math /*value*/) { return saved::functions; }
constexpr const auto& words_for(LoopKind /*value*/) { return saved::loops; }
constexpr const auto& words_for(Scope /*value*/) { return saved::scopes; }
constexpr const auto& words_for(Storage /*value*/) { return saved::storages; }
constexpr const auto& words_for(ParameterKind /*value*/) { return saved::parameters; }

template <class T>
concept Worded = requires(T value) { detail::words_for(value); };

template <Worded Enum>
const char* word_for(Enum value) {
  return words_for(value)(value);
}

}  // namespace weft::detail
