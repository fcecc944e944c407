// InferType: Hindley-Milner type inference for a whole module, with shapes.
//
//   def @main(%x: Tensor[(n, 3), float32]) { let %y = transpose(%x); %y }
//
// gives `%y`, and the result, the type `Tensor[(3, n), float32]`.
//
// Functions are visited callees first. type_rules.hpp makes the constraints of each, unifier.hpp
// solves the equations among them, and relations.hpp solves those of operators. What is left open
// in a signature is generalized to a type parameter. Two extents need only be able to agree, as `?`
// and 3 are; what that leaves unproved is checked when the program runs.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/passes/coverage.hpp>
#include <weft/graph/passes/passes.hpp>
#include <weft/graph/passes/type_rules.hpp>
#include <weft/graph/text/text.hpp>

namespace weft::graph::detail {

class TypeInference {
 public:
  TypeInference(const Module& module, WidenedExtents& widened)
      : module_(module), relations_(widened) {}

  Module run() {
    verify(module_);
    std::map<std::string, TypeRules> rules;
    for (const Definition& each : module_) {
      rules.try_emplace(each.name(), module_, each, typings_, relations_);
    }
    for (const std::string& name : callees_first()) {
      const std::size_t waiting = relations_.waiting();
      const bool is_mutually_recursive = mutually_recursive_.contains(name);
      if (!rules.at(name).run() && !is_mutually_recursive && relations_.waiting() <= waiting) {
        generalize(typings_.at(name));
      }
    }
    relations_.finish();
    Module typed = module_;
    for (const Definition& each : module_) {
      typed.replace(
          each.with_function(with_checked_types(each.function(), typings_.at(each.name()))));
    }
    verify(typed);  // A type parameter may have got out of its function.
    return typed;
  }

 private:
  /// The functions in post-order of the call graph. It also notes those that are called before they
  /// have been inferred, through mutual recursion, which cannot be generalized.
  std::vector<std::string> callees_first() {
    std::vector<std::string> order;
    std::map<std::string, bool> is_done;
    std::vector<std::pair<std::string, std::vector<std::string>>> open;
    const auto meet = [&](const std::string& name) {
      if (const auto [known, is_new] = is_done.try_emplace(name, false); is_new) {
        open.emplace_back(name, globals_in(module_.function(name)));
      } else if (!known->second && name != open.back().first) {
        mutually_recursive_.insert(name);
      }
    };
    for (const Definition& each : module_) {
      for (meet(each.name()); !open.empty();) {
        if (auto& [name, callees] = open.back(); callees.empty()) {
          is_done[order.emplace_back(name)] = true;
          open.pop_back();
        } else {
          const std::string callee = std::move(callees.back());
          callees.pop_back();
          meet(callee);
        }
      }
    }
    return order;
  }

  /// Turns each unknown that is left in a signature into a type parameter.
  void generalize(Typing& typing) {
    Unifier& types = relations_.types;
    std::vector<Type> parameters = typing.signature.type_parameters();
    graph::visit(types.resolve(typing.signature), [&](const Type& part) {
      if (types.head(part).kind() == TypeKind::unknown) {
        types.unify(part, parameters.emplace_back(type_parameter(join({"T", parameters.size()}))));
      }
    });
    const Type found = types.resolve(typing.signature);
    typing.signature = function_type(found.parameters(), found.result(), parameters);
    typing.is_closed = true;
  }

  /// Resolves `type`. An unknown that is still unconstrained could be anything, and becomes `()`.
  Type settled(const Type& type) {
    Type found = relations_.types.resolve(type);
    if (!found.node().has_unknowns) {
      return found;
    }
    return rewrite(found, [](const Type& part) {
      return part.kind() == TypeKind::unknown ? tuple_type({}) : part;
    });
  }

  void check_complete(const Expr& match) const {
    const Type& subject = use_type(match, 0);
    if (!match.is_complete() ||
        (subject.kind() == TypeKind::data && module_.type(subject.name()).constructors.empty())) {
      return;
    }
    if (const auto example = ExhaustivenessChecker(module_).missing(match.node().patterns)) {
      throw_error({"no clause fits ", *example, "; add one, or write match?"});
    }
  }

  Expr with_checked_types(const Expr& function, const Typing& typing) {
    Replacements typed;
    const auto write = [&](const Expr& expr) {
      ExprNode node = typed.rebuilt(expr).node();
      node.type = settled(expr.same_as(function) ? typing.signature : typing.types.at(id_of(expr)));
      node.use_types.clear();
      if (const auto uses = typing.use_types.find(id_of(expr)); uses != typing.use_types.end()) {
        for (const Type& each : uses->second) {
          node.use_types.push_back(each.same_as({})
                                       ? node.children[node.use_types.size()].checked_type()
                                       : settled(each));
        }
      }
      if (node.kind == ExprKind::function) {
        node.annotation = node.type.result();
        node.type_parameters = node.type.type_parameters();
      } else if (node.kind == ExprKind::variable) {
        node.annotation = is_scheme(node.type) ? Type() : node.type;
      }
      typed.set(expr, Expr(std::move(node)));
      if (expr.kind() == ExprKind::match) {
        check_complete(typed(expr));
      }
    };
    graph::visit(function, [&](const Expr& expr) { at_place(expr.span(), [&] { write(expr); }); });
    return typed(function);
  }

  const Module& module_;
  Typings typings_;
  Relations relations_;
  std::set<std::string> mutually_recursive_;
};

/// Repeats inference until it widens no more extents to `?`. An error counts only in the last
/// round, since it may come from an extent that the next round widens.
inline Module infer_to_fixed_point(const Module& module) {
  constexpr int most_rounds = 16;
  WidenedExtents widened;
  for (int round = 1;; ++round) {
    const WidenedExtents before = widened;
    const auto is_last = [&] { return widened == before || round == most_rounds; };
    try {
      if (Module typed = TypeInference(module, widened).run(); is_last()) {
        return typed;
      }
    } catch (const Error&) {
      if (is_last()) {
        throw;
      }
    }
  }
}

WEFT_API Module infer_types(const Module& module) {
  try {
    return infer_to_fixed_point(module);
  } catch (const SourceError& error) {
    // What was built in C++ has no text, so the same error is sought in what it prints as.
    if (error.span().empty()) {
      verify(module);
      infer_to_fixed_point(with_spans(module));
    }
    throw;
  }
}

}  // namespace weft::graph::detail
