// .npy files: those that NumPy writes, those that it reads, and damaged ones.
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <weft/array.hpp>
#include <weft/runtime/jit/process.hpp>

#include "harness/catch.hpp"

using namespace weft;
namespace fs = std::filesystem;

namespace {

void ask_numpy(const char* action, const fs::path& directory) {
  const detail::Finished finished = detail::run_program(
      {WEFT_TEST_PYTHON, WEFT_TEST_DIR "/text/numpy_files.py", action, directory});
  INFO(finished.output);
  REQUIRE(finished.succeeded);
}

const fs::path& numpy_files() {
  static const detail::TemporaryDirectory directory(detail::system_temporary_directory());
  if (fs::is_empty(directory.path())) {
    ask_numpy("write", directory.path());
  }
  return directory.path();
}

template <Element T>
void load_each_form_and_save(const std::string& code) {
  NdArray<T, 3> expected(2, 3, 4);
  for (std::int64_t i = 0; T & element : expected) {
    const std::int64_t value = i * 5 % 7 * i;
    element = static_cast<T>(value);
    ++i;
  }
  for (const char* form : {"little-C", "little-F", "big-C", "big-F"}) {
    for (const int version : {1, 2, 3}) {
      const fs::path path = numpy_files() / detail::join({code, "-", form, "-", version, ".npy"});
      INFO(path);
      CHECK(load_npy<T, 3>(path) == expected);
    }
  }
  save_npy(view(expected).slice(1, 1, 3), numpy_files() / (code + "-saved.npy"));
}

fs::path file_of(const std::string& bytes) {
  detail::write_file(numpy_files() / "made.npy", bytes);
  return numpy_files() / "made.npy";
}

/// Its elements are the bytes 1 and 2.
fs::path file_with_header(const std::string& header) {
  const std::string size{1, 0, static_cast<char>(header.size()), 0};
  return file_of("\x93NUMPY" + size + header + "\1\2");
}

}  // namespace

TEST_CASE("NumPy's files load in every version and order, and NumPy loads ours") {
  load_each_form_and_save<bool>("b1");
  load_each_form_and_save<std::int8_t>("i1");
  load_each_form_and_save<std::int16_t>("i2");
  load_each_form_and_save<std::int32_t>("i4");
  load_each_form_and_save<std::int64_t>("i8");
  load_each_form_and_save<std::uint8_t>("u1");
  load_each_form_and_save<std::uint16_t>("u2");
  load_each_form_and_save<std::uint32_t>("u4");
  load_each_form_and_save<std::uint64_t>("u8");
  load_each_form_and_save<float16>("f2");
  load_each_form_and_save<float>("f4");
  load_each_form_and_save<double>("f8");
  ask_numpy("check", numpy_files());

  CHECK(load_npy<double, 0>(numpy_files() / "scalar.npy")() == 2.5);
  CHECK(load_npy<int, 2>(numpy_files() / "empty.npy") == NdArray<int, 2>(3, 0));
  CHECK(to_string(load_npy<std::int8_t, 1>(numpy_files() / "two.npy")) == "[1, 2]");
  const NpyHeader header = load_npy_header(numpy_files() / "f2-big-F-3.npy");
  CHECK(header.type == DataType::float16);
  CHECK(header.extents == std::vector<std::int64_t>{2, 3, 4});
}

TEST_CASE("headers that other programs write are read too") {
  const fs::path path = file_with_header(R"({"shape":(2L,),"fortran_order":True,"descr":"b1"})");
  CHECK(to_string(load_npy<bool, 1>(path)) == "[true, true]");
}

TEST_CASE("a file that Weft cannot hold is refused with the reason") {
  const auto load = [](const char* name) { return load_npy<float, 3>(numpy_files() / name); };
  CHECK_THROWS_WITH(load("f8-big-C-1.npy"), says("holds double in the shape (2, 3, 4), not float"));
  CHECK_THROWS_WITH(load("complex.npy"), says("complex.npy") && says("type <c8"));
  CHECK_THROWS_WITH(load("records.npy"), says("records"));
  CHECK_THROWS_WITH(load("objects.npy"), says("type |O"));
  CHECK_THROWS_WITH(load("archive.npz"), says("unzip"));
  CHECK_THROWS_WITH(load("absent.npy"), says("No such file"));
  CHECK_THROWS_WITH(load("."), says("directory"));
  CHECK_THROWS_WITH(save_npy(NdArray<float, 0>(), numpy_files() / "absent" / "a.npy"),
                    says("cannot write"));
}

TEST_CASE("a damaged or truncated file is refused") {
  const std::string whole = detail::read_file(numpy_files() / "i2-little-C-2.npy");
  for (std::size_t size = 1; size < whole.size(); ++size) {
    CHECK_THROWS_WITH(load_npy_header(file_of(whole.substr(0, size))), says("cut short"));
  }
  CHECK_THROWS_WITH(load_npy_header(file_of("")), says("not a .npy file"));
  CHECK_THROWS_WITH(load_npy_header(file_of(whole + "x")), says("take 48 bytes, but it has 49"));
  for (std::size_t place = 0; place <= whole.find('\n'); ++place) {
    std::string damaged = whole;
    damaged[place] = '\xfe';
    CHECK_THROWS_AS(load_npy_header(file_of(damaged)), Error);
  }

  const std::string start = "{'descr': '|i1', 'fortran_order': False";
  for (const char* end : {"}", ", 'shape': (-2,)}", ", 'shape': (2,), 'shape': ()}",
                          ", 'shape': (99999999999999999999,)}", ", 'shape': (2,)} 1"}) {
    CHECK_THROWS_WITH(load_npy_header(file_with_header(start + end)), says("header is damaged"));
  }
  CHECK_THROWS_WITH(
      load_npy_header(file_with_header(start + ", 'shape': (4294967296, 4294967296)}")),
      says("cut short"));
}
