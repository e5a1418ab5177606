#include "engine/connectors/rest/description_file.h"

#include <algorithm>
#include <array>

#include "engine/base/text.h"
#include "engine/connectors/rest/shipped.h"
#include "engine/io/file_input.h"
#include "engine/io/paths.h"

namespace freshet::rest {
namespace {

constexpr int64_t kDescriptionVersion = 1;
constexpr size_t kMostFiles = 8;

/// Those from kFileKeys on are a resource's too.
constexpr auto kKeys = std::to_array<std::string_view>(
    {"version", "extends", "variables", "resources", "auth",    "limits",        "headers", "error_headers",
     "probe",   "tunnel",  "key",       "lift",      "drop",    "empty_is_null", "types",   "fields",
     "cursor",  "list",    "details",   "flag",      "deleted", "keys",          "poll"});
constexpr size_t kFileKeys = 4;
constexpr auto kOwnVariables = std::to_array<std::string_view>(
    {"resource", "since", "now", "page", "after", "fields", "cursor", "flag", "keys", "url"});

bool is_path(std::string_view name) { return name.ends_with(".toml") || name.contains('/'); }

std::string text_of(const std::string& name) {
  if (is_path(name)) {
    try {
      return read_whole_file(name);
    } catch (const Error& error) {
      throw Error(Exit::usage, error.what());
    }
  }
  for (const ShippedDescription& shipped : shipped_descriptions()) {
    if (shipped.name == name) return std::string(shipped.text);
  }
  fail(Exit::usage, "there is no description named \"{}\"; use one of {}, or the path of a .toml file", excerpt(name),
       comma_list(shipped_descriptions(), &ShippedDescription::name));
}

}  // namespace

DescriptionFile::DescriptionFile(const SyncSettings& settings) : settings_(settings) {
  add(settings.api);
  take_variables();
}

void DescriptionFile::add(const std::string& name) {
  const TomlTable file = files_.emplace_back(TomlTable::parse(text_of(name), name));
  const std::optional<int64_t> version = file.integer("version", 1, INT32_MAX);
  if (!version) file.refuse("version", "is missing; start the file with `version = 1`");
  if (*version > kDescriptionVersion) {
    file.refuse("version",
                formatted("is {}, and this Freshet reads up to {}; upgrade Freshet", *version, kDescriptionVersion));
  }
  file.allow_only(kKeys);
  if (const std::optional<TomlTable> resources = file.table("resources")) {
    for (const std::string& resource : resources->keys()) {
      resources->table(resource)->allow_only(std::span(kKeys).subspan(kFileKeys));
      if (!std::ranges::contains(resources_, resource)) resources_.push_back(resource);
    }
  }
  if (const std::optional<std::string> base = file.text("extends")) {
    if (files_.size() == kMostFiles) file.refuse("extends", "leads through more than 8 files, or in a circle");
    add(is_path(*base) && !base->starts_with('/') ? std::string(folder_part(name)) + *base : *base);
  }
}

void DescriptionFile::take_variables() {
  std::vector<std::string> names;
  for (const TomlTable& file : files_) {
    const std::optional<TomlTable> variables = file.table("variables");
    for (const std::string& name : variables ? variables->keys() : std::vector<std::string>()) {
      if (std::ranges::contains(kOwnVariables, name)) variables->refuse(name, "is one of Freshet's own variables");
      std::optional<std::string> value;
      std::string help;
      if (variables->has_text(name)) {
        value = variables->text(name);
      } else {
        const TomlTable variable = *variables->table(name);
        variable.allow_only({"default", "help"});
        value = variable.text("default");
        help = variable.text("help").value_or("");
      }
      if (values_.contains(name)) continue;
      const auto given = settings_.variables.find(name);
      if (given != settings_.variables.end() && (value || !given->second.empty())) value = given->second;
      if (!value) {
        fail(Exit::usage, "--api {} needs --set {}=VALUE{}{}", printable(settings_.api), printable(name),
             help.empty() ? "" : ": ", printable(help));
      }
      values_[name] = Value::of(*value);
      names.push_back(name);
    }
  }
  for (const auto& [name, value] : settings_.variables) {
    if (values_.contains(name)) continue;
    fail(Exit::usage, "--api {} has no variable \"{}\" for --set; it has {}", printable(settings_.api), excerpt(name),
         names.empty() ? "none" : printable(comma_list(names)));
  }
  values_["resource"] = Value::of(settings_.from);
}

Layers DescriptionFile::layers(const std::string& resource) const {
  if (!resources_.empty() && !std::ranges::contains(resources_, resource) && !std::ranges::contains(resources_, "*")) {
    fail(Exit::usage, "--api {} has no resource \"{}\"; give --from one of {}", printable(settings_.api),
         excerpt(resource), printable(comma_list(resources_)));
  }
  Layers layers;
  for (const TomlTable& file : files_) {
    if (const std::optional<TomlTable> resources = file.table("resources")) {
      if (const auto own = resources->table(resources->has(resource) ? resource : "*")) layers.push_back(*own);
    }
    layers.push_back(file);
  }
  return layers;
}

}  // namespace freshet::rest
