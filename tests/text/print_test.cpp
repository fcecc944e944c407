// Printed modules.
#include <limits>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;

TEST_CASE("a function prints with its signature, and each variable has a name of its own") {
  const auto gain = scalar<float>("gain");
  const auto out = compute("out", shape(m), [&](auto i) { return S(i) * gain + 0.1; });
  const auto plan = [&](Schedule& s) {
    s.args(A, gain, out);
    s[P].compute_inline();
  };
  const ir::Function function = lower(plan, "row sums", cpu::sse2()).only();
  CHECK(to_string(function.with_attribute("by", "me").with_attribute("cost", 2.5)) ==
        R"(function "row sums"(A: float[m, n], gain: float, out out: float[m]):
  attribute by = "me"
  attribute cost = 2.5
  let m = A.extent0
  let n = A.extent1
  allocate S: float[m]
  for i < m:
    allocate S.carry: float[]
    if 1024 <= n:
      S.carry[0] = 0.0
    S[i] = 0.0
    for k.block < floordiv(n + 1023, 1024):
      for k.step < -k.block * 1024 + min(n, k.block * 1024 + 1024):
        let k = k.block * 1024 + k.step
        S[i] = S[i] + A[A.stride0 * i + k]
      if floormod(min(n, k.block * 1024 + 1024), 1024) == 0:
        let common = S.carry[0] + S[i]
        let value = common
        let t0 = S[i] - (common - S.carry[0])
        let value_1 = select(reinterpret<float>(bit_and(reinterpret<uint32>(t0), 2147483647)) < inf, t0, 0.0)
        S.carry[0] = value
        S[i] = value_1
    if 1024 <= n:
      S[i] = S[i] + S.carry[0]
  for i_1 < m:
    out[i_1] = S[i_1] * gain + 0.1
  checked before the body:
    require out.extent0 == m
)");
}

TEST_CASE("floats print exactly") {
  CHECK(to_string(ir::Expr(3.141592653589793)) == "3.141592653589793");
  CHECK(to_string(ir::Expr(1e-40F)) == "1e-40");
  CHECK(to_string(ir::Expr(-0.0F)) == "-0.0");
  CHECK(to_string(ir::Expr(-std::numeric_limits<float>::infinity())) == "-inf");
}
