// The reverse sweep over one expression: applies the chain rule from its root back to its reads.
//
//   exp(A[i]) * B[i], with the adjoint g  →  A[i] gets g * B[i] * exp(A[i])
//                                            B[i] gets g * exp(A[i])
//
// Nodes are visited users first, so a shared one adds up its adjoints before it passes them on. An
// adjoint keeps the guards that its node was under, since its reads may be in range only there.
#pragma once

#include <cstdint>

#include <weft/autodiff/derivatives.hpp>
#include <weft/autodiff/promote.hpp>

namespace weft::detail::autodiff {

/// The adjoint of one read. Where `guard` is false, neither the read nor `value` may be evaluated.
struct ReadAdjoint {
  ExprId load;
  ExprId guard;
  ExprId value;
};

/// Whether a sweep applies `without_stray_nan`, or leaves plain products for its caller to protect.
enum class StrayNans : std::uint8_t { removed, kept };

/// What a `select` or a `max` does not take gets nothing, rather than 0 times what may be NaN.
class Sweep {
 public:
  /// `varies` has the tensors that depend on the input. `stage` is named in errors.
  constexpr Sweep(Graph& graph, Promotion& promoted, const IdMap<BufferId, bool>& varies,
                  const Text& stage, StrayNans stray_nans = StrayNans::removed)
      : graph_(graph),
        program_(graph.program),
        promoted_(promoted),
        varies_(varies),
        stage_(stage),
        stray_nans_(stray_nans) {}

  /// `root` gets `gradient` where `is_taken`. Gradients have the `adjoint_type` of their nodes.
  constexpr Vector<ReadAdjoint> run(ExprId root, ExprId guard, ExprId is_taken, ExprId gradient) {
    list(root);
    flows_.assign(order_.size(), {});
    send(root, {guard, is_taken, program_.boolean(false), gradient});
    Vector<ReadAdjoint> reads;
    for (int i = order_.size() - 1; i >= 0 && !program_.failed(); --i) {
      for (const Flow& flow : flows_[i]) {
        if (program_[order_[i]].op == Op::load) {
          reads.push_back({order_[i], flow.guard, masked_value(flow)});
        } else {
          pass_through(order_[i], flow);
        }
      }
    }
    return reads;
  }

 private:
  static constexpr int max_guards = 64;

  /// The adjoint of a node, under one guard.
  struct Flow {
    ExprId guard;
    ExprId is_taken;  ///< The conditions that guard no read. Flows that differ only in these merge.
    ExprId was_zero;  ///< Whether the value was 0 before one of its factors was applied
    ExprId value;
  };

  /// Whether the result is piecewise constant in that operand, so that its derivative is 0.
  static constexpr bool is_flat_in(const ExprNode& node, int operand) {
    return node.op == Op::math &&
           (is_stepwise(node.function()) || (node.function() == Math::copysign && operand == 1));
  }

  /// Lists the nodes that vary, operands first. Returns whether this one does.
  constexpr bool list(ExprId id) {
    const ExprNode& node = program_[id];
    if (!node.reads || !is_float(node.type)) {
      return false;
    }
    if (positions_.get(id) == 0) {
      bool varies = node.op == Op::load && varies_.get(node.buffer());
      for (int i = 0; i < node.operands.count; ++i) {
        varies = (!is_flat_in(node, i) && list(node.operands[i].expr)) || varies;
      }
      if (varies) {
        order_.push_back(id);
      }
      positions_.set(id, varies ? order_.size() : -1);
    }
    return positions_.get(id) > 0;
  }

  constexpr Value value_of(ExprId id) const { return Untyped::value(graph_, id); }

  constexpr ExprId any_of(ExprId a, ExprId b) const {
    return logical(program_, Op::logical_or, a, b, Guarding::no);
  }

  /// The value of the flow, with 0 where it is not taken or has a stray NaN.
  constexpr ExprId masked_value(const Flow& flow) const {
    ExprId value = flow.value;
    if (!program_.is_false(flow.was_zero)) {
      value = Untyped::expr(graph_, without_stray_nan(value_of(value), value_of(flow.was_zero)));
    }
    return choose(program_, flow.is_taken, value, program_.constant(program_[value].type, 0),
                  Guarding::no);
  }

  /// Requires: they have one guard. Past a read, no factor is left that could spoil a 0.
  constexpr Flow merged(const Flow& a, const Flow& b, bool is_at_read) const {
    if (a.is_taken == b.is_taken && a.was_zero == b.was_zero) {
      return {a.guard, a.is_taken, a.was_zero, add(program_, a.value, b.value)};
    }
    const ExprId first = masked_value(a);
    const ExprId is_taken = is_at_read ? program_.boolean(true) : any_of(a.is_taken, b.is_taken);
    return {a.guard, is_taken, program_.boolean(false), add(program_, first, masked_value(b))};
  }

  constexpr void send(ExprId id, const Flow& flow) {
    if (positions_.get(id) <= 0 || program_.failed()) {
      return;
    }
    Vector<Flow>& flows = flows_[positions_.get(id) - 1];
    for (Flow& known : flows) {
      if (known.guard == flow.guard) {
        known = merged(known, flow, program_[id].op == Op::load);
        return;
      }
    }
    flows.push_back(flow);
    if (flows.size() > max_guards) {
      program_.fail({"gradient: in ", stage_, ", one value is used under more than ", max_guards,
                     " different guards; give it a compute of its own"});
    }
  }

  constexpr void send_if(ExprId id, Flow flow, ExprId condition, bool guards) {
    ExprId& held = guards ? flow.guard : flow.is_taken;
    held =
        logical(program_, Op::logical_and, held, condition, guards ? Guarding::yes : Guarding::no);
    send(id, flow);
  }

  /// None unless the node is the greater or the lesser of its operands.
  constexpr ExprId first_wins_in(const ExprNode& node) const {
    const bool skips_nan =
        node.op == Op::math && (node.function() == Math::fmax || node.function() == Math::fmin);
    if (!skips_nan && node.op != Op::max && node.op != Op::min) {
      return ExprId::none;
    }
    const bool is_max = skips_nan ? node.function() == Math::fmax : node.op == Op::max;
    const ExprId wins =
        is_max ? less(program_, node.rhs(), node.lhs()) : less(program_, node.lhs(), node.rhs());
    // The first is also the result if it is a NaN that spreads, or the second one that is skipped.
    const ExprId tested = skips_nan ? node.rhs() : node.lhs();
    return any_of(wins, binary(program_, Op::not_equal, tested, tested));
  }

  constexpr void pass_through(ExprId id, const Flow& flow) {
    const ExprNode& node = program_[id];
    if (node.op == Op::select) {
      send_if(node.if_true(), flow, node.condition(), node.guards());
      send_if(node.if_false(), flow, logical_not(program_, node.condition()), node.guards());
    } else if (const ExprId first_wins = first_wins_in(node); first_wins != ExprId::none) {
      send_if(node.lhs(), flow, first_wins, false);
      send_if(node.rhs(), flow, logical_not(program_, first_wins), false);
    } else if (const int power = find_power_in_divisor(node); power >= 0) {
      send(node.lhs(), flow_to_operand(id, 0, flow));
      send_to_exponent(id, power, flow);
    } else {
      for (int i = 0; i < node.operands.count; ++i) {
        if (const ExprId operand = node.operands[i].expr;
            positions_.get(operand) > 0 && !is_flat_in(node, i)) {
          send(operand, flow_to_operand(id, i, flow));
        }
      }
    }
  }

  /// Which term of the divisor is the power, if the node is a / (c + eᵘ); or else -1.
  constexpr int find_power_in_divisor(const ExprNode& node) const {
    if (node.op != Op::div || program_[node.rhs()].op != Op::add) {
      return -1;
    }
    const ExprNode& sum = program_[node.rhs()];
    const int position = program_[sum.lhs()].reads ? 0 : 1;
    const ExprNode& term = program_[sum.operands[position].expr];
    const bool is_power = term.op == Op::math && term.function() == Math::exp;
    return is_power && !program_[sum.operands[1 - position].expr].reads ? position : -1;
  }

  /// Differentiates a / (c + eᵘ) by `u` in one step. Where eᵘ has underflowed to 0, `u` gets
  /// nothing, even if `a` is infinite.
  constexpr void send_to_exponent(ExprId id, int position, Flow flow) {
    const ExprId sum = program_[id].rhs();
    const Value power = value_of(promoted_.operand(sum, position));
    const Value constant = value_of(promoted_.operand(sum, 1 - position));
    const Value adjoint = through_logistic(point_at(id, flow.value), constant, power);
    const Value was_zero = value_of(flow.value) == 0;
    flow.was_zero = any_of(flow.was_zero, Untyped::expr(graph_, was_zero));
    flow.value = Untyped::expr(graph_, adjoint);
    const ExprId exponent = program_[program_[sum].operands[position].expr].value();
    send_if(exponent, flow, Untyped::expr(graph_, power != 0), false);
  }

  /// Whether the derivative by that operand depends on data, and so may be infinite or NaN.
  constexpr bool has_data_in_derivative(const ExprNode& node, int operand) const {
    if (node.op == Op::mul || node.op == Op::fma) {
      return operand < 2 && program_[node.operands[1 - operand].expr].reads;
    }
    return node.op == Op::math || (node.op == Op::div && program_[node.rhs()].reads);
  }

  constexpr Flow flow_to_operand(ExprId id, int operand, Flow flow) const {
    if (stray_nans_ == StrayNans::removed && has_data_in_derivative(program_[id], operand)) {
      flow.was_zero = any_of(flow.was_zero, Untyped::expr(graph_, value_of(flow.value) == 0));
    }
    flow.value = Untyped::expr(graph_, operand_adjoint(id, operand, flow.value));
    return flow;
  }

  constexpr Point point_at(ExprId id, ExprId gradient) const {
    const int second = program_[id].operands.count > 1 ? 1 : 0;
    return {value_of(promoted_.operand(id, 0)), value_of(promoted_.operand(id, second)),
            value_of(promoted_(id)), value_of(gradient)};
  }

  constexpr Value operand_adjoint(ExprId id, int operand, ExprId gradient) const {
    const ExprNode& node = program_[id];
    if (node.op == Op::cast) {
      return cast(adjoint_type(program_[node.value()].type), value_of(gradient));
    }
    const Point at = point_at(id, gradient);
    if (is_ring_operation(node.op) || node.op == Op::div || node.op == Op::fma) {
      return through_arithmetic(node.op, at, operand);
    }
    if (node.op != Op::math || node.function() == Math::tgamma) {
      program_.fail({"gradient: ", stage_, " uses ",
                     node.op == Op::math ? name_of(node.function()) : "reinterpret",
                     ", which has none"});
      return at.gradient;
    }
    return node.operands.count == 1 ? through_unary(node.function(), at)
                                    : through_binary(node.function(), at, operand == 0);
  }

  Graph& graph_;
  Program& program_;
  Promotion& promoted_;
  const IdMap<BufferId, bool>& varies_;
  const Text& stage_;
  StrayNans stray_nans_;
  Vector<ExprId> order_;
  IdMap<ExprId, int> positions_;  ///< In that, counting from 1; or -1
  Vector<Vector<Flow>> flows_;
};

}  // namespace weft::detail::autodiff
