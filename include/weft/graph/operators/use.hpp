// What the definition of a graph operator is given: its tensors, its attributes, and a builder.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/expr.hpp>
#include <weft/graph/operators/operator.hpp>
#include <weft/ops/expansion.hpp>

namespace weft::graph::detail {

namespace library = weft::detail::operators;
using library::Values;
using Tensors = std::vector<te::Tensor>;

inline DataType element_type_named(std::string_view name) {
  for (const DataType type : weft::detail::c::types) {
    if (element_type_text(type) == name) {
      return type;
    }
  }
  throw_error(
      {weft::detail::string_literal(name), " is no element type; give one such as float32"});
}

/// One call of an operator, as its definition sees it. A check that fails throws `Error`.
class Use : public library::Expansion {
 public:
  /// A tuple argument is flattened into `inputs`.
  Use(weft::detail::Graph& graph, const Name& name, const Expr& call, Tensors inputs)
      : Expansion(graph, name), inputs(std::move(inputs)), graph_(graph), call_(call) {}

  Tensors inputs;
  /// Whether the definition is expanded only so that its gradient can be derived.
  bool is_differentiated = false;

  const te::Tensor& input(std::size_t position = 0) const { return inputs[position]; }
  int rank(std::size_t position = 0) const { return library::rank_of(inputs[position]); }

  const Attribute& operator[](std::string_view name) const { return call_.attribute(name); }
  bool has(std::string_view name) const { return (*this)[name].kind() != AttributeKind::none; }

  const Attribute& required(std::string_view name) const {
    check(has(name), {"give the attribute ", name});
    return (*this)[name];
  }

  /// Refuses any value but the default, for an attribute of Relay's that Weft does not support.
  void require_usual(std::string_view name) const {
    check(!call_.attributes().contains(name),
          {name, "=", to_string((*this)[name]), " is not supported; leave it out"});
  }

  int small(std::int64_t number) const {
    check(number > INT32_MIN && number < INT32_MAX, {number, " is too large"});
    return static_cast<int>(number);
  }
  int integer(std::string_view name) const { return small(required(name).integer()); }
  std::vector<int> integers(std::string_view name) const {
    return mapped(required(name).integers(), [&](std::int64_t each) { return small(each); });
  }

  /// Normalizes an axis of a tensor of rank `count`. A negative one counts from the end.
  int settled(int axis, int count) const {
    check(axis >= -count && axis < count, {"there is no axis ", axis, " among ", count});
    return axis < 0 ? axis + count : axis;
  }
  int axis() const { return settled(integer("axis"), rank()); }

  /// Whether each axis of the first input is among those that the attribute lists.
  std::vector<bool> listed_axes(std::string_view name) const {
    std::vector<bool> is_listed(static_cast<std::size_t>(rank()));
    for (const int axis : integers(name)) {
      auto mark = is_listed[static_cast<std::size_t>(settled(axis, rank()))];
      check(!mark, {"axis ", axis, " is given twice; name each once"});
      mark = true;
    }
    return is_listed;
  }

  /// The type that the attribute names, or `usual` if it is absent or empty.
  DataType element_type(std::string_view name, DataType usual) const {
    const bool is_given =
        has(name) && !(*this)[name].text().empty() && (*this)[name].text() != "void";
    return is_given ? element_type_named((*this)[name].text()) : usual;
  }

  Values extents(std::string_view name) const {
    Values all;
    for (const std::int64_t extent : required(name).integers()) {
      check(extent >= 0 && extent <= weft::detail::max_extent, {extent, " is no extent"});
      all.push_back(index(extent));
    }
    return all;
  }

  /// Returns `define()`, and prefixes the names of its tensors so that two calls cannot clash.
  template <std::invocable Define>
  Tensors apart(const Define& define) const {
    const auto first = graph_.next_id();
    Tensors results = define();
    for (auto id = static_cast<int>(first); id < static_cast<int>(graph_.next_id()); ++id) {
      graph_.prefix_name(static_cast<weft::detail::OperationId>(id), name_for("."));
    }
    return results;
  }

  te::Value from_bits(DataType type, std::int64_t bits) const {
    return weft::detail::Untyped::value(graph_, graph_.program.constant(type, bits));
  }

  te::Tensor as(DataType type, const te::Tensor& x) const { return converted(".cast", x, type); }

 private:
  weft::detail::Graph& graph_;
  const Expr& call_;
};

/// For a definition that gives one tensor.
template <std::invocable<const Use&> Define>
Operator one_result(std::string name, std::size_t arity, Fusion fusion, Define define,
                    std::vector<Setting> settings = {}) {
  return {std::move(name), arity, fusion, [=](const Use& use) { return Tensors{define(use)}; },
          std::move(settings)};
}

}  // namespace weft::graph::detail
