#pragma once

#include <cstdint>
#include <string_view>

namespace kernlane {

/// What a name can tell of a framework's or a library's doings.
enum class Trait : std::uint8_t {
  Communication,   ///< A kernel or range in which ranks talk to one another.
  LibraryKernel,   ///< Its launch shape was chosen on purpose, and its caller cannot change it.
  HelperThread,    ///< A thread that works only while the thread that handed it the work waits.
  HelperOperator,  ///< An operator that such a thread runs.
  StepRange,       ///< A range that the framework puts around each step.
  Compiling,       ///< A range or operator in which the framework compiles code.
  SystemFunction,  ///< A function of the language's or CUDA's runtime, and not of the program.
  SystemLibrary,   ///< A library that holds only such functions.
  DriverLibrary,
  TeamLibrary,  ///< A runtime whose threads share loops, and wait for one another without a call that we see.
};

/// All that Kernlane knows of frameworks is the table behind this.
bool hasTrait(std::string_view name, Trait trait);

}  // namespace kernlane
