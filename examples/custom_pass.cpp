// Adds a custom pass to the lowering pipeline, and prints the time that each pass takes.
#include <cmath>
#include <iostream>
#include <numeric>
#include <vector>

#include <weft/jit.hpp>

using namespace weft;

namespace {

constexpr auto n = dim("n");
constexpr auto x = placeholder<float>("x", n);
constexpr auto y = compute("y", shape(n), [](auto i) { return x(i) / 8 + x(i) / 3; });

constexpr auto plan = [](Schedule& s) {
  s.args(x, y);
  s[y].vectorize(s[y].axis(0));
};

/// Only a power of two has an exact reciprocal.
bool is_power_of_two(double number) {
  int exponent = 0;
  return std::frexp(number, &exponent) == 0.5 && std::abs(exponent) < 100;
}

/// a / 8  →  a * 0.125
ir::Expr without_division(const ir::Expr& expr) {
  const auto division = ir::as<ir::ExprOf<ir::ExprKind::div>>(expr);
  if (!division || expr.type() != DataType::float32) {
    return expr;
  }
  const std::vector<ir::Expr> operands = division->operands();
  const auto divisor = ir::as<ir::Constant>(operands[1]);
  if (!divisor || !is_power_of_two(divisor->real())) {
    return expr;
  }
  return operands[0] * (1 / divisor->real());
}

Pass multiply_by_reciprocals() {
  return function_pass({"multiply_by_reciprocals", 1}, [](const ir::Function& function) {
    return function.with_body(rewrite_exprs(function.body(), without_division));
  });
}

std::vector<float> run(const RuntimeKernel& kernel) {
  std::vector<float> input(37);
  std::iota(input.begin(), input.end(), -9.0F);
  std::vector<float> output(input.size());
  kernel(view(input), view(output));
  return output;
}

}  // namespace

int main() {
  PassTimer timer;
  const PassContext context({
      .instruments = {print_changes(std::cout, {"multiply_by_reciprocals"}), timer},
      .config = {{"lower.add_passes", PhasedPasses{{0, multiply_by_reciprocals()}}}},
  });
  const Module module = lower(plan);
  std::cout << '\n' << timer.render();

  const bool is_changed = to_string(module).find("0.125") != std::string::npos;
  const bool is_right = run(jit(module)) == run(reference(plan));
  std::cout << (is_changed && is_right ? "\nthe changed kernel is right\n" : "\nwrong result\n");
  return is_changed && is_right ? 0 : 1;
}
