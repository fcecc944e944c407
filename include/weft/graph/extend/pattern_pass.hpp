// Passes that replace what a pattern matches, and the list of those that each build runs.
#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <weft/graph/extend/pattern.hpp>
#include <weft/pass/pass.hpp>

namespace weft::graph {

/// A pattern; or a function of the match, which returns an empty `Expr` to leave it alone, and a
/// tuple for several outputs.
using Replacement = std::variant<pattern::Pattern, std::function<Expr(const pattern::Match&)>>;

struct PatternOptions {
  bool run_only_once = false;  ///< By default it runs until nothing changes.
  bool requires_grad = true;   ///< Whether `build` runs it before differentiation, or after
};

class PatternPass : public Pass {
 public:
  /// Throws `Error` if the replacement has a pattern that no match would bind.
  PatternPass(const std::string& name, const pattern::Pattern& pattern,
              const Replacement& replacement, PatternOptions options = {});

  const PatternOptions& options() const& { return options_; }

  // A temporary gives copies, since a reference would outlive it.
  PatternOptions options() const&& { return options(); }

 private:
  PatternOptions options_;
};

/// Puts it into every later `build`, after those that are there, and into the registry of passes.
PatternPass register_pass(const PatternPass& pass);
inline PatternPass register_pass(const std::string& name, const pattern::Pattern& pattern,
                                 const Replacement& replacement, PatternOptions options = {}) {
  return register_pass(PatternPass(name, pattern, replacement, options));
}

// Both return whether there was one.
bool unregister_pass(std::string_view name);
bool unregister_pass(const PatternPass& pass);

/// From now on, all matches of all passes in a module share one parameter for this `new_parameter`.
void gen_new_parameter(const pattern::Pattern& parameter);
void cancel_new_parameter(const pattern::Pattern& parameter);

// Both are on at first.
/// Whether `InferType` follows a rewrite. If not, what uses a replacement keeps its old type.
void set_renorm(bool is_on);
/// Whether `build` simplifies the module again after a rewrite.
void set_reopt(bool is_on);

namespace detail {

/// What these functions have set, at one moment.
struct PatternSettings {
  std::vector<PatternPass> passes;
  std::vector<pattern::Pattern> shared_parameters;
  bool renorms = true;
  bool reoptimizes = true;
};

PatternSettings pattern_settings();

}  // namespace detail
}  // namespace weft::graph
