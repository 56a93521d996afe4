#pragma once

#include <cstdint>

/// What a driver would do to libcupti, for a test program to do to its double.
namespace fake {

/// Records a cudaLaunchKernel and its kernel. One that hangs never gets its times.
/// As CUPTI does, it reads the wall clock, unless CUPTI_CLOCK has the number of another.
std::uint64_t now();
void launch(const char* kernel, bool hangs = false);
void synchronise(bool hangs = false);
void dropRecords(std::size_t count);
void callProfilerApi(bool start);
/// What torch.profiler does: it takes the buffers for itself.
void takeOver();
/// A call that only asks a question.
void getDevice();
void createContext();
bool callsBackOnLaunches();
void loadModule(const char* cubin);

}  // namespace fake
