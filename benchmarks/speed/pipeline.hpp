// A kernel as plain data. One side of the race defines it in Weft, and the other writes it as
// loops.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weft/plan.hpp>

namespace speed {

using weft::Border;
using weft::DataType;

enum class Op : std::uint8_t {
  number,
  dim,
  axis,
  term,   ///< A reduction axis
  total,  ///< The accumulator of a reduction
  read,
  cast,
  add,
  sub,
  mul,
  div,  ///< Of floats, or of integers that are not negative
  mod,
  shift_right,
  min,
  max,
  less,
  select,
  sqrt,
  exp,
  tanh,
};

struct Expr {
  Op op = Op::number;
  DataType type = DataType::index;
  double number = 0;
  int id = 0;  ///< The position of a dim, an axis, a reduction axis or a tensor
  std::optional<Border> border{};
  std::vector<Expr> operands{};

  friend bool operator==(const Expr&, const Expr&) = default;
};

using Exprs = std::vector<Expr>;

enum class Kind : std::uint8_t {
  input,
  map,
  sum,
  max,
  min,
  argmax,
  running_sum,
  smoothing,  ///< out[t] = (out[t - 1] + value[t]) / 2
};

struct Stage {
  Kind kind = Kind::input;
  DataType type = DataType::float32;
  Exprs shape{};
  Expr value{};
  Exprs terms{};  ///< The extents of the reduction axes
  Expr result{};  ///< Of a reduction, in terms of its total
  int time = 0;   ///< The axis of a scan

  // What someone who writes the loops by hand would know.
  std::vector<std::int64_t> margins{};  ///< For each axis, how far from its ends a border is met
  bool are_terms_outside = false;       ///< The reduction's loops belong around the last axis.

  bool reduces() const { return !terms.empty(); }
  bool scans() const { return kind == Kind::running_sum || kind == Kind::smoothing; }
};

struct Pipeline {
  std::vector<std::int64_t> dims;  ///< Their values at the call
  std::vector<Stage> stages;       ///< The last is the output.

  std::int64_t value_of(const Expr& extent) const;
  std::vector<std::int64_t> values_of(const Exprs& extents) const;
  std::int64_t count_of(const Exprs& extents) const;
};

bool is_float(DataType type);

Expr number(DataType type, double value);
Expr index(std::int64_t value);
Expr axis(int position);
Expr term(int position);
Expr cast(DataType type, const Expr& x);
Expr apply(Op op, const Exprs& operands);

/// The number takes the type of `x`.
Expr apply(Op op, const Expr& x, double y);

inline Expr operator+(const Expr& x, const Expr& y) { return apply(Op::add, {x, y}); }
inline Expr operator-(const Expr& x, const Expr& y) { return apply(Op::sub, {x, y}); }
inline Expr operator*(const Expr& x, const Expr& y) { return apply(Op::mul, {x, y}); }
inline Expr operator+(const Expr& x, double y) { return y == 0 ? x : apply(Op::add, x, y); }
inline Expr operator-(const Expr& x, double y) { return y == 0 ? x : apply(Op::sub, x, y); }
inline Expr operator*(const Expr& x, double y) { return y == 1 ? x : apply(Op::mul, x, y); }
inline Expr operator/(const Expr& x, double y) { return y == 1 ? x : apply(Op::div, x, y); }

/// One line for each stage, close to how it would be defined in Weft.
std::string describe(const Pipeline& pipeline);

}  // namespace speed
