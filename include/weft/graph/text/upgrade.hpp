// Upgrades text from Weft's first release, which gave a few operator calls a meaning other than
// Relay's. Each such call gets attributes that state its old meaning, so that it computes what it
// did:
//
//   sum(%x, axis=[])     →     sum(%x, axis=[], noop_with_empty_axes=True)
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/expr.hpp>
#include <weft/graph/operators/operator.hpp>

namespace weft::graph::detail {

/// The name of the operator that `call` calls, or for a `gradient`, of the one that it
/// differentiates.
inline std::string forward_name(const Expr& call) {
  return call.name() == "gradient" ? call.attribute("gradient_of").text() : call.name();
}

/// The conventions differ only in windows that reach past the image.
inline bool pools_past_image(const Expr& call) {
  const std::string name = forward_name(call);
  const bool pools = name.starts_with("nn.max_pool") || name.starts_with("nn.avg_pool");
  return pools && (call.attribute("ceil_mode").boolean() ||
                   std::ranges::any_of(call.attribute("padding").integers(),
                                       [](std::int64_t amount) { return amount != 0; }));
}

/// In that release, an empty list of axes reduced none. In Relay, it reduces all.
inline bool reduces_empty_list(const Expr& call) {
  const bool is_reduction = std::ranges::any_of(call.node().op->settings, [](const Setting& each) {
    return each.name == "noop_with_empty_axes";
  });
  return is_reduction && call.attributes().contains("axis") &&
         call.attribute("axis").items().empty();
}

/// That release ignored a stride for which there was no `begin`.
inline void drop_spare_strides(Attributes& slice) {
  if (!slice.contains("strides") || !slice.contains("begin")) {
    return;
  }
  std::vector<Attribute> strides = slice["strides"].items();
  strides.resize(std::min(strides.size(), slice["begin"].items().size()));
  slice["strides"] = strides;
}

inline Expr with_first_meaning(const Expr& expr) {
  if (expr.kind() != ExprKind::operator_call) {
    return expr;
  }
  ExprNode call = expr.node();
  if (pools_past_image(expr)) {
    call.attributes.emplace("convention", "onnx");
  }
  if (reduces_empty_list(expr)) {
    call.attributes.emplace("noop_with_empty_axes", true);
  }
  if (forward_name(expr) == "strided_slice") {
    drop_spare_strides(call.attributes);
  }
  return Expr(std::move(call));
}

}  // namespace weft::graph::detail
