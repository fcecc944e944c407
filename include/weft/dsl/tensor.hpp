// Typed tensors: placeholders, computed tensors, and handles to either.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <boost/hana/at.hpp>

#include <weft/dsl/expr.hpp>
#include <weft/dsl/reduce.hpp>
#include <weft/dsl/shape.hpp>
#include <weft/schedule/stage.hpp>

namespace weft {
namespace detail {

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

/// The source of a placeholder's values.
struct FromCaller {};

/// The source of a handle's values.
struct FromGraph {};

template <class ExtentNode>
using AxisFor = TypedExpr<AxisNode>;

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

/// What the outputs of one operation share.
struct Identity {
  Name name;
  Hash fingerprint;
  SourceLocation where;
  std::size_t outputs = 1;
};

}  // namespace detail

/// Use `auto` to hold a tensor: only `T` is part of the interface. A computed tensor keeps its
/// function, not its expression, so that its type stays small.
template <Element T, class TensorShape, class Source>
class TypedTensor {
 public:
  using value_type = T;
  static constexpr std::size_t rank = TensorShape::rank;

  constexpr TypedTensor(const detail::Identity& identity, const TensorShape& shape,
                        const Source& source, int output)
      : identity_(identity), shape_(shape), source_(source), output_(output) {}

  /// One of several outputs has its number after the name of their stage, as in `best.1`.
  constexpr Name name() const {
    return identity_.outputs == 1 ? identity_.name
                                  : identity_.name + detail::Text{".", output_}.view();
  }

  constexpr const TensorShape& shape() const { return shape_; }

  /// The extent of one dimension, as an expression.
  template <std::size_t Dimension>
    requires(Dimension < rank)
  constexpr auto extent() const {
    const auto& node = boost::hana::at_c<Dimension>(shape_.nodes);
    return TypedExpr<std::remove_cvref_t<decltype(node)>>{node};
  }

  /// One element.
  template <detail::Operable... Indices>
  constexpr auto operator()(const Indices&... indices) const {
    static_assert(sizeof...(Indices) == rank,
                  "weft: a tensor is read with the wrong number of indices for its rank; give one "
                  "index for each dimension");
    static_assert((detail::Subscript<Indices> && ...),
                  "weft: an index must be an integer; convert it with cast<IndexType>(x)");
    using Node = detail::ReadNode<TypedTensor, decltype(detail::node_of<IndexType>(indices))...>;
    return TypedExpr<Node>{
        {*this, decltype(Node::indices)(detail::node_of<IndexType>(indices)...)}};
  }

  // The rest serves `Schedule` and the expression nodes.

  constexpr detail::Hash fingerprint() const {
    return identity_.fingerprint + static_cast<detail::Hash>(output_);
  }
  constexpr int output() const { return output_; }

  constexpr auto handle() const {
    return TypedTensor<T, TensorShape, detail::FromGraph>(identity_, shape_, {}, output_);
  }

  /// Adds the tensor and all it reads to `graph`, unless they are there already.
  constexpr detail::OperationId reflect(detail::Graph& graph) const {
    const auto& [name, fingerprint, where, outputs] = identity_;
    const detail::OperationId known = graph.find(name, fingerprint, where);
    if (known != detail::OperationId::none || graph.program.failed()) {
      return known;
    }
    if constexpr (std::same_as<Source, detail::FromCaller>) {
      return graph.placeholder(name, detail::type_of<T>, reflect_shape(graph, name, shape_, where),
                               fingerprint, where);
    } else if constexpr (std::same_as<Source, detail::FromGraph>) {
      graph.program.fail({"the handle to ", name.view(), " is from another plan; call s.tensor ",
                          "in the plan that uses it"});
      return known;
    } else if constexpr (requires { &Source::define; }) {
      return source_.define(graph, name, fingerprint, where);
    } else {
      detail::Definition definition(graph, name, reflect_shape(graph, name, shape_, where), where);
      if constexpr (requires { Source::prefers_inlining; }) {
        definition.prefer_inlining(Source::prefers_inlining);
      }
      detail::Reflection into(graph, definition, name.hash());
      const auto body = detail::body_of(source_, name, std::make_index_sequence<rank>{});
      return finish_with_reductions(graph, definition, detail::reflect_all(into, body),
                                    fingerprint);
    }
  }

 private:
  detail::Identity identity_;
  TensorShape shape_;
  Source source_;
  int output_;
};

namespace detail {

template <class T>
inline constexpr bool is_typed_tensor = false;
template <class T, class TensorShape, class Source>
inline constexpr bool is_typed_tensor<TypedTensor<T, TensorShape, Source>> = true;

template <ValueType T, class TensorShape, class Source>
constexpr TypedTensor<Stored<T>, TensorShape, Source> make_tensor(const Identity& identity,
                                                                  const TensorShape& shape,
                                                                  const Source& source,
                                                                  std::size_t output = 0) {
  return {identity, shape, source, static_cast<int>(output)};
}

/// A tensor for each of `Nodes`: a tuple of them if the function returns one.
template <class Result, class TensorShape, class Function, class... Nodes>
constexpr auto make_outputs(const LocatedName& name, const TensorShape& shape,
                            const Function& function, const NodeList<Nodes...>& body) {
  const Identity identity{name.name, hash_all(hash_all(name.name.hash(), body), shape.nodes),
                          name.where, sizeof...(Nodes)};
  if constexpr (TupleLike<Result>) {
    std::size_t position = 0;
    return std::tuple{
        make_tensor<typename Nodes::value_type>(identity, shape, function, position++)...};
  } else {
    return (make_tensor<typename Nodes::value_type>(identity, shape, function), ...);
  }
}

}  // namespace detail

template <class T>
concept AnyTensor = detail::is_typed_tensor<T>;

/// A tensor that the caller supplies.
template <Element T, class... Nodes>
constexpr auto placeholder(const detail::LocatedName& name, const Shape<Nodes...>& extents) {
  const detail::Hash seed = detail::mix(name.name.hash(), static_cast<int>(detail::type_of<T>));
  return detail::make_tensor<T>({name.name, detail::hash_all(seed, extents.nodes), name.where},
                                extents, detail::FromCaller{});
}

template <Element T, Extent... Extents>
constexpr auto placeholder(const detail::LocatedName& name, const Extents&... extents) {
  return weft::placeholder<T>(name, weft::shape(extents...));
}

/// The tensor whose element at `(i, j, ...)` is `function(i, j, ...)`. The function runs on
/// symbolic axes while the plan is lowered, never in the kernel. If it returns a tuple, the result
/// is a tuple of tensors, which one stage computes.
template <class... Nodes, std::copy_constructible Function>
constexpr auto compute(const detail::LocatedName& name, const Shape<Nodes...>& extents,
                       Function function) {
  using Positions = std::index_sequence_for<Nodes...>;
  constexpr bool fits =
      requires { std::as_const(function)(std::declval<detail::AxisFor<Nodes>>()...); };
  static_assert(fits,
                "weft: the function given to compute does not match the rank of its shape; give it "
                "one auto parameter for each dimension");
  if constexpr (fits) {
    using Result = decltype(std::as_const(function)(std::declval<detail::AxisFor<Nodes>>()...));
    return detail::make_outputs<std::remove_cvref_t<Result>>(
        name, extents, function, detail::body_of(function, name.name, Positions{}));
  } else {
    return weft::placeholder<float>(name, extents);  // Keeps the error above the only one.
  }
}

}  // namespace weft
