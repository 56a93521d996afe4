#include "model/import/chrome/json_records.h"

#include <absl/strings/ascii.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include "model/records/error.h"
#include "model/records/units.h"

namespace kernlane {
namespace {

constexpr std::size_t kMostMembers = 256;
constexpr std::size_t kLongestValue = 1 << 20;
constexpr std::size_t kLongestRecord = 64 << 20;
constexpr int kDeepestNesting = 1000;

// RapidJSON dictates the names of these methods.
// NOLINTBEGIN(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)
struct Characters {
  using Ch = char;

  TextFile& file;
  std::size_t count = 0;
  std::size_t recordBegan = 0;

  char Peek() { return file.peek(); }
  char Take() {
    if (++count - recordBegan > kLongestRecord)
      throw Error("one JSON record is over {} MiB, which is the limit", kLongestRecord >> 20);
    return file.take();
  }
  std::size_t Tell() const { return count; }
  // For parsing in place, which is not used.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*unused*/) {}
  static std::size_t PutEnd(char* /*unused*/) { return 0; }
};

class Flattener : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Flattener> {
 public:
  explicit Flattener(std::function<void(std::string_view, const JsonRecord&)> visit) : visit_(std::move(visit)) {}

  bool StartArray() {
    if (recordDepth_ != 0 && ++arrays_ > 1) record_.append("[");
    return descend();
  }

  bool EndArray(rapidjson::SizeType /*count*/) {
    if (recordDepth_ != 0 && arrays_-- > 1) record_.append("]");
    return --depth_ >= 0;
  }

  bool StartObject() {
    if (depth_ > 0 && recordDepth_ == 0) {
      recordDepth_ = depth_ + 1;
      record_.clear();
    }
    return descend();
  }

  bool EndObject(rapidjson::SizeType /*count*/) {
    if (depth_-- != recordDepth_) return true;
    recordDepth_ = 0;
    visit_(section_, record_);
    return true;
  }

  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (recordDepth_ == 0) {
      section_.assign(text, size);
    } else {
      record_.beginMember({text, size}, depth_ > recordDepth_);
    }
    return true;
  }

  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (recordDepth_ != 0) {
      record_.append({text, size});
    } else if (depth_ == 1) {
      record_.clear();
      record_.beginMember("value", false);
      record_.append({text, size});
      visit_(section_, record_);
    }
    return true;
  }

 private:
  bool descend() {
    if (++depth_ > kDeepestNesting) throw Error("its JSON is nested over {} deep, which is the limit", kDeepestNesting);
    return true;
  }

  std::function<void(std::string_view, const JsonRecord&)> visit_;
  JsonRecord record_;
  std::string section_;
  int depth_ = 0;
  int recordDepth_ = 0;
  int arrays_ = 0;  ///< Open within the record.
};
// NOLINTEND(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)

/// Passes over the rest of a broken record, up to the next one's brace or the bracket that ends their list.
bool skipRecord(Characters& characters) {
  char last = '\0';
  char beforeLast = '\0';
  for (char c = characters.Peek(); c != '\0'; c = characters.Peek()) {
    if ((c == '{' && last == ',' && beforeLast == '}') || (c == ']' && last == '}')) return true;
    if (!absl::ascii_isspace(characters.Take())) beforeLast = std::exchange(last, c);
  }
  return false;
}

}  // namespace

std::string_view JsonRecord::text(std::string_view key, bool nested) const {
  for (std::size_t i = 0; i < size_; ++i) {
    if (members_[i].nested == nested && members_[i].key == key) return members_[i].value;
  }
  return {};
}

std::optional<std::int64_t> JsonRecord::number(std::string_view key, bool nested, int scale) const {
  std::int64_t value = 0;
  return parseScaled(text(key, nested), scale, value) ? std::optional(value) : std::nullopt;
}

void JsonRecord::beginMember(std::string_view key, bool nested) {
  if (size_ == kMostMembers) --size_;
  if (size_ == members_.size()) members_.emplace_back();
  Member& member = members_[size_++];
  member.key = key;
  member.value.clear();
  member.nested = nested;
}

void JsonRecord::set(std::string_view key, std::string value, bool nested) {
  std::size_t i = 0;
  while (i < size_ && (members_[i].nested != nested || members_[i].key != key)) ++i;
  if (i == size_) beginMember(key, nested);
  members_[std::min(i, size_ - 1)].value = std::move(value);
}

void JsonRecord::append(std::string_view value) {
  std::string& text = members_[size_ - 1].value;
  if (text.size() < kLongestValue) text.append(text.empty() ? "" : ",").append(value);
}

JsonFaults readJsonRecords(TextFile& file, const std::function<void(std::string_view, const JsonRecord&)>& visit) {
  constexpr unsigned kFlags =
      rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag | rapidjson::kParseTrailingCommasFlag;
  Characters characters{file};
  rapidjson::SkipWhitespace(characters);
  // What makes the rest of the list a whole text again.
  const std::string_view opening = file.peek() == '[' ? "[" : R"({"":[)";
  JsonFaults faults;
  while (true) {
    Flattener flattener([&](std::string_view section, const JsonRecord& record) {
      characters.recordBegan = characters.count;
      visit(section, record);
    });
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(characters, flattener);
    faults.isCut = !result && file.peek() == '\0';
    if (result || faults.isCut) return faults;
    if (++faults.breaks == 1)
      faults.firstBreak = fmt::format("byte {}: {}", result.Offset(), rapidjson::GetParseError_En(result.Code()));
    if (!skipRecord(characters)) {
      faults.isCut = result.Code() != rapidjson::kParseErrorDocumentRootNotSingular;
      return faults;
    }
    file.putBack(opening);
  }
}

}  // namespace kernlane
