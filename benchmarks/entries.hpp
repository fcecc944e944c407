// Enters plans as our three rows.
#pragma once

#include <functional>
#include <string>
#include <type_traits>

#include <weft/jit.hpp>
#include <weft/ops.hpp>
#include <weft/support/files.hpp>
#include <weft/weft.hpp>

#include "contest.hpp"

namespace contest {

/// The compiler that built the benchmarks, and a cache that lasts as long as they run.
inline weft::JitOptions jit_options() {
  static const weft::detail::TemporaryDirectory cache(weft::detail::system_temporary_directory());
  return {.compiler = WEFT_BENCHMARK_CXX, .cache_directory = cache.path()};
}

/// The plan that only defines, with `auto_schedule` after it.
template <class Definition>
inline constexpr auto automatic = [](weft::Schedule& s) {
  Definition{}(s);
  auto_schedule(s);
};

/// `bind(kernel, problem)` gives what is timed. The other two rows have the `best` plan.
template <class Definition, class Best, class Bind>
Run prepare_row(const std::string& row, Problem& problem, const Bind& bind) {
  if (row == "weft_auto") {
    return bind(weft::compile(automatic<Definition>), problem);
  }
  return row == "weft" ? bind(weft::compile(Best{}), problem)
                       : bind(weft::jit(Best{}, jit_options()), problem);
}

inline void enter_rows(const std::string& workload,
                       const std::function<Run(const std::string&, Problem&)>& prepare) {
  for (const std::string row : {"weft", "weft_auto", "weft_jit"}) {
    enter(workload, row, [=](Problem& problem, int /*threads*/) { return prepare(row, problem); });
  }
}

/// For a workload on which no schedule of ours beats that of `auto_schedule`.
template <class Definition, class Bind>
Run prepare_automatic(const std::string& row, Problem& problem, const Bind& bind) {
  return prepare_row<Definition, std::remove_const_t<decltype(automatic<Definition>)>, Bind>(
      row, problem, bind);
}

/// As above. `call(kernel, problem)` is timed.
template <class Definition, class Call>
void enter_automatic(const std::string& workload, const Definition& /*definition*/,
                     const Call& call) {
  enter_rows(workload, [=](const std::string& row, Problem& problem) {
    return prepare_automatic<Definition>(row, problem, [=](const auto& kernel, Problem& p) -> Run {
      return [=, &p] { call(kernel, p); };
    });
  });
}

}  // namespace contest
