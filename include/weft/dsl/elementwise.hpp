// Operators and functions on whole tensors, whose shapes are broadcast as NumPy does it.
#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <utility>

#include <weft/dsl/functions.hpp>
#include <weft/dsl/tensor.hpp>
#include <weft/te/border.hpp>

namespace weft {
namespace detail {

/// Tensors, numbers and expressions in parameters, at least one of them a tensor.
template <class... X>
concept TensorOperands = (AnyTensor<X> || ...) && ((AnyTensor<X> || Operable<X>) && ...);

template <class X>
constexpr std::size_t rank_of() {
  if constexpr (AnyTensor<X>) {
    return X::rank;
  } else {
    return 0;
  }
}

/// A read that repeats its tensor along the dimensions in which that has an extent of 1.
template <class Read>
struct BroadcastNode {
  using value_type = typename Read::value_type;

  Read read;

  constexpr Hash hash() const { return mix(read.hash(), 3); }

  constexpr ExprId reflect(Reflection& into) const {
    Program& program = into.graph.program;
    const ExprId id = read.reflect(into);
    if (program.failed()) {
      return id;
    }
    Vector<ExprId> indices;
    for (const ExprId extent : program[program[id].buffer()].shape) {
      // The `min` folds away unless the extent may be 1.
      const ExprId last = plus(program, extent, -1);
      indices.push_back(minimum(program, program[id].index(indices.size()), last));
    }
    return program.load(program[id].buffer(), indices);
  }
};

/// The element of `x` at `axes`. As in NumPy, trailing dimensions are aligned.
template <class X, class Axes, std::size_t... Dimension>
constexpr auto broadcast_element(const X& x, [[maybe_unused]] const Axes& axes,
                                 std::index_sequence<Dimension...> /*dimensions*/) {
  if constexpr (AnyTensor<X>) {
    const auto read = x(std::get<std::tuple_size_v<Axes> - X::rank + Dimension>(axes)...);
    return TypedExpr<BroadcastNode<decltype(read.node)>>{{read.node}};
  } else {
    return x;
  }
}

/// The body of an elementwise `compute`: `function` applied to the broadcast operands.
template <bool inlines, class Function, class... X>
struct Pointwise {
  static constexpr bool prefers_inlining = inlines;
  static constexpr std::size_t rank = [] {
    std::size_t most = 0;
    for (const std::size_t each : {rank_of<X>()...}) {
      most = each > most ? each : most;
    }
    return most;
  }();

  Function function;
  NodeList<X...> operands;

  template <Expression... Axes>
  constexpr auto operator()(const Axes&... axes) const {
    return hana::unpack(operands, [&](const X&... x) {
      return function(broadcast_element(x, std::tuple<Axes...>(axes...),
                                        std::make_index_sequence<rank_of<X>()>{})...);
    });
  }

  constexpr Vector<ExprId> infer_shape(Graph& graph) const {
    Vector<ExprId> shape;
    shape.assign(int{rank}, graph.program.index(1));
    const auto include = [&]<class Operand>(const Operand& x) {
      if constexpr (AnyTensor<Operand>) {
        broadcast_into(graph, shape, graph.program[buffer_of(graph, x)].shape);
      }
    };
    hana::unpack(operands, [&](const X&... x) { (include(x), ...); });
    return shape;
  }
};

template <bool inlines, class Function, class... X>
constexpr auto make_pointwise(const LocatedName& name, const Function& function, const X&... x) {
  using Source = Pointwise<inlines, Function, X...>;
  const Source source{function, list_of(x...)};
  return [&]<std::size_t... Each>(std::index_sequence<Each...> positions) {
    using Result = decltype(source(std::declval<AxisFor<decltype(Each)>>()...));
    return make_outputs<Result>(name, InferredShape<Source::rank>{}, source,
                                body_of(source, name.name, positions));
  }(std::make_index_sequence<Source::rank>{});
}

/// How an operand appears in a derived name. Different operands appear differently.
template <class X>
constexpr Name spelling_of(const X& x) {
  if constexpr (requires { x.name(); }) {
    return x.name();
  } else if constexpr (Expression<X>) {
    return Text{"#", x.node.hash() >> 1U}.view();
  } else if constexpr (AnyFloat<X>) {
    return spell_real(type_of<X>, to_bits(x)).view();
  } else {
    // `Text` prints a value above INT64_MAX as a negative one, so a mark tells the two apart.
    const bool wraps = std::is_unsigned_v<X> && static_cast<std::int64_t>(x) < 0;
    return Text{wraps ? "#" : "", x}.view();
  }
}

/// The tensor called `head(a, b)`; or with `infix`, `(a head b)`.
template <class Function, class... X>
constexpr auto whole_tensor(const Name& head, bool infix, const Function& function, const X&... x) {
  Name name = infix ? Name("(") : head + "(";
  const Name between = infix ? " " + head + " " : Name(", ");
  int position = 0;
  ((name = name + (position++ == 0 ? Name() : between) + spelling_of(x)), ...);
  return make_pointwise<true>({name + ")", SourceLocation{}}, function, x...);
}

}  // namespace detail

/// The tensor whose elements are `function` of the elements of `operands`.
template <std::copy_constructible Function, class... X>
  requires detail::TensorOperands<X...>
constexpr auto elementwise(const detail::LocatedName& name, Function function,
                           const X&... operands) {
  return detail::make_pointwise<false>(name, function, operands...);
}

/// `tensor` under a name of the user's choice, as in `compute("D", 3 + A * B)`.
template <AnyTensor Tensor>
constexpr auto compute(const detail::LocatedName& name, const Tensor& tensor) {
  return weft::elementwise(name, [](const auto& element) { return element; }, tensor);
}

// What follows gives tensors that are inlined unless they are scheduled or are arguments.

#define WEFT_INFIX(op)                                                         \
  template <class A, class B>                                                  \
    requires detail::TensorOperands<A, B>                                      \
  constexpr auto operator op(const A& a, const B& b) {                         \
    return detail::whole_tensor(                                               \
        #op, true, [](const auto& x, const auto& y) { return x op y; }, a, b); \
  }
#define WEFT_PREFIX(op)                                                             \
  template <AnyTensor A>                                                            \
  constexpr auto operator op(const A& a) {                                          \
    return detail::whole_tensor(#op, false, [](const auto& x) { return op x; }, a); \
  }
#define WEFT_FUNCTION(name)                                                       \
  template <class... X>                                                           \
    requires detail::TensorOperands<X...>                                         \
  constexpr auto name(const X&... all) {                                          \
    return detail::whole_tensor(                                                  \
        #name, false, [](const auto&... x) { return weft::name(x...); }, all...); \
  }
#define WEFT_CONVERSION(name)                                         \
  template <detail::ValueType T, AnyTensor A>                         \
  constexpr auto name(const A& a) {                                   \
    return detail::whole_tensor(                                      \
        Name(#name "<") + detail::name_of(data_type<T>) + ">", false, \
        [](const auto& x) { return weft::name<T>(x); }, a);           \
  }

// clang-format off
WEFT_INFIX(+)  WEFT_INFIX(-)  WEFT_INFIX(*)  WEFT_INFIX(/)  WEFT_INFIX(%)
WEFT_INFIX(&)  WEFT_INFIX(|)  WEFT_INFIX(^)  WEFT_INFIX(<<) WEFT_INFIX(>>)
WEFT_INFIX(<)  WEFT_INFIX(<=) WEFT_INFIX(>)  WEFT_INFIX(>=) WEFT_INFIX(==) WEFT_INFIX(!=)
WEFT_INFIX(&&) WEFT_INFIX(||)
WEFT_PREFIX(-) WEFT_PREFIX(!) WEFT_PREFIX(~)
WEFT_FUNCTION(floordiv) WEFT_FUNCTION(floormod) WEFT_FUNCTION(min) WEFT_FUNCTION(max)
WEFT_FUNCTION(clamp)    WEFT_FUNCTION(select)   WEFT_BUILTINS(WEFT_FUNCTION)
WEFT_CONVERSION(cast)   WEFT_CONVERSION(saturating_cast) WEFT_CONVERSION(reinterpret)

#undef WEFT_INFIX
#undef WEFT_PREFIX
#undef WEFT_FUNCTION
#undef WEFT_CONVERSION

// More specialized than std::min, std::max and std::clamp, so `using namespace std` is no ambiguity.

template <AnyTensor A>
constexpr auto min(const A& a, const A& b) {
  // clang-format on
  return weft::min<A, A>(a, b);
}

template <AnyTensor A>
constexpr auto max(const A& a, const A& b) {
  return weft::max<A, A>(a, b);
}

template <AnyTensor A>
constexpr auto clamp(const A& x, const A& low, const A& high) {
  return weft::clamp<A, A, A>(x, low, high);
}

}  // namespace weft
