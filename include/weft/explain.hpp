// Says where a kernel's time goes and why: `explain` estimates, and `profile` measures.
#pragma once

#include <weft/explain/explain.hpp>
#include <weft/explain/page.hpp>
#include <weft/explain/profile.hpp>
#include <weft/explain/table.hpp>
#include <weft/jit.hpp>
