// Translates a function's body to C++ functions: one for the whole, and one for each parallel loop.
// Parameters are the only place where g++ can be told that pointers do not alias.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include <weft/emit/cpp_calls.hpp>
#include <weft/emit/cpp_expressions.hpp>
#include <weft/ir/function.hpp>
#include <weft/ir/visit.hpp>

namespace weft::detail {

class CppLoops {
 public:
  CppLoops(const Program& program, const Function& function, CppPrelude& prelude,
           Identifiers& names, CppCalls& calls)
      : program_(program), function_(function), prelude_(prelude), names_(names), calls_(calls) {}

  /// The functions so far, each after those that it calls.
  const std::string& text() const { return text_; }

  /// Defines `weft_compute`, and returns a call of it.
  std::string run() {
    Body body(*this, function_.body, Storage::workspace);
    body.statement(function_.body);
    return define("weft_compute", body,
                  {{"char* __restrict", "workspace"}, {"const weft_threads*", "threads"}});
  }

  /// The type of a pointer to `buffer`.
  std::string pointer_type(BufferId buffer) const {
    bool is_input = false;
    for (const Parameter& parameter : function_.parameters) {
      is_input = is_input || (parameter.buffer == buffer && parameter.kind == ParameterKind::input);
    }
    return join({is_input ? "const " : "", c_type(program_[buffer].type), "*"});
  }

 private:
  struct Declaration {
    std::string type;
    std::string name;
  };

  /// The statements of one C++ function.
  class Body {
   public:
    /// It starts with the offsets of the buffers in `root` that have this `storage`.
    Body(CppLoops& owner, StmtId root, Storage storage)
        : owner_(owner), program_(owner.program_), names_(owner.names_) {
      names_.enter_function();
      std::vector<BufferId> buffers;
      for (const BufferId buffer : scratch_buffers(program_, root)) {
        if (program_[buffer].storage == storage) {
          buffers.push_back(buffer);
          expression_.expect(program_[buffer].offset);
        }
      }
      for (const BufferId buffer : buffers) {
        offsets_[buffer] = expression_(program_[buffer].offset);
      }
      expression_.forget();
    }

    Lines lines;

    void statement(StmtId id) {
      const StmtNode& node = program_[id];
      switch (node.kind) {
        case StmtKind::block:
          for (const StmtId child : node.children) {
            member(child);
          }
          break;
        case StmtKind::loop:
          node.loop_kind == LoopKind::parallel ? parallel_loop(node) : loop(node);
          break;
        case StmtKind::branch:
          branch(node);
          break;
        case StmtKind::let:
          let(node);
          statement(node.body());
          break;
        case StmtKind::allocate:
          for (const BufferId buffer : node.buffers) {
            allocate(buffer);
          }
          statement(node.body());
          break;
        case StmtKind::annotation:
          statement(node.body());
          break;
        default:
          action(node);
          break;
      }
    }

    void count(const StmtNode& loop, const std::string& begin, const std::string& end) {
      const std::string var = names_.bind(loop.var);
      lines.open({"for (int64_t ", var, " = ", begin, "; ", var, " < ", end, "; ++", var, ")"});
      statement(loop.body());
      lines.close();
    }

   private:
    /// An allocation gets braces, so that its stack is free again after it.
    void member(StmtId id) {
      StmtId inner = id;
      while (program_[inner].kind == StmtKind::let ||
             program_[inner].kind == StmtKind::annotation) {
        inner = program_[inner].body();
      }
      const bool allocates = program_[inner].kind == StmtKind::allocate;
      if (allocates) {
        lines.open({});
      }
      statement(id);
      if (allocates) {
        lines.close();
      }
    }

    WEFT_NOINLINE void let(const StmtNode& node) {
      const std::string value = expression_(node.value());
      const Var& var = program_[node.var];
      lines.add({"const ", owner_.prelude_.type(var.type, var.lanes), " ", names_.rebind(node.var),
                 " = ", value, ";"});
    }

    void loop(const StmtNode& node) {
      std::string end = expression_(node.extent());
      if (program_[node.extent()].depth > 0 || program_[node.extent()].reads) {
        const std::string name = names_.fresh(names_.bind(node.var) + "_end");
        lines.add({"const int64_t ", name, " = ", end, ";"});
        end = name;
      }
      if (node.loop_kind == LoopKind::unrolled) {
        lines.add({"#pragma GCC unroll ", end});
      }
      count(node, "0", end);
    }

    WEFT_NOINLINE void parallel_loop(const StmtNode& node) {
      const std::string extent = expression_(node.extent());
      Body body(owner_, node.body(), Storage::task_workspace);
      body.count(node, "begin", "end");
      const std::string call = owner_.define(
          names_.fresh("weft_parallel_loop"), body,
          {{"int64_t", "begin"}, {"int64_t", "end"}, {"char* __restrict", "scratch"}});
      lines.open({owner_.prelude_.parallel_for(), "(threads, ", extent,
                  ", [&](int64_t begin, int64_t end, char* scratch)"});
      lines.add({call, ";"});
      lines.close("});");
    }

    void branch(const StmtNode& node) {
      lines.open({"if (", expression_(node.condition()), ")"});
      statement(node.body());
      if (node.otherwise() != StmtId::none) {
        lines.otherwise();
        statement(node.otherwise());
      }
      lines.close();
    }

    WEFT_NOINLINE void allocate(BufferId id) {
      const Buffer& buffer = program_[id];
      const char* type = c_type(buffer.type);
      if (buffer.storage == Storage::stack) {
        lines.add({"alignas(", scratch_alignment, ") ", type, " ", names_.bind(id), "[",
                   greater(program_[buffer.size].bits(), 1), "];"});
        return;
      }
      const char* part = buffer.storage == Storage::workspace ? "workspace" : "scratch";
      lines.add({type, "* const ", names_.bind(id), " = (", type, "*)__builtin_assume_aligned(&",
                 part, "[", offsets_.at(id), "], ", scratch_alignment, ");"});
    }

    /// A statement that has no body.
    WEFT_NOINLINE void action(const StmtNode& node) {
      if (node.kind == StmtKind::store) {
        lines.add({expression_.store(node), ";"});
      } else if (node.kind == StmtKind::call) {
        owner_.calls_.write(node, expression_, lines);
      } else if (node.kind == StmtKind::prefetch) {
        lines.add({"__builtin_prefetch(", owner_.calls_.address(node.target, expression_), ");"});
      } else {
        lines.add({CppAccesses::fence(owner_.prelude_), "();"});
      }
    }

    CppLoops& owner_;
    const Program& program_;
    Identifiers& names_;
    CppExpressions expression_{program_, owner_.prelude_, names_, lines};
    std::map<BufferId, std::string> offsets_;
  };

  /// Ends `body`, whose parameters are `all` and whatever else it uses. Returns a call of it.
  std::string define(const std::string& name, const Body& body, std::vector<Declaration> all) {
    for (const Identifiers::Symbol& symbol : names_.leave_function()) {
      const auto* buffer = std::get_if<BufferId>(&symbol);
      all.push_back({buffer != nullptr ? pointer_type(*buffer) + " __restrict"
                                       : c_type(program_[std::get<VarId>(symbol)].type),
                     names_.use(symbol)});
    }
    std::vector<std::string> parameters;
    std::vector<std::string> arguments;
    for (const Declaration& each : all) {
      parameters.push_back(each.type + ' ' + each.name);
      arguments.push_back(each.name);
    }
    Lines function;
    function.add({"__attribute__((noinline))"});
    function.open({"void ", name, "(", comma_separated(parameters), ")"});
    function.append(body.lines);
    function.close();
    text_ += function.text() + '\n';
    return name + '(' + comma_separated(arguments) + ')';
  }

  const Program& program_;
  const Function& function_;
  CppPrelude& prelude_;
  Identifiers& names_;
  CppCalls& calls_;
  std::string text_;
};

}  // namespace weft::detail
