// What `explain` and `profile` return.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weft/module/module.hpp>

namespace weft {

/// The values of dims, by name.
using DimValues = std::map<std::string, std::int64_t>;

/// What a stage's time is estimated to wait for.
enum class Bottleneck : std::uint8_t { none, arithmetic, accesses, latency, loops, l2, l3, memory };

struct StageReport {
  std::string name;
  std::string place;       ///< "root", "inlined", or "at" a loop of another stage
  int lanes = 0;           ///< Of the stores that write most of it; 0 if it has none
  double evaluations = 1;  ///< How many times it computes each element
  double scratch_bytes = 0;
  double operations = 0;  ///< Each lane counts, and a multiply-add counts twice.
  double bytes = 0;       ///< That come from or go to a level beyond L1
  double cycles = 0;      ///< Estimated, on one core
  Bottleneck bottleneck = Bottleneck::none;
  double share = 0;  ///< Of the kernel's time. `profile` measures it.
};

/// A reason for lost speed.
struct Finding {
  std::string cause;
  std::string fix;
  double share = 0;  ///< Of the kernel's estimated time that is lost to it
};

/// What `profile` has measured. The limits are this machine's, with as many threads as the kernel.
struct Measurement {
  double seconds = 0;  ///< Of the fastest call
  std::int64_t threads = 1;
  double gflops = 0;
  double peak_gflops = 0;  ///< In float32
  double gigabytes_per_second = 0;
  double peak_gigabytes_per_second = 0;  ///< Over as much memory as the kernel has
};

struct KernelReport {
  Module module;
  DimValues dims;
  std::vector<StageReport> stages;  ///< Producers first
  std::vector<Finding> findings;    ///< The costliest first
  double footprint_bytes = 0;       ///< Of the arguments and the scratch
  double streamed_bytes = 0;        ///< That a call moves to and from the level that holds those
  bool uses_threads = false;
  std::optional<Measurement> measured;

  double operations() const { return total(&StageReport::operations); }
  double cycles() const { return total(&StageReport::cycles); }

 private:
  double total(double StageReport::* column) const {
    double sum = 0;
    for (const StageReport& stage : stages) {
      sum += stage.*column;
    }
    return sum;
  }
};

}  // namespace weft
