// Judging one program, and making a failing one smaller.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "fuzz/plan.hpp"

namespace fuzz {

/// What to check besides the reference and the interpreter.
struct Checks {
  bool saving = false;  ///< The round trips through JSON, and damage to that
  bool jit = false;
  bool compile = false;
  std::string compiler{};
  std::vector<std::string> flags{};  ///< For `compile`
};

struct Verdict {
  enum class Kind : std::uint8_t { right, refused, failed };

  Kind kind = Kind::right;
  std::string part{};  ///< What failed, such as "jit"
  std::string detail{};
  Features features{};  ///< Of a program that is right
};

/// Throws `std::logic_error`, which makes the verdict a failure.
void require(bool holds, const std::string& otherwise);

/// Through `jit`; for three seeds in four, at -O3.
weft::RuntimeKernel build(const weft::Module& module, const Checks& checks, std::uint64_t seed);

/// Tells `entering` of each part before it starts, in case that never returns.
Verdict check(const Program& program, const Checks& checks,
              const std::function<void(const std::string&)>& entering);

/// Throws `std::logic_error` if a damaged copy of `json` gets from `load` anything but a result or
/// a `weft::Error`.
void check_damage(const std::string& json, std::uint64_t seed, int copies,
                  const std::function<void(const std::string&)>& load);

/// Requires: `module` is the program, lowered.
Features features_of(const Program& program, const weft::Module& module);
Features all_features();

/// A program for which `still_fails` holds, and from which no one thing can be taken.
Program shrink(Program program, const std::function<bool(const Program&)>& still_fails);

}  // namespace fuzz
