// The toolkit that operators are written with: a builder that prefixes their stages with the call's
// name, and argument checks that put that name in their errors.
#pragma once

#include <concepts>
#include <cstdint>

#include <weft/te/builder.hpp>

namespace weft::detail::operators {

using te::Tensor;
using te::Value;
using Values = List<Value>;

/// The entries of `list` from `begin` up to `end`.
constexpr Values part_of(const Values& list, int begin, int end) {
  Values part;
  for (int i = begin; i < end; ++i) {
    part.push_back(list[i]);
  }
  return part;
}

constexpr Values joined(Values head, const Values& tail) {
  for (const Value& value : tail) {
    head.push_back(value);
  }
  return head;
}

constexpr Values replaced(Values list, int position, const Value& value) {
  list[position] = value;
  return list;
}

constexpr int rank_of(const Tensor& tensor) { return tensor.shape().size(); }

/// The accumulator type for sums and products of `type`. It is also the type of the result, except
/// that a result of 16-bit floats is narrowed again.
constexpr Type accumulator_for(Type type) {
  if (is_half(type)) {
    return Type::float32;
  }
  return is_integer(type) && size_of(type) < 4 ? integer_type(4, is_unsigned(type)) : type;
}

constexpr Value widened(const Value& value) { return cast(accumulator_for(value.type()), value); }

/// Converts an accumulator to the result type for inputs of `type`.
constexpr Value narrowed(const Value& total, Type type) {
  return cast(is_half(type) ? type : total.type(), total);
}

/// Integer data as an index. A value that is too large for one stays outside every tensor.
constexpr Value position_in(const Value& data) {
  return cast(Type::index, data.type() == Type::uint64 ? saturating_cast(Type::int64, data) : data);
}

/// Reads `tensor` with NumPy's broadcasting: its leading dimensions line up with the last of
/// `axes`, and an extent of 1 is read at 0. `own` indexes its remaining dimensions.
constexpr Value broadcast_read(const Tensor& tensor, const Values& axes, const Values& own = {}) {
  const Values shape = tensor.shape();
  const int rank = shape.size() - own.size();
  Values indices;
  for (int i = 0; i < rank; ++i) {
    indices.push_back(min(axes[axes.size() - rank + i], shape[i] - 1));
  }
  return tensor(joined(indices, own));
}

template <class F>
concept ElementFunction = Gives<F, Value>;

/// One use of an operator. A check that fails has reported its error, and the operator must then
/// return any tensor at once.
class Expansion : public te::Builder {
  using ExprId = detail::ExprId;
  using Untyped = detail::Untyped;

 public:
  constexpr Expansion(Graph& graph, const Name& name)
      : te::Builder(graph), graph_(graph), name_(name) {}

  constexpr const Target& target() const { return graph_.target; }
  constexpr bool failed() const { return graph_.program.failed(); }

  constexpr bool check(bool holds, TextPieces cause) const {
    return !failed() && (holds || graph_.program.fail({name_.view(), ": ", Text(cause)}));
  }

  /// As `check`, but a condition that depends on dims is checked when the kernel is called.
  constexpr bool require(const Value& condition, TextPieces cause) const {
    const ExprId id = Untyped::expr(graph_, condition);
    if (check(!graph_.program.is_false(id), cause) && !graph_.program.is_true(id)) {
      graph_.require({id, {name_.view(), ": ", Text(cause)}});
    }
    return !failed();
  }

  /// `what` says which extents of the two tensors these are.
  constexpr bool require_equal(const Value& a, const Value& b, TextPieces what) const {
    return is_same(a, b) || require(index(a) == b, {Text(what), " must be equal, but are ",
                                                    spelled(a), " and ", spelled(b)});
  }

  constexpr bool check_rank(const Tensor& x, int least, int most = max_rank) const {
    Text ranks{least};
    if (most == max_rank) {
      ranks.append({" or more"});
    } else if (most != least) {
      ranks.append({" to ", most});
    }
    return check(rank_of(x) >= least && rank_of(x) <= most,
                 {x.name().view(), " has rank ", rank_of(x), "; give a tensor of rank ", ranks});
  }

  constexpr bool check_floats(const Tensor& x) const {
    return check(is_float(x.type()), {x.name().view(), " holds ", name_of(x.type()),
                                      "; convert it to a float with cast"});
  }

  constexpr bool check_integers(const Tensor& x) const {
    return check(is_integer(x.type()), {x.name().view(), " holds ", name_of(x.type()),
                                        "; convert it to integers with cast"});
  }

  constexpr bool check_numbers(const Tensor& x) const {
    return check(x.type() != Type::boolean,
                 {x.name().view(), " holds conditions; convert it to a number with cast"});
  }

  constexpr bool check_same_type(const Tensor& a, const Tensor& b) const {
    return check(a.type() == b.type(),
                 {a.name().view(), " holds ", name_of(a.type()), " and ", b.name().view(),
                  " holds ", name_of(b.type()), "; convert one with cast"});
  }

  /// Turns a negative `axis` into its position from the start, and checks that it is in range.
  constexpr bool normalize_axis(int& axis, const Tensor& x) const {
    const int given = axis;
    axis += axis < 0 ? rank_of(x) : 0;
    return check(axis >= 0 && axis < rank_of(x),
                 {x.name().view(), " has rank ", rank_of(x), ", and so no axis ", given,
                  "; count from 0, or from -1 for the last"});
  }

  /// The shape that both broadcast to.
  constexpr Values broadcast(const Values& a, const Values& b) const {
    Vector<ExprId> shape = Untyped::extents(graph_, a);
    broadcast_into(graph_, shape, Untyped::extents(graph_, b), {name_.view(), ": "});
    return Untyped::values(graph_, shape);
  }

  /// Whether `x` broadcasts to `shape`.
  constexpr bool check_fills(const Tensor& x, const Values& shape) const {
    const Values own = x.shape();
    bool fills = check_rank(x, 0, shape.size());
    for (int i = 0; fills && i < own.size(); ++i) {
      const Value& wanted = shape[shape.size() - own.size() + i];
      fills = require(own[i] == wanted || own[i] == 1,
                      {"the extent ", spelled(own[i]), " of ", x.name().view(), " must be ",
                       spelled(wanted), " or 1"});
    }
    return fills;
  }

  constexpr Value index(const Value& value) const {
    return Untyped::value(graph_, Untyped::extent(graph_, value));
  }
  constexpr Text spelled(const Value& extent) const {
    return describe(graph_.program, Untyped::extent(graph_, extent));
  }

  constexpr bool is_same(const Value& a, const Value& b) const {
    return Untyped::extent(graph_, a) == Untyped::extent(graph_, b);
  }

  /// The value of an extent that is a constant, or -1.
  constexpr std::int64_t constant_of(const Value& extent) const {
    const ExprNode& node = graph_.program[Untyped::extent(graph_, extent)];
    return node.op == Op::constant ? node.bits() : -1;
  }

  constexpr Value lowest(Type type) const {
    return Untyped::value(graph_, graph_.program.constant(type, extreme_of(type, false)));
  }

  constexpr Value zero(Type type) const {
    return Untyped::value(graph_, graph_.program.constant(type, 0));
  }

  /// A number or a parameter, as a value of `type`. A 16-bit float may be widened.
  constexpr Value scalar_as(const Value& value, Type type) const {
    const ExprId id = Untyped::expr(graph_, value, type == Type::boolean ? Type::int32 : type);
    const ExprNode& node = graph_.program[id];
    const bool converts = is_half(node.type) ? type == Type::float32
                                             : type == Type::boolean && node.op == Op::constant;
    check(!node.reads && !node.has_locals && (node.type == type || converts),
          {"a value that it is given must be a number, or made of parameters of type ",
           name_of(type)});
    return cast(type, Untyped::value(graph_, id));
  }

  /// `index`, clamped to [0, `extent`) unless the prover sees that it is there.
  constexpr Value within(const Value& index, const Value& extent) const {
    Program& program = graph_.program;
    const ExprId id = Untyped::expr(graph_, index);
    const bool is_within =
        proves_nonnegative(program, id) && proves_less(program, id, Untyped::expr(graph_, extent));
    return is_within ? index : clamp(index, 0, extent - 1);
  }

  /// A `select` that evaluates both sides, so that a reduction in one stays in its stage.
  constexpr Value blend(const Value& condition, const Value& if_true, const Value& if_false) const {
    return Untyped::value(graph_, choose(graph_.program, Untyped::expr(graph_, condition),
                                         Untyped::expr(graph_, if_true),
                                         Untyped::expr(graph_, if_false), Guarding::no));
  }

  constexpr Name name_for(const Name& suffix) const { return name_ + suffix; }

  /// A stage of the operator; with no suffix, its result.
  template <ElementFunction F>
  constexpr Tensor stage(const Name& suffix, const Values& shape, const F& element) const {
    return compute({name_for(suffix), SourceLocation{}}, shape, element);
  }

  /// As above, but inlined unless it is scheduled or is an argument.
  template <ElementFunction F>
  constexpr Tensor inlined(const Name& suffix, const Values& shape, const F& element) const {
    const Tensor made = stage(suffix, shape, element);
    graph_[made.reflect(graph_)].prefers_inlining = true;
    return made;
  }

  /// Marks a stage on which the result does not depend in exact arithmetic, as the greatest element
  /// in a softmax. A gradient through it would be nothing but the rounding error of a sum.
  constexpr Tensor cancelling(const Tensor& made) const {
    graph_[made.reflect(graph_)].cancels_out = true;
    return made;
  }

  /// Lets lowering add the terms of a scan in vectors.
  constexpr void permit_regrouping(const Tensor& scan) const {
    if (!graph_.program.failed()) {
      graph_.program[graph_[scan.reflect(graph_)].outputs[0]].may_regroup = true;
    }
  }

  /// `x` in `type`. As a stage of its own, the conversion can go into a packed copy.
  constexpr Tensor converted(const Name& suffix, const Tensor& x, Type type) const {
    if (x.type() == type) {
      return x;
    }
    return inlined(suffix, x.shape(), [&](const Values& at) { return cast(type, x(at)); });
  }

 private:
  Graph& graph_;
  Name name_;
};

}  // namespace weft::detail::operators
