// Draws a whole program: its target, its options, its stages and their schedule.
#include <vector>

#include "fuzz/generate.hpp"

namespace fuzz {
namespace {

/// Computes some scans in a loop of their last reader, and stores them outside it.
void slide_scans(Program& program, Random& random) {
  for (int scan = 0; scan < std::ssize(program.stages); ++scan) {
    const std::vector<int> readers = readers_of(program, scan);
    if (program.stages[scan].kind != Stage::Kind::scan || readers.empty() || random.one_in(3)) {
      continue;
    }
    const StageChoice host{readers.back()};
    if (random.one_in(2)) {  // With fewer other calls, more of these programs are accepted.
      program.attempts.clear();
      program.attempts.push_back({Primitive::split, host, {}, {0}, {random.between(1, 4)}});
    }
    program.attempts.push_back({Primitive::compute_at, {scan}, host, {random.below(2)}});
    Attempt store{random.pick({Primitive::store_root, Primitive::store_at}), {scan}, host, {0}};
    store.needs_previous = true;
    program.attempts.push_back(store);
  }
}

}  // namespace

std::vector<int> readers_of(const Program& program, int stage) {
  std::vector<int> readers;
  for (int i = 0; i < std::ssize(program.stages); ++i) {
    bool reads = false;
    for_each_node(program.stages[i], [&](const Node& node) {
      reads = reads || (node.reads() && node.number == stage);
    });
    if (reads) {
      readers.push_back(i);
    }
  }
  return readers;
}

Program random_program(std::uint64_t seed) {
  namespace cpu = weft::cpu;
  Random random(seed);
  Program program;
  program.seed = seed;
  program.target = random.pick({cpu::avx2(), cpu::avx2(), cpu::avx2(), cpu::sse2(), cpu::sse4(),
                                cpu::neon(), cpu::avx512(), cpu::avx512_vbmi(), cpu::generic()});
  for (const auto& each : weft::detail::lowering_switches) {
    bool& is_on = program.options.*each.field;
    is_on = is_on != random.one_in(8);
  }
  if (is_gpu_seed(seed)) {
    program.target = random.one_in(8) ? weft::gpu::cuda(75) : weft::gpu::cuda(90);
    program.options.profile_loops = false;
  }
  program.dims = {{random.pick({0, 1, 2, 2, 3, 3, 4, 4, 5, 5, 8, 9}), random.one_in(3)},
                  {random.pick({0, 1, 3, 4, 5, 7, 8, 8, 9, 12, 13, 16, 17, 19}), random.one_in(3)}};
  program.n_is_one = random.one_in(2);
  program.has_special_values = random.one_in(8);
  // An infinity can become a huge number, which an FMA would round otherwise.
  program.target.has_fma = program.target.has_fma && !program.has_special_values;
  program.gap = random.pick({0, 0, 1, 3});
  const Purposes purposes = add_random_stages(program, random);
  add_random_attempts(program, purposes, random);
  slide_scans(program, random);
  return program;
}

}  // namespace fuzz
