// Places the scratch of a GPU's blocks and threads. Shared memory is allocated as a stack, so
// allocations that follow one another reuse it, and `place_barriers` orders their accesses:
//
//   allocate A: { allocate B: ..; allocate C: .. }    →    A at 0; B and C both just after A
//
// A local buffer must have a constant size, so that it can live in registers. All that is outside a
// launch is left for the workspace.
#pragma once

#include <cstdint>

#include <weft/lower/nest/arrange_storage.hpp>

namespace weft::detail {

/// What is in use around a statement.
struct DeviceMemory {
  ExprId shared_bytes = ExprId::none;  ///< None outside a launch
  std::int64_t local_bytes = 0;
  std::int64_t virtual_threads = 1;
};

/// Where a buffer in shared memory ends, in bytes.
constexpr ExprId end_of(Program& program, const Buffer& buffer) {
  return add_scaled(program, buffer.offset, buffer.size, size_of(buffer.type));
}

constexpr void place_in_launch(Program& program, Buffer& buffer, DeviceMemory& used) {
  if (buffer.size == ExprId::none) {
    lay_out_densely(program, buffer);
  }
  if (is_in_block(buffer.storage)) {
    buffer.offset = used.shared_bytes;
    const ExprId vectors = divide_up(program, end_of(program, buffer), device_vector_bytes);
    used.shared_bytes = affine(program, vectors, device_vector_bytes, 0);
    return;
  }
  buffer.storage = Storage::stack;
  // Registers need constant offsets, and the prover may not see that an index equals its origin.
  for (int i = 0; i < buffer.origin.size(); ++i) {
    if (program.is_constant(buffer.extents[i], 1) && program[buffer.origin[i]].depth > 2) {
      buffer.strides[i] = program.index(0);
    }
  }
  const ExprNode& size = program[buffer.size];
  const std::int64_t room = (max_stack_bytes - used.local_bytes) / used.virtual_threads;
  if (size.op != Op::constant || size.bits() > room / size_of(buffer.type)) {
    program.fail({buffer.name, " is local and has ", describe(program, buffer.size),
                  " elements, but a thread has room ", "for a constant size of up to ", room,
                  " bytes; compute it at a loop further in, or share it"});
    return;
  }
  used.local_bytes += size.bits() * size_of(buffer.type) * used.virtual_threads;
}

constexpr void plan_device_storage(Program& program, StmtId id, DeviceMemory used = {}) {
  const StmtNode& node = program[id];
  if (is_launched(node.loop_kind)) {
    used.shared_bytes = program.index(0);
  } else if (node.loop_kind == LoopKind::virtual_thread) {
    used.virtual_threads *= program[node.extent()].bits();
  }
  for (const BufferId buffer : node.buffers) {
    if (used.shared_bytes == ExprId::none) {
      program[buffer].storage = Storage::workspace;
    } else {
      place_in_launch(program, program[buffer], used);
    }
  }
  for (const StmtId child : node.children) {
    plan_device_storage(program, child, used);
  }
}

}  // namespace weft::detail
