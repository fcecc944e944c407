// The types of the graph language.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/extent.hpp>
#include <weft/ir/type.hpp>

namespace weft::graph {

enum class TypeKind : std::uint8_t {
  unknown,  ///< `_`: left to inference
  tensor,
  tuple,
  function,
  data,       ///< An algebraic data type, with its arguments
  parameter,  ///< A type parameter. Two are the same only if one is a copy of the other.
};

namespace detail {
struct TypeNode;
}

/// Immutable, and cheap to copy. An accessor throws `Error` for a kind that lacks what it gives.
class Type {
 public:
  /// `_`.
  Type() = default;
  /// For the functions that make types.
  explicit Type(detail::TypeNode node);

  TypeKind kind() const;

  DataType element_type() const;
  const Shape& shape() const&;
  const std::vector<Type>& fields() const&;

  std::vector<Type> parameters() const;
  const Type& result() const&;
  const std::vector<Type>& type_parameters() const&;

  /// Of a data type or a type parameter.
  const std::string& name() const&;
  const std::vector<Type>& arguments() const&;

  /// A tuple's fields, a data type's arguments, or a function's parameters and then its result.
  const std::vector<Type>& children() const&;
  Type with_children(std::vector<Type> children) const;

  /// Whether all of its extents are numbers.
  bool is_static() const;

  /// Whether one is a copy of the other.
  bool same_as(const Type& other) const { return node_ == other.node_; }

  // A temporary gives copies, since a reference would outlive it.
  Shape shape() const&& { return shape(); }
  std::vector<Type> fields() const&& { return fields(); }
  Type result() const&& { return result(); }
  std::vector<Type> type_parameters() const&& { return type_parameters(); }
  std::string name() const&& { return name(); }
  std::vector<Type> arguments() const&& { return arguments(); }
  std::vector<Type> children() const&& { return children(); }

  /// For the library's own use.
  const detail::TypeNode& node() const;

 private:
  const detail::TypeNode& node_of(TypeKind kind, const char* part) const;

  std::shared_ptr<const detail::TypeNode> node_;
};

/// With no shape, a scalar.
Type tensor_type(DataType element_type, Shape shape = {});
template <Element T>
Type tensor_type(Shape shape = {}) {
  return tensor_type(data_type<T>, std::move(shape));
}
Type tuple_type(std::vector<Type> fields);
Type function_type(std::vector<Type> parameters, const Type& result,
                   std::vector<Type> type_parameters = {});
/// The data type that a module defines as `name`.
Type named_type(std::string name, std::vector<Type> arguments = {});
Type type_parameter(std::string name);

/// Calls `action` on each part of `type`, children first, and last on the whole.
void visit(const Type& type, const std::function<void(const Type&)>& action);
/// Likewise, and puts what `change` returns in the place of each.
Type rewrite(const Type& type, const std::function<Type(const Type&)>& change);

/// Alpha equivalence: whether they are the same but for the names of their bound type parameters.
bool structural_equal(const Type& a, const Type& b);

std::string to_string(const Type& type);

namespace detail {

struct TypeNode {
  TypeKind kind = TypeKind::unknown;
  std::vector<Type> children{};
  std::vector<Type> type_parameters{};
  std::string name{};
  DataType element_type = DataType::float32;
  Shape shape{};
  std::size_t number = 0;  ///< Of an unknown of type inference; 0 for `_`

  // Derived from the fields above.
  std::int64_t size = 1;
  int depth = 1;
  bool has_unknowns = false;  ///< Types or extents
  bool has_parameters = false;
  bool has_functions = false;
  bool has_any = false;
  bool is_static = true;
};

/// A substitution: pairs of a type parameter and the type that replaces it.
using TypeBindings = std::vector<std::pair<Type, Type>>;

TypeBindings bindings_of(const std::vector<Type>& parameters, const std::vector<Type>& arguments);
/// The latest binding of `parameter`, which shadows earlier ones. Null if there is none.
const Type* find_binding(const TypeBindings& bindings, const Type& parameter);
Type substitute(const Type& type, const TypeBindings& bindings);
Type map_extents(const Type& type, const std::function<Extent(const Extent&)>& change);

/// With `?` for each extent that is no number.
Type without_symbols(const Type& type);

/// `renamed` pairs the type parameters that are bound around the two.
bool are_equal(const Type& a, const Type& b, TypeBindings& renamed);

/// Appends the tensor types of nested tuples, in order. Returns false if there is any other leaf.
bool flatten(const Type& type, std::vector<Type>& tensors);

/// As the text format has it.
std::string element_type_text(DataType type);
/// `name_of` spells each type parameter.
std::string type_text(const Type& type, const std::function<std::string(const Type&)>& name_of);

}  // namespace detail
}  // namespace weft::graph
