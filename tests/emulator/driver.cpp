// The CUDA driver's interface to the emulated GPU, which has compute capability 9.0. All work is
// done by the time that it has been queued.
#include <cstdlib>
#include <cstring>
#include <list>
#include <string>

#include <dlfcn.h>

#include <weft/support/files.hpp>

#include "emulator/machine.hpp"

namespace {

using emulator::Status;
using emulator::success;

struct LoadedKernel {
  void* function;
  emulator::Entry entry;
};

struct LoadedLibrary {
  void* handle = nullptr;
  std::list<LoadedKernel> kernels;
  weft::detail::TemporaryDirectory directory{weft::detail::system_temporary_directory()};
};

int primary_context = 0;
int only_pool = 0;
thread_local void* current_context = nullptr;

template <class T>
Status give(T* to, const std::type_identity_t<T>& value) {
  *to = value;
  return success;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
extern "C" {

/// The stream of the latest launch, for tests to see.
void* weft_emulated_stream = nullptr;

/// How often a kernel has been granted shared memory.
int weft_emulated_grants = 0;

int weft_emulated_launches = 0;

Status cuInit(unsigned /*flags*/) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && *visible == '\0' ? emulator::no_device : success;
}

Status cuGetErrorString(Status status, const char** text) { return give(text, describe(status)); }
Status cuDriverGetVersion(int* version) { return give(version, 13'000); }
Status cuDeviceGetCount(int* count) { return give(count, 1); }
Status cuDeviceGet(int* device, int number) { return give(device, number); }

Status cuDeviceGetName(char* name, int size, int /*device*/) {
  std::strncpy(name, "emulator", size);
  return success;
}

Status cuDeviceGetAttribute(int* value, int which, int /*device*/) {
  *value = emulator::attribute(which);
  return *value < 0 ? emulator::invalid_value : success;
}

Status cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  return give(context, &primary_context);
}
Status cuCtxGetCurrent(void** context) { return give(context, current_context); }
Status cuCtxSetCurrent(void* context) { return give(&current_context, context); }
Status cuCtxSynchronize() {
  return current_context == nullptr ? emulator::invalid_context : success;
}
Status cuCtxGetDevice(int* device) {
  return current_context == nullptr ? emulator::invalid_context : give(device, 0);
}
Status cuStreamSynchronize(void* /*stream*/) { return cuCtxSynchronize(); }
Status cuStreamCreate(void** stream, unsigned /*flags*/) { return emulator::allocate(stream, 1); }
Status cuStreamDestroy_v2(void* stream) { return emulator::release(stream); }

Status cuMemAlloc_v2(void** memory, std::size_t bytes) {
  return current_context == nullptr ? emulator::invalid_context : emulator::allocate(memory, bytes);
}

Status cuMemFree_v2(void* memory) { return emulator::release(memory); }
Status cuMemPoolCreate(void** pool, const void* /*properties*/) { return give(pool, &only_pool); }
Status cuMemPoolSetAttribute(void* /*pool*/, int /*which*/, void* /*value*/) { return success; }
Status cuMemAllocFromPoolAsync(void** memory, std::size_t bytes, void* pool, void* /*stream*/) {
  return pool == &only_pool ? cuMemAlloc_v2(memory, bytes) : emulator::invalid_value;
}
Status cuMemFreeAsync(void* memory, void* /*stream*/) {
  return current_context == nullptr ? emulator::invalid_context : emulator::release(memory);
}

Status cuMemcpyAsync(void* to, const void* from, std::size_t bytes, void* /*stream*/) {
  std::memcpy(to, from, bytes);
  return cuCtxSynchronize();
}

Status cuPointerGetAttribute(void** value, int which, void* pointer) {
  return which == 3 && emulator::is_on_device(pointer) ? give(value, pointer)
                                                       : emulator::invalid_value;
}

Status cuLibraryLoadData(LoadedLibrary** library, const char* code, int* /*jit_options*/,
                         void** /*jit_values*/, unsigned /*jit_count*/, int* /*options*/,
                         void** /*values*/, unsigned /*count*/) {
  char* space = nullptr;
  const std::size_t size = std::strtoull(code, &space, 10);
  *library = new LoadedLibrary;
  const std::string path = (*library)->directory.path() / "kernels.so";
  weft::detail::write_file(path, std::string(space + 1, size));
  (*library)->handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  return (*library)->handle == nullptr ? emulator::invalid_value : success;
}

Status cuLibraryUnload(LoadedLibrary* library) {
  for (const LoadedKernel& kernel : library->kernels) {
    emulator::grant_shared(kernel.function, 0);
  }
  dlclose(library->handle);
  delete library;
  return success;
}

Status cuLibraryGetKernel(LoadedKernel** kernel, LoadedLibrary* library, const char* name) {
  const void* entry = dlsym(library->handle, (name + std::string("_entry")).c_str());
  if (entry == nullptr) {
    return emulator::not_found;
  }
  library->kernels.push_back(
      {dlsym(library->handle, name), *static_cast<const emulator::Entry*>(entry)});
  return give(kernel, &library->kernels.back());
}

Status cuKernelSetAttribute(int which, int value, LoadedKernel* kernel, int /*device*/) {
  ++weft_emulated_grants;
  return which == 8 ? emulator::grant_shared(kernel->function, value) : emulator::invalid_value;
}

Status cuLaunchKernel(LoadedKernel* kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                      unsigned threads_x, unsigned threads_y, unsigned threads_z,
                      unsigned shared_bytes, void* stream, void** arguments, void** /*extra*/) {
  if (current_context == nullptr) {
    return emulator::invalid_context;
  }
  weft_emulated_stream = stream;
  ++weft_emulated_launches;
  return emulator::launch(kernel->entry, kernel->function, {blocks_x, blocks_y, blocks_z},
                          {threads_x, threads_y, threads_z}, shared_bytes, arguments);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
