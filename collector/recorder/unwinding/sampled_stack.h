#pragma once

#include <string>
#include <vector>

#include "collector/shared/python/frames.h"
#include "model/records/stack_writer.h"

namespace kernlane::recorder {

/// Puts Python's frames in the place of the interpreter's own.
void mergePython(SampledStack& stack, const python::Frames& frames);

/// nvcc writes a host function with the name and the line of each kernel. It is no place in the program.
void disownKernelWrappers(SampledStack& stack);

/// For storing. Of native code that is not the user's, it keeps where a library was entered and where it got to.
StackId intern(const SampledStack& stack, CatalogBuilder& catalog);

}  // namespace kernlane::recorder
