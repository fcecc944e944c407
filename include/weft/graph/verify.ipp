// Checks that a module defines what it names, and keeps to its scopes.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <weft/graph/blocks.hpp>
#include <weft/graph/module.hpp>
#include <weft/graph/operators/operator.hpp>

namespace weft::graph {
namespace detail {

class Verifier {
 public:
  explicit Verifier(const Module& module) : module_(module) {}

  void check(const TypeDefinition& type) {
    check_fields(type);
    in_scope_ = type.parameters;
    for (const Constructor& constructor : type.constructors) {
      for (const Type& field : constructor.fields) {
        check(field);
      }
    }
    in_scope_.clear();
  }

  void check(const Definition& definition) {
    const Blocks blocks(definition.function());
    for (const Expr& variable : blocks.free_variables()) {
      fail_at(variable.span(),
              {"%", variable.name(), " is free in @", definition.name(), "; make it a parameter"});
    }
    check(blocks, blocks.outermost());
  }

 private:
  void check(const Type& type) {
    if (type.kind() == TypeKind::parameter &&
        std::ranges::none_of(in_scope_, [&](const Type& each) { return each.same_as(type); })) {
      throw_error(
          {"the type parameter ", type.name(), " is needed outside the function that has it"});
    }
    if (type.kind() == TypeKind::data) {
      check_arguments(module_, type);
    }
    const std::size_t outer = enter(type.node().type_parameters);
    for (const Type& child : type.children()) {
      check(child);
    }
    in_scope_.resize(outer);
  }

  std::size_t enter(const std::vector<Type>& parameters) {
    in_scope_.insert(in_scope_.end(), parameters.begin(), parameters.end());
    return in_scope_.size() - parameters.size();
  }

  void check(const Pattern& pattern) const {
    if (pattern.kind == PatternKind::constructor) {
      check_count(pattern.constructor, pattern.fields.size());
    }
    for (const Pattern& field : pattern.fields) {
      check(field);
    }
  }

  void check_count(const std::string& constructor, std::size_t given) const {
    if (const std::size_t count = module_.constructor(constructor).fields.size(); count != given) {
      throw_error({constructor, " has ", count, " fields, and is given ", given});
    }
  }

  /// Passes and kernels identify an operator by name, so one name must have one declaration.
  void check_declaration(const Expr& expr) {
    const Operator* op = expr.node().op.get();
    if (op != nullptr && op->implementation != nullptr &&
        implementations_.emplace(op->label, op->implementation).first->second !=
            op->implementation) {
      fail_at(expr.span(), {"the module has calls of two declarations of ", op->label,
                            "; give each its own name"});
    }
  }

  void check_name(const Expr& expr, bool is_called) const {
    if (expr.kind() == ExprKind::global) {
      at_place(expr.span(), [&] { module_.function(expr.name()); });
    } else if (expr.kind() == ExprKind::constructor) {
      if (at_place(expr.span(), [&] { return module_.constructor(expr.name()).fields.empty(); }) &&
          !is_called) {
        fail_at(expr.span(), {expr.name(), " has no fields; call it, with no arguments"});
      }
    }
  }

  void check(const Blocks& blocks, const Block& block) {
    for (const auto& [expr, binds] : block.steps) {
      const ExprNode& node = expr.node();
      check_declaration(expr);
      const std::size_t outer = enter(node.type_parameters);
      for (const Expr& variable : node.bound) {
        at_place(variable.span(), [&] { check(variable.annotation()); });
      }
      at_place(node.span, [&] {
        check(node.annotation);
        std::ranges::for_each(node.patterns, [&](const Pattern& each) { check(each); });
      });
      for (std::size_t i = 0; i < node.children.size(); ++i) {
        check_name(node.children[i], i == 0 && node.kind == ExprKind::call);
      }
      for (std::size_t i = 0; !binds && i < blocks.inside(expr).size(); ++i) {
        check(blocks, *blocks.inside(expr)[i]);
      }
      in_scope_.resize(outer);
    }
  }

  const Module& module_;
  std::vector<Type> in_scope_;
  std::map<std::string, const void*> implementations_;
};

}  // namespace detail

WEFT_API void verify(const Module& module) {
  detail::Verifier verifier(module);
  for (const TypeDefinition& type : module.types()) {
    detail::at_place({}, [&] { verifier.check(type); });
  }
  for (const Definition& definition : module) {
    verifier.check(definition);
  }
}

}  // namespace weft::graph
