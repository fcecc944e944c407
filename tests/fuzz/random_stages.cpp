// Random pipelines, legal and illegal.
#include <algorithm>
#include <utility>

#include "fuzz/generate.hpp"

namespace fuzz {
namespace {

using Shape = std::vector<Node>;

class PipelineGenerator {
 public:
  PipelineGenerator(Program& program, Random& random)
      : program_(program), random_(random), expressions_(program, random) {}

  Purposes run() {
    add_input("F", DataType::float32, {plus(h_, 2), plus(w_, 2)});
    add_input("I", DataType::int32, {h_, w_});
    if (!random_.one_in(3)) {
      const auto type =
          static_cast<DataType>(random_.below(std::ssize(weft::detail::type_descriptions)));
      add_input("X", type == DataType::index ? DataType::uint8 : type, {h_, w_});
      const bool is_integer = weft::detail::is_integer(newest().tensors[0].type);
      sources().back().is_large = newest().fills_type = is_integer && random_.one_in(2);
    }
    const int old = last();
    // With no draw here, the programs of the other seeds do not depend on these stages.
    if (!program_.target.is_gpu() && program_.seed % 7 >= 5) {
      add_random_pixels(program_, purposes_, random_);
    }
    for (int count = random_.pick({0, 1, 1, 1, 2, 2}); count > 0; --count) {
      add_any();
    }
    add_result(old);
    for (const TensorChoice argument : program_.arguments()) {
      if (random_.one_in(8)) {
        place(program_.stages[argument.stage], argument.output);
      }
    }
    return purposes_;
  }

 private:
  std::vector<Source>& sources() { return expressions_.sources; }
  Stage& newest() { return program_.stages.back(); }
  int last() const { return static_cast<int>(program_.stages.size()) - 1; }

  /// Makes its tensors sources.
  void add(Stage stage) {
    stage.name = stage.name.empty() ? "t" + std::to_string(last() + 1) : stage.name;
    stage.name += random_.one_in(20) ? random_.pick({"\"", "\n#error", "*/", "\\", "é", "%s"}) : "";
    program_.stages.push_back(std::move(stage));
    for (int i = 0; i < std::ssize(newest().tensors); ++i) {
      sources().push_back({{last(), i}});
    }
  }

  void add_input(const std::string& name, DataType type, const Shape& shape) {
    add({Stage::Kind::input, name, shape, {{type}}});
  }

  void add_formula(const Shape& shape, const Node& value) {
    add({Stage::Kind::compute, "", shape, {{value.type, value}}});
  }

  /// An element of the newest tensor, which nothing else may then read.
  Node take_newest(const Shape& indices) {
    const TensorChoice tensor = sources().back().tensor;
    sources().pop_back();
    return {Node::Kind::read, program_[tensor].type, tensor.stage, Op::constant, indices};
  }

  Shape any_shape(int rank) {
    Shape shape;
    for (; rank > 0; --rank) {
      const std::vector<Node>& extents = expressions_.extents;
      shape.push_back(shape.size() == 2 ? extents.back() : random_.pick(extents));
    }
    return shape;
  }

  void add_any() {
    const int choice = random_.below(15);
    // A GPU has no opaque stages, and one intrinsic.
    if (program_.target.is_gpu() && (choice == 4 || choice == 6)) {
      add_half_product();
      return;
    }
    switch (program_.target.is_gpu() && (choice == 7 || choice == 8) ? 9 : choice) {
      case 0:
      case 1:
        add_scan();
        return;
      case 2:
        add_windows();
        return;
      case 3:
        random_.one_in(2) ? add_windows() : add_predicated();
        return;
      case 4:
        add_tensorizable();
        return;
      case 5:
        add_elementwise();
        break;
      case 6:
        add_external();
        break;
      case 7:
      case 8:
        add_imperative();
        break;
      default:
        add_compute(any_shape(random_.pick({0, 1, 2, 2, 2, 2, 3})));
    }
    newest().tensors.back().is_output = random_.one_in(12);
  }

  /// Of any size if it is marked so.
  std::pair<Node, bool> any_value() {
    const DataType type = expressions_.any_type();
    expressions_.reductions_left = random_.pick({0, 0, 0, 0, 0, 1, 2});
    switch (random_.below(14)) {
      case 0:
      case 1:
      case 2:
      case 3:
        return {expressions_.reduction(true), true};
      case 4: {
        const Node total = ExpressionGenerator::tidied(type, expressions_.reduction(true));
        return {bounded(apply(Op::sub, {total, expressions_.number(type, 0)})), false};
      }
      case 5:
      case 6: {
        const DataType whole = expressions_.integer_type();
        return {apply(Op::bit_xor, {expressions_.newest_plus_number(whole, 0),
                                    expressions_.wild_integer(whole, 2)}),
                true};
      }
      case 7:
        return {apply(Op::less, {expressions_.newest_plus_number(type, 1), constant(3, type)}),
                false};
      default:
        return {bounded(expressions_.newest_plus_number(type, random_.below(3))), false};
    }
  }

  void add_compute(const Shape& shape, const std::string& name = "") {
    expressions_.begin_stage(shape);
    const auto [value, is_large] = any_value();
    Stage stage{Stage::Kind::compute, name, shape, {{value.type, value}}};
    if (value.kind == Node::Kind::reduce && value.reducer == Reducer::peak) {
      Node other = value;
      other.output = 1 - value.output;
      stage.tensors.push_back({other.type, other});
    } else if (random_.one_in(8)) {
      const Node second = bounded(expressions_.number(expressions_.any_type(), 1));
      stage.tensors.push_back({second.type, second});
    }
    const auto count = std::ssize(stage.tensors);
    add(std::move(stage));
    for (auto source = sources().end() - count; source != sources().end(); ++source) {
      source->is_large = is_large;
    }
    if (count > 1 && random_.one_in(2)) {
      std::swap(sources().back(), sources().end()[-2]);
    }
  }

  void add_bounded(const Shape& shape, DataType type, int limit = 1000) {
    expressions_.begin_stage(shape);
    expressions_.reductions_left = random_.pick({0, 0, 0, 1});
    add_formula(shape, bounded(expressions_.newest_plus_number(type, 1), limit));
  }

  /// `old` is an input that it may replace.
  void add_result(int old) {
    const DataType type = program_.stages[old].tensors[0].type;
    if (type == DataType::boolean || !random_.one_in(6)) {
      add_compute({h_, w_}, "out");
      newest().tensors.back().is_output = random_.one_in(2);
    } else {
      expressions_.begin_stage({h_, w_});
      const Node here{Node::Kind::read, type, old, Op::constant, {axis(0), axis(1)}};
      const Node value = bounded(apply(Op::add, {bounded(here), small_value(type)}));
      add({Stage::Kind::compute, "out", {h_, w_}, {{type, value, true, old}}});
    }
    newest().tensors[0].is_output = true;
  }

  Node small_value(DataType type) {
    return random_.one_in(3) ? ExpressionGenerator::tidied(type, expressions_.reduction(true))
                             : expressions_.newest_plus_number(type, 1);
  }

  void add_step(const Shape& shape, DataType type) {
    expressions_.begin_stage(shape);
    add_formula(shape, bounded(small_value(type)));
    newest().is_step = true;
    sources().back().times = {axis(0)};
  }

  void add_scan() {
    auto shape = random_.pick<Shape>({{w_}, {w_}, {w_}, {}, {w_, constant(3)}});
    const int first_steps = random_.between(1, 2);
    const bool is_short = program_.seed % 3 == 2;  // And so it may be inlined
    const Node duration =
        is_short ? constant(random_.between(2, 6)) : random_.pick({h_, plus(h_, 2), plus(h_, 2)});
    const auto outside = std::ssize(sources());
    Stage scan{Stage::Kind::scan};
    shape.insert(shape.begin(), constant(first_steps));
    for (int count = random_.pick({1, 1, 2}); count > 0; --count) {
      scan.tensors.push_back({expressions_.any_type()});
      add_bounded(shape, scan.tensors.back().type);
      scan.inputs.insert(scan.inputs.end(), {sources().back().tensor, {}, {}});
      sources().pop_back();
    }
    shape[0] = duration;
    for (int i = 0; i < std::ssize(scan.tensors); ++i) {
      add({Stage::Kind::state, "", shape, {scan.tensors[i]}});
      scan.inputs[3 * i + 2] = {last(), 0};
      sources().back().times = {plus(axis(0), -1), plus(axis(0), -first_steps)};
    }
    if (random_.one_in(16)) {
      const Node next = apply(Op::min, {plus(axis(0), 1), plus(duration, -1)});
      sources().back().times = {random_.pick({axis(0), next})};
    }
    if (random_.one_in(2)) {
      add_step(shape, expressions_.any_type());
    }
    for (int i = 0; i < std::ssize(scan.tensors); ++i) {
      add_step(shape, scan.tensors[i].type);
      scan.inputs[3 * i + 1] = {last(), 0};
    }
    sources().resize(outside);
    scan.shape = shape;
    scan.tensors[0].is_output = random_.one_in(5);
    add(std::move(scan));
    if (duration != h_ && random_.one_in(2)) {
      sources().back().times = {plus(duration, -1)};
    } else if (duration != h_ && !is_short &&
               shape.size() == 2) {  // A reader over which it can slide
      const Node early = take_newest({plus(axis(0), random_.below(2)), axis(1)});
      Node late = early;
      late.operands[0] = plus(axis(0), random_.between(1, 2));
      add_formula({h_, w_}, bounded(apply(Op::sub, {early, plus(late, 1)})));
    }
  }

  /// A chain of stencils down the rows.
  void add_windows() {
    const int count = random_.pick({1, 2, 2});
    add_bounded({plus(h_, 2 * count), w_}, expressions_.any_type());
    const int host = last() + count;
    for (int left = count - 1; left >= 0; --left) {
      purposes_[last()] = {Purpose::Kind::window, random_.one_in(4) ? last() + 1 : host};
      const Node above = take_newest({plus(axis(0), random_.pick({0, 0, 1})), axis(1)});
      Node below = above;
      below.operands[0] = plus(axis(0), random_.pick({1, 2, 2}));
      add_formula({plus(h_, 2 * left), w_}, bounded(apply(Op::sub, {above, plus(below, 1)})));
    }
    purposes_[host] = {Purpose::Kind::window_host};
  }

  /// A stage, and one that reads only some of its elements.
  void add_predicated() {
    add_bounded({h_, w_}, expressions_.any_type());
    const Node index = axis(random_.below(2));
    const Node test =
        random_.pick({apply(Op::less, {constant(1), index}), apply(Op::less, {axis(0), axis(1)}),
                      apply(Op::equal, {apply(Op::floor_mod, {index, constant(2)}), constant(0)})});
    const bool is_safe = !random_.one_in(8);
    purposes_[last()] = {Purpose::Kind::predicate, 0,
                         is_safe ? test : apply(Op::less, {constant(2), index})};
    const Node element = take_newest({axis(0), axis(1)});
    add_formula({h_, w_}, apply(Op::select, {test, element, constant(2, element.type)}));
  }

  void add_tensorizable() {
    const Purpose::Kind kind =
        random_.pick({Purpose::Kind::minus, Purpose::Kind::dot, Purpose::Kind::short_dot});
    if (kind == Purpose::Kind::minus) {
      add_bounded({h_, w_}, DataType::int32);
      const Node other{Node::Kind::read, DataType::int32, 1, Op::constant, {axis(0), axis(1)}};
      add_formula({h_, w_}, apply(Op::sub, {take_newest({axis(0), axis(1)}), other}));
    } else {
      const Node depth = kind == Purpose::Kind::dot ? plus(h_, 2) : constant(intrinsic_depth);
      add_bounded({h_, depth}, DataType::float32, 20);
      const Node k{Node::Kind::variable};
      const Node other{Node::Kind::read, DataType::float32, 0, Op::constant, {k, axis(1)}};
      const Node term = apply(Op::mul, {take_newest({axis(0), k}), other});
      add_formula({h_, w_}, {Node::Kind::reduce,
                             DataType::float32,
                             0,
                             Op::constant,
                             {term, constant(1, DataType::boolean), constant(0), depth}});
    }
    purposes_[last()] = {kind};
    newest().tensors[0].is_output = random_.one_in(4);
  }

  /// Large enough for whole tiles beside the ragged ones.
  void add_half_product() {
    const DataType type = random_.pick({DataType::float16, DataType::bfloat16});
    const Node depth = random_.pick({constant(16), plus(w_, 13)});
    const Shape shape{plus(h_, 14), random_.pick({constant(32), plus(w_, 11)})};
    const Node k{Node::Kind::variable};
    std::vector<Node> factors;
    for (int side = 0; side < 2; ++side) {
      const bool is_depth_last = random_.one_in(2);
      add_bounded(is_depth_last ? Shape{shape[side], depth} : Shape{depth, shape[side]}, type, 20);
      factors.push_back(cast(DataType::float32, take_newest(is_depth_last ? Shape{axis(side), k}
                                                                          : Shape{k, axis(side)})));
    }
    add_formula(shape,
                {Node::Kind::reduce,
                 DataType::float32,
                 0,
                 Op::constant,
                 {apply(Op::mul, factors), constant(1, DataType::boolean), constant(0), depth}});
    purposes_[last()] = {Purpose::Kind::half_product};
    newest().tensors[0].is_output = true;
  }

  /// The newest tensor, if it can be read whole; otherwise a stage that reads it.
  TensorChoice whole_newest() {
    if (!sources().back().times.empty() || sources().back().is_large) {
      add_bounded({h_, w_}, expressions_.any_type());
    }
    return sources().back().tensor;
  }

  void add_elementwise() {
    Stage stage{.kind = Stage::Kind::elementwise, .inputs = {whole_newest()}};
    stage.shape = program_.stages[stage.inputs[0].stage].shape;
    Shape other(stage.shape.begin() + random_.below(static_cast<int>(stage.shape.size()) / 2 + 1),
                stage.shape.end());
    for (Node& extent : other) {
      extent = random_.pick({extent, constant(1), extent == w_ ? dim(dim_n) : extent});
    }
    add_input("B" + std::to_string(last() + 1), expressions_.any_type(), other);
    sources().pop_back();
    stage.inputs.insert(stage.inputs.begin() + random_.below(2), {last(), 0});
    const DataType type = expressions_.any_type();
    const auto operand = [&](int i) {
      return cast(type, {Node::Kind::operand, program_[stage.inputs[i]].type, i});
    };
    stage.tensors = {{type, bounded(apply(Op::sub, {operand(0), plus(operand(1), 1)}))}};
    add(std::move(stage));
  }

  void add_external() {
    const TensorChoice input = whole_newest();
    Stage stage{
        Stage::Kind::external, "", program_.stages[input.stage].shape, {{program_[input].type}}};
    stage.inputs = {input};
    if (random_.one_in(3)) {
      stage.tensors.push_back({DataType::int32});
    }
    add(std::move(stage));
  }

  void add_imperative() {
    Stage stage{Stage::Kind::imperative, "", any_shape(random_.between(1, 2))};
    for (int count = random_.pick({1, 1, 2}); count > 0; --count) {
      stage.tensors.push_back({expressions_.any_type()});
    }
    stage.code = random_code(stage, expressions_, random_);
    add(std::move(stage));
  }

  void place(Stage& stage, int output) {
    Placement& placement = stage.tensors[output].placement;
    placement.step = random_.pick({1, 1, 2});
    placement.is_transposed = random_.one_in(4);
    placement.declares_strides = random_.one_in(2);
    placement.offset = random_.pick({0, 0, 1, 8});
    placement.alignment = random_.pick({0, 0, 16, 64});
    // No other argument would give N away.
    if (stage.kind == Stage::Kind::input && !stage.shape.empty() &&
        std::ranges::count(stage.shape, dim(dim_n)) == 0 && random_.one_in(2)) {
      placement.broadcast = random_.below(static_cast<int>(stage.shape.size()));
      placement.is_repeated = !random_.one_in(3);
    }
  }

  Program& program_;
  Random& random_;
  ExpressionGenerator expressions_;
  Purposes purposes_;
  Node h_ = dim(0);
  Node w_ = dim(1);
};

}  // namespace

Purposes add_random_stages(Program& program, Random& random) {
  return PipelineGenerator(program, random).run();
}

}  // namespace fuzz
