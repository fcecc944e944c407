// Tensors of the untyped builder, and what any tensor must offer to a plan.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <weft/support/list.hpp>
#include <weft/te/value.hpp>

namespace weft {

/// The rank of a tensor or a stage whose type does not say it.
inline constexpr std::size_t dynamic_rank = SIZE_MAX;

namespace detail {

/// Anything that can add itself to a graph: tensors of either kind, and stages.
template <class T>
concept Reflects = requires(const T& tensor, Graph& graph) {
  { tensor.reflect(graph) } -> std::same_as<OperationId>;
  { T::rank } -> std::convertible_to<std::size_t>;
};

/// Which output of its operation a tensor is. A stage stands for the first.
template <Reflects Tensor>
constexpr int output_of(const Tensor& tensor) {
  if constexpr (requires { tensor.output(); }) {
    return tensor.output();
  } else {
    return 0;
  }
}

template <Reflects Tensor>
constexpr BufferId buffer_of(Graph& graph, const Tensor& tensor) {
  return graph.output(tensor.reflect(graph), output_of(tensor));
}

/// A `scalar` or a `dim`.
template <class T>
concept ReflectsAsValue = requires(const T& parameter, Graph& graph) {
  { parameter.reflect_parameter(graph) } -> std::same_as<VarId>;
};

/// An expression of either front end.
template <class T>
concept ReflectsAsExpression = requires(const T& value, Graph& graph) {
  { value.reflect_value(graph) } -> std::same_as<ExprId>;
};

/// A name that notes where it was written, for errors.
struct LocatedName {
  template <std::convertible_to<Name> Text>
  // NOLINTNEXTLINE(google-explicit-constructor): this type exists to be converted to.
  constexpr LocatedName(const Text& text, SourceLocation where = SourceLocation::here())
      : name(text), where(where) {}

  Name name;
  SourceLocation where;
};

}  // namespace detail

namespace te {

/// A handle, cheap to copy, and valid within the plan that made it.
class Tensor : public detail::Indexing<Tensor> {
 public:
  /// The rank itself is `shape().size()`.
  static constexpr std::size_t rank = dynamic_rank;

  /// No tensor, until one is assigned.
  constexpr Tensor() = default;

  constexpr Name name() const { return graph().program[id()].name.view(); }
  constexpr DataType type() const { return graph().program[id()].type; }
  constexpr List<Value> shape() const {
    return detail::Untyped::values(graph(), graph().program[id()].shape);
  }

  /// One element.
  constexpr Value at(const List<Value>& indices) const {
    if (!graph().open.empty()) {
      graph().open.back()->note_input(id_);
    }
    return detail::precompiled<&detail::Untyped::element>(graph(), id(), indices);
  }

  constexpr int output() const { return output_; }

  /// Serves `Schedule`.
  constexpr detail::OperationId reflect(detail::Graph& graph) const {
    if (!assigned_ || graph_ != &graph || serial_ != graph.serial) {
      graph.program.fail({"a te::Tensor is empty or from another plan; make it with the builder ",
                          "of the plan that uses it"});
      return detail::OperationId::none;
    }
    return id_;
  }

 private:
  friend class Builder;
  friend struct detail::Untyped;

  constexpr Tensor(detail::Graph& graph, detail::OperationId id, int output)
      : graph_(&graph), serial_(graph.serial), id_(id), output_(output), assigned_(true) {}

  constexpr detail::Graph& graph() const {
    if (!assigned_) {
      detail::throw_error({"a te::Tensor is empty; assign it a tensor from the builder"});
    }
    return *graph_;
  }

  constexpr detail::BufferId id() const { return graph().output(reflect(graph()), output_); }

  detail::Graph* graph_ = nullptr;
  std::uint32_t serial_ = 0;
  detail::OperationId id_ = detail::OperationId::none;
  int output_ = 0;
  bool assigned_ = false;
};

}  // namespace te
}  // namespace weft
