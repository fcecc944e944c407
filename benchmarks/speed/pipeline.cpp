#include "speed/pipeline.hpp"

#include <functional>
#include <map>
#include <numeric>
#include <sstream>

namespace speed {
namespace {

std::int64_t combine(Op op, std::int64_t a, std::int64_t b) {
  switch (op) {
    case Op::add:
      return a + b;
    case Op::sub:
      return a - b;
    case Op::mul:
      return a * b;
    default:
      return a / b;
  }
}

bool is_constant_index(const Expr& x) { return x.op == Op::number && x.type == DataType::index; }

std::string text_of(const Expr& x);

std::string list_of(const Exprs& all) {
  std::string text;
  for (const Expr& x : all) {
    text += (text.empty() ? "" : ", ") + text_of(x);
  }
  return "(" + text + ")";
}

std::string text_of(const Expr& x) {
  static const std::map<Op, std::string> infixes{
      {Op::add, " + "}, {Op::sub, " - "},  {Op::mul, " * "},         {Op::div, " / "},
      {Op::mod, " % "}, {Op::less, " < "}, {Op::shift_right, " >> "}};
  static const std::map<Op, std::string> functions{{Op::min, "min"},       {Op::max, "max"},
                                                   {Op::select, "select"}, {Op::sqrt, "sqrt"},
                                                   {Op::exp, "exp"},       {Op::tanh, "tanh"}};
  static const std::map<Op, std::string> symbols{{Op::dim, "n"}, {Op::axis, "i"}, {Op::term, "k"}};
  static const std::map<Border, std::string> borders{{Border::constant, ".zero"},
                                                     {Border::clamp, ".clamp"},
                                                     {Border::mirror, ".mirror"},
                                                     {Border::wrap, ".wrap"}};
  if (infixes.contains(x.op)) {
    return "(" + text_of(x.operands[0]) + infixes.at(x.op) + text_of(x.operands[1]) + ")";
  }
  if (functions.contains(x.op)) {
    return functions.at(x.op) + list_of(x.operands);
  }
  if (symbols.contains(x.op)) {
    return symbols.at(x.op) + std::to_string(x.id);
  }
  if (x.op == Op::read) {
    return "t" + std::to_string(x.id) + (x.border ? borders.at(*x.border) : "") +
           list_of(x.operands);
  }
  if (x.op == Op::cast) {
    return weft::to_string(x.type) + list_of(x.operands);
  }
  std::ostringstream text;
  text.precision(8);
  text << x.number;
  return x.op == Op::total ? "total" : text.str();
}

}  // namespace

std::int64_t Pipeline::value_of(const Expr& extent) const {
  if (extent.operands.empty()) {
    return extent.op == Op::dim ? dims[extent.id] : static_cast<std::int64_t>(extent.number);
  }
  return combine(extent.op, value_of(extent.operands[0]), value_of(extent.operands[1]));
}

std::vector<std::int64_t> Pipeline::values_of(const Exprs& extents) const {
  std::vector<std::int64_t> values;
  for (const Expr& extent : extents) {
    values.push_back(value_of(extent));
  }
  return values;
}

std::int64_t Pipeline::count_of(const Exprs& extents) const {
  const std::vector<std::int64_t> values = values_of(extents);
  return std::reduce(values.begin(), values.end(), std::int64_t{1}, std::multiplies());
}

bool is_float(DataType type) {
  return type == DataType::float16 || type == DataType::bfloat16 || type == DataType::float32 ||
         type == DataType::float64;
}

Expr number(DataType type, double value) { return {.type = type, .number = value}; }
Expr index(std::int64_t value) { return number(DataType::index, static_cast<double>(value)); }
Expr axis(int position) { return {.op = Op::axis, .id = position}; }
Expr term(int position) { return {.op = Op::term, .id = position}; }

Expr cast(DataType type, const Expr& x) {
  if (x.op == Op::number) {
    return number(type, x.number);
  }
  return x.type == type ? x : Expr{.op = Op::cast, .type = type, .operands = {x}};
}

Expr apply(Op op, const Exprs& operands) {
  if (is_constant_index(operands.front()) && is_constant_index(operands.back())) {
    return index(combine(op, static_cast<std::int64_t>(operands[0].number),
                         static_cast<std::int64_t>(operands[1].number)));
  }
  return {.op = op,
          .type = op == Op::less ? DataType::boolean : operands.back().type,
          .operands = operands};
}

Expr apply(Op op, const Expr& x, double y) { return apply(op, {x, number(x.type, y)}); }

std::string describe(const Pipeline& pipeline) {
  static const std::map<Kind, std::string> names{{Kind::sum, "sum"},
                                                 {Kind::max, "max"},
                                                 {Kind::min, "min"},
                                                 {Kind::argmax, "argmax"},
                                                 {Kind::running_sum, "running sum"},
                                                 {Kind::smoothing, "smoothing"}};
  std::ostringstream text;
  for (int i = 0; const std::int64_t value : pipeline.dims) {
    text << "  n" << i++ << " = " << value << '\n';
  }
  for (int i = 0; const Stage& stage : pipeline.stages) {
    text << "  t" << i++ << ": " << weft::to_string(stage.type) << list_of(stage.shape);
    if (stage.reduces()) {
      text << " = " << text_of(stage.result) << ", where total is the " << names.at(stage.kind)
           << " over " << list_of(stage.terms) << " of " << text_of(stage.value);
    } else if (stage.scans()) {
      text << " = the " << names.at(stage.kind) << " along i" << stage.time << " of "
           << text_of(stage.value);
    } else if (stage.kind == Kind::map) {
      text << " = " << text_of(stage.value);
    }
    text << '\n';
  }
  return text.str();
}

}  // namespace speed
