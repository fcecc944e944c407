// What each machine instruction computes, as a *recipe* in plain IR.
//
// A recipe has three uses. Lowering looks for it in a program, and puts the instruction in its
// place. The interpreter evaluates it. And emitted source falls back on it, on a processor that
// lacks the instruction. A recipe suits any number of lanes.
#pragma once

#include <cstdint>
#include <string_view>

#include <weft/arith/builtins.hpp>
#include <weft/arith/quantity.hpp>
#include <weft/ir/lane_list.hpp>
#include <weft/isa/half_casts.hpp>

namespace weft::detail {

/// The operands of a recipe, of which it uses as many as it has, and the type of its result.
struct Ingredients {
  Quantity a;
  Quantity b;
  Quantity c;
  Type result;
};

/// A call of the machine operation `key`. The operands decide how many lanes it has.
constexpr ExprId call_by_key(Program& program, const char* key, Type result,
                             const Vector<ExprId>& operands) {
  Vector<Operand> list;
  for (const ExprId operand : operands) {
    list.push_back({operand, 1});
  }
  const auto label = static_cast<std::int64_t>(program.add_label({key}));
  return program.intern(Op::machine_op, result, program[operands[0]].lanes, label, list.begin(),
                        list.size());
}

namespace recipes {

constexpr Quantity convert(const Ingredients& in) { return in.a.to(in.result); }
constexpr Quantity multiply(const Ingredients& in) { return in.a * in.b; }

constexpr Quantity shift_left(const Ingredients& in) { return in.a << in.b; }
constexpr Quantity shift_right(const Ingredients& in) { return in.a >> in.b; }

constexpr Quantity saturate(const Ingredients& in) {
  const Range range = range_of(in.result);
  return in.a.at_least(range.min).at_most(range.max).to(in.result);
}

constexpr Quantity pick_less(const Ingredients& in) { return (in.a < in.b).picks(in.a, in.b); }
constexpr Quantity pick_greater(const Ingredients& in) { return (in.b < in.a).picks(in.a, in.b); }

/// All ones if either operand is NaN, and otherwise 0.
constexpr Quantity unordered(const Ingredients& in) {
  const Quantity zero = in.a.as(integer_type(size_of(in.result), false)).like(0);
  const Quantity for_second = in.b.equals(in.b).picks(zero, -1);
  return in.a.equals(in.a).picks(for_second, -1).as(in.result);
}

constexpr Quantity widen_float16(const Ingredients& in) {
  return expansions::float16_bits_to_float(in.a.to(Type::int32));
}

constexpr Quantity round_to_float16(const Ingredients& in) {
  return expansions::float_to_float16_bits(in.a);
}

/// The same form as the named function has, so that lowering finds that.
template <Builtin builtin>
constexpr Quantity named(const Ingredients& in) {
  Program& program = in.a.program();
  return {program, apply_builtin(program, builtin, {in.a.id(), in.b.id()})};
}

constexpr Quantity multiply_high(const Ingredients& in) {
  const Type wide = integer_type(2 * size_of(in.result), is_unsigned(in.result));
  return ((in.a.to(wide) * in.b.to(wide)) >> 8 * size_of(in.result)).to(in.result);
}

/// The product of two numbers in Q15, rounded to the nearest.
constexpr Quantity multiply_q15(const Ingredients& in) {
  return ((in.a.to(Type::int32) * in.b.to(Type::int32) + (1 << 14)) >> 15).to(in.result);
}

/// Of the low half of each lane, which is as signed as the lane.
constexpr Quantity multiply_halves(const Ingredients& in) {
  const int half = 4 * size_of(in.result);
  return ((in.a << half) >> half) * ((in.b << half) >> half);
}

/// Of the eight bytes in each lane.
constexpr Quantity sum_absdiff(const Ingredients& in) {
  Quantity sum = in.a.like(0);
  for (int shift = 0; shift < 64; shift += 8) {
    const Quantity a = (in.a >> shift) & 255;
    const Quantity b = (in.b >> shift) & 255;
    sum = sum + (a.at_least(b) - a.at_most(b));
  }
  return sum;
}

/// Each lane is the lane of `a` that the low bits of `b` choose, within its block of `entries`.
constexpr Quantity look_up_within(const Ingredients& in, int entries) {
  Program& program = in.a.program();
  const int lanes = in.a.node().lanes;
  if (lanes == 1) {
    return in.a;
  }
  const VarId var = add_counter(program, {"lane"}, program.index(lanes));
  const auto lane_of = [&](const Quantity& vector, ExprId position) {
    return program.make(Op::lane, in.result, 1, {vector.id(), position});
  };
  const Quantity low_bits = Quantity(program, lane_of(in.b, program.use(var))) & (entries - 1);
  const ExprId block = divide_down(program, program.use(var), entries);
  const ExprId position = add_scaled(program, low_bits.to(Type::index).id(), block, entries);
  return {program, program.per_lane(var, lanes, lane_of(in.a, position))};
}

constexpr Quantity look_up(const Ingredients& in) { return look_up_within(in, in.a.node().lanes); }

inline constexpr int bytes_in_block = 16;

/// In blocks. An index from `end` on gives 0.
template <int end>
constexpr Quantity look_up_bytes(const Ingredients& in) {
  return (in.b < end)
      .picks(look_up_within(in, static_cast<int>(lesser(in.a.node().lanes, bytes_in_block))), 0);
}

/// Takes its operands as signed lanes of twice the width, and saturates those. Each block of the
/// result has the block of `a`, and then that of `b`.
constexpr Quantity pack(const Ingredients& in) {
  Program& program = in.a.program();
  const int lanes = in.a.node().lanes;
  const int half_block = bytes_in_block / 2 / size_of(in.result);
  if (lanes < 2 * half_block) {
    return in.a;
  }
  const auto narrowed = [&](const Quantity& x) {
    const Quantity wide(program,
                        regroup(program, integer_type(2 * size_of(in.result), false), x.id()));
    return saturate({wide, wide, wide, in.result}).id();
  };
  LaneList from;
  for (int lane = 0; lane < lanes; ++lane) {
    const int run = lane / half_block;
    from.push_back(run % 2 * (lanes / 2) + run / 2 * half_block + lane % half_block);
  }
  const ExprId first = narrowed(in.a);
  return {program, shuffle(program, first, narrowed(in.b), from)};
}

constexpr Quantity multiply_pairs(const Ingredients& in) {
  return ((in.a << 16) >> 16) * ((in.b << 16) >> 16) + (in.a >> 16) * (in.b >> 16);
}

/// The addition stays outside the instruction, so that the accumulator keeps its register.
constexpr Quantity dot_pairs(const Ingredients& in) {
  Program& program = in.a.program();
  const ExprId products = call_by_key(program, "multiply_pairs", in.result, {in.a.id(), in.b.id()});
  return in.c + Quantity(program, products);
}

/// Two `dot_pairs`: of the even bytes, and of the odd ones.
constexpr Quantity dot_quads(const Ingredients& in) {
  constexpr std::int32_t even_bytes = 0x00ff00ff;
  Program& program = in.a.program();
  ExprId total = in.c.id();
  for (const bool is_odd : {false, true}) {
    const Quantity first = (is_odd ? in.a >> 8 : in.a) & even_bytes;
    const Quantity bytes = (is_odd ? in.b >> 8 : in.b) & even_bytes;
    const Quantity signs = bytes & 0x00800080;
    const Quantity second = bytes | ((signs << 9) - (signs << 1));
    total = program.make(Op::dot_pairs, in.result, first.node().lanes,
                         {first.id(), second.id(), total});
  }
  return {program, total};
}

/// As `dot_quads`, but the bytes of both operands are of the type `byte`.
template <Type byte>
constexpr Quantity dot_bytes(const Ingredients& in) {
  const auto byte_at = [](const Quantity& word, int shift) {
    return is_unsigned(byte) ? (word >> shift) & 0xff : (word << (24 - shift)) >> 24;
  };
  Quantity total = in.c;
  for (int shift = 0; shift < 32; shift += 8) {
    total = total + byte_at(in.a, shift) * byte_at(in.b, shift);
  }
  return total;
}

}  // namespace recipes

// The columns are the name, which saved modules hold and which so never changes; the type of the
// result; the number of operands and their type; the operation at the root of what lowering looks
// for; and the recipe. Lowering asks by name for those whose root is `machine_op`, and for those
// that move values from one lane to another: the lookups and the packs.
// clang-format off
#define WEFT_MACHINE_OPS(X)                                                               \
  X(widen_u8_u16,  uint16, 1, uint8,  cast, convert)                                     \
  X(widen_i8_i16,  int16,  1, int8,   cast, convert)                                     \
  X(widen_u8_u32,  uint32, 1, uint8,  cast, convert)                                     \
  X(widen_i8_i32,  int32,  1, int8,   cast, convert)                                     \
  X(widen_u16_u32, uint32, 1, uint16, cast, convert)                                     \
  X(widen_i16_i32, int32,  1, int16,  cast, convert)                                     \
  X(widen_u32_u64, uint64, 1, uint32, cast, convert)                                     \
  X(widen_i32_i64, int64,  1, int32,  cast, convert)                                     \
  X(widen_f16_f32, float32, 1, uint16,  machine_op, widen_float16)                       \
  X(round_f32_f16, uint16,  1, float32, machine_op, round_to_float16)                    \
  X(saturate_i16_u8,  uint8, 1, int16, cast, saturate)                                   \
  X(saturate_i16_i8,  int8,  1, int16, cast, saturate)                                   \
  X(saturate_i32_u8,  uint8, 1, int32, cast, saturate)                                   \
  X(saturate_i32_i16, int16, 1, int32, cast, saturate)                                   \
  X(saturating_add_u8,  uint8,  2, uint8,  add, named<Builtin::saturating_add>)          \
  X(saturating_add_i8,  int8,   2, int8,   add, named<Builtin::saturating_add>)          \
  X(saturating_add_u16, uint16, 2, uint16, add, named<Builtin::saturating_add>)          \
  X(saturating_add_i16, int16,  2, int16,  add, named<Builtin::saturating_add>)          \
  X(saturating_sub_u8,  uint8,  2, uint8,  sub, named<Builtin::saturating_sub>)          \
  X(saturating_sub_i8,  int8,   2, int8,   sub, named<Builtin::saturating_sub>)          \
  X(saturating_sub_u16, uint16, 2, uint16, sub, named<Builtin::saturating_sub>)          \
  X(saturating_sub_i16, int16,  2, int16,  sub, named<Builtin::saturating_sub>)          \
  X(average_u8,  uint8,  2, uint8,  sub, named<Builtin::rounding_halving_add>)           \
  X(average_u16, uint16, 2, uint16, sub, named<Builtin::rounding_halving_add>)           \
  X(abs_i8,  int8,  1, int8,  max, named<Builtin::abs>)                                  \
  X(abs_i16, int16, 1, int16, max, named<Builtin::abs>)                                  \
  X(abs_i32, int32, 1, int32, max, named<Builtin::abs>)                                  \
  X(pick_less_f32,    float32, 2, float32, machine_op, pick_less)                        \
  X(pick_less_f64,    float64, 2, float64, machine_op, pick_less)                        \
  X(pick_greater_f32, float32, 2, float32, machine_op, pick_greater)                     \
  X(pick_greater_f64, float64, 2, float64, machine_op, pick_greater)                     \
  X(unordered_f32,    float32, 2, float32, machine_op, unordered)                        \
  X(unordered_f64,    float64, 2, float64, machine_op, unordered)                        \
  X(multiply_u16, uint16, 2, uint16, mul, multiply)                                      \
  X(multiply_i16, int16,  2, int16,  mul, multiply)                                      \
  X(multiply_high_u16, uint16, 2, uint16, cast, multiply_high)                           \
  X(multiply_high_i16, int16,  2, int16,  cast, multiply_high)                           \
  X(multiply_q15_i16,  int16,  2, int16,  cast, multiply_q15)                            \
  X(multiply_halves_u64, uint64, 2, uint64, machine_op, multiply_halves)                 \
  X(multiply_halves_i64, int64,  2, int64,  machine_op, multiply_halves)                 \
  X(multiply_pairs, int32, 2, int32, machine_op, multiply_pairs)                         \
  X(shift_left_u32,  uint32, 2, uint32, shift_left,  shift_left)                         \
  X(shift_left_i32,  int32,  2, int32,  shift_left,  shift_left)                         \
  X(shift_left_u64,  uint64, 2, uint64, shift_left,  shift_left)                         \
  X(shift_right_u32, uint32, 2, uint32, shift_right, shift_right)                        \
  X(shift_right_i32, int32,  2, int32,  shift_right, shift_right)                        \
  X(shift_right_u64, uint64, 2, uint64, shift_right, shift_right)                        \
  X(pack_i32_i16, int16,  2, int16,  shuffle, pack)                                      \
  X(pack_i32_u16, uint16, 2, uint16, shuffle, pack)                                      \
  X(pack_i16_i8,  int8,   2, int8,   shuffle, pack)                                      \
  X(pack_i16_u8,  uint8,  2, uint8,  shuffle, pack)                                      \
  X(sum_absdiff_u8, uint64, 2, uint64, machine_op, sum_absdiff)                          \
  X(lookup_u8,  uint8,  2, uint8,  per_lane, look_up)                                    \
  X(lookup_u16, uint16, 2, uint16, per_lane, look_up)                                    \
  X(lookup_u32, uint32, 2, uint32, per_lane, look_up)                                    \
  X(lookup_u64, uint64, 2, uint64, per_lane, look_up)                                    \
  X(lookup_or_negative_u8, uint8, 2, uint8, per_lane, look_up_bytes<128>)                \
  X(lookup_or_beyond_u8,   uint8, 2, uint8, per_lane, look_up_bytes<16>)                 \
  X(dot_quads_i8, int32, 3, int32, machine_op, dot_bytes<Type::int8>)                    \
  X(dot_quads_u8, int32, 3, int32, machine_op, dot_bytes<Type::uint8>)                   \
  X(dot_pairs, int32, 3, int32, dot_pairs, dot_pairs)                                    \
  X(dot_quads, int32, 3, int32, dot_quads, dot_quads)
// clang-format on

/// What an instruction does, whichever processor spells it.
#define WEFT_ENUMERATOR(name, ...) name,
enum class MachineOp : std::uint8_t { WEFT_MACHINE_OPS(WEFT_ENUMERATOR) };
#undef WEFT_ENUMERATOR

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are the columns of a table.
struct MachineOpDescription {
  MachineOp value;
  const char* key;
  Type result;
  int arity;
  Type operand;
  Op root;
  Quantity (*recipe)(const Ingredients&);

  constexpr bool crosses_lanes() const { return root == Op::per_lane || root == Op::shuffle; }
};

#define WEFT_ROW(name, result, arity, operand, root, recipe) \
  {MachineOp::name, #name, Type::result, arity, Type::operand, Op::root, recipes::recipe},
inline constexpr MachineOpDescription machine_ops[] = {WEFT_MACHINE_OPS(WEFT_ROW)};
#undef WEFT_ROW

constexpr const MachineOpDescription& description_of(MachineOp operation) {
  return machine_ops[static_cast<int>(operation)];
}

/// The position of the machine operation of that name in the table, or -1.
constexpr int machine_op_named(std::string_view name) {
  for (const MachineOpDescription& row : machine_ops) {
    if (name == row.key) {
      return static_cast<int>(row.value);
    }
  }
  return -1;
}

/// Whether a machine operation computes the node: it names one, or is an operation of the same
/// name.
constexpr bool is_machine_op(Op op) { return op == Op::machine_op || is_dot(op); }

/// Requires: `is_machine_op(node.op)`.
constexpr MachineOp machine_op_of(const Program& program, const ExprNode& node) {
  const std::string_view name =
      node.op == Op::machine_op ? program[node.label()].view() : description_of(node.op).key;
  return static_cast<MachineOp>(machine_op_named(name));
}

/// Whether the node is a dot product, which adds its third operand to the products.
constexpr bool is_dot_product(const Program& program, const ExprNode& node) {
  if (node.op != Op::machine_op) {
    return is_dot(node.op);
  }
  const MachineOp operation = machine_op_of(program, node);
  return operation == MachineOp::dot_quads_i8 || operation == MachineOp::dot_quads_u8;
}

constexpr ExprId call_machine_op(Program& program, MachineOp operation,
                                 const Vector<ExprId>& operands) {
  const MachineOpDescription& row = description_of(operation);
  return call_by_key(program, row.key, row.result, operands);
}

constexpr ExprId apply_recipe(Program& program, MachineOp operation,
                              const Vector<ExprId>& operands) {
  const MachineOpDescription& row = description_of(operation);
  const auto operand = [&](int i) { return Quantity(program, operands[i < row.arity ? i : 0]); };
  return row.recipe({operand(0), operand(1), operand(2), row.result}).id();
}

/// A recipe on new variables.
struct RecipeInstance {
  constexpr RecipeInstance() = default;

  constexpr RecipeInstance(Program& program, MachineOp operation, int lanes) {
    const MachineOpDescription& row = description_of(operation);
    for (int i = 0; i < row.arity; ++i) {
      operands.push_back(
          program.use(program.add_var({.name = {}, .type = row.operand, .lanes = lanes})));
    }
    value = apply_recipe(program, operation, operands);
  }

  Vector<ExprId> operands;
  ExprId value = ExprId::none;
};

}  // namespace weft::detail
