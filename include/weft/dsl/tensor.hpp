// Typed tensors: placeholders, computed tensors, and handles to either.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <weft/dsl/expr.hpp>
#include <weft/dsl/reduce.hpp>
#include <weft/dsl/shape.hpp>
#include <weft/dsl/tensor_nodes.hpp>
#include <weft/support/precompiled.hpp>

namespace weft {
namespace detail {

/// The source of a placeholder's values.
struct FromCaller {};

/// The source of a handle's values.
struct FromGraph {};

/// Its address identifies `T`, without RTTI.
template <class T>
inline char type_tag = 0;

inline constexpr const char* changed_since_definition =
    "its function no longer gives what it gave at the definition; capture by value, with [=]";

/// Identifies an operation, and is shared by its outputs. The fingerprint is a structural hash.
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

  constexpr TypedTensor(
      const detail::Identity& identity, const TensorShape& shape,
      const Source& source,  // NOLINT(modernize-pass-by-value): a move would copy.
      int output)
      : identity_(identity), shape_(shape), source_(source), output_(output) {}

  /// Catches an assignment of a tensor of another type, as in `t = squared(t)`.
  template <class Other>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): it exists for its message.
  constexpr void operator=(const Other& /*other*/) const {
    constexpr bool can_assign = detail::never<Other>;
    static_assert(can_assign,
                  "weft: = cannot redefine a tensor; name a new one with auto, or inside a plan "
                  "assign handles, as in t = s.tensor(f(t))");
  }

  /// As for `TypedExpr`, this is what a call to <cmath> picks, and compilers print its line.
  template <std::same_as<float> Float>
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator Float() const = delete;  // weft: write sqrt(t) without std::; read an element as t(i)

  /// One of several outputs has its number after the name of their stage, as in `best.1`.
  constexpr Name name() const {
    return identity_.outputs == 1 ? identity_.name
                                  : identity_.name + detail::Text{".", output_}.view();
  }

  constexpr auto shape() const {
    if constexpr (is_inferred) {
      return [&]<std::size_t... Dimension>(std::index_sequence<Dimension...>) {
        return weft::shape(extent<Dimension>()...);
      }(std::make_index_sequence<rank>{});
    } else {
      return shape_;
    }
  }

  /// The extent of one dimension, as an expression.
  template <std::size_t Dimension>
    requires(Dimension < rank)
  constexpr auto extent() const {
    if constexpr (is_inferred) {
      return TypedExpr<detail::InferredExtent<TypedTensor>>{{*this, int{Dimension}}};
    } else {
      const auto& node = boost::hana::at_c<Dimension>(shape_.nodes);
      return TypedExpr<std::remove_cvref_t<decltype(node)>>{node};
    }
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

  // The rest is for `Schedule` and the expression nodes.

  constexpr detail::Hash fingerprint() const {
    return identity_.fingerprint + static_cast<detail::Hash>(output_);
  }
  constexpr int output() const { return output_; }

  constexpr auto handle() const {
    const auto extents = boost::hana::unpack(shape().nodes, [&](const auto&... extent) {
      [[maybe_unused]] int dimension = 0;
      return Shape<detail::HandleExtentFor<decltype(extent)>...>{
          detail::NodeList<detail::HandleExtentFor<decltype(extent)>...>{
              detail::HandleExtent{identity_.name.hash(), extent.hash(), output_, dimension++}...}};
    });
    return TypedTensor<T, std::remove_const_t<decltype(extents)>, detail::FromGraph>(
        identity_, extents, {}, output_);
  }

  /// Adds the tensor and all it reads to `graph`, unless they are there already.
  constexpr detail::OperationId reflect(detail::Graph& graph) const {
    const auto& [name, fingerprint, where, outputs] = identity_;
    const detail::OperationId known = graph.find(name, fingerprint, where);
    if (known != detail::OperationId::none || graph.program.failed()) {
      if (graph.calls_functions && !graph.program.failed()) {
        compare_functions(graph, known);
      }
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
      detail::Definition definition(graph, name, extents_in(graph), where);
      if constexpr (requires { Source::prefers_inlining; }) {
        definition.prefer_inlining(Source::prefers_inlining);
      }
      return detail::precompiled<detail::finish_with_reductions>(
          graph, definition, reflect_body(graph, definition), fingerprint);
    }
  }

 private:
  static constexpr bool is_inferred = std::same_as<TensorShape, detail::InferredShape<rank>>;

  constexpr detail::Vector<detail::ExprId> extents_in(detail::Graph& graph) const {
    if constexpr (is_inferred) {
      return source_.infer_shape(graph);
    } else {
      return reflect_shape(graph, identity_.name, shape_, identity_.where);
    }
  }

  constexpr detail::Vector<detail::ExprId> reflect_body(detail::Graph& graph,
                                                        detail::Definition& definition) const {
    const auto body = detail::body_of(source_, identity_.name, std::make_index_sequence<rank>{});
    if ((!std::is_empty_v<Source> || !std::is_constant_evaluated()) &&
        fingerprint_of(identity_.name, shape_, body) != identity_.fingerprint) {
      definition.fail({detail::changed_since_definition});
    }
    detail::Reflection into(graph, definition, identity_.name.hash());
    return detail::reflect_all(into, body);
  }

  /// Two extern stages can have equal fingerprints and still call different functions. A function's
  /// type is part of the type of every tensor that depends on it, so when a known name arrives with
  /// a new `Source` type, this revisits its producers to compare their functions.
  constexpr void compare_functions(detail::Graph& graph, detail::OperationId known) const {
    if constexpr (!std::same_as<Source, detail::FromCaller> &&
                  !std::same_as<Source, detail::FromGraph>) {
      if (graph[known].sources.contains(&detail::type_tag<Source>)) {
        return;
      }
      graph[known].sources.push_back(&detail::type_tag<Source>);
      if constexpr (requires { &Source::define; }) {
        source_.compare_functions(graph, known);
      } else {
        detail::Definition twin(graph, identity_.name, graph[known].shape, identity_.where);
        reflect_body(graph, twin);
      }
    }
  }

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

template <class... Ts, class TensorShape, class Source, std::size_t... Outputs>
constexpr auto make_each(const Identity& identity, const TensorShape& shape, const Source& source,
                         std::index_sequence<Outputs...> /*outputs*/) {
  return std::tuple{make_tensor<Ts>(identity, shape, source, Outputs)...};
}

/// A tensor for each of `Nodes`: a tuple of them if the function returns one.
template <class Result, class TensorShape, class Function, class... Nodes>
constexpr auto make_outputs(const LocatedName& name, const TensorShape& shape,
                            const Function& function, const NodeList<Nodes...>& body) {
  const Identity identity{name.name, fingerprint_of(name.name, shape, body), name.where,
                          sizeof...(Nodes)};
  if constexpr (TupleLike<Result>) {
    return make_each<typename Nodes::value_type...>(identity, shape, function,
                                                    std::index_sequence_for<Nodes...>{});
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

template <Element T, detail::Extent... Extents>
constexpr auto placeholder(const detail::LocatedName& name, const Extents&... extents) {
  return weft::placeholder<T>(name, weft::shape(extents...));
}

/// The tensor whose element at `(i, j, ...)` is `function(i, j, ...)`. The function runs on
/// symbolic axes, here and again in each plan, never in the kernel. If it returns a tuple, the
/// result is a tuple of tensors, which one stage computes.
template <class... Nodes, std::copy_constructible Function>
constexpr auto compute(const detail::LocatedName& name, const Shape<Nodes...>& extents,
                       Function function) {
  using Positions = std::index_sequence_for<Nodes...>;
  constexpr bool fits =
      requires { std::as_const(function)(std::declval<detail::AxisFor<Nodes>>()...); };
  static_assert(fits,
                "weft: compute cannot call its function with one axis for each dimension; fix any "
                "error above, and give it one auto parameter for each dimension; on expressions, "
                "write max and sqrt without std::, select(c, a, b) for ?:, and cast<T>(x)");
  if constexpr (fits) {
    using Result = decltype(std::as_const(function)(std::declval<detail::AxisFor<Nodes>>()...));
    return detail::make_outputs<std::remove_cvref_t<Result>>(
        name, extents, function, detail::body_of(function, name.name, Positions{}));
  } else {
    // A valid stage, so that its uses add no errors of their own.
    const auto zero = [](const auto&... /*axes*/) { return 0.0F; };
    return detail::make_outputs<float>(name, extents, zero,
                                       detail::body_of(zero, name.name, Positions{}));
  }
}

}  // namespace weft
