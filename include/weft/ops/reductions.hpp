// Reductions over any set of axes: sums, products, extremes, means, variances, `argmax` and
// `argmin`.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include <weft/ops/apply.hpp>

namespace weft {
namespace detail::operators {

struct KeepDims {
  static constexpr Name spelling() { return "keep_dims"; }
};

struct DropDims {
  static constexpr Name spelling() { return {}; }
};

template <class T>
concept DimsChoice = std::same_as<T, DropDims> || std::same_as<T, KeepDims>;

struct AllAxes {
  static constexpr Name spelling() { return {}; }
};

/// Which axes of a tensor are reduced, and how the elements of the result map to it.
class Reduced {
 public:
  constexpr Reduced(const Expansion& op, const Tensor& x, const List<int>& axes, bool keeps)
      : whole_(x.shape()), keeps_(keeps), count_(op.index(1)), has_terms_(count_ > 0) {
    is_reduced_.assign(whole_.size(), false);
    for (int axis : axes) {
      if (op.normalize_axis(axis, x) &&
          op.check(!is_reduced_[axis], {"axis ", axis, " is given twice; name each once"})) {
        is_reduced_[axis] = true;
      }
    }
    for (int i = 0; i < whole_.size(); ++i) {
      if (is_reduced_[i]) {
        over.push_back(op.reduce_axis(Text{"k", i}.view(), whole_[i]));
        count_ = count_ * whole_[i];
        has_terms_ = has_terms_ && whole_[i] > 0;
      }
      if (!is_reduced_[i] || keeps) {
        shape.push_back(is_reduced_[i] ? Value(1) : whole_[i]);
      }
    }
  }

  /// The axes from `first` on.
  static constexpr List<int> from(int first, const Tensor& x) {
    List<int> axes;
    for (int i = first; i < rank_of(x); ++i) {
      axes.push_back(i);
    }
    return axes;
  }

  Values shape;
  List<te::ReduceAxis> over;

  constexpr Value count(Type type) const { return cast(type, count_); }

  /// The index of the input that is reduced into the result's element `at`, in terms of `over`.
  constexpr Values input_index(const Values& at) const {
    Values indices;
    for (int i = 0, kept = 0, reduced = 0; i < whole_.size(); ++i) {
      indices.push_back(is_reduced_[i] ? Value(over[reduced++]) : at[kept]);
      kept += !is_reduced_[i] || keeps_ ? 1 : 0;
    }
    return indices;
  }

  /// As `input_index`, but at `quarters` / 4 of the way along each reduced axis. It is in range
  /// only where `has_terms` holds.
  constexpr Values sample(const Values& at, int quarters) const {
    Values indices = input_index(at);
    for (int i = 0; i < whole_.size(); ++i) {
      if (is_reduced_[i]) {
        indices[i] = min(floordiv(whole_[i] + 1, 4) * quarters, whole_[i] - 1);
      }
    }
    return indices;
  }

  constexpr Value has_terms() const { return has_terms_; }

  /// The index of the result that the input's element `at` is reduced into.
  constexpr Values output_index(const Values& at) const {
    Values indices;
    for (int i = 0; i < whole_.size(); ++i) {
      if (!is_reduced_[i] || keeps_) {
        indices.push_back(is_reduced_[i] ? Value(0) : at[i]);
      }
    }
    return indices;
  }

 private:
  Values whole_;
  Vector<bool> is_reduced_;
  bool keeps_;
  Value count_;
  Value has_terms_;
};

/// Accumulates in double. A mean is usually subtracted from the data, which cancels its leading
/// digits and exposes its rounding error.
constexpr Value mean_at(const Tensor& x, const Reduced& reduced, const Values& at) {
  const Value total = sum(cast(Type::float64, x(reduced.input_index(at))), reduced.over);
  return total / reduced.count(Type::float64);
}

/// The distances of a tensor's elements from their means, in at least 32 bits.
///
/// Rounding a large mean can lose more than the whole spread. So a pivot is subtracted first, which
/// is exact for the elements near it, and what is left has a small mean. The pivot is the median of
/// three elements, so that no outlier is taken for it.
class Centred {
 public:
  constexpr Centred(const Expansion& op, const Tensor& x, const Reduced& reduced)
      : x_(x),
        pivot_(op.cancelling(op.inlined(
            ".pivot", reduced.shape, [&](const Values& at) { return pivot_at(x, reduced, at); }))),
        mean_(op.stage(".mean", reduced.shape, [&](const Values& at) {
          return sum(from_pivot(reduced.input_index(at), at), reduced.over) /
                 reduced.count(pivot_.type());
        })) {}

  /// The distance of the element `at` from its mean, whose index is `mean_at`.
  constexpr Value distance(const Values& at, const Values& mean_at) const {
    return from_pivot(at, mean_at) - mean_(mean_at);
  }

 private:
  static constexpr Value pivot_at(const Tensor& x, const Reduced& reduced, const Values& at) {
    const Value first = widened(x(reduced.sample(at, 1)));
    const Value second = widened(x(reduced.sample(at, 2)));
    const Value third = widened(x(reduced.sample(at, 3)));
    const Value least = min(first, third);
    return select(reduced.has_terms(), clamp(second, least, max(first, third)), 0);
  }

  constexpr Value from_pivot(const Values& at, const Values& mean_at) const {
    return widened(x_(at)) - pivot_(mean_at);
  }

  Tensor x_;
  Tensor pivot_;
  Tensor mean_;  ///< Of the distances from the pivot
};

/// The mean of the squared distances, which for `Centred` is the variance. It takes two passes,
/// since E[x²] - E[x]² would cancel.
template <class Elements>
  requires requires(const Elements& elements, const Values& at) { elements.distance(at, at); }
constexpr Value mean_square_at(const Elements& elements, const Reduced& reduced, const Values& at) {
  const Value distance = elements.distance(reduced.input_index(at), at);
  return sum(distance * distance, reduced.over) / reduced.count(distance.type());
}

enum class Statistic : std::uint8_t { sum, prod, max, min, any, all, mean, variance };

constexpr bool needs_floats(Statistic statistic) {
  return statistic == Statistic::mean || statistic == Statistic::variance;
}

constexpr bool needs_numbers(Statistic statistic) {
  return statistic == Statistic::sum || statistic == Statistic::prod ||
         statistic == Statistic::max || statistic == Statistic::min;
}

constexpr Value statistic_at(Statistic statistic, const Tensor& x, const Reduced& reduced,
                             const Values& at) {
  const Value term = x(reduced.input_index(at));
  switch (statistic) {
    case Statistic::sum:
      return narrowed(sum(widened(term), reduced.over), x.type());
    case Statistic::prod:
      return narrowed(prod(widened(term), reduced.over), x.type());
    case Statistic::max:
      return reduce_max(term, reduced.over);
    case Statistic::min:
      return reduce_min(term, reduced.over);
    case Statistic::any:
      return reduce_any(cast(Type::boolean, term), reduced.over);
    case Statistic::all:
      return reduce_all(cast(Type::boolean, term), reduced.over);
    default:
      return cast(x.type(), mean_at(x, reduced, at));
  }
}

template <Statistic statistic>
struct DefineStatistic {
  template <DimsChoice Dims>
  constexpr Tensor operator()(const Expansion& op, const Tensor& x, AllAxes /*all*/,
                              Dims dims) const {
    return (*this)(op, x, Reduced::from(0, x), dims);
  }

  template <DimsChoice Dims>
  constexpr Tensor operator()(const Expansion& op, const Tensor& x, const List<int>& axes,
                              Dims /*dims*/) const {
    const Reduced reduced(op, x, axes, std::same_as<Dims, KeepDims>);
    if (op.failed() || (needs_numbers(statistic) && !op.check_numbers(x)) ||
        (needs_floats(statistic) && !op.check_floats(x))) {
      return x;
    }
    if (statistic != Statistic::variance) {
      return op.stage("", reduced.shape,
                      [&](const Values& at) { return statistic_at(statistic, x, reduced, at); });
    }
    const Centred centred(op, x, reduced);
    return op.stage("", reduced.shape, [&](const Values& at) {
      return narrowed(mean_square_at(centred, reduced, at), x.type());
    });
  }
};

/// `argmax` or `argmin`, in two reductions: one finds the extreme, and one the first index that has
/// it. Each fills its vectors, which one reduction over pairs of a value and a 64-bit index would
/// not.
template <bool finds_least, DimsChoice Dims>
constexpr Tensor define_position(const Expansion& op, const Tensor& x, int axis, Dims /*dims*/) {
  if (!op.normalize_axis(axis, x) || !op.check_numbers(x)) {
    return x;
  }
  const Reduced reduced(op, x, {axis}, std::same_as<Dims, KeepDims>);
  const Value length = x.shape()[axis];
  if (!op.require(
          length <= INT32_MAX,
          {"the axis has 2^31 elements or more; use the reduction of that name in a compute"})) {
    return x;
  }
  const Tensor extreme = op.stage(".extreme", reduced.shape, [&](const Values& at) {
    return statistic_at(finds_least ? Statistic::min : Statistic::max, x, reduced, at);
  });
  return op.stage("", reduced.shape, [&](const Values& at) {
    const Value element = x(reduced.input_index(at));
    const Value is_extreme =
        (element == extreme(at)) | (element != element);  // NOLINT(misc-redundant-expression)
    const Value first =
        reduce_min(select(is_extreme, cast(Type::int32, reduced.over[0]), INT32_MAX), reduced.over);
    return select(first == INT32_MAX, -1, cast(Type::int64, first));
  });
}

/// Converts to `int` without wrapping, so that a huge axis is still refused.
template <std::integral Axis>
constexpr int as_axis(Axis axis) {
  return std::in_range<int>(+axis) ? static_cast<int>(axis) : std::numeric_limits<int>::max();
}

template <class X, class Dims>
constexpr int rank_after(std::size_t reduced) {
  return rank_v<X> - (std::same_as<Dims, KeepDims> ? 0 : static_cast<int>(reduced));
}

}  // namespace detail::operators

namespace ops {

/// After the axes of a reduction, keeps each as a dimension of extent 1.
inline constexpr detail::operators::KeepDims keep_dims{};

// Each takes no axis for all of them, or one, or several in braces; and then `keep_dims` if wanted.
#define WEFT_STATISTIC(name, statistic, Result)                                        \
  template <Input X, detail::operators::DimsChoice Dims = detail::operators::DropDims> \
  constexpr auto name(const X& x, Dims dims = {}) {                                    \
    using namespace detail::operators;                                                 \
    return make_operator<Result, rank_after<X, Dims>(rank_v<X>)>(                      \
        #name, DefineStatistic<Statistic::statistic>{}, x, AllAxes{}, dims);           \
  }                                                                                    \
  template <Input X, std::size_t Count,                                                \
            detail::operators::DimsChoice Dims = detail::operators::DropDims>          \
  constexpr auto name(const X& x, const int(&axes)[Count], Dims dims = {}) {           \
    using namespace detail::operators;                                                 \
    return make_operator<Result, rank_after<X, Dims>(Count)>(                          \
        #name, DefineStatistic<Statistic::statistic>{}, x, std::to_array(axes), dims); \
  }                                                                                    \
  template <Input X, std::integral Axis,                                               \
            detail::operators::DimsChoice Dims = detail::operators::DropDims>          \
  constexpr auto name(const X& x, Axis axis, Dims dims = {}) {                         \
    const int axes[] = {detail::operators::as_axis(axis)};                             \
    return ops::name(x, axes, dims);                                                   \
  }                                                                                    \
  template <std::same_as<te::Tensor> X, detail::RangeOf<int> Axes,                     \
            detail::operators::DimsChoice Dims = detail::operators::DropDims>          \
  constexpr te::Tensor name(const X& x, const Axes& axes, Dims dims = {}) {            \
    using namespace detail::operators;                                                 \
    return make_operator<Result, 0>(#name, DefineStatistic<Statistic::statistic>{}, x, \
                                    List<int>(axes), dims);                            \
  }

WEFT_STATISTIC(sum, sum, AccumulatorOf<X>)
WEFT_STATISTIC(prod, prod, AccumulatorOf<X>)
WEFT_STATISTIC(reduce_max, max, ElementOf<X>)
WEFT_STATISTIC(reduce_min, min, ElementOf<X>)
WEFT_STATISTIC(reduce_any, any, bool)
WEFT_STATISTIC(reduce_all, all, bool)
WEFT_STATISTIC(mean, mean, ElementOf<X>)
WEFT_STATISTIC(variance, variance, ElementOf<X>)

#undef WEFT_STATISTIC

/// The position of the first NaN along `axis`, or else of the first greatest element; -1 of none.
template <Input X, detail::operators::DimsChoice Dims = detail::operators::DropDims>
constexpr auto argmax(const X& x, int axis = -1, Dims dims = {}) {
  using namespace detail::operators;
  return make_operator<std::int64_t, rank_after<X, Dims>(1)>("argmax", define_position<false, Dims>,
                                                             x, Defaulted{axis, -1}, dims);
}

template <Input X, detail::operators::DimsChoice Dims = detail::operators::DropDims>
constexpr auto argmin(const X& x, int axis = -1, Dims dims = {}) {
  using namespace detail::operators;
  return make_operator<std::int64_t, rank_after<X, Dims>(1)>("argmin", define_position<true, Dims>,
                                                             x, Defaulted{axis, -1}, dims);
}

}  // namespace ops
}  // namespace weft
