// What the statements of a vectorized loop allow: masks, overlapping vectors, and known edges.
#pragma once

#include <weft/ir/visit.hpp>
#include <weft/isa/accesses.hpp>
#include <weft/lower/optimize/hoist_invariants.hpp>
#include <weft/lower/vector/lanes.hpp>

namespace weft::detail {

class LoopTraits {
 public:
  constexpr LoopTraits(Program& program, const Target& target, const StmtNode& loop)
      : program_(program), target_(target), loop_(loop) {}

  constexpr bool touches_accumulator(StmtId body) const {
    const Vector<ExprId> accesses = accesses_of(program_, body);
    bool touches = false;
    for (const ExprId access : accesses) {
      touches = touches || program_[program_[access].buffer()].scope == Scope::local;
    }
    return touches;
  }

  /// Whether running an iteration again changes nothing.
  constexpr bool is_idempotent(StmtId body) const {
    const Vector<BufferId> written = changed_buffers(program_, body);
    bool is = true;
    for_each_stmt(program_, body, [&](const StmtNode& node) {
      is = is && node.kind != StmtKind::call && !program_[node.target].gathers &&
           !reads_any(program_, node.operand, written);
    });
    return is;
  }

  /// Whether each access of `body` is fixed or contiguous, and few have no masked instruction.
  /// Elements that have a masked load count as having one, since their stores have few pieces.
  constexpr bool can_mask(StmtId body, int lanes) const {
    const Vector<ExprId> accesses = accesses_of(program_, body);
    int pieced = 0;
    for (const ExprId access : accesses) {
      const ExprId moving = varying_part(program_, program_[access].index(0), loop_.var);
      if (program_.is_constant(moving, 0)) {
        continue;
      }
      if (moving != program_.use(loop_.var)) {
        return false;
      }
      if (find_access(AccessKind::masked_load, size_of(program_[access].type), lanes,
                      instruction_sets_of(target_)) < 0) {
        ++pieced;
      }
    }
    return pieced <= most_pieced_accesses;
  }

  /// Scratch of just one row is read as soon as it is written, and a load that spans several stores
  /// would wait for them to retire.
  constexpr bool touches_short_scratch(StmtId body) const {
    const Vector<ExprId> accesses = accesses_of(program_, body);
    bool touches = false;
    for (const ExprId access : accesses) {
      const Buffer& buffer = program_[program_[access].buffer()];
      touches = touches || (buffer.storage != Storage::argument && buffer.size == loop_.extent() &&
                            program_[buffer.size].bits() <= short_vector_loop);
    }
    return touches;
  }

  /// Whether the loop is a whole short row with borders. If each of its vectors is made apart, the
  /// lanes at a border are a shuffle, and not loaded one by one.
  constexpr bool has_known_edges(StmtId body, int lanes) const {
    if (program_[body].kind != StmtKind::store || target_.is_gpu()) {
      return false;
    }
    IdMap<ExprId, bool> seen;
    return Lanes(program_, loop_.var, lanes).has_known_edge(program_[body].value(), seen);
  }

  /// Whether `node` is a store, perhaps under tests, in which no variable is newer than the loop's.
  constexpr bool is_innermost(const StmtNode& node) const {
    return program_[node.operand].last_var <= loop_.var &&
           program_[node.target].last_var <= loop_.var &&
           (node.kind == StmtKind::store ||
            (node.kind == StmtKind::branch && node.otherwise() == StmtId::none &&
             is_innermost(program_[node.body()])));
  }

 private:
  Program& program_;
  const Target& target_;
  const StmtNode& loop_;
};

}  // namespace weft::detail
