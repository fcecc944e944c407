// Extents as index expressions of the IR, which is where arith/ does their arithmetic.
//
// A `Program` only grows, and serves one thread at a time. So an extent keeps its expression in
// immutable nodes of its own, and each operation copies its operands into a scratch program.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <weft/arith/polynomial.hpp>
#include <weft/graph/extent.hpp>

namespace weft::graph::detail {

/// The most symbols and functions that the text of an extent may have.
inline constexpr int max_extent_size = 1024;

struct ExtentOperand {
  Extent extent;
  std::int64_t scale = 1;  ///< 1, except in a sum
};

/// An extent that is no number, in the normal form of arith/polynomial.hpp.
struct ExtentNode {
  /// `variable`, `affine`, `mul` of two or more factors, `floor_div`, `min`, `max`, or `select` for
  /// `broadcast` of two operands.
  weft::detail::Op op;
  std::vector<ExtentOperand> operands{};
  std::int64_t offset = 0;  ///< Of a sum
  std::string symbol{};

  // Derived from the fields above.
  std::string text{};
  int size = 0;   ///< Its symbols and functions, with repeats
  int depth = 0;  ///< Of functions inside each other

  /// Null for a number and for `?`.
  static const ExtentNode* of(const Extent& extent) { return extent.node_.get(); }
  /// Gives `?` if an operand is `?`, or if the node is past the limits of size and depth.
  static Extent make(ExtentNode node);
};

/// `a op b`, for an operation of `polynomial::combine`.
Extent combine_extents(weft::detail::Op op, const Extent& a, const Extent& b);
/// `offset + Σ scale·extent`.
Extent sum_extents(const std::vector<ExtentOperand>& terms, std::int64_t offset);

/// A program that lasts for one operation on extents. Each symbol is a variable from 0 up.
class ExtentProgram {
  using ExprId = weft::detail::ExprId;
  using Op = weft::detail::Op;

 public:
  weft::detail::Program program;

  /// Requires: `extent` is not `?`.
  ExprId index_of(const Extent& extent) {
    const ExtentNode* node = ExtentNode::of(extent);
    if (node == nullptr) {
      return program.index(extent.constant().value_or(0));
    }
    const ExprId id = add_node(*node);
    extents_.emplace(id, extent);
    return id;
  }

  /// Requires: `id` is a polynomial in results of `index_of`.
  Extent extent_of(ExprId id) const {
    const weft::detail::ExprNode& node = program[id];
    if (node.op == Op::constant) {
      return node.bits();
    }
    if (const auto known = extents_.find(id); known != extents_.end()) {
      return known->second;
    }
    ExtentNode made{.op = node.op, .offset = node.offset()};
    if (node.op == Op::mul) {
      for (const ExprId factor : weft::detail::polynomial::factors_of(program, id)) {
        made.operands.push_back({extent_of(factor)});
      }
    } else {
      for (const auto& [operand, scale] : node.operands) {
        made.operands.push_back({extent_of(operand), scale});
      }
    }
    return ExtentNode::make(std::move(made));
  }

  /// The variable that stands for a symbol.
  ExprId variable(const std::string& symbol) {
    ExprId& id = variables_[symbol];
    if (id == ExprId::none) {
      id = program.use(program.add_var({.name = {}, .min = program.index(0)}));
    }
    return id;
  }

 private:
  ExprId add_node(const ExtentNode& node) {
    constexpr DataType index = DataType::index;
    if (node.op == Op::variable) {
      return variable(node.symbol);
    }
    if (node.op == Op::affine) {
      weft::detail::Linear sum;
      sum.offset = node.offset;
      for (const auto& [term, scale] : node.operands) {
        sum.add(program, index_of(term), scale);
      }
      return sum.to_expr(program);
    }
    weft::detail::Vector<ExprId> ids;
    for (const ExtentOperand& operand : node.operands) {
      ids.push_back(index_of(operand.extent));
    }
    if (node.op == Op::mul) {
      return weft::detail::polynomial::monomial(program, std::move(ids));
    }
    if (node.op == Op::select) {
      const ExprId is_one =
          program.make(Op::equal, DataType::boolean, 1, {ids[0], program.index(1)});
      return program.make(Op::select, index, 1, {is_one, ids[1], ids[0]});
    }
    return program.make(node.op, index, 1, {ids[0], ids[1]});
  }

  std::map<std::string, ExprId> variables_;
  std::map<ExprId, Extent> extents_;  ///< So that a result shares the nodes of its operands
};

/// Evaluates the indices of any program, with extents for its variables. A variable that has none
/// gives `?`, and so does an operation that extents lack.
class ExtentEvaluator {
  using ExprId = weft::detail::ExprId;
  using Op = weft::detail::Op;

 public:
  explicit ExtentEvaluator(const weft::detail::Program& program) : program_(program) {}

  void bind(ExprId variable, const Extent& extent) { results_.emplace(variable, extent); }

  Extent operator()(ExprId id) {
    if (const auto known = results_.find(id); known != results_.end()) {
      return known->second;
    }
    return results_.emplace(id, evaluate(program_[id])).first->second;
  }

 private:
  Extent evaluate(const weft::detail::ExprNode& node) {
    switch (node.op) {
      case Op::constant:
        return node.bits();
      case Op::affine: {
        std::vector<ExtentOperand> terms;
        for (const auto& [term, scale] : node.operands) {
          terms.push_back({(*this)(term), scale});
        }
        return sum_extents(terms, node.offset());
      }
      case Op::mul:
      case Op::floor_div:
      case Op::min:
      case Op::max:
        return combine_extents(node.op, (*this)(node.lhs()), (*this)(node.rhs()));
      case Op::select:
        return is_broadcast(node) ? broadcast((*this)(node.if_false()), (*this)(node.if_true()))
                                  : Extent::any();
      default:
        return Extent::any();
    }
  }

  /// The IR writes `broadcast(a, b)` as `select(a == 1, b, a)`.
  bool is_broadcast(const weft::detail::ExprNode& select) const {
    const weft::detail::ExprNode& condition = program_[select.condition()];
    return condition.op == Op::equal && condition.lhs() == select.if_false() &&
           program_.is_constant(condition.rhs(), 1);
  }

  const weft::detail::Program& program_;
  std::map<ExprId, Extent> results_;
};

}  // namespace weft::graph::detail
