// Compiles a typed module to the instructions of the virtual machine, with one routine for each
// function.
//
//   def @main(%x, %c) {                              r4 = branch r2
//     if (%c) { exp(%x) } else { %x }     →            then: r3 = operation exp(r1); result r3
//   }                                                  else: result r1
//
// Each node gets a register, which is cleared after its last read so that its tensor is freed.
// Wherever inference could not prove an annotation, a `check` instruction tests it at run time.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/blocks.hpp>
#include <weft/graph/promises.hpp>
#include <weft/graph/run/program.hpp>
#include <weft/graph/run/recursion.hpp>
#include <weft/pass/context.hpp>

namespace weft::graph::detail {

/// What the assemblers of all routines share.
struct Callables {
  /// The constants that stand for globals and constructors.
  std::map<std::pair<ExprKind, std::string>, Slot> slots;
  /// Whether some function is used at a type that its own does not imply. A call then cannot trust
  /// the type of its callee, so all arguments and results are checked.
  bool need_checks = false;
};

inline Slot add_constant(Program& program, Value value) {
  program.constants.push_back(std::move(value));
  return ~static_cast<Slot>(program.constants.size() - 1);
}

class RoutineAssembler {
 public:
  /// `outer` is that of the function around this one, if there is one.
  RoutineAssembler(Program& program, const Callables& callables, const Blocks& blocks,
                   RoutineAssembler* outer)
      : program_(program), callables_(callables), blocks_(blocks), outer_(outer) {}

  /// What the closure must hold, as slots of the outer routine.
  std::vector<Slot> captured;

  /// `own_variable` is empty, or stands for the function inside it.
  Routine run(const Expr& function, const Expr& own_variable) {
    open_.push_back(&routine_.body);
    define(own_variable.empty() ? function : own_variable);
    std::ranges::for_each(function.parameters(), [&](const Expr& each) { define(each); });
    check_parameters(function);
    append_steps(*blocks_.inside(function)[0]);
    check_result(function, blocks_.inside(function)[0]->result);
    finish(routine_.body, *blocks_.inside(function)[0]);
    mark_tail_calls(routine_.body);
    return std::move(routine_);
  }

 private:
  struct Register {
    std::size_t depth;  ///< Of its sequence, in `open_`
    std::optional<std::size_t> last_read{};
  };

  Slot new_register(std::size_t depth) {
    registers_.push_back({depth});
    routine_.escapes.push_back(false);
    routine_.last_reads.push_back(0);
    defined_.resize(open_.size());
    return defined_[depth].emplace_back(static_cast<Slot>(registers_.size() - 1));
  }
  Slot define(const Expr& expr) { return slots_[id_of(expr)] = new_register(open_.size() - 1); }

  Slot slot_of(const Expr& expr) {
    if (const auto known = slots_.find(id_of(expr)); known != slots_.end()) {
      return known->second;
    }
    if (expr.kind() == ExprKind::global || expr.kind() == ExprKind::constructor) {
      return callables_.slots.at({expr.kind(), expr.name()});
    }
    if (expr.kind() == ExprKind::constant) {
      return slots_[id_of(expr)] = add_constant(program_, expr.tensor());
    }
    if (expr.node().is_kernel) {  // It is a value, and not only called.
      const Blocks own(expr);
      program_.routines.push_back(
          RoutineAssembler(program_, callables_, own, nullptr).run(expr, {}));
      return slots_[id_of(expr)] =
                 add_constant(program_, closure_value(program_.routines.size() - 1, {}));
    }
    captured.push_back(outer_->read(expr));
    return slots_[id_of(expr)] = routine_.captured.emplace_back(new_register(0));
  }

  /// A read inside a branch counts as one by the instruction that has the branch.
  Slot read(const Expr& expr, bool is_by_operation = false) {
    const Slot slot = slot_of(expr);
    if (const auto at = static_cast<std::size_t>(slot); slot >= 0) {
      Register& used = registers_[at];
      used.last_read = open_[used.depth]->instructions.size();
      routine_.last_reads[at] = ++reads_;
      const bool is_in_inner_branch = used.depth + 1 < open_.size();
      routine_.escapes[at] = routine_.escapes[at] || !is_by_operation || is_in_inner_branch;
    }
    return slot;
  }

  std::vector<Slot> read_all(std::span<const Expr> exprs) {
    return mapped(exprs, [&](const Expr& each) { return read(each); });
  }

  void append_steps(const Block& block) {
    for (std::size_t i = 0; i < block.steps.size(); ++i) {
      const auto& [expr, binds] = block.steps[i];
      if (binds) {
        for (const Promise& each : open_promises(expr)) {
          check(expr.value(), each.type, subject_for(expr.variable()), expr.span());
        }
        alias(expr.variable(), expr.value());
      } else if (expr.kind() == ExprKind::let) {
        append_steps(*blocks_.inside(expr)[0]);
        alias(expr, blocks_.inside(expr)[0]->result);
      } else if (!expr.node().is_kernel) {
        compute(expr,
                blocks_.is_only_bound(block, i) ? block.steps[i + 1].expr.variable() : Expr());
      }
    }
  }

  void append(Instruction instruction, const Span& span, Slot result) {
    instruction.span = span;
    instruction.result = result;
    instruction.reads = reads_;
    open_.back()->instructions.push_back(std::move(instruction));
  }

  void compute(const Expr& expr, const Expr& own_variable) {
    const bool is_call = expr.kind() == ExprKind::call;
    for (const Promise& each : is_call ? open_promises(expr) : std::vector<Promise>{}) {
      check(expr.children()[each.child], each.type, join({"argument ", each.child - 1}),
            expr.span());
    }
    Instruction instruction = instruction_for(expr, own_variable);
    append(std::move(instruction), expr.span(), define(expr));
    if (is_kernel_call(expr)) {
      check_result(expr.callee(), expr);
    } else if (is_call && callables_.need_checks) {
      check(expr, expr.checked_type(), "the result", expr.span());
    }
  }

  static std::string subject_for(const Expr& variable) {
    return join({"%", name_text(variable.name())});
  }

  const RoutineAssembler& outermost() const {
    return outer_ == nullptr ? *this : outer_->outermost();
  }

  void append_check(Check check, std::vector<Expr> values, const Span& span) {
    const bool has_symbols = !std::ranges::all_of(check.types, &Type::is_static);
    if (has_symbols && !check.finds_symbols && !outermost().symbols_.empty()) {
      values.push_back(outermost().symbol_values_);
    }
    check.symbols = outermost().symbols_;
    Instruction instruction{Opcode::check, read_all(values), program_.checks.size()};
    append(std::move(instruction), span,
           check.finds_symbols ? define(symbol_values_) : new_register(open_.size() - 1));
    program_.checks.push_back(std::move(check));
  }

  void check(const Expr& value, const Type& type, std::string subject, const Span& span) {
    if (states_extents(type)) {
      append_check({{type}, {std::move(subject)}}, {value}, span);
    }
  }

  void check_result(const Expr& function, const Expr& value) {
    for (const Promise& each : open_promises(function)) {
      check(value, each.type, "the result", function.span());
    }
  }

  /// A caller has checked each argument alone, but may not know that two must agree in a symbol.
  /// Data types such as lists are left to the caller, since a recursion would walk one again at
  /// each step.
  void check_parameters(const Expr& function) {
    Check check;
    for (const Expr& each : function.parameters()) {
      check.subjects.push_back(subject_for(each));
      check.types.push_back(rewrite(each.checked_type(), [&](const Type& part) {
        const bool is_skipped = part.kind() == TypeKind::data && !callables_.need_checks;
        return is_skipped ? tuple_type({}) : part;
      }));
    }
    if (outer_ == nullptr) {
      symbols_ = symbols_in(tuple_type(check.types));
      check.finds_symbols = !symbols_.empty();
    }
    if (check.finds_symbols ||
        (callables_.need_checks && std::ranges::any_of(check.types, states_extents))) {
      append_check(std::move(check), function.parameters(), function.span());
    }
  }

  void check_pattern(const Pattern& pattern, const Type& given) {
    if (const Expr& variable = pattern.variable;
        pattern.kind == PatternKind::variable && !implies(given, variable.checked_type())) {
      check(variable, variable.checked_type(), subject_for(variable), variable.span());
    }
    const std::vector<Type> fields =
        pattern.kind == PatternKind::constructor
            ? constructor_fields(program_.types, pattern.constructor, given)
            : given.children();
    for (std::size_t i = 0; i < pattern.fields.size(); ++i) {
      check_pattern(pattern.fields[i], fields[i]);
    }
  }

  void alias(const Expr& name, const Expr& value) {
    const Slot slot = slot_of(value);
    slots_[id_of(name)] = slot;
  }

  /// Closes the innermost open sequence.
  void finish(Sequence& sequence, const Block& block) {
    sequence.result = read(block.result);
    defined_.resize(open_.size());
    for (const Slot slot : defined_.back()) {
      const std::size_t last =
          registers_[static_cast<std::size_t>(slot)].last_read.value_or(SIZE_MAX);
      if (last < sequence.instructions.size()) {
        sequence.instructions[last].dying.push_back(slot);
      }
    }
    defined_.pop_back();
    open_.pop_back();
  }

  Instruction instruction_for(const Expr& expr, const Expr& own_variable) {
    if (expr.kind() == ExprKind::operator_call || is_kernel_call(expr)) {
      return operation(expr);
    }
    switch (expr.kind()) {
      case ExprKind::tuple:
        return {Opcode::tuple, read_all(expr.fields())};
      case ExprKind::projection:
        return {Opcode::project, {read(expr.subject())}, static_cast<std::size_t>(expr.index())};
      case ExprKind::function:
        return closure(expr, own_variable);
      case ExprKind::call:
        if (expr.callee().kind() == ExprKind::constructor) {
          return {Opcode::construct, read_all(expr.arguments()), 0, expr.callee().name()};
        }
        return {Opcode::call, read_all(expr.children())};
      default:
        return selection(expr);
    }
  }

  Instruction operation(const Expr& call) {
    Operation made = operation_for(call);
    Instruction instruction{Opcode::operation, {}, program_.operations.size()};
    for (std::size_t input = 0; const Expr& argument : call.arguments()) {
      if (argument.kind() == ExprKind::constant && made.inputs[input].is_static()) {
        made.constants[input] = argument.tensor();
      } else {
        instruction.operands.push_back(read(argument, true));
      }
      std::vector<Type> tensors;
      flatten(argument.checked_type(), tensors);
      input += tensors.size();
    }
    program_.operations.push_back(std::move(made));
    return instruction;
  }

  Instruction closure(const Expr& function, const Expr& own_variable) {
    RoutineAssembler inner(program_, callables_, blocks_, this);
    program_.routines.push_back(inner.run(function, own_variable));
    return {Opcode::closure, inner.captured, program_.routines.size() - 1};
  }

  Instruction selection(const Expr& expr) {
    const bool is_match = expr.kind() == ExprKind::match;
    Instruction instruction{is_match ? Opcode::match : Opcode::branch, {read(expr.children()[0])}};
    for (const Block* block : blocks_.inside(expr)) {
      Sequence branch{
          .instructions = {},
          .pattern = is_match ? expr.node().patterns[instruction.branches.size()] : Pattern{},
          .first_variable = static_cast<Slot>(registers_.size())};
      open_.push_back(&branch);
      std::vector<Expr> variables;
      append_variables(branch.pattern, variables);
      std::ranges::for_each(variables, [&](const Expr& each) { define(each); });
      check_pattern(branch.pattern, use_type(expr, 0));
      append_steps(*block);
      finish(branch, *block);
      instruction.branches.push_back(std::move(branch));
    }
    return instruction;
  }

  static void mark_tail_calls(Sequence& sequence) {
    if (!sequence.instructions.empty() && sequence.instructions.back().result == sequence.result) {
      Instruction& last = sequence.instructions.back();
      last.is_tail_call = last.opcode == Opcode::call;
      std::ranges::for_each(last.branches, mark_tail_calls);
    }
  }

  Program& program_;
  const Callables& callables_;
  const Blocks& blocks_;
  RoutineAssembler* outer_;
  Routine routine_;
  NodeMap<Slot> slots_;
  std::vector<Register> registers_;
  std::vector<Sequence*> open_;
  std::vector<std::vector<Slot>> defined_;  ///< By each of those
  std::size_t reads_ = 0;
  std::vector<std::string> symbols_;     ///< Of a global function's parameters
  Expr symbol_values_ = var("symbols");  ///< Stands for the tensor of their values
};

inline Routine routine_for(const Constructor& constructor) {
  Instruction make{.opcode = Opcode::construct, .constructor = constructor.name};
  while (make.operands.size() < constructor.fields.size()) {
    make.operands.push_back(static_cast<Slot>(make.operands.size() + 1));
  }
  return {{{make}, make.result}, {}, std::vector<bool>(make.operands.size() + 1, true)};
}

inline bool has_unproved_function_types(const Module& module) {
  bool has_any = false;
  for (const Definition& each : module) {
    graph::visit(each.function(), [&](const Expr& expr) {
      for (const Promise& promise : open_promises(expr)) {
        has_any = has_any || promise.type.node().has_functions;
      }
    });
  }
  return has_any;
}

/// Its operations cannot run yet. Requires: types have been inferred.
inline Program assemble(const Module& module) {
  Program program;
  program.types = data_types_of(module);
  program.limits = {PassContext::current().config<std::int64_t>(RecursionLimits::calls_option),
                    PassContext::current().config<std::int64_t>(RecursionLimits::bytes_option)};
  Callables callables{{}, has_unproved_function_types(module)};
  const auto add = [&](ExprKind kind, const std::string& name, Routine routine) {
    callables.slots[{kind, name}] =
        add_constant(program, closure_value(program.routines.size(), {}));
    program.routines.push_back(std::move(routine));
  };
  for (const Definition& each : module) {
    add(ExprKind::global, each.name(), {});
  }
  for (const TypeDefinition& type : module.types()) {
    std::ranges::for_each(type.constructors, [&](const Constructor& each) {
      add(ExprKind::constructor, each.name, routine_for(each));
    });
  }
  for (std::size_t next = 0; const Definition& each : module) {
    const Blocks blocks(each.function());
    program.routines[next++] =
        RoutineAssembler(program, callables, blocks, nullptr).run(each.function(), {});
  }
  program.main = program.constant(callables.slots.at({ExprKind::global, "main"}));
  find_returning_routines(program);
  return program;
}

}  // namespace weft::graph::detail
