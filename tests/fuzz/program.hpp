// A fuzzed program as plain data, which can be run, printed and made smaller.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <weft/arith/builtins.hpp>
#include <weft/schedule/trace.hpp>
#include <weft/target/target.hpp>
#include <weft/te/border.hpp>

namespace fuzz {

using weft::Border;
using weft::DataType;
using weft::Tail;
using weft::detail::Builtin;
using weft::detail::LoopKind;
using weft::detail::Op;
using weft::detail::Primitive;

enum class Reducer : std::uint8_t {
  sum,
  prod,
  max,
  min,
  any,
  all,
  argmax,
  argmin,
  named_sum,  ///< This and the next name the type of their node as the accumulator.
  named_prod,
  peak,  ///< A `comm_reducer` of int32 pairs: the greatest term, and how many terms equal it
  fold,  ///< `total * 3 - term`, from 1
};

struct Node {
  enum class Kind : std::uint8_t {
    constant,
    dim,
    scalar,
    axis,
    variable,  ///< Of a reduction, a loop or a let
    operand,   ///< Of an elementwise stage
    read,
    bordered,  ///< A read at any indices. A constant border is 1.
    buffer,    ///< An element of an output or a local buffer of imperative code
    apply,
    call,
    saturate,
    reduce,  ///< Its operands are the term, the predicate, and the two ends of each axis.
  };

  Kind kind = Kind::constant;
  DataType type = DataType::index;
  int number = 0;  ///< A constant's value, a reduction's first variable, or which of its kind
  Op op = Op::constant;
  std::vector<Node> operands{};
  int output = 0;  ///< Of the stage that is read, or among a reduction's totals
  Builtin builtin{};
  Border border{};
  Reducer reducer{};

  bool reads() const { return kind == Kind::read || kind == Kind::bordered; }

  // These serve reductions.
  int axes() const { return static_cast<int>(operands.size()) / 2 - 1; }
  const Node& term() const { return operands[0]; }
  const Node& predicate() const { return operands[1]; }
  const Node& begin(int axis) const { return operands[2 + 2 * axis]; }
  const Node& end(int axis) const { return operands[3 + 2 * axis]; }
  bool has_where() const { return predicate().kind != Kind::constant || predicate().number == 0; }

  bool scatters() const {
    return predicate().op == Op::equal && predicate().operands[0].kind == Kind::axis;
  }

  friend bool operator==(const Node&, const Node&) = default;
};

struct Statement {
  enum class Kind : std::uint8_t {
    loop,   ///< From its first node up to its second
    when,   ///< Its node is the condition.
    let,    ///< Its node is the value.
    local,  ///< Its first node is the initial value, and the rest are the shape.
    store,  ///< Its second node, to its first
  };

  Kind kind = Kind::store;
  std::vector<Node> nodes{};
  int number = 0;  ///< Of the variable or the buffer that it makes. Outputs are the first buffers.
  std::vector<Statement> body{};
  std::vector<Statement> otherwise{};
  LoopKind loop_kind = LoopKind::serial;
  bool is_optional = false;  ///< The outputs are filled without it.
  bool is_packed = false;    ///< The value of a let goes through a registered function.
};

/// How an argument lies in memory, and what the plan declares of that.
struct Placement {
  int step = 1;  ///< The least stride
  bool is_transposed = false;
  bool declares_strides = false;
  int offset = 0;
  int alignment = 0;
  int broadcast = -1;        ///< A dimension
  bool is_repeated = false;  ///< The view has an extent of 1 there.

  bool has_free_last_stride() const { return !declares_strides && (step != 1 || is_transposed); }
  friend bool operator==(const Placement&, const Placement&) = default;
};

struct Tensor {
  DataType type = DataType::float32;
  std::optional<Node> value{};  ///< For a compute or an elementwise stage
  bool is_output = false;
  int replaces = -1;  ///< The input with which it makes an `inout`
  Placement placement{};
};

struct TensorChoice {
  int stage = 0;
  int output = 0;

  friend auto operator<=>(const TensorChoice&, const TensorChoice&) = default;
};

struct Stage {
  enum class Kind : std::uint8_t {
    input,
    state,
    compute,
    elementwise,
    scan,      ///< Its inputs are an initial value, an update and a state for each tensor.
    external,  ///< Gives its input backwards; and perhaps W plus each position modulo 5, as int32
    imperative,
  };

  Kind kind = Kind::input;
  std::string name{};
  std::vector<Node> shape{};
  std::vector<Tensor> tensors{};
  std::vector<TensorChoice> inputs{};  ///< Those that no node names
  std::vector<Statement> code{};
  bool is_step = false;     ///< Of a scan
  bool fills_type = false;  ///< An input of integers of any size
};

/// A stage of the program. With a `part` from 1 up, what the attempt with that `made` has made; and
/// from -1 down, the stages that Weft adds for it, the last first.
struct StageChoice {
  int stage = 0;
  int part = 0;

  friend auto operator<=>(const StageChoice&, const StageChoice&) = default;
};

/// A call to try. Its numbers choose among whatever there is by then, so it stays meaningful when
/// other calls are taken away.
struct Attempt {
  static constexpr int last_spatial = -1;
  static constexpr int last_outer = -2;  ///< These two are the loops of the latest split.
  static constexpr int last_inner = -3;

  Primitive primitive = Primitive::split;
  StageChoice stage{};
  StageChoice host{};
  std::vector<int> loops{};

  /// Factors. A layout is an input and then block sizes; a variant has a count of attempts.
  std::vector<int> numbers{};
  Tail tail = Tail::guard;
  std::optional<Node> expression{};
  std::string text{};
  int made = 0;
  bool moves_group = false;
  bool needs_previous = false;  ///< It is passed over if the attempt before it was.
};

struct Dim {
  int value = 0;
  bool is_static = false;
};

struct Program {
  std::uint64_t seed = 0;
  weft::Target target;
  weft::LoweringOptions options;
  std::vector<Dim> dims;
  bool n_is_one = false;      ///< The dim N is either 1 or W, and never static.
  std::vector<Stage> stages;  ///< Each after those that it reads
  std::vector<Attempt> attempts;
  bool has_special_values = false;  ///< NaN, infinities and fractions among the inputs
  int gap = 0;                      ///< Between the rows of arguments

  const Tensor& operator[](TensorChoice choice) const {
    return stages[choice.stage].tensors[choice.output];
  }

  /// The stages of the outputs and of all that they read, in order.
  std::vector<int> live_stages() const;

  /// The inputs and outputs among those. An `inout` appears as its result.
  std::vector<TensorChoice> arguments() const;
  std::vector<Node> strides(TensorChoice argument) const;
  bool uses_scalar() const;
  bool tensorizes() const;
};

inline constexpr const char* dim_names[] = {"H", "W", "N"};
inline constexpr const char* border_names[] = {"constant", "clamp", "mirror", "reflect", "wrap"};
inline constexpr const char* reducer_names[] = {
    "sum",    "prod",   "reduce_max", "reduce_min", "reduce_any",   "reduce_all",
    "argmax", "argmin", "sum<T>",     "prod<T>",    "comm_reducer", "fold"};
inline constexpr int dim_n = 2;
inline constexpr int scalar_value = 3;

// The intrinsics are `minus`, a[i] - b[i], and `dot`, Σ a[k] b[k, i], which has all three
// functions; `dot_whole` has just the body, and `dot_parts` just the other two.
inline constexpr int intrinsic_width = 4;
inline constexpr int intrinsic_depth = 2;

using NodeVisitor = std::function<void(const Node&)>;

void for_each_node(const Node& node, const NodeVisitor& visit);

/// Of its values and its code.
void for_each_node(const Stage& stage, const NodeVisitor& visit);
void for_each_statement(const std::vector<Statement>& code,
                        const std::function<void(const Statement&)>& visit);
bool contains(const Node& node, Node::Kind kind);

/// Whether they are totals of one reduction.
bool same_reduction(const Node& a, Node b);

/// The type in which a constant is exact, and from which it is cast to its own.
DataType written_type(DataType type);
std::string variable_name(int number);

Node constant(int value, DataType type = DataType::index);
Node dim(int number);
Node axis(int number);
Node apply(Op op, std::vector<Node> operands);
Node call(Builtin builtin, std::vector<Node> operands);
Node cast(DataType type, const Node& value);
Node plus(const Node& value, int offset);

constexpr bool is_gpu_seed(std::uint64_t seed) { return seed % 4 == 3; }

Program random_program(std::uint64_t seed);

/// A C++ program that runs it through `back_end`, such as "jit", and exits with 0 if it is right.
std::string to_source(const Program& program, const std::string& back_end);

}  // namespace fuzz
