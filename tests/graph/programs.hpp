// What the tests of graphs share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <weft/graph.hpp>

#include "harness/catch.hpp"

namespace programs {

/// The value of a program with no arguments, as text.
inline std::string run(const std::string& text) {
  return to_string(weft::graph::evaluate(weft::graph::parse(text)));
}

inline weft::graph::Module typed(const std::string& text) {
  return weft::graph::run_pass("InferType", weft::graph::parse(text));
}

/// That of `@main`'s result.
inline std::string type_of(const std::string& text) {
  return to_string(typed(text).function().annotation());
}

/// Its elements count up from `first`.
template <class T = float>
weft::graph::Tensor counting(const std::vector<std::int64_t>& extents, int first = 0) {
  std::int64_t size = 1;
  for (const std::int64_t extent : extents) {
    size *= extent;
  }
  std::vector<T> elements;
  while (std::ssize(elements) < size) {
    elements.push_back(static_cast<T>(first++));
  }
  return {elements, extents};
}

/// Its kernels are lowered as ever, and then interpreted with every access checked.
inline weft::graph::Executable build_checked(const weft::graph::Module& module) {
  return weft::graph::build(
      module, {.builder = [](const weft::Module& kernel) { return weft::interpret(kernel); }});
}

/// The text of its value, which must be the same evaluated and built.
inline std::string run_both(const std::string& text,
                            const std::vector<weft::graph::Value>& arguments = {}) {
  INFO(text);
  const weft::graph::Module module = weft::graph::parse(text);
  const weft::graph::Value value = weft::graph::evaluate(module, arguments);
  CHECK(to_string(build_checked(module).call(arguments)) == to_string(value));
  return to_string(value);
}

inline void check_both_refuse(const std::string& text,
                              const std::vector<weft::graph::Value>& arguments,
                              const std::string& reason) {
  INFO(text);
  const weft::graph::Module module = weft::graph::parse(text);
  CHECK_THROWS_WITH(weft::graph::evaluate(module, arguments), says(reason));
  CHECK_THROWS_WITH(build_checked(module).call(arguments), says(reason));
}

inline int count_of(const std::string& text, const std::string& part) {
  int count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

inline void check_round_trip(const weft::graph::Module& module) {
  const std::string text = to_string(module);
  INFO(text);
  REQUIRE(structural_equal(weft::graph::parse(text), module));
}

}  // namespace programs
