#include "model/import/chrome/dialects.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include <charconv>

namespace kernlane {
namespace {

/// The number that follows `marker` in `text`.
std::optional<std::uint32_t> numberAfter(std::string_view marker, std::string_view text) {
  const std::size_t at = text.find(marker);
  if (at == std::string_view::npos) return std::nullopt;
  std::uint32_t number = 0;
  const auto result = std::from_chars(text.data() + at + marker.size(), text.data() + text.size(), number);
  return result.ec == std::errc() ? std::optional(number) : std::nullopt;
}

/// "cudaMalloc", "cuInit" or "hipFree", and not a kernel such as "cutlass_gemm".
bool isCallName(std::string_view name) {
  return std::ranges::any_of(std::array{"cuda", "cu", "hip"}, [name](const char* prefix) {
    std::string_view rest = name;
    return absl::ConsumePrefix(&rest, prefix) && !rest.empty() && absl::ascii_isupper(rest.front());
  });
}

/// From XLA's "regs:32 grid:8,1,1 ...".
std::string detailOf(std::string_view details, std::string_view key) {
  for (std::string_view item : absl::StrSplit(details, ' ')) {
    if (absl::ConsumePrefix(&item, key) && absl::ConsumePrefix(&item, ":")) return std::string(item);
  }
  return {};
}

std::string capitalised(std::string word) {
  if (!word.empty()) word.front() = absl::ascii_toupper(word.front());
  return word;
}

}  // namespace

const JsonRecord* Dialects::translate(const JsonRecord& record) {
  const std::string_view process = rows_.processName(record);
  const bool isOnnxRuntimeWork = !record.text("grid_x", true).empty();
  // TensorFlow 1 has a row for the CPU's scheduling of a device's operators too, under the name of its job.
  const bool isXlaDevice = (process.find("/device:GPU:") != std::string_view::npos || process.starts_with("/gpu:")) &&
                           !process.starts_with("/job:") && !process.ends_with(" Tensors");
  const bool isRocprofs = !record.text("DurationNs", true).empty();
  const bool isAutogradWork = record.text("pid") == "CUDA functions";
  const bool isXlaCall = !record.text("correlation_id", true).empty();
  const bool isCall = isCallName(record.text("name"));
  const bool isRange = process == "Markers and Ranges" || !record.text("step_num", true).empty();
  if (!(isOnnxRuntimeWork || isXlaDevice || isRocprofs || isAutogradWork || isXlaCall || isCall || isRange))
    return &record;

  record_ = record;
  if (isXlaCall) record_.set("correlation", std::string(record.text("correlation_id", true)), true);
  if (isXlaDevice) return translateXlaWork(process) ? &record_ : nullptr;
  if (isAutogradWork) return translateAutogradWork() ? &record_ : nullptr;
  if (isRocprofs) {
    record_.set("dur", fmt::format("{}e-3", record.text("DurationNs", true)));
    // Its own pid is that of a row, such as all calls or all ranges.
    if (const std::string_view pid = record.text("pid", true); !pid.empty()) record_.set("pid", std::string(pid));
  }
  if (isOnnxRuntimeWork) {
    translateOnnxRuntimeWork();
  } else if (isRocprofs && process.starts_with("GPU Barriers")) {
    unread_.add("barrier packets");
    return nullptr;
  } else if (isRocprofs && (process.starts_with("GPU") || process == "COPY")) {
    translateRocprofWork(numberAfter("GPU", process));
  } else if (isXlaCall || isCall) {
    if (!isCall) translateXlaCall();
    const std::string_view name = record_.text("name");
    record_.set("cat", name.starts_with("cu") && !name.starts_with("cuda") ? "cuda_driver" : "cuda_runtime");
  } else if (isRange) {
    record_.set("cat", "user_annotation");
  }
  return &record_;
}

void Dialects::makeGpuWork(const char* category, std::int64_t device) {
  record_.set("cat", category);
  record_.set("device", std::to_string(device), true);
}

bool Dialects::translateXlaWork(std::string_view process) {
  const std::string_view row = rows_.threadName(record_);
  const bool isTensorFlow1 = process.ends_with(" Compute");
  const std::optional<std::uint32_t> stream =
      isTensorFlow1 ? numberAfter("/stream:", process) : numberAfter("Stream #", row);
  if (!stream && (isTensorFlow1 || !row.empty())) {
    unread_.add("events on a GPU's rows that are not streams");
    return false;
  }
  if (stream) record_.set("stream", std::to_string(*stream), true);
  const std::string name(record_.text("name"));
  const std::string copy(record_.text("memcpy_details", true));
  const std::string fill(record_.text("memset_details", true));
  const std::string launch(record_.text("kernel_details", true));
  const bool isCopy = !copy.empty() || (launch.empty() && absl::StartsWithIgnoreCase(name, "memcpy"));
  const bool isFill = !fill.empty() || (launch.empty() && absl::StartsWithIgnoreCase(name, "memset"));
  makeGpuWork(isCopy   ? "gpu_memcpy"
              : isFill ? "gpu_memset"
                       : "kernel",
              numberAfter("GPU:", process).value_or(numberAfter("gpu:", process).value_or(0)));
  record_.set("bytes", isFill ? detailOf(fill, "num_bytes") : detailOf(copy, "size"), true);
  if (const std::string source = detailOf(copy, "kind_src"); !source.empty())
    record_.set("name",
                fmt::format("{} ({} -> {})", name, capitalised(source), capitalised(detailOf(copy, "kind_dst"))));
  record_.set("grid", detailOf(launch, "grid"), true);
  record_.set("block", detailOf(launch, "block"), true);
  record_.set("registers per thread", detailOf(launch, "regs"), true);
  record_.set("shared memory",
              std::to_string(std::uint64_t{numberAfter("static_shared:", launch).value_or(0)} +
                             numberAfter("dynamic_shared:", launch).value_or(0)),
              true);
  return true;
}

/// XLA names a driver call after the work that it issued.
void Dialects::translateXlaCall() {
  constexpr std::pair<const char*, const char*> kCalls[] = {{"memcpy_details", "cuMemcpy"},
                                                            {"memset_details", "cuMemsetD8"},
                                                            {"memalloc_details", "cuMemAlloc"},
                                                            {"memfree_details", "cuMemFree"}};
  std::string name = "cuLaunchKernel";
  for (const auto& [key, call] : kCalls) {
    if (const std::string_view details = record_.text(key, true); !details.empty())
      name = call + std::string(detailOf(details, "async") == "1" ? "Async" : "");
  }
  record_.set("name", name);
}

void Dialects::translateOnnxRuntimeWork() {
  const std::string_view name = record_.text("name");
  const bool isShaped = record_.number("grid_x", true).value_or(-1) > 0;
  makeGpuWork(isShaped || !absl::StrContainsIgnoreCase(name, "mem") ? "kernel"
              : absl::StrContainsIgnoreCase(name, "memset")         ? "gpu_memset"
                                                                    : "gpu_memcpy",
              0);
  if (!isShaped) return;
  for (const std::string shape : {"grid", "block"}) {
    record_.set(shape,
                fmt::format("{},{},{}", record_.text(shape + "_x", true), record_.text(shape + "_y", true),
                            record_.text(shape + "_z", true)),
                true);
  }
}

/// Without a device, it is on the row of copies.
void Dialects::translateRocprofWork(std::optional<std::uint32_t> device) {
  const bool isFill = record_.text("name").starts_with("Fill");
  makeGpuWork(device   ? "kernel"
              : isFill ? "gpu_memset"
                       : "gpu_memcpy",
              device ? std::int64_t{*device} : record_.number("dev-id", true).value_or(0));
}

/// Each is an operator's time between two CUDA events, and its children lie within it.
bool Dialects::translateAutogradWork() {
  const std::optional<Time> start = record_.number("ts", false, 3);
  const Duration length = record_.number("dur", false, 3).value_or(0);
  Time& reach = autogradReach_.try_emplace(std::string(record_.text("tid")), -kTimeLimit).first->second;
  if (start && isValidTime(*start) && isValidTime(length)) {
    if (*start + length <= reach) {
      unread_.add("operators' GPU time within another's");
      return false;
    }
    reach = *start + length;
  }
  makeGpuWork("kernel", record_.number("tid").value_or(0));
  record_.set("stream", "0", true);
  return true;
}

void Dialects::addWarnings(RunInfo& run) const {
  if (autogradReach_.empty()) return;
  run.warn(
      "This profiler times whole operators, not kernels, so the GPU's idle time within each counts as work. "
      "torch.profiler records the kernels.");
}

}  // namespace kernlane
