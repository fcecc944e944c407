// Random stages on interleaved pixels, with the accesses and the arithmetic of image processing.
#include <utility>

#include "fuzz/generate.hpp"

namespace fuzz {
namespace {

class PixelGenerator {
 public:
  PixelGenerator(Program& program, Purposes& purposes, Random& random)
      : program_(program), purposes_(purposes), random_(random) {}

  void run() {
    const Node wide = apply(Op::mul, {width_, constant(2)});
    add({Stage::Kind::input,
         "T",
         {constant(random_.pick({3, 9, 16, 17, 33, 100, 129, 256, 300, 1024}))},
         {{random_.one_in(2) ? type_
                             : random_.pick({DataType::float32, DataType::float64, DataType::int16,
                                             DataType::uint8})}}});
    table_ = newest();
    add({Stage::Kind::input, "P", {height_, wide, constant(any_channels())}, {{type_}}});
    program_.stages.back().fills_type = weft::detail::is_integer(type_);
    if (random_.one_in(3)) {
      add_pixels(wide);
    }
    const int kind = random_.below(6);
    if (kind == 0) {
      add_planes();
    } else if (kind == 1) {
      add_row_sums();
    } else if (kind == 2 && weft::detail::is_integer(working_) && random_.one_in(2)) {
      add_mask();
    } else {
      add_pixels(width_);
    }
    program_.stages.back().tensors[0].is_output = true;
  }

 private:
  int newest() const { return static_cast<int>(program_.stages.size()) - 1; }

  void add_pixels(const Node& width) {
    const Node value = result();
    const int channels = random_.one_in(4) ? 1 : any_channels();
    add({Stage::Kind::compute, "", {height_, width, constant(channels)}, {{value.type, value}}});
    purposes_[newest()] = {Purpose::Kind::pixels};
  }

  /// A threshold of a few monotonic steps.
  void add_mask() {
    Node value = random_.one_in(2) ? pixel() : term(1);
    for (int steps = random_.below(4); steps > 0; --steps) {
      const Op op = random_.pick(
          {Op::add, Op::sub, Op::mul, Op::div, Op::floor_div, Op::shift_right, Op::min, Op::max});
      value = apply(op, {value, number(random_.pick({1, 2, 3, 5, 7}))});
    }
    const Node limit = number(random_.pick({-9, 0, 1, 2, 5, 20, 100}));
    const Op test = random_.pick({Op::less, Op::less_equal});
    const Node mask = random_.one_in(2) ? apply(test, {value, limit}) : apply(test, {limit, value});
    add({Stage::Kind::compute,
         "",
         {height_, width_, constant(any_channels())},
         {{DataType::boolean, mask}}});
    purposes_[newest()] = {Purpose::Kind::pixels};
  }

  void add_planes() {
    y_ = axis(1);
    x_ = axis(2);
    c_ = axis(0);
    const Node value = random_.one_in(2) ? result() : cast(DataType::float32, result());
    add({Stage::Kind::compute,
         "",
         {constant(random_.between(2, 4)), height_, width_},
         {{value.type, value}}});
    purposes_[newest()] = {Purpose::Kind::planes};
  }

  void add_row_sums() {
    x_ = {.kind = Node::Kind::variable};
    c_ = axis(1);
    columns_.clear();
    const bool is_exact = weft::detail::is_integer(working_) && element_size(working_) >= 4;
    const Node first = pixel();
    const Node value = !is_exact
                           ? bounded(first, 100)
                           : random_.pick({first, apply(Op::mul, {first, pixel()}), term(1),
                                           call(Builtin::abs, {apply(Op::sub, {first, pixel()})})});
    const Node total{.kind = Node::Kind::reduce,
                     .type = working_,
                     .operands = {value, constant(1, DataType::boolean), constant(0), width_},
                     .reducer = random_.pick({Reducer::named_sum, Reducer::named_sum,
                                              Reducer::named_sum, Reducer::max})};
    add({Stage::Kind::compute,
         "",
         {height_, constant(random_.between(1, 2))},
         {{working_, total}}});
    purposes_[newest()] = {Purpose::Kind::row_sums};
  }

  void add(Stage stage) {
    stage.name = stage.name.empty() ? "p" + std::to_string(program_.stages.size()) : stage.name;
    program_.stages.push_back(std::move(stage));
  }

  int any_channels() { return random_.pick({2, 2, 3, 3, 3, 4, 4, 5, 6, 8}); }

  Node column(const Node& extent) {
    const Node x = x_;
    Node index = random_.pick({x, x, x, apply(Op::mul, {x, constant(random_.pick({2, 2, 3}))}),
                               apply(Op::floor_div, {x, constant(random_.pick({2, 2, 3, 4}))}),
                               apply(Op::sub, {plus(extent, -1), x})});
    if (random_.one_in(8)) {
      const Node shift = random_.pick({constant(-7), apply(Op::mul, {y_, constant(5)})});
      return apply(Op::floor_mod, {apply(Op::add, {x, shift}), extent});
    }
    if (random_.one_in(4)) {
      index = from_data(clamped(index, extent));
    }
    return clamped(random_.one_in(3) ? plus(index, random_.between(-2, 2)) : index, extent);
  }

  static Node clamped(const Node& index, const Node& extent) {
    return apply(Op::min, {apply(Op::max, {index, constant(0)}), plus(extent, -1)});
  }

  Node read(int stage, std::vector<Node> indices) const {
    return {Node::Kind::read, program_.stages[stage].tensors[0].type, stage, Op::constant,
            std::move(indices)};
  }

  /// An index that comes from the pixel at `column`, or from a float.
  Node from_data(const Node& column) {
    const Node data = read(newest(), {y_, column, constant(0)});
    const Node near =
        cast(DataType::index,
             apply(Op::bit_and, {cast(DataType::int32, data), constant(7, DataType::int32)}));
    const Node scaled = apply(Op::div, {cast(DataType::float32, apply(Op::mul, {x_, constant(3)})),
                                        constant(4, DataType::float32)});
    return random_.pick(
        {cast(DataType::index,
              cast(random_.pick({DataType::uint8, DataType::int32, DataType::uint32}), data)),
         apply(Op::add, {x_, near}),
         clamped(cast(DataType::index, random_.one_in(2) ? scaled : data), width_)});
  }

  Node looked_up(const Node& key) {
    const DataType narrow =
        random_.pick({DataType::uint8, DataType::int8, DataType::int16, DataType::uint16});
    const Node& size = program_.stages[table_].shape[0];
    const Node index = cast(DataType::index, random_.one_in(2) ? cast(narrow, key) : key);
    const Node place = random_.pick({clamped(index, size), apply(Op::floor_mod, {index, size}),
                                     clamped(apply(Op::floor_div, {index, constant(4)}), size)});
    return cast(working_, read(table_, {place}));
  }

  /// An element of the newest stage, in the type of the arithmetic.
  Node pixel() {
    const Stage& source = program_.stages.back();
    const int channels = source.shape[2].number;
    const Node own =
        apply(Op::floor_mod, {plus(c_, random_.pick({0, 0, 0, 1})), constant(channels)});
    const Node channel = random_.one_in(2) ? own : constant(random_.below(channels));
    if (columns_.empty() || random_.one_in(4)) {
      columns_.push_back(column(source.shape[1]));
    }
    const Node element = read(newest(), {y_, random_.pick(columns_), channel});
    return random_.one_in(8) ? looked_up(element) : cast(working_, element);
  }

  Node number(int value) const { return constant(value, working_); }

  /// Of the channel, or of the column against a mark that its row has in its data.
  Node test_of_place() {
    if (!random_.one_in(3)) {
      return apply(Op::equal, {c_, constant(random_.below(3))});
    }
    const Node mark =
        cast(DataType::index, cast(DataType::int8, read(newest(), {y_, constant(0), constant(0)})));
    const Op op = random_.pick({Op::equal, Op::less, Op::less_equal});
    return random_.one_in(2) ? apply(op, {x_, mark}) : apply(op, {mark, x_});
  }

  Node with_sign_by_channel(const Node& x) {
    const Node is_first = apply(Op::equal, {c_, constant(random_.below(2))});
    const Node negated = apply(Op::negate, {x});
    return random_.one_in(2) ? apply(Op::select, {is_first, negated, x})
                             : apply(Op::select, {is_first, x, negated});
  }

  /// A product in fixed point, which may be rounded.
  Node with_gain(const Node& x) {
    const int shift = random_.pick({1, 4, 8, 15});
    const Node product = apply(
        Op::mul, {x, random_.one_in(4) ? pixel() : number(random_.pick({300, 127, 23170, -77}))});
    const Node rounded = apply(Op::add, {product, number(1 << (shift - 1))});
    return apply(Op::shift_right, {random_.one_in(2) ? rounded : product, number(shift)});
  }

  /// What an inlined stage of a narrow type leaves.
  Node as_narrow_stage(const Node& x) {
    const Node other = pixel();
    const Node distance = apply(Op::sub, {apply(Op::max, {x, other}), apply(Op::min, {x, other})});
    const Node raised =
        apply(Op::min, {apply(Op::add, {x, other}), number(random_.pick({9, 127}))});
    const Node lowered =
        apply(Op::max, {apply(Op::sub, {x, other}), number(random_.pick({0, 16}))});
    return cast(working_, cast(any_integer(), random_.pick({x, distance, raised, lowered})));
  }

  Node term(int depth) {
    switch (depth > 0 ? random_.below(weft::detail::is_integer(working_) ? 16 : 5) : 0) {
      case 0:
        return pixel();
      case 1:
        return apply(random_.pick({Op::add, Op::sub, Op::min}), {term(depth - 1), term(depth - 1)});
      case 2:
        return apply(Op::select, {test_of_place(), term(depth - 1), pixel()});
      case 3:
        return apply(Op::add, {term(depth - 1), cast(working_, random_.pick({x_, c_}))});
      case 4:
        return with_sign_by_channel(term(depth - 1));
      case 11:
        return apply(Op::mul, {term(depth - 1), number(random_.pick({2, 3, 77, 255, -1}))});
      case 12:
        return with_gain(term(depth - 1));
      case 13:
        return as_narrow_stage(term(depth - 1));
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
    if (!weft::detail::is_integer(working_)) {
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
  Purposes& purposes_;
  Random& random_;
  Node height_ = apply(Op::min, {dim(0), constant(random_.between(1, 2))});
  /// Long enough for a few vectors of bytes.
  Node width_ =
      plus(apply(Op::mul, {dim(1), constant(random_.pick({1, 4, 7, 9}))}), random_.between(1, 3));
  DataType type_ =
      random_.one_in(4) ? random_.pick({DataType::float32, DataType::float64}) : any_integer();
  DataType working_ =
      !weft::detail::is_integer(type_) || random_.one_in(4)
          ? type_
          : random_.pick({DataType::int32, DataType::int32, DataType::uint16, DataType::int16,
                          DataType::uint32, DataType::int64,
                          element_size(type_) < 4 ? DataType::float32 : DataType::int32});
  int table_ = 0;
  Node y_ = axis(0);
  Node x_ = axis(1);
  Node c_ = axis(2);
  std::vector<Node> columns_;  ///< That the present stage reads, so that its loads are neighbours
};

}  // namespace

void add_random_pixels(Program& program, Purposes& purposes, Random& random) {
  PixelGenerator(program, purposes, random).run();
}

}  // namespace fuzz
