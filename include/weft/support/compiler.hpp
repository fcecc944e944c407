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
// huge function that results, so there each statement stays a function. g++ inlines the statements
// through WEFT_FLATTEN, which copies each once, where forcing them would copy each at every level.
// It does not tell us about UBSan, so it is asked to skip the walker's own references.
#ifdef WEFT_DEBUGGING
#define WEFT_INLINE inline
#define WEFT_STATEMENT WEFT_NOINLINE WEFT_KEEP_ACCESSES
#elif defined(__clang__)
#define WEFT_INLINE [[gnu::always_inline]] inline
#define WEFT_STATEMENT WEFT_INLINE
#else
#define WEFT_INLINE \
  [[gnu::always_inline, gnu::no_sanitize("null,alignment,object-size,pointer-overflow")]] inline
#define WEFT_STATEMENT inline
#endif

// Between these two, float arithmetic is done as it is written, whatever flags the user gives.
// Lowering depends on that: `x + 2²³ - 2²³` rounds x, and -ffast-math would make it x.
//
// g++ inlines no function that has other flags unless it is forced to. So its pragma is given only
// where a flag calls for it. A kernel is then flattened, and does without xsimd, whose functions
// would stay calls even so.
#if defined(__clang__)
#define WEFT_IEEE_BEGIN \
  _Pragma("float_control(precise, on, push)") _Pragma("clang fp contract(off)")
#define WEFT_IEEE_END _Pragma("float_control(pop)")
#define WEFT_FLATTEN
#elif defined(__GCC_IEC_559) && __GCC_IEC_559 == 0
#define WEFT_IEEE_BEGIN                                                                    \
  _Pragma("GCC push_options")                                                              \
      _Pragma("GCC optimize(\"no-unsafe-math-optimizations,no-associative-math\")")        \
          _Pragma("GCC optimize(\"no-reciprocal-math,no-finite-math-only,signed-zeros\")") \
              _Pragma("GCC optimize(\"fp-contract=off,no-allow-store-data-races\")")
#define WEFT_IEEE_END _Pragma("GCC pop_options")
#define WEFT_FLATTEN [[gnu::flatten]]
#define WEFT_HAS_OWN_FLAGS
#else
#define WEFT_IEEE_BEGIN
#define WEFT_IEEE_END
#define WEFT_FLATTEN [[gnu::flatten]]
#endif

// Two of g++'s optimisations touch memory that a loop does not. Predictive commoning writes old
// values back between the loop's own stores, where another thread may be writing. And before
// version 14, guarded loads can become a blend that reads a whole vector, past the end of an array.
// A third takes an address that g++ itself has based on 0 for a null pointer, and drops the stores
// after it.
#if defined(__clang__)
#define WEFT_KEEP_ACCESSES
#elif defined(__AVX512F__) && __GNUC__ < 14
#define WEFT_KEEP_ACCESSES                                                    \
  [[gnu::optimize("no-predictive-commoning", "no-delete-null-pointer-checks", \
                  "no-tree-loop-if-convert")]]
#else
#define WEFT_KEEP_ACCESSES \
  [[gnu::optimize("no-predictive-commoning", "no-delete-null-pointer-checks")]]
#endif

// Stands before a loop that the compiler should not unroll.
#ifdef __NVCC__
#define WEFT_STAY_ROLLED
#else
#define WEFT_STAY_ROLLED _Pragma("GCC unroll 1")
#endif

// Stands before a loop that mostly has a constant count of up to four. At -O2, g++ leaves it a
// loop.
#if defined(__clang__) || defined(__NVCC__) || defined(WEFT_DEBUGGING)
#define WEFT_UNROLL_FOUR
#else
#define WEFT_UNROLL_FOUR _Pragma("GCC unroll 4")
#endif

// Marks a function that the walker's statements are inlined into.
#define WEFT_KERNEL WEFT_NOINLINE WEFT_FLATTEN WEFT_KEEP_ACCESSES
