// What a call costs: nanoseconds for small kernels, as a plain loop, as an unchecked and a checked
// call of a compiled kernel, and as a checked call of a kernel from the JIT.
#include <array>
#include <cstdint>
#include <cstdio>
#include <functional>

#include <weft/jit.hpp>
#include <weft/weft.hpp>

#include "race.hpp"

namespace {

using namespace weft;

constexpr int calls_per_sample = 2000;

/// The compiler must take it that anything in `arguments` has changed, so it can neither fold a
/// check nor hoist it out of the loop.
template <class Function, class... Arguments>
std::function<void()> repeated(const Function& function, Arguments&... arguments) {
  return [&function, &arguments...] {
    for (int i = 0; i < calls_per_sample; ++i) {
      __asm__ volatile("" : : : "memory");
      function(arguments...);
    }
  };
}

template <class Plan, class Loop, class... Arguments>
void report(const char* name, const Plan& plan, const Loop& loop, Arguments... arguments) {
  const auto checked = compile(plan);
  const auto unchecked = [&](const Arguments&... all) { checked.unchecked(all...); };
  const RuntimeKernel jitted = jit(plan, cpu::native());
  const auto seconds = contest::race({{"loop", repeated(loop, arguments...)},
                                      {"unchecked", repeated(unchecked, arguments...)},
                                      {"checked", repeated(checked, arguments...)},
                                      {"jit", repeated(jitted, arguments...)}});
  std::printf("%-36s", name);
  for (const char* column : {"loop", "unchecked", "checked", "jit"}) {
    std::printf("%10.1f", seconds.at(column) / calls_per_sample * 1e9);
  }
  std::printf("\n");
}

template <std::size_t Rank>
using Floats = View<float, Rank>;

/// In one page, since an access that crosses pages would cost more than the call.
struct alignas(4096) Memory {
  std::array<float, 128> a{};
  std::array<float, 128> b{};
  std::array<float, 128> c{};
  std::array<float, 128> out{};
};

void static_vectors(Memory& memory) {
  const auto plan = [](Schedule& s) {
    const auto x = placeholder<float>("x", 100);
    const auto y = placeholder<float>("y", 100);
    const auto out = compute("out", x.shape(), [=](auto i) { return 2 * x(i) + y(i); });
    s.args(x, y, out);
    s[out].vectorize(s[out].axis(0));
  };
  const auto loop = [](const Floats<1>& x, const Floats<1>& y, const Floats<1>& out) {
    for (int i = 0; i < 100; ++i) {
      out.data[i] = (2 * x.data[i]) + y.data[i];
    }
  };
  report("2x + y, 100", plan, loop, view(memory.a, 100), view(memory.b, 100),
         view(memory.out, 100));
}

void vectors_and_a_scalar(Memory& memory) {
  const auto plan = [](Schedule& s) {
    const auto a = scalar<float>("a");
    const auto x = placeholder<float>("x", dim("n"));
    const auto y = placeholder<float>("y", dim("n"));
    const auto out = compute("out", x.shape(), [=](auto i) { return a * x(i) + y(i); });
    s.args(a, x, y, out);
    s[out].vectorize(s[out].axis(0));
  };
  const auto loop = [](float a, const Floats<1>& x, const Floats<1>& y, const Floats<1>& out) {
    for (std::int64_t i = 0; i < out.extents[0]; ++i) {
      out.data[i] = (a * x.data[i]) + y.data[i];
    }
  };
  report("ax + y, a dim of 100", plan, loop, 2.0F, view(memory.a, 100), view(memory.b, 100),
         view(memory.out, 100));
}

void static_matrices(Memory& memory) {
  const auto plan = [](Schedule& s) {
    const auto a = placeholder<float>("a", 4, 4);
    const auto b = placeholder<float>("b", 4, 4);
    const auto k = reduce_axis("k", 4);
    const auto out =
        compute("out", a.shape(), [=](auto i, auto j) { return sum(a(i, k) * b(k, j), k); });
    s.args(a, b, out);
    s[out].vectorize(s[out].axis(1));
  };
  const auto loop = [](const Floats<2>& a, const Floats<2>& b, const Floats<2>& out) {
    for (int i = 0; i < 16; ++i) {
      float total = 0;
      for (int k = 0; k < 4; ++k) {
        total += a.data[(i / 4 * 4) + k] * b.data[(k * 4) + (i % 4)];
      }
      out.data[i] = total;
    }
  };
  report("GEMM, 4 x 4", plan, loop, view(memory.a, 4, 4), view(memory.b, 4, 4),
         view(memory.out, 4, 4));
}

void four_dims(Memory& memory) {
  const auto plan = [](Schedule& s) {
    const auto extents = shape(dim("n"), dim("c"), dim("h"), dim("w"));
    const auto a = placeholder<float>("a", extents);
    const auto b = placeholder<float>("b", extents);
    const auto c = placeholder<float>("c", extents);
    const auto out = compute("out", extents, [=](auto i, auto j, auto y, auto x) {
      return a(i, j, y, x) * b(i, j, y, x) + c(i, j, y, x);
    });
    s.args(a, b, c, out);
    s[out].vectorize(s[out].axis(3));
  };
  const auto loop = [](const Floats<4>& a, const Floats<4>& b, const Floats<4>& c,
                       const Floats<4>& out) {
    for (std::int64_t i = 0, count = out.size(); i < count; ++i) {
      out.data[i] = (a.data[i] * b.data[i]) + c.data[i];
    }
  };
  const auto whole = [](auto& elements) { return view(elements, 1, 2, 2, 16); };
  report("ab + c, dims of 1 x 2 x 2 x 16", plan, loop, whole(memory.a), whole(memory.b),
         whole(memory.c), whole(memory.out));
}

}  // namespace

int main() {
  Memory memory;
  std::printf("%-36s%10s%10s%10s%10s\n", "nanoseconds a call", "loop", "unchecked", "checked",
              "jit");
  static_vectors(memory);
  vectors_and_a_scalar(memory);
  static_matrices(memory);
  four_dims(memory);
  return 0;
}
