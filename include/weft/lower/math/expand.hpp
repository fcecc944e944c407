// Expands the hot maths functions and the casts of 16-bit floats into plain operations.
//
//   rsqrt(x)           →  1 / sqrt(x)
//   exp(x)             →  a range reduction and a polynomial (fitted_math.hpp)
//   float(bfloat16 x)  →  the bits of x, shifted left by 16 (isa/half_casts.hpp)
//
// A call of libm would not vectorize. And since every back end gets the same expansion, none needs
// a version of its own, and scalars and vectors agree.
#pragma once

#include <weft/ir/function.hpp>
#include <weft/ir/visit.hpp>
#include <weft/isa/instructions.hpp>
#include <weft/lower/math/fitted_math.hpp>
#include <weft/lower/math/promote_halves.hpp>
#include <weft/lower/math/trigonometry.hpp>
#include <weft/target/gpu.hpp>
#include <weft/target/target.hpp>

namespace weft::detail {

/// CUDA's library has these inline, and makes use of the GPU's special instructions.
inline constexpr EnumSet<Math> better_on_gpu{
    Math::exp, Math::exp2, Math::expm1, Math::log2, Math::log1p, Math::erfc, Math::pow,
    Math::sin, Math::cos,  Math::tan,   Math::atan, Math::atan2, Math::hypot};

class Expander {
 public:
  constexpr Expander(Program& program, const Target& target, bool keeps_casts = false)
      : program_(program),
        sets_(instruction_sets_of(target)),
        has_fma_(target.has_fma),
        is_for_gpu_(target.is_gpu()),
        has_halves_(has_halves(program) && !keeps_casts) {}

  constexpr ExprId operator()(ExprId id) {
    if (!has_halves_ && !program_[id].costly) {
      return id;
    }
    ExprId result = results_.get(id);
    if (result == ExprId::none) {
      result = expand_node(map_verbatim(program_, id, *this));
      results_.set(id, result);
    }
    return result;
  }

 private:
  WEFT_NOINLINE constexpr ExprId expand_node(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.op == Op::math && is_expanded(node.function())) {
      return expand_call(id, node);
    }
    if (node.op != Op::cast || !has_halves_) {
      return id;
    }
    const Quantity x(program_, node.value());
    if (node.type == Type::float16 &&
        has_instruction(MachineOp::round_f32_f16, node.lanes, sets_)) {
      const ExprId bits = call_machine_op(program_, MachineOp::round_f32_f16, {x.id()});
      return Quantity(program_, bits).as(Type::float16).id();
    }
    if (x.type() == Type::float16 && has_instruction(MachineOp::widen_f16_f32, node.lanes, sets_)) {
      return call_machine_op(program_, MachineOp::widen_f16_f32, {x.bits().id()});
    }
    if (is_half(node.type)) {
      return expansions::float_to_half(x, node.type).id();
    }
    return is_half(x.type()) ? expansions::half_to_float(program_, x).id() : id;
  }

  constexpr ExprId expand_call(ExprId id, const ExprNode& node) const {
    const Quantity x(program_, node.value());
    const Quantity y(program_, node.operands[node.operands.count - 1].expr);
    const auto in_general = [&] {
      const bool stays = is_for_gpu_ && better_on_gpu.contains(node.function());
      return stays ? Quantity(program_, id) : expand_math(node.function(), x, y);
    };
    const ExprNode& exponent = program_[program_.without_broadcast(y.id())];
    if (node.function() == Math::pow && exponent.op == Op::constant) {
      return expansions::constant_power(x, real_of(exponent.type, exponent.bits()), in_general)
          .id();
    }
    return in_general().id();
  }

  constexpr Quantity expand_math(Math function, const Quantity& x, const Quantity& y) const {
    const expansions::FittedMath fitted(x.type(), has_fma_);
    const expansions::Trigonometry trigonometry(x.type(), has_fma_);
    switch (function) {
      case Math::rsqrt:
        return 1 / x.square_root();
      case Math::fabs:
        return expansions::fabs(x);
      case Math::floor:
        return expansions::floor(x);
      case Math::ceil:
        return expansions::ceil(x);
      case Math::trunc:
        return expansions::trunc(x);
      case Math::round:
        return expansions::round(x);
      case Math::rint:
        return expansions::rint(x);
      case Math::exp:
        return fitted.exp(x);
      case Math::log:
        return fitted.log(x);
      case Math::tanh:
        return fitted.tanh(x);
      case Math::erf:
        return fitted.erf(x);
      case Math::exp2:
        return fitted.exp2(x);
      case Math::expm1:
        return fitted.expm1(x);
      case Math::log2:
        return fitted.log2(x);
      case Math::log1p:
        return fitted.log1p(x);
      case Math::erfc:
        return fitted.erfc(x);
      case Math::pow:
        return fitted.pow(x, y);
      case Math::sin:
      case Math::cos:
      case Math::tan:
        return trigonometry.circular(function, x);
      case Math::atan:
        return trigonometry.atan(x);
      case Math::atan2:
        return trigonometry.atan2(x, y);
      case Math::hypot:
        return trigonometry.hypot(x, y);
      case Math::copysign:
        return expansions::copysign(x, y);
      default:
        return expansions::fmin_or_fmax(function, x, y);
    }
  }

  Program& program_;
  InstructionSets sets_;
  bool has_fma_;
  bool is_for_gpu_;
  bool has_halves_;
  IdMap<ExprId, ExprId> results_;
};

/// A GPU has instructions for the casts, but the host may not, and that computes a launch's grid.
constexpr StmtId expand_for_gpu(Program& program, StmtId id, Expander& on_host, Expander& on_device,
                                bool is_in_launch = false) {
  if (id == StmtId::none) {
    return id;
  }
  StmtNode node = program[id];
  const bool is_grid = is_launched(node.loop_kind);
  Expander& expander = is_in_launch && !is_grid ? on_device : on_host;
  node.operand = node.operand == ExprId::none ? node.operand : expander(node.operand);
  node.target = node.target == ExprId::none ? node.target : expander(node.target);
  Vector<StmtId> children;
  for (const StmtId child : node.children) {
    children.push_back(expand_for_gpu(program, child, on_host, on_device, is_in_launch || is_grid));
  }
  return remake(program, node, children);
}

/// Requires: `promote_halves` has run.
constexpr StmtId expand(Program& program, const Target& target, StmtId body) {
  // A search costs less than a rewrite that changes nothing.
  bool is_needed = has_halves(program);
  for_each_stmt(program, body, [&](const StmtNode& node) {
    is_needed = is_needed || program[node.operand].costly || program[node.target].costly;
  });
  Expander expander(program, target);
  if (is_needed && is_ampere_or_later(target)) {
    Expander on_device(program, target, true);
    return expand_for_gpu(program, body, expander, on_device);
  }
  return is_needed ? map_expressions(program, body, expander) : body;
}

constexpr void expand_invariants(Program& program, const Target& target, Function& function) {
  HalfPromoter promoter(program);
  Expander expander(program, target);
  const bool promotes = has_halves(program);
  auto rewrite = [&](ExprId id) { return expander(promotes ? promoter(id) : id); };
  map_invariants(program, function, rewrite);
}

}  // namespace weft::detail
