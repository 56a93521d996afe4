#include <QApplication>
#include <QCommandLineParser>
#include <QDir>
#include <QTimer>
#include <iostream>

#include "model/system/temporary_folder.h"
#include "views/window/main_window.h"

namespace {

using namespace kernlane;

/// A bundle's libraries would look for their data where they were built.
void useBundledResources() {
  const std::filesystem::path root = std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
  if (!std::filesystem::exists(root / "lib/kernlane/plugins")) return;
  qputenv("QT_PLUGIN_PATH", (root / "lib/kernlane/plugins").string());
  qputenv("FONTCONFIG_FILE", (root / "share/kernlane/fonts.conf").string());
  for (const auto& [name, value] :
       {std::pair("XKB_CONFIG_ROOT", "/usr/share/X11/xkb"), {"XLOCALEDIR", "/usr/share/X11/locale"}}) {
    if (!qEnvironmentVariableIsSet(name)) qputenv(name, value);
  }
}

/// Drawing reads events back from disk, so any of Qt's events may find their index damaged.
class Application : public QApplication {
 public:
  using QApplication::QApplication;

  bool notify(QObject* receiver, QEvent* event) override {
    try {
      return QApplication::notify(receiver, event);
    } catch (const paging::Damaged& error) {
      QMetaObject::invokeMethod(
          this, [message = QString(error.what())] { giveUpTrace(message); }, Qt::QueuedConnection);
      return true;
    }
  }

 private:
  static void giveUpTrace(const QString& message) {
    for (QWidget* widget : topLevelWidgets()) {
      auto* window = dynamic_cast<MainWindow*>(widget);
      if (window != nullptr && window->currentTab() != nullptr) window->currentTab()->giveUp(message);
    }
  }
};

void saveWhenSettled(MainWindow& window, const QString& picture) {
  auto* timer = new QTimer(&window);
  QObject::connect(timer, &QTimer::timeout, &window, [&window, picture, quietTurns = 0]() mutable {
    quietTurns = window.isSettled() ? quietTurns + 1 : 0;
    if (quietTurns < 3) return;
    const QString failure = !window.grab().save(picture, "PNG") ? "cannot write " + picture
                            : window.currentTab() != nullptr    ? window.currentTab()->failure()
                                                                : "";
    if (!failure.isEmpty()) std::cerr << "kernlane: " << failure.toStdString() << '\n';
    QCoreApplication::exit(failure.isEmpty() ? 0 : 1);
  });
  timer->start(30);
}

int run(const QStringList& words) {
  const qsizetype dashes = words.indexOf("--");
  QCommandLineParser parser;
  parser.setApplicationDescription("Kernlane's window.");
  parser.addOptions({{"screenshot", "Save the window once loading and analysis are done, then exit.", "PNG"},
                     {"size", "The window's size, such as 1920x1080.", "WxH", "1366x768"},
                     {{"h", "help"}, "Print this."}});
  parser.addPositionalArgument("files", "Traces to open as one timeline, or a program to run.",
                               "[FILE...] [-- PROGRAM [ARGS...]]");
  if (!parser.parse(words.mid(0, dashes))) {
    std::cerr << "kernlane: " << parser.errorText().toStdString() << '\n';
    return 2;
  }
  if (parser.isSet("help")) parser.showHelp();
  if (const QString picture = parser.value("screenshot");
      QFile::exists(picture) && !picture.endsWith(".png", Qt::CaseInsensitive)) {
    std::cerr << "kernlane: --screenshot would replace " << picture.toStdString() << ": give it a PNG's name\n";
    return 2;
  }
  const QSize size(parser.value("size").section('x', 0, 0).toInt(), parser.value("size").section('x', 1).toInt());
  if (size.isEmpty()) {
    std::cerr << "kernlane: --size takes a width and a height, such as 1920x1080\n";
    return 2;
  }
  MainWindow window;
  // A picture's size must not depend on the screen, of which there may be none.
  if (parser.isSet("size") || parser.isSet("screenshot")) window.resize(size);
  window.show();
  if (!parser.positionalArguments().isEmpty()) window.open(parser.positionalArguments());
  if (dashes >= 0 && dashes + 1 < words.size())
    window.run(LaunchSettings::forCommand(words.mid(dashes + 1), QDir::currentPath()));
  if (parser.isSet("screenshot")) saveWhenSettled(window, parser.value("screenshot"));
  return QApplication::exec();
}

}  // namespace

int main(int argc, char** argv) {
  Launcher::rememberEnvironment();
  useBundledResources();
  TemporaryFolder::removeAllOnSignals();
  if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
      qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
    const auto isForScripts = [](std::string_view word) {
      return word.starts_with("--screenshot") || word == "--help" || word == "-h";
    };
    if (std::none_of(argv, argv + argc, isForScripts)) {
      std::cerr
          << "kernlane: there is no display for the window: use 'kernlane report', or open the trace from a desktop\n";
      return 1;
    }
    qputenv("QT_QPA_PLATFORM", "offscreen");
  }
  // Qt would take options such as -style out of the program's arguments.
  QStringList words;
  for (int i = 0; i < argc; ++i) words << QString::fromLocal8Bit(argv[i]);
  int ownCount = 1;
  const Application application(ownCount, argv);
  QApplication::setOrganizationName("kernlane");
  QApplication::setApplicationName("kernlane");
  QApplication::setDesktopFileName("kernlane");
  const int status = run(words);
  Job::waitForAll();
  return status;
}
