// Injects virtual threads: each real thread does the work of all its virtual ones, statement by
// statement. A statement that is the same for all of them, such as a barrier, runs once:
//
//   virtual_thread v:          for v: t[v] = f(v)
//     t = f(v)            →    barrier
//     barrier                  for v: out[v] = t[v]
//     out[v] = t
//
// Each local buffer that they write differently gets a copy for each, so they stay independent.
#pragma once

#include <weft/arith/instantiate.hpp>
#include <weft/ir/launch.hpp>
#include <weft/lower/optimize/hoist_invariants.hpp>

namespace weft::detail {

class VirtualThreadInjector {
 public:
  constexpr VirtualThreadInjector(Program& program, const StmtNode& loop)
      : program_(program), loop_(loop) {}

  constexpr StmtId run() {
    for (int known = -1; known != private_.size();) {
      known = private_.size();
      find_private(loop_.body());
    }
    return visit(loop_.body());
  }

 private:
  constexpr bool varies(ExprId id, IdMap<ExprId, bool>& seen) const {
    if (id == ExprId::none || seen.get(id)) {
      return false;
    }
    seen.set(id, true);
    const ExprNode& node = program_[id];
    bool found = (node.op == Op::variable && node.var() == loop_.var) ||
                 (node.op == Op::load && private_.contains(node.buffer()));
    for (const Operand& operand : node.operands) {
      found = found || varies(operand.expr, seen);
    }
    return found;
  }

  /// Whether each virtual thread runs all of it by itself. A call or a vectorized loop stays whole.
  constexpr bool is_repeated(StmtId id) const {
    const StmtNode& node = program_[id];
    IdMap<ExprId, bool> seen;
    const auto differs = [&](const StmtNode& each) {
      return varies(each.operand, seen) || varies(each.target, seen);
    };
    const bool is_whole = node.kind == StmtKind::call || node.loop_kind == LoopKind::vectorized;
    return is_whole ? any_stmt(program_, id, differs) : differs(node);
  }

  /// The local buffers that are written differently by each virtual thread.
  constexpr void find_private(StmtId id) {
    if (!is_repeated(id)) {
      for (const StmtId child : program_[id].children) {
        find_private(child);
      }
      return;
    }
    const Vector<BufferId> changed = changed_buffers(program_, id);
    const Vector<BufferId> own = scratch_buffers(program_, id);
    for (const BufferId buffer : changed) {
      if (program_[buffer].storage == Storage::stack && !own.contains(buffer) &&
          !private_.contains(buffer)) {
        private_.push_back(buffer);
        Buffer copies = program_[buffer];
        copies.extents.insert(0, loop_.extent());
        copies.strides.insert(0, copies.size);
        copies.size = mul(program_, copies.size, loop_.extent());
        copies_.push_back(program_.add_buffer(std::move(copies)));
      }
    }
  }

  constexpr StmtId visit(StmtId id) {
    if (is_repeated(id)) {
      return repeated(id);
    }
    const StmtNode& node = program_[id];
    if (node.kind != StmtKind::allocate) {
      return map_children(program_, id, [&](StmtId child) { return visit(child); });
    }
    Vector<BufferId> buffers;
    for (const BufferId buffer : node.buffers) {
      buffers.push_back(private_.contains(buffer) ? copies_[private_.find(buffer)] : buffer);
    }
    return program_.allocate(buffers, visit(node.body()));
  }

  constexpr StmtId repeated(StmtId id) {
    LoadRewriter to_copy(program_, [&](ExprId access) {
      const ExprNode& node = program_[access];
      const int position = private_.find(node.buffer());
      if (position < 0) {
        return access;
      }
      const ExprId start = mul(program_, program_.use(loop_.var), program_[node.buffer()].size);
      return program_.load(copies_[position], {add(program_, start, node.index(0))});
    });
    id = map_expressions(program_, id, to_copy);
    const VarId var = program_.add_var(Var(program_[loop_.var]));
    Substitution substitute(program_);
    substitute.bind(loop_.var, program_.use(var));
    return program_.loop(LoopKind::unrolled, var, loop_.extent(),
                         instantiate(program_, id, substitute));
  }

  Program& program_;
  const StmtNode& loop_;
  Vector<BufferId> private_;
  Vector<BufferId> copies_;  ///< For each of those, a buffer with a part for each virtual thread
};

constexpr StmtId inject_virtual_threads(Program& program, StmtId id) {
  id = map_children(program, id,
                    [&](StmtId child) { return inject_virtual_threads(program, child); });
  const StmtNode& node = program[id];
  return node.loop_kind == LoopKind::virtual_thread ? VirtualThreadInjector(program, node).run()
                                                    : id;
}

}  // namespace weft::detail
