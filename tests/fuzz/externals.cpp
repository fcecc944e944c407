// The functions that extern stages and intrinsics call.
#include <cstddef>
#include <cstring>

#include "fuzz/plan.hpp"

namespace fuzz {
namespace {

using namespace weft;
using Views = List<DynamicView>;

/// Positions count elements in row-major order.
void* address(const DynamicView& view, std::int64_t position) {
  std::int64_t offset = 0;
  for (int i = view.extents.size() - 1; i >= 0; --i) {
    offset += position % view.extents[i] * view.strides[i];
    position /= view.extents[i];
  }
  return static_cast<std::byte*>(const_cast<void*>(view.data)) + offset * element_size(view.type);
}

template <class T>
T& at(const DynamicView& view, std::int64_t position) {
  return *static_cast<T*>(address(view, position));
}

void minus(const Views& views) {
  for (int i = 0; i < intrinsic_width; ++i) {
    at<int>(views[2], i) = at<int>(views[0], i) - at<int>(views[1], i);
  }
}

void dot_reset(const Views& views) {
  for (int i = 0; i < intrinsic_width; ++i) {
    at<float>(views.back(), i) = 0;
  }
}

void dot_update(const Views& views) {
  for (int k = 0; k < intrinsic_depth; ++k) {
    for (int i = 0; i < intrinsic_width; ++i) {
      at<float>(views[2], i) +=
          at<float>(views[0], k) * at<float>(views[1], k * intrinsic_width + i);
    }
  }
}

void dot(const Views& views) {
  dot_reset(views);
  dot_update(views);
}

auto* function_named(const std::string& name) {
  if (name.ends_with("_reset")) {
    return dot_reset;
  }
  if (name.starts_with("dot")) {
    return name.ends_with("_update") ? dot_update : dot;
  }
  return name == "minus" ? minus : reverse_elements;
}

}  // namespace

void reverse_elements(const Views& views) {
  std::int64_t size = 1;
  for (const std::int64_t extent : views[0].extents) {
    size *= extent;
  }
  for (std::int64_t i = 0; i < size; ++i) {
    std::memcpy(address(views[2], i), address(views[0], size - 1 - i), element_size(views[0].type));
    if (views.size() > 3) {
      at<int>(views[3], i) = static_cast<int>(at<std::int64_t>(views[1], 0) + i % 5);
    }
  }
}

void declare_intrinsics(Schedule& schedule) {
  using Axes = List<te::Value>;
  const te::Builder builder = schedule.builder();
  const te::Tensor a = builder.placeholder("minus.a", DataType::int32, {intrinsic_width});
  const te::Tensor b = builder.placeholder("minus.b", DataType::int32, {intrinsic_width});
  const te::Tensor difference =
      builder.compute("minus.c", {intrinsic_width}, [&](const Axes& i) { return a(i) - b(i); });
  schedule.declare(tensor_intrinsic("minus", difference, {a, b}, &minus));

  const te::Tensor row = builder.placeholder("dot.a", DataType::float32, {intrinsic_depth});
  const te::Tensor block =
      builder.placeholder("dot.b", DataType::float32, {intrinsic_depth, intrinsic_width});
  const te::Tensor product = builder.compute("dot.c", {intrinsic_width}, [&](const Axes& i) {
    const te::ReduceAxis k = builder.reduce_axis("k", intrinsic_depth);
    return sum(row(k) * block(k, i[0]), k);
  });
  schedule.declare(tensor_intrinsic("dot", product, {row, block}, &dot, &dot_reset, &dot_update));
  schedule.declare(tensor_intrinsic("dot_whole", product, {row, block}, &dot));
  schedule.declare(tensor_intrinsic("dot_parts", product, {row, block}, &dot_reset, &dot_update));
}

Module with_externals(const Module& module) {
  ir::Function function = module.only();
  for (const std::string& name : function.externals()) {
    function =
        name.starts_with("weft.") ? function : function.with_external(name, function_named(name));
  }
  return function;
}

}  // namespace fuzz
