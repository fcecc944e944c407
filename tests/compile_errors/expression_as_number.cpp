// errors: 16
// says: write sqrt(x) without std::, cast<float>(x), or auto y = x
// says: write select(c, a, b)
// says: convert an expression with cast<T>(x)
// says: write sqrt(t) without std::
// says: convert a te::Value with cast<T>(x)
// says: on expressions, write max and sqrt without std::
#include <algorithm>
#include <cmath>

#include <weft/weft.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 8);

// This is two errors, the second of them from `compute`. The plan adds none.
constexpr auto B = compute("B", shape(8), [](auto i) { return std::sqrt(A(i)); });
constexpr auto kernel = compile([](Schedule& s) { s.args(A, B); });

float exponential() { return std::exp(A(0)); }
float magnitude() { return std::abs(A(0)); }
float square() { return std::pow(A(0), 2); }
float cube() { return std::pow(A(0), 3.0F); }
float angle() { return std::atan2(A(0), A(1)); }
float whole_tensor() { return std::tanh(A); }
auto larger() { return std::max(A(0), A(1)); }
float element() { return A(0); }
float to_float(const Dim& n) { return static_cast<float>(n); }
int to_int() { return static_cast<int>(A(0)); }
int to_int(const te::Value& x) { return static_cast<int>(x); }
int choice(const Dim& n) { return n < 3 ? 1 : 2; }
int choice(const te::Value& n) { return n < 3 ? 1 : 2; }

void branch(const Dim& n) {
  if (n < 3) {
  }
}
