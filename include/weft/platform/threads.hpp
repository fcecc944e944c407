// What a parallel loop needs of the system: the number of processors, and threads after a fork.
#pragma once

#include <version>

// Every user of `compile` parses this file. In libstdc++, the rest of <thread> is 2,500 lines of
// clocks and stop tokens, and from C++23 on it brings the streams as well.
#ifdef __GLIBCXX__
#include <bits/std_thread.h>
#else
#include <thread>
#endif

#if defined(_OPENMP) && !defined(_WIN32)
#include <omp.h>
#include <pthread.h>
#endif

namespace weft::detail::platform {

/// 0 if it is not known.
inline unsigned processor_count() { return std::thread::hardware_concurrency(); }

// Windows has no fork, and LLVM's runtime sees to this itself.
#if defined(_OPENMP) && !defined(_WIN32) && !defined(KMP_VERSION_MAJOR)
/// A forked child has none of its parent's threads, and libgomp would wait for them for ever. So
/// they are dismissed before a fork, and each process starts its own at its next parallel loop.
inline const int dismisses_threads_before_fork =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif

}  // namespace weft::detail::platform
