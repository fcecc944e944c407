// The pass manager, after TVM's: `Pass`, `Sequential`, module and function passes, and the registry
// of passes by name.
#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/pass/any_module.hpp>
#include <weft/support/if_taken.hpp>

namespace weft {

class Module;
class PassContext;

struct PassInfo {
  std::string name{};
  int opt_level = 0;                    ///< The lowest at which a `Sequential` runs it
  std::vector<std::string> required{};  ///< Registered passes that run before it, in this order
  bool is_essential = false;            ///< It runs at any level, and nothing may stop it.
};

/// Immutable, and cheap to copy.
class Pass {
 public:
  using Transform = std::function<AnyModule(const AnyModule&, const PassContext&)>;

  /// Instruments do not see a pass that has no name.
  Pass(PassInfo info, Transform transform);

  const PassInfo& info() const& { return contents_->info; }
  PassInfo info() const&& { return contents_->info; }

  /// Runs it in the current context, whatever its level and its disabled passes.
  AnyModule operator()(const AnyModule& module) const { return run(module, false); }

  Module operator()(const Module& module) const;

  template <IrModule M>
  M operator()(const M& module) const {
    return run(AnyModule(module), false).get<M>();
  }

 private:
  struct Contents {
    PassInfo info;
    Transform transform;
  };

  /// `is_needed` says that another pass requires this one, so that no instrument can veto it.
  AnyModule run(AnyModule module, bool is_needed) const;

  std::shared_ptr<const Contents> contents_;
};

/// Runs in order those of its passes that the context enables. With a name, instruments see it as
/// a pass around those.
class Sequential : public Pass {
 public:
  Sequential(PassInfo info, std::vector<Pass> passes);
  explicit Sequential(std::vector<Pass> passes) : Sequential(PassInfo{}, std::move(passes)) {}
  Sequential(std::initializer_list<Pass> passes) : Sequential(PassInfo{}, passes) {}
};

namespace detail {

template <class F, class T>
concept Transforms =
    std::copy_constructible<F> && (std::is_invocable_r_v<T, F&, const T&, const PassContext&> ||
                                   std::is_invocable_r_v<T, F&, const T&>);

template <class T, Transforms<T> F>
T transformed(F& transform, const T& unit, const PassContext& context) {
  if constexpr (std::invocable<F&, const T&, const PassContext&>) {
    return transform(unit, context);
  } else {
    return transform(unit);
  }
}

/// This is `range_value_t`, whose header takes a tenth of a second to parse.
template <class M>
using FunctionOf = std::iter_value_t<decltype(std::ranges::begin(std::declval<M&>()))>;

/// A range of functions that have names.
template <class M>
concept ModuleOfFunctions = IrModule<M> && requires(M& module, const FunctionOf<M>& function) {
  module.replace(function);
  { function.name() } -> std::convertible_to<std::string_view>;
};

/// How many passes are running on this thread, one inside another.
inline thread_local int pass_depth = 0;

/// The passes of lowering, which are always registered.
std::vector<Pass> built_in_passes();

}  // namespace detail

/// `transform` takes a module, and the context after it if it likes, and returns a module.
template <IrModule M = Module, detail::Transforms<M> F>
Pass module_pass(PassInfo info, F transform) {
  if (info.name.empty()) {
    detail::throw_error({"a pass needs a name, as in module_pass({\"name\"}, transform)"});
  }
  auto erased = [name = info.name, transform = std::move(transform)](
                    const AnyModule& any, const PassContext& context) mutable {
    const M* module = any.get_if<M>();
    if (module == nullptr) {
      detail::throw_error({"the pass ", name, " is for another type of module than it is given"});
    }
    return AnyModule(detail::transformed(transform, *module, context));
  };
  return {std::move(info), std::move(erased)};
}

/// As above, for each function of a module.
template <detail::ModuleOfFunctions M = Module, detail::Transforms<detail::FunctionOf<M>> F>
Pass function_pass(PassInfo info, F transform) {
  auto on_each = [name = info.name, transform = std::move(transform)](
                     const M& module, const PassContext& context) mutable {
    M result = module;
    for (const auto& function : module) {
      const auto changed = detail::transformed(transform, function, context);
      if (changed.name() != function.name()) {
        detail::throw_error({"the function pass ", name, " renames ", function.name(), " to ",
                             changed.name(), "; only a module pass may"});
      }
      result.replace(changed);
    }
    return result;
  };
  return weft::module_pass<M>(std::move(info), std::move(on_each));
}

/// Under its own name.
void register_pass(const Pass& pass, IfTaken if_taken = IfTaken::refuse);

/// Throws if there is none, and names the nearest.
Pass get_pass(std::string_view name);

std::vector<std::string> list_passes();

/// Returns whether there was one.
bool unregister_pass(std::string_view name);

}  // namespace weft
