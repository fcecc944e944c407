// Things by name, shared by all threads.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/support/error.hpp>
#include <weft/support/if_taken.hpp>

namespace weft::detail {

/// How many characters must be added, dropped or changed to make one of the other.
inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i <= b.size(); ++i) {
      const std::size_t changed = diagonal + (character == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({changed, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

/// What follows the last dot counts most, so that a wrong prefix or none does not mislead.
/// Requires: `names` is not empty.
inline const std::string& nearest_name(std::string_view wanted,
                                       const std::vector<std::string>& names) {
  const auto last_part = [](std::string_view name) { return name.substr(name.rfind('.') + 1); };
  return *std::ranges::min_element(names, {}, [&](std::string_view name) {
    const std::size_t apart = edit_distance(last_part(wanted), last_part(name));
    const bool is_inside = wanted.find(last_part(name)) != std::string_view::npos;
    return std::pair{is_inside ? apart / 2 : apart, edit_distance(wanted, name)};
  });
}

/// An entry is never destroyed under the lock, so its destructor may use the registry.
template <std::copyable T>
class Registry {
 public:
  using Entries = std::map<std::string, T, std::less<>>;

  /// `noun` says what it holds, for errors.
  explicit Registry(const char* noun, Entries entries = {})
      : noun_(noun), entries_(std::move(entries)) {}

  void add(const std::string& name, T entry, IfTaken if_taken) {
    if (name.empty()) {
      throw_error({"a registered ", noun_, " needs a name"});
    }
    const std::scoped_lock lock(mutex_);
    if (const auto [place, is_new] = entries_.try_emplace(name, entry); !is_new) {
      if (if_taken == IfTaken::refuse) {
        throw_error({"the ", noun_, " ", name, " is registered already; choose another name, or ",
                     "pass IfTaken::replace"});
      }
      std::swap(place->second, entry);
    }
  }

  std::optional<T> find(std::string_view name) const {
    const std::scoped_lock lock(mutex_);
    const auto place = entries_.find(name);
    return place == entries_.end() ? std::nullopt : std::optional<T>(place->second);
  }

  T get(std::string_view name) const {
    if (std::optional<T> found = find(name)) {
      return *std::move(found);
    }
    const std::vector<std::string> known = names();
    throw_error(
        {"there is no ", noun_, " named ", name, "; ",
         known.empty() ? "none is registered" : "the nearest is " + nearest_name(name, known)});
  }

  /// Returns whether there was one.
  bool remove(std::string_view name) {
    typename Entries::node_type removed;
    const std::scoped_lock lock(mutex_);
    if (const auto place = entries_.find(name); place != entries_.end()) {
      removed = entries_.extract(place);
    }
    return !removed.empty();
  }

  /// Sorted.
  std::vector<std::string> names() const {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> all;
    all.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) {
      all.push_back(name);
    }
    return all;
  }

 private:
  const char* noun_;
  mutable std::mutex mutex_;
  Entries entries_;
};

}  // namespace weft::detail
