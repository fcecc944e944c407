// Makes, compares and prints extents. Their arithmetic is that of arith/polynomial.hpp.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/extent.hpp>
#include <weft/graph/extent_ir.hpp>
#include <weft/graph/spelling.hpp>

namespace weft::graph {
namespace detail {

/// Requires: it is neither a number nor `?`.
inline const std::string& formula_text(const ExtentOperand& operand) {
  return ExtentNode::of(operand.extent)->text;
}

inline std::span<const ExtentOperand> factors_in(const ExtentOperand& term) {
  const ExtentNode& node = *ExtentNode::of(term.extent);
  if (node.op == weft::detail::Op::mul) {
    return node.operands;
  }
  return {&term, 1};
}

/// The IR orders operands by the age of their variables, which differs from program to program.
/// Alphabetical order gives each formula one text. No arithmetic depends on it.
inline void sort_for_printing(ExtentNode& node) {
  using weft::detail::Op;
  if (node.op == Op::mul) {
    std::ranges::sort(node.operands, {}, formula_text);
  } else if (node.op == Op::affine) {
    std::ranges::sort(node.operands, [](const ExtentOperand& a, const ExtentOperand& b) {
      return std::ranges::lexicographical_compare(factors_in(a), factors_in(b), {}, formula_text,
                                                  formula_text);
    });
  } else if (node.op == Op::min || node.op == Op::max || node.op == Op::select) {
    // Descending, which puts a number last, as in `max(n - 2, 0)`.
    if (to_string(node.operands[0].extent) < to_string(node.operands[1].extent)) {
      std::swap(node.operands[0], node.operands[1]);
    }
  }
}

inline std::string sum_text(const ExtentNode& sum) {
  std::string text;
  const auto append_sign = [&](std::int64_t number) {
    if (!text.empty()) {
      text += number < 0 ? " - " : " + ";
    } else if (number < 0) {
      text += '-';
    }
  };
  for (const ExtentOperand& term : sum.operands) {
    append_sign(term.scale);
    if (std::abs(term.scale) != 1) {
      text += std::to_string(std::abs(term.scale)) + " * ";
    }
    text += formula_text(term);
  }
  if (sum.offset != 0) {
    append_sign(sum.offset);
    text += std::to_string(std::abs(sum.offset));
  }
  return text;
}

inline std::string product_text(const ExtentNode& product) {
  std::string text;
  for (const ExtentOperand& factor : product.operands) {
    text += text.empty() ? "" : " * ";
    text += formula_text(factor);
  }
  return text;
}

inline std::string extent_text(const ExtentNode& node) {
  using weft::detail::Op;
  const auto call = [&](const char* name) {
    return name +
           parenthesized({to_string(node.operands[0].extent), to_string(node.operands[1].extent)});
  };
  switch (node.op) {
    case Op::variable:
      return is_unknown_symbol(node.symbol) ? node.symbol : bare_name_text(node.symbol);
    case Op::affine:
      return sum_text(node);
    case Op::mul:
      return product_text(node);
    case Op::floor_div:
      return call("floordiv");
    case Op::min:
      return call("min");
    case Op::max:
      return call("max");
    default:
      return call("broadcast");
  }
}

WEFT_API Extent ExtentNode::make(ExtentNode node) {
  using weft::detail::Op;
  for (const ExtentOperand& operand : node.operands) {
    if (operand.extent.is_any()) {
      return Extent::any();
    }
    if (const ExtentNode* part = of(operand.extent)) {
      node.size += part->size;
      node.depth = std::max(node.depth, part->depth);
    }
  }
  if (node.op != Op::affine && node.op != Op::mul) {
    ++node.size;
    node.depth += node.operands.empty() ? 0 : 1;
  }
  if (node.size > max_extent_size || node.depth > max_nesting) {
    return Extent::any();
  }
  sort_for_printing(node);
  node.text = extent_text(node);
  Extent extent;
  extent.node_ = std::make_shared<const ExtentNode>(std::move(node));
  return extent;
}

/// The extent of the index that `compute` makes in a scratch program; `?` if it makes none.
template <std::invocable<ExtentProgram&> Compute>
Extent computed_extent(const Compute& compute) {
  ExtentProgram scratch;
  try {
    const weft::detail::ExprId id = compute(scratch);
    return id == weft::detail::ExprId::none ? Extent::any() : scratch.extent_of(id);
  } catch (const Error&) {
    // Extents are too small to reach the IR's other limits.
    throw_error({"an extent does not fit in 64 bits"});
  }
}

WEFT_API Extent combine_extents(weft::detail::Op op, const Extent& a, const Extent& b) {
  if (a.is_any() || b.is_any()) {
    return Extent::any();
  }
  return computed_extent([&](ExtentProgram& scratch) {
    const weft::detail::ExprId left = scratch.index_of(a);
    return weft::detail::polynomial::combine(scratch.program, op, left, scratch.index_of(b));
  });
}

WEFT_API Extent sum_extents(const std::vector<ExtentOperand>& terms, std::int64_t offset) {
  if (std::ranges::any_of(terms, &Extent::is_any, &ExtentOperand::extent)) {
    return Extent::any();
  }
  return computed_extent([&](ExtentProgram& scratch) {
    weft::detail::Linear sum;
    sum.add_constant(offset);
    for (const auto& [term, scale] : terms) {
      sum.add(scratch.program, scratch.index_of(term), scale);
    }
    return sum.to_expr(scratch.program);
  });
}

WEFT_API bool proves_equal(const Extent& a, const Extent& b) {
  if (a.is_any() || b.is_any()) {
    return false;
  }
  if (a == b || (a.constant() && b.constant())) {
    return a == b;
  }
  ExtentProgram scratch;
  try {
    const weft::detail::ExprId left = scratch.index_of(a);
    return weft::detail::polynomial::proves_equal(scratch.program, left, scratch.index_of(b));
  } catch (const Error&) {  // A step of the proof does not fit in 64 bits.
    return false;
  }
}

/// Unlike `Extent::symbol`, it takes the name of an unknown too.
inline Extent any_symbol(const std::string& name) {
  return ExtentNode::make({.op = weft::detail::Op::variable, .symbol = name});
}

inline void append_symbols(const Extent& extent, std::vector<std::string>& names) {
  const ExtentNode* node = ExtentNode::of(extent);
  if (node == nullptr) {
    return;
  }
  if (node->op == weft::detail::Op::variable) {
    names.push_back(node->symbol);
  }
  for (const ExtentOperand& operand : node->operands) {
    append_symbols(operand.extent, names);
  }
}

WEFT_API Extent unknown_extent(std::size_t number) { return any_symbol(join({"?", number})); }

WEFT_API Extent substitute(const Extent& extent, const std::map<std::string, Extent>& values) {
  return extent.substitute([&](const std::string& name) {
    const auto value = values.find(name);
    return value != values.end() ? value->second : any_symbol(name);
  });
}

}  // namespace detail

WEFT_API Extent Extent::symbol(const std::string& name) {
  if (name.empty() || detail::is_unknown_symbol(name)) {
    detail::throw_error({"the name of a symbol cannot be empty, or begin with ?"});
  }
  return detail::any_symbol(name);
}

WEFT_API Extent Extent::any() {
  Extent extent;
  extent.is_any_ = true;
  return extent;
}

WEFT_API std::optional<std::string> Extent::symbol_name() const {
  if (node_ && node_->op == weft::detail::Op::variable) {
    return node_->symbol;
  }
  return std::nullopt;
}

WEFT_API std::vector<std::string> Extent::symbols() const {
  std::vector<std::string> names;
  detail::append_symbols(*this, names);
  return names;
}

WEFT_API Extent Extent::substitute(const std::function<Extent(const std::string&)>& value) const {
  if (const std::optional<std::string> name = symbol_name()) {
    return value(*name);
  }
  std::map<std::string, Extent> values;
  bool changes = false;
  for (const std::string& name : symbols()) {
    if (!values.contains(name)) {
      const Extent& given = values.emplace(name, value(name)).first->second;
      changes = changes || given.symbol_name() != name;
    }
  }
  if (!changes) {
    return *this;
  }
  detail::ExtentProgram scratch;
  const weft::detail::ExprId formula = scratch.index_of(*this);
  detail::ExtentEvaluator evaluate(scratch.program);
  for (const auto& [name, given] : values) {
    evaluate.bind(scratch.variable(name), given);
  }
  return evaluate(formula);
}

WEFT_API bool operator==(const Extent& a, const Extent& b) {
  return a.is_any_ == b.is_any_ && a.constant_ == b.constant_ &&
         (a.node_ == b.node_ || (a.node_ && b.node_ && a.node_->text == b.node_->text));
}

WEFT_API Extent operator+(const Extent& a, const Extent& b) {
  return detail::combine_extents(weft::detail::Op::add, a, b);
}

WEFT_API Extent operator-(const Extent& a, const Extent& b) {
  return detail::combine_extents(weft::detail::Op::sub, a, b);
}

WEFT_API Extent operator*(const Extent& a, const Extent& b) {
  return detail::combine_extents(weft::detail::Op::mul, a, b);
}

WEFT_API Extent floordiv(const Extent& a, const Extent& b) {
  return detail::combine_extents(weft::detail::Op::floor_div, a, b);
}

WEFT_API Extent max(const Extent& a, const Extent& b) {
  return detail::combine_extents(weft::detail::Op::max, a, b);
}

WEFT_API Extent min(const Extent& a, const Extent& b) {
  return detail::combine_extents(weft::detail::Op::min, a, b);
}

WEFT_API Extent broadcast(const Extent& a, const Extent& b) {
  if (a == b || a == 1 || b == 1) {
    return a == 1 ? b : a;
  }
  if (a.constant() && b.constant()) {
    detail::throw_error({"the extents ", to_string(a), " and ", to_string(b),
                         " cannot be broadcast; they must be equal, or one must be 1"});
  }
  if (a.constant() || b.constant()) {
    return a.constant() ? a : b;
  }
  return detail::ExtentNode::make({.op = weft::detail::Op::select, .operands = {{a}, {b}}});
}

WEFT_API bool may_be_equal(const Extent& a, const Extent& b) {
  return a == b || (!(a.constant() && b.constant()) && (a - b).constant().value_or(0) == 0);
}

WEFT_API std::string to_string(const Extent& extent) {
  if (const detail::ExtentNode* node = detail::ExtentNode::of(extent)) {
    return node->text;
  }
  const std::optional<std::int64_t> number = extent.constant();
  return number ? std::to_string(*number) : "?";
}

}  // namespace weft::graph
