// NVTX loads this library, through nvtx_loader, on each module's first NVTX call, with or without CUDA, and lets it
// fill the module's function tables. We handle NVTX ourselves because CUPTI cannot without a driver.

#include "collector/in_process/nvtx/nvtx_entry.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <utf8.h>

#include <array>
#include <bit>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "collector/in_process/base/channel.h"
#include "collector/in_process/cupti/capture.h"
#include "collector/in_process/cupti/cupti_library.h"
#include "collector/in_process/memory/per_thread.h"
#include "collector/in_process/nvtx/nccl_payloads.h"

namespace kernlane::inject {
namespace {

/// What a domain handle points to. Handles are never freed, and are valid in every module.
struct Domain {
  std::string name;
  std::uint32_t number = 0;
  std::map<std::uint32_t, std::string> categories;
  pid_t announcedIn = 0;
};

struct Registry {
  std::mutex mutex;
  Domain defaultDomain;
  std::map<std::string, Domain> domains;
  std::set<std::string> strings;
};

constinit std::atomic<pid_t> generation = 1;

Registry& registry() {
  static Registry& instance = *new Registry;
  return instance;
}

Domain& domainOf(nvtxDomainHandle_t handle) {
  return handle != nullptr ? *reinterpret_cast<Domain*>(handle) : registry().defaultDomain;
}

/// A thread's pushed ranges in one domain.
struct Stack {
  int depth = 0;
  int triggerDepth = 0;  ///< Of the range that opened a capture window; 0 for none.
  int sentFrom = 0;      ///< Ranges no deeper than this began outside a capture window.
};
/// By the domain's number. Unlike a vector's, its items stay in place as it grows.
using Stacks = std::deque<Stack>;

Stack& stackOf(const Domain& domain) {
  Stacks& stacks = perThread<Stacks>();
  if (stacks.size() <= domain.number) stacks.resize(domain.number + 1);
  return stacks[domain.number];
}

std::string_view textOf(const char* text) { return text != nullptr ? text : ""; }

std::string textOf(const wchar_t* text) {
  std::string out;
  for (; text != nullptr && *text != 0; ++text) utf8::unchecked::append(*text, std::back_inserter(out));
  return out;
}

std::string textOf(std::int32_t type, const nvtxMessageValue_t& message) {
  if (type == NVTX_MESSAGE_TYPE_ASCII) return std::string(textOf(message.ascii));
  if (type == NVTX_MESSAGE_TYPE_UNICODE) return textOf(message.unicode);
  if (type != NVTX_MESSAGE_TYPE_REGISTERED || message.registered == nullptr) return {};
  return *reinterpret_cast<const std::string*>(message.registered);
}

bool isWhole(const nvtxEventAttributes_t* attributes) {
  return attributes != nullptr && attributes->size >= sizeof *attributes;
}

std::string textOf(const nvtxEventAttributes_t* attributes) {
  return isWhole(attributes) ? textOf(attributes->messageType, attributes->message) : "";
}

template <class Char>
std::string categoryOf(Domain& /*domain*/, const Char* /*plainName*/) {
  return {};
}

std::string categoryOf(Domain& domain, const nvtxEventAttributes_t* attributes) {
  if (!isWhole(attributes) || attributes->category == 0) return {};
  const std::scoped_lock lock(registry().mutex);
  const auto found = domain.categories.find(attributes->category);
  return "Category " + (found != domain.categories.end() ? found->second : std::to_string(attributes->category));
}

template <class Char>
wire::Payload payloadOf(const Char* /*plainName*/) {
  return {};
}

wire::Payload payloadOf(const nvtxEventAttributes_t* attributes) {
  using enum wire::Payload::Kind;
  if (!isWhole(attributes)) return {};
  const auto& value = attributes->payload;
  switch (attributes->payloadType) {
    case NVTX_PAYLOAD_TYPE_INT64: return {Integer, value.ullValue};
    case NVTX_PAYLOAD_TYPE_INT32: return {Integer, static_cast<std::uint64_t>(std::int64_t{value.iValue})};
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32: return {Integer, value.uiValue};
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64: return {Unsigned, value.ullValue};
    case NVTX_PAYLOAD_TYPE_DOUBLE: return {Real, value.ullValue};
    case NVTX_PAYLOAD_TYPE_FLOAT: return {Real, std::bit_cast<std::uint64_t>(double{value.fValue})};
    default: return {};
  }
}

template <class Message, class Label>
void sendEvent(Message message, Domain& domain, Label label, std::string_view name) {
  message.payload = payloadOf(label);
  // A forked child is a new process to the recorder, which has to be told the domain's name again.
  if (domain.number != 0 && std::atomic_ref(domain.announcedIn).load() != generation) {
    wire::send(wire::DomainName{domain.number}, domain.name);
    std::atomic_ref(domain.announcedIn) = generation;
  }
  wire::send(message, name, categoryOf(domain, label));
}

template <class Label>
void mark(nvtxDomainHandle_t handle, Label label) {
  if (isCapturing()) sendEvent(wire::Mark{domainOf(handle).number}, domainOf(handle), label, textOf(label));
}

template <class Label>
int push(nvtxDomainHandle_t handle, Label label) {
  Domain& domain = domainOf(handle);
  Stack& stack = stackOf(domain);
  const auto name = textOf(label);
  ++stack.depth;
  if (stack.triggerDepth == 0 && onRangeBegin(name)) stack.triggerDepth = stack.depth;
  // Once a range has been sent, those within it are too, or the recorder would pair the wrong pops.
  if (isCapturing() || stack.sentFrom < stack.depth - 1) {
    sendEvent(wire::RangePush{domain.number, stack.depth}, domain, label, name);
  } else {
    stack.sentFrom = stack.depth;
  }
  if constexpr (std::is_same_v<Label, const nvtxEventAttributes_t*>) {
    constexpr auto kExtendedPayload = static_cast<std::int32_t>(0xDFBD0009);
    // Also outside a capture window, where communicators are made.
    if (isWhole(label) && label->payloadType == kExtendedPayload && isNccls(handle))
      sendNcclFacts(domain.number, reinterpret_cast<const void*>(label->payload.ullValue), label->reserved0);
  }
  return stack.depth - 1;
}

int pop(nvtxDomainHandle_t handle) {
  const Domain& domain = domainOf(handle);
  Stack& stack = stackOf(domain);
  if (stack.depth > stack.sentFrom || stack.depth == 0) wire::send(wire::RangePop{domain.number, stack.depth});
  if (stack.depth == 0) return -1;
  if (stack.depth == stack.triggerDepth) {
    stack.triggerDepth = 0;
    onTriggerRangeEnd();
  }
  stack.sentFrom = std::min(stack.sentFrom, --stack.depth);
  return stack.depth;
}

// The low bits of a range's id carry what its end needs to know, on whichever thread that comes.
constexpr nvtxRangeId_t kOpenedWindow = 1;
constexpr nvtxRangeId_t kWasSent = 2;

template <class Label>
nvtxRangeId_t start(nvtxDomainHandle_t handle, Label label) {
  static std::atomic<nvtxRangeId_t> count = 0;
  const auto name = textOf(label);
  nvtxRangeId_t id = ++count << 2 | (onRangeBegin(name) ? kOpenedWindow : 0);
  Domain& domain = domainOf(handle);
  if (isCapturing()) sendEvent(wire::RangeStart{id |= kWasSent, domain.number}, domain, label, name);
  return id;
}

void end(nvtxDomainHandle_t /*handle*/, nvtxRangeId_t id) {
  if ((id & kWasSent) != 0) wire::send(wire::RangeEnd{id});
  if ((id & kOpenedWindow) != 0) onTriggerRangeEnd();
}

template <class Char>
nvtxDomainHandle_t createDomain(const Char* name) {
  const std::scoped_lock lock(registry().mutex);
  auto& domains = registry().domains;
  const auto [entry, added] = domains.try_emplace(std::string(textOf(name)));
  if (added) entry->second = {entry->first, static_cast<std::uint32_t>(domains.size())};
  return reinterpret_cast<nvtxDomainHandle_t>(&entry->second);
}

template <class Char>
nvtxStringHandle_t registerString(nvtxDomainHandle_t /*handle*/, const Char* text) {
  const std::scoped_lock lock(registry().mutex);
  const std::string& kept = *registry().strings.emplace(textOf(text)).first;
  return reinterpret_cast<nvtxStringHandle_t>(const_cast<std::string*>(&kept));
}

template <class Char>
void nameCategory(nvtxDomainHandle_t handle, std::uint32_t category, const Char* name) {
  const std::scoped_lock lock(registry().mutex);
  domainOf(handle).categories[category] = textOf(name);
}

template <class Char>
void nameThread(std::uint32_t tid, const Char* name) {
  // Programs pass 0, or their pthread_t cut to 32 bits, to mean the calling thread.
  const bool isSelf = tid == 0 || tid == static_cast<std::uint32_t>(pthread_self());
  wire::send(wire::ThreadName{isSelf ? wire::currentTid() : tid}, textOf(name));
}

template <class Char>
void nameStream(CUstream stream, const Char* name) {
  std::uint32_t number = 0;
  if (!cuptiIsRunning() || cupti.cuptiGetStreamIdEx(nullptr, stream, 0, &number) != CUPTI_SUCCESS) return;
  wire::send(wire::StreamName{number}, textOf(name));
}

/// The same handler, for the calls that take no domain.
template <auto Handler, class... Arguments>
auto inDefaultDomain(Arguments... arguments) {
  return Handler(nullptr, arguments...);
}

class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &highest_) == 0) slots_ = nullptr;
  }

  template <class Function>
  void set(unsigned id, Function* handler) {
    if (slots_ == nullptr || id > highest_ || slots_[id] == nullptr) return;
    *slots_[id] = reinterpret_cast<NvtxFunctionPointer>(handler);
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned highest_ = 0;
};

template <class Label>
void installEvents(FunctionTable& core, unsigned markId, unsigned startId, unsigned pushId) {
  core.set(markId, inDefaultDomain<mark<Label>, Label>);
  core.set(startId, inDefaultDomain<start<Label>, Label>);
  core.set(pushId, inDefaultDomain<push<Label>, Label>);
}

void install(const NvtxExportTableCallbacks& callbacks) {
  using Attributes = const nvtxEventAttributes_t*;
  FunctionTable core(callbacks, NVTX_CB_MODULE_CORE);
  installEvents<Attributes>(core, NVTX_CBID_CORE_MarkEx, NVTX_CBID_CORE_RangeStartEx, NVTX_CBID_CORE_RangePushEx);
  installEvents<const char*>(core, NVTX_CBID_CORE_MarkA, NVTX_CBID_CORE_RangeStartA, NVTX_CBID_CORE_RangePushA);
  installEvents<const wchar_t*>(core, NVTX_CBID_CORE_MarkW, NVTX_CBID_CORE_RangeStartW, NVTX_CBID_CORE_RangePushW);
  core.set(NVTX_CBID_CORE_RangeEnd, inDefaultDomain<end, nvtxRangeId_t>);
  core.set(NVTX_CBID_CORE_RangePop, inDefaultDomain<pop>);
  core.set(NVTX_CBID_CORE_NameCategoryA, inDefaultDomain<nameCategory<char>, std::uint32_t, const char*>);
  core.set(NVTX_CBID_CORE_NameCategoryW, inDefaultDomain<nameCategory<wchar_t>, std::uint32_t, const wchar_t*>);
  core.set(NVTX_CBID_CORE_NameOsThreadA, nameThread<char>);
  core.set(NVTX_CBID_CORE_NameOsThreadW, nameThread<wchar_t>);

  FunctionTable domains(callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainMarkEx, mark<Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, start<Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, end);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push<Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop);
  domains.set(NVTX_CBID_CORE2_DomainNameCategoryA, nameCategory<char>);
  domains.set(NVTX_CBID_CORE2_DomainNameCategoryW, nameCategory<wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, registerString<char>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, registerString<wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, createDomain<char>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, createDomain<wchar_t>);

  FunctionTable driver(callbacks, NVTX_CB_MODULE_CUDA);
  driver.set(NVTX_CBID_CUDA_NameCuStreamA, nameStream<char>);
  driver.set(NVTX_CBID_CUDA_NameCuStreamW, nameStream<wchar_t>);
  FunctionTable runtime(callbacks, NVTX_CB_MODULE_CUDART);
  runtime.set(NVTX_CBID_CUDART_NameCudaStreamA, nameStream<char>);
  runtime.set(NVTX_CBID_CUDART_NameCudaStreamW, nameStream<wchar_t>);
}

[[gnu::constructor]] void watchForForks() {
  pthread_atfork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); },
                 [] {
                   registry().mutex.unlock();
                   ++generation;
                   for (Stack& stack : perThread<Stacks>())
                     stack.sentFrom = stack.depth;  // those ranges are the parent's
                 });
}

}  // namespace

void markUnnamed(void* domain) { mark(static_cast<nvtxDomainHandle_t>(domain), ""); }
int pushUnnamed(void* domain) { return push(static_cast<nvtxDomainHandle_t>(domain), ""); }
int popRange(void* domain, const void* payloads, std::size_t count) {
  const auto handle = static_cast<nvtxDomainHandle_t>(domain);
  if (isNccls(domain)) sendNcclFacts(domainOf(handle).number, payloads, count);
  return pop(handle);
}
bool isNccls(void* domain) { return domainOf(static_cast<nvtxDomainHandle_t>(domain)).name == "NCCL"; }
std::uint64_t startUnnamed(void* domain) { return start(static_cast<nvtxDomainHandle_t>(domain), ""); }
void endRange(void* domain, std::uint64_t id) { end(static_cast<nvtxDomainHandle_t>(domain), id); }

}  // namespace kernlane::inject

/// Called by NVTX 3 once for each module, and by libnvToolsExt once for the process. Must not call NVTX.
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t getExportTable) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(getExportTable(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  kernlane::inject::install(*callbacks);
  if (const auto* nvtx = static_cast<const NvtxExportTableVersionInfo*>(getExportTable(NVTX_ETID_VERSIONINFO))) {
    kernlane::wire::send(kernlane::wire::Property(), "NVTX", "version " + std::to_string(nvtx->version));
  }
  return 1;
}
