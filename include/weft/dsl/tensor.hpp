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
#include <weft/te/tensor.hpp>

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
    return into.definition.read(id, reflect_all(into, indices));
  }
};

/// The source of a placeholder's values.
struct FromCaller {};

/// The source of a handle's values.
struct FromGraph {};

template <class ExtentNode>
using AxisFor = TypedExpr<AxisNode>;

/// The node of `function`'s result on the symbolic axes of the tensor called `name`.
template <class Function, std::size_t... Positions>
constexpr auto body_of(const Function& function, [[maybe_unused]] const Name& name,
                       std::index_sequence<Positions...> /*positions*/) {
  const auto result = function(TypedExpr<AxisNode>{{name.hash(), static_cast<int>(Positions)}}...);
  using Result = std::remove_const_t<decltype(result)>;
  static_assert(Operable<Result>, "weft: the function given to compute must return an expression");
  return node_of<ValueOf<Result>>(result);
}

}  // namespace detail

/// Use `auto` to hold a tensor: only `T` is part of the interface. A computed tensor keeps its
/// function, not its expression, so that its type stays small.
template <Element T, class TensorShape, class Source>
class TypedTensor {
 public:
  using value_type = T;
  static constexpr std::size_t rank = TensorShape::rank;

  constexpr TypedTensor(const Name& name, const TensorShape& shape, const Source& source,
                        detail::Hash fingerprint, detail::SourceLocation where)
      : name_(name), shape_(shape), source_(source), fingerprint_(fingerprint), where_(where) {}

  constexpr const Name& name() const { return name_; }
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

  constexpr detail::Hash fingerprint() const { return fingerprint_; }

  constexpr auto handle() const {
    return TypedTensor<T, TensorShape, detail::FromGraph>(name_, shape_, {}, fingerprint_, where_);
  }

  /// Adds the tensor and all it reads to `graph`, unless they are there already.
  constexpr detail::OperationId reflect(detail::Graph& graph) const {
    const detail::OperationId known = graph.find(name_, fingerprint_, where_);
    if (known != detail::OperationId::none || graph.program.failed()) {
      return known;
    }
    const auto extents = detail::reflect_shape(graph, name_, shape_, where_);
    if constexpr (std::same_as<Source, detail::FromCaller>) {
      return graph.placeholder(name_, detail::type_of<T>, extents, fingerprint_, where_);
    } else if constexpr (std::same_as<Source, detail::FromGraph>) {
      graph.program.fail({"the handle to ", name_.view(), " is from another plan; call s.tensor ",
                          "in the plan that uses it"});
      return known;
    } else {
      detail::Definition definition(graph, name_, extents, where_);
      detail::Reflection into(graph, definition, name_.hash());
      const auto body = detail::body_of(source_, name_, std::make_index_sequence<rank>{});
      if constexpr (requires { body.reflect_as_root(into); }) {
        return definition.finish({body.reflect_as_root(into)}, fingerprint_);
      } else {
        return definition.finish({body.reflect(into)}, fingerprint_);
      }
    }
  }

 private:
  Name name_;
  TensorShape shape_;
  Source source_;
  detail::Hash fingerprint_;
  detail::SourceLocation where_;
};

/// A tensor that the caller supplies.
template <Element T, class... Nodes>
constexpr auto placeholder(const detail::LocatedName& name, const Shape<Nodes...>& extents) {
  const detail::Hash seed = detail::mix(name.name.hash(), static_cast<int>(detail::type_of<T>));
  return TypedTensor<detail::Canonical<T>, Shape<Nodes...>, detail::FromCaller>(
      name.name, extents, {}, detail::hash_all(seed, extents.nodes), name.where);
}

template <Element T, Extent... Extents>
constexpr auto placeholder(const detail::LocatedName& name, const Extents&... extents) {
  return weft::placeholder<T>(name, weft::shape(extents...));
}

/// The tensor whose element at `(i, j, ...)` is `function(i, j, ...)`. The function runs on
/// symbolic axes while the plan is lowered, never in the kernel.
template <class... Nodes, std::copy_constructible Function>
constexpr auto compute(const detail::LocatedName& name, const Shape<Nodes...>& extents,
                       Function function) {
  using Positions = std::index_sequence_for<Nodes...>;
  constexpr bool fits = requires { std::as_const(function)(detail::AxisFor<Nodes>{}...); };
  static_assert(fits,
                "weft: the function given to compute does not match the rank of its shape; give it "
                "one auto parameter for each dimension");
  if constexpr (fits) {
    const auto body = detail::body_of(function, name.name, Positions{});
    const detail::Hash seed = detail::mix(name.name.hash(), body.hash());
    using T = detail::Stored<typename decltype(body)::value_type>;
    return TypedTensor<T, Shape<Nodes...>, Function>(
        name.name, extents, function, detail::hash_all(seed, extents.nodes), name.where);
  } else {
    return weft::placeholder<float>(name, extents);  // Keeps the error above the only one.
  }
}

}  // namespace weft
