// Maths, masks, hints and calls in users' hands: building them, comparing them, and what is
// refused.
#include <string>

#include "emit/workbench.hpp"
#include "harness/catch.hpp"

using namespace workbench;

namespace {

constexpr auto signature = [](Bench& bench) {
  bench.tensor("A", Type::float32, ParameterKind::input);
  bench.tensor("B", Type::float32, ParameterKind::output);
  bench.tensor("H", Type::float16, ParameterKind::input);
};

/// A function whose body is a call with the argument that `make` gives.
template <class Make>
ir::Function calling(const Make& make) {
  return function_of([&](Bench& bench) {
    signature(bench);
    const ExprId first = bench.p.load(bench.code.parameters[0].buffer, {bench.p.index(0)});
    bench.code.body = bench.p.statement(StmtKind::call, {}, {}, {make(bench, first)},
                                        bench.p.add_external({{"f"}, {}}));
  });
}

}  // namespace

TEST_CASE("maths, masks and hints are built, read, printed and saved") {
  const ir::Function empty = function_of(signature);
  const ir::Buffer a = empty.buffers()[0];
  const ir::Buffer b = empty.buffers()[1];
  const ir::Expr n = a.extents()[0];
  const auto body = [&](const char* label, StmtFlag flag) {
    return ir::annotation(
        label, 4,
        ir::block({prefetch(a.load(n + 64)),
                   fenced(store(b.load(0, 4), ir::math("sqrt", {a.load(0, 4, n)}), flag)),
                   store(b.load(checked(4, n, label)), ir::math("pow", {2, a.load(0)}))}));
  };
  const ir::Function function = empty.with_body(body("x", StmtFlag::non_temporal));
  CHECK(to_string(function.body()) == R"(pragma x = 4:
  prefetch A[A.extent0 + 64]
  non_temporal B[0 : 4] = sqrt(A[0 : A.extent0 of 4])
  fence
  B[checked(4, A.extent0)] = pow(2.0, A[0])
)");
  const ir::Stmt last = function.body().body().children().back();
  CHECK((last.value().function() == "pow" && last.target().operands()[0].label() == "x"));
  CHECK(structural_equal(module_from_json(to_json(function)).only(), function));
  CHECK(structural_equal(body("x", StmtFlag::plain), body("x", StmtFlag::plain)));
  CHECK(!structural_equal(body("x", StmtFlag::plain), body("y", StmtFlag::plain)));
  CHECK(!structural_equal(body("x", StmtFlag::plain), body("x", StmtFlag::non_temporal)));
  CHECK_THAT(to_string(substitute(function.body(), {{n.var(), 9}})), says("prefetch A[73]"));
}

TEST_CASE("nodes that no back end has are refused") {
  const ir::Function empty = function_of(signature);
  const ir::Buffer a = empty.buffers()[0];
  const ir::Expr half = empty.buffers()[2].load(0);
  CHECK(reinterpret(DataType::uint16, half).kind() == ir::ExprKind::reinterpret);
  // These can be built, for the earlier phases of lowering.
  const auto check_stored = [&](const ir::Expr& value, const char* reason) {
    const ir::Expr target = empty.buffers()[1].load(0, value.lanes());
    CHECK_THROWS_WITH(verify(empty.with_body(store(target, value))), says(reason));
  };
  check_stored(select(half < half, a.load(0), 0), "16-bit floats are only moved");
  check_stored(cast(DataType::float32, half), "16-bit floats are only moved");
  check_stored(ir::math("exp", {a.load(0, 4)}), "does not exist on such vectors");
  CHECK_THROWS_WITH(reinterpret(DataType::int64, a.load(0)), says("do not fit together"));
  CHECK_THROWS_WITH(ir::math("sinh", {a.load(0, 4)}), says("does not exist on such vectors"));
  CHECK(ir::shuffle(a.load(0, 4), a.load(4, 4), {7, 0}).lane_list() ==
        std::vector<std::int64_t>{7, 0});
  CHECK_THROWS_WITH(ir::shuffle(a.load(0, 4), a.load(4, 4), {8, 0}), says("cannot make shuffle"));
  CHECK_THROWS_WITH(ir::shuffle(a.load(0, 4), a.load(4, 4), {0, 1, 2}), says("no vector has that"));
  CHECK_THROWS_WITH(ir::math("pow", {a.load(0)}), says("wrong number of operands"));
  CHECK_THROWS_WITH(ir::math("sine", {a.load(0)}), says("there is no function sine"));
  CHECK_THROWS_WITH(cast(DataType::boolean, a.load(0, 4)), says("does not exist on such vectors"));
  CHECK_THROWS_WITH(a.load(0, 1, 1), says("wrong number of operands"));
}

TEST_CASE("the arguments of a call are verified") {
  const auto viewing = [](int figures, StmtFlag flag) {
    return calling([&](Bench& bench, ExprId first) {
      const ExprId one = bench.p.index(1);
      return figures == 1 ? bench.view_argument(first, {one}, flag)
                          : bench.view_argument(first, {one, one}, flag);
    });
  };
  CHECK_THROWS_WITH(verify(viewing(2, StmtFlag::updates)), says("it writes to the input A"));
  CHECK_THROWS_WITH(verify(viewing(1, StmtFlag::plain)), says("one stride for each extent"));
  CHECK_THROWS_WITH(
      verify(calling([](Bench& /*bench*/, ExprId /*first*/) { return StmtId::none; })),
      says("is not a plain value"));
  const ir::Function valid = viewing(2, StmtFlag::plain);
  CHECK_NOTHROW(verify(valid));
  CHECK_THROWS_WITH(verify(valid.with_body(valid.body().children()[0])), says("outside a call"));
}
