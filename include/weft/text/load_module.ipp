// Loads a module from JSON. The file may be damaged, so each row may refer only to earlier rows,
// each expression is type-checked as it is made, and the whole module is verified at the end.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <weft/module/structure.hpp>
#include <weft/module/typing.hpp>
#include <weft/support/compiler.hpp>
#include <weft/text/json.hpp>
#include <weft/text/module_format.hpp>

namespace weft::detail {

class FunctionReader {
 public:
  LoweredFunction run(const Field& json) {
    for (const Field& row : json["variables"].items()) {
      vars_.push_back(program_->add_var(record<Var>(row)));
    }
    // Loads refer to buffers, and the layouts of buffers refer to expressions. So buffers are
    // declared first, and filled in once the expressions have been read.
    const std::vector<Field> buffers = json["buffers"].items();
    for (const Field& row : buffers) {
      buffers_.push_back(
          program_->add_buffer({.name = {}, .type = row["type"].choice(saved::types)}));
    }
    for (const Field& row : json["expressions"].items()) {
      expressions_.push_back(expression(row));
    }
    for (int position = 0; const Field& row : buffers) {
      (*program_)[buffers_[position++]] = record<Buffer>(row);
    }
    for (const Field& row : json["statements"].items()) {
      statements_.push_back(statement(row));
    }
    auto function = record<LoweredFunction>(json);
    function.program = SharedProgram(program_);
    return function;
  }

 private:
  template <class Record>
  Record record(const Field& row) {
    Record result{};
    auto fill = [&](const char* key, auto& field, Role role) {
      if (role != Role::optional || row.has(key)) {
        read(row[key], field);
      }
    };
    visit_fields(result, fill);
    return result;
  }

  static void read(const Field& json, bool& field) { field = json.boolean(); }
  static void read(const Field& json, Text& field) { field = {json.text()}; }
  static void read(const Field& json, std::string& field) { field = json.text(); }

  template <std::signed_integral T>
  static void read(const Field& json, T& field) {
    field = json.integer<T>();
  }

  template <NamedEnum Enum>
  static void read(const Field& json, Enum& field) {
    field = json.choice(saved_names_for(field));
  }

  template <InnerRecord Record>
  void read(const Field& json, Record& field) {
    field = record<Record>(json);
  }

  template <class T>
  void read(const Field& json, Vector<T>& items) {
    for (const Field& item : json.items()) {
      items.push_back({});
      read(item, items.back());
    }
  }

  template <NodeId Id>
  static Id find(const Vector<Id>& table, const Field& name, const char* row) {
    return table[name.position(table.size(), row)];
  }

  void read(const Field& name, VarId& id) const { id = find(vars_, name, "variable"); }
  void read(const Field& name, BufferId& id) const { id = find(buffers_, name, "buffer"); }

  void read(const Field& name, ExprId& id) const {
    id = name.json().is_null() ? ExprId::none : find(expressions_, name, "expression");
  }

  void read(const Field& name, StmtId& id) const {
    id = name.json().is_null() ? StmtId::none : find(statements_, name, "statement");
  }

  LabelId label(const Field& text) {
    const auto [entry, is_new] = labels_.try_emplace(text.text());
    if (is_new) {
      entry->second = program_->add_label({entry->first});
    }
    return entry->second;
  }

  void read(const Field& text, LabelId& id) { id = label(text); }
  void read(const Field& text, TextId& id) { id = static_cast<TextId>(label(text)); }

  void read(const Field& name, ExternalId& id) {
    const auto [entry, is_new] = externals_.try_emplace(name.text());
    if (is_new) {
      entry->second = program_->add_external({{entry->first}, {}});
    }
    id = entry->second;
  }

  ExprId expression(const Field& row) {
    const auto node = record<ExprRecord>(row);
    if (node.op == Op::affine && node.scales.size() != node.operands.size()) {
      row.fail({"it needs one scale for each operand"});
    }
    Vector<Operand> operands;
    for (const ExprId operand : node.operands) {
      operands.push_back({operand, node.op == Op::affine ? node.scales[operands.size()] : 1});
    }
    try {
      return intern_checked(*program_, node.op, node.type, node.lanes, node.payload, operands);
    } catch (const Error& error) {
      row.fail({error.what()});
    }
  }

  StmtId statement(const Field& row) {
    const auto [node, children, buffers] = record<StmtRecord>(row);
    if (const int count = description_of(node.kind).children;
        count != varying && children.size() != count) {
      row["children"].fail({"expected ", count, " of them"});
    }
    return node.kind == StmtKind::allocate ? program_->allocate(buffers, children[0])
                                           : program_->add_stmt(node, children);
  }

  static ir::Attribute attribute(const Field& row) {
    if (row.has("float64_bits")) {
      return from_bits<double>(row["float64_bits"].integer());
    }
    const Field value = row["value"];
    if (value.json().is_boolean()) {
      return value.boolean();
    }
    return value.json().is_number() ? ir::Attribute(value.integer()) : value.text();
  }

  static void read(const Field& rows, ir::Attributes& all) {
    for (const Field& row : rows.items()) {
      if (!all.emplace(row["name"].text(), attribute(row)).second) {
        row.fail({"its name is repeated"});
      }
    }
  }

  std::shared_ptr<Program> program_ = std::make_shared<Program>();
  Vector<VarId> vars_;
  Vector<BufferId> buffers_;
  Vector<ExprId> expressions_;
  Vector<StmtId> statements_;
  std::map<std::string, LabelId> labels_;
  std::map<std::string, ExternalId> externals_;
};

}  // namespace weft::detail

namespace weft {

WEFT_API Module module_from_json(std::string_view json) {
  const nlohmann::json document = read_document(detail::saved::module_format, json);
  Module module;
  for (const detail::Field& function : detail::Field(document, "")["functions"].items()) {
    module.add(detail::HandleAccess::make<ir::Function>(detail::FunctionReader().run(function)));
  }
  verify(module);
  return module;
}

WEFT_API Module load_module(const std::filesystem::path& path) {
  return detail::load_document(path, module_from_json);
}

}  // namespace weft
