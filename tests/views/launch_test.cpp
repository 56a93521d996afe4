#include <QComboBox>
#include <QListWidget>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QSettings>
#include <csignal>

#include "tests/support/ssh_server.h"
#include "tests/views/window_fixture.h"
#include "views/session/shell_words.h"

namespace kernlane::test {
namespace {

class Launching : public Window {
 protected:
  void SetUp() override {
    if (KERNLANE_COLLECTOR == 0) GTEST_SKIP() << "this build has no collector";
  }

  void newSession(const QString& program, const QString& arguments, const QString& host = {}) {
    onNextDialog([=](QWidget& dialog) {
      dialog.findChild<QLineEdit*>("program")->setText(BUILD_FOLDER "/tests/" + program);
      dialog.findChild<QLineEdit*>("arguments")->setText(arguments);
      dialog.findChild<QLineEdit*>("host")->setText(host);
      QTest::keyClick(&dialog, Qt::Key_Return);
    });
    press("Ctrl+N");
  }

  void waitForEvents(std::int64_t count) {
    ASSERT_TRUE(waitFor([&] { return session().trace().eventCount() >= count; })) << console();
  }
  std::string console() {
    return tab().showPanel("Console")->findChild<QPlainTextEdit*>()->toPlainText().toStdString();
  }
};

TEST_F(Launching, AProgramRunsAgainAndIsCompared) {
  newSession("cuda_program", "100 ready");
  settle();
  EXPECT_THAT(console(), HasSubstr("ready\n"));
  EXPECT_THAT(textOf("Summary"), HasSubstr("tick"));
  const QString first = tab().files().front();
  press("Ctrl+W");
  open(first.toStdString());
  press("Ctrl+R");
  settle();
  EXPECT_NE(tab().files().front(), first);
  EXPECT_EQ(window->findChildren<TraceTab*>().size(), 2) << "the earlier run stays open";
  EXPECT_THAT(textOf("Compare"), HasSubstr("tick"));
  onNextDialog([](QWidget& dialog) {
    EXPECT_EQ(dialog.findChild<QLineEdit*>("arguments")->text(), "100 ready");
    dialog.close();
  });
  press("Ctrl+N");
}

TEST_F(Launching, RunAgainHasTheCredentialsThatTheTraceLacks) {
  const fs::path script = scratch.write("say", "#!/bin/sh\nsleep 0.01; echo got $2\n");
  fs::permissions(script, fs::perms::owner_all);
  newSession(QString::fromStdString(fs::relative(script, BUILD_FOLDER "/tests")), "--token hush");
  settle();
  press("Ctrl+R");
  settle();
  EXPECT_THAT(console(), HasSubstr("got hush"));
  EXPECT_THAT(session().trace().sources.at(0).commandToRun, testing::Contains("<hidden>"));
  for (const QString& folder : {dataFolder("views"), QFileInfo(QSettings().fileName()).path()})
    EXPECT_EQ(fs::status(folder.toStdString()).permissions(), fs::perms::owner_all) << folder.toStdString();
}

TEST(LaunchSettings, KeepACommandsWordsAsTheyAre) {
  const QStringList command{"app", "", "a b", "it's", "\"", "back\\slash", "$HOME", "plain"};
  EXPECT_EQ(splitWords(LaunchSettings::forCommand(command, "").arguments), command.mid(1));
  EXPECT_FALSE(splitWords("it's"));
}

TEST_F(Launching, TheConsoleTakesInput) {
  newSession("nvtx_program", R"(echo "a b" '' c='d "e"' f\ g)");
  ASSERT_TRUE(waitFor([&] { return console().find("<a b>\n<>\n<c=d \"e\">\n<f g>") != std::string::npos; }));
  QTest::keyClicks(tab().showPanel("Console")->findChild<QLineEdit*>(), "typed\r");
  QTest::mouseClick(button("End Input"), Qt::LeftButton);
  settle();
  EXPECT_THAT(textOf("Ranges"), HasSubstr("typed"));
}

TEST_F(Launching, TheTimelineGrowsUntilStop) {
  newSession("nvtx_program", "endless");
  waitForEvents(5);
  QTest::mouseClick(canvas(), Qt::LeftButton, {}, pointAt("tick"));
  const TimeRange view = session().viewport();
  waitForEvents(session().trace().eventCount() + 20);
  EXPECT_EQ(std::pair(selectedName(), session().viewport()), std::pair(std::string("tick"), view));
  press("Ctrl+.");
  settle();
  EXPECT_THAT(tab().banner().text().toStdString(), HasSubstr("stopped"));
}

TEST_F(Launching, TheVerdictAppearsWhileTheProgramRuns) {
  newSession("nvtx_program", "endless");
  EXPECT_TRUE(waitFor([&] {
    return std::ranges::any_of(tab().showPanel("Findings")->findChildren<QLabel*>(), [](const QLabel* label) {
      return label->isVisible() && label->text().startsWith("So far: ");
    });
  }));
  EXPECT_TRUE(tab().launcher().isRunning());
  press("Ctrl+.");
  EXPECT_THAT(textOf("Findings"), Not(HasSubstr("So far")));
}

TEST_F(Launching, AttachesToARecordingToResumeAndSaveIt) {
  QProcess recorder;
  recorder.start(QString::fromStdString(kKernlane),
                 {"record", "--paused", "--keep-last=30s", "-o", QString::fromStdString(scratch / "t.klane"),
                  QString(BUILD_FOLDER) + "/tests/nvtx_program", "within"});
  ASSERT_TRUE(recorder.waitForReadyRead());
  onNextDialog([&](QWidget& dialog) {
    auto* choices = dialog.findChild<QComboBox*>();
    choices->setCurrentIndex(choices->findText(QString("recorder %1)").arg(recorder.processId()), Qt::MatchEndsWith));
    QTest::keyClick(&dialog, Qt::Key_Return);
  });
  press("Ctrl+Shift+N");
  ASSERT_TRUE(waitFor([&] { return window->currentTab() != nullptr; }));
  EXPECT_THAT(tab().banner().text().toStdString(), HasSubstr("paused"));
  press("Ctrl+P");
  waitForEvents(50);
  const TraceTab* attached = &tab();
  press("Ctrl+S");
  ASSERT_TRUE(waitFor([&] { return &tab() != attached && !tab().loader().isBusy(); }));
  EXPECT_GT(sum(report("ranges", session().sharedTrace()), "calls", "name", "tick"), 0);
  ASSERT_TRUE(window->close());
  EXPECT_FALSE(recorder.waitForFinished(200));
  recorder.terminate();
  EXPECT_TRUE(recorder.waitForFinished());
}

TEST_F(Launching, AMissingProgramIsNamed) {
  newSession("absent", "");
  settle();
  EXPECT_THAT(tab().banner().text().toStdString(), HasSubstr("Program not found"));
}

TEST_F(Launching, ClosingTheWindowLeavesNoProcessAndKeepsTheTrace) {
  newSession("nvtx_program", "endless");
  waitForEvents(5);
  const auto pid = static_cast<pid_t>(session().trace().catalog.processes.front().pid);
  const std::string file = tab().files().front().toStdString();
  onNextDialog([](QWidget& dialog) { static_cast<QMessageBox&>(dialog).button(QMessageBox::Yes)->click(); });
  ASSERT_TRUE(window->close());
  EXPECT_NE(kill(pid, 0), 0);
  EXPECT_TRUE(load(file)->sources[0].run.complete);
}

TEST_F(Launching, CpuSamplesHaveARowAPanelAndTheirSource) {
  window->run({.program = BUILD_FOLDER "/tests/cpu_program", .arguments = "split 2", .flags = {"--cpu-sampling"}});
  settle();
  EXPECT_TRUE(rowLabels().contains("CPU samples"));
  EXPECT_THAT(textOf("CPU"), HasSubstr("cpu_program.cpp:"));
  QTest::keyClick(tab().showPanel("CPU")->findChild<QListWidget*>(), Qt::Key_End);
  EXPECT_THAT(textOf("CPU"), HasSubstr("sixty"));
}

TEST_F(Launching, ARemoteSessionStreamsStopsAndOutlivesItsConnection) {
  if (!SshServer::isInstalled(scratch)) GTEST_SKIP() << "OpenSSH is not installed";
  const SshServer server(scratch);
  newSession("nvtx_program", "endless", "box");
  waitForEvents(20);
  EXPECT_THAT(console(), HasSubstr("copying Kernlane to box"));
  press("Ctrl+.");
  settle();
  EXPECT_THAT(session().trace().sources[0].run.ending, HasSubstr("stopped"));

  newSession("nvtx_program", "endless 300", "box");
  waitForEvents(20);
  server.dropConnection();
  settle();
  const auto ranges = [this] { return sum(report("ranges", session().sharedTrace()), "calls", "name"); };
  EXPECT_LT(ranges(), 300);
  const fs::path there = tab().banner().text().section("box:", 1).toStdString();
  ASSERT_TRUE(waitFor([&] { return load(there)->sources[0].run.complete; }));
  QTest::mouseClick(button("Fetch the Rest"), Qt::LeftButton);
  settle();
  EXPECT_EQ(ranges(), 300);
}

}  // namespace
}  // namespace kernlane::test
