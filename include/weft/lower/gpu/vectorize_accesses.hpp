// Vectorizes loads and stores on a GPU, whose threads move several elements at once but compute on
// one at a time:
//
//   vectorized for l < 4:              let a = A[i : 4]
//     B[i + l] = f(A[i + l])     →     B[i : 4] = per_lane(l, f(a[l]))
//
// A load becomes a vector only if it is contiguous and every lane is sure to make it, or if it is a
// copy that is padded with zeros. Where the lanes may disagree about a guard, an unrolled scalar
// loop is the fallback.
#pragma once

#include <weft/lower/optimize/hoist_invariants.hpp>
#include <weft/lower/vector/lanes.hpp>
#include <weft/target/gpu.hpp>

namespace weft::detail {

/// The widest type that `body` moves to or from memory.
constexpr Type widest_access(const Program& program, StmtId body) {
  const Vector<ExprId> accesses = accesses_of(program, body);
  Type widest = Type::uint8;
  for (const ExprId id : accesses) {
    const Buffer& buffer = program[program[id].buffer()];
    if (buffer.storage != Storage::stack && size_of(buffer.type) > size_of(widest)) {
      widest = buffer.type;
    }
  }
  return widest;
}

class AccessVectorizer {
 public:
  constexpr AccessVectorizer(Program& program, Lanes& lanes) : program_(program), lanes_(lanes) {}

  constexpr StmtId statement(StmtId id) {
    const StmtNode& node = program_[id];
    if (node.kind == StmtKind::store) {
      return store(node);
    }
    if (node.kind == StmtKind::prefetch) {
      return StmtId::none;
    }
    if (!lanes_.varies(node.operand)) {
      return map_children(program_, id, [&](StmtId child) { return statement(child); });
    }
    if (node.kind != StmtKind::branch) {
      return lane_by_lane(id);
    }
    const ExprId agree = lanes_.in_all_lanes(node.condition(), true);
    return program_.branch(agree, statement(node.body()), lane_by_lane(id));
  }

 private:
  constexpr StmtId lane_by_lane(StmtId id) {
    return program_.loop(LoopKind::unrolled, lanes_.var, program_.index(lanes_.count), id);
  }

  /// The vector that all lanes of `access` make, or none. What is local stays in registers.
  constexpr ExprId vector_of(ExprId access) {
    const ExprNode& node = program_[access];
    const bool suits = program_[node.buffer()].storage != Storage::stack &&
                       node.type != Type::boolean &&
                       lanes_.count * size_of(node.type) <= device_vector_bytes;
    const ExprId base = suits ? lanes_.contiguous_base(node.index(0)) : ExprId::none;
    return base == ExprId::none ? base : program_.load(node.buffer(), {base}, lanes_.count);
  }

  /// As `Lanes::leading`, but parts of the condition may be the same in all lanes.
  constexpr ExprId leading_lanes(ExprId condition) {
    const ExprNode& node = program_[condition];
    if (!lanes_.varies(condition)) {
      return choose(program_, condition, program_.index(lanes_.count), program_.index(0));
    }
    if (node.op != Op::logical_and) {
      return lanes_.leading(condition, true);
    }
    const ExprId first = leading_lanes(node.lhs());
    const ExprId second = leading_lanes(node.rhs());
    return first == ExprId::none || second == ExprId::none ? ExprId::none
                                                           : minimum(program_, first, second);
  }

  /// Whether an offset can be computed where its load is not made.
  constexpr bool is_harmless(ExprId id) const {
    const ExprNode& node = program_[id];
    bool is = !node.reads && node.op != Op::checked && (!node.costly || node.depth < 2 * shallow);
    for (int i = 0; is && node.costly && i < node.operands.count; ++i) {
      is = is_harmless(node.operands[i].expr);
    }
    return is;
  }

  /// select(j + l < n, A[j + l], 0)  →  a masked load, which `cp.async` can make. Otherwise none.
  constexpr ExprId padded_vector(ExprId value) {
    const ExprNode& node = program_[value];
    if (node.op != Op::select || program_[node.if_true()].op != Op::load ||
        !program_.is_constant(node.if_false(), 0) || program_[node.condition()].reads ||
        !is_harmless(program_[node.if_true()].index(0))) {
      return ExprId::none;
    }
    const ExprNode& vector = program_[vector_of(node.if_true())];
    const ExprId active = vector.lanes > 1 ? leading_lanes(node.condition()) : ExprId::none;
    return active == ExprId::none
               ? active
               : program_.load(vector.buffer(), {vector.index(0), active}, vector.lanes);
  }

  /// Those that every lane is sure to make.
  constexpr void find_loads(ExprId id, Vector<ExprId>& loads, IdMap<ExprId, bool>& seen) {
    const ExprNode& node = program_[id];
    if (!node.reads || seen.get(id)) {
      return;
    }
    seen.set(id, true);
    if (node.op == Op::load && vector_of(id) != ExprId::none) {
      loads.push_back(id);
      return;
    }
    for (int i = 0; i < node.operands.count && is_unconditional(node, i); ++i) {
      find_loads(node.operands[i].expr, loads, seen);
    }
  }

  constexpr StmtId store(const StmtNode& node) {
    const ExprId target = vector_of(node.target);
    Vector<ExprId> loads;
    IdMap<ExprId, bool> seen;
    find_loads(node.value(), loads, seen);
    if (target != ExprId::none && loads.contains(node.value())) {
      return program_.store(target, vector_of(node.value()), node.flag());
    }
    if (const ExprId padded = padded_vector(node.value());
        target != ExprId::none && padded != ExprId::none) {
      return program_.store(target, padded, node.flag());
    }
    Vector<VarId> vars;
    Substitution from_vectors(program_);
    for (const ExprId load : loads) {
      const Buffer& source = program_[program_[load].buffer()];
      vars.push_back(program_.add_var(
          {.name = {source.name, ".lanes"}, .type = source.type, .lanes = lanes_.count}));
      from_vectors.replace(load,
                           program_.make(Op::lane, source.type, 1,
                                         {program_.use(vars.back()), program_.use(lanes_.var)}));
    }
    const ExprId value = from_vectors(node.value());
    StmtId result =
        target == ExprId::none
            ? lane_by_lane(program_.store(node.target, value, node.flag()))
            : program_.store(target, program_.per_lane(lanes_.var, lanes_.count, value));
    for (int i = vars.size() - 1; i >= 0; --i) {
      result = program_.let(vars[i], vector_of(loads[i]), result);
    }
    return result;
  }

  Program& program_;
  Lanes& lanes_;
};

}  // namespace weft::detail
