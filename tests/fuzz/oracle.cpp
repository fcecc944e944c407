// Runs a program's own nodes. `reference` sees definitions only after the simplifier has, so it
// cannot catch a wrong rule; this can.
#include "fuzz/oracle.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>

#include <weft/runtime/arithmetic.hpp>

namespace fuzz {
namespace {

namespace exact = weft::detail::exact;

/// Who has touched each element of a buffer, in one run of a parallel or a vectorized loop.
struct Unordered {
  struct Use {
    std::int64_t iteration = 0;
    bool is_shared = false;
    bool is_written = false;
  };

  std::int64_t iteration = 0;
  std::map<std::pair<int, std::int64_t>, Use> uses{};
};

class Oracle {
 public:
  explicit Oracle(const Program& program) : program_(program) {}

  Data run() {
    for (const int number : program_.live_stages()) {
      const Stage& stage = program_.stages[number];
      for (int i = 0; i < std::ssize(stage.tensors); ++i) {
        tensors_[{number, i}] = filled(stage.shape, 0);
      }
      if (stage.is_step) {
        steps_.push_back(number);
      } else {
        compute(number);
      }
    }
    for (const TensorChoice argument : program_.arguments()) {
      const int old = program_[argument].replaces;
      data_.arguments.push_back(lay_out(program_, argument, evaluate(program_.strides(argument)),
                                        tensors_.at(argument),
                                        old < 0 ? nullptr : &tensors_.at({old, 0})));
    }
    return data_;
  }

 private:
  Elements filled(const std::vector<Node>& shape, std::int64_t bits) {
    Elements values{evaluate(shape), {}};
    std::int64_t size = 1;
    for (const std::int64_t extent : values.extents) {
      size *= extent;
    }
    values.bits.assign(size, bits);
    return values;
  }

  void compute(int number) {
    const Stage& stage = program_.stages[number];
    switch (stage.kind) {
      case Stage::Kind::input:
        fill_input(program_, number, tensors_.at({number, 0}));
        break;
      case Stage::Kind::scan:
        run_scan(number);
        break;
      case Stage::Kind::external:
        run_external(number);
        break;
      case Stage::Kind::imperative:
        run_imperative(number);
        break;
      case Stage::Kind::state:
        break;
      default:
        run_formulas(number, 0, std::ssize(tensors_.at({number, 0}).bits));
    }
  }

  /// For the positions from `begin` up to `end`.
  void run_formulas(int number, std::int64_t begin, std::int64_t end) {
    stage_ = &program_.stages[number];
    for (int i = 0; const Tensor& tensor : stage_->tensors) {
      Elements& values = tensors_.at({number, i++});
      if (!tensor.value) {
        continue;
      }
      const auto& formula = *tensor.value;
      for (std::int64_t position = begin; position < end; ++position) {
        axes_ = values.point_at(position);
        values.bits[position] = evaluate(formula);
      }
    }
  }

  void run_scan(int number) {
    const Stage& scan = program_.stages[number];
    const Elements& first = tensors_.at({number, 0});
    const std::int64_t first_steps = tensors_.at(scan.inputs[0]).extents[0];
    for (std::int64_t time = 0; time < first.extents[0]; ++time) {
      const std::int64_t size = std::ssize(first.bits) / first.extents[0];
      for (const int step : time < first_steps ? std::vector<int>{} : steps_) {
        run_formulas(step, time * size, (time + 1) * size);
      }
      for (int i = 0; i < std::ssize(scan.tensors); ++i) {
        const Elements& from = tensors_.at(scan.inputs[3 * i + (time < first_steps ? 0 : 1)]);
        Elements& state = tensors_.at(scan.inputs[3 * i + 2]);
        std::copy_n(from.bits.begin() + time * size, size, state.bits.begin() + time * size);
        tensors_.at({number, i}) = state;
      }
    }
    steps_.clear();
  }

  void run_external(int number) {
    const Stage& stage = program_.stages[number];
    const Numbers& given = tensors_.at(stage.inputs[0]).bits;
    tensors_.at({number, 0}).bits.assign(given.rbegin(), given.rend());
    for (std::int64_t i = 0; stage.tensors.size() > 1 && i < std::ssize(given); ++i) {
      tensors_.at({number, 1}).bits[i] = program_.dims[1].value + i % 5;
    }
  }

  void run_imperative(int number) {
    stage_ = &program_.stages[number];
    for (int i = 0; i < std::ssize(stage_->tensors); ++i) {
      buffers_[i] = tensors_.at({number, i});
    }
    execute(stage_->code);
    for (int i = 0; i < std::ssize(stage_->tensors); ++i) {
      tensors_.at({number, i}) = buffers_[i];
    }
  }

  void execute(const std::vector<Statement>& code) {
    for (const Statement& statement : code) {
      const std::vector<Node>& nodes = statement.nodes;
      if (statement.kind == Statement::Kind::loop) {
        run_loop(statement);
      } else if (statement.kind == Statement::Kind::when) {
        execute(evaluate(nodes[0]) != 0 ? statement.body : statement.otherwise);
      } else if (statement.kind == Statement::Kind::let) {
        variables_[statement.number] = evaluate(nodes[0]);
      } else if (statement.kind == Statement::Kind::local) {
        buffers_[statement.number] = filled({nodes.begin() + 1, nodes.end()}, evaluate(nodes[0]));
      } else {
        const std::int64_t value = evaluate(nodes[1]);
        element(nodes[0], true) = value;
      }
    }
  }

  void run_loop(const Statement& loop) {
    const bool is_unordered =
        loop.loop_kind == LoopKind::parallel || loop.loop_kind == LoopKind::vectorized;
    unordered_.resize(unordered_.size() + (is_unordered ? 1 : 0));
    for (std::int64_t i = evaluate(loop.nodes[0]); i < evaluate(loop.nodes[1]); ++i) {
      variables_[loop.number] = i;
      if (is_unordered) {
        unordered_.back().iteration = i;
      }
      execute(loop.body);
    }
    unordered_.resize(unordered_.size() - (is_unordered ? 1 : 0));
  }

  std::int64_t& element(const Node& node, bool writes) {
    Elements& values = buffers_.at(node.number);
    const std::int64_t position = values.position_of(evaluate(node.operands));
    for (Unordered& loop : unordered_) {
      Unordered::Use& use =
          loop.uses.try_emplace({node.number, position}, Unordered::Use{loop.iteration})
              .first->second;
      use.is_shared = use.is_shared || use.iteration != loop.iteration;
      use.is_written = use.is_written || writes;
      if (use.is_shared && use.is_written && node.number < std::ssize(stage_->tensors)) {
        data_.mistake = "iterations of a loop race";
      }
    }
    return position < 0 ? nowhere_ : values.bits[position];
  }

  std::int64_t read(const Node& node) {
    const Elements& values = tensors_.at({node.number, node.output});
    Numbers point = evaluate(node.operands);
    if (program_.stages[node.number].kind == Stage::Kind::state && point[0] >= axes_[0]) {
      data_.mistake = "a step reads one that is not earlier";
    }
    if (node.kind == Node::Kind::read || values.position_of(point) >= 0) {
      return values.at(point);
    }
    if (node.border == Border::constant || values.bits.empty()) {
      return evaluate(constant(1, node.type));
    }
    for (std::size_t i = 0; i < point.size(); ++i) {
      point[i] = index_inside(node.border, point[i], values.extents[i]);
    }
    return values.at(point);
  }

  std::int64_t broadcast_operand(int number) const {
    const Elements& values = tensors_.at(stage_->inputs[number]);
    Numbers point(axes_.end() - std::ssize(values.extents), axes_.end());
    for (std::size_t i = 0; i < point.size(); ++i) {
      point[i] = values.extents[i] == 1 ? 0 : point[i];
    }
    return values.at(point);
  }

  /// Over the axes from `axis` on.
  void gather(const Node& node, int axis, std::int64_t position, std::vector<Term>& terms) {
    if (axis == node.axes()) {
      if (evaluate(node.predicate()) != 0) {
        terms.push_back({evaluate(node.term()), position});
      }
      return;
    }
    const std::int64_t end = evaluate(node.end(axis));
    const std::int64_t begin = evaluate(node.begin(axis));
    for (std::int64_t i = begin; i < end; ++i) {
      variables_[node.number + axis] = i;
      gather(node, axis + 1, node.axes() == 1 ? i : position * (end - begin) + i - begin, terms);
    }
  }

  std::int64_t operate(const Node& node) {
    const Node& first = node.operands[0];
    const std::int64_t a = evaluate(first);
    switch (node.op) {
      case Op::cast:
        return exact::convert(node.type, first.type, a);
      case Op::reinterpret:
        return exact::reinterpret(node.type, a);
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

  Numbers evaluate(const std::vector<Node>& nodes) {
    Numbers all;
    all.reserve(nodes.size());
    for (const Node& node : nodes) {
      all.push_back(evaluate(node));
    }
    return all;
  }

  std::int64_t evaluate(const Node& node) {
    switch (node.kind) {
      case Node::Kind::constant:
      case Node::Kind::scalar:
        return exact::convert(node.type, DataType::int64,
                              node.kind == Node::Kind::scalar ? scalar_value : node.number);
      case Node::Kind::dim:
        return node.number == dim_n && program_.n_is_one
                   ? 1
                   : program_.dims[std::min(node.number, 1)].value;
      case Node::Kind::axis:
        return axes_[node.number];
      case Node::Kind::variable:
        return variables_.at(node.number);
      case Node::Kind::operand:
        return broadcast_operand(node.number);
      case Node::Kind::read:
      case Node::Kind::bordered:
        return read(node);
      case Node::Kind::buffer:
        return element(node, false);
      case Node::Kind::apply:
        return operate(node);
      case Node::Kind::reduce: {
        std::vector<Term> terms;
        gather(node, 0, 0, terms);
        return reduction_value(node, terms);
      }
      default:
        return function_value(node, evaluate(node.operands));
    }
  }

  const Program& program_;
  Data data_;
  std::map<TensorChoice, Elements> tensors_;
  std::vector<int> steps_;  ///< Of the scan that comes next
  const Stage* stage_ = nullptr;
  Numbers axes_;
  std::map<int, std::int64_t> variables_;
  std::map<int, Elements> buffers_;
  std::vector<Unordered> unordered_;  ///< The loops that are running
  std::int64_t nowhere_ = 0;
};

}  // namespace

Data expected_data(const Program& program) { return Oracle(program).run(); }

}  // namespace fuzz
