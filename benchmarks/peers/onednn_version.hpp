// Says which oneDNN was loaded.
#pragma once

#include <string>

#include <dnnl.hpp>
#include <dnnl_debug.h>

namespace contest {

inline std::string onednn_version() {
  const dnnl::version_t& version = *dnnl::version();
  return std::to_string(version.major) + '.' + std::to_string(version.minor) + '.' +
         std::to_string(version.patch) + "; " + dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
}

}  // namespace contest
