// Implements `PatternPass` and the global list of them. A pass is checked as it is made: its
// replacement may use only the patterns that every match binds.
#pragma once

#include <algorithm>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include <weft/graph/extend/rewriter.hpp>
#include <weft/graph/passes/passes.hpp>

namespace weft::graph {
namespace detail {

struct SharedPatternSettings {
  std::mutex mutex;
  PatternSettings settings;
};

inline SharedPatternSettings& shared_pattern_settings() {
  static SharedPatternSettings shared;
  return shared;
}

/// Returns what `change` does, which has the settings to itself.
template <std::invocable<PatternSettings&> Change>
auto with_pattern_settings(const Change& change) {
  const std::scoped_lock lock(shared_pattern_settings().mutex);
  return change(shared_pattern_settings().settings);
}

WEFT_API PatternSettings pattern_settings() {
  return with_pattern_settings([](const PatternSettings& settings) { return settings; });
}

using PatternSet = std::set<const PatternNode*>;

/// Those that every match of `pattern` binds.
inline PatternSet bound_by(const pattern::Pattern& pattern) {
  const PatternNode& node = pattern.node();
  if (node.kind == Kind::new_tensor || node.kind == Kind::new_parameter) {
    throw_error({"new_tensor and new_parameter match nothing; they are for the replacement"});
  }
  PatternSet bound;
  for (bool is_first = true; const pattern::Pattern& part : node.parts) {
    PatternSet own = bound_by(part);
    if (node.kind == Kind::one_of && !std::exchange(is_first, false)) {
      std::erase_if(bound, [&](const PatternNode* each) { return !own.contains(each); });
    } else if (node.kind != Kind::none_of) {
      bound.merge(own);
    }
  }
  bound.insert(&node);
  return bound;
}

inline void check_bound(const pattern::Pattern& replacement, const PatternSet& bound,
                        bool is_callee = false) {
  const PatternNode& node = replacement.node();
  if (bound.contains(&node) || node.tensor || (is_callee && node.kind == Kind::op)) {
    return;
  }
  if (node.kind != Kind::call && node.kind != Kind::tuple && node.kind != Kind::field &&
      node.kind != Kind::outputs) {
    throw_error(
        {"the replacement has a pattern that a match may leave unbound; use only those that all "
         "choices of the pattern have"});
  }
  for (const pattern::Pattern& part : node.parts) {
    check_bound(part, bound, node.kind == Kind::call && &part == node.parts.data());
  }
}

/// Returns `action()`, and puts the name of the pass before what that throws.
template <std::invocable Action>
auto in_pass(const std::string& name, const Action& action) {
  const std::string blame = "the pattern pass " + name + ": ";
  try {
    return action();
  } catch (const SourceError& error) {
    throw SourceError(error.span(), blame + error.message());
  } catch (const Error& error) {
    throw_error({blame, error.what()});
  }
}

inline Module rewrite_module(const Module& module, const pattern::Pattern& pattern,
                             const Replacement& replacement, bool runs_once) {
  const std::vector<pattern::Pattern> shared_parameters = with_pattern_settings(
      [](const PatternSettings& settings) { return settings.shared_parameters; });
  Module changed = module;
  bool has_changed = false;
  bool needs_inference = false;
  for (const Definition& each : module) {
    Rewriter rewriter(pattern, replacement, shared_parameters, each);
    const Expr function = rewriter.run(runs_once);
    has_changed = has_changed || !function.same_as(each.function());
    needs_inference = needs_inference || rewriter.replacer.needs_inference;
    changed.replace(each.with_function(function));
  }
  const bool renorms =
      with_pattern_settings([](const PatternSettings& settings) { return settings.renorms; });
  const bool infers_again = needs_inference || (has_changed && renorms);
  return infers_again ? InferType()(changed) : changed;
}

inline Pass pattern_pass(const std::string& name, const pattern::Pattern& pattern,
                         const Replacement& replacement, bool runs_once) {
  register_passes();
  in_pass(name, [&] {
    const PatternSet bound = bound_by(pattern);
    const auto count = [](const pattern::Pattern& each) {
      return each.node().kind == Kind::outputs ? each.node().parts.size() : 0;
    };
    if (const auto* given = std::get_if<pattern::Pattern>(&replacement)) {
      check_bound(*given, bound);
      if (count(*given) != count(pattern)) {
        throw_error({"the pattern and the replacement must have the same number of outputs"});
      }
    } else if (!std::get<1>(replacement)) {
      throw_error({"the replacement is an empty function"});
    }
  });
  return module_pass<Module>(
      {name, 0, {"FlattenCustomOps", "InferType"}}, [=](const Module& module) {
        return in_pass(name,
                       [&] { return rewrite_module(module, pattern, replacement, runs_once); });
      });
}

inline void check_new_parameter(const pattern::Pattern& parameter) {
  if (parameter.node().kind != Kind::new_parameter) {
    throw_error({"only a pattern from new_parameter can be shared, or stop being so"});
  }
}

}  // namespace detail

WEFT_API PatternPass::PatternPass(const std::string& name, const pattern::Pattern& pattern,
                                  const Replacement& replacement, PatternOptions options)
    : Pass(detail::pattern_pass(name, pattern, replacement, options.run_only_once)),
      options_(options) {}

WEFT_API PatternPass register_pass(const PatternPass& pass) {
  return detail::with_pattern_settings([&](detail::PatternSettings& settings) {
    weft::register_pass(pass);
    return settings.passes.emplace_back(pass);
  });
}

WEFT_API bool unregister_pass(std::string_view name) {
  return detail::with_pattern_settings([&](detail::PatternSettings& settings) {
    const bool is_known = std::erase_if(settings.passes, [&](const Pass& each) {
                            return each.info().name == name;
                          }) > 0;
    if (is_known) {
      weft::unregister_pass(name);
    }
    return is_known;
  });
}

WEFT_API bool unregister_pass(const PatternPass& pass) {
  // Copies share their information, so another pass that has taken the name is left alone.
  const auto is_it = [&](const Pass& each) { return &each.info() == &pass.info(); };
  return std::ranges::any_of(detail::pattern_settings().passes, is_it) &&
         unregister_pass(pass.info().name);
}

WEFT_API void gen_new_parameter(const pattern::Pattern& parameter) {
  detail::check_new_parameter(parameter);
  detail::with_pattern_settings(
      [&](detail::PatternSettings& settings) { settings.shared_parameters.push_back(parameter); });
}

WEFT_API void cancel_new_parameter(const pattern::Pattern& parameter) {
  detail::check_new_parameter(parameter);
  detail::with_pattern_settings([&](detail::PatternSettings& settings) {
    std::erase_if(settings.shared_parameters,
                  [&](const auto& each) { return &each.node() == &parameter.node(); });
  });
}

WEFT_API void set_renorm(bool is_on) {
  detail::with_pattern_settings(
      [&](detail::PatternSettings& settings) { settings.renorms = is_on; });
}

WEFT_API void set_reopt(bool is_on) {
  detail::with_pattern_settings(
      [&](detail::PatternSettings& settings) { settings.reoptimizes = is_on; });
}

}  // namespace weft::graph
