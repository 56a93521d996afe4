#include "views/timeline/tile_cache.h"

#include <algorithm>
#include <atomic>
#include <future>

namespace kernlane {
namespace {

using namespace std::chrono_literals;

constexpr auto kBudgetPerFrame = 3ms;
constexpr auto kWorkerTurn = 40ms;  // short, so that it soon hears where the view has gone
constexpr std::size_t kDearestInFrame = 100'000;
constexpr std::size_t kMostTiles = 12'000;

}  // namespace

void TileCache::setColouring(std::shared_ptr<const Colouring> colouring) {
  if (colouring_ && *colouring_ == *colouring) return;
  colouring_ = std::move(colouring);
  ++generation_;
  missing_.clear();
  worker_.cancel();
  workerIsBusy_ = false;
}

void TileCache::beginFrame(bool exact) {
  ++frame_;
  missing_.clear();
  budget_ = exact ? QDeadlineTimer(QDeadlineTimer::Forever) : QDeadlineTimer(kBudgetPerFrame, Qt::PreciseTimer);
}

const Tile* TileCache::current(const Stripe& stripe, Tile::Key key) {
  auto found = tiles_.find(key);
  if (found == tiles_.end() || found->second.generation != generation_) {
    if (!budget_.isForever() && (budget_.hasExpired() || Tile::cost(stripe, key, *colouring_) > kDearestInFrame)) {
      missing_.emplace_back(&stripe, key);
      return nullptr;
    }
    found =
        tiles_.insert_or_assign(key, Entry{std::make_shared<const Tile>(stripe, key, *colouring_), generation_}).first;
  }
  found->second.lastUsed = frame_;
  return found->second.tile.get();
}

std::array<QRgb, Tile::kBuckets> TileCache::standIn(Tile::Key key) const {
  std::array<QRgb, Tile::kBuckets> pixels{};
  for (int up = 0; up <= 8; ++up) {
    const auto coarser = tiles_.find({key.stripe, key.level + up, key.index >> up});
    if (coarser == tiles_.end()) continue;
    const std::int64_t offset = (key.index - (key.index >> up << up)) * Tile::kBuckets;
    for (int i = 0; i < Tile::kBuckets; ++i) pixels[i] = coarser->second.tile->pixels[(offset + i) >> up];
    return pixels;
  }
  for (int down = 2; down >= 1; --down) {
    const int each = Tile::kBuckets >> down;
    for (int piece = 0; piece < 1 << down; ++piece) {
      const auto finer = tiles_.find({key.stripe, key.level - down, key.index * (1 << down) + piece});
      for (int i = 0; finer != tiles_.end() && i < each; ++i)
        pixels[piece * each + i] = finer->second.tile->pixels[i << down];
    }
  }
  return pixels;
}

void TileCache::endFrame() {
  if (!missing_.empty() && !workerIsBusy_) startWorker();
  if (tiles_.size() < kMostTiles) return;
  std::int64_t total = 0;
  for (const auto& entry : tiles_) total += entry.second.lastUsed;
  // The oldest go a few at a time, so that no frame pays for many.
  std::size_t quota = 1500;
  std::erase_if(tiles_, [&, average = total / std::ssize(tiles_)](const auto& entry) {
    const bool goes = entry.second.lastUsed < average && quota > 0;
    quota -= goes ? 1 : 0;
    return goes;
  });
}

void TileCache::startWorker() {
  using Made = std::vector<std::pair<Tile::Key, std::shared_ptr<const Tile>>>;
  workerIsBusy_ = true;
  worker_.start(
      [requests = missing_, colouring = colouring_](const std::stop_token& stop) {
        const QDeadlineTimer turn(kWorkerTurn);
        std::atomic<std::size_t> next = 0;
        const auto make = [&] {
          Made made;
          for (std::size_t i = 0; !turn.hasExpired() && !stop.stop_requested() && (i = next++) < requests.size();) {
            const auto& [stripe, key] = requests[i];
            made.emplace_back(key, std::make_shared<const Tile>(*stripe, key, *colouring));
          }
          return made;
        };
        std::future<Made> helper = std::async(std::launch::async, make);
        Made made = make();
        std::ranges::move(helper.get(), std::back_inserter(made));
        return made;
      },
      [this](const Made& made) {
        for (const auto& [key, tile] : made) tiles_[key] = {tile, generation_, frame_};
        workerIsBusy_ = false;
        onReady_();
      },
      onFailure_);
}

}  // namespace kernlane
