#pragma once

// All that the collector knows about a processor lies in one header, which defines the namespace kernlane::cpu.
#if defined(__x86_64__)
#include "collector/shared/platform/x86_64.h"
#else
#error "The collector has no support for this processor: write a header like x86_64.h, and include it here."
#endif
