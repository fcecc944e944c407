// Vectorizes loads and stores on a GPU, whose threads move several elements at once but compute on
// one at a time:
//
//   vectorized for l < 4:              let a = A[i : 4]
//     B[i + l] = f(A[i + l])     →     B[i : 4] = per_lane(l, f(a[l]))
//
// A load becomes a vector only if it is contiguous and every lane is sure to make it. Where the
// lanes may disagree about a guard, an unrolled scalar loop is the fallback.
#pragma once

#include <weft/lower/optimize/hoist_invariants.hpp>
#include <weft/lower/vector/lanes.hpp>
#include <weft/target/gpu.hpp>

namespace weft::detail {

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
