// A program as a plan, through the public API alone.
#include <algorithm>
#include <cstddef>
#include <map>
#include <set>

#include "fuzz/program.hpp"

namespace fuzz {
namespace {

using namespace weft;
using Kind = Node::Kind;

/// Calls `visit` on each node of the tensor's value.
void for_each_node(const Tensor& tensor, const std::function<void(const Node&)>& visit) {
  const std::function<void(const Node&)> walk = [&](const Node& node) {
    visit(node);
    std::ranges::for_each(node.operands, walk);
  };
  if (tensor.value) {
    walk(*tensor.value);
  }
}

te::Value operate(Op op, const std::vector<te::Value>& all) {
  const te::Value& a = all.front();
  const te::Value& b = all.back();
  switch (op) {
    case Op::negate:
      return -a;
    case Op::logical_not:
      return !a;
    case Op::add:
      return a + b;
    case Op::sub:
      return a - b;
    case Op::mul:
      return a * b;
    case Op::div:
      return a / b;
    case Op::mod:
      return a % b;
    case Op::floor_div:
      return floordiv(a, b);
    case Op::floor_mod:
      return floormod(a, b);
    case Op::min:
      return min(a, b);
    case Op::max:
      return max(a, b);
    case Op::less:
      return a < b;
    case Op::less_equal:
      return a <= b;
    case Op::equal:
      return a == b;
    case Op::not_equal:
      return a != b;
    case Op::logical_and:
      return a && b;
    case Op::logical_or:
      return a || b;
    default:
      return select(a, all[1], b);
  }
}

class Definer {
 public:
  Definer(const Program& program, Schedule& schedule)
      : program_(program), builder_(schedule.builder()) {}

  te::Value scalar() const { return builder_.scalar("alpha", DataType::float32); }
  const te::Tensor& operator[](int number) const { return tensors_.at(number); }

  void define(int number) {
    const Tensor& tensor = program_.tensors[number];
    const std::vector<te::Value> shape = values(tensor.shape);
    if (!tensor.value) {
      tensors_[number] = builder_.placeholder(tensor.name, tensor.type, shape);
      return;
    }
    tensors_[number] = builder_.compute(tensor.name, shape, [&](const List<te::Value>& axes) {
      axes_ = axes;
      reduce_axes_ = {};
      for (const ReduceRange& range : tensor.ranges) {
        const te::Value begin = value(range.begin);
        reduce_axes_.push_back(
            builder_.reduce_axis(reduce_axis_names[reduce_axes_.size()], begin, value(range.end)));
      }
      const te::Value term = value(*tensor.value);
      return tensor.reduction == Reduction::sum ? sum(term, reduce_axes_)
                                                : reduce_max(term, reduce_axes_);
    });
  }

 private:
  std::vector<te::Value> values(const std::vector<Node>& nodes) {
    std::vector<te::Value> all;
    all.reserve(nodes.size());
    for (const Node& node : nodes) {
      all.push_back(value(node));
    }
    return all;
  }

  te::Value value(const Node& node) {
    switch (node.kind) {
      case Kind::constant:
        return cast(node.type,
                    builder_.constant(node.type == DataType::boolean ? DataType::int32 : node.type,
                                      node.number));
      case Kind::dim:
        return program_.dims[node.number].is_static
                   ? builder_.constant(DataType::index, program_.dims[node.number].value)
                   : builder_.dim(dim_names[node.number]);
      case Kind::scalar:
        return scalar();
      case Kind::axis:
        return axes_[node.number];
      case Kind::reduce_axis:
        return reduce_axes_[node.number];
      case Kind::read:
        return tensors_.at(node.number)(values(node.operands));
      default:
        return node.op == Op::cast ? cast(node.type, value(node.operands[0]))
                                   : operate(node.op, values(node.operands));
    }
  }

  const Program& program_;
  te::Builder builder_;
  std::map<int, te::Tensor> tensors_;
  List<te::Value> axes_;
  List<te::ReduceAxis> reduce_axes_;
};

class Scheduler {
 public:
  Scheduler(const Program& program, Schedule& schedule) {
    for (const int number : program.live_tensors()) {
      stages_[{number, 0}] = schedule.stage(program.tensors[number].name);
    }
  }

  void make(const Attempt& attempt) {
    const bool is_placed = attempt.primitive == Primitive::compute_at;
    const Stage<>* stage = find(attempt.stage);
    const Stage<>* owner = is_placed ? find(attempt.host) : stage;
    if (stage == nullptr || owner == nullptr) {
      return;
    }
    std::vector<Axis> loops;
    loops.reserve(attempt.loops.size());
    for (const int choice : attempt.loops) {
      loops.push_back(choose_loop(*owner, choice));
    }
    if (is_placed) {
      stage->compute_at(*owner, loops[0]);
    } else if (attempt.primitive == Primitive::cache_read) {
      cache_read(*stage, attempt);
    } else {
      call(*stage, attempt.primitive, loops, attempt.numbers);
    }
  }

 private:
  const Stage<>* find(StageChoice choice) const {
    const auto found = stages_.find({choice.tensor, choice.copy});
    return found == stages_.end() ? nullptr : &found->second;
  }

  static Axis choose_loop(const Stage<>& stage, int choice) {
    const List<Axis> loops = stage.loops();
    if (choice != Attempt::last_spatial && !loops.empty()) {
      return loops[choice % loops.size()];
    }
    Axis last;
    for (const Axis loop : loops) {
      last = stage.reduces(loop) ? last : loop;
    }
    return last;
  }

  void cache_read(const Stage<>& stage, const Attempt& attempt) {
    const List<Stage<>> inputs = stage.inputs();
    if (inputs.empty()) {
      return;
    }
    const Stage<>& source = inputs[attempt.numbers[0] % inputs.size()];
    std::vector<LayoutPart> layout;
    for (int i = 0; i < source.dimensions(); ++i) {
      const int block = attempt.numbers[1 + i % 3];
      if (block != 0) {
        layout.insert(layout.begin(), blocks_of(i, block));
      }
      layout.push_back(block != 0 ? in_block(i) : i);
    }
    const Stage<> copy = stage.cache_read(source, layout);
    stages_[{attempt.stage.tensor, attempt.stage.copy + 1}] = copy;
  }

  static void call(const Stage<>& stage, Primitive primitive, const std::vector<Axis>& loops,
                   const std::vector<int>& factors) {
    switch (primitive) {
      case Primitive::split:
        stage.split(loops[0], factors[0]);
        break;
      case Primitive::split_into_parts:
        stage.split(loops[0], nparts(factors[0]));
        break;
      case Primitive::tile:
        stage.tile(loops[0], loops[1], factors[0], factors[1]);
        break;
      case Primitive::fuse:
        stage.fuse(loops[0], loops[1]);
        break;
      case Primitive::reorder:
        stage.reorder({loops[1], loops[0]});
        break;
      case Primitive::rename:
        stage.rename(loops[0], "for");
        break;
      case Primitive::vectorize:
        stage.vectorize(loops[0]);
        break;
      case Primitive::unroll:
        stage.unroll(loops[0]);
        break;
      case Primitive::parallel:
        stage.parallel(loops[0]);
        break;
      case Primitive::compute_inline:
        stage.compute_inline();
        break;
      case Primitive::compute_root:
        stage.compute_root();
        break;
      default:
        loops.empty() ? stage.cache_write() : stage.cache_write(loops[0]);
    }
  }

  std::map<std::pair<int, int>, Stage<>> stages_;
};

}  // namespace

std::vector<int> Program::live_tensors() const {
  std::set<int> live;
  for (int number = static_cast<int>(tensors.size()) - 1; number >= 0; --number) {
    if (tensors[number].is_output || live.contains(number)) {
      live.insert(number);
      for_each_node(tensors[number], [&](const Node& node) {
        if (node.kind == Kind::read) {
          live.insert(node.number);
        }
      });
    }
  }
  return {live.begin(), live.end()};
}

std::vector<int> Program::arguments() const {
  std::vector<int> numbers = live_tensors();
  std::erase_if(numbers,
                [&](int number) { return tensors[number].value && !tensors[number].is_output; });
  return numbers;
}

bool Program::uses_scalar() const {
  bool found = false;
  for (const int number : live_tensors()) {
    for_each_node(tensors[number],
                  [&](const Node& node) { found = found || node.kind == Kind::scalar; });
  }
  return found;
}

void define(const Program& program, Schedule& schedule) {
  Definer definer(program, schedule);
  for (const int number : program.live_tensors()) {
    definer.define(number);
  }
  std::vector<te::Tensor> tensors;
  for (const int number : program.arguments()) {
    tensors.push_back(definer[number]);
  }
  schedule.args(tensors,
                program.uses_scalar() ? std::vector{definer.scalar()} : std::vector<te::Value>{});
}

void attempt_schedule(const Program& program, Schedule& schedule) {
  Scheduler scheduler(program, schedule);
  for (const Attempt& attempt : program.attempts) {
    try {
      scheduler.make(attempt);
    } catch (const Error&) {
      continue;  // That it changed nothing shows when the trace is replayed.
    }
  }
}

}  // namespace fuzz
