// Narrows several registers into one with *packs*, each of which saturates two registers at once.
//
//   uint8(min(max(x, 0), 255)), for four parts x of int32  →  pack(pack(x0, x1), pack(x2, x3))
//
// A clamp to the narrow type's range comes free, and a cast that wraps needs a mask first. A pack
// works within blocks of 16 bytes, so one shuffle at the end puts the lanes back in order.
#pragma once

#include <cstdint>

#include <weft/arith/data_ranges.hpp>
#include <weft/ir/lane_list.hpp>
#include <weft/isa/instructions.hpp>

namespace weft::detail {

/// Whether packs can do such a cast.
constexpr bool has_packs(Type to, Type from) {
  return is_integer(to) && (is_integer(from) || from == Type::float32) && size_of(from) <= 4 &&
         size_of(from) > size_of(to);
}

class Packer {
 public:
  /// `id` is a scalar, and the parts that it will be computed in have lanes of `wide_bytes`.
  constexpr Packer(Program& program, const Target& target, ExprId id, int wide_bytes)
      : program_(program), target_(target), node_(program[id]) {
    const Type from = node_.op == Op::cast ? program[node_.value()].type : node_.type;
    if (!has_packs(node_.type, from) || size_of(from) != wide_bytes) {
      return;
    }
    packed_ = node_.type;
    source_ = is_float(from) ? id : saturable(node_.value());
    for (int bytes = wide_bytes; bytes > size_of(packed_); bytes /= 2) {
      const MachineOp pack = pack_from(bytes);
      const int lanes = target.vector_bytes / size_of(description_of(pack).result);
      source_ = has_instruction(pack, lanes, instruction_sets_of(target)) ? source_ : ExprId::none;
    }
  }

  /// What to vectorize for each part. None if packs cannot do the cast.
  constexpr ExprId source() const { return source_; }

  /// Requires: the parts fill a register each, and the result one.
  constexpr ExprId pack(Vector<ExprId> parts) const {
    const int count = parts.size();
    for (int i = 0; is_float(program_[node_.value()].type) && i < count; ++i) {
      const ExprNode& part = program_[parts[i]];
      const bool is_from_floats = part.op == Op::cast && is_float(program_[part.value()].type);
      parts[i] = convert(program_, Type::int32, is_from_floats ? part.value() : parts[i]);
    }
    for (int bytes = size_of(program_[parts[0]].type); parts.size() > 1; bytes /= 2) {
      const MachineOpDescription& row = description_of(pack_from(bytes));
      Vector<ExprId> packed;
      for (int i = 0; i < parts.size(); i += 2) {
        packed.push_back(call_machine_op(program_, row.value,
                                         {regroup(program_, row.operand, parts[i]),
                                          regroup(program_, row.operand, parts[i + 1])}));
      }
      parts = packed;
    }
    const Type run = integer_type(recipes::bytes_in_block / count, true);
    const ExprId runs = regroup(program_, run, parts[0]);
    const int blocks = target_.vector_bytes / recipes::bytes_in_block;
    LaneList from;
    for (int i = 0; i < count * blocks; ++i) {
      from.push_back(i % blocks * count + i / blocks);
    }
    return regroup(program_, node_.type, shuffle(program_, runs, runs, from));
  }

 private:
  /// The one whose operands have lanes of `bytes`.
  constexpr MachineOp pack_from(int bytes) const {
    if (bytes == 4) {
      return packed_ == Type::uint16 ? MachineOp::pack_i32_u16 : MachineOp::pack_i32_i16;
    }
    return packed_ == Type::uint8 ? MachineOp::pack_i16_u8 : MachineOp::pack_i16_i8;
  }

  /// A value that has the low bits of `id` once it is taken as signed and saturated. If that needs
  /// a mask, the packs become unsigned ones.
  constexpr ExprId saturable(ExprId id) {
    const Type type = program_[id].type;
    if (DataRanges::holds(packed_, DataRanges(program_)(id))) {
      return is_unsigned(type) ? id : without_clamps(id);
    }
    packed_ = integer_type(size_of(packed_), true);
    return binary(program_, Op::bit_and, id, program_.constant(type, range_of(packed_).max));
  }

  constexpr ExprId without_clamps(ExprId id) const {
    const ExprNode& node = program_[id];
    const std::int64_t end = node.op == Op::min ? range_of(packed_).max : range_of(packed_).min;
    for (int i = 0; class_of(node.op) == OpClass::extremum && i < 2; ++i) {
      if (program_.is_constant(node.operands[i].expr, end)) {
        return without_clamps(node.operands[1 - i].expr);
      }
    }
    return id;
  }

  Program& program_;
  const Target& target_;
  const ExprNode& node_;
  Type packed_{};  ///< The packs saturate to this.
  ExprId source_ = ExprId::none;
};

}  // namespace weft::detail
