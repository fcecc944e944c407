// Holds Weft's own declarations of the driver to NVIDIA's.
#include <string>

#include <weft/runtime/jit/system_compiler.hpp>

#include "harness/catch.hpp"

using namespace weft;

TEST_CASE("the driver's interface is as <cuda.h> has it") {
  const std::string source = R"(
    #include <cuda.h>
    #include <weft/runtime/cuda/driver.hpp>
    using namespace weft::detail::nvidia;
    static_assert(invalid_value == CUDA_ERROR_INVALID_VALUE && out_of_memory == CUDA_ERROR_OUT_OF_MEMORY);
    static_assert(no_device == CUDA_ERROR_NO_DEVICE);
    static_assert(major_version_attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    static_assert(minor_version_attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    static_assert(most_shared_bytes_attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    static_assert(dynamic_shared_bytes_attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    static_assert(device_pointer_attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER);
    static_assert(memory_type_attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    static_assert(pageable_memory_attribute == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
    static_assert(release_threshold_attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
    static_assert(sizeof(PoolProperties) == sizeof(CUmemPoolProps));
    static_assert(offsetof(PoolProperties, device) == offsetof(CUmemPoolProps, location.id));
    static_assert(PoolProperties{}.allocation_type == CU_MEM_ALLOCATION_TYPE_PINNED);
    static_assert(PoolProperties{}.location_type == CU_MEM_LOCATION_TYPE_DEVICE);
    template <class R, class... P>
    constexpr auto sizes(R (*)(P...)) { return std::index_sequence<sizeof(P)...>{}; }
    #define SAME(ours, theirs) \
      static_assert(std::same_as<decltype(sizes(Driver::current().ours)), decltype(sizes(theirs))>);
  )";
  // Each member is initialised by the name of its function.
  const std::string header =
      detail::read_file(WEFT_TEST_DIR "/../include/weft/runtime/cuda/driver.hpp");
  std::string checks;
  for (std::size_t at = header.find("Status (*"); at != std::string::npos;
       at = header.find("Status (*", at + 1)) {
    const std::size_t name = header.find('"', at) + 1;
    checks += detail::join({"SAME(", header.substr(at + 9, header.find(')', at) - at - 9), ", ",
                            header.substr(name, header.find('"', name) - name), ")\n"});
  }
  CHECK_THAT(checks, says("SAME(launch, cuLaunchKernel)"));
  const detail::TemporaryDirectory directory(detail::system_temporary_directory());
  CHECK_NOTHROW(detail::SystemCompiler(WEFT_TEST_CXX)
                    .build(source + checks,
                           {"-std=c++20", "-c", "-I", WEFT_CUDA_INCLUDE_DIR, "-I",
                            std::string(WEFT_TEST_DIR) + "/../include"},
                           directory));
}
