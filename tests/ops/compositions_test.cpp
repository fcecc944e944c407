// Operators that read one another, as `auto_schedule` has them.
#include <cstdint>
#include <vector>

#include "ops/dense.hpp"

using namespace dense;

namespace {

/// The unscheduled operators, which their own tests hold to plain loops, give the values.
void check_scheduled(const std::vector<Dense>& inputs, const Operator& op, const Index& shape) {
  std::vector<harness::Array> arrays = arrays_for(inputs, sample(shape));
  interpret(plan_of(inputs, op, false, false)).call(views_of(arrays));
  check(inputs, op, {DataType::float32, shape, values_in(arrays.back())});
}

/// On one thread.
std::size_t scratch_for(const std::vector<Dense>& inputs, const Operator& op, const Index& shape) {
  std::vector<harness::Array> arrays = arrays_for(inputs, sample(shape));
  return interpret(plan_of(inputs, op, true, true), cpu::avx2())
      .with(serial)
      .workspace_bytes(views_of(arrays));
}

te::Tensor projected_attention(const Tensors& in) {
  return ops::matmul(ops::attention(in[0], in[1], in[2]), in[3]);
}

te::Tensor transposed_product(const Tensors& in) {
  return ops::transpose(ops::matmul(in[0], in[1], {.transpose_a = true, .transpose_b = true}));
}

}  // namespace

TEST_CASE("a product reads attention, and a transposition reads a product") {
  check_scheduled({sample({2, 7, 5}), sample({2, 9, 5}), sample({2, 9, 6}), sample({6, 11})},
                  projected_attention, {2, 7, 11});
  check_scheduled({sample({5, 13}), sample({19, 5})}, transposed_product, {19, 13});
}

TEST_CASE("a stage under a tiled reader keeps the bounds of its own copies") {
  const std::size_t product_bytes = std::size_t{300} * 200 * sizeof(float);
  CHECK(scratch_for({sample({40, 300}), sample({200, 40})}, transposed_product, {200, 300}) <
        product_bytes + (std::size_t{2} << 20));
}

TEST_CASE("calls that are spelled alike only because of a tensor's name are told apart") {
  CHECK_THAT(harness::refusal([](Schedule& s) {
               const te::Builder b = s.builder();
               const auto input = [&](const char* name) {
                 return b.placeholder(name, DataType::float32, {4});
               };
               const Tensors in{input("a, b"), input("c"), input("a"), input("b, c")};
               s.args(in, ops::subtract(ops::add(in[0], in[1]), ops::add(in[2], in[3])));
             }),
             says("add(a, b, c)"));
}

TEST_CASE("a number in a name is short where that is exact, and never that of another") {
  constexpr auto x = placeholder<float>("x", 4);
  CHECK((x * 1.5F).name() == Name("(x * 1.5f)"));
  CHECK((x * 0.04).name() == Name("(x * 0.04)"));
  CHECK((x * 0.0).name() != (x * -0.0).name());
  CHECK((x * (1.0 / 3)).name() != (x * 0.333333333).name());
}
