// Makes programs whose extents are independent symbols, and whose annotations are mostly true.
// Their arithmetic is exact.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph.hpp>

#include "graph/programs.hpp"
#include "harness/random.hpp"

namespace programs {

class RandomShapes {
  using Expr = weft::graph::Expr;
  using Extent = weft::graph::Extent;
  using Type = weft::graph::Type;
  using Extents = std::vector<std::int64_t>;

 public:
  explicit RandomShapes(std::uint64_t seed) : random_(seed) {
    parameter({extent(), extent(), extent()});
    for (int steps = random_.between(2, 9); steps > 0;) {
      if (const std::optional<Node> made = attempt()) {
        nodes_.push_back(*made);
        --steps;
      }
    }
  }

  weft::graph::Module module() const {
    std::vector<Expr> all = parameters_;
    all.push_back(flag_);
    return weft::graph::Module(weft::graph::function(all, nodes_.back().expr));
  }

  /// Unless they are `upset`, they are those that the program was made for.
  std::vector<weft::graph::Value> arguments(bool is_upset) {
    std::map<std::string, std::int64_t> values = symbols_;
    for (auto& [name, value] : values) {
      value = is_upset && random_.one_in(4) ? extent() : value;
    }
    std::vector<weft::graph::Value> all;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      Extents extents = shapes_[i];
      for (std::size_t axis = 0; axis < extents.size(); ++axis) {
        if (const auto name = parameters_[i].annotation().shape()[axis].symbol_name()) {
          extents[axis] = values.at(*name);
        }
      }
      all.emplace_back(counting<int>(extents, -random_.below(9)));
    }
    all.emplace_back(!is_upset || random_.one_in(2));
    return all;
  }

 private:
  /// Each is of rank 3, and has these extents for the arguments that are not upset.
  struct Node {
    Expr expr;
    Extents extents;
  };

  std::int64_t extent() { return random_.one_in(12) ? 0 : random_.between(1, 5); }

  static Type type_with(const Extents& extents) {
    return weft::graph::tensor_type<int>({extents.begin(), extents.end()});
  }

  /// A number, `?`, or a symbol that has this value.
  Extent spelled(std::int64_t value, bool may_be_new) {
    if (random_.one_in(3)) {
      return random_.one_in(2) ? Extent(value) : Extent::any();
    }
    for (const auto& [name, known] : symbols_) {
      if (known == value && random_.one_in(2)) {
        return Extent::symbol(name);
      }
    }
    if (!may_be_new) {
      return value;
    }
    const std::string name = weft::detail::join({"s", symbols_.size()});
    symbols_[name] = value;
    return Extent::symbol(name);
  }

  Type annotation_for(const Extents& extents) {
    return weft::graph::tensor_type<int>(weft::graph::detail::mapped(
        extents, [&](std::int64_t each) { return spelled(each + random_.one_in(40), false); }));
  }

  Node parameter(const Extents& extents) {
    const weft::graph::Shape shape = weft::graph::detail::mapped(
        extents, [&](std::int64_t each) { return spelled(each, true); });
    shapes_.push_back(extents);
    parameters_.push_back(weft::graph::var("p", weft::graph::tensor_type<int>(shape)));
    return nodes_.emplace_back(Node{parameters_.back(), extents});
  }

  Node with_extents(const Extents& extents) {
    for (const Node& each : nodes_) {
      if (each.extents == extents && random_.one_in(3)) {
        return each;
      }
    }
    return parameter(extents);
  }

  Node changed_in(const Node& x, int axis, std::int64_t value) {
    Extents extents = x.extents;
    extents[static_cast<std::size_t>(axis)] = value;
    return with_extents(extents);
  }

  /// Nothing if the operator refuses these extents, or the result is too large to be cheap.
  static std::optional<Node> apply(const std::string& name, const std::vector<Node>& inputs,
                                   const weft::graph::Attributes& attributes = {}) {
    using namespace weft::graph;
    std::vector<Expr> arguments = detail::mapped(inputs, [](const Node& x) { return x.expr; });
    std::vector<Expr> stand_ins =
        detail::mapped(inputs, [](const Node& x) { return var("x", type_with(x.extents)); });
    if (name == "concatenate") {
      arguments = {tuple(arguments)};
      stand_ins = {tuple(stand_ins)};
    }
    try {
      const Module alone = InferType()(Module(op(name, stand_ins, attributes)));
      const Type& type = alone.function().annotation();
      if (type.shape().size() == 3 && detail::bytes_of(type) <= 2000) {
        return Node{op(name, arguments, attributes), detail::extents_of(type)};
      }
      return std::nullopt;
    } catch (const weft::Error&) {
      return std::nullopt;
    }
  }

  std::optional<Node> attempt() {
    const Node x = random_.one_in(4) ? random_.pick(nodes_) : nodes_.back();
    const int axis = random_.below(3);
    switch (random_.below(8)) {
      case 0:
      case 1:
        return apply(random_.pick({"add", "multiply"}),
                     {x, random_.one_in(3) ? changed_in(x, axis, 1) : with_extents(x.extents)});
      case 2:
        return apply("concatenate", {x, changed_in(x, axis, extent())}, {{"axis", axis}});
      case 3:
        return windowed(x);
      case 4:
      case 5:
        return rearranged(x, axis);
      default:
        return Node{around(x), x.extents};
    }
  }

  std::optional<Node> windowed(const Node& x) {
    weft::graph::Attributes window{{"strides", random_.between(1, 3)},
                                   {"padding", {random_.below(3), random_.below(3)}},
                                   {"dilation", random_.between(1, 2)}};
    switch (random_.below(4)) {
      case 0:
        return apply("nn.conv1d", {x, with_extents({extent(), x.extents[1], extent()})}, window);
      case 1:
        return apply("nn.batch_matmul", {x, changed_in(x, 1, extent())});
      default:
        window.insert({{"pool_size", random_.between(1, 3)},
                       {"ceil_mode", random_.one_in(2)},
                       {"convention", random_.pick({"relay", "onnx"})},
                       {"layout", random_.pick({"NCW", "NWC"})}});
        return apply("nn.max_pool1d", {x}, window);
    }
  }

  std::optional<Node> rearranged(const Node& x, int axis) {
    static const std::vector<std::vector<int>> new_shapes{
        {0, -1, 1}, {-1, 0, 0}, {-3, -1, 1}, {0, -4, 1, -1, -1}, {1, -1, 2}, {-1, -2}, {0, -3, 1}};
    const Node zero{0, {}};
    switch (random_.below(8)) {
      case 0:
        return apply("reshape", {x}, {{"newshape", random_.pick(new_shapes)}});
      case 1:
        return apply("transpose", {x}, {{"axes", {axis, (axis + 2) % 3, (axis + 1) % 3}}});
      case 2:
        return apply(random_.pick({"sum", "max", "argmax"}), {x},
                     {{"axis", axis}, {"keepdims", true}});
      case 3:
        return apply("strided_slice", {x},
                     {{"axes", axis},
                      {"begin", random_.between(-3, 2)},
                      {"end", random_.between(-3, 6)},
                      {"strides", random_.pick({1, 2, -1})}});
      case 4:
        return apply("nn.pad", {x, zero},
                     {{"pad_width", {{0, 0}, {random_.below(2), 0}, {1, random_.below(3)}}},
                      {"pad_mode", random_.pick({"constant", "edge", "reflect"})}});
      case 5:
        return apply("take", {x, Node{counting<int>({2}), {2}}}, {{"axis", axis}});
      case 6:
        return apply("reshape_like", {x, with_extents({x.extents[2], x.extents[0], x.extents[1]})});
      default:
        return apply("cumsum", {x}, {{"axis", axis}});
    }
  }

  /// It has the value of `x`, unless the arguments are upset or a promise is broken.
  Expr around(const Node& x) {
    using namespace weft::graph;
    const Expr other = random_.pick(nodes_).expr;
    const Expr promised = var("v", annotation_for(x.extents));
    switch (random_.below(9)) {
      case 0:
        return let(promised, x.expr, random_.one_in(3) ? x.expr : promised);
      case 1:
        return function({promised}, promised)(x.expr);
      case 2:
        return function({}, x.expr, {.result = promised.annotation()})();
      case 3:
        return match(tuple({x.expr, other}),
                     {{tuple_pattern({variable_pattern(promised), {}}), promised}});
      case 4:
        return if_else(random_.one_in(2) ? flag_ : Expr(true), x.expr, -other);
      case 5:
        return tuple({x.expr, other + with_extents(x.extents).expr})[0];
      case 6:
        return let(var("unused"), x.expr * other, x.expr);
      default:
        return stop_fusion(x.expr);
    }
  }

  harness::Random random_;
  std::map<std::string, std::int64_t> symbols_;
  std::vector<Expr> parameters_;
  std::vector<Extents> shapes_;  ///< Of those
  Expr flag_ = weft::graph::var("flag", weft::graph::tensor_type<bool>());
  std::vector<Node> nodes_;
};

}  // namespace programs
