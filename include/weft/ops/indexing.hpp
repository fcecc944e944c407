// Operators that put values at positions which come from data.
#pragma once

#include <cstdint>

#include <weft/ops/apply.hpp>

namespace weft {
namespace detail::operators {

/// A reduction axis for each dimension of `x`.
constexpr List<te::ReduceAxis> axes_over(const Expansion& op, const Tensor& x) {
  List<te::ReduceAxis> axes;
  for (const Value& extent : x.shape()) {
    axes.push_back(op.reduce_axis(Name("p") + axes.size(), extent));
  }
  return axes;
}

constexpr Values as_values(const List<te::ReduceAxis>& axes) {
  Values values;
  for (const te::ReduceAxis& axis : axes) {
    values.push_back(axis);
  }
  return values;
}

constexpr Tensor define_histogram(const Expansion& op, const Tensor& x, const Value& bins) {
  if (!op.check_integers(x)) {
    return x;
  }
  return op.stage("", {op.index(bins)}, [&](const Values& at) {
    const List<te::ReduceAxis> axes = axes_over(op, x);
    return sum(op.constant(Type::int64, 1), axes, te::scatter_to(at[0], x(as_values(axes))));
  });
}

constexpr Tensor define_scatter_add(const Expansion& op, const Tensor& updates,
                                    const Tensor& indices, const Value& extent, int axis) {
  if (!op.check_integers(indices) || !op.check_numbers(updates) || !op.check_rank(updates, 1) ||
      !op.normalize_axis(axis, updates)) {
    return updates;
  }
  const Values whole = updates.shape();
  const int end = axis + rank_of(indices);
  bool fits = op.check_rank(updates, end);
  for (int i = axis; fits && i < end; ++i) {
    fits = op.require_equal(whole[i], indices.shape()[i - axis],
                            {"the extents of the updates in axis ", i, " and of the indices"});
  }
  if (!fits) {
    return updates;
  }
  const Values shape = joined(joined(part_of(whole, 0, axis), {op.index(extent)}),
                              part_of(whole, end, whole.size()));
  return op.stage("", shape, [&](const Values& at) {
    const List<te::ReduceAxis> axes = axes_over(op, indices);
    const Value term = updates(
        joined(joined(part_of(at, 0, axis), as_values(axes)), part_of(at, axis + 1, at.size())));
    return narrowed(sum(widened(term), axes, te::scatter_to(at[axis], indices(as_values(axes)))),
                    updates.type());
  });
}

template <Type type>
constexpr Tensor define_one_hot(const Expansion& op, const Tensor& indices, const Value& classes) {
  if (!op.check_integers(indices)) {
    return indices;
  }
  return op.inlined("", joined(indices.shape(), {op.index(classes)}), [&](const Values& at) {
    return cast(type, position_in(indices(part_of(at, 0, at.size() - 1))) == at.back());
  });
}

}  // namespace detail::operators

namespace ops {

/// How many elements of `x` have each value from 0 up to `bins`. Other values are not counted.
template <Input X, detail::operators::AnyExtent Bins>
constexpr auto histogram(const X& x, const Bins& bins) {
  using namespace detail::operators;
  return make_operator<std::int64_t, 1>("histogram", define_histogram, x, bins);
}

/// The transpose of `gather`: the dimensions of `indices`, from `axis` on, become one of `extent`.
/// An update whose index is outside that is left out.
template <Input Updates, Input Indices, detail::operators::AnyExtent Extent>
constexpr auto scatter_add(const Updates& updates, const Indices& indices, const Extent& extent,
                           int axis = 0) {
  using namespace detail::operators;
  return make_operator<AccumulatorOf<Updates>, rank_v<Updates> - rank_v<Indices> + 1>(
      "scatter_add", define_scatter_add, updates, indices, extent, Defaulted{axis, 0});
}

/// A new last dimension, which is 1 at each index and 0 elsewhere.
template <Element T = float, Input Indices, detail::operators::AnyExtent Classes>
constexpr auto one_hot(const Indices& indices, const Classes& classes) {
  using namespace detail::operators;
  const auto define = [](const Expansion& op, const Tensor& x, const Value& count,
                         const Name& /*type*/) {
    return define_one_hot<detail::type_of<T>>(op, x, count);
  };
  return make_operator<T, rank_v<Indices> + 1>("one_hot", define, indices, classes,
                                               Name(detail::name_of(detail::type_of<T>)));
}

}  // namespace ops
}  // namespace weft
