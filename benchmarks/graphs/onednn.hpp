// The networks of the examples, composed from oneDNN's primitives.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "resnet18.hpp"
#include "transformer_layer.hpp"

namespace contest {

struct Inference {
  /// Runs the network on its own input. The result lasts until the next call.
  std::function<std::span<const float>()> run;
  std::string description;  ///< The library's version, and the kernels that it chose
};

// The primitives are made, for the present number of threads, and the weights packed.
Inference compose_with_onednn(const networks::TransformerLayer& network);
Inference compose_with_onednn(const networks::ResNet18& network);

}  // namespace contest
