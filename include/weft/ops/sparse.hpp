// Operators whose ranges come from data: products with a sparse matrix, and sums of segments.
#pragma once

#include <weft/ops/apply.hpp>

namespace weft {
namespace detail::operators {

/// The positions from `offsets[row]` up to `offsets[row + 1]`.
constexpr te::ReduceAxis segment_of(const Expansion& op, const Tensor& offsets, const Value& row) {
  return op.reduce_axis("k", offsets(row), offsets(row + 1));
}

constexpr bool check_offsets(const Expansion& op, const Tensor& offsets) {
  return op.check_rank(offsets, 1, 1) && op.check_integers(offsets) &&
         op.require(offsets.shape()[0] >= 1, {offsets.name().view(), " needs at least one entry"});
}

constexpr Tensor define_segment_sum(const Expansion& op, const Tensor& x, const Tensor& offsets) {
  if (!op.check_rank(x, 1) || !op.check_numbers(x) || !check_offsets(op, offsets)) {
    return x;
  }
  return op.stage("", replaced(x.shape(), 0, offsets.shape()[0] - 1), [&](const Values& at) {
    const te::ReduceAxis k = segment_of(op, offsets, at[0]);
    return narrowed(sum(widened(x(replaced(at, 0, k))), k), x.type());
  });
}

constexpr Tensor define_csr_matmul(const Expansion& op, const Tensor& offsets,
                                   const Tensor& columns, const Tensor& values, const Tensor& x) {
  if (!check_offsets(op, offsets) || !op.check_rank(columns, 1, 1) || !op.check_integers(columns) ||
      !op.check_rank(values, 1, 1) || !op.check_rank(x, 1, 2) || !op.check_numbers(x) ||
      !op.check_same_type(values, x) ||
      !op.require_equal(columns.shape()[0], values.shape()[0],
                        {"the numbers of columns and of values"})) {
    return x;
  }
  return op.stage("", replaced(x.shape(), 0, offsets.shape()[0] - 1), [&](const Values& at) {
    const te::ReduceAxis k = segment_of(op, offsets, at[0]);
    const Value column = clamp(position_in(columns(k)), 0, x.shape()[0] - 1);
    return narrowed(sum(widened(values(k)) * widened(x(replaced(at, 0, column))), k), x.type());
  });
}

}  // namespace detail::operators

namespace ops {

/// Row `i` is the sum of the rows of `x` from `offsets[i]` up to `offsets[i + 1]`.
template <Input X, Input Offsets>
constexpr auto segment_sum(const X& x, const Offsets& offsets) {
  using namespace detail::operators;
  return make_operator<AccumulatorOf<X>, rank_v<X>>("segment_sum", define_segment_sum, x, offsets);
}

/// A matrix in compressed sparse rows, times a vector or a dense matrix. A column outside `x`
/// counts as its nearer end.
template <Input Offsets, Input Columns, Input Entries, Input X>
constexpr auto csr_matmul(const Offsets& offsets, const Columns& columns, const Entries& values,
                          const X& x) {
  using namespace detail::operators;
  return make_operator<AccumulatorOf<X>, rank_v<X>>("csr_matmul", define_csr_matmul, offsets,
                                                    columns, values, x);
}

}  // namespace ops
}  // namespace weft
