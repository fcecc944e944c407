// Reading and building expressions through their public handles.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <utility>
#include <vector>

#include <weft/module/handles.hpp>
#include <weft/module/nodes.hpp>
#include <weft/module/rebinding.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

inline const ExprNode& node_among(const ir::Expr& expr, std::initializer_list<Op> kinds,
                                  const char* accessor) {
  require_kind(std::ranges::count(kinds, expr.kind()) > 0, accessor);
  return HandleAccess::of(expr).node();
}

inline std::int64_t constant_bits(const ir::Expr& constant) {
  const TermRef& ref = HandleAccess::of(constant);
  return ref.program ? ref.node().bits() : ref.number.as(constant.type()).bits;
}

}  // namespace weft::detail

namespace weft::ir {

WEFT_API Expr::Expr(const Var& var) {
  const detail::NodeRef<detail::VarId>& ref = detail::HandleAccess::of(var);
  impl_ = {{ref.program, variable_node(*ref.program.lock(), ref.id)}};
}

WEFT_API ExprKind Expr::kind() const {
  return impl_.program ? impl_.node().op : ExprKind::constant;
}

WEFT_API DataType Expr::type() const {
  return impl_.program ? impl_.node().type : impl_.number.type();
}

WEFT_API int Expr::lanes() const { return impl_.program ? impl_.node().lanes : 1; }

WEFT_API std::vector<Expr> Expr::operands() const {
  std::vector<Expr> list;
  for (int i = 0; impl_.program && i < impl_.node().operands.size(); ++i) {
    list.push_back(Expr({impl_.program, impl_.node().operands[i].expr}));
  }
  return list;
}

WEFT_API bool Expr::same_as(const Expr& other) const {
  if (kind() == ExprKind::constant && other.kind() == ExprKind::constant) {
    return type() == other.type() && detail::constant_bits(*this) == detail::constant_bits(other);
  }
  return impl_.program == other.impl_.program && impl_.id == other.impl_.id;
}

WEFT_API std::int64_t Expr::integer() const {
  detail::require_kind(kind() == ExprKind::constant && !detail::is_float(type()), "integer");
  return detail::constant_bits(*this);
}

WEFT_API double Expr::real() const {
  detail::require_kind(kind() == ExprKind::constant && detail::is_float(type()), "real");
  return detail::real_of(type(), detail::constant_bits(*this));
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

WEFT_API std::string Expr::function() const {
  return name_of(detail::node_among(*this, {ExprKind::math}, "function").function());
}

WEFT_API std::string Expr::label() const {
  const detail::LabelId id =
      detail::node_among(*this, {ExprKind::checked, ExprKind::machine_op}, "label").label();
  return detail::join({(*impl_.program.lock())[id]});
}

WEFT_API std::vector<std::int64_t> Expr::lane_list() const {
  using enum detail::Op;
  const detail::ExprNode& node =
      detail::node_among(*this, {shuffle, merge_even, merge_odd, lane_constants}, "lane_list");
  const detail::LaneList list = detail::lane_list_of(*impl_.program.lock(), node);
  return {list.begin(), list.end()};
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
  // Constants can be copied into any program. So the result goes into the program of an operand
  // that is not a constant, if there is one.
  const auto* const owner = std::ranges::max_element(operands, {}, [](const Expr& operand) {
    return std::pair{operand.kind() != ExprKind::constant,
                     static_cast<bool>(operand.impl_.program)};
  });
  const Handles handles = Handles::of(*owner);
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
  Vector<Operand> widened;
  for (const ExprId id : settled) {
    // One scalar condition may choose between two vectors.
    const bool is_condition = kind == Op::select && widened.empty();
    widened.push_back({is_condition ? id : handles.broadcast(id, lanes), 1});
  }
  const Type type = is_comparison(kind) ? Type::boolean : program[settled.back()].type;
  const auto guarding = is_lazy(kind) ? Guarding::yes : Guarding::no;
  const ExprId plain =
      intern_checked(program, kind, type, lanes, static_cast<std::int64_t>(guarding), widened);
  return handles.wrap(rebuild_without_ranges(program, program[plain], widened));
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

WEFT_API Expr reinterpret(DataType type, const Expr& x) {
  const auto handles = detail::Handles::of(x);
  detail::check_data_type(type);
  return handles.wrap(intern_checked(handles.program(), ExprKind::reinterpret, type, x.lanes(), 0,
                                     {{handles.unwrap(x, x.type()), 1}}));
}

WEFT_API Expr shuffle(const Expr& a, const Expr& b, const std::vector<std::int64_t>& sources) {
  const auto handles = detail::Handles::of(a, b);
  detail::LaneList list;
  list.append(sources.data(), static_cast<int>(sources.size()));
  return handles.wrap(intern_checked(
      handles.program(), ExprKind::shuffle, a.type(), list.size(),
      add_lane_list(handles.program(), list),
      {{handles.unwrap(a, a.type()), 1}, {handles.unwrap(b, a.type(), a.lanes()), 1}}));
}

WEFT_API Expr math(std::string_view function, const std::vector<Expr>& operands) {
  using namespace detail;
  const std::int64_t code = std::ranges::find(math_names, function) - &math_names[0];
  if (code == math_count || operands.empty()) {
    throw_error({"math: there is no function ", function, " of ", operands.size(),
                 " operands; use a name from <cmath>, such as exp"});
  }
  const Expr& typed =
      HandleAccess::of(operands.front()).program ? operands.front() : operands.back();
  const Handles handles = Handles::of(typed);
  Vector<Operand> list;
  for (const Expr& operand : operands) {
    list.push_back({handles.unwrap(operand, typed.type(), typed.lanes()), 1});
  }
  return handles.wrap(
      intern_checked(handles.program(), Op::math, typed.type(), typed.lanes(), code, list));
}

WEFT_API Expr checked(const Expr& index, const Expr& extent, std::string_view label) {
  const auto handles = detail::Handles::of(index, extent);
  detail::Program& program = handles.program();
  const detail::ExprId value = handles.unwrap_as("a checked index", index, DataType::index);
  const detail::ExprId limit = handles.unwrap_as("an extent", extent, DataType::index);
  return handles.wrap(program.make(ExprKind::checked, DataType::index, 1, {value, limit},
                                   static_cast<std::int64_t>(program.add_label({label}))));
}

WEFT_API std::vector<Expr> Buffer::extents() const {
  const detail::Buffer& buffer = impl_.node();
  return detail::Handles::of(*this).wrap_all(storage() == Storage::argument ? buffer.shape
                                                                            : buffer.extents);
}

WEFT_API Expr Buffer::size() const {
  if (storage() == Storage::argument) {
    detail::throw_error(
        {name(), " is an argument, and only its view has a size; ask for its extents"});
  }
  if (impl_.node().size == detail::ExprId::none) {
    detail::throw_error({name(), " has no size until plan_storage has run; ask for its extents"});
  }
  return detail::Handles::of(*this).wrap(impl_.node().size);
}

WEFT_API std::vector<Expr> Buffer::strides() const {
  return detail::Handles::of(*this).wrap_all(impl_.node().strides);
}

WEFT_API Expr Buffer::load(const Expr& offset, int lanes) const {
  const auto handles = detail::Handles::of(*this);
  const detail::ExprId index = handles.unwrap_as("an offset", offset, DataType::index);
  return handles.wrap(intern_checked(handles.program(), ExprKind::load, type(), lanes,
                                     static_cast<std::int64_t>(impl_.id), {{index, 1}}));
}

WEFT_API Expr Buffer::load(const Expr& offset, int lanes, const Expr& count) const {
  const auto handles = detail::Handles::of(*this);
  const detail::ExprId index = handles.unwrap_as("an offset", offset, DataType::index);
  const detail::ExprId used = handles.unwrap_as("a count of lanes", count, DataType::index);
  return handles.wrap(intern_checked(handles.program(), ExprKind::load, type(), lanes,
                                     static_cast<std::int64_t>(impl_.id), {{index, 1}, {used, 1}}));
}

}  // namespace weft::ir
