// Reflection on IR nodes, as in TVM: type keys, fields by name, and checked downcasts.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <weft/ir/kinds.hpp>
#include <weft/module/module.hpp>

namespace weft {
namespace ir {

using Node = std::variant<Expr, Stmt, Var, Buffer, Function>;

struct Field;

/// Also a list, whose fields are named for their positions.
using Fields = std::vector<Field>;

/// An enumerator is its name, and a node that is absent is `std::monostate`.
using FieldValue = std::variant<std::monostate, bool, std::int64_t, double, std::string, DataType,
                                Expr, Stmt, Var, Buffer, Fields>;

struct Field {
  std::string name;
  FieldValue value;
};

/// "var", "buffer", "function", or a kind after its family, as in "expr.add" and "stmt.loop".
std::string type_key(const Node& node);

/// They have the names that they have in a saved module.
Fields fields(const Node& node);

/// Throws if the node has none of that name.
FieldValue field(const Node& node, std::string_view name);

}  // namespace ir

namespace detail {

[[noreturn]] void refuse_field(const ir::Node& node, std::string_view name,
                               const ir::FieldValue& found);

template <class T>
struct FieldAs {
  static std::optional<T> from(const ir::FieldValue& value) {
    const T* held = std::get_if<T>(&value);
    return held != nullptr ? std::optional<T>(*held) : std::nullopt;
  }
};

template <class T>
  requires(!std::same_as<T, ir::Field>)
struct FieldAs<std::vector<T>> {
  static std::optional<std::vector<T>> from(const ir::FieldValue& value) {
    const auto* list = std::get_if<ir::Fields>(&value);
    if (list == nullptr) {
      return std::nullopt;
    }
    std::vector<T> items;
    for (const ir::Field& item : *list) {
      const T* held = std::get_if<T>(&item.value);
      if (held == nullptr) {
        return std::nullopt;
      }
      items.push_back(*held);
    }
    return items;
  }
};

template <class T>
concept AnyNodeType =
    std::same_as<T, ir::Expr> || std::same_as<T, ir::Stmt> || std::same_as<T, ir::Var> ||
    std::same_as<T, ir::Buffer> || std::same_as<T, ir::Function>;

/// An expression or a statement that is known to be of one kind. Only a downcast makes one.
template <AnyNodeType Base, auto Kind>
class NodeOf : public Base {
 public:
  using Family = Base;
  static constexpr auto static_kind = Kind;

 private:
  friend struct HandleAccess;
  explicit NodeOf(const Base& node) : Base(node) {}
};

template <class T>
concept OneKindOfNode = AnyNodeType<typename T::Family> && requires { T::static_kind; };

template <class T>
concept NodeType = AnyNodeType<T> || OneKindOfNode<T>;

template <NodeType T>
std::string key_of_type() {
  if constexpr (OneKindOfNode<T>) {
    return key_of_type<typename T::Family>() + '.' + description_of(T::static_kind).key;
  } else if constexpr (std::same_as<T, ir::Expr> || std::same_as<T, ir::Stmt>) {
    return std::same_as<T, ir::Expr> ? "expr" : "stmt";
  } else if constexpr (std::same_as<T, ir::Function>) {
    return "function";
  } else {
    return std::same_as<T, ir::Var> ? "var" : "buffer";
  }
}

}  // namespace detail

namespace ir {

/// `T` is one of the types of a `FieldValue`, or a vector of one. Throws if the field has another.
template <class T>
T field(const Node& node, std::string_view name) {
  const FieldValue value = field(node, name);
  if (std::optional<T> typed = detail::FieldAs<T>::from(value)) {
    return *std::move(typed);
  }
  detail::refuse_field(node, name, value);
}

template <ExprKind Kind>
using ExprOf = detail::NodeOf<Expr, Kind>;

template <StmtKind Kind>
using StmtOf = detail::NodeOf<Stmt, Kind>;

using Constant = ExprOf<ExprKind::constant>;
using Load = ExprOf<ExprKind::load>;
using Block = StmtOf<StmtKind::block>;
using Loop = StmtOf<StmtKind::loop>;
using Branch = StmtOf<StmtKind::branch>;
using Let = StmtOf<StmtKind::let>;
using Allocate = StmtOf<StmtKind::allocate>;
using Store = StmtOf<StmtKind::store>;
using Call = StmtOf<StmtKind::call>;
using Annotation = StmtOf<StmtKind::annotation>;

/// Nothing, unless the node is a `T`.
template <detail::NodeType T>
std::optional<T> as(const Node& node) {
  if constexpr (detail::OneKindOfNode<T>) {
    const auto* held = std::get_if<typename T::Family>(&node);
    if (held != nullptr && held->kind() == T::static_kind) {
      return detail::HandleAccess::make<T>(*held);
    }
  } else if (const T* held = std::get_if<T>(&node)) {
    return *held;
  }
  return std::nullopt;
}

/// Throws unless the node is a `T`.
template <detail::NodeType T>
T downcast(const Node& node) {
  if (std::optional<T> typed = ir::as<T>(node)) {
    return *std::move(typed);
  }
  detail::throw_error({"downcast: the node is a ", type_key(node), ", not a ",
                       detail::key_of_type<T>(), "; test it with as<T>(node)"});
}

}  // namespace ir
}  // namespace weft
