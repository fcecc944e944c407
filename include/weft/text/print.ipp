// Prints lowered functions as indented pseudocode, and traces as C++.
//
// Each kind of statement is printed from its pattern in ir/kinds.hpp, with its fields filled in:
//
//   "{manner} {loop} for {variable} < {extent}:"     →     parallel for i < n:
#pragma once

#include <concepts>
#include <cstddef>
#include <map>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include <weft/ir/describe.hpp>
#include <weft/ir/literal.hpp>
#include <weft/module/fields.hpp>
#include <weft/module/handles.hpp>
#include <weft/support/compiler.hpp>
#include <weft/text/print.hpp>
#include <weft/text/quote.hpp>
#include <weft/text/trace_source.hpp>

namespace weft::detail {

class UniqueSpelling {
 public:
  const std::string& name(const Program& program, VarId id) { return find(vars_, program, id); }

  const std::string& name(const Program& program, BufferId id) {
    return find(buffers_, program, id);
  }

  static std::string fraction(const ExprNode& constant) {
    const double value = real_of(constant.type, constant.bits());
    return constant.type == Type::float64 ? shortest_decimal(value)
                                          : shortest_decimal(round_to_float(value));
  }

 private:
  template <Handle Id>
  const std::string& find(std::unordered_map<Id, std::string>& known, const Program& program,
                          Id id) {
    const auto [entry, is_new] = known.try_emplace(id);
    if (is_new) {
      entry->second = word_or_quoted(names_.take(join({program[id].name})));
    }
    return entry->second;
  }

  UniqueNames names_;
  std::unordered_map<VarId, std::string> vars_;
  std::unordered_map<BufferId, std::string> buffers_;
};

/// Replaces each `{name}` in `pattern` by that field's text. A field with several texts gives a
/// line for each. One that is empty or absent also removes the space after it.
inline std::vector<std::string> fill_pattern(
    std::string_view pattern, const std::map<std::string_view, std::vector<std::string>>& fields) {
  const std::size_t open = pattern.find('{');
  if (open == std::string_view::npos) {
    return {std::string(pattern)};
  }
  const std::size_t close = pattern.find('}');
  const auto field = fields.find(pattern.substr(open + 1, close - open - 1));
  std::vector<std::string> lines;
  for (const std::string& text :
       field == fields.end() ? std::vector<std::string>(1) : field->second) {
    const bool drops_space = text.empty() && pattern.substr(close + 1).starts_with(' ');
    for (const std::string& rest :
         fill_pattern(pattern.substr(close + (drops_space ? 2 : 1)), fields)) {
      lines.push_back(join({pattern.substr(0, open), text, rest}));
    }
  }
  return lines;
}

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program) {}

  std::string text() const { return join({text_}); }

  /// An expression that shares its nodes can be huge as a tree, so it is cut off at `limit`.
  Text expr(ExprId id, int limit = 1 << 22) {
    Text text;
    ExprWriter(program_, spelling_, text, limit).write(id);
    return text;
  }

  void function(const LoweredFunction& lowered) {
    const Function& code = lowered.code;
    Text parameters;
    for (const Parameter& each : code.parameters) {
      parameters.append({parameters.empty() ? "" : ", "});
      if (is_written(each.kind)) {
        parameters.append({each.kind == ParameterKind::inout ? "inout " : "out "});
      }
      parameters.append({declaration(each)});
    }
    line(0, {"function ", word_or_quoted(lowered.name), "(", parameters, "):"});
    for (const auto& [key, value] : lowered.attributes) {
      line(1, {"attribute ", word_or_quoted(key), " = ", attribute(value)});
    }
    if (code.assumes_no_aliasing) {
      line(1, {"assume no aliasing"});
    }
    for (const Binding& each : code.bindings) {
      line(1, {"let ", name(each.var), " = ", abbreviated(each.value)});
    }
    statement(code.body, 1);
    // These run first, but a reader is looking for the loops.
    if (!code.requirements.empty()) {
      line(1, {"checked before the body:"});
    }
    for (const Requirement& each : code.requirements) {
      line(2, {"require ", abbreviated(each.condition)});
    }
  }

  void statement(StmtId id, int indent) {
    const StmtNode& node = program_[id];
    const std::string_view pattern = description_of(node.kind).pattern;
    head(node, indent);
    if (node.kind == StmtKind::call || node.kind == StmtKind::argument) {
      return;
    }
    for (int i = 0; i < node.children.count; ++i) {
      if (node.kind == StmtKind::branch && i == 1 && node.otherwise() != StmtId::none) {
        line(indent, {"else:"});
      }
      statement(node.children[i], indent + (pattern.ends_with(':') ? 1 : 0));
    }
  }

 private:
  using Spellings = std::vector<std::string>;

  /// The statement's own lines: its pattern, once for each spelling of each of its fields.
  WEFT_NOINLINE void head(const StmtNode& node, int indent) {
    for (const std::string& each : filled(node, indent)) {
      if (!each.empty()) {
        line(indent, {each.substr(0, each.find_last_not_of(' ') + 1)});
      }
    }
  }

  Spellings filled(const StmtNode& node, int indent) {
    if (node.kind == StmtKind::argument && node.target != ExprId::none) {
      return {join({view(node)})};
    }
    const std::string_view pattern = description_of(node.kind).pattern;
    std::map<std::string_view, Spellings> fields;
    auto add = [&](const char* key, const auto& field, Role /*role*/) {
      if (pattern.find(join({"{", key, "}"})) != std::string_view::npos) {
        fields[key] = spell(field, indent);
      }
    };
    StmtRecord record = record_of(node);
    visit_fields(record, add);
    return fill_pattern(pattern, fields);
  }

  template <class T>
  Spellings spell(const T& field, int indent) {
    if constexpr (std::same_as<T, ExprId>) {
      return {field == ExprId::none ? "" : join({after_lets(field, indent)})};
    } else if constexpr (std::same_as<T, VarId>) {
      return {name(field)};
    } else if constexpr (std::same_as<T, TextId>) {
      return {string_literal(text_of(program_, field))};
    } else if constexpr (TextField<T>) {
      return {word_or_quoted(text_of(program_, field))};
    } else if constexpr (NamedEnum<T>) {
      return {field == T{} ? "" : saved_name_of(field)};
    } else {
      return {join({field})};
    }
  }

  Spellings spell(const Vector<BufferId>& buffers, int /*indent*/) {
    Spellings all;
    for (const BufferId buffer : buffers) {
      all.push_back(join({declaration(buffer, program_[buffer].extents)}));
    }
    return all;
  }

  Spellings spell(const Vector<StmtId>& arguments, int indent) {
    Spellings all;
    for (const StmtId argument : arguments) {
      all.push_back(filled(program_[argument], indent).front());
    }
    return {comma_separated(all)};
  }

  const std::string& name(Handle auto id) { return spelling_.name(program_, id); }
  /// An expression in the parameters has no lets and may be huge as a tree, so it is cut off early.
  Text abbreviated(ExprId id) { return expr(id, 1 << 10); }

  /// Gives each of the outermost lets a line of its own, and returns the rest.
  Text after_lets(ExprId id, int indent) {
    for (; program_[id].op == Op::let; id = program_[id].body()) {
      line(indent, {"let ", name(program_[id].var()), " = ", expr(program_[id].value())});
    }
    return expr(id);
  }

  /// `A[i : 4, j : 16]` with an index for each dimension, or else `A[offset : 4 by stride, 16]`.
  Text view(const StmtNode& node) {
    const ExprNode& first = program_[node.target];
    const int rank = node.children.count / 2;
    const bool in_pairs = first.operands.count == rank;
    const char* written = node.flag() == StmtFlag::updates ? "inout " : "out ";
    Text text{node.flag() == StmtFlag::plain ? "" : written, name(first.buffer()), "["};
    for (int i = 0; i < first.operands.count; ++i) {
      text.append({i == 0 ? "" : ", ", expr(first.index(i))});
      if (in_pairs) {
        text.append({" : ", dimension(node, i)});
      }
    }
    for (int i = 0; !in_pairs && i < rank; ++i) {
      text.append({i == 0 ? " : " : ", ", dimension(node, i)});
    }
    text.append({"]"});
    return text;
  }

  Text dimension(const StmtNode& view, int position) {
    Text text = expr(program_[view.children[position]].value());
    const ExprId stride = program_[view.children[(view.children.count / 2) + position]].value();
    if (stride != ExprId::none && !program_.is_constant(stride, 1)) {
      text.append({" by ", expr(stride)});
    }
    return text;
  }

  Text declaration(const Parameter& parameter) {
    if (!is_tensor(parameter.kind)) {
      return {name(parameter.var), ": ", name_of(parameter.type)};
    }
    Text text = declaration(parameter.buffer, program_[parameter.buffer].shape);
    if (parameter.alignment != 1) {
      text.append({" aligned ", parameter.alignment});
    }
    if (parameter.offset != 0) {
      text.append({" offset ", parameter.offset});
    }
    return text;
  }

  Text declaration(BufferId buffer, const Vector<ExprId>& extents) {
    Text text{name(buffer), ": ", name_of(program_[buffer].type), "["};
    for (int i = 0; i < extents.size(); ++i) {
      text.append({i == 0 ? "" : ", ", abbreviated(extents[i])});
    }
    text.append({"]"});
    return text;
  }

  static std::string attribute(const ir::Attribute& attribute) {
    if (const auto* text = std::get_if<std::string>(&attribute)) {
      return string_literal(*text);
    }
    if (const auto* truth = std::get_if<bool>(&attribute)) {
      return *truth ? "true" : "false";
    }
    const auto* real = std::get_if<double>(&attribute);
    return real != nullptr ? shortest_decimal(*real) : join({std::get<std::int64_t>(attribute)});
  }

  void line(int indent, TextPieces pieces) {
    text_.append({std::string(2 * static_cast<std::size_t>(indent), ' ')});
    text_.append(pieces);
    text_.append({"\n"});
  }

  const Program& program_;
  UniqueSpelling spelling_;
  Text text_;
};

}  // namespace weft::detail

namespace weft {
namespace ir {

WEFT_API std::string to_string(const Expr& expr) {
  const auto handles = detail::Handles::of(expr);
  const detail::TermRef& ref = detail::HandleAccess::of(expr);
  const detail::ExprId id = ref.program ? ref.id : handles.unwrap(expr, expr.type());
  return detail::join({detail::Printer(handles.program()).expr(id)});
}

WEFT_API std::string to_string(const Stmt& stmt) {
  const auto handles = detail::Handles::of(stmt);
  detail::Printer printer(handles.program());
  printer.statement(handles.unwrap(stmt), 0);
  return printer.text();
}

WEFT_API std::string to_string(const Function& function) {
  const detail::LoweredFunction& lowered = *detail::HandleAccess::of(function);
  const detail::LockedProgram program = lowered.program.lock();
  detail::Printer printer(*program);
  printer.function(lowered);
  return printer.text();
}

}  // namespace ir

WEFT_API std::string to_string(const Module& module) {
  std::string text;
  for (const ir::Function& function : module) {
    text.append(text.empty() ? "" : "\n").append(ir::to_string(function));
  }
  return text;
}

WEFT_API std::string to_cpp(const Trace& trace) {
  detail::TraceSource source(detail::HandleAccess::of(trace));
  std::string text;
  for (std::size_t i = 0; i < trace.size(); ++i) {
    text += source.write(i);
  }
  return text;
}

}  // namespace weft
