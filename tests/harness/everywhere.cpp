#include "harness/everywhere.hpp"

#include <cstddef>
#include <cstdint>

#include <weft/runtime/interpret/evaluating_backend.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

namespace harness {
namespace {

using namespace weft;

struct Element {
  DataType type;
  std::byte* address;
};

std::vector<Element> output_elements(const RuntimeKernel& kernel,
                                     const std::vector<AnyArgument>& arguments) {
  std::vector<Element> elements;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const detail::Argument view = arguments[i].passed().view;
    const detail::c::Tensor tensor{const_cast<void*>(view.data), 0, view.rank, view.extents,
                                   view.strides};
    const bool written = detail::is_written(kernel.parameters()[i].kind);
    for (std::int64_t k = 0; written && k < detail::element_count(view.extents, view.rank); ++k) {
      elements.push_back({view.type, detail::element_address(tensor, view.type, k)});
    }
  }
  return elements;
}

struct Outcome {
  std::string error;
  std::vector<std::int64_t> bits;
};

/// Leaves the outputs as they were.
Outcome try_out(const std::function<void()>& call, const std::vector<Element>& outputs) {
  Outcome outcome;
  for (const Element& element : outputs) {
    outcome.bits.push_back(detail::load_bits(element.type, element.address));
  }
  try {
    call();
  } catch (const Error& error) {
    outcome.error = error.what();
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::int64_t result = detail::load_bits(outputs[i].type, outputs[i].address);
    detail::store_bits(outputs[i].type, outputs[i].address, std::exchange(outcome.bits[i], result));
  }
  return outcome;
}

}  // namespace

RuntimeKernels::RuntimeKernels(const AnyPlan& plan)
    : kernels_{{"reference", reference(plan)},
               {"interpret", interpret(plan, cpu::native())},
               {"jit", jit(plan, cpu::native(), jit_options())}} {}

void RuntimeKernels::compare_with(const std::function<void()>& compiled,
                                  const std::vector<AnyArgument>& arguments) const {
  const std::vector<Element> outputs = output_elements(kernels_[0].second, arguments);
  const Outcome expected = try_out(compiled, outputs);
  for (const auto& entry : kernels_) {
    const Outcome got = try_out([&] { entry.second.call(arguments); }, outputs);
    bool same = true;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      same = same && same_number(outputs[i].type, got.bits[i], expected.bits[i]);
    }
    INFO(entry.first << " against compile");
    REQUIRE(got.error == expected.error);
    REQUIRE(same);
  }
  compiled();
}

}  // namespace harness
