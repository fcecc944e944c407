// Expressions of the untyped builder, whose types are checked when they are made.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>

#include <weft/arith/apply.hpp>
#include <weft/te/definition.hpp>

namespace weft {
namespace detail {

/// Reports a mistake, in the name of the `compute` whose function is running, if one is.
constexpr void report(Graph& graph, TextPieces cause) {
  if (graph.open.empty()) {
    graph.program.fail(cause);
  } else {
    graph.open.back()->fail(cause);
  }
}

}  // namespace detail

namespace te {

class Builder;
class Tensor;

/// A symbolic value, or a C++ number that will take the type of what it is used with. It has the
/// operators and functions of a typed expression, and is valid within the plan that made it.
class Value : public detail::Operators<Value> {
 public:
  /// The number 0.
  constexpr Value() = default;

  template <detail::Number N>
  constexpr Value(N number)  // NOLINT(google-explicit-constructor): 3 is a value.
      : term_{.number = detail::Literal(number)} {}

  constexpr DataType type() const {
    return is_number() ? term_.number.type() : graph_->program[term_.expr].type;
  }

  /// Floats become integers by truncating and saturating, with NaN as 0. Integers narrow by
  /// wrapping.
  friend constexpr Value cast(DataType type, const Value& x) { return x.converted(type); }

  /// Serves `Schedule::args`.
  constexpr detail::VarId reflect_parameter(detail::Graph& graph) const {
    const detail::ExprNode& node = graph.program[in(graph, DataType::index)];
    if (node.op != detail::Op::variable || !graph.program[node.var()].is_parameter) {
      graph.program.fail({"args(...): a value that is passed must be a dim or a scalar itself"});
      return detail::VarId::none;
    }
    return node.var();
  }

 private:
  friend class detail::Operators<Value>;
  friend class Builder;
  friend class Tensor;

  constexpr Value(detail::Graph& graph, detail::ExprId expr)
      : graph_(&graph), serial_(graph.serial), term_{expr} {}

  constexpr bool is_number() const { return term_.expr == detail::ExprId::none; }

  constexpr detail::Term term_in(detail::Graph& graph) const {
    if (!is_number() && (graph_ != &graph || serial_ != graph.serial)) {
      detail::report(graph, {"a value is from another plan; make it in the plan that uses it"});
      return {};
    }
    return term_;
  }

  /// The expression; or the number, as a constant of `type`.
  constexpr detail::ExprId in(detail::Graph& graph, DataType type) const {
    detail::TypeCheck check(graph.program);
    const detail::ExprId expr = check.settle(term_in(graph), type);
    if (!check.mistake.empty()) {
      detail::report(graph, {check.mistake});
    }
    return expr;
  }

  static constexpr detail::Graph& graph_of(std::initializer_list<Value> values) {
    for (const Value& value : values) {
      if (!value.is_number()) {
        return *value.graph_;
      }
    }
    detail::throw_error({"an operation has only plain numbers, which belong to no plan; make one ",
                         "of them with the builder's constant(type, number)"});
  }

  constexpr Value converted(DataType type) const {
    detail::Graph& graph = graph_of({*this});
    detail::check_data_type(type);
    return {graph, detail::convert(graph.program, type, in(graph, type))};
  }

  static constexpr Value combine(detail::Op op, std::initializer_list<Value> values) {
    detail::Graph& graph = graph_of(values);
    detail::Vector<detail::Term> terms;
    for (const Value& value : values) {
      terms.push_back(value.term_in(graph));
    }
    detail::TypeCheck check(graph.program);
    const detail::Vector<detail::ExprId> operands = check.operands(op, terms);
    if (!check.mistake.empty()) {
      detail::report(graph, {check.mistake});
      return {graph, operands.back()};
    }
    return {graph, detail::apply_operator(graph.program, op, operands)};
  }

  detail::Graph* graph_ = nullptr;
  std::uint32_t serial_ = 0;
  detail::Term term_;
};

constexpr Value cast(DataType type, const Value& x);

template <detail::ValueType T, std::derived_from<Value> V>
constexpr Value cast(const V& x) {
  return cast(data_type<T>, x);
}

}  // namespace te
}  // namespace weft
