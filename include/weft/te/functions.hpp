// The named functions of the untyped builder.
#pragma once

#include <concepts>

#include <weft/arith/builtins.hpp>
#include <weft/te/border.hpp>
#include <weft/te/tensor.hpp>

namespace weft {
namespace detail {

constexpr te::Value call_builtin(Builtin builtin, std::initializer_list<te::Value> values) {
  Graph& graph = Untyped::graph_of(values);
  Vector<Term> terms;
  for (const te::Value& value : values) {
    terms.push_back(Untyped::term(graph, value));
  }
  TypeCheck check(graph.program);
  Vector<ExprId> operands;
  check.match_types(name_of(builtin), terms, operands);
  check.note(type_mistake(builtin, graph.program[operands[0]].type));
  if (!check.mistake.empty()) {
    report(graph, {check.mistake});
    return Untyped::value(graph, operands[0]);
  }
  return Untyped::value(graph, apply_builtin(graph.program, builtin, operands));
}

}  // namespace detail

namespace te {

#define WEFT_UNARY(name) \
  constexpr Value name(const Value& x) { return detail::call_builtin(detail::Builtin::name, {x}); }
#define WEFT_BINARY(name)                                       \
  constexpr Value name(const Value& a, const Value& b) {        \
    return detail::call_builtin(detail::Builtin::name, {a, b}); \
  }
#define WEFT_TERNARY(name)                                               \
  constexpr Value name(const Value& a, const Value& b, const Value& c) { \
    return detail::call_builtin(detail::Builtin::name, {a, b, c});       \
  }

WEFT_UNARY_MATH(WEFT_UNARY)
WEFT_UNARY_BUILTINS(WEFT_UNARY)
WEFT_BINARY_MATH(WEFT_BINARY)
WEFT_BINARY_BUILTINS(WEFT_BINARY)
WEFT_TERNARY_BUILTINS(WEFT_TERNARY)

#undef WEFT_UNARY
#undef WEFT_BINARY
#undef WEFT_TERNARY

constexpr Value saturating_cast(DataType type, const Value& x) {
  detail::check_data_type(type);
  detail::Graph& graph = detail::Untyped::graph_of({x});
  return detail::Untyped::value(graph,
                                saturate(graph.program, type, detail::Untyped::expr(graph, x)));
}

constexpr Value reinterpret(DataType type, const Value& x) {
  detail::check_data_type(type);
  detail::Graph& graph = detail::Untyped::graph_of({x});
  const detail::Text mistake = detail::reinterpret_mistake(type, x.type());
  if (!mistake.empty()) {
    report(graph, {mistake});
    return x;
  }
  return detail::Untyped::value(
      graph, reinterpret_as(graph.program, type, detail::Untyped::expr(graph, x)));
}

template <detail::ValueType T, std::derived_from<Value> V>
constexpr Value saturating_cast(const V& x) {
  return saturating_cast(data_type<T>, x);
}

template <Element T, std::derived_from<Value> V>
constexpr Value reinterpret(const V& x) {
  return reinterpret(data_type<T>, x);
}

/// A tensor that can be read at any indices.
class Bordered : public detail::Indexing<Bordered> {
 public:
  constexpr Bordered(const Tensor& tensor, Border border, const Value& fill)
      : tensor_(tensor), border_(border), fill_(fill) {}

  constexpr Value at(const List<Value>& indices) const {
    const Value element = tensor_(indices);
    detail::Graph& graph = detail::Untyped::graph_of({element});
    const detail::ExprId fill =
        detail::Untyped::expr_as(graph, "the value of a border", fill_, tensor_.type());
    return detail::Untyped::value(
        graph,
        detail::with_border(graph.program, detail::Untyped::expr(graph, element), border_, fill));
  }

 private:
  Tensor tensor_;
  Border border_;
  Value fill_;
};

/// `fill` serves `Border::constant`.
constexpr Bordered with_border(const Tensor& tensor, Border border, const Value& fill) {
  return {tensor, border, fill};
}

constexpr Bordered with_border(const Tensor& tensor, Border border) {
  return {tensor, border, tensor.type() == DataType::boolean ? Value(false) : Value(0)};
}

}  // namespace te
}  // namespace weft
