// Gives each scratch buffer its strides and its memory, so that a kernel allocates nothing as it
// runs.
//
//   allocate tile[4, 8]                  →    on the stack: it is small, and of a constant size
//   allocate T[n, m]                     →    at an offset in the workspace
//   parallel for y: allocate row[m]      →    at an offset in each task's own part of the workspace
//
// Buffers never overlap here. reuse_storage.hpp has already merged those that can.
#pragma once

#include <cstdint>

#include <weft/arith/simplify.hpp>
#include <weft/ir/function.hpp>
#include <weft/lower/nest/arrange_storage.hpp>

namespace weft::detail {

class StoragePlanner {
 public:
  constexpr StoragePlanner(Program& program, Function& function)
      : program_(program), function_(function) {}

  /// `copies` counts how often unrolling repeats the statement.
  constexpr void visit(StmtId id, bool in_parallel, std::int64_t copies) {
    const StmtNode& node = program_[id];
    if (is_launched(node.loop_kind)) {
      return;
    }
    if (node.kind == StmtKind::loop) {
      in_parallel = in_parallel || node.loop_kind == LoopKind::parallel;
      if (node.loop_kind == LoopKind::unrolled) {
        copies = saturating_mul(copies, program_[node.extent()].bits());
      }
    }
    // Inner buffers are the hottest, so they have the first claim on the stack.
    for (const StmtId child : node.children) {
      visit(child, in_parallel, copies);
    }
    for (const BufferId buffer : node.buffers) {
      // The variants of a schedule share the local buffers of imperative code.
      if (!is_placed_.get(buffer)) {
        is_placed_.set(buffer, true);
        place(program_[buffer], in_parallel, copies);
      }
    }
  }

 private:
  constexpr void place(Buffer& buffer, bool in_parallel, std::int64_t copies) {
    if (buffer.size == ExprId::none) {
      lay_out_densely(program_, buffer);
    }
    const ExprId lines = divide_up(program_, buffer.size, scratch_alignment / size_of(buffer.type));
    const ExprId bytes = affine(program_, lines, scratch_alignment, 0);
    if (program_[bytes].op == Op::constant && buffer.storage != Storage::workspace) {
      const std::int64_t on_stack = saturating_mul(program_[bytes].bits(), copies);
      if (on_stack <= stack_left_) {
        stack_left_ -= on_stack;
        buffer.storage = Storage::stack;
        // A size can vary and still always take the same number of lines.
        if (program_[buffer.size].op != Op::constant) {
          buffer.size = program_.index(program_[bytes].bits() / size_of(buffer.type));
        }
        return;
      }
    }
    if (buffer.storage == Storage::stack) {
      program_.fail({"set_scope(local) on ", buffer.name, ": it takes ", describe(program_, bytes),
                     " bytes, and the stack has ", "room for a constant size of up to ",
                     stack_left_ / copies, "; compute it at a loop further in"});
    }
    ExprId& used = in_parallel ? function_.task_bytes : function_.shared_bytes;
    buffer.storage = in_parallel ? Storage::task_workspace : Storage::workspace;
    buffer.offset = used;
    used = add(program_, used, bytes);
    // Each offset repeats the terms of the one before, so a long sum is made into one term.
    if (constexpr int most_terms = 16; program_[used].operands.size() > most_terms) {
      used = program_.make(Op::max, Type::index, 1, {program_.index(0), used});
    }
  }

  Program& program_;
  Function& function_;
  IdMap<BufferId, bool> is_placed_;
  std::int64_t stack_left_ = max_stack_bytes;
};

/// Requires: what is inside the launches of a GPU has been placed.
constexpr void plan_storage(Program& program, Function& function) {
  function.shared_bytes = program.index(0);
  function.task_bytes = program.index(0);
  StoragePlanner(program, function).visit(function.body, false, 1);
}

}  // namespace weft::detail
