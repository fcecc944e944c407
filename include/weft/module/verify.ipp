// What makes a lowered function valid. Back ends rely on all of it.
#pragma once

#include <cstdint>

#include <weft/ir/describe.hpp>
#include <weft/module/structure.hpp>
#include <weft/module/typing.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

class Verifier {
 public:
  explicit Verifier(const LoweredFunction& function)
      : function_(function), program_(*function.program) {}

  void run() {
    const Function& code = function_.code;
    require(is_supported(function_.target), {"its target's vectors are not 0, 16, 32 or 64 bytes"});
    require(!code.parameters.empty(), {"it has no parameters"});
    for (const Parameter& parameter : code.parameters) {
      declare(parameter);
    }
    for (const Binding& binding : code.bindings) {
      fixed(binding.value, Type::index, "the value of a dim");
      declare_fixed(binding.var, Type::index);
    }
    for (const Requirement& requirement : code.requirements) {
      fixed(requirement.condition, Type::boolean, "a requirement");
      if (requirement.got != ExprId::none || requirement.need != ExprId::none) {
        fixed(requirement.got, Type::index, "a figure of a requirement");
        fixed(requirement.need, Type::index, "a figure of a requirement");
      }
    }
    for (const Parameter& parameter : code.parameters) {
      all_fixed(program_[parameter.buffer].shape);
      all_fixed(program_[parameter.buffer].strides);
    }
    fixed(code.shared_bytes, Type::index, "the size of the workspace");
    fixed(code.task_bytes, Type::index, "the size of the workspace");
    statement(code.body, {});
  }

 private:
  enum class Visibility : std::uint8_t { hidden, fixed, local, read_only };

  /// What the statements around one have set up.
  struct Place {
    bool in_parallel = false;
    std::int64_t copies = 1;
    std::int64_t stack_bytes = 0;
  };

  void require(bool holds, TextPieces cause) const {
    if (!holds) {
      throw_error({"function ", function_.name, " is not valid: ", Text(cause)});
    }
  }

  void declare(const Parameter& parameter) {
    const int rank = parameter.extents.size();
    const bool is_index = parameter.type == Type::index;
    require(is_index == (parameter.kind == ParameterKind::extent),
            {"parameter ", parameter.name, " has a type that its kind cannot have"});
    if (!is_tensor(parameter.kind)) {
      require(rank == 0 && parameter.strides.empty() && parameter.buffer == BufferId::none,
              {"parameter ", parameter.name, " is a value, but has a shape"});
      declare_fixed(parameter.var, parameter.type);
      return;
    }
    const Buffer& buffer = program_[parameter.buffer];
    require(rank <= max_rank && parameter.strides.size() == greater(rank - 1, 0) &&
                buffer.shape.size() == rank && buffer.type == parameter.type &&
                buffer.storage == Storage::argument && parameter.var == VarId::none,
            {"parameter ", parameter.name, " does not match its buffer"});
    open(parameter.buffer,
         parameter.kind == ParameterKind::input ? Visibility::read_only : Visibility::local);
    for (const Vector<VarId>* vars : {&parameter.extents, &parameter.strides}) {
      for (const VarId var : *vars) {
        declare_fixed(var, Type::index);
      }
    }
  }

  void declare_fixed(VarId var, Type type) {
    check_scalar(var, type);
    open(var, Visibility::fixed);
  }

  void check_scalar(VarId var, Type type) const {
    require(program_[var].type == type && program_[var].lanes == 1,
            {program_[var].name, " must be one ", name_of(type)});
  }

  IdMap<VarId, Visibility>& scope_of(VarId /*id*/) { return vars_; }
  IdMap<BufferId, Visibility>& scope_of(BufferId /*id*/) { return buffers_; }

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

  void check_type(ExprId id, Type type, int lanes, const char* role) const {
    require(id != ExprId::none, {role, " is missing"});
    if (program_[id].type != type || program_[id].lanes != lanes) {
      require(false,
              {role, " must be ", name_of(type), " x ", lanes, ": ", describe(program_, id)});
    }
  }

  void check_node(ExprId id) {
    const ExprNode& node = program_[id];
    if (const char* mistake = NodeRule(program_, node).mistake()) {
      require(false, {describe(program_, id), ": ", mistake});
    }
    if (node.op == Op::variable) {
      require(vars_.get(node.var()) != Visibility::hidden,
              {program_[node.var()].name, " is used outside its scope"});
    } else if (node.op == Op::load) {
      require(buffers_.get(node.buffer()) != Visibility::hidden,
              {program_[node.buffer()].name, " is used outside its allocation"});
    }
  }

  /// A scalar expression in the parameters alone. Unlike those of the body, it may share nodes.
  void fixed(ExprId id, Type type, const char* role) {
    check_type(id, type, 1, role);
    walk_fixed(id, role);
  }

  void all_fixed(const Vector<ExprId>& indices) {
    for (const ExprId index : indices) {
      fixed(index, Type::index, "an extent or a stride");
    }
  }

  void walk_fixed(ExprId id, const char* role) {
    if (is_fixed_.get(id)) {
      return;
    }
    const ExprNode& node = program_[id];
    check_node(id);
    require(node.op != Op::load && node.op != Op::let && node.lanes == 1 &&
                (node.op != Op::variable || vars_.get(node.var()) == Visibility::fixed),
            {role, " depends on more than the parameters"});
    for (const Operand& operand : node.operands) {
      walk_fixed(operand.expr, role);
    }
    is_fixed_.set(id, true);
  }

  void count(const Place& place) {
    size_ += place.copies;
    if (size_ > max_function_size) {
      throw_error({function_too_large()});
    }
  }

  void expression(ExprId id, const Place& place) {
    count(place);
    check_node(id);
    const ExprNode& node = program_[id];
    for (int i = 0; i < node.operands.size(); ++i) {
      if (is_binder(node.op) && i + 1 == node.operands.size()) {
        open(node.var());
      }
      expression(node.operands[i].expr, place);
    }
    if (is_binder(node.op)) {
      close(node.var());
    }
  }

  void operand(ExprId id, Type type, int lanes, const char* role, const Place& place) {
    check_type(id, type, lanes, role);
    expression(id, place);
  }

  void statement(StmtId id, Place place) {
    const StmtNode& node = program_[id];
    count(place);
    switch (node.kind) {
      case StmtKind::block:
        break;
      case StmtKind::loop:
        enter_loop(node, place);
        break;
      case StmtKind::branch:
        operand(node.condition(), Type::boolean, 1, "the condition of a branch", place);
        break;
      case StmtKind::let:
        check_scalar(node.var, program_[node.var].type);
        operand(node.value(), program_[node.var].type, 1, "the value of a let", place);
        open(node.var);
        break;
      case StmtKind::allocate:
        for (const BufferId buffer : node.buffers) {
          allocate(buffer, place);
        }
        break;
      case StmtKind::store:
        store(node, place);
        break;
    }
    for (const StmtId child : node.children) {
      statement(child, place);
    }
    for (const BufferId buffer : node.buffers) {
      close(buffer);
    }
    if (node.var != VarId::none) {
      close(node.var);
    }
  }

  void enter_loop(const StmtNode& node, Place& place) {
    const Text& name = program_[node.var].name;
    operand(node.extent(), Type::index, 1, "the extent of a loop", place);
    check_scalar(node.var, Type::index);
    open(node.var);
    require(node.loop_kind != LoopKind::vectorized,
            {"loop ", name, " is vectorized, but after lowering only expressions are"});
    if (node.loop_kind == LoopKind::parallel) {
      require(!place.in_parallel, {"loop ", name, " is parallel, inside another parallel loop"});
      place.in_parallel = true;
    } else if (node.loop_kind == LoopKind::unrolled) {
      const ExprNode& extent = program_[node.extent()];
      require(
          extent.op == Op::constant && extent.bits() > 0 && extent.bits() <= max_unrolled_copies,
          {"loop ", name, " is unrolled, so its extent must be a constant from 1 to ",
           max_unrolled_copies});
      place.copies *= extent.bits();
    }
  }

  void allocate(BufferId id, Place& place) {
    const Buffer& buffer = program_[id];
    open(id);
    require(buffer.type != Type::index, {buffer.name, " holds indices, which no buffer can"});
    all_fixed(buffer.extents);
    all_fixed(buffer.strides);
    fixed(buffer.size, Type::index, "the size of a buffer");
    if (buffer.storage == Storage::stack) {
      const ExprNode& size = program_[buffer.size];
      require(size.op == Op::constant && size.bits() >= 0 &&
                  size.bits() <= (max_stack_bytes - place.stack_bytes) / size_of(buffer.type),
              {buffer.name, " is on the stack, which has room for ", max_stack_bytes, " bytes"});
      place.stack_bytes += size.bits() * size_of(buffer.type);
      return;
    }
    require(buffer.storage == (place.in_parallel ? Storage::task_workspace : Storage::workspace),
            {buffer.name, " is allocated ", place.in_parallel ? "inside" : "outside",
             " a parallel loop, but its storage was not planned for that"});
    fixed(buffer.offset, Type::index, "the offset of a buffer");
  }

  void store(const StmtNode& node, const Place& place) {
    const ExprNode& target = program_[node.target];
    require(target.op == Op::load, {"the target of a store is not an element of a buffer"});
    expression(node.target, place);
    require(buffers_.get(target.buffer()) != Visibility::read_only,
            {"it writes to the input ", program_[target.buffer()].name});
    operand(node.value(), target.type, target.lanes, "the value of a store", place);
  }

  const LoweredFunction& function_;
  const Program& program_;
  IdMap<VarId, Visibility> vars_;
  IdMap<BufferId, Visibility> buffers_;
  IdMap<ExprId, bool> is_fixed_;
  std::int64_t size_ = 0;
};

}  // namespace weft::detail

namespace weft {

WEFT_API void ir::verify(const Function& function) {
  detail::Verifier(*detail::Inside::of(function)).run();
}

WEFT_API void verify(const Module& module) {
  for (const ir::Function& function : module) {
    ir::verify(function);
  }
}

}  // namespace weft
