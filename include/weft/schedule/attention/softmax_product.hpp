// Recognises attention by its structure: a product whose left factor is the softmax of another.
//
//   out[.., i, c] = f(Σ j: exp(s(i, j) - M[i]) * V(j, c), Σ j: exp(s(i, j) - M[i]))
//
// `s` is an elementwise function of one product Σ d: Q(i, d) * K(j, d), and `M` is the maximum of
// `s` over j. The match looks through elementwise stages and through conversions between floats.
#pragma once

#include <weft/arith/interval.hpp>
#include <weft/arith/rewrite.hpp>
#include <weft/schedule/legality.hpp>

namespace weft::detail {

/// Its expressions are in the axes of the stage, in its reduce axis, and in `depth`.
struct SoftmaxProduct {
  ExprId query = ExprId::none;  ///< These three are 16-bit floats.
  ExprId key = ExprId::none;
  ExprId value = ExprId::none;
  VarId depth = VarId::none;
  ExprId score = ExprId::none;    ///< In terms of `dot`
  ExprId dot = ExprId::none;      ///< Stands for the sum of the products of a query and a key.
  ExprId maximum = ExprId::none;  ///< The load of `M`
  Vector<ExprId> totals{};        ///< The loads of sums of the exponentials
  ExprId result = ExprId::none;   ///< `f`, in terms of those and of the stage's accumulator

  constexpr bool exists() const { return result != ExprId::none; }
};

/// The formula of the stage that `load` reads, at that element.
constexpr Formula formula_at(ScheduleState& state, ExprId load, VarId reduce_axis = VarId::none) {
  const ExprNode& node = state.program[load];
  const OperationId source = state.producer(node.buffer());
  Formula formula = state.stage(source).formula;
  Substitution substitute(state.program);
  for (int i = 0; i < node.operands.count; ++i) {
    substitute.bind(state[source].axes[i], node.index(i));
  }
  if (reduce_axis != VarId::none) {
    substitute.bind(formula.reduce_axes[0], state.program.use(reduce_axis));
  }
  map_formula(formula, substitute);
  return formula;
}

/// `id`, with `value` in place of the load `from`.
constexpr ExprId with_load(Program& program, ExprId id, ExprId from, ExprId value) {
  LoadRewriter replace(program, [&](ExprId load) { return load == from ? value : load; });
  return replace(id);
}

/// What `load` reads of a reduction with one accumulator, if that accumulator ends as `total`.
constexpr ExprId result_at(ScheduleState& state, ExprId load, ExprId total) {
  const Operation& source = state[state.producer(state.program[load].buffer())];
  if (source.accumulators.empty()) {
    return total;
  }
  return with_load(state.program, formula_at(state, load).results[0],
                   state.program.load(source.accumulators[0], {}), total);
}

class SoftmaxMatcher {
 public:
  constexpr SoftmaxMatcher(ScheduleState& state, OperationId id)
      : state_(state), program_(state.program), id_(id), operation_(state[id]) {}

  constexpr SoftmaxProduct run() {
    const Formula& formula = state_.stage(id_).formula;
    if (!is_plain_reduction(id_, Op::add) || operation_.axes.size() < 2 ||
        operation_.axes.size() + 2 > max_rank || formula.results.size() != 1 ||
        !is_half(program_[formula.results[0]].type)) {
      return {};
    }
    keys_ = formula.reduce_axes[0];
    const ExprNode& term = program_[peeled(formula.values[0])];
    const bool matches = term.op == Op::mul &&
                         (match_term(term.lhs(), term.rhs()) || match_term(term.rhs(), term.lhs()));
    if (!matches) {
      return {};
    }
    return found_;
  }

 private:
  constexpr VarId row() const { return operation_.axes[operation_.axes.size() - 2]; }
  constexpr VarId column() const { return operation_.axes.back(); }

  constexpr bool depends(ExprId id, VarId var) const { return depends_on(program_, id, var); }

  /// Whether at most `compute_inline` or `compute_root` has been called on the stage.
  constexpr bool is_untouched(OperationId id) const {
    const StageState& stage = state_.stage(id);
    return state_[id].kind == OperationKind::compute && state_[id].scan == OperationId::none &&
           state_[id].outputs.size() == 1 && stage.relations.empty() && stage.settings.empty() &&
           !stage.is_bound && stage.host_loop == AxisId::none && !has_attached_stages(state_, id);
  }

  constexpr OperationId source_of(ExprId load) const {
    return program_[load].op == Op::load ? state_.producer(program_[load].buffer())
                                         : OperationId::none;
  }

  /// Whether it combines floats with `op`, along one axis that starts at 0.
  constexpr bool is_plain_reduction(OperationId id, Op op) const {
    const Formula& formula = state_.stage(id).formula;
    const Reducer& reducer = state_[id].reducer;
    if (!is_untouched(id) || reducer.merged.size() != 1 || reducer.is_ordered ||
        formula.reduce_axes.size() != 1 || formula.predicate != ExprId::none ||
        program_[reducer.merged[0]].type != Type::float32) {
      return false;
    }
    const std::int64_t identity = op == Op::add ? 0 : extreme_of(Type::float32, false);
    return reducer.merged[0] == binary(program_, op, program_.use(reducer.left[0]),
                                       program_.use(reducer.right[0])) &&
           program_.is_constant(reducer.identity[0], identity) &&
           program_.is_constant(program_[formula.reduce_axes[0]].min, 0);
  }

  constexpr bool is_elementwise(ExprId load) const {
    return is_untouched(source_of(load)) && !state_[source_of(load)].reduces();
  }

  /// `id`, less its outer conversions and elementwise stages. With `stops_at_half`, that ends at
  /// the first 16-bit float.
  constexpr ExprId peeled(ExprId id, bool stops_at_half = false) {
    while (!stops_at_half || !is_half(program_[id].type)) {
      if (const ExprNode& node = program_[id];
          node.op == Op::cast && is_float(node.type) && is_float(program_[node.value()].type)) {
        id = node.value();
      } else if (is_elementwise(id)) {
        id = formula_at(state_, id).values[0];
      } else {
        break;
      }
    }
    return id;
  }

  /// `id`, with all elementwise stages inlined.
  constexpr ExprId expanded(ExprId id) {
    if (!program_[id].reads) {
      return id;
    }
    if (expansions_.get(id) == ExprId::none) {
      auto expand = [&](ExprId operand) { return expanded(operand); };
      const ExprId mapped = map_simplified(program_, id, expand);
      const ExprId result =
          is_elementwise(mapped) ? expanded(formula_at(state_, mapped).values[0]) : mapped;
      expansions_.set(id, result);
    }
    return expansions_.get(id);
  }

  /// Whether `load` reads a reduction of `term` over the keys, of the same element in all columns.
  constexpr bool reduces_keys(ExprId load, Op op, ExprId term) {
    const OperationId source = source_of(load);
    return is_plain_reduction(source, op) && !depends(load, keys_) && !depends(load, column()) &&
           program_[state_.stage(source).formula.reduce_axes[0]].max == program_[keys_].max &&
           expanded(formula_at(state_, load, keys_).values[0]) == term;
  }

  constexpr bool match_term(ExprId weight, ExprId value) {
    found_ = {.value = peeled(value, true)};
    if (!is_half(program_[found_.value].type) || depends(found_.value, row())) {
      return false;
    }
    // A softmax has scaled its exponentials already, by something that is the same for all keys.
    ExprId power = peeled(weight);
    const ExprId accumulator = program_.load(operation_.accumulators[0], {});
    ExprId total = accumulator;
    if (const ExprNode& node = program_[power]; node.op == Op::mul || node.op == Op::div) {
      const bool is_swapped = node.op == Op::mul && depends(node.rhs(), keys_);
      const ExprId scale = is_swapped ? node.lhs() : node.rhs();
      if (node.type != Type::float32 || depends(scale, keys_)) {
        return false;
      }
      const ExprId has_keys = at_most(program_, program_.index(0), program_[keys_].max);
      total =
          choose(program_, has_keys, binary(program_, node.op, accumulator, scale), accumulator);
      power = peeled(is_swapped ? node.rhs() : node.lhs());
    }
    power = expanded(power);
    if (!match_power(program_[power])) {
      return false;
    }
    found_.result =
        expanded(with_load(program_, state_.stage(id_).formula.results[0], accumulator, total));
    for (const ExprId load : loads_of(found_.result)) {
      if (reduces_keys(load, Op::add, power)) {
        found_.totals.push_back(load);
      }
    }
    return true;
  }

  constexpr bool match_power(const ExprNode& power) {
    if (power.op != Op::math || power.function() != Math::exp || power.type != Type::float32 ||
        program_[power.value()].op != Op::sub) {
      return false;
    }
    const ExprId score = program_[power.value()].lhs();
    found_.maximum = program_[power.value()].rhs();
    if (depends(score, column()) || !reduces_keys(found_.maximum, Op::max, score)) {
      return false;
    }
    for (const ExprId load : loads_of(score)) {
      if (is_plain_reduction(source_of(load), Op::add) && is_in_range(program_[load]) &&
          match_dot(load)) {
        found_.dot = program_.load(program_.add_buffer({.name = {"dot"}}), {});
        found_.score = with_load(program_, score, load, result_at(state_, load, found_.dot));
        return true;
      }
    }
    return false;
  }

  constexpr bool match_dot(ExprId load) {
    const Formula formula = formula_at(state_, load);
    const ExprNode& product = program_[peeled(formula.values[0])];
    if (product.op != Op::mul) {
      return false;
    }
    const ExprId first = peeled(product.lhs(), true);
    const ExprId second = peeled(product.rhs(), true);
    const bool is_swapped = depends(first, keys_);
    found_.query = is_swapped ? second : first;
    found_.key = is_swapped ? first : second;
    found_.depth = formula.reduce_axes[0];
    return is_half(program_[first].type) && program_[first].type == program_[second].type &&
           !depends(found_.query, keys_) && !depends(found_.key, row());
  }

  /// The product will be computed even where a mask would have spared its load.
  constexpr bool is_in_range(const ExprNode& load) const {
    bool is = true;
    for (int i = 0; i < load.operands.count; ++i) {
      is = is && proves_nonnegative(program_, load.index(i)) &&
           proves_less(program_, load.index(i), program_[load.buffer()].shape[i]);
    }
    return is;
  }

  constexpr Vector<ExprId> loads_of(ExprId id) const {
    LoadCollector collector(program_);
    collector.visit(id);
    return collector.loads();
  }

  ScheduleState& state_;
  Program& program_;
  OperationId id_;
  const Operation& operation_;
  VarId keys_ = VarId::none;  ///< The stage's reduce axis
  SoftmaxProduct found_;
  IdMap<ExprId, ExprId> expansions_;
};

}  // namespace weft::detail
