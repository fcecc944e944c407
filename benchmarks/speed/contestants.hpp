// Builds both sides of one race, checks that they agree, and times them.
#pragma once

#include <memory>

#include <weft/jit.hpp>

#include "speed/loops.hpp"

namespace speed {

struct Settings {
  bool is_held_to_avx2 = false;
  bool races_threads = false;  ///< Weft on all threads against Weft on one, instead of the loops
};

struct Times {
  double weft = 0;
  double peer = 0;

  double ratio() const { return peer / weft; }
};

weft::AnyPlan automatic_plan(const Pipeline& pipeline);
weft::Target target_for(const Settings& settings);

class Contestants {
 public:
  /// Runs the compiler twice. Several threads may do so at once.
  Contestants(const Pipeline& pipeline, const Settings& settings);

  /// Throws if the results differ. Requires: nothing else is running.
  Times race() const;

 private:
  Pipeline pipeline_;
  Pipeline loops_;
  Settings settings_;
  weft::RuntimeKernel kernel_;
  std::shared_ptr<void> library_;
};

}  // namespace speed
