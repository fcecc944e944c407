// Makes, walks, compares and prints types.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/spelling.hpp>
#include <weft/graph/type.hpp>
#include <weft/ir/function.hpp>
#include <weft/ir/limits.hpp>

namespace weft::graph {
namespace detail {

inline void derive_from_shape(TypeNode& node) {
  for (const Extent& extent : node.shape) {
    if (!extent.constant()) {
      node.is_static = false;
      node.has_any = node.has_any || extent.is_any();
      node.has_unknowns =
          node.has_unknowns || std::ranges::any_of(extent.symbols(), is_unknown_symbol);
    }
  }
}

inline void derive(TypeNode& node) {
  node.size = node.depth = 1;
  node.has_unknowns = node.kind == TypeKind::unknown;
  node.has_parameters = node.kind == TypeKind::parameter;
  node.has_functions = node.kind == TypeKind::function;
  node.has_any = false;
  node.is_static = true;
  derive_from_shape(node);
  for (const Type& type : node.children) {
    const TypeNode& child = type.node();
    node.size += child.size;
    node.depth = std::max(node.depth, child.depth + 1);
    node.has_unknowns = node.has_unknowns || child.has_unknowns;
    node.has_parameters = node.has_parameters || child.has_parameters;
    node.has_functions = node.has_functions || child.has_functions;
    node.has_any = node.has_any || child.has_any;
    node.is_static = node.is_static && child.is_static;
  }
  check_nesting(node.depth, "a type is");
  if (node.size > max_type_size) {
    throw_error({"a type has more than ", max_type_size, " parts, which is the limit"});
  }
}

WEFT_API TypeBindings bindings_of(const std::vector<Type>& parameters,
                                  const std::vector<Type>& arguments) {
  TypeBindings bindings;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    bindings.emplace_back(parameters[i], arguments[i]);
  }
  return bindings;
}

WEFT_API const Type* find_binding(const TypeBindings& bindings, const Type& parameter) {
  for (std::size_t i = bindings.size(); i-- > 0;) {
    if (bindings[i].first.same_as(parameter)) {
      return &bindings[i].second;
    }
  }
  return nullptr;
}

WEFT_API Type substitute(const Type& type, const TypeBindings& bindings) {
  if (!type.node().has_parameters) {
    return type;
  }
  if (const Type* bound = find_binding(bindings, type)) {
    return *bound;
  }
  return type.with_children(
      mapped(type.children(), [&](const Type& child) { return substitute(child, bindings); }));
}

WEFT_API Type map_extents(const Type& type, const std::function<Extent(const Extent&)>& change) {
  return rewrite(type, [&](const Type& part) {
    return part.kind() == TypeKind::tensor
               ? tensor_type(part.element_type(), mapped(part.shape(), change))
               : part;
  });
}

WEFT_API Type without_symbols(const Type& type) {
  if (type.is_static()) {
    return type;
  }
  return map_extents(
      type, [](const Extent& extent) { return extent.constant() ? extent : Extent::any(); });
}

WEFT_API bool are_equal(const Type& a, const Type& b, TypeBindings& renamed) {
  const TypeNode& left = a.node();
  const TypeNode& right = b.node();
  if (left.kind == TypeKind::parameter) {
    const Type* other = find_binding(renamed, a);
    return b.same_as(other != nullptr ? *other : a);
  }
  if (left.kind != right.kind || left.name != right.name || left.number != right.number ||
      left.element_type != right.element_type || left.shape != right.shape ||
      left.type_parameters.size() != right.type_parameters.size()) {
    return false;
  }
  const std::size_t outer = renamed.size();
  std::ranges::copy(bindings_of(left.type_parameters, right.type_parameters),
                    std::back_inserter(renamed));
  const bool agree = std::ranges::equal(left.children, right.children,
                                        [&](auto& x, auto& y) { return are_equal(x, y, renamed); });
  renamed.resize(outer);
  return agree;
}

WEFT_API bool flatten(const Type& type, std::vector<Type>& tensors) {
  if (type.kind() == TypeKind::tensor) {
    tensors.push_back(type);
    return true;
  }
  return type.kind() == TypeKind::tuple &&
         std::ranges::all_of(type.fields(),
                             [&](const Type& each) { return flatten(each, tensors); });
}

WEFT_API std::string element_type_text(DataType type) {
  return weft::detail::description_of(type).key;
}

WEFT_API std::string type_text(const Type& type,
                               const std::function<std::string(const Type&)>& name_of) {
  const std::string bound = bracketed(mapped(type.node().type_parameters, name_of));
  std::vector<std::string> parts =
      mapped(type.children(), [&](const Type& child) { return type_text(child, name_of); });
  switch (type.kind()) {
    case TypeKind::tensor: {
      parts = mapped(type.shape(), [](const Extent& extent) { return to_string(extent); });
      const std::string element = element_type_text(type.element_type());
      return parts.empty() ? element : "Tensor" + bracketed({parenthesized(parts), element});
    }
    case TypeKind::tuple:
      return tuple_text(parts);
    case TypeKind::function: {
      const std::string result = parts.back();
      parts.pop_back();
      return "fn " + bound + parenthesized(parts) + " -> " + result;
    }
    case TypeKind::data:
      return bare_name_text(type.name()) + bracketed(parts);
    case TypeKind::parameter:
      return name_of(type);
    default:
      return "_";
  }
}

}  // namespace detail

WEFT_API Type::Type(detail::TypeNode node) {
  detail::derive(node);
  node_ = std::make_shared<const detail::TypeNode>(std::move(node));
}

WEFT_API const detail::TypeNode& Type::node() const {
  static const detail::TypeNode hole{.has_unknowns = true};
  return node_ ? *node_ : hole;
}

WEFT_API const detail::TypeNode& Type::node_of(TypeKind kind, const char* part) const {
  if (node().kind != kind) {
    detail::throw_error({"the type ", to_string(*this), " has no ", part, "; test its kind first"});
  }
  return node();
}

WEFT_API TypeKind Type::kind() const { return node().kind; }
WEFT_API bool Type::is_static() const { return node().is_static; }
WEFT_API const std::vector<Type>& Type::children() const& { return node().children; }

WEFT_API DataType Type::element_type() const {
  return node_of(TypeKind::tensor, "element type").element_type;
}
WEFT_API const Shape& Type::shape() const& { return node_of(TypeKind::tensor, "shape").shape; }
WEFT_API const std::vector<Type>& Type::fields() const& {
  return node_of(TypeKind::tuple, "fields").children;
}
WEFT_API std::vector<Type> Type::parameters() const {
  const std::vector<Type>& all = node_of(TypeKind::function, "parameters").children;
  return {all.begin(), all.end() - 1};
}
WEFT_API const Type& Type::result() const& {
  return node_of(TypeKind::function, "result").children.back();
}
WEFT_API const std::vector<Type>& Type::type_parameters() const& {
  return node_of(TypeKind::function, "type parameters").type_parameters;
}
WEFT_API const std::string& Type::name() const& {
  return node_of(kind() == TypeKind::data ? TypeKind::data : TypeKind::parameter, "name").name;
}
WEFT_API const std::vector<Type>& Type::arguments() const& {
  return node_of(TypeKind::data, "arguments").children;
}

WEFT_API Type Type::with_children(std::vector<Type> children) const {
  if (children.size() != node().children.size()) {
    detail::throw_error({"with_children: the type ", to_string(*this), " has ",
                         node().children.size(), ", and is given ", children.size()});
  }
  if (std::ranges::equal(children, node().children, &Type::same_as)) {
    return *this;
  }
  detail::TypeNode changed = node();
  changed.children = std::move(children);
  return Type(std::move(changed));
}

WEFT_API Type tensor_type(DataType element_type, Shape shape) {
  using weft::detail::max_extent;
  using weft::detail::max_rank;
  weft::detail::check_data_type(element_type);
  if (element_type == DataType::index || std::ssize(shape) > max_rank) {
    detail::throw_error({"a tensor needs an element type, and a rank of at most ", max_rank});
  }
  std::int64_t count = 1;
  for (const Extent& extent : shape) {
    const std::int64_t size = extent.constant().value_or(1);
    if (size < 0) {
      detail::throw_error({"the extent ", size, " is negative; for one that is unknown, write ?"});
    }
    if (size > max_extent / count) {
      detail::throw_error({"a tensor has more than 2^48 elements, which is the limit"});
    }
    count *= std::max<std::int64_t>(size, 1);
  }
  return Type({.kind = TypeKind::tensor, .element_type = element_type, .shape = std::move(shape)});
}

WEFT_API Type tuple_type(std::vector<Type> fields) {
  return Type({.kind = TypeKind::tuple, .children = std::move(fields)});
}

WEFT_API Type function_type(std::vector<Type> parameters, const Type& result,
                            std::vector<Type> type_parameters) {
  for (const Type& each : type_parameters) {
    if (each.kind() != TypeKind::parameter) {
      detail::throw_error({to_string(each), " is no type parameter; make one with type_parameter"});
    }
  }
  parameters.push_back(result);
  return Type({TypeKind::function, std::move(parameters), std::move(type_parameters)});
}

WEFT_API Type named_type(std::string name, std::vector<Type> arguments) {
  return Type({.kind = TypeKind::data, .children = std::move(arguments), .name = std::move(name)});
}

WEFT_API Type type_parameter(std::string name) {
  return Type({.kind = TypeKind::parameter, .name = std::move(name)});
}

WEFT_API void visit(const Type& type, const std::function<void(const Type&)>& action) {
  for (const Type& child : type.children()) {
    graph::visit(child, action);
  }
  action(type);
}

WEFT_API Type rewrite(const Type& type, const std::function<Type(const Type&)>& change) {
  return change(type.with_children(
      detail::mapped(type.children(), [&](const Type& child) { return rewrite(child, change); })));
}

WEFT_API bool structural_equal(const Type& a, const Type& b) {
  detail::TypeBindings renamed;
  return a.same_as(b) || detail::are_equal(a, b, renamed);
}

WEFT_API std::string to_string(const Type& type) {
  return detail::type_text(type,
                           [](const Type& each) { return detail::bare_name_text(each.name()); });
}

}  // namespace weft::graph
