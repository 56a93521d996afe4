#include "model/analysis/inference/repetition.h"

#include "model/records/units.h"

namespace kernlane {
namespace {

/// Steps differ a little, and work in several streams starts in varying order.
constexpr double kTolerance = 0.1;
/// An odd step spoils two comparisons, so this allows one in five to be odd.
constexpr double kLeastEvenShare = 0.6;
/// The loop must be much of what the thread issues, though warm-up may issue as much again.
constexpr double kLeastShareOfWork = 0.3;
/// A loop that holds less than this share of what another holds lies within it, and is only a part of the step.
constexpr double kLeastShareOfLargestLoop = 0.6;
constexpr double kLeastShareWithContact = 0.8;
/// With fewer, a long period is more likely an epoch than a step.
constexpr std::int64_t kEnoughSteps = 8;

bool isAlike(std::int64_t a, std::int64_t b) {
  return static_cast<double>(std::abs(a - b)) <= kTolerance * static_cast<double>(b);
}

}  // namespace

Repetition::Repetition(const Trace& trace)
    : trace_(trace), tokens_(trace.catalog.descriptors.size() + 2 * trace.names.size()) {}

void Repetition::see(const Node& node) {
  if (!node.isWork()) {
    const bool polls = node.kind == NodeKind::Poll || node.kind == NodeKind::MemoryPoll;
    if (!isWait(node.role) && !polls) return;
    ++waits_;
    ++contacts_;
    return;
  }
  const Descriptor& work = trace_.catalog.descriptors[node.descriptor];
  const bool isKernel = work.kind == EventKind::Kernel;
  note(tokens_[indexOf(node.descriptor)], node, isKernel);
  const std::size_t byName = trace_.catalog.descriptors.size() + indexOf(trace_.nameIds[node.descriptor]);
  note(tokens_[byName], node, isKernel);
  if (node.row == tokens_[byName].firstRow) note(tokens_[byName + trace_.names.size()], node, isKernel);
  contacts_ += work.crossesTheBus() ? 1 : 0;
  ++operations_;
}

void Repetition::note(Token& token, const Node& work, bool isKernel) const {
  // Layers recur within one launch of a graph, but steps do not.
  token.recursInOneCall |=
      work.call != Node::kNoCall && std::exchange(token.lastIssue, work.issue.begin) == work.issue.begin;
  if (token.count++ == 0) {
    token.first = operations_;
    token.firstRow = work.row;
  } else {
    const std::int64_t interval = operations_ - token.last;
    if (isAlike(interval, std::exchange(token.interval, interval))) {
      ++token.evenIntervals;
      token.inEvenIntervals += interval;
    }
    token.intervalsWithContact += contacts_ != token.contactsSeen ? 1 : 0;
    token.intervalsWithWait += waits_ != token.waitsSeen ? 1 : 0;
  }
  token.inFirstRow += work.row == token.firstRow ? 1 : 0;
  token.waitsSeen = waits_;
  token.last = operations_;
  token.contactsSeen = contacts_;
  token.span.cover(work.span());
  token.isKernel = isKernel;
}

bool Repetition::isRegular(const Token& token) const {
  return token.count >= kLeastSteps && !token.recursInOneCall &&
         shareOf(token.evenIntervals, token.count - 2) >= kLeastEvenShare &&
         shareOf(token.inEvenIntervals + 2 * token.period(), operations_) >= kLeastShareOfWork &&
         token.span.length() / token.count >= kShortestStep;
}

std::optional<Repetition::Marker> Repetition::marker() const {
  std::vector<const Token*> regular;
  // If the thread waits only once for each round of its streams, that round is the step.
  const bool waitsOnceInARound = std::ranges::any_of(tokens_, [](const Token& token) {
    return token.inFirstRow >= kEnoughSteps && token.goesRoundStreams() &&
           isAlike(token.intervalsWithWait + 1, token.inFirstRow);
  });
  const std::size_t names = trace_.names.size();
  for (std::size_t i = 0; i < tokens_.size() - names; ++i) {
    const Token& token = tokens_[i];
    if (isRegular(token) && !(waitsOnceInARound && token.goesRoundStreams())) {
      regular.push_back(&token);
    } else if (i >= trace_.catalog.descriptors.size() && token.goesRoundStreams() && isRegular(tokens_[i + names])) {
      regular.push_back(&tokens_[i + names]);
    }
  }
  std::int64_t mostHeld = 0;
  for (const Token* token : regular) {
    if (token->isKernel && token->count >= kEnoughSteps) mostHeld = std::max(mostHeld, token->inEvenIntervals);
  }
  std::erase_if(regular, [&](const Token* token) {
    return token->count >= kEnoughSteps && token->inEvenIntervals < scaled(mostHeld, kLeastShareOfLargestLoop);
  });
  if (regular.empty()) return std::nullopt;
  // A kernel that merely follows itself is no step if it comes in runs, and those outnumber its launches in each.
  const bool comesInRuns = std::ranges::any_of(
      regular, [](const Token* token) { return token->period() > 1 && token->count > token->period(); });
  const Token& chosen = *std::ranges::max(regular, {}, [=](const Token* token) {
    const bool hasContact = shareOf(token->intervalsWithContact, token->count - 1) >= kLeastShareWithContact;
    return std::tuple(token->isKernel && (hasContact || token->period() > 1 || !comesInRuns), hasContact,
                      token->count >= kEnoughSteps, hasContact ? token->count : -token->count);
  });
  // Of all that comes once in each step, the first marks its beginning.
  std::erase_if(regular, [&](const Token* token) { return !isAlike(token->period(), chosen.period()); });
  std::ranges::sort(regular, {}, &Token::count);
  const std::int64_t count = regular[regular.size() / 2]->count;
  return markerOf(*std::ranges::min(
      regular, {}, [&](const Token* token) { return std::tuple(token->count != count, token->first, token); }));
}

Repetition::Marker Repetition::markerOf(const Token& token) const {
  Marker marker{.count = token.count, .period = token.period()};
  const std::size_t position = &token - tokens_.data();
  const std::size_t descriptors = trace_.catalog.descriptors.size();
  if (position < descriptors) {
    marker.descriptor = static_cast<DescriptorId>(position);
  } else {
    marker.name = static_cast<NameId>((position - descriptors) % trace_.names.size());
  }
  if (position >= descriptors + trace_.names.size()) marker.row = token.firstRow;
  return marker;
}

}  // namespace kernlane
