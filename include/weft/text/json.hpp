// Saving modules and traces as versioned JSON, and loading them. docs/formats.md has the formats.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <weft/module/module.hpp>
#include <weft/module/trace.hpp>

namespace weft {

/// Throws if the module is not valid, since it could not be loaded.
std::string to_json(const Module& module);
std::string to_json(const Trace& trace);

// These throw `Error`, with the place of the first mistake. A module is verified.
Module module_from_json(std::string_view json);
Trace trace_from_json(std::string_view json);

// A file is replaced whole, or not at all.
void save(const Module& module, const std::filesystem::path& path);
void save(const Trace& trace, const std::filesystem::path& path);

Module load_module(const std::filesystem::path& path);
Trace load_trace(const std::filesystem::path& path);

}  // namespace weft
