// Random indices, reads, conditions and arithmetic.
#include <algorithm>
#include <cstddef>
#include <utility>

#include "fuzz/generate.hpp"

namespace fuzz {

Node bounded(const Node& value, int limit) {
  limit = weft::element_size(value.type) == 1 ? std::min(limit, 100) : limit;
  const Node below = apply(Op::min, {value, constant(limit, value.type)});
  return weft::detail::is_unsigned(value.type)
             ? below
             : apply(Op::max, {below, constant(-limit, value.type)});
}

Node digest(const Node& value) {
  return cast(DataType::int32, apply(Op::floor_mod, {value, constant(13, value.type)}));
}

ExpressionGenerator::ExpressionGenerator(const Program& program, Random& random)
    : extents{dim(0), dim(1), dim(1), plus(dim(0), 2), plus(dim(1), 2), constant(3)},
      program_(program),
      random_(random) {}

void ExpressionGenerator::begin_stage(const std::vector<Node>& shape) {
  indices.clear();
  for (const Node& extent : shape) {
    indices.push_back({axis(static_cast<int>(indices.size())), extent});
  }
  variables_ = 0;
  reductions_left = 0;
  last_reduction_.reset();
}

Node ExpressionGenerator::new_variable(DataType type) {
  return {Node::Kind::variable, type, variables_++};
}

DataType ExpressionGenerator::any_type() {
  if (random_.one_in(3)) {
    return random_.one_in(2) ? integer_type() : float_type();
  }
  return random_.pick(
      {DataType::float32, DataType::float32, DataType::int32, DataType::float64, DataType::int64});
}

Node ExpressionGenerator::any_index() {
  return indices.empty() ? constant(0) : random_.pick(indices).variable;
}

Op ExpressionGenerator::any_division() {
  return random_.pick({Op::div, Op::mod, Op::floor_div, Op::floor_mod});
}

/// An index that may be anywhere.
Node ExpressionGenerator::wild_index(int depth) {
  Node index = any_index();
  if (random_.one_in(3)) {
    index = apply(Op::mul, {index, constant(random_.pick({2, -1, 3, 4}))});
  }
  index = plus(index, random_.between(-2, 2));
  switch (random_.below(12)) {
    case 0:
    case 1:
      return apply(Op::add, {index, any_index()});
    case 2:
    case 3: {
      const Op op = any_division();
      const Node numerator = depth > 0 && random_.one_in(2) ? wild_index(0) : index;
      return apply(op, {numerator, constant(random_.pick({2, 2, 3, 4, 6, -2}))});
    }
    case 4:
      return depth > 0 ? cast(DataType::index, read(sources[1], DataType::int32, 0)) : index;
    case 5: {
      const Op op = random_.pick({Op::bit_and, Op::bit_xor, Op::bit_or, Op::shift_right});
      return random_.one_in(2) ? apply(op, {index, constant(random_.pick({1, 3}))}) : index;
    }
    default:
      return index;
  }
}

/// An axis that fits the extent, perhaps shifted or reversed.
std::optional<Node> ExpressionGenerator::tame_index(const Node& extent) {
  const std::size_t start = random_.below(static_cast<int>(indices.size()) + 1);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const Index& index = indices[(start + i) % indices.size()];
    if (index.extent == extent) {
      return random_.one_in(8) ? apply(Op::sub, {plus(extent, -1), index.variable})
                               : index.variable;
    }
    if (plus(index.extent, 2) == extent) {
      const bool window = indices.back().extent == extents.back() && random_.one_in(2);
      return window ? apply(Op::add, {index.variable, indices.back().variable})
                    : plus(index.variable, random_.below(3));
    }
  }
  return std::nullopt;
}

/// Brings `index` into range, or adds to the conditions that it is; or now and then, neither.
Node ExpressionGenerator::tamed(const Node& index, const Node& extent,
                                std::vector<Node>& conditions) {
  if (random_.one_in(150)) {
    return index;
  }
  if (random_.one_in(2)) {
    conditions.push_back(apply(Op::less_equal, {constant(0), index}));
    conditions.push_back(apply(Op::less, {index, extent}));
    return index;
  }
  if (random_.one_in(3)) {
    return apply(Op::floor_mod, {index, extent});
  }
  return apply(Op::min, {apply(Op::max, {index, constant(0)}), plus(extent, -1)});
}

Node ExpressionGenerator::bordered_read(Node element, int depth) {
  element.kind = Node::Kind::bordered;
  element.border = static_cast<Border>(random_.below(static_cast<int>(Border::wrap) + 1));
  for (const Node& extent : program_.stages[element.number].shape) {
    const std::optional<Node> index = random_.one_in(3) ? std::nullopt : tame_index(extent);
    element.operands.push_back(index ? plus(*index, random_.between(-3, 3)) : wild_index(depth));
  }
  return element;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): callers pass a temporary.
Node ExpressionGenerator::read(Source source, DataType type, int depth) {
  Node element{.kind = Node::Kind::read,
               .type = program_[source.tensor].type,
               .number = source.tensor.stage,
               .output = source.tensor.output};
  const bool digests =
      source.is_large && weft::detail::is_integer(element.type) && !random_.one_in(3);
  const auto converted = [&](const Node& value) {
    return cast(type, digests ? digest(value) : value);
  };
  if (source.times.empty() && random_.one_in(14)) {
    return converted(bordered_read(element, depth));
  }
  std::vector<Node> conditions;
  for (const Node& extent : program_.stages[source.tensor.stage].shape) {
    std::optional<Node> index = random_.one_in(5) ? std::nullopt : tame_index(extent);
    if (element.operands.empty() && !source.times.empty()) {
      index = random_.pick(source.times);
    }
    element.operands.push_back(index ? *index : tamed(wild_index(depth), extent, conditions));
  }
  if (conditions.empty()) {
    return converted(element);
  }
  Node inside = conditions[0];
  for (std::size_t i = 1; i < conditions.size(); ++i) {
    inside = apply(Op::logical_and, {inside, conditions[i]});
  }
  if (random_.one_in(2)) {
    return apply(Op::select, {inside, converted(element), constant(1, type)});
  }
  return apply(Op::select,
               {apply(Op::logical_not, {inside}), constant(1, type), converted(element)});
}

Node ExpressionGenerator::condition(int depth) {
  if (depth > 0 && random_.one_in(3)) {
    const Op op = random_.pick({Op::logical_and, Op::logical_or, Op::logical_or, Op::not_equal});
    return apply(op, {condition(depth - 1), apply(Op::logical_not, {condition(0)})});
  }
  if (random_.one_in(12)) {
    return cast(DataType::boolean, leaf(any_type()));
  }
  if (random_.one_in(10)) {
    return classification();
  }
  const Op op = random_.pick({Op::less, Op::less_equal, Op::equal, Op::not_equal});
  if (random_.one_in(3)) {
    return apply(op, {wild_index(0), constant(random_.below(9))});
  }
  const DataType type = any_type();
  return apply(op, {leaf(type), leaf(type)});
}

Node ExpressionGenerator::leaf(DataType type) {
  switch (random_.below(6)) {
    case 0:
      return random_.one_in(4) ? cast(type, {Node::Kind::scalar, DataType::float32})
                               : constant(random_.between(-3, 3), type);
    case 1:
      return cast(type, random_.one_in(2) ? any_index() : wild_index(0));
    default:
      return read(random_.pick(sources), type, 1);
  }
}

/// One whose product with an input is exact, so that an FMA changes nothing. The steps of a scan
/// have no such factor, since each would halve a fraction again.
Node ExpressionGenerator::factor(DataType type) {
  const auto is_state = [&](const Source& source) {
    return program_.stages[source.tensor.stage].kind == Stage::Kind::state;
  };
  if (program_.has_special_values && std::ranges::any_of(sources, is_state)) {
    return constant(2, type);
  }
  return std::ranges::any_of(sources, &Source::is_large) ? bounded(leaf(type)) : leaf(type);
}

Node ExpressionGenerator::number(DataType type, int depth) {
  if (depth > 0 && reductions_left > 0 && random_.one_in(2)) {
    return inner_reduction(type);
  }
  switch (depth > 0 ? random_.below(16) : 0) {
    case 0:
    case 1:
    case 2:
      return leaf(type);
    case 3:
      return apply(Op::mul, {factor(type), read(sources[0], type, 0)});
    case 4:
    case 5:
      return apply(Op::select,
                   {condition(depth), number(type, depth - 1), number(type, depth - 1)});
    case 6:
      return random_.one_in(2) ? apply(Op::negate, {number(type, depth - 1)})
                               : cast(type, condition(depth - 1));
    case 7: {
      const Op op = any_division();
      const DataType own = random_.one_in(2) ? integer_type() : DataType::int32;
      return cast(type, bounded(apply(op, {leaf(own), leaf(own)})));
    }
    case 8:
    case 9:
    case 10:
    case 11:
    case 12:
      return cast(type, detour());
    default: {
      const Op op = random_.pick({Op::add, Op::sub, Op::min, Op::max});
      return apply(op, {number(type, depth - 1), number(type, depth - 1)});
    }
  }
}

Node ExpressionGenerator::newest_plus_number(DataType type, int depth) {
  return apply(Op::add, {read(sources.back(), type, 1), number(type, depth)});
}

}  // namespace fuzz
