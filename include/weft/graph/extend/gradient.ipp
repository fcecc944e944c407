// Implements the Gradient pass, which gradient.hpp describes, and the `gradient` operator.
#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/blocks.hpp>
#include <weft/graph/builder.hpp>
#include <weft/graph/extend/custom.hpp>
#include <weft/graph/extend/gradient.hpp>
#include <weft/graph/extend/inliner.hpp>
#include <weft/graph/operators/use.hpp>
#include <weft/graph/passes/passes.hpp>
#include <weft/graph/spelling.hpp>
#include <weft/ops/gradient.hpp>

namespace weft::graph {
namespace detail {

/// The vector-Jacobian product of `forward`. It takes the inputs of that, with a tuple as its
/// fields, and then the adjoint of an output. With `gradient_promoted`, 16-bit floats get a float32
/// gradient.
inline Operator gradient_operator(const Operator& forward, std::size_t arguments) {
  if (!forward.define || forward.name == "gradient") {
    throw_error({forward.users_name(), " has no gradient",
                 forward.name == "gradient" ? " of its own" : "; declare one for it"});
  }
  Operator op{"gradient", arguments, Fusion::reduction, {}, forward.settings};
  op.label = "the gradient of " + forward.users_name();
  op.settings.insert(op.settings.end(), {{"gradient_of", AttributeKind::text},
                                         {"gradient_input", AttributeKind::integer, 0},
                                         {"gradient_output", AttributeKind::integer, 0},
                                         {"gradient_promoted", AttributeKind::boolean, false}});
  op.define = [define = forward.define,
               arity = forward.takes_tuple ? arguments - 1 : forward.arity](const Use& use) {
    const auto position = static_cast<std::size_t>(use.integer("gradient_input"));
    use.check(use.inputs.size() == arity + 1 && position < arity,
              {"give it the operator's inputs, and then the head"});
    Use inner = use;
    inner.is_differentiated = true;
    inner.inputs.pop_back();
    // The same tensor may be passed as another input too, so this input gets a stage of its own.
    const te::Tensor& given = use.input(position);
    inner.inputs[position] =
        use.inlined(".input", given.shape(), [&](const Values& at) { return given(at); });
    const Tensors outputs = define(inner);
    const auto output = static_cast<std::size_t>(use.integer("gradient_output"));
    use.check(output < outputs.size(), {"the operator has no output ", output});
    const DataType type = use["gradient_promoted"].boolean()
                              ? weft::detail::autodiff::adjoint_type(given.type())
                              : given.type();
    const library::Expansion backward(weft::detail::Untyped::graph_of_tensor(given),
                                      use.name_for(".gradient"));
    return Tensors{library::gradient_as(type, backward, outputs[output], inner.inputs[position],
                                        use.inputs.back())};
  };
  return op;
}

WEFT_API Operator gradient_family() {
  const auto specialize = [](const Attributes& given, std::size_t arguments) {
    const auto name = given.find("gradient_of");
    if (name == given.end() || arguments < 2) {
      throw_error({"gradient needs gradient_of, the inputs of that operator, and a head"});
    }
    const auto forward = operator_registry().get(name->second.text());
    Attributes own = given;
    std::erase_if(own, [](const auto& entry) { return entry.first.starts_with("gradient_"); });
    return gradient_operator(forward->specialize && forward->name != "gradient"
                                 ? forward->specialize(own, arguments - 1)
                                 : *forward,
                             arguments);
  };
  return {.name = "gradient",
          .arity = 0,
          .fusion = Fusion::reduction,
          .define = {},
          .specialize = specialize};
}

/// Sums the contributions to a tensor's adjoint in blocks, and blocks of those, so that the
/// rounding error stays small however many uses the tensor has.
class BlockedSum {
 public:
  void add(Expr term) {
    std::size_t count = ++count_;
    for (Expr& partial : partials_) {
      term = sum_of(std::exchange(partial, {}), term);
      if (count % block_size != 0) {
        partial = term;
        return;
      }
      count /= block_size;
    }
    partials_.push_back(term);
  }

  /// Empty if nothing has been added.
  Expr total() const { return std::accumulate(partials_.begin(), partials_.end(), Expr(), sum_of); }

 private:
  static constexpr std::size_t block_size = 256;

  static Expr sum_of(const Expr& a, const Expr& b) {
    if (a.empty() || b.empty()) {
      return a.empty() ? b : a;
    }
    return a + b;
  }

  std::vector<Expr> partials_;  ///< Of single terms, of blocks, and so on
  std::size_t count_ = 0;
};

/// Requires: `body` has checked types, and only operators, tuples and branches.
class Backpropagation {
 public:
  explicit Backpropagation(const Expr& body) : blocks_(body), body_(body) {}

  std::vector<Expr> run(const std::vector<Expr>& parameters) {
    std::ranges::transform(parameters, std::inserter(varying_, varying_.end()), id_of);
    for (const auto& [expr, binds] : blocks_.order()) {
      if (std::ranges::any_of(expr.children(),
                              [&](const Expr& each) { return varying_.contains(id_of(each)); })) {
        varying_.insert(id_of(expr));
      }
    }
    AdjointTable sums = backpropagate(blocks_.outermost(), completed({}, body_, "ones_like"));
    return mapped(parameters, [&](const Expr& each) {
      return demoted(completed(sums.of(each), each)[0], each.checked_type());
    });
  }

 private:
  /// One for each tensor of a value, in order. An empty one is zero. That of 16-bit floats is
  /// float32, since it may be far larger or smaller than the gradients that it leads to.
  using Adjoint = std::vector<Expr>;

  /// The adjoints that one block has accumulated, for its own nodes and for those outside it.
  struct AdjointTable {
    std::vector<Expr> receivers;
    NodeMap<std::vector<BlockedSum>> adjoints;

    std::vector<BlockedSum>& open(const Expr& expr) {
      const auto [place, is_new] =
          adjoints.try_emplace(id_of(expr), types_in(expr.checked_type()).size());
      if (is_new) {
        receivers.push_back(expr);
      }
      return place->second;
    }

    Adjoint of(const Expr& expr) {
      return mapped(open(expr), [](const BlockedSum& sum) { return sum.total(); });
    }
  };

  static std::vector<Type> types_in(const Type& type) {
    std::vector<Type> types;
    flatten(type, types);
    return types;
  }

  static void append_tensors(const Expr& expr, const Type& type, std::vector<Expr>& tensors) {
    if (type.kind() == TypeKind::tensor) {
      tensors.push_back(expr);
    }
    for (std::size_t i = 0; i < type.children().size(); ++i) {
      append_tensors(expr.kind() == ExprKind::tuple ? expr.fields()[i] : expr[static_cast<int>(i)],
                     type.children()[i], tensors);
    }
  }
  static std::vector<Expr> tensors_of(const Expr& expr) {
    std::vector<Expr> tensors;
    append_tensors(expr, expr.checked_type(), tensors);
    return tensors;
  }

  static bool has_halves(const Type& type) { return weft::detail::is_half(type.element_type()); }

  /// From a tensor of `type` to an adjoint of one, and back.
  static Expr promoted(const Expr& tensor, const Type& type) {
    return has_halves(type) ? op("cast", {tensor}, {{"dtype", "float32"}}) : tensor;
  }
  static Expr demoted(const Expr& adjoint, const Type& type) {
    return has_halves(type)
               ? op("cast", {adjoint}, {{"dtype", element_type_text(type.element_type())}})
               : adjoint;
  }

  /// The adjoint of `value`, with a call of `fill` for each tensor that it lacks.
  static Adjoint completed(Adjoint adjoint, const Expr& value, const char* fill = "zeros_like") {
    const std::vector<Expr> tensors = tensors_of(value);
    const std::vector<Type> types = types_in(value.checked_type());
    adjoint.resize(tensors.size());
    for (std::size_t i = 0; i < adjoint.size(); ++i) {
      if (adjoint[i].empty()) {
        adjoint[i] = promoted(op(fill, {tensors[i]}), types[i]);
      }
    }
    return adjoint;
  }

  void add_to_adjoint(AdjointTable& sums, const Expr& to, const Adjoint& terms) const {
    const std::vector<Type> types = types_in(to.checked_type());
    for (std::size_t i = 0; varying_.contains(id_of(to)) && i < terms.size(); ++i) {
      if (!terms[i].empty() && weft::detail::is_float(types[i].element_type())) {
        sums.open(to)[i].add(terms[i]);
      }
    }
  }

  /// Adds `terms`, one for each tensor of each child, to the adjoints of the children.
  void add_to_children(AdjointTable& sums, const Expr& expr, const Adjoint& terms) const {
    auto next = terms.begin();
    for (const Expr& child : expr.children()) {
      const auto first = std::exchange(next, next + std::ssize(types_in(child.checked_type())));
      add_to_adjoint(sums, child, {first, next});
    }
  }

  /// Propagates the adjoint of a block's result backwards. Returns what that adds to nodes outside
  /// it.
  AdjointTable backpropagate(const Block& block, const Adjoint& of_result) {
    AdjointTable sums;
    add_to_adjoint(sums, block.result, of_result);
    for (std::size_t i = block.steps.size(); i-- > 0;) {
      const Expr& expr = block.steps[i].expr;
      if (sums.adjoints.contains(id_of(expr))) {
        at_place(expr.span(), [&] { backpropagate_node(sums, expr, sums.of(expr)); });
        sums.adjoints.erase(id_of(expr));
      }
    }
    std::erase_if(sums.receivers,
                  [&](const Expr& each) { return !sums.adjoints.contains(id_of(each)); });
    return sums;
  }

  void backpropagate_node(AdjointTable& sums, const Expr& expr, const Adjoint& adjoint) {
    if (expr.kind() == ExprKind::tuple) {
      add_to_children(sums, expr, adjoint);
    } else if (expr.kind() == ExprKind::operator_call) {
      add_to_children(sums, expr, backpropagate_operator(expr, adjoint));
    } else if (expr.kind() == ExprKind::if_else) {
      backpropagate_if(sums, expr, adjoint);
    } else {
      const std::vector<Type>& fields = expr.subject().checked_type().fields();
      Adjoint terms(types_in(expr.subject().checked_type()).size());
      std::ranges::copy(
          adjoint,
          terms.begin() +
              std::ssize(types_in(tuple_type({fields.begin(), fields.begin() + expr.index()}))));
      add_to_children(sums, expr, terms);
    }
  }

  /// Builds a second `if`, whose result is a tuple of what the taken branch adds to outer adjoints.
  void backpropagate_if(AdjointTable& sums, const Expr& expr, const Adjoint& adjoint) {
    std::vector<AdjointTable> sides = mapped(
        blocks_.inside(expr), [&](const Block* each) { return backpropagate(*each, adjoint); });
    std::ranges::for_each(sides[1].receivers, [&](const Expr& each) { sides[0].open(each); });
    const std::vector<Expr> receivers = sides[0].receivers;
    const auto branch = [&](std::size_t side) {
      std::vector<Expr> fields;
      for (const Expr& each : receivers) {
        std::ranges::copy(completed(sides[side].of(each), each), std::back_inserter(fields));
      }
      return with_own_nodes(tuple(fields), *blocks_.inside(expr)[side], adjoint);
    };
    const Expr sent = if_else(expr.condition(), branch(0), branch(1));
    for (int next = 0; const Expr& each : receivers) {
      add_to_adjoint(sums, each, mapped(tensors_of(each), [&](const Expr& /*tensor*/) {
                       return sent[next++];
                     }));
    }
  }

  /// Gives the backward branch its own copies of the nodes of `block` that it uses. A node that two
  /// `if`s shared would be computed before both, even if its branch was not taken.
  Expr with_own_nodes(const Expr& backward, const Block& block, const Adjoint& given) const {
    const auto is_inside = [&](const Expr& expr) {
      const bool is_given =
          std::ranges::any_of(given, [&](const Expr& each) { return each.same_as(expr); });
      return !is_atom(expr) && !is_given &&
             (!blocks_.has(expr) || blocks_.home(expr).depth >= block.depth);
    };
    Replacements copies;
    traverse(
        backward, is_inside, [](const Expr&, std::size_t) {},
        [&](const Expr& expr) { copies.set(expr, with_span(copies.rebuilt(expr), expr.span())); });
    return copies(backward);
  }

  Adjoint backpropagate_operator(const Expr& call, const Adjoint& adjoint) const {
    const Operator& forward = *call.node().op;
    Backward backward{{}, tensors_of(call), {}, {}};
    std::vector<Type> types;
    std::vector<bool> is_wanted;
    for (const Expr& argument : call.arguments()) {
      append_tensors(argument, argument.checked_type(), backward.inputs);
      for (const Type& type : types_in(argument.checked_type())) {
        types.push_back(type);
        is_wanted.push_back(varying_.contains(id_of(argument)) &&
                            weft::detail::is_float(type.element_type()));
      }
    }
    Adjoint terms(backward.inputs.size());
    if (forward.gradient) {
      std::ranges::transform(completed(adjoint, call), types_in(call.checked_type()),
                             std::back_inserter(backward.head), demoted);
      terms = forward.gradient(backward);
      if (terms.size() != backward.inputs.size()) {
        throw_error({"the gradient of ", forward.users_name(), " has ", terms.size(),
                     " parts, but needs one for each of ", backward.inputs.size(), " inputs"});
      }
      for (std::size_t i = 0; i < terms.size(); ++i) {
        if (!terms[i].empty()) {
          terms[i] = promoted(checked(terms[i], backward.inputs[i], forward), types[i]);
        }
      }
    } else if (forward.fusion == Fusion::view || forward.fusion == Fusion::barrier) {
      terms[0] = op("reshape_like", {adjoint[0], backward.inputs[0]});
    } else {
      for (std::size_t i = 0; i < terms.size(); ++i) {
        terms[i] = is_wanted[i] ? derived(call, backward.inputs, adjoint, i, types[i]) : Expr();
      }
    }
    return terms;
  }

  /// Checks a user's gradient against its input: the type by inference, and the size at run time.
  /// Adding it to an adjoint would otherwise broadcast a wrong shape silently.
  static Expr checked(const Expr& term, const Expr& input, const Operator& forward) {
    const Expr variable = var("gradient_of_" + forward.users_name(), input.checked_type());
    return op("reshape_like", {let(variable, term, variable), input});
  }

  static Expr derived(const Expr& call, const std::vector<Expr>& inputs, const Adjoint& adjoint,
                      std::size_t input, const Type& type) {
    const auto op =
        std::make_shared<const Operator>(gradient_operator(*call.node().op, inputs.size() + 1));
    Expr total;
    for (std::size_t output = 0; output < adjoint.size(); ++output) {
      if (adjoint[output].empty()) {
        continue;
      }
      ExprNode node{.kind = ExprKind::operator_call,
                    .children = inputs,
                    .span = call.span(),
                    .name = op->name,
                    .op = op,
                    .attributes = call.attributes()};
      node.children.push_back(adjoint[output]);
      node.attributes.merge(op->settle({{"gradient_of", call.name()},
                                        {"gradient_input", input},
                                        {"gradient_output", output},
                                        {"gradient_promoted", has_halves(type)}}));
      total = total.empty() ? Expr(std::move(node)) : total + Expr(std::move(node));
    }
    return total;
  }

  Blocks blocks_;
  Expr body_;
  NodeSet varying_;
};

inline std::vector<Expr> chosen_parameters(const Expr& main,
                                           const std::vector<std::string>& names) {
  const auto has_floats = [](const Expr& each) {
    return each.checked_type().kind() == TypeKind::tensor &&
           weft::detail::is_float(each.checked_type().element_type());
  };
  std::vector<Expr> chosen = mapped(names, [&](const std::string& name) {
    const auto found =
        std::ranges::find(main.parameters(), name, [](const Expr& each) { return each.name(); });
    if (found == main.parameters().end() || !has_floats(*found)) {
      throw_error(
          {"Gradient: @main has no parameter %", name_text(name), " that is a tensor of floats"});
    }
    return *found;
  });
  if (names.empty()) {
    std::ranges::copy_if(main.parameters(), std::back_inserter(chosen), has_floats);
  }
  return chosen;
}

inline Module with_main(const Module& module, const Expr& body) {
  Module changed = module;
  changed.replace({"main", with_span(function(module.function().parameters(), body),
                                     module.function().span())});
  return infer_types(changed);
}

inline Module differentiate(const Module& module, const std::vector<std::string>& names) {
  if (std::vector<Type> tensors; !flatten(module.function().annotation(), tensors)) {
    fail_at(module.function().span(), {"Gradient: @main must give a tensor, or tuples of them"});
  }
  const Module flat = with_main(module, Inliner(module).body_of(module.function(), {}));
  const Expr& main = flat.function();
  return with_main(
      flat, tuple({main.body(),
                   tuple(Backpropagation(main.body()).run(chosen_parameters(main, names)))}));
}

}  // namespace detail

WEFT_API Gradient::Gradient(std::vector<std::string> parameters)
    : Pass(module_pass<Module>({"Gradient", 0, {"FlattenCustomOps", "InferType"}},
                               [names = std::move(parameters)](const Module& module) {
                                 return detail::differentiate(module, names);
                               })) {}

}  // namespace weft::graph
