// The instruction set of the virtual machine, and a module compiled to it. `evaluate` and `build`
// both run this form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include <weft/graph/run/conformance.hpp>
#include <weft/graph/run/operation.hpp>
#include <weft/graph/value.hpp>

namespace weft::graph::detail {

/// A register of the routine; or if it is negative, the constant `~slot` of the program.
using Slot = std::int32_t;

enum class Opcode : std::uint8_t {
  operation,
  tuple,
  project,
  construct,
  closure,
  call,
  branch,
  match,
  check,
};

struct Instruction;

struct Sequence {
  std::vector<Instruction> instructions;
  Slot result = 0;
  // Of a clause: its pattern, whose variables have consecutive registers.
  Pattern pattern{};
  Slot first_variable = 0;
};

struct Instruction {
  Opcode opcode;
  std::vector<Slot> operands{};
  std::size_t index = 0;  ///< Of an operation, a field, a routine or a check
  std::string constructor{};
  std::vector<Sequence> branches{};
  Span span{};

  Slot result = 0;
  std::vector<Slot> dying{};  ///< The registers that nothing later reads
  bool is_tail_call = false;
  std::size_t reads = 0;  ///< How many reads of registers the routine has up to and in this one
  std::optional<std::size_t> offset{};  ///< Where in the arena its result goes
};

/// Register 0 holds its own closure, and its parameters follow.
struct Routine {
  Sequence body;
  std::vector<Slot> captured{};  ///< The registers that receive its captured values
  std::vector<bool> escapes{};   ///< For each register, whether anything but an operation reads it
  std::vector<std::size_t> last_reads{};  ///< And the number of its last read
  bool can_return = false;
};

struct RecursionLimits {
  static constexpr const char* calls_option = "graph.recursion_calls";
  static constexpr const char* bytes_option = "graph.recursion_bytes";

  std::int64_t calls = std::int64_t{1} << 20;
  std::int64_t bytes = std::int64_t{1} << 29;
};

struct Program {
  std::deque<Routine> routines;
  std::vector<Value> constants;
  std::vector<Operation> operations;
  std::vector<Check> checks;
  Module types;
  Value main;
  RecursionLimits limits;

  const Value& constant(Slot slot) const { return constants[~static_cast<std::size_t>(slot)]; }

  const Device* device = nullptr;
  std::size_t tensor_bytes = 0;     ///< The arena has the planned tensors,
  std::size_t workspace_bytes = 0;  ///< and then the scratch of kernels.
};

}  // namespace weft::graph::detail
