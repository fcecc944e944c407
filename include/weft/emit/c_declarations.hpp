// The source text of version 1 of the C interface, which goes into emitted headers and sources.
// abi/c_interface.hpp mirrors it.
#pragma once

#include <string>
#include <string_view>

#include <weft/abi/c_interface.hpp>

namespace weft::detail::c {

/// Such as `WEFT_FLOAT32`.
inline std::string type_constant(Type type) {
  std::string name = "WEFT_";
  for (const char each : std::string_view(description_of(stored_type(type)).key)) {
    name += each >= 'a' ? static_cast<char>(each - 'a' + 'A') : each;
  }
  return name;
}

/// What callers see.
inline constexpr std::string_view public_declarations = R"(#ifndef WEFT_INTERFACE_VERSION
#define WEFT_INTERFACE_VERSION 1

/* A 16-bit float is passed as the uint16_t of its bits. */
enum weft_type {
  WEFT_BOOL = 1, WEFT_INT32, WEFT_INT64, WEFT_FLOAT32, WEFT_FLOAT64, WEFT_INT8, WEFT_INT16,
  WEFT_UINT8, WEFT_UINT16, WEFT_UINT32, WEFT_UINT64, WEFT_FLOAT16, WEFT_BFLOAT16
};

enum weft_status {
  WEFT_OK,
  WEFT_ERROR_VERSION,      /* The context is of another version of this interface. */
  WEFT_ERROR_TYPE,         /* A tensor is missing, or has the wrong element type. */
  WEFT_ERROR_SHAPE,        /* A rank, an extent or a dim is wrong. */
  WEFT_ERROR_LAYOUT,       /* A stride or a pointer is wrong, or an output overlaps something. */
  WEFT_ERROR_WORKSPACE,    /* The workspace is too small. */
  WEFT_ERROR_OUT_OF_MEMORY
};

typedef struct weft_tensor {
  const void* data; /* An output is written through it all the same. */
  int32_t type; /* An enum weft_type */
  int32_t rank;
  const int64_t* extents;
  const int64_t* strides; /* In elements; or null for dense and row-major */
} weft_tensor;

/* Start from WEFT_CONTEXT_INIT. Calls that run at the same time need one each. */
typedef struct weft_context {
  int32_t version;
  int32_t threads; /* The most tasks in a parallel loop; 0 for as many as OpenMP has threads */
  void* workspace; /* Null to let the call allocate */
  size_t workspace_bytes;
  /* Calls task(closure, i) for each i below count, and returns when all are done. Null for OpenMP. */
  void (*execute)(void* user, int64_t count, void (*task)(void* closure, int64_t i), void* closure);
  void* user;
  char message[1024]; /* Why the last call failed */
} weft_context;

#define WEFT_CONTEXT_INIT {WEFT_INTERFACE_VERSION, 0, NULL, 0, NULL, NULL, {0}}
#endif

/* A status: this processor lacks instructions with which the function was built. It stands apart,
 * since an older header may have declared the others. */
#define WEFT_ERROR_PROCESSOR 7
)";

/// What callers of a function for a GPU see besides.
inline constexpr std::string_view cuda_declarations = R"(
#ifndef WEFT_CUDA_INTERFACE_VERSION
#define WEFT_CUDA_INTERFACE_VERSION 1

enum { WEFT_ERROR_DEVICE = 64 }; /* A status: CUDA has reported an error. */

/* Start from WEFT_CUDA_CONTEXT_INIT. The data of tensors and the workspace are device memory. A call
 * queues its work on the stream, and does not wait for it. */
typedef struct weft_cuda_context {
  int32_t version;
  void* stream; /* A cudaStream_t; null for the default one */
  void* workspace; /* Null to let the call allocate */
  size_t workspace_bytes;
  char message[1024]; /* Why the last call failed */
} weft_cuda_context;

#define WEFT_CUDA_CONTEXT_INIT {WEFT_CUDA_INTERFACE_VERSION, NULL, NULL, 0, {0}}
#endif
)";

inline constexpr std::string_view parameter_declaration = R"(struct weft_parameter {
  const char* name;
  int32_t kind;  // 0 for an input, 1 for an output, 2 for a scalar, 3 for a dim, 4 for an inout
  int32_t type;
  int32_t rank;
  int32_t has_free_last_stride;
  int64_t alignment;  // Of the pointer, in bytes
  int64_t offset;     // From the pointer to the first element, in elements
};

)";

/// What the library needs besides to load a function.
inline constexpr std::string_view loader_declarations =
    R"(typedef void weft_loop(const void* closure, int64_t begin, int64_t end, char* scratch);

struct weft_threads {
  void (*run)(const weft_threads* self, int64_t extent, weft_loop* loop, const void* closure);
};

struct weft_kernel {
  int32_t version;
  int32_t vector_bytes;
  int32_t features;
  int32_t traits;  // 1 if it has a parallel loop, plus 2 if it assumes no aliasing
  int32_t parameter_count;
  const weft_parameter* parameters;
  int (*measure)(const weft_tensor* arguments, int64_t* bytes, char* message);
  void (*run)(const weft_tensor* arguments, char* workspace, const weft_threads* threads);
};
)";

/// An entry of the table that the JIT fills in.
inline constexpr std::string_view external_declaration = R"(struct weft_external {
  void (*function)(const void* object, const weft_tensor* arguments);
  const void* object;
};

)";

}  // namespace weft::detail::c
