// Runs a lowered function, and checks all that it does to memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <vector>

#include <weft/module/structure.hpp>
#include <weft/runtime/evaluating_backend.hpp>
#include <weft/runtime/interpret.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

/// An argument as the program sees it: with wide gaps between its rows, whatever its real strides.
/// So an index that strays in any dimension lands on no element at all.
class SpreadTensor {
 public:
  SpreadTensor() = default;

  explicit SpreadTensor(const c::Tensor& real) : real_(real) {
    for (const std::int64_t gap : {1024, 16, 1, 0}) {
      if (spread(gap)) {
        return;
      }
    }
    throw_error({"interpret: an argument has more elements than can be counted"});
  }

  const c::Tensor& real() const { return real_; }
  const std::int64_t* strides() const { return strides_.data(); }

  /// The element's number in row-major order, or -1 if there is none at `offset`.
  std::int64_t position(std::int64_t offset) const {
    std::int64_t position = 0;
    for (int i = 0; const std::int64_t stride : strides_) {
      const std::int64_t extent = real_.extents[i++];
      if (offset < 0 || offset / stride >= extent) {
        return -1;
      }
      position = (position * extent) + (offset / stride);
      offset %= stride;
    }
    return offset == 0 ? position : -1;
  }

 private:
  bool spread(std::int64_t gap) {
    strides_.clear();
    std::int64_t stride = 1;
    for (int i = real_.rank - 1; i >= 0; --i) {
      strides_.insert(strides_.begin(), stride);
      const std::int64_t extent = greater(real_.extents[i], 1);
      stride = saturating_mul(stride, extent + (gap > 1 ? extent : 0) + gap);
    }
    return stride <= std::int64_t{1} << 60;
  }

  c::Tensor real_{};
  std::vector<std::int64_t> strides_;
};

class Interpreter : public Evaluator {
 public:
  Interpreter(const Program& program, const Function& function, const c::Tensor* arguments)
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
        Memory& memory = memory_[parameter.buffer];
        memory.argument = SpreadTensor(argument);
        set_all(parameter.strides, memory.argument.strides());
        if (parameter.kind == ParameterKind::output) {
          memory.cells.resize(
              static_cast<std::size_t>(element_count(argument.extents, argument.rank)));
        }
      }
    }
  }

  void execute(StmtId id) {
    const StmtNode& node = program()[id];
    switch (node.kind) {
      case StmtKind::block:
        for (const StmtId child : node.children) {
          execute(child);
        }
        break;
      case StmtKind::loop:
        loop(node);
        break;
      case StmtKind::branch:
        execute(evaluate(node.condition()) != 0 ? node.body() : node.otherwise());
        break;
      case StmtKind::let:
        set(node.var, evaluate(node.value()));
        execute(node.body());
        break;
      case StmtKind::allocate:
        std::ranges::for_each(node.buffers, [&](BufferId buffer) { allocate(buffer); });
        execute(node.body());
        std::ranges::for_each(node.buffers, [&](BufferId buffer) { release(buffer); });
        break;
      case StmtKind::store:
        store(node);
        break;
    }
  }

 private:
  /// Each iteration of a parallel loop is a new turn, and so is what follows the loop.
  using Turn = std::int64_t;

  struct Cell {
    std::int64_t bits = 0;
    Turn written = 0;     ///< 0 for never
    Turn first_read = 0;  ///< In the latest parallel loop that read it
  };

  /// An input has no cells.
  struct Memory {
    std::vector<Cell> cells;
    SpreadTensor argument;
    std::int64_t size = 0;
    std::int64_t offset = 0;
  };

  /// A part of the workspace, and the end of each live buffer in it, by its start.
  struct Part {
    std::int64_t size = 0;
    std::map<std::int64_t, std::int64_t> live;
  };

  void loop(const StmtNode& node) {
    const std::int64_t extent = evaluate(node.extent());
    if (node.loop_kind != LoopKind::parallel) {
      for (std::int64_t i = 0; i < extent; ++i) {
        set(node.var, i);
        execute(node.body());
      }
      return;
    }
    first_parallel_turn_ = turn_ + 1;
    // A parallel loop promises no order, so it gets the least likely one.
    for (std::int64_t i = extent; i > 0; --i) {
      ++turn_;
      set(node.var, i - 1);
      execute(node.body());
    }
    ++turn_;
    first_parallel_turn_ = plus_infinity;
  }

  bool is_another_iteration(Turn turn) const {
    return turn >= first_parallel_turn_ && turn != turn_;
  }

  Part& part_of(const Buffer& buffer) {
    return buffer.storage == Storage::workspace ? shared_ : task_;
  }

  WEFT_NOINLINE void allocate(BufferId id) {
    const Buffer& buffer = program()[id];
    Memory& memory = memory_[id];
    const std::int64_t bytes = saturating_mul(memory.size, size_of(buffer.type));
    if (buffer.storage != Storage::stack && bytes != 0) {
      Part& part = part_of(buffer);
      const std::int64_t start = memory.offset;
      if (bytes < 0 || start < 0 || start % scratch_alignment != 0 || start > part.size ||
          bytes > part.size - start) {
        fault({buffer.name, " does not lie on a cache line within the workspace"});
      }
      const auto after = part.live.lower_bound(start + bytes);
      if (after != part.live.begin() && std::prev(after)->second > start) {
        fault({buffer.name, " shares the workspace with a buffer that is still in use"});
      }
      part.live[start] = start + bytes;
    }
    memory.cells.assign(static_cast<std::size_t>(memory.size), {});
    forget();
  }

  void release(BufferId id) {
    if (program()[id].storage != Storage::stack && memory_[id].size != 0) {
      part_of(program()[id]).live.erase(memory_[id].offset);
    }
  }

  [[noreturn]] WEFT_NOINLINE void report(ExprId access, std::int64_t offset,
                                         const char* what) const {
    const Buffer& buffer = program()[program()[access].buffer()];
    fault({describe(program(), access), " ", what,
           buffer.storage == Storage::argument ? Text{} : Text{", at offset ", offset}});
  }

  /// The number of the element that one lane of an access names.
  std::int64_t locate(ExprId access, int lane) {
    const ExprNode& node = program()[access];
    const std::int64_t offset =
        exact::narrow(Type::index, exact::Wide{evaluate(node.index(0))} + lane);
    const Memory& memory = memory_[node.buffer()];
    std::int64_t position = offset < memory.size ? offset : -1;
    if (program()[node.buffer()].storage == Storage::argument) {
      position = memory.argument.position(offset);
    }
    if (position < 0) {
      report(access, offset, "is out of range");
    }
    return position;
  }

  std::int64_t read(ExprId id, int lane) override {
    const ExprNode& node = program()[id];
    const std::int64_t position = locate(id, lane);
    Memory& memory = memory_[node.buffer()];
    if (memory.cells.empty()) {
      return load_bits(node.type, element_address(memory.argument.real(), node.type, position));
    }
    Cell& cell = memory.cells[static_cast<std::size_t>(position)];
    if (cell.written == 0) {
      report(id, position, "is read before it is written");
    }
    if (is_another_iteration(cell.written)) {
      report(id, position, "is read by one iteration of a parallel loop and written by another");
    }
    cell.first_read = cell.first_read >= first_parallel_turn_ ? cell.first_read : turn_;
    return cell.bits;
  }

  WEFT_NOINLINE void store(const StmtNode& node) {
    const ExprNode& target = program()[node.target];
    const std::vector<std::int64_t> values = all_lanes(node.value());
    for (int lane = 0; const std::int64_t bits : values) {
      const std::int64_t position = locate(node.target, lane++);
      Memory& memory = memory_[target.buffer()];
      Cell& cell = memory.cells[static_cast<std::size_t>(position)];
      if (is_another_iteration(cell.written) || is_another_iteration(cell.first_read)) {
        report(node.target, position,
               "is written by one iteration of a parallel loop and used by another");
      }
      cell.bits = bits;
      cell.written = turn_;
      if (program()[target.buffer()].storage == Storage::argument) {
        store_bits(target.type, element_address(memory.argument.real(), target.type, position),
                   bits);
      }
    }
    forget();
  }

  TableOf<BufferId, Memory> memory_{program()};
  Part shared_;
  Part task_;
  Turn turn_ = 1;
  Turn first_parallel_turn_ = plus_infinity;
};

class InterpreterBackend : public EvaluatingBackend {
 public:
  explicit InterpreterBackend(const ir::Function& function)
      : EvaluatingBackend(Inside::of(function)->program, Inside::of(function)->code) {}

  void run(const c::Tensor* arguments, std::byte* /*workspace*/,
           const Scheduler& /*scheduler*/) const override {
    Interpreter(program(), function(), arguments).execute(function().body);
  }
};

}  // namespace weft::detail

namespace weft {

WEFT_API RuntimeKernel interpret(const AnyPlan& plan, const Target& target) {
  return RuntimeKernel(std::make_shared<detail::InterpreterBackend>(lower(plan, target).only()));
}

WEFT_API RuntimeKernel interpret(const Module& module) {
  verify(module);
  return RuntimeKernel(std::make_shared<detail::InterpreterBackend>(module.only().clone()));
}

}  // namespace weft
