// What programs take and give: tensors, tuples, values of data types, and closures.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/tensor.hpp>

namespace weft::graph {

enum class ValueKind : std::uint8_t { tensor, tuple, data, closure };

namespace detail {
struct ValueNode;
}

/// Immutable, and cheap to copy. It may be of any depth. An accessor throws `Error` for a kind that
/// lacks what it gives.
class Value {
 public:
  /// `()`.
  Value() = default;

  // NOLINTBEGIN(google-explicit-constructor): arguments are written as their tensors and numbers.
  Value(Tensor tensor);
  template <class Data>
    requires Element<Data> || weft::detail::AnyView<Data> || std::same_as<Data, DynamicView>
  Value(const Data& data) : Value(Tensor(data)) {}
  // NOLINTEND(google-explicit-constructor)

  /// For the functions that make values.
  explicit Value(std::shared_ptr<const detail::ValueNode> node) : node_(std::move(node)) {}

  ValueKind kind() const;
  const Tensor& tensor() const&;
  template <Element T>
  T scalar() const {
    return tensor().scalar<T>();
  }

  /// The name of the constructor that made it.
  const std::string& constructor() const&;
  /// Of a tuple, or of a value of a data type.
  const std::vector<Value>& fields() const&;
  const Value& operator[](std::size_t position) const&;

  /// Tensors are compared by their bits. A closure equals only its copies.
  friend bool operator==(const Value& a, const Value& b);

  // A temporary gives copies, since a reference would outlive it.
  Tensor tensor() const&& { return tensor(); }
  std::string constructor() const&& { return constructor(); }
  std::vector<Value> fields() const&& { return fields(); }
  Value operator[](std::size_t position) const&& { return (*this)[position]; }

  /// For the library's own use.
  const detail::ValueNode& node() const;
  std::shared_ptr<const detail::ValueNode> shared_node() const { return node_; }

 private:
  std::shared_ptr<const detail::ValueNode> node_;
};

Value tuple_value(std::vector<Value> fields);
Value data_value(std::string constructor, std::vector<Value> fields = {});

/// A list of the prelude: `Cons(first, Cons(second, ... Nil))`.
Value list_value(const std::vector<Value>& elements);
std::vector<Value> list_elements(const Value& list);

/// Such as `Cons((1, [2f, 3f]), Nil)`.
std::string to_string(const Value& value);

namespace detail {

struct ValueNode {
  ValueNode() = default;
  ValueNode(const ValueNode&) = delete;
  ValueNode& operator=(const ValueNode&) = delete;
  ~ValueNode() { release(fields); }

  ValueKind kind = ValueKind::tuple;
  std::optional<Tensor> tensor;
  std::string constructor;
  std::vector<Value> fields;  ///< Of a closure, what it has captured
  std::size_t routine = 0;
};

Value closure_value(std::size_t routine, std::vector<Value> captured);

}  // namespace detail
}  // namespace weft::graph
