// The source text of the small runtime in an export for a CPU. It checks a call, sizes or allocates
// the workspace, and runs parallel loops on OpenMP or on the caller's executor.
#pragma once

#include <string_view>

namespace weft::detail::c {

inline constexpr std::string_view checked_call = R"(#ifdef _OPENMP
#include <omp.h>
extern "C" int weft_at_fork(void (*before)(), void (*in_parent)(), void (*in_child)())
    __asm__("pthread_atfork");
#endif

namespace weft_call {
namespace {

#if defined(_OPENMP) && !defined(KMP_VERSION_MAJOR)
// A forked child has none of its parent's threads, and libgomp would wait for them for ever.
WEFT_ANY_PROCESSOR void dismiss_threads() { omp_pause_resource_all(omp_pause_soft); }

WEFT_ANY_PROCESSOR __attribute__((constructor)) void dismiss_threads_before_fork() {
  weft_at_fork(dismiss_threads, nullptr, nullptr);
}
#endif

struct Team {
  weft_threads threads;
  const weft_context* context;
  int64_t tasks;
  char* scratch;
  int64_t task_bytes;
};

// Each task starts with one share of the iterations, and then claims more.
struct Job {
  const Team* team;
  weft_loop* loop;
  const void* closure;
  int64_t extent, shares, next;

  int64_t start(int64_t share) const {
    return share * (extent / shares) + lesser(share, extent % shares);
  }

  static void run_task(void* closure, int64_t task) {
    Job& job = *static_cast<Job*>(closure);
    for (int64_t share = task; share < job.shares;
         share = __atomic_fetch_add(&job.next, 1, __ATOMIC_RELAXED)) {
      job.loop(job.closure, job.start(share), job.start(share + 1),
               job.team->scratch + task * job.team->task_bytes);
    }
  }
};

void run_loop(const weft_threads* threads, int64_t extent, weft_loop* loop, const void* closure) {
  const Team* team = reinterpret_cast<const Team*>(threads);
  const int64_t tasks = lesser(extent, team->tasks);
  Job job = {team, loop, closure, extent, tasks == 1 ? 1 : lesser(extent, 16 * tasks), tasks};
  if (team->context->execute) {
    team->context->execute(team->context->user, tasks, Job::run_task, &job);
    return;
  }
#ifdef _OPENMP
#pragma omp parallel for schedule(static) if (tasks > 1)
#endif
  for (int64_t task = 0; task < tasks; ++task) Job::run_task(&job, task);
}

int64_t task_count(const weft_kernel& kernel, const weft_context& context) {
  if (!(kernel.traits & 1)) return 1;
  if (context.threads > 0) return context.threads;
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return 1;
#endif
}

// A workspace has room to align its start, the shared part, and a part for each task.
int64_t workspace_size(const int64_t* parts, int64_t tasks) {
  int64_t total;
  if (__builtin_mul_overflow(parts[1], tasks, &total) || total > max_bytes || parts[0] > max_bytes) {
    return max_bytes;
  }
  return total + parts[0] == 0 ? 0 : total + parts[0] + 63;
}

// Checks and runs; or with `size`, only reports the workspace that the call would need.
// It is built with all the file's instructions, so it must stay out of WEFT_ANY_PROCESSOR.
template <int count>
__attribute__((noinline)) int call(const weft_kernel& kernel,
                                   const weft_tensor* const (&given)[count], size_t* size,
                                   weft_context* context) {
  weft_context own;
  if (!context) {
    __builtin_memset(&own, 0, __builtin_offsetof(weft_context, message));
    own.version = WEFT_INTERFACE_VERSION;
    context = &own;
  }
  if (context->version != WEFT_INTERFACE_VERSION) return WEFT_ERROR_VERSION;
  char* message = context->message;
  View views[count];
  weft_tensor arguments[count];
  int64_t parts[2];
  if (const int status = measure(kernel, given, views, arguments, parts, message)) return status;
  int64_t tasks = task_count(kernel, *context);
  while (!size && context->workspace && tasks > 1 &&
         uint64_t(workspace_size(parts, tasks)) > context->workspace_bytes) {
    tasks /= 2;
  }
  const int64_t bytes = workspace_size(parts, tasks);
  if (size) {
    *size = size_t(bytes);
    return WEFT_OK;
  }
  if (check_workspace(context->workspace, context->workspace_bytes, bytes, message)) {
    return WEFT_ERROR_WORKSPACE;
  }
  if (const int status = check_memory(kernel, views, context->workspace, bytes, message)) {
    return status;
  }
  void* owned = context->workspace || bytes == 0 ? nullptr : __builtin_malloc(size_t(bytes));
  char* start = static_cast<char*>(context->workspace ? context->workspace : owned);
  if (!start && bytes > 0) {
    __builtin_snprintf(message, 1024, "cannot allocate %zu bytes of scratch", size_t(bytes));
    return WEFT_ERROR_OUT_OF_MEMORY;
  }
  start += -uintptr_t(start) % 64;
  const Team team = {{run_loop}, context, tasks, start + parts[0], parts[1]};
  kernel.run(arguments, start, &team.threads);
  __builtin_free(owned);
  return WEFT_OK;
}

}  // namespace
}  // namespace weft_call
)";

}  // namespace weft::detail::c
