#include "speed/define.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <weft/ops.hpp>

namespace speed {
namespace {

using weft::te::Tensor;
using weft::te::Value;
using Values = weft::List<Value>;

class Definer {
 public:
  explicit Definer(weft::Schedule& s) : builder_(s.builder()) {}

  Tensor add(const Stage& stage) {
    const std::string name = "t" + std::to_string(tensors_.size());
    const Values shape = values_of(stage.shape);
    if (stage.kind == Kind::input) {
      return tensors_.emplace_back(builder_.placeholder(name, stage.type, shape));
    }
    if (stage.kind == Kind::smoothing) {
      return tensors_.emplace_back(smoothing(name, stage));
    }
    terms_ = {};
    for (const Expr& extent : stage.terms) {
      terms_.push_back(builder_.reduce_axis("k" + std::to_string(terms_.size()), value_of(extent)));
    }
    const Tensor tensor = builder_.compute(name, shape, [&](const Values& at) {
      axes_ = at;
      if (stage.reduces()) {
        total_ = reduced(stage.kind, value_of(stage.value));
      }
      return value_of(stage.reduces() ? stage.result : stage.value);
    });
    return tensors_.emplace_back(stage.scans() ? weft::ops::cumsum(tensor, stage.time) : tensor);
  }

 private:
  Value reduced(Kind kind, const Value& term) const {
    switch (kind) {
      case Kind::max:
        return reduce_max(term, terms_);
      case Kind::min:
        return reduce_min(term, terms_);
      case Kind::argmax:
        return argmax(term, terms_);
      default:
        return sum(term, terms_);
    }
  }

  /// Time is a scan's first axis, so any other has to change places with that.
  Tensor smoothing(const std::string& name, const Stage& stage) {
    const auto swapped = [&](Values list) {
      std::swap(list[0], list[stage.time]);
      return list;
    };
    const auto term = [&](const Values& at) {
      axes_ = swapped(at);
      return value_of(stage.value);
    };
    const Values shape = swapped(values_of(stage.shape));
    Values one_step = shape;
    one_step[0] = builder_.constant(DataType::index, 1);
    const Tensor state = builder_.placeholder(name + ".state", stage.type, shape);
    const Tensor first = builder_.compute(name + ".first", one_step, term);
    const Tensor step = builder_.compute(name + ".step", shape, [&](const Values& at) {
      Values before = at;
      before[0] = at[0] - 1;
      return (state(before) + term(at)) * 0.5;
    });
    const Tensor scan = builder_.scan(stage.time == 0 ? name : name + ".scan", first, step, state);
    if (stage.time == 0) {
      return scan;
    }
    return builder_.compute(name, swapped(shape),
                            [&](const Values& at) { return scan(swapped(at)); });
  }

  Values values_of(const Exprs& all) const {
    Values values;
    for (const Expr& x : all) {
      values.push_back(value_of(x));
    }
    return values;
  }

  Value value_of(const Expr& x) const {
    const Values of = values_of(x.operands);
    switch (x.op) {
      case Op::number:
        return builder_.constant(x.type, x.number);
      case Op::dim:
        return builder_.dim("n" + std::to_string(x.id));
      case Op::axis:
        return axes_[x.id];
      case Op::term:
        return terms_[x.id];
      case Op::total:
        return total_;
      case Op::read:
        return x.border ? with_border(tensors_[x.id], *x.border)(of) : tensors_[x.id](of);
      case Op::cast:
        return cast(x.type, of[0]);
      case Op::select:
        return select(of[0], of[1], of[2]);
      case Op::sqrt:
        return sqrt(of[0]);
      case Op::exp:
        return exp(of[0]);
      case Op::tanh:
        return tanh(of[0]);
      default:
        return binary(x.op, of[0], of[1]);
    }
  }

  static Value binary(Op op, const Value& a, const Value& b) {
    switch (op) {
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
      case Op::shift_right:
        return a >> b;
      case Op::min:
        return min(a, b);
      case Op::max:
        return max(a, b);
      default:
        return a < b;
    }
  }

  weft::te::Builder builder_;
  std::vector<Tensor> tensors_;
  Values axes_;
  weft::List<weft::te::ReduceAxis> terms_;
  Value total_;
};

}  // namespace

void define(weft::Schedule& s, const Pipeline& pipeline) {
  Definer definer(s);
  weft::List<Tensor> arguments;
  for (const Stage& stage : pipeline.stages) {
    const Tensor tensor = definer.add(stage);
    if (stage.kind == Kind::input || &stage == &pipeline.stages.back()) {
      arguments.push_back(tensor);
    }
  }
  s.args(arguments);
}

}  // namespace speed
