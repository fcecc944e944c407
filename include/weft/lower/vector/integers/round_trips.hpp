// Keeps a wide integer in its register, where a vectorized store narrows it only to widen it again.
// Inlined stages of a narrow type leave such pairs of casts, and each cast is a shuffle.
//
//   int32(uint8(min(x, 127)))  →  min(x, 127), if x is not negative
//   int32(uint8(x))            →  x & 255
#pragma once

#include <cstdint>

#include <weft/arith/data_ranges.hpp>
#include <weft/arith/rewrite.hpp>

namespace weft::detail {

class RoundTripRemover {
 public:
  constexpr RoundTripRemover(Program& program, VarId lane)
      : program_(program), lane_(lane), ranges_(program) {}

  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.last_var < lane_ || node.type == Type::index || node.op == Op::load) {
      return id;
    }
    if (results_.get(id) == ExprId::none) {
      results_.set(id, direct(map_verbatim(program_, id, *this)));
    }
    return results_.get(id);
  }

 private:
  static constexpr bool is_data(Type type) { return is_integer(type) && type != Type::index; }

  constexpr ExprId direct(ExprId id) {
    const ExprNode& outer = program_[id];
    if (outer.op != Op::cast || program_[outer.value()].op != Op::cast) {
      return id;
    }
    const Type narrow = program_[outer.value()].type;
    const ExprId value = program_[outer.value()].value();
    const Type wide = program_[value].type;
    if (!is_data(narrow) || !is_data(wide) || size_of(wide) <= size_of(narrow) ||
        size_of(outer.type) <= size_of(narrow)) {
      return id;
    }
    if (DataRanges::holds(narrow, ranges_(value))) {
      return convert(program_, outer.type, value);
    }
    if (is_unsigned(narrow)) {
      const ExprId mask = program_.constant(wide, range_of(narrow).max);
      return convert(program_, outer.type, binary(program_, Op::bit_and, value, mask));
    }
    const Type with_sign = integer_type(size_of(wide), false);
    const ExprId unused =
        program_.constant(with_sign, std::int64_t{8} * (size_of(wide) - size_of(narrow)));
    const ExprId raised =
        binary(program_, Op::shift_left, convert(program_, with_sign, value), unused);
    return convert(program_, outer.type, binary(program_, Op::shift_right, raised, unused));
  }

  Program& program_;
  VarId lane_;
  DataRanges ranges_;
  IdMap<ExprId, ExprId> results_;
};

}  // namespace weft::detail
