#include "collector/recorder/job/injection.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include <ranges>

#include "collector/shared/wire/protocol.h"

namespace kernlane::recorder {
namespace {

/// The user's own value of a list variable, then ours.
std::string appended(const std::map<std::string, std::string>& given, const char* variable, const std::string& ours) {
  const char* theirs = given.contains(variable) ? given.at(variable).c_str() : std::getenv(variable);
  return theirs != nullptr && *theirs != '\0' ? fmt::format("{}:{}", theirs, ours) : ours;
}

std::string extrasOf(const RecordOptions& options) {
  using enum RecordOptions::Operators;
  const std::pair<bool, const char*> extras[] = {{options.unifiedMemory, "unified "},
                                                 {options.power, "power "},
                                                 {options.callStacks, "stacks "},
                                                 {options.python, "python "},
                                                 {options.tensorMemory, "tensors "},
                                                 {options.operators != None, "operators "},
                                                 {options.operators == Shapes, "shapes "},
                                                 {options.paused, "paused "},
                                                 {options.sourceLines, "lines "},
                                                 {options.mpi, "mpi "},
                                                 {options.waits, "waits "}};
  std::string words;
  for (const auto& [isWanted, word] : extras) words += isWanted ? word : "";
  return words;
}

}  // namespace

Injection::Injection(const RecordOptions& options, const std::string& socketName) {
  const std::filesystem::path inject = options.libraries / "libkernlane-inject.so";
  if (!std::filesystem::exists(inject)) throw Error("the collector {} is missing: reinstall Kernlane", inject.string());
  variables_ = {
      {"CUDA_INJECTION64_PATH", inject},
      {"NVTX_INJECTION64_PATH", options.libraries / "libkernlane-nvtx.so"},
      {wire::kCollectorVariable, inject},
      {wire::kSocketVariable, socketName},
      {wire::kApiVariable, options.api},
      {wire::kCaptureVariable, options.captureRange},
      {wire::kExtrasVariable, extrasOf(options)},
      {wire::kClockVariable, std::to_string(wire::clockOffset + wire::timeNamespaceShift())},
  };
  // The last value for a name counts, but never in place of ours.
  for (const std::string& entry : std::views::reverse(options.environment))
    variables_.emplace(entry.substr(0, entry.find('=')), entry.substr(entry.find('=') + 1));
  if (options.delay > 0 || options.duration) {
    const Time from = wire::now() + options.delay;
    window_ = {from, options.duration ? from + *options.duration : kTimeLimit};
    variables_[wire::kWindowVariable] = fmt::format("{} {}", window_.begin, window_.end);
  }
  if (options.openMp) variables_["OMP_TOOL_LIBRARIES"] = appended(variables_, "OMP_TOOL_LIBRARIES", inject);
  if (options.gpuSampling) variables_[wire::kGpuSamplingVariable] = std::to_string(kSecond / options.gpuFrequency);
  if (options.lineBuffered) variables_[wire::kLineBufferVariable] = variables_["PYTHONUNBUFFERED"] = "1";
  preload(options.libraries);
}

void Injection::preload(const std::filesystem::path& folder) {
  std::filesystem::path library = folder;
  // LD_PRELOAD splits at spaces and colons, expands dollar signs, and has no way to quote any of them.
  if (folder.string().find_first_of(" :$") != std::string::npos) {
    libraryFolder_ = FileDescriptor(open(folder.c_str(), O_PATH | O_CLOEXEC));
    library = fmt::format("/proc/{}/fd/{}", getpid(), libraryFolder_.get());
  }
  // Only glibc's loader expands $PLATFORM, under each of whose values lies a link to the library. So another loader,
  // such as musl's, finds no file and passes over it, where it would have refused to start the program.
  const auto hasLink = [&](const char* platform) { return std::filesystem::exists(folder / platform); };
  if (getauxval(AT_PLATFORM) != 0 && std::ranges::all_of(cpu::kPlatformNames, hasLink)) library /= "$PLATFORM";
  variables_["LD_PRELOAD"] = appended(variables_, "LD_PRELOAD", library / "libkernlane-preload.so");
  // A program built with AddressSanitizer refuses to start behind any preloaded library.
  variables_["ASAN_OPTIONS"] = appended(variables_, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace kernlane::recorder
