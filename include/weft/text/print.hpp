// Prints a loop program.
#pragma once

#include <string>

#include <weft/ir/describe.hpp>
#include <weft/ir/program.hpp>

namespace weft::detail {

class StmtPrinter {
 public:
  explicit StmtPrinter(const Program& program) : program_(program) {}

  std::string text() const { return std::string(text_.view()); }

  void print(StmtId id, int indent) {
    const StmtNode& node = program_[id];
    switch (node.kind) {
      case StmtKind::block:
        for (const StmtId child : node.children) {
          print(child, indent);
        }
        break;
      case StmtKind::loop:
        line(indent,
             {node.loop_kind == LoopKind::serial ? Text{} : Text{name_of(node.loop_kind), " "},
              "for ", program_[node.var].name, " < ", expr(node.extent()), ":"});
        print(node.body(), indent + 1);
        break;
      case StmtKind::branch:
        line(indent, {"if ", expr(node.condition()), ":"});
        print(node.body(), indent + 1);
        if (node.otherwise() != StmtId::none) {
          line(indent, {"else:"});
          print(node.otherwise(), indent + 1);
        }
        break;
      case StmtKind::let:
        line(indent, {"let ", program_[node.var].name, " = ", expr(node.value())});
        print(node.body(), indent);
        break;
      case StmtKind::allocate:
        for (const BufferId buffer : node.buffers) {
          line(indent, {"allocate ", declaration(program_[buffer])});
        }
        print(node.body(), indent);
        break;
      case StmtKind::store:
        line(indent, {expr(node.target), " = ", expr(node.value())});
        break;
    }
  }

 private:
  Text expr(ExprId id) const {
    constexpr int longest_line = 1 << 16;
    return describe(program_, id, longest_line);
  }

  Text declaration(const Buffer& buffer) const {
    Text extents;
    for (const ExprId extent : buffer.extents) {
      extents.append({extents.empty() ? "" : ", ", expr(extent)});
    }
    return {buffer.name, ": ", name_of(buffer.type), "[", extents, "]"};
  }

  void line(int indent, TextPieces pieces) {
    for (int i = 0; i < indent; ++i) {
      text_.append({"  "});
    }
    text_.append(pieces);
    text_.append({"\n"});
  }

  const Program& program_;
  Text text_;
};

inline std::string print(const Program& program, StmtId id) {
  StmtPrinter printer(program);
  printer.print(id, 0);
  return printer.text();
}

}  // namespace weft::detail
