#pragma once

#include <QRgb>

#include "views/session/session.h"
#include "views/timeline/rows.h"

namespace kernlane {

constexpr QRgb kRunningColour = 0xff8ccf9b;

/// The colour and the label of anything on the timeline. A constant, so that workers can share it.
class Colouring {
 public:
  Colouring(std::shared_ptr<const RowTree> rows, const Session& session);

  QRgb colourOf(const Stripe& stripe, EventRef place, const Event& event) const;
  /// In a stripe that it `dims`, false for what a search or the focus on one thread leaves out.
  bool isBright(const Stripe& stripe, EventRef place, const Event& event) const;
  /// The same, where it is known to be so for all of a chunk.
  std::optional<bool> isBright(const Stripe& stripe, TrackId track, const Chunk& chunk) const;
  bool dims(const Stripe& stripe) const {
    const bool isBackground =
        stripe.content == Stripe::Content::CriticalPath || stripe.content == Stripe::Content::Load;
    return !isBackground && (matches_ || focus_ != ThreadId::None);
  }
  QString labelOf(const Stripe& stripe, const Event& event) const;

  const RowTree& rows() const { return *rows_; }
  bool operator==(const Colouring&) const = default;

 private:
  ThreadId threadOf(EventRef place) const;

  std::shared_ptr<const RowTree> rows_;
  ColourBy by_;
  ThreadId focus_;
  std::shared_ptr<const EventSet> matches_;
  std::shared_ptr<const IssuingThreads> issuers_;
  QRgb pathColour_;
  QRgb loadColour_;
  IdVector<DescriptorId, QRgb> byName_;
};

}  // namespace kernlane
