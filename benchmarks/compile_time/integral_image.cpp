// An integral image as two running sums, whose compile time ./dev budget measures.
#include <cstddef>
#include <vector>

#include <weft/ops.hpp>

using namespace weft;

constexpr auto image = placeholder<float>("image", dim("H"), dim("W"));

constexpr auto integrate = compile([](Schedule& s) {
  s.args(image, ops::cumsum(ops::cumsum(image, 0), 1));
  auto_schedule(s);
});

int main() {
  constexpr int rows = 3;
  constexpr int columns = 50;
  const std::vector<float> ones(std::size_t{rows} * columns, 1);
  std::vector<float> sums(ones.size());
  integrate(view(ones, rows, columns), view(sums, rows, columns));
  return sums.back() == rows * columns ? 0 : 1;
}
