#include "collector/sampling/cpu_sampler.h"

#include <fmt/format.h>

#include <csignal>

#include "model/records/units.h"

namespace kernlane::recorder {
namespace {

constexpr std::size_t kMostWaiting = 8000;  // 256 MiB
constexpr int kInstructionPointer = 16;

bool isGone(int pid) { return kill(pid, 0) != 0 && errno == ESRCH; }

}  // namespace

void CpuSampler::attach(int pid, Mapping<wire::Samples> timerSamples) {
  poll();  // what the image before an exec left
  timerSamples_[pid] = std::move(timerSamples);
}

CpuSampler::Modules CpuSampler::modulesFor(int pid, const wire::StackSample& sample) {
  KnownMaps& known = maps_[pid];
  const std::uint64_t address = sample.registers[kInstructionPointer];
  const bool isMapped = known.modules && std::ranges::any_of(*known.modules, [&](const procfs::Module& module) {
                          return address >= module.start && address < module.end;
                        });
  const Time now = wire::now();
  if (now - known.readAt > (isMapped ? 250 * kMillisecond : 2 * kMillisecond)) {
    std::vector<procfs::Module> modules = procfs::modulesOf(pid);
    if (!modules.empty() || !known.modules)
      known.modules = std::make_shared<const std::vector<procfs::Module>>(std::move(modules));
    known.readAt = now;
  }
  return known.modules;
}

void CpuSampler::take(int pid, const wire::StackSample& sample) {
  if (waiting_.size() >= kMostWaiting) {
    ++dropped_;
    return;
  }
  // The program can still write to its own samples, so the copy is what gets checked.
  wire::StackSample& copy = waiting_.emplace_back(pid, modulesFor(pid, sample), sample).sample;
  copy.stackSize = std::min<std::size_t>(copy.stackSize, sizeof copy.stack);
  if (copy.time <= 0 || !isValidTime(copy.time) || copy.weight <= 0 || copy.weight > 10 * kSecond) waiting_.pop_back();
}

void CpuSampler::poll() {
  if (perf_) perf_->drain([this](int pid, const wire::StackSample& sample) { take(pid, sample); });
  std::erase_if(timerSamples_, [this](const auto& entry) {
    const auto& [pid, samples] = entry;
    const bool isLastLook = isGone(pid);
    for (std::size_t slot = 0; slot < wire::kSampleSlots; ++slot) {
      if (samples->states[slot] != wire::BufferState::Full) continue;
      take(pid, samples->slots[slot]);
      samples->states[slot] = wire::BufferState::Free;
    }
    return isLastLook;
  });
  if (worker_.valid() && worker_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) write(worker_.get());
  if (worker_.valid() || waiting_.empty() || wire::now() < nextBatch_) return;
  nextBatch_ = wire::now() + 50 * kMillisecond;
  worker_ = std::async(std::launch::async, &CpuSampler::unwind, this, std::exchange(waiting_, {}));
}

std::vector<CpuSampler::Unwound> CpuSampler::unwind(std::list<Raw> batch) {
  batch.sort([](const Raw& a, const Raw& b) { return a.sample.time < b.sample.time; });
  std::vector<Unwound> samples;
  for (const auto& [pid, modules, sample] : batch) {
    spaces_[pid].setModules(*modules);
    samples.push_back({pid, sample.tid, sample.time, sample.weight, spaces_[pid].unwind(sample)});
  }
  std::erase_if(spaces_, [](const auto& entry) { return isGone(entry.first); });
  return samples;
}

void CpuSampler::write(const std::vector<Unwound>& samples) {
  for (const Unwound& sample : samples) {
    // A statically linked program loads none of our libraries, and so never announces itself.
    const auto [process, added] = recording_.processesByPid.try_emplace(sample.pid);
    if (added) process->second = recording_.catalog.processes.add({.pid = static_cast<std::uint32_t>(sample.pid)});
    const ThreadId thread = recording_.catalog.thread(process->second, sample.tid);
    writers_.try_emplace(thread, recording_, thread).first->second.add(sample.time, sample.weight, sample.stack);
  }
}

void CpuSampler::finish() {
  poll();
  if (worker_.valid()) write(worker_.get());
  write(unwind(std::exchange(waiting_, {})));
  for (auto& entry : writers_) entry.second.flush();
  if (const std::int64_t lost = dropped_ + (perf_ ? perf_->lost() : 0); lost > 0) {
    recording_.run.warn(fmt::format("{} lost, since they came faster than they could be read: lower --cpu-frequency.",
                                    countOf(lost, "CPU sample")));
  }
}

}  // namespace kernlane::recorder
