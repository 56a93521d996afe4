find_package(absl CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(pugixml REQUIRED)
find_library(SQLITE_LIBRARY sqlite3 REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
find_path(RAPIDJSON_INCLUDE rapidjson/reader.h REQUIRED)
find_path(UTFCPP_INCLUDE utf8.h PATH_SUFFIXES utf8cpp REQUIRED)

# Nothing replaces these functions at load time, so position-independent code may still inline them.
add_compile_options(-fno-semantic-interposition)

# What a trace is made of, and how it is stored: all of the model that the collector may use.
add_library(kernlane_format STATIC format/trace.proto)
protobuf_generate(TARGET kernlane_format IMPORT_DIRS ${PROJECT_SOURCE_DIR} PROTOC_OUT_DIR ${PROJECT_BINARY_DIR})
kernlane_sources(kernlane_format records format system)
target_include_directories(kernlane_format SYSTEM PUBLIC ${PROJECT_BINARY_DIR} ${RAPIDJSON_INCLUDE} ${UTFCPP_INCLUDE})
target_link_libraries(kernlane_format PUBLIC fmt::fmt protobuf::libprotobuf-lite absl::strings absl::flat_hash_map absl::flat_hash_set
                      PRIVATE absl::demangle_rust zstd::libzstd_shared ${XXHASH_LIBRARY})
kernlane_precompile(kernlane_format)

add_library(kernlane_model STATIC import/chrome/xplane.proto)
protobuf_generate(TARGET kernlane_model IMPORT_DIRS ${PROJECT_SOURCE_DIR} PROTOC_OUT_DIR ${PROJECT_BINARY_DIR})
add_custom_target(generated_sources DEPENDS ${PROJECT_BINARY_DIR}/model/format/trace.pb.h
                  ${PROJECT_BINARY_DIR}/model/import/chrome/xplane.pb.h)
kernlane_sources(kernlane_model paging trace ranks query import import/chrome import/repairs export export/html export/nvprof analysis analysis/threads
                 analysis/inference analysis/graph analysis/sweep analysis/kernels analysis/ranks
                 analysis/answers analysis/rules analysis/totals reports)
target_link_libraries(kernlane_model PUBLIC kernlane_format Threads::Threads ${SQLITE_LIBRARY} ZLIB::ZLIB
                      PRIVATE pugixml::pugixml zstd::libzstd_shared ${XXHASH_LIBRARY})
kernlane_precompile(kernlane_model [["model/analysis/analysis.h"]] [["model/trace/trace_builder.h"]])
# Large traces spend most of their time in these.
set_source_files_properties(trace/columns.cpp analysis/graph/tape.cpp import/chrome/json_records.cpp
                            PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
