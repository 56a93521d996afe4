#include <QComboBox>

#include "tests/views/window_fixture.h"
#include "views/panels/code_listing.h"

namespace kernlane::test {
namespace {

class Inside : public Window {
 protected:
  CodeListing& listing(const char* name) { return *tab().showPanel("Inside")->findChild<CodeListing*>(name); }

  /// The cells of the rows that are selected.
  std::string marked(const char* name) {
    textOf("Inside");
    QStringList cells;
    for (const QModelIndex& cell : listing(name).selectionModel()->selectedIndexes()) cells << cell.data().toString();
    return cells.join('|').toStdString();
  }

  void clickRow(const char* name, const QString& text) {
    CodeListing& view = listing(name);
    const QModelIndex cell =
        view.model()->match(view.model()->index(0, 2), Qt::DisplayRole, text, 1, Qt::MatchContains).at(0);
    view.scrollTo(cell.siblingAtColumn(0));
    QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.visualRect(cell.siblingAtColumn(0)).center());
  }

  /// Runs a program, selects one of its kernels, and has it analysed.
  void analyse(const LaunchSettings& settings, const char* kernel) {
    window->run(settings);
    settle();
    timeline = tab().files().front();
    QTest::mouseClick(canvas(), Qt::LeftButton, {}, pointAt(kernel));
    press("Ctrl+K");
    ASSERT_TRUE(tab().launcher().isRunning());
    settle();
  }

  QString timeline;
};

TEST_F(Inside, AFindingOpensItsLineBesideItsInstructions) {
  open(SOURCE_FOLDER "/tests/data/kernels/five.klane");
  textOf("Findings");
  button("Open kernel_faults.cu:10")->click();
  EXPECT_THAT(marked("Source"), testing::AllOf(HasSubstr("8.0× sectors"), HasSubstr("// SLOW")));
  EXPECT_THAT(marked("SASS"), HasSubstr("LDG.E"));
  clickRow("SASS", "STG.E");
  EXPECT_THAT(marked("Source"), testing::AllOf(HasSubstr("global memory"), HasSubstr("2 * value")));
  clickRow("Source", "const size_t column");
  EXPECT_THAT(marked("SASS"), testing::AllOf(HasSubstr("SR_TID.X"), testing::Not(HasSubstr("STG"))));
}

TEST_F(Inside, ItFollowsTheKernelThatIsSelected) {
  open(SOURCE_FOLDER "/tests/data/kernels/five.klane");
  QTest::mouseClick(canvas(), Qt::LeftButton, {}, pointAt("divergent"));
  EXPECT_THAT(marked("Source"), HasSubstr("of 32 lanes"));
  open();
  EXPECT_THAT(textOf("Inside"), HasSubstr("has to run"));
}

TEST_F(Inside, AKernelIsToldFromItsStubOnTheHost) {
  open(SOURCE_FOLDER "/tests/data/kernels/analysed.klane");
  QTest::mouseClick(canvas(), Qt::LeftButton, {}, pointAt("uncoalesced"));
  ASSERT_NE(session().selectedKernel(), nullptr);
  EXPECT_THAT(textOf("Inside"), HasSubstr("It is bound by memory"));
  EXPECT_THAT(textOf("Findings"), HasSubstr("accesses memory uncoalesced"));
}

TEST_F(Inside, AnAnalysisJoinsTheOpenTraceAndStays) {
  if (KERNLANE_COLLECTOR == 0) GTEST_SKIP() << "this build has no collector";
  analyse({.program = BUILD_FOLDER "/tests/cuda_program",
           .arguments = "context sampled",
           .environment = "CUBIN=" SOURCE_FOLDER "/tests/data/kernels/scale.cubin"},
          "scale");
  EXPECT_EQ(tab().files().front(), timeline);
  EXPECT_THAT(marked("Source"), HasSubstr("global memory"));
  press("Ctrl+W");
  open(timeline.toStdString());
  EXPECT_THAT(marked("Source"), HasSubstr("global memory"));
  press("Ctrl+W");
  fs::last_write_time(timeline.toStdString(), fs::file_time_type::clock::now());
  open(timeline.toStdString());
  EXPECT_THAT(textOf("Inside"), HasSubstr("has to run"));
}

TEST_F(Inside, ForbiddenCountersAreExplainedAndNotKept) {
  if (KERNLANE_COLLECTOR == 0) GTEST_SKIP() << "this build has no collector";
  analyse({.program = BUILD_FOLDER "/tests/cuda_program",
           .arguments = "context 3",
           .environment = "COUNTERS_ARE_FORBIDDEN=1"},
          "tick");
  EXPECT_THAT(tab().banner().text().toStdString(), HasSubstr("NVreg_RestrictProfilingToAdminUsers"));
  EXPECT_THAT(session().state().analyses, testing::IsEmpty());
}

TEST_F(Inside, AKernelIsAnalysedOnARealGpu) {
  if (!qEnvironmentVariableIsSet("KERNEL_FAULTS")) GTEST_SKIP() << "KERNEL_FAULTS does not name that GPU program";
  analyse({qEnvironmentVariable("KERNEL_FAULTS")}, "uncoalesced");
  EXPECT_THAT(textOf("Inside"), HasSubstr("It is bound by memory"));
  EXPECT_THAT(textOf("Findings"), HasSubstr("accesses memory uncoalesced"));
  window->grab().save(qEnvironmentVariable("KERNEL_FAULTS") + ".png");
}

}  // namespace
}  // namespace kernlane::test
