// Enters plans as our two rows: `weft` through `compile`, and `weft_jit` through `jit`.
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

inline weft::Target jit_target() { return is_held_to_avx2 ? weft::cpu::avx2() : weft::cpu::host(); }

/// The compiler that built the benchmarks, and a cache that lasts as long as they run.
inline weft::JitOptions jit_options() {
  static const weft::detail::TemporaryDirectory cache(weft::detail::system_temporary_directory());
  weft::JitOptions options{.compiler = WEFT_BENCHMARK_CXX, .cache_directory = cache.path()};
  if (is_held_to_avx2) {
    options.flags = {"-mno-avx512f"};
  }
  return options;
}

/// `bind(kernel, problem)` gives what is timed.
template <class Plan, class Bind>
Run prepare_row(const std::string& row, Problem& problem, const Bind& bind) {
  if (row == "weft") {
    return bind(weft::compile(Plan{}), problem);
  }
  return bind(weft::jit(Plan{}, jit_target(), jit_options()), problem);
}

inline void enter_rows(const std::string& workload,
                       const std::function<Run(const std::string&, Problem&)>& prepare) {
  note_version("weft", "vectors of " + std::to_string(8 * jit_target().vector_bytes) +
                           " bits, built by " WEFT_BENCHMARK_CXX " " __VERSION__);
  for (const std::string row : {"weft", "weft_jit"}) {
    enter(workload, row, [=](Problem& problem, int /*threads*/) { return prepare(row, problem); });
  }
}

/// `call(kernel, problem)` is timed.
template <class Plan, class Call>
void enter_plan(const std::string& workload, const Plan& /*plan*/, const Call& call) {
  enter_rows(workload, [=](const std::string& row, Problem& problem) {
    return prepare_row<Plan>(row, problem, [=](const auto& kernel, Problem& p) -> Run {
      return [=, &p] { call(kernel, p); };
    });
  });
}

/// The plan that only defines, with `auto_schedule` after it.
template <class Definition>
inline constexpr auto automatic = [](weft::Schedule& s) {
  Definition{}(s);
  auto_schedule(s);
};

// These two are for a workload on which no schedule of ours beats that of `auto_schedule`.

template <class Definition, class Bind>
Run prepare_automatic(const std::string& row, Problem& problem, const Bind& bind) {
  return prepare_row<std::remove_const_t<decltype(automatic<Definition>)>>(row, problem, bind);
}

template <class Definition, class Call>
void enter_automatic(const std::string& workload, const Definition& /*definition*/,
                     const Call& call) {
  enter_plan(workload, automatic<Definition>, call);
}

}  // namespace contest
