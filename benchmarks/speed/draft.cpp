#include "speed/draft.hpp"

#include <bit>
#include <cmath>

namespace speed {

std::int64_t Dice::size_between(std::int64_t least, std::int64_t most) {
  const double ratio = static_cast<double>(most) / static_cast<double>(least);
  const std::int64_t size =
      std::llround(static_cast<double>(least) * std::pow(ratio, below(1025) / 1024.0));
  return size >= 64 && one_in(2) ? size / 32 * 32 : size;
}

std::vector<int> Draft::axes_with(Role role, std::int64_t least) const {
  std::vector<int> found;
  for (int i = 0; i < rank(); ++i) {
    if (roles[i] == role && size_of(i) >= least) {
      found.push_back(i);
    }
  }
  return found;
}

Expr Draft::extent(std::int64_t size, bool is_dim) {
  if (!is_dim) {
    return index(size);
  }
  pipeline.dims.push_back(size);
  return {.op = Op::dim, .id = static_cast<int>(pipeline.dims.size()) - 1};
}

int Draft::add(const Stage& stage) {
  pipeline.stages.push_back(stage);
  return last_id();
}

int Draft::add_input(DataType type, const Exprs& shape) {
  return add({.type = type, .shape = shape});
}

void Draft::add_map(const Exprs& shape, const Expr& value) {
  add({.kind = Kind::map, .type = value.type, .shape = shape, .value = value});
}

Expr Draft::read(int id, const Exprs& indices) const {
  return {.op = Op::read, .type = pipeline.stages[id].type, .id = id, .operands = indices};
}

Expr Draft::widened(int id, const Exprs& indices) const {
  return cast(arithmetic_type(pipeline.stages[id].type), read(id, indices));
}

Exprs axes(int rank) {
  Exprs all;
  for (int i = 0; i < rank; ++i) {
    all.push_back(axis(i));
  }
  return all;
}

Exprs with(Exprs list, int position, const Expr& element) {
  list[position] = element;
  return list;
}

DataType arithmetic_type(DataType element) {
  if (weft::element_size(element) >= 4) {
    return element;
  }
  return is_float(element) ? DataType::float32 : DataType::int32;
}

Expr normalized(const Expr& sum, std::int64_t weight) {
  const auto bits = static_cast<std::uint64_t>(weight);
  if (is_float(sum.type)) {
    return sum * (1.0 / static_cast<double>(weight));
  }
  if (weight > 1 && std::has_single_bit(bits)) {
    return apply(Op::shift_right, sum, std::countr_zero(bits));
  }
  return sum / static_cast<double>(weight);
}

}  // namespace speed
