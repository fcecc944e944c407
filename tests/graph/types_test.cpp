#include <string>

#include "graph/programs.hpp"

using namespace weft;
using namespace programs;

TEST_CASE("types are inferred") {
  const auto [text, type] = GENERATE(table<std::string, std::string>({
      {"fn (%a: Tensor[(4, 1, 3), int8], %b: Tensor[(5, 1), int8]) { %a < %b }",
       "Tensor[(4, 5, 3), bool]"},
      {"let %twice = fn (%x) { %x + %x }; %twice(1f)", "float32"},
      {"def @first(%p) { %p.0 * 2 } def @main() { @first((1, True)) }", "int32"},
      {"def @swap(%a, %b) { (%b, %a) } def @main() { (@swap(1, 2f), @swap((), True)) }",
       "((float32, int32), (bool, ()))"},
      {"let %id = fn [A](%x: A) { %x }; (%id(1), %id(%id)(True))", "(int32, bool)"},
      {"let %id: fn [B](B) -> B = fn [A](%x: A) { %x }; (%id(1), %id(True))", "(int32, bool)"},
      {"%0 = fn [A](%x: A) { (%x,) }; (%0(1), @map(%0, Cons(2f, Nil)))",
       "((int32,), List[(float32,)])"},
      {"let %f = fn (%n) { if (%n < 1) { 1f } else { 2f * %f(%n - 1) } }; %f(3)", "float32"},
      {"def @len(%l) { match (%l) { Nil => 0, Cons(_, %t) => 1 + @len(%t) } } def @main() { "
       "@len(Cons(1, Nil)) + @len(Cons((), Nil)) }",
       "int32"},
      {"fn (%a: Tensor[(n, 3), bool], %b: Tensor[(m, 3), bool]) { reshape(concatenate((%a, %b, "
       "%a)), newshape=[-1]) }",
       "Tensor[(3 * m + 6 * n), bool]"},
      {"fn (%a: Tensor[(n, ?, m), int32], %b: Tensor[(m, 1, 7), int32]) { %a + %b }",
       "Tensor[(broadcast(n, m), ?, 7), int32]"},
      {"def @cat(%a: Tensor[(n), bool]) { concatenate((%a, %a)) } def @main(%x: Tensor[(3), bool]) "
       "{ @cat(@cat(%x)) }",
       "Tensor[(12), bool]"},
      {"fn (%a: Tensor[(2), bool], %b: Tensor[(?), bool]) { (if (True) { %a } else { %b }, "
       "Cons(%a, Cons(%b, Nil))) }",
       "(Tensor[(?), bool], List[Tensor[(?), bool]])"},
      {"fn (%x: Tensor[(n, 3, h, 9), float32], %w: Tensor[(8, 3, 3, 3), float32]) { nn.conv2d(%x, "
       "%w, padding=[1, 1], strides=[1, 2]) }",
       "Tensor[(n, 8, h, 5), float32]"},
  }));
  INFO(text);
  CHECK(type_of(text) == type);
  const graph::Module once = typed(text);
  check_round_trip(once);
  CHECK(structural_equal(graph::InferType()(once), once));
}

TEST_CASE("a wrong type is shown in the source") {
  CHECK_THROWS_WITH(
      typed(
          "def @main(%a: Tensor[(3), float32], %b: Tensor[(4), float32]) {\n  nn.relu(%a + %b)\n}"),
      "<text>:2:14: add(Tensor[(3), float32], Tensor[(4), float32]): the extents 3 and 4 do not "
      "broadcast; "
      "they must be equal, or one of them 1\n  nn.relu(%a + %b)\n             ^");
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"1 + 1f", "1:3: add(int32, float32): the element types differ"},
      {"if (1) { 1 } else { 2 }", "1:5: the condition has the type int32, but must have bool"},
      {"if (True) { 1 } else { 2f }",
       "1:24: this branch has the type float32, but must have int32"},
      {"Cons(1, Cons(True, Nil))",
       "1:9: argument 1 of Cons has the type List[bool], but must have List[int32]"},
      {"fn () -> bool { 1 }", "the result has the type int32"},
      {"@id(1, 2)", "@id takes 1 arguments, and is given 2"},
      {"(1, 2).2", "(int32, int32) has no field 2"},
      {"1(2)", "what is called has the type int32"},
      {"fn (%f) { %f(%f) }", "a type that contains itself"},
      {"fn (%x) { %x + 1 }", "nothing says what type add is given"},
      {"fn [A](%x: A) { %x + %x }", "it takes only tensors"},
      {"fn [A, B](%x: A) -> B { %x }", "has the type A, but must have B"},
      {"fn (%f: fn [A](A) -> A) { 1 }", "only a function, and the variable of its let"},
      {"(); fn (%y) { fn [A](%x: A) -> A { %y } }", "A is needed outside the function that has it"},
      {"match (Cons(Some(1), Nil), 2) { (Nil, _) => 0, (Cons(None, _), %x) => %x }",
       "no clause fits (Cons(Some(_), _), _)"},
      {"match (1) { None => 0 }", "a pattern has the type Option[_], but must have int32"},
      {"fn (%x: Tensor[(n), bool]) -> Tensor[(n + 1), bool] { %x }",
       "but must have Tensor[(n + 1), bool]"},
      {"def @f(%a: Tensor[(n + 1), bool], %b: Tensor[(n), bool]) { 1 } def @main(%x: Tensor[(3), "
       "bool]) { @f(%x, %x) }",
       "an extent is 3, but must be 4"},
      {"fn (%x: Tensor[(2, 3), float32]) { nn.dense(%x, transpose(%x)) }",
       "must be equal, but are 3 and 2"},
  }));
  CHECK_THROWS_WITH(typed(text), says(message));
}

TEST_CASE("a wrong type in a graph from C++ is shown in its printed text") {
  CHECK_THROWS_WITH(
      graph::InferType()(graph::Module(-(graph::Expr(1) + 1.0F))),
      says("<printed>:4:8: add(int32, float32)") && says("  %0 = add(1, 1f);\n       ^"));
}

TEST_CASE("what the types could not show is checked as the program runs") {
  const graph::Module module = graph::parse(
      "def @f(%x: Tensor[(2), float32]) { -%x } def @main(%x: Tensor[(?), float32]) { @f(%x) }");
  CHECK(to_string(graph::evaluate(module, counting({2}, 1))) == "[-1f, -2f]");
  CHECK_THROWS_WITH(graph::evaluate(module, counting({3})),
                    says("1:80: argument 0: a Tensor[(3), float32] has turned up"));
  CHECK_THROWS_WITH(build_checked(module)(counting({3})), says("has turned up"));
}

TEST_CASE("an extent that is inferred is true of every value") {
  const auto [text, count] = GENERATE(table<std::string, int>({
      {"concatenate((if (%c) { %a } else { %b }, %a))", 8},
      {"let %f = fn (%x, %y) { concatenate((%x, %y)) + 1f }; (%f(%a, %a), %f(%a, %b)).1", 8},
      {"@nth(Cons(%a, Cons(%b, Nil)), 1) * @nth(Cons(zeros(shape=[2]), Cons(%b, Nil)), 1)", 5},
      {"concatenate((@doubled(%a, 2), %a))", 15},
  }));
  const graph::Module module = graph::parse(R"(
    def @doubled(%x: Tensor[(n), float32], %i: int32) { if (%i == 0) { %x } else { @doubled(concatenate((%x, %x)), %i - 1) } }
    def @main(%a: Tensor[(n), float32], %b: Tensor[(m), float32], %c: bool) {)" +
                                            text + '}');
  INFO(text);
  CHECK(graph::evaluate(module, counting({3}), counting({5}), false).tensor().size() == count);
  CHECK(build_checked(module)(counting({3}), counting({5}), false).tensor().size() == count);

  const graph::Module promised =
      graph::parse(R"(def @f(%x: Tensor[(n), float32], %y: Tensor[(n), float32]) { %x + %y }
    def @main(%a: Tensor[(n), float32], %b: Tensor[(m), float32]) { @f(%a, %b) })");
  CHECK_THROWS_WITH(graph::evaluate(promised, counting({3}), counting({1})),
                    says("3 and 1 have turned up where the types say n for both"));
}
