// Visitors, rewriters and substitution on public handles. All take time linear in the number of
// distinct nodes. The target of a statement is not a read: only its operands are visited.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include <weft/module/nodes.hpp>

namespace weft::ir {

/// Calls `visit` on `root` and on every statement inside it, outer ones first.
void for_each_stmt(const Stmt& root, const std::function<void(const Stmt&)>& visit);

/// Calls `visit` once on each distinct node, operands first.
void for_each_expr(const Expr& root, const std::function<void(const Expr&)>& visit);
void for_each_expr(const Stmt& root, const std::function<void(const Expr&)>& visit);

/// Replaces each statement by `replace(statement)`, inner ones first.
Stmt rewrite_stmts(const Stmt& root, const std::function<Stmt(const Stmt&)>& replace);

/// Replaces each node by `replace(node)`, operands first. The type must stay the same.
Expr rewrite_exprs(const Expr& root, const std::function<Expr(const Expr&)>& replace);
Stmt rewrite_exprs(const Stmt& root, const std::function<Expr(const Expr&)>& replace);

using Substitutions = std::vector<std::pair<Var, Expr>>;

/// Replaces variables by values, all at once. An expression was simplified for the ranges of its
/// variables, so it keeps its meaning only for values within those.
Expr substitute(const Expr& root, const Substitutions& values);
Stmt substitute(const Stmt& root, const Substitutions& values);

}  // namespace weft::ir
