// The simplifier, the prover and the intervals, against brute force.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <weft/arith/interval.hpp>
#include <weft/ir/describe.hpp>
#include <weft/runtime/interpret/evaluator.hpp>

#include "harness/catch.hpp"
#include "harness/random.hpp"

using namespace weft::detail;

namespace {

/// A dim n, and x < 6, y < n and -4 <= z <= x.
class Space {
 public:
  Program program;
  Evaluator machine{program};
  harness::Random random{1};
  VarId n = program.add_var({.name = {"n"}, .is_parameter = true, .min = program.index(0)});
  VarId x = program.add_var({.name = {"x"}, .min = program.index(0), .max = program.index(5)});
  VarId y = program.add_var(
      {.name = {"y"}, .min = program.index(0), .max = plus(program, program.use(n), -1)});
  VarId z = program.add_var({.name = {"z"}, .min = program.index(-4), .max = program.use(x)});

  std::string text(ExprId id) const { return std::string(describe(program, id).view()); }

  bool everywhere(const std::function<bool()>& holds) {
    bool all = true;
    for (const int size : {1, 4}) {
      machine.set(n, size);
      for (int point = 0; point < 6 * size * 10; ++point) {
        machine.set(x, point % 6);
        machine.set(z, point / 6 % 10 - 4);
        machine.set(y, point / 60);
        all = all && (point / 6 % 10 - 4 > point % 6 || holds());
      }
    }
    return all;
  }

  ExprId constant() { return program.index(random.pick({-3, -1, 0, 1, 2, 2, 3, 4, 4, 6, 8, 12})); }

  ExprId index(int depth) {
    if (depth == 0 || random.one_in(5)) {
      const ExprId var = program.use(random.pick({n, x, x, y, z}));
      return random.one_in(4) ? constant() : affine(program, var, random.pick({1, 1, 4, 6, -2}), 0);
    }
    const ExprId a = index(depth - 1);
    const ExprId b = random.one_in(2) ? constant() : index(depth - 1);
    if (random.one_in(12)) {
      return choose(program, condition(), a, b);
    }
    const Op op = random.pick({Op::add, Op::add, Op::add, Op::sub, Op::mul, Op::div, Op::mod,
                               Op::floor_div, Op::floor_div, Op::floor_mod, Op::min, Op::max});
    return binary(program, op, a, b);
  }

  ExprId condition() {
    const Op op = random.pick({Op::less, Op::less_equal, Op::equal, Op::not_equal});
    const ExprId a = index(1);
    return binary(program, op, a, index(1));
  }
};

Op any_op_of(const Rule& rule, harness::Random& random) {
  std::vector<Op> ops;
  for (const OpDescription& row : op_table::rows) {
    if (rule.ops.contains(row.value)) {
      ops.push_back(row.value);
    }
  }
  return random.pick(ops);
}

}  // namespace

TEST_CASE("each rule in the table fires, and keeps the value") {
  Space space;
  for (const Rule& rule : rule_table) {
    int fired = 0;
    for (int trial = 0; trial < 20'000 && fired < 60; ++trial) {
      const Op op = any_op_of(rule, space.random);
      const ExprId a = space.index(2);
      const ExprId b = space.random.one_in(2) ? space.constant() : space.index(2);
      const ExprId result = rule.rewrite(space.program, op, a, b);
      if (result != rules::no_match) {
        ++fired;
        const ExprId plain = space.program.make(op, space.program[result].type, 1, {a, b});
        INFO(rule.idea << ": " << space.text(plain) << " became " << space.text(result));
        REQUIRE(space.everywhere(
            [&] { return space.machine.evaluate(plain) == space.machine.evaluate(result); }));
      }
    }
    INFO(rule.idea);
    CHECK(fired == 60);
  }
}

TEST_CASE("each rule that is marked for data holds where integers wrap") {
  Space space;
  Program& program = space.program;
  const auto number = [&](Type type) {
    const Range ends = range_of(type);
    return program.constant(
        type, space.random.pick<std::int64_t>({ends.min, ends.min + 1, -7, -1, 0, 1, 3, ends.max}));
  };
  for (const Rule& rule : rule_table) {
    for (int trial = 0; rule.for_data && trial < 3000; ++trial) {
      const Op op = any_op_of(rule, space.random);
      const Type type = space.random.pick({Type::int32, Type::int64});
      const ExprId a = number(type);
      const ExprId b = number(type);
      const ExprId result = rule.rewrite(program, op, a, b);
      const ExprId plain = program.make(op, program[result].type, 1, {a, b});
      INFO(rule.idea << ": " << space.text(plain) << " became " << space.text(result));
      REQUIRE(space.machine.evaluate(plain) == space.machine.evaluate(result));
    }
  }
}

TEST_CASE("constant ranges and the prover's bound hold every value") {
  Space space;
  for (int trial = 0; trial < 1500; ++trial) {
    const ExprId id = space.index(3);
    const std::int64_t greatest = greatest_value(space.program, id);
    INFO(space.text(id));
    REQUIRE(space.everywhere([&] {
      const std::int64_t value = space.machine.evaluate(id);
      return space.program[id].range.min <= value && value <= greatest;
    }));
  }
}

TEST_CASE("an interval holds every value at which the assumptions hold") {
  Space space;
  for (int trial = 0; trial < 1500; ++trial) {
    IntervalAnalysis relaxation(space.program);
    relaxation.relax(space.z);
    relaxation.relax(space.y);
    if (space.random.one_in(2)) {
      relaxation.relax(space.x);
    }
    const ExprId assumed = space.condition();
    const bool truth = space.random.one_in(2);
    relaxation.assume(assumed, truth);
    const ExprId id = space.index(3);
    const Interval interval = relaxation.interval(id);
    INFO(space.text(id) << " where " << space.text(assumed) << " is " << truth);
    REQUIRE((interval.min != ExprId::none && interval.max != ExprId::none));
    REQUIRE_FALSE((relaxation.varies(interval.min) || relaxation.varies(interval.max)));
    REQUIRE(space.everywhere([&] {
      const std::int64_t value = space.machine.evaluate(id);
      return (space.machine.evaluate(assumed) != 0) != truth ||
             (space.machine.evaluate(interval.min) <= value &&
              value <= space.machine.evaluate(interval.max));
    }));
  }
}

TEST_CASE("the interval of a sum is tight") {
  Space space;
  space.machine.set(space.n, 4);
  for (int trial = 0; trial < 200; ++trial) {
    Linear sum;
    for (const VarId var : {space.x, space.y, space.z}) {
      sum.add(space.program, space.program.use(var), space.random.between(-5, 5));
    }
    const ExprId id = sum.to_expr(space.program);
    Range seen{plus_infinity, minus_infinity};
    space.everywhere([&] {
      seen = hull(seen, {space.machine.evaluate(id), space.machine.evaluate(id)});
      return true;
    });
    IntervalAnalysis all(space.program);
    all.relax_all();
    INFO(space.text(id));
    REQUIRE(space.machine.evaluate(all.bound(id, Side::lower)) == seen.min);
    REQUIRE(space.machine.evaluate(all.bound(id, Side::upper)) == seen.max);
  }
}

TEST_CASE("the parts of a fused loop keep the bounds of the loops that were fused") {
  Program program;
  Evaluator machine{program};
  const auto dim = [&](const char* name) {
    return program.add_var({.name = {name}, .is_parameter = true, .min = program.index(0)});
  };
  const VarId dims[] = {dim("a"), dim("b"), dim("c")};
  const ExprId a = program.use(dims[0]);
  const ExprId b = program.use(dims[1]);
  const ExprId c = program.use(dims[2]);
  const ExprId count = affine(program, mul(program, mul(program, a, b), c), 2, 0);
  const VarId fused =
      program.add_var({.name = {"f"}, .min = program.index(0), .max = plus(program, count, -1)});
  const ExprId outer = binary(program, Op::floor_div, program.use(fused), c);
  const ExprId parts[] = {binary(program, Op::floor_div, outer, b),
                          binary(program, Op::floor_mod, outer, b),
                          binary(program, Op::floor_mod, program.use(fused), c)};
  const ExprId extents[] = {affine(program, a, 2, 0), b, c};

  IntervalAnalysis all(program);
  all.relax_all();
  for (int i = 0; i < 3; ++i) {
    CHECK(proves_less(program, parts[i], extents[i]));
    CHECK_FALSE(proves_less(program, parts[i], plus(program, extents[i], -1)));
    CHECK(all.bound(parts[i], Side::lower) == program.index(0));
    CHECK(all.bound(parts[i], Side::upper) == plus(program, extents[i], -1));
    for (int sizes = 0; sizes < 27; ++sizes) {
      machine.set(dims[0], sizes % 3 + 1);
      machine.set(dims[1], sizes / 3 % 3 + 1);
      machine.set(dims[2], sizes / 9 + 1);
      machine.set(fused, machine.evaluate(count) - 1);
      REQUIRE(machine.evaluate(parts[i]) == machine.evaluate(extents[i]) - 1);
    }
  }
  // A guard on the loop's variable still narrows its outermost part.
  IntervalAnalysis guarded(program);
  guarded.relax_all();
  guarded.assume(less(program, program.use(fused), mul(program, b, c)));
  CHECK(machine.evaluate(guarded.bound(parts[0], Side::upper)) == 0);

  // So does a later start.
  const VarId late = program.add_var({.name = {"k"}, .min = c, .max = plus(program, count, -1)});
  const ExprId row = binary(program, Op::floor_div, program.use(late), c);
  CHECK(machine.evaluate(all.bound(row, Side::lower)) == 1);

  // `a` is no factor that the fusion divides by, so nothing is known of this quotient.
  CHECK_FALSE(proves_less(program, binary(program, Op::floor_div, program.use(fused), a), b));
}

TEST_CASE("blocks that are an eighth of the whole are known to be at most eight") {
  Space space;
  Program& program = space.program;
  const ExprId whole = program.use(space.n);
  const ExprId size = maximum(program, divide_up(program, whole, 8), program.index(256));
  const ExprId blocks =
      binary(program, Op::floor_div, plus(program, add(program, whole, size), -1), size);
  CHECK(proves_at_most(program, blocks, program.index(8)));
  CHECK_FALSE(proves_at_most(program, blocks, program.index(7)));
}

TEST_CASE("the size of a clamped tile is bounded, whichever of its ends sorts last") {
  Space space;
  Program& program = space.program;
  const ExprId limit = program.use(space.n);
  for (int size = 1; size < 40; ++size) {
    const ExprId start = affine(program, program.use(space.y), size, 0);
    const ExprId end = minimum(program, plus(program, start, size), limit);
    CHECK(greatest_value(program, sub(program, end, minimum(program, start, limit))) == size);
  }
}

TEST_CASE("what the prover proves holds everywhere") {
  Space space;
  int proofs = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    const ExprId divisor = maximum(space.program, space.index(1), space.program.index(1));
    const ExprId low = binary(space.program, Op::floor_div, space.index(2), divisor);
    const ExprId high = space.random.one_in(2) ? space.constant() : space.index(1);
    if (proves_at_most(space.program, low, high)) {
      ++proofs;
      INFO(space.text(low) << " <= " << space.text(high));
      REQUIRE(space.everywhere(
          [&] { return space.machine.evaluate(low) <= space.machine.evaluate(high); }));
    }
  }
  CHECK(proofs > 400);
}

TEST_CASE("floor division's identities are not applied to truncation") {
  Space space;
  Program& program = space.program;
  const ExprId numerator = add_scaled(program, program.use(space.z), program.use(space.x), 3);
  CHECK(space.text(binary(program, Op::div, numerator, program.index(3))) == "(x * 3 + z) / 3");
  CHECK(space.text(divide_down(program, numerator, 3)) == "x + floordiv(z, 3)");
}

TEST_CASE("algebra is not applied to data") {
  Program program;
  for (const Type type : {Type::float32, Type::int32}) {
    const ExprId value = program.use(program.add_var({.name = {"v"}, .type = type}));
    CHECK(program[mul(program, value, program.constant(type, 0))].op == Op::mul);
    CHECK(program[sub(program, value, value)].op == Op::sub);
  }
  const ExprId largest = program.constant(Type::int32, INT32_MAX);
  CHECK(program[add(program, largest, largest)].bits() == -2);
  CHECK_THROWS_WITH(plus(program, program.index(INT64_MAX), 1), says("does not fit in 64 bits"));
}
