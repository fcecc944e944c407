// A fuzzed program as plain data, which can be run, printed and made smaller.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weft/jit.hpp>

#include "harness/array.hpp"

namespace fuzz {

using weft::DataType;
using weft::detail::Op;
using weft::detail::Primitive;
using weft::detail::Reduction;

struct Node {
  enum class Kind : std::uint8_t { constant, dim, scalar, axis, reduce_axis, read, apply };

  Kind kind = Kind::constant;
  DataType type = DataType::index;
  int number = 0;  ///< A constant's value, or else which dim, axis or tensor
  Op op = Op::constant;
  std::vector<Node> operands{};

  friend bool operator==(const Node&, const Node&) = default;
};

struct ReduceRange {
  Node begin;
  Node end;
};

struct Tensor {
  std::string name;
  DataType type = DataType::float32;
  std::vector<Node> shape;
  std::optional<Node> value{};  ///< None for an input
  std::vector<ReduceRange> ranges{};
  Reduction reduction = Reduction::sum;
  bool is_output = false;
};

/// The stage of a tensor; or counting from 1, a copy that has been made for it.
struct StageChoice {
  int tensor = 0;
  int copy = 0;
};

/// A call to try. Its numbers choose among whatever there is by then, so it stays meaningful when
/// other calls are taken away.
struct Attempt {
  static constexpr int last_spatial = -1;

  Primitive primitive = Primitive::split;
  StageChoice stage{};
  StageChoice host{};
  std::vector<int> loops{};
  std::vector<int> numbers{};  ///< Factors; for `cache_read`, the input and then block sizes
};

struct Dim {
  int value = 0;
  bool is_static = false;
};

struct Program {
  std::uint64_t seed = 0;
  weft::Target target;
  std::vector<Dim> dims;
  std::vector<Tensor> tensors;  ///< Each after those that it reads
  std::vector<Attempt> attempts;
  bool has_special_values = false;  ///< NaN, infinities and fractions among the inputs
  int gap = 0;                      ///< Between the rows of arguments

  /// The outputs and all that they read, in order.
  std::vector<int> live_tensors() const;

  /// The inputs and outputs among those.
  std::vector<int> arguments() const;
  bool uses_scalar() const;
};

inline constexpr const char* dim_names[] = {"H", "W"};
inline constexpr const char* reduce_axis_names[] = {"k", "l"};
inline constexpr int scalar_value = 3;

Program random_program(std::uint64_t seed);

/// Defines the tensors, through the untyped builder, and calls `args`.
void define(const Program& program, weft::Schedule& schedule);

/// Makes each attempt, and passes over those that are refused.
void attempt_schedule(const Program& program, weft::Schedule& schedule);

/// The tensor arguments before a call, and after it.
struct Data {
  std::vector<harness::Array> before;
  std::vector<harness::Array> after;
};

/// Works out the results from the program's own nodes, with no part of Weft's compiler.
Data expected_data(const Program& program);

/// A C++ program that runs it through `back_end`, such as "jit", and exits with 0 if it is right.
std::string to_source(const Program& program, const std::string& back_end);

}  // namespace fuzz
