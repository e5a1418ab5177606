#pragma once

#include <string_view>

/// The names of the figures that reports, plans and comparisons read. They are part of the results' format.
namespace freshet::figure {

/// Of a load: the bytes in the table's `_freshet` folder, and the calls made to the source's and the table's storage.
inline constexpr std::string_view kLedgerBytes = "ledger bytes";
inline constexpr std::string_view kRequests = "requests";
/// Followed by a stage's name, as `load --profile` gives it. Seconds, summed over threads.
inline constexpr std::string_view kStagePrefix = "stage ";
/// The share of that work, from 0 to 1, that only one thread could do.
inline constexpr std::string_view kSerialShare = "serial share";

/// Of arrivals, in milliseconds from when each file was due.
inline constexpr std::string_view kDiscoveryP50 = "discovery p50";
inline constexpr std::string_view kDiscoveryP99 = "discovery p99";
inline constexpr std::string_view kDiscoveryP999 = "discovery p99.9";
inline constexpr std::string_view kCommitP50 = "commit p50";
inline constexpr std::string_view kCommitP99 = "commit p99";
inline constexpr std::string_view kCommitP999 = "commit p99.9";
/// Of a watch while files arrive: percent of a core, resident bytes, and calls a second.
inline constexpr std::string_view kCpu = "CPU";
inline constexpr std::string_view kMemory = "memory";
inline constexpr std::string_view kSystemCalls = "system calls";
inline constexpr std::string_view kMissedFiles = "missed files";
inline constexpr std::string_view kDoubledFiles = "doubled files";
/// Files a second at which the commit's p99 still met the case's target.
inline constexpr std::string_view kHighestRate = "highest rate";
/// The machine's ceilings: the p99 of how late the files appeared, in milliseconds, and the most files a second that it
/// wrote with no watch beside it. The last is 0 if the highest rate is only the most that the writer could offer.
inline constexpr std::string_view kWriterP99 = "writer's lateness p99";
inline constexpr std::string_view kWriterRate = "writer's highest rate";
inline constexpr std::string_view kLimitedByWatch = "limited by the watch";

/// Of the measures `latency`, `burst`, `aging` and `ledger`.
inline constexpr std::string_view kLatencyP99 = "latency p99";
inline constexpr std::string_view kBurstSeconds = "watch";
inline constexpr std::string_view kOldCommit = "commit, old table";
inline constexpr std::string_view kLedgerBytesAFile = "ledger, a file";
inline constexpr std::string_view kIndexedRescan = "nothing new, with the index";

/// Of a stream with live keys: the seconds that a small batch takes in a new process, and in one that follows.
inline constexpr std::string_view kSmallBatch = "small batch, whole process";
inline constexpr std::string_view kSmallBatchFollowing = "small batch, following";

/// Of a load on Spark: CPU time in microseconds a file, and the second over the first.
inline constexpr std::string_view kDriverCpu = "driver's CPU, a file";
inline constexpr std::string_view kWorkerCpu = "workers' CPU, a file";
inline constexpr std::string_view kWorkersFed = "workers that a driver feeds";

/// Of a kernel: nanoseconds an iteration, and bytes or items a second.
inline constexpr std::string_view kKernelTime = "time";
inline constexpr std::string_view kKernelRate = "rate";

}  // namespace freshet::figure

/// The variants of a rescan.
namespace freshet::series_name {

inline constexpr std::string_view kImmutable = "freshet --immutable";
inline constexpr std::string_view kList = "freshet list";
inline constexpr std::string_view kListStat = "freshet list --stat";
inline constexpr std::string_view kOneNewFile = "freshet one new file";

}  // namespace freshet::series_name
