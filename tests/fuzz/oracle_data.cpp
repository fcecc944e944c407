// The values of a program's inputs, and how its arguments lie in memory.
#include "fuzz/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <weft/runtime/arithmetic.hpp>

#include "harness/random.hpp"

namespace fuzz {
namespace {

namespace exact = weft::detail::exact;

std::int64_t input(const Program& program, const Stage& stage, harness::Random& random) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const DataType type = stage.tensors[0].type;
  if (stage.fills_type) {
    const std::uint64_t top = std::uint64_t{1} << (8 * weft::element_size(type) - 1);
    const std::uint64_t noise = weft::detail::mix(random.below(1000), 1);
    return weft::detail::wrap(
        type, static_cast<std::int64_t>(random.pick({noise, noise, top, top - 1, UINT64_MAX})));
  }
  double value = random.between(-5, 9);
  if (program.has_special_values && weft::detail::is_float(type) && random.one_in(12)) {
    value = random.pick({std::nan(""), infinity, -infinity, -0.0, 0.5, -2.5});
  }
  return type == DataType::boolean
             ? random.below(2)
             : exact::convert(type, DataType::float64, weft::detail::to_bits(value));
}

}  // namespace

void fill_input(const Program& program, int number, Elements& values) {
  const Placement& placement = program[{number, 0}].placement;
  harness::Random random(program.seed + number);
  for (std::int64_t position = 0; position < std::ssize(values.bits); ++position) {
    values.bits[position] = input(program, program.stages[number], random);
    if (placement.is_repeated) {
      Numbers point = values.point_at(position);
      point[placement.broadcast] = 0;
      values.bits[position] = values.at(point);
    }
  }
}

Argument lay_out(const Program& program, TensorChoice choice, const Numbers& strides,
                 const Elements& values, const Elements* old) {
  const Tensor& tensor = program[choice];
  const Placement& placement = tensor.placement;
  const std::int64_t start = placement.alignment > 0 ? 0 : program.gap;
  Argument argument{tensor.type, values.extents, strides, start, {}, {}, placement.alignment};
  argument.after.assign(argument.start + placement.offset + 1, poison(tensor.type));
  argument.before = argument.after;
  for (std::int64_t position = 0; position < std::ssize(values.bits); ++position) {
    std::size_t cell = argument.start + placement.offset;
    for (std::size_t i = 0; const std::int64_t index : values.point_at(position)) {
      cell += index * argument.strides[i++];
    }
    argument.after.resize(std::max(argument.after.size(), cell + 1), poison(tensor.type));
    argument.before.resize(argument.after.size(), poison(tensor.type));
    argument.after[cell] = values.bits[position];
    if (old != nullptr || !tensor.is_output) {
      argument.before[cell] = (old != nullptr ? *old : values).bits[position];
    }
  }
  if (placement.is_repeated && !values.bits.empty()) {
    argument.extents[placement.broadcast] = 1;
    argument.strides[placement.broadcast] += 1000;  // It must not be taken.
  }
  return argument;
}

std::int64_t poison(DataType type) { return exact::convert(type, DataType::int64, -54'321); }

}  // namespace fuzz
