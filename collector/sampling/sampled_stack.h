#pragma once

#include <string>
#include <vector>

#include "collector/python/frames.h"
#include "model/records/catalog.h"

namespace kernlane::recorder {

struct SampledFrame {
  std::string function;  ///< Or "[libfoo.so]" where the library has no symbol for it.
  std::string place;     ///< "file:line", or else the library's path.
  Author author = Author::System;
  enum class Part : std::uint8_t { Other, Driver, Team, Interpreter, Python } part{};
};
using SampledStack = std::vector<SampledFrame>;  ///< Outermost first, and never empty.

/// The frame that says where in the program it is.
const SampledFrame& placeOf(const SampledStack& stack);

/// Puts Python's frames in the place of the interpreter's own.
void mergePython(SampledStack& stack, const python::Frames& frames);

/// nvcc writes a host function with the name and the line of each kernel. It is no place in the program.
void disownKernelWrappers(SampledStack& stack);

/// For storing. Of native code that is not the user's, it keeps where a library was entered and where it got to.
StackId intern(const SampledStack& stack, CatalogBuilder& catalog);

}  // namespace kernlane::recorder
