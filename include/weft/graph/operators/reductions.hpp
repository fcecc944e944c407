// The operators that reduce, and the norms.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <weft/graph/operators/use.hpp>
#include <weft/ops/cumulative.hpp>
#include <weft/ops/elementwise.hpp>
#include <weft/ops/normalization.hpp>
#include <weft/ops/rearrange.hpp>
#include <weft/ops/reductions.hpp>
#include <weft/ops/softmax.hpp>

namespace weft::graph::detail {

/// As in Relay, an empty list means all axes.
inline List<int> reduced_axes(const Use& use) {
  if (!use.has("axis") ||
      (use.integers("axis").empty() && !use["noop_with_empty_axes"].boolean())) {
    return library::Reduced::from(0, use.input());
  }
  List<int> axes;
  for (int axis = 0; const bool is_listed : use.listed_axes("axis")) {
    if (is_listed != use["exclude"].boolean()) {
      axes.push_back(axis);
    }
    ++axis;
  }
  return axes;
}

inline Operator reduction(std::string name, std::size_t arity, te::Tensor (*define)(const Use&),
                          std::vector<Setting> settings = {}) {
  settings.insert(settings.end(), {{"axis", AttributeKind::list},
                                   {"keepdims", AttributeKind::boolean, false},
                                   {"exclude", AttributeKind::boolean, false},
                                   {"noop_with_empty_axes", AttributeKind::boolean, false}});
  return one_result(std::move(name), arity, Fusion::reduction, define, std::move(settings));
}

/// The result has the argument's element type, as in Relay.
template <library::Statistic statistic>
te::Tensor define_statistic(const Use& use) {
  const library::DefineStatistic<statistic> define;
  const te::Tensor& x = use.input();
  const List<int> axes = reduced_axes(use);
  if (axes.empty()) {
    return x;
  }
  return use.as(x.type(), use["keepdims"].boolean() ? define(use, x, axes, ops::keep_dims)
                                                    : define(use, x, axes, library::DropDims{}));
}

/// Whether the second input, the mean, is constant along the reduction axes.
inline bool has_one_mean(const Use& use, const List<int>& axes) {
  const Values shape = use.input(1).shape();
  const int missing = use.rank() - shape.size();
  return std::ranges::all_of(axes, [&](int axis) {
    return axis < missing || use.constant_of(shape[axis - missing]) == 1;
  });
}

/// The second argument is the mean, with its dimensions kept. If it is the exact mean after
/// rounding, the result is corrected for that rounding, which could exceed a small variance.
inline te::Tensor define_variance(const Use& use) {
  const te::Tensor& x = use.input();
  const te::Tensor& mean = use.input(1);
  use.check_same_type(x, mean);
  use.check_floats(x);
  use.check_fills(mean, x.shape());
  const List<int> axes = reduced_axes(use);
  const library::Reduced reduced(use, x, axes, use["keepdims"].boolean());
  const DataType type = library::accumulator_for(x.type());
  const auto distance = [&](const Values& at) {
    const te::Value element = library::widened(x(reduced.input_index(at)));
    return element - library::widened(library::broadcast_read(mean, reduced.input_index(at)));
  };
  const te::Tensor squares = use.stage(".squares", reduced.shape, [&](const Values& at) {
    return sum(distance(at) * distance(at), reduced.over);
  });
  const te::Value count = reduced.count(type) - (use["unbiased"].boolean() ? 1 : 0);
  if (!has_one_mean(use, axes)) {
    return use.inlined("", reduced.shape,
                       [&](const Values& at) { return cast(x.type(), squares(at) / count); });
  }
  const te::Tensor offsets = use.stage(".offset", reduced.shape, [&](const Values& at) {
    return sum(distance(at), reduced.over) / reduced.count(type);
  });
  return use.stage("", reduced.shape, [&](const Values& at) {
    Values first = reduced.input_index(at);
    for (const int axis : axes) {
      first[axis] = use.index(0);
    }
    const te::Value given = library::broadcast_read(mean, first);
    const te::Value offset = offsets(at);
    // The factor 0.99 keeps the offset's own error from rounding the other way a mean that is
    // halfway between two floats.
    const te::Value is_rounding = cast(x.type(), library::widened(given) + offset * 0.99) == given;
    const te::Value excess = select(is_rounding, offset * offset * reduced.count(type), 0);
    return cast(x.type(), (squares(at) - excess) / count);
  });
}

template <bool finds_least>
te::Tensor define_position(const Use& use) {
  use.require_usual("select_last_index");
  const List<int> axes = reduced_axes(use);
  use.check(axes.size() == 1 || axes.size() == use.rank(), {"give one axis, or none for all"});
  const te::Tensor& x = use.input();
  const te::Tensor line =
      axes.size() == 1 ? x : ops::reshape(x, {library::count_of(use, x.shape())});
  const te::Tensor found = library::define_position<finds_least>(
      use, line, axes.size() == 1 ? axes[0] : 0, library::DropDims{});
  const Values shape = library::Reduced(use, x, axes, use["keepdims"].boolean()).shape;
  return ops::reshape(use.as(DataType::int32, found), shape);
}

inline te::Tensor define_cumsum(const Use& use) {
  use.check(!use["exclusive"].boolean(), {"exclusive is not supported; leave it out"});
  const DataType type = use.element_type("dtype", use.input().type());
  te::Tensor x = use.converted(".terms", use.input(), type);
  x = use.has("axis") ? x : ops::reshape(x, {library::count_of(use, x.shape())});
  return use.as(type, library::define_cumulative<weft::detail::Op::add>(
                          use, x, use.has("axis") ? use.axis() : 0));
}

/// The scale and the shift, or ones and zeros where those are switched off.
inline std::pair<te::Tensor, te::Tensor> scale_and_shift(const Use& use) {
  const auto or_else = [&](std::size_t position, const char* name, int number) {
    const te::Tensor& given = use.input(position);
    const auto fill = [&](const Values& /*at*/) { return cast(given.type(), use.index(number)); };
    return use[name].boolean() ? given : use.inlined(Name(".") + name, given.shape(), fill);
  };
  return {or_else(1, "scale", 1), or_else(2, "center", 0)};
}

inline te::Tensor define_layer_norm(const Use& use) {
  use.check_rank(use.input(1), 1, 1);
  const auto [scale, shift] = scale_and_shift(use);
  const double epsilon = use["epsilon"].real();
  if (use.axis() + 1 == use.rank()) {
    return ops::layer_norm(use.input(), scale, shift, epsilon);
  }
  List<int> swapped = library::Reduced::from(0, use.input());
  std::swap(swapped[use.axis()], swapped[use.rank() - 1]);
  return ops::transpose(
      ops::layer_norm(ops::transpose(use.input(), swapped), scale, shift, epsilon), swapped);
}

/// Batch norm in inference mode: the moving mean and variance are returned unchanged.
inline Tensors define_batch_norm(const Use& use) {
  const auto [scale, shift] = scale_and_shift(use);
  return {library::define_batch_norm(use, use.input(), scale, shift, use.input(3), use.input(4),
                                     use.axis(), use["epsilon"].real()),
          use.input(3), use.input(4)};
}

inline std::vector<Operator> reduction_operators() {
  using enum AttributeKind;
  using library::Statistic;
  const auto norm_settings = [](int axis) {
    return std::vector<Setting>{{"axis", integer, axis},
                                {"epsilon", real, 1e-5},
                                {"center", boolean, true},
                                {"scale", boolean, true}};
  };
  const Setting last_index{"select_last_index", boolean, false};
  return {reduction("sum", 1, define_statistic<Statistic::sum>),
          reduction("prod", 1, define_statistic<Statistic::prod>),
          reduction("max", 1, define_statistic<Statistic::max>),
          reduction("min", 1, define_statistic<Statistic::min>),
          reduction("any", 1, define_statistic<Statistic::any>),
          reduction("all", 1, define_statistic<Statistic::all>),
          reduction("mean", 1, define_statistic<Statistic::mean>),
          reduction("variance", 2, define_variance, {{"unbiased", boolean, false}}),
          reduction("argmax", 1, define_position<false>, {last_index}),
          reduction("argmin", 1, define_position<true>, {last_index}),
          one_result("cumsum", 1, Fusion::reduction, define_cumsum,
                     {{"axis", integer}, {"dtype", text, ""}, {"exclusive", boolean, false}}),
          one_result("nn.softmax", 1, Fusion::reduction,
                     [](const Use& use) {
                       return library::define_softmax<false>(use, use.input(), use.axis());
                     },
                     {{"axis", integer, -1}}),
          one_result("nn.log_softmax", 1, Fusion::reduction,
                     [](const Use& use) {
                       return library::define_softmax<true>(use, use.input(), use.axis());
                     },
                     {{"axis", integer, -1}}),
          one_result("nn.layer_norm", 3, Fusion::reduction, define_layer_norm, norm_settings(-1)),
          {.name = "nn.batch_norm",
           .arity = 5,
           .fusion = Fusion::pointwise,
           .define = define_batch_norm,
           .settings = norm_settings(1),
           .gives_tuple = true}};
}

}  // namespace weft::graph::detail
