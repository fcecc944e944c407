// ToANormalForm and ToGraphNormalForm, which convert between the two ways to share a value.
// A-normal form binds each computed value to a `let`. Graph normal form shares the node itself.
//
//   graph normal form              A-normal form
//   %0 = add(%a, %b);              let %x = add(%a, %b);
//   multiply(%0, %0)         ↔     let %x_1 = multiply(%x, %x);
//                                  %x_1
//
// A shared node is computed in the innermost block that holds all of its uses, so its `let` goes
// there. In the other direction, a `let` stays if removing it would move its value into a branch or
// a function, where it might not run, or would lose an annotation that matters.
#pragma once

#include <utility>
#include <vector>

#include <weft/graph/blocks.hpp>
#include <weft/graph/builder.hpp>

namespace weft::graph::detail {

/// Collects bindings in order, and then wraps them around a body, like Relay's `LetList`.
class LetList {
 public:
  void add(const Expr& variable, const Expr& value, const Span& span) {
    all_.push_back({variable, value, span});
  }

  Expr around(Expr body) const {
    for (std::size_t i = all_.size(); i-- > 0;) {
      body = with_span(let(all_[i].variable, all_[i].value, body), all_[i].span);
    }
    return body;
  }

 private:
  struct Binding {
    Expr variable;
    Expr value;
    Span span;
  };
  std::vector<Binding> all_;
};

/// A kernel's function counts as an atom, and stays as it is.
class ANormalForm {
 public:
  explicit ANormalForm(const Expr& function) : blocks_(function), function_(function) {}

  Expr run() { return with_blocks(function_); }

 private:
  Expr with_blocks(const Expr& expr) {
    std::vector<Expr> children = mapped(expr.children(), std::cref(atoms_));
    const std::vector<Block*>& inside = blocks_.inside(expr);
    for (std::size_t i = 0; i < inside.size(); ++i) {
      LetList lets;
      const Expr result = append(*inside[i], lets);
      children[children.size() - inside.size() + i] = lets.around(result);
    }
    return expr.with_children(children);
  }

  /// Returns the atom that is the block's result.
  Expr append(const Block& block, LetList& lets) {
    for (std::size_t i = 0; i < block.steps.size(); ++i) {
      const auto& [expr, binds] = block.steps[i];
      if (binds) {
        bind(expr, lets);
      } else if (expr.kind() == ExprKind::let) {
        atoms_.set(expr, append(*blocks_.inside(expr)[0], lets));
      } else if (blocks_.is_only_bound(block, i)) {
        atoms_.set(expr, with_blocks(expr));
      } else if (!expr.node().is_kernel) {
        const Expr variable =
            with_span(var(expr.kind() == ExprKind::function ? "f" : "x"), expr.span());
        lets.add(variable, with_blocks(expr), expr.span());
        atoms_.set(expr, variable);
      }
    }
    return atoms_(block.result);
  }

  void bind(const Expr& let, LetList& lets) {
    const Expr& value = atoms_(let.value());
    // A second variable for a polymorphic function would not be polymorphic.
    if (value.kind() == ExprKind::variable && !let.value().node().type_parameters.empty()) {
      atoms_.set(let.variable(), value);
    } else {
      lets.add(let.variable(), value, let.span());
    }
  }

  Blocks blocks_;
  Expr function_;
  Replacements atoms_;
};

/// Whether the `let` can go without changing types. An annotation that is more exact than the
/// value's type is a run-time check. One that is less exact may be all that lets the uses be typed.
inline bool is_annotation_redundant(const Expr& let) {
  const Type& annotation = let.variable().annotation();
  return (annotation.is_static() && use_type(let, 0).is_static()) ||
         structural_equal(annotation, let.value().checked_type());
}

/// Rebuilds `function`. Where `replaces(let, value)` says so, that new value stands for the
/// variable. `change` gets each other node, as it was and as it is now. Kernels stay as they are.
template <std::predicate<const Expr&, const Expr&> Replaces,
          std::invocable<const Expr&, const Expr&> Change>
Expr inline_lets(const Expr& function, const Replaces& replaces, const Change& change) {
  Replacements replaced;
  traverse(
      function, [&](const Expr& expr) { return !expr.node().is_kernel; },
      [&](const Expr& expr, std::size_t child) {
        if (expr.kind() == ExprKind::let && child == 1 && replaces(expr, replaced(expr.value())) &&
            is_annotation_redundant(expr)) {
          replaced.set(expr.variable(), replaced(expr.value()));
        }
      },
      [&](const Expr& expr) {
        const bool is_gone = expr.kind() == ExprKind::let && replaced.has(expr.variable());
        if (!is_atom(expr)) {
          replaced.set(expr,
                       is_gone ? replaced(expr.body()) : change(expr, replaced.rebuilt(expr)));
        }
      });
  return replaced(function);
}

inline Expr to_graph_normal_form(const Expr& function) {
  const Blocks blocks(function);
  const auto replaces = [&](const Expr& let, const Expr& /*value*/) {
    const Expr& value = let.value();
    return value.kind() == ExprKind::constant || value.node().is_kernel ||
           (value.kind() != ExprKind::function && blocks.is_used_at_home(let.variable()));
  };
  return inline_lets(function, replaces, [](const Expr& /*old*/, const Expr& now) { return now; });
}

}  // namespace weft::graph::detail
