#pragma once

#include <string_view>

/// The recorder's settings are copied from the environment as a library loads, since a program may clear its
/// environment later, or write its title over it.
namespace kernlane::wire {

/// Sets the clock too. Code that may run before this library's constructors must call it first.
void readSettings();

/// Empty if there is no recorder.
std::string_view socketPath();

/// Whether kExtrasVariable holds this word.
bool wantsExtra(std::string_view word);

}  // namespace kernlane::wire
