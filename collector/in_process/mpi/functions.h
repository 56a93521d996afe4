#pragma once

#include "collector/in_process/bindings/bindings.h"
#include "collector/in_process/mpi/library.h"

namespace kernlane::mpi {

/// Stands in for a function that we record, if the binding leads into the library that `findLibrary` found.
void standIn(const preload::Binding& binding);

}  // namespace kernlane::mpi
