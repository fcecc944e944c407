// Converts between the public handles (`ir::Expr`, `ir::Stmt` and so on) and the integer handles of
// one program, and holds that program's lock meanwhile.
#pragma once

#include <concepts>
#include <memory>
#include <utility>
#include <vector>

#include <weft/module/nodes.hpp>
#include <weft/module/typing.hpp>

namespace weft::detail {

inline void require_kind(bool has_it, const char* accessor) {
  if (!has_it) {
    throw_error({accessor, "() does not apply to this kind of node; check kind() first"});
  }
}

/// Handles can be combined only if they come from one function, or from functions derived from it.
/// While this lives, other threads wait for their arena.
class Handles {
 public:
  explicit Handles(SharedProgram program) : program_(std::move(program)) {}

  /// Locks the program of the first handle that has one. If all are plain numbers, it makes a new
  /// program.
  template <class... Public>
  static Handles of(const Public&... handles) {
    SharedProgram found;
    ((found = found ? found : HandleAccess::of(handles).program), ...);
    return Handles(found ? found : SharedProgram(std::make_shared<Program>()));
  }

  Program& program() const { return *locked_; }

  /// Calls a user's callback on `node`, with the lock released.
  template <class Public, std::invocable<const Public&> F>
  auto call_user(const F& function, const Public& node) const {
    return locked_.released_for([&] { return function(node); });
  }

  ir::Expr wrap(ExprId id) const {
    return HandleAccess::make<ir::Expr>(NodeRef<ExprId>{program_, id});
  }
  ir::Stmt wrap(StmtId id) const {
    return HandleAccess::make<ir::Stmt>(NodeRef<StmtId>{program_, id});
  }
  ir::Var wrap(VarId id) const { return HandleAccess::make<ir::Var>(NodeRef<VarId>{program_, id}); }

  ir::Buffer wrap(BufferId id) const {
    return HandleAccess::make<ir::Buffer>(NodeRef<BufferId>{program_, id});
  }

  template <class Ids>
  auto wrap_all(const Ids& ids) const {
    std::vector<decltype(wrap(*ids.begin()))> handles;
    handles.reserve(static_cast<std::size_t>(ids.size()));
    for (const auto id : ids) {
      handles.push_back(wrap(id));
    }
    return handles;
  }

  Term term(const ir::Expr& expr) const {
    const TermRef& ref = HandleAccess::of(expr);
    if (!ref.program) {
      return {.number = ref.number};
    }
    if (ref.node().op == Op::constant) {
      return {locked_->constant(ref.node().type, ref.node().bits())};
    }
    return {own(ref)};
  }

  /// A number becomes a constant of `type`, and a scalar is broadcast to `lanes`.
  ExprId unwrap(const ir::Expr& expr, Type type, int lanes = 1) const {
    TypeCheck check(program());
    const ExprId id = check.as_expr(term(expr), type);
    if (!check.mistake.empty()) {
      throw_error({check.mistake});
    }
    return broadcast(id, lanes);
  }

  /// As `unwrap`, but the result must have that type and that many lanes.
  ExprId unwrap_as(const char* role, const ir::Expr& expr, Type type, int lanes = 1) const {
    const ExprId id = unwrap(expr, type, lanes);
    if (const ExprNode& node = program()[id]; node.type != type || node.lanes != lanes) {
      throw_error({role, " must be ", name_of(type), " x ", lanes, ", but is ", name_of(node.type),
                   " x ", node.lanes, "; convert it with cast"});
    }
    return id;
  }

  ExprId broadcast(ExprId id, int lanes) const {
    const ExprNode& node = program()[id];
    if (lanes == 1 || node.lanes != 1) {
      return id;
    }
    return intern_checked(program(), Op::broadcast, node.type, lanes, 0, {{id, 1}});
  }

  StmtId unwrap(const ir::Stmt& stmt) const {
    return stmt.empty() ? StmtId::none : own(HandleAccess::of(stmt));
  }

  VarId unwrap(const ir::Var& var) const { return own(HandleAccess::of(var)); }

 private:
  template <Handle Id>
  Id own(const NodeRef<Id>& ref) const {
    if (ref.program != program_) {
      throw_error({"nodes of two unrelated functions cannot be combined; take both from one"});
    }
    return ref.id;
  }

  SharedProgram program_;
  LockedProgram locked_ = program_.lock();
};

}  // namespace weft::detail
