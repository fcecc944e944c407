#include "speed/loops.hpp"

#include <algorithm>
#include <concepts>
#include <map>
#include <sstream>
#include <string_view>
#include <utility>

#include "speed/draft.hpp"

namespace speed {
namespace {

using std::string;
using std::to_string;

string joined(const std::convertible_to<std::string_view> auto&... parts) {
  string text;
  (text.append(parts), ...);
  return text;
}

constexpr const char* prelude = R"(#include <stdint.h>
typedef int8_t int8; typedef int16_t int16; typedef int32_t int32; typedef int64_t int64;
typedef uint8_t uint8; typedef uint16_t uint16; typedef uint32_t uint32; typedef uint64_t uint64;
typedef _Float16 float16; typedef float float32; typedef double float64;
struct bfloat16 {
  uint16 bits;
  bfloat16(float x) {
    const uint32 all = __builtin_bit_cast(uint32, x);
    bits = (all + 0x7fff + (all >> 16 & 1)) >> 16;
  }
  operator float() const { return __builtin_bit_cast(float, uint32(bits) << 16); }
};
template <class T> static inline T min(T a, T b) { return b < a ? b : a; }
template <class T> static inline T max(T a, T b) { return a < b ? b : a; }
static inline int64 clamp(int64 i, int64 n) { return i < 0 ? 0 : i < n ? i : n - 1; }
static inline int64 wrap(int64 i, int64 n) { return i < 0 ? i + n : i < n ? i : i - n; }
static inline int64 mirror(int64 i, int64 n) { return i < 0 ? -i : i < n ? i : 2 * n - 2 - i; }
)";

string name_of(DataType type) {
  static const std::map<DataType, string> names{{DataType::index, "int64"},
                                                {DataType::boolean, "bool"},
                                                {DataType::float32, "float32"},
                                                {DataType::float64, "float64"}};
  return names.contains(type) ? names.at(type) : weft::to_string(type);
}

string loop(const string& variable, const string& begin, const string& end, const string& body) {
  return "for (int64 " + variable + " = " + begin + "; " + variable + " < " + end + "; ++" +
         variable + ") {\n" + body + "}\n";
}

class StageWriter {
 public:
  StageWriter(const Pipeline& pipeline, int id) : pipeline_(pipeline), stage_(pipeline.stages[id]) {
    for (int i = 0; i < std::ssize(stage_.margins); ++i) {
      split_axis_ = stage_.margins[i] > 0 ? i : split_axis_;
    }
  }

  string write() const {
    if (stage_.scans()) {
      return scan(0);
    }
    return stage_.are_terms_outside ? accumulated_rows(0) : nest(0, false);
  }

 private:
  int rank() const { return static_cast<int>(stage_.shape.size()); }
  string extent(int position) const { return text(stage_.shape[position]); }

  string over(int position, const string& body) const {
    return loop("i" + to_string(position), "0", extent(position), body);
  }

  string over_terms(string body) const {
    for (auto i = std::ssize(stage_.terms) - 1; i >= 0; --i) {
      body = loop("k" + to_string(i), "0", text(stage_.terms[i]), body);
    }
    return body;
  }

  /// The last axis that has a border gets three loops. The others only choose between those.
  string nest(int position, bool is_interior) const {
    if (position == rank()) {
      return element(is_interior);
    }
    if (position != split_axis_) {
      return over(position, nest(position + 1, is_interior));
    }
    string is_inside = "true";
    for (int i = 0; i <= position; ++i) {
      const string margin = to_string(stage_.margins[i]);
      const string at = "i" + to_string(i);
      if (stage_.margins[i] > 0 && i < position) {
        is_inside +=
            joined(" && ", at, " >= ", margin, " && ", at, " + ", margin, " < ", extent(i));
      }
    }
    const string variable = "i" + to_string(position);
    const string margin = to_string(stage_.margins[position]);
    const string edge = nest(position + 1, false);
    return "const bool inside = " + is_inside + ";\nconst int64 begin = inside ? " + margin +
           " : 0, end = inside ? " + extent(position) + " - " + margin + " : 0;\n" +
           loop(variable, "0", "begin", edge) +
           loop(variable, "begin", "end", nest(position + 1, true)) +
           loop(variable, "end", extent(position), edge);
  }

  string element(bool is_interior) const {
    const string value = text(stage_.value, is_interior);
    if (!stage_.reduces()) {
      return target() + " = " + value + ";\n";
    }
    if (stage_.kind == Kind::argmax) {
      return "int64 total = 0;\n" + name_of(stage_.value.type) + " best = " + identity() + ";\n" +
             over_terms("if (" + value + " > best) best = " + value + ", total = k0;\n") + finish();
    }
    return name_of(stage_.value.type) + " total = " + identity() + ";\n" +
           over_terms(update("total", value)) + finish();
  }

  /// The reduction runs down the columns, so a row of totals takes a row of terms at a time.
  string accumulated_rows(int position) const {
    const int first = std::min(first_axis_after_terms(), rank() - 1);
    if (position < first) {
      return over(position, accumulated_rows(position + 1));
    }
    const Exprs row(stage_.shape.begin() + first, stage_.shape.end());
    const Exprs all = axes(rank());
    const string total = "totals[" + offset(row, Exprs(all.begin() + first, all.end()), {}) + "]";
    const auto over_row = [&](string body) {
      for (int i = rank() - 1; i >= first; --i) {
        body = over(i, body);
      }
      return body;
    };
    return "alignas(64) static " + name_of(stage_.value.type) + " totals[" +
           to_string(pipeline_.count_of(row)) + "];\n" +
           over_row(total + " = " + identity() + ";\n") +
           over_terms(over_row(update(total, text(stage_.value)))) +
           over_row("const auto total = " + total + ";\n" + finish());
  }

  /// Of the axes that lie inside the reduction's in memory.
  int first_axis_after_terms() const {
    const Expr* read = &stage_.value;
    while (!read->operands.empty() && read->op != Op::read) {
      read = &read->operands.front();
    }
    const auto position = std::ranges::find(read->operands, Op::term, &Expr::op);
    return static_cast<int>(position - read->operands.begin());
  }

  string scan(int position) const {
    const string time = "i" + to_string(stage_.time);
    const auto next = [&](const string& before) {
      const string sum = "(" + before + " + " + text(stage_.value) + ")";
      return stage_.kind == Kind::smoothing ? sum + " * " + text(number(stage_.type, 0.5)) : sum;
    };
    if (position < stage_.time) {
      return over(position, scan(position + 1));
    }
    string first = target() + " = " + text(stage_.value) + ";\n";
    const Exprs earlier = with(axes(rank()), position, axis(position) - 1);
    string later =
        target() + " = " + next("out[" + offset(stage_.shape, earlier, {}) + "]") + ";\n";
    for (int i = rank() - 1; i > position; --i) {
      first = over(i, first);
      later = over(i, later);
    }
    return loop(time, "0", "1", first) + loop(time, "1", extent(position), later);
  }

  string identity() const {
    const DataType type = stage_.value.type;
    if (stage_.kind == Kind::sum) {
      return "0";
    }
    const bool is_min = stage_.kind == Kind::min;
    if (is_float(type)) {
      return is_min ? "__builtin_inff()" : "-__builtin_inff()";
    }
    const string bits = to_string(8 * weft::element_size(type));
    if (name_of(type).starts_with('u')) {
      return is_min ? "UINT" + bits + "_MAX" : "0";
    }
    return "INT" + bits + (is_min ? "_MAX" : "_MIN");
  }

  string update(const string& total, const string& value) const {
    if (stage_.kind == Kind::sum) {
      return total + " += " + value + ";\n";
    }
    return total + (stage_.kind == Kind::min ? " = min(" : " = max(") + total + ", " + value +
           ");\n";
  }

  string finish() const { return target() + " = " + text(stage_.result) + ";\n"; }
  string target() const { return "out[" + offset(stage_.shape, axes(rank()), {}) + "]"; }

  string offset(const Exprs& shape, const Exprs& indices, std::optional<Border> border) const {
    static const std::map<Border, string> functions{
        {Border::clamp, "clamp"}, {Border::wrap, "wrap"}, {Border::mirror, "mirror"}};
    string sum = "0";
    for (std::size_t i = 0; i < shape.size(); ++i) {
      string at = text(indices[i]);
      if (border && indices[i].op != Op::axis) {
        at = joined(functions.at(*border), "(", at, ", ", text(shape[i]), ")");
      }
      sum = i == 0 ? at : joined("(", sum, " * ", text(shape[i]), " + ", at, ")");
    }
    return sum;
  }

  string read(const Expr& x, bool is_interior) const {
    const Exprs& shape = pipeline_.stages[x.id].shape;
    const bool is_guarded = !is_interior && x.border == Border::constant;
    const string element =
        "t" + to_string(x.id) + "[" +
        offset(shape, x.operands, is_interior || is_guarded ? std::nullopt : x.border) + "]";
    string is_inside = "true";
    for (std::size_t i = 0; i < shape.size(); ++i) {
      is_inside += " && uint64(" + text(x.operands[i]) + ") < uint64(" + text(shape[i]) + ")";
    }
    return is_guarded ? "(" + is_inside + " ? " + element + " : " + name_of(x.type) + "(0))"
                      : element;
  }

  string text(const Expr& x, bool is_interior = true) const {
    static const std::map<Op, string> symbols{{Op::dim, "n"}, {Op::axis, "i"}, {Op::term, "k"}};
    static const std::map<Op, string> infixes{
        {Op::add, " + "}, {Op::sub, " - "},  {Op::mul, " * "},         {Op::div, " / "},
        {Op::mod, " % "}, {Op::less, " < "}, {Op::shift_right, " >> "}};
    static const std::map<Op, string> functions{
        {Op::sqrt, "sqrt"}, {Op::exp, "exp"}, {Op::tanh, "tanh"}};
    const auto of = [&](int i) { return text(x.operands[i], is_interior); };
    const string type = name_of(x.type);
    if (symbols.contains(x.op)) {
      return symbols.at(x.op) + to_string(x.id);
    }
    if (infixes.contains(x.op)) {
      return type + "(" + of(0) + infixes.at(x.op) + of(1) + ")";
    }
    if (functions.contains(x.op)) {
      return "__builtin_" + functions.at(x.op) + (x.type == DataType::float32 ? "f(" : "(") +
             of(0) + ")";
    }
    switch (x.op) {
      case Op::total:
        return "total";
      case Op::read:
        return read(x, is_interior);
      case Op::cast:
        return type + "(" + of(0) + ")";
      case Op::select:
        return "(" + of(0) + " ? " + of(1) + " : " + of(2) + ")";
      case Op::min:
      case Op::max:
        return (x.op == Op::min ? "min(" : "max(") + of(0) + ", " + of(1) + ")";
      default:
        std::ostringstream digits;
        digits << std::hexfloat << x.number;
        return type + "(" + digits.str() + ")";
    }
  }

  const Pipeline& pipeline_;
  const Stage& stage_;
  int split_axis_ = -1;
};

}  // namespace

string write_loops(const Pipeline& pipeline) {
  string dims;
  for (std::size_t i = 0; i < pipeline.dims.size(); ++i) {
    dims += "const int64 n" + to_string(i) + " = dims[" + to_string(i) + "];\n";
  }
  string functions;
  string calls;
  string parameters = "const int64* dims";
  string arguments = "dims";
  for (int id = 0; const Stage& stage : pipeline.stages) {
    const string type = name_of(stage.type);
    const string name = to_string(id);
    const string tensor = joined(", (", type, "*)tensors[", name, "]");
    if (stage.kind != Kind::input) {
      functions +=
          joined("__attribute__((noinline)) static void stage", name, "(", parameters, ", ", type,
                 "* __restrict out) {\n", dims, StageWriter(pipeline, id).write(), "}\n");
      calls += joined("stage", name, "(", arguments, tensor, ");\n");
    }
    parameters += joined(", const ", type, "* __restrict t", name);
    arguments += tensor;
    ++id;
  }
  return prelude + functions +
         "extern \"C\" void plain(const int64* dims, void* const* tensors) {\n" + calls + "}\n";
}

}  // namespace speed
