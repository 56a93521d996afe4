#include "views/theme.h"

#include <QApplication>
#include <QFile>
#include <QPainter>
#include <QStyle>
#include <QStyleHints>
#include <QSvgRenderer>

namespace kernlane {
namespace {

const Theme kLight{0xf4f5f7, 0xffffff, 0xeff1f4, 0xd9dde3, 0x1c222b, 0x636c7a, 0x2563d9, 0xb25e00, 0xd6336c};
const Theme kDark{0x1e2228, 0x15181d, 0x232830, 0x363c46, 0xe3e7ed, 0x98a1af, 0x6ea3ff, 0xf0b04f, 0xff6b9d};
const Theme* current = &kLight;

QPalette paletteOf(const Theme& colours) {
  QPalette palette(colours.window, colours.window);
  for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
    palette.setColor(role, colours.text);
    palette.setColor(QPalette::Disabled, role, faded(colours.quiet, 150));
  }
  for (const auto role : {QPalette::Base, QPalette::ToolTipBase, QPalette::HighlightedText})
    palette.setColor(role, colours.base);
  for (const auto role : {QPalette::Highlight, QPalette::Accent, QPalette::Link})
    palette.setColor(role, colours.accent);
  palette.setColor(QPalette::AlternateBase, colours.band);
  palette.setColor(QPalette::PlaceholderText, colours.quiet);
  return palette;
}

QByteArray resource(const QString& name) {
  QFile file(":/" + name);
  return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

QString styleSheetOf(const Theme& colours) {
  QString sheet = resource("theme.qss");
  const std::pair<const char*, QColor> named[] = {
      {"@window", colours.window}, {"@base", colours.base},       {"@band", colours.band},
      {"@line", colours.line},     {"@text", colours.text},       {"@quiet", colours.quiet},
      {"@accent", colours.accent}, {"@warning", colours.warning}, {"@selected", faded(colours.accent, 56)}};
  for (const auto& [name, colour] : named) sheet.replace(name, colour.name(QColor::HexArgb));
  return sheet;
}

}  // namespace

const Theme& theme() { return *current; }

void applyTheme(const QString& choice) {
  const bool systemIsDark = QGuiApplication::styleHints()->colorScheme() == Qt::ColorScheme::Dark;
  current = choice == "dark" || (choice != "light" && systemIsDark) ? &kDark : &kLight;
  if (qApp->styleSheet().isEmpty()) QApplication::setStyle("Fusion");
  QApplication::setPalette(paletteOf(*current));
  qApp->setStyleSheet(styleSheetOf(*current));
}

QIcon icon(const char* name) {
  QSvgRenderer drawing(
      resource(QString("icons/%1.svg").arg(name)).replace("currentColor", theme().text.name().toLatin1()));
  QIcon result;
  for (const int side : {16, 32, 48, 128}) {
    QPixmap picture(side, side);
    picture.fill(Qt::transparent);
    QPainter painter(&picture);
    drawing.render(&painter);
    painter.end();
    result.addPixmap(picture);
  }
  return result;
}

QRgb colourFor(std::size_t number) {
  // Neighbours differ in lightness as well as hue, and no pair relies on red against green.
  constexpr std::array<QRgb, 13> kColours{0xff6aaef0, 0xfff2a541, 0xff5cc2a7, 0xffd291c9, 0xffe3d35a,
                                          0xff9c9ff0, 0xffee8f72, 0xff8fd3e8, 0xffa9c66c, 0xfff0b3c0,
                                          0xffc7a27c, 0xff7fa6b8, 0xffc3b3f2};
  return kColours[number % kColours.size()];
}

QRgb colourFor(std::string_view name) { return colourFor(std::size_t{qChecksum(QByteArrayView(name))}); }

QRgb colourFor(Activity activity) {
  switch (activity) {
    case Activity::OwnWork: return 0xfff2a541;
    case Activity::OutsideCuda: return 0xffe6c08a;
    case Activity::Blocked: return 0xffee8f72;
    case Activity::Launching: return 0xff6aaef0;
    case Activity::Copying: return 0xff5cc2a7;
    case Activity::Allocating: return 0xffd291c9;
    case Activity::WaitingForGpu: return 0xff9c9ff0;
    case Activity::WaitingForThread: return 0xffc9ced6;
    case Activity::OtherCuda: return 0xff7fa6b8;
    case Activity::Overhead: return 0xff9aa0a8;
  }
  return {};
}

QRgb colourFor(IdleCause cause) {
  switch (cause) {
    case IdleCause::OwnWork:
    case IdleCause::HostFunction: return colourFor(Activity::OwnWork);
    case IdleCause::OutsideCuda: return colourFor(Activity::OutsideCuda);
    case IdleCause::Blocked: return colourFor(Activity::Blocked);
    case IdleCause::Synchronisation:
    case IdleCause::OtherStream: return colourFor(Activity::WaitingForGpu);
    case IdleCause::PageableCopy:
    case IdleCause::Copy: return colourFor(Activity::Copying);
    case IdleCause::Allocation: return colourFor(Activity::Allocating);
    case IdleCause::ModuleLoading:
    case IdleCause::StartUp:
    case IdleCause::OtherCall: return colourFor(Activity::OtherCuda);
    case IdleCause::LaunchLatency: return colourFor(Activity::Launching);
    case IdleCause::WaitingForThread:
    case IdleCause::NoMoreWork:
    case IdleCause::Unknown: return colourFor(Activity::WaitingForThread);
    case IdleCause::Overhead: return colourFor(Activity::Overhead);
  }
  return {};
}

}  // namespace kernlane
