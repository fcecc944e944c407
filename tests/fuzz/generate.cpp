// Random pipelines and schedules, legal and illegal. Values stay small and whole, or nearly, so
// that every order of summation gives exactly the same result.
#include <cstddef>
#include <utility>

#include "fuzz/program.hpp"
#include "harness/random.hpp"

namespace fuzz {
namespace {

using harness::Random;
using Kind = Node::Kind;

Node constant(int value, DataType type = DataType::index) { return {Kind::constant, type, value}; }

Node apply(Op op, std::vector<Node> operands) {
  const DataType type = weft::detail::is_comparison(op) ? DataType::boolean : operands.back().type;
  return {Kind::apply, type, 0, op, std::move(operands)};
}

Node cast(DataType type, const Node& value) {
  return value.type == type ? value : Node{Kind::apply, type, 0, Op::cast, {value}};
}

Node plus(const Node& index, int offset) {
  return offset == 0 ? index
                     : apply(offset > 0 ? Op::add : Op::sub, {index, constant(std::abs(offset))});
}

class PipelineGenerator {
 public:
  PipelineGenerator(Program& program, Random& random) : program_(program), random_(random) {}

  void run() {
    const Node h{Kind::dim, DataType::index, 0};
    const Node w{Kind::dim, DataType::index, 1};
    extents_ = {h, w, w, plus(h, 2), plus(w, 2), constant(3)};
    program_.tensors.push_back({name("F"), DataType::float32, {extents_[3], extents_[4]}});
    program_.tensors.push_back({name("I"), DataType::int32, {h, w}});
    for (int count = random_.below(4); count > 0; --count) {
      std::vector<Node> shape;
      for (int rank = random_.pick({0, 1, 2, 2, 2, 2, 3}); rank > 0; --rank) {
        shape.push_back(shape.size() == 2 ? extents_.back() : random_.pick(extents_));
      }
      const DataType type = random_.one_in(12) ? DataType::boolean : any_type();
      add_stage("t" + std::to_string(program_.tensors.size()), shape, type);
      program_.tensors.back().is_output = random_.one_in(12);
    }
    add_stage("out", {h, w}, any_type());
    program_.tensors.back().is_output = true;
  }

 private:
  std::string name(const std::string& plain) {
    return random_.one_in(20) ? plain + random_.pick({"\"", "\n#error", "*/", "\\", "é", "%s"})
                              : plain;
  }

  DataType any_type() {
    return random_.pick({DataType::float32, DataType::float32, DataType::int32, DataType::float64,
                         DataType::int64});
  }

  void add_stage(const std::string& plain_name, const std::vector<Node>& shape, DataType type) {
    Tensor tensor{name(plain_name), type, shape};
    axes_.clear();
    for (const Node& extent : shape) {
      axes_.push_back({{Kind::axis, DataType::index, static_cast<int>(axes_.size())}, extent});
    }
    const bool is_condition = type == DataType::boolean;
    for (int count = is_condition ? 0 : random_.pick({0, 0, 0, 1, 1, 2}); count > 0; --count) {
      add_reduce_axis(tensor);
    }
    tensor.reduction = random_.one_in(4) ? Reduction::max : Reduction::sum;
    // Reading the newest tensor keeps every stage alive.
    const DataType working = is_condition ? any_type() : type;
    const Node newest = read(static_cast<int>(program_.tensors.size()) - 1, working, 1);
    const Node value =
        apply(is_condition ? Op::less : Op::add, {newest, number(working, random_.below(3))});
    const int limit = tensor.ranges.empty() ? 1000 : 200;
    tensor.value = is_condition ? value
                                : apply(Op::max, {apply(Op::min, {value, constant(limit, type)}),
                                                  constant(-limit, type)});
    // An empty maximum or an infinity can become a huge number, which an FMA would round otherwise.
    if (program_.has_special_values ||
        (tensor.reduction == Reduction::max && !tensor.ranges.empty())) {
      program_.target.has_fma = false;
    }
    program_.tensors.push_back(std::move(tensor));
  }

  void add_reduce_axis(Tensor& tensor) {
    const int position = static_cast<int>(tensor.ranges.size());
    Node begin = constant(random_.one_in(5) ? 1 : 0);
    Node end = position == 0 ? random_.pick(extents_) : extents_.back();
    const bool dependent = !axes_.empty() && random_.one_in(6);
    if (dependent) {
      end = any_axis();
      begin = random_.one_in(2) ? apply(Op::max, {plus(end, -3), constant(0)}) : begin;
    }
    axes_.push_back(
        {{Kind::reduce_axis, DataType::index, position}, dependent ? constant(-1) : end});
    tensor.ranges.push_back({begin, end});
  }

  Node any_axis() { return axes_.empty() ? constant(0) : random_.pick(axes_).variable; }
  Op any_division() { return random_.pick({Op::div, Op::mod, Op::floor_div, Op::floor_mod}); }

  /// An index that may be anywhere.
  Node wild_index(int depth) {
    Node index = any_axis();
    if (random_.one_in(3)) {
      index = apply(Op::mul, {index, constant(random_.pick({2, -1, 3, 4}))});
    }
    index = plus(index, random_.between(-2, 2));
    switch (random_.below(11)) {
      case 0:
      case 1:
        return apply(Op::add, {index, any_axis()});
      case 2:
      case 3: {
        const Op op = any_division();
        const Node numerator = depth > 0 && random_.one_in(2) ? wild_index(0) : index;
        return apply(op, {numerator, constant(random_.pick({2, 2, 3, 4, 6, -2}))});
      }
      case 4:
        return depth > 0 ? cast(DataType::index, read(1, DataType::int32, 0)) : index;
      default:
        return index;
    }
  }

  /// An axis that fits the extent, perhaps shifted or reversed.
  std::optional<Node> tame_index(const Node& extent) {
    const std::size_t start = random_.below(static_cast<int>(axes_.size()) + 1);
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const Axis& axis = axes_[(start + i) % axes_.size()];
      if (axis.extent == extent) {
        return random_.one_in(8) ? apply(Op::sub, {plus(extent, -1), axis.variable})
                                 : axis.variable;
      }
      if (plus(axis.extent, 2) == extent) {
        const bool window = axes_.back().extent == extents_.back() && random_.one_in(2);
        return window ? apply(Op::add, {axis.variable, axes_.back().variable})
                      : plus(axis.variable, random_.below(3));
      }
    }
    return std::nullopt;
  }

  /// Brings `index` into range, or adds to the conditions that it is; or now and then, neither.
  Node tamed(const Node& index, const Node& extent, std::vector<Node>& conditions) {
    if (random_.one_in(60)) {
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

  Node read(int number, DataType type, int depth) {
    const Tensor& tensor = program_.tensors[number];
    Node element{Kind::read, tensor.type, number};
    std::vector<Node> conditions;
    for (const Node& extent : tensor.shape) {
      const std::optional<Node> index = random_.one_in(5) ? std::nullopt : tame_index(extent);
      element.operands.push_back(index ? *index : tamed(wild_index(depth), extent, conditions));
    }
    if (conditions.empty()) {
      return cast(type, element);
    }
    Node inside = conditions[0];
    for (std::size_t i = 1; i < conditions.size(); ++i) {
      inside = apply(Op::logical_and, {inside, conditions[i]});
    }
    if (random_.one_in(2)) {
      return apply(Op::select, {inside, cast(type, element), constant(1, type)});
    }
    return apply(Op::select,
                 {apply(Op::logical_not, {inside}), constant(1, type), cast(type, element)});
  }

  Node condition(int depth) {
    if (depth > 0 && random_.one_in(3)) {
      const Op op = random_.pick({Op::logical_and, Op::logical_or, Op::logical_or, Op::not_equal});
      return apply(op, {condition(depth - 1), apply(Op::logical_not, {condition(0)})});
    }
    if (random_.one_in(12)) {
      return cast(DataType::boolean, number(any_type(), 0));
    }
    const Op op = random_.pick({Op::less, Op::less_equal, Op::equal, Op::not_equal});
    if (random_.one_in(3)) {
      return apply(op, {wild_index(0), constant(random_.below(9))});
    }
    const DataType type = any_type();
    return apply(op, {number(type, 0), number(type, 0)});
  }

  /// A small integer, by way of arithmetic that wraps or of a float that is cut.
  Node detour() {
    if (random_.one_in(2)) {
      const DataType type = random_.pick({DataType::int32, DataType::int64});
      const Node large = constant(2'000'000'011, type);
      const Node wrapped = apply(Op::mul, {apply(Op::mul, {number(type, 0), large}), large});
      return apply(random_.pick({Op::mod, Op::floor_mod}),
                   {cast(DataType::int32, wrapped), constant(13, DataType::int32)});
    }
    const DataType type = random_.pick({DataType::float32, DataType::float64});
    const Node divisor = constant(random_.pick({3, -7}), type);
    return cast(DataType::int32, apply(Op::div, {number(type, 0), divisor}));
  }

  Node number(DataType type, int depth) {
    switch (random_.below(depth > 0 ? 14 : 6)) {
      case 0:
        return random_.one_in(4) ? cast(type, {Kind::scalar, DataType::float32})
                                 : constant(random_.between(-3, 3), type);
      case 1:
        return cast(type, random_.one_in(2) ? any_axis() : wild_index(0));
      case 2:
      case 3:
      case 4:
      case 5:
        return read(random_.below(static_cast<int>(program_.tensors.size())), type, 1);
      case 6:
        return apply(Op::mul, {number(type, 0), read(0, type, 0)});
      case 7:
      case 8:
        return apply(Op::select,
                     {condition(depth), number(type, depth - 1), number(type, depth - 1)});
      case 9:
        return random_.one_in(2) ? apply(Op::negate, {number(type, depth - 1)})
                                 : cast(type, condition(depth - 1));
      case 10: {
        const Op op = any_division();
        return cast(type, apply(op, {number(DataType::int32, 0), number(DataType::int32, 0)}));
      }
      case 11:
        return cast(type, detour());
      default: {
        const Op op = random_.pick({Op::add, Op::sub, Op::min, Op::max});
        return apply(op, {number(type, depth - 1), number(type, depth - 1)});
      }
    }
  }

  struct Axis {
    Node variable;
    Node extent;
  };

  Program& program_;
  Random& random_;
  std::vector<Node> extents_;  ///< To choose from; the last is small.
  std::vector<Axis> axes_;     ///< Of the stage being built
};

class ScheduleGenerator {
 public:
  ScheduleGenerator(Program& program, Random& random) : program_(program), random_(random) {}

  /// Consumers go first, so that their loops are final when producers are placed in them.
  void run() {
    for (int tensor = static_cast<int>(program_.tensors.size()) - 1; tensor >= 0; --tensor) {
      if (program_.tensors[tensor].value) {
        schedule({tensor, 0});
      }
    }
    std::vector<Attempt>& attempts = program_.attempts;
    for (int swaps = random_.one_in(4) && !attempts.empty() ? 3 : 0; swaps > 0; --swaps) {
      const int count = static_cast<int>(attempts.size());
      const int first = random_.below(count);
      std::swap(attempts[first], attempts[random_.below(count)]);
    }
  }

 private:
  void add(Attempt attempt) { program_.attempts.push_back(std::move(attempt)); }
  int any() { return random_.below(840); }

  void schedule(StageChoice stage) {
    place(stage);
    for (int count = random_.below(6); count > 0; --count) {
      reshape(stage);
    }
    for (const Primitive primitive :
         {Primitive::vectorize, Primitive::cache_write, Primitive::unroll, Primitive::parallel}) {
      if (random_.one_in(primitive == Primitive::unroll ? 4 : 2)) {
        const bool innermost = primitive == Primitive::vectorize && !random_.one_in(3);
        add({primitive, stage, {}, {innermost ? Attempt::last_spatial : any()}});
      }
    }
    if (random_.one_in(8)) {
      add({random_.pick({Primitive::cache_write, Primitive::cache_write, Primitive::compute_root}),
           stage});
    }
    if (random_.one_in(20)) {
      add({Primitive::rename, stage, {}, {any()}});
    }
    hosts_.push_back(stage);
    if (random_.one_in(3)) {
      const auto block = [&] { return random_.pick({0, 0, 0, 0, 2, 3, 4, 8}); };
      add({Primitive::cache_read, stage, {}, {}, {any(), block(), block(), block()}});
      schedule({stage.tensor, stage.copy + 1});
    }
  }

  void place(StageChoice stage) {
    if (random_.one_in(5)) {
      add({Primitive::compute_inline, stage});
    } else if (!hosts_.empty() && !random_.one_in(4)) {
      add({Primitive::compute_at,
           stage,
           random_.one_in(2) ? hosts_.back() : random_.pick(hosts_),
           {any()}});
    }
  }

  void reshape(StageChoice stage) {
    const Primitive primitive = random_.pick(
        {Primitive::split, Primitive::split, Primitive::split_into_parts, Primitive::tile,
         Primitive::fuse, Primitive::fuse, Primitive::reorder, Primitive::reorder});
    Attempt attempt{primitive, stage, {}, {any()}};
    if (primitive != Primitive::split && primitive != Primitive::split_into_parts) {
      attempt.loops.push_back(random_.one_in(2) ? attempt.loops[0] + 1 : any());
    }
    for (int i = 0; i < weft::detail::form_of(primitive).factors; ++i) {
      attempt.numbers.push_back(
          random_.one_in(50) ? 0 : random_.pick({1, 2, 3, 4, 4, 5, 8, 8, 12, 16}));
    }
    add(attempt);
  }

  Program& program_;
  Random& random_;
  std::vector<StageChoice> hosts_;
};

}  // namespace

Program random_program(std::uint64_t seed) {
  namespace cpu = weft::cpu;
  Random random(seed);
  Program program;
  program.seed = seed;
  program.target =
      random.pick({cpu::avx2(), cpu::avx2(), cpu::sse2(), cpu::avx512(), cpu::generic()});
  program.dims = {{random.pick({0, 1, 2, 3, 3, 4, 5, 5, 8, 9}), random.one_in(3)},
                  {random.pick({0, 1, 3, 5, 7, 8, 9, 12, 13, 16, 17, 19}), random.one_in(3)}};
  program.has_special_values = random.one_in(8);
  program.gap = random.pick({0, 0, 1, 3});
  PipelineGenerator(program, random).run();
  ScheduleGenerator(program, random).run();
  return program;
}

}  // namespace fuzz
