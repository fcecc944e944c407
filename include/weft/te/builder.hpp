// The untyped builder: tensors whose ranks and element types are values.
#pragma once

#include <concepts>
#include <type_traits>

#include <weft/arith/rewrite.hpp>
#include <weft/support/list.hpp>
#include <weft/te/tensor.hpp>
#include <weft/te/value.hpp>

namespace weft {
namespace detail {

/// Finds the variables that a definition has no right to: those of other tensors, and reduce axes
/// that it does not reduce over.
class ScopeCheck {
 public:
  constexpr ScopeCheck(Graph& graph, const Vector<VarId>& own) : graph_(graph), own_(own) {}

  constexpr void visit(ExprId id) {
    const ExprNode& node = graph_.program[id];
    if (node.last_var == VarId::none || seen_.get(id)) {
      return;
    }
    seen_.set(id, true);
    for (const Operand& operand : node.operands) {
      visit(operand.expr);
    }
    if (node.op == Op::variable && !graph_.program[node.var()].is_parameter &&
        !own_.contains(node.var())) {
      report(graph_, {"it uses ", graph_.program[node.var()].name, ", which is neither one of its ",
                      "axes nor reduced over; name it in a reduction, or pass it as an index"});
    }
  }

 private:
  Graph& graph_;
  const Vector<VarId>& own_;
  IdMap<ExprId, bool> seen_;
};

/// While it lives, reads and mistakes are put down to `definition`.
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

}  // namespace detail

namespace te {

/// An axis to reduce over. One axis can serve several reductions.
class ReduceAxis : public Value {
 public:
  constexpr ReduceAxis() = default;

  /// Lets a primitive take the axis for its loop.
  constexpr const Name& loop_name() const { return name_; }

 private:
  friend class Builder;

  constexpr ReduceAxis(const Value& variable, const Name& name, const Value& begin,
                       const Value& end)
      : Value(variable), name_(name), begin_(begin), end_(end) {}

  Name name_;
  Value begin_;
  Value end_;
};

// With operands of one type, these are preferred to their namesakes in std.
constexpr Value min(const ReduceAxis& a, const ReduceAxis& b) { return min(Value(a), Value(b)); }
constexpr Value max(const ReduceAxis& a, const ReduceAxis& b) { return max(Value(a), Value(b)); }

/// What the function of a `compute` returns: a value, or a reduction of one.
class Body {
 public:
  template <std::convertible_to<Value> V>
  constexpr Body(const V& value) : term_(value) {}  // NOLINT(google-explicit-constructor)

 private:
  friend class Builder;
  friend constexpr Body sum(const Value& term, const List<ReduceAxis>& axes);
  friend constexpr Body reduce_max(const Value& term, const List<ReduceAxis>& axes);

  constexpr Body(detail::Reduction reduction, const Value& term, const List<ReduceAxis>& axes)
      : term_(term), reduction_(reduction), axes_(axes) {}

  Value term_;
  detail::Reduction reduction_ = detail::Reduction::sum;
  List<ReduceAxis> axes_;
};

/// The sum of `term` over the axes. With no axes, it is `term`.
constexpr Body sum(const Value& term, const List<ReduceAxis>& axes) {
  return {detail::Reduction::sum, term, axes};
}

constexpr Body reduce_max(const Value& term, const List<ReduceAxis>& axes) {
  return {detail::Reduction::max, term, axes};
}

template <std::same_as<ReduceAxis>... Others>
constexpr Body sum(const Value& term, const ReduceAxis& axis, const Others&... others) {
  return sum(term, List<ReduceAxis>{axis, others...});
}

template <std::same_as<ReduceAxis>... Others>
constexpr Body reduce_max(const Value& term, const ReduceAxis& axis, const Others&... others) {
  return reduce_max(term, List<ReduceAxis>{axis, others...});
}

/// From `s.builder()`. Its functions are those of the typed front end, with types as arguments.
class Builder {
  using ExprId = detail::ExprId;
  using Exprs = detail::Vector<ExprId>;

 public:
  constexpr explicit Builder(detail::Graph& graph) : graph_(graph) {}

  constexpr Value dim(const Name& name) const {
    return use(graph_.parameter(name, DataType::index));
  }

  constexpr Value scalar(const Name& name, DataType type) const {
    check_element_type(name, type);
    return use(graph_.parameter(name, type));
  }

  /// An integer constant must be exact.
  template <detail::Number N>
  constexpr Value constant(DataType type, N number) const {
    detail::check_data_type(type);
    return {graph_, Value(number).in(graph_, type)};
  }

  constexpr Tensor placeholder(const detail::LocatedName& name, DataType type,
                               const List<Value>& shape) const {
    check_element_type(name.name, type);
    return {graph_, graph_.placeholder(name.name, type, extents(name, shape), 0, name.where)};
  }

  /// The tensor whose element at `axes` is `function(axes)`. The function runs once, here.
  template <std::invocable<const List<Value>&> Function>
    requires std::convertible_to<std::invoke_result_t<Function&, const List<Value>&>, Body>
  constexpr Tensor compute(const detail::LocatedName& name, const List<Value>& shape,
                           Function function) const {
    detail::Definition definition(graph_, name.name, extents(name, shape), name.where);
    const detail::OpenDefinition open(graph_, definition);
    List<Value> axes;
    for (int i = 0; i < shape.size(); ++i) {
      axes.push_back({graph_, definition.axis(i)});
    }
    return finish(definition, function(static_cast<const List<Value>&>(axes)));
  }

  /// From `begin` up to but not including `end`.
  constexpr ReduceAxis reduce_axis(const Name& name, const Value& begin, const Value& end) const {
    return {use(graph_.program.add_var({.name = {name.view()}})), name, begin, end};
  }

  constexpr ReduceAxis reduce_axis(const Name& name, const Value& extent) const {
    return reduce_axis(name, 0, extent);
  }

  /// A typed tensor, with all that it reads, or the tensor of a stage.
  template <detail::Reflects Typed>
  constexpr Tensor tensor(const Typed& typed) const {
    return {graph_, typed.reflect(graph_)};
  }

  /// A typed dim or scalar.
  template <detail::ReflectsAsValue Typed>
  constexpr Value value(const Typed& typed) const {
    return use(typed.reflect_parameter(graph_));
  }

 private:
  constexpr Value use(detail::VarId var) const { return {graph_, graph_.program.use(var)}; }

  constexpr void check_element_type(const Name& name, DataType type) const {
    detail::check_data_type(type);
    if (type == DataType::index) {
      graph_.program.fail({name.view(), ": its type is not an element type; for whole numbers ",
                           "use int64, or a dim"});
    }
  }

  constexpr ExprId extent(const Value& value) const {
    const ExprId expr = value.in(graph_, DataType::index);
    if (graph_.program[expr].type != DataType::index) {
      detail::report(graph_, {"an extent has the type ", detail::name_of(value.type()),
                              "; use integers and dims"});
      return graph_.program.index(0);
    }
    return expr;
  }

  constexpr Exprs extents(const detail::LocatedName& name, const List<Value>& shape) const {
    detail::Definition no_axes(graph_, name.name, {}, name.where);
    const detail::OpenDefinition open(graph_, no_axes);
    detail::ScopeCheck check(graph_, no_axes.operation().axes);
    Exprs list;
    for (const Value& each : shape) {
      list.push_back(extent(each));
      check.visit(list.back());
    }
    return list;
  }

  /// A reduce axis stands for a variable of the definition, which exists only now.
  constexpr ExprId reduce(detail::Definition& definition, const Body& body, ExprId term) const {
    detail::Program& program = graph_.program;
    Exprs values;
    const auto with_values = [&](ExprId id) {
      detail::Substitution substitute(program);
      for (int i = 0; i < values.size(); ++i) {
        substitute.bind(program[body.axes_[i].term_.expr].var(), values[i]);
      }
      return substitute(id);
    };
    for (const ReduceAxis& axis : body.axes_) {
      if (program[axis.term_in(graph_).expr].op != detail::Op::variable) {
        definition.fail({"it reduces over an axis that reduce_axis did not make"});
        return term;
      }
      const ExprId begin = with_values(extent(axis.begin_));
      const ExprId end = with_values(extent(axis.end_));
      admit(definition, {begin, end});
      values.push_back(definition.reduce_axis(axis.name_, begin, end));
    }
    const DataType type = program[term].type;
    if (type == DataType::boolean) {
      definition.fail({"a condition is not a number; to count, reduce over a cast of it"});
    }
    const DataType stored = type == DataType::index ? DataType::int64 : type;
    definition.reduce_with(detail::make_reducer(program, body.reduction_, stored));
    return with_values(term);
  }

  /// Checks the variables of `exprs`, and notes their reads, which may predate the definition.
  constexpr void admit(detail::Definition& definition, const Exprs& exprs) const {
    detail::Vector<detail::VarId> own = definition.operation().axes;
    own.append(definition.operation().reduce_axes);
    detail::ScopeCheck check(graph_, own);
    detail::LoadCollector collector(graph_.program);
    for (const ExprId expr : exprs) {
      check.visit(expr);
      collector.visit(expr);
    }
    for (const ExprId load : collector.loads()) {
      definition.note_input(graph_.producer(graph_.program[load].buffer()));
    }
  }

  constexpr Tensor finish(detail::Definition& definition, const Body& body) const {
    ExprId value = body.term_.in(graph_, body.term_.type());
    if (!body.axes_.empty()) {
      value = reduce(definition, body, value);
    }
    admit(definition, {value});
    return {graph_, definition.finish({value})};
  }

  detail::Graph& graph_;
};

}  // namespace te
}  // namespace weft
