#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/flows/option_table.h"
#include "engine/ingest/settings.h"

namespace freshet {

/// Options as the user spelled them, in order: `--glob` for a flag, and any of an option's names in any letter case.
using GivenOptions = std::vector<std::pair<std::string, std::string>>;

/// Splits the KEY=VALUE of `-o`. Throws a usage error.
std::pair<std::string, std::string> split_option(std::string_view text);

/// The value of one option. Throws as `settings_from` would for that option alone.
OptionValue checked_option(const std::string& name, const std::string& text, FlowKind kind = FlowKind::load);

/// Turns options into settings, `stored_options` among them; the caller adds the source and the table. `given` wins
/// over `stored`, which is an earlier result's `stored_options`, and both win over the defaults of `--compat`.
/// Throws a usage error that names the option if it is unknown or refused, has a bad value, or disagrees with another.
LoadSettings settings_from(const GivenOptions& given, const GivenOptions& stored = {});

/// What the options say of Unity Catalog. The others are not looked at.
CatalogSettings catalog_settings_from(GivenOptions given);
bool is_catalog_option(std::string_view name);

}  // namespace freshet
