// The register-based virtual machine that runs a graph's control flow and calls its kernels. Its
// call stack is on the heap, so deep recursion cannot overflow the C++ stack, and a tail call
// reuses its frame.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include <weft/graph/run/program.hpp>
#include <weft/graph/run/recursion.hpp>

namespace weft::graph::detail {

class Machine {
 public:
  Machine(const Program& program, std::shared_ptr<void> arena)
      : program_(program), arena_(std::move(arena)) {}

  Value run(std::vector<Value> arguments) {
    arguments.insert(arguments.begin(), program_.main);
    enter(std::move(arguments));
    while (true) {
      Frame& frame = frames_.back();
      if (frame.next < frame.sequence->instructions.size()) {
        const Instruction& instruction = frame.sequence->instructions[frame.next++];
        at_place(instruction.span, [&] { execute(instruction); });
        continue;
      }
      Value result = read(frame.sequence->result);
      if (leave()) {
        cycles_.note_return(calls_);
      }
      if (frames_.empty()) {
        return result;
      }
      complete(std::move(result));
    }
  }

 private:
  /// Up to this depth of calls, memory is not limited, just as in a program with no recursion.
  static constexpr std::size_t shallow_calls = 64;
  /// Beyond the limit on bytes, deeper calls may hold this multiple of what the shallow ones do, so
  /// that a function can be mapped over a large list.
  static constexpr std::size_t growth_allowed = 4;

  struct Frame {
    const Sequence* sequence;
    std::size_t base;  ///< Of its routine's registers
    const Routine* routine;
    bool is_routine;
    std::uint32_t next = 0;
  };

  Value& reg(Slot slot) { return registers_[frames_.back().base + static_cast<std::size_t>(slot)]; }
  const Value& read(Slot slot) { return slot < 0 ? program_.constant(slot) : reg(slot); }

  /// `values` are a closure and its arguments.
  void enter(std::vector<Value> values) {
    const ValueNode& closure = values[0].node();
    const Routine& routine = program_.routines[closure.routine];
    const std::size_t base = registers_.size();
    std::ranges::move(values, std::back_inserter(registers_));
    registers_.resize(base + routine.escapes.size());
    frames_.push_back({&routine.body, base, &routine, true});
    if (++calls_ == shallow_calls) {
      shallow_registers_ = registers_.size();
    }
    for (std::size_t i = 0; i < routine.captured.size(); ++i) {
      reg(routine.captured[i]) = closure.fields[i];
    }
  }

  /// Returns whether the frame was that of a routine.
  bool leave() {
    const Frame frame = frames_.back();
    frames_.pop_back();
    if (frame.is_routine) {
      registers_.resize(frame.base);
      --calls_;
    }
    return frame.is_routine;
  }

  bool is_deep() const { return calls_ > shallow_calls; }

  /// Whether new values count against the limit on bytes. A long tail-recursive loop can accumulate
  /// memory just as a deep recursion can.
  bool is_counted() const { return is_deep() || tail_calls_ > shallow_calls; }

  void call(const Instruction& instruction, std::vector<Value> values) {
    if (instruction.is_tail_call) {
      if (++tail_calls_ == shallow_calls) {
        allow_growth_of(registers_.size());
      }
      while (!leave()) {
      }
    } else if (is_deep()) {
      drop_finished_values(instruction);
    }
    if (is_counted()) {
      check_limits();
    }
    if (!program_.routines[values[0].node().routine].can_return) {
      throw_error(
          {"this call cannot return, since every way through it leads to another; see that "
           "the recursion ends"});
    }
    if (cycles_.is_repeat(values, calls_)) {
      throw_error(
          {"this call has the arguments of one that is still in progress; see that the "
           "recursion ends"});
    }
    enter(std::move(values));
  }

  /// Frees the registers that nothing reads after this call. One that is read in a branch would
  /// otherwise live to the end of that, at every level of the recursion.
  void drop_finished_values(const Instruction& call) {
    const std::vector<std::size_t>& last_reads = frames_.back().routine->last_reads;
    for (std::size_t i = 0; i < last_reads.size(); ++i) {
      if (last_reads[i] <= call.reads) {
        reg(static_cast<Slot>(i)) = {};
      }
    }
  }

  void check_limits() {
    const RecursionLimits& limits = program_.limits;
    if (std::cmp_greater(calls_, limits.calls)) {
      throw_error({"over ", limits.calls, " calls are in progress; see that the recursion ends, ",
                   "or raise the option ", RecursionLimits::calls_option});
    }
    const auto is_over = [&] {
      const std::size_t held = live_.bytes + registers_.size() * sizeof(Value);
      return std::cmp_greater(held - std::min(held, allowance_), limits.bytes);
    };
    if (is_over()) {
      live_.sweep();
      allow_growth_of(std::min(shallow_registers_, registers_.size()));
    }
    if (is_over()) {
      throw_error({"the calls in progress hold over ", limits.bytes,
                   " bytes; see that the recursion ends, or raise the option ",
                   RecursionLimits::bytes_option});
    }
  }

  /// Raises the allowance to `growth_allowed` times what the first `count` registers hold.
  void allow_growth_of(std::size_t count) {
    std::vector<const Value*> values;
    values.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      values.push_back(&registers_[i]);
    }
    allowance_ = std::max(allowance_, growth_allowed * bytes_held_by(std::move(values)));
  }

  /// Ends the current instruction.
  void complete(Value result) {
    const Frame& frame = frames_.back();
    const Instruction& instruction = frame.sequence->instructions[frame.next - 1];
    for (const Slot slot : instruction.dying) {
      reg(slot) = {};
    }
    reg(instruction.result) = std::move(result);
  }

  void execute(const Instruction& instruction) {
    std::vector<Value> values = mapped(instruction.operands, [&](Slot slot) { return read(slot); });
    switch (instruction.opcode) {
      case Opcode::operation:
        complete(operate(instruction, values));
        break;
      case Opcode::tuple:
        complete(tuple_value(std::move(values)));
        break;
      case Opcode::project:
        complete(values[0][instruction.index]);
        break;
      case Opcode::construct:
        complete(counted(data_value(instruction.constructor, std::move(values))));
        break;
      case Opcode::closure:
        complete(counted(closure_value(instruction.index, std::move(values))));
        break;
      case Opcode::branch:
        take(instruction.branches[values[0].scalar<bool>() ? 0 : 1]);
        break;
      case Opcode::match:
        take(clause_for(instruction, values[0]));
        break;
      case Opcode::call:
        call(instruction, std::move(values));
        break;
      case Opcode::check:
        complete(program_.checks[instruction.index].run(program_.types, values));
    }
  }

  Value counted(Value value) {
    if (is_counted()) {
      live_.add(value);
    }
    return value;
  }

  void take(const Sequence& branch) {
    frames_.push_back({&branch, frames_.back().base, frames_.back().routine, false});
  }

  const Sequence& clause_for(const Instruction& match, const Value& subject) {
    for (const Sequence& clause : match.branches) {
      if (Slot next = clause.first_variable; fits(clause.pattern, subject, next)) {
        return clause;
      }
    }
    throw_error({"no clause fits this ",
                 subject.kind() == ValueKind::data ? subject.constructor() : "value"});
  }

  bool fits(const Pattern& pattern, const Value& value, Slot& next) {
    if (pattern.kind == PatternKind::variable) {
      reg(next++) = value;
    }
    bool agrees =
        pattern.kind != PatternKind::constructor || pattern.constructor == value.constructor();
    for (std::size_t i = 0; agrees && i < pattern.fields.size(); ++i) {
      agrees = fits(pattern.fields[i], value[i], next);
    }
    return agrees;
  }

  static void append_tensors(const Value& value, std::vector<Tensor>& tensors) {
    if (value.kind() == ValueKind::tensor) {
      tensors.push_back(value.tensor());
    }
    std::ranges::for_each(value.node().fields,
                          [&](const Value& each) { append_tensors(each, tensors); });
  }

  static Value nested_as(const Type& type, std::vector<Tensor>::const_iterator& next) {
    if (type.kind() == TypeKind::tensor) {
      return *next++;
    }
    return tuple_value(
        mapped(type.fields(), [&](const Type& each) { return nested_as(each, next); }));
  }

  void* in_arena(std::size_t offset) const {
    return static_cast<std::byte*>(arena_.get()) + offset;
  }

  Tensor place(const Type& type, const Instruction& instruction) const {
    if (!instruction.offset) {
      return allocate(type, program_.device);
    }
    return {type, std::make_shared<const Storage>(
                      std::shared_ptr<void>(arena_, in_arena(*instruction.offset)), bytes_of(type),
                      program_.device)};
  }

  Value operate(const Instruction& instruction, const std::vector<Value>& values) {
    const Operation& operation = program_.operations[instruction.index];
    std::vector<Tensor> given;
    std::ranges::for_each(values, [&](const Value& each) { append_tensors(each, given); });
    auto next = given.cbegin();
    std::vector<Tensor> arguments =
        mapped(operation.constants,
               [&](const std::optional<Tensor>& each) { return each ? *each : *next++; });
    const std::vector<Type> outputs = operation.outputs_for(arguments);
    if (operation.is_view) {
      return Tensor(outputs[0], arguments[0].storage());
    }
    for (const Type& type : outputs) {
      arguments.push_back(operation.opaque != nullptr ? allocate(type) : place(type, instruction));
      if (is_counted()) {
        live_.add(arguments.back());
      }
    }
    if (operation.opaque != nullptr) {  // Users' code may give another result next time.
      cycles_.forget();
    }
    const bool has_workspace = operation.is_static() && program_.workspace_bytes > 0;
    if (!outputs.empty()) {
      operation.run(arguments, has_workspace ? workspace(in_arena(program_.tensor_bytes),
                                                         program_.workspace_bytes)
                                             : Workspace{});
    }
    next = arguments.cend() - std::ssize(outputs);
    return nested_as(operation.function.checked_type().result(), next);
  }

  const Program& program_;
  std::shared_ptr<void> arena_;
  std::deque<Frame> frames_;
  std::deque<Value> registers_;
  std::size_t calls_ = 0;       ///< In progress
  std::size_t tail_calls_ = 0;  ///< So far
  CycleDetector cycles_{program_.device == nullptr};
  LiveBytes live_;  ///< What deep calls and long loops have made
  std::size_t shallow_registers_ = 0;
  std::size_t allowance_ = 0;
};

}  // namespace weft::graph::detail
