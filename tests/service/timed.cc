// Benchmarks for Google Benchmark to report on. ROUNDS sets how slow they are.
#include <benchmark/benchmark.h>

#include <cstdlib>

static void add_up(benchmark::State &state)
{
    const char *given = std::getenv("ROUNDS");
    const long rounds = state.range(0) * (given ? std::strtol(given, nullptr, 10) : 1);
    while (state.KeepRunning())
        for (long i = 0; i < rounds; i++)
            benchmark::DoNotOptimize(i);
    state.counters["errors"] = 0; // its coefficient of variation is written as NaN
}

BENCHMARK(add_up)->Arg(100);
BENCHMARK(add_up)->Arg(5000)->Unit(benchmark::kMicrosecond)->UseRealTime();
BENCHMARK_MAIN();
