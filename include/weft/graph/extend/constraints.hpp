// Constraints on symbolic extents, and symbolic descriptions of values, for the shape inference of
// custom operators.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/expr.hpp>

namespace weft::graph {

/// Gives the symbols of `pattern` that `values` lacks the values that make it `extent`, and returns
/// whether there are any. It can solve for one symbol, that is only scaled and shifted.
bool match_extent(const Extent& pattern, const Extent& extent,
                  std::map<std::string, Extent>& values);

/// Adding what contradicts the rest throws `Error`, and adds nothing. A question is answered with
/// true only if that follows from what has been added. Nothing is known of `?`.
class Constraints {
 public:
  /// One that no other extent has.
  static Extent fresh_symbol();

  void add_equal(const Extent& a, const Extent& b);
  void add_greater_than_one(const Extent& extent);
  void add_broadcastable(const Extent& a, const Extent& b);

  bool is_equal(const Extent& a, const Extent& b) const;
  bool is_greater_than_one(const Extent& extent) const;
  bool is_broadcastable(const Extent& a, const Extent& b) const;

  /// With symbols that are equal as one, or as their value.
  Extent simplified(const Extent& extent) const;

 private:
  using Pair = std::pair<Extent, Extent>;

  bool has_pair(const std::vector<Pair>& pairs, const Extent& a, const Extent& b) const;
  void assume_equal(const Extent& a, const Extent& b);
  /// Takes over `changed`, once it has drawn its conclusions and found no contradiction.
  void accept(Constraints changed);

  std::map<std::string, Extent> values_;
  std::vector<Pair> equal_;  ///< Those that could not be solved for a symbol
  std::vector<Pair> broadcastable_;
  std::vector<Extent> greater_than_one_;
};

enum class SymbolicKind : std::uint8_t { nothing, tensor, list, tensor_array };

/// What is known of a value before it is computed.
struct Symbolic {
  SymbolicKind kind = SymbolicKind::nothing;
  Shape shape{};                    ///< Of a tensor, or of each in an array
  std::optional<Shape> contents{};  ///< The elements of a small tensor of integers
  std::vector<Symbolic> items{};    ///< Of a list

  static Symbolic tensor(Shape shape, std::optional<Shape> contents = {}) {
    return {SymbolicKind::tensor, std::move(shape), std::move(contents)};
  }
  static Symbolic list(std::vector<Symbolic> items) {
    return {SymbolicKind::list, {}, {}, std::move(items)};
  }
  static Symbolic tensor_array(Shape shape) {
    return {SymbolicKind::tensor_array, std::move(shape)};
  }

  friend bool operator==(const Symbolic&, const Symbolic&) = default;
};

/// A tuple is a list, and a `List` of tensors is an array. Contents are known of constants and of
/// `shape_of`. Without checked types, it gives nothing.
Symbolic symbolic_of(const Expr& expr);

/// Such as `[shape (n, 3), shape (2) holding (n, 3)]`.
std::string to_string(const Symbolic& symbolic);

namespace detail {

/// Its elements, if they are a few integers.
std::optional<Shape> contents_of(const Tensor& tensor);
inline bool is_fresh_symbol(const std::string& name) { return name.starts_with('#'); }

}  // namespace detail
}  // namespace weft::graph

template <>
struct std::hash<weft::graph::Extent> {
  std::size_t operator()(const weft::graph::Extent& extent) const {
    return std::hash<std::string>{}(to_string(extent));
  }
};
