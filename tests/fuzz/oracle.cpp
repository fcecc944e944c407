// What a program means, worked out from its own nodes. `reference` sees definitions only after the
// simplifier has, so it cannot catch a wrong rule; this can.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>

#include "fuzz/program.hpp"
#include "harness/random.hpp"

namespace fuzz {
namespace {

using harness::Array;
using Kind = Node::Kind;
using Point = std::vector<std::int64_t>;
namespace exact = weft::detail::exact;

class Oracle {
 public:
  explicit Oracle(const Program& program) : program_(program) {}

  Array blank(const Tensor& tensor) {
    Point extents;
    for (const Node& extent : tensor.shape) {
      extents.push_back(evaluate(extent));
    }
    return {tensor.type, extents, program_.gap};
  }

  const Array& compute(int number) {
    const Tensor& tensor = program_.tensors[number];
    Array array = blank(tensor);
    harness::Random random(program_.seed + number);
    for (std::int64_t position = 0; position < array.size(); ++position) {
      axes_ = array.extents();
      std::int64_t rest = position;
      for (std::size_t i = axes_.size(); i > 0; --i) {
        axes_[i - 1] = std::exchange(rest, rest / axes_[i - 1]) % axes_[i - 1];
      }
      array.set_bits(position, tensor.value ? reduce(tensor, *tensor.value)
                                            : array.number(input(tensor, random)));
    }
    return arrays_.emplace(number, array).first->second;
  }

 private:
  double input(const Tensor& tensor, harness::Random& random) const {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (program_.has_special_values && tensor.type == DataType::float32 && random.one_in(12)) {
      return random.pick({std::nan(""), infinity, -infinity, -0.0, 0.5, -2.5});
    }
    return random.between(-5, 9);
  }

  /// Over the ranges that have no value in `reduce_axes_` yet.
  std::int64_t reduce(const Tensor& tensor, const Node& term) {
    if (reduce_axes_.size() == tensor.ranges.size()) {
      return evaluate(term);
    }
    const bool sums = tensor.reduction == Reduction::sum;
    const double identity = sums ? 0 : -std::numeric_limits<double>::infinity();
    std::int64_t total =
        exact::convert(tensor.type, DataType::float64, weft::detail::to_bits(identity));
    const ReduceRange& range = tensor.ranges[reduce_axes_.size()];
    for (std::int64_t i = evaluate(range.begin); i < evaluate(range.end); ++i) {
      reduce_axes_.push_back(i);
      total = exact::binary(sums ? Op::add : Op::max, tensor.type, total, reduce(tensor, term));
      reduce_axes_.pop_back();
    }
    return total;
  }

  /// Out of range, any value will do: a back end that makes such a read faults or is refused.
  std::int64_t read(const Node& node) {
    const Array& array = arrays_.at(node.number);
    std::int64_t position = 0;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const std::int64_t index = evaluate(node.operands[i]);
      if (index < 0 || index >= array.extents()[i]) {
        return 0;
      }
      position = position * array.extents()[i] + index;
    }
    return array.bits(position);
  }

  std::int64_t apply(const Node& node) {
    const Node& first = node.operands[0];
    const std::int64_t a = evaluate(first);
    switch (node.op) {
      case Op::cast:
        return exact::convert(node.type, first.type, a);
      case Op::negate:
        return exact::negate(node.type, a);
      case Op::logical_not:
        return 1 - a;
      case Op::logical_and:
        return a != 0 ? evaluate(node.operands[1]) : 0;
      case Op::logical_or:
        return a != 0 ? 1 : evaluate(node.operands[1]);
      case Op::select:
        return evaluate(node.operands[a != 0 ? 1 : 2]);
      default:
        return exact::binary(node.op, first.type, a, evaluate(node.operands[1]));
    }
  }

  std::int64_t evaluate(const Node& node) {
    switch (node.kind) {
      case Kind::constant:
      case Kind::scalar:
        return exact::convert(node.type, DataType::int64,
                              node.kind == Kind::scalar ? scalar_value : node.number);
      case Kind::dim:
        return program_.dims[node.number].value;
      case Kind::axis:
        return axes_[node.number];
      case Kind::reduce_axis:
        return reduce_axes_[node.number];
      case Kind::read:
        return read(node);
      default:
        return apply(node);
    }
  }

  const Program& program_;
  std::map<int, Array> arrays_;
  Point axes_;
  Point reduce_axes_;
};

}  // namespace

Data expected_data(const Program& program) {
  Oracle oracle(program);
  Data data;
  for (const int number : program.live_tensors()) {
    const Tensor& tensor = program.tensors[number];
    const Array& array = oracle.compute(number);
    if (!tensor.value || tensor.is_output) {
      data.before.push_back(tensor.value ? oracle.blank(tensor) : array);
      data.after.push_back(array);
    }
  }
  return data;
}

}  // namespace fuzz
