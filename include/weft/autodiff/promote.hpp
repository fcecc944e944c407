// Restates arithmetic on 16-bit floats in float, with no rounding between its steps, for use in
// gradients. A derivative can be far outside the range of float16 when the gradient that it leads
// to is not.
//
//   a * b + c  →  float(a) * float(b) + float(c)
//
// The forward pass is left as it is.
#pragma once

#include <weft/autodiff/derivatives.hpp>
#include <weft/autodiff/stages.hpp>

namespace weft::detail::autodiff {

/// The type in which gradients of a value of `type` are worked out and stored.
constexpr Type adjoint_type(Type type) { return is_half(type) ? Type::float32 : type; }

/// Conditions, casts and functions that jump keep the values that the forward pass gives them, so a
/// gradient follows the branch which that has taken.
class Promotion {
 public:
  constexpr explicit Promotion(Graph& graph) : graph_(graph), program_(graph.program) {}

  constexpr ExprId operator()(ExprId id) {
    if (!is_half(program_[id].type)) {
      return id;
    }
    if (results_.get(id) == ExprId::none) {
      results_.set(id, promote(id));
    }
    return results_.get(id);
  }

  /// An operand of `id`, as the promoted `id` sees it.
  constexpr ExprId operand(ExprId id, int position) {
    const ExprId own = program_[id].operands[position].expr;
    return is_continuous(program_[id]) ? (*this)(own) : as_rounded(own);
  }

  /// The same elements, in their `adjoint_type`.
  constexpr BufferId tensor(BufferId source) {
    if (!is_half(program_[source].type)) {
      return source;
    }
    const Name name = Name("promoted(") + program_[source].name.view() + ")";
    if (!graph_.has(name)) {
      const auto element = [&](const Vector<ExprId>& at) {
        return Vector<ExprId>{as_rounded(program_.load(source, at))};
      };
      graph_[define_stage(graph_, name, program_[source].shape, element)].prefers_inlining = true;
    }
    return graph_.output(graph_.named(name), 0);
  }

  /// Sends later reads of a pointwise stage to a promoted copy of it, if that saves a rounding.
  constexpr void recompute(const Operation& stage) {
    if (!stage.has_formula() || stage.reduces() || stage.scan != OperationId::none) {
      return;
    }
    for (int i = 0; i < stage.outputs.size() && !program_.failed(); ++i) {
      const ExprId value = stage.formula.values[i];
      if (const ExprId promoted = (*this)(value); promoted != as_rounded(value)) {
        const Name name = Name("unrounded(") + program_[stage.outputs[i]].name.view() + ")";
        // NOLINTNEXTLINE(misc-const-correctness): g++ 12 takes filling a const one for changing it.
        Terms terms{stage.axes, {}, {}, program_.boolean(true), ExprId::none};
        const Reducer sum = make_reducer(program_, Reduction::sum, Type::float32);
        const OperationId copy = reduction_stage(graph_, name, terms, sum, {promoted});
        graph_[copy].prefers_inlining = stage.prefers_inlining;
        copies_.set(stage.outputs[i], graph_.output(copy, 0));
      }
    }
  }

 private:
  static constexpr bool is_continuous(const ExprNode& node) {
    if (node.op == Op::math) {
      return !is_stepwise(node.function()) && node.function() != Math::fmod &&
             node.function() != Math::remainder;
    }
    return is_ring_operation(node.op) || node.op == Op::div || node.op == Op::min ||
           node.op == Op::max || node.op == Op::fma || node.op == Op::select;
  }

  constexpr ExprId as_rounded(ExprId id) const {
    return convert(program_, adjoint_type(program_[id].type), id);
  }

  constexpr ExprId promote(ExprId id) {
    const ExprNode& node = program_[id];
    const BufferId copy = node.op == Op::load ? copies_.get(node.buffer()) : BufferId::none;
    if (copy != BufferId::none) {
      return program_.load(copy, indices_of(node));
    }
    if (!is_continuous(node)) {
      return as_rounded(id);
    }
    Vector<Operand> operands;
    bool is_unchanged = node.op == Op::select;  // Which rounds nothing itself
    for (const Operand& each : node.operands) {
      operands.push_back({(*this)(each.expr), 1});
      is_unchanged = is_unchanged && operands.back().expr == as_rounded(each.expr);
    }
    return is_unchanged ? as_rounded(id)
                        : program_.intern(node.op, Type::float32, node.lanes, node.payload,
                                          operands.begin(), operands.size());
  }

  Graph& graph_;
  Program& program_;
  IdMap<ExprId, ExprId> results_;
  IdMap<BufferId, BufferId> copies_;
};

}  // namespace weft::detail::autodiff
