// Does the integer arithmetic of a vectorized store in the narrowest type that gives its result, so
// that a vector holds more lanes.
//
//   uint8((int32(r) * 77 + int32(g) * 179) >> 8)  →  uint8((uint16(r) * 77 + uint16(g) * 179) >> 8)
//
// The low bits of a sum, a product or bit logic depend only on the low bits of the operands, so
// those narrow freely. A right shift, a division or a comparison narrows only if the ranges of its
// operands show that they fit. Where the whole store cannot narrow, the values that it casts
// to narrow types may, as those of inlined stages do.
#pragma once

#include <cstdint>

#include <weft/arith/data_ranges.hpp>
#include <weft/arith/rewrite.hpp>
#include <weft/arith/simplify.hpp>
#include <weft/lower/vector/integers/fixed_point_gain.hpp>
#include <weft/lower/vector/integers/integer_idioms.hpp>
#include <weft/lower/vector/widest_type.hpp>

namespace weft::detail {

/// Rewrites values so that none that varies by lane is wider than `bytes`. Each function returns
/// none where that cannot be done.
class Narrower {
 public:
  constexpr Narrower(Program& program, DataRanges& ranges, VarId lane, int bytes)
      : program_(program), ranges_(ranges), lane_(lane), bytes_(bytes) {}

  /// The same value, if its type is narrow enough. Otherwise its low bits, as an unsigned number.
  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    const bool is_wide = node.type != Type::index && size_of(node.type) > bytes_;
    if (is_wide && is_float(node.type)) {
      return ExprId::none;
    }
    if (node.last_var < lane_ || node.type == Type::index) {
      return is_wide ? convert(program_, low_type(), id) : id;
    }
    if (!results_.get(id).is_known) {
      const ExprId result = is_wide ? low_bits(node) : inside(id, node);
      results_.set(id, {true, result});
    }
    return results_.get(id).value;
  }

 private:
  struct Known {
    bool is_known;
    ExprId value;
  };

  constexpr Type low_type() const { return integer_type(bytes_, true); }

  /// x86 has no multiplication of bytes.
  constexpr bool is_slow(Op op) const { return bytes_ == 1 && (op == Op::mul || is_division(op)); }

  constexpr bool is_wide_integer(ExprId id) const {
    const Type type = program_[id].type;
    return is_integer(type) && type != Type::index && size_of(type) > bytes_;
  }

  /// Skips a change of signedness that the result does not show, since that would hide a recipe.
  constexpr ExprId converted(Type type, ExprId id) {
    if (id == ExprId::none) {
      return id;
    }
    const ExprNode& node = program_[id];
    const bool is_needless = node.op == Op::cast && is_integer(program_[node.value()].type) &&
                             size_of(program_[node.value()].type) == size_of(node.type) &&
                             is_integer(node.type) && size_of(type) <= size_of(node.type);
    return convert(program_, type, is_needless ? node.value() : id);
  }

  constexpr ExprId combined(Op op, ExprId a, ExprId b) {
    return a == ExprId::none || b == ExprId::none ? ExprId::none : binary(program_, op, a, b);
  }

  /// The node is narrow, but its operands may not be.
  constexpr ExprId inside(ExprId id, const ExprNode& node) {
    if (node.op == Op::cast && is_wide_integer(node.value())) {
      return is_integer(node.type) ? converted(node.type, (*this)(node.value())) : ExprId::none;
    }
    if (is_comparison(node.op) && is_wide_integer(node.lhs())) {
      return on_exact_operands(node);
    }
    bool is_possible = !is_slow(node.op);
    auto narrow = [&](ExprId operand) {
      const ExprId result = (*this)(operand);
      is_possible = is_possible && result != ExprId::none && !is_wide_integer(operand);
      return is_possible ? result : operand;
    };
    const ExprId result = map_verbatim(program_, id, narrow);
    return is_possible ? result : ExprId::none;
  }

  constexpr ExprId low_bits(const ExprNode& node) {
    if (node.op == Op::cast) {
      return is_float(program_[node.value()].type) ? ExprId::none
                                                   : converted(low_type(), (*this)(node.value()));
    }
    if (node.op == Op::negate) {
      return combined(Op::sub, program_.constant(low_type(), 0), (*this)(node.value()));
    }
    if (node.op == Op::select) {
      const Vector<ExprId> parts{(*this)(node.condition()), (*this)(node.if_true()),
                                 (*this)(node.if_false())};
      return parts.contains(ExprId::none) ? ExprId::none
                                          : choose(program_, parts[0], parts[1], parts[2],
                                                   static_cast<Guarding>(node.guards()));
    }
    if (!is_binary(node.op)) {
      return ExprId::none;
    }
    const ExprId plain = low_bits_of_binary(node);
    return plain != ExprId::none ? plain : as_idiom(node);
  }

  constexpr ExprId low_bits_of_binary(const ExprNode& node) {
    if ((is_shift(node.op) && !is_small_count(node.rhs())) || is_slow(node.op)) {
      return ExprId::none;
    }
    if (is_ring_operation(node.op) || is_bit_logic(node.op) || node.op == Op::shift_left) {
      const ExprId first = (*this)(node.lhs());
      return combined(node.op, first, (*this)(node.rhs()));
    }
    return converted(low_type(), on_exact_operands(node));
  }

  constexpr ExprId as_idiom(const ExprNode& node) {
    const Idiom idiom = IdiomFinder(program_, ranges_, bytes_).find(node);
    if (idiom.empty()) {
      return bytes_ == 2 ? as_gain(node) : ExprId::none;
    }
    const Vector<ExprId> operands{converted(idiom.type, (*this)(idiom.a)),
                                  converted(idiom.type, (*this)(idiom.b))};
    return operands.contains(ExprId::none) ? ExprId::none
                                           : converted(low_type(), idiom.apply(program_, operands));
  }

  constexpr ExprId as_gain(const ExprNode& node) {
    const FixedPointGain gain(program_, ranges_, node);
    if (gain.operand() == ExprId::none) {
      return ExprId::none;
    }
    const ExprId x = converted(Type::int16, (*this)(gain.operand()));
    return x == ExprId::none ? x : converted(low_type(), gain.apply(program_, x));
  }

  constexpr bool is_small_count(ExprId count) {
    const Range range = ranges_(count);
    return range.min >= 0 && range.max < std::int64_t{8} * bytes_;
  }

  /// The operation in a narrow type that holds both operands. The one quotient that does not fit,
  /// of the least value by -1, still has the right low bits.
  constexpr ExprId on_exact_operands(const ExprNode& node) {
    const Range both = hull(ranges_(node.lhs()), ranges_(node.rhs()));
    // Packs saturate signed numbers, and all else is as cheap or cheaper on unsigned ones.
    const bool suits_pack = class_of(node.op) == OpClass::extremum && bytes_ > 1 &&
                            DataRanges::holds(integer_type(bytes_, false), both);
    const Type type = integer_type(bytes_, both.min >= 0 && !suits_pack);
    if (!DataRanges::holds(type, both)) {
      return ExprId::none;
    }
    const ExprId first = converted(type, (*this)(node.lhs()));
    return combined(node.op, first, converted(type, (*this)(node.rhs())));
  }

  Program& program_;
  DataRanges& ranges_;
  VarId lane_;
  int bytes_;
  IdMap<ExprId, Known> results_;
};

/// `id` with each narrow value that serves as an index, as in a table's lookup, computed in the
/// narrowest type that can do so.
constexpr ExprId narrow_indices(Program& program, ExprId id, VarId lane) {
  DataRanges ranges(program);
  LoadRewriter rewrite(program, [&](ExprId load) {
    auto narrowed = [&](ExprId index) {
      const ExprNode& node = program[index];
      if (node.op != Op::cast || !node.reads || !is_integer(program[node.value()].type)) {
        return index;
      }
      for (int bytes = size_of(program[node.value()].type); bytes <= 4; bytes *= 2) {
        if (const ExprId value = Narrower(program, ranges, lane, bytes)(node.value());
            value != ExprId::none) {
          return convert(program, Type::index, value);
        }
      }
      return index;
    };
    return program[load].gathers ? map_verbatim(program, load, narrowed) : load;
  });
  return rewrite(id);
}

/// Narrows each largest part of a value that is cast to bytes or to 16 bits, and can be computed
/// so.
class PartNarrower {
 public:
  constexpr PartNarrower(Program& program, DataRanges& ranges, VarId lane)
      : program_(program),
        lane_(lane),
        to_bytes_(program, ranges, lane, 1),
        to_words_(program, ranges, lane, 2) {}

  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.last_var < lane_ || node.type == Type::index || node.op == Op::load) {
      return id;
    }
    if (results_.get(id) == ExprId::none) {
      const ExprId narrow = narrowed(id, node);
      results_.set(id, narrow == ExprId::none ? map_verbatim(program_, id, *this) : narrow);
    }
    return results_.get(id);
  }

 private:
  constexpr ExprId narrowed(ExprId id, const ExprNode& node) {
    if (node.op != Op::cast || !is_integer(node.type) || size_of(node.type) > 2 ||
        size_of(program_[node.value()].type) <= 2) {
      return ExprId::none;
    }
    const ExprId in_bytes = size_of(node.type) == 1 ? to_bytes_(id) : ExprId::none;
    return in_bytes == ExprId::none ? to_words_(id) : in_bytes;
  }

  Program& program_;
  VarId lane_;
  Narrower to_bytes_;
  Narrower to_words_;
  IdMap<ExprId, ExprId> results_;
};

/// The store `id` of the loop over `lane`, as narrow as it can be.
constexpr StmtId narrow_store(Program& program, StmtId id, VarId lane) {
  const StmtNode& store = program[id];
  const int stored = size_of(program[store.target].type);
  const int widest = size_of(WidestType(program, lane).of(id));
  DataRanges ranges(program);
  for (int bytes = stored; bytes < widest; bytes *= 2) {
    if (const ExprId value = Narrower(program, ranges, lane, bytes)(store.value());
        value != ExprId::none) {
      // An index from data stays as wide as it was.
      const StmtId narrow = program.store(store.target, value, store.flag());
      if (size_of(WidestType(program, lane).of(narrow)) < widest) {
        return narrow;
      }
    }
  }
  if (widest <= 2 || !program.has_casts()) {
    return id;
  }
  const ExprId value = PartNarrower(program, ranges, lane)(store.value());
  return value == store.value() ? id : program.store(store.target, value, store.flag());
}

}  // namespace weft::detail
