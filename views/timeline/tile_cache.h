#pragma once

#include <QDeadlineTimer>

#include "views/timeline/tile.h"

namespace kernlane {

/// Keeps frames short however large the trace. A frame makes the cheap tiles that it lacks for a few milliseconds,
/// leaves the rest to a worker, and meanwhile borrows from the neighbouring zoom levels.
class TileCache {
 public:
  /// `onReady` is called when the worker has made more.
  TileCache(std::function<void()> onReady, Job::OnFailure onFailure)
      : onReady_(std::move(onReady)), onFailure_(std::move(onFailure)) {}

  const std::shared_ptr<const Colouring>& colouring() const { return colouring_; }
  /// Older tiles stay on show until they are replaced.
  void setColouring(std::shared_ptr<const Colouring> colouring);

  /// With `exact`, the frame makes all that it needs, however long that takes.
  void beginFrame(bool exact);
  void endFrame();

  /// Null if it is not ready.
  const Tile* current(const Stripe& stripe, Tile::Key key);
  /// Something to show in its place.
  std::array<QRgb, Tile::kBuckets> standIn(Tile::Key key) const;

  /// Whether the last frame had every tile.
  bool isSharp() const { return missing_.empty(); }

 private:
  struct Entry {
    std::shared_ptr<const Tile> tile;
    int generation = 0;
    std::int64_t lastUsed = 0;
  };
  using Request = std::pair<const Stripe*, Tile::Key>;

  void startWorker();

  std::function<void()> onReady_;
  Job::OnFailure onFailure_;
  std::shared_ptr<const Colouring> colouring_;
  std::map<Tile::Key, Entry> tiles_;
  std::vector<Request> missing_;
  int generation_ = 0;
  std::int64_t frame_ = 0;
  QDeadlineTimer budget_;
  Job worker_;
  bool workerIsBusy_ = false;
};

}  // namespace kernlane
