// Saves a module as JSON: flat tables of nodes, in which each row comes after those that it refers
// to. A shared node is therefore written once.
#pragma once

#include <string>
#include <type_traits>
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
      : function_(function), locked_(function.program.lock()) {}

  JsonOut run() {
    JsonOut json = row(function_);
    // All variables are written, in order of age, since passes take that for the order of nesting.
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
  template <NodeId Id>
  struct Table {
    std::unordered_map<Id, std::size_t> positions;
    JsonOut rows = JsonOut::array();
  };

  template <class Record>
  JsonOut row(Record record) {
    JsonOut json;
    auto write = [&]<class T>(const char* key, const T& field, Role role) {
      if constexpr (std::is_scalar_v<T>) {
        if (role == Role::optional && field == T{}) {
          return;
        }
      }
      json[key] = value_of(field);
    };
    visit_fields(record, write);
    return json;
  }

  template <class T>
  JsonOut value_of(const T& field) {
    if constexpr (std::integral<T>) {
      return field;
    } else if constexpr (NamedEnum<T>) {
      return saved_name_of(field);
    } else if constexpr (TextField<T>) {
      return text_to_json(text_of(program_, field));
    } else if constexpr (NodeId<T>) {
      return name(field);
    } else {
      return row(field);
    }
  }

  template <class T>
  JsonOut value_of(const Vector<T>& items) {
    JsonOut list = JsonOut::array();
    for (const T& item : items) {
      list.push_back(value_of(item));
    }
    return list;
  }

  JsonOut value_of(const ir::Attributes& attributes) {
    JsonOut list = JsonOut::array();
    for (const auto& [key, attribute] : attributes) {
      JsonOut json{{"name", text_to_json(key)}};
      std::visit(
          [&]<class T>(const T& value) {
            if constexpr (std::same_as<T, double>) {
              json["float64_bits"] = to_bits(value);
            } else {
              json["value"] = this->value_of(value);
            }
          },
          attribute);
      list.push_back(std::move(json));
    }
    return list;
  }

  static JsonOut name(VarId id) { return static_cast<int>(id) - 1; }
  JsonOut name(BufferId id) { return position_in(buffers_, id); }
  JsonOut name(ExprId id) { return position_in(expressions_, id); }
  JsonOut name(StmtId id) { return position_in(statements_, id); }

  template <NodeId Id>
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

  /// Writes the children first, so that `row`, whose stack frames are large, does not recurse.
  void name_parts(const ExprNode& node) {
    for (const Operand& operand : node.operands) {
      name(operand.expr);
    }
  }

  void name_parts(const StmtNode& node) {
    for (const StmtId child : node.children) {
      name(child);
    }
  }

  void name_parts(const Buffer& /*buffer*/) {}

  template <NodeId Id>
  WEFT_NOINLINE void add_row(Table<Id>& table, Id id) {
    JsonOut fields = row(record_of(program_[id]));
    table.positions[id] = table.rows.size();
    table.rows.push_back(std::move(fields));
  }

  const LoweredFunction& function_;
  LockedProgram locked_;
  const Program& program_ = *locked_;
  Table<BufferId> buffers_;
  Table<ExprId> expressions_;
  Table<StmtId> statements_;
};

}  // namespace weft::detail

namespace weft {

WEFT_API std::string to_json(const Module& module) {
  detail::verify_finished(module);
  detail::JsonOut functions = detail::JsonOut::array();
  for (const ir::Function& function : module) {
    functions.push_back(detail::FunctionWriter(*detail::HandleAccess::of(function)).run());
  }
  return write_document(detail::saved::module_format, "functions", std::move(functions), 4);
}

WEFT_API void save(const Module& module, const std::filesystem::path& path) {
  detail::replace_file(path, to_json(module));
}

}  // namespace weft
