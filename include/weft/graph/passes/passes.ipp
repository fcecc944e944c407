// Wraps each graph transformation as a `Pass`, with its level and its prerequisites, and registers
// it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <weft/graph/extend/custom.hpp>
#include <weft/graph/extend/gradient.hpp>
#include <weft/graph/passes/common_subexpressions.hpp>
#include <weft/graph/passes/dead_code.hpp>
#include <weft/graph/passes/defunctionalize.hpp>
#include <weft/graph/passes/fold_constants.hpp>
#include <weft/graph/passes/fuse.hpp>
#include <weft/graph/passes/passes.hpp>
#include <weft/graph/passes/split_args.hpp>
#include <weft/graph/run/program.hpp>
#include <weft/pass/context.hpp>

namespace weft::graph {
namespace detail {

inline constexpr const char* argument_limit_option = "graph.argument_limit";

inline PassInfo after_types(std::string name, int opt_level) {
  return {std::move(name), opt_level, {"InferType"}};
}

inline Pass on_functions(PassInfo info, Expr (*change)(const Expr&)) {
  return module_pass<Module>(std::move(info),
                             [=](const Module& module) { return map_functions(module, change); });
}

inline Pass with_limit(PassInfo info, std::optional<std::int64_t> given,
                       Module (*change)(const Module&, std::int64_t)) {
  const auto checked = [name = info.name](std::int64_t limit) {
    if (limit == 1 || limit == 2) {
      throw_error({name, ": a limit of ", limit,
                   " leaves no room for two inputs and an output; give 3 or more, or 0 for none"});
    }
    return limit;
  };
  checked(given.value_or(0));
  return module_pass<Module>(
      std::move(info), [=](const Module& module, const PassContext& context) {
        return change(module,
                      checked(given.value_or(context.config<std::int64_t>(argument_limit_option))));
      });
}

inline Module fuse(const Module& module, std::int64_t limit) {
  return map_functions(module,
                       [&](const Expr& function) { return OperatorFuser(function, limit).run(); });
}

inline Expr to_a_normal_form(const Expr& function) { return ANormalForm(function).run(); }

inline Module defunctionalize(const Module& module) {
  return infer_types(
      Defunctionalizer(infer_types(map_functions(reachable_part(module), to_a_normal_form))).run());
}

WEFT_API bool register_passes() {
  static const bool are_registered = [] {
    register_config(argument_limit_option, std::int64_t{0},
                    "The most arguments that a kernel of a graph may have; 0 for no limit.");
    register_config(RecursionLimits::calls_option, RecursionLimits{}.calls,
                    "The most calls of a graph's functions that may be in progress.");
    register_config(RecursionLimits::bytes_option, RecursionLimits{}.bytes,
                    "The most bytes that a deep recursion in a graph may hold.");
    for (const Pass& pass : std::initializer_list<Pass>{
             InferType(), AnnotateSpans(), ToANormalForm(), ToGraphNormalForm(), FoldConstant(),
             DeadCodeElimination(), RemoveUnusedFunctions(), EliminateCommonSubexpr(), FuseOps(),
             SplitArgs(), Defunctionalization(), FlattenCustomOps(), Gradient()}) {
      register_pass(pass);
    }
    return true;
  }();
  return are_registered;
}

}  // namespace detail

WEFT_API InferType::InferType() : Pass(module_pass<Module>({"InferType"}, detail::infer_types)) {}

WEFT_API AnnotateSpans::AnnotateSpans()
    : Pass(module_pass<Module>({"AnnotateSpans"}, detail::with_spans)) {}

WEFT_API ToANormalForm::ToANormalForm()
    : Pass(detail::on_functions({"ToANormalForm", 1}, detail::to_a_normal_form)) {}

WEFT_API ToGraphNormalForm::ToGraphNormalForm()
    : Pass(detail::on_functions(detail::after_types("ToGraphNormalForm", 1),
                                detail::to_graph_normal_form)) {}

WEFT_API FoldConstant::FoldConstant()
    : Pass(detail::on_functions(detail::after_types("FoldConstant", 2), [](const Expr& function) {
        return detail::ConstantFolder(function).run();
      })) {}

WEFT_API DeadCodeElimination::DeadCodeElimination()
    : Pass(detail::on_functions(detail::after_types("DeadCodeElimination", 1),
                                detail::eliminate_dead_code)) {}

WEFT_API RemoveUnusedFunctions::RemoveUnusedFunctions()
    : Pass(module_pass<Module>(detail::after_types("RemoveUnusedFunctions", 0),
                               detail::reachable_part)) {}

WEFT_API EliminateCommonSubexpr::EliminateCommonSubexpr()
    : Pass(detail::on_functions(
          detail::after_types("EliminateCommonSubexpr", 2),
          [](const Expr& function) { return detail::CommonSubexpressions(function).run(); })) {}

WEFT_API FuseOps::FuseOps()
    : Pass(detail::with_limit(detail::after_types("FuseOps", 1), {}, detail::fuse)) {}
WEFT_API FuseOps::FuseOps(std::int64_t limit)
    : Pass(detail::with_limit(detail::after_types("FuseOps", 1), limit, detail::fuse)) {}

WEFT_API SplitArgs::SplitArgs() : Pass(detail::with_limit({"SplitArgs"}, {}, detail::split_args)) {}
WEFT_API SplitArgs::SplitArgs(std::int64_t limit)
    : Pass(detail::with_limit({"SplitArgs"}, limit, detail::split_args)) {}

WEFT_API Defunctionalization::Defunctionalization()
    : Pass(module_pass<Module>(detail::after_types("Defunctionalization", 0),
                               detail::defunctionalize)) {}

WEFT_API Module run_pass(std::string_view name, const Module& module) {
  detail::register_passes();
  return get_pass(name)(module);
}

}  // namespace weft::graph
