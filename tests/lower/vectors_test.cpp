// What the vectorizer makes of mixed widths, masks, lets and ragged ends.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include <weft/arith/quantity.hpp>
#include <weft/te/definition.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/maths.hpp"

using namespace weft;
using namespace weft::detail;

namespace {

/// Writes a vectorized loop over `i < n`, as one opaque stage. Every tensor has `n` elements.
class Loop {
 public:
  explicit Loop(Schedule& s)
      : state_(state_of(s)),
        program(state_.program),
        n(program, program.use(state_.parameter("n", Type::index))),
        i(program, program.use(counter("i", n))) {
    operation_.kind = OperationKind::opaque;
  }

  BufferId input(Type type) {
    const Text name{"in", operation_.formula.inputs.size()};
    const OperationId id = state_.placeholder(name.view(), type, {n.id()});
    operation_.formula.inputs.push_back(id);
    state_.arguments.push_back({state_.output(id, 0)});
    return state_[id].outputs[0];
  }

  /// Requires: all inputs have been made.
  Vector<BufferId> outputs(const Vector<Type>& types) {
    for (const Type type : types) {
      operation_.outputs.push_back(
          program.add_buffer({.name = {}, .type = type, .shape = {n.id()}}));
      state_.arguments.push_back({operation_.outputs.back()});
    }
    stage_ = state_.add("out", operation_);
    return state_[stage_].outputs;
  }

  Quantity of(ExprId id) const { return {program, id}; }
  Quantity at(BufferId buffer, ExprId index) const { return of(program.load(buffer, {index})); }
  Quantity read(Type type) { return at(input(type), i.id()); }
  Quantity index(std::int64_t value) const { return of(program.index(value)); }

  Quantity apply(Op op, const Quantity& a, const Quantity& b) const {
    return of(binary(program, op, a.id(), a.like(b).id()));
  }

  Quantity call(Math function, const Quantity& x) const {
    return of(program.make(Op::math, x.type(), 1, {x.id()}, static_cast<std::int64_t>(function)));
  }

  VarId counter(const char* name, const Quantity& extent) const {
    return program.add_var(
        {.name = {name}, .min = program.index(0), .max = plus(program, extent.id(), -1)});
  }

  StmtId store(BufferId buffer, const Quantity& value, StmtFlag flag = StmtFlag::plain) const {
    return program.store(at(buffer, i.id()).id(), value.id(), flag);
  }

  /// The store of the only output.
  StmtId result(const Quantity& value) { return store(outputs({value.type()})[0], value); }

  StmtId let(const Quantity& value, const std::function<StmtId(Quantity)>& body) const {
    const ExprId known =
        value.type() == Type::index && !value.node().reads ? value.id() : ExprId::none;
    const VarId var =
        program.add_var({.name = {"bound"}, .type = value.type(), .min = known, .max = known});
    return program.let(var, value.id(), body(of(program.use(var))));
  }

  void finish(StmtId body, StmtFlag flag) {
    state_[stage_].statement =
        program.loop(LoopKind::vectorized, i.node().var(), n.id(), body, flag);
  }

 private:
  ScheduleState& state_;
  Operation operation_;
  OperationId stage_{};

 public:
  Program& program;
  Quantity n;
  Quantity i;
};

using LoopBody = std::function<StmtId(Loop&)>;

AnyPlan plan_of(const LoopBody& body, StmtFlag flag) {
  return [=](Schedule& s) {
    Loop loop(s);
    loop.finish(body(loop), flag);
  };
}

std::string text_of(const ir::Function& function) { return to_string(function.body()); }

/// The tensors after the interpreter has run `function` on small whole numbers.
std::vector<harness::Array> run(const ir::Function& function, std::int64_t n) {
  std::minstd_rand random;
  const std::vector<ir::Parameter> parameters = function.parameters();
  std::vector<harness::Array> arrays;
  arrays.reserve(parameters.size());
  std::vector<AnyArgument> arguments;
  for (const ir::Parameter& parameter : parameters) {
    harness::Array& array = arrays.emplace_back(parameter.type, std::vector{n});
    for (std::int64_t i = 0; parameter.kind == ParameterKind::input && i < n; ++i) {
      array.set_bits(i, array.number(static_cast<int>(random() % 15) - 5));
    }
    arguments.emplace_back(array.view());
  }
  interpret(function).call(arguments);
  return arrays;
}

/// Checks several targets against one with no vectors, and returns the loops for AVX2.
std::string checked(const LoopBody& body, StmtFlag shown = StmtFlag::plain) {
  const ir::Function scalar = lower(plan_of(body, StmtFlag::plain), cpu::generic()).only();
  for (const Target& target : {cpu::sse2(), cpu::avx2(), cpu::avx512()}) {
    for (const StmtFlag flag : {StmtFlag::plain, StmtFlag::masked}) {
      const ir::Function function = lower(plan_of(body, flag), target).only();
      for (const int n : {0, 1, 5, 16, 67}) {
        if (run(function, n) != run(scalar, n)) {
          FAIL("wrong for n = " << n << ":\n" << text_of(function));
        }
      }
    }
  }
  return text_of(lower(plan_of(body, shown), cpu::avx2()).only());
}

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

void check_all_vectors(const std::string& text, int lanes) {
  INFO(text);
  CHECK(has(text, " : " + std::to_string(lanes) + "] = "));
  CHECK_FALSE(has(text, "per_lane"));
  CHECK_FALSE(has(text, "for i.lane"));
}

constexpr Type element_types[] = {Type::boolean, Type::int8,     Type::uint8,   Type::int16,
                                  Type::int32,   Type::uint32,   Type::int64,   Type::uint64,
                                  Type::float16, Type::bfloat16, Type::float32, Type::float64};

}  // namespace

TEST_CASE(
    "every cast is a vector, which fills a register on its wider side, or with packs on both") {
  for (const Type from : element_types) {
    for (const Type to : element_types) {
      const auto width = [&](Type type) { return is_half(type) && from != to ? 4 : size_of(type); };
      INFO(name_of(from) << " to " << name_of(to));
      const std::string text = checked([&](Loop& loop) {
        return loop.result(loop.of(convert(loop.program, to, loop.read(from).id())));
      });
      const bool is_narrow = is_integer(to) || (to == Type::boolean && is_integer(from));
      const bool packs =
          is_narrow && size_of(to) <= 2 && width(from) <= 4 && width(from) > size_of(to);
      const bool rounds_as_float = is_half(to) && from != to;  // Those steps get whole registers.
      check_all_vectors(
          text, 32 / (packs || rounds_as_float ? width(to) : std::max(width(from), width(to))));
    }
  }
}

TEST_CASE("a vector cast from a float saturates, and gives 0 for NaN") {
  for (const Type from : {Type::float32, Type::float64}) {
    for (const Type to :
         {Type::int8, Type::uint16, Type::int32, Type::uint32, Type::int64, Type::uint64}) {
      // Around the greatest value and the least, and with 0 / 0 and 1 / 0 among them.
      const double edge = std::ldexp(1.0, 8 * size_of(to) - 2);
      checked([&](Loop& loop) {
        const Quantity x = loop.read(from);
        return loop.result((x * edge / loop.call(Math::floor, loop.read(from) / 4)).to(to));
      });
    }
  }
}

TEST_CASE("only the values that vary by lane decide the number of lanes") {
  check_all_vectors(checked([](Loop& loop) {
                      const Quantity shared =
                          loop.at(loop.input(Type::float64), loop.index(0).id());
                      return loop.result(loop.read(Type::uint8) + shared.to(Type::uint8));
                    }),
                    32);
}

TEST_CASE("halves are rounded after each operation, and never fused across that") {
  for (const Type type : {Type::float16, Type::bfloat16}) {
    const std::string text = checked([&](Loop& loop) {
      const Quantity x = loop.read(type) / 7;
      const Quantity y = loop.read(type);
      return loop.result((x < y).picks(x * x + y, -loop.call(Math::fabs, x)));
    });
    check_all_vectors(text, 8);
    CHECK_FALSE(has(text, "fma"));
  }
}

TEST_CASE("conditions of different widths combine as masks") {
  check_all_vectors(
      checked([](Loop& loop) {
        const Quantity narrow = loop.read(Type::int8) < 2;
        const Quantity wide = 0 < loop.read(Type::float64);
        const Quantity stored = loop.read(Type::boolean);
        const Quantity same = narrow.equals(wide);
        return loop.result(loop.apply(Op::not_equal, same.picks(stored, wide), narrow));
      }),
      4);
}

TEST_CASE("shifts and divisions by powers of two are vectors") {
  for (const Type type : {Type::int8, Type::uint16, Type::int64}) {
    for (const Op op : {Op::div, Op::mod, Op::floor_div, Op::floor_mod}) {
      const std::string text = checked([&](Loop& loop) {
        const Quantity x = loop.read(type);
        return loop.result(loop.apply(op, x, 4) + (x << loop.read(type) >> 1));
      });
      check_all_vectors(text, 32 / size_of(type));
    }
  }
}

TEST_CASE("what runs lane by lane still gets its operands from vectors") {
  const std::string text = checked([](Loop& loop) {
    return loop.result(loop.call(Math::sinh, loop.read(Type::float32) / 3 / 5) / 7);
  });
  CHECK(has(text, "sinh(lane(operand, i.lane))"));
  checked([](Loop& loop) {
    Quantity x = loop.read(Type::int16);
    const Quantity divisor = loop.read(Type::int16) - 1;
    for (int i = 0; i < 12; ++i) {
      x = (x * 5 + 1) / divisor;
    }
    return loop.result(x);
  });
}

TEST_CASE("a contiguous index is a ramp, as a number and in a comparison") {
  for (const Type type : {Type::uint8, Type::int64, Type::float32, Type::float64}) {
    // The second is where floats are more than 1 apart.
    for (const std::int64_t offset : {-3, (1 << 25) + 1}) {
      const std::string text = checked([&](Loop& loop) {
        const Quantity position = loop.apply(Op::add, loop.i, offset).to(type);
        const Quantity early = loop.apply(Op::less, loop.i, 11);
        const Quantity late = loop.apply(Op::less_equal, loop.index(3), loop.i);
        return loop.result(early.picks(late.picks(position, 1), position + position));
      });
      const bool is_exact = type != Type::float32 || offset < 0;
      CHECK(has(text, "lane_constants([0 1 2 3") == is_exact);
      CHECK_FALSE(has(text, "i.lane <"));
    }
  }
}

TEST_CASE("lets of any type bind vectors") {
  const std::string text = checked([](Loop& loop) {
    const Quantity x = loop.read(Type::float32);
    const BufferId other = loop.input(Type::int64);
    const Vector<BufferId> out = loop.outputs({Type::float32, Type::int64});
    return loop.let(loop.i, [&](Quantity j) {
      return loop.let(x * 2, [&](Quantity twice) {
        return loop.let(twice < 3, [&](Quantity small) {
          return loop.program.block({loop.store(out[0], small.picks(twice, x)),
                                     loop.store(out[1], small.picks(loop.at(other, j.id()), 7))});
        });
      });
    });
  });
  check_all_vectors(text, 4);
}

TEST_CASE("an index from a let of data is read only under its guard") {
  checked([](Loop& loop) {
    const Quantity place = loop.read(Type::int32);
    const BufferId table = loop.input(Type::float32);
    const BufferId out = loop.outputs({Type::float32})[0];
    Program& program = loop.program;
    return loop.let(place, [&](Quantity bound) {
      const ExprId index = convert(program, Type::index, bound.id());
      const ExprId inside = both(program, at_most(program, program.index(0), index),
                                 less(program, index, loop.n.id()));
      const Quantity entry = loop.at(table, index);
      return program.block(
          {loop.store(out, loop.of(choose(program, inside, entry.id(), entry.like(0).id()))),
           program.branch(inside, loop.store(out, loop.at(out, loop.i.id()) + entry))});
    });
  });
}

TEST_CASE("both sides of a branch are vectors, with inner loops and hints in them") {
  const std::string text = checked([](Loop& loop) {
    const Quantity x = loop.read(Type::int16);
    const BufferId out = loop.outputs({Type::int32})[0];
    Program& program = loop.program;
    const VarId k = loop.counter("k", loop.index(3));
    const Quantity term = x.to(Type::int32) * loop.of(program.use(k)).to(Type::int32);
    const StmtId sum = program.block(
        {program.statement(StmtKind::prefetch, x.id(), ExprId::none), loop.store(out, term.like(0)),
         program.loop(LoopKind::serial, k, program.index(3),
                      loop.store(out, loop.at(out, loop.i.id()) + term))});
    return program.branch(loop.apply(Op::less, loop.i, 20).id(), sum,
                          loop.store(out, term.like(-1)));
  });
  INFO(text);
  CHECK(has(text, " : 8] = broadcast(0)"));
  CHECK(has(text, " : 8] = broadcast(-1)"));
}

TEST_CASE("a masked loop has no scalar remainder, and no scalar loop under a ragged guard") {
  const std::string text = checked(
      [](Loop& loop) {
        const BufferId in = loop.input(Type::float32);
        const BufferId out = loop.outputs({Type::float32})[0];
        const Quantity ahead = loop.apply(Op::add, loop.i, 3);
        // Neither read is in range unless some lane passes the guard.
        const Quantity sum = loop.at(in, ahead.id()) + loop.at(in, loop.index(3).id());
        return loop.program.branch(loop.apply(Op::less, ahead, loop.n).id(), loop.store(out, sum));
      },
      StmtFlag::masked);
  check_all_vectors(text, 8);
  CHECK(has(text, " of 8] = "));
  CHECK_FALSE(has(text, "i.part_1"));
}

TEST_CASE("inactive lanes neither gather nor scatter") {
  const std::string text = checked(
      [](Loop& loop) {
        const Quantity mirrored = loop.apply(Op::sub, loop.apply(Op::sub, loop.n, 1), loop.i);
        const Quantity x = loop.at(loop.input(Type::float64), mirrored.id());
        const Quantity target = loop.at(loop.outputs({Type::float64})[0], mirrored.id());
        return loop.program.store(target.id(), loop.call(Math::sqrt, x * x).id());
      },
      StmtFlag::masked);
  CHECK(has(text, "= lane(value, i.lane)"));
}

TEST_CASE("a stride that may broadcast is assumed not to") {
  const std::string text = checked([](Loop& loop) {
    Program& program = loop.program;
    const ExprId stride =
        choose(program, loop.apply(Op::equal, loop.n, 16).id(), program.index(0), program.index(1));
    return loop.result(loop.at(loop.input(Type::float32), mul(program, loop.i.id(), stride)));
  });
  CHECK(has(text, "in0[i.start + i.part * 8 : 8]"));
}

TEST_CASE("a store keeps its flag") {
  const AnyPlan plan = plan_of(
      [](Loop& loop) {
        const Quantity x = loop.read(Type::float16);
        return loop.store(loop.outputs({Type::float16})[0], x + x, StmtFlag::non_temporal);
      },
      StmtFlag::plain);
  const std::string text = text_of(lower(plan, cpu::avx2()).only());
  INFO(text);
  CHECK(text.find("non_temporal") < text.rfind("non_temporal"));
}

TEST_CASE("arithmetic on halves agrees with the reference") {
  for (const Type type : {Type::float16, Type::bfloat16}) {
    const AnyPlan plan = [=](Schedule& s) {
      harness::elementwise(s, type, 2, [](Program& program, const Vector<ExprId>& operands) {
        const Quantity x = Quantity(program, operands[0]) / 7;
        const Quantity y(program, operands[1]);
        const Quantity least(program, minimum(program, x.id(), y.id()));
        return ((x <= y).picks(x * x + y, -least.square_root()) * 100).to(Type::int16).id();
      });
    };
    for (const Target& target : {cpu::generic(), cpu::sse2(), cpu::avx2()}) {
      CHECK(harness::Lowered(plan, target).is_right({{"n", 203}}));
    }
  }
}

TEST_CASE("a stage with several outputs is all vectors, and agrees with the reference") {
  const AnyPlan plan = [](Schedule& s) {
    const auto input = placeholder<std::int16_t>("input", dim("n"));
    const auto pair = compute("pair", input.shape(), [&](auto i) {
      return std::tuple(cast<float>(input(i)) / 3, input(i) < 2);
    });
    s.args(input, pair);
    const Stage<1> stage = s[std::get<0>(pair)];
    stage.vectorize(stage.axis(0));
  };
  check_all_vectors(harness::Lowered(plan).text(), 8);
  for (const Target& target : {cpu::sse2(), cpu::avx2(), cpu::avx512()}) {
    CHECK(harness::Lowered(plan, target).is_right({{"n", 37}}));
  }
}

TEST_CASE("in a masked loop, a read that meets a clamp is a masked load and the last element") {
  const auto length = dim("length");
  const auto row = placeholder<float>("row", length + 1);
  const auto edge = compute("edge", shape(24), [&](auto i) { return row(min(i, length)); });
  const harness::Lowered lowered([&](Schedule& s) {
    s.args(row, edge);
    s[edge].vectorize(s[edge].split(s[edge].axis(0), 8, Tail::masked)[1]);
  });
  CHECK_THAT(lowered.text(), says(" of 8], broadcast(row[length])"));
  for (const std::int64_t last : {0, 6, 7, 8, 13, 30}) {
    CHECK(lowered.is_right({{"length", last}}));
  }
}

TEST_CASE("the hot loop of a long masked sum has no branch, and its accumulators no mask") {
  const auto length = dim("length");
  const auto row = placeholder<float>("row", length);
  const auto k = reduce_axis("k", length);
  const auto total = compute("total", shape(), [&] { return sum(row(k), k); });
  const harness::Lowered lowered([&](Schedule& s) {
    s.args(row, total);
    const auto partial = s[total].rfactor(s[total].split(k, 8, Tail::masked)[1]);
    partial.reorder(partial.reduce_axis(0), partial.axis(0)).vectorize(partial.axis(0));
    partial.pragma(partial.reduce_axis(0), "carry_every", 32);
  });
  CHECK_THAT(lowered.text(), says(".step < "));
  CHECK_THAT(lowered.text(), says(" of 8]"));
  CHECK_FALSE(has(lowered.text(), " of 8] = "));
  for (const std::int64_t count : {0, 5, 8, 255, 256, 257, 512, 777}) {
    CHECK(lowered.is_right({{"length", count}}));
  }
}

TEST_CASE("a maths function has its limit second, where the test for NaN folds") {
  const auto A = placeholder<float>("A", 2, 8);
  const auto powers = compute("powers", A.shape(), [&](auto i, auto j) { return exp(A(i, j)); });
  const harness::Lowered lowered([&](Schedule& s) {
    s.args(A, powers);
    s[powers].vectorize(s[powers].axis(1));
  });
  CHECK_THAT(lowered.text(), says(", broadcast(89.0))") && !says("min(broadcast(89.0)"));
}
