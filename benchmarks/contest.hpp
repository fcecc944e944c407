// What all benchmarks share: the problems, and the way in which an implementation enters for one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace contest {

/// Whether this program was built to measure AVX2 on a processor that may have AVX-512.
#ifdef WEFT_BENCHMARK_AVX2
inline constexpr bool is_held_to_avx2 = true;
#else
inline constexpr bool is_held_to_avx2 = false;
#endif

/// Memory that starts on a cache line.
class Block {
 public:
  explicit Block(std::size_t bytes) : lines_((bytes + sizeof(Line) - 1) / sizeof(Line)) {}

  template <class T = float>
  T* data() {
    return reinterpret_cast<T*>(lines_.data());
  }

  std::size_t bytes() const { return lines_.size() * sizeof(Line); }

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };

  std::vector<Line> lines_;
};

/// One shape of a workload, with its data. All implementations work on the same memory.
struct Problem {
  std::vector<std::int64_t> size;  ///< The numbers in the name of the shape
  std::vector<Block> inputs{};
  Block result{0};
  std::function<void(Problem&)> reset{};  ///< Poisons the result, or gives it its old values.
  std::function<bool(Problem&)> is_right{};

  // An implementation may set these two as it prepares. They are cleared for the next one.
  std::string kernel{};  ///< The name of the kernel that a library chose
  double slack = 0;      ///< The absolute error that is allowed

  float* in(std::size_t position) { return inputs[position].data(); }
  float* out() { return result.data(); }
};

struct Workload {
  std::string name;
  std::vector<std::vector<std::int64_t>> shapes;
  std::function<void(Problem&)> fill;
  std::vector<int> thread_counts{1, 2};
};

/// Each program has a workloads.cpp, which says what each computes.
const std::vector<Workload>& workloads();

/// What is timed. Whatever is done in making it is not.
using Run = std::function<void()>;
using Prepare = std::function<Run(Problem&, int threads)>;

/// Registers `workload/shape/implementation/threads:N` for each shape and number of threads.
void enter(const std::string& workload, const std::string& implementation, const Prepare& prepare);

/// For an implementation with nothing to prepare.
inline void enter_plain(const std::string& workload, const std::string& implementation,
                        const std::function<void(Problem&)>& run) {
  enter(workload, implementation,
        [=](Problem& problem, int /*threads*/) { return [run, &problem] { run(problem); }; });
}

/// Records a contender's version and instruction set, to be printed with the results.
void note_version(const std::string& name, const std::string& version);

void enter_weft_products();
void enter_weft_networks();
void enter_weft_streams();
void enter_openblas();
void enter_onednn();
void enter_eigen();
void enter_libxsmm();
void enter_halide();
void enter_loops();
void add_lowering();

}  // namespace contest
