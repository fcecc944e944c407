// Reading and building statements through their public handles.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <vector>

#include <weft/module/handles.hpp>
#include <weft/module/nodes.hpp>
#include <weft/module/rebinding.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

inline const StmtNode& node_among(const ir::Stmt& stmt, std::initializer_list<StmtKind> kinds,
                                  const char* accessor) {
  require_kind(std::ranges::count(kinds, stmt.kind()) > 0, accessor);
  return HandleAccess::of(stmt).node();
}

inline ExprId target_of(const char* statement, const ir::Expr& target) {
  if (target.kind() != Op::load) {
    throw_error({statement, ": the target must be a load, as in buffer.load(offset)"});
  }
  return HandleAccess::of(target).id;
}

}  // namespace weft::detail

namespace weft::ir {

WEFT_API StmtKind Stmt::kind() const { return empty() ? StmtKind::block : impl_.node().kind; }

WEFT_API std::vector<Stmt> Stmt::children() const {
  return empty() ? std::vector<Stmt>{} : detail::Handles::of(*this).wrap_all(impl_.node().children);
}

WEFT_API LoopKind Stmt::loop_kind() const {
  return detail::node_among(*this, {StmtKind::loop}, "loop_kind").loop_kind;
}

WEFT_API Expr Stmt::extent() const {
  return detail::Handles::of(*this).wrap(
      detail::node_among(*this, {StmtKind::loop}, "extent").extent());
}

WEFT_API Var Stmt::var() const {
  return detail::Handles::of(*this).wrap(
      detail::node_among(*this, {StmtKind::loop, StmtKind::let}, "var").var);
}

WEFT_API Expr Stmt::condition() const {
  return detail::Handles::of(*this).wrap(
      detail::node_among(*this, {StmtKind::branch}, "condition").condition());
}

WEFT_API Stmt Stmt::body() const {
  const detail::StmtNode& node = detail::node_among(
      *this,
      {StmtKind::loop, StmtKind::branch, StmtKind::let, StmtKind::allocate, StmtKind::annotation},
      "body");
  return Stmt({impl_.program, node.body()});
}

WEFT_API Stmt Stmt::otherwise() const {
  return Stmt(
      {impl_.program, detail::node_among(*this, {StmtKind::branch}, "otherwise").otherwise()});
}

WEFT_API Expr Stmt::target() const {
  detail::require_kind(!empty() && impl_.node().target != detail::ExprId::none, "target");
  return detail::Handles::of(*this).wrap(impl_.node().target);
}

WEFT_API Expr Stmt::value() const {
  const detail::StmtNode& node = detail::node_among(
      *this, {StmtKind::store, StmtKind::let, StmtKind::annotation, StmtKind::argument}, "value");
  detail::require_kind(node.value() != detail::ExprId::none, "value");
  return detail::Handles::of(*this).wrap(node.value());
}

WEFT_API Manner Stmt::manner() const {
  return detail::node_among(
             *this, {StmtKind::store, StmtKind::argument, StmtKind::loop, StmtKind::barrier},
             "manner")
      .flag();
}

WEFT_API bool Stmt::is_view() const {
  return detail::node_among(*this, {StmtKind::argument}, "is_view").target != detail::ExprId::none;
}

WEFT_API std::string Stmt::callee() const {
  const detail::ExternalId id = detail::node_among(*this, {StmtKind::call}, "callee").external();
  return detail::join({(*impl_.program.lock())[id].name});
}

WEFT_API std::string Stmt::label() const {
  const detail::LabelId id =
      detail::node_among(*this, {StmtKind::annotation, StmtKind::text}, "label").label();
  return detail::join({(*impl_.program.lock())[id]});
}

WEFT_API std::vector<Buffer> Stmt::buffers() const {
  return detail::Handles::of(*this).wrap_all(
      detail::node_among(*this, {StmtKind::allocate}, "buffers").buffers);
}

WEFT_API Stmt store(const Expr& target, const Expr& value, Manner manner) {
  const detail::ExprId elements = detail::target_of("store", target);
  if (!detail::suits_store(manner)) {
    detail::throw_error({"store: its manner must be plain, non_temporal or asynchronous"});
  }
  const auto handles = detail::Handles::of(target);
  const detail::ExprId stored =
      handles.unwrap_as("the value of a store", value, target.type(), target.lanes());
  return handles.wrap(handles.program().store(elements, stored, manner));
}

WEFT_API Stmt prefetch(const Expr& target) {
  const auto handles = detail::Handles::of(target);
  return handles.wrap(handles.program().statement(
      StmtKind::prefetch, detail::target_of("prefetch", target), detail::ExprId::none));
}

WEFT_API Stmt fenced(const Stmt& stores) {
  if (stores.empty()) {
    return stores;
  }
  const auto handles = detail::Handles::of(stores);
  return block({stores, handles.wrap(handles.program().statement(StmtKind::fence, {}, {}))});
}

WEFT_API Stmt annotation(std::string_view label, const Expr& value, const Stmt& body) {
  const auto handles = detail::Handles::of(body, value);
  detail::Program& program = handles.program();
  const detail::ExprId note =
      handles.unwrap_as("the value of an annotation", value, DataType::index);
  return handles.wrap(program.statement(StmtKind::annotation, detail::ExprId::none, note,
                                        {handles.unwrap(body)}, program.add_label({label})));
}

WEFT_API Stmt block(const std::vector<Stmt>& statements) {
  const auto first = std::ranges::find_if_not(statements, &Stmt::empty);
  if (first == statements.end()) {
    return {};
  }
  const auto handles = detail::Handles::of(*first);
  detail::Vector<detail::StmtId> ids;
  for (const Stmt& statement : statements) {
    ids.push_back(handles.unwrap(statement));
  }
  return handles.wrap(handles.program().block(ids));
}

WEFT_API Stmt branch(const Expr& condition, const Stmt& body, const Stmt& otherwise) {
  const auto handles = detail::Handles::of(body, otherwise, condition);
  const detail::ExprId test = handles.unwrap_as("a condition", condition, DataType::boolean);
  return handles.wrap(
      handles.program().branch(test, handles.unwrap(body), handles.unwrap(otherwise)));
}

WEFT_API Stmt let(const Var& var, const Expr& value, const Stmt& body) {
  const auto handles = detail::Handles::of(var);
  detail::Program& program = handles.program();
  const detail::ExprId bound = handles.unwrap_as("the value of a let", value, var.type());
  const detail::VarId old = handles.unwrap(var);
  if (program[old].max == detail::ExprId::none) {
    return handles.wrap(program.let(old, bound, handles.unwrap(body)));
  }
  // The variable came from a loop and has that loop's range, which the value need not be in.
  const detail::VarId fresh = program.add_var({.name = program[old].name});
  detail::Mutator renew(program, nullptr);
  renew.bind(old, program.use(fresh));
  return handles.wrap(program.let(fresh, bound, renew.statement(handles.unwrap(body))));
}

WEFT_API Stmt loop(LoopKind kind, const Var& var, const Expr& extent, const Stmt& body,
                   Manner manner) {
  if (!has_row(detail::loop_descriptions, kind)) {
    detail::throw_error({"loop: its kind is no value of LoopKind"});
  }
  if (manner != Manner::plain && manner != Manner::masked) {
    detail::throw_error({"loop: its manner must be plain or masked"});
  }
  if (kind != LoopKind::vectorized) {
    manner = Manner::plain;
  }
  const auto handles = detail::Handles::of(var);
  detail::Program& program = handles.program();
  const detail::ExprId count = handles.unwrap_as("an extent", extent, DataType::index);
  handles.unwrap_as("the variable of a loop", var, DataType::index);
  const detail::VarId id = handles.unwrap(var);
  if (program[id].max == plus(program, count, -1)) {
    return handles.wrap(program.loop(kind, id, count, handles.unwrap(body), manner));
  }
  return handles.wrap(
      detail::Mutator(program, nullptr).loop(kind, id, count, handles.unwrap(body), manner));
}

}  // namespace weft::ir
