// What all readers and writers do about files that are too large, foreign or protected.
#include "harness/files.hpp"

#include <cstdint>
#include <filesystem>
#include <new>
#include <numeric>
#include <string>

#include <weft/array.hpp>
#include <weft/cuda.hpp>

#include "blur_plan.hpp"
#include "gpu/plans.hpp"
#include "harness/catch.hpp"

using namespace weft;
namespace fs = std::filesystem;

TEST_CASE("no writer replaces a read-only file, even through a link") {
  const harness::Folder folder;
  harness::make_read_only(folder.add("kept", "precious"));
  fs::create_symlink("kept", folder / "link");
  const auto before = folder.contents();
  for (const char* name : {"kept", "link"}) {
    CHECK_THROWS_WITH(save_npy(NdArray<float, 1>(3), folder / name), says("it is read-only"));
    CHECK_THROWS_WITH(save(Module(), folder / name), says("it is read-only"));
    CHECK_THROWS_WITH(save(Trace(), folder / name), says("it is read-only"));
  }
  CHECK(folder.contents() == before);
}

TEST_CASE("a link is followed, even to a file that is not there yet") {
  const harness::Folder folder;
  fs::create_symlink("real.npy", folder / "link.npy");
  NdArray<std::int32_t, 1> numbers(40'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  save_npy(numbers, folder / "link.npy");
  CHECK(fs::is_symlink(folder / "link.npy"));
  CHECK((load_npy<std::int32_t, 1>(folder / "real.npy") == numbers));

  fs::create_symlink("loop", folder / "loop");
  CHECK_THROWS_WITH(save_npy(numbers, folder / "loop"), says("symbolic links"));
}

TEST_CASE("an array that memory cannot hold is refused, and its header still loads") {
  const harness::Folder folder;
  constexpr std::int64_t count = std::int64_t{1} << 41;
  const fs::path path =
      folder.add_huge("a.npy", detail::npy::preamble_for(DataType::float32, {count}), 4 * count);
  CHECK_THROWS_WITH((load_npy<float, 1>(path)),
                    says("a.npy: it is too large for memory, since it needs 8388608 MiB"));
  CHECK(load_npy_header(path).extents[0] == count);

  const std::string long_header("\x93NUMPY\x02\x00\xff\xff\xff\xff", 12);
  CHECK_THROWS_WITH(load_npy_header(folder.add_huge("b.npy", long_header)),
                    says("its header claims 4294967295 bytes"));
  CHECK_THROWS_WITH(detail::within_memory({"load c.npy"}, [] { throw std::bad_alloc(); }),
                    says("c.npy: it is too large for memory"));
}

TEST_CASE("a huge file of another kind is refused by its start") {
  const harness::Folder folder;
  const fs::path film = folder.add_huge("film", "RIFF");
  CHECK_THROWS_WITH(load_npy_header(film), says("it is not a .npy file"));
  CHECK_THROWS_WITH(load_kernel(film), says("it is not a shared library"));
  CHECK_THROWS_WITH(load_module(film), says("larger than 64 MiB"));
  CHECK_THROWS_WITH(load_trace("/dev/zero"), says("larger than 64 MiB"));
  CHECK_THROWS_WITH(load_module(folder.add("lists", std::string(2'000'000, '['))),
                    says("it is not in the format weft.module"));
  CHECK_THROWS_WITH(load_kernel(folder.add_huge("core", "\177ELF")), says("too large for memory"));
}

TEST_CASE("the samples of version 1 lose nothing when they load") {
  const fs::path saved = WEFT_TEST_DIR "/text/version1";
  const Module module = load_module(saved / "kernels.module.json");
  CHECK(module["blur"].target() == cpu::avx512_vnni());
  CHECK(module["blur"].attributes() == ir::Attributes{{"author", "é"}, {"gain", 0.5}});
  CHECK(harness::Lowered(blur::plan).agrees(interpret(module["blur"]), {{"H", 35}, {"W", 9}}));
  CHECK(module["add"].target() == gpu::cuda());
  CHECK(harness::Lowered(gpu_plans::vector_add, gpu::cuda())
            .agrees(interpret(module["add"]), {{"n", 70}}));

  CHECK(load_trace(saved / "gpu_gemm.trace.json") ==
        trace_of(gpu_plans::tiled_gemm({true, true}), gpu::cuda()));

  const float elements[2][3] = {{-0.5, 0, 0.5}, {1, 1.5, 2}};
  CHECK((load_npy<float, 2>(saved / "matrix.npy") == NdArray(view(elements))));
}
