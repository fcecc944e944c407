// Reverse mode: goes through the stages from an output back to an input.
#pragma once

#include <weft/autodiff/adjoints.hpp>

namespace weft::detail::autodiff {

class Differentiation {
 public:
  /// `head` has the type and the shape of `output`.
  constexpr Differentiation(Graph& graph, BufferId output, BufferId head)
      : graph_(graph),
        program_(graph.program),
        output_(output),
        adjoints_(graph, Name("d(") + program_[output].name.view() + ", " +
                             program_[head].name.view() + ")") {
    adjoints_.set(output, head);
  }

  /// Defines the tensor `name`, whose element is Σ head · ∂output / ∂input there.
  constexpr OperationId run(const Name& name, BufferId input) {
    const int first = static_cast<int>(graph_.producer(input)) + 1;
    const int last = static_cast<int>(graph_.producer(output_));
    varies_.set(input, true);
    for (int id = first; id <= last; ++id) {
      note_whether_varies(graph_[static_cast<OperationId>(id)]);
    }
    for (int id = last; id >= first && !program_.failed(); --id) {
      go_through(graph_[static_cast<OperationId>(id)]);
    }
    return adjoints_.define(name, input);
  }

 private:
  constexpr void note_whether_varies(const Operation& stage) {
    bool varies = false;
    for (const OperationId input : stage.formula.inputs) {
      for (const BufferId tensor : graph_[input].outputs) {
        varies = varies || varies_.get(tensor);
      }
    }
    for (const BufferId output : stage.outputs) {
      varies_.set(output, varies && is_float(program_[output].type));
    }
  }

  constexpr ExprId at_axes(BufferId tensor, const Operation& stage) const {
    Vector<ExprId> axes;
    for (const VarId var : stage.axes) {
      axes.push_back(program_.use(var));
    }
    return program_.load(tensor, axes);
  }

  constexpr void go_through(const Operation& stage) {
    OperationId totals = OperationId::none;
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
        send_back(stage, tensor, stage.formula.values[i]);
      } else if (stage.formula.results.empty()) {
        go_through_terms(stage, tensor);
      } else {
        totals = go_through_result(stage, i);
      }
    }
    for (const BufferId total : graph_[totals].outputs) {
      if (adjoints_.has(total)) {
        go_through_terms(stage, total);
      }
    }
  }

  /// What follows a reduction reads the totals from a stage of their own, which is returned.
  constexpr OperationId go_through_result(const Operation& stage, int output) {
    const OperationId totals = totals_of(stage, ".totals", stage.reducer, stage.formula.values);
    LoadRewriter redirect(program_, [&](ExprId load) {
      const int total = stage.totals.find(program_[load].buffer());
      return total < 0 ? load : at_axes(graph_.output(totals, total), stage);
    });
    note_whether_varies(graph_[totals]);
    send_back(stage, stage.outputs[output], redirect(stage.formula.results[output]));
    return totals;
  }

  constexpr void send_back(const Operation& stage, BufferId tensor, ExprId value) {
    const ExprId seed = at_axes(adjoints_.of(tensor), stage);
    const ExprId always = program_.boolean(true);
    for (Vector<Arrival> all = Sweep(graph_, varies_, stage.name).run(value, always, always, seed);
         Arrival & each : all) {
      each.value = without_stray_nan(each.value, seed);
      adjoints_.send(each, stage.axes, tensor, seed);
    }
  }

  /// An element that a later stage does not take has an adjoint of 0, and may itself be NaN.
  constexpr ExprId without_stray_nan(ExprId share, ExprId seed) const {
    LoadCollector collector(program_);
    collector.visit(share);
    if (collector.loads().size() < 2 || program_.failed()) {
      return share;
    }
    const Value value = Untyped::value(graph_, share);
    return Untyped::expr(graph_,
                         select(Untyped::value(graph_, seed) == 0 && isnan(value), 0, value));
  }

  constexpr ExprId predicate_of(const Operation& stage) const {
    return stage.formula.predicate == ExprId::none ? program_.boolean(true)
                                                   : stage.formula.predicate;
  }

  /// Another reduction over the terms of `stage`.
  constexpr OperationId totals_of(const Operation& stage, const char* suffix,
                                  const Reducer& reducer, const Vector<ExprId>& values) const {
    const Name name = Name(stage.name.view()) + suffix + " for " + adjoints_.prefix();
    // NOLINTNEXTLINE(misc-const-correctness): g++ 12 takes filling a const one for changing it.
    Terms terms{stage.axes, stage.formula.reduce_axes, {}, predicate_of(stage), ExprId::none};
    if (graph_.has(name)) {
      return graph_.named(name);
    }
    return define_stage(graph_, name, stage.shape, [&](const Vector<ExprId>& at) {
      return reduce_terms(graph_, terms, at, reducer, values);
    });
  }

  constexpr Value total_of(const Operation& stage, const char* suffix, const Reducer& reducer,
                           const Vector<ExprId>& values) const {
    return Untyped::value(
        graph_, at_axes(graph_[totals_of(stage, suffix, reducer, values)].outputs.back(), stage));
  }

  /// By its position: a term that is computed again might be rounded in another way.
  constexpr Value is_extreme(const Operation& stage, bool finds_least) const {
    ExprId position = program_.index(0);
    for (const VarId var : stage.formula.reduce_axes) {
      const ExprId before =
          mul(program_, position, extent_of(program_, {program_[var].min, program_[var].max}));
      position = add(program_, before, sub(program_, program_.use(var), program_[var].min));
    }
    position = convert(program_, Type::int64, position);
    const ExprId term = stage.formula.values[0];
    return total_of(stage, ".position",
                    position_reducer(program_, program_[term].type, finds_least),
                    {term, position}) == Untyped::value(graph_, position);
  }

  /// Dividing the whole product by a term would fail where that is 0.
  constexpr Value product_of_others(const Operation& stage) const {
    const Value term = Untyped::value(graph_, stage.formula.values[0]);
    const auto sum_of_others = [&](const char* suffix, const Value& each) {
      return total_of(stage, suffix, make_reducer(program_, Reduction::sum, term.type()),
                      {Untyped::expr(graph_, each)}) -
             each;
    };
    const Value factor = select(term == 0, 1, term);
    const Value rest =
        total_of(stage, ".nonzero", stage.reducer, {Untyped::expr(graph_, factor)}) / factor;
    const Value zeros = sum_of_others(".zeros", cast(term.type(), term == 0));
    // A single zero stays a factor, for the sake of second derivatives.
    const Value only_zero = sum_of_others(".zero", select(term == 0, term, 0));
    return select(zeros == 0, rest, select(zeros == 1, rest * only_zero, 0));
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

  /// `total` is a tensor with the stage's total.
  constexpr void go_through_terms(const Operation& stage, BufferId total) {
    if (!is_differentiable(stage.reducer)) {
      program_.fail(
          {"gradient: ", stage.name,
           " has a reducer other than a sum, a product, a greatest or a least, and so has none"});
      return;
    }
    const ExprId seed = at_axes(adjoints_.of(total), stage);
    const Op merging = program_[stage.reducer.merged[0]].op;
    const ExprId share = merging == Op::mul
                             ? mul(program_, seed, Untyped::expr(graph_, product_of_others(stage)))
                             : seed;
    const bool picks_one = merging == Op::max || merging == Op::min;
    const ExprId is_taken = picks_one ? Untyped::expr(graph_, is_extreme(stage, merging == Op::min))
                                      : program_.boolean(true);
    Vector<VarId> vars = stage.axes;
    vars.append(stage.formula.reduce_axes);
    Sweep sweep(graph_, varies_, stage.name);
    for (const Vector<Arrival> all =
             sweep.run(stage.formula.values[0], predicate_of(stage), is_taken, share);
         const Arrival& each : all) {
      adjoints_.send(each, vars, total, seed);
    }
  }

  Graph& graph_;
  Program& program_;
  BufferId output_;
  Adjoints adjoints_;
  IdMap<BufferId, bool> varies_;
};

}  // namespace weft::detail::autodiff
