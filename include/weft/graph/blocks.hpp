// Lays a graph out as nested blocks of steps: where each node is computed, and in what order.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <vector>

#include <weft/graph/walk.hpp>

namespace weft::graph::detail {

/// Computes a node that is no atom; or, for a `let`, binds its variable.
struct Step {
  Expr expr;
  bool binds = false;
};

/// The body of a function, a branch or a clause, or a `let` that is an operand. A `let` that ends a
/// block continues it, so a chain of them is no deeper than one.
struct Block {
  const Block* parent = nullptr;
  int depth = 0;
  std::vector<Step> steps{};
  Expr result{};  ///< What the block gives, after all its lets
};

class Blocks {
 public:
  /// Throws if a variable is bound twice, or is used outside its scope. One that is never bound is
  /// among `free_variables()`.
  explicit Blocks(const Expr& root) {
    traverse(
        root, [](const Expr&) { return true; },
        [&](const Expr& expr, std::size_t child) {
          ++notes_[id_of(expr.children()[child])].uses;
          if (expr.kind() == ExprKind::let && child == 1) {
            order_.push_back({expr, true});
          }
        },
        [&](const Expr& expr) { order_.push_back({expr}); });
    ++notes_[id_of(root)].uses;
    open_block(nullptr, root);
    // Each user comes before what it uses.
    for (std::size_t i = order_.size(); i-- > 0;) {
      if (!order_[i].binds) {
        place_parts(order_[i].expr);
      }
    }
    for (const Step& step : order_) {
      append(step);
    }
  }

  Blocks(const Blocks&) = delete;
  Blocks& operator=(const Blocks&) = delete;

  const Block& outermost() const { return blocks_.front(); }
  /// The innermost block that holds all uses of a node; for a variable, the block that binds it.
  const Block& home(const Expr& expr) const { return *note(expr).home; }
  /// A node's child blocks: one for a function or a `let`, two for an `if`, and one for each clause
  /// of a `match`.
  const std::vector<Block*>& inside(const Expr& expr) const { return note(expr).inside; }
  bool has(const Expr& expr) const { return notes_.contains(id_of(expr)); }
  int uses(const Expr& expr) const { return note(expr).uses; }
  /// Whether a variable is used directly in the block that binds it, outside any nested block.
  bool is_used_at_home(const Expr& variable) const { return note(variable).is_used_at_home; }

  /// Whether the only use of a step's node is as the value of the `let` that comes next.
  bool is_only_bound(const Block& block, std::size_t step) const {
    const Expr& expr = block.steps[step].expr;
    return uses(expr) == 1 && step + 1 < block.steps.size() && block.steps[step + 1].binds &&
           block.steps[step + 1].expr.value().same_as(expr);
  }

  /// Every node, each after its parts, and every binding before its scope.
  const std::vector<Step>& order() const { return order_; }
  const std::vector<Expr>& free_variables() const { return free_; }

 private:
  struct Note {
    Block* home = nullptr;
    std::vector<Block*> inside;
    int uses = 0;
    bool continues_block = false;
    // Of a variable.
    bool is_bound = false;
    bool is_used_at_home = false;
    /// The value of its `let`, until the step that binds it. Before that step the variable is in
    /// scope only inside this value, and only if the value is a recursive function.
    Expr awaited;
  };

  const Note& note(const Expr& expr) const { return notes_.at(id_of(expr)); }

  Block* open_block(const Block* parent, const Expr& whole) {
    Block& block = blocks_.emplace_back(Block{parent, parent == nullptr ? 0 : parent->depth + 1});
    at_place(whole.span(), [&] { check_nesting(block.depth, "functions, branches and lets are"); });

    end_with(block, whole);
    return &block;
  }

  void end_with(Block& block, const Expr& expr) {
    block.result = expr;
    notes_[id_of(expr)].continues_block = expr.kind() == ExprKind::let && uses(expr) == 1;
    use(expr, &block);
  }

  static const Block* ancestor(const Block* block, int depth) {
    while (block->depth > depth) {
      block = block->parent;
    }
    return block;
  }

  void use(const Expr& expr, Block* block) {
    Note& used = notes_[id_of(expr)];
    if (used.is_bound) {
      used.is_used_at_home = used.is_used_at_home || used.home == block;
      return;
    }
    const Block* common = block;
    for (const Block* other = used.home; other != nullptr && other != common;) {
      const Block*& deeper = other->depth > common->depth ? other : common;
      deeper = deeper->parent;
    }
    used.home = const_cast<Block*>(common);
  }

  void bind(const std::vector<Expr>& variables, Block* block) {
    for (const Expr& variable : variables) {
      Note& bound = notes_[id_of(variable)];
      if (bound.is_bound) {
        fail_at(variable.span(),
                {"%", variable.name(), " is bound twice; make a variable for each"});
      }
      bound.is_bound = true;
      bound.home = block;
    }
  }

  void place_parts(const Expr& expr) {
    Note& own = notes_[id_of(expr)];
    const std::vector<Expr>& children = expr.children();
    if (expr.kind() == ExprKind::let) {
      Block* block = own.home;
      if (!own.continues_block) {
        block = own.inside.emplace_back(open_block(own.home, expr));
        own.continues_block = false;
      }
      bind(expr.bound_variables(), block);
      notes_[id_of(expr.variable())].awaited = expr.value();
      use(expr.value(), block);
      end_with(*block, expr.body());
      return;
    }
    for (std::size_t i = 0; i < children.size(); ++i) {
      if (i < first_block(expr)) {
        use(children[i], own.home);
        continue;
      }

      Block* block = own.inside.emplace_back(open_block(own.home, children[i]));
      std::vector<Expr> variables = expr.bound_variables();
      if (expr.kind() == ExprKind::match) {
        variables.clear();
        append_variables(expr.node().patterns[i - 1], variables);
      }
      bind(variables, block);
    }
  }

  /// The children from this one on are blocks.
  static std::size_t first_block(const Expr& expr) {
    if (expr.kind() == ExprKind::if_else || expr.kind() == ExprKind::match) {
      return 1;
    }
    return expr.kind() == ExprKind::function ? 0 : expr.children().size();
  }

  void check_scope(const Expr& expr, const Block* block) const {
    const Note& used = note(expr);
    const Block* scope = used.home;
    if (!used.awaited.empty()) {
      const bool recurses = used.awaited.kind() == ExprKind::function && uses(used.awaited) == 1;
      scope = recurses ? inside(used.awaited)[0] : nullptr;
    }
    if (used.is_bound && (scope == nullptr || ancestor(block, scope->depth) != scope)) {
      fail_at(expr.span(), {"%", expr.name(), " is used outside its scope"});
    }
  }

  void append(const Step& step) {
    const Expr& expr = step.expr;
    const Note& own = note(expr);
    if (expr.kind() == ExprKind::let) {
      Block* block = own.continues_block ? own.home : own.inside[0];
      check_scope(step.binds ? expr.value() : expr.body(), block);
      notes_[id_of(expr.variable())].awaited = {};
      if (step.binds) {
        block->steps.push_back(step);
      } else if (!own.continues_block) {
        own.home->steps.push_back(step);
      }
      return;
    }
    for (std::size_t i = 0, first = first_block(expr); i < expr.children().size(); ++i) {
      check_scope(expr.children()[i], i < first ? own.home : own.inside[i - first]);
    }
    if (!is_atom(expr)) {
      own.home->steps.push_back(step);
    } else if (expr.kind() == ExprKind::variable && !own.is_bound) {
      free_.push_back(expr);
    }
  }

  std::deque<Block> blocks_;
  std::vector<Step> order_;
  NodeMap<Note> notes_;
  std::vector<Expr> free_;
};

}  // namespace weft::graph::detail
