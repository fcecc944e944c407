// The algebra of extents, against brute force and at its limits.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "graph/programs.hpp"
#include "harness/random.hpp"

using namespace weft;
using namespace programs;
using graph::Expr;
using graph::Extent;

namespace {

using Symbols = std::array<Extent, 3>;
using Numbers = std::array<std::int64_t, 3>;

Symbols symbols() { return {Extent::symbol("k"), Extent::symbol("m"), Extent::symbol("n")}; }

Extent substituted(const Extent& extent, const Symbols& values) {
  return extent.substitute(
      [&](const std::string& name) { return values.at(std::string("kmn").find(name)); });
}

/// A formula as it was written, which can be evaluated with extents or with plain numbers.
struct Written {
  char op = '0';  ///< `0` for a number, `x` for a symbol, `<` for `min` and `>` for `max`
  int leaf = 0;
  std::vector<Written> operands{};

  static Written random(harness::Random& random, int depth) {
    if (depth == 0 || random.one_in(6)) {
      return random.one_in(3) ? Written{'0', random.between(-2, 4)} : Written{'x', random.below(3)};
    }
    Written made{random.pick({'+', '+', '-', '*', '/', '/', '<', '>'})};
    made.operands.push_back(Written::random(random, depth - 1));
    made.operands.push_back(random.one_in(3) ? Written{'0', random.pick({0, 2, 2, 3, 4})}
                                             : Written::random(random, depth - 1));
    return made;
  }

  static std::int64_t floordiv(std::int64_t a, std::int64_t b) {
    if (b == 0) {
      return 0;
    }
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  }
  static Extent floordiv(const Extent& a, const Extent& b) { return graph::floordiv(a, b); }

  template <class Value>
  Value at(const std::array<Value, 3>& values) const {
    using std::max;
    using std::min;
    if (operands.empty()) {
      return op == '0' ? Value(leaf) : values.at(static_cast<std::size_t>(leaf));
    }
    const Value a = operands[0].at(values);
    const Value b = operands[1].at(values);
    switch (op) {
      case '+':
        return a + b;
      case '-':
        return a - b;
      case '*':
        return a * b;
      case '/':
        return floordiv(a, b);
      case '<':
        return min(a, b);
      default:
        return max(a, b);
    }
  }
};

graph::Type vector_of(const Extent& extent) { return graph::tensor_type<float>({extent}); }

void check_parses_back(const Extent& extent) {
  check_round_trip(graph::Module(graph::var("x", vector_of(extent))));
}

graph::Shape inferred_shape(const Expr& expr) {
  return graph::InferType()(graph::Module(expr)).function().annotation().shape();
}

}  // namespace

TEST_CASE("an extent has the value of the formula as it was written") {
  harness::Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const Written written = Written::random(random, 3);
    const Extent extent = written.at(symbols());
    INFO(to_string(extent));
    for (int point = 0; point < 8; ++point) {
      const Numbers at{random.between(-3, 9), random.between(-3, 9), random.between(-3, 9)};
      REQUIRE(substituted(extent, {at[0], at[1], at[2]}).constant() == written.at(at));
    }
  }
}

TEST_CASE("extents obey the laws of a ring, and equal ones print alike") {
  harness::Random random(2);
  const auto check_same = [](const Extent& a, const Extent& b) {
    REQUIRE(to_string(a) == to_string(b));
    REQUIRE(a == b);
    REQUIRE(std::hash<Extent>{}(a) == std::hash<Extent>{}(b));
  };
  for (int trial = 0; trial < 100; ++trial) {
    const Extent a = Written::random(random, 2).at(symbols());
    const Extent b = Written::random(random, 2).at(symbols());
    const Extent c = Written::random(random, 2).at(symbols());
    const int step = random.between(1, 4);
    check_same(a + (b + c), (c + a) + b);
    check_same(a * (b * c), (c * a) * b);
    check_same(a * (b - c), b * a - c * a);
    check_same(a + b - a, b);
    check_same(min(a, b), min(b, a));
    check_same(max(a, b), max(b, a));
    check_same(max(a, a + step), a + step);
    check_same(min(a, a + step), a);
    check_same(floordiv(a * step + step - 1, step), a);
    check_same(floordiv(a * step, -step), 0 - a);
    check_same(floordiv(a, 0), 0);
  }
}

TEST_CASE("an extent is the same whether its symbols are replaced early or late") {
  harness::Random random(3);
  for (int trial = 0; trial < 300; ++trial) {
    const Written written = Written::random(random, 3);
    Symbols values;
    for (Extent& value : values) {
      value = Written::random(random, 1).at(symbols());
    }
    REQUIRE(to_string(substituted(written.at(symbols()), values)) == to_string(written.at(values)));
  }
}

TEST_CASE("extents are proved equal only if they are") {
  harness::Random random(4);
  int proved = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    const Written a = Written::random(random, 3);
    const Written b = random.one_in(2) || a.operands.empty() ? Written::random(random, 1)
                                                             : random.pick(a.operands);
    const Extent left = a.at(symbols());
    const Extent right = b.at(symbols());
    if (left != right && graph::Constraints().is_equal(left, right)) {
      ++proved;
      bool agree = true;
      for (int point = 0; point < 7 * 7 * 7; ++point) {
        const Numbers at{point % 7, point / 7 % 7, point / 49};
        agree = agree && a.at(at) == b.at(at);
      }
      INFO(to_string(left) << " and " << to_string(right));
      REQUIRE(agree);
    }
  }
  CHECK(proved >= 30);
}

TEST_CASE("types prove what the simplifier does") {
  const auto [k, m, n] = symbols();
  const graph::Constraints nothing;
  CHECK(nothing.is_equal(max(n, 0), n));
  CHECK(nothing.is_equal(floordiv(2 * n + m, 2), n + floordiv(m, 2)));
  CHECK(nothing.is_equal(floordiv(floordiv(n, 2) + 1, 2), floordiv(n + 2, 4)));
  CHECK(nothing.is_equal(k * max(n, 0) * m, k * m * n));
  CHECK_FALSE(nothing.is_equal(2 * floordiv(n, 2), n));
  CHECK_FALSE(nothing.is_equal(max(n - 1, 0), n - 1));
  CHECK_FALSE(nothing.is_equal(Extent::any(), Extent::any()));
  CHECK(type_of("fn (%a: Tensor[(floordiv(n, 4)), bool], %b: Tensor[(floordiv(floordiv(n, 2), 2)), "
                "bool]) { if (True) { %a } else { %b } }") == "Tensor[(floordiv(n, 4)), bool]");
}

TEST_CASE("the text of an extent stays as files have it") {
  // The keys of tuning logs include this text, as the names of a kernel's dims.
  const std::string text =
      GENERATE("k + 3 * m * n - n * n + 1", "-m + n", "max(n, 0)", "min(n, m)",
               "broadcast(n, m + 1)", "floordiv(floordiv(n, 2), 2)", "floordiv(m + 2 * n + 5, 2)",
               "-floordiv(m, n) + 2 * max(floordiv(n + 1, 2) - 1, 0)", R"("a b" * "fn" + max)");
  CHECK(type_of("fn (%x: Tensor[(" + text + "), bool]) { %x }") == "Tensor[(" + text + "), bool]");
}

TEST_CASE("a concatenation of 100 symbols with long names stays exact") {
  std::vector<Expr> parts;
  Extent total = 0;
  for (int i = 0; i < 100; ++i) {
    const Extent length = Extent::symbol(std::string(300, 'n') + std::to_string(i));
    parts.push_back(graph::var("x", vector_of(length)));
    total = length + total;
  }
  CHECK(total.symbols().size() == 100);
  CHECK(inferred_shape(-graph::concatenate(parts)) == graph::Shape{total});
  check_parses_back(total);
}

TEST_CASE("a kernel is built for a symbol with a long name") {
  const std::string name(300, 'n');
  const std::string text =
      "def @main(%x: Tensor[(" + name + "), int32]) { concatenate((%x, -%x)) }";
  CHECK(type_of(text) == "Tensor[(2 * " + name + "), int32]");
  CHECK(run_both(text, {counting<int>({2}, 1)}) == "[1, 2, -1, -2]");
}

TEST_CASE("50 strided convolutions stay exact") {
  Expr x = graph::var("x", graph::tensor_type<float>({1, 1, Extent::symbol("n")}));
  const Expr weights = graph::var("w", graph::tensor_type<float>({1, 1, 3}));
  for (int i = 0; i < 50; ++i) {
    x = graph::op("nn.conv1d", {x, weights}, {{"strides", 2}});
  }
  const Extent length = inferred_shape(x)[2];
  check_parses_back(length);
  for (const std::int64_t given : {std::int64_t{9}, (std::int64_t{5} << 50) - 2, INT64_MAX / 2}) {
    std::int64_t expected = given;
    for (int i = 0; i < 50; ++i) {
      expected = expected < 3 ? 0 : (expected - 3) / 2 + 1;
    }
    CHECK(substituted(length, {0, 0, given}).constant() == expected);
  }
}

TEST_CASE("an extent past the limits is ?") {
  const auto [k, m, n] = symbols();
  Extent deep = n;
  for (int i = 0; i < 256; ++i) {
    deep = 0 - floordiv(deep, 3);
  }
  check_parses_back(deep);
  CHECK(floordiv(deep, 3).is_any());

  Extent power = n;
  for (int i = 0; i < 10; ++i) {
    power = power * power;
  }
  CHECK(power.symbols().size() == 1024);
  CHECK((power + m).is_any());
  CHECK(substituted(power, {k, m, power}).is_any());

  // Each step doubles the size, or more.
  Extent shared = n;
  Extent squared = k + m + n + 1;
  Extent expanded = 1;
  for (int i = 0; i < 100; ++i) {
    shared = max(shared, m - shared);
    squared = squared * squared;
    expanded = expanded * (Extent::symbol("s" + std::to_string(i)) + 1);
  }
  CHECK(shared.is_any());
  CHECK(squared.is_any());
  CHECK(expanded.is_any());
}

TEST_CASE("a coefficient that overflows is refused") {
  const auto [k, m, n] = symbols();
  const Extent large = std::int64_t{1} << 62;
  const auto refusal = says("an extent does not fit in 64 bits");
  CHECK_THROWS_WITH(large + large, refusal);
  CHECK_THROWS_WITH(large * n * 2, refusal);
  CHECK_THROWS_WITH((large * n) * (4 * m), refusal);
  CHECK_THROWS_WITH((n + large) * (m + 2), refusal);
  CHECK_THROWS_WITH(substituted(n * n, {k, m, large}), refusal);
}

TEST_CASE("threads share an extent") {
  const Symbols all = symbols();
  const Extent shared = max(floordiv(all[2] + 1, 2) * (all[1] + 3), all[0]);
  const auto work = [&] {
    Extent total = 0;
    for (int i = 0; i < 20; ++i) {
      total = total + substituted(shared, {all[1], all[2], all[0] + i}) * shared;
    }
    return total;
  };
  std::array<Extent, 4> results;
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (Extent& result : results) {
    threads.emplace_back([&work, &result] { result = work(); });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  CHECK_FALSE(results[0].is_any());
  CHECK(std::ranges::count(results, work()) == 4);
}
