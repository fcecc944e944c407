// Weft's entries for the workloads that go through memory once.
#include <cstdint>

#include "blur_plan.hpp"
#include "entries.hpp"
#include "rows.hpp"

namespace contest {
namespace {

using namespace weft;

constexpr auto V = placeholder<float>("V", n);

constexpr auto total = [](Schedule& s) { s.args(V, ops::sum(V)); };
constexpr auto positions = [](Schedule& s) { s.args(X, ops::argmax(X)); };
constexpr auto transpose = [](Schedule& s) { s.args(X, ops::transpose(X)); };
constexpr auto box = [](Schedule& s) { s.args(blur::in, blur::by); };

constexpr auto formula = [](Schedule& s) {
  const auto q = placeholder<float>("q", n);
  const auto r = placeholder<float>("r", n);
  const auto t = placeholder<float>("s", n);
  s.args(V, q, r, t, 1.5 + V - q * r / t);
};

constexpr auto image = placeholder<float>("image", m + 4, n + 4);

constexpr auto dx = compute("dx", shape(m + 2, n + 2), [](auto y, auto x) {
  const auto step = [=](int row) { return image(y + row, x + 2) - image(y + row, x); };
  return (step(0) + step(1) * 2 + step(2)) * (1.0 / 12);
});

constexpr auto dy = compute("dy", shape(m + 2, n + 2), [](auto y, auto x) {
  const auto step = [=](int column) { return image(y + 2, x + column) - image(y, x + column); };
  return (step(0) + step(1) * 2 + step(2)) * (1.0 / 12);
});

constexpr auto boxed(const auto& t) {
  return compute(t.name() + ".box", shape(m, n), [=](auto y, auto x) {
    const auto row = [=](int down) {
      return t(y + down, x) + t(y + down, x + 1) + t(y + down, x + 2);
    };
    return row(0) + row(1) + row(2);
  });
}

constexpr auto harris = [](Schedule& s) {
  const auto xx = s.tensor(boxed(dx * dx));
  const auto yy = s.tensor(boxed(dy * dy));
  const auto xy = s.tensor(boxed(dx * dy));
  s.args(image, xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy));
};

template <int Margin>
constexpr auto filter = [](const auto& kernel, Problem& p) {
  kernel(rows_of(p.in(0), p, Margin), rows_of(p.out(), p));
};

}  // namespace

void enter_weft_streams() {
  enter_automatic("sum", total, [](const auto& kernel, Problem& p) {
    kernel(view(p.in(0), p.size[0]), view(p.out()));
  });
  enter_automatic("argmax", positions, [](const auto& kernel, Problem& p) {
    kernel(rows_of(p.in(0), p), view(p.result.data<std::int64_t>(), p.size[0]));
  });
  enter_automatic("elementwise", formula, [](const auto& kernel, Problem& p) {
    const std::int64_t size = p.size[0];
    kernel(view(p.in(0), size), view(p.in(1), size), view(p.in(2), size), view(p.in(3), size),
           view(p.out(), size));
  });
  enter_automatic("transpose", transpose, filter<0>);
  enter_automatic("blur", box, filter<2>);
  enter_automatic("harris", harris, filter<4>);
}

}  // namespace contest
