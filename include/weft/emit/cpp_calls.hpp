// Emits calls of external functions. The arguments become an array of `weft_tensor` that ends in
// one of type 0:
//
//   call f(x)     →     float value = x;
//                       const weft_tensor tensors[] = {{&value, WEFT_FLOAT32, 0, ...}, {}};
//                       ::f(tensors);
//
// An export calls a C symbol, as here. The JIT calls through a table that the loader fills in.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <weft/emit/c_declarations.hpp>
#include <weft/emit/cpp_expressions.hpp>
#include <weft/module/externals.hpp>

namespace weft::detail {

/// How emitted code finds its external functions.
enum class Linking : std::uint8_t { c_symbols, table };

class CppCalls {
 public:
  CppCalls(const Program& program, StmtId body, Linking linking, CppPrelude& prelude,
           Identifiers& names)
      : program_(program),
        called_(called_externals(program, body)),
        linking_(linking),
        prelude_(prelude),
        names_(names) {}

  /// For file scope. The table has the functions in the order of `called_externals`.
  std::string declarations() const {
    if (linking_ == Linking::table && !called_.empty()) {
      return join({c::external_declaration, "WEFT_EXPORT weft_external ", c::table_symbol, "[",
                   called_.size(), "] = {};\n\n"});
    }
    std::string text;
    for (const ExternalId id : called_) {
      text +=
          join({"extern \"C\" void ", program_[id].name, "(const weft_tensor* arguments);\n\n"});
    }
    return text;
  }

  /// The address of the element that `access` names, which may be outside its buffer.
  std::string address(ExprId access, CppExpressions& expression) {
    const std::string offset = expression(program_[access].index(0));
    return join({CppAccesses::unchecked_address(prelude_), "(",
                 names_.use(program_[access].buffer()), ", ", offset, ")"});
  }

  void write(const StmtNode& call, CppExpressions& expression, Lines& lines) {
    std::vector<std::string> tensors;
    for (const StmtId child : call.children) {
      const StmtNode& argument = program_[child];
      if (argument.kind == StmtKind::text) {
        tensors.push_back(text(program_[argument.label()], lines));
      } else if (argument.target == ExprId::none) {
        tensors.push_back(value(argument, expression, lines));
      } else {
        tensors.push_back(view(argument, expression, lines));
      }
    }
    tensors.emplace_back("{}");
    const std::string list = names_.fresh("tensors");
    lines.add({"const weft_tensor ", list, "[] = {", comma_separated(tensors), "};"});
    if (linking_ == Linking::c_symbols) {
      lines.add({"::", program_[call.external()].name, "(", list, ");"});
      return;
    }
    const std::string slot = join({c::table_symbol, "[", called_.find(call.external()), "]"});
    lines.add({slot, ".function(", slot, ".object, ", list, ");"});
  }

 private:
  std::string text(const Text& bytes, Lines& lines) {
    const std::string layout = names_.fresh("layout");
    lines.add({"const int64_t ", layout, "[] = {", bytes.size(), ", 1};"});
    return join({"{(void*)", string_literal(bytes.view()), ", ", c::type_constant(Type::uint8),
                 ", 1, ", layout, ", ", layout, " + 1}"});
  }

  std::string value(const StmtNode& argument, CppExpressions& expression, Lines& lines) {
    const Type type = program_[argument.value()].type;
    const std::string name = names_.fresh("value");
    lines.add({c_type(type), " ", name, " = ", expression(argument.value()), ";"});
    return join({"{&", name, ", ", c::type_constant(type), ", 0, nullptr, nullptr}"});
  }

  std::string view(const StmtNode& argument, CppExpressions& expression, Lines& lines) {
    std::vector<std::string> extents_and_strides;
    for (const StmtId child : argument.children) {
      extents_and_strides.push_back(expression(program_[child].value()));
    }
    const int rank = argument.children.count / 2;
    std::string layout = "nullptr, nullptr";
    if (rank > 0) {
      const std::string name = names_.fresh("layout");
      lines.add({"const int64_t ", name, "[] = {", comma_separated(extents_and_strides), "};"});
      layout = join({name, ", ", name, " + ", rank});
    }
    return join({"{", address(argument.target, expression), ", ",
                 c::type_constant(program_[argument.target].type), ", ", rank, ", ", layout, "}"});
  }

  const Program& program_;
  Vector<ExternalId> called_;
  Linking linking_;
  CppPrelude& prelude_;
  Identifiers& names_;
};

}  // namespace weft::detail
