# Qwt's own .pc file asks for Qt 5 even in its Qt 6 build.
find_library(QWT_LIBRARY NAMES qwt-qt6 qwt REQUIRED)
find_path(QWT_INCLUDE qwt_plot.h PATH_SUFFIXES qwt-qt6 qt6/qwt qwt REQUIRED)

add_library(kernlane_views STATIC)
kernlane_sources(kernlane_views . session timeline panels charts dialogs window)
set_target_properties(kernlane_views PROPERTIES AUTOMOC ON)
target_include_directories(kernlane_views SYSTEM PUBLIC ${QWT_INCLUDE})
target_link_libraries(kernlane_views PUBLIC kernlane_model Qt6::Widgets Qt6::Svg ${QWT_LIBRARY})
target_compile_options(kernlane_views PRIVATE -fopenmp-simd)
kernlane_precompile(kernlane_views <QApplication> <QBoxLayout> <QLabel> <QPainter> <QPushButton> <QTableView>
                    [["model/reports/reports.h"]])

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB icons CONFIGURE_DEPENDS ${resources}/icons/*.svg)
qt_add_resources(kernlane_views look BASE ${resources} FILES ${resources}/theme.qss ${icons})
configure_file(${resources}/planted.klane ${PROJECT_BINARY_DIR}/share/kernlane/planted.klane COPYONLY)
