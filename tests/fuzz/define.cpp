// Defines a program's tensors through the untyped builder.
#include <map>
#include <utility>

#include "fuzz/plan.hpp"

namespace fuzz {
namespace {

using namespace weft;
using Stage = fuzz::Stage;
using Values = List<te::Value>;

class Definer {
 public:
  Definer(const Program& program, Schedule& schedule)
      : program_(program), schedule_(schedule), builder_(schedule.builder()) {}

  Values axes;

  void run() {
    for (const int number : program_.live_stages()) {
      for (int i = 0; const te::Tensor& tensor : define(program_.stages[number])) {
        tensors_[{number, i++}] = tensor;
      }
    }
    std::vector<te::Tensor> plain;
    std::vector<InOut<te::Tensor, te::Tensor>> replacing;
    for (const TensorChoice argument : program_.arguments()) {
      if (const int old = program_[argument].replaces; old >= 0) {
        replacing.push_back(inout(tensors_.at({old, 0}), tensors_.at(argument)));
      } else {
        plain.push_back(tensors_.at(argument));
      }
    }
    // Only the last tensor is ever an `inout`, so the order is kept.
    schedule_.args(plain, replacing, program_.uses_scalar() ? Values{scalar()} : Values{});
    for (const TensorChoice argument : program_.arguments()) {
      if (program_[argument].placement != Placement{}) {
        declare(argument);
      }
    }
  }

  te::Value value(const Node& node) {
    switch (node.kind) {
      case Node::Kind::constant:
        return cast(node.type, builder_.constant(written_type(node.type), node.number));
      case Node::Kind::dim:
        return node.number != dim_n && program_.dims[node.number].is_static
                   ? builder_.constant(DataType::index, program_.dims[node.number].value)
                   : builder_.dim(dim_names[node.number]);
      case Node::Kind::scalar:
        return scalar();
      case Node::Kind::axis:
      case Node::Kind::operand:
        return axes[node.number];
      case Node::Kind::variable:
        return variables_.at(node.number);
      case Node::Kind::read:
        return tensors_.at({node.number, node.output})(values(node.operands));
      case Node::Kind::bordered:
        return with_border(tensors_.at({node.number, node.output}), node.border,
                           value(constant(1, node.type)))(values(node.operands));
      case Node::Kind::buffer:
        return buffers_.at(node.number)(values(node.operands));
      case Node::Kind::call:
        return call_function(node.builtin, values(node.operands));
      case Node::Kind::saturate:
        return saturating_cast(node.type, value(node.operands[0]));
      case Node::Kind::reduce:
        return shared_totals(node)[node.output];
      default:
        if (node.op == Op::reinterpret) {
          return reinterpret(node.type, value(node.operands[0]));
        }
        return node.op == Op::cast ? cast(node.type, value(node.operands[0]))
                                   : operate(node.op, values(node.operands));
    }
  }

 private:
  te::Value scalar() const { return builder_.scalar("alpha", DataType::float32); }

  Values values(const std::vector<Node>& nodes) {
    Values all;
    for (const Node& node : nodes) {
      all.push_back(value(node));
    }
    return all;
  }

  void declare(TensorChoice argument) {
    const Placement& placement = program_[argument].placement;
    const BufferDeclaration buffer = schedule_.declare(tensors_.at(argument));
    const std::vector<Node> strides = program_.strides(argument);
    for (int i = 0; i < std::ssize(strides); ++i) {
      if (placement.declares_strides) {
        buffer.stride(i, value(strides[i]));
      } else if (placement.has_free_last_stride()) {
        buffer.stride(i, any_stride);
      }
    }
    buffer.offset(placement.offset);
    if (placement.alignment > 0) {
      buffer.alignment(placement.alignment);
    }
    if (placement.broadcast >= 0) {
      buffer.broadcast(placement.broadcast);
    }
  }

  /// Every `stride`th, from `first` on.
  List<te::Tensor> inputs(const Stage& stage, int first = 0, int stride = 1) const {
    List<te::Tensor> all;
    for (int i = first; i < std::ssize(stage.inputs); i += stride) {
      all.push_back(tensors_.at(stage.inputs[i]));
    }
    return all;
  }

  List<te::Tensor> define(const Stage& stage) {
    reductions_.clear();
    const Values shape = values(stage.shape);
    List<te::Output> outputs;
    for (const Tensor& tensor : stage.tensors) {
      outputs.push_back({tensor.type, shape});
    }
    const auto formulas = [&](const Values& given) {
      axes = given;
      Values all;
      for (const Tensor& tensor : stage.tensors) {
        all.push_back(value(tensor.value.value_or(Node{})));
      }
      return all;
    };
    switch (stage.kind) {
      case Stage::Kind::compute:
        return builder_.compute(stage.name, shape, formulas);
      case Stage::Kind::elementwise:
        return {builder_.elementwise(stage.name, inputs(stage),
                                     [&](const Values& given) { return formulas(given)[0]; })};
      case Stage::Kind::scan:
        return builder_.scan(stage.name, inputs(stage, 0, 3), inputs(stage, 1, 3),
                             inputs(stage, 2, 3));
      case Stage::Kind::external:
        return builder_.extern_stage(stage.name, outputs, &reverse_elements, inputs(stage),
                                     {value(fuzz::dim(1))});
      case Stage::Kind::imperative:
        return builder_.imperative(stage.name, outputs,
                                   [&](te::Loops& loops, const List<te::Buffer>& buffers) {
                                     for (int i = 0; i < buffers.size(); ++i) {
                                       buffers_[i] = buffers[i];
                                     }
                                     write(loops, stage.code);
                                   });
      default:
        return {builder_.placeholder(stage.name, stage.tensors[0].type, shape)};
    }
  }

  void write(te::Loops& loops, const std::vector<Statement>& code) {
    for (const Statement& statement : code) {
      const Values all = values(statement.nodes);
      switch (statement.kind) {
        case Statement::Kind::loop:
          write_loop(loops, statement, all[0], all[1]);
          break;
        case Statement::Kind::when:
          loops.when(
              all[0], [&] { write(loops, statement.body); },
              [&] { write(loops, statement.otherwise); });
          break;
        case Statement::Kind::let:
          variables_[statement.number] =
              statement.is_packed ? through_registry(loops, all[0]) : loops.let(all[0]);
          break;
        case Statement::Kind::local:
          buffers_[statement.number] =
              loops.local("local", all[0].type(), std::vector(all.begin() + 1, all.end()), all[0]);
          break;
        default:
          loops.store(all[0], all[1]);
      }
    }
  }

  static te::Value through_registry(te::Loops& loops, const te::Value& value) {
    register_function("same", [](const PackedValue& x) { return x; }, IfTaken::replace);
    return detail::with_native_type(
        value.type(), [&]<class T>(T /*type*/) { return call_packed<T>(loops, "same", value); });
  }

  void write_loop(te::Loops& loops, const Statement& loop, const te::Value& begin,
                  const te::Value& end) {
    const std::string name = variable_name(loop.number);
    const auto body = [&](const te::Value& index) {
      variables_[loop.number] = index;
      write(loops, loop.body);
    };
    switch (loop.loop_kind) {
      case LoopKind::parallel:
        loops.parallel(name, begin, end, body);
        break;
      case LoopKind::vectorized:
        loops.vectorized(name, begin, end, body);
        break;
      case LoopKind::unrolled:
        loops.unrolled(name, begin, end, body);
        break;
      default:
        loops.serial(name, begin, end, body);
    }
  }

  /// An outermost reduction that a stage has twice is made once, as in the typed front end.
  Values shared_totals(const Node& node) {
    for (const auto& [known, all] : reductions_) {
      if (nesting_ == 0 && same_reduction(known, node)) {
        return all;
      }
    }
    ++nesting_;
    const Values all = totals(node);
    if (--nesting_ == 0) {
      reductions_.emplace_back(node, all);
    }
    return all;
  }

  Values totals(const Node& node) {
    List<te::ReduceAxis> over;
    for (int i = 0; i < node.axes(); ++i) {
      const te::Value begin = value(node.begin(i));
      over.push_back(
          builder_.reduce_axis(variable_name(node.number + i), begin, value(node.end(i))));
      variables_[node.number + i] = over.back();
    }
    if (node.scatters()) {
      const te::Value axis = value(node.predicate().operands[0]);
      const te::ScatterTo target = te::scatter_to(axis, value(node.predicate().operands[1]));
      return reduce(node, value(node.term()), over, target);
    }
    const te::Where only = te::where(value(node.predicate()));
    return reduce(node, value(node.term()), over, only);
  }

  const Program& program_;
  Schedule& schedule_;
  te::Builder builder_;
  std::map<TensorChoice, te::Tensor> tensors_;
  std::map<int, te::Value> variables_;
  std::map<int, te::Buffer> buffers_;
  std::vector<std::pair<Node, Values>> reductions_;  ///< Of the stage being defined
  int nesting_ = 0;
};

}  // namespace

void define(const Program& program, Schedule& schedule) {
  schedule.options() = program.options;
  Definer(program, schedule).run();
  if (program.tensorizes()) {
    declare_intrinsics(schedule);
  }
}

te::Value value_of(const Node& node, const Program& program, Schedule& schedule,
                   const Values& axes) {
  Definer definer(program, schedule);
  definer.axes = axes;
  return definer.value(node);
}

}  // namespace fuzz
