// Plans checked at run time. Tests use this for bulk cases, which would take too long to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <weft/jit.hpp>

#include "harness/array.hpp"

namespace harness {

/// The values of dims and scalars, by name.
using Values = std::map<std::string, std::int64_t>;

/// A kernel of any back end, for arguments in the host's memory.
struct AnyKernel {
  using Arguments = std::vector<weft::AnyArgument>;

  explicit AnyKernel(std::function<void(const Arguments&)> call) : call(std::move(call)) {}
  AnyKernel(const weft::RuntimeKernel& kernel)  // NOLINT(google-explicit-constructor)
      : call([kernel](const Arguments& arguments) { kernel.call(arguments); }) {}

  std::function<void(const Arguments&)> call;
};

/// What the arguments of a call are like.
struct Inputs {
  std::int64_t gap = 1;     ///< After each row
  bool fills_type = false;  ///< Integers are of any size, and often at an end of their type.
};

inline constexpr Inputs dense{.gap = 0};
inline constexpr Inputs any_bits{.fills_type = true};

/// A plan, applied and lowered. Throws `weft::Error` if it is refused.
class Lowered {
 public:
  explicit Lowered(const weft::AnyPlan& plan, const weft::Target& target = weft::cpu::avx2());

  const weft::ir::Function& function() const { return function_; }

  /// The loops after all passes.
  std::string text() const { return to_string(function_.body()); }

  /// Of those, the ones for dense arguments, which come before any others.
  std::string dense_path() const { return text().substr(0, text().find("\nelse:")); }

  /// The extents allocated for a stage, as in "1, 3".
  std::string allocation(const std::string& stage) const;

  /// Calls `kernel` on small whole numbers, and returns its tensors.
  std::vector<Array> run(const AnyKernel& kernel, const Values& values, Inputs inputs = {}) const;

  /// Whether `kernel` agrees exactly with the reference.
  bool agrees(const AnyKernel& kernel, const Values& values = {}, Inputs inputs = {}) const;

  /// Whether the interpreter does.
  bool is_right(const Values& values = {}, Inputs inputs = {}) const {
    return agrees(interpreter_, values, inputs);
  }

 private:
  weft::ir::Function function_;
  weft::RuntimeKernel interpreter_;
  weft::RuntimeKernel reference_;
};

/// The plan's loops before any pass.
std::string plain_loops(const weft::AnyPlan& plan);

/// Why the plan is refused; empty if it is not.
std::string refusal(const weft::AnyPlan& plan, const weft::Target& target = weft::cpu::avx2());

/// A cache that lasts as long as the test program, and the compiler that built that.
weft::JitOptions jit_options();

}  // namespace harness
