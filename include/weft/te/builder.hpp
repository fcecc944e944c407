// The untyped builder: tensors whose ranks and element types are values.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include <weft/ir/adapters.hpp>
#include <weft/support/precompiled.hpp>
#include <weft/te/assignment.hpp>
#include <weft/te/functions.hpp>
#include <weft/te/opaque.hpp>
#include <weft/te/place_reductions.hpp>
#include <weft/te/reductions.hpp>
#include <weft/te/scan.hpp>

namespace weft {
namespace detail {

/// A function of a list of values that gives a `Result`.
template <class F, class Result>
concept Gives = std::invocable<F&, const List<te::Value>&> &&
                std::convertible_to<std::invoke_result_t<F&, const List<te::Value>&>, Result>;

}  // namespace detail

namespace te {

/// What an extern stage or imperative code fills.
struct Output {
  DataType type = DataType::float32;
  List<Value> shape;
};

/// From `s.builder()`. Its functions are those of the typed front end, with types as arguments.
class Builder {
  using ExprId = detail::ExprId;
  using Exprs = detail::Vector<ExprId>;
  using Untyped = detail::Untyped;

 public:
  constexpr explicit Builder(detail::Graph& graph) : graph_(graph) {}

  constexpr Value dim(const Name& name) const {
    return use(detail::precompiled<&detail::Graph::parameter>(graph_, name, DataType::index));
  }

  /// The same, for a dim that is usually about `estimate`.
  constexpr Value dim(const Name& name, std::int64_t estimate) const {
    const detail::VarId var =
        detail::precompiled<&detail::Graph::parameter>(graph_, name, DataType::index);
    return use(graph_.estimated(var, estimate));
  }

  constexpr Value scalar(const Name& name, DataType type) const {
    check_element_type(graph_, name, type);
    return use(detail::precompiled<&detail::Graph::parameter>(graph_, name, type));
  }

  /// An integer constant must be exact.
  template <detail::Number N>
  constexpr Value constant(DataType type, N number) const {
    detail::check_data_type(type);
    return Untyped::value(graph_, Untyped::expr(graph_, number, type));
  }

  constexpr Tensor placeholder(const detail::LocatedName& name, DataType type,
                               const List<Value>& shape) const {
    check_element_type(graph_, name.name, type);
    return {graph_,
            detail::precompiled<&detail::Graph::placeholder>(
                graph_, name.name, type, detail::precompiled<&Builder::extents>(*this, name, shape),
                0, name.where),
            0};
  }

  /// The tensor whose element at `axes` is `function(axes)`. The function runs once, here.
  template <detail::Gives<Value> Function>
  constexpr Tensor compute(const detail::LocatedName& name, const List<Value>& shape,
                           Function function) const {
    const auto as_list = [&](const List<Value>& axes) {
      return List<Value>{Value(function(axes))};
    };
    return compute(name, shape, as_list)[0];
  }

  /// One stage, with an output for each value that `function` returns.
  template <detail::Gives<List<Value>> Function>
  constexpr List<Tensor> compute(const detail::LocatedName& name, const List<Value>& shape,
                                 Function function) const {
    detail::Definition definition(
        graph_, name.name, detail::precompiled<&Builder::extents>(*this, name, shape), name.where);
    const detail::OpenDefinition open(graph_, definition);
    List<Value> axes;
    for (int i = 0; i < shape.size(); ++i) {
      axes.push_back(Untyped::value(graph_, definition.axis(i)));
    }
    return detail::precompiled<&Builder::finish>(*this, definition, function(std::as_const(axes)));
  }

  /// `function` of the elements of `operands`, whose shapes are broadcast as NumPy does it.
  template <detail::Gives<Value> Function>
  constexpr Tensor elementwise(const detail::LocatedName& name, const List<Tensor>& operands,
                               Function function) const {
    return compute(name, broadcast_shape(operands), [&](const List<Value>& axes) {
      List<Value> elements;
      for (const Tensor& operand : operands) {
        elements.push_back(broadcast_element(operand, axes));
      }
      return Value(function(std::as_const(elements)));
    });
  }

  /// From `begin` up to but not including `end`.
  constexpr ReduceAxis reduce_axis(const Name& name, const Value& begin, const Value& end) const {
    return {use(graph_.program.add_var({.name = {name.view()}})), name, begin, end};
  }

  constexpr ReduceAxis reduce_axis(const Name& name, const Value& extent) const {
    return reduce_axis(name, 0, extent);
  }

  /// The lists have an entry for each state, and so has the result.
  constexpr List<Tensor> scan(const detail::LocatedName& name, const List<Tensor>& initial,
                              const List<Tensor>& updates, const List<Tensor>& states) const {
    if (initial.size() != states.size() || updates.size() != states.size()) {
      graph_.program.fail({"scan(", name.name.view(), "): give one initial value and one update ",
                           "for each state"},
                          name.where);
      return states;
    }
    detail::Vector<detail::ScanState> all;
    for (int i = 0; i < states.size(); ++i) {
      all.push_back({buffer_of(graph_, initial[i]), buffer_of(graph_, updates[i]),
                     buffer_of(graph_, states[i])});
    }
    return outputs_of(detail::ScanDefinition(graph_, name.name, name.where).run(all, 0),
                      states.size());
  }

  constexpr Tensor scan(const detail::LocatedName& name, const Tensor& initial,
                        const Tensor& update, const Tensor& state) const {
    return scan(name, List<Tensor>{initial}, List<Tensor>{update}, List<Tensor>{state})[0];
  }

  /// `function` gets the views of `inputs`, then of `values`, which have rank 0, and then of the
  /// outputs, which it must fill.
  template <std::invocable<const List<DynamicView>&> Function>
  constexpr List<Tensor> extern_stage(const detail::LocatedName& name, const List<Output>& outputs,
                                      const Function& function, const List<Tensor>& inputs,
                                      const List<Value>& values = {}) const {
    detail::OpaqueDefinition definition(graph_, "extern_stage", name.name, name.where);
    add_outputs(definition, outputs);
    for (const Tensor& input : inputs) {
      definition.add_input(buffer_of(graph_, input));
    }
    for (const Value& value : values) {
      definition.add_input(Untyped::expr(graph_, value));
    }
    const auto callable = detail::Callable::of<detail::DynamicAdapter>(function);
    return outputs_of(definition.call(callable, 0), outputs.size());
  }

  /// `body(loops, outputs)` writes the code, and may read any tensor. It runs once, here.
  template <std::invocable<Loops&, const List<Buffer>&> Body>
  constexpr List<Tensor> imperative(const detail::LocatedName& name, const List<Output>& outputs,
                                    const Body& body) const {
    detail::OpaqueDefinition definition(graph_, "imperative", name.name, name.where);
    add_outputs(definition, outputs);
    return outputs_of(definition.write(body, 0), outputs.size());
  }

  /// A typed tensor, with all that it reads, or the first tensor of a stage.
  template <detail::Reflects Typed>
  constexpr Tensor tensor(const Typed& typed) const {
    return {graph_, typed.reflect(graph_), detail::output_of(typed)};
  }

  /// A typed dim or scalar.
  template <detail::ReflectsAsValue Typed>
  constexpr Value value(const Typed& typed) const {
    return use(typed.reflect_parameter(graph_));
  }

 private:
  constexpr Value use(detail::VarId var) const {
    return Untyped::value(graph_, detail::precompiled<&detail::Program::use>(graph_.program, var));
  }

  constexpr List<Tensor> outputs_of(detail::OperationId id, int count) const {
    List<Tensor> tensors;
    for (int i = 0; i < count || i == 0; ++i) {
      tensors.push_back({graph_, id, i});
    }
    return tensors;
  }

  constexpr void add_outputs(detail::OpaqueDefinition& definition,
                             const List<Output>& outputs) const {
    for (const Output& output : outputs) {
      definition.add_output(output.type, Untyped::extents(graph_, output.shape));
    }
  }

  constexpr Exprs extents(const detail::LocatedName& name, const List<Value>& shape) const {
    detail::Definition no_axes(graph_, name.name, {}, name.where);
    const detail::OpenDefinition open(graph_, no_axes);
    Exprs list = Untyped::extents(graph_, shape);
    check_scope(no_axes, list);
    return list;
  }

  /// Refuses free variables: the axes of other tensors, and reduce axes that nothing reduces over.
  constexpr void check_scope(detail::Definition& definition, const Exprs& exprs) const {
    detail::FreeVariables used(graph_);
    for (const ExprId expr : exprs) {
      used.visit(expr);
    }
    if (const detail::VarId var = used.first_outside(definition.variables());
        var != detail::VarId::none) {
      definition.fail({"it uses ", graph_.program[var].name, ", which is neither one of its axes ",
                       "nor reduced over; name it in a reduction, or pass it as an index"});
    }
  }

  constexpr List<Tensor> finish(detail::Definition& definition, const List<Value>& values) const {
    Exprs exprs;
    for (const Value& value : values) {
      exprs.push_back(Untyped::expr(graph_, value));
    }
    if (exprs.empty()) {
      definition.fail({"its function returns no value; return at least one"});
    }
    check_scope(definition, exprs);
    definition.note_reads(exprs);  // They may be older than the definition.
    return outputs_of(finish_with_reductions(graph_, definition, exprs, 0), exprs.size());
  }

  constexpr List<Value> broadcast_shape(const List<Tensor>& operands) const {
    Exprs shape;
    for (const Tensor& operand : operands) {
      broadcast_into(graph_, shape, graph_.program[buffer_of(graph_, operand)].shape);
    }
    return Untyped::values(graph_, shape);
  }

  static constexpr Value broadcast_element(const Tensor& operand, const List<Value>& axes) {
    const List<Value> shape = operand.shape();
    List<Value> indices;
    for (const Value& extent : shape) {
      indices.push_back(min(axes[axes.size() - shape.size() + indices.size()], extent - 1));
    }
    return operand(indices);
  }

  detail::Graph& graph_;
};

}  // namespace te
}  // namespace weft
