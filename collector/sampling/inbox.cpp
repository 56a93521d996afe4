#include "collector/sampling/inbox.h"

#include "collector/recorder/posix.h"

namespace kernlane::recorder {
namespace {

constexpr std::size_t kMostStacks = 8000;  // 256 MiB
/// A library may be unloaded, and another take its place.
constexpr Duration kMapsLastFor = 250 * kMillisecond;
constexpr Duration kForgottenAfter = 10 * kSecond;

template <class Item>
std::vector<Item> takeBefore(std::vector<Item>& all, Time until) {
  std::ranges::stable_sort(all, {}, &Item::time);
  const auto later = std::ranges::lower_bound(all, until, {}, &Item::time);
  std::vector<Item> taken(std::make_move_iterator(all.begin()), std::make_move_iterator(later));
  all.erase(all.begin(), later);
  return taken;
}

}  // namespace

Modules Inbox::modulesFor(const RawStack& stack) {
  KnownMaps& known = maps_[stack.pid];
  const std::uint64_t address = stack.registers[RawStack::kInstructionPointer];
  const bool isMapped = known.modules && std::ranges::any_of(*known.modules, [&](const procfs::Module& module) {
                          return address >= module.start && address < module.end;
                        });
  if (const Time now = wire::now(); now >= (isMapped ? known.staleAt : known.mayReadAt)) {
    std::vector<procfs::Module> modules = procfs::modulesOf(stack.pid);
    if (!known.modules || (!modules.empty() && modules != *known.modules))
      known.modules = std::make_shared<const std::vector<procfs::Module>>(std::move(modules));
    known.mayReadAt = nextTurn(now, 2 * kMillisecond);
    known.staleAt = known.mayReadAt + kMapsLastFor;
  }
  return known.modules;
}

void Inbox::add(RawStack stack) {
  const std::scoped_lock lock(mutex_);
  if (waiting_.stacks.size() >= kMostStacks) return void(++dropped_);
  stack.modules = modulesFor(stack);
  waiting_.stacks.push_back(std::move(stack));
}

void Inbox::add(const Switch& change) {
  const std::scoped_lock lock(mutex_);
  waiting_.switches.push_back(change);
}

Inbox::Batch Inbox::take(Time until) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(maps_, [now = wire::now()](const auto& entry) { return now - entry.second.staleAt > kForgottenAfter; });
  return {takeBefore(waiting_.stacks, until), takeBefore(waiting_.switches, until)};
}

}  // namespace kernlane::recorder
