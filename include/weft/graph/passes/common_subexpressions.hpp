// EliminateCommonSubexpr: replaces a node by an equal one that has been computed already.
//
//   %0 = exp(%x);
//   %1 = exp(%x);     →     %0 = exp(%x);
//   add(%0, %1)             add(%0, %0)
//
// This is value numbering, with a table that is scoped to blocks. The language has no side effects,
// so equal calls on the same operands give equal values. Only a node of the same block or of an
// enclosing one is reused, so nothing is hoisted out of a branch, where it might never have run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include <weft/graph/blocks.hpp>
#include <weft/graph/walk.hpp>

namespace weft::graph::detail {

/// Requires: types have been inferred.
class CommonSubexpressions {
 public:
  explicit CommonSubexpressions(const Expr& function) : blocks_(function), function_(function) {}

  Expr run() {
    find_in(blocks_.outermost());
    Replacements replaced;
    graph::visit(function_, [&](const Expr& expr) {
      const bool is_repeat = earlier_.has(expr) && !is_atom(expr);
      replaced.set(expr, is_repeat ? replaced(earlier_(expr)) : replaced.rebuilt(expr));
    });
    return replaced(function_);
  }

 private:
  static std::string address(const void* object) {
    return join({"#", reinterpret_cast<std::uintptr_t>(object)});
  }

  std::string key_of_operand(const Expr& given) const {
    const Expr& expr = earlier_(given);
    switch (expr.kind()) {
      case ExprKind::global:
        return '@' + name_text(expr.name());
      case ExprKind::constructor:
        return bare_name_text(expr.name());
      case ExprKind::constant: {
        const Tensor& tensor = expr.tensor();
        return to_string(tensor.type()) + (tensor.size() == 1 ? join({" ", bits_at(tensor, 0)})
                                                              : address(tensor.storage().get()));
      }
      default:
        return address(id_of(expr));
    }
  }

  /// The type tells apart the uses of what is polymorphic, such as two empty lists.
  std::string key_of(const Expr& expr) const {
    const ExprNode& node = expr.node();
    const bool may_differ =
        node.type.node().has_parameters || node.kind == ExprKind::call || !node.use_types.empty();
    const auto spell = [](const Type& parameter) { return address(&parameter.node()); };
    return join({static_cast<int>(node.kind), node.name, " ", node.index,
                 parenthesized(attribute_texts(node.attributes)),
                 parenthesized(
                     mapped(node.children, [&](const Expr& each) { return key_of_operand(each); })),
                 may_differ ? type_text(node.type, spell) : ""});
  }

  void find_in(const Block& block) {
    std::vector<std::string> added;
    for (const auto& [expr, binds] : block.steps) {
      if (binds && structural_equal(expr.variable().checked_type(), expr.value().checked_type())) {
        earlier_.set(expr.variable(), earlier_(expr.value()));
      }
      if (binds) {
        continue;
      }
      if (!expr.node().is_kernel) {
        for (const Block* inner : blocks_.inside(expr)) {
          find_in(*inner);
        }
      }
      if (blocks_.inside(expr).empty()) {
        if (const auto [known, is_new] = computed_.try_emplace(key_of(expr), expr); is_new) {
          added.push_back(known->first);
        } else {
          earlier_.set(expr, known->second);
        }
      }
    }
    for (const std::string& key : added) {
      computed_.erase(key);
    }
  }

  Blocks blocks_;
  Expr function_;
  std::unordered_map<std::string, Expr> computed_;
  Replacements earlier_;
};

}  // namespace weft::graph::detail
