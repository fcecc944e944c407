// Reading and building nodes through their public handles.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <vector>

#include <weft/module/handles.hpp>
#include <weft/module/nodes.hpp>
#include <weft/module/rebinding.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

inline void require_kind(bool has_it, const char* accessor) {
  if (!has_it) {
    throw_error({accessor, "() does not apply to this kind of node; check kind() first"});
  }
}

inline const ExprNode& node_among(const ir::Expr& expr, std::initializer_list<Op> kinds,
                                  const char* accessor) {
  require_kind(std::ranges::count(kinds, expr.kind()) > 0, accessor);
  return Inside::of(expr).node();
}

inline const StmtNode& node_among(const ir::Stmt& stmt, std::initializer_list<StmtKind> kinds,
                                  const char* accessor) {
  require_kind(std::ranges::count(kinds, stmt.kind()) > 0, accessor);
  return Inside::of(stmt).node();
}

inline std::int64_t constant_bits(const ir::Expr& constant) {
  const TermRef& ref = Inside::of(constant);
  return ref.program ? ref.node().bits() : ref.number.as(constant.type()).bits;
}

}  // namespace weft::detail

namespace weft::ir {

WEFT_API Expr::Expr(const Var& var) {
  const detail::NodeRef<detail::VarId>& ref = detail::Inside::of(var);
  inside_.program = ref.program;
  inside_.id = variable_node(*ref.program, ref.id);
}

WEFT_API ExprKind Expr::kind() const {
  return inside_.program ? inside_.node().op : ExprKind::constant;
}

WEFT_API DataType Expr::type() const {
  return inside_.program ? inside_.node().type : inside_.number.type();
}

WEFT_API int Expr::lanes() const { return inside_.program ? inside_.node().lanes : 1; }

WEFT_API std::vector<Expr> Expr::operands() const {
  std::vector<Expr> list;
  for (int i = 0; inside_.program && i < inside_.node().operands.size(); ++i) {
    list.push_back(Expr({inside_.program, inside_.node().operands[i].expr}));
  }
  return list;
}

WEFT_API bool Expr::same_as(const Expr& other) const {
  if (kind() == ExprKind::constant && other.kind() == ExprKind::constant) {
    return type() == other.type() && detail::constant_bits(*this) == detail::constant_bits(other);
  }
  return inside_.program == other.inside_.program && inside_.id == other.inside_.id;
}

WEFT_API std::int64_t Expr::integer() const {
  detail::require_kind(kind() == ExprKind::constant && !detail::is_float(type()), "integer");
  return detail::constant_bits(*this);
}

WEFT_API double Expr::real() const {
  detail::require_kind(kind() == ExprKind::constant && detail::is_float(type()), "real");
  const std::int64_t bits = detail::constant_bits(*this);
  return type() == DataType::float32 ? detail::from_bits<float>(bits)
                                     : detail::from_bits<double>(bits);
}

WEFT_API Var Expr::var() const {
  return detail::Handles::of(*this).wrap(
      detail::node_among(*this, {ExprKind::variable, ExprKind::let, ExprKind::per_lane}, "var")
          .var());
}

WEFT_API Buffer Expr::buffer() const {
  return detail::Handles::of(*this).wrap(
      detail::node_among(*this, {ExprKind::load}, "buffer").buffer());
}

WEFT_API std::int64_t Expr::offset() const {
  return detail::node_among(*this, {ExprKind::affine}, "offset").offset();
}

WEFT_API std::vector<std::int64_t> Expr::scales() const {
  std::vector<std::int64_t> list;
  for (const detail::Operand& term :
       detail::node_among(*this, {ExprKind::affine}, "scales").operands) {
    list.push_back(term.scale);
  }
  return list;
}

WEFT_API Expr Expr::combine(ExprKind kind, std::initializer_list<Expr> operands) {
  using namespace detail;
  const auto* const owner = std::ranges::find_if(
      operands, [](const Expr& operand) { return operand.kind() != ExprKind::constant; });
  const Handles handles = Handles::of(owner == operands.end() ? *operands.begin() : *owner);
  Program& program = handles.program();
  Vector<Term> terms;
  int lanes = 1;
  for (const Expr& operand : operands) {
    terms.push_back(handles.term(operand));
    lanes = std::max(lanes, operand.lanes());
  }
  TypeCheck check(program);
  const Vector<ExprId> settled = check.operands(kind, terms);
  if (!check.mistake.empty()) {
    throw_error({check.mistake});
  }
  Vector<Operand> spread;
  for (const ExprId id : settled) {
    spread.push_back({kind == Op::select && spread.empty() ? id : handles.spread(id, lanes), 1});
  }
  const Type type = is_comparison(kind) ? Type::boolean : program[settled.back()].type;
  const auto guarding = is_lazy(kind) ? Guarding::yes : Guarding::no;
  const ExprId plain =
      intern_checked(program, kind, type, lanes, static_cast<std::int64_t>(guarding), spread);
  return handles.wrap(rebuild_without_ranges(program, program[plain], spread));
}

WEFT_API Expr cast(DataType type, const Expr& x) {
  const auto handles = detail::Handles::of(x);
  const detail::ExprId id = handles.unwrap(x, x.type());
  detail::check_data_type(type);
  if (type == x.type()) {
    return handles.wrap(id);
  }
  detail::Program& program = handles.program();
  const detail::ExprId plain =
      intern_checked(program, ExprKind::cast, type, x.lanes(), 0, {{id, 1}});
  return handles.wrap(rebuild_without_ranges(program, program[plain], {{id, 1}}));
}

WEFT_API std::vector<Expr> Buffer::extents() const {
  const detail::Buffer& buffer = inside_.node();
  return detail::Handles::of(*this).wrap_all(storage() == Storage::argument ? buffer.shape
                                                                            : buffer.extents);
}

WEFT_API std::vector<Expr> Buffer::strides() const {
  return detail::Handles::of(*this).wrap_all(inside_.node().strides);
}

WEFT_API Expr Buffer::load(const Expr& offset, int lanes) const {
  const auto handles = detail::Handles::of(*this);
  const detail::ExprId index = handles.unwrap_as("an offset", offset, DataType::index);
  return handles.wrap(intern_checked(handles.program(), ExprKind::load, type(), lanes,
                                     static_cast<std::int64_t>(inside_.id), {{index, 1}}));
}

WEFT_API StmtKind Stmt::kind() const { return empty() ? StmtKind::block : inside_.node().kind; }

WEFT_API std::vector<Stmt> Stmt::children() const {
  return empty() ? std::vector<Stmt>{}
                 : detail::Handles::of(*this).wrap_all(inside_.node().children);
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
  detail::require_kind(kind() != StmtKind::block && kind() != StmtKind::store, "body");
  return Stmt({inside_.program, inside_.node().body()});
}

WEFT_API Stmt Stmt::otherwise() const {
  return Stmt(
      {inside_.program, detail::node_among(*this, {StmtKind::branch}, "otherwise").otherwise()});
}

WEFT_API Expr Stmt::target() const {
  return detail::Handles::of(*this).wrap(
      detail::node_among(*this, {StmtKind::store}, "target").target);
}

WEFT_API Expr Stmt::value() const {
  return detail::Handles::of(*this).wrap(
      detail::node_among(*this, {StmtKind::store, StmtKind::let}, "value").value());
}

WEFT_API std::vector<Buffer> Stmt::buffers() const {
  return detail::Handles::of(*this).wrap_all(
      detail::node_among(*this, {StmtKind::allocate}, "buffers").buffers);
}

WEFT_API Stmt store(const Expr& target, const Expr& value) {
  if (target.kind() != ExprKind::load) {
    detail::throw_error({"store: the target must be a load, as in buffer.load(offset)"});
  }
  const auto handles = detail::Handles::of(target);
  const detail::ExprId stored =
      handles.unwrap_as("the value of a store", value, target.type(), target.lanes());
  return handles.wrap(handles.program().store(detail::Inside::of(target).id, stored));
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
  // It was a loop's, and the value need not be in that loop's range.
  const detail::VarId fresh = program.add_var({.name = program[old].name});
  detail::Rebinding renew(program, nullptr);
  renew.bind(old, program.use(fresh));
  return handles.wrap(program.let(fresh, bound, renew.statement(handles.unwrap(body))));
}

WEFT_API Stmt loop(LoopKind kind, const Var& var, const Expr& extent, const Stmt& body) {
  const auto handles = detail::Handles::of(var);
  detail::Program& program = handles.program();
  const detail::ExprId count = handles.unwrap_as("an extent", extent, DataType::index);
  handles.unwrap_as("the variable of a loop", var, DataType::index);
  const detail::VarId id = handles.unwrap(var);
  if (program[id].max == plus(program, count, -1)) {
    return handles.wrap(program.loop(kind, id, count, handles.unwrap(body)));
  }
  return handles.wrap(
      detail::Rebinding(program, nullptr).loop(kind, id, count, handles.unwrap(body)));
}

}  // namespace weft::ir
