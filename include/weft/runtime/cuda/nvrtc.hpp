// NVRTC, which compiles CUDA inside the process and needs no GPU.
#pragma once

#include <algorithm>
#include <climits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weft/runtime/cuda/driver.hpp>
#include <weft/runtime/jit/system_compiler.hpp>

namespace weft::detail::nvidia {

/// Lowering has made every FMA explicit, so the compiler must contract no others.
inline Flags device_code_flags() { return {"-std=c++17", "--fmad=false"}; }

class Nvrtc {
 public:
  /// With no `wanted`, takes `$WEFT_NVRTC`, or else the first usual one that is there. A driver
  /// loads no code from a later major version of CUDA than its own, which is `driver_major`.
  explicit Nvrtc(const std::string& wanted, int driver_major = INT_MAX)
      : library_(
            "NVRTC", candidates(wanted.empty() ? environment("WEFT_NVRTC") : wanted, driver_major),
            "install the CUDA toolkit, or name libnvrtc in WEFT_NVRTC or the option `compiler`") {
    version_(&major_, &minor_);
    if (std::pair(major_, minor_) < std::pair(12, 3)) {
      throw_error(
          {"NVRTC in ", identity(), " is too old; name one of CUDA 12.3 or later in WEFT_NVRTC"});
    }
    if (major_ > driver_major) {
      throw_error({"NVRTC in ", identity(), " is newer than the driver, which is for CUDA ",
                   driver_major, "; update the driver, or name an older NVRTC in WEFT_NVRTC"});
    }
  }

  std::string identity() const { return join({library_.name(), " ", major_, ".", minor_}); }

  bool knows(int compute_capability) const {
    int count = 0;
    count_architectures_(&count);
    std::vector<int> known(static_cast<std::size_t>(count));
    list_architectures_(known.data());
    return std::ranges::count(known, compute_capability) > 0;
  }

  enum class Output : std::uint8_t { ptx, machine_code };

  static Flags flags_for(Output output, int compute_capability) {
    return concatenated(
        {device_code_flags(),
         {join({"-arch=", output == Output::ptx ? "compute_" : "sm_", compute_capability})}});
  }

  /// PTX ends in a null character, as the driver wants it.
  std::string compile(const std::string& source, const Flags& flags, Output output) const {
    Handle program = nullptr;
    if (const Status status = create_(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
        status != 0) {
      throw_error({"NVRTC cannot start: ", describe_(status)});
    }
    const std::unique_ptr<Handle, Status (*)(Handle*)> owner(&program, destroy_);
    std::vector<const char*> options;
    options.reserve(flags.size());
    for (const std::string& flag : flags) {
      options.push_back(flag.c_str());
    }
    if (const Status status = compile_(program, static_cast<int>(options.size()), options.data());
        status != 0) {
      const std::string log = fetch(program, "ProgramLog");
      throw_error({"NVRTC failed to build the kernel, with ", describe_(status), ":\n",
                   log.substr(0, log.find('\0')), "The flags were: ", comma_separated(flags)});
    }
    std::string code = fetch(program, output == Output::ptx ? "PTX" : "CUBIN");
    if (code.empty()) {
      throw_error(
          {"NVRTC has made no code; drop any flag that chooses an architecture or an output"});
    }
    return code;
  }

 private:
  static std::vector<std::string> candidates(const std::string& wanted, int driver_major) {
    if (!wanted.empty()) {
      return {wanted};
    }
    std::vector<std::string> names{"libnvrtc.so.12", "libnvrtc.so",
                                   "/usr/local/cuda/lib64/libnvrtc.so"};
    if (driver_major >= 13) {
      names.insert(names.begin(), "libnvrtc.so.13");
    }
    return names;
  }

  std::string fetch(Handle program, const char* what) const {
    Status (*const measure)(Handle, std::size_t*) =
        library_[join({"nvrtcGet", what, "Size"}).c_str()];
    Status (*const get)(Handle, char*) = library_[join({"nvrtcGet", what}).c_str()];
    std::size_t size = 0;
    measure(program, &size);
    std::string bytes(size, '\0');
    return size > 0 && get(program, bytes.data()) == 0 ? bytes : "";
  }

  OptionalLibrary library_;
  int major_ = 0;
  int minor_ = 0;
  Status (*version_)(int* major, int* minor) = library_["nvrtcVersion"];
  const char* (*describe_)(Status status) = library_["nvrtcGetErrorString"];
  Status (*count_architectures_)(int* count) = library_["nvrtcGetNumSupportedArchs"];
  Status (*list_architectures_)(int* architectures) = library_["nvrtcGetSupportedArchs"];
  Status (*create_)(Handle* program, const char* source, const char* name, int header_count,
                    const char* const* headers,
                    const char* const* header_names) = library_["nvrtcCreateProgram"];
  Status (*compile_)(Handle program, int count,
                     const char* const* options) = library_["nvrtcCompileProgram"];
  Status (*destroy_)(Handle* program) = library_["nvrtcDestroyProgram"];
};

}  // namespace weft::detail::nvidia
