// Gathers operator calls into kernels. From the results back, a call joins the group that has all
// of its uses. So each group has one result, and no two groups need each other.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include <weft/graph/blocks.hpp>
#include <weft/graph/builder.hpp>
#include <weft/graph/operators/operator.hpp>

namespace weft::graph::detail {

/// Requires: types have been inferred.
class Fuser {
 public:
  Fuser(const Expr& function, std::int64_t limit)
      : blocks_(function), function_(function), limit_(limit > 0 ? limit : INT64_MAX) {}

  Expr run() {
    for (const Step& step : blocks_.order()) {
      classify(step.expr);
    }
    notes_[id_of(function_)].is_needed = true;
    for (std::size_t i = blocks_.order().size(); i-- > 0;) {
      if (const auto& [expr, binds] = blocks_.order()[i]; !binds && notes_[id_of(expr)].is_needed) {
        place(expr);
      }
    }
    for (const auto& [expr, binds] : blocks_.order()) {
      const Note& note = notes_[id_of(expr)];
      if (binds || !note.is_needed) {
        continue;
      }
      if (!note.fusion) {
        replaced_.set(expr, replaced_.rebuilt(expr));
      } else if (note.group->result.same_as(expr)) {
        replaced_.set(expr, kernel_call(*note.group));
      }
    }
    return replaced_(function_);
  }

 private:
  /// More would save little, and take long to compile.
  static constexpr int most_members = 64;

  struct Group {
    Expr result;
    NodeSet inputs{};
    std::int64_t arguments = 0;
    int members = 0;
    bool has_contraction = false;
    bool has_reduction = false;
  };

  struct Note {
    std::optional<Fusion> fusion;  ///< Nothing if it goes in no kernel
    bool follows_contraction = false;
    bool is_needed = false;
    Group* users = nullptr;  ///< The group of all its uses, if they have one
    Group* group = nullptr;
    bool leads_pointwise = true;  ///< To the result of that group
  };

  /// A field of an operator's result is computed by itself, wherever it is wanted.
  static const Expr& call_in(const Expr& expr) {
    return expr.kind() == ExprKind::projection ? expr.subject() : expr;
  }

  /// A tuple that is made for the call goes with it, and so do scalar constants.
  static std::vector<Expr> inputs_of(const Expr& expr) {
    const std::vector<Expr>& arguments = call_in(expr).children();
    std::vector<Expr> inputs = arguments.size() == 1 && arguments[0].kind() == ExprKind::tuple
                                   ? arguments[0].fields()
                                   : arguments;
    std::erase_if(inputs, [](const Expr& each) {
      return each.kind() == ExprKind::constant && each.tensor().type().shape().empty();
    });
    return inputs;
  }

  static std::int64_t tensors_in(const Expr& expr) {
    return std::max<std::int64_t>(std::ssize(expr.checked_type().children()), 1);
  }

  void classify(const Expr& expr) {
    const Operator* op = call_in(expr).node().op.get();
    if (op == nullptr || op->fusion == Fusion::barrier || op->fusion == Fusion::opaque) {
      return;
    }
    Note& note = notes_[id_of(expr)];
    if (op->fusion == Fusion::view) {
      // Of what is in memory anyway, a view costs nothing.
      const Note& source = notes_[id_of(expr.arguments()[0])];
      if (!source.fusion || source.fusion == Fusion::reduction || source.follows_contraction) {
        return;
      }
    }
    note.fusion = op->fusion;
    const auto leads_here = [&](const Expr& input) {
      return notes_[id_of(input)].follows_contraction &&
             input.checked_type().node().shape == expr.checked_type().node().shape;
    };
    note.follows_contraction =
        op->fusion == Fusion::contraction ||
        (op->fusion == Fusion::pointwise && std::ranges::any_of(inputs_of(expr), leads_here));
  }

  /// How many more arguments the group would have with `expr` in it.
  static std::int64_t cost(const Group& group, const Expr& expr) {
    NodeSet added;
    std::int64_t count = group.inputs.contains(id_of(expr)) ? -tensors_in(expr) : 0;
    for (const Expr& input : inputs_of(expr)) {
      count += !group.inputs.contains(id_of(input)) && added.insert(id_of(input)).second
                   ? tensors_in(input)
                   : 0;
    }
    return count;
  }

  bool can_join(const Expr& expr, const Note& note) const {
    const Group* group = note.users;
    if (group == nullptr || group->members == most_members ||
        &blocks_.home(expr) != &blocks_.home(group->result) ||
        group->arguments + cost(*group, expr) > limit_) {
      return false;
    }
    // What follows a contraction is best done to each tile as it is finished.
    if (note.follows_contraction) {
      return note.leads_pointwise && !group->has_contraction && !group->has_reduction;
    }
    return note.fusion != Fusion::reduction || !group->has_contraction;
  }

  void note_use(const Expr& input, Group* group, bool is_pointwise) {
    Note& note = notes_[id_of(input)];
    note.users = !note.is_needed || note.users == group ? group : nullptr;
    note.leads_pointwise = note.leads_pointwise && is_pointwise;
    note.is_needed = true;
  }

  void place(const Expr& expr) {
    Note& note = notes_[id_of(expr)];
    if (!note.fusion) {
      for (const Expr& child : expr.node().is_kernel ? std::vector<Expr>{} : expr.children()) {
        note_use(child, nullptr, false);
      }
      return;
    }
    if (can_join(expr, note)) {
      note.group = note.users;
    } else {
      note.group = &groups_.emplace_back(Group{.result = expr, .arguments = tensors_in(expr)});
      note.leads_pointwise = true;
    }
    Group& group = *note.group;
    group.arguments += cost(group, expr);
    group.inputs.erase(id_of(expr));
    ++group.members;
    group.has_contraction = group.has_contraction || note.fusion == Fusion::contraction;
    group.has_reduction = group.has_reduction || note.fusion == Fusion::reduction;
    for (const Expr& input : inputs_of(expr)) {
      group.inputs.insert(id_of(input));
      note_use(input, &group, note.leads_pointwise && note.fusion == Fusion::pointwise);
    }
  }

  /// A field of a `split` as a slice, or else each kernel would have to define all the others.
  static Expr only_part(const Expr& old, const Expr& now) {
    if (now.kind() != ExprKind::projection || now.subject().node().name != "split" ||
        now.subject().kind() != ExprKind::operator_call ||
        !old.subject().checked_type().is_static()) {
      return now;
    }
    const Shape& shape = old.checked_type().shape();
    const std::int64_t axis = now.subject().attribute("axis").integer();
    const std::int64_t length =
        shape[static_cast<std::size_t>(axis < 0 ? axis + std::ssize(shape) : axis)]
            .constant()
            .value_or(0);
    const Attribute& cuts = now.subject().attribute("indices_or_sections");
    std::int64_t begin = length * now.index();
    if (cuts.kind() == AttributeKind::list && now.index() > 0) {
      begin = cuts.items()[static_cast<std::size_t>(now.index()) - 1].integer();
    }
    return op("strided_slice", now.subject().children(),
              {{"begin", begin}, {"end", begin + length}, {"axes", axis}});
  }

  Expr kernel_call(const Group& group) const {
    std::vector<Expr> parameters;
    std::vector<Expr> arguments;
    Replacements inner;
    const auto enters = [&](const Expr& expr) {
      if (group.inputs.contains(id_of(expr))) {
        inner.set(expr, parameters.emplace_back(
                            var(join({"p", parameters.size()}), expr.checked_type())));
        arguments.push_back(replaced_(expr));
      }
      return !inner.has(expr);
    };
    // Each node is made anew, since another kernel may have it too.
    traverse(
        group.result, enters, [](const Expr&, std::size_t) {},
        [&](const Expr& expr) {
          inner.set(expr, with_span(only_part(expr, inner.rebuilt(expr)), expr.span()));
        });
    const Expr kernel =
        function(parameters, inner(group.result),
                 {.result = group.result.checked_type(), .attributes = {{"Primitive", 1}}});
    return with_span(call(kernel, arguments), group.result.span());
  }

  Blocks blocks_;
  Expr function_;
  std::int64_t limit_;
  NodeMap<Note> notes_;
  std::deque<Group> groups_;
  Replacements replaced_;
};

}  // namespace weft::graph::detail
