// What Weft asks of the C++ compiler beyond the standard.
#pragma once

/// The walker is hundreds of tiny functions. It is fast only if every one of them disappears.
#define WEFT_INLINE [[gnu::always_inline]] inline
#define WEFT_NOINLINE [[gnu::noinline]]
