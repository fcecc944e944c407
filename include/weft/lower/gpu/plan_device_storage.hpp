// Places the scratch of a GPU's blocks and threads. Shared memory is allocated as a stack, so
// allocations that follow one another reuse it, and `place_barriers` orders their accesses:
//
//   allocate A: { allocate B: ..; allocate C: .. }    →    A at 0; B and C both just after A
//
// A large buffer that nothing has touched yet lends its bytes to the allocations inside it. So the
// result of a GEMM can go where its operands were.
//
// A local buffer must have a constant size, so that it can live in registers. All that is outside a
// launch is left for the workspace.
#pragma once

#include <cstdint>

#include <weft/isa/mma.hpp>
#include <weft/lower/nest/arrange_storage.hpp>

namespace weft::detail {

/// Lending fewer bytes than this would not be worth the barrier that it costs.
inline constexpr std::int64_t fewest_lent_bytes = 2048;

/// What is in use around a statement.
struct DeviceMemory {
  ExprId shared_bytes = ExprId::none;  ///< None outside a launch
  Vector<BufferId> untouched{};        ///< The shared buffers at the top, if none is in use yet
  ExprId bytes_in_use = ExprId::none;  ///< Below those
  std::int64_t local_bytes = 0;
  std::int64_t virtual_threads = 1;
  bool loads_tiles = false;  ///< The launch uses tensor cores.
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
    // What may be swizzled starts at a whole square of that pattern.
    const bool has_squares =
        used.loads_tiles && suits_tensor_cores(buffer.type) &&
        program[buffer.size].op == Op::constant &&
        program[buffer.size].bits() % (swizzle_bytes / size_of(buffer.type)) == 0;
    buffer.offset = has_squares
                        ? affine(program, divide_up(program, used.shared_bytes, swizzle_bytes),
                                 swizzle_bytes, 0)
                        : used.shared_bytes;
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

constexpr bool touches_any(const Program& program, StmtId id, const Vector<BufferId>& buffers) {
  const Vector<ExprId> accesses = accesses_of(program, id);
  bool found = false;
  for (const ExprId access : accesses) {
    const BufferId buffer = program[access].buffer();
    found = found || buffers.contains(buffer) || buffers.contains(program[buffer].home);
  }
  return found;
}

constexpr void place_allocation(Program& program, StmtId id, DeviceMemory& used) {
  const StmtNode& node = program[id];
  Vector<BufferId> shared;
  for (const BufferId buffer : node.buffers) {
    if (is_in_block(program[buffer].storage)) {
      shared.push_back(buffer);
    }
  }
  if (!shared.empty()) {
    const ExprId idle = used.untouched.empty() ? program.index(0)
                                               : sub(program, used.shared_bytes, used.bytes_in_use);
    if (program[idle].range.max >= fewest_lent_bytes && !touches_any(program, id, used.untouched)) {
      used.shared_bytes = used.bytes_in_use;
    }
    used.untouched = shared;
    used.bytes_in_use = used.shared_bytes;
  }
  for (const BufferId buffer : node.buffers) {
    place_in_launch(program, program[buffer], used);
  }
}

constexpr void plan_device_storage(Program& program, StmtId id, DeviceMemory used = {}) {
  const StmtNode& node = program[id];
  if (is_launched(node.loop_kind)) {
    used.shared_bytes = program.index(0);
    used.loads_tiles = uses_tensor_cores(program, id);
  } else if (node.loop_kind == LoopKind::virtual_thread) {
    used.virtual_threads *= program[node.extent()].bits();
  }
  if (node.kind == StmtKind::loop && !program.is_constant(node.extent(), 1) &&
      !used.untouched.empty() && touches_any(program, id, used.untouched)) {
    used.untouched = {};  // An earlier iteration may have.
  }
  if (used.shared_bytes != ExprId::none) {
    place_allocation(program, id, used);
  } else {
    for (const BufferId buffer : node.buffers) {
      program[buffer].storage = Storage::workspace;
    }
  }
  for (const StmtId child : node.children) {
    plan_device_storage(program, child, used);
    if (!used.untouched.empty() && touches_any(program, child, used.untouched)) {
      used.untouched = {};
    }
  }
}

}  // namespace weft::detail
