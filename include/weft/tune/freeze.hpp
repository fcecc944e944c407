// Declares `freeze`, which writes a tuned schedule as a C++ header, so that a program can use it
// with no tuner and no log.
#pragma once

#include <filesystem>
#include <string>

#include <weft/tune/task.hpp>

namespace weft::tune {

struct FreezeOptions {
  std::string name;        ///< Of the plan that the header defines
  std::string definition;  ///< The C++ name of the task's definition, such as `layers::conv`
  std::string include{};   ///< The header that has that, if the frozen one is to include it
};

/// The text of a header with an ordinary plan. For each input `W` that the plan takes in another
/// layout, it also has a plan `NAME_prepare_W`, whose kernel makes that.
std::string freeze(const SearchTask& task, const Candidate& candidate,
                   const FreezeOptions& options);

/// Writes that text. A file that `freeze` did not write is never replaced.
void freeze(const SearchTask& task, const Candidate& candidate, const FreezeOptions& options,
            const std::filesystem::path& path);

/// The plan whose kernel turns the input called `name` into what the candidate's kernel takes for
/// it.
AnyPlan preparation(const SearchTask& task, const Candidate& candidate, const std::string& name);

}  // namespace weft::tune
