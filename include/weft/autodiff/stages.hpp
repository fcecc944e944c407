// Defines the stages that a gradient adds to a plan.
#pragma once

#include <concepts>

#include <weft/autodiff/invert.hpp>
#include <weft/te/builder.hpp>

namespace weft::detail::autodiff {

/// The reduction of `values` over `terms`, at `indices`.
constexpr Vector<ExprId> reduce_terms(Graph& graph, const Terms& terms,
                                      const Vector<ExprId>& indices, const Reducer& reducer,
                                      Vector<ExprId> values) {
  Program& program = graph.program;
  Substitution substitute(program);
  for (int i = 0; i < indices.size(); ++i) {
    substitute.bind(terms.at[i], indices[i]);
  }
  ReduceDomain domain;
  for (const VarId var : terms.over) {
    const Name name = Text{program[var].name, ".", domain.vars.size()}.view();
    substitute.bind(
        var, domain.add_axis(program, name, program[var].min, plus(program, program[var].max, 1)));
  }
  for (const ExprId condition : terms.ranges) {
    domain.require(program, substitute(condition));
  }
  domain.require(program, substitute(terms.guard));
  for (ExprId& value : values) {
    value = substitute(value);
  }
  return reduce(graph, reducer, values, domain);
}

/// `make(indices)` gives its values.
template <std::invocable<const Vector<ExprId>&> Make>
constexpr OperationId define_stage(Graph& graph, const Name& name, const Vector<ExprId>& shape,
                                   const Make& make) {
  const auto values = [&](const List<te::Value>& at) {
    return Untyped::values(graph, make(Untyped::extents(graph, at)));
  };
  return te::Builder(graph).compute({name, {}}, Untyped::values(graph, shape), values)[0].reflect(
      graph);
}

constexpr Vector<ExprId> uses_of(Program& program, const Vector<VarId>& vars) {
  Vector<ExprId> uses;
  for (const VarId var : vars) {
    uses.push_back(program.use(var));
  }
  return uses;
}

/// The stage `name`, with an axis for each of `terms.at`, that reduces `values`.
/// Gradients of one output share their work, so a stage that is there already is used again.
constexpr OperationId reduction_stage(Graph& graph, const Name& name, const Terms& terms,
                                      const Reducer& reducer, const Vector<ExprId>& values) {
  if (graph.has(name)) {
    return graph.named(name);
  }
  Vector<ExprId> shape;
  for (const VarId var : terms.at) {
    shape.push_back(plus(graph.program, graph.program[var].max, 1));
  }
  return define_stage(graph, name, shape, [&](const Vector<ExprId>& at) {
    return reduce_terms(graph, terms, at, reducer, values);
  });
}

constexpr ExprId predicate_of(Program& program, const Operation& stage) {
  return stage.formula.predicate == ExprId::none ? program.boolean(true) : stage.formula.predicate;
}

/// Defines more reductions over the domain of one stage: its axes, reduce axes and predicate.
class SiblingReductions {
 public:
  /// `owner` ends the names of the new stages.
  constexpr SiblingReductions(Graph& graph, const Operation& stage, const Name& owner)
      : graph_(graph), stage_(stage), owner_(owner) {}

  constexpr OperationId stage(const char* suffix, const Reducer& reducer,
                              const Vector<ExprId>& values) const {
    // NOLINTNEXTLINE(misc-const-correctness): g++ 12 takes filling a const one for changing it.
    Terms terms{stage_.axes,
                stage_.formula.reduce_axes,
                {},
                predicate_of(graph_.program, stage_),
                ExprId::none};
    return reduction_stage(graph_, Name(stage_.name.view()) + suffix + " for " + owner_, terms,
                           reducer, values);
  }

  /// The outputs of a new reduction, read at the axes of the original stage.
  constexpr List<te::Value> results(const char* suffix, const Reducer& reducer,
                                    const List<te::Value>& terms) const {
    Vector<ExprId> values;
    for (const te::Value& term : terms) {
      values.push_back(Untyped::expr(graph_, term));
    }
    Vector<ExprId> reads;
    for (const BufferId output : graph_[stage(suffix, reducer, values)].outputs) {
      reads.push_back(graph_.program.load(output, uses_of(graph_.program, stage_.axes)));
    }
    return Untyped::values(graph_, reads);
  }

  constexpr te::Value result(const char* suffix, Reduction reduction, const te::Value& term) const {
    return results(suffix, make_reducer(graph_.program, reduction, term.type()), {term}).back();
  }

 private:
  Graph& graph_;
  const Operation& stage_;
  Name owner_;
};

}  // namespace weft::detail::autodiff
