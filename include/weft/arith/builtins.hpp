// The named functions of both front ends: their types, and their meaning in the IR's operations.
//
// Saturating, widening and rounding arithmetic are expanded here, so no back end has to know them:
//
//   saturating_sub(a, b)  →  a - min(a, b)              (unsigned)
//   halving_add(a, b)     →  (a & b) + ((a ^ b) >> 1)
#pragma once

#include <cstdint>

#include <weft/arith/apply.hpp>
#include <weft/ir/math.hpp>

// Each list calls X(name) for the functions with that many operands.
#define WEFT_UNARY_BUILTINS(X) \
  X(isnan) X(isinf) X(isfinite) X(signbit) X(abs) X(popcount) X(countl_zero) X(countr_zero)
// clang-format off
#define WEFT_BINARY_BUILTINS(X)                                                         \
  X(absdiff) X(saturating_add) X(saturating_sub) X(halving_add) X(rounding_halving_add) \
  X(rounding_shift_right) X(dot_pairs) X(dot_quads) X(widening_add) X(widening_sub)     \
  X(widening_mul)
// clang-format on
#define WEFT_TERNARY_BUILTINS(X) X(rounding_mul_shift_right) X(fma)

#define WEFT_BUILTINS(X) \
  WEFT_UNARY_MATH(X)     \
  WEFT_BINARY_MATH(X) WEFT_UNARY_BUILTINS(X) WEFT_BINARY_BUILTINS(X) WEFT_TERNARY_BUILTINS(X)

namespace weft::detail {

#define WEFT_ENUMERATOR(name) name,
enum class Builtin : std::uint8_t { WEFT_BUILTINS(WEFT_ENUMERATOR) };
#undef WEFT_ENUMERATOR

struct BuiltinDescription {
  const char* name;
  int arity;
  bool is_math = false;
  Math math{};  ///< The function that it is, if it is one of those
};

#define WEFT_MATH(name) {#name, arity_of(Math::name), true, Math::name},
#define WEFT_UNARY(name) {#name, 1},
#define WEFT_BINARY(name) {#name, 2},
#define WEFT_TERNARY(name) {#name, 3},
// clang-format off
inline constexpr BuiltinDescription builtin_descriptions[] = {
    WEFT_UNARY_MATH(WEFT_MATH) WEFT_BINARY_MATH(WEFT_MATH) WEFT_UNARY_BUILTINS(WEFT_UNARY)
    WEFT_BINARY_BUILTINS(WEFT_BINARY) WEFT_TERNARY_BUILTINS(WEFT_TERNARY)};
// clang-format on
#undef WEFT_MATH
#undef WEFT_UNARY
#undef WEFT_BINARY
#undef WEFT_TERNARY

constexpr const BuiltinDescription& description_of(Builtin builtin) {
  return builtin_descriptions[static_cast<int>(builtin)];
}

constexpr const char* name_of(Builtin builtin) { return description_of(builtin).name; }
constexpr int arity_of(Builtin builtin) { return description_of(builtin).arity; }

/// Whether it asks a question about a float.
constexpr bool classifies(Builtin builtin) {
  return builtin == Builtin::isnan || builtin == Builtin::isinf || builtin == Builtin::isfinite ||
         builtin == Builtin::signbit;
}

constexpr bool has_wider_result(Builtin builtin) {
  return builtin == Builtin::widening_add || builtin == Builtin::widening_sub ||
         builtin == Builtin::widening_mul;
}

/// Whether it computes in a type of twice the width.
constexpr bool widens(Builtin builtin) {
  return has_wider_result(builtin) || builtin == Builtin::rounding_mul_shift_right;
}

/// Why `builtin` cannot work on values of `type`; empty if it can.
constexpr Text type_mistake(Builtin builtin, Type type) {
  const char* name = name_of(builtin);
  if (description_of(builtin).is_math || classifies(builtin) || builtin == Builtin::fma) {
    if (!is_float(type)) {
      return {name, " takes floats, but is given ", name_of(type), "; convert with cast"};
    }
  } else if (builtin == Builtin::abs) {
    if (type == Type::boolean) {
      return {"abs takes numbers, and a condition is not a number; convert it with cast"};
    }
  } else if (builtin == Builtin::dot_pairs && type != Type::int32) {
    return {"dot_pairs takes int32, but is given ", name_of(type), "; put two int16 in each"};
  } else if (builtin == Builtin::dot_quads && type != Type::int32) {
    return {"dot_quads takes int32, but is given ", name_of(type), "; put four bytes in each"};
  } else if (!is_integer(type) || type == Type::index) {
    return {name, " takes integer data, but is given ", name_of(type), "; convert with cast"};
  } else if (widens(builtin) && size_of(type) == 8) {
    return {name, " takes integers of up to 32 bits, since no type is wider than ", name_of(type)};
  }
  return {};
}

constexpr Type result_type(Builtin builtin, Type type) {
  if (classifies(builtin)) {
    return Type::boolean;
  }
  if (builtin == Builtin::absdiff) {
    return integer_type(size_of(type), true);
  }
  if (has_wider_result(builtin) && size_of(type) < 8) {
    return integer_type(2 * size_of(type), is_unsigned(type) && builtin != Builtin::widening_sub);
  }
  return type;
}

/// `id` as the value of `type` that is nearest to it. An infinity becomes finite.
constexpr ExprId saturate(Program& program, Type type, ExprId id) {
  const Type source = program[id].type;
  if (source == Type::boolean || type == Type::boolean || (is_float(source) && !is_float(type))) {
    return convert(program, type, id);
  }
  if (is_float(type)) {
    const Type working =
        source == Type::float64 || type == Type::float64 ? Type::float64 : Type::float32;
    const double largest = real_of(type, extreme_of(type, true) - 1);
    id = convert(program, working, id);
    id = maximum(program, id, program.constant(working, Literal(-largest).as(working).bits));
    id = minimum(program, id, program.constant(working, Literal(largest).as(working).bits));
    return convert(program, type, id);
  }
  const Range from = source == Type::uint64 ? Range{0, INT64_MAX} : range_of(source);
  const Range to = type == Type::uint64 ? Range{0, INT64_MAX} : range_of(type);
  if (to.min > from.min) {
    id = maximum(program, id, program.constant(source, to.min));
  }
  if (to.max < from.max || (source == Type::uint64 && type != source)) {
    id = minimum(program, id, program.constant(source, to.max));
  }
  return convert(program, type, id);
}

/// Why values of `from` cannot be read as `to`; empty if they can.
constexpr Text reinterpret_mistake(Type to, Type from) {
  if (size_of(to) == size_of(from) && to != Type::boolean && from != Type::boolean &&
      to != Type::index && from != Type::index) {
    return {};
  }
  return {"reinterpret takes two numeric element types of one size, but is given ", name_of(from),
          " and ", name_of(to), "; to convert the value, use cast"};
}

constexpr ExprId reinterpret_as(Program& program, Type type, ExprId id) {
  const ExprNode& node = program[id];
  if (node.type == type || (is_integer(type) && is_integer(node.type))) {
    return convert(program, type, id);
  }
  return node.op == Op::constant ? wrapped_constant(program, type, node.bits())
                                 : program.make(Op::reinterpret, type, 1, {id});
}

/// Arithmetic on one type of integer data, in which no step overflows unless the result does.
class IntegerRecipes {
 public:
  constexpr IntegerRecipes(Program& program, Type type, int lanes = 1)
      : program_(program), type_(type), lanes_(lanes) {}

  /// Clamps `b` to the room that `a` leaves in the type, so the sum cannot wrap.
  constexpr ExprId saturating_add(ExprId a, ExprId b) {
    if (is_unsigned(type_)) {
      return apply(Op::add, a, apply(Op::min, b, apply(Op::sub, extreme(true), a)));
    }
    const ExprId least = apply(Op::sub, extreme(false), with(Op::min, a, 0));
    const ExprId most = apply(Op::sub, extreme(true), with(Op::max, a, 0));
    return apply(Op::add, a, apply(Op::min, apply(Op::max, b, least), most));
  }

  /// Clamps `b` likewise, so the difference cannot wrap.
  constexpr ExprId saturating_sub(ExprId a, ExprId b) {
    if (is_unsigned(type_)) {
      return apply(Op::sub, a, apply(Op::min, a, b));
    }
    const ExprId least = apply(Op::sub, with(Op::max, a, -1), extreme(true));
    const ExprId most = apply(Op::sub, with(Op::min, a, -1), extreme(false));
    return apply(Op::sub, a, apply(Op::min, apply(Op::max, b, least), most));
  }

  /// By `a + b = 2 (a & b) + (a ^ b) = 2 (a | b) - (a ^ b)`.
  constexpr ExprId mean(ExprId a, ExprId b, bool rounds_up) {
    const ExprId half = with(Op::shift_right, apply(Op::bit_xor, a, b), 1);
    if (rounds_up) {
      return apply(Op::sub, apply(Op::bit_or, a, b), half);
    }
    return apply(Op::add, apply(Op::bit_and, a, b), half);
  }

  /// Rounds half up by adding the last bit that is shifted out. Adding half before the shift could
  /// overflow.
  constexpr ExprId rounding_shift(ExprId a, ExprId count) {
    const ExprId last = with(Op::bit_and, apply(Op::shift_right, a, with(Op::sub, count, 1)), 1);
    const ExprId rounded = apply(Op::add, apply(Op::shift_right, a, count), last);
    return choose(program_, with(Op::equal, count, 0), a, rounded, Guarding::no);
  }

  /// A population count in shifts and masks. To count leading or trailing zeros, it first makes a
  /// mask of them. Requires: the type is unsigned.
  constexpr ExprId count_bits(Builtin builtin, ExprId x) {
    const int width = 8 * size_of(type_);
    if (builtin == Builtin::countr_zero) {
      x = apply(Op::bit_and, with(Op::bit_xor, x, -1), with(Op::sub, x, 1));
    } else if (builtin == Builtin::countl_zero) {
      for (int reach = 1; reach < width; reach *= 2) {
        x = apply(Op::bit_or, x, with(Op::shift_right, x, reach));
      }
      x = with(Op::bit_xor, x, -1);
    }
    // Each round adds neighbouring fields, and doubles their width.
    for (int field = 1; field < width; field *= 2) {
      const auto mask = static_cast<std::int64_t>(UINT64_MAX / ((std::uint64_t{1} << field) + 1));
      const ExprId upper = with(Op::bit_and, with(Op::shift_right, x, field), mask);
      x = apply(Op::add, upper, with(Op::bit_and, x, mask));
    }
    return x;
  }

 private:
  constexpr ExprId apply(Op op, ExprId a, ExprId b) { return binary(program_, op, a, b); }

  constexpr ExprId with(Op op, ExprId a, std::int64_t b) { return apply(op, a, constant(b)); }

  constexpr ExprId extreme(bool highest) { return constant(extreme_of(type_, highest)); }

  constexpr ExprId constant(std::int64_t value) {
    const ExprId scalar = wrapped_constant(program_, type_, value);
    return lanes_ == 1 ? scalar : program_.make(Op::broadcast, type_, lanes_, {scalar});
  }

  Program& program_;
  Type type_;
  int lanes_;
};

constexpr ExprId call_math(Program& program, Math function, ExprId a, ExprId b = ExprId::none) {
  const Operand operands[] = {{a, 1}, {b, 1}};
  return program.intern(Op::math, program[a].type, 1, static_cast<std::int64_t>(function),
                        &operands[0], arity_of(function));
}

constexpr ExprId classify(Program& program, Builtin builtin, ExprId x) {
  const Type type = program[x].type;
  if (builtin == Builtin::isnan) {
    return binary(program, Op::not_equal, x, x);
  }
  if (builtin == Builtin::signbit) {
    const Type bits = integer_type(size_of(type), false);
    const ExprId pattern = reinterpret_as(program, bits, x);
    return less(program, pattern, program.constant(bits, 0));
  }
  const ExprId size = call_math(program, Math::fabs, x);
  return binary(program, builtin == Builtin::isinf ? Op::equal : Op::less, size,
                program.constant(type, extreme_of(type, true)));
}

constexpr ExprId widened(Program& program, Builtin builtin, Op op, ExprId a, ExprId b) {
  const Type wide = result_type(builtin, program[a].type);
  const ExprId first = convert(program, wide, a);
  return binary(program, op, first, convert(program, wide, b));
}

/// Requires: the operands have one type, which suits `builtin`.
constexpr ExprId apply_builtin(Program& program, Builtin builtin, const Vector<ExprId>& operands) {
  const ExprId a = operands[0];
  const ExprId b = operands[operands.size() > 1 ? 1 : 0];
  const Type type = program[a].type;
  const Type as_unsigned = integer_type(size_of(type), true);
  IntegerRecipes integers(program, type, program[a].lanes);
  switch (builtin) {
    case Builtin::abs:
      if (is_float(type)) {
        return call_math(program, Math::fabs, a);
      }
      return is_unsigned(type) ? a : maximum(program, a, negate(program, a));
    case Builtin::popcount:
    case Builtin::countl_zero:
    case Builtin::countr_zero:
      return convert(program, type,
                     IntegerRecipes(program, as_unsigned)
                         .count_bits(builtin, convert(program, as_unsigned, a)));
    case Builtin::absdiff: {
      const ExprId greatest = maximum(program, a, b);
      return convert(program, as_unsigned, sub(program, greatest, minimum(program, a, b)));
    }
    case Builtin::saturating_add:
      return integers.saturating_add(a, b);
    case Builtin::saturating_sub:
      return integers.saturating_sub(a, b);
    case Builtin::halving_add:
    case Builtin::rounding_halving_add:
      return integers.mean(a, b, builtin == Builtin::rounding_halving_add);
    case Builtin::rounding_shift_right:
      return integers.rounding_shift(a, b);
    case Builtin::widening_add:
      return widened(program, builtin, Op::add, a, b);
    case Builtin::widening_sub:
      return widened(program, builtin, Op::sub, a, b);
    case Builtin::widening_mul:
      return widened(program, builtin, Op::mul, a, b);
    case Builtin::rounding_mul_shift_right: {
      const ExprId product = widened(program, Builtin::widening_mul, Op::mul, a, b);
      const Type wide = program[product].type;
      const ExprId count = convert(program, wide, operands[2]);
      return saturate(program, type, IntegerRecipes(program, wide).rounding_shift(product, count));
    }
    case Builtin::dot_pairs:
      return program.make(Op::dot_pairs, type, 1, {a, b, program.constant(type, 0)});
    case Builtin::dot_quads:
      return program.make(Op::dot_quads, type, 1, {a, b, program.constant(type, 0)});
    case Builtin::fma:
      return program.make(Op::fma, type, 1, {a, b, operands[2]});
    default:
      return classifies(builtin) ? classify(program, builtin, a)
                                 : call_math(program, description_of(builtin).math, a, b);
  }
}

}  // namespace weft::detail
