// Runs the widest version of a kernel that this processor supports, and prints its vector width.
#include <cstdio>
#include <vector>

#include "scaled_sum.hpp"

using namespace weft;

int main() {
  const std::vector<float> ones(10'007, 1);
  std::vector<float> result(ones.size());

  const int lanes = cpu::dispatch<cpu::avx512(), cpu::avx2(), cpu::sse2()>([&]<Target target>() {
    scaled_sum<target>(ones, 6, ones, result);
    return target.lanes<float>();
  });

  const bool right = result == std::vector<float>(ones.size(), 7);
  std::printf("%s, with %d lanes\n", right ? "right" : "wrong", lanes);
  return right ? 0 : 1;
}
