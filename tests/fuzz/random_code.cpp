// Random imperative code. It fills its outputs, and now and then its iterations race.
#include <utility>

#include "fuzz/generate.hpp"

namespace fuzz {
namespace {

using Code = std::vector<Statement>;

class CodeGenerator {
 public:
  CodeGenerator(const Stage& stage, ExpressionGenerator& expressions, Random& random)
      : stage_(stage),
        expressions_(expressions),
        random_(random),
        buffers_(static_cast<int>(stage.tensors.size())) {}

  Code run() {
    expressions_.begin_stage({});
    Code code = loops([&] { return fill(); });
    if (random_.one_in(2)) {
      code.push_back(running_sum());
    }
    return code;
  }

 private:
  static Statement loop(LoopKind kind, const Node& variable, const Node& begin, const Node& end,
                        Code body) {
    return {Statement::Kind::loop, {begin, end}, variable.number, std::move(body), {}, kind};
  }

  static Statement store(const Node& element, const Node& value) {
    return {Statement::Kind::store, {element, value}};
  }

  Node output(int number, const std::vector<Node>& point) const {
    return {Node::Kind::buffer, stage_.tensors[number].type, number, Op::constant, point};
  }

  /// Around `body`, over the dimensions that `point_` lacks.
  Code loops(const std::function<Code()>& body) {
    if (point_.size() == stage_.shape.size()) {
      return body();
    }
    const Node& extent = stage_.shape[point_.size()];
    const bool is_last = point_.size() + 1 == stage_.shape.size();
    LoopKind kind = random_.pick({LoopKind::serial, LoopKind::parallel});
    kind = is_last ? random_.pick({kind, LoopKind::vectorized, LoopKind::unrolled}) : kind;
    const bool has_blocks = kind == LoopKind::unrolled || random_.one_in(4);
    const int width = random_.pick({2, 4, 8});
    const Node outer = expressions_.new_variable();
    const Node inner = expressions_.new_variable();
    const Node index =
        has_blocks ? apply(Op::add, {apply(Op::mul, {outer, constant(width)}), inner}) : inner;
    point_.push_back(index);
    expressions_.indices.push_back({index, extent});
    is_vectorized_ = kind == LoopKind::vectorized;
    Code inside = loops(body);
    expressions_.indices.pop_back();
    point_.pop_back();
    if (!has_blocks) {
      return {loop(kind, inner, constant(0), extent, std::move(inside))};
    }
    const Statement guarded{
        Statement::Kind::when, {apply(Op::less, {index, extent})}, 0, std::move(inside)};
    const Node blocks = apply(Op::floor_div, {plus(extent, width - 1), constant(width)});
    return {loop(random_.pick({LoopKind::serial, LoopKind::parallel}), outer, constant(0), blocks,
                 {loop(kind, inner, constant(0), constant(width), {guarded})})};
  }

  /// Adds the statements that sum into a local buffer, and returns an element of that.
  Node accumulate(DataType type, Code& code) {
    const bool is_scalar = random_.one_in(2);
    Statement local{Statement::Kind::local, {expressions_.number(type, 0)}, buffers_++};
    Node element{Node::Kind::buffer, type, local.number};
    const Node counter = expressions_.new_variable();
    if (!is_scalar) {
      local.nodes.push_back(constant(3));
      element.operands = {counter};
    }
    expressions_.indices.push_back({counter, constant(3)});
    const Node sum = bounded(apply(Op::add, {element, expressions_.number(type, 1)}));
    expressions_.indices.pop_back();
    code.push_back(local);
    const LoopKind kind = random_.pick({LoopKind::serial, LoopKind::unrolled,
                                        is_scalar ? LoopKind::serial : LoopKind::vectorized});
    code.push_back(
        loop(kind, counter, constant(random_.below(2)), constant(3), {store(element, sum)}));
    code.back().is_optional = true;
    if (!is_scalar) {
      element.operands = {apply(Op::floor_mod, {point_.back(), constant(3)})};
    }
    return element;
  }

  Code fill() {
    Code code;
    const Node element = output(0, point_);
    Node value = expressions_.newest_plus_number(element.type, 1);
    if (random_.one_in(2)) {
      const Node variable = expressions_.new_variable(value.type);
      code.push_back({Statement::Kind::let, {std::exchange(value, variable)}, variable.number});
      code.back().is_packed =
          !is_vectorized_ && variable.type != DataType::index && random_.one_in(2);
    }
    if (!is_vectorized_ && random_.one_in(2)) {
      value = apply(Op::add, {value, accumulate(value.type, code)});
    }
    code.push_back(store(element, bounded(value)));
    if (random_.one_in(2)) {
      const Node test = expressions_.condition(0);
      const Statement other = store(element, bounded(expressions_.number(element.type, 1)));
      code.back() = {Statement::Kind::when, {test}, 0, {code.back()}, {other}};
    }
    if (stage_.tensors.size() > 1) {
      // The let must keep the value that the element had before it was stored again.
      const Node old = expressions_.new_variable(element.type);
      const Node second = output(1, point_);
      code.push_back({Statement::Kind::let, {element}, old.number});
      code.push_back(store(element, bounded(plus(old, 1))));
      code.push_back(store(second, bounded(cast(second.type, old))));
    }
    return code;
  }

  /// Along one dimension of the first output, whose loop must be serial.
  Statement running_sum() {
    const int rank = static_cast<int>(stage_.shape.size());
    const int along = random_.below(rank);
    std::vector<Node> point;
    point.reserve(rank);
    for (int i = 0; i < rank; ++i) {
      point.push_back(expressions_.new_variable());
    }
    std::vector<Node> before = point;
    before[along] = plus(point[along], -1);
    const Node sum = apply(Op::add, {output(0, before), output(0, point)});
    Statement all = store(output(0, point), bounded(sum));
    for (int i = rank - 1; i >= 0; --i) {
      const LoopKind unordered = i + 1 == rank ? LoopKind::vectorized : LoopKind::parallel;
      const LoopKind kind = random_.one_in(i == along ? 8 : 2) ? unordered : LoopKind::serial;
      all = loop(kind, point[i], constant(i == along ? 1 : 0), stage_.shape[i], {all});
    }
    all.is_optional = true;
    return all;
  }

  const Stage& stage_;
  ExpressionGenerator& expressions_;
  Random& random_;
  int buffers_;
  std::vector<Node> point_;  ///< The indices of the loops so far
  bool is_vectorized_ = false;
};

}  // namespace

Code random_code(const Stage& stage, ExpressionGenerator& expressions, Random& random) {
  return CodeGenerator(stage, expressions, random).run();
}

}  // namespace fuzz
