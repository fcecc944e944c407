// Turns a statement about one lane into a statement about one hardware vector. Whatever the
// hardware cannot do, or cannot do safely, is spelled out lane by lane.
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/lower/lanes.hpp>

namespace weft::detail {

class Widener {
 public:
  /// Every vector in the result has the lane count of `lanes` and elements as wide as `type`.
  constexpr Widener(Program& program, Lanes& lanes, Type type)
      : program_(program), lanes_(lanes), type_(type) {}

  constexpr StmtId statement(StmtId id) {
    const StmtNode& node = program_[id];
    if (node.kind == StmtKind::store) {
      return store(id, node);
    }
    if (!lanes_.varies(node.operand)) {
      return map_children(program_, id, [&](StmtId child) { return statement(child); });
    }
    if (node.kind != StmtKind::branch) {
      return lane_by_lane(id);
    }
    const ExprId all_pass = lanes_.in_all_lanes(node.condition(), true);
    const StmtId vector = program_.is_false(all_pass) ? StmtId::none : statement(node.body());
    return program_.branch(all_pass, vector, lane_by_lane(id));
  }

 private:
  constexpr StmtId store(StmtId id, const StmtNode& node) {
    const ExprNode& target = program_[node.target];
    const Straightened access = lanes_.straighten(target.index(0));
    const ExprId base = lanes_.contiguous_base(access.offset);
    if (base == ExprId::none || !fits(target.type)) {
      return lane_by_lane(id);
    }
    const StmtId vector =
        program_.store(program_.load(target.buffer(), {base}, lanes_.count), value(node.value()));
    return program_.is_true(access.condition)
               ? vector
               : program_.branch(access.condition, vector, lane_by_lane(id));
  }

  /// An accumulator that is only read here is still read as whole vectors. Any index that is not a
  /// constant would keep the C++ compiler from holding it in registers.
  constexpr StmtId lane_by_lane(StmtId id) {
    bool writes_accumulator = false;
    for_each_stmt(program_, id, [&](const StmtNode& node) {
      writes_accumulator = writes_accumulator ||
                           (node.kind == StmtKind::store && is_accumulator(program_[node.target]));
    });
    LoadRewriter from_vectors(program_, [&](ExprId load) {
      const ExprNode& node = program_[load];
      const ExprId base = is_accumulator(node) && fits(node.type)
                              ? lanes_.contiguous_base(node.index(0))
                              : ExprId::none;
      if (base == ExprId::none) {
        return load;
      }
      const ExprId vector = program_.load(node.buffer(), {base}, lanes_.count);
      return program_.make(Op::lane, node.type, 1, {vector, program_.use(lanes_.var)});
    });
    const StmtId body = writes_accumulator ? id : map_expressions(program_, id, from_vectors);
    return program_.loop(LoopKind::serial, lanes_.var, program_.index(lanes_.count), body);
  }

  constexpr bool is_accumulator(const ExprNode& access) const {
    return program_[access.buffer()].scope == Scope::local;
  }

  constexpr bool fits(Type type) const {
    return type != Type::index && size_of(type) == size_of(type_);
  }

  constexpr ExprId from_scalars(ExprId id) {
    return lanes_.varies(id) ? program_.per_lane(lanes_.var, lanes_.count, id)
                             : program_.make(Op::broadcast, program_[id].type, lanes_.count, {id});
  }

  /// Requires: `id` is a condition, or has a type that fits.
  constexpr ExprId value(ExprId id) {
    ExprId result = results_.get(id);
    if (result == ExprId::none) {
      result = program_[id].type == Type::boolean ? mask(id) : number(id);
      results_.set(id, result);
    }
    return result;
  }

  constexpr ExprId number(ExprId id) {
    const ExprNode& node = program_[id];
    if (!lanes_.varies(id)) {
      return from_scalars(id);
    }
    switch (node.op) {
      case Op::load:
        return load(id, node);
      case Op::select:
        return selection(id, node);
      case Op::cast:
        return conversion(id, node);
      case Op::div:
        return is_float(node.type) ? on_vectors(node) : from_scalars(id);
      case Op::negate:
      case Op::add:
      case Op::sub:
      case Op::mul:
      case Op::min:
      case Op::max:
        return on_vectors(node);
      default:
        return from_scalars(id);
    }
  }

  constexpr ExprId mask(ExprId id) {
    const ExprNode& node = program_[id];
    const bool compares = is_comparison(node.op) && fits(program_[node.lhs()].type);
    const bool combines =
        node.op == Op::logical_not || ((node.op == Op::logical_and || node.op == Op::logical_or) &&
                                       !(node.guards() && program_[node.rhs()].reads));
    if (lanes_.varies(id) && (compares || combines)) {
      return on_vectors(node);
    }
    const ExprId truths = from_scalars(program_.make(Op::cast, type_, 1, {id}));
    return binary(program_, Op::not_equal, truths, from_scalars(program_.constant(type_, 0)));
  }

  /// The same operation on widened operands. It evaluates all of them, so it guards nothing.
  constexpr ExprId on_vectors(const ExprNode& node) {
    Vector<Operand> operands;
    for (const Operand& operand : node.operands) {
      operands.push_back({value(operand.expr), 1});
    }
    return program_.intern(node.op, node.type, lanes_.count, 0, operands.begin(), operands.size());
  }

  constexpr ExprId load(ExprId id, const ExprNode& node) {
    const Straightened access = lanes_.straighten(node.index(0));
    const ExprId base = lanes_.contiguous_base(access.offset);
    if (base == ExprId::none) {
      return from_scalars(id);
    }
    const ExprId vector = program_.load(node.buffer(), {base}, lanes_.count);
    return choose(program_, access.condition, vector, from_scalars(id));
  }

  constexpr ExprId conversion(ExprId id, const ExprNode& node) {
    const Type source = program_[node.value()].type;
    if (source == Type::boolean) {
      const ExprId ones = from_scalars(convert(program_, node.type, program_.index(1)));
      const ExprId zeros = from_scalars(program_.constant(node.type, 0));
      return choose(program_, value(node.value()), ones, zeros, Guarding::no);
    }
    return source == Type::int32 && node.type == Type::float32 ? on_vectors(node)
                                                               : from_scalars(id);
  }

  constexpr ExprId selection(ExprId id, const ExprNode& node) {
    if (!lanes_.varies(node.condition())) {
      const ExprId if_true = value(node.if_true());
      return choose(program_, node.condition(), if_true, value(node.if_false()),
                    static_cast<Guarding>(node.guards()));
    }
    if (!node.guards() || !(program_[node.if_true()].reads || program_[node.if_false()].reads)) {
      return on_vectors(node);
    }
    ExprId result = from_scalars(id);
    for (const bool truth : {false, true}) {
      const ExprId agree = lanes_.in_all_lanes(node.condition(), truth);
      if (!program_.is_false(agree)) {
        result = choose(program_, agree, value(truth ? node.if_true() : node.if_false()), result);
      }
    }
    return result;
  }

  Program& program_;
  Lanes& lanes_;
  Type type_;
  IdMap<ExprId, ExprId> results_;
};

}  // namespace weft::detail
