// The verifier: checks that a lowered function is well formed for its stage of lowering.
//
// Users' passes and loaded files can make any IR, while the passes and back ends check nothing
// themselves. So whatever they rely on is checked here: types, scopes, where each buffer is stored,
// how loops nest, and the limits on size. For example, it refuses each of these:
//
//   for i < n: A[i] = 0                    parallel for i < n:
//   B[i] = 1     # i is out of scope         parallel for j < m: ...     # nested, once flattened
//
// It does not prove that accesses are in range, which only `interpret` checks.
#pragma once

#include <bit>
#include <cstdint>

#include <weft/module/scopes.hpp>
#include <weft/module/structure.hpp>
#include <weft/module/verify_launches.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

class Verifier : ScopeChecker {
 public:
  explicit Verifier(const LoweredFunction& function) : ScopeChecker(function) {}

  void run() {
    const Function& code = function().code;
    require(has_supported_vectors(function().target),
            {"its target's vectors are not 0, 16, 32 or 64 bytes"});
    require(!code.parameters.empty(), {"it has no parameters"});
    for (const Parameter& parameter : code.parameters) {
      declare(parameter);
    }
    for (const Binding& binding : code.bindings) {
      check_invariant(binding.value, Type::index, "the value of a dim");
      declare_invariant(binding.var, Type::index);
    }
    for (const Requirement& requirement : code.requirements) {
      check_invariant(requirement.condition, Type::boolean, "a requirement");
      if (requirement.got != ExprId::none || requirement.need != ExprId::none) {
        check_invariant(requirement.got, Type::index, "a figure of a requirement");
        check_invariant(requirement.need, Type::index, "a figure of a requirement");
      }
    }
    for (const Parameter& parameter : code.parameters) {
      check_all_invariant(program()[parameter.buffer].shape);
      check_all_invariant(program()[parameter.buffer].strides);
    }
    if (form() != Form::tensors) {
      check_invariant(code.shared_bytes, Type::index, "the size of the workspace");
      check_invariant(code.task_bytes, Type::index, "the size of the workspace");
    }
    statement(code.body, {});
    LaunchVerifier(function()).run();
  }

 private:
  void declare(const Parameter& parameter) {
    const int rank = parameter.extents.size();
    const bool is_index = parameter.type == Type::index;
    require(is_index == (parameter.kind == ParameterKind::extent),
            {"parameter ", parameter.name, " has a type that its kind cannot have"});
    if (!is_tensor(parameter.kind)) {
      require(rank == 0 && parameter.strides.empty() && parameter.buffer == BufferId::none &&
                  parameter.alignment == 1 && parameter.offset == 0,
              {"parameter ", parameter.name, " is a value, but has a shape"});
      declare_invariant(parameter.var, parameter.type);
      return;
    }
    const Buffer& buffer = program()[parameter.buffer];
    const bool has_strides =
        parameter.strides.size() == rank || parameter.strides.size() == rank - 1;
    const bool matches_buffer = buffer.shape.size() == rank && buffer.type == parameter.type &&
                                buffer.storage == Storage::argument;
    require(rank <= max_rank && has_strides && matches_buffer && parameter.var == VarId::none,
            {"parameter ", parameter.name, " does not match its buffer"});
    require(parameter.alignment > 0 &&
                std::has_single_bit(static_cast<std::uint64_t>(parameter.alignment)),
            {"the alignment of parameter ", parameter.name, " is not a power of two"});
    require(parameter.offset >= 0 && parameter.offset <= max_extent,
            {"the offset of parameter ", parameter.name, " is not from 0 to 2^48"});
    open(parameter.buffer,
         parameter.kind == ParameterKind::input ? Visibility::read_only : Visibility::local);
    for (const Vector<VarId>* vars : {&parameter.extents, &parameter.strides}) {
      for (const VarId var : *vars) {
        declare_invariant(var, Type::index);
      }
    }
  }

  void declare_invariant(VarId var, Type type) {
    check_scalar(var, type);
    open(var, Visibility::parameter);
  }

  static bool cannot_be_vectorized(const StmtNode& node) {
    return node.kind == StmtKind::allocate || node.kind == StmtKind::call ||
           node.kind == StmtKind::barrier || node.loop_kind == LoopKind::parallel ||
           node.loop_kind == LoopKind::vectorized;
  }

  void statement(StmtId id, Context context) {
    const StmtNode& node = program()[id];
    count(context);
    require(!context.in_vectorized || !cannot_be_vectorized(node),
            {"a vectorized loop holds an allocation, a call, a barrier, or a loop that is parallel "
             "or vectorized"});
    switch (node.kind) {
      case StmtKind::block:
      case StmtKind::fence:
      case StmtKind::barrier:
        break;
      case StmtKind::loop:
        enter_loop(node, context);
        break;
      case StmtKind::branch:
        operand(node.condition(), Type::boolean, 1, "the condition of a branch", context);
        break;
      case StmtKind::let:
        operand(node.value(), program()[node.var].type, program()[node.var].lanes,
                "the value of a let", context);
        open(node.var);
        break;
      case StmtKind::allocate:
        for (const BufferId buffer : node.buffers) {
          allocate(buffer, context);
        }
        break;
      case StmtKind::store:
        store(node, context);
        break;
      case StmtKind::call:
        call(node, context);
        return;
      case StmtKind::argument:
      case StmtKind::text:
        require(false, {"an argument stands outside a call"});
        break;
      case StmtKind::prefetch:
        access(node, "a prefetch", false, context);
        break;
      case StmtKind::annotation:
        require(node.label() != LabelId::none, {"a pragma has no name"});
        // Until they are expanded, lowering's own annotations may hold a condition.
        operand(node.value(), form() == Form::tensors ? program()[node.value()].type : Type::index,
                1, "the value of a pragma", context);
        break;
    }
    for (const StmtId child : node.children) {
      statement(child, context);
    }
    for (const BufferId buffer : node.buffers) {
      close(buffer);
    }
    if (node.kind == StmtKind::loop || node.kind == StmtKind::let) {
      close(node.var);
    }
  }

  void enter_loop(const StmtNode& node, Context& context) {
    const Text& name = program()[node.var].name;
    operand(node.extent(), Type::index, 1, "the extent of a loop", context);
    check_scalar(node.var, Type::index);
    open(node.var);
    context.in_launch = context.in_launch || is_launched(node.loop_kind);
    if (node.loop_kind == LoopKind::vectorized) {
      require(!has_vectors(form()),
              {"loop ", name, " is vectorized, but by now only expressions are"});
      context.in_vectorized = true;
    } else if (node.loop_kind == LoopKind::parallel) {
      require(!context.in_parallel || form() == Form::tensors,
              {"loop ", name, " is parallel, inside another parallel loop"});
      context.in_parallel = true;
    } else if (node.loop_kind == LoopKind::unrolled) {
      const ExprNode& extent = program()[node.extent()];
      require(
          extent.op == Op::constant && extent.bits() > 0 && extent.bits() <= max_unrolled_copies,
          {"loop ", name, " is unrolled, so its extent must be a constant from 1 to ",
           max_unrolled_copies});
      context.copies *= extent.bits();
    }
  }

  void allocate(BufferId id, Context& context) {
    const Buffer& buffer = program()[id];
    open(id);
    require(buffer.type != Type::index, {buffer.name, " holds indices, which no buffer can"});
    check_all_invariant(buffer.extents);
    check_all_invariant(buffer.strides);
    if (form() == Form::tensors) {
      return;
    }
    check_invariant(buffer.size, Type::index, "the size of a buffer");
    if (buffer.storage == Storage::stack) {
      const ExprNode& size = program()[buffer.size];
      require(size.op == Op::constant && size.bits() >= 0 &&
                  size.bits() <= (max_stack_bytes - context.stack_bytes) / size_of(buffer.type),
              {buffer.name, " is on the stack, which has room for ", max_stack_bytes, " bytes"});
      context.stack_bytes += size.bits() * size_of(buffer.type);
      return;
    }
    const Storage expected = context.in_parallel ? Storage::task_workspace : Storage::workspace;
    require(context.in_launch || buffer.storage == expected,
            {buffer.name, " is allocated ", context.in_parallel ? "inside" : "outside",
             " a parallel loop, but its storage was not planned for that"});
    check_invariant(buffer.offset, Type::index, "the offset of a buffer");
  }

  const ExprNode& access(const StmtNode& node, const char* role, bool writes,
                         const Context& context) {
    const ExprNode& target = program()[node.target];
    require(target.op == Op::load, {"the target of ", role, " is not an element of a buffer"});
    require(target.lanes == 1 || node.kind == StmtKind::store,
            {"the target of ", role, " is a vector, but must be one element"});
    require(!target.is_gather(), {"the target of ", role, " is a gather"});
    expression(node.target, context);
    require(!writes || !is_read_only(target.buffer()),
            {"it writes to the input ", program()[target.buffer()].name});
    return target;
  }

  void store(const StmtNode& node, const Context& context) {
    require(suits_store(node.flag()), {"a store is not plain, non_temporal or asynchronous"});
    const ExprNode& target = access(node, "a store", true, context);
    operand(node.value(), target.type, target.lanes, "the value of a store", context);
  }

  void call(const StmtNode& node, const Context& context) {
    require(node.external() != ExternalId::none, {"a call names no function"});
    for (const StmtId child : node.children) {
      const StmtNode& argument = program()[child];
      if (argument.kind == StmtKind::text) {
        require(argument.label() != LabelId::none, {"a text is missing"});
      } else if (argument.target == ExprId::none) {
        value_argument(argument, program()[argument.value()].type, "an argument of a call",
                       context);
      } else {
        view_argument(argument, context);
      }
    }
  }

  void value_argument(const StmtNode& node, Type type, const char* role, const Context& context) {
    require(node.kind == StmtKind::argument && node.target == ExprId::none &&
                node.children.count == 0 && node.flag() == StmtFlag::plain,
            {role, " is not a plain value"});
    operand(node.value(), type, 1, role, context);
  }

  void view_argument(const StmtNode& node, const Context& context) {
    const bool writes = node.flag() == StmtFlag::writes || node.flag() == StmtFlag::updates;
    require(node.kind == StmtKind::argument && node.value() == ExprId::none &&
                (writes || node.flag() == StmtFlag::plain),
            {"an argument of a call is neither a value nor a view"});
    require(node.children.count % 2 == 0 && node.children.count <= 2 * max_rank,
            {"a view needs one stride for each extent, and at most ", max_rank, " of each"});
    access(node, "a view", writes, context);
    for (const StmtId child : node.children) {
      // Flattening fills in the strides.
      if (form() != Form::tensors || program()[child].value() != ExprId::none) {
        value_argument(program()[child], Type::index, "an extent or a stride of a view", context);
      }
    }
  }
};

WEFT_API void verify_finished(const Module& module) {
  for (const ir::Function& function : module) {
    if (HandleAccess::of(function)->code.form != Form::finished) {
      throw_error({"function ", function.name(), " is from the middle of lowering, and can only ",
                   "be looked at; take what lower returns"});
    }
  }
  verify(module);
}

}  // namespace weft::detail

namespace weft {

WEFT_API void ir::verify(const Function& function) {
  detail::Verifier(*detail::HandleAccess::of(function)).run();
}

WEFT_API void verify(const Module& module) {
  for (const ir::Function& function : module) {
    ir::verify(function);
  }
}

}  // namespace weft
