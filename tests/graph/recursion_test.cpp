#include <cstdint>
#include <string>

#include <weft/graph/run/scalar_formula.hpp>

#include "graph/programs.hpp"

using namespace weft;
using namespace programs;

namespace {

const std::string counter =
    R"(def @count(%n: int32) -> int32 { if (%n == 0) { 0 } else { 1 + @count(%n - 1) } }
  def @main(%n: int32) { @count(%n) })";

/// Each call in progress holds a tensor of its own, of 4,000 bytes.
const std::string hoarder =
    R"(def @f(%x: Tensor[(1000), float32], %n: int32) -> Tensor[(1000), float32] {
    if (%n == 0) { %x } else { @f(%x + 1f, %n - 1) + %x } }
  def @main(%n: int32) { max(@f(zeros(shape=[1000]), %n)) })";

}  // namespace

TEST_CASE("a function with no way out is refused as it is called") {
  const std::string text =
      GENERATE(as<std::string>{}, "def @f() -> List[()] { Cons((), @f()) } def @main() { @f() }",
               "def @f(%n: int32) -> int32 { 1 + @f(%n + 1) } def @main() { @f(0) }",
               "def @f(%n: int32) -> int32 { @f(%n + 1) } def @main() { @f(0) }",
               "def @f(%n: int32) -> int32 { if (%n < 0) { @g(%n) } else { -@f(%n + 1) } } "
               "def @g(%n: int32) -> int32 { @f(%n) } def @main() { @g(0) }",
               "let %f = fn (%n: int32) -> int32 { 1 + %f(%n + 1) }; %f(0)",
               "def @f() -> int32 { @f() } def @main() { let %unused = @f(); 1 }");
  check_both_refuse(text, {}, "this call cannot return");
}

TEST_CASE("such a function does no harm until it is called") {
  CHECK(run_both("def @f() -> int32 { @f() } def @main(%c: bool) { if (%c) { @f() } else { 7 } }",
                 {false}) == "7");
}

TEST_CASE("a recursion that comes back to its arguments is refused") {
  for (const std::string step : {"1 + @f(%n)", "@f(%n)", "@f(mod(%n, 7) + 1)"}) {
    check_both_refuse("def @f(%n: int32) -> int32 { if (%n == 0) { 0 } else { " + step +
                          " } } def @main() { @f(1) }",
                      {}, "has the arguments of one that is still in progress");
  }
}

TEST_CASE("the same call may be made again once it has returned") {
  CHECK(run_both(R"(def @fib(%n: int32) -> int32 {
      if (%n < 2) { %n } else { @fib(%n - 1) + @fib(%n - 2) } }
    def @main() { (@fib(12), @iterate(fn (%x: int32) { @fib(%x) }, 50)(5)) })") == "(144, 5)");
}

TEST_CASE("the calls in progress are limited, but not the calls in tail position") {
  CHECK(run_both(counter, {5000}) == "5000");
  const PassContext context({.config = {{"graph.recursion_calls", std::int64_t{200}}}});
  CHECK(run_both(counter, {190}) == "190");
  check_both_refuse(counter, {-1}, "over 200 calls are in progress");
  CHECK(run_both(R"(def @f(%n: int32, %total: int32) -> int32 {
      if (%n == 0) { %total } else { @f(%n - 1, %total + 2) } }
    def @main() { @f(1000, 0) })") == "2000");
}

TEST_CASE("the memory that a deep recursion holds is limited") {
  const PassContext context({.config = {{"graph.recursion_bytes", std::int64_t{100'000}}}});
  CHECK(run_both(hoarder, {80}) == "3240f");
  check_both_refuse(hoarder, {-1}, "hold over 100000 bytes");
}

TEST_CASE("the memory that a loop of tail calls hoards is limited") {
  const PassContext context({.config = {{"graph.recursion_bytes", std::int64_t{100'000}}}});
  const std::string element = GENERATE("%n", "zeros(shape=[100]) + cast(%n, dtype=\"float32\")");
  const std::string loop =
      "def @f(%n: int32, %l) { if (%n == 0) { @length(%l) } else { @f(%n - 1, Cons(" + element +
      ", %l)) } } def @main(%n: int32) { @f(%n, Nil) }";
  CHECK(run_both(loop, {100}) == "100");
  check_both_refuse(loop, {-1}, "hold over 100000 bytes");
}

TEST_CASE("the arithmetic that counts a recursion's steps calls no kernel") {
  const auto has_formula = [](const std::string& text) {
    const graph::Expr call = typed(text).function().body();
    return graph::detail::ScalarFormula::of(graph::detail::operation_for(call)) != nullptr;
  };
  CHECK(has_formula("1 - 2"));
  CHECK(has_formula("1 == 2"));
  CHECK(!has_formula("sum(ones(shape=[2]))"));
}
