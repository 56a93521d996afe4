#include "model/reports/shown_table.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "model/records/names.h"

namespace kernlane {
namespace {

/// A longer table lists events, whose cells are too dear to look through.
constexpr std::size_t kMostRowsLookedAt = 5000;
constexpr std::size_t kLongestHint = 32;

bool isInWord(char c) { return absl::ascii_isalnum(c) || c == '_' || c < 0; }

std::size_t sharedLength(std::string_view a, std::string_view b) { return std::ranges::mismatch(a, b).in1 - a.begin(); }

/// The word in or after which a name first differs from another.
std::string wordAt(std::string_view name, std::size_t at) {
  auto from = name.begin() + static_cast<std::ptrdiff_t>(at);
  while (from != name.begin() && isInWord(from[-1])) --from;
  from = std::find_if(from, name.end(), isInWord);
  const std::string_view word(from, std::find_if_not(from, name.end(), isInWord));
  const std::size_t differs = at - std::min<std::size_t>(at, from - name.begin());
  const std::size_t skipped = differs >= kLongestHint ? std::min(word.size(), differs - kLongestHint / 2) : 0;
  return (skipped > 0 ? "…" : "") + validUtf8(word.substr(skipped, kLongestHint));
}

/// `alike` are in order of their full names, which all differ. Each gets a word for every fork on its way.
void addHints(std::span<const Name* const> alike, const std::string& hints,
              std::unordered_map<const Name*, std::string>& labels, int depth = 0) {
  constexpr int kMostHints = 4;
  if (alike.size() == 1 || depth == kMostHints) {
    for (const Name* name : alike) labels[name] = hints.empty() ? name->brief : name->brief + " [" + hints + ']';
    return;
  }
  const std::size_t at = sharedLength(alike.front()->full, alike.back()->full);
  for (auto first = alike.begin(); first != alike.end();) {
    const std::string word = wordAt((*first)->full, at);
    const auto last = std::find_if(first + 1, alike.end(), [&](const Name* name) {
      return name->full[at] != (*first)->full[at] || wordAt(name->full, at) != word;
    });
    addHints({first, last}, hints + (hints.empty() || word.empty() ? "" : ", ") + word, labels, depth + 1);
    first = last;
  }
}

}  // namespace

std::unordered_map<const Name*, std::string> labelsApart(std::vector<const Name*> names) {
  const auto textOf = [](const Name* name) { return std::tie(name->brief, name->full); };
  std::ranges::sort(names, {}, textOf);
  std::vector<const Name*> distinct;
  std::ranges::unique_copy(names, std::back_inserter(distinct), {}, textOf);
  std::unordered_map<const Name*, std::string> labels;
  for (auto first = distinct.begin(); first != distinct.end();) {
    const auto last =
        std::find_if(first, distinct.end(), [&](const Name* name) { return name->brief != (*first)->brief; });
    addHints({first, last}, "", labels);
    first = last;
  }
  for (std::size_t i = 1; i < names.size(); ++i) labels.try_emplace(names[i], labels[names[i - 1]]);
  return labels;
}

ShownTable::ShownTable(Table table) : table_(std::move(table)) {
  const std::size_t rows = table_.rows <= kMostRowsLookedAt && !table_.hasChosenColumns ? table_.rows : 0;
  std::vector<const Name*> names;
  for (std::size_t i = 0; i < table_.columns.size(); ++i) {
    const Column& column = table_.columns[i];
    if (column.title.empty()) continue;
    bool isBlank = rows > 0;
    for (std::size_t row = 0; row < rows && (isBlank || column.unit == Unit::Text); ++row) {
      const Value value = column.value(row);
      if (const auto* name = std::get_if<const Name*>(&value)) names.push_back(*name);
      isBlank = isBlank && plainText(value).empty();
    }
    if (!isBlank) columns_.push_back(i);
  }
  labels_ = labelsApart(std::move(names));
}

std::string ShownTable::text(std::size_t column, std::size_t row) const {
  const Value value = this->column(column).value(row);
  const auto* name = std::get_if<const Name*>(&value);
  const auto label = name != nullptr ? labels_.find(*name) : labels_.end();
  return printable(label != labels_.end() ? label->second : displayText(value, this->column(column).unit));
}

}  // namespace kernlane
