// Patterns that find parts of a graph, and that say what to put in their place.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/expr.hpp>

namespace weft::graph {
namespace detail {
class Matcher;
struct PatternNode;
}  // namespace detail

namespace pattern {

/// Copies of one pattern are the same pattern: wherever they are used, they match the same value.
class Pattern {
 public:
  /// Serves the functions that make patterns.
  explicit Pattern(detail::PatternNode node);

  // Each gives a pattern that matches what this one does, if the condition holds too.
  [[nodiscard]] Pattern where(std::function<bool(const Expr&)> condition) const;
  [[nodiscard]] Pattern with_attribute(const std::string& name, const Attribute& value) const;
  [[nodiscard]] Pattern with_type(const Type& type) const;
  [[nodiscard]] Pattern with_element_type(DataType type) const;
  /// `?` is any extent, and so is a symbol, but the same one throughout a match.
  [[nodiscard]] Pattern with_shape(Shape shape) const;

  /// A call of an operator that this pattern matches, with arguments that those do. In a
  /// replacement, an operator that has been matched keeps its attributes.
  template <std::same_as<Pattern>... Arguments>
  Pattern operator()(const Arguments&... arguments) const {
    return called_with({arguments...});
  }
  /// A field of a tuple.
  Pattern operator[](int index) const;

  /// For the library's own use.
  const detail::PatternNode& node() const { return *node_; }

 private:
  Pattern called_with(std::vector<Pattern> arguments) const;

  std::shared_ptr<const detail::PatternNode> node_;
};

Pattern any();
/// Any call of the operator, which may be a custom one.
Pattern op(const std::string& name);
/// A call that has these attributes, whatever its others are.
Pattern call(const Pattern& callee, std::vector<Pattern> arguments, Attributes attributes = {});
inline Pattern call(const std::string& name, std::vector<Pattern> arguments,
                    Attributes attributes = {}) {
  return call(op(name), std::move(arguments), std::move(attributes));
}
Pattern tuple(std::vector<Pattern> fields);
Pattern one_of(std::vector<Pattern> choices);
Pattern none_of(std::vector<Pattern> choices);
Pattern constant();
Pattern constant(const Tensor& value);

// These two are only for replacements.
Pattern new_tensor(const Tensor& value);
/// A parameter that is added to `@main`, and has `initial` as its default.
Pattern new_parameter(std::string name, const Tensor& initial);

/// Several values that are matched, or replaced, together. It is not for use inside another
/// pattern.
Pattern outputs(std::vector<Pattern> each);

/// What each pattern stands for in one match.
class Match {
 public:
  /// For an operator, its call. Throws `Error` if the pattern has no part in the match.
  const Expr& operator[](const Pattern& pattern) const&;
  bool contains(const Pattern& pattern) const { return find(pattern) != nullptr; }
  /// That of a symbol in `with_shape`.
  const Extent& extent(const std::string& symbol) const&;

  // A temporary gives copies, since a reference would outlive it.
  Expr operator[](const Pattern& pattern) const&& { return (*this)[pattern]; }
  Extent extent(const std::string& symbol) const&& { return extent(symbol); }

 private:
  friend class Pattern;
  friend class detail::Matcher;

  const Expr* find(const Pattern& pattern) const;

  std::vector<std::pair<const detail::PatternNode*, Expr>> values_;
  std::map<std::string, Extent> symbols_;
};

}  // namespace pattern

namespace detail {

struct PatternNode {
  enum class Kind : std::uint8_t {
    any,
    op,
    call,
    tuple,
    field,
    one_of,
    none_of,
    constant,
    condition,
    new_tensor,
    new_parameter,
    outputs
  };

  Kind kind;
  std::vector<pattern::Pattern> parts{};
  std::string name{};
  Attributes attributes{};
  std::optional<Tensor> tensor{};
  int index = 0;
  std::function<bool(const Expr&, pattern::Match&)> condition{};
  int depth = 1;
};

}  // namespace detail
}  // namespace weft::graph
