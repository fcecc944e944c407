// Tensors to and from DLPack.
#include <cstdint>
#include <utility>
#include <vector>

#include <weft/dlpack.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;

namespace {

/// As DLPack 1.0 declares it, for older headers.
struct Versioned {
  struct {
    std::uint32_t major;
    std::uint32_t minor;
  } version;
  void* manager_ctx;
  void (*deleter)(Versioned* self);
  std::uint64_t flags;
  DLTensor dl_tensor;
};

}  // namespace

TEST_CASE("DLPack's tensors are viewed in place") {
  std::vector<float> numbers{0, 1, 2, 3, 4, 5, 6};
  std::int64_t extents[] = {2, 3};
  std::int64_t columns[] = {1, 2};
  DLTensor tensor{numbers.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, extents, nullptr, 4};
  CHECK(to_string(from_dlpack<float, 2>(tensor)) == "[[1, 2, 3],\n [4, 5, 6]]");

  interpret([](Schedule& s) {
    s.args(compute("twice", shape(2, 3), [](auto y, auto x) { return cast<float>(2 * (y + x)); }));
  })(from_dlpack(tensor));
  CHECK(numbers == std::vector<float>{0, 0, 2, 4, 2, 4, 6});

  tensor.strides = columns;
  CHECK(to_string(from_dlpack<const float, 2>(tensor)) == "[[0, 4, 4],\n [2, 2, 6]]");
  CHECK_THROWS_WITH((from_dlpack<double, 2>(tensor)), says("holds float of rank 2, not double"));
  CHECK_THROWS_WITH((from_dlpack<float, 1>(tensor)), says("of rank 1"));
  CHECK_THROWS_WITH(gpu::from_dlpack(tensor), says("on the host"));

  tensor.device.device_type = kDLCUDA;
  CHECK(gpu::from_dlpack(tensor).layout.data == &numbers[1]);
  CHECK_THROWS_WITH(from_dlpack(tensor), says("use gpu::from_dlpack"));
  tensor.byte_offset = 1;
  CHECK_THROWS_WITH(gpu::from_dlpack(tensor), says("not aligned"));
  tensor.dtype.lanes = 4;
  CHECK_THROWS_WITH(gpu::from_dlpack(tensor), says("4 lanes"));
  tensor.device.device_type = kDLOpenCL;
  CHECK_THROWS_WITH(from_dlpack(tensor), says("a device of type 4"));
}

TEST_CASE("views are lent to DLPack, and arrays are given") {
  NdArray<std::uint16_t, 2> array(3, 4);
  array(2, 1) = 7;
  const std::uint16_t* elements = array.data();

  const DlpackPointer<> lent = to_dlpack(view(array).slice(1, 1, 3));
  CHECK(lent->dl_tensor.data == elements + 1);
  CHECK(lent->dl_tensor.dtype.code == kDLUInt);
  CHECK(lent->dl_tensor.dtype.bits == 16);
  CHECK(from_dlpack<std::uint16_t, 2>(*lent)(2, 0) == 7);
  CHECK(gpu::to_dlpack(gpu::View<View<std::uint16_t, 2>>{view(array)}, 1)
            ->dl_tensor.device.device_id == 1);

  const DlpackPointer<Versioned> fixed = to_dlpack<Versioned>(view(std::as_const(array)));
  CHECK(!from_dlpack(*fixed).writable);
  CHECK_THROWS_WITH(to_dlpack(from_dlpack(*fixed)), says("cannot be read-only"));
  CHECK(to_dlpack(from_dlpack(*lent))->dl_tensor.strides[0] == 4);
  CHECK_THROWS_WITH((from_dlpack<std::uint16_t, 2>(*fixed)), says("read-only"));
  fixed->version.major = 2;
  CHECK_THROWS_WITH(from_dlpack(*fixed), says("DLPack 2"));

  DLManagedTensor* given = to_dlpack(std::move(array)).release();
  CHECK(from_dlpack<std::uint16_t, 2>(*given).data == elements);
  CHECK(from_dlpack<std::uint16_t, 2>(*given)(2, 1) == 7);
  given->deleter(given);
}
