// Emits a function's body for a CPU, and outlines each parallel loop into a C++ function of its
// own.
//
//   parallel for i < n:      void weft_parallel_loop(int64_t begin, int64_t end, ...,
//     B[i] = A[i]        →       const float* __restrict A, float* __restrict B) {
//                              for (int64_t i = begin; i < end; ++i) { B[i] = A[i]; }
//                            }
//
// Each function takes the buffers and variables that it uses as parameters, which are the only
// place where g++ honours `__restrict`. That promise holds because the checked call refuses an
// output that overlaps another argument.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include <weft/emit/cpp_calls.hpp>
#include <weft/emit/cpp_expressions.hpp>
#include <weft/emit/cpp_interface.hpp>
#include <weft/emit/cpp_statements.hpp>
#include <weft/ir/function.hpp>
#include <weft/ir/visit.hpp>

namespace weft::detail {

class CppLoops {
 public:
  CppLoops(const Function& function, CppOperators& operators, CppCalls& calls)
      : program_(operators.program()),
        function_(function),
        operators_(operators),
        names_(operators.names()),
        calls_(calls) {}

  /// The functions so far, each after those that it calls.
  const std::string& text() const { return text_; }

  /// Defines `weft_compute`, and returns a call of it.
  std::string run() {
    Body body(*this, function_.body, Storage::workspace);
    body.statement(function_.body);
    return define("weft_compute", body,
                  {{"char* __restrict", "workspace"}, {"const weft_threads*", "threads"}});
  }

 private:
  struct Declaration {
    std::string type;
    std::string name;
  };

  class Body : public CppStatements {
   public:
    /// It starts with the offsets of the buffers in `root` that have this `storage`.
    Body(CppLoops& owner, StmtId root, Storage storage)
        : CppStatements(owner.operators_, "#pragma GCC unroll"), owner_(owner) {
      names().enter_function();
      find_offsets(root, storage);
    }

   private:
    WEFT_NOINLINE void parallel_loop(StmtId id) override {
      const StmtNode& node = program()[id];
      const std::string extent = expression(node.extent());
      Body body(owner_, node.body(), Storage::task_workspace);
      body.for_loop(node, "begin", "end");
      const std::string call = owner_.define(
          names().fresh("weft_parallel_loop"), body,
          {{"int64_t", "begin"}, {"int64_t", "end"}, {"char* __restrict", "scratch"}});
      lines.open({owner_.operators_.prelude().parallel_for(), "(threads, ", extent,
                  ", [&](int64_t begin, int64_t end, char* scratch)"});
      lines.add({call, ";"});
      lines.close("});");
    }

    bool may_be_vectorized() const override { return true; }

    WEFT_NOINLINE void allocate(BufferId id) override {
      const Buffer& buffer = program()[id];
      const char* type = c_type(buffer.type);
      if (buffer.storage == Storage::stack) {
        lines.add({"alignas(", scratch_alignment, ") ", type, " ", names().bind(id), "[",
                   greater(program()[buffer.size].bits(), 1), "];"});
        return;
      }
      const char* part = buffer.storage == Storage::workspace ? "workspace" : "scratch";
      lines.add({type, "* const ", names().bind(id), " = (", type, "*)__builtin_assume_aligned(&",
                 part, "[", offset_of(id), "], ", scratch_alignment, ");"});
    }

    WEFT_NOINLINE void leaf_statement(const StmtNode& node) override {
      if (node.kind == StmtKind::store) {
        lines.add({expressions().store(node), ";"});
      } else if (node.kind == StmtKind::call) {
        owner_.calls_.write(node, expressions(), lines);
      } else if (node.kind == StmtKind::prefetch) {
        lines.add({"__builtin_prefetch(", owner_.calls_.address(node.target, expressions()), ");"});
      } else {
        lines.add({CppAccesses::fence(owner_.operators_.prelude()), "();"});
      }
    }

    CppLoops& owner_;
  };

  /// Emits `body` as a function that takes `all` and then its free variables. Returns a call of it.
  std::string define(const std::string& name, const Body& body, std::vector<Declaration> all) {
    for (const Identifiers::Symbol& symbol : names_.leave_function()) {
      const auto* buffer = std::get_if<BufferId>(&symbol);
      all.push_back({buffer != nullptr ? pointer_type(program_, function_, *buffer) + " __restrict"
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
  CppOperators& operators_;
  Identifiers& names_;
  CppCalls& calls_;
  std::string text_;
};

}  // namespace weft::detail
