// What makes a function valid, in each of its forms. Passes and back ends rely on all of it.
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
      all_fixed(program()[parameter.buffer].shape);
      all_fixed(program()[parameter.buffer].strides);
    }
    if (form() != Form::tensors) {
      fixed(code.shared_bytes, Type::index, "the size of the workspace");
      fixed(code.task_bytes, Type::index, "the size of the workspace");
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
      declare_fixed(parameter.var, parameter.type);
      return;
    }
    const Buffer& buffer = program()[parameter.buffer];
    require(rank <= max_rank &&
                (parameter.strides.size() == rank || parameter.strides.size() == rank - 1) &&
                buffer.shape.size() == rank && buffer.type == parameter.type &&
                buffer.storage == Storage::argument && parameter.var == VarId::none,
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
        declare_fixed(var, Type::index);
      }
    }
  }

  void declare_fixed(VarId var, Type type) {
    check_scalar(var, type);
    open(var, Visibility::fixed);
  }

  static bool is_beyond_lanes(const StmtNode& node) {
    return node.kind == StmtKind::allocate || node.kind == StmtKind::call ||
           node.kind == StmtKind::barrier || node.loop_kind == LoopKind::parallel ||
           node.loop_kind == LoopKind::vectorized;
  }

  void statement(StmtId id, Place place) {
    const StmtNode& node = program()[id];
    count(place);
    require(!place.in_vectorized || !is_beyond_lanes(node),
            {"a vectorized loop holds an allocation, a call, a barrier, or a loop that is parallel "
             "or vectorized"});
    switch (node.kind) {
      case StmtKind::block:
      case StmtKind::fence:
      case StmtKind::barrier:
        break;
      case StmtKind::loop:
        enter_loop(node, place);
        break;
      case StmtKind::branch:
        operand(node.condition(), Type::boolean, 1, "the condition of a branch", place);
        break;
      case StmtKind::let:
        operand(node.value(), program()[node.var].type, program()[node.var].lanes,
                "the value of a let", place);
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
      case StmtKind::call:
        call(node, place);
        return;
      case StmtKind::argument:
      case StmtKind::text:
        require(false, {"an argument stands outside a call"});
        break;
      case StmtKind::prefetch:
        access(node, "a prefetch", false, place);
        break;
      case StmtKind::annotation:
        require(node.label() != LabelId::none, {"a pragma has no name"});
        // The markers of lowering have conditions.
        operand(node.value(), form() == Form::tensors ? program()[node.value()].type : Type::index,
                1, "the value of a pragma", place);
        break;
    }
    for (const StmtId child : node.children) {
      statement(child, place);
    }
    for (const BufferId buffer : node.buffers) {
      close(buffer);
    }
    if (node.kind == StmtKind::loop || node.kind == StmtKind::let) {
      close(node.var);
    }
  }

  void enter_loop(const StmtNode& node, Place& place) {
    const Text& name = program()[node.var].name;
    operand(node.extent(), Type::index, 1, "the extent of a loop", place);
    check_scalar(node.var, Type::index);
    open(node.var);
    place.in_launch = place.in_launch || is_launched(node.loop_kind);
    if (node.loop_kind == LoopKind::vectorized) {
      require(!has_vectors(form()),
              {"loop ", name, " is vectorized, but by now only expressions are"});
      place.in_vectorized = true;
    } else if (node.loop_kind == LoopKind::parallel) {
      require(!place.in_parallel || form() == Form::tensors,
              {"loop ", name, " is parallel, inside another parallel loop"});
      place.in_parallel = true;
    } else if (node.loop_kind == LoopKind::unrolled) {
      const ExprNode& extent = program()[node.extent()];
      require(
          extent.op == Op::constant && extent.bits() > 0 && extent.bits() <= max_unrolled_copies,
          {"loop ", name, " is unrolled, so its extent must be a constant from 1 to ",
           max_unrolled_copies});
      place.copies *= extent.bits();
    }
  }

  void allocate(BufferId id, Place& place) {
    const Buffer& buffer = program()[id];
    open(id);
    require(buffer.type != Type::index, {buffer.name, " holds indices, which no buffer can"});
    all_fixed(buffer.extents);
    all_fixed(buffer.strides);
    if (form() == Form::tensors) {
      return;
    }
    fixed(buffer.size, Type::index, "the size of a buffer");
    if (buffer.storage == Storage::stack) {
      const ExprNode& size = program()[buffer.size];
      require(size.op == Op::constant && size.bits() >= 0 &&
                  size.bits() <= (max_stack_bytes - place.stack_bytes) / size_of(buffer.type),
              {buffer.name, " is on the stack, which has room for ", max_stack_bytes, " bytes"});
      place.stack_bytes += size.bits() * size_of(buffer.type);
      return;
    }
    require(place.in_launch || buffer.storage == (place.in_parallel ? Storage::task_workspace
                                                                    : Storage::workspace),
            {buffer.name, " is allocated ", place.in_parallel ? "inside" : "outside",
             " a parallel loop, but its storage was not planned for that"});
    fixed(buffer.offset, Type::index, "the offset of a buffer");
  }

  const ExprNode& access(const StmtNode& node, const char* role, bool writes, const Place& place) {
    const ExprNode& target = program()[node.target];
    require(target.op == Op::load, {"the target of ", role, " is not an element of a buffer"});
    require(target.lanes == 1 || node.kind == StmtKind::store,
            {"the target of ", role, " is a vector, but must be one element"});
    expression(node.target, place);
    require(!writes || !is_read_only(target.buffer()),
            {"it writes to the input ", program()[target.buffer()].name});
    return target;
  }

  void store(const StmtNode& node, const Place& place) {
    require(suits_store(node.flag()), {"a store is not plain, non_temporal or asynchronous"});
    const ExprNode& target = access(node, "a store", true, place);
    operand(node.value(), target.type, target.lanes, "the value of a store", place);
  }

  void call(const StmtNode& node, const Place& place) {
    require(node.external() != ExternalId::none, {"a call names no function"});
    for (const StmtId child : node.children) {
      const StmtNode& argument = program()[child];
      if (argument.kind == StmtKind::text) {
        require(argument.label() != LabelId::none, {"a text is missing"});
      } else if (argument.target == ExprId::none) {
        value_argument(argument, program()[argument.value()].type, "an argument of a call", place);
      } else {
        view_argument(argument, place);
      }
    }
  }

  void value_argument(const StmtNode& node, Type type, const char* role, const Place& place) {
    require(node.kind == StmtKind::argument && node.target == ExprId::none &&
                node.children.count == 0 && node.flag() == StmtFlag::plain,
            {role, " is not a plain value"});
    operand(node.value(), type, 1, role, place);
  }

  void view_argument(const StmtNode& node, const Place& place) {
    const bool writes = node.flag() == StmtFlag::writes || node.flag() == StmtFlag::updates;
    require(node.kind == StmtKind::argument && node.value() == ExprId::none &&
                (writes || node.flag() == StmtFlag::plain),
            {"an argument of a call is neither a value nor a view"});
    require(node.children.count % 2 == 0 && node.children.count <= 2 * max_rank,
            {"a view needs one stride for each extent, and at most ", max_rank, " of each"});
    access(node, "a view", writes, place);
    for (const StmtId child : node.children) {
      // Flattening fills in the strides.
      if (form() != Form::tensors || program()[child].value() != ExprId::none) {
        value_argument(program()[child], Type::index, "an extent or a stride of a view", place);
      }
    }
  }
};

WEFT_API void verify_finished(const Module& module) {
  for (const ir::Function& function : module) {
    if (Inside::of(function)->code.form != Form::finished) {
      throw_error({"function ", function.name(), " is from the middle of lowering, and can only ",
                   "be looked at; take what lower returns"});
    }
  }
  verify(module);
}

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
