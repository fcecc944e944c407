// NVRTC's interface, over the C++ compiler and the shim. Its "machine code" is the size of a shared
// library, and then that library.
#include <algorithm>
#include <string>

#include <dlfcn.h>

#include <weft/runtime/jit/system_compiler.hpp>

#include "emulator/machine.hpp"

namespace {

using namespace weft::detail;

struct Compilation {
  std::string source;
  std::string code{};
  std::string log{};
};

/// asm("text" : "=r"(a) : "r"(b))  →  emulator::ptx("text", (a), (b))
std::string with_calls_for_asm(std::string text) {
  for (const std::string keyword : {" asm(\"", " asm volatile(\""}) {
    for (std::size_t at = text.find(keyword); at != std::string::npos;
         at = text.find(keyword, at)) {
      const std::size_t start = at + keyword.size() - 1;
      const std::size_t lists = text.find(';', start) + 2;
      const std::size_t end = text.find(");", lists);
      std::string call = " emulator::ptx(" + text.substr(start, lists - start);
      for (std::size_t open = text.find("\"(", lists); open < end;
           open = text.find("\"(", open + 1)) {
        call += ", " + text.substr(open + 1, text.find(')', open) - open);
      }
      text.replace(at, end - at, call);
    }
  }
  return text;
}

/// For each kernel, a variable that says how to unpack its arguments.
std::string entries_of(const std::string& text) {
  const std::string space = "\nnamespace weft_function_";
  const std::string kernel = "\nextern \"C\" __global__";
  const auto word_at = [&](std::size_t at) {
    return text.substr(at, text.find_first_of(" (", at) - at);
  };
  std::string entries;
  for (std::size_t at = text.find(kernel); at != std::string::npos;
       at = text.find(kernel, at + 1)) {
    const std::string name = word_at(text.find('\n', at + 1) + 1);
    entries +=
        join({"__global__ emulator::Entry ", name, "_entry = emulator::entry_of(weft_function_",
              word_at(text.rfind(space, at) + space.size()), "::", name, ");\n"});
  }
  return entries;
}

std::string build(const std::string& source) {
  Dl_info self{};
  dladdr(&emulator::position, &self);
  const TemporaryDirectory scratch(system_temporary_directory());
  const Flags flags{"-std=c++20",
                    "-O1",
                    "-w",
                    "-shared",
                    "-fPIC",
                    "-fno-strict-aliasing",
                    "-ffp-contract=off",
                    "-fsanitize=alignment",
                    "-fsanitize-undefined-trap-on-error",
                    "-include",
                    WEFT_SHIM,
                    self.dli_fname};
  return read_file(SystemCompiler(WEFT_TEST_CXX)
                       .build(with_calls_for_asm(source) + entries_of(source), flags, scratch));
}

int measure(const std::string& bytes, std::size_t* size) {
  *size = bytes.size();
  return 0;
}

int fetch(const std::string& bytes, char* to) {
  std::ranges::copy(bytes, to);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
extern "C" {

int nvrtcVersion(int* major, int* minor) {
  *major = 13;
  *minor = 0;
  return 0;
}

const char* nvrtcGetErrorString(int /*status*/) { return "NVRTC_ERROR_COMPILATION"; }

int nvrtcGetNumSupportedArchs(int* count) {
  *count = 1;
  return 0;
}

int nvrtcGetSupportedArchs(int* architectures) {
  *architectures = 90;
  return 0;
}

int nvrtcCreateProgram(Compilation** program, const char* source, const char* /*name*/,
                       int /*count*/, const char* const* /*headers*/,
                       const char* const* /*names*/) {
  *program = new Compilation{source};
  return 0;
}

int nvrtcCompileProgram(Compilation* program, int /*count*/, const char* const* /*options*/) {
  try {
    const std::string library = build(program->source);
    program->code = std::to_string(library.size()) + ' ' + library;
  } catch (const weft::Error& error) {
    program->log = error.what();
  }
  return program->code.empty() ? 6 : 0;
}

int nvrtcDestroyProgram(Compilation** program) {
  delete *program;
  return 0;
}

int nvrtcGetProgramLogSize(Compilation* program, std::size_t* size) {
  return measure(program->log, size);
}
int nvrtcGetProgramLog(Compilation* program, char* to) { return fetch(program->log, to); }
int nvrtcGetCUBINSize(Compilation* program, std::size_t* size) {
  return measure(program->code, size);
}
int nvrtcGetCUBIN(Compilation* program, char* to) { return fetch(program->code, to); }

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
