// The steps that run along a whole axis: reductions, scans and contractions.
#include <algorithm>
#include <cmath>

#include "speed/draft.hpp"

namespace speed {
namespace {

Expr total_of(const Expr& value) { return {.op = Op::total, .type = value.type}; }

/// Reduces the last stage along one axis, and leaves the roles as they are.
int reduce_along(Draft& draft, int along, Kind kind, bool squares) {
  const Stage own = draft.last();
  Exprs at = axes(draft.rank() - 1);
  at.insert(at.begin() + along, term(0));
  Stage stage{.kind = kind, .type = own.type, .shape = own.shape, .terms = {own.shape[along]}};
  stage.shape.erase(stage.shape.begin() + along);
  stage.are_terms_outside = along + 1 < draft.rank() && draft.size_of(along) > 4;
  const bool widens = kind == Kind::sum || is_float(own.type);
  stage.value = widens ? draft.widened(draft.last_id(), at) : draft.read(draft.last_id(), at);
  if (kind == Kind::sum && squares) {
    stage.value =
        is_float(own.type) ? stage.value * stage.value : normalized(stage.value * stage.value, 256);
  }
  stage.result = total_of(stage.value);
  if (kind == Kind::argmax) {
    stage.type = DataType::int32;
    stage.result.type = DataType::int64;
  } else if (kind == Kind::sum) {
    stage.result = normalized(stage.result, draft.size_of(along));
  }
  stage.result = cast(stage.type, stage.result);
  return draft.add(stage);
}

/// So that its results are about as large as its operands.
Expr scaled_total(const Expr& product, std::int64_t terms) {
  if (is_float(product.type)) {
    return total_of(product) * (2 / std::sqrt(static_cast<double>(terms)));
  }
  return apply(Op::shift_right, total_of(product), 10);
}

}  // namespace

bool add_reduction(Draft& draft, Dice& dice) {
  const int along = dice.one_in(2) ? draft.rank() - 1 : dice.below(draft.rank());
  // Floats that were rounded differently could move a maximum.
  const bool is_exact = draft.last_id() == 0 || !is_float(draft.last().type);
  const bool may_be_position = is_exact && along + 1 == draft.rank();
  const Kind kind =
      dice.one_of({Kind::sum, Kind::sum, Kind::max, may_be_position ? Kind::argmax : Kind::min});
  reduce_along(draft, along, kind, dice.one_in(3));
  draft.roles.erase(draft.roles.begin() + along);
  draft.is_finished = kind == Kind::argmax;
  return true;
}

bool add_normalization(Draft& draft, Dice& dice) {
  const Stage own = draft.last();
  const int along = dice.one_in(3) ? dice.below(draft.rank()) : draft.rank() - 1;
  const Expr x = draft.widened(draft.last_id(), axes(draft.rank()));
  const bool divides = is_float(own.type) && dice.one_in(2);
  Exprs at = axes(draft.rank());
  at.erase(at.begin() + along);
  const Expr statistic =
      draft.widened(reduce_along(draft, along, divides ? Kind::sum : Kind::max, divides), at);
  const Expr value =
      divides ? apply(Op::div, {x, apply(Op::sqrt, {statistic + 0.01})}) : statistic - x;
  draft.add_map(own.shape, cast(own.type, value));
  return true;
}

bool add_scan(Draft& draft, Dice& dice) {
  const Stage own = draft.last();
  const int along = dice.below(draft.rank());
  const Expr x = draft.widened(draft.last_id(), axes(draft.rank()));
  const bool smooths = is_float(x.type) && dice.one_in(2);
  draft.add({.kind = smooths ? Kind::smoothing : Kind::running_sum,
             .type = x.type,
             .shape = own.shape,
             .value = x,
             .time = along});
  if (!smooths && (is_float(x.type) || dice.one_in(2))) {
    const Expr sum = draft.read(draft.last_id(), axes(draft.rank()));
    draft.add_map(own.shape, normalized(sum, draft.size_of(along)));
  }
  return own.type != DataType::float16 && own.type != DataType::bfloat16;
}

/// Products with a matrix, or the distances to each of its columns, of which the least is kept.
bool add_contraction(Draft& draft, Dice& dice) {
  const Stage own = draft.last();
  const int last = draft.rank() - 1;
  const std::int64_t terms = draft.size_of(last);
  const bool suits = last > 0 && draft.roles[last] == Role::channel &&
                     (is_float(own.type) || weft::element_size(own.type) == 1);
  const Expr x = draft.widened(draft.last_id(), with(axes(draft.rank()), last, term(0)));
  const std::int64_t count = dice.size_between(2, std::max<std::int64_t>(2 * terms, 64));
  const Expr columns = draft.extent(count, draft.has_dims && count > 16);
  const bool is_transposed = dice.one_in(3);
  const int matrix = draft.add_input(
      own.type, is_transposed ? Exprs{columns, own.shape[last]} : Exprs{own.shape[last], columns});
  const Expr y = draft.widened(
      matrix, is_transposed ? Exprs{axis(last), term(0)} : Exprs{term(0), axis(last)});
  const bool is_distance = dice.one_in(4);
  const Expr value = is_distance ? (x - y) * (x - y) : x * y;
  draft.add({.kind = Kind::sum,
             .type = value.type,
             .shape = with(own.shape, last, columns),
             .value = value,
             .terms = {own.shape[last]},
             .result = scaled_total(value, terms),
             .are_terms_outside = !is_transposed && terms > 4});
  if (is_distance) {
    reduce_along(draft, last, Kind::min, false);
    draft.roles.pop_back();
  }
  return suits;
}

/// Each small vector or matrix of a batch, times a matrix of its own.
bool add_small_products(Draft& draft, Dice& /*dice*/) {
  const Stage own = draft.last();
  const int last = draft.rank() - 1;
  if (last < 1 || draft.roles[0] != Role::batch || !is_float(own.type) ||
      draft.roles[1] != Role::channel || draft.size_of(last) > 16 || draft.size_of(1) > 16) {
    return false;
  }
  const Expr x = draft.widened(draft.last_id(), with(axes(draft.rank()), 1, term(0)));
  const int matrices = draft.add_input(own.type, {own.shape[0], own.shape[1], own.shape[1]});
  const Expr value = draft.widened(matrices, {axis(0), axis(1), term(0)}) * x;
  draft.add({.kind = Kind::sum,
             .type = value.type,
             .shape = own.shape,
             .value = value,
             .terms = {own.shape[1]},
             .result = total_of(value)});
  return true;
}

}  // namespace speed
