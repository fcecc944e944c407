// Random calls of the named functions, and random reductions.
#include <utility>

#include "fuzz/generate.hpp"

namespace fuzz {

using weft::element_size;

DataType ExpressionGenerator::integer_type() {
  const int bytes = random_.pick({1, 2, 4, 8});
  return weft::detail::integer_type(bytes, random_.one_in(2));
}

DataType ExpressionGenerator::float_type() {
  return random_.pick(
      {DataType::float16, DataType::bfloat16, DataType::float32, DataType::float64});
}

/// A small number, by way of arithmetic that wraps or of a float that is cut.
Node ExpressionGenerator::detour() {
  switch (random_.below(8)) {
    case 0: {
      const DataType type = float_type();
      const Node divisor = constant(random_.pick({3, -7}), type);
      return bounded(cast(DataType::int32, apply(Op::div, {leaf(type), divisor})));
    }
    case 1:
      return digest(conversion());
    case 2:
    case 3:
      return bounded(exact_function(float_type()));
    case 4:
    case 5:
      return inexact_function();
    default:
      return digest(wild_integer(integer_type(), 1));
  }
}

/// Often at an end of its type, where the mistakes are.
Node ExpressionGenerator::wild_leaf(DataType type) {
  switch (random_.below(6)) {
    case 0:
      return leaf(type);
    case 1: {
      const Node top = constant(8 * element_size(type) - 1, type);
      return apply(Op::add, {leaf(type), apply(Op::shift_left, {constant(1, type), top})});
    }
    case 2:
      return constant(random_.pick({0, 1, -1, 127, -128, 255, 32767, INT32_MAX, INT32_MIN}), type);
    default: {
      const Node large = constant(2'000'000'011, type);
      const Node product = apply(Op::mul, {leaf(type), large});
      return element_size(type) == 8 ? apply(Op::mul, {product, large}) : product;
    }
  }
}

Node ExpressionGenerator::integer_function(DataType type, int depth) {
  const int first = static_cast<int>(Builtin::abs);
  auto builtin = static_cast<Builtin>(random_.between(first, static_cast<int>(Builtin::fma) - 1));
  if (builtin == Builtin::dot_pairs || builtin == Builtin::dot_quads) {
    return call(builtin, {wild_integer(DataType::int32, depth - 1),
                          wild_integer(DataType::int32, depth - 1)});
  }
  const DataType own = weft::detail::widens(builtin) && element_size(type) == 8
                           ? weft::detail::integer_type(4, weft::detail::is_unsigned(type))
                           : type;
  std::vector<Node> operands;
  for (int count = arity_of(builtin); count > 0; --count) {
    operands.push_back(wild_integer(own, depth - 1));
  }
  if (builtin == Builtin::rounding_shift_right || builtin == Builtin::rounding_mul_shift_right) {
    const int width = (builtin == Builtin::rounding_shift_right ? 8 : 16) * element_size(own);
    operands.back() = random_.one_in(2)
                          ? constant(random_.below(width), own)
                          : apply(Op::floor_mod, {operands.back(), constant(width, own)});
  }
  return call(builtin, std::move(operands));
}

Node ExpressionGenerator::wild_integer(DataType type, int depth) {
  switch (depth > 0 ? random_.below(10) : 0) {
    case 0:
      return wild_leaf(type);
    case 1: {
      const Op op = random_.pick({Op::shift_left, Op::shift_right});
      const Node count = random_.one_in(2)
                             ? constant(random_.between(-1, 8 * element_size(type) + 1), type)
                             : leaf(type);
      return apply(op, {wild_integer(type, depth - 1), count});
    }
    case 2:
    case 3: {
      const Op op = random_.pick({Op::bit_and, Op::bit_or, Op::bit_xor, Op::mul, Op::sub, Op::min,
                                  Op::max, any_division(), any_division()});
      return apply(op, {wild_integer(type, depth - 1), wild_integer(type, depth - 1)});
    }
    case 4:
      return cast(type, conversion());
    default: {
      const Node result = integer_function(type, depth);
      // A plain cast would drop the upper half of what has been widened.
      return cast(type, element_size(result.type) > element_size(type) ? digest(result) : result);
    }
  }
}

/// An integer. No NaN and no negative zero shows its bits, since those are not promised.
Node ExpressionGenerator::conversion() {
  const DataType type = integer_type();
  const DataType real = float_type();
  const DataType as_wide = weft::detail::integer_type(element_size(real), random_.one_in(2));
  const auto reinterpreted = [](DataType to, const Node& value) {
    return Node{Node::Kind::apply, to, 0, Op::reinterpret, {value}};
  };
  const auto saturated = [](DataType to, const Node& value) {
    return Node{.kind = Node::Kind::saturate, .type = to, .operands = {value}};
  };
  switch (random_.below(6)) {
    case 0:
      return reinterpreted(as_wide, cast(real, wild_leaf(type)));
    case 1:
      return cast(type, reinterpreted(real, wild_leaf(as_wide)));
    case 2:
      return saturated(type, saturated(real, wild_leaf(integer_type())));
    case 3:
      return cast(type, saturated(real, leaf(float_type())));
    default:
      return saturated(type, wild_leaf(integer_type()));
  }
}

Node ExpressionGenerator::exact_function(DataType type) {
  const Node x = leaf(type);
  switch (random_.below(6)) {
    case 0:
    case 1:
      return call(random_.pick({Builtin::floor, Builtin::ceil, Builtin::trunc, Builtin::round,
                                Builtin::rint}),
                  {apply(Op::div, {x, constant(4, type)})});
    case 2:
      return random_.one_in(2) ? call(random_.pick({Builtin::fabs, Builtin::abs}), {x})
                               : call(Builtin::copysign, {x, cast(type, leaf(DataType::int32))});
    case 3:
      return call(Builtin::fma, {factor(type), read(sources[0], type, 0), x});
    default: {
      const Builtin builtin = random_.pick(
          {Builtin::fmin, Builtin::fmax, Builtin::fmod, Builtin::remainder, Builtin::fdim});
      return call(builtin, {x, leaf(type)});
    }
  }
}

/// At each of these few inputs, what is rounded down is far from a whole number.
Node ExpressionGenerator::inexact_function() {
  const DataType type = float_type();
  const auto input = [&] {
    const Node whole = cast(type, plus(digest(leaf(DataType::int32)), -4));
    return apply(Op::div, {whole, constant(4, type)});
  };
  auto builtin = static_cast<Builtin>(random_.below(static_cast<int>(Builtin::isnan)));
  if (random_.one_in(2)) {
    builtin = random_.pick(
        {Builtin::exp, Builtin::log, Builtin::tanh, Builtin::erf, Builtin::sqrt, Builtin::rsqrt});
  }
  const Node result =
      call(builtin, arity_of(builtin) == 1 ? std::vector{input()} : std::vector{input(), input()});
  const DataType real = DataType::float32;
  const Node scaled = apply(Op::mul, {cast(real, result), constant(4, real)});
  const Node offset = apply(Op::div, {constant(37, real), constant(100, real)});
  return digest(cast(DataType::int32, call(Builtin::floor, {apply(Op::add, {scaled, offset})})));
}

Node ExpressionGenerator::classification() {
  const DataType type = float_type();
  const Builtin builtin =
      random_.pick({Builtin::isnan, Builtin::isinf, Builtin::isfinite, Builtin::signbit});
  if (builtin == Builtin::signbit) {
    return call(builtin, {cast(type, leaf(DataType::int32))});
  }
  return call(builtin, {apply(Op::div, {leaf(type), leaf(type)})});
}

/// Moves the index, and returns the condition under which it is still in range.
Node ExpressionGenerator::shift_into_guard(Index& index) {
  const int offset = random_.pick({-1, 1, -2});
  index.variable = plus(index.variable, offset);
  return offset < 0 ? apply(Op::less_equal, {constant(0), index.variable})
                    : apply(Op::less, {index.variable, index.extent});
}

/// A fifth of the programs have scatters and ranges from data.
bool ExpressionGenerator::draws_irregular() { return program_.seed % 5 == 1 && random_.one_in(2); }

/// A small index from data, which may be outside any tensor.
Node ExpressionGenerator::position() {
  const int left = std::exchange(reductions_left, 0);
  const Node data = bounded(number(DataType::int32, random_.below(2)), 20);
  reductions_left = left;
  return cast(DataType::index, data);
}

/// Only the first axis of an outermost reduction is long.
void ExpressionGenerator::add_reduce_axis(Node& reduction) {
  const bool is_long = reduction.axes() == 0 && nesting_ == 1;
  Node begin = constant(random_.one_in(5) ? 1 : 0);
  Node end = is_long ? random_.pick(extents) : extents.back();
  const bool dependent = !indices.empty() && random_.one_in(6);
  if (dependent) {
    end = any_index();
    begin = !is_long || random_.one_in(2) ? apply(Op::max, {plus(end, -3), constant(0)}) : begin;
  }
  if (!dependent && draws_irregular()) {
    const auto from_data = [&] {
      return apply(Op::min, {apply(Op::max, {position(), constant(0)}), end});
    };
    begin = random_.one_in(3) ? begin : from_data();
    reduction.operands.insert(reduction.operands.end(), {begin, from_data()});
    indices.push_back({new_variable(), end});
    return;
  }
  indices.push_back({new_variable(), dependent ? constant(-1) : end});
  reduction.operands.insert(reduction.operands.end(), {begin, end});
}

/// Also gives the reduction its type.
Node ExpressionGenerator::term_for(Node& reduction, bool reads_newest) {
  Reducer& reducer = reduction.reducer;
  DataType type = reducer == Reducer::fold ? integer_type() : any_type();
  type = reducer == Reducer::peak ? DataType::int32 : type;
  const int depth = random_.below(2) + (reductions_left > 0 ? 1 : 0);
  Node value = reads_newest ? newest_plus_number(type, depth) : number(type, depth);
  Node is_small = apply(Op::less, {value, constant(4, type)});
  if (reducer <= Reducer::prod && weft::detail::is_integer(type) && element_size(type) < 4) {
    reducer = reducer == Reducer::sum ? Reducer::named_sum : Reducer::named_prod;
  }
  const bool is_named = reducer == Reducer::named_sum || reducer == Reducer::named_prod;
  reduction.type = is_named ? any_type() : type;
  switch (reducer) {
    case Reducer::any:
    case Reducer::all:
      reduction.type = DataType::boolean;
      return is_small;
    case Reducer::prod:
    case Reducer::named_prod:
      // Products of these are exact, and none overflows a float.
      return apply(Op::select, {is_small, constant(weft::detail::is_unsigned(type) ? 1 : -1, type),
                                constant(2, type)});
    case Reducer::argmax:
    case Reducer::argmin:
      reduction.type = DataType::int64;
      return value;
    default:
      return reducer == Reducer::sum || is_named ? bounded(value, 200) : value;
  }
}

Node ExpressionGenerator::reduction(bool reads_newest) {
  const std::vector<Index> outside = indices;
  ++nesting_;
  Node node{.kind = Node::Kind::reduce, .number = variables_};
  node.operands = {{}, constant(1, DataType::boolean)};
  node.reducer = random_.one_in(4)
                     ? Reducer::sum
                     : static_cast<Reducer>(random_.below(static_cast<int>(Reducer::fold) + 1));
  node.output = node.reducer == Reducer::peak ? random_.below(2) : 0;
  for (int count = nesting_ == 1 ? random_.pick({1, 1, 2}) : 1; count > 0; --count) {
    add_reduce_axis(node);
  }
  if (!outside.empty() && draws_irregular()) {
    node.operands[1] = apply(Op::equal, {random_.pick(outside).variable, position()});
    if (random_.one_in(4)) {
      node.operands[1] = apply(Op::logical_and, {condition(0), node.operands[1]});
    }
  } else if (random_.one_in(5)) {
    node.operands[1] = random_.one_in(2) ? condition(0) : shift_into_guard(indices.back());
  }
  node.operands[0] = term_for(node, reads_newest);
  indices = outside;
  --nesting_;
  return node;
}

Node ExpressionGenerator::tidied(DataType type, const Node& reduction) {
  if (reduction.type == DataType::boolean) {
    return cast(type, reduction);
  }
  return cast(type,
              weft::detail::is_float(reduction.type) ? bounded(reduction) : digest(reduction));
}

Node ExpressionGenerator::inner_reduction(DataType type) {
  --reductions_left;
  if (nesting_ == 0 && last_reduction_ && random_.one_in(2)) {
    last_reduction_->output = last_reduction_->reducer == Reducer::peak ? random_.below(2) : 0;
    return tidied(type, *last_reduction_);
  }
  const std::vector<Index> outside = indices;
  if (!indices.empty() && random_.one_in(3)) {
    const Node guard = shift_into_guard(indices[random_.below(static_cast<int>(indices.size()))]);
    const int left = std::exchange(reductions_left, 0);
    const Node guarded = tidied(type, reduction(false));
    reductions_left = left;
    indices = outside;
    return apply(Op::select, {guard, guarded, constant(2, type)});
  }
  const Node node = reduction(false);
  last_reduction_ = nesting_ == 0 ? node : last_reduction_;
  return tidied(type, node);
}

}  // namespace fuzz
