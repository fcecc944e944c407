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

/// A `scalar` or a `dim`.
template <class T>
concept ReflectsAsValue = requires(const T& parameter, Graph& graph) {
  { parameter.reflect_parameter(graph) } -> std::same_as<VarId>;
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
class Tensor {
 public:
  /// The rank itself is `shape().size()`.
  static constexpr std::size_t rank = dynamic_rank;

  /// No tensor, until one is assigned.
  constexpr Tensor() = default;

  constexpr Name name() const { return operation().name.view(); }

  constexpr DataType type() const {
    const detail::Vector<detail::BufferId>& outputs = operation().outputs;
    return graph_->program[outputs.empty() ? detail::BufferId::none : outputs[0]].type;
  }

  constexpr List<Value> shape() const {
    List<Value> extents;
    for (const detail::ExprId extent : operation().shape) {
      extents.push_back({*graph_, extent});
    }
    return extents;
  }

  /// One element.
  constexpr Value operator()(const List<Value>& indices) const {
    const detail::Operation& source = operation();
    if (indices.size() != source.shape.size()) {
      detail::report(*graph_, {source.name, " has rank ", source.shape.size(), " but is read with ",
                               indices.size(), " indices; give one for each dimension"});
    }
    detail::Vector<detail::ExprId> subscripts;
    for (const Value& index : indices) {
      subscripts.push_back(index.in(*graph_, DataType::index));
      if (!detail::is_integer(index.type())) {
        detail::report(*graph_, {"an index of ", source.name, " is not an integer; convert it ",
                                 "with cast(DataType::index, x)"});
      }
    }
    if (!graph_->open.empty()) {
      graph_->open.back()->note_input(id_);
    }
    return {*graph_, graph_->read(id_, subscripts, 0)};
  }

  template <std::convertible_to<Value>... Indices>
  constexpr Value operator()(const Indices&... indices) const {
    return (*this)(List<Value>{Value(indices)...});
  }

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

  constexpr Tensor(detail::Graph& graph, detail::OperationId id)
      : graph_(&graph), serial_(graph.serial), id_(id), assigned_(true) {}

  constexpr const detail::Operation& operation() const {
    if (!assigned_) {
      detail::throw_error({"a te::Tensor is empty; assign it a tensor from the builder"});
    }
    return (*graph_)[reflect(*graph_)];
  }

  detail::Graph* graph_ = nullptr;
  std::uint32_t serial_ = 0;
  detail::OperationId id_ = detail::OperationId::none;
  bool assigned_ = false;
};

}  // namespace te
}  // namespace weft
