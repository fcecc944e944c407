// Tables with a row for each enumerator, and sets of enumerators. Code asks these what a thing is,
// so that the order of an enumeration means nothing.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

namespace weft::detail {

template <class T>
concept Enumeration = std::is_enum_v<T>;

/// Whether each enumerator up to `last` finds the row that has it as its `value`.
template <class Row, std::size_t Count>
constexpr bool has_rows_in_order(const Row (&rows)[Count], decltype(Row::value) last) {
  for (std::size_t i = 0; i < Count; ++i) {
    if (static_cast<std::size_t>(rows[i].value) != i) {
      return false;
    }
  }
  return rows[Count - 1].value == last;
}

/// For a number from a file, or an enumerator that a user made from a number.
template <class Row, std::size_t Count, class Key>
  requires Enumeration<Key> || std::integral<Key>
constexpr bool has_row(const Row (& /*rows*/)[Count], Key key) {
  return static_cast<std::uint64_t>(key) < Count;
}

/// Requires: `Enum` has at most 64 enumerators.
template <Enumeration Enum>
struct EnumSet {
  /// The hottest code tests this itself, since constant evaluation pays for each call.
  std::uint64_t bits = 0;

  constexpr EnumSet() = default;
  constexpr EnumSet(std::initializer_list<Enum> members) {
    for (const Enum member : members) {
      insert(member);
    }
  }

  constexpr void insert(Enum member) { bits |= std::uint64_t{1} << static_cast<int>(member); }
  constexpr bool contains(Enum each) const { return (bits >> static_cast<int>(each) & 1U) != 0; }
};

/// The `value` of each row that passes `test`.
template <class Row, std::size_t Count, std::predicate<decltype(Row::value)> Test>
constexpr EnumSet<decltype(Row::value)> set_where(const Row (&rows)[Count], Test test) {
  EnumSet<decltype(Row::value)> set;
  for (const Row& row : rows) {
    if (test(row.value)) {
      set.insert(row.value);
    }
  }
  return set;
}

}  // namespace weft::detail
