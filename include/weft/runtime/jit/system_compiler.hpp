// Finds the system's C++ compiler, and runs it on emitted source.
#pragma once

#include <initializer_list>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <weft/ir/limits.hpp>
#include <weft/runtime/jit/process.hpp>
#include <weft/support/files.hpp>
#include <weft/text/quote.hpp>

namespace weft::detail {

using Flags = std::vector<std::string>;

inline Flags concatenated(std::initializer_list<Flags> lists) {
  Flags all;
  for (const Flags& list : lists) {
    all.insert(all.end(), list.begin(), list.end());
  }
  return all;
}

/// The flags for all emitted code. Lowering has made every FMA explicit, so the compiler must
/// contract no others. On Zen 3, a short loop that straddles two cache lines takes 1.3 times as
/// long, and alignment keeps that from depending on the code around it.
inline Flags emitted_code_flags() {
  return {"-std=c++17",
          "-O2",
          "-fPIC",
          "-pipe",
          "-ffp-contract=off",
          "-fno-math-errno",
          "-fno-exceptions",
          "-falign-loops=32"};
}

class SystemCompiler {
 public:
  /// With no `wanted`, takes `$WEFT_CXX`, or else the first usual one that is there.
  explicit SystemCompiler(std::string wanted) {
    if (wanted.empty()) {
      wanted = environment("WEFT_CXX");
    }
    for (const std::string& name :
         wanted.empty() ? Flags{"c++", "g++", "clang++"} : Flags{wanted}) {
      if (const std::optional<fs::path> found = find_program(name)) {
        path_ = *found;
        return;
      }
    }
    const std::string cause = wanted.empty()
                                  ? "no C++ compiler was found"
                                  : "the C++ compiler " + string_literal(wanted) + " was not found";
    throw_error({cause, "; install g++ or clang++, or ",
                 "name one, with no flags, in WEFT_CXX or the option `compiler`"});
  }

  /// Changes when the compiler does. The version counts too, since the file may be a wrapper.
  std::string identity() const { return file_identity() + '\n' + version(); }

  /// Compiles `source` in `directory`, and returns the path of the result.
  fs::path build(const std::string& source, const Flags& flags,
                 const TemporaryDirectory& directory) const {
    const fs::path input = directory.path() / "kernel.cpp";
    fs::path output = directory.path() / "kernel.out";
    write_file(input, source);
    const Flags command = concatenated(
        {{path_.string(), input.string(), "-o", output.string()}, nesting_flags(), flags});
    const Finished finished = run_program(command);
    if (!finished.succeeded || !fs::exists(output)) {
      std::string shown;
      for (const std::string& word : command) {
        shown += ' ' + string_literal(word);
      }
      const bool full = finished.output.find("No space left on device") != std::string::npos;
      const std::string outcome = finished.succeeded ? "no output file" : finished.ending;
      throw_error({"the C++ compiler failed to build the kernel",
                   full ? " because the disk is full" : "", ", with ", outcome, ":\n",
                   finished.output, "The command was:", shown});
    }
    return output;
  }

 private:
  std::string file_identity() const {
    const fs::path real = fs::canonical(path_);
    return join({path_.string(), " = ", real.string(), ", ", fs::file_size(real), " bytes, ",
                 fs::last_write_time(real).time_since_epoch().count()});
  }

  /// Asked once in a process.
  std::string version() const {
    static std::mutex mutex;
    static std::map<std::string, std::string> versions;
    const std::string file = file_identity();
    const std::scoped_lock lock(mutex);
    if (!versions.contains(file)) {
      versions[file] = run_program({path_.string(), "--version"}).output;
    }
    return versions[file];
  }

  /// Each nested guard is a nested block, and by default clang allows only 256 levels.
  Flags nesting_flags() const {
    const bool is_clang = version().find("clang") != std::string::npos;
    return is_clang ? Flags{join({"-fbracket-depth=", 2 * max_expression_depth})} : Flags{};
  }

  fs::path path_;
};

}  // namespace weft::detail
