// Implements reflection, by converting each field that fields.hpp visits to its public type.
#pragma once

#include <concepts>
#include <string>
#include <utility>
#include <variant>

#include <weft/module/fields.hpp>
#include <weft/module/handles.hpp>
#include <weft/module/reflection.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

class FieldLister {
 public:
  explicit FieldLister(const Handles& handles) : handles_(handles) {}

  template <class Record>
  ir::Fields list(Record record) const {
    ir::Fields all;
    auto add = [&](const char* name, const auto& field, Role /*role*/) {
      all.push_back({name, value_of(field)});
    };
    visit_fields(record, add);
    return all;
  }

 private:
  template <class T>
  ir::FieldValue value_of(const T& field) const {
    if constexpr (std::same_as<T, bool> || std::same_as<T, double> || std::same_as<T, Type>) {
      return field;
    } else if constexpr (std::integral<T>) {
      return std::int64_t{field};
    } else if constexpr (NamedEnum<T>) {
      return std::string(saved_name_of(field));
    } else if constexpr (TextField<T>) {
      return std::string(text_of(handles_.program(), field));
    } else if constexpr (NodeId<T>) {
      const bool is_absent = field == T::none && !std::same_as<T, StmtId>;
      return is_absent ? ir::FieldValue() : ir::FieldValue(handles_.wrap(field));
    } else {
      return list(field);
    }
  }

  template <class T>
  ir::FieldValue value_of(const Vector<T>& items) const {
    ir::Fields all;
    for (const T& item : items) {
      all.push_back({std::to_string(all.size()), value_of(item)});
    }
    return all;
  }

  ir::FieldValue value_of(const ir::Attributes& attributes) const {
    ir::Fields all;
    for (const auto& [key, attribute] : attributes) {
      const auto reflect = [this](const auto& held) { return this->value_of(held); };
      all.push_back({key, std::visit(reflect, attribute)});
    }
    return all;
  }

  const Handles& handles_;
};

template <AnyNodeType Public>
ir::Fields fields_of(const Public& node) {
  if constexpr (std::same_as<Public, ir::Function>) {
    return FieldLister(Handles(HandleAccess::of(node)->program)).list(*HandleAccess::of(node));
  } else {
    const Handles handles = Handles::of(node);
    auto id = HandleAccess::of(node).id;
    if constexpr (std::same_as<Public, ir::Expr>) {
      id = handles.unwrap(node, node.type());
    }
    return FieldLister(handles).list(record_of(handles.program()[id]));
  }
}

WEFT_API void refuse_field(const ir::Node& node, std::string_view name,
                           const ir::FieldValue& found) {
  constexpr const char* types[] = {"std::monostate", "bool",       "std::int64_t",    "double",
                                   "std::string",    "DataType",   "ir::Expr",        "ir::Stmt",
                                   "ir::Var",        "ir::Buffer", "list or a record"};
  static_assert(std::size(types) == std::variant_size_v<ir::FieldValue>);
  throw_error({"the field ", name, " of a ", type_key(node), " is a ", types[found.index()],
               ", which is not the type asked for"});
}

}  // namespace weft::detail

namespace weft::ir {

WEFT_API std::string type_key(const Node& node) {
  return std::visit(
      []<class Public>(const Public& held) {
        if constexpr (requires { held.kind(); }) {
          return detail::key_of_type<Public>() + '.' + detail::saved_name_of(held.kind());
        } else {
          return detail::key_of_type<Public>();
        }
      },
      node);
}

WEFT_API Fields fields(const Node& node) {
  return std::visit([](const auto& held) { return detail::fields_of(held); }, node);
}

WEFT_API FieldValue field(const Node& node, std::string_view name) {
  detail::Text names;
  for (Field& each : fields(node)) {
    if (each.name == name) {
      return std::move(each.value);
    }
    names.append({names.empty() ? "" : ", ", each.name});
  }
  detail::throw_error({"a ", type_key(node), " has no field ", name, "; it has [", names, "]"});
}

}  // namespace weft::ir
