// Operators that only move elements. Each is inlined unless it is scheduled or is an argument.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <weft/ops/apply.hpp>

namespace weft {
namespace detail::operators {

constexpr Value count_of(const Expansion& op, const Values& shape) {
  Value count = op.index(1);
  for (const Value& extent : shape) {
    count = count * extent;
  }
  return count;
}

/// The element of `x` at the index `at` of `shape`. The first `head` and the last `tail` dimensions
/// are common to both.
constexpr Value reshaped_read(const Expansion& op, const Tensor& x, const Values& shape,
                              const Values& at, int head, int tail) {
  const Values old = x.shape();
  Value position = op.index(0);
  for (int i = head; i < shape.size() - tail; ++i) {
    position = (position * shape[i]) + at[i];
  }
  Values indices = part_of(at, at.size() - tail, at.size());
  for (int i = old.size() - tail - 1; i >= head; --i) {
    const Value index = i == head ? position : floormod(position, old[i]);
    indices = joined({op.within(index, old[i])}, indices);
    position = floordiv(position, old[i]);
  }
  return x(joined(part_of(at, 0, head), indices));
}

/// Only the dimensions that differ go through a linear index. The leading and trailing ones that
/// the shapes share keep their own indices, so that bound inference stays exact in those.
constexpr Tensor define_reshape(const Expansion& op, const Tensor& x, const Values& shape) {
  const Values old = x.shape();
  const int most = static_cast<int>(lesser(old.size(), shape.size()));
  int head = 0;
  while (head < most && op.is_same(old[head], shape[head])) {
    ++head;
  }
  int tail = 0;
  while (head + tail < most &&
         op.is_same(old[old.size() - 1 - tail], shape[shape.size() - 1 - tail])) {
    ++tail;
  }
  if (!op.require_equal(count_of(op, old), count_of(op, shape),
                        {"the numbers of elements before and after"})) {
    return x;
  }
  // The prover can take apart an axis over a product of dims, but not a sum of products. It would
  // need a clamp on each index, and those keep lowering from seeing one run of memory.
  Tensor source = x;
  if (const Value count = count_of(op, part_of(old, head, old.size() - tail));
      old.size() - head - tail > 1 && op.constant_of(count) < 0) {
    const Values flat =
        joined(joined(part_of(old, 0, head), {count}), part_of(old, old.size() - tail, old.size()));
    const bool is_flat_already = shape.size() == flat.size() && op.is_same(shape[head], count);
    if (!is_flat_already) {
      source = op.inlined(".flat", flat, [&](const Values& at) {
        return reshaped_read(op, x, flat, at, head, tail);
      });
    }
  }
  return op.inlined("", shape, [&](const Values& at) {
    return reshaped_read(op, source, shape, at, head, tail);
  });
}

constexpr Tensor define_permutation(const Expansion& op, const Tensor& x, List<int> order) {
  if (!op.check_rank(x, order.size(), order.size())) {
    return x;
  }
  Vector<int> seen;
  Values shape;
  for (int& axis : order) {
    if (!op.normalize_axis(axis, x) ||
        !op.check(!seen.contains(axis), {"axis ", axis, " is given twice; name each once"})) {
      return x;
    }
    seen.push_back(axis);
    shape.push_back(x.shape()[axis]);
  }
  return op.inlined("", shape, [&](const Values& at) {
    Values indices = at;
    for (int i = 0; i < at.size(); ++i) {
      indices[order[i]] = at[i];
    }
    return x(indices);
  });
}

constexpr Tensor define_transpose(const Expansion& op, const Tensor& x) {
  if (!op.check_rank(x, 2)) {
    return x;
  }
  List<int> order;
  for (int i = 0, rank = rank_of(x); i < rank; ++i) {
    order.push_back(i < rank - 2 ? i : (2 * rank) - 3 - i);
  }
  return define_permutation(op, x, order);
}

struct DefineConcatenate {
  template <class... Tensors>
  constexpr Tensor operator()(const Expansion& op, int axis, const Tensors&... tensors) const {
    return define(op, axis, {tensors...});
  }

  static constexpr Tensor define(const Expansion& op, int axis, const List<Tensor>& parts) {
    const Values first = parts[0].shape();
    Values starts{op.index(0)};
    bool fits = op.normalize_axis(axis, parts[0]);
    for (const Tensor& part : parts) {
      fits = fits && op.check_same_type(parts[0], part) &&
             op.check_rank(part, first.size(), first.size());
      for (int i = 0; fits && i < first.size(); ++i) {
        fits = i == axis || op.require_equal(first[i], part.shape()[i],
                                             {"the extents of ", parts[0].name().view(), " and ",
                                              part.name().view(), " in axis ", i});
      }
      if (!fits) {
        return parts[0];
      }
      starts.push_back(starts.back() + part.shape()[axis]);
    }
    return op.inlined("", replaced(first, axis, starts.back()), [&](const Values& at) {
      return element(parts, starts, axis, at, 0, parts.size());
    });
  }

  /// Selects among the parts from `begin` up to `end` by binary search.
  static constexpr Value element(const List<Tensor>& parts, const Values& starts, int axis,
                                 const Values& at, int begin, int end) {
    if (begin + 1 == end) {
      return parts[begin](replaced(at, axis, at[axis] - starts[begin]));
    }
    const int middle = (begin + end) / 2;
    const Value before = element(parts, starts, axis, at, begin, middle);
    const Value after = element(parts, starts, axis, at, middle, end);
    return select(at[axis] < starts[middle], before, after);
  }
};

constexpr Tensor slice_of(const Expansion& op, const Tensor& x, int axis, const Value& begin,
                          const Value& count, std::int64_t step) {
  return op.inlined("", replaced(x.shape(), axis, count), [&](const Values& at) {
    return x(replaced(at, axis, (at[axis] * step) + begin));
  });
}

constexpr Tensor define_slice(const Expansion& op, const Tensor& x, int axis, const Value& begin,
                              const Value& end, std::int64_t step) {
  if (!op.normalize_axis(axis, x) ||
      !op.check(step >= 1 && step <= INT32_MAX, {"give a step from 1 to 2^31 - 1"})) {
    return x;
  }
  const Value first = op.index(begin);
  if (!op.require(first >= 0 && first <= end && op.index(end) <= x.shape()[axis],
                  {"the range from ", op.spelled(begin), " up to ", op.spelled(end),
                   " must run forwards within the extent ", op.spelled(x.shape()[axis])})) {
    return x;
  }
  return slice_of(op, x, axis, first, floordiv(end - first + (step - 1), step), step);
}

constexpr Tensor define_part(const Expansion& op, const Tensor& x, int axis, int parts,
                             int position) {
  if (!op.normalize_axis(axis, x) || !op.check(parts >= 1, {"give 1 or more parts"}) ||
      !op.require(floormod(x.shape()[axis], parts) == 0,
                  {"the extent ", op.spelled(x.shape()[axis]), " must be a multiple of ", parts,
                   "; for other sizes, use slice"})) {
    return x;
  }
  const Value count = floordiv(x.shape()[axis], parts);
  return slice_of(op, x, axis, count * position, count, 1);
}

constexpr Tensor define_pad(const Expansion& op, const Tensor& x, const List<int>& before,
                            const List<int>& after, Border border, const Value& fill) {
  if (!op.check_rank(x, before.size(), before.size()) ||
      !op.check_rank(x, after.size(), after.size())) {
    return x;
  }
  Values shape = x.shape();
  for (int i = 0; i < shape.size(); ++i) {
    if (!op.check(before[i] >= 0 && after[i] >= 0,
                  {"an amount is negative; to cut elements off, use slice"})) {
      return x;
    }
    shape[i] = shape[i] + before[i] + after[i];
  }
  return op.inlined("", shape, [&](Values at) {
    for (int i = 0; i < at.size(); ++i) {
      at[i] = at[i] - before[i];
    }
    return with_border(x, border, op.scalar_as(fill, x.type()))(at);
  });
}

constexpr Tensor define_broadcast(const Expansion& op, const Tensor& x, const Values& shape) {
  if (!op.check_fills(x, shape)) {
    return x;
  }
  return op.inlined("", shape, [&](const Values& at) { return broadcast_read(x, at); });
}

constexpr Tensor define_gather(const Expansion& op, const Tensor& x, const Tensor& indices,
                               int axis) {
  if (!op.normalize_axis(axis, x) || !op.check_integers(indices)) {
    return x;
  }
  const Values whole = x.shape();
  const int end = axis + rank_of(indices);
  const Values shape = joined(joined(part_of(whole, 0, axis), indices.shape()),
                              part_of(whole, axis + 1, whole.size()));
  return op.inlined("", shape, [&](const Values& at) {
    const Value given = saturating_cast(Type::int64, indices(part_of(at, axis, end)));
    const Value index = clamp(cast(Type::index, given), 0, whole[axis] - 1);
    return x(joined(joined(part_of(at, 0, axis), {index}), part_of(at, end, at.size())));
  });
}

constexpr Tensor define_flip(const Expansion& op, const Tensor& x, int axis) {
  if (!op.normalize_axis(axis, x)) {
    return x;
  }
  return op.inlined("", x.shape(), [&](const Values& at) {
    return x(replaced(at, axis, x.shape()[axis] - 1 - at[axis]));
  });
}

constexpr Tensor define_tile(const Expansion& op, const Tensor& x, const List<int>& repeats) {
  if (!op.check_rank(x, repeats.size(), repeats.size())) {
    return x;
  }
  Values shape = x.shape();
  for (int i = 0; i < shape.size(); ++i) {
    if (!op.check(repeats[i] >= 0, {"a number of repeats is negative"})) {
      return x;
    }
    shape[i] = shape[i] * repeats[i];
  }
  return op.inlined("", shape, [&](Values at) {
    for (int i = 0; i < at.size(); ++i) {
      if (repeats[i] > 1) {
        at[i] = clamp(floormod(at[i], x.shape()[i]), 0, x.shape()[i] - 1);
      }
    }
    return x(at);
  });
}

}  // namespace detail::operators

namespace ops {

/// The same elements, in row-major order.
template <Input X, class... Nodes>
constexpr auto reshape(const X& x, const Shape<Nodes...>& extents) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, int{sizeof...(Nodes)}>("reshape", define_reshape, x, extents);
}

constexpr te::Tensor reshape(const te::Tensor& x, const List<te::Value>& extents) {
  return detail::operators::make_operator<float, 0>("reshape", detail::operators::define_reshape, x,
                                                    extents);
}

template <Input X, class... Nodes>
constexpr auto broadcast_to(const X& x, const Shape<Nodes...>& extents) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, int{sizeof...(Nodes)}>("broadcast_to", define_broadcast, x,
                                                            extents);
}

constexpr te::Tensor broadcast_to(const te::Tensor& x, const List<te::Value>& extents) {
  return detail::operators::make_operator<float, 0>(
      "broadcast_to", detail::operators::define_broadcast, x, extents);
}

/// Swaps the last two dimensions.
template <Input X>
constexpr auto transpose(const X& x) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("transpose", define_transpose, x);
}

/// Dimension `i` of the result is dimension `order[i]` of `x`.
template <AnyTensor X, std::size_t Rank>
constexpr auto transpose(const X& x, const int (&order)[Rank]) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("transpose", define_permutation, x,
                                                std::to_array(order));
}

constexpr te::Tensor transpose(const te::Tensor& x, const List<int>& order) {
  return detail::operators::make_operator<float, 0>(
      "transpose", detail::operators::define_permutation, x, order);
}

template <Input First, Input... Rest>
constexpr auto concatenate(int axis, const First& first, const Rest&... rest) {
  using namespace detail::operators;
  return make_operator<ElementOf<First>, rank_v<First>>("concatenate", DefineConcatenate{}, axis,
                                                        first, rest...);
}

constexpr te::Tensor concatenate(int axis, const List<te::Tensor>& parts) {
  return detail::operators::make_operator<float, 0>(
      "concatenate", detail::operators::DefineConcatenate::define, axis, parts);
}

/// Along `axis`, every `step`th element from `begin` up to but not including `end`.
template <Input X, detail::operators::AnyExtent Begin, detail::operators::AnyExtent End>
constexpr auto slice(const X& x, int axis, const Begin& begin, const End& end,
                     std::int64_t step = 1) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("slice", define_slice, x, axis, begin, end,
                                                Defaulted<std::int64_t>{step, 1});
}

/// An array of `Parts` equal parts.
template <int Parts, Input X>
  requires(Parts > 0)
constexpr auto split(const X& x, int axis) {
  using namespace detail::operators;
  return [&]<int... Each>(std::integer_sequence<int, Each...>) {
    return std::array{
        make_operator<ElementOf<X>, rank_v<X>>("split", define_part, x, axis, Parts, Each)...};
  }(std::make_integer_sequence<int, Parts>{});
}

constexpr List<te::Tensor> split(const te::Tensor& x, int axis, int parts) {
  List<te::Tensor> all;
  for (int i = 0; i < parts || i == 0; ++i) {
    all.push_back(detail::operators::make_operator<float, 0>(
        "split", detail::operators::define_part, x, axis, parts, i));
  }
  return all;
}

/// Adds so many elements before and after each dimension. `fill` serves `Border::constant`.
template <AnyTensor X, std::size_t Rank, detail::Operable Fill = int>
constexpr auto pad(const X& x, const int (&before)[Rank], const int (&after)[Rank],
                   Border border = Border::constant, const Fill& fill = 0) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("pad", define_pad, x, std::to_array(before),
                                                std::to_array(after), border, fill);
}

constexpr te::Tensor pad(const te::Tensor& x, const List<int>& before, const List<int>& after,
                         Border border = Border::constant, const te::Value& fill = 0) {
  return detail::operators::make_operator<float, 0>("pad", detail::operators::define_pad, x, before,
                                                    after, border, fill);
}

/// Reverses the order along `axis`.
template <Input X>
constexpr auto flip(const X& x, int axis) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("flip", define_flip, x, axis);
}

/// Repeats `x` so many times along each dimension.
template <AnyTensor X, std::size_t Rank>
constexpr auto tile(const X& x, const int (&repeats)[Rank]) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("tile", define_tile, x, std::to_array(repeats));
}

constexpr te::Tensor tile(const te::Tensor& x, const List<int>& repeats) {
  return detail::operators::make_operator<float, 0>("tile", detail::operators::define_tile, x,
                                                    repeats);
}

/// Replaces `axis` by the dimensions of `indices`. An index outside the axis counts as its nearer
/// end.
template <Input X, Input Indices>
constexpr auto gather(const X& x, const Indices& indices, int axis = 0) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X> + rank_v<Indices> - 1>("gather", define_gather, x,
                                                                      indices, Defaulted{axis, 0});
}

}  // namespace ops
}  // namespace weft
