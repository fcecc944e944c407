// Runs a pass: first the passes that it requires, and then the pass itself, between the hooks of
// the current context's instruments.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weft/module/structure.hpp>
#include <weft/pass/context.hpp>
#include <weft/pass/pass.hpp>
#include <weft/support/compiler.hpp>
#include <weft/support/registry.hpp>
#include <weft/text/print.hpp>

namespace weft::detail {

class NestedPass {
 public:
  explicit NestedPass(const std::string& name) {
    if (constexpr int deepest = 128; pass_depth == deepest) {
      throw_error({"passes are nested more than ", deepest, " deep", name.empty() ? "" : ", at ",
                   name, "; see that none requires or runs itself"});
    }
    ++pass_depth;
  }

  NestedPass(const NestedPass&) = delete;
  NestedPass& operator=(const NestedPass&) = delete;
  ~NestedPass() { --pass_depth; }
};

WEFT_API Registry<Pass>& pass_registry() {
  static Registry<Pass> registry("pass", [] {
    Registry<Pass>::Entries entries;
    for (const Pass& pass : built_in_passes()) {
      entries.emplace(pass.info().name, pass);
    }
    return entries;
  }());
  return registry;
}

/// Lowering takes its passes from their table, so another one under such a name would never run.
inline void check_not_built_in(std::string_view name) {
  for (const Pass& pass : built_in_passes()) {
    if (pass.info().name == name) {
      throw_error({"the pass ", name, " is one of lowering's, and stays registered; disable it ",
                   "in a PassContext, and add yours at a phase"});
    }
  }
}

}  // namespace weft::detail

namespace weft {

WEFT_API Pass::Pass(PassInfo info, Transform transform) {
  if (!transform) {
    detail::throw_error({"the pass ", info.name, " has an empty function"});
  }
  contents_ = std::make_shared<const Contents>(Contents{std::move(info), std::move(transform)});
}

WEFT_API Module Pass::operator()(const Module& module) const {
  return run(AnyModule(module), false).get<Module>();
}

WEFT_API AnyModule Pass::run(AnyModule module, bool is_needed) const {
  const auto& [info, transform] = *contents_;
  const PassContext& context = PassContext::current();
  const detail::NestedPass nested(info.name);
  for (const std::string& name : info.required) {
    if (context.is_disabled(name)) {
      detail::throw_error({"the pass ", name, " is disabled, but ", info.name, " requires it; ",
                           "disable both or neither"});
    }
    module = get_pass(name).run(module, true);
  }
  if (info.name.empty()) {
    return transform(module, context);
  }
  const detail::InstrumentCalls instruments(context, info);
  const bool can_be_vetoed = !is_needed && !info.is_essential && !context.is_required(info.name);
  if (can_be_vetoed && !instruments.all_allow(module)) {
    return module;
  }
  instruments.notify(&PassInstrument::run_before_pass, module);
  module = transform(module, context);
  instruments.notify(&PassInstrument::run_after_pass, module);
  return module;
}

WEFT_API Sequential::Sequential(PassInfo info, std::vector<Pass> passes)
    : Pass(std::move(info),
           [passes = std::move(passes)](AnyModule module, const PassContext& context) {
             for (const Pass& pass : passes) {
               if (context.is_enabled(pass.info())) {
                 module = pass(module);
               }
             }
             return module;
           }) {}

WEFT_API void register_pass(const Pass& pass, IfTaken if_taken) {
  detail::check_not_built_in(pass.info().name);
  detail::pass_registry().add(pass.info().name, pass, if_taken);
}

WEFT_API Pass get_pass(std::string_view name) { return detail::pass_registry().get(name); }
WEFT_API std::vector<std::string> list_passes() { return detail::pass_registry().names(); }

WEFT_API bool unregister_pass(std::string_view name) {
  detail::check_not_built_in(name);
  return detail::pass_registry().remove(name);
}

}  // namespace weft
