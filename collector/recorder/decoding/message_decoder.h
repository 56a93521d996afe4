#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "collector/recorder/decoding/call_writer.h"
#include "collector/recorder/decoding/cupti_clock.h"
#include "collector/recorder/decoding/operator_writer.h"
#include "collector/recorder/decoding/tensor_ledger.h"
#include "collector/recorder/ranks/mpi_writer.h"
#include "collector/recorder/ranks/nccl_ledger.h"
#include "collector/recorder/trace/ring_reader.h"

namespace kernlane::recorder {

class CpuSampler;
class WaitWriter;

/// What a process has said that CUPTI's records are needed to make sense of.
struct PublishedNames {
  CallWriter calls;
  CuptiClock clock;
  std::unordered_map<std::uint64_t, StringId> kernels;
  std::unordered_map<std::uint64_t, StringId> graphNodeRanges;  ///< The range in which each was captured.

  /// A call that waits for what a stream had been given by some time.
  struct StreamWait {
    std::uint32_t correlation = 0;
    Time covers = kNoTime;
  };
  /// By stream, the last two: the very last may never have returned.
  std::map<std::uint32_t, std::array<StreamWait, 2>> streamWaits;
};

/// Turns one process's messages into events: it pairs pushes with pops, and joins with the threads joined.
class MessageDecoder {
 public:
  MessageDecoder(Recording& recording, CpuSampler& sampler, WaitWriter& waits, ProcessId process, int pid)
      : recording_(recording),
        catalog_(recording.catalog),
        sampler_(sampler),
        waits_(waits),
        process_(process),
        pid_(pid) {}

  /// Returns the number of bytes that it took from the ring.
  std::size_t decode(wire::Ring& ring, bool isGone);
  /// Writes the calls that are under way.
  void addUnfinishedCalls(const wire::Ring& ring, Unfinished which);
  /// Writes the rest of what is under way, and goes on following it.
  void addUnfinished(Unfinished which);
  /// Closes what the process left open.
  void finish(Time end);
  void keepEntries(CatalogUse& use);

  const PublishedNames& names() const { return names_; }
  /// Sets a thread's name, unless the program has named it through NVTX.
  void suggestName(ThreadId thread, std::string_view systemName);
  bool sawNvtx() const { return sawNvtx_; }

 private:
  struct OpenEvent {
    TrackId track{};
    Time start = 0;
    Descriptor descriptor;
    std::string name;  ///< Of a range or a mark, whose descriptor has none yet.
    wire::Payload payload{};
    std::int32_t depth = 0;
    std::optional<Exchange> exchange;
  };

  struct Join {
    TrackId track{};
    Time start = 0;
    std::uint64_t handle = 0;
    StringId call{};
  };

  void on(const wire::RangePush& message, const Received& received);
  void on(const wire::RangePop& message, const Received& received);
  void on(const wire::RangeStart& message, const Received& received);
  void on(const wire::RangeEnd& message, const Received& received);
  void on(const wire::Mark& message, const Received& received);
  void on(const wire::OtherRange& message, const Received& received);
  void on(const wire::DomainName& message, const Received& received);
  void on(const wire::ThreadName& message, const Received& received);
  void on(const wire::StreamName& message, const Received& received);
  void on(const wire::KernelName& message, const Received& received);
  void on(const wire::CallName& message, const Received& received) { names_.calls.add(message, received.text); }
  void on(const wire::DeviceName& message, const Received& received);
  void on(const wire::Sync& message, const Received& received);
  void on(const wire::CallSite& message, const Received& received);
  void on(const wire::Call& message, const Received& received) { names_.calls.add(message, received.time); }
  void on(const wire::CuptiClock& message, const Received& received) {
    names_.clock.add(received.time, message.lead, message.hasStepped != 0);
  }
  void on(const wire::GraphNode& message, const Received& received);
  void on(const wire::Counter& message, const Received& received);
  void on(const wire::Cubin& message, const Received& received);
  void on(const wire::InstructionSeen& message, const Received& received);
  void on(const wire::Reading& message, const Received& received);
  void on(const wire::Operator& message, const Received& received) { operators_.add(message, received); }
  void on(const wire::Modules& message, const Received& received) { operators_.add(message, received); }
  void on(const wire::TensorChange& message, const Received& received);
  void on(const wire::ThreadStart& message, const Received& received);
  void on(const wire::ThreadEnd& message, const Received& received);
  void on(const wire::JoinBegin& message, const Received& received);
  void on(const wire::JoinEnd& message, const Received& received);
  void on(const wire::ProcessStart& message, const Received& received);
  void on(const wire::PythonLoaded& message, const Received& received);
  void on(const wire::Wait& message, const Received& received);
  void on(const wire::Wake& message, const Received& received);
  void on(const wire::SocketPair& message, const Received& received);
  void on(const wire::MpiCall& message, const Received& received) { mpi_.add(message, received); }
  void on(const wire::MpiCommunicator& message, const Received& /*received*/) { mpi_.add(message); }
  void on(const wire::NcclFacts& message, const Received& received);
  void on(const wire::OpenMpSpan& message, const Received& received);
  void on(const wire::CaptureBegin& message, const Received& received);
  void on(const wire::CaptureEnd& message, const Received& received);
  void on(const wire::Dropped& message, const Received& received);
  void on(const wire::Overhead& message, const Received& received);
  void on(const wire::Property& message, const Received& received);
  void on(const wire::Warning& message, const Received& received);
  void on(const wire::Failure& message, const Received& received);
  void on(const wire::Missed& message, const Received& received);

  ThreadId senderOf(const Received& received) { return recording_.thread(process_, received.tid); }
  OpenEvent openRange(EventKind kind, std::uint32_t domain, wire::Payload payload, const Received& received);
  void closeLostFrom(std::vector<OpenEvent>& stack, std::int64_t depth, Time time);
  void closeInnermost(std::vector<OpenEvent>& stack, Time time);
  void close(const OpenEvent& event, Time end);
  void closeUnfinished(OpenEvent event, Time end);
  void closeJoin(const Join& join, Time end);
  void closeRangesOf(std::uint32_t tid, Time end);

  Recording& recording_;
  CatalogBuilder& catalog_;
  CpuSampler& sampler_;
  WaitWriter& waits_;
  ProcessId process_;
  int pid_;
  PublishedNames names_{{recording_, process_, pid_}};
  OperatorWriter operators_{recording_, process_, pid_};
  MpiWriter mpi_{recording_, waits_, process_};
  NcclLedger nccl_;
  std::map<std::uint8_t, TensorLedger> tensors_;  ///< By device.
  std::map<std::uint32_t, std::string> domains_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<OpenEvent>> pushed_;  ///< By tid and domain.
  std::map<std::uint64_t, OpenEvent> started_;
  std::map<std::uint32_t, Join> joining_;
  std::map<std::uint64_t, std::uint32_t> tidsByHandle_;
  std::unordered_map<std::uint64_t, std::pair<std::uint32_t, Time>> recordedEvents_;  ///< In which stream, and when.
  std::set<ThreadId> namedByProgram_;
  std::int64_t strayEnds_ = 0;
  std::int64_t rangesNeverEnded_ = 0;
  std::string firstNeverEnded_;
  Time captureEnded_ = kNoTime;
  bool sawNvtx_ = false;
  bool hasTooManyOpenRanges_ = false;
};

}  // namespace kernlane::recorder
