// Turns a value of one lane into a hardware vector. Whatever the hardware cannot do, or cannot do
// safely, is spelled out lane by lane.
#pragma once

#include <bit>
#include <cstdint>

#include <weft/arith/data_ranges.hpp>
#include <weft/arith/quantity.hpp>
#include <weft/lower/vector/accesses/vectorize_loads.hpp>
#include <weft/lower/vector/integers/invariant_divisors.hpp>
#include <weft/lower/vector/known_selections.hpp>
#include <weft/lower/vector/lanes.hpp>

namespace weft::detail {

class ValueVectorizer {
 public:
  constexpr ValueVectorizer(Program& program, Lanes& lanes, const VectorShape& shape)
      : program_(program), lanes_(lanes), shape_(shape) {}

  constexpr bool fits(Type type) const {
    return type != Type::index && size_of(type) <= size_of(shape_.widest);
  }

  constexpr LoadVectorizer& loads() { return loads_; }

  /// Requires: the type of `id` fits.
  constexpr ExprId operator()(ExprId id) {
    ExprId result = results_.get(id);
    if (result == ExprId::none) {
      result = lanes_.varies(id) ? vector_of(id, program_[id]) : from_scalars(id);
      results_.set(id, result);
    }
    return result;
  }

  /// The scalar that this lane has in `vector`.
  constexpr ExprId lane_of(ExprId vector) {
    return program_.make(Op::lane, program_[vector].type, 1, {vector, program_.use(lanes_.var)});
  }

  /// A condition as a number, for where a mask cannot go.
  constexpr ExprId as_number(ExprId condition) {
    const Type type =
        is_half(shape_.widest) ? integer_type(size_of(shape_.widest), false) : shape_.widest;
    return program_.make(Op::cast, type, 1, {condition});
  }

  constexpr ExprId is_nonzero(ExprId vector) const {
    return binary(program_, Op::not_equal, vector, Quantity(program_, vector).like(0).id());
  }

  /// A broadcast, or else the vector that is computed lane by lane.
  constexpr ExprId from_scalars(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.type == Type::boolean) {
      return is_nonzero(from_scalars(as_number(id)));
    }
    if (!lanes_.varies(id)) {
      return program_.make(Op::broadcast, node.type, lanes_.count, {id});
    }
    if (shape_.is_masked() && (node.reads || node.costly)) {
      const ExprId is_active = less(program_, program_.use(lanes_.var), shape_.active);
      id = choose(program_, is_active, id, program_.constant(node.type, 0));
    }
    shape_.context->has_scalarized = true;
    return program_.per_lane(lanes_.var, lanes_.count, id);
  }

 private:
  constexpr ExprId vector_of(ExprId id, const ExprNode& node) {
    switch (node.op) {
      case Op::load:
        return loads_.load(id, *this);
      case Op::lane:
        return slice(id, node);
      case Op::select:
        return selection(id, node);
      case Op::cast:
        return conversion(id, node);
      case Op::logical_and:
      case Op::logical_or:
        return node.guards() && program_[node.rhs()].reads ? from_scalars(id) : on_vectors(node);
      case Op::dot_pairs:
      case Op::dot_quads:
      case Op::machine_op:
        return on_vectors(node);
      case Op::mul:
        return product(node);
      case Op::fma:
        return shape_.context->target.has_fma ? on_vectors(node) : by_lanes(node);
      case Op::math:
        return node.function() == Math::sqrt || is_expanded(node.function()) ? on_vectors(node)
                                                                             : by_lanes(node);
      case Op::reinterpret:
        return fits(program_[node.value()].type) ? on_vectors(node) : from_scalars(id);
      default:
        break;
    }
    if (is_comparison(node.op)) {
      return comparison(id, node);
    }
    if (is_division(node.op) && !is_float(node.type)) {
      return division(node);
    }
    return is_operator(node.op) ? on_vectors(node) : from_scalars(id);
  }

  constexpr Quantity widened(ExprId id) { return {program_, (*this)(id)}; }

  /// The same operation on widened operands. It evaluates all of them, so it guards nothing.
  constexpr ExprId on_vectors(const ExprNode& node) {
    Vector<Operand> operands;
    for (const Operand& operand : node.operands) {
      operands.push_back({(*this)(operand.expr), 1});
    }
    return program_.intern(node.op, node.type, lanes_.count, is_lazy(node.op) ? 0 : node.payload,
                           operands.begin(), operands.size());
  }

  /// The operation lane by lane, on operands that are still computed as vectors.
  WEFT_NOINLINE constexpr ExprId by_lanes(const ExprNode& node) {
    Vector<Operand> operands;
    Vector<VarId> vars;
    Vector<ExprId> values;
    for (const Operand& operand : node.operands) {
      ExprId scalar = operand.expr;
      if (const Op op = program_[scalar].op;
          lanes_.varies(scalar) && op != Op::load && op != Op::lane) {
        values.push_back((*this)(scalar));
        vars.push_back(
            program_.add_var({.name = {"operand"}, .type = node.type, .lanes = lanes_.count}));
        scalar = lane_of(program_.use(vars.back()));
      }
      operands.push_back({scalar, 1});
    }
    ExprId result = from_scalars(
        program_.intern(node.op, node.type, 1, node.payload, operands.begin(), operands.size()));
    for (int i = vars.size() - 1; i >= 0; --i) {
      result = program_.let(vars[i], values[i], result);
    }
    return result;
  }

  /// The scalar `node` is a lane of a vector, which may have more lanes than these.
  constexpr ExprId slice(ExprId id, const ExprNode& node) {
    const ExprNode& first = program_[lanes_.contiguous_base(node.rhs())];
    if (first.op != Op::constant) {
      return from_scalars(id);
    }
    return shuffle(program_, node.lhs(), node.lhs(),
                   consecutive(static_cast<int>(first.bits()), lanes_.count));
  }

  constexpr ExprId selection(ExprId id, const ExprNode& node) {
    if (!lanes_.varies(node.condition())) {
      const ExprId if_true = (*this)(node.if_true());
      return choose(program_, node.condition(), if_true, (*this)(node.if_false()),
                    static_cast<Guarding>(node.guards()));
    }
    KnownSelections known(program_, lanes_, *this);
    if (const ExprId flipped = known.with_known_signs(node); flipped != ExprId::none) {
      return flipped;
    }
    if (!node.guards() || !(program_[node.if_true()].reads || program_[node.if_false()].reads)) {
      return on_vectors(node);
    }
    if (const ExprId blend = shape_.is_masked() ? ExprId::none : known.at_known_edge(node);
        blend != ExprId::none) {
      return blend;
    }
    ExprId result = from_scalars(id);
    for (const bool truth : {false, true}) {
      const ExprId agree = lanes_.in_all_lanes(node.condition(), truth);
      if (!program_.is_false(agree)) {
        result = choose(program_, agree, (*this)(truth ? node.if_true() : node.if_false()), result);
      }
    }
    return result;
  }

  WEFT_NOINLINE constexpr ExprId comparison(ExprId id, const ExprNode& node) {
    const Type type = program_[node.lhs()].type;
    if (type == Type::boolean) {
      const Quantity first = widened(node.lhs());
      const Quantity second = widened(node.rhs());
      const Quantity inverse(program_, logical_not(program_, second.id()));
      return (node.op == Op::equal ? first.picks(second, inverse) : first.picks(inverse, second))
          .id();
    }
    if (fits(type)) {
      return on_vectors(node);
    }
    const Type counter = integer_type(size_of(shape_.widest), false);
    if (lanes_.is_lane_alone(id)) {
      return is_nonzero(lane_constants(program_, counter, lanes_.values_of(id)));
    }
    for (const bool truth : {true, false}) {
      if (const ExprId leading = lanes_.leading(id, truth); leading != ExprId::none) {
        const ExprId count =
            minimum(program_, at_least_zero(program_, leading), program_.index(lanes_.count));
        const Quantity edge(program_, from_scalars(convert(program_, counter, count)));
        const Quantity ramp = constants(counter, consecutive(0, lanes_.count));
        return (truth ? ramp < edge : edge <= ramp).id();
      }
    }
    const ExprId mask = type == Type::index ? against_one_index(node, counter) : ExprId::none;
    return mask == ExprId::none ? from_scalars(id) : mask;
  }

  /// Compares consecutive indices with one that all lanes share, such as a label or a length from
  /// data. That becomes a lane's number, or one just outside them. None for any other comparison.
  constexpr ExprId against_one_index(const ExprNode& node, Type counter) {
    const bool is_first = lanes_.varies(node.lhs());
    const ExprId shared = is_first ? node.rhs() : node.lhs();
    const ExprId base = lanes_.contiguous_base(is_first ? node.lhs() : node.rhs());
    if (base == ExprId::none || program_[base].reads || lanes_.varies(shared)) {
      return ExprId::none;
    }
    const ExprId near =
        maximum(program_, minimum(program_, shared, plus(program_, base, lanes_.count)),
                plus(program_, base, -1));
    const ExprId lane = from_scalars(convert(program_, counter, sub(program_, near, base)));
    const ExprId ramp = constants(counter, consecutive(0, lanes_.count)).id();
    return binary(program_, node.op, is_first ? ramp : lane, is_first ? lane : ramp);
  }

  /// Factors that fit in half a lane have cheaper instructions. Before AVX-512, a product of whole
  /// 64-bit lanes takes three of those.
  WEFT_NOINLINE constexpr ExprId product(const ExprNode& node) {
    if (!is_integer(node.type) || node.type == Type::index || size_of(node.type) < 4) {
      return on_vectors(node);
    }
    const Range first = ranges_(node.lhs());
    const Range second = ranges_(node.rhs());
    if (second.min == second.max && std::has_single_bit(static_cast<std::uint64_t>(second.min))) {
      return on_vectors(node);  // It becomes a shift.
    }
    const auto suits = [&](MachineOp operation, Type half) {
      return size_of(node.type) == 2 * size_of(half) &&
             DataRanges::holds(half, hull(first, second)) &&
             has_instruction(operation, lanes_.count, instruction_sets_of(shape_.context->target));
    };
    if (suits(MachineOp::multiply_halves_u64, Type::uint32)) {
      return product_by(MachineOp::multiply_halves_u64, node.lhs(), node.rhs());
    }
    if (suits(MachineOp::multiply_halves_i64, Type::int32)) {
      return product_by(MachineOp::multiply_halves_i64, node.lhs(), node.rhs());
    }
    if (suits(MachineOp::multiply_pairs, Type::int16)) {
      return product_of_pairs(node, first.min >= 0 || second.min >= 0);
    }
    return on_vectors(node);
  }

  /// One factor needs zeros for its upper half, so that the other's does not count.
  constexpr ExprId product_of_pairs(const ExprNode& node, bool has_zeros) {
    const bool masks_first = !lanes_.varies(node.lhs());
    const ExprId masked = masks_first ? node.lhs() : node.rhs();
    const ExprId low_half =
        has_zeros ? masked
                  : binary(program_, Op::bit_and, masked, program_.constant(node.type, 0xffff));
    return product_by(MachineOp::multiply_pairs, masks_first ? node.rhs() : node.lhs(), low_half);
  }

  constexpr ExprId product_by(MachineOp operation, ExprId first, ExprId second) {
    const Type operand = description_of(operation).operand;
    const ExprId a = regroup(program_, operand, (*this)(first));
    const ExprId b = regroup(program_, operand, (*this)(second));
    return regroup(program_, program_[first].type, call_machine_op(program_, operation, {a, b}));
  }

  /// Shifts serve for a power of two, and the C++ compiler multiplies for any other constant.
  WEFT_NOINLINE constexpr ExprId division(const ExprNode& node) {
    const ExprNode& divisor = program_[node.rhs()];
    const std::int64_t size = divisor.op == Op::constant ? divisor.bits() : 0;
    if (size <= 0) {
      return by_lanes(node);
    }
    if ((size & (size - 1)) != 0) {
      const Quantity x = widened(node.lhs());
      return from_truncated_quotient(node.op, x, x.like(size), x / size).id();
    }
    const int shift = __builtin_ctzll(static_cast<std::uint64_t>(size));
    const Quantity x = widened(node.lhs());
    const bool is_quotient = node.op == Op::div || node.op == Op::floor_div;
    if (is_unsigned(node.type) || node.op == Op::floor_div || node.op == Op::floor_mod) {
      return (is_quotient ? x >> shift : x & (size - 1)).id();
    }
    const Quantity raised = (x < 0).picks(x + (size - 1), x);
    return (is_quotient ? raised >> shift : x - (raised & -size)).id();
  }

  WEFT_NOINLINE constexpr ExprId conversion(ExprId id, const ExprNode& node) {
    const Type source = program_[node.value()].type;
    if (source == Type::index && node.type != Type::boolean) {
      return from_index(id, node);
    }
    if (!fits(source)) {
      return from_scalars(id);
    }
    const Quantity x = widened(node.value());
    if (node.type == Type::boolean) {
      return is_nonzero(x.id());
    }
    if (source == Type::boolean) {
      const Quantity zeros(program_, from_scalars(program_.constant(node.type, 0)));
      return x.picks(1, zeros).id();
    }
    if (is_float(source) && is_integer(node.type)) {
      return saturated(x, node.type).id();
    }
    const bool was_word =
        x.node().op == Op::cast && program_[x.node().value()].type == Type::uint32;
    if (was_word && is_unsigned(source) && size_of(source) < 4 &&
        size_of(node.type) > size_of(source)) {
      const Quantity low_bits = Quantity(program_, x.node().value()) & range_of(source).max;
      return convert(program_, node.type, low_bits.as(Type::int32).id());
    }
    return x.to(node.type).id();
  }

  /// A vector cast to an integer needs every lane in range.
  static constexpr Quantity saturated(const Quantity& x, Type type) {
    const int digits = 8 * size_of(type) - (is_unsigned(type) ? 0 : 1);
    const double end = 2 * static_cast<double>(std::uint64_t{1} << (digits - 1));
    const double least = is_unsigned(type) ? 0 : -end;
    // These selections are one `max` or `min` each. For an unsigned type, the first removes NaN
    // too.
    const Quantity number = is_unsigned(type) ? x : x.equals(x).picks(x, 0);
    const Quantity raised = (least < number).picks(number, least);
    if (digits <= (x.type() == Type::float32 ? 24 : 53)) {  // The greatest value is a float too.
      return (raised < end - 1).picks(raised, end - 1).to(type);
    }
    const std::uint64_t greatest = ~std::uint64_t{0} >> (64 - digits);
    return (end <= x).picks(greatest, (end <= x).picks(0, raised).to(type));
  }

  /// The values, wrapped to `type` if that is an integer.
  constexpr Quantity constants(Type type, LaneList values) {
    const Type integer = is_float(type) ? Type::int32 : type;
    for (std::int64_t& value : values) {
      value = wrap(integer, value);
    }
    const Quantity vector(program_, lane_constants(program_, integer, values));
    return integer == type ? vector : vector.to(type);
  }

  constexpr ExprId from_index(ExprId id, const ExprNode& node) {
    const auto [base, offsets] = lanes_.pattern_of(node.value());
    if (base == ExprId::none) {
      const ExprId data =
          IndexNarrower(program_, *shape_.context, lanes_.var, shape_.widest).narrow(node.value());
      return data == ExprId::none ? from_scalars(id) : convert(program_, node.type, (*this)(data));
    }
    const Quantity first(program_, from_scalars(convert(program_, node.type, base)));
    const ExprId sum = (first + constants(node.type, offsets)).id();
    if (!is_float(node.type)) {
      return sum;
    }
    // A base that was rounded would have the sum rounded twice.
    const std::int64_t exact = std::int64_t{1} << (node.type == Type::float32 ? 24 : 53);
    const ExprId above = at_most(program_, program_.index(-exact), base);
    const ExprId below = at_most(program_, base, program_.index(exact));
    const ExprId is_exact = both(program_, above, below);
    return program_.is_true(is_exact) ? sum : choose(program_, is_exact, sum, from_scalars(id));
  }

  Program& program_;
  Lanes& lanes_;
  VectorShape shape_;
  LoadVectorizer loads_{program_, lanes_, shape_};
  DataRanges ranges_{program_};
  IdMap<ExprId, ExprId> results_;
};

}  // namespace weft::detail
