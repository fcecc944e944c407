// What Weft asks of the C++ compiler beyond the standard.
#pragma once

#if __cplusplus < 202002L
#error "Weft needs C++20: compile with -std=c++20"
#endif

#if !defined(__OPTIMIZE__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define WEFT_DEBUGGING
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) || \
    __has_feature(undefined_behavior_sanitizer)
#define WEFT_DEBUGGING
#endif
#endif

// Marks the definition of a run-time entry point, in a file named *.ipp. Such files are included
// everywhere by default, and in one place with WEFT_SEPARATE_COMPILATION.
#ifdef WEFT_SEPARATE_COMPILATION
#define WEFT_API
#else
#define WEFT_API inline
#endif

#define WEFT_NOINLINE [[gnu::noinline]]
#define WEFT_COLD [[gnu::cold, gnu::noinline]]

// The walker is hundreds of tiny functions, and is fast only if every one of them disappears. A
// debugging build cannot optimise their temporaries away, and would take minutes to compile the one
// huge function that results, so there each statement stays a function. g++ does not tell us about
// UBSan, so it is asked to skip the walker's own references.
#ifdef WEFT_DEBUGGING
#define WEFT_INLINE inline
#define WEFT_STATEMENT WEFT_NOINLINE
#elif defined(__clang__)
#define WEFT_INLINE [[gnu::always_inline]] inline
#define WEFT_STATEMENT WEFT_INLINE
#else
#define WEFT_INLINE \
  [[gnu::always_inline, gnu::no_sanitize("null,alignment,object-size,pointer-overflow")]] inline
#define WEFT_STATEMENT WEFT_INLINE
#endif
