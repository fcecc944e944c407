// The parts of the generator. Values stay small and whole, or nearly, so that every order of
// summation gives exactly the same result. No call has two random arguments, except in braces,
// since compilers differ in the order in which they evaluate those.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "fuzz/program.hpp"
#include "harness/random.hpp"

namespace fuzz {

using harness::Random;

/// A tensor that an expression may read.
struct Source {
  TensorChoice tensor;
  std::vector<Node> times{};  ///< If there are any, its first index is one of them.
  bool is_large = false;
};

/// An index that stays below `extent`.
struct Index {
  Node variable;
  Node extent;
};

/// `value` held between the limit and its negative, as far as its type reaches.
Node bounded(const Node& value, int limit = 1000);

/// A small int32 that depends on every bit of an integer.
Node digest(const Node& value);

class ExpressionGenerator {
 public:
  ExpressionGenerator(const Program& program, Random& random);

  std::vector<Source> sources;  ///< The first two are a float and an int32 input.
  std::vector<Index> indices;   ///< Those in scope
  std::vector<Node> extents;    ///< To choose from; the last is small.
  int reductions_left = 0;

  /// Puts the axes of `shape` in scope, and nothing else.
  void begin_stage(const std::vector<Node>& shape);
  Node new_variable(DataType type = DataType::index);

  /// None is bool.
  DataType any_type();
  DataType integer_type();

  Node number(DataType type, int depth);
  Node condition(int depth);

  /// Reading the newest tensor keeps every stage alive.
  Node newest_plus_number(DataType type, int depth);

  /// An integer of any size.
  Node wild_integer(DataType type, int depth);

  /// Of a type of its own choice, and perhaps large.
  Node reduction(bool reads_newest);

  /// `reduction` as a small number.
  static Node tidied(DataType type, const Node& reduction);

 private:
  // In random_expressions.cpp
  Node any_index();
  Op any_division();
  Node wild_index(int depth);
  std::optional<Node> tame_index(const Node& extent);
  Node tamed(const Node& index, const Node& extent, std::vector<Node>& conditions);
  Node read(Source source, DataType type, int depth);
  Node bordered_read(Node element, int depth);
  Node factor(DataType type);
  Node leaf(DataType type);

  // In random_functions.cpp
  DataType float_type();
  Node detour();
  Node wild_leaf(DataType type);
  Node integer_function(DataType type, int depth);
  Node conversion();
  Node exact_function(DataType type);
  Node inexact_function();
  Node classification();
  Node shift_into_guard(Index& index);
  bool draws_irregular();
  Node position();
  void add_reduce_axis(Node& reduction);
  Node term_for(Node& reduction, bool reads_newest);
  Node inner_reduction(DataType type);

  const Program& program_;
  Random& random_;
  int variables_ = 0;
  int nesting_ = 0;                     ///< Of reductions
  std::optional<Node> last_reduction_;  ///< One that is valid anywhere in the stage
};

/// Code that fills the tensors of `stage`, which has a rank of 1 or 2.
std::vector<Statement> random_code(const Stage& stage, ExpressionGenerator& expressions,
                                   Random& random);

/// What a stage has been made for. Chance alone would hardly ever give its schedule.
struct Purpose {
  enum class Kind : std::uint8_t {
    window,
    window_host,
    predicate,
    minus,
    dot,
    short_dot,
    half_product,
    pixels,
    planes,
    row_sums
  };

  Kind kind = Kind::window;
  int host = 0;
  std::optional<Node> predicate{};
};

/// By the numbers of stages.
using Purposes = std::map<int, Purpose>;

Purposes add_random_stages(Program& program, Random& random);
void add_random_pixels(Program& program, Purposes& purposes, Random& random);
/// Vectorizes a stage that `add_random_pixels` has made. `spare` may name a stage that is made of
/// it.
void add_pixel_attempts(Program& program, StageChoice spare, Purpose::Kind kind, Random& random);

/// The positions of the stages that read `stage`.
std::vector<int> readers_of(const Program& program, int stage);

void add_random_attempts(Program& program, const Purposes& purposes, Random& random);

}  // namespace fuzz
