// Checks that a `match` is exhaustive, and otherwise finds a value that no clause fits.
//
//   match (%list) { Nil => ..., Cons(_, Nil) => ... }     lacks     Cons(_, Cons(_, _))
//
// This is Maranget's algorithm. The clauses are the rows of a matrix of patterns. For each
// constructor that the first column could hold, the rows that accept it are kept, and that column
// is replaced by the constructor's fields. A value is missing once no row is left. The search can
// take exponential time, so past a limit it refuses the `match`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <weft/graph/module.hpp>
#include <weft/graph/spelling.hpp>

namespace weft::graph::detail {

class ExhaustivenessChecker {
 public:
  explicit ExhaustivenessChecker(const Module& module) : module_(module) {}

  /// The text of a pattern that none of `patterns` covers, if there is one. Requires: they have one
  /// type.
  std::optional<std::string> missing(const std::vector<Pattern>& patterns) {
    const std::optional<Example> example =
        missing(mapped(patterns, [](const Pattern& each) { return Row{&each}; }), 1, 0);
    return example ? std::optional(example->back()) : std::nullopt;
  }

 private:
  // Both are stored in reverse, so that the first column can be popped. Null is a wildcard.
  using Row = std::vector<const Pattern*>;
  using Example = std::vector<std::string>;

  static bool fits_all(const Pattern* pattern) {
    return pattern == nullptr || pattern->kind == PatternKind::wildcard ||
           pattern->kind == PatternKind::variable;
  }

  std::optional<Example> missing(const std::vector<Row>& rows, std::size_t columns, int depth) {
    if (rows.empty()) {
      return Example(columns, "_");
    }
    if (std::ranges::any_of(rows,
                            [](const Row& row) { return std::ranges::all_of(row, fits_all); })) {
      return std::nullopt;
    }
    work_ += rows.size() * columns;
    if (depth > 2 * max_nesting || work_ > std::size_t{1} << 24U) {
      throw_error({"this match is too intricate to be shown complete; write match?"});
    }
    const auto head =
        std::ranges::find_if(rows, [](const Row& row) { return !fits_all(row.back()); });
    if (head == rows.end()) {
      return missing_among(rows, columns, depth, {"", 0, false});
    }
    if (const Pattern& first = *head->back(); first.kind == PatternKind::tuple) {
      return missing_among(rows, columns, depth, {"", first.fields.size(), true});
    }
    for (const Constructor& each :
         module_.type_of_constructor(head->back()->constructor).constructors) {
      if (auto example =
              missing_among(rows, columns, depth, {each.name, each.fields.size(), false})) {
        return example;
      }
    }
    return std::nullopt;
  }

  struct Head {
    std::string constructor;
    std::size_t fields;
    bool is_tuple;
  };

  /// Looks for a missing value among those that have `head` in the first column.
  std::optional<Example> missing_among(const std::vector<Row>& rows, std::size_t columns, int depth,
                                       const Head& head) {
    std::vector<Row> fitting;
    for (const Row& row : rows) {
      if (const Pattern* first = row.back();
          fits_all(first) || first->constructor == head.constructor) {
        Row& rest = fitting.emplace_back(row.begin(), row.end() - 1);
        for (std::size_t i = head.fields; i-- > 0;) {
          rest.push_back(fits_all(first) ? nullptr : &first->fields[i]);
        }
      }
    }
    std::optional<Example> example = missing(fitting, columns - 1 + head.fields, depth + 1);
    if (example) {
      const Example fields(example->rbegin(),
                           example->rbegin() + static_cast<std::ptrdiff_t>(head.fields));
      example->resize(columns);
      example->back() = pattern_text(head, fields);
    }
    return example;
  }

  static std::string pattern_text(const Head& head, const Example& fields) {
    if (head.is_tuple) {
      return tuple_text(fields);
    }
    const std::string name = head.constructor.empty() ? "_" : bare_name_text(head.constructor);
    return fields.empty() ? name : name + parenthesized(fields);
  }

  const Module& module_;
  std::size_t work_ = 0;
};

}  // namespace weft::graph::detail
