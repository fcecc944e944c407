// Keeps stray NaNs out of the gradient of a sum of products, and leaves it a sum of products. A
// test in each term would cost more than the term, so the factors are cleaned beforehand:
//
//   Σᵢ g[i, j] · x[i, k]  →  Σᵢ g[i, j] · x′[i, k]
//
// where x′ has 0 for each infinity or NaN of x that meets only zeros of g.
#pragma once

#include <weft/autodiff/adjoints.hpp>

namespace weft::detail::autodiff {

class Contraction {
 public:
  /// `seed` reads the adjoint of the reduction `stage`. `owner` ends the names of new stages.
  constexpr Contraction(Graph& graph, const Operation& stage, ExprId seed, const Name& owner)
      : graph_(graph),
        program_(graph.program),
        stage_(stage),
        seed_(seed),
        owner_(owner),
        exists_(program_[stage.reducer.merged[0]].op == Op::add &&
                program_.is_true(predicate_of(program_, stage)) &&
                is_product_of_reads(stage.formula.values[0])) {}

  constexpr bool exists() const { return exists_; }

  /// Requires: it exists, and `read_adjoint` comes from a sweep of its term that has kept stray
  /// NaNs.
  constexpr ReadAdjoint protect(ReadAdjoint read_adjoint) const {
    LoadCollector collector(program_);
    collector.visit(read_adjoint.value);
    if (collector.loads().size() < 2 || program_.failed()) {
      return read_adjoint;
    }
    if (is_tiled(read_adjoint.load, collector.loads())) {
      LoadRewriter clean(program_, [&](ExprId load) {
        return load == seed_ ? load : program_.load(cleaned(load), indices_of(program_[load]));
      });
      read_adjoint.value = clean(read_adjoint.value);
    } else {
      const Value contribution = Untyped::value(graph_, read_adjoint.value);
      read_adjoint.value = Untyped::expr(
          graph_, without_stray_nan(contribution, Untyped::value(graph_, seed_) == 0));
    }
    return read_adjoint;
  }

 private:
  constexpr Vector<VarId> variables_in(ExprId id) const {
    FreeVariables used(graph_);
    used.visit(id);
    return used.vars;
  }

  /// Whether it is a sum of axes or a broadcast one, which are cheap to solve for.
  constexpr bool is_regular(ExprId index) const {
    const ExprNode& node = program_[index];
    bool is = node.op == Op::variable || node.op == Op::affine ||
              (node.op == Op::min &&
               !(program_[node.lhs()].has_locals && program_[node.rhs()].has_locals));
    for (const Operand& operand : node.operands) {
      const ExprNode& part = program_[operand.expr];
      is = is && (part.op == Op::variable || !part.has_locals);
    }
    return !node.reads && (is || !node.has_locals);
  }

  /// Whether it is a read with a constant border.
  constexpr bool is_padded_read(const ExprNode& node) const {
    if (node.op != Op::select || program_[node.condition()].reads ||
        program_[node.if_false()].reads) {
      return false;
    }
    FreeVariables tested(graph_);
    tested.visit(node.condition());
    return tested.first_outside(variables_in(node.if_true())) == VarId::none;
  }

  constexpr bool is_product_of_reads(ExprId id, int level = 0) const {
    const ExprNode& node = program_[id];
    if (!node.reads) {
      return true;
    }
    bool is =
        level < shallow && (node.op == Op::load || node.op == Op::mul || node.op == Op::cast ||
                            node.op == Op::negate || is_padded_read(node));
    for (const Operand& operand : node.operands) {
      is = is && (node.op == Op::load ? is_regular(operand.expr)
                                      : is_product_of_reads(operand.expr, level + 1));
    }
    return is;
  }

  /// The axes of the stage that `load` does not depend on, along which its element is reused.
  constexpr Vector<VarId> reuse_axes(ExprId load) const {
    const Vector<VarId> followed = variables_in(load);
    Vector<VarId> axes;
    for (const VarId axis : stage_.axes) {
      if (!followed.contains(axis)) {
        axes.push_back(axis);
      }
    }
    return axes;
  }

  /// Whether the gradient of `target` is a sum in which each element of `factors` has several
  /// uses. If not, cleaning them costs as much as testing the terms.
  constexpr bool is_tiled(ExprId target, const Vector<ExprId>& factors) const {
    bool is =
        program_[target].operands.count < stage_.axes.size() + stage_.formula.reduce_axes.size();
    for (const ExprId factor : factors) {
      is = is && (factor == seed_ || !reuse_axes(factor).empty());
    }
    return is;
  }

  /// For each element of the tensor that `load` reads, the sum of the |g| that it meets.
  constexpr BufferId weights_of(ExprId load, const Name& name) const {
    Terms terms{{}, reuse_axes(load), {}, program_.boolean(true), ExprId::none};
    for (const VarId axis : stage_.axes) {
      if (!terms.over.contains(axis)) {
        terms.at.push_back(axis);
      }
    }
    const Reducer sum = make_reducer(program_, Reduction::sum, program_[seed_].type);
    const BufferId rows = graph_.output(reduction_stage(graph_, name + ".rows", terms, sum,
                                                        {call_math(program_, Math::fabs, seed_)}),
                                        0);
    const ExprId row = program_.load(rows, uses_of(program_, terms.at));
    const ExprId weight = convert(program_, adjoint_type(program_[load].type), row);
    Adjoints spread(graph_, name);
    spread.send({load, program_.boolean(true), weight}, variables_in(load), rows, row);
    const BufferId weights = spread.of(program_[load].buffer());
    Operation& made = graph_[graph_.producer(weights)];
    made.prefers_inlining = !made.reduces();
    return weights;
  }

  constexpr BufferId cleaned(ExprId load) const {
    const BufferId source = program_[load].buffer();
    if (!is_float(program_[source].type)) {
      return source;
    }
    const Text read{program_[source].name, Untyped::spelling(Untyped::value(graph_, load))};
    const Name name =
        Name("cleaned(") + read.view() + ") in " + stage_.name.view() + " for " + owner_;
    if (!graph_.has(name)) {
      const BufferId weights = weights_of(load, name);
      const auto element = [&](const Vector<ExprId>& at) {
        const Value own = Untyped::value(graph_, program_.load(source, at));
        const Value is_unused = Untyped::value(graph_, program_.load(weights, at)) == 0;
        return Vector<ExprId>{Untyped::expr(graph_, select(is_unused && !isfinite(own), 0, own))};
      };
      graph_[define_stage(graph_, name, program_[source].shape, element)].prefers_inlining = true;
    }
    return graph_.output(graph_.named(name), 0);
  }

  Graph& graph_;
  Program& program_;
  const Operation& stage_;
  ExprId seed_;
  Name owner_;
  bool exists_;
};

}  // namespace weft::detail::autodiff
