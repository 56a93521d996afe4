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
    : trace_(trace), tokens_(trace.catalog.descriptors.size() + trace.names.size()) {}

void Repetition::see(const Node& node) {
  if (!node.isWork()) {
    const bool polls = node.kind == NodeKind::Poll || node.kind == NodeKind::MemoryPoll;
    contacts_ += isWait(node.role) || polls ? 1 : 0;
    return;
  }
  const Descriptor& work = trace_.catalog.descriptors[node.descriptor];
  const bool isKernel = work.kind == EventKind::Kernel;
  note(tokens_[indexOf(node.descriptor)], node, isKernel);
  note(tokens_[trace_.catalog.descriptors.size() + indexOf(trace_.nameIds[node.descriptor])], node, isKernel);
  contacts_ += work.crossesTheBus() ? 1 : 0;
  ++operations_;
}

void Repetition::note(Token& token, const Node& work, bool isKernel) const {
  // Layers recur within one launch of a graph, but steps do not.
  token.recursInOneCall |=
      work.call != Node::kNoCall && std::exchange(token.lastIssue, work.issue.begin) == work.issue.begin;
  if (token.count++ == 0) {
    token.first = operations_;
  } else {
    const std::int64_t interval = operations_ - token.last;
    if (isAlike(interval, std::exchange(token.interval, interval))) {
      ++token.evenIntervals;
      token.inEvenIntervals += interval;
    }
    token.intervalsWithContact += contacts_ != token.contactsSeen ? 1 : 0;
  }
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
  for (const Token& token : tokens_) {
    if (isRegular(token)) regular.push_back(&token);
  }
  std::int64_t mostHeld = 0;
  for (const Token* token : regular) {
    if (token->isKernel && token->count >= kEnoughSteps) mostHeld = std::max(mostHeld, token->inEvenIntervals);
  }
  std::erase_if(regular, [&](const Token* token) {
    return token->count >= kEnoughSteps && token->inEvenIntervals < scaled(mostHeld, kLeastShareOfLargestLoop);
  });
  if (regular.empty()) return std::nullopt;
  const Token& chosen = *std::ranges::max(regular, {}, [](const Token* token) {
    const bool hasContact = shareOf(token->intervalsWithContact, token->count - 1) >= kLeastShareWithContact;
    return std::tuple(token->isKernel, hasContact, token->count >= kEnoughSteps,
                      hasContact ? token->count : -token->count);
  });
  // Of all that comes once in each step, the first marks its beginning.
  std::erase_if(regular, [&](const Token* token) { return !isAlike(token->period(), chosen.period()); });
  std::ranges::sort(regular, {}, &Token::count);
  const std::int64_t count = regular[regular.size() / 2]->count;
  const Token* first = std::ranges::min(
      regular, {}, [&](const Token* token) { return std::tuple(token->count != count, token->first, token); });
  const std::size_t position = first - tokens_.data();
  const std::size_t descriptors = trace_.catalog.descriptors.size();
  if (position < descriptors) return Marker{static_cast<DescriptorId>(position), {}, count, first->period()};
  return Marker{std::nullopt, static_cast<NameId>(position - descriptors), count, first->period()};
}

}  // namespace kernlane
