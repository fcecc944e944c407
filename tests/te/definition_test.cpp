// What the IR can say beyond what either front end makes.
#include <weft/te/definition.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;
using namespace weft::detail;

namespace {

/// The greater of two (value, position) pairs, and the earlier on a tie.
Reducer argmax_reducer(Program& program) {
  Reducer reducer;
  for (const Type type : {Type::int32, Type::int64}) {
    reducer.left.push_back(program.add_var({.name = {"left"}, .type = type}));
    reducer.right.push_back(program.add_var({.name = {"right"}, .type = type}));
  }
  const auto left = [&](int i) { return program.use(reducer.left[i]); };
  const auto right = [&](int i) { return program.use(reducer.right[i]); };
  const ExprId tie =
      both(program, equal(program, left(0), right(0)), less(program, right(1), left(1)));
  const ExprId wins = either(program, less(program, left(0), right(0)), tie);
  reducer.merged = {choose(program, wins, right(0), left(0)),
                    choose(program, wins, right(1), left(1))};
  reducer.identity = {program.constant(Type::int32, INT32_MIN), program.constant(Type::int64, -1)};
  return reducer;
}

}  // namespace

TEST_CASE("a stage can reduce several values at once, under a predicate") {
  const harness::Lowered lowered([](Schedule& s) {
    ScheduleState& state = state_of(s);
    Program& program = state.program;
    const ExprId n = program.use(state.parameter("n", Type::index));
    const OperationId input = state.placeholder("input", Type::int32, {n, n});
    Definition best(state, "best", {n});
    const ExprId k = best.reduce_axis("k", program.index(0), n);
    best.where(binary(program, Op::not_equal, k, best.axis(0)));
    best.reduce_with(argmax_reducer(program));
    const OperationId id = best.finish({best.read(input, {best.axis(0), k}), k});
    state.arguments = {{input, {}}, {id, {}}};
    state.adopt_new_operations();

    const Stage<1> stage(state, id);
    const auto [io, ii] = stage.split(stage.axis(0), 8);
    const auto [ko, ki] = stage.split(stage.reduce_axis(0), 4);
    stage.reorder(io, ko, ki, ii).vectorize(ii).cache_write(ko);
  });
  CHECK(lowered.function().parameters().size() == 3);
  for (const int n : {0, 1, 7, 8, 19}) {
    CHECK(lowered.is_right({{"n", n}}));
  }
}

TEST_CASE("an opaque stage runs as written, with its inputs computed whole") {
  const AnyPlan plan = [](Schedule& s) {
    ScheduleState& state = state_of(s);
    Program& program = state.program;
    Definition ramp(state, "ramp", {program.index(4)});
    const OperationId input = ramp.finish({ramp.axis(0)});
    Operation operation;
    operation.kind = OperationKind::opaque;
    operation.formula.inputs = {input};
    const OperationId id = state.add("last", operation, {Type::int64});
    state[id].statement = program.store(program.load(state[id].outputs[0], {}),
                                        program.load(state[input].outputs[0], {program.index(3)}));
    state.arguments = {{id, {}}};
  };
  CHECK(harness::plain_loops(plan) ==
        "allocate ramp: int64[4]\n"
        "for i < 4:\n"
        "  ramp[i] = int64(i)\n"
        "last[] = ramp[3]\n");
  std::int64_t last = 0;
  interpret(plan)(view(&last));
  CHECK(last == 3);
}
