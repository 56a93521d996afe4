#include "model/export/html/pictures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/export/html/markup.h"
#include "model/records/units.h"

namespace kernlane::html {
namespace {

constexpr int kWidth = 1000;
constexpr int kLabelWidth = 190;
constexpr int kPlotWidth = kWidth - kLabelWidth;
constexpr int kRowHeight = 18;
constexpr int kLetterWidth = 7;
/// A row with more events is drawn as bars of how busy it is.
constexpr std::size_t kMostBoxes = 60;
constexpr int kBarWidth = 3;
constexpr std::size_t kMostStreams = 3;
constexpr std::size_t kMaxPictureRows = 9;
/// Deeper ranges are a framework's, and say little at this size.
constexpr std::size_t kMostDepth = 2;

std::string svg(int height, std::string_view title, std::string_view content) {
  return fmt::format("<svg viewBox=\"0 0 {} {}\" role=\"img\" aria-label=\"{}\">{}</svg>\n", kWidth, height, title,
                     content);
}

std::string textAt(double x, int y, std::string_view text, std::size_t letters, const char* more = "") {
  return fmt::format(R"(<text x="{:.0f}" y="{}" {}>{}</text>)", x, y, more, escaped(text, letters));
}

class Strip {
 public:
  Strip(const Trace& trace, TimeRange view) : trace_(trace), view_(view) {}

  /// A lane with nothing in view is left out.
  void addRow(std::string_view label, const Lane& lane) {
    const IndexRange shown = lane.within(view_);
    if (shown.empty() || rows_ == kMaxPictureRows) return;
    const int top = static_cast<int>(++rows_) * kRowHeight;
    content_ += textAt(0, top + 12, label, kLabelWidth / kLetterWidth);
    content_ += fmt::format(R"(<rect class="band" x="{}" y="{}" width="{}" height="{}"/>)", kLabelWidth, top,
                            kPlotWidth, kRowHeight - 2);
    if (shown.size() > kMostBoxes) return addBars(lane, top);
    lane.forEach(shown, [&](std::size_t, const Event& event) { addBox(event, top); });
  }

  std::string finish(TimeRange marked) const {
    if (rows_ == 0) return {};
    const int height = static_cast<int>(rows_ + 1) * kRowHeight;
    const auto time = [this](Time at) { return formatTime(at - trace_.span.begin, view_.length() / 100); };
    const std::string marks =
        textAt(kLabelWidth, 11, time(view_.begin), kWidth, R"(class="quiet")") +
        textAt(kWidth, 11, time(view_.end), kWidth, R"(class="quiet" text-anchor="end")") +
        textAt((x(marked.begin) + x(marked.end)) / 2, 11, formatDuration(marked.length()), kWidth,
               R"(class="warning" text-anchor="middle")") +
        fmt::format(R"(<rect class="mark" x="{:.1f}" y="{}" width="{:.1f}" height="{}"/>)", x(marked.begin),
                    kRowHeight - 2, x(marked.end) - x(marked.begin), height - kRowHeight + 2);
    return svg(height + 2, "The timeline around the evidence", content_ + marks);
  }

 private:
  double x(Time time) const {
    return kLabelWidth + kPlotWidth * std::clamp(shareOf(time - view_.begin, view_.length()), 0.0, 1.0);
  }

  void addBox(const Event& event, int top) {
    constexpr std::size_t kFewestLetters = 5;
    constexpr double kNarrowestBox = 3;
    const double width = x(event.end()) - x(event.start);
    content_ += fmt::format(R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="{}"/>)",
                            width < kNarrowestBox ? "accent" : "box", x(event.start), top, std::max(width, 0.5),
                            kRowHeight - 2);
    if (const auto letters = static_cast<std::size_t>(width / kLetterWidth); letters >= kFewestLetters)
      content_ += textAt(x(event.start) + 3, top + 12, trace_.briefName(event), letters - 1);
  }

  void addBars(const Lane& lane, int top) {
    constexpr int kBars = kPlotWidth / kBarWidth;
    content_ += R"(<path class="accent" d=")";
    for (int bar = 0; bar < kBars; ++bar) {
      const TimeRange part{view_.begin + scaled(view_.length(), shareOf(bar, kBars)),
                           view_.begin + scaled(view_.length(), shareOf(bar + 1, kBars))};
      const double height = std::ceil(shareOf(lane.busyTime(part), part.length()) * (kRowHeight - 2));
      if (height > 0)
        content_ += fmt::format("M{} {}v-{}h{}v{}z", kLabelWidth + bar * kBarWidth, top + kRowHeight - 2, height,
                                kBarWidth, height);
    }
    content_ += R"("/>)";
  }

  const Trace& trace_;
  TimeRange view_;
  std::size_t rows_ = 0;
  std::string content_;
};

}  // namespace

std::string evidencePicture(const Trace& trace, const Finding& finding) {
  const TimeRange marked = finding.evidence;
  if (marked.empty()) return {};
  const TimeRange view = trace.extent.clippedTo({marked.begin - marked.length(), marked.end + marked.length()});
  std::vector<TrackId> streams = trace.tracksOf(TrackKind::Stream);
  std::ranges::stable_sort(streams, std::greater(), [&](TrackId track) {
    const Duration busy = trace.tracks[track].lanes.front().busyTime(view);
    return std::tuple(busy > 0, finding.example && finding.example->track == track,
                      trace.key(track).process == finding.process, busy);
  });
  Strip strip(trace, view);
  for (const TrackId track : std::views::take(streams, kMostStreams)) {
    strip.addRow(
        fmt::format("GPU {}, {}", trace.catalog.devices[trace.key(track).device].ordinal, trace.streamLabel(track)),
        trace.tracks[track].lanes.front());
  }
  const auto addThread = [&](ThreadId thread) {
    if (thread == ThreadId::None) return;
    for (const TrackKind kind : {TrackKind::Ranges, TrackKind::Hotspots, TrackKind::Calls, TrackKind::SystemCalls}) {
      for (const TrackId track : trace.tracksByThread[thread]) {
        if (trace.key(track).kind != kind) continue;
        for (const Lane& lane : std::views::take(trace.tracks[track].lanes, kind == TrackKind::Ranges ? kMostDepth : 1))
          strip.addRow(trace.catalog.threads[thread].label() + ", " + trace.trackLabel(track), lane);
      }
    }
  };
  addThread(finding.thread);
  if (finding.example && trace.key(finding.example->track).thread != finding.thread)
    addThread(trace.key(finding.example->track).thread);
  return strip.finish(marked);
}

std::string stepsPicture(std::span<const Step> steps, Duration tallest) {
  constexpr std::size_t kMostBars = 300;
  constexpr int kHeight = 110;
  constexpr int kLeft = 70;
  const auto lengthOf = [](const Step& step) { return step.span.length(); };
  const std::size_t inEach = (steps.size() - 1) / kMostBars + 1;
  const double pitch = (kWidth - kLeft) * shareOf(static_cast<std::int64_t>(inEach), std::ssize(steps));
  std::string content = textAt(0, 10, formatDuration(tallest), kWidth, R"(class="quiet")") +
                        textAt(0, kHeight, "0", kWidth, R"(class="quiet")") +
                        textAt(kLeft, kHeight + 14, "step 0", kWidth, R"(class="quiet")") +
                        textAt(kWidth, kHeight + 14, fmt::format("step {}", steps.size() - 1), kWidth,
                               R"(class="quiet" text-anchor="end")");
  double left = kLeft;
  for (std::size_t i = 0; i < steps.size(); i += inEach) {
    const Step longest = std::ranges::max(steps.subspan(i, std::min(inEach, steps.size() - i)), {}, lengthOf);
    const double height = kHeight * std::min(1.0, shareOf(lengthOf(longest), tallest));
    const char* look = longest.pace == Step::Pace::Slow     ? "warning"
                       : longest.pace == Step::Pace::WarmUp ? "quiet"
                                                            : "accent";
    content += fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)", look,
                           std::exchange(left, left + pitch), kHeight - height, 0.8 * pitch, height);
  }
  return svg(kHeight + 18, "The length of each step", content);
}

}  // namespace kernlane::html
