// Applies an operator to typed or untyped tensors. An operator is written once, on the untyped
// builder. With untyped inputs it expands into stages at once; with typed inputs it expands in each
// plan that uses it.
//
// A call is named for its text, as in `softmax(X, 0)`, and a plan expands each name only once.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <weft/dsl/elementwise.hpp>
#include <weft/ops/expansion.hpp>

namespace weft {
namespace ops {

/// A typed tensor, which gives a typed result; or a `te::Tensor`, which gives another.
template <class X>
concept Input = AnyTensor<X> || std::same_as<X, te::Tensor>;

}  // namespace ops

namespace detail::operators {

// The type and the rank of a result matter only if it is typed.

template <class X>
struct Typing {
  using Element = float;
  static constexpr int rank = 0;
};

template <AnyTensor X>
struct Typing<X> {
  using Element = typename X::value_type;
  static constexpr int rank = int{X::rank};
};

template <class X>
using ElementOf = typename Typing<X>::Element;

template <class X>
inline constexpr int rank_v = Typing<X>::rank;

template <class X>
using AccumulatorOf = std::conditional_t<AnyFloat<ElementOf<X>>, ElementOf<X>,
                                         Native<accumulator_for(type_of<ElementOf<X>>)>>;

/// An attribute that is left out of the call's name when it has its default value.
template <class T>
struct Defaulted {
  T value;
  T default_value;
};

template <class T>
Defaulted(T, T) -> Defaulted<T>;

template <class T>
inline constexpr bool is_shape = false;
template <class... Nodes>
inline constexpr bool is_shape<Shape<Nodes...>> = true;

template <class T>
concept Sequence = requires(const T& list) { list.begin(); };

/// How an argument appears in the operator's name. Different arguments appear differently.
template <class T>
constexpr Name spell(const T& given) {
  if constexpr (requires { given.default_value; }) {
    if (given.value == given.default_value) {
      return {};
    }
    return spell(given.value);
  } else if constexpr (requires { given.spelling(); }) {
    return given.spelling();
  } else if constexpr (std::same_as<T, Name>) {
    return given;
  } else if constexpr (std::same_as<T, Value>) {
    return Untyped::spelling(given).view();
  } else if constexpr (is_shape<T>) {
    return hana::unpack(given.nodes, [](const auto&... node) {
      return spell(std::array<Name, sizeof...(node)>{spell(TypedExpr(node))...});
    });
  } else if constexpr (Sequence<T>) {
    Name list;
    for (const auto& each : given) {
      list = list + (list.view().empty() ? "" : " ") + spell(each);
    }
    return "[" + list + "]";
  } else if constexpr (requires { given.node.bits; }) {
    return Text{given.node.bits}.view();
  } else if constexpr (std::is_enum_v<T>) {
    return Text{static_cast<int>(given)}.view();
  } else {
    return spelling_of(given);
  }
}

template <class... Arguments>
constexpr Name name_of_call(const char* head, const Arguments&... arguments) {
  Name list;
  const auto append = [&](const Name& each) {
    list = list + (list.view().empty() || each.view().empty() ? "" : ", ") + each;
  };
  (append(spell(arguments)), ...);
  return Name(head) + "(" + list + ")";
}

/// Tells apart the calls whose names are the same only because of how a tensor is named.
template <class T>
constexpr Hash hash_of_argument(const T& argument) {
  if constexpr (ops::Input<T>) {
    return mix(spell(argument).hash(), 1);
  } else if constexpr (std::same_as<T, List<Tensor>>) {
    Hash hash = 0;
    for (const Tensor& each : argument) {
      hash += hash_of_argument(each);
    }
    return hash;
  } else {
    return 0;
  }
}

/// An argument as the operator's definition takes it.
template <class T>
constexpr auto untyped(Graph& graph, const Name& name, const T& argument) {
  if constexpr (ops::Input<T>) {
    return te::Builder(graph).tensor(argument);
  } else if constexpr (Expression<T>) {
    return Untyped::value(graph, reflect_alone(graph, name, argument.node));
  } else if constexpr (is_shape<T>) {
    return Untyped::values(graph, reflect_shape(graph, name, argument, {}));
  } else if constexpr (requires { argument.default_value; }) {
    return argument.value;
  } else {
    return argument;
  }
}

/// Lets an operation that is in the plan already be passed as a tensor.
struct StageOf {
  static constexpr std::size_t rank = dynamic_rank;

  OperationId id;

  constexpr OperationId reflect(Graph& /*graph*/) const { return id; }
};

/// Adds the operator's stages to `graph`, unless the same call is there already. The arguments are
/// converted inside braces, which fixes the order in which their nodes are made.
template <class Define, class... Arguments>
constexpr Tensor expand(Graph& graph, const Name& name, const Define& define,
                        const Arguments&... arguments) {
  const NodeList<decltype(untyped(graph, name, arguments))...> given{
      untyped(graph, name, arguments)...};
  const Hash call = (Hash{0} + ... + hash_of_argument(arguments)) | 1U;
  if (graph.program.failed() || graph.has(name)) {
    if (!graph.program.failed() && graph[graph.named(name)].operator_call != call) {
      graph.report_repeated_name(name, {});
    }
    return te::Builder(graph).tensor(StageOf{graph.named(name)});
  }
  const Tensor result = hana::unpack(
      given, [&](const auto&... each) { return define(Expansion(graph, name), each...); });
  graph[result.reflect(graph)].operator_call = call;
  return result;
}

/// The deferred call behind a typed result. It holds each input once, so that the type of a chain
/// of operators does not double in size at each link.
template <class Define, class... Arguments>
struct FromOperator {
  Define definition;
  NodeList<Arguments...> arguments;

  constexpr OperationId define(Graph& graph, const Name& name, Hash fingerprint,
                               SourceLocation /*where*/) const {
    const OperationId id = hana::unpack(arguments, [&](const Arguments&... each) {
      return expand(graph, name, definition, each...).reflect(graph);
    });
    graph[id].fingerprint = fingerprint;
    return id;
  }

  constexpr void compare_functions(Graph& graph, OperationId known) const {
    const Name name = graph[known].name.view();
    hana::unpack(arguments, [&](const Arguments&... each) { (untyped(graph, name, each), ...); });
  }
};

template <class T>
concept IsUntyped = std::same_as<T, Tensor> || std::same_as<T, List<Tensor>>;

template <class First, class... Rest>
constexpr Graph& graph_among(const First& first, const Rest&... rest) {
  if constexpr (std::same_as<First, Tensor>) {
    return Untyped::graph_of_tensor(first);
  } else if constexpr (std::same_as<First, List<Tensor>>) {
    if (first.empty()) {
      throw_error({"an operator is given a list of no tensors; give it at least one"});
    }
    return Untyped::graph_of_tensor(first[0]);
  } else {
    return graph_among(rest...);
  }
}

template <class T>
constexpr Hash fingerprint_of_argument(const T& argument) {
  if constexpr (AnyTensor<T>) {
    return argument.fingerprint();
  } else {
    return 0;  // It is in the name.
  }
}

/// `define(expansion, arguments...)` makes the result, of element type `T` and rank `Rank`: at once
/// if a tensor is untyped, and otherwise in each plan that uses it.
template <class T, int Rank, class Define, class... Arguments>
constexpr auto make_operator(const char* head, const Define& define,
                             const Arguments&... arguments) {
  const Name name = name_of_call(head, arguments...);
  if constexpr ((IsUntyped<Arguments> || ...)) {
    return expand(graph_among(arguments...), name, define, arguments...);
  } else {
    Hash fingerprint = name.hash();
    ((fingerprint = mix(fingerprint, fingerprint_of_argument(arguments))), ...);
    using Source = FromOperator<std::decay_t<Define>, Arguments...>;
    return make_tensor<T>({name, fingerprint, {}},
                          InferredShape<static_cast<std::size_t>(greater(Rank, 0))>{},
                          Source{define, list_of(arguments...)});
  }
}

/// An integer, or an expression in dims of either kind.
template <class T>
concept AnyExtent = Extent<T> || std::same_as<T, Value>;

/// A number, or an expression in parameters of either kind.
template <class T>
concept AnyScalar = Operable<T> || std::same_as<T, Value>;

}  // namespace detail::operators
}  // namespace weft
