// The expression half of the verifier. It tracks which variables and buffers are in scope, and
// checks each node against its typing rule. verify.ipp derives from it, and walks the statements.
#pragma once

#include <cstdint>

#include <weft/ir/describe.hpp>
#include <weft/module/module.hpp>
#include <weft/module/typing.hpp>
#include <weft/target/gpu.hpp>

namespace weft::detail {

class ScopeChecker {
 protected:
  explicit ScopeChecker(const LoweredFunction& function)
      : function_(function), locked_(function.program.lock()) {}

  const LoweredFunction& function() const { return function_; }
  const Program& program() const { return program_; }

  Form form() const { return function_.code.form; }

  enum class Visibility : std::uint8_t { hidden, parameter, local, read_only };

  /// What is known from the enclosing statements.
  struct Context {
    bool in_parallel = false;
    bool in_vectorized = false;
    bool in_launch = false;
    std::int64_t copies = 1;  ///< The product of the extents of the unrolled loops
    std::int64_t stack_bytes = 0;
  };

  void require(bool holds, TextPieces cause) const {
    if (!holds) {
      throw_error({"function ", function_.name, " is not valid: ", Text(cause)});
    }
  }

  bool is_read_only(BufferId id) const { return buffers_.get(id) == Visibility::read_only; }

  void check_scalar(VarId var, Type type) const {
    require(program_[var].type == type && program_[var].lanes == 1,
            {program_[var].name, " must be one ", name_of(type)});
  }

  template <Handle Id>
  void open(Id id, Visibility visibility = Visibility::local) {
    require(id != Id::none, {"a variable or a buffer is missing"});
    require(scope_of(id).get(id) == Visibility::hidden,
            {program_[id].name, " is bound again inside its own scope"});
    scope_of(id).set(id, visibility);
  }

  template <Handle Id>
  void close(Id id) {
    scope_of(id).set(id, Visibility::hidden);
  }

  /// Checks a scalar expression that may use only parameters. Unlike an expression of the body, it
  /// may share nodes in a finished function.
  void check_invariant(ExprId id, Type type, const char* role) {
    check_type(id, type, 1, role);
    walk_invariant(id, role);
  }

  void check_all_invariant(const Vector<ExprId>& indices) {
    for (const ExprId index : indices) {
      check_invariant(index, Type::index, "an extent or a stride");
    }
  }

  /// Adds one node, for each unrolled copy, to the size of the function.
  void count(const Context& context) {
    size_ += context.copies;
    if (size_ > max_function_size) {
      throw_error({function_too_large()});
    }
  }

  void expression(ExprId id, const Context& context) {
    IdMap<ExprId, bool> seen;
    walk(id, context, seen);
  }

  void operand(ExprId id, Type type, int lanes, const char* role, const Context& context) {
    check_type(id, type, lanes, role);
    expression(id, context);
  }

 private:
  IdMap<VarId, Visibility>& scope_of(VarId /*id*/) { return vars_; }
  IdMap<BufferId, Visibility>& scope_of(BufferId /*id*/) { return buffers_; }

  void check_type(ExprId id, Type type, int lanes, const char* role) const {
    require(id != ExprId::none, {role, " is missing"});
    if (program_[id].type != type || program_[id].lanes != lanes) {
      require(false,
              {role, " must be ", name_of(type), " x ", lanes, ": ", describe(program_, id)});
    }
  }

  /// Back ends walk expressions as trees, so a finished function is counted that way. Before
  /// `bind_shared` a tree could be exponentially large, so each shared node is visited once.
  void walk(ExprId id, const Context& context, IdMap<ExprId, bool>& seen) {
    if (form() == Form::finished) {
      count(context);
    } else if (seen.get(id)) {
      return;
    } else {
      seen.set(id, true);
    }
    check_node(id, form(), context.in_launch && is_ampere_or_later(function_.target));
    const ExprNode& node = program_[id];
    for (int i = 0; i < node.operands.size(); ++i) {
      if (is_binder(node.op) && i + 1 == node.operands.size()) {
        open(node.var());
      }
      walk(node.operands[i].expr, context, seen);
    }
    if (is_binder(node.op)) {
      close(node.var());
    }
  }

  void check_node(ExprId id, Form rules, bool has_half_casts = false) {
    const ExprNode& node = program_[id];
    if (const char* error = NodeChecker(program_, node).error_in(rules, has_half_casts)) {
      require(false, {describe(program_, id), ": ", error});
    }
    if (node.op == Op::variable) {
      require(vars_.get(node.var()) != Visibility::hidden,
              {program_[node.var()].name, " is used outside its scope"});
    } else if (node.op == Op::load) {
      const BufferId home = rules == Form::tensors ? program_[node.buffer()].home : BufferId::none;
      require(buffers_.get(home == BufferId::none ? node.buffer() : home) != Visibility::hidden,
              {program_[node.buffer()].name, " is used outside its allocation"});
    }
  }

  void walk_invariant(ExprId id, const char* role) {
    if (is_invariant_.get(id)) {
      return;
    }
    const ExprNode& node = program_[id];
    check_node(id, form() == Form::finished ? Form::finished : Form::scalars);
    const bool is_local = node.op == Op::variable && vars_.get(node.var()) != Visibility::parameter;
    require(node.op != Op::load && node.op != Op::let && node.lanes == 1 && !is_local,
            {role, " depends on more than the parameters"});
    for (const Operand& operand : node.operands) {
      walk_invariant(operand.expr, role);
    }
    is_invariant_.set(id, true);
  }

  const LoweredFunction& function_;
  LockedProgram locked_;
  const Program& program_ = *locked_;
  IdMap<VarId, Visibility> vars_;
  IdMap<BufferId, Visibility> buffers_;
  IdMap<ExprId, bool> is_invariant_;
  std::int64_t size_ = 0;
};

}  // namespace weft::detail
