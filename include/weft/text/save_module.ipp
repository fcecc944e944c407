// Writes a module as flat tables of nodes, each after those that it names.
#pragma once

#include <string>
#include <unordered_map>
#include <variant>

#include <weft/module/structure.hpp>
#include <weft/support/compiler.hpp>
#include <weft/text/json.hpp>
#include <weft/text/module_format.hpp>

namespace weft::detail {

class FunctionWriter {
 public:
  explicit FunctionWriter(const LoweredFunction& function)
      : function_(function), program_(*function.program) {}

  JsonOut run() {
    const Function& code = function_.code;
    const Target& target = function_.target;
    JsonOut json{{"name", text_to_json(function_.name)},
                 {"target",
                  {{"vector_bytes", target.vector_bytes},
                   {"vector_registers", target.vector_registers},
                   {"has_fma", target.has_fma},
                   {"has_dot_quads", target.has_dot_quads},
                   {"l1_bytes", target.l1_bytes},
                   {"l2_bytes", target.l2_bytes},
                   {"l3_bytes", target.l3_bytes}}}};
    json["attributes"] = rows(function_.attributes);
    json["parameters"] = rows(code.parameters);
    json["bindings"] = rows(code.bindings);
    json["requirements"] = rows(code.requirements);
    json["shared_bytes"] = name(code.shared_bytes);
    json["task_bytes"] = name(code.task_bytes);
    json["body"] = name(code.body);
    // All of them and in order, since passes read that as the order of nesting.
    json["variables"] = JsonOut::array();
    for (int id = 1; id < program_.count<VarId>(); ++id) {
      json["variables"].push_back(row(program_[static_cast<VarId>(id)]));
    }
    json["buffers"] = std::move(buffers_.rows);
    json["expressions"] = std::move(expressions_.rows);
    json["statements"] = std::move(statements_.rows);
    return json;
  }

 private:
  template <Handle Id>
  struct Table {
    std::unordered_map<Id, std::size_t> positions;
    JsonOut rows = JsonOut::array();
  };

  template <class Range>
  JsonOut rows(const Range& items) {
    JsonOut list = JsonOut::array();
    for (const auto& item : items) {
      list.push_back(row(item));
    }
    return list;
  }

  template <class Range>
  JsonOut names(const Range& ids) {
    JsonOut list = JsonOut::array();
    for (const auto id : ids) {
      list.push_back(name(id));
    }
    return list;
  }

  static JsonOut name(VarId id) { return static_cast<int>(id) - 1; }
  JsonOut name(BufferId id) { return position_in(buffers_, id); }
  JsonOut name(ExprId id) { return position_in(expressions_, id); }
  JsonOut name(StmtId id) { return position_in(statements_, id); }

  template <Handle Id>
  JsonOut position_in(Table<Id>& table, Id id) {
    if (id == Id::none) {
      return nullptr;
    }
    if (!table.positions.contains(id)) {
      name_parts(program_[id]);
      add_row(table, id);
    }
    return table.positions.at(id);
  }

  /// The recursion stays out of `row`, whose frames are large.
  void name_parts(const ExprNode& node) {
    for (const Operand& operand : node.operands) {
      name(operand.expr);
    }
  }

  void name_parts(const StmtNode& node) { names(node.children); }
  void name_parts(const Buffer& /*buffer*/) {}

  template <Handle Id>
  WEFT_NOINLINE void add_row(Table<Id>& table, Id id) {
    JsonOut fields = row(program_[id]);
    table.positions[id] = table.rows.size();
    table.rows.push_back(std::move(fields));
  }

  static JsonOut row(const ir::Attributes::value_type& attribute) {
    JsonOut json{{"name", text_to_json(attribute.first)}};
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::same_as<T, double>) {
            json["float64_bits"] = to_bits(value);
          } else if constexpr (std::same_as<T, std::string>) {
            json["value"] = text_to_json(value);
          } else {
            json["value"] = value;
          }
        },
        attribute.second);
    return json;
  }

  JsonOut row(const Parameter& parameter) {
    JsonOut json{{"name", text_to_json(parameter.name.view())},
                 {"kind", saved::parameters(parameter.kind)},
                 {"type", saved::types(parameter.type)}};
    if (is_tensor(parameter.kind)) {
      json["buffer"] = name(parameter.buffer);
      json["extents"] = names(parameter.extents);
      json["strides"] = names(parameter.strides);
      if (parameter.alignment != 1 || parameter.offset != 0) {
        json["alignment"] = parameter.alignment;
        json["offset"] = parameter.offset;
      }
    } else {
      json["variable"] = name(parameter.var);
    }
    return json;
  }

  JsonOut row(const Binding& binding) {
    return {{"variable", name(binding.var)},
            {"value", name(binding.value)},
            {"message", text_to_json(binding.message.view())}};
  }

  JsonOut row(const Requirement& requirement) {
    return {{"condition", name(requirement.condition)},
            {"got", name(requirement.got)},
            {"need", name(requirement.need)},
            {"message", text_to_json(requirement.message.view())}};
  }

  static JsonOut row(const Var& var) {
    return {{"name", text_to_json(var.name.view())},
            {"type", saved::types(var.type)},
            {"lanes", var.lanes}};
  }

  JsonOut row(const Buffer& buffer) {
    const bool is_argument = buffer.storage == Storage::argument;
    return {{"name", text_to_json(buffer.name.view())},
            {"type", saved::types(buffer.type)},
            {"scope", saved::scopes(buffer.scope)},
            {"storage", saved::storages(buffer.storage)},
            {"extents", names(is_argument ? buffer.shape : buffer.extents)},
            {"strides", names(buffer.strides)},
            {"size", name(buffer.size)},
            {"offset", name(buffer.offset)}};
  }

  JsonOut row(const ExprNode& node) {
    JsonOut json{
        {"op", saved::ops(node.op)}, {"type", saved::types(node.type)}, {"lanes", node.lanes}};
    json["operands"] = JsonOut::array();
    for (const Operand& operand : node.operands) {
      json["operands"].push_back(name(operand.expr));
      if (node.op == Op::affine) {
        json["scales"].push_back(operand.scale);
      }
    }
    if (node.op == Op::constant || node.op == Op::affine) {
      json[node.op == Op::constant ? "bits" : "offset"] = node.payload;
    } else if (node.op == Op::load) {
      json["buffer"] = name(node.buffer());
    } else if (saved::has_variable(node.op)) {
      json["variable"] = name(node.var());
    } else if (is_lazy(node.op)) {
      json["guards"] = node.guards();
    } else if (node.op == Op::math) {
      json["function"] = saved::functions(node.function());
    } else if (node.op == Op::checked) {
      json["label"] = text_to_json(program_[node.label()].view());
    }
    return json;
  }

  JsonOut row(const StmtNode& node) {
    JsonOut json{{"kind", saved::statements(node.kind)}};
    if (node.kind == StmtKind::loop) {
      json["loop"] = saved::loops(node.loop_kind);
    } else if (saved::has_target(node.kind)) {
      json["target"] = name(node.target);
    } else if (node.kind == StmtKind::allocate) {
      json["buffers"] = names(node.buffers);
    } else if (node.kind == StmtKind::call) {
      json["external"] = text_to_json(program_[node.external()].name.view());
    } else if (node.kind == StmtKind::annotation) {
      json["label"] = text_to_json(program_[node.label()].view());
    }
    if (saved::has_manner(node.kind) && node.manner() != Manner::plain) {
      json["manner"] = saved::manners(node.manner());
    }
    if (node.var != VarId::none) {
      json["variable"] = name(node.var);
    }
    if (const char* key = saved::operand_key(node.kind)) {
      json[key] = name(node.operand);
    }
    json["children"] = names(node.children);
    return json;
  }

  const LoweredFunction& function_;
  const Program& program_;
  Table<BufferId> buffers_;
  Table<ExprId> expressions_;
  Table<StmtId> statements_;
};

}  // namespace weft::detail

namespace weft {

WEFT_API std::string to_json(const Module& module) {
  verify(module);
  detail::JsonOut functions = detail::JsonOut::array();
  for (const ir::Function& function : module) {
    functions.push_back(detail::FunctionWriter(*detail::Inside::of(function)).run());
  }
  return write_document(detail::saved::module_format, "functions", std::move(functions), 4);
}

WEFT_API void save(const Module& module, const std::filesystem::path& path) {
  detail::replace_file(path, to_json(module));
}

}  // namespace weft
