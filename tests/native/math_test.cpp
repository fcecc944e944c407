// The functions and casts that lowering spells out, against the C library and support/half.hpp.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include <weft/weft.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/maths.hpp"

using namespace harness;
using namespace weft;
using detail::Math;
using detail::to_bits;

namespace {

struct Unary {
  Math function;
  long double (*exact)(long double);
  double allowed_ulp;
};

const Unary unary_functions[] = {
    {Math::fabs, [](long double x) { return std::fabs(x); }, 0},
    {Math::floor, [](long double x) { return std::floor(x); }, 0},
    {Math::ceil, [](long double x) { return std::ceil(x); }, 0},
    {Math::trunc, [](long double x) { return std::trunc(x); }, 0},
    {Math::round, [](long double x) { return std::round(x); }, 0},
    {Math::rint, [](long double x) { return std::rint(x); }, 0},
    {Math::sqrt, [](long double x) { return std::sqrt(x); }, 0.501},
    {Math::rsqrt, [](long double x) { return 1 / std::sqrt(x); }, 1.501},
    {Math::exp, [](long double x) { return std::exp(x); }, 1.5},
    {Math::log, [](long double x) { return std::log(x); }, 1.5},
    {Math::tanh, [](long double x) { return std::tanh(x); }, 3},
    {Math::erf, [](long double x) { return std::erf(x); }, 2},
    {Math::exp2, [](long double x) { return std::exp2(x); }, 1.5},
    {Math::expm1, [](long double x) { return std::expm1(x); }, 2.5},
    {Math::log2, [](long double x) { return std::log2(x); }, 2},
    {Math::log1p, [](long double x) { return std::log1p(x); }, 1.5},
    {Math::erfc, [](long double x) { return std::erfc(x); }, 4.5},
    {Math::sin, [](long double x) { return std::sin(x); }, 2.5},
    {Math::cos, [](long double x) { return std::cos(x); }, 2.5},
    {Math::tan, [](long double x) { return std::tan(x); }, 4.5},
    {Math::atan, [](long double x) { return std::atan(x); }, 2},
};

/// Where a function or its method changes, with both signs and both neighbours.
template <class T>
std::vector<T> edges() {
  using Limits = std::numeric_limits<T>;
  const T whole = 1 / Limits::epsilon();
  std::vector<T> values;
  for (const T edge : std::initializer_list<T>{0,
                                               Limits::min(),
                                               0.5,
                                               1,
                                               1.5,
                                               2.5,
                                               4,
                                               6,
                                               8,
                                               10,
                                               20,
                                               89,
                                               104,
                                               710,
                                               746,
                                               whole / 2,
                                               whole,
                                               2 * whole,
                                               std::log(Limits::max()),
                                               std::log(Limits::min()),
                                               std::log(Limits::denorm_min()),
                                               Limits::infinity(),
                                               Limits::quiet_NaN()}) {
    for (const T near : {std::nextafter(edge, T{0}), edge, std::nextafter(edge, 2 * edge + 1)}) {
      values.insert(values.end(), {near, -near});
    }
  }
  return values;
}

template <class Out, class In, class... More>
std::vector<Out> results(const auto& kernel, const std::vector<In>& first, const More&... more) {
  const auto n = std::ssize(first);
  std::vector<Out> out(first.size());
  kernel(view(first, n), view(more, n)..., view(out, n));
  return out;
}

template <class T>
bool same(T a, T b) {
  return std::isnan(static_cast<double>(a)) ? std::isnan(static_cast<double>(b))
                                            : to_bits(a) == to_bits(b);
}

/// A call with one element runs only the scalar tail.
template <class T>
void check_unary(const Unary& unary, const RuntimeKernel& kernel, std::int64_t samples) {
  std::mt19937_64 random;
  std::vector<T> inputs = edges<T>();
  const std::vector<T> others = sample<T>(samples, random);
  inputs.insert(inputs.end(), others.begin(), others.end());
  const std::vector<T> got = results<T>(kernel, inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const double error = ulp_error(got[i], unary.exact(inputs[i]));
    const T alone = i < 1000 ? results<T>(kernel, std::vector<T>{inputs[i]})[0] : got[i];
    if (error > unary.allowed_ulp || !same(alone, got[i])) {
      FAIL(name_of(unary.function) << "(" << std::hexfloat << inputs[i] << ") is " << got[i]
                                   << " in a vector and " << alone << " alone");
    }
  }
}

AnyPlan cast_plan(DataType from, DataType to) {
  return [=](Schedule& s) {
    elementwise(s, from, 1,
                [=](auto& program, const auto& x) { return convert(program, to, x[0]); });
  };
}

}  // namespace

TEMPLATE_TEST_CASE("maths functions are right at the edges, with FMA and without", "", float,
                   double) {
  for (const Unary& unary : unary_functions) {
    for (const Target& target : {cpu::sse2(), cpu::avx2()}) {
      check_unary<TestType>(unary,
                            interpret(math_plan(unary.function, data_type<TestType>), target), 64);
    }
  }
}

TEMPLATE_TEST_CASE("built maths functions keep their bounds, alike in vectors and tails", "", float,
                   double) {
  for (const Unary& unary : unary_functions) {
    if (unary.allowed_ulp > 1 || unary.function == Math::round) {
      const AnyPlan plan = math_plan(unary.function, data_type<TestType>);
      check_unary<TestType>(unary, jit(plan, jit_options()), 50'000);
    }
  }
}

TEMPLATE_TEST_CASE("pow, atan2 and hypot are right at the edges and between them", "", float,
                   double) {
  using T = TestType;
  const std::pair<Math, long double (*)(long double, long double)> functions[] = {
      {Math::pow, [](long double x, long double y) { return std::pow(x, y); }},
      {Math::atan2, [](long double x, long double y) { return std::atan2(x, y); }},
      {Math::hypot, [](long double x, long double y) { return std::hypot(x, y); }}};
  for (const auto& [function, exact] : functions) {
    std::mt19937_64 random;
    std::vector<T> a = sample<T>(20'000, random);
    std::vector<T> b = partners(function, a, random);
    for (const T x : edges<T>()) {
      for (const T y : edges<T>()) {
        a.push_back(x);
        b.push_back(y);
      }
    }
    for (const Target& target : {cpu::sse2(), cpu::host()}) {
      const RuntimeKernel kernel = jit(math_plan(function, data_type<T>), target, jit_options());
      const std::vector<T> got = results<T>(kernel, a, b);
      for (std::size_t i = 0; i < a.size(); ++i) {
        const T alone = results<T>(kernel, std::vector{a[i]}, std::vector{b[i]})[0];
        if (ulp_error(got[i], exact(a[i], b[i])) > 2 || !same(alone, got[i])) {
          FAIL(name_of(function) << "(" << std::hexfloat << a[i] << ", " << b[i] << ") is "
                                 << got[i] << " in a vector and " << alone << " alone");
        }
      }
    }
  }
}

TEST_CASE("a small constant power is products or a root") {
  for (const float exponent : {1.0F, 2.0F, 3.0F, 4.0F, -1.0F, -2.0F, 0.5F, -0.5F}) {
    const AnyPlan plan = [=](Schedule& s) {
      elementwise(s, DataType::float32, 1, [=](auto& program, const auto& x) {
        return math_node(program, Math::pow,
                         {x[0], program.constant(DataType::float32, to_bits(exponent))});
      });
    };
    CHECK_THAT(Lowered(plan).text(), !says("shift_left"));
    const std::vector<float> inputs = edges<float>();
    const std::vector<float> got = results<float>(interpret(plan), inputs);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      INFO(inputs[i] << " to the " << exponent);
      CHECK(ulp_error(got[i], std::pow(double{inputs[i]}, double{exponent})) < 2.5);
    }
  }
}

TEMPLATE_TEST_CASE("copysign, fmin and fmax are exact", "", float, double) {
  using T = TestType;
  using Limits = std::numeric_limits<T>;
  const T values[] = {-Limits::infinity(), -1, -T{0}, 0, Limits::denorm_min(), 2,
                      Limits::quiet_NaN()};
  std::vector<T> a;
  std::vector<T> b;
  for (const T x : values) {
    for (const T y : values) {
      a.push_back(x);
      b.push_back(y);
    }
  }
  const auto of = [&](Math function) {
    return results<T>(interpret(math_plan(function, data_type<T>), cpu::avx2()), a, b);
  };
  const std::vector<T> signs = of(Math::copysign);
  const std::vector<T> least = of(Math::fmin);
  const std::vector<T> greatest = of(Math::fmax);
  for (std::size_t i = 0; i < a.size(); ++i) {
    const bool zeros_differ = a[i] == b[i] && !same(a[i], b[i]);
    CHECK(same(signs[i], std::copysign(a[i], b[i])));
    CHECK(same(least[i], zeros_differ ? -T{0} : std::fmin(a[i], b[i])));
    CHECK(same(greatest[i], zeros_differ ? T{0} : std::fmax(a[i], b[i])));
  }
}

TEMPLATE_TEST_CASE("every half widens exactly, and floats round to the nearest half", "", float16,
                   bfloat16) {
  using Half = TestType;
  std::vector<Half> halves;
  std::vector<float> floats = edges<float>();
  for (int bits = 0; bits < 65'536; ++bits) {
    const Half half = Half::from_bits(static_cast<std::uint16_t>(bits));
    const double next = Half::from_bits(static_cast<std::uint16_t>(bits + 1));
    const double own = half;
    const auto tie = static_cast<float>((own + next) / 2);
    halves.push_back(half);
    floats.insert(floats.end(),
                  {half, tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)});
  }
  floats.insert(floats.end(), {65'519.996F, 65'520.0F, detail::from_bits<float>(0x7f80'0001),
                               detail::from_bits<float>(-1)});
  const auto widened =
      results<float>(jit(cast_plan(data_type<Half>, DataType::float32), jit_options()), halves);
  const auto narrowed =
      results<Half>(jit(cast_plan(DataType::float32, data_type<Half>), jit_options()), floats);
  CHECK(std::equal(halves.begin(), halves.end(), widened.begin(), same<float>));
  CHECK(std::equal(floats.begin(), floats.end(), narrowed.begin(),
                   [](float x, Half half) { return same(Half(x), half); }));
}

TEST_CASE("a chain of maths functions lowers to text that grows in step with it") {
  const auto size_for = [](int links) {
    const AnyPlan plan = [=](Schedule& s) {
      elementwise(s, DataType::float32, 1, [=](auto& program, auto x) {
        for (int i = 0; i < links; ++i) {
          x[0] = math_node(program, i % 2 == 0 ? Math::exp : Math::tanh, x);
        }
        return x[0];
      });
    };
    return Lowered(plan).text().size();
  };
  CHECK(size_for(40) < 5 * size_for(10));
}

TEST_CASE("the compiled kernel spells functions out as the others do") {
  const auto plan = [](Schedule& s) {
    elementwise(s, DataType::float16, 1, [](auto& program, auto x) {
      x[0] = convert(program, DataType::float32, x[0]);
      for (const Math function : {Math::exp, Math::log, Math::tanh, Math::erf}) {
        x[0] = math_node(program, function, x);
      }
      return convert(program, DataType::float16, x[0]);
    });
  };
  std::vector<float16> inputs;
  for (int i = -20; i < 23; ++i) {
    inputs.emplace_back(i / 7.0);
  }
  const std::vector<float16> got = results<float16>(compile(plan), inputs);
  const std::vector<float16> expected = results<float16>(interpret(plan, cpu::native()), inputs);
  CHECK(std::equal(got.begin(), got.end(), expected.begin(), same<float16>));
}
