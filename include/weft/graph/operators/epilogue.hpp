// Epilogue fusion: merges a contraction and the elementwise stages after it into one stage.
//
//   C(i, j) = sum(A(i, k) * B(k, j), k);  D(i, j) = max(C(i, j), 0)
//   becomes  D(i, j) = max(sum(A(i, k) * B(k, j), k), 0)
//
// The merged stage can use every tiling of a contraction, while a separate consumer that computes
// the contraction at its own tiles can use only some.
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/graph/operators/use.hpp>

namespace weft::graph::detail {

class Epilogue {
  using ExprId = weft::detail::ExprId;
  using OperationId = weft::detail::OperationId;
  using Stage = weft::detail::Operation;
  using Untyped = weft::detail::Untyped;

 public:
  /// Requires: `product` is a sum, or is inlined.
  Epilogue(weft::detail::Graph& graph, const te::Tensor& product, const te::Tensor& result)
      : graph_(graph), program_(graph.program), product_(product.reflect(graph)), result_(result) {}

  /// The merged stage, if `result` reads the product only at its own indices; otherwise `result`.
  te::Tensor run() {
    const Stage& last = graph_[result_.reflect(graph_)];
    const Stage& product = graph_[product_];
    if (!product.reduces() || &last == &product || !last.prefers_inlining ||
        last.shape != product.shape) {
      return result_;
    }
    const te::Tensor joined = te::Builder(graph_).compute(
        {result_.name() + ".joined", {}}, result_.shape(), [&](const Values& at) {
          at_ = Untyped::extents(graph_, at);
          total_ = total(product);
          return Untyped::value(graph_, expanded(last, at_));
        });
    return is_pointwise_ ? joined : result_;
  }

 private:
  using Exprs = weft::detail::Vector<ExprId>;

  weft::detail::Substitution at_indices(const Stage& stage, const Exprs& indices) const {
    weft::detail::Substitution substitute(program_);
    for (int i = 0; i < indices.size(); ++i) {
      substitute.bind(stage.axes[i], indices[i]);
    }
    return substitute;
  }

  /// The product's element, as a reduction that has no stage yet.
  ExprId total(const Stage& product) const {
    weft::detail::Substitution substitute = at_indices(product, at_);
    List<te::ReduceAxis> over;
    for (const weft::detail::VarId var : product.formula.reduce_axes) {
      const te::Value last = Untyped::value(graph_, program_[var].max);
      over.push_back(te::Builder(graph_).reduce_axis(program_[var].name.view(), last + 1));
      substitute.bind(var, Untyped::expr(graph_, over.back()));
    }
    const te::Value term = Untyped::value(graph_, substitute(product.formula.values[0]));
    return Untyped::expr(graph_, cast(program_[product.outputs[0]].type, sum(term, over)));
  }

  ExprId expanded(const Stage& stage, const Exprs& indices) {
    weft::detail::LoadRewriter rewrite(program_, [&](ExprId load) { return read(load); });
    return rewrite(at_indices(stage, indices)(stage.formula.values[0]));
  }

  ExprId read(ExprId load) {
    const OperationId id = graph_.producer(program_[load].buffer());
    if (id < product_ || values_.get(load) != ExprId::none) {
      return id < product_ ? load : values_.get(load);
    }
    Exprs indices;
    for (const auto& operand : program_[load].operands) {
      indices.push_back(operand.expr);
    }
    ExprId value = load;
    if (id == product_) {
      is_pointwise_ = is_pointwise_ && indices == at_;
      value = total_;
    } else if (graph_[id].prefers_inlining) {
      value = expanded(graph_[id], indices);
    }
    values_.set(load, value);
    return value;
  }

  weft::detail::Graph& graph_;
  weft::detail::Program& program_;
  OperationId product_;
  te::Tensor result_;
  Exprs at_;
  ExprId total_ = ExprId::none;
  weft::detail::IdMap<ExprId, ExprId> values_;
  bool is_pointwise_ = true;
};

}  // namespace weft::graph::detail
