#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "engine/ingest/flow.h"
#include "engine/ingest/holds.h"

namespace freshet {

/// `freed` is a name whose file was loaded and then renamed or cleaned away.
enum class Standing { loaded, waiting, held, skipped, freed };
inline constexpr std::string_view kStandingNames = "loaded|waiting|held|skipped|freed";

/// Where one file stands, or a folder that was left out whole.
struct FileReport {
  /// Below the source. A folder's ends in '/'.
  std::string path;
  Standing standing = Standing::loaded;
  /// Empty for a file that simply loaded.
  std::string reason;

  /// What the table holds of it, and the batch that last changed that; 0 for none.
  uint64_t bytes = 0;
  uint64_t rows = 0;
  uint64_t bad_records = 0;
  uint64_t batch = 0;
};

FileReport report_of(const Hold& hold);

/// The ids of the flows that have a folder in the table and are not `known`, since they have committed nothing.
std::vector<std::string> uncommitted_flows(const Storage& storage, const std::vector<KnownSource>& known);

/// Reports once each file that the flow's ledger or its source has at or below `path`, which is "" for all of them.
/// Those that the ledger alone explains come first, and are not kept in memory; the others follow in path order.
void take_census(const Flow& flow, const std::string& path, const std::function<void(const FileReport&)>& take);

}  // namespace freshet
