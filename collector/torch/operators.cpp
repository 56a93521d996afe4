#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "collector/inject/capture.h"
#include "collector/inject/own_python.h"
#include "collector/inject/sites.h"
#include "collector/torch/library.h"
#include "collector/torch/watch.h"
#include "collector/wire/channel.h"

namespace kernlane::torch {
namespace {

using inject::Line;

/// Every call of a module passes through this method of its own.
constexpr std::string_view kModuleMethod = "_wrapped_call_impl";

/// Where a forward operator was called, until its backward function asks.
class ForwardLines {
 public:
  void note(std::int64_t sequence, const Line* line) {
    Entry& entry = entries_[sequence % entries_.size()];
    // Each thread has numbers of its own, so a number that two have used says nothing.
    const bool isShared = entry.sequence.exchange(sequence) == sequence && entry.tid != wire::currentTid();
    entry.tid = isShared ? 0 : wire::currentTid();
    entry.line = isShared ? nullptr : line;
  }

  const Line* find(std::int64_t sequence) const {
    const Entry& entry = entries_[sequence % entries_.size()];
    return entry.sequence == sequence ? entry.line.load() : nullptr;
  }

 private:
  struct Entry {
    std::atomic<std::int64_t> sequence;
    std::atomic<const Line*> line;
    std::atomic<std::uint32_t> tid;
  };

  std::array<Entry, 1 << 18> entries_;  ///< More operators than lie between one and its backward function.
};

constinit ForwardLines forwardLines{};
constinit bool wantsShapes = false;
constinit thread_local std::uint64_t modulesSent = 0;

struct OpenOperator : Context {
  wire::Operator message{};
  std::string inputs;
  const Line* workedFor = nullptr;
  bool isBackward = false;
};

void sendModules() {
  std::vector<inject::MethodCall> modules;
  modules.reserve(16);
  inject::findCallsOf(kModuleMethod, modules);
  std::uint64_t hash = 0;
  for (const inject::MethodCall& module : modules) hash = wire::mix(hash, module.identity);
  if (std::exchange(modulesSent, hash) == hash) return;
  std::string text;
  for (const inject::MethodCall& module : std::views::reverse(modules))
    text.append(std::to_string(module.identity)).append(" ").append(module.type).append("\n");
  wire::send(wire::Modules(), text);
}

template <bool IsBackward>
std::unique_ptr<Context> start(const Call& call) {
  const std::int64_t sequence = sequenceOf(call);
  if (!IsBackward && sequence >= 0) forwardLines.note(sequence, inject::keepLine());
  if (!inject::isCapturing()) return nullptr;
  auto open = std::make_unique<OpenOperator>();
  open->workedFor = inject::lineWorkedFor();
  open->isBackward = IsBackward;
  if (IsBackward) inject::workFor(sequence >= 0 ? forwardLines.find(sequence) : nullptr);
  sendModules();
  if (wantsShapes) appendInputs(call, open->inputs);
  open->message.site = inject::currentSite(inject::NativeFrames::Never);
  open->message.tid = wire::currentTid();
  open->message.began = wire::now();
  return open;
}

void end(const Call& call, Context* context) {
  if (context == nullptr) return;
  const auto& open = static_cast<const OpenOperator&>(*context);
  wire::send(open.message, nameOf(call), open.inputs);
  // The operator around a backward function goes on to sum and add up its gradients.
  if (!open.isBackward && open.message.tid == wire::currentTid() && open.workedFor != inject::lineWorkedFor())
    inject::workFor(open.workedFor);
}

}  // namespace

void watchOperators() {
  if (!inject::wantsExtra("operators")) return;
  const Found found = findLibrary();
  if (found == Found::Nothing)
    return wire::send(wire::Warning(),
                      "A process has no operators, since it had not loaded PyTorch when it started CUDA.");
  if (found == Found::UnknownRelease)
    return wire::send(wire::Warning(),
                      "Operators are left out: this release of PyTorch is not one that Kernlane can follow.");
  wantsShapes = inject::wantsExtra("shapes") && found == Found::Shapes;
  if (inject::wantsExtra("shapes") && !wantsShapes)
    wire::send(wire::Warning(), "Shapes are left out: this release of PyTorch keeps them elsewhere.");
  observe({start<false>, end}, {Scope::Function, Scope::Script, Scope::User}, wantsShapes);
  observe({start<true>, end}, {Scope::Backward}, false);
}

}  // namespace kernlane::torch
