// Implements the public visitors, rewriters and substitution. Users' callbacks run with the
// program's lock released.
#pragma once

#include <functional>

#include <weft/module/handles.hpp>
#include <weft/module/rebinding.hpp>
#include <weft/module/walk.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

class ExprVisitor {
 public:
  ExprVisitor(const Handles& handles, const std::function<void(const ir::Expr&)>& visit)
      : handles_(handles), visit_(visit) {}

  void walk(ExprId id) {
    if (id != ExprId::none && !seen_.get(id)) {
      seen_.set(id, true);
      walk_operands(id);
      handles_.call_user(visit_, handles_.wrap(id));
    }
  }

  void walk_operands(ExprId id) {
    for (const Operand& operand : handles_.program()[id].operands) {
      walk(operand.expr);
    }
  }

 private:
  const Handles& handles_;
  const std::function<void(const ir::Expr&)>& visit_;
  IdMap<ExprId, bool> seen_;
};

inline Mutator rewriter_for(const Handles& handles,
                            const std::function<ir::Expr(const ir::Expr&)>& replace) {
  return {handles.program(), [&](ExprId id) {
            const ExprNode& node = handles.program()[id];
            const ir::Expr replacement = handles.call_user(replace, handles.wrap(id));
            return handles.unwrap_as("a replacement", replacement, node.type, node.lanes);
          }};
}

inline Mutator substitution_for(const Handles& handles, const ir::Substitutions& values) {
  Mutator mutator(handles.program(), nullptr);
  for (const auto& [var, value] : values) {
    mutator.bind(handles.unwrap(var),
                 handles.unwrap_as("a substituted value", value, var.type(), var.lanes()));
  }
  return mutator;
}

}  // namespace weft::detail

namespace weft::ir {

WEFT_API void for_each_stmt(const Stmt& root, const std::function<void(const Stmt&)>& visit) {
  if (!root.empty()) {
    visit(root);
    for (const Stmt& child : root.children()) {
      for_each_stmt(child, visit);
    }
  }
}

WEFT_API void for_each_expr(const Expr& root, const std::function<void(const Expr&)>& visit) {
  const auto handles = detail::Handles::of(root);
  detail::ExprVisitor(handles, visit).walk(handles.unwrap(root, root.type()));
}

WEFT_API void for_each_expr(const Stmt& root, const std::function<void(const Expr&)>& visit) {
  const auto handles = detail::Handles::of(root);
  detail::ExprVisitor visitor(handles, visit);
  detail::for_each_stmt(handles.program(), handles.unwrap(root), [&](const detail::StmtNode& node) {
    visitor.walk_operands(node.target);
    visitor.walk(node.operand);
  });
}

WEFT_API Stmt rewrite_stmts(const Stmt& root, const std::function<Stmt(const Stmt&)>& replace) {
  if (root.empty()) {
    return root;
  }
  const auto handles = detail::Handles::of(root);
  const auto rewrite = [&](const Stmt& child) { return rewrite_stmts(child, replace); };
  Stmt rebuilt =
      handles.wrap(map_children(handles.program(), handles.unwrap(root), [&](detail::StmtId child) {
        return handles.unwrap(handles.call_user(rewrite, handles.wrap(child)));
      }));
  // A block of one statement simplifies to that statement, which `replace` has seen already.
  if (rebuilt.empty() || rebuilt.kind() != root.kind()) {
    return rebuilt;
  }
  return handles.call_user(replace, rebuilt);
}

WEFT_API Expr rewrite_exprs(const Expr& root, const std::function<Expr(const Expr&)>& replace) {
  const auto handles = detail::Handles::of(root);
  return handles.wrap(rewriter_for(handles, replace).expression(handles.unwrap(root, root.type())));
}

WEFT_API Stmt rewrite_exprs(const Stmt& root, const std::function<Expr(const Expr&)>& replace) {
  const auto handles = detail::Handles::of(root);
  return handles.wrap(rewriter_for(handles, replace).statement(handles.unwrap(root)));
}

WEFT_API Expr substitute(const Expr& root, const Substitutions& values) {
  if (root.kind() == ExprKind::constant) {
    return root;
  }
  const auto handles = detail::Handles::of(root);
  return handles.wrap(
      substitution_for(handles, values).expression(handles.unwrap(root, root.type())));
}

WEFT_API Stmt substitute(const Stmt& root, const Substitutions& values) {
  if (root.empty()) {
    return root;
  }
  const auto handles = detail::Handles::of(root);
  return handles.wrap(substitution_for(handles, values).statement(handles.unwrap(root)));
}

}  // namespace weft::ir
