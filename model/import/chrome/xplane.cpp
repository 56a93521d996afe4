// The profile of JAX and TensorFlow. It is read as the Chrome events that they make of it, so both give one result.
#include <fmt/format.h>

#include "model/import/chrome/event_reader.h"
#include "model/import/chrome/xplane.pb.h"
#include "model/import/importer.h"
#include "model/import/input_file.h"
#include "model/records/error.h"

namespace kernlane {
namespace {

/// Protocol Buffers' own limit.
constexpr std::size_t kLargestFile = INT32_MAX;

using Facts = google::protobuf::RepeatedPtrField<xplane::Fact>;

const std::string& textOf(const xplane::Plane& plane, std::int64_t id) {
  const auto found = plane.texts().find(id);
  return (found != plane.texts().end() ? found->second : xplane::Text::default_instance()).text();
}

void addFacts(const xplane::Plane& plane, const Facts& facts, JsonRecord& record) {
  for (const xplane::Fact& fact : facts) {
    record.beginMember(textOf(plane, fact.name()), true);
    record.append(fact.has_number()            ? std::to_string(fact.number())
                  : fact.has_unsigned_number() ? std::to_string(fact.unsigned_number())
                  : fact.has_shared_text()     ? textOf(plane, fact.shared_text())
                                               : fact.text());
  }
}

JsonRecord recordOf(std::initializer_list<std::pair<const char*, std::string>> members) {
  JsonRecord record;
  for (const auto& [key, value] : members) record.set(key, value);
  return record;
}

void readPlane(const xplane::Plane& plane, const std::string& pid, EventReader& reader) {
  const auto nameRow = [&](const char* what, const std::string& tid, const std::string& name) {
    JsonRecord record = recordOf({{"ph", "M"}, {"name", what}, {"pid", pid}, {"tid", tid}});
    record.set("name", name, true);
    reader.readEvent(record);
  };
  nameRow("process_name", "", plane.name());
  JsonRecord record;
  for (const xplane::Line& line : plane.lines()) {
    // Newer ones are hashes, too long to show and to export.
    const std::string tid = std::to_string(static_cast<std::uint32_t>(line.id()));
    nameRow("thread_name", tid, line.name());
    for (const xplane::Event& event : line.events()) {
      const auto type = plane.event_types().find(event.type());
      if (type == plane.event_types().end() || event.has_occurrences() || !isValidTime(line.origin_ns())) {
        reader.unread().add("events with no name or no time");
        continue;
      }
      record.clear();
      record.set("ph", "X");
      record.set("name", type->second.short_name().empty() ? type->second.name() : type->second.short_name());
      record.set("pid", pid);
      record.set("tid", tid);
      record.set("ts", fmt::format("{}e-3", line.origin_ns() + event.offset_ps() / 1000));
      record.set("dur", fmt::format("{}e-3", event.duration_ps() / 1000));
      addFacts(plane, event.facts(), record);
      addFacts(plane, type->second.facts(), record);
      reader.readEvent(record);
    }
  }
}

void readDevice(const xplane::Plane& plane, EventReader& reader) {
  constexpr std::string_view kGpu = "/device:GPU:";
  if (!plane.name().starts_with(kGpu) || plane.lines().empty()) return;
  JsonRecord facts;
  addFacts(plane, plane.facts(), facts);
  const auto fact = [&](const char* name) { return std::string(facts.text(name, true)); };
  // Another maker's numbers are no compute capability.
  const bool isNvidias = fact("device_vendor").empty() || fact("device_vendor") == "Nvidia";
  reader.readMetadata("deviceProperties", recordOf({{"id", plane.name().substr(kGpu.size())},
                                                    {"name", fact("gpu_device_name")},
                                                    {"computeMajor", isNvidias ? fact("compute_cap_major") : ""},
                                                    {"computeMinor", isNvidias ? fact("compute_cap_minor") : ""},
                                                    {"numSms", fact("core_count")},
                                                    {"totalGlobalMem", fact("memory_size")}}));
}

/// The format has no signature, but it begins with a plane, and that with its id and a name of a known kind.
bool recogniseXplane(const std::filesystem::path& /*path*/, std::string_view head) {
  constexpr std::size_t kLongestBeforeName = 20;
  if (!head.starts_with('\n')) return false;
  return std::ranges::any_of(std::array{"/host:", "/device:", "Task Environment"}, [&](const char* name) {
    const std::size_t at = head.find(name);
    return at >= 2 && at < kLongestBeforeName && head[at - 2] == '\x12';
  });
}

void readXplane(const Import& import) {
  InputFile file(import.path);
  std::string bytes;
  for (std::string block; !(block = file.read(InputFile::kBlock)).empty(); bytes += block) {
    if (bytes.size() + block.size() > kLargestFile) throw Error("it is over 2 GiB, which is the limit of its format");
  }
  xplane::Profile profile;
  if (!profile.ParseFromString(bytes))
    throw Error("it is a profile from JAX or TensorFlow that is damaged or cut short: copy the file again");
  bytes = {};
  EventReader reader(import.builder);
  if (!profile.hosts().empty()) reader.readMetadata("host_name", recordOf({{"value", profile.hosts(0)}}));
  for (int i = 0; i < profile.planes_size(); ++i) {
    readPlane(profile.planes(i), std::to_string(i), reader);
    readDevice(profile.planes(i), reader);
    import.progress(shareOf(i + 1, profile.planes_size()));
  }
  for (const auto* messages : {&profile.errors(), &profile.warnings()}) {
    for (const std::string& message : *messages) import.builder.run().warn("The profiler said: " + message);
  }
  reader.finish();
}

}  // namespace

extern const Importer kXplaneImporter{"xplane", recogniseXplane, readXplane};

}  // namespace kernlane
