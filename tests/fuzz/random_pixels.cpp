// Random stages on interleaved pixels, with the accesses and the arithmetic of image processing.
#include <utility>

#include "fuzz/generate.hpp"

namespace fuzz {
namespace {

class PixelGenerator {
 public:
  PixelGenerator(Program& program, Random& random) : program_(program), random_(random) {}

  void run() {
    const Node height = apply(Op::min, {dim(0), constant(random_.between(1, 2))});
    const Node wide = apply(Op::mul, {width_, constant(2)});
    add({Stage::Kind::input, "P", {height, wide, constant(any_channels())}, {{type_}}});
    program_.stages.back().fills_type = weft::detail::is_integer(type_);
    for (int count = random_.pick({1, 1, 2}); count > 0; --count) {
      const Node value = result();
      const int channels = random_.one_in(4) ? 1 : any_channels();
      add({Stage::Kind::compute,
           "",
           {height, count > 1 ? wide : width_, constant(channels)},
           {{value.type, value}}});
    }
    program_.stages.back().tensors[0].is_output = true;
  }

 private:
  void add(Stage stage) {
    stage.name = stage.name.empty() ? "p" + std::to_string(program_.stages.size()) : stage.name;
    program_.stages.push_back(std::move(stage));
  }

  int any_channels() { return random_.pick({2, 2, 3, 3, 3, 4, 4, 5, 6, 8}); }

  Node column(const Node& extent) {
    const Node x = axis(1);
    Node index = random_.pick({x, x, x, apply(Op::mul, {x, constant(random_.pick({2, 2, 3}))}),
                               apply(Op::floor_div, {x, constant(random_.pick({2, 2, 3, 4}))}),
                               apply(Op::sub, {plus(extent, -1), x})});
    index = random_.one_in(3) ? plus(index, random_.between(-2, 2)) : index;
    return apply(Op::min, {apply(Op::max, {index, constant(0)}), plus(extent, -1)});
  }

  /// An element of the newest stage, in the type of the arithmetic.
  Node pixel() {
    const Stage& source = program_.stages.back();
    const int channels = source.shape[2].number;
    const Node own =
        apply(Op::floor_mod, {plus(axis(2), random_.pick({0, 0, 0, 1})), constant(channels)});
    const Node channel = random_.one_in(2) ? own : constant(random_.below(channels));
    if (columns_.empty() || random_.one_in(4)) {
      columns_.push_back(column(source.shape[1]));
    }
    const auto number = static_cast<int>(program_.stages.size()) - 1;
    return cast(working_, {Node::Kind::read,
                           source.tensors[0].type,
                           number,
                           Op::constant,
                           {axis(0), random_.pick(columns_), channel}});
  }

  Node number(int value) const { return constant(value, working_); }

  Node term(int depth) {
    switch (depth > 0 ? random_.below(weft::detail::is_integer(working_) ? 13 : 4) : 0) {
      case 0:
        return pixel();
      case 1:
        return apply(random_.pick({Op::add, Op::sub, Op::min}), {term(depth - 1), term(depth - 1)});
      case 2:
        return apply(Op::select, {apply(Op::equal, {axis(2), constant(random_.below(3))}),
                                  term(depth - 1), pixel()});
      case 3:
        return apply(Op::add, {term(depth - 1), cast(working_, axis(random_.between(1, 2)))});
      case 4:
        return apply(Op::mul, {term(depth - 1), number(random_.pick({2, 3, 77, 255, -1}))});
      case 5:
        return apply(Op::shift_right,
                     {apply(Op::mul, {pixel(), pixel()}), number(random_.pick({8, 16}))});
      case 6: {
        const Node sum = apply(Op::add, {pixel(), pixel()});
        return apply(Op::shift_right, {random_.one_in(2) ? plus(sum, 1) : sum, number(1)});
      }
      case 7:
        return call(Builtin::abs, {apply(Op::sub, {pixel(), pixel()})});
      case 8:
      case 9: {
        const Node divisor = random_.one_in(2) ? number(random_.pick({2, 3, 7, 255}))
                                               : cast(working_, plus(dim(0), -random_.below(6)));
        return apply(random_.pick({Op::div, Op::mod, Op::floor_div, Op::floor_mod}),
                     {term(depth - 1), divisor});
      }
      case 10:
        return apply(Op::select, {apply(Op::less, {term(depth - 1), pixel()}), pixel(), number(1)});
      default:
        return apply(random_.pick({Op::add, Op::sub}), {pixel(), pixel()});
    }
  }

  Node result() {
    columns_.clear();
    const Node value = term(random_.between(1, 3));
    if (!weft::detail::is_integer(type_)) {
      return cast(type_, value);
    }
    const DataType type = random_.one_in(4) ? any_integer() : type_;
    return random_.one_in(2)
               ? cast(type, value)
               : Node{.kind = Node::Kind::saturate, .type = type, .operands = {value}};
  }

  DataType any_integer() {
    using enum DataType;
    return random_.pick({uint8, uint8, uint8, int8, uint16, int16, int32});
  }

  Program& program_;
  Random& random_;
  /// Long enough for a few vectors of bytes.
  Node width_ =
      plus(apply(Op::mul, {dim(1), constant(random_.pick({1, 4, 7}))}), random_.between(1, 3));
  DataType type_ =
      random_.one_in(4) ? random_.pick({DataType::float32, DataType::float64}) : any_integer();
  DataType working_ = !weft::detail::is_integer(type_) || random_.one_in(4)
                          ? type_
                          : random_.pick({DataType::int32, DataType::int32, DataType::uint16,
                                          DataType::int16, DataType::uint32, DataType::int64});
  std::vector<Node> columns_;  ///< That the present stage reads, so that its loads are neighbours
};

}  // namespace

void add_random_pixels(Program& program, Purposes& purposes, Random& random) {
  const auto first = static_cast<int>(program.stages.size());
  PixelGenerator(program, random).run();
  for (int stage = first + 1; stage < std::ssize(program.stages); ++stage) {
    purposes[stage] = {Purpose::Kind::pixels};
  }
}

}  // namespace fuzz
