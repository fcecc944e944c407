// The key of the JIT's cache: the processor, the compiler, the flags and the source, as one text.
#pragma once

#include <fstream>
#include <istream>
#include <string>

#include <weft/platform/machine.hpp>
#include <weft/runtime/jit/system_compiler.hpp>
#include <weft/target/host.hpp>

namespace weft::detail {

/// All that `-march=native` depends on, from the first processor's entry in /proc/cpuinfo.
inline std::string describe_processor(std::istream& cpuinfo) {
  std::string description;
  for (std::string line; std::getline(cpuinfo, line) && !line.empty();) {
    for (const char* field : {"vendor_id", "cpu family", "model", "flags", "Features", "CPU "}) {
      description += line.starts_with(field) ? line + '\n' : "";
    }
  }
  return description;
}

inline const std::string& this_processor() {
  static const std::string description = [] {
    std::ifstream cpuinfo = platform::open_cpuinfo();
    const Target host = cpu::host();
    return join({describe_processor(cpuinfo), "vectors of ", host.vector_bytes, ", FMA ",
                 host.has_fma, "\n"});
  }();
  return description;
}

/// Each part is prefixed with its length, so that different parts never give the same key.
inline std::string cache_key(const std::string& processor, const std::string& compiler,
                             const Flags& flags, const std::string& source) {
  std::string key;
  for (const std::string& part : concatenated({{processor, compiler}, flags, {source}})) {
    key += join({part.size(), ":", part, "\n"});
  }
  return key + ".\n";
}

}  // namespace weft::detail
