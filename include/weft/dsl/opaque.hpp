// Stages that run as they were written: a user's function, or imperative code.
#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/dsl/tensor.hpp>
#include <weft/dsl/user_function.hpp>
#include <weft/ir/adapters.hpp>
#include <weft/te/builder.hpp>

namespace weft {
namespace detail {

template <Element T, class OutputShape>
struct Output {
  using value_type = T;
  static constexpr std::size_t rank = OutputShape::rank;

  OutputShape shape;
};

template <class T>
inline constexpr bool is_outputs = false;
template <class T, class OutputShape>
inline constexpr bool is_outputs<Output<T, OutputShape>> = true;
template <class... T, class... Shapes>
inline constexpr bool is_outputs<std::tuple<Output<T, Shapes>...>> = sizeof...(T) > 0;

/// One `Output`, or a tuple of them.
template <class T>
concept Outputs = is_outputs<T>;

/// A tensor, or an expression in parameters.
template <class T>
concept OpaqueInput = AnyTensor<T> || Expression<T>;

/// What a user's function gets for an input.
template <class X>
struct Received {
  using type = Stored<typename X::value_type>;
};

template <AnyTensor X>
struct Received<X> {
  using type = View<const typename X::value_type, X::rank>;
};

/// Calls a function that takes `Parameters`, each a `View` or a number.
template <class... Parameters>
struct TypedAdapter {
  template <class F>
  static void call(const F& function, const c::Tensor* arguments) {
    [&]<std::size_t... Each>(std::index_sequence<Each...>) {
      function(receive<Parameters>(arguments[Each])...);
    }(std::index_sequence_for<Parameters...>{});
  }

 private:
  template <class Parameter>
  static Parameter receive(const c::Tensor& tensor) {
    Parameter result{};
    if constexpr (Element<Parameter>) {
      __builtin_memcpy(&result, tensor.data, sizeof(result));
    } else {
      result.data = static_cast<typename Parameter::element_type*>(tensor.data);
      for (int i = 0; i < static_cast<int>(Parameter::rank); ++i) {
        result.extents[static_cast<std::size_t>(i)] = tensor.extents[i];
        result.strides[static_cast<std::size_t>(i)] = tensor.strides[i];
      }
    }
    return result;
  }
};

constexpr Hash hash_statement(const Program& program, StmtId id) {
  Hash hash = 0;
  for_each_stmt(program, id, [&](const StmtNode& node) {
    hash = mix(mix(hash, static_cast<Hash>(node.kind)), static_cast<Hash>(node.loop_kind));
    hash = mix(mix(hash, program[node.target].hash), program[node.operand].hash);
    hash = mix(hash, static_cast<Hash>(node.children.count));
    if (node.kind == StmtKind::text) {
      hash = mix(hash, hash_text(program[node.label()].view()));
    }
  });
  return hash;
}

template <OpaqueInput X>
constexpr Hash hash_input(const X& input) {
  if constexpr (AnyTensor<X>) {
    return input.fingerprint();
  } else {
    return input.node.hash();
  }
}

/// A `te::Tensor` or a `te::Value`.
template <OpaqueInput X>
constexpr auto untyped(Graph& graph, const Name& owner, const X& input) {
  if constexpr (AnyTensor<X>) {
    return te::Builder(graph).tensor(input);
  } else {
    return Untyped::value(graph, reflect_alone(graph, owner, input.node));
  }
}

/// A placeholder with the name and shape of a tensor input. An expression stays as it is.
template <OpaqueInput X>
constexpr auto stand_in(const X& input) {
  if constexpr (AnyTensor<X>) {
    return weft::placeholder<typename X::value_type>(input.name(), input.shape());
  } else {
    return input;
  }
}

/// With `is_extern`, `function` is called by the kernel; otherwise it writes the stage's code.
template <bool is_extern, class Function, class OutputTuple, class... Inputs>
struct FromOpaque;

template <bool is_extern, class Function, class... Each, class... Inputs>
struct FromOpaque<is_extern, Function, std::tuple<Each...>, Inputs...> {
  Function function;
  std::tuple<Each...> outputs;
  std::tuple<Inputs...> inputs;
  Hash code = 0;  ///< The hash of the function, from `hash_code`

  constexpr OperationId define(Graph& graph, const Name& name, Hash fingerprint,
                               SourceLocation where) const {
    const auto given = reflect_inputs(graph, name);
    OpaqueDefinition definition(graph, is_extern ? "extern_stage" : "imperative", name, where);
    add_outputs(graph, definition, name, where);
    if constexpr (is_extern) {
      std::apply(
          [&](const auto&... input) { (definition.add_input(handle_of(graph, input)), ...); },
          given);
      return definition.call(callable(), fingerprint);
    } else {
      if (hash_code(name, where) != code) {
        report(graph, {changed_since_definition});
      }
      return write(definition, given, fingerprint);
    }
  }

  constexpr void compare_functions(Graph& graph, OperationId known) const {
    const Name name = graph[known].name.view();
    reflect_inputs(graph, name);
    if constexpr (is_extern) {
      const Program& program = graph.program;
      if (!program[program[graph[known].statement].external()].callable.has_type_of(callable())) {
        graph.report_repeated_name(name, graph[known].where);
      }
    }
  }

  /// Imperative code is built in a scratch graph and hashed, to tell it from other code of this
  /// name.
  constexpr Hash hash_code(const Name& name, SourceLocation where) const {
    if constexpr (is_extern) {
      return function.hash();
    } else {
      Graph trial;
      trial.is_trial = true;
      const auto given = std::apply(
          [&](const Inputs&... input) {
            return std::tuple{untyped(trial, name, stand_in(input))...};
          },
          inputs);
      OpaqueDefinition definition(trial, "imperative", name, where);
      add_outputs(trial, definition, name, where);
      return hash_statement(trial.program, trial[write(definition, given, 0)].statement);
    }
  }

 private:
  static constexpr BufferId handle_of(Graph& graph, const te::Tensor& input) {
    return buffer_of(graph, input);
  }
  static constexpr ExprId handle_of(Graph& graph, const te::Value& input) {
    return Untyped::expr(graph, input);
  }

  /// Braced initialization evaluates the inputs from left to right.
  constexpr auto reflect_inputs(Graph& graph, const Name& name) const {
    return std::apply(
        [&](const Inputs&... input) { return std::tuple{untyped(graph, name, input)...}; }, inputs);
  }

  constexpr void add_outputs(Graph& graph, OpaqueDefinition& definition, const Name& name,
                             SourceLocation where) const {
    std::apply(
        [&](const Each&... each) {
          (definition.add_output(type_of<typename Each::value_type>,
                                 reflect_shape(graph, name, each.shape, where)),
           ...);
        },
        outputs);
  }

  constexpr Callable callable() const {
    return function.template callable<TypedAdapter<
        typename Received<Inputs>::type..., View<typename Each::value_type, Each::rank>...>>();
  }

  template <class Given>
  constexpr OperationId write(OpaqueDefinition& definition, const Given& given,
                              Hash fingerprint) const {
    const auto body = [&](te::Loops& loops, const List<te::Buffer>& buffers) {
      run(loops, given, buffers, std::index_sequence_for<Each...>{});
    };
    return definition.write(body, fingerprint);
  }

  template <class Given, std::size_t... Position>
  constexpr void run(te::Loops& loops, const Given& given, const List<te::Buffer>& buffers,
                     std::index_sequence<Position...> /*outputs*/) const {
    std::apply([&](const auto&... input) { function(loops, input..., buffers[Position]...); },
               given);
  }
};

template <bool is_extern, Outputs Given, class Function, class... Inputs>
constexpr auto make_opaque(const LocatedName& name, const Given& given, const Function& function,
                           const Inputs&... inputs) {
  const auto outputs = as_tuple(given);
  FromOpaque<is_extern, Function, std::remove_const_t<decltype(outputs)>, Inputs...> source{
      function, outputs, std::tuple<Inputs...>(inputs...)};
  source.code = source.hash_code(name.name, name.where);
  Hash hash = source.code;
  ((hash = mix(hash, hash_input(inputs))), ...);
  const auto tensors = std::apply(
      [&]<class... Each>(const Each&... each) {
        ((hash = hash_all(mix(hash, static_cast<Hash>(type_of<typename Each::value_type>)),
                          each.shape.nodes)),
         ...);
        const Identity identity{name.name, mix(hash, name.name.hash()), name.where,
                                sizeof...(Each)};
        std::size_t position = 0;
        const auto next = [&] { return position++; };
        return std::tuple{
            make_tensor<typename Each::value_type>(identity, each.shape, source, next())...};
      },
      outputs);
  if constexpr (TupleLike<Given>) {
    return tensors;
  } else {
    return std::get<0>(tensors);
  }
}

}  // namespace detail

/// What an extern stage or imperative code fills.
template <Element T, class... Nodes>
constexpr detail::Output<detail::Canonical<T>, Shape<Nodes...>> output(
    const Shape<Nodes...>& extents) {
  return {extents};
}

template <Element T, detail::Extent... Extents>
constexpr auto output(const Extents&... extents) {
  return weft::output<T>(weft::shape(extents...));
}

/// A stage that calls `function(inputs..., outputs...)`, with a `View` for each tensor and a number
/// for each other input. The function must fill its outputs. With a tuple of
/// outputs, the result is a tuple of tensors.
template <detail::Outputs Given, std::copy_constructible Function, detail::OpaqueInput... Inputs>
constexpr auto extern_stage(const detail::LocatedName& name, const Given& outputs,
                            Function function, const Inputs&... inputs) {
  return detail::make_opaque<true>(name, outputs,
                                   detail::UserFunction<Function>(function, name.where), inputs...);
}

/// A stage whose code `body(loops, inputs..., outputs...)` writes, with a `te::Loops&`, a
/// `te::Tensor` or `te::Value` for each input, and a `te::Buffer` for each output.
template <detail::Outputs Given, std::copy_constructible Body, detail::OpaqueInput... Inputs>
constexpr auto imperative(
    const detail::LocatedName& name, const Given& outputs,
    Body body,  // NOLINT(performance-unnecessary-value-param): a function decays.
    const Inputs&... inputs) {
  return detail::make_opaque<false>(name, outputs, body, inputs...);
}

}  // namespace weft
