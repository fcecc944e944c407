// Views of the containers that users have.
#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <vector>

#include <Eigen/Core>

#include <weft/array.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;

namespace {

template <class Source>
concept Viewable = requires(Source& source) { view(source); };

template <class Source>
concept ViewableTemporary = requires { view(Source()); };

/// With `any_order`, both matrices may have any strides.
RuntimeKernel copier(bool any_order) {
  return interpret([=](Schedule& s) {
    const auto from = placeholder<float>("from", dim("h"), dim("w"));
    const auto to = compute("to", from.shape(), [=](auto y, auto x) { return from(y, x); });
    s.args(from, to);
    if (any_order) {
      s.declare(from).strides(any_stride, any_stride);
      s.declare(to).strides(any_stride, any_stride);
    }
  });
}

/// The interface of `std::mdspan`, which C++20 does not have.
template <class Reference = float&>
struct Span2d {
  using reference = Reference;

  static constexpr std::size_t rank() { return 2; }
  std::size_t extent(std::size_t dimension) const { return extents.at(dimension); }
  std::size_t stride(std::size_t dimension) const { return steps.at(dimension); }
  float* const& data_handle() const { return handle; }
  bool is_strided() const { return has_strides; }
  auto mapping() const {
    return [*this](std::size_t y, std::size_t x) { return start + y * steps[0] + x * steps[1]; };
  }

  auto accessor() const {
    struct Accessor {
      float& access(float* elements, std::size_t offset) const { return elements[offset * scale]; }
      std::size_t scale;
    };
    return Accessor{scale};
  }

  float* handle = nullptr;
  std::array<std::size_t, 2> extents{};
  std::array<std::size_t, 2> steps{};
  std::size_t start = 0;
  bool has_strides = true;
  std::size_t scale = 1;
};

/// Its `data()` and `size()` say nothing of how it is laid out.
struct Opaque {
  float* data() const { return first; }
  static std::size_t size() { return 4; }
  float* first = nullptr;
};

template <class Matrix>
bool shows(const Matrix& matrix) {
  NdArray<float, 2> seen(matrix.rows(), matrix.cols());
  copier(true)(view(matrix), view(seen));
  using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return view(matrix).data == matrix.data() &&
         Eigen::Map<Rows>(seen.data(), matrix.rows(), matrix.cols()) == matrix;
}

}  // namespace

TEST_CASE("ranges and nested arrays are viewed in place, in their own shapes") {
  std::vector<float> numbers{1, 2, 3, 4, 5, 6};
  const std::array<float, 2> pair{1, 2};
  float plain[3] = {1, 2, 3};
  CHECK(view(numbers).data == numbers.data());
  CHECK(to_string(view(std::span(numbers).subspan(2), 2, 2)) == "[[3, 4],\n [5, 6]]");
  CHECK(to_string(view(pair)) == "[1, 2]");
  CHECK(to_string(view(plain)) == "[1, 2, 3]");

  const int cube[2][1][3] = {{{1, 2, 3}}, {{4, 5, 6}}};
  const std::vector<std::array<float, 2>> points{{1, 2}, {3, 4}, {5, 6}};
  std::array<std::array<float, 3>, 2> rows{{{1, 2, 3}, {4, 5, 6}}};
  STATIC_REQUIRE(std::same_as<decltype(view(cube)), View<const int, 3>>);
  STATIC_REQUIRE(std::same_as<decltype(view(points)), View<const float, 2>>);
  CHECK(view(cube)(1, 0, 2) == 6);
  CHECK(NdArray(view(points)) == NdArray(view(numbers, 3, 2)));
  CHECK(NdArray(view(rows, 6)) == NdArray(view(numbers)));
  CHECK_THROWS_WITH(NdArray(view(rows, 7)), says("its range holds 6"));

  STATIC_REQUIRE(!Viewable<std::vector<bool>>);
  STATIC_REQUIRE(!Viewable<std::vector<std::vector<float>>>);
  STATIC_REQUIRE(!Viewable<std::list<float>>);
  STATIC_REQUIRE(!Viewable<Opaque>);
  STATIC_REQUIRE(!ViewableTemporary<NdArray<float, 1>>);
}

TEST_CASE("what is shaped like an mdspan is viewed with its strides") {
  std::vector<float> numbers{0, 1, 2, 3, 4, 5, 6};
  CHECK(to_string(view(Span2d<>{numbers.data(), {2, 3}, {3, 1}})) == "[[0, 1, 2],\n [3, 4, 5]]");
  CHECK(to_string(view(Span2d<>{numbers.data(), {2, 3}, {1, 2}, 1})) == "[[1, 3, 5],\n [2, 4, 6]]");
  CHECK_THROWS_WITH(view(Span2d<>{.has_strides = false}), says("has no strides"));
  CHECK_THROWS_WITH(view(Span2d<>{numbers.data(), {1, 3}, {3, 1}, 0, true, 2}), says("accessor"));
  STATIC_REQUIRE(!Viewable<Span2d<float>>);
}

TEST_CASE("Eigen's matrices, maps and blocks are seen as Eigen sees them") {
  Eigen::MatrixXf columns = Eigen::MatrixXf::Random(5, 7);
  const Eigen::Matrix<float, 5, 7, Eigen::RowMajor> rows = columns;
  CHECK(shows(columns));
  CHECK(shows(rows));
  CHECK(shows(columns.transpose()));
  CHECK(shows(columns.block(1, 2, 3, 4)));
  CHECK(shows(rows.block<2, 3>(1, 2)));
  CHECK(shows(Eigen::Map<const Eigen::MatrixXf, 0, Eigen::Stride<9, 2>>(rows.data(), 4, 3)));
  CHECK(view(columns.row(2))(6) == columns(2, 6));
  CHECK(view(rows.col(3))(4) == rows(4, 3));
  CHECK(view(columns.diagonal())(4) == columns(4, 4));
  const Eigen::MatrixXcf complex = Eigen::MatrixXcf::Random(3, 3);
  Eigen::MatrixXcf changing = complex;
  CHECK(view(changing.real().diagonal())(2) == complex(2, 2).real());
  CHECK(shows(columns.reshaped(7, 5)));
  CHECK_THROWS_WITH(view(columns.row(1).head(6).reshaped<Eigen::RowMajor>(2, 3)), says("eval()"));
  STATIC_REQUIRE(!Viewable<decltype(columns + columns)>);
  STATIC_REQUIRE(!Viewable<decltype(columns.reverse())>);

  copier(true)(view(rows.block(0, 0, 2, 3)), view(columns.block(3, 4, 2, 3)));
  CHECK(columns.block(3, 4, 2, 3) == rows.block(0, 0, 2, 3));
}

TEST_CASE("a column-major matrix is refused with the fix, and never misread") {
  const Eigen::MatrixXf columns = Eigen::MatrixXf::Random(3, 3);
  NdArray<float, 2> seen(3, 3);
  CHECK_THROWS_WITH(copier(false)(view(columns), view(seen)), says("argument from") &&
                                                                  says("column-major") &&
                                                                  says("strides(1, any_stride)"));
  CHECK_THROWS_WITH(view(columns, 3, 3), says("not dense and row-major"));
  CHECK_THROWS_WITH(view(columns.transpose().block(0, 0, 2, 2), 4), says("not dense"));

  copier(false)(view(columns.transpose()), view(seen));
  CHECK(seen(0, 2) == columns(2, 0));
  CHECK(view(columns.col(1), 3, 1)(2, 0) == columns(2, 1));
}

TEST_CASE("a slice of a view keeps the check of its range") {
  const std::vector<int> numbers{0, 1, 2, 3, 4, 5, 6, 7, 8};
  const auto square = view(numbers, 3, 3);
  CHECK(to_string(square.slice(0, 1, 3).slice(1, 0, 2)) == "[[3, 4],\n [6, 7]]");
  CHECK(to_string(square.slice(1, 3, 3)) == "[]");
  CHECK_THROWS_WITH(square.slice(1, 2, 4), says("not within"));
  CHECK_THROWS_WITH(square.slice(2, 0, 0), says("no dimension 2"));
  CHECK_THROWS_WITH(view(numbers, shape(4), strides(-1)).slice(0, 3, 4), says("outside its range"));
  CHECK(to_string(view(square.slice(0, 1, 3), 6)) == "[3, 4, 5, 6, 7, 8]");
  CHECK_THROWS_WITH(to_string(view(numbers, 4, 3).slice(0, 2, 4)), says("its range holds 3"));
}
