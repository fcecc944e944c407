// JIT-compiles a kernel that the command line selects. Usage: jit [DIMENSION [EXTENT...]], which
// sums a tensor of those extents along that dimension.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

#include <weft/jit.hpp>

#include "reduce_plan.hpp"

using namespace weft;

namespace {

std::size_t product(const std::vector<std::int64_t>& extents) {
  return std::accumulate(extents.begin(), extents.end(), std::size_t{1}, std::multiplies());
}

}  // namespace

int main(int argc, char** argv) {
  const int dimension = argc > 1 ? std::stoi(argv[1]) : 1;
  std::vector<std::int64_t> extents;
  for (int i = 2; i < argc; ++i) {
    extents.push_back(std::stoi(argv[i]));
  }
  extents = extents.empty() ? std::vector<std::int64_t>{3, 5, 21} : extents;
  const int rank = static_cast<int>(extents.size());
  if (dimension < 0 || dimension >= rank) {
    std::cerr << "the dimension must be from 0 to " << rank - 1 << '\n';
    return 2;
  }

  const auto plan = [&](Schedule& s) { reduce_plan(s, DataType::float32, rank, dimension); };
  std::cout << to_cpp(trace_of(plan)) << '\n' << to_string(lower(plan));

  std::vector<float> input(product(extents));
  std::ranges::generate(input, [next = 0]() mutable { return static_cast<float>(next++ % 7); });
  std::vector<std::int64_t> kept = extents;
  kept.erase(kept.begin() + dimension);
  const auto run = [&](const RuntimeKernel& kernel) {
    std::vector<float> total(product(kept));
    kernel(view(DataType::float32, input.data(), extents),
           view(DataType::float32, total.data(), kept));
    return total;
  };

  const bool right = run(jit(plan)) == run(reference(plan));
  std::cout << (right ? "\njit gives the reference answer\n" : "\nwrong result\n");
  return right ? 0 : 1;
}
