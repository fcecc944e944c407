// The interpreter's memory, which acts as a sanitizer. It faults on an access out of range, a read
// of an element that was never written, a data race, and two live buffers that overlap in the
// workspace. Buffers in a GPU's shared memory may overlap, but none may read what another wrote.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <span>
#include <vector>

#include <weft/ir/visit.hpp>
#include <weft/runtime/interpret/argument_layout.hpp>
#include <weft/runtime/interpret/evaluating_backend.hpp>
#include <weft/runtime/interpret/race_detector.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

class CheckedMemory : public Evaluator {
 protected:
  CheckedMemory(const Program& program, const Function& function, const c::Tensor* arguments)
      : Evaluator(program) {
    begin_call(function, arguments);
    shared_.size = evaluate(function.shared_bytes);
    task_.size = evaluate(function.task_bytes);
    for (const BufferId id : scratch_buffers(program, function.body)) {
      memory_[id].size = evaluate(program[id].size);
      memory_[id].offset = program[id].storage == Storage::stack ? 0 : evaluate(program[id].offset);
    }
    for (const Parameter& parameter : function.parameters) {
      const c::Tensor& argument = *arguments++;
      if (is_tensor(parameter.kind)) {
        adopt(parameter, argument);
      }
    }
    spread_arguments(function);
  }

  RaceDetector& races() { return races_; }

  /// Gives the next thread block fresh shared memory.
  void clear_shared_memory(std::int64_t bytes) {
    block_.size = bytes;
    block_bytes_.clear();
  }

  /// A barrier ends a group of asynchronous stores, and waits for all but the latest `pending`.
  void end_group(std::int64_t pending) {
    complete_group_ = greater(complete_group_, open_group_++ - pending);
  }

  /// A local buffer has one copy for each of `threads`.
  WEFT_NOINLINE void allocate(BufferId id, int threads = 1) {
    const Buffer& buffer = program()[id];
    Memory& memory = memory_[id];
    const std::int64_t bytes = saturating_mul(memory.size, size_of(buffer.type));
    if (buffer.storage != Storage::stack && bytes != 0) {
      Part& part = part_of(buffer);
      const std::int64_t start = memory.offset;
      const int alignment = is_in_block(buffer.storage) ? device_vector_bytes : scratch_alignment;
      if (bytes < 0 || start < 0 || start % alignment != 0 || start > part.size ||
          bytes > part.size - start) {
        fault({buffer.name, " does not lie on a cache line within the workspace"});
      }
      if (!is_in_block(buffer.storage)) {
        const auto after = part.live.lower_bound(start + bytes);
        if (after != part.live.begin() && std::prev(after)->second > start) {
          fault({buffer.name, " shares the workspace with a buffer that is still in use"});
        }
        part.live[start] = start + bytes;
      }
    }
    if (is_in_block(buffer.storage) && std::ssize(block_bytes_) < memory.offset + bytes) {
      block_bytes_.resize(static_cast<std::size_t>(memory.offset + bytes));
    }
    memory.copies = buffer.storage == Storage::stack ? threads : 1;
    memory.cells.assign(static_cast<std::size_t>(memory.size * memory.copies), {});
    invalidate_memo();
  }

  void release(BufferId id) {
    if (program()[id].storage != Storage::stack && memory_[id].size != 0) {
      part_of(program()[id]).live.erase(memory_[id].offset);
    }
  }

  /// The element at `offset` in the buffer of `access`.
  /// An element that `may_be_unused` reads as garbage if it was never written.
  std::int64_t read_at(ExprId access, exact::Wide offset, bool may_be_unused = false) {
    const ExprNode& node = program()[access];
    const std::int64_t position = locate(access, offset);
    Memory& memory = memory_[node.buffer()];
    if (memory.cells.empty()) {
      return load_bits(node.type, element_address(memory.argument.real(), node.type, position));
    }
    Cell& cell = memory.cells[static_cast<std::size_t>(position)];
    if (cell.uses.written == 0 && !may_be_unused) {
      report(access, position, "is read before it is written");
    }
    for (const SharedByte& byte : shared_bytes_of(node, position)) {
      if (byte.writer != node.buffer()) {
        report(access, position, "is read after another buffer has taken its bytes");
      }
      if (byte.group > complete_group_) {
        report(access, position, "is read before its asynchronous store is complete");
      }
    }
    if (!use(node, position, cell, &RaceDetector::read)) {
      report(access, position,
             "is read by one iteration of a parallel loop and written by another");
    }
    constexpr std::int64_t garbage = 0x5a;
    return cell.uses.written == 0 ? garbage : cell.bits;
  }

  void write_at(ExprId access, exact::Wide offset, std::int64_t bits,
                StmtFlag flag = StmtFlag::plain) {
    const ExprNode& node = program()[access];
    const std::int64_t position = locate(access, offset);
    Memory& memory = memory_[node.buffer()];
    Cell& cell = memory.cells[static_cast<std::size_t>(position)];
    if (!use(node, position, cell, &RaceDetector::write)) {
      report(access, position,
             "is written by one iteration of a parallel loop and used by another");
    }
    for (SharedByte& byte : shared_bytes_of(node, position)) {
      byte.writer = node.buffer();
      byte.group = flag == StmtFlag::asynchronous ? open_group_ : 0;
    }
    cell.bits = bits;
    if (program()[node.buffer()].storage == Storage::argument) {
      store_bits(node.type, element_address(memory.argument.real(), node.type, position), bits);
    }
    invalidate_memo();
  }

 private:
  struct Cell {
    std::int64_t bits = 0;
    RaceDetector::Uses uses;
  };

  struct SharedByte {
    RaceDetector::Uses uses;
    BufferId writer = BufferId::none;
    std::int64_t group = 0;  ///< Of the asynchronous store that wrote it; 0 for any other
  };

  /// An input has no cells.
  struct Memory {
    std::vector<Cell> cells;
    ArgumentLayout argument;
    std::int64_t size = 0;
    int copies = 1;
    std::int64_t offset = 0;
  };

  /// A part of the workspace, and the end of each live buffer in it, by its start.
  struct Part {
    std::int64_t size = 0;
    std::map<std::int64_t, std::int64_t> live;
  };

  void adopt(const Parameter& parameter, const c::Tensor& argument) {
    Memory& memory = memory_[parameter.buffer];
    memory.argument = ArgumentLayout(argument);
    if (is_written(parameter.kind)) {
      memory.cells.resize(static_cast<std::size_t>(element_count(argument.extents, argument.rank)));
    }
    if (parameter.kind == ParameterKind::inout) {
      for (std::int64_t position = 0; Cell & cell : memory.cells) {
        cell.bits =
            load_bits(parameter.type, element_address(argument, parameter.type, position++));
        cell.uses.written = races_.now();
      }
    }
  }

  /// Whether the program finds each element by the view's own stride variables, the last being 1.
  bool follows_its_view(const Parameter& parameter) const {
    const Vector<ExprId>& strides = program()[parameter.buffer].strides;
    bool follows =
        strides.size() == parameter.strides.size() + 1 && program().is_constant(strides.back(), 1);
    for (int i = 0; follows && i < parameter.strides.size(); ++i) {
      const ExprNode& stride = program()[strides[i]];
      follows = stride.op == Op::variable && stride.var() == parameter.strides[i];
    }
    return follows;
  }

  /// Spreading changes the stride variables, so no other argument may depend on those. Nor may a
  /// branch, or the code for dense arguments would never run.
  void spread_arguments(const Function& function) {
    IdMap<ExprId, bool> seen;
    IdMap<VarId, bool> is_needed;
    for_each_stmt(program(), function.body, [&](const StmtNode& node) {
      if (node.kind == StmtKind::branch && !program()[node.condition()].has_locals) {
        note_variables(node.condition(), seen, is_needed);
      }
    });
    for (const Parameter& parameter : function.parameters) {
      if (!follows_its_view(parameter)) {
        for (const ExprId stride : program()[parameter.buffer].strides) {
          note_variables(stride, seen, is_needed);
        }
      }
    }
    for (const Parameter& parameter : function.parameters) {
      if (follows_its_view(parameter) &&
          std::ranges::none_of(parameter.strides, [&](VarId var) { return is_needed.get(var); })) {
        set_all(parameter.strides, memory_[parameter.buffer].argument.spread());
      }
    }
  }

  void note_variables(ExprId id, IdMap<ExprId, bool>& seen, IdMap<VarId, bool>& found) const {
    if (seen.get(id)) {
      return;
    }
    seen.set(id, true);
    const ExprNode& node = program()[id];
    if (node.op == Op::variable) {
      found.set(node.var(), true);
    }
    for (const Operand& operand : node.operands) {
      note_variables(operand.expr, seen, found);
    }
  }

  /// Records an access, and returns whether it is free of races. Shared memory is also tracked by
  /// the byte, since the access could race with one to an earlier buffer at the same address.
  bool use(const ExprNode& access, std::int64_t position, Cell& cell,
           bool (RaceDetector::*action)(RaceDetector::Uses&) const) {
    bool is_race_free = (races_.*action)(cell.uses);
    for (SharedByte& byte : shared_bytes_of(access, position)) {
      is_race_free = (races_.*action)(byte.uses) && is_race_free;
    }
    return is_race_free;
  }

  /// Those of one element; none unless it is in shared memory.
  std::span<SharedByte> shared_bytes_of(const ExprNode& access, std::int64_t position) {
    if (!is_in_block(program()[access.buffer()].storage)) {
      return {};
    }
    const std::int64_t start = memory_[access.buffer()].offset + (position * size_of(access.type));
    return std::span(block_bytes_)
        .subspan(static_cast<std::size_t>(start), static_cast<std::size_t>(size_of(access.type)));
  }

  Part& part_of(const Buffer& buffer) {
    if (is_in_block(buffer.storage)) {
      return block_;
    }
    return buffer.storage == Storage::workspace ? shared_ : task_;
  }

  [[noreturn]] WEFT_NOINLINE void report(ExprId access, std::int64_t offset,
                                         const char* what) const {
    const Buffer& buffer = program()[program()[access].buffer()];
    fault({describe(program(), access), " ", what,
           buffer.storage == Storage::argument ? Text{} : Text{", at offset ", offset}});
  }

  /// Checks that the offset is in range, and returns the element's position in row-major order.
  std::int64_t locate(ExprId access, exact::Wide wide_offset) {
    const BufferId buffer = program()[access].buffer();
    const std::int64_t offset = exact::narrow(Type::index, wide_offset);
    Memory& memory = memory_[buffer];
    std::int64_t position = offset < memory.size ? offset : -1;
    if (program()[buffer].storage == Storage::argument) {
      position = memory.argument.position(offset);
    }
    if (position < 0) {
      report(access, offset, "is out of range");
    }
    return memory.copies == 1 ? position : position + (races_.thread() * memory.size);
  }

  std::int64_t read(ExprId id, int lane) override {
    // A gather's run may take in elements that were never written, which arithmetic then discards.
    const ExprNode& load = program()[id];
    const bool has_runs = load.is_gather() && program()[load.index(2)].lanes < load.lanes;
    return read_at(id, offset_of(load, lane), has_runs);
  }

  bool was_written(ExprId id, int lane) override {
    const std::int64_t position = locate(id, offset_of(program()[id], lane));
    const std::vector<Cell>& cells = memory_[program()[id].buffer()].cells;
    return cells.empty() || cells[static_cast<std::size_t>(position)].uses.written != 0;
  }

  exact::Wide offset_of(const ExprNode& load, int lane) {
    const exact::Wide first = evaluate(load.index(0));
    if (!load.is_gather()) {
      return first + lane;
    }
    const int run = load.lanes / program()[load.index(2)].lanes;
    return first + evaluate(load.index(2), lane / run) + lane % run;
  }

  TableOf<BufferId, Memory> memory_{program()};
  Part shared_;
  Part task_;
  Part block_;
  std::int64_t open_group_ = 1;
  std::int64_t complete_group_ = 0;
  std::vector<SharedByte> block_bytes_;
  RaceDetector races_;
};

}  // namespace weft::detail
