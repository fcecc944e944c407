// Gives loops to the reductions in a tensor's expressions, so that a stage has at most one.
//
// A reduction that is alone, unguarded, and uses all the axes that the expression does, takes the
// stage's own loops. What surrounds it becomes the epilogue:
//
//   C[i] = max(sum(A[i, k], k), 0)  →  acc = Σ k: A[i, k];  C[i] = max(acc, 0)
//
// Any other is lifted into a stage of its own, over just the axes that it uses:
//
//   C[i, j] = A[i, j] / sum(A[i, k], k)  →  C.sum[i] = Σ k: A[i, k]
//                                           C[i, j] = A[i, j] / C.sum[i]
//
// The guards on those axes become the new stage's predicate, since its reads may be in range only
// under them.
#pragma once

#include <weft/te/reduce.hpp>

namespace weft::detail {

class ReductionPlacer {
 public:
  constexpr ReductionPlacer(Graph& graph, Definition& definition)
      : graph_(graph), program_(graph.program), definition_(definition) {}

  /// Finishes the definition, with one output for each of `values`.
  constexpr OperationId finish(Vector<ExprId> values, Hash fingerprint) {
    if (graph_.reductions.empty() || program_.failed()) {
      return definition_.finish(values, fingerprint);
    }
    IdMap<ExprId, bool> seen;
    for (const ExprId value : values) {
      find_reductions(value, false, seen);
    }
    if (found_.size() == 1 && !is_guarded_ && suits_own_stage(found_[0], values)) {
      return reduce_here(found_[0], values, fingerprint);
    }
    for (int i = 0; !found_.empty() && i < values.size(); ++i) {
      values[i] = lift(values[i]);
    }
    return conclude(values, {}, fingerprint);
  }

 private:
  enum class Contents : std::uint8_t { unknown, no_reduction, reduction };

  /// Finds the outermost reductions. A shared one may be met under a guard or not: either way is
  /// sound, since its reads are checked under just the guards that its stage has.
  constexpr void find_reductions(ExprId id, bool guarded, IdMap<ExprId, bool>& seen) {
    const ExprNode& node = program_[id];
    if (!node.reads || seen.get(id)) {
      return;
    }
    seen.set(id, true);
    if (node.op == Op::reduce) {
      if (const ExprId first = ReduceView(graph_, id).sibling(program_, 0);
          !found_.contains(first)) {
        found_.push_back(first);
        is_guarded_ = is_guarded_ || guarded;
      }
      return;
    }
    for (int i = 0; i < node.operands.count; ++i) {
      find_reductions(node.operands[i].expr, guarded || (i > 0 && node.guards()), seen);
    }
  }

  /// Whether the reduction can take the stage's loops. If the rest of the expression uses more
  /// axes, it would be recomputed along those.
  constexpr bool suits_own_stage(ExprId reduction, const Vector<ExprId>& values) const {
    if (values.size() == 1 && values[0] == reduction) {
      return true;
    }
    FreeVariables used(graph_);
    used.visit(reduction);
    const int own = used.vars.size();
    for (const ExprId value : values) {
      used.visit(value);
    }
    return used.vars.size() == own;
  }

  /// The reductions in an expression, replaced by what `replace` makes of them.
  template <Mapping<ExprId> Replace>
  struct Replacer {
    Program& program;
    Replace replace;
    IdMap<ExprId, ExprId> results{};

    constexpr ExprId operator()(ExprId id) {
      if (!program[id].reads) {
        return id;
      }
      if (results.get(id) == ExprId::none) {
        results.set(
            id, program[id].op == Op::reduce ? replace(id) : map_simplified(program, id, *this));
      }
      return results.get(id);
    }
  };

  constexpr OperationId reduce_here(ExprId reduction, const Vector<ExprId>& values,
                                    Hash fingerprint) {
    const ReduceView node(graph_, reduction);
    Vector<ExprId> axes;
    const auto on_axes = [&](ExprId id) {
      Substitution substitute(program_);
      for (int i = 0; i < axes.size(); ++i) {
        substitute.bind(node.site.vars[i], axes[i]);
      }
      return substitute(id);
    };
    for (const VarId var : node.site.vars) {
      ExprId begin = on_axes(node.begin(axes.size()));
      ExprId end = on_axes(node.end(axes.size()));
      if (program_[sub(program_, end, begin)].reads) {
        cut_to_tensors(node, var, begin, end);
      }
      axes.push_back(definition_.reduce_axis(program_[var].name.view(), begin, end));
    }
    definition_.where(on_axes(node.predicate()));
    Vector<ExprId> terms;
    for (int i = 0; i < node.site.reducer.right.size(); ++i) {
      terms.push_back(on_axes(node.term(i)));
    }
    definition_.reduce_with(node.site.reducer);
    const Vector<ExprId> results = epilogue_of(node, values);
    if (graph_.reductions.size() > 1) {
      lift_inside(terms);
    }
    return conclude(terms, results, fingerprint);
  }

  /// A range from data may be anything, so it is cut to each dimension whose index is `var` itself.
  constexpr void cut_to_tensors(const ReduceView& node, VarId var, ExprId& begin, ExprId& end) {
    ExprId limit = ExprId::none;
    IdMap<ExprId, bool> seen;
    find_limit(node.predicate(), var, limit, seen);
    for (int i = 0; i < node.site.reducer.right.size(); ++i) {
      find_limit(node.term(i), var, limit, seen);
    }
    if (limit != ExprId::none) {
      begin = minimum(program_, at_least_zero(program_, begin), limit);
      end = minimum(program_, at_least_zero(program_, end), limit);
    }
  }

  /// A read under a guard, or in a reduction of its own, may be meant for only part of the range.
  constexpr void find_limit(ExprId id, VarId var, ExprId& limit, IdMap<ExprId, bool>& seen) {
    const ExprNode& node = program_[id];
    if (!node.reads || node.op == Op::reduce || seen.get(id)) {
      return;
    }
    seen.set(id, true);
    for (int i = 0; i < (node.guards() ? 1 : node.operands.count); ++i) {
      if (node.op == Op::load && node.index(i) == program_.use(var)) {
        const ExprId extent = at_least_zero(program_, program_[node.buffer()].shape[i]);
        limit = limit == ExprId::none ? extent : minimum(program_, limit, extent);
      }
      find_limit(node.operands[i].expr, var, limit, seen);
    }
  }

  /// `values` in terms of the final accumulators; empty if they are just those.
  constexpr Vector<ExprId> epilogue_of(const ReduceView& node, Vector<ExprId> values) {
    bool are_accumulators = values.size() == node.site.reducer.left.size();
    for (int i = 0; are_accumulators && i < values.size(); ++i) {
      are_accumulators = values[i] == node.sibling(program_, i);
    }
    if (are_accumulators) {
      return {};
    }
    const Vector<ExprId> accumulators = definition_.name_accumulators();
    const auto accumulator_of = [&](ExprId id) {
      return accumulators[ReduceView(graph_, id).accumulator()];
    };
    Replacer<decltype(accumulator_of)> replace{program_, accumulator_of};
    for (ExprId& value : values) {
      value = replace(value);
    }
    return values;
  }

  constexpr void lift_inside(Vector<ExprId>& terms) {
    ExprId& predicate = definition_.formula().predicate;
    if (predicate != ExprId::none) {
      predicate = lift(predicate);
      add_guard(predicate, true);
    }
    for (ExprId& term : terms) {
      term = lift(term);
    }
  }

  constexpr void add_guard(ExprId condition, bool truth, int level = 0) {
    const ExprNode& node = program_[condition];
    if (node.op == Op::logical_not) {
      add_guard(node.value(), !truth, level);
    } else if (node.op == (truth ? Op::logical_and : Op::logical_or) && level < shallow) {
      add_guard(node.lhs(), truth, level + 1);
      add_guard(node.rhs(), truth, level + 1);
    } else {
      guards_.push_back(truth ? condition : logical_not(program_, condition));
    }
  }

  /// Memoized, since expressions share nodes.
  constexpr bool has_reduction(ExprId id) {
    const ExprNode& node = program_[id];
    if (!node.reads || node.op == Op::reduce) {
      return node.reads;
    }
    if (contents_.get(id) == Contents::unknown) {
      bool found = false;
      for (const Operand& operand : node.operands) {
        found = found || has_reduction(operand.expr);
      }
      contents_.set(id, found ? Contents::reduction : Contents::no_reduction);
    }
    return contents_.get(id) == Contents::reduction;
  }

  /// What has been worked out under exactly the present guards is kept under this key.
  static constexpr Hash key_of(ExprId id, const Vector<ExprId>& guards) {
    Hash key = mix(1, static_cast<Hash>(id));
    for (const ExprId guard : guards) {
      key = mix(key, static_cast<Hash>(guard));
    }
    return key;
  }

  /// `id`, reading each of its reductions from a stage.
  constexpr ExprId lift(ExprId id) {
    if (!has_reduction(id) || program_.failed()) {
      return id;
    }
    const Hash key = key_of(id, guards_);
    if (lifted_.get(key) == ExprId::none) {
      if (++lifts_ > max_inlined_reads) {
        definition_.fail({"its reductions are shared by too many different guards; give each a ",
                          "compute of its own"});
      }
      lifted_.set(key, program_[id].op == Op::reduce ? read_from_stage(id) : lift_operands(id));
    }
    return lifted_.get(key);
  }

  constexpr ExprId lift_operands(ExprId id) {
    const ExprNode& node = program_[id];
    const int known = guards_.size();
    Vector<Operand> operands;
    for (const Operand& operand : node.operands) {
      if (node.guards() && !operands.empty()) {
        const bool runs_if_true = operands.size() == 1 && node.op != Op::logical_or;
        add_guard(operands[0].expr, runs_if_true);
      }
      operands.push_back({lift(operand.expr), operand.scale});
      guards_.truncate(known);
    }
    return rebuild(program_, node, operands);
  }

  constexpr ExprId read_from_stage(ExprId id) {
    const ReduceView node(graph_, id);
    FreeVariables used(graph_);
    used.visit(id);
    // A guard on other variables would only make the stage repeat its work for each of them.
    Vector<ExprId> guards;
    for (const ExprId guard : guards_) {
      FreeVariables in_guard(graph_);
      in_guard.visit(guard);
      if (in_guard.first_outside(used.vars) == VarId::none) {
        guards.push_back(guard);
      }
    }
    Vector<VarId> vars;
    Vector<ExprId> indices;
    for (const VarId var : definition_.variables()) {
      if (used.vars.contains(var)) {
        vars.push_back(var);
        indices.push_back(sub(program_, program_.use(var), program_[var].min));
      }
    }
    const int output = node.accumulator();
    const ExprId first = node.sibling(program_, 0);
    const Hash key = key_of(first, guards);
    if (stages_.get(key) == OperationId::none) {
      stages_.set(key, define_stage(first, vars, guards));
    }
    return definition_.read(stages_.get(key), indices, output);
  }

  /// Its axes stand for `vars`.
  constexpr OperationId define_stage(ExprId reduction, const Vector<VarId>& vars,
                                     const Vector<ExprId>& guards) {
    Vector<ExprId> shape;
    for (const VarId var : vars) {
      const ExprId extent = extent_of(program_, {program_[var].min, program_[var].max});
      shape.push_back(program_[extent].range.max < 0 ? program_.index(0) : extent);
    }
    const ReduceView node(graph_, reduction);
    Definition stage(graph_, graph_.unused_name(definition_.name() + "." + node.site.reducer.name),
                     shape, definition_.operation().where);
    Substitution substitute(program_);
    for (int i = 0; i < vars.size(); ++i) {
      substitute.bind(vars[i], add(program_, stage.axis(i), program_[vars[i]].min));
    }
    for (const ExprId guard : guards) {
      stage.where(substitute(guard));
    }
    Vector<ExprId> accumulators;
    for (int i = 0; i < node.site.reducer.left.size(); ++i) {
      accumulators.push_back(substitute(node.sibling(program_, i)));
    }
    ReductionPlacer placer(graph_, stage);
    placer.has_lifted_ = true;
    has_lifted_ = true;
    return placer.reduce_here(accumulators[0], accumulators, 0);
  }

  /// Finishes the definition. A tensor that only a lifted reduction reads is dropped from its
  /// inputs.
  constexpr OperationId conclude(const Vector<ExprId>& values, const Vector<ExprId>& results,
                                 Hash fingerprint) {
    definition_.formula().results = results;
    if (has_lifted_) {
      Vector<OperationId> kept;
      for (const OperationId input : definition_.formula().inputs) {
        if (!is_read_by_lifted(input)) {
          kept.push_back(input);
        }
      }
      definition_.formula().inputs = kept;
      definition_.note_reads(values);
    }
    return definition_.finish(values, fingerprint);
  }

  constexpr bool is_read_by_lifted(OperationId input) const {
    for (auto id = static_cast<int>(first_new_); id < static_cast<int>(graph_.next_id()); ++id) {
      if (graph_[static_cast<OperationId>(id)].formula.inputs.contains(input)) {
        return true;
      }
    }
    return false;
  }

  Graph& graph_;
  Program& program_;
  Definition& definition_;
  OperationId first_new_ = graph_.next_id();
  Vector<ExprId> found_;
  bool is_guarded_ = false;
  bool has_lifted_ = false;
  int lifts_ = 0;
  Vector<ExprId> guards_;  ///< The conditions that hold where the walk is
  IdMap<ExprId, Contents> contents_;
  IdMap<Hash, ExprId> lifted_;
  IdMap<Hash, OperationId> stages_;
};

/// Adds the tensor to the graph, after the stages that its reductions need.
constexpr OperationId finish_with_reductions(Graph& graph, Definition& definition,
                                             const Vector<ExprId>& values, Hash fingerprint) {
  return ReductionPlacer(graph, definition).finish(values, fingerprint);
}

}  // namespace weft::detail
