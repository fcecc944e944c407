// Compiles and calls a minimal kernel.
#include <cstdio>
#include <vector>

#include "vector_add_plan.hpp"

using namespace weft;

int main() {
  constexpr int size = 10'007;
  const std::vector<float> ones(size, 1);
  const std::vector<float> twos(size, 2);
  std::vector<float> result(size);

  constexpr auto add = compile(vector_add::plan);
  add(view(ones), 3, view(twos), view(result));

  const bool right = result == std::vector<float>(size, 7);
  std::puts(right ? "1 + 3 * 2 = 7, 10007 times" : "wrong result");
  return right ? 0 : 1;
}
