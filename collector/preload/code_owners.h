#pragma once

#include <cstdint>

namespace kernlane::preload {

enum class CodeOwner : std::uint8_t { Program, Driver, Profiler };

/// Everything is the program's until CUDA starts.
CodeOwner ownerOf(const void* code);

/// Exported as kernlaneNoteCode, for the injected library.
using NoteCode = void(std::uintptr_t begin, std::uintptr_t end, CodeOwner owner);

}  // namespace kernlane::preload
