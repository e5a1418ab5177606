#include "engine/ingest/admission.h"

#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

bool has_readable_name(std::string_view name) {
  constexpr std::string_view kArchive = ".zip";
  // An archive's members have extensions of their own.
  return format_of(name) != FormatName::unknown ||
         (name.size() > kArchive.size() && equals_ignoring_case(name.substr(name.size() - kArchive.size()), kArchive));
}

}  // namespace

bool has_format(const ReadSettings& settings, std::string_view name) {
  return settings.format != FormatName::unknown || has_readable_name(name);
}

bool is_in_time(const PlanSettings& plan, const FileVersion& version) {
  return (!plan.modified_after_ns || version.mtime_ns > *plan.modified_after_ns) &&
         (!plan.modified_before_ns || version.mtime_ns < *plan.modified_before_ns);
}

std::optional<Hold> hold_unopened(const LoadSettings& settings, std::string_view path, bool has_marker,
                                  InnerTables& tables) {
  if (!has_marker) {
    return Hold{std::string(path), true,
                formatted("its folder has no {} yet (--wait-for)", printable(settings.plan.wait_for))};
  }
  if (!has_format(settings.read, name_part(path))) {
    return Hold{std::string(path), false,
                "its extension names no format; give --format, or leave it out with --glob or `freshet skip`"};
  }
  const std::optional<std::string> table = tables.table_of(path);
  if (!table) return std::nullopt;
  return Hold{std::string(path), false,
              formatted("it belongs to the Delta table {}, whose files also hold rows that it has removed or moved; "
                        "leave it out with --glob or `freshet skip`",
                        printable(*table))};
}

}  // namespace freshet
