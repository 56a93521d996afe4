#include "collector/recorder/ranks/mpi_ledger.h"

#include <gtest/gtest.h>

namespace kernlane::test {
namespace {

using Act = wire::MpiPart::Act;

class Receives : public testing::Test {
 protected:
  static constexpr std::int32_t kAny = -1;

  /// Which of its sender's messages the receive gets.
  std::uint32_t numberOf(Act act, std::uint64_t request, std::int32_t peer = 1) {
    const auto kind = static_cast<std::uint8_t>(ExchangeKind::Receive);
    return ledger_.account({.request = request, .peer = peer, .tag = 7, .kind = kind, .act = act})
        .value_or(Exchange())
        .number;
  }
  void post(std::uint64_t request, std::int32_t peer = 1) { numberOf(Act::Begins, request, peer); }

 private:
  recorder::MpiLedger ledger_;
};

TEST_F(Receives, GetTheirMessagesInTheOrderPostedWhicheverIsAwaitedFirst) {
  post(10);
  post(11, 2);
  post(12);
  post(13, kAny);
  post(14);
  EXPECT_EQ(numberOf(Act::Ends, 13), 3);
  EXPECT_EQ(numberOf(Act::Ends, 14), 4);
  EXPECT_EQ(numberOf(Act::Ends, 12), 2);
  EXPECT_EQ(numberOf(Act::Ends, 11, 2), 1);
  EXPECT_EQ(numberOf(Act::Ends, 10), 1);
}

TEST_F(Receives, ThatBlockOrPeekComeAfterThosePosted) {
  post(10);
  EXPECT_EQ(numberOf(Act::Peeks, 0), 2);
  EXPECT_EQ(numberOf(Act::Does, 0), 2);
  EXPECT_EQ(numberOf(Act::Ends, 10), 1);
}

TEST_F(Receives, ThatAreCancelledTakeNoMessage) {
  post(10);
  post(11);
  EXPECT_EQ(numberOf(Act::Cancels, 10), 0);
  EXPECT_EQ(numberOf(Act::Ends, 11), 1);
  post(12);
  numberOf(Act::Does, 0);
  EXPECT_EQ(numberOf(Act::Cancels, 12), 0);
  EXPECT_EQ(numberOf(Act::Does, 0), 3);
}

}  // namespace
}  // namespace kernlane::test
