// Shared libraries that are loaded as the program runs.
#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#endif

#include <weft/platform/system.hpp>

namespace weft::detail::platform {

/// The first bytes of an object file or a shared library.
inline constexpr std::string_view elf_magic = "\177ELF";

#ifdef __linux__

/// Null if it fails, and `library_error` then says why.
inline void* open_library(const std::string& name) {
  return dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
}

inline std::string library_error() { return dlerror(); }
inline void* find_symbol(void* library, const char* name) { return dlsym(library, name); }
inline void close_library(void* library) { dlclose(library); }

/// The table of sections comes last.
inline bool is_whole_library(std::string_view bytes) {
  ElfW(Ehdr) header{};
  if (bytes.size() < sizeof(header) || !bytes.starts_with(elf_magic)) {
    return false;
  }
  std::memcpy(&header, bytes.data(), sizeof(header));
  return header.e_shoff <= bytes.size() &&
         std::size_t{header.e_shnum} * header.e_shentsize <= bytes.size() - header.e_shoff;
}

#else

inline void* open_library(const std::string& /*name*/) { return nullptr; }
inline std::string library_error() { return not_supported().message(); }
inline void* find_symbol(void* /*library*/, const char* /*name*/) { return nullptr; }
inline void close_library(void* /*library*/) {}
inline bool is_whole_library(std::string_view /*bytes*/) { return false; }

#endif

}  // namespace weft::detail::platform
