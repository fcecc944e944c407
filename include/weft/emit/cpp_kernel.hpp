// Emits one lowered function as a C++ namespace that holds:
//
//   namespace op { ... }          the helpers that it uses
//   weft_compute(...)             its body, after a function for each parallel loop
//   weft_run(arguments, ...)      unpacks the arguments, and calls that
//   weft_measure(arguments, ...)  checks the requirements, and sizes the workspace
//   const weft_kernel ...         the descriptor, through which callers find the last two
#pragma once

#include <string>

#include <weft/abi/argument.hpp>
#include <weft/abi/c_interface.hpp>
#include <weft/emit/c_declarations.hpp>
#include <weft/emit/cpp_loops.hpp>
#include <weft/module/module.hpp>

namespace weft::detail {

class CppKernel {
 public:
  /// `symbol` is an identifier.
  CppKernel(const LoweredFunction& function, std::string symbol, Linking linking)
      : function_(function),
        code_(function.code),
        locked_(function.program.lock()),
        symbol_(std::move(symbol)),
        calls_(program_, code_.body, linking, prelude_, names_) {}

  std::string text() {
    Lines entries;
    run(entries);
    entries.add({});
    interface_.measure(entries);
    entries.add({});
    interface_.parameters(entries);
    const Target& target = function_.target;
    const std::string space = "weft_function_" + symbol_;
    return join({calls_.declarations(),
                 "// ",
                 symbol_,
                 ", for vectors of ",
                 target.vector_bytes,
                 " bytes",
                 c::describe_features(target),
                 ".\nnamespace ",
                 space,
                 " {\nnamespace {\n\n",
                 prelude_.section(),
                 loops_.text(),
                 entries.text(),
                 "\n}  // namespace\n\nWEFT_EXPORT const weft_kernel ",
                 symbol_,
                 c::descriptor_suffix,
                 " = {\n    WEFT_INTERFACE_VERSION, ",
                 target.vector_bytes,
                 ", ",
                 c::features_of(target),
                 ", ",
                 traits(),
                 ", ",
                 code_.parameters.size(),
                 ", weft_parameters, weft_measure, weft_run};\n\n}  // namespace ",
                 space,
                 "\n"});
  }

 private:
  std::int32_t traits() const {
    const std::int32_t parallel = has_parallel_loop(program_, code_.body) ? c::parallel_trait : 0;
    const std::int32_t unaliased = code_.assumes_no_aliasing ? c::unaliased_trait : 0;
    return parallel | unaliased;
  }

  void run(Lines& lines) {
    lines.open(
        {"void weft_run(const weft_tensor* arguments, char* workspace, const weft_threads* "
         "threads)"});
    interface_.enter(lines);
    lines.add({"const uint32_t weft_flushed = weft_keep_subnormals();"});
    lines.add({loops_.run(), ";"});
    lines.add({"weft_flush_again(weft_flushed);"});
    lines.close();
  }

  const LoweredFunction& function_;
  const Function& code_;
  LockedProgram locked_;
  const Program& program_ = *locked_;
  std::string symbol_;
  CppPrelude prelude_;
  Identifiers names_{
      program_,
      {"arguments", "begin", "bytes", "end", "message", "op", "scratch", "threads", "workspace"}};
  CppCalls calls_;
  CppOperators operators_{program_, prelude_, names_};
  CppInterface interface_{code_, operators_};
  CppLoops loops_{code_, operators_, calls_};
};

}  // namespace weft::detail
