// A whole program: data types, and functions that can call each other.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/graph/expr.hpp>

namespace weft::graph {

struct Constructor {
  std::string name;
  std::vector<Type> fields{};
};

struct TypeDefinition {
  std::string name;
  std::vector<Type> parameters{};  ///< From `type_parameter`
  std::vector<Constructor> constructors{};
};

/// A function of a module.
class Definition {
 public:
  /// Throws `Error` unless `function` is one.
  Definition(std::string name, Expr function);

  const std::string& name() const& { return name_; }
  const Expr& function() const& { return function_; }
  Definition with_function(Expr function) const { return {name_, std::move(function)}; }

  // A temporary gives copies, since a reference would outlive it.
  std::string name() const&& { return name(); }
  Expr function() const&& { return function(); }

 private:
  std::string name_;
  Expr function_;
};

/// It has value semantics, and is a range of its functions, in the order in which they were added.
class Module {
 public:
  Module() = default;
  /// A module whose `@main` is `expr`, if that is a function with no free variables. Otherwise
  /// `@main` takes the free variables as its parameters, and returns `expr`.
  explicit Module(const Expr& expr);

  // A name that is taken is an error. Types and constructors are in one namespace, but a
  // constructor can have the name of its own type.
  void add(const std::string& name, const Expr& function);
  void add(TypeDefinition type);
  /// Adds each definition of `other` whose name is not taken.
  void add_missing(const Module& other);

  // These throw `Error` if there is none.
  void replace(const Definition& definition);
  void remove(std::string_view name);
  const Expr& function(std::string_view name = "main") const&;
  const TypeDefinition& type(std::string_view name) const&;
  /// The type that has this constructor.
  const TypeDefinition& type_of_constructor(std::string_view name) const&;
  const Constructor& constructor(std::string_view name) const&;

  bool has_function(std::string_view name) const { return function_places_.contains(name); }
  bool has_type(std::string_view name) const { return type_places_.contains(name); }
  bool has_constructor(std::string_view name) const { return constructor_places_.contains(name); }

  const std::vector<TypeDefinition>& types() const& { return types_; }
  auto begin() const& { return functions_.begin(); }
  auto end() const& { return functions_.end(); }

  // A temporary gives copies, since a reference would outlive it.
  Expr function(std::string_view name = "main") const&& { return function(name); }
  TypeDefinition type(std::string_view name) const&& { return type(name); }
  TypeDefinition type_of_constructor(std::string_view name) const&& {
    return type_of_constructor(name);
  }
  Constructor constructor(std::string_view name) const&& { return constructor(name); }
  std::vector<TypeDefinition> types() const&& { return types(); }
  void begin() const&& = delete;
  void end() const&& = delete;

 private:
  template <class Place>
  using Places = std::map<std::string, Place, std::less<>>;

  std::vector<Definition> functions_;
  std::vector<TypeDefinition> types_;
  Places<std::size_t> function_places_;
  Places<std::size_t> type_places_;
  Places<std::pair<std::size_t, std::size_t>> constructor_places_;
};

/// Throws `SourceError` unless all that it names is defined, and each variable is bound once and
/// used in its scope. It does not check types.
void verify(const Module& module);

/// Text that parses to an equal module. Tensors that are no scalars go in a section at its end.
std::string to_string(const Module& module);

/// Whether they have equal definitions under the same names, in any order.
bool structural_equal(const Module& a, const Module& b);

/// With these parameters of `@main` turned into constants, so that `build` can fold and pack them.
Module bind_parameters(const Module& module, const std::map<std::string, Tensor>& values);

namespace detail {

/// A copy of the module with `change` applied to each function.
template <std::invocable<const Expr&> Change>
Module map_functions(const Module& module, const Change& change) {
  Module changed = module;
  for (const Definition& definition : module) {
    changed.replace(definition.with_function(change(definition.function())));
  }
  return changed;
}

bool are_equal(const TypeDefinition& a, const TypeDefinition& b);

/// Throws unless each field has a type that is spelled out, and has no symbols.
void check_fields(const TypeDefinition& type);
/// Throws unless the module has the data type, with as many parameters as it is given arguments.
void check_arguments(const Module& module, const Type& type);

/// The names of the globals in `expr`, perhaps with repeats.
std::vector<std::string> globals_in(const Expr& expr);

/// `@main`, the functions that it needs, and all of the types.
Module reachable_part(const Module& module);

}  // namespace detail
}  // namespace weft::graph
