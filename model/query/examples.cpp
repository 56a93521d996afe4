#include "model/query/query.h"

namespace kernlane::query {

std::span<const Example> examples() {
  static constexpr Example kExamples[] = {
      {"Which kernels take the most time?",
       "SELECT name, count(*) AS calls, sum(duration_ns) AS total_ns FROM events\n"
       "WHERE kind = 'kernel' GROUP BY name ORDER BY total_ns DESC LIMIT 10"},
      {"Which single calls took longest?",
       "SELECT start_ns, duration_ns, events.name, threads.name AS thread FROM events\n"
       "JOIN threads ON threads.id = thread WHERE kind = 'api' ORDER BY duration_ns DESC LIMIT 10"},
      {"What begins in one millisecond?",
       "SELECT start_ns, duration_ns, kind, name FROM events\n"
       "WHERE start_ns BETWEEN 500000000 AND 501000000 ORDER BY start_ns"},
      {"Which kernels vary most?",
       "SELECT name, min(duration_ns) AS min_ns, max(duration_ns) AS max_ns FROM events\n"
       "WHERE kind = 'kernel' GROUP BY name ORDER BY max_ns - min_ns DESC LIMIT 10"},
      {"How fast are the copies?",
       "SELECT name, sum(bytes) AS bytes, 1.0 * sum(bytes) / sum(duration_ns) AS gb_per_s FROM events\n"
       "WHERE kind = 'memcpy' GROUP BY name"},
      {"Where does a stream stand idle longest?",
       "SELECT * FROM (\n"
       "  SELECT stream, start_ns + duration_ns AS start_ns,\n"
       "    lead(start_ns) OVER (PARTITION BY device, stream ORDER BY start_ns) - start_ns - duration_ns AS "
       "duration_ns\n"
       "  FROM events WHERE kind IN ('kernel', 'memcpy', 'memset'))\n"
       "ORDER BY duration_ns DESC LIMIT 10"},
      {"Which kernels start longest after their launch?",
       "WITH calls AS MATERIALIZED (SELECT process, correlation_id, start_ns FROM events WHERE kind = 'api'),\n"
       "  kernels AS MATERIALIZED (SELECT * FROM events WHERE kind = 'kernel')\n"
       "SELECT name, calls.start_ns, kernels.start_ns - calls.start_ns AS duration_ns\n"
       "FROM kernels JOIN calls USING (process, correlation_id) ORDER BY 3 DESC LIMIT 10"},
      {"How busy is each tenth of a second?",
       "SELECT start_ns / 100000000 * 100000000 AS start_ns, 100000000 AS duration_ns, sum(duration_ns) AS kernels_ns\n"
       "FROM events WHERE kind = 'kernel' GROUP BY 1"},
      {"Which threads keep the GPU idle?",
       "SELECT thread, sum(idle_ns) AS idle_ns FROM report_gaps GROUP BY thread ORDER BY 2 DESC"},
      {"What is worth fixing?",
       "SELECT rule, thread, function, line, saving_ns FROM report_findings WHERE saving_ns > 0"},
  };
  return kExamples;
}

}  // namespace kernlane::query
