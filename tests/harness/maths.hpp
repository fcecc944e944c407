// What the tests of the maths functions share with the program that measures them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include <weft/jit.hpp>

namespace harness {

/// out[i] = formula(program, {in0[i], in1[i], ...}), vectorized.
constexpr void elementwise(weft::Schedule& s, weft::DataType type, int arity, const auto& formula) {
  using namespace weft::detail;
  ScheduleState& state = state_of(s);
  const ExprId n = state.program.use(state.parameter("n", Type::index));
  Definition out(state, "out", {n});
  Vector<ExprId> operands;
  for (int i = 0; i < arity; ++i) {
    const OperationId input = state.placeholder(i == 0 ? "in0" : "in1", type, {n});
    state.arguments.push_back({state.output(input, 0)});
    operands.push_back(out.read(input, {out.axis(0)}));
  }
  const OperationId id = out.finish({formula(state.program, operands)});
  state.arguments.push_back({state.output(id, 0)});
  state.adopt_new_operations();
  const weft::Stage<1> stage(state, id);
  stage.vectorize(stage.axis(0));
}

constexpr weft::detail::ExprId math_node(
    weft::detail::Program& program, weft::detail::Math function,
    const weft::detail::Vector<weft::detail::ExprId>& operands) {
  using namespace weft::detail;
  const Operand list[] = {{operands[0], 1}, {operands.back(), 1}};
  return program.intern(Op::math, program[operands[0]].type, 1, static_cast<std::int64_t>(function),
                        &list[0], operands.size());
}

inline weft::AnyPlan math_plan(weft::detail::Math function, weft::DataType type) {
  return [=](weft::Schedule& s) {
    elementwise(s, type, arity_of(function), [=](auto& program, const auto& operands) {
      return math_node(program, function, operands);
    });
  };
}

/// In units of the spacing of `T` at `exact`. A wrong NaN, infinity or sign is infinitely wrong.
template <std::floating_point T, std::floating_point Wide>
double ulp_error(T got, Wide exact) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  using Limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(exact) || std::isnan(got)) {
    return std::isnan(exact) && std::isnan(got) ? 0 : wrong;
  }
  if (std::signbit(got) != std::signbit(exact) || std::isinf(rounded)) {
    return std::bit_cast<Bits>(got) == std::bit_cast<Bits>(rounded) ? 0 : wrong;
  }
  Wide power =
      std::bit_cast<T>(std::bit_cast<Bits>(rounded) & std::bit_cast<Bits>(Limits::infinity()));
  power = std::abs(exact) < power ? power / 2 : power;
  return static_cast<double>(std::abs(got - exact) /
                             (std::max<Wide>(power, Limits::min()) * Limits::epsilon()));
}

/// A quarter are random bits. The others have either sign, and an exponent from -10 to 9.
template <std::floating_point T>
std::vector<T> sample(std::int64_t count, std::mt19937_64& random) {
  std::vector<T> values;
  for (std::int64_t i = 0; i < count; ++i) {
    const T any = weft::detail::from_bits<T>(static_cast<std::int64_t>(random()));
    int exponent = 0;
    const T fraction = std::frexp(any, &exponent);
    values.push_back(i % 4 == 0 ? any : std::ldexp(fraction, static_cast<int>(random() % 20) - 9));
  }
  return values;
}

/// A second argument for each of `firsts`. Half are as `sample` gives them. The others are where
/// the function is hardest: near the first, or for `pow`, up to 10 or such that the result is
/// anywhere in the type.
template <std::floating_point T>
std::vector<T> partners(weft::detail::Math function, const std::vector<T>& firsts,
                        std::mt19937_64& random) {
  std::vector<T> values = sample<T>(std::ssize(firsts), random);
  std::ranges::shuffle(values, random);
  std::uniform_real_distribution<T> uniform(-1, 1);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (random() % 2 == 0) {
      continue;
    }
    const T largest = std::numeric_limits<T>::max_exponent / std::log2(std::abs(firsts[i]));
    const T limit = random() % 2 == 0 ? largest : 10;
    const T exponent = limit * uniform(random);
    const T for_pow = firsts[i] < 0 ? std::round(exponent) : exponent;
    values[i] = function == weft::detail::Math::pow ? for_pow : firsts[i] * uniform(random) * 2;
  }
  return values;
}

}  // namespace harness
