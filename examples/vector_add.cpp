// The smallest kernel: c = a + alpha * b, in vectors and on all threads.
#include <cstdio>
#include <vector>

#include <weft/weft.hpp>

using namespace weft;

namespace {

constexpr auto n = dim("n");
constexpr auto alpha = scalar<float>("alpha");
constexpr auto a = placeholder<float>("a", n);
constexpr auto b = placeholder<float>("b", n);
constexpr auto c = compute("c", shape(n), [](auto i) { return a(i) + alpha * b(i); });

constexpr auto add = compile([](Schedule& s) {
  s.args(a, alpha, b, c);
  const auto [block, element] = s[c].split(s[c].axis(0), 4096);
  s[c].parallel(block).vectorize(element);
});

}  // namespace

int main() {
  constexpr int size = 10'007;
  const std::vector<float> ones(size, 1);
  const std::vector<float> twos(size, 2);
  std::vector<float> result(size);

  add(view(ones), 3, view(twos), view(result));

  const bool right = result == std::vector<float>(size, 7);
  std::puts(right ? "1 + 3 * 2 = 7, 10007 times" : "wrong result");
  return right ? 0 : 1;
}
