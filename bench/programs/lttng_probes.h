/* LTTng's events for a region, with the facts that a kerntap mark has. It includes this again. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_probes.h"

#if !defined(KERNTAP_BENCH_LTTNG_PROBES) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define KERNTAP_BENCH_LTTNG_PROBES

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bench, begin, LTTNG_UST_TP_ARGS(long, m, long, n, long, k, double, flops),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(long, m, m)
                                               lttng_ust_field_integer(long, n, n)
                                               lttng_ust_field_integer(long, k, k)
                                               lttng_ust_field_float(double, flops, flops)))
LTTNG_UST_TRACEPOINT_EVENT(bench, end, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
