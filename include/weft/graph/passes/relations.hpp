// Solves type relations, as Relay calls them: the typing rules of operators and projections, which
// compute a result's type from those of the arguments and so are not equations.
//
//   fn (%t) { nn.relu(%t.0) }     # neither has a type until a call says what %t is
//
// A relation whose arguments still have an unknown waits on it, and is tried again when the unifier
// solves that. One that is still waiting at the end is an error that asks for an annotation.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <weft/graph/operators/expand.hpp>
#include <weft/graph/passes/unifier.hpp>

namespace weft::graph::detail {

class Relations {
 public:
  explicit Relations(WidenedExtents& widened) : types(widened) {}

  Unifier types;

  /// How many are waiting.
  std::size_t waiting() const { return waiting_; }

  /// `what` names the thing that has the type `given`.
  void require(const Type& wanted, const Type& given, const Span& span, TextPieces what) {
    if (!types.unify(wanted, given)) {
      const Type a = types.resolve(wanted);
      const Type b = types.resolve(given);
      const bool is_cyclic = a.kind() == TypeKind::unknown || b.kind() == TypeKind::unknown;
      fail_at(span, {Text(what), is_cyclic ? " would have a type that contains itself"
                                           : join({" has the type ", to_string(b),
                                                   ", but must have ", to_string(a)})});
    }
    for (const auto& pair : std::exchange(types.undecided, {})) {
      undecided_.emplace_back(pair, span);
    }
  }

  /// The type of an operator call or a projection, which may be unknown as yet.
  Type add(const Expr& expr, std::vector<Type> arguments) {
    relations_.push_back({expr, std::move(arguments), types.fresh_type()});
    ++waiting_;
    attempt(relations_.size() - 1);
    return relations_.back().result;
  }

  void solve_woken() {
    while (!types.woken.empty()) {
      for (const std::size_t position : std::exchange(types.woken, {})) {
        attempt(position);
      }
    }
  }

  /// Throws if any can never be solved.
  void finish() {
    types.settle_extents();
    solve_woken();
    for (const Relation& each : relations_) {
      if (!each.is_solved) {
        fail_at(each.expr.span(), {"nothing says what type ", what_is(each.expr),
                                   " is given; annotate a variable that its argument comes from"});
      }
    }
    for (const auto& [pair, span] : undecided_) {
      if (const Extent a = types.resolve(pair.first), b = types.resolve(pair.second);
          !may_be_equal(a, b)) {
        fail_at(span, {"an extent is ", to_string(b), ", but must be ", to_string(a)});
      }
    }
  }

 private:
  struct Relation {
    Expr expr;
    std::vector<Type> arguments;
    Type result;
    bool is_solved = false;
  };

  static std::string what_is(const Expr& expr) {
    return expr.kind() == ExprKind::projection ? "this projection" : expr.name();
  }

  void attempt(std::size_t position) {
    Relation& relation = relations_[position];
    const Expr& expr = relation.expr;
    const bool is_projection = expr.kind() == ExprKind::projection;
    at_place(expr.span(), [&] {
      for (Type& argument : relation.arguments) {
        argument = is_projection ? types.head(argument) : types.resolve(argument);
        // A projection needs only to see a tuple, while an operator needs whole types.
        const bool must_wait =
            is_projection ? argument.kind() == TypeKind::unknown : argument.node().has_unknowns;
        if (must_wait) {
          types.await(argument, position);
          return;
        }
      }
      const Type found = is_projection ? field(relation.arguments[0], expr.index())
                                       : result_of(expr, relation.arguments);
      require(relation.result, found, expr.span(), {what_is(expr)});
      relation.is_solved = true;
      --waiting_;
    });
  }

  Type field(const Type& whole, int index) {
    if (whole.kind() != TypeKind::tuple || index >= std::ssize(whole.fields())) {
      throw_error(
          {"a value of the type ", to_string(types.resolve(whole)), " has no field ", index});
    }
    return whole.fields()[static_cast<std::size_t>(index)];
  }

  Type result_of(const Expr& call, const std::vector<Type>& arguments) {
    if (!call.node().op->label.empty()) {
      return result_type(call, arguments);
    }
    const std::string key = call.name() + to_string(tuple_type(arguments)) +
                            comma_separated(attribute_texts(call.attributes()));
    if (const auto known = results_.find(key); known != results_.end()) {
      return known->second;
    }
    return results_[key] = result_type(call, arguments);
  }

  std::deque<Relation> relations_;
  std::size_t waiting_ = 0;
  std::vector<std::pair<std::pair<Extent, Extent>, Span>> undecided_;
  std::unordered_map<std::string, Type> results_;
};

}  // namespace weft::graph::detail
