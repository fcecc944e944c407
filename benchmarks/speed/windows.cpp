// The steps that read neighbours in space: stencils, pooling and resampling.
#include <algorithm>
#include <functional>

#include "speed/draft.hpp"

namespace speed {
namespace {

/// A window of taps that moves along some axes of the last stage.
struct Window {
  std::vector<int> axes;
  int taps = 3;
  int stride = 1;
  std::optional<Border> border{};
  Kind kind = Kind::sum;
  bool has_reduction_axes = false;  ///< Otherwise the taps are written out.

  int reach() const { return border ? (taps - 1) / 2 : 0; }
};

std::vector<int> some_axes_of_space(const Draft& draft, Dice& dice, std::int64_t least) {
  const std::vector<int> all = draft.axes_with(Role::space, least);
  return all.size() > 1 && dice.one_in(3) ? std::vector{dice.one_of(all)} : all;
}

Expr tap_at(const Draft& draft, int source, const Window& window, const Exprs& offsets) {
  Exprs at = axes(draft.rank());
  for (std::size_t i = 0; i < window.axes.size(); ++i) {
    at[window.axes[i]] = axis(window.axes[i]) * window.stride + offsets[i] - window.reach();
  }
  Expr tap = draft.read(source, at);
  tap.border = window.border;
  const bool widens = window.kind == Kind::sum || is_float(tap.type);
  return widens ? cast(arithmetic_type(tap.type), tap) : tap;
}

/// A sum has the weights of a tent.
Expr written_out(const Draft& draft, const Window& window) {
  const int count = window.axes.size() == 1 ? window.taps : window.taps * window.taps;
  const auto tent = [&](int tap) { return 1 + std::min(tap, window.taps - 1 - tap); };
  std::int64_t all_weights = 0;
  Expr value;
  for (int i = 0; i < count; ++i) {
    const int row = window.axes.size() == 1 ? i : i / window.taps;
    const int column = window.axes.size() == 1 ? 0 : i % window.taps;
    const Expr tap = tap_at(draft, draft.last_id(), window, {index(row), index(column)});
    if (window.kind == Kind::sum) {
      const int weight = tent(row) * tent(column);
      value = i == 0 ? tap * weight : value + tap * weight;
      all_weights += weight;
    } else {
      value = i == 0 ? tap : apply(window.kind == Kind::max ? Op::max : Op::min, {value, tap});
    }
  }
  return window.kind == Kind::sum ? normalized(value, all_weights) : value;
}

void add_window(Draft& draft, const Window& window, Dice& dice) {
  const int source = draft.last_id();
  Stage stage{.kind = Kind::map, .type = draft.last().type, .shape = draft.last().shape};
  stage.margins.resize(stage.shape.size());
  for (const int along : window.axes) {
    Expr& extent = stage.shape[along];
    extent = (window.border ? extent : extent - (window.taps - window.stride)) / window.stride;
    stage.margins[along] = window.border ? window.taps / 2 : 0;
  }
  if (!window.has_reduction_axes) {
    stage.value = cast(stage.type, written_out(draft, window));
    draft.add(stage);
    return;
  }
  stage.kind = window.kind;
  stage.terms = Exprs(window.axes.size(), index(window.taps));
  const Exprs offsets = window.axes.size() == 1 ? Exprs{term(0)} : Exprs{term(0), term(1)};
  stage.value = tap_at(draft, source, window, offsets);
  Expr total{.op = Op::total, .type = stage.value.type};
  if (window.kind == Kind::sum) {
    std::int64_t weight = draft.pipeline.count_of(stage.terms);
    if (window.stride == 1 && !dice.one_in(3)) {  // A filter
      stage.value = stage.value * draft.widened(draft.add_input(stage.type, stage.terms), offsets);
      weight *= is_float(stage.type) ? 1 : 256;
    }
    total = normalized(total, weight);
  }
  stage.result = cast(stage.type, total);
  draft.add(stage);
}

/// Adds the window whole, or as one pass along each of its axes.
bool add_window_or_passes(Draft& draft, Window window, Dice& dice) {
  constexpr int most_written_out = 25;
  const std::vector<int> all = window.axes;
  const bool is_separable = all.size() == 1 || window.taps > 7 || dice.one_in(2);
  const int count = is_separable ? window.taps : window.taps * window.taps;
  window.has_reduction_axes = count > most_written_out || dice.one_in(2);
  if (!is_separable && !all.empty()) {
    add_window(draft, window, dice);
    return true;
  }
  const bool goes_inwards = dice.one_in(2);
  for (std::size_t i = 0; i < all.size(); ++i) {
    window.axes = {all[goes_inwards ? i : all.size() - 1 - i]};
    add_window(draft, window, dice);
  }
  return !all.empty();
}

std::optional<Border> any_border(Dice& dice) {
  if (dice.one_in(3)) {
    return {};
  }
  return dice.one_of({Border::clamp, Border::clamp, Border::clamp, Border::wrap, Border::mirror,
                      Border::constant});
}

}  // namespace

bool add_stencil(Draft& draft, Dice& dice) {
  const int taps = dice.one_of({3, 3, 3, 3, 5, 5, 7, 9, 17});
  return add_window_or_passes(
      draft,
      {.axes = some_axes_of_space(draft, dice, std::int64_t{3} * taps),
       .taps = taps,
       .border = any_border(dice),
       .kind = dice.one_of({Kind::sum, Kind::sum, Kind::sum, Kind::max, Kind::min})},
      dice);
}

bool add_pooling(Draft& draft, Dice& dice) {
  Window window{.axes = some_axes_of_space(draft, dice, 16),
                .stride = dice.one_of({2, 2, 2, 3, 4})};
  window.taps = window.stride + dice.one_of({0, 0, 1, 2});
  window.kind = dice.one_of({Kind::sum, Kind::sum, Kind::max});
  if (window.taps > window.stride && dice.one_in(2)) {
    window.border = Border::clamp;
  }
  return add_window_or_passes(draft, window, dice);
}

bool add_upsampling(Draft& draft, Dice& dice) {
  const std::vector<int> along = some_axes_of_space(draft, dice, 4);
  if (dice.one_in(2)) {  // The nearest element
    const int factor = dice.one_of({2, 2, 3, 4});
    Exprs shape = draft.last().shape;
    Exprs at = axes(draft.rank());
    for (const int each : along) {
      shape[each] = shape[each] * factor;
      at[each] = axis(each) / factor;
    }
    draft.add_map(shape, draft.read(draft.last_id(), at));
    return !along.empty();
  }
  for (const int each : along) {
    const Stage own = draft.last();
    const Expr half = axis(each) / 2;
    const Expr nearest = draft.widened(draft.last_id(), with(axes(draft.rank()), each, half));
    Expr second = draft.read(draft.last_id(), with(axes(draft.rank()), each,
                                                   half + apply(Op::mod, axis(each), 2) * 2 - 1));
    second.border = Border::clamp;
    draft.add_map(with(own.shape, each, own.shape[each] * 2),
                  cast(own.type, normalized(nearest * 3 + cast(nearest.type, second), 4)));
    draft.pipeline.stages.back().margins.resize(own.shape.size());
    draft.pipeline.stages.back().margins[each] = 1;
  }
  return !along.empty();
}

/// Linear interpolation, to a size that is some sixteenths of the present one.
bool add_resize(Draft& draft, Dice& dice) {
  const std::vector<int> along = some_axes_of_space(draft, dice, 32);
  const int step = dice.one_of({11, 13, 21, 27});
  for (const int each : along) {
    const Stage own = draft.last();
    const auto tap = [&](int offset) {
      const Expr position = apply(Op::min, {axis(each) * step / 16 + offset, own.shape[each] - 1});
      return draft.widened(draft.last_id(), with(axes(draft.rank()), each, position));
    };
    const Expr weight = cast(tap(0).type, apply(Op::mod, axis(each) * step, 16));
    const Expr rest = number(weight.type, 16) - weight;
    draft.add_map(with(own.shape, each, own.shape[each] * 16 / step),
                  cast(own.type, normalized(tap(0) * rest + tap(1) * weight, 16)));
  }
  return !along.empty();
}

}  // namespace speed
