// All of the operators, by name.
#pragma once

#include <memory>
#include <vector>

#include <weft/graph/operators/layers.hpp>
#include <weft/graph/operators/reductions.hpp>
#include <weft/graph/operators/shapes.hpp>
#include <weft/support/registry.hpp>

namespace weft::graph::detail {

WEFT_API weft::detail::Registry<std::shared_ptr<const Operator>>& operator_registry() {
  using Registry = weft::detail::Registry<std::shared_ptr<const Operator>>;
  static Registry registry("operator", [] {
    Registry::Entries entries;
    for (const auto list : {elementwise_operators, shape_operators, reduction_operators,
                            layer_operators, facade_operators}) {
      for (const Operator& each : list()) {
        entries.emplace(each.name, std::make_shared<const Operator>(each));
      }
    }
    entries.emplace("gradient", std::make_shared<const Operator>(gradient_family()));
    entries.emplace("stop_fusion", entries.at("annotation.stop_fusion"));
    return entries;
  }());
  return registry;
}

}  // namespace weft::graph::detail
