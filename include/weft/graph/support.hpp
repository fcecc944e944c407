// What all of the graph layer uses: its limits, and a way to free long chains of shared nodes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/support/compiler.hpp>
#include <weft/support/error.hpp>
#include <weft/support/out_of_memory.hpp>
#include <weft/text/quote.hpp>

namespace weft::graph::detail {

using weft::detail::comma_separated;
using weft::detail::join;
using weft::detail::Text;
using weft::detail::TextPieces;
using weft::detail::throw_error;
using weft::detail::within_memory;

/// Walks recurse into blocks, types and patterns, and never along a chain of values.
inline constexpr int max_nesting = 256;
inline constexpr std::int64_t max_type_size = std::int64_t{1} << 16;

inline void check_nesting(int depth, const char* what) {
  if (depth > max_nesting) {
    throw_error({what, " nested more than ", max_nesting, " deep, which is the limit"});
  }
}

/// Frees a node's children without recursion: nested destructors queue theirs, and the outermost
/// call on the thread drains the queue.
template <class Handle>
void release(std::vector<Handle>& children) {
  static thread_local std::vector<std::vector<Handle>>* waiting = nullptr;
  if (children.empty()) {
    return;
  }
  if (waiting != nullptr) {
    waiting->push_back(std::move(children));
    return;
  }
  std::vector<std::vector<Handle>> lists;
  waiting = &lists;
  children.clear();
  while (!lists.empty()) {
    const std::vector<Handle> list = std::move(lists.back());
    lists.pop_back();
  }
  waiting = nullptr;
}

/// The results of `function` on each of `items`, in order.
template <class Items, class Function>
auto mapped(const Items& items, const Function& function) {
  std::vector<std::decay_t<decltype(function(*items.begin()))>> results;
  results.reserve(static_cast<std::size_t>(items.size()));
  for (const auto& item : items) {
    results.push_back(function(item));
  }
  return results;
}

}  // namespace weft::graph::detail
