// Expressions of the untyped builder, whose types are checked when they are made.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>

#include <weft/arith/apply.hpp>
#include <weft/support/list.hpp>
#include <weft/support/precompiled.hpp>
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

/// While it lives, reads count as inputs of `definition`, and errors are reported in its name.
class OpenDefinition {
 public:
  constexpr OpenDefinition(Graph& graph, Definition& definition) : graph_(graph) {
    graph.open.push_back(&definition);
  }

  OpenDefinition(const OpenDefinition&) = delete;
  OpenDefinition& operator=(const OpenDefinition&) = delete;
  constexpr ~OpenDefinition() { graph_.open.truncate(graph_.open.size() - 1); }

 private:
  Graph& graph_;
};

constexpr void check_element_type(Graph& graph, const Name& name, Type type) {
  check_data_type(type);
  if (type == Type::index) {
    graph.program.fail({name.view(), ": its type is not an element type; for whole numbers use ",
                        "int64, or a dim"});
  }
}

struct Untyped;

}  // namespace detail

namespace te {

class Builder;

/// A symbolic value, or a C++ number that will take the type of what it is used with. It has the
/// operators and functions of a typed expression, and is valid within the plan that made it.
class Value : public detail::Operators<Value> {
 public:
  /// The number 0.
  constexpr Value() = default;

  template <detail::Number N>
  constexpr Value(N number)  // NOLINT(google-explicit-constructor): 3 is a value.
      : term_{.number = detail::Literal(number)} {}

  constexpr Value(const Value&) = default;
  constexpr Value& operator=(const Value&) & = default;

  /// An element is a temporary, so `out(i) = x` would otherwise compile and store nothing.
  template <class Source>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): it exists for its message.
  constexpr void operator=(const Source& /*source*/) && {
    constexpr bool can_assign = detail::never<Source>;
    static_assert(can_assign,
                  "weft: = cannot store to an element; return the value from the function of a "
                  "compute, or in imperative code write loops.store(out(i), x)");
  }

  /// Compilers print the line of a deleted function, so its comment names the fix.
  template <detail::Number T>
    requires(!std::same_as<T, bool>)
  explicit operator T() const = delete;  // weft: convert a te::Value with cast<T>(x)

  constexpr DataType type() const {
    return is_number() ? term_.number.type() : graph_->program[term_.expr].type;
  }

  /// Floats become integers by truncating and saturating, with NaN as 0. Integers narrow by
  /// wrapping.
  friend constexpr Value cast(DataType type, const Value& x) {
    return detail::precompiled<&Value::converted>(x, type);
  }

  /// Serves the primitives that take an expression in parameters.
  constexpr detail::ExprId reflect_value(detail::Graph& graph) const {
    return in(graph, is_integer_number() ? DataType::index : type());
  }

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
  friend struct detail::Untyped;

  constexpr Value(detail::Graph& graph, detail::ExprId expr)
      : graph_(&graph), serial_(graph.serial), term_{expr} {}

  constexpr bool is_number() const { return term_.expr == detail::ExprId::none; }

  constexpr bool is_integer_number() const { return is_number() && detail::is_integer(type()); }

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
    const detail::ExprId expr = check.as_expr(term_in(graph), type);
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
    return detail::precompiled<&Value::check_and_combine>(op, values);
  }

  static constexpr Value check_and_combine(detail::Op op, std::initializer_list<Value> values) {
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

namespace detail {

/// Converts between `te::Value`s and the IR's expressions, for the library's own use.
struct Untyped {
  static constexpr te::Value value(Graph& graph, ExprId id) { return {graph, id}; }

  static constexpr List<te::Value> values(Graph& graph, const Vector<ExprId>& ids) {
    List<te::Value> all;
    for (const ExprId id : ids) {
      all.push_back({graph, id});
    }
    return all;
  }

  /// That of the first value that is no plain number.
  static constexpr Graph& graph_of(std::initializer_list<te::Value> values) {
    return te::Value::graph_of(values);
  }

  /// Of a `te::Tensor`.
  template <class Tensor>
  static constexpr Graph& graph_of_tensor(const Tensor& tensor) {
    return tensor.graph();
  }

  /// Different values of one plan are spelled differently.
  static constexpr Text spelling(const te::Value& value) {
    if (value.is_number()) {
      const Type type = value.type();
      const std::int64_t bits = value.term_.number.as(type).bits;
      if (is_float(type)) {
        return spell_real(type, bits);
      }
      return {type == Type::uint64 && bits < 0 ? "#" : "", bits};
    }
    const Program& program = value.graph_->program;
    if (program[value.term_.expr].depth == 0) {
      return describe(program, value.term_.expr);
    }
    return {"#", program[value.term_.expr].hash >> 1U};
  }

  static constexpr te::Value combine(Op op, std::initializer_list<te::Value> operands) {
    return te::Value::combine(op, operands);
  }

  static constexpr Term term(Graph& graph, const te::Value& value) { return value.term_in(graph); }

  /// A plain number becomes a constant of `type`.
  static constexpr ExprId expr(Graph& graph, const te::Value& value, Type type) {
    return value.in(graph, type);
  }
  static constexpr ExprId expr(Graph& graph, const te::Value& value) {
    return value.in(graph, value.type());
  }

  /// As `expr`, but the result must have that type.
  static constexpr ExprId expr_as(Graph& graph, const char* role, const te::Value& value,
                                  Type type) {
    const ExprId id = value.in(graph, type);
    if (graph.program[id].type != type) {
      report(graph, {role, " must be ", name_of(type), ", but is ", name_of(value.type()),
                     "; convert it with cast"});
      return graph.program.constant(type, 0);
    }
    return id;
  }

  static constexpr ExprId extent(Graph& graph, const te::Value& value) {
    const ExprId id = value.in(graph, Type::index);
    if (graph.program[id].type != Type::index) {
      report(graph, {"an extent has the type ", name_of(value.type()), "; use integers and dims"});
      return graph.program.index(0);
    }
    return id;
  }

  static constexpr Vector<ExprId> extents(Graph& graph, const List<te::Value>& shape) {
    Vector<ExprId> all;
    for (const te::Value& each : shape) {
      all.push_back(extent(graph, each));
    }
    return all;
  }

  static constexpr te::Value element(Graph& graph, BufferId buffer,
                                     const List<te::Value>& indices) {
    Program& program = graph.program;
    const Buffer& source = program[buffer];
    if (indices.size() != source.shape.size()) {
      report(graph, {source.name, " has rank ", source.shape.size(), " but is read with ",
                     indices.size(), " indices; give one for each dimension"});
    }
    Vector<ExprId> subscripts;
    for (const te::Value& index : indices) {
      subscripts.push_back(convert(program, Type::index, index.in(graph, Type::index)));
      if (!is_integer(index.type())) {
        report(graph, {"an index of ", source.name, " is not an integer; convert it with ",
                       "cast(DataType::index, x)"});
      }
    }
    return {graph,
            program.failed() ? program.constant(source.type, 0) : program.load(buffer, subscripts)};
  }
};

/// Lets `Derived`, which has `at(list)`, be read with a list of indices or with the indices.
template <class Derived>
class Indexing {
  constexpr Indexing() = default;
  friend Derived;

 public:
  constexpr te::Value operator()(const List<te::Value>& indices) const {
    return static_cast<const Derived&>(*this).at(indices);
  }

  template <std::convertible_to<te::Value>... Indices>
  constexpr te::Value operator()(const Indices&... indices) const {
    return (*this)(List<te::Value>{te::Value(indices)...});
  }
};

}  // namespace detail
}  // namespace weft
