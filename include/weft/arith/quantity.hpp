// Lets a pass write arithmetic on scalars and vectors alike as formulas.
#pragma once

#include <cstdint>

#include <weft/ir/literal.hpp>
#include <weft/ir/program.hpp>

namespace weft::detail {

/// An expression, or a number that takes the type and the lanes of the expression beside it.
/// Operators make nodes exactly as written, and guard nothing.
class Quantity {
 public:
  constexpr Quantity(Program& program, ExprId id) : program_(&program), id_(id) {}

  template <Number N>
  constexpr Quantity(N number) : number_(number) {}  // NOLINT(google-explicit-constructor)

  constexpr Program& program() const { return *program_; }
  constexpr ExprId id() const { return id_; }
  constexpr const ExprNode& node() const { return (*program_)[id_]; }
  constexpr Type type() const { return node().type; }

  /// `other`, or if that is a number, a constant like this expression.
  constexpr Quantity like(const Quantity& other) const {
    if (other.id_ != ExprId::none) {
      return other;
    }
    return with_bits(other.number_.as(type()).bits);
  }

  /// A constant like this expression.
  constexpr Quantity with_bits(std::int64_t bits) const {
    const Quantity scalar(
        *program_, program_->constant(type(), is_unsigned(type()) ? wrap(type(), bits) : bits));
    return node().lanes == 1 ? scalar : make(Op::broadcast, type(), {scalar.id_});
  }

  /// The same bits.
  constexpr Quantity as(Type type) const { return make(Op::reinterpret, type, {id_}); }
  constexpr Quantity bits() const { return as(integer_type(size_of(type()), true)); }

  /// The same value.
  constexpr Quantity to(Type type) const { return make(Op::cast, type, {id_}); }

  constexpr Quantity square_root() const {
    return make(Op::math, type(), {id_}, static_cast<std::int64_t>(Math::sqrt));
  }

  /// `*this * factor + addend`, rounded once.
  constexpr Quantity fused(const Quantity& factor, const Quantity& addend) const {
    return make(Op::fma, type(), {id_, like(factor).id_, like(addend).id_});
  }

  /// `select`, with this for its condition.
  constexpr Quantity picks(const Quantity& if_true, const Quantity& if_false) const {
    const Quantity& model = if_true.id_ == ExprId::none ? if_false : if_true;
    return make(Op::select, model.type(), {id_, model.like(if_true).id_, model.like(if_false).id_});
  }

#define WEFT_QUANTITY_OPERATOR(symbol, op)                                          \
  friend constexpr Quantity operator symbol(const Quantity& a, const Quantity& b) { \
    return combine(Op::op, a, b);                                                   \
  }
  WEFT_QUANTITY_OPERATOR(+, add)
  WEFT_QUANTITY_OPERATOR(-, sub)
  WEFT_QUANTITY_OPERATOR(*, mul)
  WEFT_QUANTITY_OPERATOR(/, div)
  WEFT_QUANTITY_OPERATOR(&, bit_and)
  WEFT_QUANTITY_OPERATOR(|, bit_or)
  WEFT_QUANTITY_OPERATOR(^, bit_xor)
  WEFT_QUANTITY_OPERATOR(<<, shift_left)
  WEFT_QUANTITY_OPERATOR(>>, shift_right)
  WEFT_QUANTITY_OPERATOR(<, less)
  WEFT_QUANTITY_OPERATOR(<=, less_equal)
#undef WEFT_QUANTITY_OPERATOR

  constexpr Quantity equals(const Quantity& other) const {
    return combine(Op::equal, *this, other);
  }

  /// NaN stays. With the constant second, this is one instruction.
  constexpr Quantity at_most(const Quantity& limit) const { return combine(Op::min, *this, limit); }

  constexpr Quantity at_least(const Quantity& limit) const {
    return combine(Op::max, *this, limit);
  }

  constexpr Quantity operator-() const { return make(Op::negate, type(), {id_}); }

 private:
  constexpr Quantity make(Op op, Type type, std::initializer_list<ExprId> operands,
                          std::int64_t payload = 0) const {
    return {*program_, program_->make(op, type, node().lanes, operands, payload)};
  }

  static constexpr Quantity combine(Op op, const Quantity& a, const Quantity& b) {
    const Quantity& model = a.id_ == ExprId::none ? b : a;
    return model.make(op, is_comparison(op) ? Type::boolean : model.type(),
                      {model.like(a).id_, model.like(b).id_});
  }

  Program* program_ = nullptr;
  ExprId id_ = ExprId::none;
  Literal number_;
};

}  // namespace weft::detail
