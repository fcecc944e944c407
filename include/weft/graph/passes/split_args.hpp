// SplitArgs: splits a concatenation that has more inputs than a kernel may take. With a limit of 3,
// which counts the output:
//
//   concatenate((%a, %b, %c, %d))     →     %0 = stop_fusion(concatenate((%a, %b)));
//                                           %1 = stop_fusion(concatenate((%c, %d)));
//                                           concatenate((%0, %1))
//
// Concatenation is associative, so the result is the same. `stop_fusion` keeps FuseOps from joining
// the chunks again.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <weft/graph/builder.hpp>
#include <weft/graph/passes/passes.hpp>
#include <weft/graph/walk.hpp>

namespace weft::graph::detail {

inline bool is_concatenation(const Expr& expr) {
  return expr.kind() == ExprKind::operator_call && expr.name() == "concatenate";
}

/// Requires: `most` > 1.
inline Expr in_chunks(std::vector<Expr> parts, const Expr& call, std::size_t most) {
  const auto joined = [&](auto first, auto last) {
    return call.with_children({tuple({first, last})});
  };
  while (parts.size() > most) {
    std::vector<Expr> chunks;
    for (std::size_t at = 0; at < parts.size(); at += most) {
      const std::span<const Expr> chunk =
          std::span(parts).subspan(at, std::min(most, parts.size() - at));
      chunks.push_back(stop_fusion(joined(chunk.begin(), chunk.end())));
    }
    parts = std::move(chunks);
  }
  return joined(parts.begin(), parts.end());
}

inline Expr split_args(const Expr& function, std::size_t most) {
  Replacements replaced;
  const auto parts_of = [&](const Expr& whole) {
    if (whole.kind() == ExprKind::tuple) {
      return replaced(whole).fields();
    }
    std::vector<Expr> parts;
    while (parts.size() < whole.checked_type().children().size()) {
      parts.push_back(replaced(whole)[static_cast<int>(parts.size())]);
    }
    return parts;
  };
  graph::visit(function, [&](const Expr& expr) {
    const std::vector<Expr> parts =
        is_concatenation(expr) ? parts_of(expr.arguments()[0]) : std::vector<Expr>{};
    replaced.set(expr, parts.size() > most ? in_chunks(parts, expr, most) : replaced.rebuilt(expr));
  });
  return replaced(function);
}

/// It infers types only if a tuple's length cannot be seen otherwise.
inline Module split_args(const Module& module, std::int64_t limit) {
  if (limit <= 0) {
    return module;
  }
  bool needs_types = false;
  for (const Definition& each : module) {
    graph::visit(each.function(), [&](const Expr& expr) {
      needs_types =
          needs_types || (is_concatenation(expr) && expr.arguments()[0].kind() != ExprKind::tuple);
    });
  }
  return map_functions(needs_types ? infer_types(module) : module, [&](const Expr& function) {
    return split_args(function, static_cast<std::size_t>(limit - 1));
  });
}

}  // namespace weft::graph::detail
