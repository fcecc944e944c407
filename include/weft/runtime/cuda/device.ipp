// Implements device queries, allocation and copies, on the CUDA driver.
#pragma once

#include <weft/ir/function.hpp>
#include <weft/runtime/cuda/device.hpp>
#include <weft/runtime/cuda/driver.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

WEFT_API std::shared_ptr<void> allocate_on_device(std::int64_t count, std::size_t element_bytes) {
  if (count < 0 || count > max_extent) {
    throw_error({"gpu::Array: its size is ", count, ", but must be from 0 to 2^48"});
  }
  if (count == 0) {
    return nullptr;
  }
  const nvidia::Driver& driver = nvidia::Driver::current();
  const std::size_t bytes = static_cast<std::size_t>(count) * element_bytes;
  nvidia::Address memory = 0;
  driver.check(driver.allocate(&memory, bytes), {"allocate ", bytes, " bytes"});
  return {nvidia::pointer_to(memory),
          [release = driver.release](void* data) { release(nvidia::address_of(data)); }};
}

WEFT_API std::shared_ptr<void> allocate_in_stream(std::size_t bytes, gpu::Stream stream) {
  if (bytes == 0) {
    return nullptr;
  }
  const nvidia::Driver& driver = nvidia::Driver::current();
  nvidia::Address memory = 0;
  driver.check(driver.allocate_in_stream(&memory, bytes, driver.pool(), stream.handle),
               {"allocate ", bytes, " bytes"});
  return {nvidia::pointer_to(memory), [owner = nvidia::OwningContext(driver), stream](void* data) {
            owner.run([&](const nvidia::Driver& first) {
              first.release_in_stream(nvidia::address_of(data), stream.handle);
            });
          }};
}

WEFT_API void copy_with_device(void* to, const void* from, std::size_t bytes, gpu::Stream stream) {
  if (bytes > 0) {
    const nvidia::Driver& driver = nvidia::Driver::current();
    driver.check(driver.copy_in_stream(nvidia::address_of(to), nvidia::address_of(from), bytes,
                                       stream.handle),
                 {"copy ", bytes, " bytes"});
    gpu::synchronize(stream);
  }
}

}  // namespace weft::detail

namespace weft::gpu {

WEFT_API bool is_available() {
  try {
    detail::nvidia::Driver::current();
  } catch (const Error&) {
    return false;
  }
  return true;
}

WEFT_API CudaTarget current_device() {
  const auto& driver = detail::nvidia::Driver::current();
  CudaTarget target = cuda(driver.compute_capability());
  target.device.shared_bytes = driver.attribute(detail::nvidia::most_shared_bytes_attribute);
  return target;
}

WEFT_API void synchronize(Stream stream) {
  const auto& driver = detail::nvidia::Driver::current();
  driver.check(driver.wait_for_stream(stream.handle), "finish the work of the stream");
}

}  // namespace weft::gpu
