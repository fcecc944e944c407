// Registered functions, called from C++ and from inside kernels.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "harness/catch.hpp"
#include "harness/everywhere.hpp"
#include "harness/lowered.hpp"

using namespace weft;

namespace {

constexpr auto n = dim("n");
constexpr auto X = placeholder<float>("X", n);

/// Registers a function for as long as it lives.
class Registered {
 public:
  Registered(std::string name, const PackedFunction& function) : name_(std::move(name)) {
    register_function(name_, function);
  }

  Registered(const Registered&) = delete;
  Registered& operator=(const Registered&) = delete;
  ~Registered() { unregister_function(name_); }

 private:
  std::string name_;
};

struct Failure : std::logic_error {
  using std::logic_error::logic_error;
};

/// A thread for each task.
struct Threads {
  static std::int64_t concurrency() { return 3; }

  void operator()(std::int64_t count, const Task& task) const {
    std::vector<std::jthread> threads;
    threads.reserve(static_cast<std::size_t>(count));
    for (std::int64_t i = 0; i < count; ++i) {
      threads.emplace_back(task, i);
    }
  }
};

constexpr auto each_element = [](Schedule& s) {
  s.args(X, imperative(
                "Y", output<float>(n),
                [](te::Loops& loops, auto x, auto y) {
                  loops.parallel("i", x.shape()[0], [&](auto i) {
                    loops.store(y(i),
                                call_packed<float>(loops, "element", x(i), i, "a \"text\"") + 1);
                  });
                },
                X));
};

}  // namespace

TEST_CASE("a registered function receives values and their types") {
  PackedArgs got;
  const Registered any("any", [&](const PackedArgs& arguments) { got = arguments; });
  CHECK(call_packed("any", 10, 10.0, "hello").kind() == PackedKind::nothing);
  REQUIRE(got.size() == 3);
  CHECK((got[0].kind() == PackedKind::integer && got[0].as<int>() == 10));
  CHECK((got[1].kind() == PackedKind::real && got[1].as<double>() == 10));
  CHECK((got[2].kind() == PackedKind::text && got[2].as<std::string>() == "hello"));
  CHECK_THROWS_WITH(got[1].as<int>(), "the value must be a value of int32, but is the real 10.0");

  const Registered typed("typed", [](std::uint8_t count, double real, const std::string& text) {
    return text + std::to_string(count + static_cast<int>(real));
  });
  const PackedFunction function = get_function("typed");
  CHECK(function(10, 10.0, "hello").as<std::string>() == "hello20");
  CHECK(function(10, 1, std::string("hello")).as<std::string>() == "hello11");
  CHECK_THROWS_WITH(function(10, 10.0), "typed takes 3 arguments, but is given 2");
  CHECK_THROWS_WITH(function(10.0, 10.0, 3),
                    "typed: argument 0 must be a value of uint8, but is the real 10.0");
  CHECK_THROWS_WITH(function(256, 1, ""), says("but is the integer 256"));
  CHECK_THROWS_WITH(function(1, true, ""), says("argument 1 must be a value of double"));
  CHECK_THROWS_WITH(function(1, 1, 1), says("must be text"));
}

TEST_CASE("views, functions and other objects pass through a packed call") {
  std::vector<float> numbers{1, 2};
  const PackedFunction fills = [](View<float, 1> all, const PackedFunction& source) {
    all(1) = source(std::pair{3, 4}).as<float>();
  };
  const PackedFunction adds = [](std::pair<int, int> two) { return two.first + two.second; };
  fills(view(numbers), adds);
  CHECK(numbers[1] == 7);
  CHECK_THROWS_WITH(fills(view(std::as_const(numbers)), adds),
                    says("a writable view of float with rank 1, but is a read-only view"));
  CHECK_THROWS_WITH(PackedFunction(std::function<void()>()), says("an empty function"));
  CHECK_THROWS_WITH(adds(numbers), says("an object of another type"));
}

TEST_CASE("the registry refuses a repeated name, unless it is told to replace") {
  register_function("answer", [] { return 1; });
  const PackedFunction old = get_function("answer");
  CHECK_THROWS_WITH(register_function("answer", [] { return 2; }), says("registered already"));
  CHECK(call_packed("answer").as<int>() == 1);
  register_function("answer", [] { return 2; }, IfTaken::replace);
  CHECK(call_packed("answer").as<int>() == 2);
  CHECK(std::ranges::count(list_functions(), "answer") == 1);
  CHECK_THROWS_WITH(call_packed("anser"), says("no function named anser; the nearest is answer"));
  CHECK((unregister_function("answer") && !unregister_function("answer") &&
         !find_function("answer")));
  CHECK(old().as<int>() == 1);
}

TEST_CASE("threads share the registry") {
  std::atomic<int> total = 0;
  const auto work = [&](std::int64_t id) {
    for (int round = 0; round < 200; ++round) {
      const Registered own("own" + std::to_string(id), [] { return 1; });
      register_function("shared", [] { return 2; }, IfTaken::replace);
      total += call_packed("own" + std::to_string(id)).as<int>() + call_packed("shared").as<int>();
    }
  };
  {
    const std::jthread other(work, 1);
    work(0);
  }
  unregister_function("shared");
  CHECK(total == 1200);
}

TEST_CASE("kernels are functions too, and an extern stage or an intrinsic can call one") {
  constexpr auto scaled = [](Schedule& s) {
    const auto factor = scalar<float>("factor");
    s.args(X, factor, X * factor);
  };
  constexpr auto calling = [](Schedule& s) {
    const auto outer = extern_stage(
        "outer", output<float>(n), [](auto x, auto y) { call_packed("scale", x, 3, y); }, X);
    const auto twice = compute("twice", shape(n), [&](auto i) { return outer(i) * 2; });
    const auto four = placeholder<float>("four", 4);
    const auto doubler = tensor_intrinsic("doubler", four * 2, std::tuple(four),
                                          [](auto x, auto y) { call_packed("scale", x, 2, y); });
    s.args(X, twice);
    s[twice].tensorize(s[twice].split(s[twice].axis(0), 4)[1], doubler);
  };
  const std::vector<float> x{1, 2, 3, 4, 5};
  const auto kernel = harness::everywhere(calling);
  for (const PackedFunction& scale : {PackedFunction(compile(scaled)), {interpret(scaled)}}) {
    const Registered registered("scale", scale);
    std::vector<float> y(5);
    kernel(view(x), view(y));
    CHECK(y == std::vector<float>{6, 12, 18, 24, 30});
    CHECK_THROWS_WITH(call_packed("scale", view(x), "3", view(y)), says("scale: argument 1"));
    CHECK_THROWS_WITH(call_packed("scale", view(x), 3, view(y, 4)), says("got 4, need 5"));
  }
}

TEST_CASE("imperative code calls a registered function with values, texts and tensors") {
  const Registered element("element", [](float x, std::int64_t i, const std::string& text) {
    return text == "a \"text\"" ? x * static_cast<float>(i) : 0;
  });
  const std::vector<float> x{1, 2, 3};
  std::vector<float> y(3);
  harness::everywhere(each_element)(view(x), view(y));
  CHECK(y == std::vector<float>{1, 3, 7});
  y.assign(3, 0);
  interpret(module_from_json(to_json(lower(each_element))))(view(x), view(y));
  CHECK(y == std::vector<float>{1, 3, 7});
  CHECK_THROWS_WITH(emit_cpp(each_element, "f"), says("has call_packed in its loops"));

  const Registered reverse("reverse", [](View<const float, 1> from, View<float, 1> to) {
    for (std::int64_t i = 0; i < to.extents[0]; ++i) {
      to(i) += from(to.extents[0] - 1 - i);
    }
  });
  harness::everywhere([](Schedule& s) {
    s.args(X, imperative(
                  "Y", output<float>(n),
                  [](te::Loops& loops, auto from, auto to) {
                    loops.serial("i", to.shape()[0], [&](auto i) { loops.store(to(i), 10); });
                    call_packed(loops, "reverse", from, to);
                  },
                  compute("twice", X * 2)));
  })(view(x), view(y));
  CHECK(y == std::vector<float>{16, 14, 12});
}

TEST_CASE("a call in imperative code obeys the rules of its loops") {
  using Body = void (*)(te::Loops&, const te::Tensor&, const te::Buffer&);
  const auto refusal = [](Body body) {
    return harness::refusal(
        [=](Schedule& s) { s.args(X, imperative("Y", output<float>(n), body, X)); });
  };
  CHECK_THAT(refusal([](te::Loops& loops, const te::Tensor& /*x*/, const te::Buffer& y) {
               loops.parallel("i", 4, [&](auto /*i*/) { call_packed(loops, "f", y); });
             }),
             says("may meet in Y"));
  CHECK_THAT(refusal([](te::Loops& loops, const te::Tensor& /*x*/, const te::Buffer& /*y*/) {
               loops.vectorized("i", 4, [&](auto i) { call_packed(loops, "f", i); });
             }),
             says("calls a function in the vectorized loop i"));
  CHECK_THAT(refusal([](te::Loops& loops, const te::Tensor& x, const te::Buffer& /*y*/) {
               call_packed(loops, "f", x(cast(DataType::index, x(0))));
             }),
             says("clamp"));
}

TEST_CASE("an exception reaches the kernel's caller, from a parallel loop too") {
  const std::vector<float> x(100);
  std::vector<float> y(100);
  const auto check = [&](const auto& kernel) {
    CHECK_THROWS_WITH(kernel(view(x), view(y)), says("no function named element"));
    const Registered element("element", [](float /*x*/, int i, std::string_view /*text*/) {
      return i % 40 == 39 ? throw Failure("at " + std::to_string(i)) : 1;
    });
    CHECK_THROWS_AS(kernel(view(x), view(y)), Failure);
    CHECK_THROWS_AS(kernel.with(Threads{})(view(x), view(y)), Failure);
    kernel(view(x, 30), view(y, 30));
    CHECK(y[29] == 2);
    register_function("element", [](const PackedArgs&) { return "text"; }, IfTaken::replace);
    CHECK_THROWS_WITH(kernel(view(x), view(y)), says("element must return a value of float"));
  };
  check(compile(each_element));
  check(jit(each_element, harness::jit_options()));
  check(interpret(each_element));
}
