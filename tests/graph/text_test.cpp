#include <limits>
#include <string>
#include <vector>

#include <weft/support/files.hpp>

#include "graph/programs.hpp"
#include "harness/random.hpp"

using namespace weft;
using namespace programs;
using graph::parse;

namespace {

std::string sample() { return detail::read_file(WEFT_TEST_DIR "/graph/version1/sample.relay"); }

}  // namespace

TEST_CASE("text of the first version loads, runs, and prints to an equal module") {
  CHECK(run(sample()) == "(1, [2f, 7f], 7u8)");
  check_round_trip(parse(sample()));
  check_round_trip(typed(sample()));
  check_round_trip(graph::prelude());
  check_round_trip(graph::InferType()(graph::prelude()));
}

TEST_CASE("a module prints with a line for each node") {
  CHECK(to_string(typed("def @main(%x: Tensor[(2, n), float32]) { let %y = -%x; if (True) { "
                        "nn.softmax(%y * 2f, axis=0) } else { %y } }")) ==
        R"(#[version = "0.0.5"]

def @main(%x: Tensor[(2, n), float32]) -> Tensor[(2, n), float32] {
  let %y: Tensor[(2, n), float32] = negative(%x) /* ty=Tensor[(2, n), float32] */;
  if (True) {
    %0 = multiply(%y, 2f) /* ty=Tensor[(2, n), float32] */;
    nn.softmax(%0, axis=0) /* ty=Tensor[(2, n), float32] */
  } else {
    %y
  }
}
)");
}

TEST_CASE("the forms that Relay writes are read") {
  const auto [text, value] = GENERATE(table<std::string, std::string>({
      {"1 + 2 * 3 - 8 / 4 - 1", "4"},
      {"1 < 2 == 3 >= 4", "False"},
      {"(--10, -05, 2147483648, -128i8, 42i, 3f16, 1E+1f, 0.5, 1e-1f64, -inff, "
       "18446744073709551615u64, 2bf16)",
       "(10, -5, 2147483648i64, -128i8, 42, 3f16, 10f, 0.5f, 0.1f64, -inff, "
       "18446744073709551615u64, 2bf16)"},
      {"(1e-45f, 5e-324f64, 0e-99f)", "(1e-45f, 5e-324f64, 0f)"},
      {"((), (1,), (1), (1, 2,))", "((), (1,), 1, (1, 2))"},
      {"let %t = (1, (2, 3)); %t.1.0 + (%t, 4).0.0", "3"},
      {"(); /* a /* nested */ comment */ let %_: _ = 1; { 2 } // more", "2"},
      {"let %fc.0.weight = (5,); %fc.0.weight.0", "5"},
      {"let %aten::add_0.bias:int32 = 1; let %input:0 = 2; %aten::add_0.bias + %input:0", "3"},
      {"fn (Primitive=1) { () }()", "()"},
      {"(fn (%x) { fn (%y) { %x - %y } })(5)(3)", "2"},
      {"let %x = 1; let %x = %x + 1; if (%x == 1) { 1 } else if (%x == 2) { 2 } else { 3 }", "2"},
      {"def @main() { match? (Z, 1) { (Z(), %n: int32) => { (); %n } } } type N[] { Z } extern "
       "type E[A]",
       "1"},
      {"@map(abs, Cons(-1, Nil()))", "Cons(1, Nil)"},
      {"@foldr(Cons, Nil, Cons(None, Cons(Some(1), Nil)))", "Cons(None, Cons(Some(1), Nil))"},
      {R"(sum(ones(shape=[2i64, 3], dtype="int32"), axis=None, keepdims=1))", "[[6]]"},
      {"%0 = fn (%p: float32, Primitive=1, hash=\"f\") { %p * %p }; %0(@id(%0)(3f))", "81f"},
  }));
  INFO(text);
  CHECK(run(text) == value);
  check_round_trip(parse(text));
  CHECK(to_string(graph::evaluate(parse("free_var %x: int32; %x + 1"), 2)) == "3");
}

TEST_CASE("line ends, a byte-order mark and tabs change nothing") {
  for (const char* line_end : {"\r\n", "\r"}) {
    std::string text = "\xef\xbb\xbf// \xc3\xa9\n" + sample();
    for (std::size_t at = 0; (at = text.find('\n', at)) != std::string::npos; at += 3) {
      text.replace(at, 1, std::string(line_end) + "\t ");
    }
    CHECK(structural_equal(parse(text), parse(sample())));
  }
}

TEST_CASE("an error has its line, its column and a caret") {
  CHECK_THROWS_WITH(
      parse("def @main() {\r\n\t/* \xc3\xa9 */ 1 + %y\r\n}", "net.relay"),
      "net.relay:2:14: %y is not defined here\n /* \xc3\xa9 */ 1 + %y\n             ^");
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"#[version = \"0.0.6\"] 1",
       "1:13: the text has version 0.0.6, and this release reads 0.0.5"},
      {"def @f() { 1 ", "1:14: expected '}', but found the end"},
      {"(1 2)", "expected ',' or ')', but found '2'"},
      {"nn.rellu(1)", "there is no operator named nn.rellu; the nearest is nn.relu"},
      {"add(1)", "add takes 2 arguments, and is given 1"},
      {"sum(1, axes=0)", "sum has no attribute axes; it has axis"},
      {"sum(1, keepdims=\"yes\")", "keepdims of sum: \"yes\" is not True or False"},
      {"128i8", "128i8 is no value of int8"},
      {"1e39f", "is no value of float32"},
      {"1e-46f", "is no value of float32"},
      {"1.5i32", "is no number"},
      {"@mian()", "1:1: the module has no function @mian; the nearest is main"},
      {"def @f() { 1 } def @f() { 2 }", "1:16: @f is defined twice"},
      {"type A { X } type B { X }", "X is defined twice"},
      {"type A { add }", "add is an operator"},
      {"type A { X(Tensor[(n), bool]) }", "spell out its type"},
      {"fn (%x, %x) { 1 }", "%x is given twice"},
      {"fn (%x: List) { 1 }", "1:9: List has 1 type parameters, and is given 0"},
      {"fn (%x: Tensor[(-1), bool]) { 1 }", "for one that is unknown, write ?"},
      {"match (Nil) { Cons(_) => 1 }", "Cons has 2 fields, and is given 1"},
      {"match (Nil) { x => 1 }", "a variable begins with %"},
      {"if (True) { let %x = 1; 2 } else { %x }", "%x is not defined here"},
      {"type List { Empty } @length(Empty)", "needs its List, but the text has another"},
      {"meta[relay.Constant][0]", "the text has 0 constants"},
      {"1 #[metadata] {\"root\"", "not JSON"},
      {"/* 1", "this comment has no end"},
      {"1 $", "unexpected character \"$\""},
      {std::string(100'000, '('), "nested more than 520 deep"},
  }));
  CHECK_THROWS_WITH(parse(text), says(message));
}

TEST_CASE("any name and any constant survives printing") {
  const std::string odd = "a \"b\" */ \\\n\xff";
  const graph::Type parameter = graph::type_parameter("Tensor");
  graph::Module module;
  module.add({odd, {parameter}, {{"let", {parameter}}, {"9"}}});
  const std::vector<graph::Expr> variables{
      graph::var(odd, graph::tensor_type<bool>({graph::Extent::symbol(odd) * 2 + 1})),
      graph::var("0"), graph::var("0"), graph::var("")};
  const std::vector<graph::Expr> constants{-0.0F,
                                           std::numeric_limits<float>::signaling_NaN(),
                                           std::numeric_limits<double>::denorm_min(),
                                           float16(0.1F),
                                           std::numeric_limits<std::int64_t>::min(),
                                           counting<bool>({2}),
                                           counting<bfloat16>({3, 1}),
                                           counting({0, 2})};
  module.add(odd, graph::function(variables, graph::tuple({graph::constructor("let")(variables[2]),
                                                           graph::constructor("9")(),
                                                           graph::tuple(constants)})));
  check_round_trip(module);
  check_round_trip(graph::InferType()(module));
}

TEST_CASE("damaged text is refused or read, and never anything else") {
  harness::Random random(1);
  const std::vector<std::string> texts{
      sample(), to_string(typed("@sum(@map(fn (%x) { %x * 2 }, Cons(1, Nil)))"))};
  int accepted = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::string text = random.pick(texts);
    const auto place = [&] {
      return static_cast<std::size_t>(random.below(static_cast<int>(text.size())));
    };
    const std::size_t at = place();
    const std::size_t length = random.below(12);
    switch (random.below(4)) {
      case 0:
        text.resize(at);
        break;
      case 1:
        text.erase(at, length);
        break;
      case 2:
        text.insert(at, text.substr(place(), length));
        break;
      default:
        text[at] = static_cast<char>(random.below(256));
    }
    INFO(text);
    try {
      check_round_trip(graph::InferType()(parse(text)));
      ++accepted;
    } catch (const graph::SourceError& error) {
      REQUIRE(error.span().line() > 0);
    }
  }
  CHECK(accepted > 100);
  CHECK(accepted < 2000);
}
