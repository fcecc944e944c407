// Reverse-mode automatic differentiation. It visits the stages from the output back to the input,
// and gives each tensor on the way an adjoint, which is a stage too:
//
//   Y[i] = sin(X[i])         dY[i] = head
//   Z = Σ i: Y[i]       →    dX[i] = dY[i] * cos(X[i])
//
// A stage is defined after all that it reads, so in reverse order each adjoint is complete before
// it is used.
#pragma once

#include <weft/autodiff/adjoints.hpp>
#include <weft/autodiff/contraction.hpp>
#include <weft/autodiff/product.hpp>

namespace weft::detail::autodiff {

class Differentiation {
 public:
  /// `head` has the shape of `output`, and its type or its `adjoint_type`.
  constexpr Differentiation(Graph& graph, BufferId output, BufferId head)
      : graph_(graph),
        program_(graph.program),
        output_(output),
        promoted_(graph),
        adjoints_(graph, Name("d(") + program_[output].name.view() + ", " +
                             program_[head].name.view() + ")") {
    adjoints_.set(output, promoted_.tensor(head));
  }

  /// Defines the tensor `name`, whose element is Σ head · ∂output / ∂input there, in `type`.
  constexpr OperationId run(const Name& name, BufferId input, Type type) {
    const int first = static_cast<int>(graph_.producer(input)) + 1;
    const int last = static_cast<int>(graph_.producer(output_));
    varies_.set(input, true);
    for (int id = first; id <= last; ++id) {
      if (const Operation& stage = graph_[static_cast<OperationId>(id)];
          note_whether_varies(stage)) {
        promoted_.recompute(stage);
      }
    }
    for (int id = last; id >= first && !program_.failed(); --id) {
      backpropagate(graph_[static_cast<OperationId>(id)]);
    }
    return adjoints_.define(name, input, type);
  }

 private:
  constexpr bool note_whether_varies(const Operation& stage) {
    bool varies = false;
    for (const OperationId input : stage.formula.inputs) {
      for (const BufferId tensor : graph_[input].outputs) {
        varies = varies || varies_.get(tensor);
      }
    }
    varies = varies && !stage.cancels_out;
    for (const BufferId output : stage.outputs) {
      varies_.set(output, varies && is_float(program_[output].type));
    }
    return varies;
  }

  constexpr ExprId at_axes(BufferId tensor, const Operation& stage) const {
    return program_.load(tensor, uses_of(program_, stage.axes));
  }

  constexpr SiblingReductions siblings_of(const Operation& stage) const {
    return {graph_, stage, adjoints_.prefix()};
  }

  constexpr void backpropagate(const Operation& stage) {
    OperationId accumulators = OperationId::none;
    for (int i = 0; i < stage.outputs.size() && !program_.failed(); ++i) {
      const BufferId tensor = stage.outputs[i];
      if (!varies_.get(tensor) || !adjoints_.has(tensor)) {
        continue;
      }
      if (!stage.has_formula()) {
        const char* kind =
            stage.kind == OperationKind::opaque ? "an extern or imperative stage" : "a scan";
        program_.fail({"gradient: ", stage.name, " is ", kind, ", and has none"});
      } else if (!stage.reduces()) {
        backpropagate_value(stage, tensor, stage.formula.values[i]);
      } else if (stage.formula.results.empty()) {
        backpropagate_reduction(stage, tensor);
      } else {
        accumulators = backpropagate_epilogue(stage, i);
      }
    }
    for (const BufferId accumulator : graph_[accumulators].outputs) {
      if (adjoints_.has(accumulator)) {
        backpropagate_reduction(stage, accumulator);
      }
    }
  }

  /// Differentiates an epilogue. It needs the final accumulators, so those are computed again in a
  /// stage of their own, which is returned.
  constexpr OperationId backpropagate_epilogue(const Operation& stage, int output) {
    const OperationId accumulators =
        siblings_of(stage).stage(".totals", stage.reducer, stage.formula.values);
    LoadRewriter redirect(program_, [&](ExprId load) {
      const int accumulator = stage.accumulators.find(program_[load].buffer());
      return accumulator < 0 ? load : at_axes(graph_.output(accumulators, accumulator), stage);
    });
    note_whether_varies(graph_[accumulators]);
    backpropagate_value(stage, stage.outputs[output], redirect(stage.formula.results[output]));
    return accumulators;
  }

  constexpr void backpropagate_value(const Operation& stage, BufferId tensor, ExprId value) {
    const ExprId seed = at_axes(adjoints_.of(tensor), stage);
    const ExprId always = program_.boolean(true);
    Sweep sweep(graph_, promoted_, varies_, stage.name);
    for (const Vector<ReadAdjoint> all = sweep.run(value, always, always, seed);
         const ReadAdjoint& each : all) {
      adjoints_.send(each, stage.axes, tensor, seed);
    }
  }

  /// Whether a term is the one that a max or a min picks. This compares positions and not values,
  /// since a term that is computed again might be rounded in another way.
  constexpr Value is_extreme(const Operation& stage, bool finds_least) const {
    ExprId position = program_.index(0);
    for (const VarId var : stage.formula.reduce_axes) {
      const ExprId before =
          mul(program_, position, extent_of(program_, {program_[var].min, program_[var].max}));
      position = add(program_, before, sub(program_, program_.use(var), program_[var].min));
    }
    const Value own = cast(Type::int64, Untyped::value(graph_, position));
    const Value term = Untyped::value(graph_, stage.formula.values[0]);
    const Reducer reducer = position_reducer(program_, term.type(), finds_least);
    return siblings_of(stage).results(".position", reducer, {term, own}).back() == own;
  }

  /// The adjoint of each term of a product.
  constexpr ExprId factor_adjoint(const Operation& stage, const Value& seed) {
    const Value term = Untyped::value(graph_, promoted_(stage.formula.values[0]));
    return Untyped::expr(
        graph_, without_stray_nan(seed * product_of_others(siblings_of(stage), term), seed == 0));
  }

  /// Whether it is a sum, a product, a greatest or a least.
  constexpr bool is_differentiable(const Reducer& reducer) const {
    const ExprNode& merged = program_[reducer.merged[0]];
    const bool is_simple =
        reducer.merged.size() == 1 && reducer.right.size() == 1 && merged.operands.count == 2 &&
        (merged.op == Op::add || merged.op == Op::mul || merged.op == Op::max ||
         merged.op == Op::min) &&
        reducer.merged[0] == binary(program_, merged.op, program_.use(reducer.left[0]),
                                    program_.use(reducer.right[0]));
    const bool has_limit =
        (merged.op == Op::max || merged.op == Op::min) &&
        reducer.identity[0] !=
            program_.constant(merged.type, extreme_of(merged.type, merged.op == Op::min));
    return is_simple && !has_limit;
  }

  /// Differentiates the reduction itself. `accumulator` is a tensor that holds its result.
  constexpr void backpropagate_reduction(const Operation& stage, BufferId accumulator) {
    if (!is_differentiable(stage.reducer)) {
      program_.fail(
          {"gradient: ", stage.name,
           " has a reducer other than a sum, a product, a greatest or a least, and so has none"});
      return;
    }
    const ExprId seed = at_axes(adjoints_.of(accumulator), stage);
    const Op merging = program_[stage.reducer.merged[0]].op;
    const ExprId term_adjoint =
        merging == Op::mul ? factor_adjoint(stage, Untyped::value(graph_, seed)) : seed;
    const bool picks_one = merging == Op::max || merging == Op::min;
    const ExprId is_taken = picks_one ? Untyped::expr(graph_, is_extreme(stage, merging == Op::min))
                                      : program_.boolean(true);
    Vector<VarId> vars = stage.axes;
    vars.append(stage.formula.reduce_axes);
    const Contraction contraction(graph_, stage, seed, adjoints_.prefix());
    Sweep sweep(graph_, promoted_, varies_, stage.name,
                contraction.exists() ? StrayNans::kept : StrayNans::removed);
    for (const Vector<ReadAdjoint> all = sweep.run(
             stage.formula.values[0], predicate_of(program_, stage), is_taken, term_adjoint);
         const ReadAdjoint& each : all) {
      adjoints_.send(contraction.exists() ? contraction.protect(each) : each, vars, accumulator,
                     seed);
    }
  }

  Graph& graph_;
  Program& program_;
  BufferId output_;
  Promotion promoted_;
  Adjoints adjoints_;
  IdMap<BufferId, bool> varies_;
};

}  // namespace weft::detail::autodiff
