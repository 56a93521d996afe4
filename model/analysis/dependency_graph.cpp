#include "model/analysis/dependency_graph.h"

#include <algorithm>
#include <unordered_map>

namespace kernlane {
namespace {

/// How far apart the two clocks may be, and how far two times on the GPU's clock may be out of order.
constexpr Duration kClockSlack = 50 * kMicrosecond;
constexpr Duration kGpuSlack = 2 * kMicrosecond;

struct StreamState {
  StreamKind kind{};
  std::uint32_t context = 0;
  std::uint32_t last = kNone;
  std::vector<std::uint32_t> events;  ///< What the next operation has been told to wait for.
  Time drainedAt = kNoTime;           ///< When a device-wide wait that covers `last` returned.
  bool isBusy = false;
  bool ranSinceDefault = false;
};

struct ProcessState {
  std::map<std::uint32_t, StreamState> streams;
  std::unordered_map<std::uint64_t, std::vector<std::uint32_t>> events;
  std::vector<StreamState*> busy;
  std::vector<StreamState*> ranSinceDefault;
  std::map<std::uint32_t, std::uint32_t> lastOnDefault;  ///< By context.
  DeviceId device = DeviceId::None;
  bool hasSeveralDevices = false;
};

}  // namespace

/// Goes through the steps in order, keeping the state that the driver would.
class DependencyGraph::Builder {
 public:
  Builder(const Analysis& analysis, DependencyGraph& graph)
      : trace_(analysis.trace()),
        graph_(graph),
        work_(graph.workload.operations),
        processes_(trace_.catalog.processes.size()),
        streams_(trace_.tracks.size()),
        before_(work_.size(), kNone) {
    for (const TrackId track : trace_.tracksOf(TrackKind::Stream)) {
      const TrackKey& key = trace_.key(track);
      ProcessState& process = processes_[key.process];
      StreamState& stream = *(streams_[track] = &process.streams[key.stream]);
      const auto& known = trace_.catalog.processes[key.process].streams;
      if (known.contains(key.stream)) stream.kind = known.at(key.stream).kind;
      stream.context = key.context;
      process.hasSeveralDevices |= process.device != DeviceId::None && process.device != key.device;
      process.device = key.device;
    }
    matchSyncRecords();
  }

  void build(const Analysis& analysis) {
    const std::vector<Step>& steps = graph_.steps.all;
    auto orphan = graph_.orphans.begin();
    for (std::uint32_t i = 0; i < steps.size(); ++i) {
      if (i % 65536 == 0) analysis.stopIfAsked();
      for (; orphan != graph_.orphans.end() && work_[*orphan].start <= steps[i].start; ++orphan)
        enqueue(*orphan, kNone);
      graph_.firstAwaited_.push_back(static_cast<std::uint32_t>(graph_.awaited_.size()));
      if (steps[i].call != kNone) addCall(i);
    }
    for (; orphan != graph_.orphans.end(); ++orphan) enqueue(*orphan, kNone);
    graph_.firstAwaited_.push_back(static_cast<std::uint32_t>(graph_.awaited_.size()));
  }

 private:
  void matchSyncRecords() {
    syncOfCall_.assign(graph_.workload.calls.size(), kNone);
    IdVector<ProcessId, Time> near(processes_.size(), trace_.span.begin);  // tells apart ids that have wrapped
    for (std::uint32_t i = 0; i < trace_.syncs.size(); ++i) {
      const SyncRecord& record = trace_.syncs[i];
      const std::uint32_t call = graph_.workload.findCall(record.process, record.correlation, near[record.process]);
      if (call == kNone) continue;
      syncOfCall_[call] = i;
      near[record.process] = graph_.workload.calls[call].start;
    }
  }

  void addCall(std::uint32_t position) {
    const Step& step = graph_.steps.all[position];
    ProcessState& process = processes_[trace_.catalog.threads[step.thread].process];
    const std::span<const std::uint32_t> issued = graph_.workload.issuedBy(step.call);
    if (issued.size() > 1) {
      enqueueGraph(issued, position);
    } else if (!issued.empty()) {
      enqueue(issued.front(), position);
    }
    if (isCopy(step.role)) awaitOwnCopies(step, issued);
    if (!issued.empty() && graph_.awaited_.size() == graph_.firstAwaited_.back())
      awaitRoomInQueue(step, issued.front());

    const SyncRecord* record = syncOfCall_[step.call] != kNone ? &trace_.syncs[syncOfCall_[step.call]] : nullptr;
    if (record != nullptr) {
      follow(*record, step, process);
    } else if (isWait(step.role) || step.role == Role::Free) {
      awaitDevice(step, process);
    }
  }

  void follow(const SyncRecord& record, const Step& step, ProcessState& process) {
    if (record.kind == SyncKind::EventWait) {
      for (const std::uint32_t operation : process.events[record.event]) graph_.awaited_.push_back(operation);
      return;
    }
    StreamState& stream = process.streams[record.stream];
    if (record.kind == SyncKind::StreamWaitEvent) {
      for (const std::uint32_t operation : process.events[record.event]) {
        std::erase_if(stream.events, [&](std::uint32_t other) { return supersedes(operation, other); });
        stream.events.push_back(operation);
      }
      return;
    }
    // An event, like a wait, stands for all that its own stream has been given so far.
    std::vector<std::uint32_t> pending = stream.events;
    if (const std::uint32_t last = lastIssuedBefore(stream, step); last != kNone) pending.push_back(last);
    if (record.kind == SyncKind::EventRecord) {
      process.events[record.event] = std::move(pending);
    } else {
      graph_.awaited_.insert(graph_.awaited_.end(), pending.begin(), pending.end());
    }
  }

  bool supersedes(std::uint32_t later, std::uint32_t earlier) const {
    return work_[later].ref.track == work_[earlier].ref.track && work_[later].end >= work_[earlier].end;
  }

  /// Passes over work whose launch, on another thread, was still in progress when `step` began.
  std::uint32_t lastIssuedBefore(const StreamState& stream, const Step& step) const {
    std::uint32_t operation = stream.last;
    for (; operation != kNone; operation = before_[operation]) {
      const std::uint32_t call = work_[operation].call;
      if (call == kNone || graph_.workload.calls[call].end <= step.start) break;
    }
    return operation;
  }

  void awaitDevice(const Step& step, ProcessState& process) {
    const bool coversAll = step.role == Role::DeviceWait && !process.hasSeveralDevices;
    std::erase_if(process.busy, [&](StreamState* stream) {
      stream->isBusy = stream->drainedAt == kNoTime || stream->drainedAt > step.start;
      return !stream->isBusy;
    });
    for (StreamState* stream : process.busy) {
      const std::uint32_t last = lastIssuedBefore(*stream, step);
      if (last == kNone || (!coversAll && work_[last].end > step.end + kClockSlack)) continue;
      graph_.awaited_.push_back(last);
      if (last == stream->last && stream->drainedAt == kNoTime) stream->drainedAt = step.end;
    }
  }

  void awaitOwnCopies(const Step& step, std::span<const std::uint32_t> issued) {
    for (const std::uint32_t operation : issued) {
      const Descriptor& copy = trace_.catalog.descriptors[work_[operation].descriptor];
      const bool mayBlock =
          step.role == Role::BlockingCopy ? copy.copy != CopyKind::DeviceToDevice : copy.touchesPageableMemory();
      // A copy to the device may return once the driver has staged its data.
      const bool didBlock = copy.copy == CopyKind::DeviceToHost || work_[operation].start < step.end;
      if (mayBlock && didBlock) graph_.awaited_.push_back(operation);
    }
  }

  /// With hundreds of operations queued, a launch blocks until the GPU has made room.
  void awaitRoomInQueue(const Step& step, std::uint32_t issued) {
    constexpr std::uint32_t kDeepQueue = 200;
    const EventRef own = work_[issued].ref;
    if (issued < kDeepQueue || own.index < kDeepQueue || step.duration() < 10 * kMicrosecond) return;
    const Operation& farBack = work_[issued - kDeepQueue];
    if (farBack.ref.track != own.track || farBack.ref.lane != own.lane || farBack.end < step.end) return;
    const auto lane = std::span(work_).subspan(issued - std::min(issued, own.index), std::min(issued, own.index));
    const auto running = std::ranges::partition_point(lane, [&](const Operation& other) {
      return other.ref.track != own.track || other.ref.lane != own.lane || other.end <= step.end;
    });
    if (running != lane.begin() && running[-1].ref.track == own.track && running[-1].end > step.start) {
      graph_.awaited_.push_back(static_cast<std::uint32_t>(&running[-1] - work_.data()));
    }
  }

  /// A graph's edges are not recorded. Each node is taken to follow the one that ended last before it began.
  void enqueueGraph(std::span<const std::uint32_t> nodes, std::uint32_t step) {
    std::multimap<Time, std::uint32_t> byEnd;
    std::uint32_t finishesLast = nodes.front();
    for (const std::uint32_t node : nodes) {
      const auto after = byEnd.upper_bound(work_[node].start);
      enqueue(node, step, after == byEnd.begin() ? kNone : std::prev(after)->second);
      byEnd.emplace_hint(byEnd.end(), work_[node].end, node);
      if (work_[node].end >= work_[finishesLast].end) finishesLast = node;
    }
    for (const std::uint32_t node : nodes) streams_[work_[node].ref.track]->last = finishesLast;
  }

  void enqueue(std::uint32_t position, std::uint32_t step, std::uint32_t graphParent = kNone) {
    const Operation& operation = work_[position];
    StreamState& stream = *streams_[operation.ref.track];
    ProcessState& process = processes_[trace_.key(operation.ref.track).process];
    OperationNode& node = graph_.operations[position];
    node = {step, static_cast<std::uint32_t>(graph_.edges_.size())};
    const auto addEdge = [&](std::uint32_t other, EdgeKind kind) {
      if (other == kNone || (kind == EdgeKind::DefaultStream && work_[other].end > operation.start + kGpuSlack)) return;
      // Two threads that race into one stream can be served in the other order.
      if (kind == EdgeKind::Stream && work_[other].start > operation.start) return;
      graph_.edges_.push_back({other, kind});
      ++node.edgeCount;
    };
    const bool isSibling = stream.last != kNone && step != kNone && graph_.operations[stream.last].step == step;
    if (!isSibling || work_[stream.last].end <= operation.start + kGpuSlack) addEdge(stream.last, EdgeKind::Stream);
    if (graphParent != stream.last) addEdge(graphParent, EdgeKind::Graph);
    for (const std::uint32_t event : stream.events) addEdge(event, EdgeKind::Event);
    stream.events.clear();

    if (stream.kind == StreamKind::LegacyDefault) {
      std::erase_if(process.ranSinceDefault, [&](StreamState* other) {
        other->ranSinceDefault = other->context != stream.context;
        if (!other->ranSinceDefault) addEdge(other->last, EdgeKind::DefaultStream);
        return !other->ranSinceDefault;
      });
      process.lastOnDefault[stream.context] = position;
    } else if (stream.kind != StreamKind::NonBlocking && !std::exchange(stream.ranSinceDefault, true)) {
      process.ranSinceDefault.push_back(&stream);
      if (process.lastOnDefault.contains(stream.context))
        addEdge(process.lastOnDefault[stream.context], EdgeKind::DefaultStream);
    }

    before_[position] = std::exchange(stream.last, position);
    stream.drainedAt = kNoTime;
    if (!std::exchange(stream.isBusy, true)) process.busy.push_back(&stream);
    findWhatHeldItUp(position);
  }

  void findWhatHeldItUp(std::uint32_t position) {
    const std::span<const Edge> edges = graph_.edgesOf(position);
    if (edges.empty()) return;
    const Edge latest = std::ranges::max(edges, {}, [&](Edge edge) { return work_[edge.operation].end; });
    const Time free = work_[latest.operation].end;
    OperationNode& node = graph_.operations[position];
    if (node.step != kNone) {
      const Step& launch = graph_.steps.all[node.step];
      const bool followsClosely = work_[position].start - free < free - launch.start;
      if (free <= launch.start || (free <= launch.end && !followsClosely)) return;
    }
    node.queuedBehind = latest;
  }

  const Trace& trace_;
  DependencyGraph& graph_;
  const std::vector<Operation>& work_;
  IdVector<ProcessId, ProcessState> processes_;
  IdVector<TrackId, StreamState*> streams_;
  std::vector<std::uint32_t> before_;  ///< Each operation's predecessor in its stream.
  std::vector<std::uint32_t> syncOfCall_;
};

DependencyGraph::DependencyGraph(const Analysis& analysis)
    : workload(analysis.workload()), steps(analysis.get<Steps>()), operations(workload.operations.size()) {
  for (std::uint32_t i = 0; i < operations.size(); ++i) {
    if (workload.operations[i].call == kNone) orphans.push_back(i);
  }
  std::ranges::stable_sort(orphans, {}, [&](std::uint32_t i) { return workload.operations[i].start; });
  edges_.reserve(operations.size() + operations.size() / 8);
  firstAwaited_.reserve(steps.all.size() + 1);
  Builder(analysis, *this).build(analysis);
}

std::span<const std::uint32_t> DependencyGraph::cuesOf(std::uint32_t step) const {
  if (steps.all[step].call != kNone) return {};
  const auto found = steps.cues.find(step);
  return found != steps.cues.end() ? std::span(found->second) : std::span<const std::uint32_t>();
}

Time DependencyGraph::readyAt(std::uint32_t step) const {
  Time ready = kNoTime;
  for (const std::uint32_t operation : awaitedBy(step)) ready = std::max(ready, workload.operations[operation].end);
  for (const std::uint32_t signal : cuesOf(step)) ready = std::max(ready, steps.all[signal].start);
  return ready;
}

Duration DependencyGraph::waitingIn(std::uint32_t step) const {
  const Step& waiter = steps.all[step];
  return std::clamp(readyAt(step), waiter.start, waiter.end) - waiter.start;
}

}  // namespace kernlane
