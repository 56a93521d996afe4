#pragma once

#include <cstdint>

/// A site is a number for the calling thread's stack. The recorder is told its frames when it is first met.
namespace kernlane::inject {

/// Until this has been called, every site is 0, which is none.
void startTakingSites();

enum class NativeFrames : std::uint8_t { Always, WithoutPython, Never };

std::uint64_t currentSite(NativeFrames native);

/// Python frames that outlive their call.
struct Line;

/// The calling thread's. Null if it has none, or has kept too many.
const Line* keepLine();
/// For as long as the thread stays at its present frames, if any, its sites have that line's instead.
void workFor(const Line* line);
const Line* lineWorkedFor();

}  // namespace kernlane::inject
