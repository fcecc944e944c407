// Reads a saved module, trusting nothing in it.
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

/// The ranges of variables are not saved: they are claims that nothing here could check.
class FunctionReader {
 public:
  LoweredFunction run(const Field& json) {
    for (const Field& row : json["variables"].items()) {
      vars_.push_back(program_->add_var({.name = {row["name"].text()},
                                         .type = row["type"].choice(saved::types),
                                         .lanes = row["lanes"].integer<int>(1)}));
    }
    const std::vector<Field> buffers = json["buffers"].items();
    for (const Field& row : buffers) {
      buffers_.push_back(program_->add_buffer({.name = {row["name"].text()},
                                               .type = row["type"].choice(saved::types),
                                               .scope = row["scope"].choice(saved::scopes),
                                               .storage = row["storage"].choice(saved::storages)}));
    }
    for (const Field& row : json["expressions"].items()) {
      expressions_.push_back(expression(row));
    }
    for (int position = 0; const Field& row : buffers) {
      lay_out((*program_)[buffers_[position++]], row);
    }
    for (const Field& row : json["statements"].items()) {
      statements_.push_back(statement(row));
    }
    return {program_, code(json), json["name"].text(), target(json["target"]),
            attributes(json["attributes"])};
  }

 private:
  template <Handle Id>
  static Id find(const Vector<Id>& table, const Field& name, const char* row) {
    return table[name.position(table.size(), row)];
  }

  VarId var(const Field& name) const { return find(vars_, name, "variable"); }
  BufferId buffer(const Field& name) const { return find(buffers_, name, "buffer"); }

  ExprId expr(const Field& name) const {
    return name.json().is_null() ? ExprId::none : find(expressions_, name, "expression");
  }

  StmtId stmt(const Field& name) const {
    return name.json().is_null() ? StmtId::none : find(statements_, name, "statement");
  }

  template <Handle Id>
  Vector<Id> all(Id (FunctionReader::*one)(const Field&) const, const Field& names) const {
    Vector<Id> ids;
    for (const Field& name : names.items()) {
      ids.push_back((this->*one)(name));
    }
    return ids;
  }

  LabelId label(const Field& text) {
    const auto [entry, is_new] = labels_.try_emplace(text.text());
    if (is_new) {
      entry->second = program_->add_label({entry->first});
    }
    return entry->second;
  }

  ExternalId external(const Field& name) {
    const auto [entry, is_new] = externals_.try_emplace(name.text());
    if (is_new) {
      entry->second = program_->add_external({{entry->first}, {}});
    }
    return entry->second;
  }

  int payload(StmtKind kind, const Field& row) {
    if (kind == StmtKind::call) {
      return static_cast<int>(external(row["external"]));
    }
    if (kind == StmtKind::annotation) {
      return static_cast<int>(label(row["label"]));
    }
    const bool is_given = saved::has_manner(kind) && row.has("manner");
    return static_cast<int>(is_given ? row["manner"].choice(saved::manners) : Manner::plain);
  }

  std::int64_t payload(Op op, const Field& row) {
    if (op == Op::constant || op == Op::affine) {
      return row[op == Op::constant ? "bits" : "offset"].integer();
    }
    if (op == Op::load) {
      return static_cast<std::int64_t>(buffer(row["buffer"]));
    }
    if (saved::has_variable(op)) {
      return static_cast<std::int64_t>(var(row["variable"]));
    }
    if (op == Op::math) {
      return static_cast<std::int64_t>(row["function"].choice(saved::functions));
    }
    if (op == Op::checked) {
      return static_cast<std::int64_t>(label(row["label"]));
    }
    return is_lazy(op) && row["guards"].boolean() ? 1 : 0;
  }

  ExprId expression(const Field& row) {
    const Op op = row["op"].choice(saved::ops);
    Vector<Operand> operands;
    for (const Field& name : row["operands"].items()) {
      operands.push_back({expr(name), 1});
    }
    if (op == Op::affine) {
      const std::vector<Field> scales = row["scales"].items();
      if (std::ssize(scales) != operands.size()) {
        row.fail({"it needs one scale for each operand"});
      }
      for (int position = 0; const Field& scale : scales) {
        operands[position++].scale = scale.integer();
      }
    }
    const Type type = row["type"].choice(saved::types);
    const int lanes = row["lanes"].integer<int>(1);
    const std::int64_t own = payload(op, row);
    try {
      return intern_checked(*program_, op, type, lanes, own, operands);
    } catch (const Error& error) {
      row.fail({error.what()});
    }
  }

  void lay_out(Buffer& buffer, const Field& row) const {
    (buffer.storage == Storage::argument ? buffer.shape : buffer.extents) =
        all(&FunctionReader::expr, row["extents"]);
    buffer.strides = all(&FunctionReader::expr, row["strides"]);
    buffer.size = expr(row["size"]);
    buffer.offset = expr(row["offset"]);
  }

  StmtId statement(const Field& row) {
    StmtNode node{};
    node.kind = row["kind"].choice(saved::statements);
    const Vector<StmtId> children = all(&FunctionReader::stmt, row["children"]);
    if (const int count = saved::child_count(node.kind); count >= 0 && children.size() != count) {
      row["children"].fail({"expected ", count, " of them"});
    }
    if (node.kind == StmtKind::allocate) {
      return program_->allocate(all(&FunctionReader::buffer, row["buffers"]), children[0]);
    }
    if (node.kind == StmtKind::loop) {
      node.loop_kind = row["loop"].choice(saved::loops);
    } else if (saved::has_target(node.kind)) {
      node.target = expr(row["target"]);
    }
    if (node.kind == StmtKind::loop || node.kind == StmtKind::let) {
      node.var = var(row["variable"]);
    }
    if (const char* key = saved::operand_key(node.kind)) {
      node.operand = expr(row[key]);
    }
    node.payload = payload(node.kind, row);
    return program_->add_stmt(node, children);
  }

  Parameter parameter(const Field& row) const {
    Parameter result{.name = {row["name"].text()},
                     .kind = row["kind"].choice(saved::parameters),
                     .type = row["type"].choice(saved::types)};
    if (is_tensor(result.kind)) {
      result.buffer = buffer(row["buffer"]);
      result.extents = all(&FunctionReader::var, row["extents"]);
      result.strides = all(&FunctionReader::var, row["strides"]);
      result.alignment = row.has("alignment") ? row["alignment"].integer() : 1;
      result.offset = row.has("offset") ? row["offset"].integer() : 0;
    } else {
      result.var = var(row["variable"]);
    }
    return result;
  }

  Function code(const Field& json) const {
    Function function;
    for (const Field& row : json["parameters"].items()) {
      function.parameters.push_back(parameter(row));
    }
    for (const Field& row : json["bindings"].items()) {
      const Text message{row["message"].text()};
      function.bindings.push_back({var(row["variable"]), expr(row["value"]), message});
    }
    for (const Field& row : json["requirements"].items()) {
      Requirement requirement;
      requirement.condition = expr(row["condition"]);
      requirement.message = {row["message"].text()};
      requirement.got = expr(row["got"]);
      requirement.need = expr(row["need"]);
      function.requirements.push_back(requirement);
    }
    function.shared_bytes = expr(json["shared_bytes"]);
    function.task_bytes = expr(json["task_bytes"]);
    function.body = stmt(json["body"]);
    return function;
  }

  static Target target(const Field& json) {
    return {json["vector_bytes"].integer<int>(), json["vector_registers"].integer<int>(),
            json["has_fma"].boolean(),           json["has_dot_quads"].boolean(),
            json["l1_bytes"].integer(),          json["l2_bytes"].integer(),
            json["l3_bytes"].integer()};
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

  static ir::Attributes attributes(const Field& rows) {
    ir::Attributes all;
    for (const Field& row : rows.items()) {
      if (!all.emplace(row["name"].text(), attribute(row)).second) {
        row.fail({"its name is repeated"});
      }
    }
    return all;
  }

  SharedProgram program_ = std::make_shared<Program>();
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
    module.add(detail::Inside::make<ir::Function>(detail::FunctionReader().run(function)));
  }
  verify(module);
  return module;
}

WEFT_API Module load_module(const std::filesystem::path& path) {
  return detail::load_document(path, module_from_json);
}

}  // namespace weft
