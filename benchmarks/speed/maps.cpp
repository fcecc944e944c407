// The steps that compute each element from one element or one pixel.
#include <algorithm>

#include "speed/draft.hpp"

namespace speed {
namespace {

Expr clamped(const Expr& x, double least, double most) {
  return apply(Op::min, apply(Op::max, x, least), most);
}

Expr float_function(const Expr& x, Dice& dice) {
  switch (dice.below(7)) {
    case 0:
      return apply(Op::max, x, 0);
    case 1:
      return ((x * 0.25 + 0.5) * x - 0.125) * x;
    case 2:
      return apply(Op::sqrt, {x * x + 0.01});
    case 3:
      return apply(Op::exp, {apply(Op::min, x * x, 20) * -0.5});
    case 4:
      return apply(Op::tanh, {x});
    case 5:
      return apply(Op::select, {apply(Op::less, x, 0), x * 0.1, x});
    default:
      return x * 0.75 + 0.125;
  }
}

Expr integer_function(const Expr& x, Dice& dice) {
  switch (dice.below(4)) {
    case 0:
      return clamped(normalized(x * 300 + 128, 256), 0, 127);
    case 1:
      return apply(Op::min, x + 40, 127);
    case 2:
      return apply(Op::select, {apply(Op::less, x, 100), x / 3, x - 60});
    default:
      return apply(Op::max, x, 16);
  }
}

/// An earlier stage of the same type and shape, or else a new input.
int partner_for(Draft& draft, Dice& dice) {
  const Stage own = draft.last();
  std::vector<int> earlier;
  for (int id = 0; id < draft.last_id(); ++id) {
    if (const Stage& other = draft.pipeline.stages[id];
        other.type == own.type && other.shape == own.shape) {
      earlier.push_back(id);
    }
  }
  return earlier.empty() ? draft.add_input(own.type, own.shape) : dice.one_of(earlier);
}

/// The channels of a pixel, in a weighted sum whose weights add up to 256.
Expr weighted_channels(const Draft& draft, const Exprs& at, int channel, Dice& dice) {
  const std::int64_t count = draft.size_of(channel);
  std::int64_t left = 256;
  Expr sum;
  for (int c = 0; c < count; ++c) {
    const std::int64_t weight = c + 1 == count ? left : 20 + dice.below(50);
    const Expr part =
        draft.widened(draft.last_id(), with(at, channel, index(c))) * static_cast<double>(weight);
    sum = c == 0 ? part : sum + part;
    left -= weight;
  }
  return cast(draft.last().type, normalized(sum, 256));
}

}  // namespace

bool add_arithmetic(Draft& draft, Dice& dice) {
  const Stage own = draft.last();
  const Expr x = draft.widened(draft.last_id(), axes(draft.rank()));
  draft.add_map(own.shape, cast(own.type, is_float(x.type) ? float_function(x, dice)
                                                           : integer_function(x, dice)));
  return true;
}

bool add_combination(Draft& draft, Dice& dice) {
  const Stage own = draft.last();
  const Exprs at = axes(draft.rank());
  const Expr x = draft.widened(draft.last_id(), at);
  Expr y;
  if (dice.one_in(3)) {
    const int along = dice.below(draft.rank());
    y = draft.widened(draft.add_input(own.type, {own.shape[along]}), {axis(along)});
  } else {
    y = draft.widened(partner_for(draft, dice), at);
  }
  const Expr difference = apply(Op::max, {x, y}) - apply(Op::min, {x, y});
  const Expr product = is_float(x.type) ? x * y : normalized(x * y, 256);
  draft.add_map(own.shape, cast(own.type, dice.one_of({normalized(x * 3 + y, 4), difference,
                                                       product, apply(Op::max, {x, y})})));
  return true;
}

bool add_conversion(Draft& draft, Dice& dice) {
  const Stage own = draft.last();
  const Expr x = draft.read(draft.last_id(), axes(draft.rank()));
  if (is_float(own.type) && own.type != DataType::float32) {
    draft.add_map(own.shape, cast(DataType::float32, x));
  } else if (weft::element_size(own.type) == 1 && dice.one_in(3)) {
    draft.add_map(own.shape, cast(DataType::int16, x) * 8);
  } else if (!is_float(own.type)) {
    draft.add_map(own.shape, cast(DataType::float32, x) * (1.0 / 255) - 0.5);
  }
  return draft.last().type != own.type;
}

bool add_lookup(Draft& draft, Dice& dice) {
  const Stage own = draft.last();
  const Expr position = cast(DataType::index, draft.read(draft.last_id(), axes(draft.rank())));
  const int table = draft.add_input(dice.one_of({own.type, DataType::float32}), {index(256)});
  draft.add_map(own.shape, draft.read(table, {position}));
  return own.type == DataType::uint8;
}

bool add_channel_mix(Draft& draft, Dice& dice) {
  const std::vector<int> channels = draft.axes_with(Role::channel, 2);
  if (channels.empty() || draft.size_of(channels.back()) > 4 ||
      draft.last().shape[channels.back()].op != Op::number) {
    return false;
  }
  const int channel = channels.back();
  Exprs shape = draft.last().shape;
  if (dice.one_in(2)) {  // To grey
    Exprs at = axes(draft.rank() - 1);
    at.insert(at.begin() + channel, index(0));
    const Expr grey = weighted_channels(draft, at, channel, dice);
    shape.erase(shape.begin() + channel);
    draft.roles.erase(draft.roles.begin() + channel);
    draft.add_map(shape, grey);
    return true;
  }
  Expr value = weighted_channels(draft, axes(draft.rank()), channel, dice);
  for (std::int64_t c = draft.size_of(channel) - 1; c > 0; --c) {
    const Expr other = weighted_channels(draft, axes(draft.rank()), channel, dice);
    value = apply(Op::select, {apply(Op::less, {axis(channel), index(c)}), other, value});
  }
  draft.add_map(shape, value);
  return true;
}

bool add_rearrangement(Draft& draft, Dice& dice) {
  const int id = draft.last_id();
  Exprs shape = draft.last().shape;
  Exprs at = axes(draft.rank());
  if (draft.rank() == 1 || dice.one_in(3)) {  // A flip
    const int along = dice.below(draft.rank());
    at[along] = shape[along] - 1 - axis(along);
  } else {  // The first axis becomes the last, or the last the first.
    const int turn = dice.one_in(2) ? 1 : draft.rank() - 1;
    std::ranges::rotate(shape, shape.begin() + turn);
    std::ranges::rotate(draft.roles, draft.roles.begin() + turn);
    std::ranges::rotate(at, at.end() - turn);
  }
  draft.add_map(shape, draft.read(id, at));
  return true;
}

bool add_ending(Draft& draft, Dice& dice) {
  const Stage own = draft.last();
  const Expr x = draft.widened(draft.last_id(), axes(draft.rank()));
  if (!is_float(own.type)) {
    draft.add_map(own.shape, apply(Op::less, x, 64));
  } else if (dice.one_in(5)) {
    draft.add_map(own.shape, cast(dice.one_of({DataType::float16, DataType::bfloat16}), x));
  } else {
    draft.add_map(own.shape, cast(DataType::uint8, clamped(x * 127.5 + 128, 0, 255)));
  }
  return true;
}

}  // namespace speed
