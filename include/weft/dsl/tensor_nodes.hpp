// The nodes that mention tensors, and those that the function of a `compute` returns.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/dsl/expr.hpp>
#include <weft/schedule/stage.hpp>

namespace weft::detail {

/// An integer, or an expression of any integer type.
template <class T>
concept Subscript = Operable<T> && IntegerType<ValueOf<T>>;

/// Holds its tensor by value, so that an expression can outlive the locals it was built from.
template <class Tensor, class... Indices>
struct ReadNode {
  using value_type = typename Tensor::value_type;

  Tensor tensor;
  NodeList<Indices...> indices;

  constexpr Hash hash() const { return hash_all(tensor.fingerprint(), indices); }

  constexpr ExprId reflect(Reflection& into) const {
    const OperationId id = tensor.reflect(into.graph);
    return into.definition.read(id, reflect_all(into, indices), tensor.output());
  }
};

/// A shape that is inferred from the tensor's inputs when the plan runs. As expression templates,
/// such shapes would grow exponentially along a chain of operators.
template <std::size_t Rank>
struct InferredShape {
  static constexpr std::size_t rank = Rank;

  NodeList<> nodes;
};

/// A fresh dim for an extent whose tensor is absent, as in the scratch graph of `hash_code`.
constexpr ExprId unknown_extent(Graph& graph, Hash hash) {
  return graph.program.use(graph.parameter(Text{"#", hash >> 1U}.view(), Type::index));
}

/// An extent of an inferred shape.
template <class Tensor>
struct InferredExtent {
  using value_type = IndexType;

  Tensor tensor;
  int dimension;

  constexpr Hash hash() const { return mix(tensor.fingerprint(), static_cast<Hash>(dimension)); }

  constexpr ExprId reflect(Reflection& into) const {
    if (into.graph.is_trial) {
      return unknown_extent(into.graph, hash());
    }
    const Vector<ExprId>& shape = into.graph.program[buffer_of(into.graph, tensor)].shape;
    return dimension < shape.size() ? shape[dimension] : into.graph.program.index(0);
  }
};

/// An extent of a handle from `s.tensor`, looked up in the plan's graph by the tensor's name.
struct HandleExtent {
  using value_type = IndexType;

  Hash name;
  Hash original;
  int output;
  int dimension;

  constexpr Hash hash() const { return original; }

  constexpr ExprId reflect(Reflection& into) const {
    if (into.graph.is_trial) {
      return unknown_extent(into.graph, original);
    }
    const Buffer& tensor = into.graph.program[into.graph.output(into.graph.named(name), output)];
    if (dimension >= tensor.shape.size()) {
      return into.fail({"it uses a handle from another plan; call s.tensor in this one"});
    }
    return tensor.shape[dimension];
  }
};

/// `T`, once for each of a pack. Were this an alias, nvcc would drop the pack from it.
template <class T, class Each>
struct Repeated {
  using type = T;
};

template <class ExtentNode>
using HandleExtentFor = typename Repeated<HandleExtent, ExtentNode>::type;

template <class TensorShape, class... Nodes>
constexpr Hash fingerprint_of(const Name& name, const TensorShape& shape,
                              const NodeList<Nodes...>& body) {
  return hash_all(hash_all(name.hash(), body), shape.nodes);
}

template <class ExtentNode>
using AxisFor = typename Repeated<TypedExpr<AxisNode>, ExtentNode>::type;

/// The nodes of `function`'s results on the symbolic axes of the tensor called `name`.
template <class Function, std::size_t... Positions>
constexpr auto body_of(const Function& function, [[maybe_unused]] const Name& name,
                       std::index_sequence<Positions...> /*positions*/) {
  const auto result = function(TypedExpr<AxisNode>{{name.hash(), static_cast<int>(Positions)}}...);
  using Result = std::remove_const_t<decltype(result)>;
  static_assert(
      OperableOrTuple<Result>,
      "weft: the function given to compute must return an expression, or a tuple of them");
  const auto nodes = []<class... Each>(const Each&... each) {
    return list_of(node_of<ValueOf<Each>>(each)...);
  };
  if constexpr (TupleLike<Result>) {
    return std::apply(nodes, result);
  } else {
    return nodes(result);
  }
}

/// Evaluates a function of typed axes, such as a store predicate, on the axes of a stage.
template <std::size_t Rank>
struct OnAxes {
  template <class Function>
  static constexpr ExprId reflect(Graph& graph, OperationId id, const Function& function) {
    const Operation& operation = graph[id];
    const Name name = operation.name.view();
    if (operation.axes.size() != static_cast<int>(Rank)) {
      return graph.program.boolean(true);  // The stage has no such loops, and the call is refused.
    }
    Definition twin(graph, name, operation.shape);
    Reflection into(graph, twin, name.hash());
    const ExprId value =
        reflect_all(into, body_of(function, name, std::make_index_sequence<Rank>{}))[0];
    Substitution substitute(graph.program);
    for (int i = 0; i < operation.axes.size(); ++i) {
      substitute.bind(twin.operation().axes[i], graph.program.use(operation.axes[i]));
    }
    return substitute(value);
  }
};

}  // namespace weft::detail
