// FuseOps: groups operator calls into kernels, so that what passes between them need not go through
// memory. Each group becomes a function that is marked `Primitive=1`.
//
//   %0 = nn.dense(%x, %w);           %0 = fn (%p0, %p1, %p2, Primitive=1) {
//   %1 = add(%0, %b);          →       nn.relu(add(nn.dense(%p0, %p1), %p2))
//   nn.relu(%1)                      };
//                                    %0(%x, %w, %b)
//
// The sweep goes from the results backwards, and a call joins a group only if that group has all of
// its uses. So each group has one result, which post-dominates its members, and the groups cannot
// form a cycle. A group also stays within one block, so nothing moves into or out of a branch.
//
// A group has at most one contraction (a matrix product or a convolution). That takes only
// pointwise operators as its epilogue, and shares no group with a reduction.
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
class OperatorFuser {
 public:
  OperatorFuser(const Expr& function, std::int64_t limit)
      : blocks_(function), function_(function), limit_(limit > 0 ? limit : INT64_MAX) {}

  Expr run() {
    for (const Step& step : blocks_.order()) {
      classify(step.expr);
    }
    infos_[id_of(function_)].is_needed = true;
    for (std::size_t i = blocks_.order().size(); i-- > 0;) {
      if (const auto& [expr, binds] = blocks_.order()[i]; !binds && infos_[id_of(expr)].is_needed) {
        place(expr);
      }
    }
    for (const auto& [expr, binds] : blocks_.order()) {
      const NodeInfo& info = infos_[id_of(expr)];
      if (binds || !info.is_needed) {
        continue;
      }
      if (!info.fusion) {
        replaced_.set(expr, replaced_.rebuilt(expr));
      } else if (info.group->result.same_as(expr)) {
        replaced_.set(expr, kernel_call(*info.group));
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

  struct NodeInfo {
    std::optional<Fusion> fusion;      ///< Empty if it is not fused at all
    bool follows_contraction = false;  ///< It is a contraction, or in the epilogue of one.
    bool is_needed = false;
    Group* users = nullptr;  ///< The group of all its uses, if they have one
    Group* group = nullptr;
    bool leads_pointwise =
        true;  ///< Only pointwise operators lie between it and the group's result.
  };

  /// A projection of an operator's result counts as a call of its own, which computes that field
  /// alone.
  static const Expr& call_in(const Expr& expr) {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): callers pass nodes of the graph.
    return expr.kind() == ExprKind::projection ? expr.subject() : expr;
  }

  /// The values that a call takes from outside. A tuple that is written as its argument, and scalar
  /// constants, are copied into the kernel instead.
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
    NodeInfo& info = infos_[id_of(expr)];
    if (op->fusion == Fusion::view) {
      // A view of a tensor that is in memory anyway needs no kernel.
      const NodeInfo& source = infos_[id_of(expr.arguments()[0])];
      if (!source.fusion || source.fusion == Fusion::reduction || source.follows_contraction) {
        return;
      }
    }
    info.fusion = op->fusion;
    const auto leads_here = [&](const Expr& input) {
      return infos_[id_of(input)].follows_contraction &&
             input.checked_type().node().shape == expr.checked_type().node().shape;
    };
    info.follows_contraction =
        op->fusion == Fusion::contraction ||
        (op->fusion == Fusion::pointwise && std::ranges::any_of(inputs_of(expr), leads_here));
  }

  /// How many more arguments the group would have with `expr` in it.
  static std::int64_t added_arguments(const Group& group, const Expr& expr) {
    NodeSet added;
    std::int64_t count = group.inputs.contains(id_of(expr)) ? -tensors_in(expr) : 0;
    for (const Expr& input : inputs_of(expr)) {
      if (!group.inputs.contains(id_of(input)) && added.insert(id_of(input)).second) {
        count += tensors_in(input);
      }
    }
    return count;
  }

  bool can_join(const Expr& expr, const NodeInfo& info) const {
    const Group* group = info.users;
    if (group == nullptr || group->members == most_members ||
        &blocks_.home(expr) != &blocks_.home(group->result) ||
        group->arguments + added_arguments(*group, expr) > limit_) {
      return false;
    }
    // An epilogue is best applied to each tile of the contraction as that is finished.
    if (info.follows_contraction) {
      return info.leads_pointwise && !group->has_contraction && !group->has_reduction;
    }
    return info.fusion != Fusion::reduction || !group->has_contraction;
  }

  void record_use(const Expr& input, Group* group, bool is_pointwise) {
    NodeInfo& info = infos_[id_of(input)];
    const bool has_one_user_group = !info.is_needed || info.users == group;
    info.users = has_one_user_group ? group : nullptr;
    info.leads_pointwise = info.leads_pointwise && is_pointwise;
    info.is_needed = true;
  }

  void place(const Expr& expr) {
    NodeInfo& info = infos_[id_of(expr)];
    if (!info.fusion) {
      for (const Expr& child : expr.node().is_kernel ? std::vector<Expr>{} : expr.children()) {
        record_use(child, nullptr, false);
      }
      return;
    }
    if (can_join(expr, info)) {
      info.group = info.users;
    } else {
      info.group = &groups_.emplace_back(Group{.result = expr, .arguments = tensors_in(expr)});
      info.leads_pointwise = true;
    }
    Group& group = *info.group;
    group.arguments += added_arguments(group, expr);
    group.inputs.erase(id_of(expr));
    ++group.members;
    group.has_contraction = group.has_contraction || info.fusion == Fusion::contraction;
    group.has_reduction = group.has_reduction || info.fusion == Fusion::reduction;
    for (const Expr& input : inputs_of(expr)) {
      group.inputs.insert(id_of(input));
      record_use(input, &group, info.leads_pointwise && info.fusion == Fusion::pointwise);
    }
  }

  /// Rewrites one field of a `split` as a slice. Otherwise each kernel would define all the other
  /// fields too.
  static Expr split_field_as_slice(const Expr& old, const Expr& now) {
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
          inner.set(expr, with_span(split_field_as_slice(expr, inner.rebuilt(expr)), expr.span()));
        });
    const Expr kernel =
        function(parameters, inner(group.result),
                 {.result = group.result.checked_type(), .attributes = {{"Primitive", 1}}});
    return with_span(call(kernel, arguments), group.result.span());
  }

  Blocks blocks_;
  Expr function_;
  std::int64_t limit_;
  NodeMap<NodeInfo> infos_;
  std::deque<Group> groups_;
  Replacements replaced_;
};

}  // namespace weft::graph::detail
