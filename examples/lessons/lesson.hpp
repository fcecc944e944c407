// Helpers for the lessons: a matrix, a result check and a timer. They are not part of Weft.
#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <string_view>
#include <vector>

#include <weft/weft.hpp>

namespace lesson {

/// A row-major float matrix. Elements start as NaN, so one that is never written fails its check.
class Matrix {
 public:
  Matrix(int rows, int columns)
      : rows_(rows),
        columns_(columns),
        elements_(offset(rows, 0), std::numeric_limits<float>::quiet_NaN()) {}

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  std::vector<float>& elements() { return elements_; }
  const std::vector<float>& elements() const { return elements_; }

  float& operator()(int row, int column) { return elements_[offset(row, column)]; }
  float operator()(int row, int column) const { return elements_[offset(row, column)]; }

  /// A kernel takes a view, which is made from a pointer or a contiguous range, and the extents.
  auto view() { return weft::view(elements_, rows_, columns_); }
  auto view() const { return weft::view(elements_, rows_, columns_); }

 private:
  std::size_t offset(int row, int column) const {
    return static_cast<std::size_t>(row) * columns_ + column;
  }

  int rows_;
  int columns_;
  std::vector<float> elements_;
};

/// Returns integers from -4 to 3, which differ from call to call. Their sums are exact in any
/// order, so the lessons can compare floats with `==`.
inline std::vector<float> small_numbers(std::size_t count) {
  static unsigned state = 1;
  std::vector<float> numbers(count);
  for (float& number : numbers) {
    state = state * 69069U + 1U;
    number = static_cast<float>(state >> 29U) - 4;
  }
  return numbers;
}

inline Matrix small_numbers(int rows, int columns) {
  Matrix matrix(rows, columns);
  matrix.elements() = small_numbers(matrix.elements().size());
  return matrix;
}

/// Prints the result of a check, and exits if the check failed.
inline void check(const char* what, bool is_right) {
  std::printf("%s: %s\n", what, is_right ? "right" : "WRONG");
  if (!is_right) {
    std::exit(EXIT_FAILURE);
  }
}

/// Returns the shortest time of several runs of `work`, in seconds. Slow work runs only once.
double seconds_for(const auto& work) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::milliseconds(30);
  auto shortest = Clock::duration::max();
  do {
    const auto start = Clock::now();
    work();
    shortest = std::min(shortest, Clock::now() - start);
  } while (Clock::now() < deadline);
  return std::chrono::duration<double>(shortest).count();
}

/// Parses the program's only argument, a number from 1 to `most`. Returns `usual` if there is none.
inline int argument(int argc, char** argv, const char* name, int usual, int most) {
  if (argc < 2) {
    return usual;
  }
  const std::string_view text = argv[1];
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (argc > 2 || error != std::errc() || end != text.end() || number < 1 || number > most) {
    std::fprintf(stderr, "usage: %s [%s], from 1 to %d\n", argv[0], name, most);
    std::exit(2);
  }
  return number;
}

}  // namespace lesson
